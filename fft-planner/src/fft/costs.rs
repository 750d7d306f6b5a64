//! Where a launch's data lives on a GPU, and so what the launch costs.

use super::recipe::{LaunchConfig, Recipe};
use super::views::Arrays;
use crate::Profile;
use crate::cost::usage::ResourceUse;
use crate::cost::{self, DataLocation, PassLoad, Term};
use crate::problem::{IN, OUT, Problem};
use crate::tile::groups::Groups;
use crate::tile::tiling::PassSpec;
use std::ops::Range;

/// Passes from an input to an output, by way of one intermediate array, on a GPU.
#[derive(Clone, Copy)]
pub struct RouteCosts<'a> {
    pub profile: &'a Profile,
    /// How many there are, not counting those that follow another in its block.
    pub passes: usize,
    /// The size of the intermediate for each item of the run-time batch, and whether it is scratch.
    pub item_bytes: u64,
    pub is_scratch: bool,
    /// What the first pass works on, with the batch that the kernels are fitted to.
    pub problem: &'a Problem,
}

impl<'a> RouteCosts<'a> {
    pub fn new(arrays: &Arrays<'a>, profile: &'a Profile) -> Self {
        let Arrays { problem, route, .. } = *arrays;
        Self {
            profile,
            passes: route.passes.len(),
            item_bytes: arrays.item_bytes(),
            is_scratch: !route.through_output,
            problem,
        }
    }

    /// Whether the moment before a pass has the input or the output.
    pub fn is_outer(&self, boundary: usize) -> bool {
        boundary == 0 || boundary == self.passes
    }

    /// The size of the whole intermediate.
    pub fn bytes(&self) -> u64 {
        self.item_bytes.saturating_mul(self.problem.count())
    }

    /// The source and the sink of one of a launch's passes, where those meet `inside`.
    pub fn locations(&self, pass: usize, launch: &Range<usize>, inside: DataLocation) -> [DataLocation; 2] {
        [IN, OUT].map(|side| match pass + side {
            boundary if self.is_outer(boundary) => DataLocation::Outside(1.0),
            boundary if boundary > launch.start && boundary < launch.end => inside,
            _ => DataLocation::between_launches(self.bytes() as f64, self.profile),
        })
    }

    /// Where passes meet in a cluster of this size, or else in L2 with so much data waiting.
    pub fn inside(&self, cluster: u32, waiting_bytes: u64) -> DataLocation {
        match cluster {
            0 => DataLocation::Inside { waiting_bytes, is_scratch: self.is_scratch },
            blocks => DataLocation::Cluster(blocks),
        }
    }

    /// The groups of a launch whose passes meet in L2.
    pub fn groups(&self, specs: &[&PassSpec], launch: &LaunchConfig) -> Groups {
        Groups::new(&specs.iter().copied().zip(&launch.tilings).collect::<Vec<_>>(), self.item_bytes)
    }

    /// Whether a launch of these passes reads its source with the hint that it is used once.
    ///
    /// That pays where it leaves room in L2 for much of the intermediate. Else it loses a few percent: neighbouring rows
    /// share sectors, and prefetched lines must stay.
    pub fn streams_source(&self, passes: Range<usize>) -> bool {
        let filled = self.bytes() as f64 / self.profile.l2_bytes as f64;
        if passes.start == 0 { passes.end < self.passes && (0.25..0.75).contains(&filled) } else { filled < 1.5 }
    }

    /// How far ahead to prefetch the source of a tile with this usage, in GPUs full of `blocks` each. Lines that wait
    /// too long in L2 are pushed out, and there is no point where the data is there already.
    pub fn prefetch(&self, usage: &ResourceUse, blocks: u32) -> f64 {
        let l2_bytes = self.profile.l2_bytes as f64;
        let tile_bytes = usage.traffic[IN].bytes;
        let resident_bytes = tile_bytes * f64::from(blocks * self.profile.multiprocessors);
        let most = if tile_bytes < 150_000.0 { 0.45 } else { 0.18 };
        let problem = self.problem;
        let bytes = problem.axes.iter().map(|axis| axis.len as f64).product::<f64>() * problem.value_bytes() as f64;
        let ahead = (0.1 * l2_bytes / resident_bytes).min(most);
        if bytes > l2_bytes / 4.0 { (100.0 * ahead).ceil() / 100.0 } else { 0.0 }
    }

    /// What the cost model needs of a launch of the passes from `first` on, each group of which has `group_bytes`.
    pub fn shares<'d>(
        &self,
        first: usize,
        passes: &[(&PassSpec, &'d ResourceUse)],
        launch: &LaunchConfig,
        group_bytes: u64,
    ) -> Vec<PassLoad<'d>> {
        let numbers = first..first + passes.len();
        let inside = self.inside(launch.cluster, group_bytes * (passes.len() as u64 - 1));
        let shares = passes.iter().zip(&launch.tilings).zip(numbers.clone()).map(|((&(spec, usage), tiling), pass)| {
            let locations = self.locations(pass, &numbers, inside);
            let is_prefetched = pass == first && launch.prefetch > 0.0;
            PassLoad { usage, tiles: spec.tiles(tiling), locations, is_prefetched }
        });
        shares.collect()
    }
}

/// For each launch of a recipe, the counts behind its estimate.
pub fn terms(problem: &Problem, profile: &Profile, recipe: &Recipe) -> Vec<Vec<Term>> {
    let problem = problem.typical();
    let arrays = Arrays::new(&problem, &recipe.route);
    let costs = RouteCosts::new(&arrays, profile);
    let mut next = 0;
    let terms = |launch: &LaunchConfig| {
        let specs = launch.specs(&arrays, next);
        let usage = |(spec, tiling)| ResourceUse::new(spec, tiling, &spec.shape(tiling));
        let usages: Vec<_> = specs.iter().zip(&launch.tilings).map(usage).collect();
        let passes: Vec<_> = specs.iter().zip(&usages).collect();
        let group_bytes = if launch.cluster == 0 { costs.groups(&Vec::from_iter(&specs), launch).bytes } else { 0 };
        let terms = cost::terms(&costs.shares(next, &passes, launch, group_bytes), launch.occupancy, profile);
        next += passes.len();
        terms
    };
    recipe.launches.iter().map(terms).collect()
}
