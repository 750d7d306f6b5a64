//! A window's share of its filter's gradient, on tensor cores.
//!
//! Row m of one matrix has sixteen samples of the input, delayed by m, and column n of the other has sixteen of the
//! gradient, advanced by 16 n. Their product adds to taps `m + 16 n`. A thread holds four consecutive samples, and rows
//! whose delays differ by two, so that it reads few words.

use super::{PIECES, Worker};
use crate::memory::storage::one;
use crate::thread::{Access, Thread, split};
use fft_common::{TENSOR_MARGIN, TENSOR_RUN, TENSOR_TAPS, WARP};

/// The products that the longest filter takes for each sixteen samples.
const MOST_BLOCKS: usize = 8;
/// The runs in a warp's part of the window.
const RUNS: usize = 8;

impl<G: Thread> Worker<'_, G> {
    /// Copies the input's window to shared memory, where each word has a sample and the next.
    #[inline(never)]
    pub(super) fn fetch_input(&self) {
        let Self { launch, direct, .. } = *self;
        let window = self.window(&direct.input);
        let start = 4 * direct.tensor_layout()[1];
        let words = direct.input.windows.end.least as u32 + TENSOR_MARGIN;
        for round in 0..words.div_ceil(launch.program.threads) {
            let place = round * launch.program.threads + launch.thread.thread_idx_x();
            let sample = window.sample(place.into());
            self.put(place < words, start + 4 * place, sample);
            self.put((place > 0) & (place < words), start + 4 * place - 2, sample);
        }
    }

    /// Leaves the warp's share in shared memory.
    #[inline(never)]
    pub(super) fn correlate(&self, warp: u32) {
        let Self { launch, direct, .. } = *self;
        let thread = launch.thread;
        let blocks = direct.taps.div_ceil(TENSOR_TAPS) as usize;
        let (row, quarter) = split(self.lane, 4);
        let delay = 2 * row - split(row, 2).1;
        // The gradient's window starts this much too early, and the last warp takes the samples that are delayed past it.
        let excess = direct.tensor_lead() + 1 - direct.taps;
        let is_last = warp + 1 == launch.program.threads / WARP;
        let inputs = direct.tensor_layout()[1] + TENSOR_MARGIN + self.first + 4 * quarter - delay - excess;
        let mut sums = [[0.0; 4]; MOST_BLOCKS];
        for piece in 0..PIECES as u32 {
            let runs = RUNS + usize::from(16 * piece < excess + 15);
            let start = self.sample(self.first + 16 * (piece + row) + 4 * quarter);
            let mut gradients = [[0; 2]; RUNS + MOST_BLOCKS];
            for (run, words) in (0..).zip(&mut gradients[..runs + blocks - 1]) {
                let offset = start + run * (self.sample(TENSOR_RUN) - self.sample(0));
                let [low, high] = thread.load_shared(true, offset, Access { word_bytes: 4, words: 2 });
                *words = [low as u32, high as u32];
            }
            for run in 0..runs {
                let index = inputs + run as u32 * TENSOR_RUN + 16 * piece;
                let pair = |index: u32| thread.load_shared((run < RUNS) | is_last, 4 * index, one::<u32>())[0] as u32;
                let own = pair(index);
                let delayed = [own, pair(index - 2), pair(index + 2), own];
                for (sums, &gradient) in sums[..blocks].iter_mut().zip(&gradients[run..]) {
                    *sums = thread.multiply_matrices(direct.filter.storage, delayed, gradient, *sums);
                }
            }
        }
        for (block, sums) in (0..).zip(&sums[..blocks]) {
            for (corner, &sum) in (0..).zip(sums) {
                let tap = block * TENSOR_TAPS + 16 * (2 * quarter + corner % 2) + delay + 2 * (corner / 2);
                launch.set_shared(true, self.share(warp) + tap, sum);
            }
        }
    }

    /// The word at which a warp's share starts.
    #[inline(always)]
    fn share(&self, warp: u32) -> u32 {
        self.direct.tensor_layout()[2] + warp * self.direct.taps.next_multiple_of(TENSOR_TAPS)
    }

    /// Adds up the warps' shares, in a fixed order.
    #[inline(never)]
    pub(super) fn add_up(&self) {
        let Self { launch, direct, .. } = *self;
        for round in 0..direct.taps.div_ceil(launch.program.threads) {
            let tap = round * launch.program.threads + launch.thread.thread_idx_x();
            let mut total = 0.0f32;
            for warp in 0..launch.program.threads / WARP {
                total += launch.shared::<f32>(tap < direct.taps, self.share(warp) + tap);
            }
            self.window(&direct.partials).set_sample(tap.into(), total);
        }
    }
}
