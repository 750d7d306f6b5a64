//! Fingerprints of the source that the shipped PTX was compiled from. Shared by `build.rs` and `cargo xtask ptx`.

use std::{fs, io, path::Path};

/// The folders of that source, relative to this crate. `generated/sources.txt` has a line for each.
pub const SOURCES: [&str; 2] = ["src", "../fft-common/src"];

/// The line of `generated/sources.txt` that describes `folder` as it is now.
pub fn line(kernels: &Path, folder: &str) -> io::Result<String> {
    let mut paths =
        fs::read_dir(kernels.join(folder))?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "rs"));
    paths.sort();
    let mut hash = xxhash_rust::xxh3::Xxh3::new();
    for path in paths {
        hash.update(fs::read_to_string(path)?.replace("\r\n", "\n").as_bytes());
    }
    Ok(format!("{:016x} {folder}", hash.digest()))
}
