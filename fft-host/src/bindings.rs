//! What the project's own language bindings and tests need beyond the API. Not a stable interface.

use crate::{Buffer, Device, Element, Result, Stream};
use std::sync::Weak;

/// The stream for a call on host arrays, which keeps clear of the user's streams and their captures.
pub fn host_stream(device: &Device) -> Result<Stream> {
    Stream::for_host_call(&device.backend, 0)
}

/// Copies a buffer to the host after one stream's work, and waits for no other stream.
pub fn download<E: Element>(buffer: &Buffer<E>, stream: &Stream, values: &mut [E]) -> Result<()> {
    buffer.download(stream, values)
}

/// If the stream is capturing, a reference that dangles once the graph, its copies and their launches are all gone.
pub fn graph_lifetime(stream: &Stream) -> Result<Option<Weak<()>>> {
    // SAFETY: the stream is live for as long as its wrapper is.
    stream.is_capturing()?.then(|| unsafe { stream.backend.graph_lifetime(stream.raw) }).transpose()
}

/// The GPU's ordinal, or `None` for the CPU device.
pub fn ordinal(device: &Device) -> Option<usize> {
    device.backend.place()
}

#[cfg(feature = "cuda")]
pub use crate::cuda::{call_counts as driver_calls, discover::current as current_gpu};
