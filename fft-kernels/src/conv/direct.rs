//! Convolution with a short filter, and its gradients, by direct sums.
//!
//! A job's threads read a window in order into shared memory. Each then slides along a run of consecutive outputs with
//! the samples in its registers, and the results go back through shared memory to be written in order. So the
//! threads can be dealt out in another way for each array, to suit its layout.

use crate::math::complex::{Complex, Real};
use crate::memory::view::Cursor;
use crate::thread::{Invocation, Thread, below, div_rem, split};
use fft_common::{Direct, MAX_DIRECT_TAPS, MAX_JOBS, MAX_RUN, Slot, View};

pub fn run<T: Real, G: Thread>(launch: Invocation<G>) {
    let direct = &launch.program.direct;
    let worker = Worker::new(launch, direct.sums_across);
    let mut totals = [T::ZERO; MAX_DIRECT_TAPS];
    launch.repeat_open(&direct.source.windows.turns, |turn| worker.filter(turn, &mut totals));
    if direct.is_backward() {
        worker.add_up(&totals);
    }
}

/// A thread's job in its block, and its lane in that.
#[inline(never)]
fn seat<G: Thread>(launch: Invocation<G>, is_across: u32) -> [u32; 2] {
    let lanes = launch.program.direct.lanes;
    let width = if is_across != 0 { split(launch.program.threads, lanes).0 } else { lanes };
    let (slow, fast) = split(launch.thread.thread_idx_x(), width);
    if is_across != 0 { [fast, slow] } else { [slow, fast] }
}

struct Worker<'a, G> {
    launch: Invocation<'a, G>,
    direct: &'a Direct,
    /// The job's number in the launch, and in all.
    index: u64,
    job: u64,
    lane: u32,
    /// The job's shared memory: room for a window's outputs, and then the window.
    base: u32,
}

impl<'a, G: Thread> Worker<'a, G> {
    #[inline(always)]
    fn new(launch: Invocation<'a, G>, is_across: u32) -> Self {
        let direct = &launch.program.direct;
        let jobs = split(launch.program.threads, direct.lanes).0;
        let [slot, lane] = seat(launch, is_across);
        let index = u64::from(launch.thread.block_idx_x()) * u64::from(jobs) + u64::from(slot);
        let mut job = launch.job(index);
        if direct.channels != 0 {
            let (share, channel) = div_rem(job, direct.channels.into());
            job = below(channel * launch.number(&direct.source.windows.jobs) + share, MAX_JOBS);
        }
        Self { launch, direct, index, job, lane, base: slot * direct.shared_stride }
    }

    /// What this thread is for the reading or writing of an array.
    #[inline(always)]
    fn suiting(&self, view: &View) -> Self {
        Self::new(self.launch, (self.direct.channels != 0 && view.axes[0].stride > 1).into())
    }

    #[inline(always)]
    fn window(&self, view: &'a View, turn: u64) -> Cursor<'_, G> {
        Cursor::window(&self.launch, view, self.index < self.launch.arguments.count.into(), self.job, turn)
    }

    /// Waits for all threads that work on this job.
    #[inline(never)]
    fn sync(&self) {
        if self.direct.channels == 0 { self.launch.thread.sync_warp() } else { self.launch.thread.sync_threads() }
    }

    /// Copies a window to the job's shared memory, from `to` on.
    #[inline(never)]
    fn fetch<T: Real>(&self, view: &'a View, turn: u64, to: u32) {
        let window = self.window(view, turn);
        let lanes = self.direct.lanes;
        for round in 0..(view.windows.end.least as u32).div_ceil(lanes) {
            let place = round * lanes + self.lane;
            self.launch.set_shared(true, self.base + to + place, window.sample::<T>(place.into()));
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
        self.suiting(&direct.source).fetch::<T>(&direct.source, turn, samples);
        if is_backward {
            // Other threads may still be writing the last turn's results from there.
            if direct.channels != 0 {
                self.sync();
            }
            self.suiting(&direct.input).fetch::<T>(&direct.input, turn, 0);
        }
        self.sync();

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
        self.sync();
        self.suiting(&direct.sink).write::<T>(turn);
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
        self.sync();
        for tap in 0..*taps {
            launch.set_shared(true, self.base + tap * (lanes + 1) + self.lane, totals[tap as usize]);
        }
        self.sync();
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
