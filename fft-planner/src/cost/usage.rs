//! Counts what one tile asks of each part of the GPU.

use crate::Profile;
use crate::math::factorise::butterfly_flops;
use crate::problem::{IN, OUT};
use crate::tile::Occupancy;
use crate::tile::shape::{Role, Shape, StepShape, TileDim};
use crate::tile::tiling::{Task, Tiling};
use fft_common::{Pairing, SECTOR_BYTES, WARP};
use smallvec::SmallVec;

/// What one tile asks for, whatever the size of the block.
#[derive(Clone, Debug, Default)]
pub struct Demand {
    /// Warp instructions.
    pub flops: f64,
    pub accesses: f64,
    /// Warps' items, each of which needs its addresses.
    pub warp_items: f64,
    /// Cycles of the shared memory and L1 pipe.
    pub shared_cycles: f64,
    pub table_cycles: f64,
    /// The share of accesses to shared memory that no padding frees of conflicts.
    pub stubborn_conflicts: f64,
    /// Instructions in steps that take an item with its mirror image.
    pub paired: f64,
    /// The tile's bytes, if a cluster's other blocks read it in stretches that are not whole sectors.
    pub ragged_lent_bytes: f64,
    /// Bytes of tables that stay the same from tile to tile, and bytes of tables read for a tile.
    pub table_footprint: f64,
    pub table_bytes: f64,
    /// For the source and the sink.
    pub traffic: [Traffic; 2],
    /// What is read from the shared memory of a cluster, in place of the source.
    pub from_peers: Traffic,
    /// Bytes read from tables that are as long as the whole axis.
    pub long_table_bytes: f64,
    /// Whether the tile is transformed there and back.
    pub convolves: bool,
    pub block_barriers: f64,
    pub shared_bytes: u32,
    pub steps: SmallVec<[StepDemand; 6]>,
    /// Registers for one value.
    pub value_registers: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub bytes: f64,
    /// The 32-byte sectors and 128-byte lines that warps' requests touch.
    pub sectors: f64,
    pub lines: f64,
    /// The separate stretches of memory in the tile.
    pub stretches: f64,
    /// Those of them that start or end within a sector.
    pub ragged: f64,
    /// The 2 MiB pages that they lie in.
    pub pages: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct StepDemand {
    pub items: u32,
    pub values: u32,
    /// An item's turns at issuing, of which arithmetic in `f64` takes two, and its instructions.
    pub instructions: f64,
    pub length: f64,
    pub table_reads: f64,
    pub holds_all: bool,
    /// Whether its pass also multiplies by the twiddles between passes, which need registers of their own.
    pub has_products: bool,
}

/// What a tile loses to the size of its block, and to the registers that its threads then have.
#[derive(Default)]
pub struct Strain {
    /// Warp instructions that warps without an item wait out, and those of them in a step's later rounds.
    pub idle: f64,
    pub straggling: f64,
    /// Warp instructions, weighted by how full of values the registers are.
    pub crowded: f64,
    /// A thread's reads of tables, and the same weighted likewise: `ptxas` makes them one after another where it has no
    /// room for several.
    pub table_reads: f64,
    pub crowded_reads: f64,
    /// Those of the first step that it is likely to make so.
    pub first_reads: f64,
}

/// Goes from 0 to 1 as `value` goes between these.
pub fn ramp(value: f64, from: f64, to: f64) -> f64 {
    ((value - from) / (to - from)).clamp(0.0, 1.0)
}

impl Demand {
    pub fn new(task: &Task, tiling: &Tiling, shape: &Shape) -> Self {
        let value_bytes = f64::from(2 * task.real_bytes);
        let mut demand = Self { value_registers: task.real_bytes / 2, ..Self::default() };
        let last = shape.steps.len() - 1;
        for (index, step) in shape.steps.iter().enumerate() {
            let (radix, values, warps) =
                (f64::from(step.radix), f64::from(step.values()), f64::from(step.items().div_ceil(WARP)));
            let butterflies = values / radix * [1.0, 2.0][usize::from(step.role == Role::Turn)];
            // The linker prunes half of a butterfly whose input or output is real.
            let is_pruned = (task.is_real[IN] && index == usize::from(tiling.staged[IN]))
                || (task.is_real[OUT] && index + usize::from(tiling.staged[OUT]) == last);
            let (mut flops, mut reads) =
                (butterflies * butterfly_flops(step.radix) * if is_pruned { 0.5 } else { 1.0 }, 0.0);
            if step.span > step.radix {
                let read = step.reads(step.powers_read(tiling));
                flops += butterflies * 4.0 * (2.0 * (radix - 1.0) - read);
                let entries = f64::from(step.span / step.radix);
                demand.table_footprint += if step.role == Role::Descend { entries * read * value_bytes } else { 0.0 };
                demand.table_cycles += warps * butterflies * read * (entries.min(32.0) * value_bytes / 128.0).max(1.0);
                reads += butterflies * read;
            }
            let is_entry = f64::from(u8::from(index == usize::from(tiling.staged[IN]).min(last)));
            let [chirps, crossings] = [task.chirps, task.crossings].map(|count| is_entry * f64::from(count));
            let products = chirps + f64::from(u8::from(step.role == Role::Turn || step.pairing != Pairing::None));
            flops += radix * (4.0 * products + if step.pairing == Pairing::None { 0.0 } else { 10.0 });
            flops += values * 8.0 * crossings;
            let entries = radix * products + values / radix * crossings * (1.0 + step.reads(step.fewest_powers()));
            reads += entries;
            demand.table_cycles += warps * entries * value_bytes / 4.0;
            demand.table_footprint +=
                if task.nests { 0.0 } else { products * task.points() as f64 * value_bytes * radix / values };
            demand.table_bytes += warps * reads * 32.0 * value_bytes;
            let mut accesses = reads;
            for (side, is_global) in [(IN, index == 0), (OUT, index == last)] {
                if is_global && side == IN && task.meets_peers[IN] {
                    demand.from_peers = Traffic::new(task, shape, step, side);
                    accesses += values;
                } else if is_global && !task.meets_peers[side] {
                    demand.traffic[side] = Traffic::new(task, shape, step, side);
                    accesses += values * task.accesses[side] as f64 * task.density[side];
                } else {
                    demand.shared_cycles += warps * values * value_bytes / 4.0;
                    accesses += values;
                }
            }
            let (length, flops) = (flops + accesses, flops * f64::from(task.real_bytes / 4));
            demand.flops += warps * flops;
            demand.paired += if step.pairing == Pairing::None { 0.0 } else { warps * (flops + accesses) };
            // The steps of a convolution keep one order, so the pad after its innermost digit breaks the others' rows.
            if step.role == Role::Turn && last > 0 && step.radix % 2 == 0 && (radix * value_bytes) % 128.0 != 0.0 {
                demand.stubborn_conflicts = (64.0 / (radix * value_bytes)).min(1.0);
            }
            demand.accesses += warps * accesses;
            demand.warp_items += warps * values / radix;
            demand.block_barriers += f64::from(u8::from(index < last && !shape.stays_in_warp(index)));
            let (items, values, holds_all) = (step.items(), step.values(), shape.holds_all(index));
            demand.steps.push(StepDemand {
                items,
                values,
                instructions: flops + accesses,
                length,
                holds_all,
                has_products: task.nests && task.chirps + task.crossings > 0,
                table_reads: reads,
            });
        }
        let points: f64 = shape.dims.iter().map(|dim| f64::from(dim.tile)).product();
        if task.meets_peers[OUT] && !shape.stretch(task, OUT).is_multiple_of(SECTOR_BYTES) {
            demand.ragged_lent_bytes = points * value_bytes;
        }
        demand.convolves = shape.steps.iter().any(|step| step.role == Role::Turn);
        demand.long_table_bytes = task.long_tables * points * value_bytes;
        demand.shared_bytes = (shape.slots() as f64 * value_bytes * 1.04) as u32;
        demand
    }

    /// The most blocks of `threads` that fit on a multiprocessor, if any do.
    pub fn occupancy(&self, threads: u32, profile: &Profile) -> Option<Occupancy> {
        let values = |(index, step): (usize, &StepDemand)| match step.items.div_ceil(threads) * step.values {
            all if step.holds_all => all,
            // Loads from device memory need to be in flight together.
            all if index == 0 => step.values.max(all.min(96 / self.value_registers / step.values * step.values)),
            _ => step.values,
        };
        let with_factors = self.steps.iter().filter(|step| step.has_products).map(|step| step.values * 5 / 4);
        let values = self.steps.iter().enumerate().map(values).chain(with_factors).max()?;
        let most = profile.resident_blocks(threads, self.shared_bytes.min(profile.shared_bytes));
        (1..=most)
            .rev()
            .map(|blocks| Occupancy { threads, blocks })
            .find(|fit| fit.values(self.value_registers) >= values)
    }

    pub fn strain(&self, occupancy: Occupancy) -> Strain {
        let (mut strain, registers) = (Strain::default(), f64::from(occupancy.registers()));
        for (index, step) in self.steps.iter().enumerate() {
            let (rounds, warps) = (step.items.div_ceil(occupancy.threads), step.items.div_ceil(WARP));
            let held = step.values * self.value_registers * if step.holds_all { rounds } else { 1 };
            let fullness = f64::from(held) / registers;
            let idle = f64::from(rounds * occupancy.threads / WARP - warps) * step.instructions;
            strain.idle += idle;
            strain.straggling += if rounds > 1 { idle } else { 0.0 };
            strain.crowded += f64::from(warps) * step.instructions * fullness.powi(4);
            strain.table_reads += f64::from(rounds) * step.table_reads;
            strain.crowded_reads += f64::from(rounds) * step.table_reads * fullness.powi(2);
            if index == 0 {
                strain.first_reads = strain.table_reads * ramp(fullness, 0.5, 0.75);
            }
        }
        strain
    }

    /// The instructions that the busiest thread runs.
    pub fn path(&self, threads: u32) -> f64 {
        self.over_rounds(threads, |step| step.instructions)
    }

    /// The length of its code.
    pub fn length(&self, threads: u32) -> f64 {
        self.over_rounds(threads, |step| step.length)
    }

    /// Adds up a count for `each` of that thread's items, with what their addresses take.
    fn over_rounds(&self, threads: u32, each: impl Fn(&StepDemand) -> f64) -> f64 {
        self.steps.iter().map(|step| f64::from(step.items.div_ceil(threads)) * (each(step) + 20.0)).sum()
    }
}

impl Traffic {
    fn new(task: &Task, shape: &Shape, step: &StepShape, side: usize) -> Self {
        let (access, accesses) = (task.access_bytes[side], task.accesses[side]);
        let stride = |dim: usize| shape.dims[dim].strides[side];
        let (bytes, joined) = shape.run(task, side, step.lanes.iter().map(|lane| (lane.dim as usize, lane.extent)));
        let spacing = if joined == 0 { access } else { stride(step.lanes[0].dim as usize) };
        let run_bytes = bytes.min(spacing * u64::from(WARP));
        let runs = (spacing * u64::from(WARP)) as f64 / run_bytes as f64;
        let outside =
            (0..shape.dims.len()).filter(|&dim| step.lanes[..joined].iter().all(|lane| lane.dim as usize != dim));
        let alignment = outside.fold(bytes, |alignment, dim| alignment | stride(dim)).trailing_zeros();
        let alignment =
            if step.pairing == Pairing::None || bytes > 2 * run_bytes { 1 << alignment.min(7) } else { access };
        let pieces = |size: u64| {
            let apart = runs * (run_bytes + size - alignment.min(size)) as f64 / size as f64;
            let next = step.lanes.get(joined).map_or(u64::MAX, |lane| stride(lane.dim as usize));
            apart.min(runs * next as f64 / size as f64 + 0.5)
        };
        let points = f64::from(step.items() * step.values()) * task.density[side];
        let requests = points / f64::from(WARP) * accesses as f64;
        let bytes = shape.dims.iter().map(|dim| f64::from(dim.tile)).product::<f64>()
            * task.density[side]
            * (access * accesses) as f64;
        let stretch = shape.stretch(task, side);
        let is_apart = |dim: &&TileDim| dim.strides[side] >= stretch;
        let is_ragged = shape.dims.iter().filter(is_apart).any(|dim| !dim.strides[side].is_multiple_of(SECTOR_BYTES));
        let pages = shape.orders[side].iter().fold(1.0, |pages: f64, &dim| {
            let tile = f64::from(shape.dims[dim].tile);
            (pages * tile).min((pages + (tile - 1.0) * stride(dim) as f64 / f64::from(2 << 20)).floor())
        });
        Self {
            bytes,
            pages,
            sectors: requests * pieces(32),
            lines: requests * pieces(128),
            stretches: bytes / stretch as f64,
            ragged: if is_ragged { bytes / stretch as f64 } else { 0.0 },
        }
    }

    /// Sectors touched over the fewest possible.
    pub fn waste(&self) -> f64 {
        (self.sectors * 32.0 / self.bytes).max(self.lines * 64.0 / self.bytes)
    }
}
