//! Adds up rows in a fixed order, with compensation. With one row to each sum it is a copy.

use crate::complex::Real;
use crate::thread::{Launch, Thread, div_rem};
use crate::window::Window;

/// How many terms a thread reads at once.
const IN_FLIGHT: u64 = 8;

/// A sum, and what rounding has taken from it.
pub struct Total<T> {
    pub sum: T,
    pub lost: T,
}

impl<T: Real> Total<T> {
    /// Knuth's error-free addition.
    #[inline(always)]
    pub fn add(&mut self, term: T) {
        let sum = self.sum + term;
        let taken = sum - self.sum;
        (self.sum, self.lost) = (sum, self.lost + ((self.sum - (sum - taken)) + (term - taken)));
    }
}

pub fn run<T: Real, G: Thread>(launch: Launch<G>) {
    let (sum, thread) = (&launch.program.sum, launch.thread);
    let (width, ways, own) = (u64::from(sum.width), u64::from(sum.ways), thread.thread_idx_x());
    let (rest, column) = div_rem(own.into(), width);
    let (slot, way) = div_rem(rest, ways);
    let (group, tile) = div_rem(thread.block_idx_x().into(), sum.sink.end.div_ceil(width));
    let (job, place) = (group * (u64::from(launch.program.threads) / (width * ways)) + slot, tile * width + column);
    let exists = job < launch.arguments.count.into();
    let term = |turn: u64| Window::new(launch, &sum.source, exists, job, turn).load::<T>(sum.source.start + place);

    let mut total = Total { sum: T::ZERO, lost: T::ZERO };
    if sum.source.turns == 1 {
        total.sum = term(0);
    } else {
        let each = sum.source.turns.div_ceil(ways);
        let batch = each.min(IN_FLIGHT);
        launch.repeat(each.div_ceil(batch), |round| {
            (0..batch).for_each(|index| total.add(term((round * batch + index) * ways + way)));
        });
    }
    let (mut result, mut half) = (total.sum + total.lost, ways / 2);
    while half > 0 {
        launch.set_shared(way >= half, own, result);
        thread.sync_threads();
        result = result + launch.shared(way < half, own + (half * width) as u32);
        thread.sync_threads();
        half /= 2;
    }
    Window::new(launch, &sum.sink, exists & (way == 0), job, 0).store(place, result, &[T::of(1.0); 2]);
}
