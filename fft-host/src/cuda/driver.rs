//! The driver functions that `cust` calls, defined here so that a program builds and starts without CUDA.
//!
//! Each forwards to the real driver, which is opened on first use. `cust` reads results as an enum that lacks the
//! codes of newer drivers, so those are passed on as "unknown" and kept for [`error`] to report.
#![allow(non_snake_case)]

use crate::error::Error;
use libloading::Library;
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

const LIBRARY_NAME: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
pub const OUT_OF_MEMORY: u32 = 2;
pub const NOT_FOUND: u32 = 500;
const UNKNOWN: u32 = 999;

// SAFETY: the driver has no initialiser that needs anything of its caller.
static DRIVER: LazyLock<Option<Library>> = LazyLock::new(|| unsafe { Library::new(LIBRARY_NAME) }.ok());

thread_local! {
    /// The code of this thread's last failed call.
    static LAST_FAILURE: Cell<u32> = const { Cell::new(UNKNOWN) };
}

/// Why there is no driver, if there is none.
pub fn absence() -> Option<String> {
    DRIVER.is_none().then(|| format!("the NVIDIA driver ({LIBRARY_NAME}) is not installed"))
}

/// This thread's last failed call, as an error.
pub fn error(action: &'static str) -> Error {
    let (code, mut text) = (LAST_FAILURE.get(), std::ptr::null());
    // SAFETY: the driver writes a pointer to a static string, or leaves it null.
    let message = unsafe {
        cuGetErrorString(code, &mut text);
        if text.is_null() { "unknown error".into() } else { CStr::from_ptr(text).to_string_lossy().into_owned() }
    };
    Error::Driver { action, code, message }
}

/// Lets a kernel have clusters above the portable size. `cust`'s enum lacks the attribute.
///
/// # Safety
///
/// The function must be live.
pub unsafe fn allow_large_clusters(function: Pointer) -> Result<(), Error> {
    const NON_PORTABLE_CLUSTER_SIZE_ALLOWED: c_uint = 14;
    // SAFETY: the caller vouches for the function.
    let code = unsafe { cuFuncSetAttribute(function, NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1) };
    if code == 0 { Ok(()) } else { Err(error("allow a large cluster")) }
}

fn known_to_cust(code: u32) -> u32 {
    if code != 0 {
        LAST_FAILURE.set(code);
    }
    let is_known =
        matches!(code, 0..=8 | 100 | 101 | 200..=202 | 205..=220 | 300..=304 | 400 | 500 | 600 | 700..=705 | 714..=719);
    if is_known { code } else { UNKNOWN }
}

type Pointer = *mut c_void;

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> u32 {
            type Function = unsafe extern "C" fn($($type),*) -> u32;
            static FUNCTION: LazyLock<Option<Function>> = LazyLock::new(|| {
                // SAFETY: this is the function's signature in cuda.h, and the library is never closed.
                unsafe { DRIVER.as_ref()?.get::<Function>(stringify!($name).as_bytes()) }.ok().map(|symbol| *symbol)
            });
            // SAFETY: the caller's arguments go on unchanged.
            known_to_cust(FUNCTION.map_or(NOT_FOUND, |function| unsafe { function($($argument),*) }))
        }

        // Other libraries in the process must find the driver's own function, not this one.
        #[cfg(target_os = "linux")]
        std::arch::global_asm!(concat!(".hidden ", stringify!($name)));
    )*};
}

forward! {
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: Pointer);
    cuGetErrorString(code: u32, text: *mut *const c_char);
    cuDeviceGetCount(count: Pointer);
    cuDeviceGet(device: Pointer, ordinal: c_int);
    cuDeviceGetName(name: Pointer, len: c_int, device: c_int);
    cuDeviceGetAttribute(value: Pointer, attribute: c_uint, device: c_int);
    cuDevicePrimaryCtxRetain(context: Pointer, device: c_int);
    cuDevicePrimaryCtxRelease_v2(device: c_int);
    cuCtxGetCurrent(context: Pointer);
    cuCtxSetCurrent(context: Pointer);
    cuCtxSynchronize();
    cuLinkCreate_v2(count: c_uint, options: Pointer, values: Pointer, state: Pointer);
    cuLinkAddData_v2(state: Pointer, kind: c_uint, data: Pointer, size: usize, name: Pointer, count: c_uint, options: Pointer, values: Pointer);
    cuLinkComplete(state: Pointer, cubin: Pointer, size: Pointer);
    cuLinkDestroy(state: Pointer);
    cuModuleLoadDataEx(module: Pointer, image: Pointer, count: c_uint, options: Pointer, values: Pointer);
    cuModuleGetFunction(function: Pointer, module: Pointer, name: Pointer);
    cuModuleGetGlobal_v2(address: Pointer, bytes: Pointer, module: Pointer, name: Pointer);
    cuFuncGetAttribute(value: Pointer, attribute: c_uint, function: Pointer);
    cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: Pointer, function: Pointer, threads: c_int, shared_bytes: usize, flags: c_uint
    );
    cuModuleUnload(module: Pointer);
    cuFuncSetAttribute(function: Pointer, attribute: c_uint, value: c_int);
    cuLaunchKernel(
        function: Pointer, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
        block_z: c_uint, shared_bytes: c_uint, stream: Pointer, parameters: Pointer, extra: Pointer
    );
    cuMemAlloc_v2(address: Pointer, bytes: usize);
    cuMemFree_v2(address: u64);
    cuMemcpyHtoD_v2(to: u64, from: Pointer, bytes: usize);
    cuMemcpyDtoH_v2(to: Pointer, from: u64, bytes: usize);
    cuMemsetD8Async(to: u64, byte: u8, bytes: usize, stream: Pointer);
    cuStreamCreateWithPriority(stream: Pointer, flags: c_uint, priority: c_int);
    cuStreamSynchronize(stream: Pointer);
    cuStreamIsCapturing(stream: Pointer, status: Pointer);
    cuStreamDestroy_v2(stream: Pointer);
}
