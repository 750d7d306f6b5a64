//! Non-uniform FFTs: their description, plans, points and normal operator.

mod blueprint;
mod builder;
mod cached;
mod plan;
mod points;
mod terms;
mod toeplitz;

pub use blueprint::NufftBlueprint;
pub use builder::Nufft;
pub use plan::NufftPlan;
pub use points::{Points, Sampling};
pub use terms::{ModeOrder, Units};
pub use toeplitz::Toeplitz;
