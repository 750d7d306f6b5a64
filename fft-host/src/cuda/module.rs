//! Code on a GPU: ours, or a user's PTX. `cust`'s own wrappers lack newer options and targets, and cannot return the
//! logs.

use super::{Gpu, Outcome, driver};
use crate::backend::{LoadedFunction, LoadedModule, Resources};
use crate::error::{Error, Result};
use crate::module::{Caching, Launch};
use cust::context::CurrentContext;
use cust::sys::{self, CUfunction_attribute as Attribute};
use fft_kernels::device::Thread;
use std::ffi::{CStr, CString, c_void};
use std::{ptr, sync::Arc, time::Duration};

const LOG_BYTES: usize = 64 << 10;

pub struct GpuModule {
    gpu: Arc<Gpu>,
    raw: usize,
    wall_time: Duration,
    log: String,
}

pub struct GpuFunction {
    module: Arc<GpuModule>,
    pub raw: usize,
    resources: Resources,
}

impl GpuModule {
    /// The PTX must have no zero byte.
    pub fn new(gpu: Arc<Gpu>, ptx: &str, options: &[(u32, usize)]) -> Result<Self> {
        let (mut logs, text, mut raw) =
            ([(); 2].map(|()| vec![0u8; LOG_BYTES + 1]), format!("{ptx}\0"), ptr::null_mut());
        let [info, errors] = logs.each_mut().map(|log| log.as_mut_ptr() as usize);
        // The wall time comes back in place of its value.
        let reports = [(2, 0), (3, info), (4, LOG_BYTES), (5, errors), (6, LOG_BYTES)];
        let (mut numbers, mut values): (Vec<u32>, Vec<usize>) = reports.iter().chain(options).copied().unzip();
        // SAFETY: the text ends in a zero, the two lists are equally long, and the logs are as large as they say.
        let outcome = gpu.call("compile PTX", || unsafe {
            let (count, numbers, values) =
                (numbers.len() as u32, numbers.as_mut_ptr().cast(), values.as_mut_ptr().cast());
            sys::cuModuleLoadDataEx(&mut raw, text.as_ptr().cast(), count, numbers, values)
        });
        let [log, errors] =
            logs.map(|log| CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().into_owned());
        if let Err(Error::Driver { code, message, .. }) = outcome {
            return Err(Error::Compile { code, message, log: errors });
        }
        let wall_time = Duration::try_from_secs_f32(f32::from_bits(values[0] as u32) / 1e3).unwrap_or_default();
        outcome.map(|()| Self { gpu, raw: raw as usize, wall_time, log })
    }

    /// Loads machine code that the driver made.
    pub fn from_cubin(gpu: &Arc<Gpu>, cubin: &[u8]) -> Result<Self> {
        let mut raw = ptr::null_mut();
        // SAFETY: the image is whole, there are no options, and the pointer is to a local.
        gpu.call("load a kernel", || unsafe {
            sys::cuModuleLoadDataEx(&mut raw, cubin.as_ptr().cast(), 0, ptr::null_mut(), ptr::null_mut())
        })?;
        Ok(Self { gpu: Arc::clone(gpu), raw: raw as usize, wall_time: Duration::ZERO, log: String::new() })
    }

    /// Looks a name up with `find`.
    fn find(&self, what: &'static str, name: &str, find: impl FnOnce(&CStr) -> sys::CUresult) -> Result<()> {
        let missing = || Error::NoSymbol { what, name: name.into() };
        let text = CString::new(name).map_err(|_| missing())?;
        match self.gpu.call("find a symbol", || find(&text)) {
            Err(Error::Driver { code: driver::NOT_FOUND, .. }) => Err(missing()),
            outcome => outcome,
        }
    }
}

impl LoadedModule for GpuModule {
    fn report(&self) -> (Duration, &str) {
        (self.wall_time, &self.log)
    }

    fn function(self: Arc<Self>, name: &str) -> Result<Arc<dyn LoadedFunction>> {
        Ok(Arc::new(GpuFunction::new(self, name)?))
    }

    fn global(&self, name: &str) -> Result<(u64, usize)> {
        let (mut address, mut bytes) = (0, 0);
        // SAFETY: the module is live, and the pointers are to locals and a C string.
        self.find("global", name, |name| unsafe {
            sys::cuModuleGetGlobal_v2(&mut address, &mut bytes, self.raw as _, name.as_ptr())
        })?;
        Ok((address, bytes))
    }
}

impl Drop for GpuModule {
    fn drop(&mut self) {
        // Its kernels may still be queued. If either call fails the context is lost, and the module with it.
        let _restore = self.gpu.enter();
        let _ = CurrentContext::synchronize();
        // SAFETY: nothing else has the module.
        let _ = unsafe { sys::cuModuleUnload(self.raw as _) }.or_failed_to("unload a module");
    }
}

impl GpuFunction {
    /// Finds a kernel, and lets it have all the shared memory that there is.
    pub fn new(module: Arc<GpuModule>, name: &str) -> Result<Self> {
        let mut raw = ptr::null_mut();
        // SAFETY: the module is live, and the pointers are to a local and a C string.
        module.find("kernel", name, |name| unsafe {
            sys::cuModuleGetFunction(&mut raw, module.raw as _, name.as_ptr())
        })?;
        let get = |attribute: Attribute| {
            let mut value = 0;
            // SAFETY: the function is live, and the pointer is to a local.
            module.gpu.call("describe a kernel", || unsafe { sys::cuFuncGetAttribute(&mut value, attribute, raw) })?;
            Ok(value as u32)
        };
        let room = module.gpu.profile.shared_bytes.saturating_sub(get(Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?);
        let resources = Resources {
            registers: get(Attribute::CU_FUNC_ATTRIBUTE_NUM_REGS)?,
            most_threads: get(Attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            most_shared_bytes: room as usize,
        };
        // SAFETY: the function is live.
        module.gpu.call("reserve shared memory", || unsafe {
            sys::cuFuncSetAttribute(raw, Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, room as i32)
        })?;
        Ok(Self { module, raw: raw as usize, resources })
    }
}

impl LoadedFunction for GpuFunction {
    fn resources(&self) -> Resources {
        self.resources
    }

    fn active_blocks(&self, threads: u32, shared_bytes: usize, caching: Caching) -> Result<u32> {
        let (mut blocks, flags) = (0, u32::from(caching == Caching::Kept));
        // SAFETY: the function is live, and the pointer is to a local.
        self.module.gpu.call("work out an occupancy", || unsafe {
            sys::cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
                &mut blocks,
                self.raw as _,
                threads as i32,
                shared_bytes,
                flags,
            )
        })?;
        Ok(blocks as u32)
    }

    unsafe fn launch(
        &self,
        launch: &Launch,
        parameters: &[*mut c_void],
        _: Option<&dyn Fn(&Thread)>,
        stream: usize,
    ) -> Result<()> {
        let Launch { grid: [x, y, z], block: [columns, rows, planes], shared_bytes } = *launch;
        let (function, shared_bytes, parameters) = (self.raw as _, shared_bytes as u32, parameters.as_ptr().cast_mut());
        // SAFETY: the function is live, and the caller vouches for the rest.
        self.module.gpu.call("launch a kernel", || unsafe {
            sys::cuLaunchKernel(
                function,
                x,
                y,
                z,
                columns,
                rows,
                planes,
                shared_bytes,
                stream as _,
                parameters,
                ptr::null_mut(),
            )
        })
    }
}
