//! Arithmetic in registers.

pub mod butterfly;
pub mod complex;
pub mod total;
