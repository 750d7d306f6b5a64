//! The routines of a NUFFT that work on points; see [`fft_common::Gridding`].

mod crowding;
pub mod deal;
pub mod interpolate;
mod record;
pub mod side;
pub mod sort;
pub mod spread;
mod task;
