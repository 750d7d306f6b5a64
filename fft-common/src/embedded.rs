//! A transform inside a user's kernel, on values that its threads hold in registers.

use crate::List;
use bytemuck::{NoUninit, Zeroable};

/// One transform. Element i of thread t is number `t + i * stride`, in [`Slot::INPUT`](crate::Slot::INPUT) and then
/// in [`Slot::OUTPUT`](crate::Slot::OUTPUT), both of which stand for the thread's own array.
#[derive(Clone, Copy, NoUninit, Zeroable)]
#[repr(C)]
pub struct Embedded {
    /// The length that the user asked for.
    pub size: u32,
    /// The length of the complex transforms that run: the same, or half, or padded for Bluestein's algorithm.
    pub length: u32,
    /// Its threads.
    pub stride: u32,
    /// 1 for an inverse.
    pub inverse: u32,
    /// 1 if the signal is real.
    pub is_real: u32,
    /// Elements of the input and of the output. A real signal's spectrum with `size / 2` of them is packed.
    pub elements: [u32; 2],
    /// If not zero, shared memory has a gap after every so many values.
    pub padding: u32,
    /// If not zero, values are permuted within each run of so many.
    pub swizzle: u32,
    /// 1 if real and imaginary parts go through shared memory in turn.
    pub is_split: u32,
    /// Where the fold's factors or the chirp start among the tables, and where the chirp's spectrum does.
    pub factors: [u32; 2],
    /// Stockham's stages.
    pub stages: List<Stage, 16>,
}

/// One radix of an [`Embedded`] transform.
#[derive(Clone, Copy, NoUninit, Zeroable)]
#[repr(C)]
pub struct Stage {
    /// Points in a butterfly.
    pub radix: u32,
    /// Where its roots start in the program's.
    pub roots: u32,
    /// Where its twiddles start among the tables: a row for each point.
    pub twiddles: u64,
}
