//! Compiles, loads and launches one kernel.

use super::code_cache::CodeCache;
use super::{Gpu, Outcome, borrow_stream, driver};
use crate::backend::{Bounds, LoadedKernel};
use crate::error::Result;
use crate::link::{self, splice::HookCode};
use crate::profile::PORTABLE_CLUSTER;
use cust::context::CurrentContext;
use cust::sys::{self, CUfunction_attribute as Attribute};
use cust::{function::Function, link::Linker, module::Module};
use fft_common::{Arguments, Program};
use std::{mem::ManuallyDrop, sync::Arc};

pub struct GpuKernel {
    gpu: Arc<Gpu>,
    /// Borrows from `module`.
    function: Function<'static>,
    module: ManuallyDrop<Module>,
    threads: u32,
    shared_bytes: u32,
}

impl GpuKernel {
    pub fn new(gpu: Arc<Gpu>, program: &Program, hooks: Option<&HookCode>) -> Result<Self> {
        let _restore = gpu.enter()?;
        let module = module(program, hooks)?;
        let function = module.get_function(link::ENTRY).or_failed_to("find a kernel")?;
        // SAFETY: the function is live, and is kept only beside its module, which is a handle and may move.
        let function = unsafe {
            let attribute = Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            sys::cuFuncSetAttribute(function.to_raw(), attribute, program.shared_bytes as i32)
                .or_failed_to("reserve shared memory")?;
            if program.cluster > PORTABLE_CLUSTER {
                driver::allow_large_clusters(function.to_raw().cast())?;
            }
            std::mem::transmute::<Function<'_>, Function<'static>>(function)
        };
        Ok(Self {
            gpu,
            function,
            module: ManuallyDrop::new(module),
            threads: program.threads,
            shared_bytes: program.shared_bytes,
        })
    }
}

/// The program's machine code: from the disk if it is there, else by way of PTX and the driver's compiler.
fn module(program: &Program, hooks: Option<&HookCode>) -> Result<Module> {
    let driver = cust::CudaApiVersion::get().or_failed_to("give its version")?;
    let driver = [driver.major(), driver.minor()];
    let (cache, key) = (CodeCache::for_user(), CodeCache::key(program, hooks, driver));
    if let Some(module) = cache.as_ref().and_then(|cache| Module::from_cubin(cache.read(key)?, &[]).ok()) {
        return Ok(module);
    }
    let mut linker = Linker::new().or_failed_to("start its compiler")?;
    let ptx = link::link(program)?;
    let ptx = if driver < link::NEWER_DRIVER { link::for_older_driver(&ptx) } else { ptx };
    linker
        .add_ptx(hooks.map(|hooks| hooks.splice(&ptx)).transpose()?.unwrap_or(ptx) + "\0")
        .or_failed_to("compile a kernel")?;
    let cubin = linker.complete().or_failed_to("compile a kernel")?;
    if let Some(cache) = cache {
        // A cache that cannot be written only costs time.
        let _ = cache.write(key, &cubin);
    }
    Module::from_cubin(cubin, &[]).or_failed_to("load a kernel")
}

impl LoadedKernel for GpuKernel {
    unsafe fn launch(&self, blocks: u32, arguments: &Arguments, _: &Bounds, stream: usize) -> Result<()> {
        let parameters = [std::ptr::from_ref(arguments).cast_mut().cast()];
        // SAFETY: the kernel takes one `Arguments`, and the caller vouches for what they point to and for the stream.
        self.gpu.call("launch a kernel", || unsafe {
            borrow_stream(stream).launch(&self.function, blocks, self.threads, self.shared_bytes, &parameters)
        })
    }
}

impl Drop for GpuKernel {
    fn drop(&mut self) {
        let _restore = self.gpu.enter();
        // The kernel may still be queued. If waiting fails, the context is lost and nothing is running.
        let _ = CurrentContext::synchronize();
        // SAFETY: the module is not used again.
        unsafe { ManuallyDrop::drop(&mut self.module) };
    }
}
