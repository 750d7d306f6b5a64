//! Memory that frees itself.

use super::{Backend, DeviceId, Extent, check_device, id_name};
use crate::error::{Error, Explain, Result};
use fft_planner::tables::Tables;
use std::sync::Arc;

/// Device memory that frees itself. It starts with unspecified contents.
pub struct Allocation {
    pub backend: Arc<dyn Backend>,
    pub address: u64,
    pub bytes: usize,
    pub tenure: Tenure,
}

/// What becomes of memory that is dropped.
#[derive(Clone, Copy, PartialEq)]
pub enum Tenure {
    /// Nothing, since something else owns it.
    Borrowed,
    /// It goes back to the system.
    Owned,
    /// It served one call on host arrays, and a little of it is kept for the next.
    OneCall,
}

impl Allocation {
    pub fn new(backend: &Arc<dyn Backend>, bytes: usize) -> Result<Self> {
        let address = if bytes == 0 { Some(0) } else { backend.allocate(bytes)? };
        let address =
            address.ok_or_else(|| Error::OutOfMemory { device: id_name(backend.id()), needed: bytes as u64 })?;
        Ok(Self { backend: Arc::clone(backend), address, bytes, tenure: Tenure::Owned })
    }

    pub fn for_one_call(backend: &Arc<dyn Backend>, bytes: usize) -> Result<Self> {
        let mut allocation = Self::new(backend, bytes)?;
        allocation.tenure = Tenure::OneCall;
        Ok(allocation)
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

    pub fn with_tables(backend: &Arc<dyn Backend>, tables: &Tables) -> Result<Self> {
        // Memory first, so that tables that cannot fit are not computed.
        Self::new(backend, tables.bytes() as usize)?.filled(&tables.compute().explained()?)
    }

    /// Fills a new allocation, which `bytes` must match in size.
    fn filled(self, bytes: &[u8]) -> Result<Self> {
        assert_eq!(bytes.len(), self.bytes);
        if !bytes.is_empty() {
            // SAFETY: the allocation is live, ours and of this size.
            unsafe { self.backend.upload(self.address, bytes, self.backend.own_stream())? };
        }
        Ok(self)
    }

    /// Refuses memory that cannot serve as `needed` bytes of a device's, at a multiple of `alignment`.
    pub fn check(&self, what: &'static str, device: DeviceId, needed: usize, alignment: u64) -> Result<()> {
        check_device(what, self.backend.id(), device)?;
        if self.bytes < needed {
            return Err(Error::WrongLength { what, given: self.bytes as u64 / 4, needed: needed.div_ceil(4) as u64 });
        }
        let is_aligned = self.bytes == 0 || self.address != 0 && self.address.is_multiple_of(alignment);
        is_aligned.then_some(()).ok_or(Error::BadAddress { what, address: self.address, alignment })
    }

    /// As memory that a kernel may only read.
    pub fn extent(&self) -> Extent {
        Extent { address: self.address, bytes: self.bytes as u64, is_writable: false }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.bytes > 0 && self.tenure != Tenure::Borrowed {
            // SAFETY: this is the allocation's one owner, and the device frees it after its queued work.
            unsafe { self.backend.free(self.address, self.bytes, self.tenure) };
        }
    }
}

/// A vector of zeros, or an error where the host has no room for it.
pub fn host_vec<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    let needed = (len as u64).saturating_mul(size_of::<T>() as u64);
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory { device: "the host".into(), needed })
}
