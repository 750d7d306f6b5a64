//! A scratch folder in which the command runs.

use std::{fs, path::PathBuf, process::Command};
use tempfile::TempDir;

/// A .npy file of this major version.
pub fn npy_bytes(version: u8, dtype: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    let len = &(header.len() as u32).to_le_bytes()[..if version == 1 { 2 } else { 4 }];
    [b"\x93NUMPY", &[version, 0][..], len, header.as_bytes(), data].concat()
}

pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The exit code, and everything printed.
    pub fn run(&self, arguments: &str) -> (i32, String) {
        self.finish(&mut Command::new(env!("CARGO_BIN_EXE_ptxfft")), arguments)
    }

    /// The same with 512 MiB of address space.
    pub fn run_capped(&self, arguments: &str) -> (i32, String) {
        let script = r#"ulimit -v 524288 && exec "$0" "$@""#;
        self.finish(Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_ptxfft")]), arguments)
    }

    fn finish(&self, command: &mut Command, arguments: &str) -> (i32, String) {
        let command = command.current_dir(&self.0).env("PTXFFT_TUNING_FILE", self.path("tuning.json"));
        if !fft_tests::device().is_gpu() {
            command.env("PTXFFT_DEVICE", "emulator");
        }
        let run = command.args(arguments.split(' ')).output().unwrap();
        (run.status.code().unwrap_or(-1), String::from_utf8([run.stdout, run.stderr].concat()).unwrap())
    }

    pub fn succeed(&self, arguments: &str) -> String {
        let (code, text) = self.run(arguments);
        assert_eq!(code, 0, "{arguments}: {text}");
        text
    }

    pub fn write_npy(&self, name: &str, dtype: &str, fortran: bool, shape: &str, data: &[u8]) {
        fs::write(self.path(name), npy_bytes(1, dtype, fortran, shape, data)).unwrap();
    }

    pub fn write_wav(&self, name: &str, channels: u16, bits: u16, samples: &[i32]) {
        let spec = hound::WavSpec {
            channels,
            sample_rate: 8000,
            bits_per_sample: bits,
            sample_format: hound::SampleFormat::Int,
        };
        let mut writer = hound::WavWriter::create(self.path(name), spec).unwrap();
        samples.iter().for_each(|&sample| writer.write_sample(sample).unwrap());
    }

    /// A picture's width, its height and its brightest row.
    pub fn read_picture(&self, name: &str) -> (u32, u32, usize) {
        let mut reader =
            png::Decoder::new(std::io::Cursor::new(fs::read(self.path(name)).unwrap())).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut pixels).unwrap();
        let rows = pixels.chunks(frame.line_size).map(|row| row.iter().map(|&level| u32::from(level)).sum::<u32>());
        (frame.width, frame.height, rows.enumerate().max_by_key(|row| row.1).unwrap().0)
    }

    pub fn read<T: npyz::Deserialize>(&self, name: &str) -> (Vec<u64>, Vec<T>) {
        let file = npyz::NpyFile::new(fs::File::open(self.path(name)).unwrap()).unwrap();
        (file.shape().to_vec(), file.into_vec().unwrap())
    }
}
