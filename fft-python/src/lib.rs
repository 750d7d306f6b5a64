//! `ptxfft._native`: plans that work on other libraries' memory. The Python code checks arguments and allocates.
//!
//! It is private, and trusts that code to keep each array alive, on the plan's device or the host, and apart from those
//! that a call writes.

mod array;
mod call;
mod conv;
mod device;
mod error;
mod fft;
mod nufft;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::device::{Device, Memory, current_gpu, driver_calls};
    #[pymodule_export]
    use super::{call::Graph, conv::ConvPlan, fft::FftPlan, nufft::NufftPlan};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
