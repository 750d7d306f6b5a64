//! Our transforms inside users' kernels, and their functions inside ours.

pub mod catalogue;
pub mod hooked;
pub mod module;
