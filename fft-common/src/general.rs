//! What the general kernels are told at launch. Their programs hold no size, so one of each serves every transform.
//!
//! A block's tile is some lines of one length. A line's points are numbered by digits, the first the most significant,
//! and each step transforms one digit in place. Tables are named by where they start, in complex values.

use crate::{Moving, Slot};
use bytemuck::{NoUninit, Pod, Zeroable};

/// The radices that the kernel has.
pub const RADICES: [u32; 17] = [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 19];
/// Stands for a table that a pass does without, or an index that never comes.
pub const NONE: u32 = u32::MAX;
/// The most dimensions that number a pass's tiles, besides the run-time batch.
pub const MAX_OUTER: usize = 12;
/// The most dimensions of a table that is filled on the GPU.
pub const MAX_TABLE_DIMS: usize = 12;
/// The rounds whose elements a thread reads at once, where each takes one access.
pub const IN_FLIGHT: usize = 8;

/// What any general kernel is to do.
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
#[repr(C)]
#[allow(missing_docs)]
pub struct Work {
    pub pass: Pass,
    pub filling: Filling,
    pub moving: Moving,
}

/// A divisor of numbers whose product with it is below 2^32.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
#[allow(missing_docs)]
pub struct Divisor {
    pub value: u32,
    /// The high word of its product with x + 1 is the quotient of x.
    pub reciprocal: u32,
}

impl From<u64> for Divisor {
    fn from(value: u64) -> Self {
        Self { value: value as u32, reciprocal: u32::MAX / value as u32 }
    }
}

/// One trip through device memory. Strides in shared memory are in bytes.
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
#[repr(C)]
pub struct Pass {
    /// The lines along the dimension that tiles cut: so many, and so many more for each item of the batch.
    pub lines: [u64; 2],
    /// What is read, and what is written.
    pub sides: [Side; 2],
    /// The dimensions that number the tiles, fastest first.
    pub outer: [Outer; MAX_OUTER],
    /// The slowest, which has no end.
    pub batch: Outer,
    /// How many of the others are used. The rest have an extent of 1.
    pub rank: u32,
    /// Threads in a block.
    pub threads: u32,
    /// Shared memory for a block.
    pub shared_bytes: u32,
    /// Lines in a tile.
    pub width: u32,
    /// From one line to the next.
    pub line_stride: u32,
    /// From one value of the first digit to the next.
    pub digit_stride: u32,
    /// The first digit's radix.
    pub first_radix: Divisor,
    /// The points with one value of the first digit.
    pub rest: Divisor,
    /// What each line of the tile adds to the row of a filter.
    pub row_weight: u32,
    /// The table of [`Step`]s.
    pub steps: u32,
    /// How many it has.
    pub step_count: u32,
    /// The table of words that says where in its line each result ends up.
    pub positions: u32,
}

/// One digit of a tile's number, and what a step of 1 in it adds to each thing that follows from that.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Outer {
    /// Each side's address.
    pub strides: [i64; 2],
    /// Each side's index.
    pub weights: [u32; 2],
    /// The number of the tile's first line.
    pub lines: u32,
    /// The row of a filter.
    pub rows: u32,
    /// Its extent, as [`long_divisor`](crate::long_divisor) gives it.
    pub extent: [u32; 3],
    /// Zero.
    pub unused: u32,
}

/// How a tile is read or written. An element has an index along the transformed axis, and strides are in bytes.
///
/// Each thread starts at one point of one line, and moves on by the same number of either in every round.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Side {
    /// Where index 0 of the first line is in the slot.
    pub offset: i64,
    /// From one index to the next.
    pub stride: i64,
    /// From one line to the next, at the same index.
    pub line_stride: i64,
    /// From a real part to its imaginary part.
    pub second: i64,
    /// What the real parts are multiplied by as they are written, and the imaginary ones as they are read or written.
    pub scales: [f64; 2],
    /// The input, the output or the scratch.
    pub slot: Slot,
    /// 1 if every element has both parts, side by side, and none has `edges` unless it is folded.
    pub is_whole: u32,
    /// 1 if neighbouring threads take neighbouring lines, and 0 if points.
    pub is_across: u32,
    /// How many such neighbours there are.
    pub lanes: Divisor,
    /// The threads that take part.
    pub threads: u32,
    /// How many elements each takes at most.
    pub rounds: u32,
    /// What a round adds to the point, the line and the index.
    pub round_steps: [u32; 3],
    /// Points in a line.
    pub points: u32,
    /// What a point and a line each add to the index.
    pub weights: [u32; 2],
    /// From this index up, zero is read and nothing is written.
    pub live: u32,
    /// From these up, the array has no real part, and no imaginary one.
    pub limits: [u32; 2],
    /// The table, by index, that the tile's values are multiplied by.
    pub factors: u32,
    /// The table of w, if a value a is combined with the conjugate b of its mirror image as `a + b + w (a - b)`.
    pub fold: u32,
    /// The sum of an index and its mirror image's.
    pub mirror: u32,
    /// An index that stands for 0 in a fold.
    pub wrap: u32,
    /// If not zero, index 0 and its mirror image are read as real, and divided by this, which is 1 or 2.
    pub edges: u32,
    /// From one round to the next.
    pub round_stride: i32,
}

/// One digit's butterflies. An item's number is cut into a row, an inner index and an outer one, fastest first. A row
/// is a value of the first digit and a line; but for the first digit's own step there is one row, and the outer index
/// is the line.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Step {
    /// Points in an item.
    pub radix: u32,
    /// Items in the tile.
    pub items: u32,
    /// The number of rows.
    pub rows: Divisor,
    /// The extent of the inner index.
    pub inner: Divisor,
    /// The stride of the outer index.
    pub outer_stride: u32,
    /// The stride of an item's points.
    pub stride: u32,
    /// The table that the results are multiplied by.
    pub factors: u32,
    /// Its stride for an item's points, in values.
    pub factor_stride: u32,
    /// 1 if it goes by the first digit and then the outer index, and 0 if by the inner index.
    pub is_by_outer: u32,
    /// Its stride for a filter's rows.
    pub row_stride: u32,
}

/// A table to be computed in double precision and written to the output. An entry is a function of two integers, a and
/// b, which are weighted sums of its coordinates.
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
#[repr(C)]
pub struct Filling {
    /// Where the table starts in the output, in bytes.
    pub offset: u64,
    /// An entry is exp(-2 pi i k / period), for `k = a (b + terms[2] a + terms[1]) + terms[0]`.
    pub period: u64,
    /// See `period`.
    pub terms: [u64; 3],
    /// What its two parts are multiplied by.
    pub scales: [f64; 2],
    /// Its entries.
    pub len: u32,
    /// Bytes in a stored real: 4 or 8.
    pub real_bytes: u32,
    /// If not zero, the entry is instead value number `a % gathers` of the input.
    pub gathers: u32,
    /// The entry is zero from the first of these values of a to just before the second, and from there on a counts down
    /// to the table's end.
    pub gap: [u32; 2],
    /// Zero.
    pub unused: u32,
    /// From the fastest up. Those that are not used have an extent of 1.
    pub dims: [TableDim; MAX_TABLE_DIMS],
}

/// One dimension of a [`Filling`].
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct TableDim {
    /// As [`long_divisor`](crate::long_divisor) gives it.
    pub extent: [u32; 3],
    /// In a and in b.
    pub weights: [u32; 2],
}
