//! What a caller keeps from one call of a convolution to the next.

use crate::backend::Allocation;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use fft_planner::conv::{Problem, Transform};
use std::fmt;

/// The spectra of a plan's filters, made by [`ConvPlan::reserve`](crate::ConvPlan::reserve).
///
/// Once [`transform_filter`](crate::ConvPlan::transform_filter) has filled it, calls that are given it skip that work:
/// the backward call after a forward one, or every call of a model whose weights do not change.
pub struct Reserve {
    pub(super) allocation: Allocation,
    pub(super) layout: ReserveLayout,
    pub(super) made_for: String,
    pub(super) is_filled: bool,
}

/// What two plans must agree on to share a reserve.
pub(super) type ReserveLayout = ([u64; 6], fft_common::Storage, Option<Transform>);

impl Reserve {
    /// The device memory that it takes.
    pub fn bytes(&self) -> usize {
        self.allocation.bytes
    }
}

impl fmt::Debug for Reserve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reserve({} bytes, for {})", self.bytes(), self.made_for)
    }
}

/// The last `kernel_size - 1` gated samples of each row, made by [`ConvPlan::history`](crate::ConvPlan::history).
///
/// It does not depend on the chunk's length, so plans for chunks of different lengths can take turns with it.
pub struct History {
    pub(super) allocation: Allocation,
    pub(super) shape: HistoryShape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct HistoryShape {
    lengths: [u64; 3],
    real_bytes: u32,
}

impl HistoryShape {
    pub fn of(problem: &Problem) -> Self {
        Self { lengths: [problem.batch, problem.dim, problem.history()], real_bytes: problem.real_bytes() }
    }

    pub fn bytes(self) -> usize {
        self.lengths.iter().product::<u64>() as usize * self.real_bytes as usize
    }
}

impl fmt::Display for HistoryShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} samples in f{}", self.lengths, 8 * self.real_bytes)
    }
}

impl History {
    /// The device memory that it takes.
    pub fn bytes(&self) -> usize {
        self.allocation.bytes
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "History({})", self.shape)
    }
}

/// Where packed [documents](crate::Conv::documents) start, and then where the last ends: 32-bit integers on a device.
///
/// They are not checked. Any that descend or pass the end may give wrong results, but no access out of bounds.
pub struct Offsets(pub(super) Allocation);

impl Offsets {
    /// A copy of these on `device`.
    pub fn new(device: &Device, offsets: &[i32]) -> Result<Self> {
        Allocation::with(device.backend(), bytemuck::cast_slice(offsets)).map(Self)
    }

    /// Those whose bits are in some memory, such as a [borrowed](Device::borrow) array of another library's.
    pub fn from_bits(memory: Buffer<f32>) -> Self {
        Self(memory.allocation)
    }
}

impl fmt::Debug for Offsets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Offsets({})", self.0.bytes / 4)
    }
}
