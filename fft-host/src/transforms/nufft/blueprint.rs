//! A non-uniform FFT's plan as plain data.

use crate::error::Result;
use crate::transforms;
use fft_planner::nufft;
use fft_planner::schedule::Schedule;
use std::{fmt, sync::Arc};

/// How a non-uniform FFT would run on a GPU with some [`Profile`](crate::Profile). Print it to see its grid and
/// kernels, or with `{:#}` its schedule too.
pub struct NufftBlueprint {
    pub(super) plan: nufft::Plan,
    pub(super) schedule: Arc<Schedule>,
}

impl NufftBlueprint {
    pub(super) fn new(plan: nufft::Plan) -> Self {
        Self { schedule: Arc::new(plan.schedule()), plan }
    }

    /// The fine grid's shape.
    pub fn grid_shape(&self) -> Vec<usize> {
        self.plan.recipe.cells.iter().rev().map(|&len| len as usize).collect()
    }

    /// How many cells a point touches along each axis.
    pub fn kernel_width(&self) -> usize {
        self.plan.recipe.kernel.width as usize
    }

    /// The scratch memory that a call needs.
    pub fn workspace_bytes(&self) -> usize {
        self.schedule.workspace_bytes() as usize
    }

    /// The size of a set of [`Points`](crate::Points).
    pub fn points_bytes(&self) -> usize {
        self.plan.points_bytes() as usize
    }

    /// The device memory that the plan's tables take.
    pub fn retained_bytes(&self) -> usize {
        self.schedule.table_bytes() as usize
    }

    /// The PTX of each kernel.
    pub fn ptx(&self) -> Result<Vec<String>> {
        transforms::ptx(&self.schedule)
    }
}

impl fmt::Display for NufftBlueprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        transforms::describe(f, &self.plan, &self.schedule)
    }
}

impl fmt::Debug for NufftBlueprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}
