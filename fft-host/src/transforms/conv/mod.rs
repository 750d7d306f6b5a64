//! Causal convolution: its description, its plans, and the arrays of a call.

mod arrays;
mod blueprint;
mod builder;
mod cached;
mod kept;
mod plan;

pub use arrays::{ConvGradients, ConvInputs};
pub use blueprint::ConvBlueprint;
pub use builder::Conv;
pub use kept::{History, Reserve};
pub use plan::ConvPlan;
