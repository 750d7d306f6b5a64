//! A stand-in for `libcuda.so.1`, with which the host's use of the driver is tested without a GPU. Its memory is the
//! host's, and its kernels do nothing. Tests compile this file with `rustc`, and set it up by the environment.
//!
//! | Variable | Holds |
//! |---|---|
//! | `FAKE_GPUS` | Each GPU's sm, with commas between; one of 0 is an sm_90 that another process has taken |
//! | `FAKE_NAME`, `FAKE_VERSION` | Their name, and the driver's version |
//! | `FAKE_INIT`, `FAKE_COMPILE` | The code with which starting or compiling ends |
//! | `FAKE_BUSY` | 1 if no stream's work ever ends |
#![allow(non_snake_case, unsafe_op_in_unsafe_fn)]

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};

unsafe extern "C" {
    fn calloc(count: usize, bytes: usize) -> *mut c_void;
}

thread_local! {
    /// One more than the current GPU's ordinal.
    static CONTEXT: Cell<usize> = const { Cell::new(0) };
    static ERROR_LOG: Cell<*mut u8> = const { Cell::new(std::ptr::null_mut()) };
}

fn setting(name: &str, default: &str) -> String {
    std::env::var(name).unwrap_or(default.into())
}

fn number(name: &str, default: &str) -> u32 {
    setting(name, default).parse().unwrap()
}

fn gpus() -> Vec<u32> {
    setting("FAKE_GPUS", "90").split(',').map(|sm| sm.parse().unwrap()).collect()
}

fn new_handle() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
    NEXT.fetch_add(16, Ordering::Relaxed)
}

unsafe fn write_text(to: *mut u8, text: &str) {
    to.copy_from(format!("{text}\0").as_ptr(), text.len() + 1);
}

/// Functions that succeed unless their body returns.
macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> u32 {
            $body;
            0
        }
    )*};
}

macro_rules! succeed {
    ($($name:ident)*) => { functions!($($name() {})*); };
}

macro_rules! create {
    ($($name:ident)*) => { functions!($($name(handle: *mut usize) { *handle = new_handle() })*); };
}

succeed!(cuDevicePrimaryCtxRelease_v2 cuThreadExchangeStreamCaptureMode cuLinkDestroy cuModuleUnload cuFuncSetAttribute);
succeed!(cuLaunchKernel cuMemPoolSetAttribute cuMemPoolTrimTo cuMemPoolDestroy cuMemFreeAsync cuMemFree_v2);
succeed!(cuStreamSynchronize cuStreamWaitEvent cuStreamDestroy_v2 cuMemFreeHost);
succeed!(cuDevicePrimaryCtxSetFlags_v2 cuEventRecord cuEventQuery cuEventDestroy_v2);
create!(cuModuleLoadDataEx cuModuleGetFunction cuMemPoolCreate cuStreamCreateWithPriority cuEventCreate);

functions! {
    cuInit() {
        if let code @ 1.. = number("FAKE_INIT", "0") {
            return code;
        }
    }
    cuStreamQuery() {
        if number("FAKE_BUSY", "0") == 1 {
            return 600;
        }
    }
    cuDriverGetVersion(version: *mut u32) { *version = number("FAKE_VERSION", "13000") }
    cuGetErrorString(_code: u32, text: *mut *const c_char) { *text = c"fake failure".as_ptr() }
    cuDeviceTotalMem_v2(bytes: *mut usize) { *bytes = 8 << 30 }
    cuDeviceGetCount(count: *mut u32) { *count = gpus().len() as u32 }
    cuDeviceGet(device: *mut u32, ordinal: u32) { *device = ordinal }
    cuDeviceGetName(name: *mut u8) { write_text(name, &setting("FAKE_NAME", "NVIDIA H100 80GB HBM3")) }
    cuDeviceGetAttribute(value: *mut u32, attribute: u32, device: u32) {
        let sm = Some(gpus()[device as usize]).filter(|&sm| sm != 0).unwrap_or(90);
        let known = [(16, 132), (38, 50 << 20), (75, sm / 10), (76, sm % 10), (97, 227 << 10), (115, 1)];
        *value = known.iter().find(|known| known.0 == attribute).map_or(0, |known| known.1);
    }
    cuDevicePrimaryCtxRetain(context: *mut usize, device: u32) {
        if gpus()[device as usize] == 0 {
            return 46;
        }
        *context = device as usize + 1;
    }
    cuCtxGetCurrent(context: *mut usize) { *context = CONTEXT.get() }
    cuCtxSetCurrent(context: usize) { CONTEXT.set(context) }
    cuCtxGetDevice(device: *mut u32) {
        let Some(ordinal) = CONTEXT.get().checked_sub(1) else { return 201 };
        *device = ordinal as u32;
    }
    cuLinkCreate_v2(count: u32, options: *const u32, values: *const *mut u8, state: *mut usize) {
        (0..count as usize).filter(|&at| *options.add(at) == 5).for_each(|at| ERROR_LOG.set(*values.add(at)));
        *state = new_handle();
    }
    cuLinkAddData_v2() {
        if let code @ 1.. = number("FAKE_COMPILE", "0") {
            write_text(ERROR_LOG.get(), "ptxas fatal: the fake compiler's log");
            return code;
        }
    }
    cuLinkComplete(_state: usize, cubin: *mut *const c_char, size: *mut usize) { (*cubin, *size) = (c"code".as_ptr(), 4) }
    cuFuncGetAttribute(value: *mut u32, attribute: u32) { *value = if attribute == 0 { 1024 } else { 0 } }
    cuMemAllocFromPoolAsync(address: *mut usize, bytes: usize) {
        *address = (calloc(1, bytes + 256) as usize).next_multiple_of(256);
    }
    cuMemAlloc_v2(address: *mut usize, bytes: usize) { let _ = cuMemAllocFromPoolAsync(address, bytes); }
    cuMemHostAlloc(address: *mut usize, bytes: usize) { let _ = cuMemAllocFromPoolAsync(address, bytes); }
    cuMemcpyHtoD_v2(to: *mut u8, from: *const u8, bytes: usize) { to.copy_from(from, bytes) }
    cuMemcpyHtoDAsync_v2(to: *mut u8, from: *const u8, bytes: usize) { to.copy_from(from, bytes) }
    cuMemcpyDtoHAsync_v2(to: *mut u8, from: *const u8, bytes: usize) { to.copy_from(from, bytes) }
    cuMemsetD8Async(to: *mut u8, byte: u8, bytes: usize) { to.write_bytes(byte, bytes) }
    cuStreamIsCapturing(_stream: usize, status: *mut u32) { *status = 0 }
}
