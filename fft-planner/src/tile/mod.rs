//! One pass in one block: what it has to do, the ways to do it, and how its data lies in shared memory.

pub(crate) mod banks;
pub(crate) mod cluster;
pub(crate) mod groups;
mod occupancy;
mod part;
pub(crate) mod shape;
pub(crate) mod tiling;

pub use occupancy::Occupancy;
pub use part::{Action, PartTransform, Variable};
