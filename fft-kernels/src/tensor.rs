//! Convolution of 16-bit floats as products of matrices, on tensor cores.
//!
//! Block q of the filter is the matrix with tap `16 q + m - k` in row m and column k. Sixteen outputs are the sum over
//! q of that block times the sixteen samples that lie `16 q` before them. A warp does this for eight runs of outputs at
//! once, and each piece of the samples that it reads serves every block that meets it.

use crate::storage::one;
use crate::thread::{Launch, Thread, div_rem};
use crate::window::Window;
use fft_common::{Direct, Region, Signal, TENSOR_RUN, WARP};

/// Pieces of sixteen outputs in a run.
const PIECES: usize = TENSOR_RUN as usize / 16;
/// Outputs that a thread writes.
const OUTPUTS: usize = 4 * PIECES;

pub fn run<G: Thread>(launch: Launch<G>) {
    let (warp, lane) = div_rem(launch.thread.thread_idx_x().into(), WARP.into());
    let worker =
        Worker { launch, direct: &launch.program.direct, first: warp as u32 * 8 * TENSOR_RUN, lane: lane as u32 };
    worker.fetch();
    launch.thread.sync_threads();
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
    launch: Launch<'a, G>,
    direct: &'a Direct,
    /// The warp's first output in the window.
    first: u32,
    lane: u32,
}

impl<'a, G: Thread> Worker<'a, G> {
    #[inline(always)]
    fn window(&self, signal: &'a Signal) -> Window<'a, G> {
        Window::new(self.launch, signal, true, self.launch.thread.block_idx_x().into(), 0)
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

    /// Copies the window and the taps to shared memory. Word d of the taps has taps `d - 15` and `d - 16`.
    #[inline(never)]
    fn fetch(&self) {
        let (launch, direct, half) = (self.launch, self.direct, one::<u16>());
        let (threads, own, window) =
            (launch.program.threads, launch.thread.thread_idx_x(), self.window(&direct.source));
        let put = |on: bool, offset: u32, value: f32| {
            launch.thread.store_shared(on, offset, half, [launch.encode(direct.source.storage, value), 0]);
        };
        for round in 0..(direct.source.end as u32).div_ceil(threads) {
            let place = round * threads + own;
            put(place < direct.source.end as u32, self.sample(place), window.load(place.into()));
        }
        let (filter, words) = (self.window(&direct.filter), direct.tensor_layout()[0]);
        for round in 0..words.div_ceil(threads) {
            let place = round * threads + own;
            let tap = filter.load(place.into());
            put(place < words, 4 * place, tap);
            put(place + 1 < words, 4 * place + 6, tap);
        }
        put(own == 0, 2, 0.0);
    }

    #[inline(never)]
    fn multiply(&self) {
        let (launch, direct) = (self.launch, self.direct);
        let (row, pair) = div_rem(self.lane.into(), 4);
        let (row, column) = (row as u32, 2 * pair as u32);
        let start = self.first + row * TENSOR_RUN + column + direct.source.lead as u32;
        let piece = |place: u32| [self.word(self.sample(place) / 4), self.word(self.sample(place + 8) / 4)];
        let (mut sums, mut pieces) = ([[0.0; 4]; PIECES], [[0; 2]; PIECES]);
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
            let (on, below) = (self.word(diagonal + 16 * block), self.word(diagonal + 16 * block + 8));
            for (index, sums) in sums.iter_mut().enumerate() {
                let samples = pieces[(oldest + index) % PIECES];
                *sums = launch.thread.multiply_matrices(direct.source.storage, [on, below, above, on], samples, *sums);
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
        let (launch, direct, sink) = (self.launch, self.direct, self.window(&self.direct.sink));
        let (place, mut gates) = (|round: usize| self.first + round as u32 * WARP + self.lane, [[0.0; 2]; OUTPUTS]);
        for (round, gates) in gates.iter_mut().enumerate() {
            *gates = sink.gates(place(round).into());
        }
        let skip: f32 = if direct.skip.region == Region::Nothing { 0.0 } else { self.window(&direct.skip).load(0) };
        for (round, gates) in gates.iter().enumerate() {
            let mut sum: f32 = launch.shared(true, direct.tensor_layout()[1] + spaced(place(round), 4));
            if direct.skip.region != Region::Nothing {
                let offset = self.sample(place(round) + direct.source.lead as u32);
                sum += skip
                    * launch
                        .decode::<f32>(direct.source.storage, launch.thread.load_shared(true, offset, one::<u16>())[0]);
            }
            sink.store(place(round).into(), sum, gates);
        }
    }
}
