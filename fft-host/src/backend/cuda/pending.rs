//! Which queued work may still use a dropped buffer or module. The context must be current, and the thread relaxed.
//!
//! A stream that a `Stream` wraps is known to be live, so an event can be put in it when something is dropped. So is
//! the default stream. Any other may be destroyed at any time, so it gets its event as soon as we are done with it.

use super::driver::{self, Handle, NOT_READY, SUCCESS};
use super::streams::is_capturing;
use cust::event::EventFlags;
use std::collections::VecDeque;

/// The null stream, and `CU_STREAM_LEGACY`.
pub fn is_default(stream: Handle) -> bool {
    stream <= 1
}

#[derive(Default)]
pub struct PendingWork {
    /// A stream is here once for each `Stream` that wraps it.
    streams: Vec<Handle>,
    /// Whether the default stream has had work since its last event.
    pub default_is_unmarked: bool,
    /// The oldest is first.
    events: VecDeque<Handle>,
}

impl PendingWork {
    /// # Safety
    ///
    /// The stream must be live until [`forget`](Self::forget).
    pub unsafe fn watch(&mut self, stream: Handle) {
        self.streams.push(stream);
    }

    pub fn forget(&mut self, stream: Handle) {
        if let Some(index) = self.streams.iter().position(|&watched| watched == stream) {
            self.streams.swap_remove(index);
        }
    }

    /// Puts an event after the stream's work so far. It says whether it could, which it cannot during a capture.
    ///
    /// # Safety
    ///
    /// The stream must be live.
    pub unsafe fn mark(&mut self, stream: Handle) -> bool {
        // SAFETY: the caller vouches for the stream, the events are ours, and the pointer is to a local.
        unsafe {
            if is_capturing(stream) != Ok(false) {
                return false;
            }
            let mut event =
                self.events.pop_front_if(|&mut event| driver::cuEventQuery(event) != NOT_READY).unwrap_or(0);
            if event == 0 && driver::cuEventCreate(&mut event, EventFlags::DISABLE_TIMING.bits()) != SUCCESS {
                return false;
            }
            // Another thread may just have begun a capture, which any further use of the event would end.
            let is_marked = driver::cuEventRecord(event, stream) == SUCCESS && is_capturing(stream) == Ok(false);
            if is_marked {
                self.events.push_back(event);
            } else {
                let _ = driver::cuEventDestroy_v2(event);
            }
            is_marked
        }
    }

    /// Has `follower` wait on the device for all the work so far, and says whether it could.
    ///
    /// # Safety
    ///
    /// `follower` must be live, and the same at every call.
    pub unsafe fn precede(&mut self, follower: Handle) -> bool {
        // SAFETY: watched streams are live, the events are ours, and the caller vouches for the follower.
        unsafe {
            let mut is_whole = (0..self.streams.len()).all(|index| self.mark(self.streams[index]));
            self.default_is_unmarked = self.default_is_unmarked && !self.mark(0);
            is_whole &= !self.default_is_unmarked;
            for event in self.events.drain(..) {
                is_whole &= driver::cuStreamWaitEvent(follower, event, 0) == SUCCESS;
                let _ = driver::cuEventDestroy_v2(event);
            }
            is_whole
        }
    }
}
