//! Ranks whole recipes: a route, its passes' tilings, and which passes share a launch.
#![allow(missing_docs, reason = "public only to the benchmarks")]

use super::cost::{self, Share};
use super::demand::{Demand, Occupancy};
use super::groups::Groups;
use super::problem::{IN, OUT, Problem};
use super::route::{Route, routes, tile_capacity};
use super::tiling::{Task, Tiling};
use super::views::Arrays;
use crate::profile::Profile;
use fft_common::{Cache, MAX_FUSED_PASSES};
use std::ops::Range;

/// Every choice that a plan makes.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub route: Route,
    pub launches: Vec<Launch>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    /// For consecutive passes of the route.
    pub tilings: Vec<Tiling>,
    pub occupancy: Occupancy,
    /// How far a pass trails the end of the group that it needs, in GPUs full of blocks.
    pub margin: f64,
    /// How far ahead a block prefetches, in GPUs full of blocks; 0 for not at all.
    pub prefetch: f64,
    /// The hints for the launch's first reads and last writes.
    pub caches: [Cache; 2],
    pub discard: bool,
    /// The estimated time.
    pub cycles: f64,
}

const BLOCK_SIZES: [u32; 20] = [32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448, 512, 576, 640, 768, 896, 1024];
const FUSED_BLOCK_SIZES: [u32; 8] = [128, 160, 192, 256, 320, 384, 512, 1024];

impl Recipe {
    pub fn cycles(&self) -> f64 {
        self.launches.iter().map(|launch| launch.cycles).sum()
    }
}

/// Recipes for the problem, the most promising first. With a `breadth` of 1 only the first is of interest.
pub fn recipes(problem: &Problem, profile: &Profile, breadth: usize) -> Vec<Recipe> {
    let (problem, mut recipes, mut known) = (problem.typical(), Vec::new(), Vec::new());
    for route in routes(&problem, profile, breadth) {
        let arrays = Arrays::new(&problem, &route);
        let passes = (0..route.passes.len()).map(|pass| {
            let task = Task::new(&arrays, pass);
            known.iter().position(|known: &Options| known.task == task).unwrap_or_else(|| {
                known.push(Options::new(task, &problem, profile, breadth));
                known.len() - 1
            })
        });
        let passes: Vec<_> = passes.collect();
        let search = Search { passes: passes.iter().map(|&index| &known[index]).collect(), arrays: &arrays, profile };
        let keep = if breadth == 1 { 1 } else { 200 * breadth };
        recipes.extend(search.plans(keep).into_iter().map(|launches| Recipe { route: route.clone(), launches }));
    }
    recipes.sort_by(|a, b| a.cycles().total_cmp(&b.cycles()));
    recipes
}

/// The tilings that are worth costing for one task.
struct Options {
    task: Task,
    tilings: Vec<(Tiling, Demand)>,
}

impl Options {
    fn new(task: Task, problem: &Problem, profile: &Profile, breadth: usize) -> Self {
        let (capacity, mut tilings) = (tile_capacity(problem, profile), Vec::new());
        let mut add = |tiling: Tiling| {
            let shape = task.shape(&tiling);
            let demand = Demand::new(&task, &tiling, &shape);
            let waste = demand.traffic.map(|traffic| traffic.waste());
            if shape.slots() <= capacity && shape.steps.len() <= fft_common::MAX_STEPS {
                tilings.push((tiling, demand));
            }
            waste
        };
        for plain in task.tilings(capacity, breadth) {
            let waste = add(plain.clone());
            for staged in [[true, false], [false, true], [true, true]] {
                if [IN, OUT].iter().all(|&side| !staged[side] || waste[side] > 1.3) {
                    add(Tiling { staged, ..plain.clone() });
                }
            }
            for powers_from in [32, 1024].into_iter().filter(|&from| task.points() >= u64::from(from).max(128)) {
                add(Tiling { powers_from, ..plain.clone() });
            }
        }
        Self { task, tilings }
    }
}

struct Search<'a> {
    passes: Vec<&'a Options>,
    arrays: &'a Arrays<'a>,
    profile: &'a Profile,
}

impl Search<'_> {
    /// Up to `keep` ways to launch all the passes, built up from the best ways to launch the first few.
    fn plans(&self, keep: usize) -> Vec<Vec<Launch>> {
        let total = |launches: &[Launch]| launches.iter().map(|launch| launch.cycles).sum::<f64>();
        let mut best: Vec<Vec<Vec<Launch>>> = vec![vec![Vec::new()]];
        for end in 1..=self.passes.len() {
            let mut plans = Vec::new();
            for start in end.saturating_sub(MAX_FUSED_PASSES)..end {
                let launches = if start + 1 == end { self.single(start, keep) } else { self.fused(start..end, keep) };
                for (rank, before) in best[start].iter().enumerate() {
                    let launches = launches.iter().take(if rank == 0 { keep } else { 1 });
                    plans.extend(launches.map(|launch| before.iter().chain([launch]).cloned().collect::<Vec<_>>()));
                }
            }
            plans.sort_by(|a, b| total(a).total_cmp(&total(b)));
            plans.truncate(keep);
            best.push(plans);
        }
        best.pop().unwrap_or_default()
    }

    /// The share of `bytes` that falls out of L2 between its writing and its reading.
    fn misses(&self, bytes: u64) -> f64 {
        cost::misses(bytes, self.profile)
    }

    /// The share of the data at a boundary between launches that goes through device memory.
    fn outer_misses(&self, boundary: usize) -> f64 {
        let bytes = self.arrays.item_bytes().saturating_mul(self.arrays.problem.count());
        if self.arrays.side(boundary).is_some() { 1.0 } else { self.misses(bytes) }
    }

    /// Each tiling of a pass with each size of block, the cheapest first.
    fn ranked(&self, pass: usize, sizes: &[u32], misses: [f64; 2]) -> Vec<(f64, usize, Occupancy)> {
        let (options, mut ranked) = (self.passes[pass], Vec::new());
        for (index, (tiling, demand)) in options.tilings.iter().enumerate() {
            let share = [Share { demand, tiles: options.task.tiles(tiling), misses }];
            let items = demand.steps.iter().map(|step| step.items);
            let (fewest, most) = (items.clone().min().unwrap_or(1), items.max().unwrap_or(1));
            let sensible = |&&threads: &&u32| sizes.len() == 1 || (threads < most + 32 && threads * 4 >= fewest.min(1024));
            for occupancy in sizes.iter().filter(sensible).filter_map(|&threads| demand.occupancy(threads, self.profile)) {
                ranked.push((cost::cycles(&share, occupancy, self.profile), index, occupancy));
            }
        }
        ranked.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then((a.1, a.2.threads).cmp(&(b.1, b.2.threads))));
        ranked
    }

    fn single(&self, pass: usize, keep: usize) -> Vec<Launch> {
        let ranked = self.ranked(pass, &BLOCK_SIZES, [self.outer_misses(pass), self.outer_misses(pass + 1)]);
        let launch = |(cycles, index, occupancy): (f64, usize, Occupancy)| Launch {
            tilings: vec![self.passes[pass].tilings[index].0.clone()],
            occupancy,
            margin: 0.0,
            prefetch: if occupancy.blocks <= 2 { 0.2 } else { 0.0 },
            caches: [if self.arrays.side(pass).is_some() && occupancy.blocks > 2 { Cache::Default } else { Cache::Streaming }, if self.arrays.side(pass + 1).is_some() { Cache::Streaming } else { Cache::Default }],
            discard: true,
            cycles,
        };
        ranked.into_iter().take(keep).map(launch).collect()
    }

    fn fused(&self, passes: Range<usize>, keep: usize) -> Vec<Launch> {
        let mut launches = Vec::new();
        if self.arrays.item_bytes().saturating_mul(self.arrays.problem.count()) <= self.profile.l2_bytes / 4 {
            return launches;
        }
        let misses = |pass: usize, inner: f64| [pass == passes.start, pass + 1 == passes.end].map(|is_end| if is_end { 1.0 } else { inner });
        for threads in FUSED_BLOCK_SIZES {
            // The passes share one occupancy, so try each as a floor for all of them.
            let ranked: Vec<_> = passes.clone().map(|pass| self.ranked(pass, &[threads], misses(pass, 0.0))).collect();
            let mut tried = Vec::new();
            for (floor, skip) in (1..=8).flat_map(|floor| (0..keep.min(8)).map(move |skip| (floor, skip))) {
                let picks = ranked.iter().map(|ranked| ranked.iter().filter(|pick| pick.2.blocks >= floor).nth(skip));
                let Some(picks) = picks.collect::<Option<Vec<_>>>().filter(|picks| !tried.contains(picks)) else { continue };
                let chosen: Vec<_> = passes.clone().zip(&picks).map(|(pass, pick)| (pass, &self.passes[pass].tilings[pick.1])).collect();
                let tasks: Vec<_> = chosen.iter().map(|&(pass, (tiling, _))| (&self.passes[pass].task, tiling)).collect();
                let groups = Groups::new(&tasks, self.arrays.item_bytes());
                let inner = self.misses(groups.bytes * (passes.len() as u64 - 1)) + if self.arrays.route.through_output { 0.06 } else { 0.1 };
                let share = |&(pass, (tiling, demand)): &(usize, &'_ (Tiling, Demand))| (pass, self.passes[pass].task.tiles(tiling), demand.clone());
                let shares: Vec<_> = chosen.iter().map(share).collect();
                let shares: Vec<_> = shares.iter().map(|(pass, tiles, demand)| Share { demand, tiles: *tiles, misses: misses(*pass, inner) }).collect();
                let occupancy = Occupancy { threads, blocks: picks.iter().map(|pick| pick.2.blocks).min().unwrap_or(1) };
                if groups.count > 1 && groups.bytes < self.profile.l2_bytes * 3 / 4 {
                    launches.push(Launch {
                        tilings: tasks.iter().map(|task| task.1.clone()).collect(),
                        occupancy,
                        margin: if groups.bytes * 16 > self.profile.l2_bytes { 0.9 } else { 1.2 },
                        prefetch: 0.0,
                        caches: [Cache::Streaming; 2],
                        discard: true,
                        cycles: cost::cycles(&shares, occupancy, self.profile),
                    });
                }
                tried.push(picks);
            }
        }
        launches.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
        launches.truncate(keep);
        launches
    }
}
