//! Estimates a launch's time from its tiles' usages.
//!
//! Five resources can be the limit, and each one's time is a weighted sum of counts. They overlap imperfectly, so
//! the estimate is a norm of the five, plus some costs that nothing hides. `scripts/fit_cost_model.py` fits the
//! weights to measured times.

use super::usage::{ResourceUse, ramp};
use super::weights::*;
use crate::Profile;
use crate::problem::{IN, OUT};
use crate::tile::Occupancy;
use fft_common::WARP;

/// About how many multiprocessors a cluster's blocks must be found among.
const CLUSTER_MULTIPROCESSORS: u32 = 16;

/// What a count is charged to.
#[derive(Clone, Copy, Debug)]
pub enum Resource {
    /// Instruction issue.
    Issue,
    /// The pipe to shared memory and L1.
    Pipe,
    L2,
    Memory,
    /// A block's time from start to end, over the blocks that hide it.
    Latency,
    /// What adds to the time whatever else is going on.
    Serial,
}

/// Where a pass's source or sink is.
#[derive(Clone, Copy, PartialEq)]
pub enum DataLocation {
    /// Outside the launch. This share of it goes through device memory, and the rest is still in L2.
    Outside(f64),
    /// Between two passes of the launch, which keep this many bytes waiting.
    Inside { waiting_bytes: u64, is_scratch: bool },
    /// In the shared memory of a cluster of this many blocks.
    Cluster(u32),
}

impl DataLocation {
    /// That of so many `bytes` which one launch leaves for the next.
    pub fn between_launches(bytes: f64, profile: &Profile) -> Self {
        Self::Outside((1.5 * bytes / profile.l2_bytes as f64 - 0.25).clamp(0.0, 1.0))
    }
}

/// One pass as part of a launch.
pub struct PassLoad<'a> {
    pub usage: &'a ResourceUse,
    pub tiles: u64,
    pub locations: [DataLocation; 2],
    /// Whether an earlier block has asked L2 for the source.
    pub is_prefetched: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Weight {
    pub name: &'static str,
    pub resource: Resource,
    pub cycles: f64,
}

/// A count for one multiprocessor, with its weight.
pub type Term = (Weight, f64);

/// The cycles that have been charged to each resource.
#[derive(Default)]
struct Totals([f64; Resource::Serial as usize + 1]);

impl Totals {
    #[inline(always)]
    fn charge(&mut self, weight: Weight, count: f64) {
        self.0[weight.resource as usize] += count * weight.cycles;
    }

    fn cycles(mut self, profile: &Profile) -> f64 {
        self.0[Resource::Memory as usize] *= profile.memory_slowness();
        let [overlapping @ .., serial] = self.0;
        overlapping.iter().map(|cycles| cycles.powi(4)).sum::<f64>().sqrt().sqrt() + serial
    }
}

/// The estimated cycles of a launch with these counts.
pub fn total(terms: &[Term], profile: &Profile) -> f64 {
    let mut totals = Totals::default();
    terms.iter().for_each(|&(weight, count)| totals.charge(weight, count));
    totals.cycles(profile)
}

/// The estimated cycles of a launch of passes, of which it has at least one.
pub fn cycles(shares: &[PassLoad], occupancy: Occupancy, profile: &Profile) -> f64 {
    let launch = Estimate::new(shares, occupancy, profile);
    let mut totals = Totals::default();
    shares.iter().for_each(|share| launch.count(share, |weight, count| totals.charge(weight, count)));
    totals.cycles(profile)
}

/// The counts behind that estimate.
pub fn terms(shares: &[PassLoad], occupancy: Occupancy, profile: &Profile) -> Vec<Term> {
    let launch = Estimate::new(shares, occupancy, profile);
    let mut terms = Vec::new();
    shares.iter().for_each(|share| launch.count(share, |weight, count| terms.push((weight, count))));
    terms
}

struct Estimate<'a> {
    occupancy: Occupancy,
    profile: &'a Profile,
    shared_bytes: u32,
    /// The busiest thread's path through the kernel, all of which must be fetched.
    code: f64,
    /// The same, with arithmetic in `f64` counted once.
    instructions: f64,
    passes: usize,
}

impl<'a> Estimate<'a> {
    fn new(shares: &[PassLoad], occupancy: Occupancy, profile: &'a Profile) -> Self {
        let shared_bytes =
            shares.iter().map(|share| share.usage.shared_bytes).fold(0, u32::max).min(profile.shared_bytes);
        let code = shares.iter().map(|share| share.usage.path(occupancy.threads)).sum();
        let instructions = shares.iter().map(|share| share.usage.length(occupancy.threads)).sum();
        Self { occupancy, profile, shared_bytes, code, instructions, passes: shares.len() }
    }

    /// Gives `charge` the counts for one multiprocessor's part of a pass.
    #[inline(always)]
    fn count(&self, share: &PassLoad, mut charge: impl FnMut(Weight, f64)) {
        let Occupancy { threads, blocks } = self.occupancy;
        let profile = self.profile;
        let usage = share.usage;
        let [source, sink] = &usage.traffic;
        let flag = |flag: bool| f64::from(u8::from(flag));
        let tiles = share.tiles.div_ceil(profile.multiprocessors.into()) as f64;
        let clusters =
            share.locations.map(|location| if let DataLocation::Cluster(blocks) = location { blocks } else { 0 });
        let cluster = clusters[IN].max(clusters[OUT]);
        let places = CLUSTER_MULTIPROCESSORS * blocks;
        let vacant = f64::from(places % cluster.max(1)) / f64::from(places);
        let breadth = f64::from(cluster) / f64::from(places);
        let resident = (f64::from(blocks) * (1.0 - vacant)).min(tiles);
        let is_clustered = flag(cluster > 0);
        let waits = flag(!share.is_prefetched);
        let work = usage.flops + usage.accesses + 20.0 * usage.warp_items;

        let penalty = usage.penalty(self.occupancy);
        let path = usage.path(threads);
        let at_once = (self.occupancy.values(usage.value_registers) / usage.steps[0].values).max(1);
        let trips = f64::from(usage.steps[0].items.div_ceil(threads).div_ceil(at_once) - 1);
        let is_odd = flag(usage.steps.iter().any(|step| !step.items.is_power_of_two()));
        // L1 has what the blocks leave of the multiprocessor's memory.
        let spare_bytes = profile.shared_bytes.saturating_sub(blocks * (self.shared_bytes + 1024));
        let l1_bytes = f64::from(spare_bytes + 29 * 1024);
        let l1_filled = (128.0 * source.lines / l1_bytes).min(2.0);
        let oversize = (f64::from(usage.shared_bytes) / 131072.0 - 1.0).max(0.0);
        let table_misses = usage.table_bytes * ramp(usage.table_footprint / l1_bytes, 0.3, 1.0);

        let outside =
            share.locations.map(|location| if let DataLocation::Outside(misses) = location { misses } else { 0.0 });
        let mut inside_bytes = 0.0;
        let mut scratch_bytes = 0.0;
        let mut l2_filled = 0.0;
        for (location, traffic) in share.locations.iter().zip(&usage.traffic) {
            if let DataLocation::Inside { waiting_bytes, is_scratch } = *location {
                let in_flight = 0.5 * f64::from(blocks * profile.multiprocessors) * traffic.bytes;
                inside_bytes += traffic.bytes;
                scratch_bytes += flag(is_scratch) * traffic.bytes;
                l2_filled = (waiting_bytes as f64 + in_flight) / profile.l2_bytes as f64;
            }
        }
        let is_fused = flag(inside_bytes > 0.0);
        // A wait for another block empties L1.
        let is_cold = is_fused.max(is_clustered);
        let part_lines_read = (source.lines - source.bytes / 128.0).max(0.0);
        let part_sectors_written = (sink.sectors - sink.bytes / 32.0).max(0.0);
        let scratch_filling = flag(scratch_bytes > 0.0) * ramp(l2_filled, 0.1, 0.5);
        let per_launch = 1.0 / (tiles * self.passes as f64);
        let in_flight = resident * source.bytes / 65536.0;
        // The first blocks of a launch find memory idle.
        let queued = 1.0 - resident / tiles;
        let barriers = usage.block_barriers * flag(threads > WARP);
        let mut add = |weight: Weight, count: f64| charge(weight, count * tiles);
        add(ISSUE_ARITHMETIC, usage.flops * profile.arithmetic_slowness(2 * usage.value_registers));
        add(ACCESSES, usage.accesses);
        add(LINES_FROM_THE_CLUSTER, usage.from_cluster.lines);
        add(ISSUE_RUNS_READ, (1.0 - is_cold) * source.runs);
        add(SECTORS_FROM_THE_CLUSTER, usage.from_cluster.sectors);
        add(SHARED_ACCESSES, usage.shared_cycles);
        add(BANK_CONFLICTS, usage.shared_cycles * is_odd);
        add(SCATTERED_ACCESSES, usage.scattered_cycles);
        add(LARGE_PRIMES_IN_RADER, usage.large_prime_flops);
        add(TABLE_READS, usage.table_cycles);
        add(IDLE_WARPS, penalty.idle);
        add(SECTORS_WRITTEN, sink.sectors);
        add(LINES_READ, source.lines);
        add(LINES_WRITTEN, sink.lines);
        add(TABLES_THAT_MISS_L1, table_misses);
        add(TABLES_AFTER_A_WAIT, usage.table_bytes * is_cold);
        add(MEMORY_BYTES, outside[IN] * source.bytes + outside[OUT] * sink.bytes);
        add(MEMORY_RUNS_READ, outside[IN] * source.runs);
        add(RUNS_WRITTEN, outside[OUT] * sink.runs);
        add(PAGES, (source.pages - 16.0).max(0.0) + (sink.pages - 16.0).max(0.0));
        add(SCRATCH_WRITTEN_BACK, scratch_bytes);
        add(L2_FILLING, inside_bytes * ramp(l2_filled, 0.1, 0.45));
        add(L2_OVERFLOWING, inside_bytes * ramp(l2_filled, 0.45, 0.85));
        add(LATENCY_BLOCK, 1.0 / resident);
        add(WAIT_FOR_MEMORY, waits * outside[IN] * queued / resident);
        add(FURTHER_TRIPS_TO_MEMORY, trips / resident);
        add(TICKET_AND_WAIT, is_fused / resident);
        add(LATENCY_BARRIERS, barriers / resident);
        add(LONGEST_THREAD, path / resident);
        add(LATENCY_ARITHMETIC, usage.flops / resident);
        add(CROWDED_REGISTERS, penalty.crowded / resident);
        add(LAUNCH, per_launch);
        add(LAUNCH_IN_GROUPS, per_launch * is_fused);
        add(SERIAL_BARRIERS, barriers * f64::from(threads / WARP));
        add(BARRIERS_BETWEEN_LINKS, flag(usage.followers > 0) * barriers * f64::from(threads / WARP));
        add(VACANT_PLACES, work * vacant);
        add(LARGE_CLUSTERS, work * breadth);
        add(LARGE_CLUSTERS_THAT_PACK_BADLY, work * breadth * flag(!cluster.is_power_of_two()));
        add(SAFE_CLUSTER_BARRIERS, is_clustered * flag(!profile.has_fast_barriers) * (source.bytes + sink.bytes));
        // Device memory is fastest with a modest number of requests waiting.
        add(BYTES_RESIDENT, (1.0 - is_cold) * sink.sectors * in_flight * queued);
        add(TILES_THAT_LEAVE_LITTLE_L1, source.bytes * oversize);
        add(STRAGGLERS, penalty.straggling / resident.powi(2));
        add(TABLE_READS_UNHIDDEN, usage.table_cycles / resident.powi(2));
        add(TABLE_READS_IN_A_ROW, penalty.crowded_reads / resident.powi(2));
        add(LONG_TABLES, usage.long_table_bytes * resident * f64::from(threads) / 1024.0);
        add(TABLES_BESIDE_SCRATCH, penalty.table_reads * scratch_filling);
        add(STUBBORN_CONFLICTS, usage.shared_cycles * usage.stubborn_conflicts);
        add(BLOCKS_IN_GROUPS, is_fused);
        add(BYTES_UNHIDDEN_IN_GROUPS, is_fused * (source.bytes + sink.bytes) / resident);
        add(INSTRUCTIONS_UNHIDDEN_IN_GROUPS, is_fused * work / resident);
        add(PAIRED_STEPS_IN_CLUSTERS, usage.paired * is_clustered);
        add(UNALIGNED_BYTES_FOR_THE_CLUSTER, usage.unaligned_cluster_bytes);
        add(PART_LINES_READ, part_lines_read);
        add(PART_LINES_READ_WITH_LITTLE_L1, is_cold * part_lines_read * 32768.0 / l1_bytes);
        add(PART_SECTORS_WRITTEN_IN_CLUSTERS, is_clustered * part_sectors_written / resident);
        add(UNALIGNED_RUNS_READ, outside[IN] * source.unaligned);
        add(UNALIGNED_RUNS_WRITTEN, outside[OUT] * sink.unaligned);
        add(UNALIGNED_RUNS_WRITTEN_PAST_L1, (1.0 - is_cold) * sink.unaligned * l1_filled);
        add(LINES_WRITTEN_WITH_LITTLE_L1, sink.lines * ramp(l1_bytes, 60_000.0, 50_000.0));
        // The warps of a block share their fetches of code that is too long to stay in the cache.
        add(CODE_FETCHED, path * ramp(self.code, 1500.0, 4000.0));
        add(BLOCKS_WITH_CODE_THAT_OVERFLOWS, (self.code / 4000.0 - 1.0).max(0.0));
        add(TABLE_READS_IN_A_ROW_IN_LONG_CODE, penalty.crowded_reads * ramp(self.code, 2500.0, 5000.0));
        // Past 128 KiB, which is 8,192 instructions, each block fetches them from L2.
        add(CODE_THAT_NO_CACHE_HOLDS, path * ramp(self.instructions, 8300.0, 10000.0));
        // The input has just pushed the tables out of L1. That shows only in a plain pass in `f64`, launched alone.
        let is_exposed = (1.0 - is_cold) * flag(usage.value_registers == 4 && !usage.convolves);
        add(FIRST_TABLE_READS_IN_A_ROW, is_exposed * penalty.first_reads / resident.powi(2));
    }
}
