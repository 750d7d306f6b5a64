//! The transforms, and what every command shares: files, devices and failures.

use crate::folder::Folder;
use fft_check::{Array, Case, Kind};
use ptxfft::{Complex32, Complex64};
use std::{fs, path::Path};

fn complex(values: &[(f64, f64)]) -> Vec<Complex64> {
    values.iter().map(|&(re, im)| Complex64::new(re, im)).collect()
}

#[test]
fn npy_in_either_order_and_byte_order_and_any_number_type() {
    let folder = Folder::new();
    let (by_rows, by_columns) = ([1u8, 2, 3, 4, 0, 1, 0, 0], [1u8, 0, 2, 1, 3, 0, 4, 0]);
    let expected = complex(&[
        (10.0, 0.0),
        (-2.0, 2.0),
        (-2.0, 0.0),
        (-2.0, -2.0),
        (1.0, 0.0),
        (0.0, -1.0),
        (-1.0, 0.0),
        (0.0, 1.0),
    ]);
    let files: [(&str, bool, Vec<u8>); 5] = [
        ("<f8", false, by_rows.iter().flat_map(|&value| f64::from(value).to_le_bytes()).collect()),
        (">f8", true, by_columns.iter().flat_map(|&value| f64::from(value).to_be_bytes()).collect()),
        (">i2", false, by_rows.iter().flat_map(|&value| i16::from(value).to_be_bytes()).collect()),
        ("<i8", true, by_columns.iter().flat_map(|&value| i64::from(value).to_le_bytes()).collect()),
        ("|u1", false, by_rows.to_vec()),
    ];
    for (dtype, fortran, data) in files {
        folder.write_npy("in.npy", dtype, fortran, "2, 4", &data);
        assert!(folder.succeed("fft in.npy -o out.npy").contains("device: "));
        assert_eq!(folder.read("out.npy"), (vec![2, 4], expected.clone()), "{dtype}");
    }
}

#[test]
fn axes_lengths_and_norms_follow_numpy() {
    let folder = Folder::new();
    let values: Vec<_> = (0..60u8).map(f32::from).collect();
    folder.write_npy(
        "in.npy",
        "<f4",
        false,
        "4, 3, 5",
        &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>(),
    );
    folder.succeed("fft in.npy -o a.npy --axes 0,2 -n 8,6 --norm forward --device cpu");
    let (shape, spectrum) = folder.read::<Complex32>("a.npy");
    assert_eq!(shape, [8, 3, 6]);
    assert!((spectrum[0].re - 490.0 / 48.0).abs() < 1e-5);
    folder.succeed("rfft in.npy -o b.npy --axes -3,-1 --norm ortho");
    folder.succeed("irfft b.npy -o c.npy --axes 0,2 -n 4,5 --norm ortho");
    let (shape, back) = folder.read::<f32>("c.npy");
    assert!(shape == [4, 3, 5] && back.iter().zip(&values).all(|(a, b)| (a - b).abs() < 1e-4));
    folder.succeed("ifft b.npy -o d.npy -n 2,7");
    assert_eq!(folder.read::<Complex32>("d.npy").0, [4, 2, 7]);
}

#[test]
fn a_stereo_recording_is_one_row_for_each_channel() {
    let folder = Folder::new();
    folder.write_wav("in.wav", 2, 24, &[1 << 22, 1 << 21, 1 << 22, -(1 << 21)]);
    folder.succeed("rfft in.wav -o out.npy");
    assert_eq!(folder.read("out.npy"), (vec![2, 2], [1.0, 0.0, 0.0, 0.5].map(Complex32::from).to_vec()));
}

#[test]
fn shifts_centre_the_spectrum() {
    let folder = Folder::new();
    folder.write_npy("ones.npy", "<f4", false, "4,", &[1.0f32; 4].map(f32::to_le_bytes).concat());
    folder.succeed("fft ones.npy -o centred.npy --shift");
    assert_eq!(folder.read("centred.npy"), (vec![4], [0.0, 0.0, 4.0, 0.0].map(Complex32::from).to_vec()));
    folder.succeed("ifft centred.npy -o back.npy --shift");
    assert_eq!(folder.read("back.npy"), (vec![4], vec![Complex32::ONE; 4]));
    assert!(folder.run("rfft ones.npy -o out.npy --shift").1.contains("half spectrum"));
}

#[test]
fn cosine_and_sine_transforms() {
    let folder = Folder::new();
    folder.write_npy("in.npy", "<f8", true, "2, 3", &[1.0f64, 0.0, 2.0, 1.0, 3.0, 0.0].map(f64::to_le_bytes).concat());
    let root = 3f64.sqrt();
    for (command, wanted) in [
        ("dct in.npy -o out.npy --type 1", [8.0, -2.0, 0.0, 2.0, 0.0, -2.0]),
        ("dst in.npy -o out.npy", [8.0, -2.0 * root, 4.0, 2.0, 0.0, -2.0]),
        ("idst out.npy -o out.npy", [1.0, 2.0, 3.0, 0.0, 1.0, 0.0]),
        ("idct out.npy -o out.npy --type 1 --axes 0 --norm forward", [1.0, 3.0, 3.0, 1.0, 1.0, 3.0]),
    ] {
        folder.succeed(command);
        let (shape, found) = folder.read::<f64>("out.npy");
        assert!(
            shape == [2, 3] && found.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 1e-14),
            "{command}: {found:?}"
        );
    }
}

#[test]
fn a_tone_is_a_bright_line_at_its_frequency() {
    let folder = Folder::new();
    let tone: Vec<_> =
        (0..8000).map(|index| (9000.0 * (std::f64::consts::TAU * f64::from(index) / 8.0).sin()) as i32).collect();
    folder.write_wav("tone.wav", 1, 16, &tone);
    assert!(folder.succeed("spectrogram tone.wav -o tone.png --bare").contains("frames of 200 samples"));
    assert_eq!(folder.read_picture("tone.png"), (99, 101, 100 - 25), "1000 Hz is bin 25, counted from the bottom");
    folder.succeed("spectrogram tone.wav -o axes.png");
    assert_eq!(folder.read_picture("axes.png").0, 99 + 160, "the axes and the scale go round the plot");
    assert!(folder.succeed("spectrogram --demo -o demo.png").contains("frames of 400 samples"));
}

#[test]
fn plan_and_selftest_report() {
    let folder = Folder::new();
    assert!(folder.succeed("plan 64,1019 --sm 80 --ptx kernel.ptx").contains("Bluestein"));
    assert!(fs::read_to_string(folder.path("kernel.ptx")).unwrap().contains(".target sm_80"));
    assert!(folder.succeed("selftest --count 5 --max-length 300").contains("40 passed, 0 failed"));
}

#[test]
fn general_kernels_can_be_planned_and_only_a_gpu_is_warmed() {
    let folder = Folder::new();
    assert!(folder.succeed("plan 64,1009 --sm 80 --kernels general").contains("general"));
    for (arguments, code, cause) in [
        ("plan 64 --sm 80 --kernels general --dtype f16", 1, "general"),
        ("warm 64,1009 --device emulator", 1, "only a GPU"),
        ("warm 64 3,0", 1, "[3, 0]"),
        ("warm 64x3", 2, "64x3"),
    ] {
        let (found, message) = folder.run(arguments);
        assert!(found == code && message.contains(cause), "{arguments}: {found}, {message}");
    }
}

#[test]
fn errors_name_their_cause_and_leave_files_as_they_were() {
    let folder = Folder::new();
    folder.write_npy("good.npy", "<c8", false, "2,", &[0; 16]);
    folder.write_npy("short.npy", "<f4", false, "100,", &[0; 16]);
    folder.write_npy("vast.npy", "<f4", false, "4294967296, 4294967296, 9", &[]);
    folder.write_npy("empty.npy", "<f4", false, "0,", &[]);
    folder.write_npy("text.npy", "<U1", false, "1,", &[0; 4]);
    folder.write_wav("cut.wav", 1, 16, &[0; 100]);
    fs::File::options().write(true).open(folder.path("cut.wav")).unwrap().set_len(100).unwrap();
    fs::write(folder.path("notes.txt"), "1, 2, 3").unwrap();
    fs::write(folder.path("kept"), "mine").unwrap();
    let files = fs::read_dir(&folder.0).unwrap().count();
    for (arguments, code, cause) in [
        ("fft missing.npy", 1, "missing.npy"),
        ("fft short.npy", 1, "needs 400 bytes"),
        ("fft vast.npy", 1, "impossibly large"),
        ("fft empty.npy", 1, "length 0"),
        ("fft text.npy", 1, "not a number"),
        ("fft notes.txt", 1, "neither"),
        ("fft cut.wav", 1, "cut short"),
        ("rfft good.npy", 1, "is complex"),
        ("fft good.npy -n 0", 1, "length 0"),
        ("fft good.npy -n 99999999999999", 1, "limit"),
        ("fft good.npy --axes 1", 1, "out of range"),
        ("fft good.npy --device cuda:99", 1, "no usable GPU"),
        ("spectrogram good.npy", 1, "WAV"),
        ("fft good.npy --device tpu", 2, "cuda:K"),
        ("fft good.npy --norm none", 2, "ortho"),
    ] {
        for output in ["new", "kept"] {
            let (exit, text) = folder.run(&format!("{arguments} -o {output}"));
            assert!(exit == code && text.contains(cause), "{arguments}: exit {exit}, {text}");
        }
    }
    assert!(folder.run("fft good.npy -o nowhere/out.npy").1.contains("cannot write"));
    assert!(folder.run("bench --group nothing").1.contains("pow2_small"));
    for arguments in ["--random 0", "--random 5 --group smooth", "--seed 5"] {
        assert_eq!(folder.run(&format!("bench {arguments}")).0, 2, "{arguments}");
    }
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), files);
    assert_eq!(fs::read(folder.path("kept")).unwrap(), b"mine");
}

#[test]
fn real_speech_agrees_with_float64() {
    let speech = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/speech.wav");
    let Ok(mut reader) = hound::WavReader::open(&speech) else {
        return fft_tests::skip("real_speech_agrees_with_float64", &format!("there is no {}", speech.display()));
    };
    let values: Vec<Complex64> =
        reader.samples::<i16>().map(|sample| (f64::from(sample.unwrap()) / 32768.0).into()).collect();
    let (folder, case) = (Folder::new(), Case::new(Kind::Rfft, 1, &[values.len()]));
    fs::copy(speech, folder.path("speech.wav")).unwrap();
    assert!(folder.succeed("rfft speech.wav -o out.npy").contains(&fft_tests::device().to_string()));
    let spectrum = folder.read::<Complex32>("out.npy").1.into_iter().map(fft_check::Sample::widen);
    let error = case.reference(Array { shape: case.shape.clone(), values }, false).error(spectrum);
    assert!(error < 2.5e-7, "{error}");
}
