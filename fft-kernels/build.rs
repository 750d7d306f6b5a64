//! Refuses to build with PTX that is older than the kernels' source.

mod fingerprint;

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=generated/sources.txt");
    if env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "nvptx64") {
        return Ok(());
    }
    let recorded = fs::read_to_string("generated/sources.txt")?;
    // A packaged crate has no sibling folder; there the exact version of `fft-common` is pinned instead.
    for folder in fingerprint::SOURCES.into_iter().filter(|folder| Path::new(folder).is_dir()) {
        println!("cargo::rerun-if-changed={folder}");
        if !recorded.contains(&fingerprint::line(Path::new("."), folder)?) {
            println!("cargo::error=fft-kernels/{folder} has changed since the PTX was made: run `cargo xtask ptx`");
        }
    }
    Ok(())
}
