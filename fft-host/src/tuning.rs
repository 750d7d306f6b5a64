//! The planner's alternatives, for the project's own benchmarks and tests. Not a stable interface.

use crate::{Blueprint, Device, Fft, Format, Plan, Profile, Result};

pub use crate::planner::search::{Launch, Recipe};
pub use fft_common::Cache;

/// Recipes for a transform, in the planner's order of preference. A larger `breadth` looks at more.
pub fn recipes<I: Format, O: Format>(fft: &Fft<I, O>, profile: &Profile, breadth: usize) -> Result<Vec<Recipe>> {
    let problem = fft.request.resolve()?.problem;
    Ok(problem.map_or_else(Vec::new, |problem| crate::planner::search::recipes(&problem, profile, breadth)))
}

/// The plan that follows one of those recipes.
pub fn plan<I: Format, O: Format>(fft: &Fft<I, O>, device: &Device, recipe: &Recipe) -> Result<Plan<I, O>> {
    Plan::new(device, Blueprint::with(fft.request.resolve()?, device.profile(), |_| Ok(recipe.clone()))?)
}

/// What the cost model knows of each pass of a recipe, as Rust's debug text.
pub fn explain<I: Format, O: Format>(fft: &Fft<I, O>, profile: &Profile, recipe: &Recipe) -> Result<Vec<String>> {
    use crate::planner::{demand::Demand, groups::Groups, lower, tiling::Task, views::Arrays};
    let Some(problem) = fft.request.resolve()?.problem else { return Ok(Vec::new()) };
    let (schedule, mut passes) = (lower(&problem, profile, recipe)?, 0..);
    let arrays = Arrays::new(&problem, &recipe.route);
    let explain = |(launch, kernel): (&Launch, &crate::planner::Kernel)| {
        let tasks: Vec<_> = launch.tilings.iter().zip(&mut passes).map(|(tiling, pass)| (Task::new(&arrays, pass), tiling)).collect();
        let groups = Groups::new(&tasks.iter().map(|(task, tiling)| (task, *tiling)).collect::<Vec<_>>(), arrays.item_bytes());
        let shares: Vec<_> = tasks.iter().map(|(task, tiling)| (task.tiles(tiling), Demand::new(task, tiling, &task.shape(tiling)))).collect();
        let program = &kernel.program;
        format!("{:?}", (program.threads, program.blocks_per_multiprocessor, program.shared_bytes, groups.bytes, &kernel.conflicts, shares))
    };
    Ok(recipe.launches.iter().zip(&schedule.kernels).map(explain).collect())
}
