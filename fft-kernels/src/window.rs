//! Loads and stores of a convolution's samples, through a [`Signal`].

use crate::complex::Real;
use crate::storage::one;
use crate::thread::{Access, Launch, Thread, div_rem};
use fft_common::{Cache, Region, Signal};

/// One window of one row.
pub struct Window<'a, G> {
    launch: Launch<'a, G>,
    signal: &'a Signal,
    /// 0 or 1. A `bool` would share its word of the stack, which the linker could not then follow.
    exists: u32,
    row: u64,
    /// Where the window starts, counted from where the row's first does.
    origin: u64,
}

impl<'a, G: Thread> Window<'a, G> {
    /// The window that the launch's job `index` takes in `turn`. Unless `on`, it is empty.
    #[inline(always)]
    pub fn new(launch: Launch<'a, G>, signal: &'a Signal, on: bool, index: u64, turn: u64) -> Self {
        let (channel, share) = div_rem(launch.job(index), signal.jobs);
        let window = share * signal.turns + turn;
        let (item, segment) = div_rem(window, signal.segments);
        let row = channel * signal.row_weights[0] + item * signal.row_weights[1];
        Self { launch, signal, exists: (on & (window < signal.windows)).into(), row, origin: segment * signal.hop }
    }

    #[inline(always)]
    fn is_open(&self, place: u64) -> bool {
        (self.exists != 0) & (place >= self.signal.start) & (place < self.signal.end)
    }

    /// Whether `place` is in the row, and its offset in bytes.
    #[inline(always)]
    fn locate(&self, place: u64) -> (bool, u64) {
        let (signal, position) = (self.signal, self.origin + place);
        let inside = self.is_open(place) & (position >= signal.lead) & (position < signal.lead + signal.len);
        let offset = self.row.wrapping_mul(signal.stride).wrapping_add(position).wrapping_sub(signal.lead);
        (inside, offset.wrapping_mul(signal.storage.bytes().into()))
    }

    #[inline(always)]
    fn access(&self) -> Access {
        Access { word_bytes: self.signal.storage.bytes(), words: 1 }
    }

    #[inline(always)]
    fn read<T: Real>(&self, region: Region, (on, offset): (bool, u64), cache: Cache) -> T {
        let address = self.launch.address(region).wrapping_add(offset);
        self.launch.decode(self.signal.storage, self.launch.thread.load(on, address, self.access(), cache)[0])
    }

    /// The gated sample at `place`.
    #[inline(never)]
    pub fn load<T: Real>(&self, place: u64) -> T {
        let (signal, spot) = (self.signal, self.locate(place));
        let mut value: T = self.read(signal.region, spot, signal.cache);
        if signal.gate != Region::Nothing {
            value = value * self.read(signal.gate, spot, signal.cache);
        }
        if signal.history != 0 {
            let (position, first) = (self.origin + place, signal.lead - signal.history);
            let on = self.is_open(place) & (position >= first) & (position < signal.lead);
            let index = self.row.wrapping_mul(signal.history).wrapping_add(position).wrapping_sub(first);
            let address = self.launch.address(Region::History).wrapping_add(index.wrapping_mul(size_of::<T>() as u64));
            value = value + T::from_word(self.launch.thread.load(on, address, one::<T>(), Cache::Default)[0]);
        }
        value
    }

    /// What [`store`](Self::store) multiplies by at `place`. Reading gates apart from storing lets a thread have many
    /// reads in flight, which a store between them would forbid.
    #[inline(always)]
    pub fn gates<T: Real>(&self, place: u64) -> [T; 2] {
        let gate = |region: Region| match region {
            Region::Nothing => T::of(1.0),
            _ => self.read(region, self.locate(place), Cache::Default),
        };
        [gate(self.signal.gate), gate(self.signal.twin_gate)]
    }

    #[inline(never)]
    pub fn store<T: Real>(&self, place: u64, value: T, gates: &[T; 2]) {
        let (launch, signal, (on, offset)) = (self.launch, self.signal, self.locate(place));
        let write = |region: Region, gate: T| {
            let words = [launch.encode(signal.storage, value * gate), 0];
            launch.thread.store(on, launch.address(region).wrapping_add(offset), self.access(), signal.cache, words);
        };
        write(signal.region, gates[0]);
        if signal.twin != Region::Nothing {
            write(signal.twin, gates[1]);
        }
    }

    /// Asks L2 for the sample at `place` and its gate.
    #[inline(never)]
    pub fn prefetch(&self, place: u64) {
        let (on, offset) = self.locate(place);
        self.launch.thread.prefetch(on, self.launch.address(self.signal.region).wrapping_add(offset));
        if self.signal.gate != Region::Nothing {
            self.launch.thread.prefetch(on, self.launch.address(self.signal.gate).wrapping_add(offset));
        }
    }
}
