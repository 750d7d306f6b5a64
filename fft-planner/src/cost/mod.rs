//! How long a launch takes. `usage` counts what a tile asks of the GPU, and `model` weighs the counts.

mod model;
pub(crate) mod usage;
pub(crate) mod weights;

pub use model::*;
