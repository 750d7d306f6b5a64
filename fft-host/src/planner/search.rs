//! Ranks whole recipes: a route, its passes' tilings, and which passes share a launch.
#![allow(missing_docs, reason = "public only to the benchmarks")]

use super::cost::{self, Home, Share, Terms};
use super::demand::{Demand, Occupancy};
use super::groups::Groups;
use super::problem::{IN, OUT, Problem};
use super::route::{Route, routes};
use super::tiling::{Task, Tiling};
use super::views::Arrays;
use crate::profile::Profile;
use fft_common::WARP;
use std::ops::Range;

/// Every choice that a plan makes.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Recipe {
    pub route: Route,
    pub launches: Vec<Launch>,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Launch {
    /// For consecutive passes of the route.
    pub tilings: Vec<Tiling>,
    pub occupancy: Occupancy,
    /// How far a pass trails the end of the group that it needs, in GPUs full of blocks.
    pub margin: f64,
    /// How far ahead a block prefetches, in GPUs full of blocks; 0 for not at all.
    pub prefetch: f64,
    /// Whether the launch's first reads, and its last writes, are hinted to be used only once.
    pub streams: [bool; 2],
    /// The estimated time.
    #[serde(skip)]
    pub cycles: f64,
}

/// The most passes of a transform that share a launch.
const MOST_FUSED: usize = 4;
const BLOCK_SIZES: [u32; 20] =
    [32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448, 512, 576, 640, 768, 896, 1024];
const FUSED_BLOCK_SIZES: [u32; 8] = [128, 160, 192, 256, 320, 384, 512, 1024];

impl Recipe {
    pub fn cycles(&self) -> f64 {
        self.launches.iter().map(|launch| launch.cycles).sum()
    }

    /// The recipe with one setting of every launch changed, among those that the cost model does not see.
    pub fn variations(&self) -> Vec<(&'static str, Self)> {
        let changes: [(_, fn(&mut Launch)); 5] = [
            ("reads", |launch| launch.streams[IN] ^= true),
            ("writes", |launch| launch.streams[OUT] ^= true),
            ("fewer blocks", |launch| launch.occupancy.blocks = (launch.occupancy.blocks * 3 / 4).max(1)),
            ("margin", |launch| launch.margin *= 0.65),
            ("prefetch", |launch| {
                launch.prefetch = if launch.prefetch > 0.0 || launch.margin > 0.0 { 0.0 } else { 0.4 }
            }),
        ];
        let vary = |(label, change): (_, fn(&mut Launch))| {
            let mut varied = self.clone();
            varied.launches.iter_mut().for_each(change);
            (varied != *self).then_some((label, varied))
        };
        changes.into_iter().filter_map(vary).collect()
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
        let search = Search {
            passes: passes.iter().map(|&index| &known[index]).collect(),
            site: Site { arrays: &arrays, profile },
        };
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
        let (capacity, mut tilings) = (profile.tile_capacity(problem.value_bytes()), Vec::new());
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
            for powers_from in
                [32, 1024].into_iter().filter(|&from| !task.nests && task.points() >= u64::from(from).max(128))
            {
                add(Tiling { powers_from, ..plain.clone() });
            }
        }
        Self { task, tilings }
    }
}

struct Search<'a> {
    passes: Vec<&'a Options>,
    site: Site<'a>,
}

impl<'a> Search<'a> {
    /// Up to `keep` ways to launch all the passes, built up from the best ways to launch the first few.
    fn plans(&self, keep: usize) -> Vec<Vec<Launch>> {
        let total = |launches: &[Launch]| launches.iter().map(|launch| launch.cycles).sum::<f64>();
        let mut best: Vec<Vec<Vec<Launch>>> = vec![vec![Vec::new()]];
        for end in 1..=self.passes.len() {
            let mut plans = Vec::new();
            for (start, beginnings) in best.iter().enumerate().skip(end.saturating_sub(MOST_FUSED)) {
                let launches = if start + 1 == end { self.single(start, keep) } else { self.fused(start..end, keep) };
                for (rank, before) in beginnings.iter().enumerate() {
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

    /// Each tiling of a pass with each size of block, the cheapest first.
    fn ranked(&self, pass: usize, sizes: &[u32], homes: [Home; 2]) -> Vec<Pick> {
        let (options, mut ranked) = (self.passes[pass], Vec::new());
        for (index, (tiling, demand)) in options.tilings.iter().enumerate() {
            let share = [Share { demand, tiles: options.task.tiles(tiling), homes }];
            let items = demand.steps.iter().map(|step| step.items);
            let (fewest, most) = (items.clone().min().unwrap_or(1), items.max().unwrap_or(1));
            let sensible =
                |&&threads: &&u32| sizes.len() == 1 || (threads < most + WARP && threads * 4 >= fewest.min(1024));
            for occupancy in
                sizes.iter().filter(sensible).filter_map(|&threads| demand.occupancy(threads, self.site.profile))
            {
                ranked.push(Pick {
                    cycles: cost::cycles(&cost::terms(&share, occupancy, self.site.profile)),
                    index,
                    occupancy,
                });
            }
        }
        ranked.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
        ranked
    }

    fn single(&self, pass: usize, keep: usize) -> Vec<Launch> {
        let is_outer = [IN, OUT].map(|side| self.site.arrays.side(pass + side).is_some());
        let launch = |Pick { cycles, index, occupancy }| Launch {
            tilings: vec![self.passes[pass].tilings[index].0.clone()],
            occupancy,
            margin: 0.0,
            // A lone block has no other to fetch while it computes. The largest tiles cannot wait as long in L2.
            prefetch: match self.passes[pass].tilings[index].1.shared_bytes {
                _ if occupancy.blocks > 1 || self.passes.len() > 1 => 0.0,
                ..150_000 => 0.4,
                _ => 0.2,
            },
            // Only the input is read with no hint: neighbouring rows share sectors, and prefetched lines must stay.
            streams: [!is_outer[IN], is_outer[OUT]],
            cycles,
        };
        self.ranked(pass, &BLOCK_SIZES, self.site.homes(pass, &(pass..pass + 1), 0))
            .into_iter()
            .take(keep)
            .map(launch)
            .collect()
    }

    fn fused(&self, passes: Range<usize>, keep: usize) -> Vec<Launch> {
        let mut launches = Vec::new();
        // What fits in L2 whole stays there between launches anyway.
        for threads in FUSED_BLOCK_SIZES.into_iter().filter(|_| self.site.bytes() > self.site.profile.l2_bytes / 4) {
            let ranked: Vec<_> =
                passes.clone().map(|pass| self.ranked(pass, &[threads], self.site.homes(pass, &passes, 0))).collect();
            // The passes share one occupancy, so try each as a floor for all of them.
            let mut tried = Vec::new();
            for (floor, skip) in (1..=8).flat_map(|floor| (0..keep.clamp(2, 8)).map(move |skip| (floor, skip))) {
                let picks =
                    ranked.iter().map(|ranked| ranked.iter().filter(|pick| pick.occupancy.blocks >= floor).nth(skip));
                if let Some(picks) = picks.collect::<Option<Vec<_>>>().filter(|picks| !tried.contains(picks)) {
                    launches.extend(self.fuse(passes.start, &picks));
                    tried.push(picks);
                }
            }
        }
        launches.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
        launches.truncate(keep);
        launches
    }

    /// One launch of the passes from `first` on, unless its groups are too large to gain from L2.
    fn fuse(&self, first: usize, picks: &[&Pick]) -> Option<Launch> {
        let pass = |(options, pick): (&&'a Options, &&Pick)| {
            (&options.task, &options.tilings[pick.index].0, &options.tilings[pick.index].1)
        };
        let passes: Vec<_> = self.passes[first..].iter().zip(picks).map(pass).collect();
        let occupancy = picks.iter().map(|pick| pick.occupancy).min_by_key(|occupancy| occupancy.blocks)?;
        let (terms, groups) = self.site.terms(first, &passes, occupancy);
        let filled = groups.bytes as f64 / self.site.profile.l2_bytes as f64;
        (groups.count > 1 && filled < 0.75).then(|| Launch {
            tilings: passes.iter().map(|pass| pass.1.clone()).collect(),
            occupancy,
            margin: if filled > 0.06 { 0.9 } else { 1.2 },
            prefetch: 0.0,
            streams: [filled <= 0.5, true],
            cycles: cost::cycles(&terms),
        })
    }
}

/// A pass's tiling, by its index, with a size of block.
#[derive(PartialEq)]
struct Pick {
    cycles: f64,
    index: usize,
    occupancy: Occupancy,
}

/// A route on a GPU: what it takes to cost its launches.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub arrays: &'a Arrays<'a>,
    pub profile: &'a Profile,
}

impl Site<'_> {
    /// The size of the whole intermediate.
    fn bytes(&self) -> u64 {
        self.arrays.item_bytes().saturating_mul(self.arrays.problem.count())
    }

    fn homes(&self, pass: usize, launch: &Range<usize>, waiting_bytes: u64) -> [Home; 2] {
        [pass, pass + 1].map(|boundary| match self.arrays.side(boundary) {
            Some(_) => Home::Outside(1.0),
            None if boundary > launch.start && boundary < launch.end => {
                Home::Inside { waiting_bytes, is_scratch: !self.arrays.route.through_output }
            }
            None => Home::Outside((1.5 * self.bytes() as f64 / self.profile.l2_bytes as f64 - 0.25).clamp(0.0, 1.0)),
        })
    }

    /// The cost model's counts for one launch of the passes from `first` on, and its groups.
    pub fn terms(&self, first: usize, passes: &[(&Task, &Tiling, &Demand)], occupancy: Occupancy) -> (Terms, Groups) {
        let groups =
            Groups::new(&passes.iter().map(|pass| (pass.0, pass.1)).collect::<Vec<_>>(), self.arrays.item_bytes());
        let (launch, waiting_bytes) = (first..first + passes.len(), groups.bytes * (passes.len() as u64 - 1));
        let shares = passes.iter().zip(launch.clone()).map(|(&(task, tiling, demand), pass)| Share {
            demand,
            tiles: task.tiles(tiling),
            homes: self.homes(pass, &launch, waiting_bytes),
        });
        (cost::terms(&shares.collect::<Vec<_>>(), occupancy, self.profile), groups)
    }
}
