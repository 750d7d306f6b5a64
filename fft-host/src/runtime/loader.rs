//! Puts kernels and tables on a device, where plans share them.

use crate::backend::{Allocation, Backend, Hooks, LoadedKernel, side_by_side};
use crate::error::Result;
use fft_common::Program;
use fft_ptx::Source;
use lru::LruCache;
use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// How many of the latest kernels stay loaded, for plans to come.
const KEPT_KERNELS: NonZeroUsize = NonZeroUsize::new(128).unwrap();

pub type Kernel = Arc<dyn LoadedKernel>;

pub struct Loader {
    pub backend: Arc<dyn Backend>,
    /// By the digests of their sources.
    kernels: Mutex<LruCache<u128, Kernel>>,
    /// Those digests by the addresses of their programs, which are too large to hash for every plan that shares them.
    digests: Mutex<HashMap<usize, (Weak<Program>, u128)>>,
    /// By the digests of their descriptions.
    pub(super) tables: Mutex<HashMap<u128, Weak<Allocation>>>,
    /// How many calls the device's plans have made.
    pub(super) calls: AtomicU64,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Loader {
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        let kernels = Mutex::new(LruCache::new(KEPT_KERNELS));
        Self { backend, kernels, digests: Mutex::default(), tables: Mutex::default(), calls: AtomicU64::new(0) }
    }

    fn digest(&self, program: &Arc<Program>) -> u128 {
        let mut digests = lock(&self.digests);
        if let Some(known) = digests.get(&(Arc::as_ptr(program) as usize)) {
            return known.1;
        }
        let digest = Source::new(program).digest();
        digests.retain(|_, known| known.0.strong_count() > 0);
        digests.insert(Arc::as_ptr(program) as usize, (Arc::downgrade(program), digest));
        digest
    }

    /// A kernel for each program. Those that are not yet loaded are compiled side by side.
    pub fn kernels(&self, programs: &[Arc<Program>], hooks: Option<&Hooks>) -> Result<Vec<Kernel>> {
        let digests: Vec<_> = programs.iter().map(|program| self.digest(program)).collect();
        // The digest does not cover hooks.
        let cache = || hooks.is_none().then(|| lock(&self.kernels));
        let mut found = HashMap::new();
        let mut missing = HashMap::new();
        for (&digest, program) in digests.iter().zip(programs) {
            match cache().and_then(|mut cache| cache.get(&digest).cloned()) {
                Some(kernel) => drop(found.insert(digest, kernel)),
                None => drop(missing.insert(digest, &**program)),
            }
        }
        let load =
            |&(digest, program): &(u128, &Program)| Ok((digest, Arc::clone(&self.backend).load(program, hooks)?));
        for outcome in side_by_side(&Vec::from_iter(missing), usize::MAX, load)? {
            let (digest, kernel) = Result::<_>::from(outcome)?;
            cache().and_then(|mut cache| cache.put(digest, Arc::clone(&kernel)));
            found.insert(digest, kernel);
        }
        Ok(digests.iter().map(|digest| Arc::clone(&found[digest])).collect())
    }

    pub fn clear(&self) {
        lock(&self.kernels).clear();
    }
}
