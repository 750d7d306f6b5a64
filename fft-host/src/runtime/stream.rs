//! Queues of device work.

use super::buffer::Buffer;
use super::device::Device;
use crate::backend::{Allocation, Backend, DeviceId, check_device, id_name};
use crate::error::Result;
use std::{ffi::c_void, fmt, sync::Arc};

/// A queue of work on a device, and the workspace that this work uses.
///
/// Calls on one stream run in order, so they can share a workspace; calls on different streams cannot race for one.
/// On the CPU device each call finishes before it returns.
pub struct Stream {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) raw: usize,
    is_owned: bool,
    pub(crate) workspace: Option<Allocation>,
}

impl Stream {
    pub(crate) fn new(backend: &Arc<dyn Backend>) -> Result<Self> {
        // SAFETY: the stream is new, and the result owns it.
        Ok(unsafe { Self::wrap(backend, backend.create_stream()?, true) })
    }

    /// The device's stream for calls on host arrays, which keeps clear of the user's streams and their captures.
    pub(crate) fn for_host_call(backend: &Arc<dyn Backend>, workspace_bytes: usize) -> Result<Self> {
        // SAFETY: the stream lives as long as its device.
        let mut stream = unsafe { Self::wrap(backend, backend.own_stream(), false) };
        stream.lend_workspace(workspace_bytes).map(|()| stream)
    }

    /// Gives a stream that serves one call its workspace.
    #[doc(hidden)]
    pub fn lend_workspace(&mut self, bytes: usize) -> Result<()> {
        self.workspace = (bytes > 0).then(|| Allocation::for_one_call(&self.backend, bytes)).transpose()?;
        Ok(())
    }

    /// # Safety
    ///
    /// `raw` must be a stream of the device that outlives the result.
    unsafe fn wrap(backend: &Arc<dyn Backend>, raw: usize, is_owned: bool) -> Self {
        // SAFETY: the caller vouches for the stream, which dropping the result leaves.
        unsafe { backend.watch_stream(raw) };
        Self { backend: Arc::clone(backend), raw, is_owned, workspace: None }
    }

    pub(crate) fn with_workspace(backend: &Arc<dyn Backend>, bytes: usize) -> Result<Self> {
        let mut stream = Self::new(backend)?;
        stream.reserve_workspace(bytes).map(|()| stream)
    }

    /// The workspace's address and size, for a call on `device`.
    #[inline]
    pub(crate) fn workspace_on(&self, device: DeviceId) -> Result<(u64, u64)> {
        check_device("stream", self.id(), device)?;
        Ok(self.workspace.as_ref().map_or((0, 0), |workspace| (workspace.address, workspace.bytes as u64)))
    }

    pub(crate) fn id(&self) -> DeviceId {
        self.backend.id()
    }

    /// Wraps a `CUstream` or `cudaStream_t` that something else owns.
    ///
    /// # Safety
    ///
    /// `raw` must be null or a stream of `device`'s primary context, and must outlive the result. The buffers and plans
    /// that its work uses must outlive that work if the result is dropped during a capture; and if `raw` is the
    /// per-thread default stream, they must outlive the result, which must stay on its thread.
    pub unsafe fn from_raw(device: &Device, raw: *mut c_void) -> Self {
        // SAFETY: the caller vouches for the stream.
        unsafe { Self::wrap(device.backend(), raw as usize, false) }
    }

    /// The `CUstream`, for other CUDA libraries.
    pub fn as_raw(&self) -> *mut c_void {
        self.raw as *mut c_void
    }

    /// Waits for the queued work.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is live for as long as `self` is.
        unsafe { self.backend.synchronize(self.raw) }
    }

    /// Whether its work is being recorded in a CUDA graph. A plan must outlive every graph that it is in.
    pub fn is_capturing(&self) -> Result<bool> {
        // SAFETY: the stream is live for as long as `self` is.
        unsafe { self.backend.is_capturing(self.raw) }
    }

    /// The size of the workspace.
    pub fn workspace_bytes(&self) -> usize {
        self.workspace.as_ref().map_or(0, |workspace| workspace.bytes)
    }

    /// Grows the workspace to at least `bytes`. If that fails, the stream is left with none.
    pub fn reserve_workspace(&mut self, bytes: usize) -> Result<()> {
        if bytes > self.workspace_bytes() {
            self.release_workspace()?;
            self.workspace = Some(Allocation::new(&self.backend, bytes)?);
        }
        Ok(())
    }

    /// Makes a buffer of the caller's the workspace, in place of the present one. A borrowed one must be aligned to 128
    /// bytes.
    pub fn set_workspace(&mut self, buffer: Buffer<f32>) -> Result<()> {
        buffer.allocation.check("workspace", self.id(), 0, fft_common::LINE_BYTES)?;
        self.release_workspace()?;
        self.workspace = Some(buffer.allocation);
        Ok(())
    }

    /// Waits for the queued work and gives up the workspace, whose contents mean nothing. Drop it to free it.
    pub fn release_workspace(&mut self) -> Result<Option<Buffer<f32>>> {
        if self.workspace.is_some() {
            self.synchronize()?;
        }
        Ok(self.workspace.take().map(Buffer::new))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is still live, and is destroyed only by its one owner.
        unsafe {
            self.backend.leave_stream(self.raw, true);
            if self.is_owned {
                self.backend.destroy_stream(self.raw);
            }
        }
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({}, {} bytes of workspace)", id_name(self.id()), self.workspace_bytes())
    }
}
