//! The CPU device: the GPU's kernels and plans, with every access checked and threads in a shuffled order.

mod grid;
mod thread;

pub use grid::run_grid;

use crate::backend::{Backend, Bounds, LoadedKernel, Place};
use crate::error::Result;
use crate::profile::Profile;
use fft_common::{Arguments, Program};
use std::{alloc, sync::Arc};

/// Memory that nothing has written holds this byte, which is a NaN in every type.
const POISON: u8 = 0xff;
const ALIGNMENT: usize = 256;

pub struct Cpu {
    pub profile: Profile,
}

impl Backend for Cpu {
    fn place(&self) -> Place {
        None
    }

    fn name(&self) -> String {
        format!("CPU device, planning for sm_{}", self.profile.sm)
    }

    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        let Ok(layout) = alloc::Layout::from_size_align(bytes.max(1), ALIGNMENT) else { return Ok(None) };
        // SAFETY: the size is not zero.
        let address = unsafe { alloc::alloc(layout) } as u64;
        if address != 0 {
            // SAFETY: the allocation is new and of this size.
            unsafe { self.poison(address, bytes) };
        }
        Ok(Some(address).filter(|&address| address != 0))
    }

    unsafe fn free(&self, address: u64, bytes: usize) {
        // SAFETY: `allocate` made it with this layout.
        unsafe { alloc::dealloc(address as *mut u8, alloc::Layout::from_size_align_unchecked(bytes.max(1), ALIGNMENT)) }
    }

    unsafe fn upload(&self, address: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        unsafe { (address as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    unsafe fn download(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        unsafe { (address as *const u8).copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    unsafe fn zero(&self, address: u64, bytes: usize, _: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        unsafe { (address as *mut u8).write_bytes(0, bytes) };
        Ok(())
    }

    unsafe fn poison(&self, address: u64, bytes: usize) {
        if bytes > 0 {
            // SAFETY: the caller vouches for the range.
            unsafe { (address as *mut u8).write_bytes(POISON, bytes) };
        }
    }

    fn create_stream(&self) -> Result<usize> {
        Ok(0)
    }

    unsafe fn destroy_stream(&self, _: usize) {}

    unsafe fn synchronize(&self, _: usize) -> Result<()> {
        Ok(())
    }

    fn load(self: Arc<Self>, program: &Program) -> Result<Box<dyn LoadedKernel>> {
        self.profile.check_fits(program)?;
        Ok(Box::new(*program))
    }
}

impl LoadedKernel for Program {
    unsafe fn launch(&self, blocks: u32, arguments: &Arguments, bounds: &Bounds, _: usize) -> Result<()> {
        let kernel = |thread: &thread::CpuThread| match self.real_bytes {
            4 => fft_kernels::run::<f32>(thread, self, arguments),
            _ => fft_kernels::run::<f64>(thread, self, arguments),
        };
        // SAFETY: the caller vouches for the bounds.
        unsafe { run_grid(self, blocks, bounds, &kernel) }
    }
}
