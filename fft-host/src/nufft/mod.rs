//! Non-uniform FFTs: their description, plans, points and normal operator.

mod blueprint;
mod builder;
mod call;
mod plan;
mod points;
mod toeplitz;

pub use blueprint::NufftBlueprint;
pub use builder::Nufft;
pub use plan::NufftPlan;
pub use points::{Points, Sampling};
pub use toeplitz::Toeplitz;
