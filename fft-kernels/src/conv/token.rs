//! A decoder's step: the first taps by direct sums, and the rest from what each level has left for this position.

use crate::math::complex::Real;
use crate::memory::storage::one;
use crate::thread::{Access, Invocation, Thread, div_rem, split};
use fft_common::{Cache, Rows, Slot, Token};

pub fn run<T: Real, G: Thread>(launch: Invocation<G>) {
    let Invocation { thread, program, arguments } = launch;
    let token = &program.token;
    let own = thread.thread_idx_x();
    let (seat, lane) = split(own, token.lanes);
    let row = u64::from(thread.block_idx_x()) * u64::from(split(program.threads, token.lanes).0) + u64::from(seat);
    let exists = row < arguments.count.into();
    let is_first = exists & (lane == 0);
    let state = |index: u64| launch.address(Token::STATE).wrapping_add(index.wrapping_mul(size_of::<T>() as u64));
    let counter = state(token.positions + row);
    if token.seeks != 0 {
        return thread.store(is_first, counter, one::<u32>(), Cache::Default, [arguments.open.numbers[0].into(), 0]);
    }
    let position = thread.load(exists, counter, one::<u32>(), Cache::Default)[0] as u32;
    let read = |on: bool, address: u64| T::from_word(thread.load(on, address, one::<T>(), Cache::Default)[0]);
    let at = |ring: &Rows, position: u32| state(ring.start + row * ring.len + div_rem(position.into(), ring.len).1);
    let element = Access { word_bytes: token.storage.bytes(), words: 1 };
    let pitch = u64::from(arguments.open.numbers[0]);
    let address = |slot: Slot| launch.address(slot) + row * pitch * u64::from(element.word_bytes);
    let x: T = launch.decode(token.storage, thread.load(is_first, address(Slot::INPUT), element, Cache::Default)[0]);

    let weights = token.weights.start + div_rem(row, token.dim).1 * token.weights.len;
    let mut sum = T::ZERO;
    for round in 0..split(token.taps + token.lanes - 1, token.lanes).0 {
        let tap = round * token.lanes + lane;
        let on = exists & (tap < token.taps);
        let earlier = read(on & (tap != 0), at(&token.ring, position.wrapping_sub(tap)));
        sum = T::select(tap == 0, x, earlier).fma(read(on, state(weights + u64::from(tap))), sum);
    }
    for (number, [_, outputs]) in (0..).zip(token.levels.iter()) {
        sum = sum + read(exists & (lane == number), at(outputs, position));
    }
    launch.set_shared(true, own, sum);
    thread.sync_warp();
    for other in 1..token.lanes {
        sum = sum + launch.shared(is_first, own + other);
    }
    thread.store(is_first, address(Slot::OUTPUT), element, Cache::Default, [launch.encode(token.storage, sum), 0]);
    thread.store(is_first, counter, one::<u32>(), Cache::Default, [position.wrapping_add(1).into(), 0]);
    let keep = |ring: &Rows, value: T| {
        thread.store(is_first, at(ring, position), one::<T>(), Cache::Default, [value.to_word(), 0]);
    };
    keep(&token.ring, x);
    for (number, [inputs, outputs]) in token.levels.iter().enumerate() {
        // If the levels are not run when they are due, the results are then NaNs, not wrong numbers.
        if number == 0 { keep(outputs, T::of(f64::NAN)) } else { keep(inputs, x) }
    }
}
