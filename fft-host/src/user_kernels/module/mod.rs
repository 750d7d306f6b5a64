//! Users' own kernels: loading their PTX, launching them, and how many blocks of them fit.

mod function;
mod options;

pub use crate::backend::{Caching, Launch};
pub use function::{Function, Suggestion};
pub use options::{CacheMode, Fallback, JitOptions, Target};

use super::catalogue::{Implementation, linked_into};
use crate::backend::{Backend, LoadedModule};
use crate::{Device, Error, Result};
use fft_kernels::device::Kernel;
use std::{fmt, sync::Arc, time::Duration};

/// PTX that is loaded on a device. It is unloaded once it, its functions and its globals are all dropped.
///
/// The CPU device compiles nothing. It runs a [`kernel`](Self::kernel)'s Rust source, with the transforms that were
/// linked.
#[derive(Clone)]
pub struct Module {
    backend: Arc<dyn Backend>,
    loaded: Arc<dyn LoadedModule>,
    transforms: Arc<[Implementation]>,
}

/// A variable of a [`Module`], in device memory.
#[derive(Clone, Debug)]
pub struct Global {
    bounds: (u64, usize),
    _module: Module,
}

impl Global {
    /// Its device pointer, which is valid for as long as this is.
    pub fn address(&self) -> u64 {
        self.bounds.0
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.bounds.1
    }
}

impl Module {
    /// Compiles and loads PTX. That of a kernel crate must have been [linked](crate::catalogue::link).
    ///
    /// Unless the options limit registers or threads, registers are limited so that the linked transforms' blocks fit.
    pub fn load(device: &Device, ptx: &str, options: &JitOptions) -> Result<Self> {
        if ptx.contains(['\0']) || !ptx.contains(".version") {
            return Err(Error::BadPtx { cause: "it is not PTX text".into() });
        }
        if !ptx.contains(".b8 ptxfft_shared[]")
            && ["%ptxfft_", "ptxfft_trait(", "ptxfft_shared"].iter().any(|mark| ptx.contains(mark))
        {
            return Err(Error::BadPtx {
                cause: "it uses the device API, and has not been through `catalogue::link`".into(),
            });
        }
        let transforms: Arc<[_]> = linked_into(ptx)?.into();
        let threads = transforms
            .iter()
            .filter_map(|transform| transform.block_dim)
            .map(|dim| dim.into_iter().fold(1, u32::saturating_mul));
        let embedded: Vec<_> = transforms.iter().map(Implementation::embedded).collect();
        let loaded = Arc::clone(device.backend()).load_module(ptx, &options.checked(threads.max())?, &embedded)?;
        Ok(Self { backend: Arc::clone(device.backend()), loaded, transforms })
    }

    /// The transforms that were linked in, by slot.
    pub fn transforms(&self) -> &[Implementation] {
        &self.transforms
    }

    /// How long the driver says that it took to compile.
    pub fn wall_time(&self) -> Duration {
        self.loaded.report().0
    }

    /// What the compiler had to say.
    pub fn info_log(&self) -> &str {
        self.loaded.report().1
    }

    /// A kernel of the crate that the PTX was compiled from.
    pub fn kernel<A>(&self, kernel: &Kernel<A>) -> Result<Function<A>> {
        Function::new(self, kernel.name, Some(kernel.body))
    }

    /// Any entry point, by name. It is launched with [`Function::launch_raw`].
    pub fn function(&self, name: &str) -> Result<Function<()>> {
        Function::new(self, name, None)
    }

    /// A variable, by name.
    pub fn global(&self, name: &str) -> Result<Global> {
        Ok(Global { bounds: self.loaded.global(name)?, _module: self.clone() })
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module({} transforms, on {})", self.transforms.len(), self.backend.name())
    }
}
