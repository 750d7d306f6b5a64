//! Convolution of 16-bit floats as products of matrices, on tensor cores.
//!
//! Block q of the filter is the matrix with tap `16 q + m - k` in row m and column k. Sixteen outputs are the sum over
//! q of that block times the sixteen samples that lie `16 q` before them. A warp does this for eight runs of outputs at
//! once, and each piece of the samples that it reads serves every block that meets it.
//!
//! Going backward, that filters the gradient with the taps reversed, and `correlation` gives the filter's gradient.

mod correlation;

use crate::math::complex::Complex;
use crate::memory::storage::one;
use crate::memory::view::Cursor;
use crate::thread::{Invocation, Thread, div_rem};
use fft_common::{Direct, Slot, TENSOR_RUN, View, WARP};

/// Pieces of sixteen outputs in a run.
const PIECES: usize = TENSOR_RUN as usize / 16;
/// Outputs that a thread writes.
const OUTPUTS: usize = 4 * PIECES;

pub fn run<G: Thread>(launch: Invocation<G>) {
    let (warp, lane) = div_rem(launch.thread.thread_idx_x().into(), WARP.into());
    let worker =
        Worker { launch, direct: &launch.program.direct, first: warp as u32 * 8 * TENSOR_RUN, lane: lane as u32 };
    worker.fetch();
    if worker.direct.is_backward() {
        worker.fetch_input();
        launch.thread.sync_threads();
        worker.correlate(warp as u32);
    }
    launch.thread.sync_threads();
    if worker.direct.is_backward() {
        worker.add_up();
    }
    worker.multiply();
    launch.thread.sync_warp();
    worker.write();
}

/// Where number `index` lies when each run is followed by `gap` more, which puts a warp's columns in different banks.
#[inline(always)]
fn spaced(index: u32, gap: u32) -> u32 {
    index + gap * div_rem(index.into(), TENSOR_RUN.into()).0 as u32
}

struct Worker<'a, G> {
    launch: Invocation<'a, G>,
    direct: &'a Direct,
    /// The warp's first output in the window.
    first: u32,
    lane: u32,
}

impl<'a, G: Thread> Worker<'a, G> {
    #[inline(always)]
    fn window(&self, view: &'a View) -> Cursor<'_, G> {
        Cursor::window(&self.launch, view, true, self.launch.job(self.launch.thread.block_idx_x().into()), 0)
    }

    #[inline(always)]
    fn word(&self, index: u32) -> u32 {
        self.launch.thread.load_shared(true, 4 * index, one::<u32>())[0] as u32
    }

    /// The byte offset of the sample at `place`.
    #[inline(always)]
    fn sample(&self, place: u32) -> u32 {
        4 * self.direct.tensor_layout()[0] + 2 * spaced(place, 8)
    }

    #[inline(always)]
    fn put(&self, on: bool, offset: u32, value: f32) {
        let word = self.launch.encode(self.direct.filter.storage, value);
        self.launch.thread.store_shared(on, offset, one::<u16>(), [word, 0]);
    }

    /// Copies the window and the taps to shared memory. Word d of the taps has taps `d - 15` and `d - 16`.
    #[inline(never)]
    fn fetch(&self) {
        let launch = self.launch;
        let direct = self.direct;
        let threads = launch.program.threads;
        let own = launch.thread.thread_idx_x();
        let window = self.window(&direct.source);
        for round in 0..direct.tensor_places().div_ceil(threads) {
            let place = round * threads + own;
            self.put(place < direct.tensor_places(), self.sample(place), window.sample(place.into()));
        }
        let filter = self.window(&direct.filter);
        let words = direct.tensor_layout()[0];
        for round in 0..words.div_ceil(threads) {
            let place = round * threads + own;
            let tap = filter.sample(place.into());
            self.put(place < words, 4 * place, tap);
            self.put(place + 1 < words, 4 * place + 6, tap);
        }
        self.put(own == 0, 2, 0.0);
    }

    #[inline(never)]
    fn multiply(&self) {
        let launch = self.launch;
        let direct = self.direct;
        let (row, pair) = div_rem(self.lane.into(), 4);
        let row = row as u32;
        let column = 2 * pair as u32;
        let start = self.first + row * TENSOR_RUN + column + direct.tensor_lead();
        let piece = |place: u32| [self.word(self.sample(place) / 4), self.word(self.sample(place + 8) / 4)];
        let mut sums = [[0.0; 4]; PIECES];
        let mut pieces = [[0; 2]; PIECES];
        for (index, slot) in pieces.iter_mut().enumerate() {
            *slot = piece(start + 16 * index as u32);
        }
        let diagonal = row + 15 - column;
        let mut above = self.word(diagonal - 8);
        for block in 0..direct.tap_blocks() {
            let oldest = PIECES - block as usize % PIECES;
            if block > 0 {
                pieces[oldest % PIECES] = piece(start - 16 * block);
            }
            let on = self.word(diagonal + 16 * block);
            let below = self.word(diagonal + 16 * block + 8);
            for (index, sums) in sums.iter_mut().enumerate() {
                let samples = pieces[(oldest + index) % PIECES];
                *sums = launch.thread.multiply_matrices(direct.filter.storage, [on, below, above, on], samples, *sums);
            }
            above = below;
        }
        for (index, sums) in sums.iter().enumerate() {
            for (corner, &sum) in sums.iter().enumerate() {
                let place = self.first
                    + (column + corner as u32 % 2) * TENSOR_RUN
                    + 16 * index as u32
                    + 8 * (corner as u32 / 2)
                    + row;
                launch.set_shared(true, direct.tensor_layout()[1] + spaced(place, 4), sum);
            }
        }
    }

    #[inline(never)]
    fn write(&self) {
        let Self { launch, direct, .. } = *self;
        let place = |round: usize| self.first + round as u32 * WARP + self.lane;
        let skip: f32 = if direct.skip.slot == Slot::NONE { 0.0 } else { self.window(&direct.skip).sample(0) };
        let lag = if direct.is_backward() { direct.taps - 1 } else { 0 };
        let sum = |round: usize| {
            let mut sum: f32 = launch.shared(true, direct.tensor_layout()[1] + spaced(place(round), 4));
            if direct.skip.slot != Slot::NONE {
                let offset = self.sample(place(round) + direct.tensor_lead() - lag);
                sum += skip
                    * launch
                        .decode::<f32>(direct.filter.storage, launch.thread.load_shared(true, offset, one::<u16>())[0]);
            }
            Complex::real(sum)
        };
        self.window(&direct.sink).write::<f32, OUTPUTS>(OUTPUTS, |round| place(round).into(), sum);
    }
}
