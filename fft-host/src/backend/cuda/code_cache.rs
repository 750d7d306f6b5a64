//! Compiled kernels on disk, so that a later process skips both specialising and compiling.
//!
//! An entry is a checksum followed by a cubin or a note, named by a hash of all that the cubin depends on. Entries are
//! disposable: one that is missing or damaged is compiled again.

use crate::backend::digest;
use fft_ptx::Source;
use std::io::{self, Write};
use std::{env, fs, path::PathBuf};
use xxhash_rust::xxh3::xxh3_128;

/// Entries are spread over this many folders, each of which keeps only its newest few.
const FOLDERS: u128 = 64;
const ENTRIES_PER_FOLDER: usize = 32;
const EXTENSION: &str = "ptxfft-kernel";

pub struct CodeCache(PathBuf);

impl CodeCache {
    /// In `PTXFFT_CACHE_DIR`, or else the user's cache folder. An empty `PTXFFT_CACHE_DIR` turns the cache off.
    pub fn for_user() -> Option<Self> {
        let folder =
            env::var_os("PTXFFT_CACHE_DIR").map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("ptxfft")));
        folder.filter(|folder| !folder.as_os_str().is_empty()).map(Self)
    }

    pub fn key(source: &Source, driver_version: [i32; 2]) -> u128 {
        digest((source.digest(), driver_version))
    }

    fn folder(&self, key: u128) -> PathBuf {
        self.0.join(format!("{:02x}", key % FOLDERS))
    }

    fn path(&self, key: u128) -> PathBuf {
        self.folder(key).join(format!("{key:032x}.{EXTENSION}"))
    }

    pub fn read(&self, key: u128) -> Option<Vec<u8>> {
        let entry = fs::read(self.path(key)).ok()?;
        let (checksum, cubin) = entry.split_first_chunk()?;
        (u128::from_le_bytes(*checksum) == xxh3_128(cubin)).then(|| cubin.to_vec())
    }

    /// Adds an entry atomically, and removes the oldest beside it.
    pub fn write(&self, key: u128, cubin: &[u8]) -> io::Result<()> {
        fs::create_dir_all(self.folder(key))?;
        let mut file = tempfile::NamedTempFile::new_in(self.folder(key))?;
        file.write_all(&xxh3_128(cubin).to_le_bytes())?;
        file.write_all(cubin)?;
        file.persist(self.path(key))?;
        let paths = fs::read_dir(self.folder(key))?.flatten().map(|entry| entry.path());
        let mut others: Vec<_> =
            paths.filter(|path| path.extension().is_some_and(|e| e == EXTENSION) && *path != self.path(key)).collect();
        others.sort_by_cached_key(|path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok());
        others.iter().rev().skip(ENTRIES_PER_FOLDER - 1).try_for_each(fs::remove_file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_come_back_whole_or_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let cache = CodeCache(folder.path().into());
        assert_eq!(cache.read(7), None);
        cache.write(7, b"machine code").unwrap();
        assert_eq!(cache.read(7).unwrap(), b"machine code");
        let entry = fs::read(cache.path(7)).unwrap();
        for len in [0, 5, entry.len() - 1] {
            fs::write(cache.path(7), &entry[..len]).unwrap();
            assert_eq!(cache.read(7), None);
        }
    }

    #[test]
    fn a_folder_keeps_few_entries_and_leaves_other_files_alone() {
        let folder = tempfile::tempdir().unwrap();
        let cache = CodeCache(folder.path().into());
        fs::create_dir_all(cache.folder(0)).unwrap();
        fs::write(cache.folder(0).join("notes.txt"), "mine").unwrap();
        for key in (0..100).map(|index| index * FOLDERS) {
            cache.write(key, b"code").unwrap();
            assert!(cache.read(key).is_some());
        }
        assert_eq!(fs::read_dir(cache.folder(0)).unwrap().count(), ENTRIES_PER_FOLDER + 1);
        assert!(cache.folder(0).join("notes.txt").exists());
    }
}
