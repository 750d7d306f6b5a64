//! Arithmetic in registers.

pub mod butterfly;
pub mod complex;
pub mod logistic;
pub mod total;
