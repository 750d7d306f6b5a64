//! What a thread does between two barriers.

use crate::{List, MAX_DIMS, Slot};
use bytemuck::{NoUninit, Zeroable};

/// A step cuts the tile into items: the `radix` points that differ only in dimension `digit`. Threads take items in
/// rounds; each loads an item, applies the operations in registers and stores it back to the same coordinates.
#[derive(Clone, Copy, NoUninit, Zeroable)]
#[repr(C)]
pub struct Step {
    /// Where items come from.
    pub source: Port,
    /// Where they go.
    pub sink: Port,
    /// The dimension that an item spans.
    pub digit: u32,
    /// Points in an item. 1 makes a step that only moves data, to coalesce short rows.
    pub radix: u32,
    /// Where this radix's roots start in the program's.
    pub roots: u32,
    /// Items in the tile: the product of the item dimensions' extents.
    pub items: u32,
    /// How many rounds are loaded before any is computed. 0 loads each round as it comes.
    pub rounds_ahead: u32,
    /// The barrier between those loads and the rest.
    pub after_loads: Barrier,
    /// The barrier that ends the step.
    pub after_stores: Barrier,
    /// Whether an item comes with its mirror image.
    pub pairing: Pairing,
    /// If not zero, one more than the number of a factor whose table is of `u32`s: each point's byte in shared memory.
    /// That takes the place of the dimensions which index it.
    pub places: u64,
    /// The period of each mirrored axis, leaving out `digit`. The first is the real axis.
    pub mirror_periods: List<u32, 4>,
    /// The dimensions that number the items, fastest first.
    pub item_dims: List<ItemDim, MAX_DIMS>,
    /// The arithmetic.
    pub operations: List<Operation, 8>,
}

/// Where a step reads or writes: one of the pass's views, by its number, or one of the constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, Zeroable)]
#[repr(transparent)]
pub struct Port(pub u32);

impl Port {
    /// The block's shared memory.
    pub const SHARED: Self = Self(u32::MAX);
    /// The thread's own registers. Writing keeps items; reading gives the totals of [`OperationKind::Correlate`].
    pub const REGISTERS: Self = Self(u32::MAX - 1);
    /// The shared memory of the cluster's blocks, for reading; see [`Pass::cluster_dims`](crate::Pass::cluster_dims).
    pub const CLUSTER: Self = Self(u32::MAX - 2);
}

/// One digit of an item's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, Zeroable)]
#[repr(C)]
pub struct ItemDim {
    /// The dimension.
    pub dim: u32,
    /// How much of it the step covers.
    pub extent: u32,
}

/// Who must wait for whom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, Zeroable)]
#[repr(u32)]
pub enum Barrier {
    /// Nobody.
    None = 0,
    /// The threads of a warp.
    Warp,
    /// The threads of a block.
    Block,
    /// The threads of a cluster. After loads, a thread does its arithmetic before it waits.
    Cluster,
}

/// A real transform of 2n points is a complex one of n points, whose bins k and n - k are then combined. A thread
/// that holds the item with bin k also takes the item with bin n - k, so that no exchange is needed for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, Zeroable)]
#[repr(u32)]
pub enum Pairing {
    /// Items stand alone.
    None = 0,
    /// The step loads n complex points and stores n + 1 bins.
    Fold,
    /// The step loads n + 1 bins and stores n complex points.
    Unfold,
}

/// One piece of arithmetic on an item.
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
#[repr(C)]
pub struct Operation {
    /// What to do.
    pub kind: OperationKind,
    /// The first of its factors in the pass's list.
    pub first_factor: u32,
    /// How many of them are the same for every point of an item. These come first.
    pub common_factors: u32,
    /// How many of them vary along an item.
    pub varying_factors: u32,
    /// A number whose meaning the kind gives.
    pub operand: u32,
    /// 1 to multiply by the conjugate, for the kinds without factors.
    pub conjugate: u32,
    /// A real multiplier, for the kinds that take one.
    pub scale: f64,
}

/// The kinds of [`Operation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, Zeroable)]
#[repr(u32)]
pub enum OperationKind {
    /// The DFT with exp(-2 pi i jk / radix).
    Forward = 0,
    /// The DFT with exp(+2 pi i jk / radix).
    Inverse,
    /// The product with one factor.
    Multiply,
    /// The product with the common factors and with the varying ones, which make w^r at point r: the powers below
    /// `operand`, and its multiples, are read, and the rest made.
    MultiplyByPowers,
    /// The product with `scale`.
    Scale,
    /// With b the conjugate of a's mirror image and w the factor: `scale (a + b) + w (a - b)`, and its mirror image.
    Combine,
    /// The product of point r with the conjugate of the program's root number `operand + r`.
    Twist,
    /// The product with a filter's spectrum, which is view `operand`, plus `scale` times the skip term, which is the
    /// view after it.
    Filter,
    /// Adds each point, times the conjugate of the one kept in its place, to that place's total.
    Correlate,
    /// The product with [`Open::scale`](crate::Open::scale).
    ScaleAtLaunch,
    /// As [`Filter`](Self::Filter), but the spectrum is the points that are kept, and view `operand` the skip term.
    FilterByKept,
    /// Rader's step for sample 0, which waits one place past the first dimension in shared memory. It gains bin 0 of the
    /// other samples, which loses `scale` times it.
    ShareOrigin,
}

/// A table of complex numbers, indexed by a point's coordinates.
#[derive(Clone, Copy, NoUninit, Zeroable)]
#[repr(C)]
pub struct Factor {
    /// Where the table is.
    pub slot: Slot,
    /// 1 to use the conjugate.
    pub conjugate: u32,
    /// 1 to read it as memory that may change, so that `ptxas` keeps each read behind the barrier before it.
    pub is_pinned: u64,
    /// The table's start, in complex values.
    pub offset: u64,
    /// The factor is zero from this index up.
    pub len: u64,
    /// The index's weight for each dimension.
    pub strides: [u64; MAX_DIMS],
}
