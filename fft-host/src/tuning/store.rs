//! The tuning file. `docs/tuning.md` has its format.

use super::subject::Subject;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, fs, time::SystemTime};
use xxhash_rust::xxh3::xxh3_64;

const FORMAT: u64 = 1;
/// The versions of the kernels whose recipes make right plans. The last, which is written, goes up when an earlier
/// release would misread a recipe. Entries of other versions stay in the file, unused.
const KERNELS: RangeInclusive<u32> = 1..=4;
const MOST_BYTES: u64 = 64 << 20;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Key {
    gpu: String,
    kernels: u32,
    transform: String,
}

impl Key {
    pub fn new(gpu: &str, subject: &impl Subject) -> Self {
        Self { gpu: gpu.into(), kernels: *KERNELS.end(), transform: subject.key() }
    }

    /// A recipe is trusted only under the key that it was written with.
    fn checksum(&self, recipe: &RawValue) -> String {
        let recipe: String = recipe.get().split_whitespace().collect();
        format!("{:016x}", xxh3_64(format!("{} {} {recipe}", self.kernels, self.transform).as_bytes()))
    }
}

#[derive(Serialize, Deserialize)]
struct Entry {
    key: Key,
    recipe: Box<RawValue>,
    checksum: String,
}

#[derive(Default, Deserialize)]
pub struct Table {
    entries: Vec<Entry>,
}

impl Table {
    /// The error says what is wrong with the file.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Head {
            format: u64,
        }
        let damaged = |error: serde_json::Error| format!("is damaged ({error})");
        match serde_json::from_slice::<Head>(bytes).map_err(damaged)?.format {
            FORMAT => serde_json::from_slice(bytes).map_err(damaged),
            format => Err(format!("has format {format}, and this release reads format {FORMAT}")),
        }
    }

    pub fn find<R: DeserializeOwned>(&self, key: &Key) -> Option<Result<R, String>> {
        let serves = |own: &Key| own.transform == key.transform && own.gpu == key.gpu && KERNELS.contains(&own.kernels);
        let entry = self.entries.iter().filter(|entry| serves(&entry.key)).max_by_key(|entry| entry.key.kernels)?;
        let is_whole = entry.checksum == entry.key.checksum(&entry.recipe);
        let recipe = serde_json::from_str(entry.recipe.get()).ok().filter(|_| is_whole);
        Some(recipe.ok_or_else(|| format!("has a damaged entry for {}", key.transform)))
    }

    pub fn insert(&mut self, key: Key, recipe: &impl Serialize) {
        let recipe = serde_json::value::to_raw_value(recipe).expect("a recipe is plain data");
        self.entries.retain(|entry| entry.key != key);
        self.entries.push(Entry { checksum: key.checksum(&recipe), key, recipe });
    }

    /// With a line for each entry.
    pub fn text(&self) -> String {
        let lines: Vec<_> =
            self.entries.iter().map(|entry| serde_json::to_string(entry).expect("an entry is plain data")).collect();
        format!("{{\"format\": {FORMAT}, \"entries\": [\n{}\n]}}\n", lines.join(",\n"))
    }
}

pub struct Store(PathBuf);

/// A file's path, size and time of change.
type Stamp = (PathBuf, u64, Option<SystemTime>);

/// The file as it was last read, so that each plan need not parse it or warn of it again.
static LAST_READ: Mutex<Option<(Stamp, Table)>> = Mutex::new(None);

impl Store {
    /// `PTXFFT_TUNING_FILE`, or else a file in the user's data folder. An empty `PTXFFT_TUNING_FILE` means none.
    pub fn for_user() -> Option<Self> {
        let path = env::var_os("PTXFFT_TUNING_FILE").map(PathBuf::from);
        let path = path.or_else(|| Some(dirs::data_dir()?.join("ptxfft").join("tuning.json")));
        path.filter(|path| !path.as_os_str().is_empty()).map(Self)
    }

    fn warn(&self, trouble: &str, outcome: &str) {
        let _ = writeln!(io::stderr(), "warning: the tuning file {} {trouble}; {outcome}", self.0.display());
    }

    fn read(&self) -> Result<Table, String> {
        let bytes = match fs::metadata(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Table::default()),
            Ok(metadata) if !metadata.is_file() || metadata.len() > MOST_BYTES => {
                return Err("is not a file of at most 64 MiB".into());
            }
            _ => fs::read(&self.0).map_err(|error| format!("cannot be read ({error})"))?,
        };
        if bytes.is_empty() { Ok(Table::default()) } else { Table::parse(&bytes) }
    }

    pub fn find<R: DeserializeOwned>(&self, key: &Key) -> Option<R> {
        let metadata = fs::metadata(&self.0).ok()?;
        let stamp = (self.0.clone(), metadata.len(), metadata.modified().ok());
        let mut last = LAST_READ.lock().unwrap_or_else(PoisonError::into_inner);
        if last.as_ref().is_none_or(|last| last.0 != stamp) {
            *last = Some((
                stamp,
                self.read().inspect_err(|trouble| self.warn(trouble, "it is not used")).unwrap_or_default(),
            ));
        }
        last.as_ref()?.1.find(key)?.inspect_err(|trouble| self.warn(trouble, "tune that again")).ok()
    }

    /// Adds an entry and gives the file's path, or else warns and leaves the file as it is.
    pub fn keep(&self, key: Key, recipe: &impl Serialize) -> Option<PathBuf> {
        let unwritable = |error: io::Error| format!("cannot be written ({error})");
        let update = || {
            let path = fs::canonicalize(&self.0).or_else(|_| std::path::absolute(&self.0)).map_err(unwritable)?;
            let _lock = lock(&path).map_err(unwritable)?;
            let mut table = self.read()?;
            table.insert(key, recipe);
            replace(&path, &table.text()).map_err(unwritable)
        };
        let outcome = update().inspect_err(|trouble| self.warn(trouble, "it is left as it is, without this result"));
        *LAST_READ.lock().unwrap_or_else(PoisonError::into_inner) = None;
        outcome.ok().map(|()| self.0.clone())
    }
}

/// Waits for other writers. The lock is a file of its own, since the other is replaced.
fn lock(path: &Path) -> io::Result<fs::File> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let file = fs::OpenOptions::new().create(true).append(true).open(path.with_added_extension("lock"))?;
    file.lock().map(|()| file)
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(text.as_bytes())?;
    // The lock was made with the usual permissions, and a temporary file is private.
    file.as_file().set_permissions(
        fs::metadata(path).or_else(|_| fs::metadata(path.with_added_extension("lock")))?.permissions(),
    )?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
