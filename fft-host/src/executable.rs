//! A blueprint made ready on a device: its tables uploaded and its kernels loaded.

use crate::backend::{Allocation, Backend, Hooks};
use crate::blueprint::Blueprint;
use crate::error::Result;
use crate::loaded::{Loaded, Regions, upload_tables};
use crate::planner::problem::{Gate, IN, OUT};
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
    pub hooks: Option<Hooks>,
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
        Ok(Self { blueprint, backend: Arc::clone(backend), kernels, narrow_kernels: OnceLock::new(), tables, hooks })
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
        let Some(work) = &self.blueprint.work else { return Ok(()) };
        let (problem, schedule, resolved) = (&work.problem, &work.schedule, &self.blueprint.resolved);
        let real_bytes = u64::from(resolved.request.storage.bytes());
        let is_aligned = |view: &fft_common::View| match view.region {
            Region::Input | Region::Output if view.wide == 1 => {
                call.arrays[usize::from(view.region == Region::Output)][0].is_multiple_of(2 * real_bytes)
            }
            _ => true,
        };
        let mut passes = schedule.kernels.iter().flat_map(|kernel| kernel.program.passes.iter());
        let is_wide = passes.all(|pass| pass.views.iter().all(is_aligned));
        let kernels = if is_wide { &self.kernels } else { self.narrow_kernels()? };

        let mut regions = Regions::with_tables(&self.tables);
        regions[Region::Scratch] = (call.workspace, schedule.scratch_bytes);
        regions[Region::Counters] = (call.workspace + schedule.scratch_bytes, schedule.counter_bytes);
        // Each array's region, and its bytes from one item of the batch to the next.
        let mut steps = [(Region::Nothing, 0); 6];
        for side in [IN, OUT] {
            let (array, stride) =
                (problem.arrays[side], problem.axes[problem.run_time_axis()].sides[side].stride * real_bytes as i64);
            let (whole, [own, gate]) =
                (resolved.spans[side] * resolved.request.element_bytes(side), array.item_strides(stride));
            let bytes = |step: i64| if array.gate.is_some() && step == 0 { whole / problem.count() } else { whole };
            let places = [(call.arrays[side][0], own), (call.arrays[side][1], own), (call.gates[side], gate)];
            for (index, (address, step)) in places.into_iter().enumerate().take(2 + usize::from(array.gate.is_some())) {
                (regions[ARRAYS[side][index]], steps[3 * side + index]) =
                    ((address, bytes(step)), (ARRAYS[side][index], step));
            }
        }
        if problem.arrays[OUT].gate == Some(Gate::Coils) {
            // SAFETY: the caller vouches for the output.
            unsafe { self.backend.zero(regions[Region::Output].0, regions[Region::Output].1 as usize, call.stream)? };
        }
        for first in (0..problem.count()).step_by(schedule.chunk as usize) {
            let count = schedule.chunk.min(problem.count() - first) as u32;
            let mut addresses = regions.addresses();
            for (region, step) in steps {
                addresses[region as usize] = regions[region].0.wrapping_add_signed(step * first as i64);
            }
            let origins = [IN, OUT]
                .map(|side| (steps[3 * side].1 * first as i64 / resolved.request.element_bytes(side) as i64) as u64);
            let arguments =
                Arguments { addresses, count, origins, parameters: call.parameters, ..bytemuck::Zeroable::zeroed() };
            // SAFETY: the caller vouches for the arrays and the workspace, and the tables are this plan's own.
            unsafe { kernels.launch(&*self.backend, &schedule.kernels, &regions, arguments, call.stream)? };
        }
        Ok(())
    }
}
