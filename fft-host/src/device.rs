//! A place to compute.

use crate::backend::{Allocation, Backend, place_name};
use crate::buffer::Buffer;
use crate::cpu::Cpu;
use crate::element::Element;
use crate::error::{Error, Result};
use crate::plan_cache::PlanCache;
use crate::profile::Profile;
use crate::stream::Stream;
use std::{fmt, sync::Arc};

/// A GPU, or the CPU device. Clones share one plan cache.
#[derive(Clone)]
pub struct Device {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) plans: Arc<PlanCache>,
}

impl Device {
    fn new(backend: impl Backend + 'static) -> Self {
        Self { backend: Arc::new(backend), plans: Arc::default() }
    }

    /// The first GPU if there is one that ptxfft can use, else the CPU device. Print it to see which. A GPU that is
    /// there but fails to open is an error.
    pub fn auto() -> Result<Self> {
        match Self::cuda(0) {
            Err(Error::NoGpu { .. }) => Ok(Self::cpu()),
            found => found,
        }
    }

    /// The GPU with this ordinal, in its primary context, which other CUDA libraries share.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        #[cfg(feature = "cuda")]
        return crate::cuda::Gpu::open(ordinal).map(Self::new);
        #[cfg(not(feature = "cuda"))]
        Err(Error::NoGpu { cause: format!("cuda:{ordinal} needs the `cuda` feature, which this build lacks") })
    }

    /// The CPU device: an H100's plans and kernels, run one thread at a time with every access checked. It is for
    /// testing and small jobs, and is far slower than a CPU FFT library.
    pub fn cpu() -> Self {
        Self::cpu_like(Profile::DEFAULT)
    }

    /// The CPU device, running the plans of a GPU with this profile.
    pub fn cpu_like(profile: Profile) -> Self {
        Self::new(Cpu { profile })
    }

    /// Whether this is a GPU.
    pub fn is_gpu(&self) -> bool {
        self.backend.place().is_some()
    }

    /// The product name, such as `NVIDIA H100 80GB HBM3`.
    pub fn name(&self) -> String {
        self.backend.name()
    }

    /// What plans for this device are fitted to.
    pub fn profile(&self) -> &Profile {
        self.backend.profile()
    }

    /// A buffer of zeros.
    pub fn zeros<E: Element>(&self, len: usize) -> Result<Buffer<E>> {
        Allocation::zeroed(&self.backend, len.saturating_mul(size_of::<E>())).map(Buffer::new)
    }

    /// A buffer with a copy of `values`.
    pub fn upload<E: Element>(&self, values: &[E]) -> Result<Buffer<E>> {
        let mut allocation = Allocation::new(&self.backend, size_of_val(values))?;
        allocation.upload(bytemuck::cast_slice(values))?;
        Ok(Buffer::new(allocation))
    }

    /// A buffer over memory that something else owns, and that dropping it does not free.
    ///
    /// # Safety
    ///
    /// The memory must be this device's (host memory for the CPU device). It must outlive the buffer and all work
    /// queued on it, and meanwhile nothing else may write it, or read it while that work writes it.
    pub unsafe fn borrow<E: Element>(&self, address: u64, len: usize) -> Result<Buffer<E>> {
        let allocation = Allocation {
            backend: Arc::clone(&self.backend),
            address,
            bytes: len.saturating_mul(size_of::<E>()),
            is_owned: false,
        };
        allocation.check("borrowed memory", self.backend.place(), 0, E::STORAGE.bytes().into())?;
        Ok(Buffer::new(allocation))
    }

    /// A new stream, with no workspace yet.
    pub fn stream(&self) -> Result<Stream> {
        Stream::new(&self.backend)
    }

    /// The device memory that the cached plans of the one-call functions hold.
    pub fn cached_bytes(&self) -> usize {
        self.plans.bytes()
    }

    /// Drops those plans.
    pub fn clear_cache(&self) {
        self.plans.clear();
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", place_name(self.backend.place()), self.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
