//! Spreads checks over the cores, since most of a check's time is compiling or the emulator.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

/// The result of `work` on each item, in order.
pub fn in_parallel<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let claimed =
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&index| index < items.len());
        claimed.map(|index| (index, work(&items[index]))).collect::<Vec<_>>()
    };
    // The emulator maps a stack for every GPU thread, and a process may have only so many mappings.
    let threads = thread::available_parallelism().map_or(1, usize::from).min(12);
    let mut results: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(worker)).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
            .collect()
    });
    results.sort_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}
