//! A place to compute.

use crate::backend::{Allocation, Backend, place_name};
use crate::buffer::Buffer;
use crate::cpu::Cpu;
use crate::element::Element;
use crate::error::{Error, Result};
use crate::plan_cache::PlanCache;
use crate::profile::{ClusterBarrier, Profile};
use crate::stream::Stream;
use std::{fmt, sync::Arc};

/// A GPU, or the CPU device. Clones share one plan cache.
#[derive(Clone)]
pub struct Device {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) plans: Arc<PlanCache>,
    profile: Profile,
}

impl Device {
    fn new(backend: Arc<dyn Backend>) -> Self {
        Self { profile: *backend.profile(), backend, plans: Arc::default() }
    }

    /// [`first_gpu`](Self::first_gpu) if there is one, else the CPU device. Print it to see which. A driver or a GPU
    /// that is there but fails is an error.
    pub fn auto() -> Result<Self> {
        match Self::first_gpu() {
            Err(Error::NoGpu { .. }) => Ok(Self::cpu()),
            found => found,
        }
    }

    /// The first GPU that ptxfft can use. The error is [`Error::NoGpu`] only if there is no driver, or no GPU of sm_75
    /// or later.
    pub fn first_gpu() -> Result<Self> {
        #[cfg(feature = "cuda")]
        let count = crate::cuda::discover::count()?;
        #[cfg(not(feature = "cuda"))]
        let count = 0;
        (1..count).fold(Self::cuda(0), |best, ordinal| match best {
            Err(Error::NoGpu { .. }) => Self::cuda(ordinal),
            Err(failure) => Self::cuda(ordinal).or(Err(failure)),
            gpu => gpu,
        })
    }

    /// The GPU with this ordinal, in its primary context, which other CUDA libraries share.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        #[cfg(feature = "cuda")]
        return {
            let gpu = Self::new(crate::cuda::Gpu::open(ordinal)?);
            Ok(ClusterBarrier::from_environment()?.into_iter().fold(gpu, Self::with_cluster_barrier))
        };
        #[cfg(not(feature = "cuda"))]
        Err(Error::NoGpu { cause: format!("cuda:{ordinal} needs the `cuda` feature, which this build lacks") })
    }

    /// The same device, whose plans from now on have this barrier. It starts with an empty plan cache.
    pub fn with_cluster_barrier(self, barrier: ClusterBarrier) -> Self {
        Self { profile: self.profile.with_cluster_barrier(barrier), ..Self::new(self.backend) }
    }

    /// The CPU device: an H100's plans and kernels, run one thread at a time with every access checked. It is for
    /// testing and small jobs, and is far slower than a CPU FFT library.
    pub fn cpu() -> Self {
        Self::cpu_like(Profile::DEFAULT)
    }

    /// The CPU device, running the plans of a GPU with this profile.
    pub fn cpu_like(profile: Profile) -> Self {
        Self::new(Arc::new(Cpu { profile }))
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
        &self.profile
    }

    /// A buffer of zeros.
    pub fn zeros<E: Element>(&self, len: usize) -> Result<Buffer<E>> {
        Allocation::zeroed(&self.backend, len.saturating_mul(size_of::<E>())).map(Buffer::new)
    }

    /// A buffer with a copy of `values`.
    pub fn upload<E: Element>(&self, values: &[E]) -> Result<Buffer<E>> {
        Allocation::with(&self.backend, bytemuck::cast_slice(values)).map(Buffer::new)
    }

    /// A buffer over memory that something else owns, and that dropping it does not free.
    ///
    /// # Safety
    ///
    /// The memory must be this device's (host memory for the CPU device). It must outlive the buffer and all work
    /// queued on it, and meanwhile nothing else may write it, or read it while that work writes it. For
    /// [`Buffer::array`] it must be aligned to a whole element.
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
