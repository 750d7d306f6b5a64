//! Finds the document of each window, one for each thread. Any offsets give windows within the samples.

use crate::memory::storage::one;
use crate::thread::{Access, Invocation, Thread, div_rem, select};
use fft_common::{Cache, Slot, WINDOW_BYTES};

pub fn run<G: Thread>(launch: Invocation<G>) {
    let thread = launch.thread;
    let window = thread.block_idx_x() * launch.program.threads + thread.thread_idx_x();
    let mut document = 0;
    for bit in (0..31).rev() {
        let later = document + (1 << bit);
        document = select(first_window(launch, later) <= window, later, document);
    }
    let start = start_of(launch, document);
    let len = start_of(launch, document + 1).max(start) - start;
    let origin = (window - first_window(launch, document)).wrapping_mul(launch.program.documents.hop as u32);
    let address = launch.address(Slot::OUTPUT) + WINDOW_BYTES * u64::from(window);
    let exists = window < launch.arguments.count;
    let pair = Access { word_bytes: 4, words: 2 };
    thread.store(exists, address, pair, Cache::Default, [start.into(), select(origin < len, len, 0).into()]);
    thread.store(exists, address + 8, one::<u32>(), Cache::Default, [select(origin < len, origin, 0).into(), 0]);
}

/// Those past the last start at the end.
#[inline(never)]
fn start_of<G: Thread>(launch: Invocation<G>, document: u32) -> u32 {
    let documents = &launch.program.documents;
    let len = launch.number(&documents.len) as u32;
    let index = u64::from(document.wrapping_sub(1));
    let is_given = index < launch.number(&documents.offsets);
    let offset = launch.thread.load(is_given, launch.address(Slot::INPUT) + 4 * index, one::<u32>(), Cache::Table)[0];
    let offset = select(offset < 1 << 31, offset as u32, 0).min(len);
    select(is_given | (document == 0), offset, len)
}

#[inline(never)]
fn first_window<G: Thread>(launch: Invocation<G>, document: u32) -> u32 {
    document + div_rem(start_of(launch, document).into(), launch.program.documents.hop).0 as u32
}
