//! What a kernel needs from the machine under it. Names follow `cuda_std::thread` where it has them.

use fft_common::{Cache, Storage};

/// The shape of one memory access.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Access {
    /// Bytes in a word: 2, 4 or 8.
    pub word_bytes: u32,
    /// Words: 1 or 2. The address must be a multiple of their total size.
    pub words: u32,
}

/// One thread of a block, on the GPU or the CPU device. Words travel zero-extended in a `u64`.
pub trait Thread {
    /// This thread's index in its block.
    fn thread_idx_x(&self) -> u32;
    /// This block's index in the grid.
    fn block_idx_x(&self) -> u32;
    /// Waits for the block.
    fn sync_threads(&self);
    /// Waits for the warp.
    fn sync_warp(&self);
    /// Begins the body of a loop that the linker cannot unroll.
    fn keep_loop(&self);
    /// Reads device memory if `on`; else gives zeros.
    fn load(&self, on: bool, address: u64, access: Access, cache: Cache) -> [u64; 2];
    /// Writes device memory if `on`.
    fn store(&self, on: bool, address: u64, access: Access, cache: Cache, words: [u64; 2]);
    /// Asks L2 for the data at `address` if `on`.
    fn prefetch(&self, on: bool, address: u64);
    /// Gives up the contents of the cache line that starts at `address` if `on`. Needs sm_80.
    fn discard(&self, on: bool, address: u64);
    /// Reads the block's shared memory if `on`; else gives zeros.
    fn load_shared(&self, on: bool, offset: u32, access: Access) -> [u64; 2];
    /// Writes the block's shared memory if `on`.
    fn store_shared(&self, on: bool, offset: u32, access: Access, words: [u64; 2]);
    /// Adds one to a counter and returns what it held.
    fn take_ticket(&self, address: u64) -> u32;
    /// Adds one to a counter, after every write that this thread has made or seen.
    fn release(&self, address: u64);
    /// Reads a counter, and sees the writes released to it.
    fn acquire(&self, address: u64) -> u32;
    /// The value of a 16-bit float.
    fn widen(&self, storage: Storage, bits: u16) -> f32;
    /// The nearest 16-bit float, on a GPU of generation `sm`.
    fn narrow(&self, storage: Storage, sm: u32, value: f32) -> u16;
}

/// The quotient and remainder, in a form that lets the linker bound both.
#[inline(always)]
pub fn div_rem(value: u64, divisor: u64) -> (u64, u64) {
    #[cfg(target_arch = "nvptx64")]
    return crate::arch::div_rem(value, divisor);
    #[cfg(not(target_arch = "nvptx64"))]
    (value / divisor, value % divisor)
}

/// `if condition { yes } else { no }`, without a branch.
#[inline(always)]
pub fn select<T>(condition: bool, yes: T, no: T) -> T {
    core::hint::select_unpredictable(condition, yes, no)
}
