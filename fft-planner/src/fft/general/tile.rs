//! Shapes the blocks of a general pass, and estimates their time.
//!
//! Costs are in one thread's instructions, of which a multiprocessor issues 128 in a cycle.

use crate::Profile;
use crate::math::factorise::{Radices, butterfly_flops};
use fft_common::WARP;
use fft_common::general::{IN_FLIGHT, RADICES};
use std::collections::HashMap;

/// A thread's instructions: for a tile, for a step, for an item, and for each of an item's points.
const PER_TILE: f64 = 170.0;
const PER_STEP: f64 = 45.0;
const PER_ITEM: f64 = 30.0;
const PER_POINT: f64 = 10.0;
/// For each element that is read or written.
const PER_ELEMENT: f64 = 18.0;
/// What a byte of device memory is worth, and a launch.
const PER_BYTE: f64 = 8.0;
const PER_LAUNCH: f64 = 600_000.0;
/// The bytes that a run of elements wastes, by starting anywhere.
const RUN_WASTE: f64 = 14.0;
/// The share of a lone block's time in which its multiprocessor waits for memory.
const EXPOSED: f64 = 0.6;

/// The threads that a multiprocessor has registers for.
pub fn most_threads(real_bytes: u32) -> u32 {
    4096 / real_bytes
}

/// What a pass asks of its tiles.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Demand {
    pub len: u64,
    /// The points of a line that are written.
    pub results: u64,
    /// Whether it is transformed twice.
    pub convolves: bool,
    /// For each side, whether neighbouring lines are nearer in memory than neighbouring points.
    pub is_across: [bool; 2],
    /// The lines along the dimension that tiles cut, and how many times that dimension comes.
    pub lines: u64,
    pub repeats: u64,
}

#[derive(Clone)]
pub struct Tile {
    pub radices: Radices,
    pub width: u64,
    pub threads: u64,
    /// In shared memory, in values.
    pub digit_stride: u64,
    pub line_stride: u64,
    pub walks: [Walk; 2],
    pub cost: f64,
}

/// How threads share out a side; see [`fft_common::general::Side`].
#[derive(Clone, Copy, Default)]
pub struct Walk {
    pub lanes: u64,
    pub threads: u64,
    pub rounds: u64,
    /// The points and the lines that a round moves on by.
    pub steps: [u64; 2],
    /// In instructions, and in bytes of memory.
    costs: [f64; 2],
}

pub struct Tiler<'a> {
    profile: &'a Profile,
    real_bytes: u32,
    radices: HashMap<u64, Option<(f64, Radices)>>,
    tiles: HashMap<Demand, Option<Tile>>,
}

impl<'a> Tiler<'a> {
    pub fn new(profile: &'a Profile, real_bytes: u32) -> Self {
        Self { profile, real_bytes, radices: HashMap::new(), tiles: HashMap::new() }
    }

    pub fn real_bytes(&self) -> u32 {
        self.real_bytes
    }

    fn value_bytes(&self) -> u64 {
        2 * u64::from(self.real_bytes)
    }

    /// The longest line that might fit a block.
    pub fn capacity(&self) -> u64 {
        self.profile.tile_capacity(self.value_bytes())
    }

    fn item_cost(&self, radix: u32) -> f64 {
        PER_ITEM + (butterfly_flops(radix) + PER_POINT * f64::from(radix)) * f64::from(self.real_bytes / 4)
    }

    /// The cheapest radices for a length, the largest first, and their cost for each point.
    fn radices(&mut self, len: u64) -> Option<(f64, Radices)> {
        if len == 1 {
            return Some((0.0, Radices::new()));
        }
        if let Some(known) = self.radices.get(&len) {
            return known.clone();
        }
        let with = |radix: u32| {
            let (cost, mut radices) =
                self.radices(len.is_multiple_of(radix.into()).then(|| len / u64::from(radix))?)?;
            radices.push(radix);
            radices.sort_unstable_by(|a, b| b.cmp(a));
            Some((cost + self.item_cost(radix) / f64::from(radix) + PER_STEP / 16.0, radices))
        };
        let best = RADICES.into_iter().filter_map(with).min_by(|a, b| a.0.total_cmp(&b.0));
        self.radices.entry(len).or_insert(best).clone()
    }

    /// The tile that should be fastest, if any fits.
    pub fn best(&mut self, demand: Demand) -> Option<Tile> {
        if let Some(known) = self.tiles.get(&demand) {
            return known.clone();
        }
        let best = self.radices(demand.len).and_then(|(_, radices)| {
            let most = demand.lines.min(self.capacity() / demand.len).min((8192 / demand.len).max(16));
            let widths = (0..14).flat_map(|power| [2, 3].map(|odd| odd << power >> 1)).skip(1).filter(|&w| w < most);
            let widths = widths.chain([most]).filter(|&width| width > 0 && 16 * width >= most);
            let threads = [1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32].map(|warps| warps * u64::from(WARP));
            let threads = threads.into_iter().filter(|&threads| threads <= most_threads(self.real_bytes).into());
            let shapes = widths.flat_map(|width| threads.clone().map(move |threads| (width, threads)));
            let tiles = shapes.filter_map(|(width, threads)| self.tile(&demand, &radices, width, threads));
            tiles.min_by(|a, b| a.cost.total_cmp(&b.cost))
        });
        self.tiles.entry(demand).or_insert(best).clone()
    }

    fn tile(&self, demand: &Demand, radices: &Radices, width: u64, threads: u64) -> Option<Tile> {
        let first = radices.first().map_or(1, |&radix| u64::from(radix));
        // Odd strides keep neighbouring threads in different banks.
        let digit_stride = (demand.len / first) | 1;
        let line_stride = (first * digit_stride) | u64::from(demand.is_across.contains(&true) || radices.len() < 2);
        let shared_bytes = u32::try_from(width * line_stride * self.value_bytes()).ok()?;
        let resident = self.profile.active_blocks(threads as u32, 16 * self.real_bytes, shared_bytes as usize);
        if resident == 0 {
            return None;
        }
        let walk = |side: usize| self.walk([demand.len, demand.results][side], width, threads, demand.is_across[side]);
        let walks = [walk(0)?, walk(1)?];

        // Warps without an item issue nothing, but they do hold their registers.
        let step = |&radix: &u32| {
            let items = width * demand.len / u64::from(radix);
            let seats = (items.next_multiple_of(WARP.into()) + items.next_multiple_of(threads)) as f64 / 2.0;
            seats * self.item_cost(radix) + PER_STEP * threads as f64
        };
        let steps = radices.iter().map(step).sum::<f64>() * if demand.convolves { 2.0 } else { 1.0 };
        let issue = steps + walks[0].costs[0] + walks[1].costs[0] + PER_TILE * threads as f64;
        let memory = (walks[0].costs[1] + walks[1].costs[1]) * PER_BYTE * self.profile.memory_slowness();

        let blocks = demand.lines.div_ceil(width).saturating_mul(demand.repeats);
        let each = blocks.div_ceil(self.profile.multiprocessors.into());
        let together = each.min(resident.into());
        let filled = (together * threads) as f64 / f64::from(most_threads(self.real_bytes));
        let time = (issue / filled.powf(0.6)).hypot(memory) * (1.0 + EXPOSED / together as f64);
        let cost = PER_LAUNCH + each as f64 * time;
        Some(Tile { radices: radices.clone(), width, threads, digit_stride, line_stride, walks, cost })
    }

    /// The better of keeping each thread to one line, and to one point.
    fn walk(&self, points: u64, width: u64, threads: u64, is_across: bool) -> Option<Walk> {
        let walk = |keeps_line: bool| {
            let (fixed, moving) = if keeps_line { (width, points) } else { (points, width) };
            let step = Some((threads / fixed).min(moving)).filter(|&step| step > 0)?;
            let lanes = if keeps_line == is_across { fixed } else { step };
            let rounds = moving.div_ceil(step);
            // Whole lines in a row most often follow each other in memory.
            let run = if is_across || keeps_line { lanes } else { lanes * step } * self.value_bytes();
            let seats = rounds.next_multiple_of(IN_FLIGHT as u64) * (fixed * step).next_multiple_of(WARP.into());
            let bytes = (points * width * self.value_bytes()) as f64 * (1.0 + RUN_WASTE / run as f64);
            let steps = if keeps_line { [step, 0] } else { [0, step] };
            Some(Walk { lanes, threads: fixed * step, rounds, steps, costs: [PER_ELEMENT * seats as f64, bytes] })
        };
        let cost = |walk: &Walk| walk.costs[0] + PER_BYTE * walk.costs[1];
        [true, false].into_iter().filter_map(walk).min_by(|a, b| cost(a).total_cmp(&cost(b)))
    }
}
