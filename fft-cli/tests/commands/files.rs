//! Every ordinary form of input file is read, and a damaged one is refused without the memory that it claims to need.

use crate::folder::{Folder, npy_bytes};
use ptxfft::Complex32;
use std::fs;

const SAMPLES: [f32; 2] = [0.5, 0.25];

fn npy(version: u8, shape: &str) -> Vec<u8> {
    npy_bytes(version, "<f4", false, shape, &SAMPLES.map(f32::to_le_bytes).concat())
}

/// A mono recording whose format `tag` is 1 for integers or 3 for floats, with a chunk of notes before its samples.
fn wav(tag: u16, bits: u16, is_extensible: bool) -> Vec<u8> {
    let sample = |value: f32| match (tag, bits) {
        (3, _) => value.to_le_bytes().to_vec(),
        (_, 8) => vec![128 + (128.0 * value) as u8],
        _ => ((value * 2f32.powi(31)) as i32).to_le_bytes()[4 - usize::from(bits / 8)..].to_vec(),
    };
    let words = |words: &[u16]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let chunk = |name: &[u8], body: &[u8]| [name, &(body.len() as u32).to_le_bytes(), body].concat();
    let mut format = words(&[if is_extensible { 0xfffe } else { tag }, 1, 8000, 0, 1000 * bits, 0, bits / 8, bits]);
    if is_extensible {
        format.extend(words(&[22, bits, 4, 0, tag, 0, 0, 0x10, 0x80, 0xaa00, 0x3800, 0x719b]));
    }
    let chunks = [chunk(b"fmt ", &format), chunk(b"LIST", b"INFO"), chunk(b"data", &SAMPLES.map(sample).concat())];
    chunk(b"RIFF", &[&b"WAVE"[..], &chunks.concat()].concat())
}

#[test]
fn every_version_and_sample_format_is_read_whatever_the_name() {
    let formats = [(1, 8), (1, 16), (1, 24), (1, 32), (3, 32)];
    let recordings = formats.into_iter().flat_map(|(tag, bits)| [false, true].map(|wide| wav(tag, bits, wide)));
    let folder = Folder::new();
    for (number, bytes) in (1..=3).map(|version| npy(version, "2,")).chain(recordings).enumerate() {
        let name = ["in.wav", "in.npy"][number % 2];
        fs::write(folder.path(name), bytes).unwrap();
        folder.succeed(&format!("rfft {name} -o out.npy --device cpu"));
        assert_eq!(folder.read("out.npy"), (vec![2], [0.75, 0.25].map(Complex32::from).to_vec()), "file {number}");
    }
}

fn refusal(folder: &Folder) -> String {
    let (code, text) = folder.run_capped("rfft in -o out.npy --device cpu");
    assert!(code == 1 && !folder.path("out.npy").exists(), "exit {code}: {text}");
    text
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let folder = Folder::new();
    for whole in [npy(1, "2,"), npy(3, "2,"), wav(1, 24, true)] {
        for len in 0..whole.len() {
            fs::write(folder.path("in"), &whole[..len]).unwrap();
            assert!(refusal(&folder).contains("cannot read in"), "{len} bytes");
        }
    }
}

#[test]
fn sizes_that_the_file_cannot_back_are_refused() {
    let with = |mut bytes: Vec<u8>, at: usize| {
        bytes[at..at + 4].copy_from_slice(&0xffff_fff0u32.to_le_bytes());
        bytes
    };
    let folder = Folder::new();
    for (bytes, cause) in [
        (npy(1, "1000000000000,"), "cut short"),
        (npy(1, "-2,"), "header"),
        (with(npy(2, "2,"), 8), "header"),
        (npy(9, "2,"), "header"),
        (with(wav(1, 16, false), 16), "WAV"),
        (with(wav(1, 16, false), 40), "WAV"),
        (with(wav(1, 16, false), 52), "cut short"),
    ] {
        fs::write(folder.path("in"), bytes).unwrap();
        let text = refusal(&folder);
        assert!(text.contains(cause), "{text}");
    }
}

#[test]
fn a_file_too_large_for_memory_is_refused() {
    let folder = Folder::new();
    // The second can be read, but not also converted.
    for len in [1u64 << 32, 1 << 26] {
        fs::write(folder.path("in"), npy(1, &format!("{len},"))).unwrap();
        fs::File::options().write(true).open(folder.path("in")).unwrap().set_len(4 * len + 128).unwrap();
        let text = refusal(&folder);
        assert!(text.contains("out of memory"), "{text}");
    }
}
