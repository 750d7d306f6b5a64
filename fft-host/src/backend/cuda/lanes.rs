//! Large copies between the host's ordinary memory and the GPU.
//!
//! The driver stages such a copy on one thread, which is several times slower than the bus. Here several threads each
//! take pieces through pinned memory and a stream of their own, so they overlap each other and the GPU's work.

use super::context::Context;
use super::driver::{self, Handle};
use super::streams;
use crate::backend::{LANES, PIECE_BYTES, side_by_side};
use crate::error::Result;
use cust::stream::StreamFlags;
use std::sync::{Mutex, PoisonError};

struct Lane {
    pinned: usize,
    stream: Handle,
}

/// Each is made when it is first needed.
#[derive(Default)]
pub struct Lanes([Mutex<Option<Lane>>; LANES]);

impl Lane {
    fn new() -> Result<Self> {
        let mut pinned = 0;
        // SAFETY: the pointer is to a local.
        unsafe { driver::cuMemHostAlloc(&mut pinned, PIECE_BYTES, 0) }.or_failed_to("pin host memory")?;
        Ok(Self { pinned, stream: streams::create(StreamFlags::NON_BLOCKING)? })
    }

    /// # Safety
    ///
    /// As for [`Lanes::copy`], with no more bytes than a piece has.
    unsafe fn copy(&self, address: u64, host: *mut u8, bytes: usize, is_upload: bool) -> Result<()> {
        let pinned = self.pinned as *mut u8;
        // SAFETY: the caller vouches for both ranges, and the lane is this thread's until the copy has ended.
        unsafe {
            if is_upload {
                pinned.copy_from_nonoverlapping(host, bytes);
                driver::cuMemcpyHtoDAsync_v2(address, pinned, bytes, self.stream).or_failed_to("copy to the GPU")?;
            } else {
                driver::cuMemcpyDtoHAsync_v2(pinned, address, bytes, self.stream).or_failed_to("copy from the GPU")?;
            }
            driver::cuStreamSynchronize(self.stream).or_failed_to("finish a copy")?;
            if !is_upload {
                host.copy_from_nonoverlapping(pinned, bytes);
            }
        }
        Ok(())
    }
}

impl Lanes {
    /// Copies at once, whatever work is queued, and waits for that.
    ///
    /// # Safety
    ///
    /// Both ranges must be live, and nothing else may be using them.
    pub unsafe fn copy(
        &self,
        context: &Context,
        address: u64,
        host: usize,
        bytes: usize,
        is_upload: bool,
    ) -> Result<()> {
        let piece = |&start: &usize| {
            let _entered = context.enter_relaxed()?;
            let free = self.0.iter().find_map(|lane| lane.try_lock().ok());
            let own = || self.0[(host + start) / PIECE_BYTES % LANES].lock().unwrap_or_else(PoisonError::into_inner);
            let mut place = free.unwrap_or_else(own);
            let lane = place.take().map_or_else(Lane::new, Ok)?;
            let bytes = PIECE_BYTES.min(bytes - start);
            // SAFETY: the piece is within the ranges, and no other overlaps it.
            unsafe { place.insert(lane).copy(address + start as u64, (host + start) as *mut u8, bytes, is_upload) }
        };
        side_by_side(&Vec::from_iter((0..bytes).step_by(PIECE_BYTES)), LANES, piece)?.into_iter().collect()
    }

    /// The context must be current.
    pub fn destroy(&mut self) {
        for Lane { pinned, stream } in self.0.iter_mut().filter_map(|lane| lane.get_mut().ok()?.take()) {
            // SAFETY: both are the lane's, and its copies have ended.
            let _ = unsafe { [driver::cuMemFreeHost(pinned), driver::cuStreamDestroy_v2(stream)] };
        }
    }
}
