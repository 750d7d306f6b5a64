//! Hashes every source file, since a change to any of them may change the PTX that the crate writes.

use std::{error::Error, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let mut hash = xxhash_rust::xxh3::Xxh3::new();
    for entry in walkdir::WalkDir::new("src").sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            hash.update(&fs::read(entry.path())?);
        }
    }
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=SOURCE_HASH={:032x}", hash.digest128());
    Ok(())
}
