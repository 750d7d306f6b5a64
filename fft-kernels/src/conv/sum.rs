//! Adds up rows in a fixed order, with compensation. With one row to each sum it is a copy.

use crate::math::complex::Real;
use crate::math::total::Total;
use crate::memory::view::Cursor;
use crate::thread::{Invocation, Thread, below, div_rem};
use fft_common::MAX_JOBS;

/// How many terms a thread reads at once.
const IN_FLIGHT: u64 = 8;

pub fn run<T: Real, G: Thread>(launch: Invocation<G>) {
    let sum = &launch.program.sum;
    let thread = launch.thread;
    let width = u64::from(sum.width);
    let ways = u64::from(sum.ways);
    let own = thread.thread_idx_x();
    let (rest, column) = div_rem(own.into(), width);
    let (slot, way) = div_rem(rest, ways);
    let (group, tile) = div_rem(thread.block_idx_x().into(), sum.sink.windows.end.most().div_ceil(width));
    let job = group * (u64::from(launch.program.threads) / (width * ways)) + slot;
    let place = tile * width + column;
    let exists = job < launch.arguments.count.into();
    let terms = launch.number(&sum.terms);
    let term = |number: u64| {
        let job = launch.job(job) * terms + number;
        let window = Cursor::window(&launch, &sum.source, exists & (number < terms), below(job, MAX_JOBS), 0);
        window.sample::<T>(launch.number(&sum.source.windows.start) + place)
    };

    let mut total = Total { sum: T::ZERO, lost: T::ZERO };
    if sum.terms.most() == 1 {
        total.sum = term(0);
    } else {
        let batch = sum.terms.most().div_ceil(ways).min(IN_FLIGHT);
        let rounds = |terms: u64| div_rem(terms + (batch * ways - 1), batch * ways).0;
        launch.repeat_up_to(rounds(terms), rounds(sum.terms.most()), |round| {
            (0..batch).for_each(|index| total.add(term((round * batch + index) * ways + way)));
        });
    }
    let mut result = total.sum + total.lost;
    let mut half = ways / 2;
    while half > 0 {
        launch.set_shared(way >= half, own, result);
        thread.sync_threads();
        result = result + launch.shared(way < half, own + (half * width) as u32);
        thread.sync_threads();
        half /= 2;
    }
    Cursor::window(&launch, &sum.sink, exists & (way == 0), launch.job(job), 0).set_sample(place, result);
}
