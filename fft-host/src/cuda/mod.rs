//! A GPU, through `cust`.

mod code_cache;
mod driver;
mod kernel;
mod module;

use crate::backend::{Backend, Hooks, LoadedKernel, LoadedModule, Place};
use crate::catalogue::Implementation;
use crate::error::{Error, Result};
use crate::profile::Profile;
use cust::context::{Context, CurrentContext};
use cust::device::Device;
use cust::stream::{Stream, StreamFlags};
use cust::sys::{self, CUdevice_attribute as Attribute};
use fft_common::Program;
use std::mem::ManuallyDrop;
use std::{ptr, sync::Arc};

pub struct Gpu {
    ordinal: usize,
    name: String,
    profile: Profile,
    context: Context,
}

/// The outcome of a driver call.
trait Outcome<T> {
    /// An error that says what could not be done.
    fn or_failed_to(self, action: &'static str) -> Result<T>;
}

impl<T> Outcome<T> for cust::error::CudaResult<T> {
    fn or_failed_to(self, action: &'static str) -> Result<T> {
        self.map_err(|_| driver::error(action))
    }
}

impl Outcome<()> for sys::CUresult {
    fn or_failed_to(self, action: &'static str) -> Result<()> {
        if self == sys::CUresult::CUDA_SUCCESS { Ok(()) } else { Err(driver::error(action)) }
    }
}

/// Puts back, when dropped, the context that the thread had when this was made.
struct Restore(sys::CUcontext);

impl Restore {
    fn current() -> Result<Self> {
        let mut context = ptr::null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { sys::cuCtxGetCurrent(&mut context) }.or_failed_to("read the current context")?;
        Ok(Self(context))
    }
}

impl Drop for Restore {
    fn drop(&mut self) {
        // SAFETY: the context was current a moment ago, or is null.
        unsafe { sys::cuCtxSetCurrent(self.0) };
    }
}

/// A stream as `cust`'s type, which has no constructor for foreign ones.
fn borrow_stream(raw: usize) -> ManuallyDrop<Stream> {
    // SAFETY: `Stream` is one `CUstream` (the sizes are checked), and is never dropped here.
    ManuallyDrop::new(unsafe { std::mem::transmute::<usize, Stream>(raw) })
}

impl Gpu {
    pub fn open(ordinal: usize) -> Result<Self> {
        let no_gpu = |cause: String| Error::NoGpu { cause };
        if let Some(cause) = driver::absence() {
            return Err(no_gpu(cause));
        }
        cust::init(cust::CudaFlags::empty()).or_failed_to("start").map_err(|error| no_gpu(error.to_string()))?;
        let count = Device::num_devices().or_failed_to("count the GPUs")?;
        if ordinal >= count as usize {
            return Err(no_gpu(format!("there is no cuda:{ordinal}, as the driver sees {count}")));
        }
        let device = Device::get_device(ordinal as u32).or_failed_to("find the GPU")?;
        let attribute = |attribute: Attribute| {
            let mut value = 0;
            // SAFETY: the pointer is to a local.
            unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, device.as_raw()) }
                .or_failed_to("describe the GPU")?;
            Ok(value as u32)
        };
        let sm = 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let profile = Profile {
            multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            shared_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            l2_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?.into(),
            ..Profile::for_sm(sm).map_err(|error| no_gpu(error.to_string()))?
        };
        let (name, _restore) = (device.name().or_failed_to("name the GPU")?, Restore::current()?);
        Ok(Self { ordinal, name, profile, context: Context::new(device).or_failed_to("open the primary context")? })
    }

    /// Makes the primary context current until the result is dropped.
    fn enter(&self) -> Result<Option<Restore>> {
        let restore = Restore::current()?;
        if restore.0 == self.context.as_raw() {
            std::mem::forget(restore);
            return Ok(None);
        }
        // SAFETY: `self` keeps the context alive.
        unsafe { sys::cuCtxSetCurrent(self.context.as_raw()) }.or_failed_to("enter the primary context")?;
        Ok(Some(restore))
    }

    /// Makes one driver call in the primary context.
    fn call<T, R: Outcome<T>>(&self, action: &'static str, call: impl FnOnce() -> R) -> Result<T> {
        let _restore = self.enter()?;
        call().or_failed_to(action)
    }
}

impl Backend for Gpu {
    fn place(&self) -> Place {
        Some(self.ordinal)
    }

    fn name(&self) -> String {
        self.name.clone()
    }

    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        let mut address = 0;
        if isize::try_from(bytes).is_err() {
            return Ok(None);
        }
        // SAFETY: the pointer is to a local.
        match self.call("allocate memory", || unsafe { sys::cuMemAlloc_v2(&mut address, bytes) }) {
            Err(Error::Driver { code: driver::OUT_OF_MEMORY, .. }) => Ok(None),
            outcome => outcome.map(|()| Some(address)),
        }
    }

    unsafe fn free(&self, address: u64, _: usize) {
        // Queued work may still use the memory. If either call fails the context is lost, and the memory with it.
        let _ = self.call("finish its work", CurrentContext::synchronize);
        // SAFETY: the caller gives up the allocation.
        let _ = self.call("free memory", || unsafe { sys::cuMemFree_v2(address) });
    }

    unsafe fn upload(&self, address: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        unsafe {
            self.call("copy to the GPU", || sys::cuMemcpyHtoD_v2(address, bytes.as_ptr().cast(), bytes.len()))?;
            self.synchronize(0)
        }
    }

    unsafe fn download(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        self.call("copy from the GPU", || unsafe {
            sys::cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), address, bytes.len())
        })
    }

    unsafe fn zero(&self, address: u64, bytes: usize, stream: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range and the stream.
        self.call("clear memory", || unsafe { sys::cuMemsetD8Async(address, 0, bytes, stream as sys::CUstream) })
    }

    fn create_stream(&self) -> Result<usize> {
        let stream = self.call("create a stream", || Stream::new(StreamFlags::DEFAULT, None))?;
        Ok(ManuallyDrop::new(stream).as_inner() as usize)
    }

    unsafe fn destroy_stream(&self, stream: usize) {
        let _restore = self.enter();
        drop(ManuallyDrop::into_inner(borrow_stream(stream)));
    }

    unsafe fn synchronize(&self, stream: usize) -> Result<()> {
        self.call("finish a stream's work", || borrow_stream(stream).synchronize())
    }

    unsafe fn is_capturing(&self, stream: usize) -> Result<bool> {
        let mut status = 0u32;
        // SAFETY: the caller vouches for the stream, and the pointer is to a local of the status's size.
        self.call("ask after a stream", || unsafe { sys::cuStreamIsCapturing(stream as _, (&raw mut status).cast()) })?;
        Ok(status != 0)
    }

    fn load(self: Arc<Self>, program: &Program, hooks: Option<&Hooks>) -> Result<Box<dyn LoadedKernel>> {
        self.profile.check_fits(program)?;
        Ok(Box::new(kernel::GpuKernel::new(&self, program, hooks.map(|hooks| &hooks.code))?))
    }

    fn load_module(
        self: Arc<Self>,
        ptx: &str,
        options: &[(u32, usize)],
        _: &[Implementation],
    ) -> Result<Arc<dyn LoadedModule>> {
        Ok(Arc::new(module::GpuModule::new(self, ptx, options)?))
    }
}
