//! Where a launch's data lives on a GPU, and so what the launch costs.

use super::recipe::{Launch, Recipe};
use super::views::Arrays;
use crate::Profile;
use crate::cost::usage::Demand;
use crate::cost::{self, Home, Share, Term};
use crate::problem::{IN, OUT, Problem};
use crate::tile::groups::Groups;
use crate::tile::tiling::Task;
use std::ops::Range;

/// A route on a GPU.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub arrays: &'a Arrays<'a>,
    pub profile: &'a Profile,
}

impl Site<'_> {
    /// The size of the whole intermediate.
    pub fn bytes(&self) -> u64 {
        self.arrays.item_bytes().saturating_mul(self.arrays.problem.count())
    }

    /// The source and the sink of one of a launch's passes, where those meet `inside`.
    pub fn homes(&self, pass: usize, launch: &Range<usize>, inside: Home) -> [Home; 2] {
        [IN, OUT].map(|side| match self.arrays.side(pass + side) {
            Some(_) => Home::Outside(1.0),
            None if pass + side > launch.start && pass + side < launch.end => inside,
            None => Home::between_launches(self.bytes() as f64, self.profile),
        })
    }

    /// Where passes meet in a cluster of this size, or else in L2 with so much data waiting.
    pub fn inside(&self, cluster: u32, waiting_bytes: u64) -> Home {
        match cluster {
            0 => Home::Inside { waiting_bytes, is_scratch: !self.arrays.route.through_output },
            blocks => Home::Peers(blocks),
        }
    }

    /// The groups of a launch whose passes meet in L2.
    pub fn groups(&self, tasks: &[&Task], launch: &Launch) -> Groups {
        Groups::new(&tasks.iter().copied().zip(&launch.tilings).collect::<Vec<_>>(), self.arrays.item_bytes())
    }

    /// How far ahead to prefetch the source of a tile with this demand, in GPUs full of `blocks` each. Lines that wait
    /// too long in L2 are pushed out, and there is no point where the data is there already.
    pub fn prefetch(&self, demand: &Demand, blocks: u32) -> f64 {
        let (l2_bytes, tile_bytes) = (self.profile.l2_bytes as f64, demand.traffic[IN].bytes);
        let resident_bytes = tile_bytes * f64::from(blocks * self.profile.multiprocessors);
        let most = if tile_bytes < 150_000.0 { 0.45 } else { 0.18 };
        let problem = self.arrays.problem;
        let bytes = problem.axes.iter().map(|axis| axis.len as f64).product::<f64>() * problem.value_bytes() as f64;
        let ahead = (0.1 * l2_bytes / resident_bytes).min(most);
        if bytes > l2_bytes / 4.0 { (100.0 * ahead).ceil() / 100.0 } else { 0.0 }
    }

    /// What the cost model needs of a launch of the passes from `first` on, each group of which has `group_bytes`.
    pub fn shares<'d>(
        &self,
        first: usize,
        passes: &[(&Task, &'d Demand)],
        launch: &Launch,
        group_bytes: u64,
    ) -> Vec<Share<'d>> {
        let (numbers, inside) =
            (first..first + passes.len(), self.inside(launch.cluster, group_bytes * (passes.len() as u64 - 1)));
        let shares =
            passes.iter().zip(&launch.tilings).zip(numbers.clone()).map(|((&(task, demand), tiling), pass)| {
                let (homes, is_prefetched) =
                    (self.homes(pass, &numbers, inside), pass == first && launch.prefetch > 0.0);
                Share { demand, tiles: task.tiles(tiling), homes, is_prefetched }
            });
        shares.collect()
    }
}

/// For each launch of a recipe, the counts behind its estimate.
pub fn terms(problem: &Problem, profile: &Profile, recipe: &Recipe) -> Vec<Vec<Term>> {
    let problem = problem.typical();
    let arrays = Arrays::new(&problem, &recipe.route);
    let site = Site { arrays: &arrays, profile };
    let mut next = 0;
    let terms = |launch: &Launch| {
        let tasks = launch.tasks(&arrays, next);
        let demand = |(task, tiling)| Demand::new(task, tiling, &task.shape(tiling));
        let demands: Vec<_> = tasks.iter().zip(&launch.tilings).map(demand).collect();
        let passes: Vec<_> = tasks.iter().zip(&demands).collect();
        let group_bytes = if launch.cluster == 0 { site.groups(&Vec::from_iter(&tasks), launch).bytes } else { 0 };
        let terms = cost::terms(&site.shares(next, &passes, launch, group_bytes), launch.occupancy, profile);
        next += passes.len();
        terms
    };
    recipe.launches.iter().map(terms).collect()
}
