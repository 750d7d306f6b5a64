//! Kernels and tables on a device, and the memory of one call.

use crate::backend::{Allocation, Backend, Bounds, Hooks, LoadedKernel};
use crate::error::Result;
use crate::planner::{Kernel, Tables};
use fft_common::{Arguments, Program, Region};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

/// Each region's first byte and size.
#[derive(Clone, Copy, Default)]
pub struct Regions(Bounds);

impl Regions {
    /// A plan's tables, under all their names.
    pub fn with_tables(tables: &Allocation) -> Self {
        let mut regions = Self::default();
        regions.0[Region::Table as usize..].fill(tables.bounds());
        regions
    }

    pub fn addresses(&self) -> [u64; Region::COUNT] {
        std::array::from_fn(|region| self.0[region].0)
    }
}

impl Index<Region> for Regions {
    type Output = (u64, u64);

    fn index(&self, region: Region) -> &(u64, u64) {
        &self.0[region as usize]
    }
}

impl IndexMut<Region> for Regions {
    fn index_mut(&mut self, region: Region) -> &mut (u64, u64) {
        &mut self.0[region as usize]
    }
}

pub fn upload_tables(backend: &Arc<dyn Backend>, tables: &Tables, real_bytes: u32) -> Result<Allocation> {
    // Memory first, so that tables that cannot fit are not computed.
    Allocation::new(backend, tables.len as usize * 2 * real_bytes as usize)?.filled(&tables.compute(real_bytes)?)
}

/// Kernels that run one after another, ready on a device.
pub struct Loaded(pub Vec<Box<dyn LoadedKernel>>);

impl Loaded {
    pub fn new(backend: &Arc<dyn Backend>, kernels: &[Kernel]) -> Result<Self> {
        Self::with(backend, kernels, None, |_| {})
    }

    /// Loads each kernel's program as `adjust` leaves it.
    pub fn with(
        backend: &Arc<dyn Backend>,
        kernels: &[Kernel],
        hooks: Option<&Hooks>,
        adjust: impl Fn(&mut Program),
    ) -> Result<Self> {
        let load = |kernel: &Kernel| {
            let mut program = kernel.program.clone();
            adjust(&mut program);
            Arc::clone(backend).load(&program, hooks)
        };
        kernels.iter().map(load).collect::<Result<_>>().map(Self)
    }

    /// Queues the kernels with `arguments`, whose `groups` each works out for itself.
    ///
    /// # Safety
    ///
    /// `kernels` must be the ones loaded, and `regions` and `arguments` live memory of the sizes that they were planned
    /// for. The stream must be the device's.
    pub unsafe fn launch(
        &self,
        backend: &dyn Backend,
        kernels: &[Kernel],
        regions: &Regions,
        mut arguments: Arguments,
        stream: usize,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the memory and the stream.
        unsafe {
            backend.poison(regions[Region::Scratch].0, regions[Region::Scratch].1 as usize);
            for (kernel, loaded) in kernels.iter().zip(&self.0) {
                let groups = kernel.groups(arguments.count.into());
                if let bytes @ 1.. = kernel.program.counter_bytes(groups) {
                    backend.zero(regions[Region::Counters].0, bytes as usize, stream)?;
                }
                arguments.groups = groups as u32;
                loaded.launch(kernel.program.blocks(groups) as u32, &arguments, &regions.0, stream)?;
            }
        }
        Ok(())
    }
}
