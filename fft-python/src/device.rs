//! A device, and memory on it for callers that have no allocator there.

use crate::error::Result;
use ptxfft::bindings;
use pyo3::prelude::*;

#[pyclass(frozen, module = "ptxfft._native")]
pub struct Device(pub ptxfft::Device);

#[pyclass(frozen, module = "ptxfft._native")]
pub struct Memory {
    pub buffer: ptxfft::Buffer<f32>,
    pub is_on_gpu: bool,
}

#[pymethods]
impl Device {
    /// A GPU by its ordinal, or the CPU device for `None`.
    #[new]
    fn new(py: Python, ordinal: Option<usize>) -> Result<Self> {
        Ok(Self(py.detach(|| ordinal.map_or_else(|| Ok(ptxfft::Device::cpu()), ptxfft::Device::cuda))?))
    }

    /// The first GPU that can be used, and its ordinal.
    #[staticmethod]
    fn first_gpu(py: Python) -> Result<(Self, Option<usize>)> {
        let device = py.detach(ptxfft::Device::first_gpu)?;
        let ordinal = bindings::ordinal(&device);
        Ok((Self(device), ordinal))
    }

    fn allocate(&self, py: Python, bytes: usize) -> Result<Memory> {
        Ok(Memory { buffer: py.detach(|| self.0.zeros(bytes.div_ceil(4)))?, is_on_gpu: self.0.is_gpu() })
    }

    fn is_capturing(&self, stream: usize) -> Result<bool> {
        // SAFETY: the stream is a framework's current one for this device.
        Ok(unsafe { ptxfft::Stream::from_raw(&self.0, stream as _) }.is_capturing()?)
    }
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
