//! Compiles, loads and launches one kernel.

use super::code_cache::CodeCache;
use super::module::{GpuFunction, GpuModule};
use super::{Gpu, compiler};
use crate::backend::{Bounds, LoadedFunction, LoadedKernel};
use crate::error::Result;
use crate::link::{self, splice::HookCode};
use crate::module::Launch;
use crate::profile::PORTABLE_CLUSTER;
use fft_common::{Arguments, Program};
use std::sync::Arc;

pub struct GpuKernel {
    function: GpuFunction,
    threads: u32,
    shared_bytes: usize,
}

impl GpuKernel {
    pub fn new(gpu: &Arc<Gpu>, program: &Program, hooks: Option<&HookCode>) -> Result<Self> {
        let function = GpuFunction::new(Arc::new(module(gpu, program, hooks)?), link::ENTRY)?;
        if program.cluster > PORTABLE_CLUSTER {
            function.allow_large_clusters()?;
        }
        Ok(Self { function, threads: program.threads, shared_bytes: program.shared_bytes as usize })
    }
}

/// The program's machine code: from the disk if it is there, else by way of PTX and the driver's compiler.
fn module(gpu: &Arc<Gpu>, program: &Program, hooks: Option<&HookCode>) -> Result<GpuModule> {
    let driver = gpu.card.driver_version;
    let (cache, key) = (CodeCache::for_user(), CodeCache::key(program, hooks, driver));
    let load = |cubin: &[u8]| GpuModule::new(Arc::clone(gpu), cubin, &[]);
    if let Some(module) = cache.as_ref().and_then(|cache| load(&cache.read(key)?).ok()) {
        return Ok(module);
    }
    let ptx = link::link(program)?;
    let ptx = if driver < link::NEWER_DRIVER { link::for_older_driver(&ptx) } else { ptx };
    let ptx = hooks.map(|hooks| hooks.splice(&ptx)).transpose()?.unwrap_or(ptx);
    let cubin = gpu.context.enter_relaxed().and_then(|_entered| compiler::compile(ptx))?;
    if let Some(cache) = cache {
        // A cache that cannot be written only costs time.
        let _ = cache.write(key, &cubin);
    }
    load(&cubin)
}

impl LoadedKernel for GpuKernel {
    unsafe fn launch(&self, blocks: u32, arguments: &Arguments, _: &Bounds, stream: usize) -> Result<()> {
        let launch = Launch { grid: [blocks, 1, 1], block: [self.threads, 1, 1], shared_bytes: self.shared_bytes };
        // SAFETY: the kernel takes one `Arguments`, and the caller vouches for what they point to and for the stream.
        unsafe { self.function.launch(&launch, &[std::ptr::from_ref(arguments).cast_mut().cast()], None, stream) }
    }
}
