//! What the GPU and the CPU device both provide. Addresses and streams are plain integers here.

use crate::catalogue::Implementation;
use crate::error::{Error, Result};
use crate::link::splice::HookCode;
use crate::module::{Caching, Launch};
use crate::profile::Profile;
use fft_common::{Arguments, Program, Region};
use fft_kernels::device::{NativeHook, Thread};
use std::sync::{Arc, Weak};
use std::{ffi::c_void, time::Duration};

/// Which device something belongs to: a GPU's ordinal, or `None` for the CPU device.
pub type Place = Option<usize>;

pub fn place_name(place: Place) -> String {
    place.map_or_else(|| "cpu".into(), |ordinal| format!("cuda:{ordinal}"))
}

/// # Safety
///
/// Every unsafe method needs its addresses to be in live allocations of this device, for the lengths given, that the
/// host is not using, and its stream to be a live one of this device or 0.
#[allow(clippy::missing_safety_doc)]
pub trait Backend: Send + Sync {
    fn place(&self) -> Place;
    fn name(&self) -> String;
    fn profile(&self) -> &Profile;
    /// `None` if there is not enough memory. The result is aligned to 256 bytes.
    fn allocate(&self, bytes: usize) -> Result<Option<u64>>;
    /// Frees memory once the work queued so far on watched streams, and on those that were left, is done.
    unsafe fn free(&self, address: u64, bytes: usize);
    /// Copies after the stream's work, and waits for that.
    unsafe fn upload(&self, address: u64, bytes: &[u8], stream: usize) -> Result<()>;
    /// Likewise.
    unsafe fn download(&self, address: u64, bytes: &mut [u8], stream: usize) -> Result<()>;
    unsafe fn zero(&self, address: u64, bytes: usize, stream: usize) -> Result<()>;
    /// Marks memory as holding nothing that may be read. Only the CPU device acts on it.
    unsafe fn poison(&self, _address: u64, _bytes: usize) {}
    /// A stream that neither waits for any of the user's nor holds one up.
    fn own_stream(&self) -> usize {
        0
    }
    fn create_stream(&self) -> Result<usize>;
    unsafe fn destroy_stream(&self, stream: usize);
    /// Says that the stream may get work, and is live, until it is left.
    unsafe fn watch_stream(&self, _stream: usize) {}
    /// Says that the stream has had work, and may now be destroyed.
    unsafe fn leave_stream(&self, _stream: usize, _is_watched: bool) {}
    unsafe fn synchronize(&self, stream: usize) -> Result<()>;
    /// Whether the stream's work is being recorded in a graph.
    unsafe fn is_capturing(&self, _stream: usize) -> Result<bool> {
        Ok(false)
    }
    /// For a stream that is capturing, a reference that dangles once its graph is gone.
    unsafe fn graph_lifetime(&self, _stream: usize) -> Result<Weak<()>> {
        Ok(Weak::new())
    }
    /// `hooks` are needed if any of the program's views has one.
    fn load(self: Arc<Self>, program: &Program, hooks: Option<&Hooks>) -> Result<Box<dyn LoadedKernel>>;
    /// `options` are the driver's, and `transforms` those that are linked into the PTX.
    fn load_module(
        self: Arc<Self>,
        ptx: &str,
        options: &[(u32, usize)],
        transforms: &[Implementation],
    ) -> Result<Arc<dyn LoadedModule>>;
}

/// A user's functions for a plan's input and output, for either device.
pub struct Hooks {
    pub code: HookCode,
    pub native: [Option<NativeHook>; 2],
}

/// A user's PTX.
pub trait LoadedModule: Send + Sync {
    /// The compiler's time and log.
    fn report(&self) -> (Duration, &str);
    fn function(self: Arc<Self>, name: &str) -> Result<Arc<dyn LoadedFunction>>;
    /// The address and the size.
    fn global(&self, name: &str) -> Result<(u64, usize)>;
}

/// What a kernel takes, and the limits that follow for its blocks.
#[derive(Clone, Copy)]
pub struct Resources {
    pub registers: u32,
    pub most_threads: u32,
    pub most_shared_bytes: usize,
}

/// A user's kernel.
pub trait LoadedFunction: Send + Sync {
    fn resources(&self) -> Resources;
    /// For a block that is within those limits.
    fn active_blocks(&self, threads: u32, shared_bytes: usize, caching: Caching) -> Result<u32>;
    /// A GPU takes `parameters`, and the CPU device `body`.
    ///
    /// # Safety
    ///
    /// As for [`Function::launch`](crate::module::Function::launch).
    unsafe fn launch(
        &self,
        launch: &Launch,
        parameters: &[*mut c_void],
        body: Option<&dyn Fn(&Thread)>,
        stream: usize,
    ) -> Result<()>;
}

/// Each region's first byte and size, for the CPU device to check accesses against.
pub type Bounds = [(u64, u64); Region::COUNT];

/// A program that is ready to run.
pub trait LoadedKernel: Send + Sync {
    /// # Safety
    ///
    /// As for [`Backend`]. The regions must be those that the program was planned for.
    unsafe fn launch(&self, blocks: u32, arguments: &Arguments, bounds: &Bounds, stream: usize) -> Result<()>;
}

/// Device memory that frees itself. It starts with unspecified contents.
pub struct Allocation {
    pub backend: Arc<dyn Backend>,
    pub address: u64,
    pub bytes: usize,
    /// Memory that is only borrowed is not freed.
    pub is_owned: bool,
}

impl Allocation {
    pub fn new(backend: &Arc<dyn Backend>, bytes: usize) -> Result<Self> {
        let address = if bytes == 0 { Some(0) } else { backend.allocate(bytes)? };
        let address =
            address.ok_or_else(|| Error::OutOfMemory { device: place_name(backend.place()), needed: bytes as u64 })?;
        Ok(Self { backend: Arc::clone(backend), address, bytes, is_owned: true })
    }

    /// An allocation of zeros.
    pub fn zeroed(backend: &Arc<dyn Backend>, bytes: usize) -> Result<Self> {
        let allocation = Self::new(backend, bytes)?;
        if bytes > 0 {
            // SAFETY: the allocation is new and of this size.
            unsafe {
                backend.zero(allocation.address, bytes, backend.own_stream())?;
                backend.synchronize(backend.own_stream())?;
            }
        }
        Ok(allocation)
    }

    /// An allocation with a copy of `bytes`.
    pub fn with(backend: &Arc<dyn Backend>, bytes: &[u8]) -> Result<Self> {
        Self::new(backend, bytes.len())?.filled(bytes)
    }

    /// Fills a new allocation, which `bytes` must match in size.
    pub fn filled(self, bytes: &[u8]) -> Result<Self> {
        assert_eq!(bytes.len(), self.bytes);
        if !bytes.is_empty() {
            // SAFETY: the allocation is live, ours and of this size.
            unsafe { self.backend.upload(self.address, bytes, self.backend.own_stream())? };
        }
        Ok(self)
    }

    /// Refuses memory that cannot serve as `needed` bytes of a device's, at a multiple of `alignment`.
    pub fn check(&self, what: &'static str, place: Place, needed: usize, alignment: u64) -> Result<()> {
        crate::stream::check_place(what, self.backend.place(), place)?;
        if self.bytes < needed {
            return Err(Error::WrongLength { what, given: self.bytes as u64 / 4, needed: needed.div_ceil(4) as u64 });
        }
        let is_aligned = self.bytes == 0 || self.address != 0 && self.address.is_multiple_of(alignment);
        is_aligned.then_some(()).ok_or(Error::BadAddress { what, address: self.address, alignment })
    }

    /// The first byte and the size.
    pub fn bounds(&self) -> (u64, u64) {
        (self.address, self.bytes as u64)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.bytes > 0 && self.is_owned {
            // SAFETY: this is the allocation's one owner, and the device frees it after its queued work.
            unsafe { self.backend.free(self.address, self.bytes) };
        }
    }
}

/// A vector of zeros, or an error where the host has no room for it.
pub fn host_vec<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    let needed = (len as u64).saturating_mul(size_of::<T>() as u64);
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory { device: "the host".into(), needed })
}
