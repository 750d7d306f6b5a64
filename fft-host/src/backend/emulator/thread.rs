//! One GPU thread on the CPU: checked memory, and barriers that yield to the scheduler.

use crate::backend::{Bounds, Extent};
use corosensei::Yielder;
use fft_common::{Cache, LINE_BYTES, Storage};
use fft_kernels::{Access, Real, Thread};
use half::{bf16, f16};
use std::cell::{Cell, OnceCell};

/// Why a thread has stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// It can go on.
    Ready,
    /// It is polling a counter.
    Polling,
    AtWarpBarrier,
    AtBlockBarrier,
    Finished,
}

/// The first byte and size of each array that a launch may use in each way.
pub struct Memory {
    readable: Vec<(u64, u64)>,
    writable: Vec<(u64, u64)>,
    constant: Vec<(u64, u64)>,
}

impl Memory {
    pub fn new(bounds: &Bounds) -> Self {
        let present = |is_wanted: fn(&Extent) -> bool| {
            let extents = bounds.iter().filter(|extent| extent.bytes > 0 && is_wanted(extent));
            extents.map(|extent| (extent.address, extent.bytes)).collect()
        };
        Self {
            readable: present(|_| true),
            writable: present(|extent| extent.is_writable),
            constant: present(|extent| !extent.is_writable),
        }
    }
}

/// What the threads of a resident block share.
pub struct Block<'a> {
    pub index: Cell<u32>,
    pub shared: &'a [Cell<u8>],
    /// The shared memory of every block of its cluster, and how often their threads have arrived in all.
    pub peers: &'a [&'a [Cell<u8>]],
    pub arrivals: &'a Cell<usize>,
    /// How often each of its own threads has.
    pub phases: Vec<Cell<usize>>,
    /// Each thread's share of the two matrices that its warp is multiplying.
    pub matrices: Vec<Cell<([u32; 4], [u32; 2])>>,
    /// Live memory for as long as the block exists.
    pub memory: &'a Memory,
    /// The first bad access of the launch.
    pub fault: &'a OnceCell<String>,
}

#[derive(Clone, Copy)]
pub struct EmulatedThread<'a> {
    pub block: &'a Block<'a>,
    pub index: u32,
    /// The block's, or a part of each for a transform inside a user's kernel.
    pub shared: &'a [Cell<u8>],
    pub memory: &'a Memory,
    pub hooks: &'a dyn Fn(u32, u64, [u64; 2]) -> [u64; 3],
    pub yielder: &'a Yielder<(), Pause>,
}

const COUNTER: Access = Access { word_bytes: 4, words: 1 };

impl EmulatedThread<'_> {
    /// The pointer for an access that is aligned and within one of `regions`. Any other is recorded as a fault.
    #[inline]
    fn check(&self, address: u64, access: Access, regions: &[(u64, u64)], what: &str) -> Option<*mut u8> {
        let bytes = u64::from(access.word_bytes * access.words);
        let is_inside = |&(start, size): &(u64, u64)| size >= bytes && address.wrapping_sub(start) <= size - bytes;
        if address & (bytes - 1) == 0 && regions.iter().any(is_inside) {
            return Some(address as *mut u8);
        }
        self.block.fault.get_or_init(|| {
            let thread = self.index;
            let block = self.block.index.get();
            format!("thread {thread} of block {block} made a stray {what} of {bytes} bytes at {address:#x}")
        });
        None
    }

    #[inline]
    fn shared(&self, offset: u32, access: Access) -> Option<*mut u8> {
        self.check(offset.into(), access, &[(0, self.shared.len() as u64)], "shared access")?;
        Some(self.shared.as_ptr().wrapping_add(offset as usize) as *mut u8)
    }

    /// Replaces a word of device memory, if `on`, by what `change` makes of it, and returns what it was.
    fn update(&self, on: bool, address: u64, word_bytes: u32, change: impl Fn(u64) -> u64) -> u64 {
        let access = Access { word_bytes, words: 1 };
        let word = self.load(on, address, access, Cache::Default)[0];
        self.store(on, address, access, Cache::Default, [change(word), 0]);
        word
    }
}

#[inline]
fn read(pointer: Option<*mut u8>, access: Access) -> [u64; 2] {
    let mut words = [0; 2];
    for (index, word) in words.iter_mut().enumerate().take(access.words as usize) {
        let Some(pointer) = pointer else { break };
        // SAFETY: `check` found the access inside live memory.
        *word = unsafe {
            match access.word_bytes {
                2 => pointer.cast::<u16>().add(index).read_unaligned().into(),
                4 => pointer.cast::<u32>().add(index).read_unaligned().into(),
                _ => pointer.cast::<u64>().add(index).read_unaligned(),
            }
        };
    }
    words
}

#[inline]
fn write(pointer: Option<*mut u8>, access: Access, words: [u64; 2]) {
    for (index, &word) in words.iter().enumerate().take(access.words as usize) {
        let Some(pointer) = pointer else { break };
        // SAFETY: `check` found the access inside live memory that the launch may write.
        unsafe {
            match access.word_bytes {
                2 => pointer.cast::<u16>().add(index).write_unaligned(word as u16),
                4 => pointer.cast::<u32>().add(index).write_unaligned(word as u32),
                _ => pointer.cast::<u64>().add(index).write_unaligned(word),
            }
        }
    }
}

impl Thread for EmulatedThread<'_> {
    fn thread_idx_x(&self) -> u32 {
        self.index
    }

    fn block_idx_x(&self) -> u32 {
        self.block.index.get()
    }

    fn sync_threads(&self) {
        self.yielder.suspend(Pause::AtBlockBarrier);
    }

    fn sync_warp(&self) {
        self.yielder.suspend(Pause::AtWarpBarrier);
    }

    fn arrive_at_cluster(&self, _: bool) {
        self.block.phases[self.index as usize].update(|phase| phase + 1);
        self.block.arrivals.update(|count| count + 1);
    }

    fn wait_for_cluster(&self) {
        let Block { peers, arrivals, phases, .. } = self.block;
        while arrivals.get() < phases[self.index as usize].get() * phases.len() * peers.len() {
            self.yielder.suspend(Pause::Polling);
        }
    }

    fn load_from_cluster(&self, on: bool, block: u32, offset: u32, access: Access) -> [u64; 2] {
        let shared = self.block.peers.get(block as usize).copied().unwrap_or_default();
        Self { shared, ..*self }.load_shared(on, offset, access)
    }

    fn keep_loop(&self) {}

    #[inline]
    fn load(&self, on: bool, address: u64, access: Access, cache: Cache) -> [u64; 2] {
        let regions = if cache == Cache::Table { &self.memory.constant } else { &self.memory.readable };
        read(on.then(|| self.check(address, access, regions, "read")).flatten(), access)
    }

    #[inline]
    fn store(&self, on: bool, address: u64, access: Access, _: Cache, words: [u64; 2]) {
        write(on.then(|| self.check(address, access, &self.memory.writable, "write")).flatten(), access, words);
    }

    fn prefetch(&self, on: bool, address: u64) {
        self.load(on, address, Access { word_bytes: 2, words: 1 }, Cache::Default);
    }

    fn prefetch_run(&self, on: bool, address: u64, bytes: u32) {
        for piece in [0, bytes - 16] {
            self.load(on, address.wrapping_add(piece.into()), Access { word_bytes: 8, words: 2 }, Cache::Default);
        }
    }

    fn discard(&self, on: bool, address: u64) {
        let line = Access { word_bytes: 8, words: LINE_BYTES as u32 / 8 };
        if let Some(pointer) = on.then(|| self.check(address, line, &self.memory.writable, "discard")).flatten() {
            // SAFETY: `check` found the line inside live memory that the launch may write.
            unsafe { pointer.write_bytes(super::POISON, LINE_BYTES as usize) };
        }
    }

    #[inline]
    fn load_shared(&self, on: bool, offset: u32, access: Access) -> [u64; 2] {
        read(on.then(|| self.shared(offset, access)).flatten(), access)
    }

    #[inline]
    fn store_shared(&self, on: bool, offset: u32, access: Access, words: [u64; 2]) {
        write(on.then(|| self.shared(offset, access)).flatten(), access, words);
    }

    fn fetch_add(&self, on: bool, address: u64, amount: u32) -> u32 {
        self.update(on, address, 4, |count| count + u64::from(amount)) as u32
    }

    fn fetch_add_shared(&self, on: bool, offset: u32, amount: u32) -> u32 {
        let count = self.load_shared(on, offset, COUNTER)[0];
        self.store_shared(on, offset, COUNTER, [count + u64::from(amount), 0]);
        count as u32
    }

    fn raise(&self, on: bool, address: u64, value: u32) {
        self.update(on, address, 4, |count| count.max(value.into()));
    }

    fn add_real(&self, on: bool, address: u64, word_bytes: u32, word: u64) {
        self.update(on, address, word_bytes, |held| match word_bytes {
            4 => (f32::from_word(held) + f32::from_word(word)).to_word(),
            _ => (f64::from_word(held) + f64::from_word(word)).to_word(),
        });
    }

    fn release(&self, address: u64) {
        self.fetch_add(true, address, 1);
    }

    fn acquire(&self, address: u64) -> u32 {
        self.yielder.suspend(Pause::Polling);
        self.load(true, address, COUNTER, Cache::Default)[0] as u32
    }

    fn multiply_matrices(&self, storage: Storage, a: [u32; 4], b: [u32; 2], mut c: [f32; 4]) -> [f32; 4] {
        let lane = self.index as usize % 32;
        let warp = &self.block.matrices[self.index as usize / 32 * 32..];
        warp[lane].set((a, b));
        self.sync_warp();
        for (corner, sum) in c.iter_mut().enumerate() {
            let products = (0..16).map(|k| {
                let a = warp[lane / 4 * 4 + k % 8 / 2].get().0[corner / 2 + k / 8 * 2];
                let b = warp[(lane % 4 * 2 + corner % 2) * 4 + k % 8 / 2].get().1[k / 8];
                [a, b]
                    .map(|pair| f64::from(self.widen(storage, (pair >> (k % 2 * 16)) as u16)))
                    .into_iter()
                    .product::<f64>()
            });
            *sum = (f64::from(*sum) + products.sum::<f64>()) as f32;
        }
        self.sync_warp();
        c
    }

    fn call_hook(&self, on: bool, side: u32, index: u64, words: [u64; 2]) -> [u64; 3] {
        if on { (self.hooks)(side, index, words) } else { [0; 3] }
    }

    fn widen(&self, storage: Storage, bits: u16) -> f32 {
        if storage == Storage::F16 { f16::from_bits(bits).to_f32() } else { bf16::from_bits(bits).to_f32() }
    }

    fn narrow(&self, storage: Storage, _: u32, value: f32) -> u16 {
        if storage == Storage::F16 { f16::from_f32(value).to_bits() } else { bf16::from_f32(value).to_bits() }
    }
}
