//! The planner's alternatives, for the project's own benchmarks and tests. Not a stable interface.

use crate::planner::{conv::pacing, cost, demand::Demand, site::Site, views::Arrays, weights::WEIGHTS};
use crate::{Blueprint, Conv, ConvBlueprint, ConvPlan, Device, Fft, Format, Plan, Profile, Result, Scalar};
use crate::{Float, Nufft, NufftBlueprint, NufftPlan};

pub use crate::autotune::{Trial, shipped_table};
pub use crate::planner::conv::{Recipe as ConvRecipe, recipe::Pace};
pub use crate::planner::nufft::layout::Layout;
pub use crate::planner::recipe::{Launch, Recipe};

/// See [`terms`].
pub type Term = (String, &'static str, f64, f64);

/// Recipes for a transform, in the planner's order of preference. A larger `breadth` looks at more.
pub fn recipes<I: Format, O: Format>(fft: &Fft<I, O>, profile: &Profile, breadth: usize) -> Result<Vec<Recipe>> {
    let problem = fft.request.resolve()?.problem;
    Ok(problem.map_or_else(Vec::new, |problem| crate::planner::search::recipes(&problem, profile, breadth)))
}

/// The plan that follows one of those recipes.
pub fn plan<I: Format, O: Format>(fft: &Fft<I, O>, device: &Device, recipe: &Recipe) -> Result<Plan<I, O>> {
    Plan::new(device, Blueprint::with(fft.request.resolve()?, device.profile(), |_| Ok(recipe.clone()))?)
}

/// For each launch of a recipe, the cost model's terms: resource, name, count and weight.
pub fn terms<I: Format, O: Format>(fft: &Fft<I, O>, profile: &Profile, recipe: &Recipe) -> Result<Vec<Vec<Term>>> {
    let Some(problem) = fft.request.resolve()?.problem.map(|problem| problem.typical()) else { return Ok(Vec::new()) };
    let (arrays, mut next) = (Arrays::new(&problem, &recipe.route), 0);
    let terms = |launch: &Launch| {
        let (tasks, site) = (launch.tasks(&arrays, next), Site { arrays: &arrays, profile });
        let demand = |(task, tiling)| Demand::new(task, tiling, &task.shape(tiling));
        let demands: Vec<_> = tasks.iter().zip(&launch.tilings).map(demand).collect();
        let passes: Vec<_> = tasks.iter().zip(&demands).collect();
        let group_bytes = if launch.cluster == 0 { site.groups(&Vec::from_iter(&tasks), launch).bytes } else { 0 };
        let terms = cost::terms(&site.shares(next, &passes, launch, group_bytes), launch.occupancy, profile);
        next += passes.len();
        weighted(terms)
    };
    Ok(recipe.launches.iter().map(terms).collect())
}

fn weighted(terms: Vec<cost::Term>) -> Vec<Term> {
    terms.iter().zip(WEIGHTS).map(|(term, weight)| (format!("{:?}", term.0), term.1, term.2, weight)).collect()
}

/// Recipes for a convolution, in the planner's order of preference. A larger `breadth` looks at more.
pub fn conv_recipes<T: Scalar>(conv: &Conv<T>, profile: &Profile, breadth: usize) -> Result<Vec<ConvRecipe>> {
    crate::planner::conv::search::recipes(&conv.resolve()?, profile, breadth)
}

/// The plan that follows one of those recipes.
pub fn conv_plan<T: Scalar>(conv: &Conv<T>, device: &Device, recipe: &ConvRecipe) -> Result<ConvPlan<T>> {
    ConvPlan::new(device, ConvBlueprint::with(conv.resolve()?, device.profile(), recipe.clone())?)
}

/// Its [`terms`], forward and then backward. Only the paths that transform have any.
pub fn conv_terms<T: Scalar>(conv: &Conv<T>, profile: &Profile, recipe: &ConvRecipe) -> Result<Vec<Vec<Term>>> {
    let (problem, ConvRecipe::Spectral { transform, forward, backward }) = (&conv.resolve()?, recipe) else {
        return Ok(Vec::new());
    };
    let site = problem.windows(transform.points()).map(|windows| pacing::Site { problem, profile, transform, windows });
    let directions = [(forward, false)].into_iter().chain(backward.iter().map(|pace| (pace, true)));
    let launches = directions.filter_map(|(pace, is_backward)| Some(site.as_ref()?.terms(pace, is_backward)));
    Ok(launches.flatten().map(weighted).collect())
}

/// The planner's layout for a non-uniform FFT, or the one that it would make for the bins and the stack of `like`.
pub fn nufft_layout<T: Float>(nufft: &Nufft<T>, profile: &Profile, like: Option<&Layout>) -> Result<Layout> {
    let problem = nufft.resolve()?;
    let recipe = crate::planner::nufft::search::choose(problem, profile)?;
    let around =
        |like: &Layout| Layout::around(problem, profile, &recipe.cells, recipe.kernel.width, &like.bins, like.stack);
    Ok(like.map_or(recipe.layout.clone(), around))
}

/// The plan that has this layout.
pub fn nufft_plan<T: Float>(nufft: &Nufft<T>, device: &Device, layout: &Layout) -> Result<NufftPlan<T>> {
    let (problem, profile) = (nufft.resolve()?, device.profile());
    let mut recipe = crate::planner::nufft::search::choose(problem, profile)?;
    recipe.layout.clone_from(layout);
    NufftPlan::new(device, NufftBlueprint::new(problem, profile, recipe)?)
}
