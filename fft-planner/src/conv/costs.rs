//! Ways to launch a given transform, and their times by the transforms' cost model.

use super::problem::{Problem, Windows};
use super::recipe::{ConvConfig, Phase, Transform, Visit};
use super::signals::MOST_TURNS;
use super::signals::Signals;
use crate::Profile;
use crate::cost::usage::ResourceUse;
use crate::cost::{self, DataLocation, PassLoad};
use crate::tile::Occupancy;
use crate::tile::cluster;
use crate::tile::shape::Role;
use fft_common::{MAX_KEPT, WARP};
use smallvec::SmallVec;

/// A transform on a GPU: what it takes to cost its launches.
pub struct TransformCosts<'a> {
    pub problem: &'a Problem,
    pub profile: &'a Profile,
    pub transform: &'a Transform,
    pub windows: Windows,
}

/// One pass's usage for a tile, and its tiles for each window.
type Load = (ResourceUse, f64);

impl TransformCosts<'_> {
    /// Ways to launch one phase, the most promising first.
    pub fn configs(&self, phase: Phase) -> Vec<ConvConfig> {
        let blocks = self.blocks().into_iter().map(|(threads, lines)| (threads, lines, 0)).chain(self.clusters());
        let mut configs: Vec<_> =
            blocks.flat_map(|(threads, lines, cluster)| self.configured(threads, lines, cluster, phase)).collect();
        configs.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
        configs
    }

    /// Sizes of block, each with the lines in each part's tile.
    fn blocks(&self) -> Vec<(u32, SmallVec<[u32; 4]>)> {
        let transform = self.transform;
        let mut blocks = Vec::new();
        if let [radices] = &transform.parts[..] {
            let points = transform.points() as u32;
            let fills_warps = |lines: &u32| radices.iter().all(|radix| lines * points / radix > WARP / 2);
            let is_modest = |lines: &u32| *lines == 1 || (512..=4096).contains(&(lines * points));
            for lines in (0..6).map(|power| 1 << power).filter(fills_warps).filter(is_modest) {
                let items = radices.iter().map(|radix| lines * points / radix);
                let sizes = items
                    .flat_map(|items| [items, items.div_ceil(2)])
                    .map(|items| items.next_multiple_of(WARP).min(1024));
                blocks.extend(sizes.map(|threads| (threads, SmallVec::from_slice(&[lines]))));
            }
        } else {
            // The bytes for each thread, in the outer parts and in the innermost.
            let shares = [[128, 128], [256, 128], [256, 256]];
            for (threads, bytes) in [128, 256, 512].into_iter().flat_map(|threads| shares.map(|bytes| (threads, bytes)))
            {
                let lines = |part: usize| {
                    let is_inner = part == transform.innermost();
                    let points = threads * bytes[usize::from(is_inner)] / self.problem.value_bytes();
                    let wanted = 1 << (points * 5 / 4 / transform.len(part)).max(1).ilog2();
                    let (least, most) = if is_inner { (1, transform.rows(part)) } else { (8, transform.columns(part)) };
                    wanted.clamp(least, most.next_power_of_two()) as u32
                };
                blocks.push((threads as u32, (0..transform.parts.len()).map(lines).collect()));
            }
        }
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }

    /// The same, each with the size of a cluster that holds a window.
    fn clusters(&self) -> Vec<(u32, SmallVec<[u32; 4]>, u32)> {
        let transform = self.transform;
        let mut clusters = Vec::new();
        for size in (2..=self.profile.largest_cluster(2)).filter(|_| transform.innermost() == 1) {
            let extents = [transform.columns(0), transform.rows(1)];
            let lines = extents.map(|extent| extent.div_ceil(size.into()));
            let bytes = transform.points() * self.problem.value_bytes() / u64::from(size);
            let pads_little =
                |(extent, lines): (&u64, u64)| (lines * u64::from(size) - extent) < lines.min(extent / 12 + 1);
            if extents.iter().zip(lines).all(pads_little) && cluster::tile_bytes(self.profile, size).contains(&bytes) {
                let threads = [256, 128].map(|each| ((bytes / each) as u32).next_multiple_of(WARP));
                let threads = threads.into_iter().filter(|threads| (128..=512).contains(threads));
                clusters.extend(threads.map(|threads| (threads, lines.map(|lines| lines as u32)[..].into(), size)));
            }
        }
        clusters
    }

    /// The loads of the passes of a forward call, in order.
    fn loads(&self, lines: &[u32], makes_powers: bool, is_clustered: bool) -> Option<Vec<Load>> {
        let Self { problem, transform, windows, .. } = *self;
        let innermost = transform.innermost();
        let load = |pass: usize| {
            let part = pass.min(2 * innermost - pass);
            let is_signal = [pass == 0, pass == 2 * innermost];
            let visit = Visit { problem, transform, windows, part, is_signal, is_clustered, turns: 1, jobs: 1 };
            let (spec, tiling) = visit.tiled(lines[part], makes_powers);
            let mut shape = spec.shape(&tiling);
            let digits = transform.parts[part].len();
            if part < innermost {
                shape.steps.truncate(digits);
                shape.steps[digits - 1].role = Role::Forward;
                if pass > innermost {
                    shape.steps.reverse();
                }
            }
            let tiles = if innermost == 0 { 1.0 / f64::from(lines[0]) } else { spec.tiles(&tiling) as f64 };
            (shape.slots() <= self.profile.tile_capacity(problem.value_bytes()))
                .then(|| (ResourceUse::new(&spec, &tiling, &shape), tiles))
        };
        (0..=2 * innermost).map(load).collect()
    }

    fn configured(&self, threads: u32, lines: SmallVec<[u32; 4]>, cluster: u32, phase: Phase) -> Option<ConvConfig> {
        let problem = self.problem;
        let profile = self.profile;
        let innermost = self.transform.innermost();
        let is_backward = phase == Phase::Backward;
        let keeps = phase.strands() > 1;
        let makes_powers = self.transform.points() >= 512;
        let loads = self.loads(&lines, makes_powers, cluster > 0)?;
        let blocks = loads
            .iter()
            .try_fold(u32::MAX, |blocks, load| Some(blocks.min(load.0.occupancy(threads, profile)?.blocks)))?;
        let widest = self.transform.parts[innermost].iter().copied().max().unwrap_or(1);
        let is_crowded = widest * problem.real_bytes() > 64;
        let config = |turns: u64| {
            let occupancy = self.occupancy(&loads, Occupancy { threads, blocks }, keeps.then_some(turns))?;
            let signals = Signals::new(problem, self.windows, turns);
            let (cycles, is_fused) = self.cycles(&loads, occupancy, cluster, &signals, phase);
            let config = ConvConfig {
                occupancy,
                lines: lines.clone(),
                turns,
                is_fused,
                cluster,
                margin: if self.transform.points() * problem.value_bytes() > profile.l2_bytes / 10 {
                    0.5
                } else if keeps {
                    1.5
                } else {
                    1.0
                },
                prefetch: match innermost {
                    0 if !is_backward => 0.4,
                    _ if cluster > 0 && !is_backward => 0.2,
                    _ => 0.0,
                },
                looks_ahead: !is_fused || (keeps && !signals.has_partials()),
                makes_powers,
                pins_tables: keeps && is_crowded,
                cycles,
            };
            let cycles = cycles * self.slowdown(&loads, &config, phase);
            (cluster <= profile.largest_cluster(occupancy.blocks)).then_some(ConvConfig { cycles, ..config })
        };
        let each = problem.batch * self.windows.segments;
        let even = |power: u32| each.div_ceil(each.div_ceil(1 << power));
        let mut turns: Vec<_> = (0..=if is_backward { MOST_TURNS.ilog2() } else { 0 }).map(even).collect();
        turns.dedup();
        turns.into_iter().filter_map(config).min_by(|a, b| a.cycles.total_cmp(&b.cycles))
    }

    /// The registers that a thread of the innermost pass needs, and those that a spectrum takes. Going backward, for
    /// jobs of these `turns`, it keeps a spectrum and totals.
    fn registers(&self, loads: &[Load], threads: u32, turns: Option<u64>) -> [u32; 2] {
        let usage = &loads[self.transform.innermost()].0;
        let turning = usage.steps[usage.steps.len() / 2];
        let rounds = turning.items.div_ceil(threads);
        let working = usage.steps.iter().map(|step| step.values).fold(0, u32::max) * usage.value_registers;
        let kept = rounds * turning.values * usage.value_registers;
        // Wide butterflies need room for their twiddles, and overlapping windows for their bounds.
        let crowding = working.pow(3).min(1 << 18) / if self.windows.segments > 1 { 5000 } else { 8192 };
        let for_gradients =
            |turns: u64| kept * turns.min(2) as u32 + if rounds > 1 || self.windows.segments > 2 { 16 } else { 0 };
        [working + crowding + turns.map_or(0, for_gradients), kept]
    }

    /// The most blocks whose threads have those, or else one.
    fn occupancy(&self, loads: &[Load], most: Occupancy, turns: Option<u64>) -> Option<Occupancy> {
        let [needed, kept] = self.registers(loads, most.threads, turns);
        let mut options = (1..=most.blocks).rev().map(|blocks| Occupancy { blocks, ..most });
        let occupancy = options.find(|option| option.registers() >= needed).unwrap_or(Occupancy { blocks: 1, ..most });
        (turns.is_none() || (kept / (self.problem.real_bytes() / 2)) as usize <= MAX_KEPT).then_some(occupancy)
    }

    /// How much slower a config is than its counts suggest.
    fn slowdown(&self, loads: &[Load], config: &ConvConfig, phase: Phase) -> f64 {
        let threads = config.occupancy.threads;
        let keeps = phase.strands() > 1;
        let [needed, kept] = self.registers(loads, threads, keeps.then_some(config.turns));
        let fullness = f64::from(needed) / f64::from(config.occupancy.registers());
        let spilling = 2.0 * (fullness - 1.0).max(0.0);
        // The code for the gradients overflows its cache, and a lone warp shares no fetches of it.
        let fetching = if threads == WARP { 0.07 } else { 0.0 };
        let gradients = 0.11 * fullness.min(1.0).powi(4) + f64::from(kept > 64) + fetching;
        // Several windows in a block are slower where they tie its warps together, and where each thread keeps the
        // gradients of more than one.
        let steps = &loads[self.transform.innermost()].0.steps;
        let is_stacked = self.transform.innermost() == 0
            && config.lines[0] > 1
            && (threads > WARP || (keeps && steps[steps.len() / 2].items > threads));
        // So is a lone block of passes that share a launch, since nothing runs while it waits.
        let is_lone = keeps && config.is_fused && config.occupancy.blocks == 1;
        (1.0 + spilling + if keeps { gradients } else { 0.0 }) * if is_stacked || is_lone { 1.05 } else { 1.0 }
    }

    /// The launches of a call, and whether its passes share one and meet in L2.
    fn launches<'l>(
        &self,
        loads: &'l [Load],
        cluster: u32,
        signals: &Signals,
        phase: Phase,
    ) -> (Vec<Vec<PassLoad<'l>>>, bool) {
        let problem = self.problem;
        let profile = self.profile;
        let innermost = self.transform.innermost();
        let jobs = signals.jobs() as f64;
        let turns = signals.turns as f64;
        // Transforms for each job, on the way down and up.
        let (down, up) = match phase {
            Phase::Backward => (2.0 * turns, turns + 1.0),
            _ => (1.0 + 1.0 / signals.jobs_per_filter() as f64, 1.0),
        };
        let rows = phase.strands() * signals.turns;
        let job_bytes = rows * self.transform.points() * problem.value_bytes();
        let l2 = profile.l2_bytes as f64;
        let group_bytes = job_bytes * self.transform.group_jobs(problem, rows);
        let is_fused = innermost == 1
            && cluster == 0
            && jobs > 1.0
            && jobs * job_bytes as f64 > l2 / 4.0
            && (group_bytes as f64) < 0.4 * l2;
        let between = match is_fused {
            _ if cluster > 0 => DataLocation::Cluster(cluster),
            true => DataLocation::Inside { waiting_bytes: 2 * group_bytes, is_scratch: true },
            false => DataLocation::between_launches(jobs * job_bytes as f64, profile),
        };
        let shares = loads.iter().enumerate().map(|(pass, (usage, tiles))| {
            let count = [down, (down + up) / 2.0, up][(pass.cmp(&innermost) as i8 + 1) as usize];
            let locations = [pass == 0, pass == 2 * innermost]
                .map(|is_end| if is_end { DataLocation::Outside(1.0) } else { between });
            PassLoad {
                usage,
                tiles: (jobs * count * tiles).ceil() as u64,
                locations,
                is_prefetched: pass == 0 && (cluster > 0 || innermost == 0),
            }
        });
        match is_fused || cluster > 0 {
            true => (vec![shares.collect()], is_fused),
            false => (shares.map(|share| vec![share]).collect(), false),
        }
    }

    /// For each launch, the cost model's counts, scaled so that they come to the config's estimate.
    pub fn terms(&self, config: &ConvConfig, phase: Phase) -> Vec<Vec<cost::Term>> {
        let Some(loads) = self.loads(&config.lines, config.makes_powers, config.cluster > 0) else { return Vec::new() };
        let signals = Signals::new(self.problem, self.windows, config.turns);
        let (launches, _) = self.launches(&loads, config.cluster, &signals, phase);
        let plain: f64 = launches.iter().map(|shares| cost::cycles(shares, config.occupancy, self.profile)).sum();
        let cycles = self.cycles(&loads, config.occupancy, config.cluster, &signals, phase).0
            * self.slowdown(&loads, config, phase);
        let scaled = |(weight, count): cost::Term| (weight, count * cycles / plain);
        let terms =
            |shares: &Vec<PassLoad>| cost::terms(shares, config.occupancy, self.profile).into_iter().map(scaled);
        launches.iter().map(|shares| terms(shares).collect()).collect()
    }

    /// The time of a call, and whether its passes should share a launch.
    fn cycles(
        &self,
        loads: &[Load],
        occupancy: Occupancy,
        cluster: u32,
        signals: &Signals,
        phase: Phase,
    ) -> (f64, bool) {
        let problem = self.problem;
        let profile = self.profile;
        let innermost = self.transform.innermost();
        let jobs = signals.jobs() as f64;
        let turns = signals.turns as f64;
        let (launches, is_fused) = self.launches(loads, cluster, signals, phase);
        let mut cycles: f64 = launches.iter().map(|shares| cost::cycles(shares, occupancy, profile)).sum();
        if phase == Phase::Backward {
            if is_fused {
                // The passes that wait for long jobs hold their places meanwhile.
                cycles *= 1.1 + 0.1 * turns;
            }
            // Long jobs leave part of the GPU idle at the end, and short ones have more shares to add up.
            let waves = jobs * loads[innermost].1 / f64::from(profile.multiprocessors * occupancy.blocks);
            cycles *= 1.0 + (1.0 - 1.0 / turns) * ((waves.ceil() + waves + 0.5) / (2.0 * waves) - 1.0);
            let shared_bytes =
                if signals.has_partials() { jobs * (problem.taps() * problem.value_bytes()) as f64 } else { 0.0 };
            cycles += 0.07 * shared_bytes / f64::from(profile.multiprocessors);
        }
        (cycles, is_fused)
    }
}
