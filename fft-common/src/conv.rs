//! The routines of a convolution that need no transform. Their views are of real samples, through windows.

use crate::{List, Number, Slot, Storage, View};
use bytemuck::{NoUninit, Pod, Zeroable};

/// The longest filter that is applied by direct sums.
pub const MAX_DIRECT_TAPS: usize = 64;
/// The most outputs that one thread then makes.
pub const MAX_RUN: usize = 15;
/// The consecutive outputs that one column of a warp's matrix products makes. A warp has eight columns.
pub const TENSOR_RUN: u32 = 128;
/// The taps whose gradients one matrix product adds to.
pub const TENSOR_TAPS: u32 = 128;
/// The zeros before a window of the input, where its correlation with the gradient is taken on tensor cores.
pub const TENSOR_MARGIN: u32 = 64;
/// Jobs are numbered below this.
pub const MAX_JOBS: u64 = 1 << 31;

/// A convolution, or its gradients, by direct sums. Up to a warp's threads share each job.
#[derive(Clone, Copy, NoUninit, Zeroable)]
#[repr(C)]
pub struct Direct {
    /// The threads that share a job: a power of two.
    pub lanes: u32,
    /// How many consecutive outputs each makes. It is odd, which avoids bank conflicts.
    pub run: u32,
    /// The filter's length.
    pub taps: u32,
    /// The reals of shared memory for each job.
    pub shared_stride: u32,
    /// If any array has its channels last, how many there are. A block's jobs are then of consecutive channels, and
    /// consecutive threads go across them in such an array.
    pub channels: u32,
    /// Whether they do so for the sums too.
    pub sums_across: u32,
    /// What is filtered: the input, or the gradient of the output.
    pub source: View,
    /// The filters.
    pub filter: View,
    /// The skip term, if there is one.
    pub skip: View,
    /// The result.
    pub sink: View,
    /// For the gradients alone: the forward call's input.
    pub input: View,
    /// For the gradients alone: each job's share of its filter's gradient.
    pub partials: View,
}

/// For each job, the compensated sum of some windows.
#[derive(Clone, Copy, NoUninit, Zeroable)]
#[repr(C)]
pub struct Sum {
    /// How many consecutive places a block takes.
    pub width: u32,
    /// How many threads share each place.
    pub ways: u32,
    /// How many terms each sum has. They are the windows of so many jobs in a row.
    pub terms: Number,
    /// The terms. The start of its windows goes to the sink's place 0.
    pub source: View,
    /// The sums.
    pub sink: View,
}

/// Lists the windows of packed documents, in the output, from the offsets in the input. What lies before the first
/// offset or after the last is a document too.
///
/// Document d, counted from that first one, has the windows from number `d + start / hop` on, which leaves it enough.
/// A window's entry is its document's start and length, and its own start in that; one that is left over has no length.
#[derive(Clone, Copy, NoUninit, Zeroable)]
#[repr(C)]
pub struct Documents {
    /// How many offsets there are.
    pub offsets: Number,
    /// The samples in all.
    pub len: Number,
    /// Outputs in a window.
    pub hop: u64,
}

/// The size of a window's entry.
pub const WINDOW_BYTES: u64 = 16;

/// Copies the input to the output by tiles. Pairs are the input's and then the output's.
#[derive(Clone, Copy, NoUninit, Zeroable)]
#[repr(C)]
pub struct Mover {
    /// A tile's samples and its channels: powers of two.
    pub tile: [u32; 2],
    /// The type of the input's elements.
    pub from: Storage,
    /// That of the output's.
    pub to: Storage,
    /// 1 if neighbouring threads take neighbouring channels, and 0 if samples.
    pub is_across: [u32; 2],
}

/// What a [`Mover`] is told at launch.
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
#[repr(C)]
pub struct Moving {
    /// For each array, the bytes from one sample to the next, one item and one channel.
    pub strides: [[u64; 3]; 2],
    /// The samples in a row of the output.
    pub len: u64,
    /// The input's rows go to these samples. The rest are zero.
    pub filled: [u64; 2],
    /// The number of channels.
    pub channels: u64,
    /// The tiles along the channels and along the samples, as [`long_divisor`](crate::long_divisor) gives them.
    pub tiles: [[u32; 3]; 2],
}

/// The most blocks of taps that a decoder has.
pub const MAX_LEVELS: usize = 8;

/// One sample of each row of a decoder. Places in its state are in reals of the arithmetic.
#[derive(Clone, Copy, NoUninit, Zeroable)]
#[repr(C)]
pub struct Token {
    /// The type of the input and of the output.
    pub storage: Storage,
    /// 1 if it only sets every row's position, to the first of the [open numbers](crate::Open::numbers). If not, that
    /// is the distance between the rows of the input and of the output.
    pub seeks: u32,
    /// The threads that share a row: a power of two.
    pub lanes: u32,
    /// The taps that are applied by direct sums.
    pub taps: u32,
    /// The number of channels.
    pub dim: u64,
    /// The filters.
    pub weights: Rows,
    /// Each row's count of its samples so far: a word at the start of a real.
    pub positions: u64,
    /// Each row's latest samples. If there are levels, it is the first one's input.
    pub ring: Rows,
    /// For each block of later taps, the samples that it will be applied to, and what it adds to the outputs.
    pub levels: List<[Rows; 2], MAX_LEVELS>,
}

impl Token {
    /// The slot of the state.
    pub const STATE: Slot = Slot::own(0);
}

/// Dense rows of a decoder's state. Where they are a ring, a position has its place modulo their length.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
#[allow(missing_docs)]
pub struct Rows {
    pub start: u64,
    pub len: u64,
}

impl Direct {
    /// On tensor cores, the place in a window of its first output.
    #[inline(always)]
    pub fn tensor_lead(&self) -> u32 {
        (self.source.windows.end.least - self.source.windows.hop.least) as u32
    }

    /// On tensor cores, how many matrices of 16 by 16 taps the filter makes.
    #[inline(always)]
    pub fn tap_blocks(&self) -> u32 {
        (self.taps - 1).div_ceil(16) + 1
    }

    /// Whether it computes the gradients.
    #[inline(always)]
    pub fn is_backward(&self) -> bool {
        self.input.slot != Slot::NONE
    }

    /// On tensor cores, the places of a window that shared memory holds. The correlation reads zeros beyond its end.
    #[inline(always)]
    pub fn tensor_places(&self) -> u32 {
        match self.is_backward() {
            true => self.source.windows.hop.least as u32 + self.taps.next_multiple_of(TENSOR_TAPS) + TENSOR_MARGIN,
            false => self.source.windows.end.least as u32,
        }
    }

    /// On tensor cores, the words of shared memory at which these start, after the taps: the samples; the outputs, or
    /// before them the input of a correlation; and each warp's share of the filter's gradient.
    #[inline(always)]
    pub fn tensor_layout(&self) -> [u32; 3] {
        let hop = self.source.windows.hop.least as u32;
        let samples = 16 * self.tap_blocks() + 16;
        let outputs = samples + self.tensor_places().div_ceil(TENSOR_RUN) * (TENSOR_RUN / 2 + 4);
        let margins = if self.is_backward() { 2 * TENSOR_MARGIN } else { 0 };
        [samples, outputs, outputs + hop + margins.max(hop / TENSOR_RUN * 4)]
    }
}
