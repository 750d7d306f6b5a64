//! A checked convolution, and the windows that its rows are cut into.

use fft_common::Storage;

/// `ptxfft::ConvPath` describes these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ConvPath {
    Direct,
    Medium,
    Long,
    Tensor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    pub batch: u64,
    pub dim: u64,
    pub len: u64,
    pub groups: u64,
    pub kernel_size: u64,
    pub storage: Storage,
    /// That of the filters and the skip term, and of their gradients.
    pub filter_storage: Storage,
    pub has_pre_gate: bool,
    pub has_post_gate: bool,
    pub has_skip: bool,
    pub has_backward: bool,
    pub is_streaming: bool,
    pub path: Option<ConvPath>,
}

/// How each row is cut up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Windows {
    /// Samples in a window.
    pub span: u64,
    /// How many of them come before its first output.
    pub lead: u64,
    /// Outputs in a window.
    pub hop: u64,
    /// Windows in a row.
    pub segments: u64,
}

impl Problem {
    pub fn samples(&self) -> u64 {
        self.batch * self.dim * self.len
    }

    /// The taps that can reach an output.
    pub fn taps(&self) -> u64 {
        if self.is_streaming { self.kernel_size } else { self.kernel_size.min(self.len) }
    }

    /// The samples kept from before each row.
    pub fn history(&self) -> u64 {
        if self.is_streaming { self.kernel_size - 1 } else { 0 }
    }

    /// Channels that share a filter.
    pub fn members(&self) -> u64 {
        self.dim / self.groups
    }

    /// Bytes in the real type of the arithmetic.
    pub fn real_bytes(&self) -> u32 {
        self.storage.bytes().max(4)
    }

    /// Bytes in a complex value of the arithmetic.
    pub fn value_bytes(&self) -> u64 {
        2 * u64::from(self.real_bytes())
    }

    /// The type of the arithmetic.
    pub fn working_storage(&self) -> Storage {
        if self.storage == Storage::F64 { Storage::F64 } else { Storage::F32 }
    }

    /// The samples that an overlapping window repeats, rounded up so that windows start on whole sectors.
    pub fn overlap(&self) -> u64 {
        (self.taps() - 1).next_multiple_of(if self.taps() > 64 { 32 } else { 16 })
    }

    /// Windows for a transform of `points`, if they leave room for any output. One window that holds a whole row and
    /// its tail needs no overlap.
    pub fn windows(&self, points: u64) -> Option<Windows> {
        let span = 2 * points;
        let lead = if !self.is_streaming && self.len + self.taps() - 1 <= span { 0 } else { self.overlap() };
        let hop = span.saturating_sub(lead).min(self.len);
        (hop > 0).then(|| Windows { span, lead, hop, segments: self.len.div_ceil(hop) })
    }
}
