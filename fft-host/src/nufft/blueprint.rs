//! A non-uniform FFT's plan as plain data.

use crate::blueprint::joined;
use crate::planner::nufft::{GridTransform, Problem, Recipe, Schedule};
use crate::planner::problem::{IN, OUT};
use crate::{Blueprint, Profile, Result};
use std::{fmt, sync::Arc};

/// How a non-uniform FFT would run on a GPU with some [`Profile`]. Print it to see its grid and kernels.
pub struct NufftBlueprint {
    pub(crate) problem: Problem,
    pub(crate) recipe: Recipe,
    pub(crate) schedule: Schedule,
    /// From the images to the grids, and back.
    pub(crate) transforms: [Arc<Blueprint>; 2],
}

impl NufftBlueprint {
    pub(crate) fn new(problem: &Problem, profile: &Profile, recipe: Recipe) -> Result<Self> {
        let transform = |image: usize| {
            let (cells, inverse, kernel) = (&recipe.cells, problem.flips_sign == (image == IN), Some(recipe.kernel));
            Blueprint::new(GridTransform { problem, cells, image, inverse, kernel, filters: false }.resolve(), profile)
                .map(Arc::new)
        };
        let (schedule, transforms) = (Schedule::new(problem, profile, &recipe)?, [transform(IN)?, transform(OUT)?]);
        Ok(Self { problem: problem.clone(), recipe, schedule, transforms })
    }

    /// The fine grid's shape.
    pub fn grid_shape(&self) -> Vec<usize> {
        self.recipe.cells.iter().rev().map(|&len| len as usize).collect()
    }

    /// How many cells a point touches along each axis.
    pub fn kernel_width(&self) -> usize {
        self.recipe.kernel.width as usize
    }

    /// The grids of the whole batch, which start the workspace.
    pub(crate) fn grid_bytes(&self) -> u64 {
        self.schedule.gridding.grid_bytes(self.problem.real_bytes())
    }

    pub(crate) fn record_bytes(&self) -> u64 {
        self.problem.points * u64::from(self.schedule.gridding.record_bytes(self.problem.real_bytes()))
    }

    /// The scratch memory that a call needs.
    pub fn workspace_bytes(&self) -> usize {
        let transforming = self.transforms.iter().map(|transform| transform.workspace_bytes()).fold(0, usize::max);
        let spreading = self.schedule.gridding.spread_bytes(self.problem.real_bytes());
        (self.grid_bytes() as usize + transforming).max(spreading.max(self.schedule.counter_bytes()) as usize)
    }

    /// The size of a set of [`Points`](crate::Points).
    pub fn points_bytes(&self) -> usize {
        (self.schedule.task_bytes() + self.record_bytes()) as usize
    }

    /// The device memory that the plan's tables take.
    pub fn retained_bytes(&self) -> usize {
        self.transforms.iter().map(|transform| transform.retained_bytes()).sum()
    }

    /// The PTX of each kernel.
    pub fn ptx(&self) -> Result<Vec<String>> {
        let Schedule { sorts, spread, interpolate, density, .. } = &self.schedule;
        let own = sorts.iter().flatten().chain([spread, interpolate, density]).flatten();
        let transforming = self.transforms.iter().flat_map(|transform| transform.kernels());
        own.chain(transforming).map(|kernel| crate::link::link(&kernel.program)).collect()
    }

    pub(crate) fn summary(&self) -> String {
        let Problem { modes, points, batch, .. } = &self.problem;
        let [modes, cells] = [modes, &self.recipe.cells].map(|lengths| joined(lengths.iter().rev(), " x "));
        let (bits, tolerance, width) = (8 * self.problem.real_bytes(), self.problem.tolerance(), self.kernel_width());
        format!(
            "{modes} modes and {points} points, batch {batch}, f{bits} to {tolerance:e}: grid {cells}, width {width}"
        )
    }
}

impl fmt::Display for NufftBlueprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (layout, schedule) = (&self.recipe.layout, &self.schedule);
        writeln!(f, "nufft of {}", self.summary())?;
        let bins = joined(layout.bins.iter().rev(), " x ");
        writeln!(
            f,
            "  bins of {bins} cells, at most {} points a block, in {} chunks",
            layout.task_points, layout.chunks
        )?;
        for (name, kernel) in [("spread", &schedule.spread[0]), ("interpolate", &schedule.interpolate[0])] {
            writeln!(
                f,
                "  {name}: blocks of {} threads, {} bytes shared",
                kernel.program.threads, kernel.program.shared_bytes
            )?;
        }
        for transform in &self.transforms {
            transform.to_string().lines().try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        write!(f, "  points {} bytes, workspace {} bytes", self.points_bytes(), self.workspace_bytes())
    }
}

impl fmt::Debug for NufftBlueprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
