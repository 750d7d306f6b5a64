//! Puts kernels and tables on a device, where plans share them.

use crate::backend::{Allocation, Backend, Hooks, LoadedKernel};
use crate::error::{Error, Result};
use fft_common::Program;
use fft_planner::tables::Tables;
use fft_ptx::Source;
use lru::LruCache;
use rayon::prelude::*;
use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// How many of the latest kernels stay loaded, for plans to come.
const KEPT_KERNELS: NonZeroUsize = NonZeroUsize::new(128).unwrap();

pub type Kernel = Arc<dyn LoadedKernel>;

pub struct Loader {
    pub backend: Arc<dyn Backend>,
    /// By the digests of their sources.
    kernels: Mutex<LruCache<u128, Kernel>>,
    /// By their whole descriptions.
    tables: Mutex<HashMap<String, Weak<Allocation>>>,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The result of `work` on each item. The threads end with the call, so a process can still fork.
pub fn side_by_side<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Result<Vec<R>> {
    if items.len() < 2 {
        return Ok(items.iter().map(work).collect());
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(items.len());
    let run = |pool: &rayon::ThreadPool| pool.install(|| items.par_iter().with_max_len(1).map(&work).collect());
    let outcome = rayon::ThreadPoolBuilder::new().num_threads(threads).build_scoped(|thread| thread.run(), run);
    outcome.map_err(|error| Error::Internal(format!("no thread could be started: {error}")))
}

impl Loader {
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        Self { backend, kernels: Mutex::new(LruCache::new(KEPT_KERNELS)), tables: Mutex::default() }
    }

    /// A kernel for each program. Those that are not yet loaded are compiled side by side.
    pub fn kernels(&self, programs: &[&Program], hooks: Option<&Hooks>) -> Result<Vec<Kernel>> {
        let digest = |program| Source { hooks: hooks.map(|hooks| &hooks.code), ..Source::new(program) }.digest();
        let digests: Vec<_> = programs.iter().copied().map(digest).collect();
        // The digest does not cover a hook's Rust, which is what the emulator runs.
        let cache = || hooks.is_none().then(|| lock(&self.kernels));
        let mut found = HashMap::new();
        let mut missing = HashMap::new();
        for (&digest, &program) in digests.iter().zip(programs) {
            match cache().and_then(|mut cache| cache.get(&digest).cloned()) {
                Some(kernel) => drop(found.insert(digest, kernel)),
                None => drop(missing.insert(digest, program)),
            }
        }
        let load =
            |&(digest, program): &(u128, &Program)| Ok((digest, Arc::clone(&self.backend).load(program, hooks)?));
        for outcome in side_by_side(&Vec::from_iter(missing), load)? {
            let (digest, kernel) = Result::<_>::from(outcome)?;
            cache().and_then(|mut cache| cache.put(digest, Arc::clone(&kernel)));
            found.insert(digest, kernel);
        }
        Ok(digests.iter().map(|digest| Arc::clone(&found[digest])).collect())
    }

    pub fn tables(&self, tables: &Tables) -> Result<Arc<Allocation>> {
        let key = format!("{tables:?}");
        if let Some(known) = lock(&self.tables).get(&key).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let allocation = Arc::new(Allocation::with_tables(&self.backend, tables)?);
        let mut known = lock(&self.tables);
        known.retain(|_, allocation| allocation.strong_count() > 0);
        known.insert(key, Arc::downgrade(&allocation));
        Ok(allocation)
    }

    pub fn clear(&self) {
        lock(&self.kernels).clear();
    }
}
