//! A blueprint made ready on a device: its tables uploaded and its kernels loaded.

use crate::backend::{Allocation, Backend, Hooks};
use crate::blueprint::{Blueprint, Work};
use crate::error::Result;
use crate::loaded::{Loaded, Regions, upload_tables};
use crate::planner::problem::{Gate, IN, OUT};
use bytemuck::Zeroable;
use fft_common::{Arguments, Parameters, Region};
use std::sync::{Arc, OnceLock};

/// For the input and the output, the array, its imaginary parts and its gate.
const ARRAYS: [[Region; 3]; 2] = [
    [Region::Input, Region::InputImaginary, Region::PreGate],
    [Region::Output, Region::OutputImaginary, Region::PostGate],
];

pub struct Executable {
    pub blueprint: Arc<Blueprint>,
    pub backend: Arc<dyn Backend>,
    pub kernels: Loaded,
    /// The same kernels without wide accesses to the caller's arrays, loaded when first needed.
    narrow_kernels: OnceLock<Loaded>,
    tables: Allocation,
    /// For the input and the output.
    sides: [Side; 2],
    pub hooks: Option<Hooks>,
}

/// What every call needs to know of one side's [`ARRAYS`], worked out once since short transforms wait for the host.
#[derive(Default)]
struct Side {
    /// Each one's size, and its bytes from one item of the batch to the next.
    arrays: [(u64, i64); 3],
    /// The elements from one item to the next.
    item_elements: i64,
    /// The bits that must be zero in the array's address for its wide accesses.
    narrow_bits: u64,
}

impl Side {
    fn new(blueprint: &Blueprint, side: usize) -> Self {
        let Some(Work { problem, schedule, .. }) = &blueprint.work else { return Self::default() };
        let (request, array) = (&blueprint.resolved.request, problem.arrays[side]);
        let (real_bytes, element_bytes) = (u64::from(request.storage.bytes()), request.element_bytes(side));
        let stride = problem.axes[problem.run_time_axis()].sides[side].stride * real_bytes as i64;
        let (whole, [own, gate]) = (blueprint.resolved.spans[side] * element_bytes, array.item_strides(stride));
        let bytes = |step: i64| if array.gate.is_some() && step == 0 { whole / problem.count() } else { whole };
        let passes = schedule.kernels.iter().flat_map(|kernel| kernel.program.passes.iter());
        let is_wide =
            passes.flat_map(|pass| pass.views.iter()).any(|view| view.region == ARRAYS[side][0] && view.wide == 1);
        Self {
            arrays: [(bytes(own), own), (bytes(own), own), array.gate.map_or((0, 0), |_| (bytes(gate), gate))],
            item_elements: own / element_bytes as i64,
            narrow_bits: if is_wide { 2 * real_bytes - 1 } else { 0 },
        }
    }
}

/// The addresses of one call: for the input and the output, the array and its imaginary parts.
#[derive(Default)]
pub struct Call {
    pub arrays: [[u64; 2]; 2],
    /// The gate of each, if the problem has one.
    pub gates: [u64; 2],
    /// What its hooks are given.
    pub parameters: Parameters,
    pub workspace: u64,
    pub stream: usize,
}

impl Executable {
    pub fn new(backend: &Arc<dyn Backend>, blueprint: Arc<Blueprint>) -> Result<Self> {
        Self::with_hooks(backend, blueprint, None)
    }

    pub fn with_hooks(backend: &Arc<dyn Backend>, blueprint: Arc<Blueprint>, hooks: Option<Hooks>) -> Result<Self> {
        let tables = match &blueprint.work {
            Some(work) => upload_tables(backend, &work.schedule.tables, work.problem.real_bytes())?,
            None => Allocation::new(backend, 0)?,
        };
        let kernels = Loaded::with(backend, blueprint.kernels(), hooks.as_ref(), |_| {})?;
        let (backend, sides) = (Arc::clone(backend), [IN, OUT].map(|side| Side::new(&blueprint, side)));
        Ok(Self { blueprint, backend, kernels, narrow_kernels: OnceLock::new(), tables, sides, hooks })
    }

    pub fn narrow_kernels(&self) -> Result<&Loaded> {
        if let Some(kernels) = self.narrow_kernels.get() {
            return Ok(kernels);
        }
        let kernels = Loaded::with(&self.backend, self.blueprint.kernels(), self.hooks.as_ref(), |program| {
            let views = program.passes.iter_mut().flat_map(|pass| pass.views.iter_mut());
            views.filter(|view| view.region != Region::Scratch).for_each(|view| view.wide = 0);
        })?;
        Ok(self.narrow_kernels.get_or_init(|| kernels))
    }

    /// Queues the transform.
    ///
    /// # Safety
    ///
    /// The addresses must be of this device, aligned to a real (the workspace to a cache line) and as large as the
    /// blueprint says. The output must not overlap the input, unless they are the same and the plan is in place.
    pub unsafe fn run(&self, call: &Call) -> Result<()> {
        let Some(Work { problem, schedule, .. }) = &self.blueprint.work else { return Ok(()) };
        let is_wide = |side: usize| call.arrays[side][0] & self.sides[side].narrow_bits == 0;
        let kernels = if is_wide(IN) && is_wide(OUT) { &self.kernels } else { self.narrow_kernels()? };

        let mut regions = Regions::with_tables(&self.tables);
        regions[Region::Scratch] = (call.workspace, schedule.scratch_bytes);
        regions[Region::Counters] = (call.workspace + schedule.scratch_bytes, schedule.counter_bytes);
        for side in [IN, OUT] {
            for (index, address) in
                [call.arrays[side][0], call.arrays[side][1], call.gates[side]].into_iter().enumerate()
            {
                regions[ARRAYS[side][index]] = (address, self.sides[side].arrays[index].0);
            }
        }
        if problem.arrays[OUT].gate == Some(Gate::Coils) {
            // SAFETY: the caller vouches for the output.
            unsafe { self.backend.zero(regions[Region::Output].0, regions[Region::Output].1 as usize, call.stream)? };
        }
        let mut arguments =
            Arguments { addresses: regions.addresses(), parameters: call.parameters, ..Zeroable::zeroed() };
        for first in (0..problem.count()).step_by(schedule.chunk as usize) {
            arguments.count = schedule.chunk.min(problem.count() - first) as u32;
            for (side, Side { arrays, item_elements, .. }) in self.sides.iter().enumerate() {
                arguments.origins[side] = (item_elements * first as i64) as u64;
                for (region, (_, step)) in ARRAYS[side].into_iter().zip(arrays) {
                    arguments.addresses[region as usize] = regions[region].0.wrapping_add_signed(step * first as i64);
                }
            }
            // SAFETY: the caller vouches for the arrays and the workspace, and the tables are this plan's own.
            unsafe { kernels.launch(&*self.backend, &schedule.kernels, &regions, arguments, call.stream)? };
        }
        Ok(())
    }
}
