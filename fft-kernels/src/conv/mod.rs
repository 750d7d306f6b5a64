//! The parts of a convolution that need no transform.

pub mod direct;
pub mod documents;
pub mod mover;
pub mod sum;
pub mod tensor;
pub mod token;
