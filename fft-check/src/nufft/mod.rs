//! The checker for non-uniform FFTs.

mod case;
mod reference;
mod run;

pub use case::{NufftCase, Scatter, random_nufft_case};
pub use reference::NufftOperands;
