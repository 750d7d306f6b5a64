//! Puts a plan's tables on its device, where plans share them. A GPU computes the large ones itself.

use super::executable::Executable;
use super::loader::{Loader, lock};
use super::stream::Stream;
use crate::backend::{Allocation, digest};
use crate::error::{Error, Explain, Result};
use crate::runtime::buffer::sealed::Span;
use fft_common::Program;
use fft_planner::filling;
use fft_planner::schedule::{Schedule, Sequence};
use fft_planner::tables::Tables;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

/// The fewest entries in a table that a GPU computes: for a general plan, which needs those kernels anyway, and for a
/// specialised one.
const LEAST_FILLED: [u64; 2] = [1 << 12, 1 << 17];

/// The tables of some sequences. They all have their memory, so a plan that cannot fit fails before any work is done.
pub struct Room<'a> {
    loader: &'a Arc<Loader>,
    /// One for each sequence.
    allocations: Vec<Arc<Allocation>>,
    empty: HashMap<u128, Empty<'a>>,
}

struct Empty<'a> {
    tables: &'a Tables,
    allocation: Arc<Allocation>,
    filling: Option<filling::Plan>,
}

impl<'a> Room<'a> {
    pub fn new(loader: &'a Arc<Loader>, sequences: impl Iterator<Item = &'a Sequence>) -> Result<Self> {
        let backend = &loader.backend;
        let mut room = Self { loader, allocations: Vec::new(), empty: HashMap::new() };
        for Sequence { tables, kernels, .. } in sequences {
            let key = digest(tables);
            let known = lock(&loader.tables).get(&key).and_then(Weak::upgrade);
            if known.is_none() && !room.empty.contains_key(&key) {
                let allocation = Arc::new(Allocation::new(backend, tables.bytes() as usize)?);
                let least = backend.id().map_or(u64::MAX, |_| LEAST_FILLED[usize::from(kernels[0].work.is_none())]);
                let filling = filling::Plan::new(tables, least, backend.profile()).explained()?;
                room.empty.insert(key, Empty { tables, allocation, filling });
            }
            room.allocations.push(known.unwrap_or_else(|| Arc::clone(&room.empty[&key].allocation)));
        }
        Ok(room)
    }

    /// Those that filling it takes.
    pub fn programs(&self) -> impl Iterator<Item = Arc<Program>> {
        let sequences = self.empty.values().flat_map(|empty| &empty.filling).flat_map(|plan| plan.call.sequences());
        sequences.flat_map(|sequence| sequence.kernels.iter()).map(|kernel| Arc::clone(&kernel.program))
    }

    pub fn fill(self) -> Result<Vec<Arc<Allocation>>> {
        for (key, Empty { tables, allocation, filling }) in self.empty {
            let backend = &allocation.backend;
            let whole = 0..tables.bytes();
            let rest = match filling.map(|plan| (run(self.loader, plan.call.into(), &allocation), plan.rest)) {
                // Without room for the GPU's work, the host does it all.
                None | Some((Err(Error::OutOfMemory { .. }), _)) => vec![whole],
                Some((outcome, rest)) => outcome.map(|()| rest)?,
            };
            for range in rest.into_iter().filter(|range| !range.is_empty()) {
                let address = allocation.address + range.start;
                // SAFETY: the range is within the allocation, which nothing uses yet.
                unsafe { backend.upload(address, &tables.compute_range(range).explained()?, backend.own_stream())? };
            }
            let mut known = lock(&self.loader.tables);
            known.retain(|_, allocation| allocation.strong_count() > 0);
            known.insert(key, Arc::downgrade(&allocation));
        }
        Ok(self.allocations)
    }
}

fn run(loader: &Arc<Loader>, schedule: Schedule, tables: &Allocation) -> Result<()> {
    let mut stream = Stream::for_host_call(&loader.backend, schedule.workspace_bytes() as usize)?;
    let executable = Executable::on(loader, Arc::new(schedule));
    let bound =
        executable.bind_uncounted(filling::CALL, &[Span::of(tables)], stream.workspace_on(loader.backend.id())?)?;
    // SAFETY: nothing uses the tables yet, the workspace is the stream's own, and the work is waited for.
    unsafe { bound.run(stream.raw)? };
    stream.release_workspace()?;
    stream.synchronize()
}
