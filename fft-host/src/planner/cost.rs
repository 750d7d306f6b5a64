//! Estimates a launch's time from its tiles' demands.
//!
//! Five resources can be the limit: instruction issue, the shared memory and L1 pipe, L2, device memory, and a
//! block's latency over the blocks that hide it. They overlap imperfectly, so the estimate is a norm of the five.

use super::demand::{Demand, Occupancy};
use super::problem::{IN, OUT};
use super::weights as w;
use crate::profile::Profile;
use fft_common::WARP;

/// One pass as part of a launch.
pub struct Share<'a> {
    pub demand: &'a Demand,
    pub tiles: u64,
    /// The share of the source's and the sink's bytes that goes to device memory and not just L2.
    pub misses: [f64; 2],
}

/// The share of `bytes` that falls out of L2 between its writing and its reading.
pub fn misses(bytes: u64, profile: &Profile) -> f64 {
    (w::M1 * bytes as f64 / profile.l2_bytes as f64 - w::M0).clamp(0.0, 1.0)
}

/// The estimated cycles of a launch.
pub fn cycles(shares: &[Share], occupancy: Occupancy, profile: &Profile) -> f64 {
    let shared_bytes = shares.iter().map(|share| share.demand.shared_bytes).max().unwrap_or(0).min(profile.shared_bytes);
    let code: f64 = shares.iter().map(|share| share.demand.path(occupancy.threads)).sum();
    let l1_bytes = (f64::from(profile.shared_bytes + 29 * 1024) - f64::from(occupancy.blocks * (shared_bytes + 1024))).max(1.0);
    let (mut totals, is_fused) = ([0.0; 5], f64::from(u8::from(shares.len() > 1)));
    for share in shares {
        let (demand, [source, sink]) = (share.demand, &share.demand.traffic);
        let tiles = share.tiles.div_ceil(profile.multiprocessors.into()) as f64;
        let blocks = f64::from(occupancy.blocks).min(tiles);
        let warps = blocks * f64::from(occupancy.threads / WARP);
        let held = f64::from(demand.steps.iter().map(|step| step.values).max().unwrap_or(1) * demand.value_registers);
        let crowding = (held / f64::from(occupancy.registers())).powi(4) * held / 64.0;
        let issue = (w::FLOP * demand.flops + w::ACCESS * demand.accesses + w::ITEM * demand.warp_items)
            * (1.0 + w::FEW / warps)
            * (1.0 + w::RAG * demand.steps.iter().filter(|step| step.items % occupancy.threads != 0).count() as f64 + w::BIG * (held / 64.0 - 1.0).max(0.0) + w::CROWD * crowding + w::CODE * code / 2000.0)
            + w::TILE;
        let is_odd = f64::from(u8::from(demand.steps.iter().any(|step| !step.items.is_power_of_two())));
        let pipe = demand.shared_cycles * (w::SHARED + w::ODD * is_odd) + w::TABLE * demand.table_cycles + w::ILINE * source.lines + w::OLINE * sink.lines;
        let table_misses = (w::L1 * demand.table_footprint / l1_bytes - 1.0).clamp(0.0, 1.0);
        let l2 = w::ISEC * source.sectors + w::OSEC * sink.sectors + w::L2LINE * (source.lines + sink.lines) + w::TMISS * table_misses * demand.table_bytes / 32.0;
        let memory = |side: usize| {
            let traffic = &demand.traffic[side];
            let waste = (traffic.sectors - traffic.bytes / 32.0).max(0.0);
            share.misses[side] * (w::BYTE * traffic.bytes + [w::ISTR, w::OSTR][side] * traffic.stretches + [w::IWASTE, w::OWASTE][side] * waste)
        };
        let first = demand.steps[0];
        let trips = first.items.div_ceil(occupancy.threads).div_ceil((occupancy.values(demand.value_registers) / first.values).max(1));
        let latency = w::LAT + w::ROUND * f64::from(trips) + w::FUSE * is_fused + w::BAR * demand.block_barriers
            + w::PATH * demand.path(occupancy.threads) + w::BUSY * (issue + pipe) + w::XFER * (source.bytes + sink.bytes);
        let limits = [issue, pipe, l2, memory(IN) + memory(OUT) + w::TLB * (source.pages - 16.0).max(0.0) + w::OTLB * (sink.pages - 16.0).max(0.0), latency / blocks];
        totals.iter_mut().zip(limits).for_each(|(total, cycles)| *total += cycles * tiles);
    }
    let norm = totals.iter().map(|cycles| cycles.powf(w::P)).sum::<f64>().powf(1.0 / w::P);
    norm + w::LSUM * totals[..3].iter().sum::<f64>() + w::LAUNCH + w::FUSED * is_fused
}
