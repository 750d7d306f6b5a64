//! Loads and stores.

mod pointwise;
pub mod storage;
pub mod view;
