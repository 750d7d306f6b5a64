//! A sorted point: its index, its place in its bin, and the weights that follow from that.

use crate::math::complex::Real;
use crate::memory::storage::one;
use crate::thread::{Access, Invocation, Thread, below, div_rem, select};
use fft_common::{Cache, Gridding, MAX_JOBS, MAX_WIDTH, WARP};

/// The index, and then for each axis a word: the first cell's place in the bin above the bits of a fraction.
pub struct Record {
    pub words: [u64; 4],
}

/// How a record is moved: the access, and how many of them.
#[inline(always)]
fn pieces<T: Real, G: Thread>(launch: Invocation<G>) -> (Access, usize) {
    let bytes = launch.program.gridding.record_bytes(size_of::<T>() as u32);
    (Access { word_bytes: 8, words: (bytes / 8).min(2) }, bytes.div_ceil(16) as usize)
}

impl Record {
    pub const ZERO: Self = Self { words: [0; 4] };

    /// Reads it with `load`, which is given each access and its offset in bytes.
    #[inline(always)]
    pub fn read<T: Real, G: Thread>(&mut self, launch: Invocation<G>, load: impl Fn(Access, u32) -> [u64; 2]) {
        let (access, count) = pieces::<T, G>(launch);
        for piece in 0..count {
            let [first, second] = load(access, 16 * piece as u32);
            if size_of::<T>() == 4 {
                (self.words[1], self.words[0]) = div_rem(first, 1 << 32);
                (self.words[3], self.words[2]) = div_rem(second, 1 << 32);
            } else {
                self.words[2 * piece] = first;
                self.words[2 * piece + 1] = second;
            }
        }
    }

    /// Writes it with `store`, likewise.
    #[inline(always)]
    pub fn write<T: Real, G: Thread>(&self, launch: Invocation<G>, store: impl Fn(Access, u32, [u64; 2])) {
        let (access, count) = pieces::<T, G>(launch);
        let words = &self.words;
        for piece in 0..count {
            let pair = match size_of::<T>() {
                4 => [words[0] + (words[1] << 32), words[2] + (words[3] << 32)],
                _ => [words[2 * piece], words[2 * piece + 1]],
            };
            store(access, 16 * piece as u32, pair);
        }
    }

    #[inline(always)]
    fn address<T, G: Thread>(launch: Invocation<G>, number: u64) -> u64 {
        launch.address(Gridding::RECORDS)
            + number * u64::from(launch.program.gridding.record_bytes(size_of::<T>() as u32))
    }

    /// Becomes record `number` if `on`; else zeros.
    #[inline(never)]
    pub fn load<T: Real, G: Thread>(&mut self, launch: Invocation<G>, on: bool, number: u64) {
        let address = Self::address::<T, G>(launch, number);
        self.read::<T, G>(launch, |access, offset| {
            launch.thread.load(on, address + u64::from(offset), access, Cache::Streaming)
        });
    }

    #[inline(never)]
    pub fn store<T: Real, G: Thread>(&self, launch: Invocation<G>, on: bool, number: u64) {
        let address = Self::address::<T, G>(launch, number);
        self.write::<T, G>(launch, |access, offset, words| {
            launch.thread.store(on, address + u64::from(offset), access, Cache::Default, words)
        });
    }

    /// The same where a warp's records are far apart. Neighbouring threads each store half of a record that takes two
    /// accesses, since L2 is slow to take a sector in halves.
    #[inline(never)]
    pub fn scatter<T: Real, G: Thread>(&self, launch: Invocation<G>, on: bool, number: u32) {
        let (access, count) = pieces::<T, G>(launch);
        let thread = launch.thread;
        if count == 1 {
            return self.store::<T, G>(launch, on, number.into());
        }
        let own = thread.thread_idx_x();
        let numbers = 32 * launch.program.threads;
        self.write::<T, G>(launch, |access, offset, words| thread.store_shared(true, 32 * own + offset, access, words));
        thread.store_shared(true, numbers + 4 * own, one::<u32>(), [select(on, number.into(), u32::MAX.into()), 0]);
        thread.sync_warp();
        let (warp, lane) = div_rem(own.into(), WARP.into());
        let (pair, half) = div_rem(lane, 2);
        for first in [0, WARP / 2] {
            let owner = warp as u32 * WARP + first + pair as u32;
            let number = thread.load_shared(true, numbers + 4 * owner, one::<u32>())[0] as u32;
            let words = thread.load_shared(true, 32 * owner + 16 * half as u32, access);
            let address = Self::address::<T, G>(launch, number.into()) + 16 * half;
            thread.store(number != u32::MAX, address, access, Cache::Default, words);
        }
        thread.sync_warp();
    }

    /// The point's index among the caller's.
    #[inline(always)]
    pub fn index(&self) -> u64 {
        div_rem(self.words[0], MAX_JOBS).1
    }

    /// The place in the bin of the first cell along an axis.
    #[inline(always)]
    pub fn cell<T: Real, G: Thread>(&self, launch: Invocation<G>, axis: usize) -> u32 {
        below(div_rem(self.words[1 + axis], 1 << T::FRACTION_BITS).0, launch.program.gridding.axes[axis].bin.into())
            as u32
    }

    /// The first cell's place in the tile, in complex values.
    #[inline(always)]
    pub fn offset<T: Real, G: Thread>(&self, launch: Invocation<G>) -> u32 {
        launch
            .program
            .gridding
            .axes
            .iter()
            .enumerate()
            .map(|(number, axis)| self.cell::<T, G>(launch, number) * axis.stride)
            .sum()
    }

    /// The weight of each cell along an axis.
    #[inline(never)]
    pub fn weights<T: Real, G: Thread>(&self, launch: Invocation<G>, axis: usize, weights: &mut [T; MAX_WIDTH]) {
        let width = launch.program.gridding.width as usize;
        let terms = launch.program.gridding.terms as usize;
        let fraction = div_rem(self.words[1 + axis], 1 << T::FRACTION_BITS).1;
        let place = T::from_word(fraction + T::of(1.0).to_word()) - T::of(1.5);
        let square = place * place;
        for cell in 0..width.div_ceil(2) {
            let mut even = T::ZERO;
            let mut odd = T::ZERO;
            for pair in &launch.program.roots[cell * terms..][..terms] {
                even = even.fma(square, T::of(pair[0]));
                odd = odd.fma(square, T::of(pair[1]));
            }
            weights[width - 1 - cell] = odd.fma(place.negated(), even);
            weights[cell] = odd.fma(place, even);
        }
    }
}
