//! The routines of a NUFFT that work on points; see [`fft_common::Gridding`].

pub mod deal;
pub mod interpolate;
mod record;
pub mod sort;
pub mod spread;
mod task;
