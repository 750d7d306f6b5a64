//! What can be done to each element of a view as it is loaded or stored.

use crate::{Cache, MAX_AXES, Slot, Storage};
use bytemuck::{NoUninit, Zeroable};

/// The most operations that a view has.
pub const MAX_POINTWISE: usize = 4;

/// One operation. Its kind says which fields it uses.
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
#[repr(C)]
#[allow(missing_docs)]
pub struct Pointwise {
    pub kind: PointwiseKind,
    pub source: Slot,
    /// The hint for reading it.
    pub cache: Cache,
    pub target: Slot,
    pub flag: u64,
    pub number: i64,
    /// That of `source`, if it is not the view's.
    pub layout: Layout,
}

/// Where an operand has the element for each index of a view's axes, after [`Pointwise::number`] stored reals. With
/// windows those are a sample, an item and a channel, and that number is added to the sample.
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
#[repr(C)]
pub struct Layout {
    /// 0 if it has the view's layout and storage, and 1 if these.
    pub is_own: u32,
    /// The type of its elements.
    pub storage: Storage,
    /// Each stride is so many stored reals.
    pub strides: [u64; MAX_AXES],
    /// And so many rows of the view's [`pitch`](crate::Windows::pitch).
    pub rows: [u64; 3],
}

/// The kinds of [`Pointwise`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, Zeroable)]
#[repr(u32)]
pub enum PointwiseKind {
    /// The product with `source`, or with a `flag` of 1 its conjugate. It has the view's layout, but for `number` being
    /// added to the stride of the last axis.
    Multiply = 0,
    /// Stores a real element's product with `source` in `target`, which has the view's layout, and leaves it as it is.
    SecondOutput,
    /// The `number` samples before each row of a view with windows are in `source`, in the type of the arithmetic.
    /// Its layout is that of their first.
    Prepend,
    /// Adds an element to what the array holds, atomically, in place of storing it.
    Accumulate,
    /// A user's function: with a `flag` of 0 the input's, and with 1 the output's. Each item has `number` elements.
    Hook,
    /// The sum of a real element and `source`, which is constant along each row.
    Add,
    /// `x / (1 + exp(-x))` for a real element, or with a `flag` of 1 its derivative.
    Silu,
    /// The product with `source`, which is real.
    Weigh,
    /// The product of a whole point with `source`, which is complex and indexed before the view's order. With a `flag`
    /// of 1 the point in memory is the conjugate.
    Turn,
    /// The squared modulus of a whole point, or with a `flag` of 1 the modulus.
    Power,
    /// A whole point over its modulus, or zero if that is.
    Phase,
}

impl PointwiseKind {
    /// Whether it takes a whole point and not each element. Such operations come first in a store and last in a load.
    #[inline(always)]
    pub fn is_whole(self) -> bool {
        matches!(self, Self::Turn | Self::Power | Self::Phase)
    }
}
