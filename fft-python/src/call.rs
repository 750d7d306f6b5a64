//! One call's stream and buffers. Host arrays are copied to and from a GPU; all others are used where they are.

use crate::array::Array;
use ptxfft::{Buffer, Device, Element, Result, Stream, bindings};
use pyo3::prelude::*;
use std::sync::Weak;

/// The caller's stream, unless the arrays are the host's; and scratch from a framework's allocator, with 128 bytes to
/// spare for alignment.
pub type Queue = (Option<usize>, Option<Array>);

/// A CUDA graph that a call went into.
#[pyclass(frozen, module = "ptxfft._native")]
pub struct Graph(Weak<()>);

#[pymethods]
impl Graph {
    /// Whether it may still run.
    fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}

/// The graph that the stream is capturing, if any.
pub fn graph(stream: &Stream) -> Result<Option<Graph>> {
    Ok(bindings::graph_lifetime(stream)?.map(Graph))
}

/// The stream, with a workspace of `bytes`, which is our own if the queue has none.
pub fn stream(device: &Device, (raw, scratch): Queue, bytes: usize) -> Result<Stream> {
    let mut stream = match raw {
        // SAFETY: the Python code vouches for the stream.
        Some(raw) => unsafe { Stream::from_raw(device, raw as _) },
        None => bindings::host_stream(device)?,
    };
    match scratch {
        Some(scratch) => {
            let address = scratch.address.next_multiple_of(128);
            stream
                .set_workspace(Array { address, bytes: scratch.bytes.saturating_sub(128), ..scratch }.read(device)?)?;
        }
        None => stream.reserve_workspace(bytes)?,
    }
    Ok(stream)
}

impl Array {
    fn is_copied(self, device: &Device) -> bool {
        device.is_gpu() && !self.is_on_gpu
    }

    fn len<E>(self) -> usize {
        self.bytes / size_of::<E>()
    }

    /// The array's contents on `device`.
    pub fn read<E: Element>(self, device: &Device) -> Result<Buffer<E>> {
        // SAFETY: the Python code vouches for the array, which is aligned as its elements need.
        unsafe {
            match self.is_copied(device) {
                true if self.bytes == 0 => device.zeros(0),
                true => device.upload(std::slice::from_raw_parts(self.address as *const E, self.len::<E>())),
                false => device.borrow(self.address, self.len::<E>()),
            }
        }
    }

    /// Room for the array on `device`, to be [`finish`](Self::finish)ed.
    pub fn write<E: Element>(self, device: &Device) -> Result<Buffer<E>> {
        if self.is_copied(device) { device.zeros(self.len::<E>()) } else { self.read(device) }
    }

    /// Gives a contiguous array what the stream wrote to its room.
    pub fn finish<E: Element>(self, device: &Device, stream: &Stream, room: &Buffer<E>) -> Result<()> {
        if self.is_copied(device) && self.bytes > 0 {
            // SAFETY: the Python code vouches for the array, and the room is no longer.
            bindings::download(room, stream, unsafe {
                std::slice::from_raw_parts_mut(self.address as *mut E, room.len())
            })?;
        }
        Ok(())
    }
}
