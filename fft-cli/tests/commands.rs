//! The command line, as a user runs it.

use fft_check::{Array, Case, Kind};
use ptxfft::{Complex32, Complex64};
use std::path::{Path, PathBuf};
use std::{fs, process::Command};
use tempfile::TempDir;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The exit code, and everything printed.
    fn run(&self, arguments: &str) -> (i32, String) {
        let run = Command::new(env!("CARGO_BIN_EXE_ptxfft"))
            .current_dir(&self.0)
            .args(arguments.split(' '))
            .output()
            .unwrap();
        (run.status.code().unwrap(), String::from_utf8([run.stdout, run.stderr].concat()).unwrap())
    }

    fn succeed(&self, arguments: &str) -> String {
        let (code, text) = self.run(arguments);
        assert_eq!(code, 0, "{arguments}: {text}");
        text
    }

    fn write_npy(&self, name: &str, dtype: &str, fortran: bool, shape: &str, data: &[u8]) {
        let header = format!(
            "{{'descr': '{dtype}', 'fortran_order': {}, 'shape': ({shape}), }}\n",
            if fortran { "True" } else { "False" }
        );
        fs::write(
            self.path(name),
            [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat(),
        )
        .unwrap();
    }

    fn write_wav(&self, name: &str, channels: u16, bits: u16, samples: &[i32]) {
        let spec = hound::WavSpec {
            channels,
            sample_rate: 8000,
            bits_per_sample: bits,
            sample_format: hound::SampleFormat::Int,
        };
        let mut writer = hound::WavWriter::create(self.path(name), spec).unwrap();
        samples.iter().for_each(|&sample| writer.write_sample(sample).unwrap());
    }

    fn read<T: npyz::Deserialize>(&self, name: &str) -> (Vec<u64>, Vec<T>) {
        let file = npyz::NpyFile::new(fs::File::open(self.path(name)).unwrap()).unwrap();
        (file.shape().to_vec(), file.into_vec().unwrap())
    }
}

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
fn a_tone_is_a_bright_line_at_its_frequency() {
    let folder = Folder::new();
    let tone: Vec<_> =
        (0..8000).map(|index| (9000.0 * (std::f64::consts::TAU * f64::from(index) / 8.0).sin()) as i32).collect();
    folder.write_wav("tone.wav", 1, 16, &tone);
    assert!(folder.succeed("spectrogram tone.wav -o tone.png").contains("frames of 200 samples"));
    let mut reader =
        png::Decoder::new(std::io::Cursor::new(fs::read(folder.path("tone.png")).unwrap())).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    assert_eq!((frame.width, frame.height), (99, 101));
    let brightest = pixels
        .chunks(frame.line_size)
        .enumerate()
        .max_by_key(|(_, row)| row.iter().map(|&level| u32::from(level)).sum::<u32>());
    assert_eq!(brightest.unwrap().0, 100 - 25, "1000 Hz is bin 25, counted from the bottom");
    assert!(folder.succeed("spectrogram --demo -o demo.png").contains("frames of 400 samples"));
}

#[test]
fn plan_and_selftest_report() {
    let folder = Folder::new();
    assert!(folder.succeed("plan 64,1009 --sm 80 --ptx kernel.ptx").contains("Bluestein"));
    assert!(fs::read_to_string(folder.path("kernel.ptx")).unwrap().contains(".target sm_80"));
    assert!(folder.succeed("selftest --count 5 --max-length 300").contains("40 passed, 0 failed"));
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

#[test]
fn conv_keeps_the_signals_type_and_shape() {
    let (folder, halves) = (Folder::new(), [1.0, 4.0, 2.0, 5.0, 3.0, 6.0].map(ptxfft::f16::from_f32));
    folder.write_npy("x.npy", "<f2", true, "2, 3", &halves.map(ptxfft::f16::to_le_bytes).concat());
    folder.write_npy("w.npy", "<f8", false, "2, 2", &[1.0f64, 10.0, 0.0, -1.0].map(f64::to_le_bytes).concat());
    assert!(folder.succeed("conv x.npy w.npy -o y.npy").contains("path: direct"));
    assert_eq!(
        folder.read("y.npy"),
        (vec![2, 3], [1.0, 12.0, 23.0, 0.0, -4.0, -5.0].map(ptxfft::f16::from_f32).to_vec())
    );
    folder.succeed("conv w.npy x.npy -o y.npy");
    assert_eq!(folder.read("y.npy"), (vec![2, 2], vec![1.0f64, 12.0, 0.0, -4.0]));

    folder.write_wav("stereo.wav", 2, 16, &[16384, -16384, 16384, 0, 16384, 0]);
    folder.write_wav("echo.wav", 1, 16, &[-32768, -32768, -32768]);
    folder.succeed("conv stereo.wav echo.wav -o y.wav");
    let samples: Vec<f32> =
        hound::WavReader::open(folder.path("y.wav")).unwrap().samples().map(Result::unwrap).collect();
    assert_eq!(samples, [-0.5, 0.5, -1.0, 0.5, -1.5, 0.5]);

    folder.write_npy("one.npy", "<f4", false, "1, 1", &[0; 4]);
    folder.write_npy("none.npy", "<f4", false, "2, 0", &[]);
    folder.write_npy("complex.npy", "<c8", false, "1,", &[0; 8]);
    folder.succeed("conv x.npy one.npy --groups 1 --path long -o y.npy");
    for (files, cause) in [
        ("x.npy one.npy -o out.npy", "has 1 filters, and needs 2"),
        ("x.npy none.npy -o out.npy", "no taps"),
        ("x.npy complex.npy -o out.npy", "is complex"),
        ("x.npy w.npy -o out.wav", "sample rate"),
    ] {
        let (code, text) = folder.run(&format!("conv {files}"));
        assert!(
            code == 1 && text.contains(cause) && !folder.path("out.npy").exists() && !folder.path("out.wav").exists(),
            "{text}"
        );
    }
}

#[test]
fn speech_in_a_room_matches_the_direct_sum() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data");
    let (folder, names) = (Folder::new(), ["speech.wav", "room_response.wav"]);
    if names.iter().any(|name| fs::copy(data.join(name), folder.path(name)).is_err()) {
        return fft_tests::skip("speech_in_a_room_matches_the_direct_sum", "../shared/data is absent");
    }
    folder.succeed("conv speech.wav room_response.wav -o y.npy");
    let [x, weight] = names.map(|name| {
        let mut reader = hound::WavReader::open(folder.path(name)).unwrap();
        reader.samples::<i16>().map(|sample| f64::from(sample.unwrap()) / 32768.0).collect::<Vec<_>>()
    });
    let (shape, y) = folder.read::<f32>("y.npy");
    assert_eq!(shape, [x.len() as u64]);
    let (mut error, mut norm) = (0.0, 0.0);
    for time in (0..x.len()).step_by(97) {
        let exact: f64 = x[..=time].iter().rev().zip(&weight).map(|(x, weight)| x * weight).sum();
        (error, norm) = (error + (f64::from(y[time]) - exact).powi(2), norm + exact * exact);
    }
    assert!((error / norm).sqrt() < 5e-7);
}
