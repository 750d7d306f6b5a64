//! The rows of real samples that a convolution works on, and the routines that need no transform.

use crate::{Cache, Region, Storage};
use bytemuck::{NoUninit, Zeroable};

/// The longest filter that is applied by direct sums.
pub const MAX_DIRECT_TAPS: usize = 64;
/// The most outputs that one thread then makes.
pub const MAX_RUN: usize = 15;
/// The consecutive outputs that one column of a warp's matrix products makes. A warp has eight columns.
pub const TENSOR_RUN: u32 = 128;
/// Jobs are numbered below this.
pub const MAX_JOBS: u64 = 1 << 31;

/// Rows of real samples, seen through windows that may overlap and overhang. Samples outside read as zero and are not
/// written.
///
/// A channel's windows are numbered along each of its rows in turn, and shared out among its jobs, each of which takes
/// `turns` of them. Jobs are numbered channel by channel.
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
#[repr(C)]
pub struct Signal {
    /// The samples.
    pub region: Region,
    /// An array of the same layout by which they are multiplied, on reading or on writing.
    pub gate: Region,
    /// A second array that is written with the same values.
    pub twin: Region,
    /// That array's gate.
    pub twin_gate: Region,
    /// The type of a sample.
    pub storage: Storage,
    /// The cache hint.
    pub cache: Cache,
    /// Jobs for each channel.
    pub jobs: u64,
    /// Windows for each job.
    pub turns: u64,
    /// Windows in a channel.
    pub windows: u64,
    /// Windows in a row.
    pub segments: u64,
    /// What the channel and the batch item each add to a row's number.
    pub row_weights: [u64; 2],
    /// Samples from one row to the next.
    pub stride: u64,
    /// Samples in a row that exist.
    pub len: u64,
    /// Samples from one window to the next.
    pub hop: u64,
    /// How far the first window starts before its row.
    pub lead: u64,
    /// The first place in a window that is read or written.
    pub start: u64,
    /// The place after the last.
    pub end: u64,
    /// How many samples before each row are in [`Region::History`], gated and in the type of the arithmetic.
    pub history: u64,
}

/// A convolution, or its gradients, by direct sums. Up to a warp's threads share each job.
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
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
    /// What is filtered: the input, or the gradient of the output.
    pub source: Signal,
    /// The filters.
    pub filter: Signal,
    /// The skip term, if there is one.
    pub skip: Signal,
    /// The result.
    pub sink: Signal,
    /// For the gradients alone: the forward call's input.
    pub input: Signal,
    /// For the gradients alone: each job's share of its filter's gradient.
    pub partials: Signal,
}

/// For each job, the compensated sum of its windows.
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
#[repr(C)]
pub struct Sum {
    /// How many consecutive places a block takes.
    pub width: u32,
    /// How many threads share each place.
    pub ways: u32,
    /// The terms. Its `start` goes to the sink's place 0.
    pub source: Signal,
    /// The sums.
    pub sink: Signal,
}

impl Direct {
    /// On tensor cores, how many matrices of 16 by 16 taps the filter makes.
    #[inline(always)]
    pub fn tap_blocks(&self) -> u32 {
        (self.taps - 1).div_ceil(16) + 1
    }

    /// On tensor cores, where the samples and the outputs start in shared memory, after the taps, and where they end.
    /// All are in words.
    #[inline(always)]
    pub fn tensor_layout(&self) -> [u32; 3] {
        let samples = 16 * self.tap_blocks() + 16;
        let outputs = samples + (self.source.end as u32).div_ceil(TENSOR_RUN) * (TENSOR_RUN / 2 + 4);
        [samples, outputs, outputs + self.source.hop as u32 / TENSOR_RUN * (TENSOR_RUN + 4)]
    }
}
