//! The ways in which a convolution can be computed.

use fft_planner::conv;
use std::fmt;

/// The ways in which a convolution can be computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConvPath {
    /// Direct sums, for up to 64 taps. No output depends on a later sample, even one that is not finite.
    Direct,
    /// One kernel that transforms a window, multiplies it and transforms it back, for as many taps as a block holds.
    Medium,
    /// Transforms of several passes, with the product in the middle one.
    Long,
    /// Products of matrices on tensor cores, for up to 1,024 taps, in the 16-bit types on sm_80 and later. It rounds
    /// gated samples to the stored type, so where there would be any it is taken only on request.
    Tensor,
}

impl fmt::Display for ConvPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl ConvPath {
    pub(crate) fn of(path: conv::ConvPath) -> Self {
        match path {
            conv::ConvPath::Direct => Self::Direct,
            conv::ConvPath::Medium => Self::Medium,
            conv::ConvPath::Long => Self::Long,
            conv::ConvPath::Tensor => Self::Tensor,
        }
    }

    pub(crate) fn planned(self) -> conv::ConvPath {
        match self {
            Self::Direct => conv::ConvPath::Direct,
            Self::Medium => conv::ConvPath::Medium,
            Self::Long => conv::ConvPath::Long,
            Self::Tensor => conv::ConvPath::Tensor,
        }
    }
}
