//! A GPU's primary context, entered for one call at a time.

use super::driver::{self, Code, Handle};
use super::for_cust::through_cust;
use crate::error::Result;
use cust::device::Device;

pub struct Context(cust::context::Context);

/// Puts back, when dropped, the context that the thread had when this was made.
pub struct Restore(Handle);

impl Restore {
    fn current() -> Result<Self> {
        let mut context = 0;
        // SAFETY: the pointer is to a local.
        unsafe { driver::cuCtxGetCurrent(&mut context) }.or_failed_to("read the current context")?;
        Ok(Self(context))
    }
}

impl Drop for Restore {
    fn drop(&mut self) {
        // SAFETY: the context was current a moment ago, or is null.
        let _ = unsafe { driver::cuCtxSetCurrent(self.0) };
    }
}

/// While this lives, the thread may allocate and wait without ending the capture of a graph that it takes no part in.
pub struct Relaxed(u32);

impl Relaxed {
    fn new() -> Self {
        let mut mode = cust::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED as u32;
        // SAFETY: the pointer is to a local.
        let _ = unsafe { driver::cuThreadExchangeStreamCaptureMode(&mut mode) };
        Self(mode)
    }
}

impl Drop for Relaxed {
    fn drop(&mut self) {
        // SAFETY: the pointer is to the mode that the thread had.
        let _ = unsafe { driver::cuThreadExchangeStreamCaptureMode(&mut self.0) };
    }
}

impl Context {
    pub fn new(device: Device) -> Result<Self> {
        let _restore = Restore::current()?;
        through_cust("open the primary context", || cust::context::Context::new(device)).map(Self)
    }

    /// Makes the context current until the result is dropped.
    #[inline]
    pub fn enter(&self) -> Result<Option<Restore>> {
        let restore = Restore::current()?;
        let own = self.0.as_raw() as Handle;
        if restore.0 == own {
            std::mem::forget(restore);
            return Ok(None);
        }
        // SAFETY: `self` keeps the context alive.
        unsafe { driver::cuCtxSetCurrent(own) }.or_failed_to("enter the primary context")?;
        Ok(Some(restore))
    }

    /// The same for calls that are no part of any graph.
    pub fn enter_relaxed(&self) -> Result<(Relaxed, Option<Restore>)> {
        let restore = self.enter()?;
        Ok((Relaxed::new(), restore))
    }

    /// Makes one such call.
    pub fn call(&self, action: &'static str, call: impl FnOnce() -> Code) -> Result<()> {
        let _entered = self.enter_relaxed()?;
        call().or_failed_to(action)
    }
}
