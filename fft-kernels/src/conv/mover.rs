//! Copies rows between any layouts and types. Where the two run different ways, a tile turns in shared memory.

use crate::math::complex::Real;
use crate::thread::{Access, Invocation, Thread, divide_long, split};
use fft_common::{Cache, Slot};

/// The most elements that a thread takes.
const MOST_ROUNDS: usize = 16;

/// A thread's elements of one array.
struct Side<'a, G> {
    launch: Invocation<'a, G>,
    number: usize,
    /// The first of them: its sample and its channel in the tile, and its address.
    own: [u32; 2],
    address: u64,
}

pub fn run<T: Real, G: Thread>(launch: Invocation<G>) {
    let Invocation { thread, program, arguments } = launch;
    let mover = &program.mover;
    let moving = &arguments.work.moving;
    let (rest, across) = divide_long(launch.job(thread.block_idx_x().into()) as u32, &moving.tiles[0]);
    let (item, along) = divide_long(rest, &moving.tiles[1]);
    let sample = u64::from(along) * u64::from(mover.tile[0]);
    let channel = u64::from(across) * u64::from(mover.tile[1]);
    let in_tile = |end: u64, start: u64, extent: u32| (end.max(start) - start).min(extent.into()) as u32;
    let channels = in_tile(moving.channels, channel, mover.tile[1]);
    let samples = |end: u64| in_tile(end, sample, mover.tile[0]);
    let side = |number: usize, slot: Slot, sample: u64| {
        let own = coordinates(launch, number, thread.thread_idx_x());
        let indices = [sample.wrapping_add(own[0].into()), item.into(), channel + u64::from(own[1])];
        let step = |axis: usize| indices[axis].wrapping_mul(moving.strides[number][axis]);
        let address = launch.address(slot).wrapping_add(step(0)).wrapping_add(step(1)).wrapping_add(step(2));
        Side { launch, number, own, address }
    };
    let source = side(0, Slot::INPUT, sample.wrapping_sub(moving.filled[0]));
    let sink = side(1, Slot::OUTPUT, sample);

    let mut values = [T::ZERO; MOST_ROUNDS];
    let values = &mut values[..split(mover.tile[0] * mover.tile[1], program.threads).0 as usize];
    for (round, value) in (0..).zip(values.iter_mut()) {
        let ([sample, channel], address) = source.element(round);
        let is_filled = (sample >= samples(moving.filled[0])) & (sample < samples(moving.filled[1]));
        let word = thread.load(is_filled & (channel < channels), address, source.access(), Cache::Default)[0];
        *value = launch.decode(mover.from, word);
    }
    if mover.is_across[0] != mover.is_across[1] {
        for (round, &value) in (0..).zip(values.iter()) {
            launch.set_shared(true, source.in_shared(round), value);
        }
        thread.sync_threads();
        for (round, value) in (0..).zip(values.iter_mut()) {
            *value = launch.shared(true, sink.in_shared(round));
        }
    }
    for (round, &value) in (0..).zip(values.iter()) {
        let ([sample, channel], address) = sink.element(round);
        let exists = (sample < samples(moving.len)) & (channel < channels);
        thread.store(exists, address, sink.access(), Cache::Default, [launch.encode(mover.to, value), 0]);
    }
}

/// The sample and the channel of an element of the tile, in the order of one array.
#[inline(never)]
fn coordinates<G: Thread>(launch: Invocation<G>, side: usize, element: u32) -> [u32; 2] {
    let mover = &launch.program.mover;
    let is_across = mover.is_across[side] != 0;
    let (slow, fast) = split(element, mover.tile[usize::from(is_across)]);
    if is_across { [slow, fast] } else { [fast, slow] }
}

impl<G: Thread> Side<'_, G> {
    /// The coordinates of the element of a round, and its address.
    #[inline(always)]
    fn element(&self, round: u32) -> ([u32; 2], u64) {
        let strides = &self.launch.arguments.work.moving.strides[self.number];
        let [samples, channels] = coordinates(self.launch, self.number, round * self.launch.program.threads);
        let further = strides[0].wrapping_mul(samples.into()).wrapping_add(strides[2].wrapping_mul(channels.into()));
        ([self.own[0] + samples, self.own[1] + channels], self.address.wrapping_add(further))
    }

    #[inline(always)]
    fn in_shared(&self, round: u32) -> u32 {
        let [sample, channel] = self.element(round).0;
        sample * (self.launch.program.mover.tile[1] + 1) + channel
    }

    #[inline(always)]
    fn access(&self) -> Access {
        let mover = &self.launch.program.mover;
        Access { word_bytes: if self.number == 0 { mover.from } else { mover.to }.bytes(), words: 1 }
    }
}
