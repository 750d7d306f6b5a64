//! Estimates a launch's time from its tiles' demands.
//!
//! Five resources can be the limit, and each one's time is a weighted sum of counts. They overlap imperfectly, so
//! the estimate is a norm of the five, plus some costs that nothing hides. `scripts/fit_cost_model.py` fits the
//! weights to measured times.

use super::demand::{Demand, Occupancy, ramp};
use super::problem::{IN, OUT};
use super::weights::WEIGHTS;
use crate::profile::Profile;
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
pub enum Home {
    /// Outside the launch. This share of it goes through device memory, and the rest is still in L2.
    Outside(f64),
    /// Between two passes of the launch, which keep this many bytes waiting.
    Inside { waiting_bytes: u64, is_scratch: bool },
    /// In the shared memory of a cluster of this many blocks.
    Peers(u32),
}

impl Home {
    /// That of so many `bytes` which one launch leaves for the next.
    pub fn between_launches(bytes: f64, profile: &Profile) -> Self {
        Self::Outside((1.5 * bytes / profile.l2_bytes as f64 - 0.25).clamp(0.0, 1.0))
    }
}

/// One pass as part of a launch.
pub struct Share<'a> {
    pub demand: &'a Demand,
    pub tiles: u64,
    pub homes: [Home; 2],
    /// Whether an earlier block has asked L2 for the source.
    pub is_prefetched: bool,
}

/// The estimated cycles of a launch, which has at least one pass.
pub fn cycles(shares: &[Share], occupancy: Occupancy, profile: &Profile) -> f64 {
    let (launch, mut totals) = (Launch::new(shares, occupancy, profile), [0.0; Resource::Serial as usize + 1]);
    for share in shares {
        let mut weights = WEIGHTS.iter();
        launch.count(share, |resource, _, count| totals[resource as usize] += count * weights.next().unwrap_or(&0.0));
    }
    totals[Resource::Memory as usize] *= profile.memory_slowness();
    let [overlapping @ .., serial] = totals;
    overlapping.iter().map(|cycles| cycles.powi(4)).sum::<f64>().sqrt().sqrt() + serial
}

/// A count, with its resource and its name.
#[cfg(any(test, feature = "unstable-tuning"))]
pub type Term = (Resource, &'static str, f64);

/// The counts behind that estimate.
#[cfg(any(test, feature = "unstable-tuning"))]
pub fn terms(shares: &[Share], occupancy: Occupancy, profile: &Profile) -> Vec<Term> {
    let (launch, mut terms) = (Launch::new(shares, occupancy, profile), Vec::new());
    for share in shares {
        launch.count(share, |resource, name, count| terms.push((resource, name, count)));
    }
    let each = terms.len() / shares.len();
    let total = |first: usize| terms[first..].iter().step_by(each).map(|term| term.2).sum();
    (0..each).map(|index| (terms[index].0, terms[index].1, total(index))).collect()
}

struct Launch<'a> {
    occupancy: Occupancy,
    profile: &'a Profile,
    shared_bytes: u32,
    /// The busiest thread's path through the kernel, all of which must be fetched.
    code: f64,
    /// The same, with arithmetic in `f64` counted once.
    instructions: f64,
    passes: usize,
}

impl<'a> Launch<'a> {
    fn new(shares: &[Share], occupancy: Occupancy, profile: &'a Profile) -> Self {
        let shared_bytes =
            shares.iter().map(|share| share.demand.shared_bytes).fold(0, u32::max).min(profile.shared_bytes);
        let code = shares.iter().map(|share| share.demand.path(occupancy.threads)).sum();
        let instructions = shares.iter().map(|share| share.demand.length(occupancy.threads)).sum();
        Self { occupancy, profile, shared_bytes, code, instructions, passes: shares.len() }
    }

    /// Gives `charge` the counts for one multiprocessor's part of a pass, in the order of the weights.
    #[inline(always)]
    fn count(&self, share: &Share, mut charge: impl FnMut(Resource, &'static str, f64)) {
        use Resource::{Issue, L2, Latency, Memory, Pipe, Serial};
        let (Occupancy { threads, blocks }, profile, demand) = (self.occupancy, self.profile, share.demand);
        let ([source, sink], flag) = (&demand.traffic, |flag: bool| f64::from(u8::from(flag)));
        let tiles = share.tiles.div_ceil(profile.multiprocessors.into()) as f64;
        let peers = share.homes.map(|home| if let Home::Peers(blocks) = home { blocks } else { 0 });
        let (cluster, places) = (peers[IN].max(peers[OUT]), CLUSTER_MULTIPROCESSORS * blocks);
        let vacant = f64::from(places % cluster.max(1)) / f64::from(places);
        let breadth = f64::from(cluster) / f64::from(places);
        let resident = (f64::from(blocks) * (1.0 - vacant)).min(tiles);
        let (is_clustered, waits) = (flag(cluster > 0), flag(!share.is_prefetched));
        let work = demand.flops + demand.accesses + 20.0 * demand.warp_items;

        let (strain, path) = (demand.strain(self.occupancy), demand.path(threads));
        let at_once = (self.occupancy.values(demand.value_registers) / demand.steps[0].values).max(1);
        let trips = f64::from(demand.steps[0].items.div_ceil(threads).div_ceil(at_once) - 1);
        let is_odd = flag(demand.steps.iter().any(|step| !step.items.is_power_of_two()));
        // L1 has what the blocks leave of the multiprocessor's memory.
        let spare_bytes = profile.shared_bytes.saturating_sub(blocks * (self.shared_bytes + 1024));
        let l1_bytes = f64::from(spare_bytes + 29 * 1024);
        let l1_filled = (128.0 * source.lines / l1_bytes).min(2.0);
        let oversize = (f64::from(demand.shared_bytes) / 131072.0 - 1.0).max(0.0);
        let table_misses = demand.table_bytes * ramp(demand.table_footprint / l1_bytes, 0.3, 1.0);

        let outside = share.homes.map(|home| if let Home::Outside(misses) = home { misses } else { 0.0 });
        let (mut inside_bytes, mut scratch_bytes, mut l2_filled) = (0.0, 0.0, 0.0);
        for (home, traffic) in share.homes.iter().zip(&demand.traffic) {
            if let Home::Inside { waiting_bytes, is_scratch } = *home {
                let in_flight = 0.5 * f64::from(blocks * profile.multiprocessors) * traffic.bytes;
                (inside_bytes, scratch_bytes) =
                    (inside_bytes + traffic.bytes, scratch_bytes + flag(is_scratch) * traffic.bytes);
                l2_filled = (waiting_bytes as f64 + in_flight) / profile.l2_bytes as f64;
            }
        }
        let is_fused = flag(inside_bytes > 0.0);
        // A wait for another block empties L1.
        let is_cold = is_fused.max(is_clustered);
        let (part_lines_read, part_sectors_written) =
            ((source.lines - source.bytes / 128.0).max(0.0), (sink.sectors - sink.bytes / 32.0).max(0.0));
        let scratch_filling = flag(scratch_bytes > 0.0) * ramp(l2_filled, 0.1, 0.5);
        let per_launch = 1.0 / (tiles * self.passes as f64);
        let in_flight = resident * source.bytes / 65536.0;
        // The first blocks of a launch find memory idle.
        let queued = 1.0 - resident / tiles;
        let barriers = demand.block_barriers * flag(threads > WARP);
        let mut add = |resource: Resource, name: &'static str, count: f64| charge(resource, name, count * tiles);
        add(Issue, "arithmetic", demand.flops);
        add(Issue, "accesses", demand.accesses);
        add(Issue, "lines from peers", demand.from_peers.lines);
        add(Issue, "stretches read", (1.0 - is_cold) * source.stretches);
        add(Pipe, "sectors from peers", demand.from_peers.sectors);
        add(Pipe, "shared accesses", demand.shared_cycles);
        add(Pipe, "bank conflicts", demand.shared_cycles * is_odd);
        add(Pipe, "table reads", demand.table_cycles);
        add(Pipe, "idle warps", strain.idle);
        add(L2, "sectors written", sink.sectors);
        add(L2, "lines read", source.lines);
        add(L2, "lines written", sink.lines);
        add(L2, "tables that miss L1", table_misses);
        add(L2, "tables after a wait", demand.table_bytes * is_cold);
        add(Memory, "bytes", outside[IN] * source.bytes + outside[OUT] * sink.bytes);
        add(Memory, "stretches read", outside[IN] * source.stretches);
        add(Memory, "stretches written", outside[OUT] * sink.stretches);
        add(Memory, "pages", (source.pages - 16.0).max(0.0) + (sink.pages - 16.0).max(0.0));
        add(Memory, "scratch written back", scratch_bytes);
        add(Memory, "L2 filling", inside_bytes * ramp(l2_filled, 0.1, 0.45));
        add(Memory, "L2 overflowing", inside_bytes * ramp(l2_filled, 0.45, 0.85));
        add(Latency, "block", 1.0 / resident);
        add(Latency, "wait for memory", waits * outside[IN] * queued / resident);
        add(Latency, "further trips to memory", trips / resident);
        add(Latency, "ticket and wait", is_fused / resident);
        add(Latency, "barriers", barriers / resident);
        add(Latency, "longest thread", path / resident);
        add(Latency, "arithmetic", demand.flops / resident);
        add(Latency, "crowded registers", strain.crowded / resident);
        add(Serial, "launch", per_launch);
        add(Serial, "launch, in groups", per_launch * is_fused);
        add(Serial, "barriers", barriers * f64::from(threads / WARP));
        add(Serial, "vacant places", work * vacant);
        add(Serial, "large clusters", work * breadth);
        add(Serial, "large clusters that pack badly", work * breadth * flag(!cluster.is_power_of_two()));
        // Device memory is fastest with a modest number of requests waiting.
        add(Serial, "bytes resident", (1.0 - is_cold) * sink.sectors * in_flight * queued);
        add(Serial, "tiles that leave little L1", source.bytes * oversize);
        add(Serial, "stragglers", strain.straggling / resident.powi(2));
        add(Serial, "table reads unhidden", demand.table_cycles / resident.powi(2));
        add(Serial, "table reads in a row", strain.crowded_reads / resident.powi(2));
        add(Serial, "long tables", demand.long_table_bytes * resident * f64::from(threads) / 1024.0);
        add(Serial, "tables beside scratch", strain.table_reads * scratch_filling);
        add(Serial, "stubborn conflicts", demand.shared_cycles * demand.stubborn_conflicts);
        add(Serial, "blocks, in groups", is_fused);
        add(Serial, "bytes unhidden, in groups", is_fused * (source.bytes + sink.bytes) / resident);
        add(Serial, "instructions unhidden, in groups", is_fused * work / resident);
        add(Serial, "paired steps, in clusters", demand.paired * is_clustered);
        add(Serial, "ragged lent bytes", demand.ragged_lent_bytes);
        add(Serial, "part lines read", part_lines_read);
        add(Serial, "part lines read, with little L1", is_cold * part_lines_read * 32768.0 / l1_bytes);
        add(Serial, "part sectors written, in clusters", is_clustered * part_sectors_written / resident);
        add(Serial, "ragged stretches read", outside[IN] * source.ragged);
        add(Serial, "ragged stretches written", outside[OUT] * sink.ragged);
        add(Serial, "ragged stretches written, past L1", (1.0 - is_cold) * sink.ragged * l1_filled);
        add(Serial, "lines written, with little L1", sink.lines * ramp(l1_bytes, 60_000.0, 50_000.0));
        // The warps of a block share their fetches of code that is too long to stay in the cache.
        add(Serial, "code fetched", path * ramp(self.code, 1500.0, 4000.0));
        add(Serial, "blocks, with code that overflows", (self.code / 4000.0 - 1.0).max(0.0));
        add(Serial, "table reads in a row, in long code", strain.crowded_reads * ramp(self.code, 2500.0, 5000.0));
        // Past 128 KiB, which is 8,192 instructions, each block fetches them from L2.
        add(Serial, "code that no cache holds", path * ramp(self.instructions, 8300.0, 10000.0));
        // The input has just pushed the tables out of L1. That shows only in a plain pass in `f64`, launched alone.
        let is_exposed = (1.0 - is_cold) * flag(demand.value_registers == 4 && !demand.convolves);
        add(Serial, "first table reads in a row", is_exposed * strain.first_reads / resident.powi(2));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::planner::demand::StepDemand;

    #[test]
    fn every_count_has_a_weight() {
        let step = StepDemand { items: 32, values: 8, ..StepDemand::default() };
        let demand = &Demand { steps: [step][..].into(), value_registers: 2, ..Demand::default() };
        let share = Share { demand, tiles: 1, homes: [Home::Outside(1.0); 2], is_prefetched: false };
        assert_eq!(terms(&[share], Occupancy { threads: 32, blocks: 1 }, &Profile::DEFAULT).len(), WEIGHTS.len());
    }
}
