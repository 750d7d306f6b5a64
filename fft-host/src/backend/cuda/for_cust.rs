//! The few driver symbols that our calls of `cust` link to, so that a program needs no toolkit to build and no driver
//! to start.
//!
//! The rest of the program may call them too. For it they only forward, and give the driver's own codes.
#![allow(non_snake_case)]

use super::driver::{self, Code, Handle, Pointer, SUCCESS, UNKNOWN};
use crate::error::Result;
use std::cell::Cell;
use std::ffi::{c_char, c_int, c_uint};

thread_local! {
    /// While ptxfft is inside `cust`, the code of the last call that failed there.
    static OUR_FAILURE: Cell<Option<Code>> = const { Cell::new(None) };
}

/// Makes a call of `cust`'s. It reads codes as an enum that lacks the newer ones, so it sees every failure as unknown,
/// and the error has the real code.
#[inline]
pub fn through_cust<T, E>(action: &'static str, call: impl FnOnce() -> std::result::Result<T, E>) -> Result<T> {
    OUR_FAILURE.set(Some(UNKNOWN));
    let outcome = call();
    let code = OUR_FAILURE.take().unwrap_or(UNKNOWN);
    outcome.map_err(|_| code.error(action))
}

#[inline]
fn pass_on(code: Code) -> Code {
    if code == SUCCESS || OUR_FAILURE.get().is_none() {
        return code;
    }
    OUR_FAILURE.set(Some(code));
    UNKNOWN
}

macro_rules! define {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> Code {
            // SAFETY: the caller's arguments go on unchanged.
            pass_on(unsafe { driver::$name($($argument),*) })
        }

        // Other libraries in the process must find the driver's own function, not this one.
        #[cfg(target_os = "linux")]
        std::arch::global_asm!(concat!(".hidden ", stringify!($name)));
    )*};
}

define! {
    cuInit(flags: c_uint);
    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut c_int, ordinal: c_int);
    cuDeviceGetName(name: *mut c_char, len: c_int, device: c_int);
    cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int);
    cuDevicePrimaryCtxRelease_v2(device: c_int);
    cuCtxSetCurrent(context: Handle);
    cuLaunchKernel(
        function: Handle, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
        block_z: c_uint, shared_bytes: c_uint, stream: Handle, parameters: Pointer, extra: Pointer
    );
}
