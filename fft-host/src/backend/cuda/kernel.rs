//! Compiles, loads and launches one kernel.

use super::code_cache::CodeCache;
use super::module::{GpuFunction, GpuModule};
use super::{Gpu, compiler};
use crate::backend::Launch;
use crate::backend::{Bounds, Grid, LoadedFunction, LoadedKernel};
use crate::error::{Explain, Result};
use fft_common::{Arguments, Program};
use fft_planner::PORTABLE_CLUSTER;
use fft_ptx::{Dialect, Source, splice::HookCode};
use std::sync::Arc;

pub struct GpuKernel {
    function: GpuFunction,
}

impl GpuKernel {
    pub fn new(gpu: &Arc<Gpu>, program: &Program, hooks: Option<&HookCode>) -> Result<Self> {
        let function = GpuFunction::new(Arc::new(module(gpu, program, hooks)?), fft_ptx::ENTRY)?;
        if program.cluster > PORTABLE_CLUSTER {
            function.allow_large_clusters()?;
        }
        Ok(Self { function })
    }
}

/// The program's machine code: from the disk if it is there, else by way of PTX and the driver's compiler.
fn module(gpu: &Arc<Gpu>, program: &Program, hooks: Option<&HookCode>) -> Result<GpuModule> {
    let driver = gpu.card.driver_version;
    let source = Source { program, hooks, dialect: Dialect::of_driver(driver) };
    let key = CodeCache::key(&source, driver);
    let cache = CodeCache::for_user();
    let load = |cubin: &[u8]| GpuModule::new(Arc::clone(gpu), cubin, &[]);
    if let Some(module) = cache.as_ref().and_then(|cache| load(&cache.read(key)?).ok()) {
        return Ok(module);
    }
    let ptx = source.ptx().explained()?;
    let cubin = gpu.context.enter_relaxed().and_then(|_entered| compiler::compile(ptx))?;
    if let Some(cache) = cache {
        // A cache that cannot be written only costs time.
        let _ = cache.write(key, &cubin);
    }
    load(&cubin)
}

impl LoadedKernel for GpuKernel {
    unsafe fn launch(&self, grid: Grid, arguments: &Arguments, _: &Bounds, stream: usize) -> Result<()> {
        let launch = Launch::new([grid.blocks, 1, 1], [grid.threads, 1, 1]).shared_bytes(grid.shared_bytes as usize);
        // SAFETY: the kernel takes one `Arguments`, and the caller vouches for what they point to and for the stream.
        unsafe { self.function.launch(&launch, &[std::ptr::from_ref(arguments).cast_mut().cast()], None, stream) }
    }
}
