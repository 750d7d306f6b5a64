//! The parts of a convolution that need no transform.

pub mod direct;
pub mod sum;
pub mod tensor;
