//! The routines of a convolution that need no transform. Their views are of real samples, through windows.

use crate::{Number, View};
use bytemuck::{NoUninit, Zeroable};

/// The longest filter that is applied by direct sums.
pub const MAX_DIRECT_TAPS: usize = 64;
/// The most outputs that one thread then makes.
pub const MAX_RUN: usize = 15;
/// The consecutive outputs that one column of a warp's matrix products makes. A warp has eight columns.
pub const TENSOR_RUN: u32 = 128;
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
        let outputs = samples + (self.source.windows.end.least as u32).div_ceil(TENSOR_RUN) * (TENSOR_RUN / 2 + 4);
        [samples, outputs, outputs + self.source.windows.hop.least as u32 / TENSOR_RUN * (TENSOR_RUN + 4)]
    }
}
