//! A convolution's plan as plain data.

use crate::blueprint::{describe_launch, describe_pass, joined};
use crate::planner::Kernel;
use crate::planner::conv::{self, ConvPath, Problem, Recipe, Schedule};
use crate::{Error, Profile, Result};
use fft_common::{Region, Routine};
use std::fmt;

/// How a convolution would run on a GPU with some [`Profile`]. Print it to see its kernels.
pub struct ConvBlueprint {
    pub(crate) problem: Problem,
    pub(crate) recipe: Recipe,
    pub(crate) schedule: Schedule,
}

impl ConvBlueprint {
    pub(crate) fn new(problem: Problem, profile: &Profile) -> Result<Self> {
        if problem.samples() == 0 {
            return Ok(Self { problem, recipe: Recipe::Direct, schedule: Schedule::default() });
        }
        let best = conv::search::recipes(&problem, profile, 1)?.into_iter().next();
        Self::with(problem, profile, best.ok_or_else(|| Error::Internal(format!("no plan fits {problem:?}")))?)
    }

    pub(crate) fn with(problem: Problem, profile: &Profile, recipe: Recipe) -> Result<Self> {
        Ok(Self { schedule: conv::lower(&problem, profile, &recipe)?, problem, recipe })
    }

    /// The path that it takes.
    pub fn path(&self) -> ConvPath {
        self.recipe.path()
    }

    /// The scratch memory that a call needs. It has room for the filters' spectra.
    pub fn workspace_bytes(&self) -> usize {
        self.schedule.workspace().iter().map(|piece| piece.1 as usize).sum()
    }

    /// The scratch memory that a call needs if it is given a [`Reserve`](crate::Reserve).
    pub fn workspace_bytes_with_reserve(&self) -> usize {
        self.schedule.workspace().iter().filter(|piece| piece.0 != Region::Spectra).map(|piece| piece.1 as usize).sum()
    }

    /// The size of a [`Reserve`](crate::Reserve). The direct path's is empty.
    pub fn reserve_bytes(&self) -> usize {
        self.schedule.spectra_bytes as usize
    }

    /// The device memory that the plan's tables take.
    pub fn retained_bytes(&self) -> usize {
        (self.schedule.tables.len * self.problem.value_bytes()) as usize
    }

    /// The PTX of each kernel.
    pub fn ptx(&self) -> Result<Vec<String>> {
        let kernels = self.schedule.sequences.iter().flat_map(|(_, sequence)| &sequence.kernels);
        kernels.map(|kernel| crate::link::link(&kernel.program)).collect()
    }

    /// The shapes and the way in which they are computed, which settle what a reserve holds.
    pub(crate) fn summary(&self) -> String {
        let Problem { batch, dim, len, groups, kernel_size, storage, filter_storage, .. } = self.problem;
        let filters = if filter_storage == storage { "" } else { " with f32 filters" };
        let storage = format!("{storage:?}{filters}").to_lowercase();
        let parts = self.recipe.transform().map(|transform| transform.parts.iter().map(|radices| joined(radices, " ")));
        let radices = parts.map_or_else(String::new, |parts| format!(" with radices {}", joined(parts, " | ")));
        format!("[{batch}, {dim}, {len}] by [{groups}, {kernel_size}] in {storage}, {} path{radices}", self.path())
    }
}

fn describe_kernel(f: &mut fmt::Formatter<'_>, name: &str, kernel: &Kernel, jobs: u64) -> fmt::Result {
    let (program, blocks) = (&kernel.program, kernel.program.blocks(kernel.groups(jobs)));
    let what = match program.routine {
        Routine::Direct => ", direct sums",
        Routine::Tensor => ", tensor cores",
        Routine::Sum => ", sums of rows",
        _ => "",
    };
    writeln!(f, "  {name}: {}{what}", describe_launch(program, blocks))?;
    program.passes.iter().try_for_each(|pass| match pass.repeat.turns {
        turns @ 2.. => writeln!(f, "    pass: {}, {turns} turns", describe_pass(pass)),
        _ => writeln!(f, "    pass: {}", describe_pass(pass)),
    })
}

impl fmt::Display for ConvBlueprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "conv {}", self.summary())?;
        if let Some(windows) = self.recipe.transform().and_then(|transform| self.problem.windows(transform.points())) {
            writeln!(
                f,
                "  windows of {} samples, {} to a row, for {} outputs each",
                windows.span, windows.segments, windows.hop
            )?;
        }
        for (phase, sequence) in &self.schedule.sequences {
            let name = &format!("{phase:?}").to_lowercase();
            sequence.kernels.iter().try_for_each(|kernel| describe_kernel(f, name, kernel, sequence.chunk))?;
            if sequence.chunk < sequence.jobs {
                writeln!(f, "  the {} jobs go {} at a time", sequence.jobs, sequence.chunk)?;
            }
        }
        let (tables, workspace, reserve) = (self.retained_bytes(), self.workspace_bytes(), self.reserve_bytes());
        write!(f, "  tables {tables} bytes, workspace {workspace} bytes, reserve {reserve} bytes")
    }
}

impl fmt::Debug for ConvBlueprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
