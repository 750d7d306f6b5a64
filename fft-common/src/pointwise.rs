//! What can be done to each element of a view as it is loaded or stored.

use crate::{Cache, Slot};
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
}

/// The kinds of [`Pointwise`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, Zeroable)]
#[repr(u32)]
pub enum PointwiseKind {
    /// The product with `source`, or with a `flag` of 1 its conjugate. It has the view's layout, but for `number` being
    /// added to the stride of the last axis.
    Multiply = 0,
    /// Stores a real element's product with `source` in `target`, both of the view's layout, and leaves it as it is.
    SecondOutput,
    /// The `number` samples before each row of a view with windows are in `source`, in the type of the arithmetic.
    Prepend,
    /// Adds a complex element to what the array holds, atomically, in place of storing it.
    Accumulate,
    /// A user's function: with a `flag` of 0 the input's, and with 1 the output's. Each item has `number` elements.
    Hook,
}
