//! Convolution with a short filter, and its gradients, by direct sums.
//!
//! A job's threads read a window in order into shared memory. Each then slides along a run of consecutive outputs with
//! the samples in its registers, and the results go back through shared memory to be written in order.

use crate::math::complex::{Complex, Real};
use crate::memory::view::Cursor;
use crate::thread::{Invocation, Thread, div_rem};
use fft_common::{Direct, MAX_DIRECT_TAPS, MAX_RUN, Slot, View};

pub fn run<T: Real, G: Thread>(launch: Invocation<G>) {
    let direct = &launch.program.direct;
    let thread = launch.thread;
    let (slot, lane) = div_rem(thread.thread_idx_x().into(), direct.lanes.into());
    let job = u64::from(thread.block_idx_x()) * u64::from(launch.program.threads / direct.lanes) + slot;
    let base = slot as u32 * direct.shared_stride;
    let worker = Worker { launch, direct, job, lane: lane as u32, base };
    let mut totals = [T::ZERO; MAX_DIRECT_TAPS];
    launch.repeat_open(&direct.source.windows.turns, |turn| worker.filter(turn, &mut totals));
    if direct.is_backward() {
        worker.add_up(&totals);
    }
}

struct Worker<'a, G> {
    launch: Invocation<'a, G>,
    direct: &'a Direct,
    job: u64,
    lane: u32,
    /// The job's shared memory: room for a window's outputs, and then the window.
    base: u32,
}

impl<'a, G: Thread> Worker<'a, G> {
    #[inline(always)]
    fn window(&self, view: &'a View, turn: u64) -> Cursor<'_, G> {
        Cursor::window(
            &self.launch,
            view,
            self.job < self.launch.arguments.count.into(),
            self.launch.job(self.job),
            turn,
        )
    }

    /// Copies a window to shared memory at `to`.
    #[inline(never)]
    fn fetch<T: Real>(&self, view: &'a View, turn: u64, to: u32) {
        let window = self.window(view, turn);
        let lanes = self.direct.lanes;
        for round in 0..(view.windows.end.least as u32).div_ceil(lanes) {
            let place = round * lanes + self.lane;
            self.launch.set_shared(true, to + place, window.sample::<T>(place.into()));
        }
    }

    /// Filters one window. Going backward, also adds to the `totals` of the filter's gradient.
    #[inline(never)]
    fn filter<T: Real>(&self, turn: u64, totals: &mut [T]) {
        let launch = self.launch;
        let direct = self.direct;
        let is_backward = direct.is_backward();
        let run = direct.run as usize;
        let taps = direct.taps as usize;
        let own = self.base + self.lane * direct.run;
        let samples = direct.lanes * direct.run;
        self.fetch::<T>(&direct.source, turn, self.base + samples);
        if is_backward {
            self.fetch::<T>(&direct.input, turn, self.base);
        }
        launch.thread.sync_warp();

        let mut sums = [T::ZERO; MAX_RUN];
        let mut inputs = [T::ZERO; MAX_RUN];
        let mut span = [T::ZERO; MAX_RUN + MAX_DIRECT_TAPS];
        let sample =
            |index: usize| launch.shared(true, own + samples + direct.source.windows.start.least as u32 + index as u32);
        for index in 0..run {
            span[index] = sample(index);
            inputs[index] = launch.shared(is_backward, own + index as u32);
        }
        let filter = self.window(&direct.filter, 0);
        for shift in 0..taps {
            if shift > 0 {
                span[shift + run - 1] = sample(shift + run - 1);
            }
            let tap = if is_backward { shift } else { taps - 1 - shift };
            let mut weight = filter.sample::<T>(tap as u64);
            let mut products = T::ZERO;
            if tap == 0 && direct.skip.slot != Slot::NONE {
                weight = weight + self.window(&direct.skip, 0).sample(0);
            }
            for index in 0..run {
                sums[index] = span[shift + index].fma(weight, sums[index]);
                products = span[shift + index].fma(inputs[index], products);
            }
            totals[tap] = totals[tap] + products;
        }
        for (index, &sum) in sums[..run].iter().enumerate() {
            launch.set_shared(true, own + index as u32, sum);
        }
        launch.thread.sync_warp();
        self.write::<T>(turn);
    }

    #[inline(never)]
    fn write<T: Real>(&self, turn: u64) {
        let place = |round: usize| round as u32 * self.direct.lanes + self.lane;
        let sum = |round: usize| Complex::real(self.launch.shared(true, self.base + place(round)));
        self.window(&self.direct.sink, turn).write::<T, MAX_RUN>(
            self.direct.run as usize,
            |round| place(round).into(),
            sum,
        );
    }

    /// Adds up the job's threads' totals, in a fixed order.
    #[inline(never)]
    fn add_up<T: Real>(&self, totals: &[T]) {
        let launch = self.launch;
        let Direct { lanes, taps, .. } = self.direct;
        launch.thread.sync_warp();
        for tap in 0..*taps {
            launch.set_shared(true, self.base + tap * (lanes + 1) + self.lane, totals[tap as usize]);
        }
        launch.thread.sync_warp();
        for round in 0..taps.div_ceil(*lanes) {
            let tap = round * lanes + self.lane;
            let mut total = T::ZERO;
            for lane in 0..*lanes {
                total = total + launch.shared(tap < *taps, self.base + tap * (lanes + 1) + lane);
            }
            self.window(&self.direct.partials, 0).set_sample(tap.into(), total);
        }
    }
}
