//! A device, and memory on it for callers that have no allocator there.

use crate::error::Result;
use ptxfft::bindings;
use pyo3::prelude::*;

#[pyclass(frozen, module = "ptxfft._native")]
pub struct Device(pub ptxfft::Device);

#[pyclass(frozen, module = "ptxfft._native")]
pub struct Memory(pub ptxfft::Buffer<f32>);

#[pymethods]
impl Device {
    #[new]
    fn new(py: Python, name: &str) -> Result<Self> {
        Ok(Self(py.detach(|| ptxfft::Device::named(name.parse()?))?))
    }

    #[getter]
    fn ordinal(&self) -> Option<usize> {
        bindings::ordinal(&self.0)
    }

    fn allocate(&self, py: Python, bytes: usize) -> Result<Memory> {
        Ok(Memory(py.detach(|| self.0.zeros(bytes.div_ceil(4)))?))
    }

    fn clear_cache(&self, py: Python) {
        py.detach(|| self.0.clear_cache());
    }
}

/// What `PTXFFT_DEVICE` names, or "auto".
#[pyfunction]
pub fn default_device() -> Result<String> {
    Ok(bindings::DeviceName::Auto.resolved()?.to_string())
}

/// The GPU that PyTorch, CuPy or any other user of CUDA has made this thread's current one.
#[pyfunction]
pub fn current_gpu() -> Option<usize> {
    bindings::current_gpu()
}

/// How often each of the driver's functions has been called.
#[pyfunction]
pub fn driver_calls() -> Vec<(&'static str, u64)> {
    bindings::driver_calls()
}
