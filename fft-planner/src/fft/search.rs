//! Ranks whole recipes: a route, its passes' tilings, and which passes share a launch.

use super::cluster;
use super::recipe::{Launch, Recipe};
use super::route::routes;
use super::site::Site;
use super::views::Arrays;
use crate::cost::usage::Demand;
use crate::cost::{self, Share};
use crate::problem::{IN, OUT, Problem};
use crate::tile::Occupancy;
use crate::tile::tiling::{Task, Tiling, Widths};
use crate::{Error, Profile, Result};
use fft_common::WARP;
use std::{cell::LazyCell, ops::Range};

/// The most passes of a transform that share a launch.
const MOST_FUSED: usize = 4;
const BLOCK_SIZES: [u32; 20] =
    [32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448, 512, 576, 640, 768, 896, 1024];
const FUSED_BLOCK_SIZES: [u32; 8] = [128, 160, 192, 256, 320, 384, 512, 1024];
const CLUSTER_BLOCK_SIZES: [u32; 10] = [128, 160, 192, 224, 256, 288, 320, 384, 448, 512];

/// The recipe that should be fastest.
pub fn choose(problem: &Problem, profile: &Profile) -> Result<Recipe> {
    let best = recipes(problem, profile, 1).into_iter().next();
    best.ok_or_else(|| Error::Internal(format!("no plan fits {} bytes of shared memory", profile.shared_bytes)))
}

/// Recipes for the problem, the most promising first. With a `breadth` of 1 only the first is of interest.
pub fn recipes(problem: &Problem, profile: &Profile, breadth: usize) -> Vec<Recipe> {
    let (problem, mut recipes, mut known) = (problem.typical(), Vec::new(), Vec::new());
    for route in routes(&problem, profile, breadth) {
        let arrays = Arrays::new(&problem, &route);
        let passes = (0..route.passes.len()).map(|pass| {
            let task = arrays.task(pass, [false; 2]);
            known.iter().position(|known: &Options| known.task == task).unwrap_or_else(|| {
                let tilings = task.tilings(profile.tile_capacity(problem.value_bytes()), breadth);
                known.push(Options::new(task, tilings, profile));
                known.len() - 1
            })
        });
        let passes: Vec<_> = passes.collect();
        let search = Search {
            passes: passes.iter().map(|&index| &known[index]).collect(),
            site: Site { arrays: &arrays, profile },
            breadth,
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
    /// Those of the `plain` tilings that fit, and their variants.
    fn new(task: Task, plain: Vec<Tiling>, profile: &Profile) -> Self {
        let (capacity, mut tilings) = (profile.tile_capacity(2 * u64::from(task.real_bytes)), Vec::new());
        let mut add = |tiling: Tiling| {
            let shape = task.shape(&tiling);
            let demand = Demand::new(&task, &tiling, &shape);
            let waste = demand.traffic.map(|traffic| traffic.waste());
            if shape.padded_slots() <= capacity && shape.steps.len() <= fft_common::MAX_STEPS {
                tilings.push((tiling, demand));
            }
            waste
        };
        for plain in plain {
            let waste = add(plain.clone());
            for staged in [[true, false], [false, true], [true, true]] {
                if [IN, OUT].iter().all(|&side| !staged[side] || (!task.meets_peers[side] && waste[side] > 1.15)) {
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
    breadth: usize,
}

impl Search<'_> {
    /// Up to `keep` ways to launch all the passes, built up from the best ways to launch the first few.
    fn plans(&self, keep: usize) -> Vec<Vec<Launch>> {
        let total = |launches: &[Launch]| launches.iter().map(|launch| launch.cycles).sum::<f64>();
        let mut best: Vec<Vec<Vec<Launch>>> = vec![vec![Vec::new()]];
        for end in 1..=self.passes.len() {
            let mut plans = Vec::new();
            for (start, beginnings) in best.iter().enumerate().skip(end.saturating_sub(MOST_FUSED)) {
                let launches = self.launches(start..end, keep);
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

    /// Up to `keep` ways to do some passes in one launch, the cheapest first.
    fn launches(&self, passes: Range<usize>, keep: usize) -> Vec<Launch> {
        let (Site { arrays, profile }, options, mut launches) = (self.site, &self.passes[passes.clone()], Vec::new());
        if passes.len() == 1 {
            let picks = self.ranked(options[0], passes.start, &passes, 0, &BLOCK_SIZES);
            return picks.iter().take(keep).filter_map(|pick| self.launch(passes.start, &[pick], 0)).collect();
        }
        // What fits in L2 whole stays there between launches anyway.
        if self.site.bytes() > profile.l2_bytes / 4 {
            launches.extend(self.shared(options, &passes, 0, &FUSED_BLOCK_SIZES, keep));
        }
        if cluster::can_hold(arrays, passes.clone(), profile) {
            launches.extend(self.clustered(&passes, keep));
        }
        launches.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
        launches.truncate(keep);
        launches
    }

    /// Launches in clusters. Their many layouts are shortlisted by the first choice of radices.
    fn clustered(&self, passes: &Range<usize>, keep: usize) -> Vec<Launch> {
        let (tasks, profile) = (cluster::tasks(self.site.arrays, passes.clone()), self.site.profile);
        let choices = LazyCell::new(|| Vec::from_iter(tasks.iter().map(|task| task.radix_choices(self.breadth))));
        let launches = |(blocks, widths): &(u32, Vec<Widths>), most: usize, keep: usize| {
            let options = tasks.iter().zip(&*choices).zip(widths).map(|((task, choices), widths)| {
                let tilings = choices.iter().take(most).map(|radices| task.tiling(radices, widths.clone()));
                Options::new(task.clone(), tilings.collect(), profile)
            });
            let options: Vec<_> = options.collect();
            self.shared(&Vec::from_iter(&options), passes, *blocks, &CLUSTER_BLOCK_SIZES, keep)
        };
        let least = |layout| launches(layout, 1, 1).iter().map(|launch| launch.cycles).fold(f64::INFINITY, f64::min);
        let layouts = cluster::layouts(&tasks, profile);
        let mut ranked: Vec<_> = layouts.iter().map(|layout| (least(layout), layout)).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked.iter().take(3 * self.breadth).flat_map(|(_, layout)| launches(layout, usize::MAX, keep)).collect()
    }

    /// Each tiling of one of a launch's passes with each size of block, the cheapest first.
    fn ranked<'o>(
        &self,
        options: &'o Options,
        pass: usize,
        launch: &Range<usize>,
        cluster: u32,
        sizes: &[u32],
    ) -> Vec<Pick<'o>> {
        let (profile, homes) = (self.site.profile, self.site.homes(pass, launch, self.site.inside(cluster, 0)));
        let (task, mut ranked) = (&options.task, Vec::new());
        for (tiling, demand) in &options.tilings {
            let is_prefetched =
                pass == launch.start && (launch.len() == 1 || cluster > 0) && self.site.prefetch(demand, 1) > 0.0;
            let share = [Share { demand, tiles: task.tiles(tiling), homes, is_prefetched }];
            let items = demand.steps.iter().map(|step| step.items);
            let (fewest, most) = (items.clone().min().unwrap_or(1), items.max().unwrap_or(1));
            let sensible =
                |&&threads: &&u32| sizes.len() == 1 || (threads < most + WARP && threads * 4 >= fewest.min(1024));
            for occupancy in sizes.iter().filter(sensible).filter_map(|&threads| demand.occupancy(threads, profile)) {
                let cycles = cost::cycles(&share, occupancy, profile);
                ranked.push(Pick { cycles, task, tiling, demand, occupancy });
            }
        }
        ranked.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
        ranked
    }

    /// Launches that several passes share, in clusters of this size or else through L2.
    fn shared(
        &self,
        options: &[&Options],
        passes: &Range<usize>,
        cluster: u32,
        sizes: &[u32],
        keep: usize,
    ) -> Vec<Launch> {
        let mut launches = Vec::new();
        for &threads in sizes {
            let ranked = |(options, pass)| self.ranked(options, pass, passes, cluster, &[threads]);
            let ranked: Vec<_> = options.iter().copied().zip(passes.clone()).map(ranked).collect();
            // The passes share one occupancy, so try each as a floor for all of them.
            let mut tried = Vec::new();
            for (floor, skip) in (1..=8).flat_map(|floor| (0..keep.clamp(2, 8)).map(move |skip| (floor, skip))) {
                let picks =
                    ranked.iter().map(|ranked| ranked.iter().filter(|pick| pick.occupancy.blocks >= floor).nth(skip));
                if let Some(picks) = picks.collect::<Option<Vec<_>>>().filter(|picks| !tried.contains(picks)) {
                    launches.extend(self.launch(passes.start, &picks, cluster));
                    tried.push(picks);
                }
            }
        }
        launches
    }

    /// One launch of the passes from `first` on, unless its clusters do not fit or its groups are too large to gain
    /// from L2.
    fn launch(&self, first: usize, picks: &[&Pick], cluster: u32) -> Option<Launch> {
        let Site { arrays, profile } = self.site;
        let occupancy = picks.iter().map(|pick| pick.occupancy).min_by_key(|occupancy| occupancy.blocks)?;
        let mut launch = Launch {
            tilings: picks.iter().map(|pick| pick.tiling.clone()).collect(),
            occupancy,
            cluster,
            margin: 0.0,
            prefetch: self.site.prefetch(picks[0].demand, occupancy.blocks),
            prefetches_stretch: arrays.route.passes.len() == 1 && !picks[0].demand.convolves,
            // Only the input is read with no hint: neighbouring rows share sectors, and prefetched lines must stay.
            streams: [arrays.side(first).is_none(), arrays.side(first + picks.len()).is_some()],
            cycles: 0.0,
        };
        let mut group_bytes = 0;
        if picks.len() > 1 && cluster == 0 {
            let groups = self.site.groups(&Vec::from_iter(picks.iter().map(|pick| pick.task)), &launch);
            let filled = groups.bytes as f64 / profile.l2_bytes as f64;
            if groups.count == 1 || filled >= 0.75 {
                return None;
            }
            (launch.margin, launch.prefetch) = (if filled > 0.06 { 0.9 } else { 1.2 }, 0.0);
            (launch.streams, group_bytes) = ([filled <= 0.5, true], groups.bytes);
        }
        let passes: Vec<_> = picks.iter().map(|pick| (pick.task, pick.demand)).collect();
        launch.cycles = cost::cycles(&self.site.shares(first, &passes, &launch, group_bytes), occupancy, profile);
        (cluster <= profile.largest_cluster(occupancy.blocks)).then_some(launch)
    }
}

/// A pass's tiling with a size of block.
struct Pick<'a> {
    cycles: f64,
    task: &'a Task,
    tiling: &'a Tiling,
    demand: &'a Demand,
    occupancy: Occupancy,
}

impl PartialEq for Pick<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
