//! Work on several of the host's threads.

use crate::error::{Error, Result};
use rayon::prelude::*;

/// The result of `work` on each item, on up to `most` threads. They end with the call, so a process can still fork.
pub fn side_by_side<T: Sync, R: Send>(items: &[T], most: usize, work: impl Fn(&T) -> R + Sync) -> Result<Vec<R>> {
    if items.len() < 2 {
        return Ok(items.iter().map(work).collect());
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(items.len()).min(most);
    let run = |pool: &rayon::ThreadPool| pool.install(|| items.par_iter().with_max_len(1).map(&work).collect());
    let outcome = rayon::ThreadPoolBuilder::new().num_threads(threads).build_scoped(|thread| thread.run(), run);
    outcome.map_err(|error| Error::Internal(format!("no thread could be started: {error}")))
}
