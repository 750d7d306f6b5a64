//! Ranks whole recipes: a route, its passes' tilings, and which passes share a launch.

use super::cluster;
use super::costs::RouteCosts;
use super::recipe::{LaunchConfig, Recipe};
use super::route::routes;
use super::views::Arrays;
use crate::cost::usage::ResourceUse;
use crate::cost::{self, PassLoad};
use crate::problem::{IN, OUT, Problem};
use crate::tile::Occupancy;
use crate::tile::tiling::{PassSpec, Tiling, Widths};
use crate::{Error, Profile, Result};
use fft_common::{MAX_FUSED_PASSES, WARP};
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
    let problem = problem.typical();
    let mut recipes = Vec::new();
    let mut known = Vec::new();
    for route in routes(&problem, profile, breadth) {
        let arrays = Arrays::new(&problem, &route);
        let passes = (0..route.passes.len()).map(|pass| {
            let spec = arrays.spec(pass, [false; 2]);
            known.iter().position(|known: &Options| known.spec == spec).unwrap_or_else(|| {
                let tilings = spec.tilings(profile.tile_capacity(problem.value_bytes()), breadth);
                known.push(Options::new(spec, tilings, profile));
                known.len() - 1
            })
        });
        let passes: Vec<_> = passes.collect();
        let search = Search {
            passes: passes.iter().map(|&index| &known[index]).collect(),
            costs: RouteCosts::new(&arrays, profile),
            for_clusters: Some(&arrays),
            breadth,
        };
        let keep = if breadth == 1 { 1 } else { 200 * breadth };
        recipes.extend(search.plans(keep).into_iter().map(|launches| Recipe { route: route.clone(), launches }));
    }
    recipes.sort_by(|a, b| a.cycles().total_cmp(&b.cycles()));
    recipes
}

/// The tilings that are worth costing for one spec.
pub struct Options {
    pub spec: PassSpec,
    pub tilings: Vec<(Tiling, ResourceUse)>,
}

impl Options {
    /// Those of the `plain` tilings that fit, and their variants.
    pub fn new(spec: PassSpec, plain: Vec<Tiling>, profile: &Profile) -> Self {
        let capacity = profile.tile_capacity(2 * u64::from(spec.real_bytes));
        let mut tilings = Vec::new();
        let mut add = |tiling: Tiling| {
            let shape = spec.shape(&tiling);
            let usage = ResourceUse::new(&spec, &tiling, &shape);
            let waste = usage.traffic.map(|traffic| traffic.waste());
            if shape.padded_slots() <= capacity && shape.steps.len() <= fft_common::MAX_STEPS {
                tilings.push((tiling, usage));
            }
            waste
        };
        for plain in plain {
            let waste = add(plain.clone());
            for staged in [[true, false], [false, true], [true, true]].into_iter().filter(|_| !spec.permutes()) {
                if [IN, OUT].iter().all(|&side| !staged[side] || (!spec.is_in_cluster[side] && waste[side] > 1.15)) {
                    add(Tiling { staged, ..plain.clone() });
                }
            }
            for powers_from in
                [32, 1024].into_iter().filter(|&from| !spec.nests && spec.points() >= u64::from(from).max(128))
            {
                add(Tiling { powers_from, ..plain.clone() });
            }
        }
        Self { spec, tilings }
    }
}

pub struct Search<'a> {
    pub passes: Vec<&'a Options>,
    pub costs: RouteCosts<'a>,
    /// The passes' route, if they may meet in clusters.
    pub for_clusters: Option<&'a Arrays<'a>>,
    pub breadth: usize,
}

impl Search<'_> {
    /// Up to `keep` ways to launch all the passes, built up from the best ways to launch the first few.
    pub fn plans(&self, keep: usize) -> Vec<Vec<LaunchConfig>> {
        let total = |launches: &[LaunchConfig]| launches.iter().map(|launch| launch.cycles).sum::<f64>();
        let mut best: Vec<Vec<Vec<LaunchConfig>>> = vec![vec![Vec::new()]];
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
    fn launches(&self, passes: Range<usize>, keep: usize) -> Vec<LaunchConfig> {
        let profile = self.costs.profile;
        let options = &self.passes[passes.clone()];
        let mut launches = Vec::new();
        if passes.len() == 1 {
            let picks = self.ranked(options[0], passes.start, &passes, 0, &BLOCK_SIZES);
            return picks.iter().take(keep).filter_map(|pick| self.launch(passes.start, &[pick], 0)).collect();
        }
        // What fits in L2 whole stays there between launches anyway.
        if self.costs.bytes() > profile.l2_bytes / 4 {
            launches.extend(self.shared(options, &passes, 0, &FUSED_BLOCK_SIZES, keep));
        }
        if let Some(arrays) = self.for_clusters.filter(|arrays| cluster::can_hold(arrays, passes.clone(), profile)) {
            launches.extend(self.clustered(arrays, &passes, keep));
        }
        launches.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
        launches.truncate(keep);
        launches
    }

    /// Launches in clusters. Their many layouts are shortlisted by the first choice of radices.
    fn clustered(&self, arrays: &Arrays, passes: &Range<usize>, keep: usize) -> Vec<LaunchConfig> {
        let specs = cluster::specs(arrays, passes.clone());
        let profile = self.costs.profile;
        let choices = LazyCell::new(|| Vec::from_iter(specs.iter().map(|spec| spec.radix_choices(self.breadth))));
        let launches = |(blocks, widths): &(u32, Vec<Widths>), most: usize, keep: usize| {
            let options = specs.iter().zip(&*choices).zip(widths).map(|((spec, choices), widths)| {
                let tilings = choices.iter().take(most).map(|radices| spec.tiling(radices, widths.clone()));
                Options::new(spec.clone(), tilings.collect(), profile)
            });
            let options: Vec<_> = options.collect();
            self.shared(&Vec::from_iter(&options), passes, *blocks, &CLUSTER_BLOCK_SIZES, keep)
        };
        let least = |layout| launches(layout, 1, 1).iter().map(|launch| launch.cycles).fold(f64::INFINITY, f64::min);
        let layouts = cluster::layouts(&specs, profile);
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
        let profile = self.costs.profile;
        let locations = self.costs.locations(pass, launch, self.costs.inside(cluster, 0));
        let spec = &options.spec;
        let mut ranked = Vec::new();
        for (tiling, usage) in &options.tilings {
            let is_prefetched =
                pass == launch.start && (launch.len() == 1 || cluster > 0) && self.costs.prefetch(usage, 1) > 0.0;
            let share = [PassLoad { usage, tiles: spec.tiles(tiling), locations, is_prefetched }];
            let items = usage.steps.iter().map(|step| step.items);
            let fewest = items.clone().min().unwrap_or(1);
            let most = items.max().unwrap_or(1);
            let sensible =
                |&&threads: &&u32| sizes.len() == 1 || (threads < most + WARP && threads * 4 >= fewest.min(1024));
            for occupancy in sizes.iter().filter(sensible).filter_map(|&threads| usage.occupancy(threads, profile)) {
                let cycles = cost::cycles(&share, occupancy, profile);
                ranked.push(Pick { cycles, spec, tiling, usage, occupancy });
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
    ) -> Vec<LaunchConfig> {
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
    fn launch(&self, first: usize, picks: &[&Pick], cluster: u32) -> Option<LaunchConfig> {
        let profile = self.costs.profile;
        if picks.iter().map(|pick| 1 + pick.usage.followers).sum::<usize>() > MAX_FUSED_PASSES {
            return None;
        }
        let occupancy = picks.iter().map(|pick| pick.occupancy).min_by_key(|occupancy| occupancy.blocks)?;
        let mut launch = LaunchConfig {
            tilings: picks.iter().map(|pick| pick.tiling.clone()).collect(),
            occupancy,
            cluster,
            margin: 0.0,
            prefetch: self.costs.prefetch(picks[0].usage, occupancy.blocks),
            prefetches_run: self.costs.passes == 1 && !picks[0].usage.convolves,
            streams: [self.costs.streams_source(first..first + picks.len()), self.costs.is_outer(first + picks.len())],
            cycles: 0.0,
        };
        if first == 0 && launch.streams[IN] {
            launch.prefetch = 0.0;
        }
        let mut group_bytes = 0;
        if picks.len() > 1 && cluster == 0 {
            let groups = self.costs.groups(&Vec::from_iter(picks.iter().map(|pick| pick.spec)), &launch);
            let filled = groups.bytes as f64 / profile.l2_bytes as f64;
            if groups.count == 1 || filled >= 0.75 {
                return None;
            }
            launch.margin = if filled > 0.06 { 0.9 } else { 1.2 };
            launch.prefetch = 0.0;
            launch.streams = [filled <= 0.5, true];
            group_bytes = groups.bytes;
        }
        let passes: Vec<_> = picks.iter().map(|pick| (pick.spec, pick.usage)).collect();
        launch.cycles = cost::cycles(&self.costs.shares(first, &passes, &launch, group_bytes), occupancy, profile);
        (cluster <= profile.largest_cluster(occupancy.blocks)).then_some(launch)
    }
}

/// A pass's tiling with a size of block.
struct Pick<'a> {
    cycles: f64,
    spec: &'a PassSpec,
    tiling: &'a Tiling,
    usage: &'a ResourceUse,
    occupancy: Occupancy,
}

impl PartialEq for Pick<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
