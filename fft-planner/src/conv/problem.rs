//! A checked convolution, and the windows that its rows are cut into.

use super::layout::{Layout, SIGNALS, Signal};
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
    /// That of the filters, the skip term and the bias, and of their gradients.
    pub filter_storage: Storage,
    pub has_pre_gate: bool,
    pub has_post_gate: bool,
    pub has_skip: bool,
    pub has_bias: bool,
    pub has_silu: bool,
    pub has_backward: bool,
    pub is_streaming: bool,
    /// The tap that multiplies an output's own sample. It is below the filter's length.
    pub lookahead: u64,
    /// If the batch is one item of packed documents, how many offsets they have.
    pub offsets: Option<u64>,
    /// For each [`Signal`].
    pub layouts: [Layout; SIGNALS],
    pub path: Option<ConvPath>,
    /// Whether it stands for a class of problems.
    pub is_class: bool,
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
    /// One with no options, whose arrays are dense.
    pub fn new([batch, dim, len]: [u64; 3], [groups, kernel_size]: [u64; 2], storages: [Storage; 2]) -> Self {
        Self {
            batch,
            dim,
            len,
            groups,
            kernel_size,
            storage: storages[0],
            filter_storage: storages[1],
            has_pre_gate: false,
            has_post_gate: false,
            has_skip: false,
            has_bias: false,
            has_silu: false,
            has_backward: false,
            is_streaming: false,
            lookahead: 0,
            offsets: None,
            layouts: [Layout::dense(dim); SIGNALS],
            path: None,
            is_class: false,
        }
    }

    pub fn shape(&self) -> [u64; 3] {
        [self.batch, self.dim, self.len]
    }

    pub fn layout(&self, signal: Signal) -> Layout {
        self.layouts[signal as usize]
    }

    pub fn has(&self, signal: Signal) -> bool {
        match signal {
            Signal::Input | Signal::Output => true,
            Signal::PreGate => self.has_pre_gate,
            Signal::PostGate => self.has_post_gate,
            Signal::OutputGradient | Signal::Gradients => self.has_backward,
        }
    }

    /// The same with dense arrays.
    pub fn dense(&self) -> Self {
        Self { layouts: [Layout::dense(self.dim); SIGNALS], ..*self }
    }

    pub fn samples(&self) -> u64 {
        self.batch * self.dim * self.len
    }

    /// The taps that can reach an output.
    pub fn taps(&self) -> u64 {
        if self.is_streaming { self.kernel_size } else { self.kernel_size.min(self.len + self.lookahead) }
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

    /// The samples that one window needs beyond a row's own, to hold all of it and its tail with no overlap. Rows that
    /// continue others cannot be held so, nor those whose length or lookahead is not known.
    pub fn tail(&self) -> Option<u64> {
        let is_open = self.offsets.is_some() || (self.is_class && self.lookahead > 0);
        (!self.is_streaming && !is_open).then(|| self.lookahead.max(self.taps() - 1 - self.lookahead))
    }

    /// Windows for a transform of `points`, if they leave room for any output.
    pub fn windows(&self, points: u64) -> Option<Windows> {
        let span = 2 * points;
        let is_whole = self.tail().is_some_and(|tail| self.len + tail <= span);
        let lead = if is_whole { self.lookahead } else { self.overlap() };
        let hop = span.saturating_sub(lead).min(self.len);
        (hop > 0).then(|| Windows { span, lead, hop, segments: self.len.div_ceil(hop) })
    }
}
