//! A blueprint made ready on a device: its tables uploaded and its kernels loaded.

use crate::backend::{Allocation, Backend, LoadedKernel};
use crate::blueprint::Blueprint;
use crate::error::Result;
use crate::planner::problem::{IN, OUT};
use fft_common::{Arguments, Program, Region};
use std::sync::{Arc, OnceLock};

type Kernels = Vec<Box<dyn LoadedKernel>>;

pub struct Executable {
    pub blueprint: Blueprint,
    pub backend: Arc<dyn Backend>,
    pub kernels: Kernels,
    /// The same kernels without wide accesses to the caller's arrays, loaded when first needed.
    narrow_kernels: OnceLock<Kernels>,
    tables: Allocation,
}

/// The addresses of one call: for the input and the output, the array and its imaginary parts.
pub struct Call {
    pub arrays: [[u64; 2]; 2],
    pub workspace: u64,
    pub stream: usize,
}

impl Executable {
    pub fn new(backend: &Arc<dyn Backend>, blueprint: Blueprint) -> Result<Self> {
        let mut tables = Allocation::new(backend, blueprint.retained_bytes())?;
        if let Some(work) = &blueprint.work {
            tables.upload(&work.schedule.tables.compute(work.problem.real_bytes())?)?;
        }
        let kernels = load(backend, &blueprint, |_| {})?;
        Ok(Self { blueprint, backend: Arc::clone(backend), kernels, narrow_kernels: OnceLock::new(), tables })
    }

    pub fn narrow_kernels(&self) -> Result<&Kernels> {
        if let Some(kernels) = self.narrow_kernels.get() {
            return Ok(kernels);
        }
        let kernels = load(&self.backend, &self.blueprint, |program| {
            let views = program.passes.iter_mut().flat_map(|pass| [&mut pass.source, &mut pass.sink]);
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
        let is_wide = passes.all(|pass| is_aligned(&pass.source) && is_aligned(&pass.sink));
        let kernels = if is_wide { &self.kernels } else { self.narrow_kernels()? };

        let [input_bytes, output_bytes] =
            [IN, OUT].map(|side| resolved.spans[side] * resolved.request.element_bytes(side));
        let (counters, table_bytes) = (call.workspace + schedule.scratch_bytes, self.tables.bytes as u64);
        let regions = [
            (call.arrays[IN][0], input_bytes),
            (call.arrays[IN][1], input_bytes),
            (call.arrays[OUT][0], output_bytes),
            (call.arrays[OUT][1], output_bytes),
            (call.workspace, schedule.scratch_bytes),
            (counters, schedule.counter_bytes),
            (self.tables.address, table_bytes),
            (self.tables.address, table_bytes),
        ];
        let strides = problem.axes[problem.run_time_axis()].sides.map(|side| side.stride * real_bytes as i64);
        for first in (0..problem.count()).step_by(schedule.chunk as usize) {
            let count = schedule.chunk.min(problem.count() - first);
            let mut addresses = regions.map(|region| region.0);
            for (index, address) in addresses[..4].iter_mut().enumerate() {
                *address = address.wrapping_add_signed(strides[index / 2] * first as i64);
            }
            // SAFETY: the caller vouches for the arrays and the workspace, and the tables are this plan's own.
            unsafe {
                self.backend.poison(call.workspace, schedule.scratch_bytes as usize);
                for (kernel, loaded) in schedule.kernels.iter().zip(kernels) {
                    let groups = kernel.groups(count);
                    if let bytes @ 1.. = kernel.program.counter_bytes(groups) {
                        self.backend.zero(counters, bytes as usize, call.stream)?;
                    }
                    let arguments = Arguments { addresses, count: count as u32, groups: groups as u32 };
                    loaded.launch(kernel.program.blocks(groups) as u32, &arguments, &regions, call.stream)?;
                }
            }
        }
        Ok(())
    }
}

fn load(backend: &Arc<dyn Backend>, blueprint: &Blueprint, adjust: impl Fn(&mut Program)) -> Result<Kernels> {
    let load = |kernel: &crate::planner::Kernel| {
        let mut program = kernel.program.clone();
        adjust(&mut program);
        Arc::clone(backend).load(&program)
    };
    blueprint.kernels().iter().map(load).collect()
}
