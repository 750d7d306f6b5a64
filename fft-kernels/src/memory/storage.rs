//! Single real numbers in memory.

use crate::math::complex::Real;
use crate::thread::{Access, Invocation, Thread};
use fft_common::Storage;

impl<G: Thread> Invocation<'_, G> {
    #[inline(always)]
    pub fn decode<T: Real>(&self, storage: Storage, word: u64) -> T {
        match storage {
            Storage::F32 | Storage::F64 => T::from_word(word),
            storage => T::from_f32(self.thread.widen(storage, word as u16)),
        }
    }

    #[inline(always)]
    pub fn encode<T: Real>(&self, storage: Storage, value: T) -> u64 {
        match storage {
            Storage::F32 | Storage::F64 => value.to_word(),
            storage => self.thread.narrow(storage, self.program.sm, value.to_f32()).into(),
        }
    }

    /// Real number `index` of shared memory if `on`; else zero.
    #[inline(always)]
    pub fn shared<T: Real>(&self, on: bool, index: u32) -> T {
        T::from_word(self.thread.load_shared(on, index * size_of::<T>() as u32, one::<T>())[0])
    }

    #[inline(always)]
    pub fn set_shared<T: Real>(&self, on: bool, index: u32, value: T) {
        self.thread.store_shared(on, index * size_of::<T>() as u32, one::<T>(), [value.to_word(), 0]);
    }
}

/// The access that moves one `T`.
#[inline(always)]
pub const fn one<T>() -> Access {
    Access { word_bytes: size_of::<T>() as u32, words: 1 }
}
