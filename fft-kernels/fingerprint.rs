//! Fingerprints of the source that the shipped PTX was compiled from. Shared by `build.rs` and `cargo xtask ptx`.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// The folders of that source, relative to this crate. `generated/sources.txt` has a line for each.
pub const SOURCES: [&str; 2] = ["src", "../fft-common/src"];

/// The line of `generated/sources.txt` that describes `folder` as it is now.
pub fn line(kernels: &Path, folder: &str) -> io::Result<String> {
    let mut paths = sources(&kernels.join(folder))?;
    paths.sort();
    let mut hash = xxhash_rust::xxh3::Xxh3::new();
    for path in paths {
        hash.update(fs::read_to_string(path)?.replace("\r\n", "\n").as_bytes());
    }
    Ok(format!("{:016x} {folder}", hash.digest()))
}

fn sources(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        match entry?.path() {
            path if path.is_dir() => paths.extend(sources(&path)?),
            path if path.extension().is_some_and(|extension| extension == "rs") => paths.push(path),
            _ => {}
        }
    }
    Ok(paths)
}
