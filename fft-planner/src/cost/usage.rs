//! Counts what one tile asks of each part of the GPU.

use crate::Profile;
use crate::math::factorise::butterfly_flops;
use crate::math::primes::is_prime;
use crate::problem::{IN, OUT};
use crate::tile::Occupancy;
use crate::tile::shape::{Role, Shape, StepShape, TileDim};
use crate::tile::tiling::{PassSpec, Tiling};
use fft_common::{Pairing, SECTOR_BYTES, WARP};
use smallvec::SmallVec;

/// What one tile asks for, whatever the size of the block.
#[derive(Clone, Debug, Default)]
pub struct ResourceUse {
    /// Warp instructions.
    pub flops: f64,
    pub accesses: f64,
    /// In Rader's algorithm, the arithmetic of steps whose radix is a prime from 23 up.
    pub large_prime_flops: f64,
    /// Warps' items, each of which needs its addresses.
    pub warp_items: f64,
    /// Cycles of the shared memory and L1 pipe.
    pub shared_cycles: f64,
    pub table_cycles: f64,
    /// Those of the shared memory's, before conflicts, that go to places in no order.
    pub scattered_cycles: f64,
    /// The share of accesses to shared memory that no padding frees of conflicts.
    pub stubborn_conflicts: f64,
    /// Instructions in steps that take an item with its mirror image.
    pub paired: f64,
    /// The tile's bytes, if a cluster's other blocks read it in runs that are not whole sectors.
    pub unaligned_cluster_bytes: f64,
    /// Bytes of tables that stay the same from tile to tile, and bytes of tables read for a tile.
    pub table_footprint: f64,
    pub table_bytes: f64,
    /// For the source and the sink.
    pub traffic: [Traffic; 2],
    /// What is read from the shared memory of a cluster, in place of the source.
    pub from_cluster: Traffic,
    /// Bytes read from tables that are as long as the whole axis.
    pub long_table_bytes: f64,
    /// Whether the tile is transformed there and back.
    pub convolves: bool,
    pub block_barriers: f64,
    pub shared_bytes: u32,
    pub steps: SmallVec<[StepUse; 6]>,
    /// Registers for one value.
    pub value_registers: u32,
    /// How many passes follow the first in the block.
    pub followers: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub bytes: f64,
    /// The 32-byte sectors and 128-byte lines that warps' requests touch.
    pub sectors: f64,
    pub lines: f64,
    /// The separate runs of memory in the tile.
    pub runs: f64,
    /// Those of them that start or end within a sector.
    pub unaligned: f64,
    /// The 2 MiB pages that they lie in.
    pub pages: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct StepUse {
    pub items: u32,
    pub values: u32,
    /// How many more it needs room for while it is worked on, or its registers spill.
    pub temporaries: u32,
    /// An item's turns at issuing, of which arithmetic in `f64` takes two, and its instructions.
    pub instructions: f64,
    pub length: f64,
    /// The instructions that its addresses take.
    pub addressing: f64,
    pub table_reads: f64,
    pub holds_all: bool,
}

/// What a tile loses to the size of its block, and to the registers that its threads then have.
#[derive(Default)]
pub struct OccupancyPenalty {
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

/// The twiddles between passes need registers of their own. So, in `f64`, do a step's own, and the outputs of a large
/// prime, which `ptxas` sums side by side while it still has the inputs.
fn temporaries(spec: &PassSpec, step: &StepShape) -> u32 {
    let between_passes = if spec.nests && spec.chirps + spec.crossings > 0 { step.values() / 4 } else { 0 };
    if spec.real_bytes < 8 {
        return between_passes;
    }
    let prime = (17..=step.radix).rfind(|&factor| step.radix.is_multiple_of(factor) && is_prime(factor.into()));
    let sums = prime.map_or(0, |prime| prime - 17);
    let wanted = if step.span > step.radix { 2 * sums + 2 } else { sums };
    // A step that would spill in any block is still better than none.
    let most = Occupancy { threads: WARP, blocks: 1 }.values(4).saturating_sub(step.values());
    between_passes.max(wanted.min(most))
}

impl ResourceUse {
    pub fn new(spec: &PassSpec, tiling: &Tiling, shape: &Shape) -> Self {
        let value_bytes = f64::from(2 * spec.real_bytes);
        let mut usage = Self { value_registers: spec.real_bytes / 2, ..Self::default() };
        let last = shape.steps.len() - 1;
        for (index, step) in shape.steps.iter().enumerate() {
            let radix = f64::from(step.radix);
            let values = f64::from(step.values());
            let warps = f64::from(step.items().div_ceil(WARP));
            let butterflies = values / radix * [1.0, 2.0][usize::from(step.role == Role::Pointwise)];
            // The specialiser prunes half of a butterfly whose input or output is real.
            let is_pruned = (spec.is_real[IN] && index == usize::from(tiling.staged[IN]))
                || (spec.is_real[OUT] && index + usize::from(tiling.staged[OUT]) == last);
            let mut flops = butterflies * butterfly_flops(step.radix) * if is_pruned { 0.5 } else { 1.0 };
            let mut reads = 0.0;
            if step.span > step.radix {
                let read = step.reads(step.powers_read(tiling));
                flops += butterflies * 4.0 * (2.0 * (radix - 1.0) - read);
                let entries = f64::from(step.span / step.radix);
                usage.table_footprint += if step.role == Role::Forward { entries * read * value_bytes } else { 0.0 };
                usage.table_cycles += warps * butterflies * read * (entries.min(32.0) * value_bytes / 128.0).max(1.0);
                reads += butterflies * read;
            }
            let is_entry = f64::from(u8::from(index == usize::from(tiling.staged[IN]).min(last)));
            let [chirps, crossings] = [spec.chirps, spec.crossings].map(|count| is_entry * f64::from(count));
            let products = chirps + f64::from(u8::from(step.role == Role::Pointwise || step.pairing != Pairing::None));
            flops += radix * (4.0 * products + if step.pairing == Pairing::None { 0.0 } else { 10.0 });
            flops += values * 8.0 * crossings;
            let entries = radix * products + values / radix * crossings * (1.0 + step.reads(step.fewest_powers()));
            reads += entries;
            usage.table_cycles += warps * entries * value_bytes / 4.0;
            usage.table_footprint +=
                if spec.nests { 0.0 } else { products * spec.points() as f64 * value_bytes * radix / values };
            usage.table_bytes += warps * reads * 32.0 * value_bytes;
            if step.role == Role::Permute {
                reads += 1.0;
                usage.table_cycles += warps;
                usage.table_bytes += warps * 128.0;
                usage.table_footprint += 2.0 * spec.points() as f64;
                usage.scattered_cycles += warps * value_bytes / 4.0;
            }
            let mut accesses = reads;
            for (side, is_global) in [(IN, index == 0), (OUT, index == last)] {
                if is_global && side == IN && spec.is_in_cluster[IN] {
                    usage.from_cluster = Traffic::new(spec, shape, step, side);
                    accesses += values;
                } else if is_global && spec.is_on_chip[side] {
                    let each = values * spec.accesses[side] as f64 * spec.density[side];
                    usage.shared_cycles += warps * each * spec.access_bytes[side] as f64 / 4.0;
                    usage.block_barriers += f64::from(u8::from(shape.holds_all(index)) + u8::from(side == OUT));
                    accesses += each;
                } else if is_global && !spec.is_in_cluster[side] {
                    usage.traffic[side] = Traffic::new(spec, shape, step, side);
                    accesses += values * spec.accesses[side] as f64 * spec.density[side];
                } else {
                    usage.shared_cycles += warps * values * value_bytes / 4.0;
                    accesses += values;
                }
            }
            let length = flops + accesses;
            let flops = flops * f64::from(spec.real_bytes / 4);
            usage.flops += warps * flops;
            if spec.permutes() && step.radix >= 23 && is_prime(step.radix.into()) {
                usage.large_prime_flops += warps * flops;
            }
            usage.paired += if step.pairing == Pairing::None { 0.0 } else { warps * (flops + accesses) };
            // The steps of a convolution keep one order, so the pad after its innermost digit breaks the others' rows.
            if step.role == Role::Pointwise && last > 0 && step.radix % 2 == 0 && (radix * value_bytes) % 128.0 != 0.0 {
                usage.stubborn_conflicts = (64.0 / (radix * value_bytes)).min(1.0);
            }
            usage.accesses += warps * accesses;
            usage.warp_items += warps * values / radix;
            usage.block_barriers += f64::from(u8::from(index < last && !shape.stays_in_warp(index)));
            let items = step.items();
            let values = step.values();
            let holds_all = shape.holds_all(index);
            usage.steps.push(StepUse {
                items,
                values,
                temporaries: temporaries(spec, step),
                instructions: flops + accesses,
                length,
                addressing: if step.role == Role::Permute { 2.0 } else { 20.0 },
                holds_all,
                table_reads: reads,
            });
        }
        let points: f64 = shape.dims.iter().map(|dim| f64::from(dim.tile)).product();
        if spec.is_in_cluster[OUT] && !shape.run_bytes(spec, OUT).is_multiple_of(SECTOR_BYTES) {
            usage.unaligned_cluster_bytes = points * value_bytes;
        }
        usage.convolves = shape.steps.iter().any(|step| step.role == Role::Pointwise);
        usage.long_table_bytes = spec.long_tables * points * value_bytes;
        usage.shared_bytes = (shape.slots() as f64 * value_bytes * 1.04) as u32;
        usage
    }

    /// That of this pass and one that follows it in the block.
    pub fn then(mut self, next: &Self) -> Self {
        self.flops += next.flops;
        self.accesses += next.accesses;
        self.large_prime_flops += next.large_prime_flops;
        self.warp_items += next.warp_items;
        self.shared_cycles += next.shared_cycles;
        self.table_cycles += next.table_cycles;
        self.scattered_cycles += next.scattered_cycles;
        self.stubborn_conflicts = self.stubborn_conflicts.max(next.stubborn_conflicts);
        self.paired += next.paired;
        self.table_footprint += next.table_footprint;
        self.table_bytes += next.table_bytes;
        self.traffic[OUT] = next.traffic[OUT];
        self.convolves |= next.convolves;
        self.block_barriers += next.block_barriers;
        self.shared_bytes = self.shared_bytes.max(next.shared_bytes);
        self.steps.extend_from_slice(&next.steps);
        self.followers += 1;
        self
    }

    /// The most blocks of `threads` that fit on a multiprocessor, if any do.
    pub fn occupancy(&self, threads: u32, profile: &Profile) -> Option<Occupancy> {
        let values = |(index, step): (usize, &StepUse)| match step.items.div_ceil(threads) * step.values {
            all if step.holds_all => all,
            // Loads from device memory need to be in flight together.
            all if index == 0 => step.values.max(all.min(96 / self.value_registers / step.values * step.values)),
            _ => step.values,
        };
        let at_work = self.steps.iter().map(|step| step.values + step.temporaries);
        let values = self.steps.iter().enumerate().map(values).chain(at_work).max()?;
        let most = profile.resident_blocks(threads, self.shared_bytes.min(profile.shared_bytes));
        (1..=most)
            .rev()
            .map(|blocks| Occupancy { threads, blocks })
            .find(|fit| fit.values(self.value_registers) >= values)
    }

    pub fn penalty(&self, occupancy: Occupancy) -> OccupancyPenalty {
        let mut penalty = OccupancyPenalty::default();
        let registers = f64::from(occupancy.registers());
        for (index, step) in self.steps.iter().enumerate() {
            let rounds = step.items.div_ceil(occupancy.threads);
            let warps = step.items.div_ceil(WARP);
            let held = step.values * self.value_registers * if step.holds_all { rounds } else { 1 };
            let fullness = f64::from(held) / registers;
            let idle = f64::from(rounds * occupancy.threads / WARP - warps) * step.instructions;
            penalty.idle += idle;
            penalty.straggling += if rounds > 1 { idle } else { 0.0 };
            penalty.crowded += f64::from(warps) * step.instructions * fullness.powi(4);
            penalty.table_reads += f64::from(rounds) * step.table_reads;
            penalty.crowded_reads += f64::from(rounds) * step.table_reads * fullness.powi(2);
            if index == 0 {
                penalty.first_reads = penalty.table_reads * ramp(fullness, 0.5, 0.75);
            }
        }
        penalty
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
    fn over_rounds(&self, threads: u32, each: impl Fn(&StepUse) -> f64) -> f64 {
        self.steps.iter().map(|step| f64::from(step.items.div_ceil(threads)) * (each(step) + step.addressing)).sum()
    }
}

impl Traffic {
    fn new(spec: &PassSpec, shape: &Shape, step: &StepShape, side: usize) -> Self {
        let access = spec.access_bytes[side];
        let accesses = spec.accesses[side];
        let stride = |dim: usize| shape.dims[dim].strides[side];
        let (bytes, joined) =
            shape.run(spec, side, step.item_dims.iter().map(|item_dim| (item_dim.dim as usize, item_dim.extent)));
        let spacing = if joined == 0 { access } else { stride(step.item_dims[0].dim as usize) };
        let whole_run = if step.role == Role::Permute { bytes } else { shape.run_bytes(spec, side) };
        let run_bytes = bytes.min(spacing * u64::from(WARP));
        let runs = (spacing * u64::from(WARP)) as f64 / run_bytes as f64;
        let outside = (0..shape.dims.len())
            .filter(|&dim| step.item_dims[..joined].iter().all(|item_dim| item_dim.dim as usize != dim));
        let alignment = outside.fold(bytes, |alignment, dim| alignment | stride(dim)).trailing_zeros();
        // Mirror images run backward from an odd place, unless the run is across the lines.
        let is_across = step.item_dims.first().is_some_and(|first| shape.dims[first.dim as usize].digit.is_none());
        let alignment = if step.pairing == Pairing::None || bytes > 2 * run_bytes || (is_across && joined > 0) {
            1 << alignment.min(7)
        } else {
            access
        };
        let pieces = |size: u64| {
            let apart = runs * (run_bytes + size - alignment.min(size)) as f64 / size as f64;
            let next = step.item_dims.get(joined).map_or(u64::MAX, |item_dim| stride(item_dim.dim as usize));
            apart.min(runs * next as f64 / size as f64 + 0.5)
        };
        let points = f64::from(step.items() * step.values()) * spec.density[side];
        let requests = points / f64::from(WARP) * accesses as f64;
        let bytes = shape.dims.iter().map(|dim| f64::from(dim.tile)).product::<f64>()
            * spec.density[side]
            * (access * accesses) as f64;
        let is_apart = |dim: &&TileDim| dim.strides[side] >= whole_run;
        let is_unaligned =
            shape.dims.iter().filter(is_apart).any(|dim| !dim.strides[side].is_multiple_of(SECTOR_BYTES));
        let pages = shape.orders[side].iter().fold(1.0, |pages: f64, &dim| {
            let tile = f64::from(shape.dims[dim].tile);
            (pages * tile).min((pages + (tile - 1.0) * stride(dim) as f64 / f64::from(2 << 20)).floor())
        });
        Self {
            bytes,
            pages,
            sectors: requests * pieces(32),
            lines: requests * pieces(128),
            runs: bytes / whole_run as f64,
            unaligned: if is_unaligned { bytes / whole_run as f64 } else { 0.0 },
        }
    }

    /// Sectors touched over the fewest possible.
    pub fn waste(&self) -> f64 {
        (self.sectors * 32.0 / self.bytes).max(self.lines * 64.0 / self.bytes)
    }
}
