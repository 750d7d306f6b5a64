//! The checker's cases for the fused pipelines.

mod case;
mod random;
mod reference;
mod run;
mod short_time;

pub use case::{PipelineCase, Spectra, Work};
pub use random::random_pipeline;
