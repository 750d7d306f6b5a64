//! Notices a task whose points crowd into one place. Their terms are alike and so round alike, and the error of a plain
//! sum then grows with its length and not with the root of that.
//!
//! Shared memory has a counter of one byte for each of 256 places, and after them the alarm. One that overflows has
//! already raised it.

use super::record::Record;
use crate::math::complex::Real;
use crate::memory::storage::one;
use crate::thread::{Invocation, Thread, div_rem};
use fft_common::CROWDING_BYTES;

const PLACES: u32 = 256;

pub struct Crowding<'a, G>(pub Invocation<'a, G>);

impl<G: Thread> Crowding<'_, G> {
    #[inline(always)]
    pub fn is_possible(&self) -> bool {
        self.0.program.gridding.crowd != 0
    }

    /// The offset of a word of the counters, which end the block's shared memory.
    #[inline(always)]
    fn word(&self, number: u32) -> u32 {
        self.0.program.shared_bytes - CROWDING_BYTES + 4 * number
    }

    #[inline(always)]
    pub fn clear(&self) {
        if self.is_possible() {
            let thread = self.0.thread;
            let threads = self.0.program.threads;
            let words = CROWDING_BYTES / 4;
            for word in (0..words.div_ceil(threads)).map(|round| round * threads + thread.thread_idx_x()) {
                thread.store_shared(word < words, self.word(word), one::<u32>(), [0; 2]);
            }
            self.0.sync();
        }
    }

    /// Counts a point if it `exists`. Cells share places in a large bin, and are cut into several in a small one.
    #[inline(never)]
    pub fn count<T: Real>(&self, exists: bool, record: &Record) {
        if !self.is_possible() {
            return;
        }
        let thread = self.0.thread;
        let gridding = &self.0.program.gridding;
        let mut place = 0;
        let mut cells = 1;
        for (number, axis) in gridding.axes.iter().enumerate() {
            place += u64::from(record.cell::<T, G>(self.0, number)) * cells;
            cells *= u64::from(axis.bin);
        }
        let cuts = (u64::from(PLACES) / cells).max(1);
        place += div_rem(div_rem(record.words[1], (1 << T::FRACTION_BITS) / cuts).0, cuts).1 * cells;
        let (byte, word) = div_rem(div_rem(place, PLACES.into()).1, (PLACES / 4).into());
        let shift = 8 * byte as u32;
        let before = thread.fetch_add_shared(exists, self.word(word as u32), 1 << shift);
        thread.fetch_add_shared((before >> shift) & 0xff >= gridding.crowd, self.word(PLACES / 4), 1);
    }

    /// Whether the points that were counted before the last barrier are too close for plain sums.
    #[inline(always)]
    pub fn is_crowded(&self) -> bool {
        self.is_possible() && self.0.thread.load_shared(true, self.word(PLACES / 4), one::<u32>())[0] as u32 != 0
    }
}
