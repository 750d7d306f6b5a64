//! Streams, and what is known of their captures. The context must be current.

use super::driver::{self, Handle, Pointer};
use crate::error::Result;
use cust::stream::StreamFlags;
use std::ptr::null_mut;
use std::sync::{Arc, Weak};

pub fn create(flags: StreamFlags) -> Result<Handle> {
    let mut stream = 0;
    // SAFETY: the pointer is to a local.
    unsafe { driver::cuStreamCreateWithPriority(&mut stream, flags.bits(), 0) }.or_failed_to("create a stream")?;
    Ok(stream)
}

/// # Safety
///
/// The stream must be live.
pub unsafe fn is_capturing(stream: Handle) -> Result<bool> {
    let mut status = 0;
    // SAFETY: the caller vouches for the stream, and the pointer is to a local.
    unsafe { driver::cuStreamIsCapturing(stream, &mut status) }.or_failed_to("ask after a stream")?;
    Ok(status != 0)
}

/// A reference that dangles once the graph that the stream is capturing, its copies and their launches are all gone.
///
/// # Safety
///
/// The stream must be live and capturing.
pub unsafe fn graph_lifetime(stream: Handle) -> Result<Weak<()>> {
    const NO_DESTRUCTOR_SYNC: u32 = 1;
    unsafe extern "system" fn release(token: Pointer) {
        // SAFETY: the driver gives back, once, the pointer that `into_raw` made.
        drop(unsafe { Arc::from_raw(token.cast::<()>()) });
    }
    let mut status = 0;
    let mut graph = 0;
    let mut object = 0;
    let token = Arc::new(());
    let lifetime = Arc::downgrade(&token);
    // SAFETY: the caller vouches for the stream, and the pointers are to locals. The object owns the token.
    unsafe {
        driver::cuStreamGetCaptureInfo_v2(stream, &mut status, null_mut(), &mut graph, null_mut(), null_mut())
            .or_failed_to("find the graph that is being captured")?;
        let token = Arc::into_raw(token).cast_mut().cast();
        driver::cuUserObjectCreate(&mut object, token, release, 1, NO_DESTRUCTOR_SYNC).or_failed_to("watch a graph")?;
        let retained = driver::cuGraphRetainUserObject(graph, object, 1, 0);
        let _ = driver::cuUserObjectRelease(object, 1);
        retained.or_failed_to("watch a graph")?;
    }
    Ok(lifetime)
}
