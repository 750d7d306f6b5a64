//! Ways to do one pass in a block: the radices and the tile.

use super::{Action, PartTransform, Variable};
use crate::math::factorise::{Radices, radix_sets};
use crate::problem::{IN, OUT};
use fft_common::LINE_BYTES;
use smallvec::{SmallVec, smallvec};

/// What a pass has to do, and how its source ([`IN`]) and sink ([`OUT`]) lie in memory.
#[derive(Clone, Debug, PartialEq)]
pub struct PassSpec {
    /// Each transform, and its variable's strides in bytes.
    pub transforms: Vec<(PartTransform, [u64; 2])>,
    /// The variables that are carried along, with the run-time one last.
    pub carried: Vec<Carried>,
    /// Bytes moved by one access.
    pub access_bytes: [u64; 2],
    /// Accesses for each point.
    pub accesses: [u64; 2],
    /// Whether points have no imaginary part.
    pub is_real: [bool; 2],
    /// The share of the tile's points that exist in memory.
    pub density: [f64; 2],
    /// For each point, the products with a chirp or an operand, and with the twiddles between passes.
    pub chirps: u32,
    pub crossings: u32,
    /// Values of tables for each point, where the tables are as long as the whole axis.
    pub long_tables: f64,
    /// Whether the source and the sink are the shared memory of a cluster.
    pub is_in_cluster: [bool; 2],
    /// Whether they are the block's own shared memory, in the place of the tile.
    pub is_on_chip: [bool; 2],
    pub real_bytes: u32,
    /// Whether other passes share the data, in which case tiles are powers of two wide so that they nest.
    pub nests: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Carried {
    pub variable: Variable,
    pub extent: u64,
    pub strides: [u64; 2],
    /// Whether it takes in the axes after it, which are then left with an extent of 1.
    pub is_merged: bool,
}

pub type Widths = SmallVec<[u32; 8]>;

/// The choices for one pass.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Tiling {
    /// For each transform.
    pub radices: SmallVec<[Radices; 3]>,
    /// The tile's extent along each carried variable.
    pub widths: Widths,
    /// Whether the source and the sink get a step of their own that only moves data.
    pub staged: [bool; 2],
    /// Twiddle tables with at least this many entries are read only in part, and the rest made by products.
    pub powers_from: u32,
}

impl PassSpec {
    /// Points in one line of the tile.
    pub fn points(&self) -> u64 {
        self.transforms.iter().map(|(transform, _)| transform.len).product()
    }

    /// Whether points change their order on the way to shared memory and back, which takes steps of their own.
    pub fn permutes(&self) -> bool {
        self.transforms.iter().any(|(transform, _)| transform.action == Action::Rader)
    }

    /// Tiles in the whole pass.
    pub fn tiles(&self, tiling: &Tiling) -> u64 {
        self.carried.iter().zip(&tiling.widths).map(|(carried, &width)| carried.extent.div_ceil(width.into())).product()
    }

    /// Whether each tile's part of a dense, aligned source is whole cache lines.
    pub fn owns_source_lines(&self, tiling: &Tiling) -> bool {
        let shape = self.shape(tiling);
        let (bytes, joined) = shape.run(self, IN, shape.orders[IN].iter().map(|&dim| (dim, shape.source_extent(dim))));
        let mut others = (0..shape.dims.len()).filter(|dim| !shape.orders[IN][..joined].contains(dim));
        bytes.is_multiple_of(LINE_BYTES) && others.all(|dim| shape.dims[dim].strides[IN].is_multiple_of(LINE_BYTES))
    }

    /// Promising tilings of at most `capacity` values, staged only if they must be.
    pub fn tilings(&self, capacity: u64, breadth: usize) -> Vec<Tiling> {
        let mut tilings = Vec::new();
        for radices in self.radix_choices(breadth) {
            tilings.extend(self.width_choices(&radices, capacity).map(|widths| self.tiling(&radices, widths)));
        }
        tilings.dedup();
        tilings
    }

    /// Promising widths for a tile with these radices.
    pub fn width_choices(&self, radices: &[Radices], capacity: u64) -> impl Iterator<Item = Widths> + use<'_> {
        self.line_counts(radices, capacity).into_iter().map(|lines| self.widths(lines))
    }

    /// The tiling that has these choices, and is staged only if it must be.
    pub fn tiling(&self, radices: &[Radices], widths: Widths) -> Tiling {
        // With several passes L2 is the limit, so reading fewer twiddles always pays.
        let powers_from = if self.nests { 32 } else { u32::MAX };
        Tiling { radices: radices.into(), widths, staged: [self.permutes(); 2], powers_from }
    }

    /// Promising radices for all the transforms.
    pub fn radix_choices(&self, breadth: usize) -> Vec<Vec<Radices>> {
        let options: Vec<_> =
            self.transforms.iter().map(|(transform, _)| self.radix_orders(transform, breadth)).collect();
        let choice = |number: usize| {
            let radices = options.iter().map(|orders| Some(orders[number.checked_rem(orders.len())?].clone()));
            radices.collect::<Option<Vec<_>>>().filter(|radices| radices.iter().flatten().count() <= 9)
        };
        (0..options.iter().map(Vec::len).max().unwrap_or(1)).filter_map(choice).collect()
    }

    fn radix_orders(&self, transform: &PartTransform, breadth: usize) -> Vec<Radices> {
        let mut orders = Vec::new();
        for set in radix_sets(transform.len, self.real_bytes, 2 + 2 * breadth).0 {
            let mut reversed = set.clone();
            let mut rotated = set.clone();
            reversed.reverse();
            rotated.rotate_left(1);
            for order in [set, reversed, rotated] {
                if !orders.contains(&order) {
                    orders.push(order);
                }
            }
        }
        orders
    }

    /// How many lines a tile might hold.
    fn line_counts(&self, radices: &[Radices], capacity: u64) -> Vec<u64> {
        let points = self.points();
        let most = (capacity / points)
            .min(self.carried.iter().map(|carried| carried.extent.next_power_of_two()).fold(1, u64::saturating_mul));
        let is_contiguous = |side: usize| {
            self.transforms.iter().any(|transform| transform.1[side] <= self.access_bytes[side] * self.accesses[side])
        };
        let largest = if (is_contiguous(IN) && is_contiguous(OUT) && !self.nests) || self.transforms.is_empty() {
            4096
        } else {
            16384
        };
        let mut counts: Vec<u64> = (0..13).map(|power| 1 << power).collect();
        if !self.nests {
            // Counts whose items just fill some warps.
            let items = points / u64::from(radices.iter().flatten().copied().max().unwrap_or(1));
            counts.extend([64, 96, 128, 192, 256].map(|threads| threads / items));
        }
        let least = (most / 16).min(512 / points).max(1);
        counts.retain(|&lines| {
            (least..=most).contains(&lines) && (lines == 1 || lines * points <= largest.max(32 * points.min(64)))
        });
        counts.sort_unstable();
        counts.dedup();
        counts
    }

    /// Spreads `lines` over the carried variables: first along what is contiguous in the source and in the sink.
    fn widths(&self, lines: u64) -> Widths {
        let mut widths: Widths = smallvec![1; self.carried.len()];
        let finest = |side: usize, widths: &[u32]| {
            let open = (0..widths.len()).filter(|&index| u64::from(widths[index]) < self.carried[index].extent);
            open.min_by_key(|&index| self.carried[index].strides[side])
        };
        let is_inside_transforms = |side: usize, index: usize| {
            self.transforms.iter().all(|transform| self.carried[index].strides[side] < transform.1[side])
        };
        let mut sides: SmallVec<[usize; 2]> = [IN, OUT]
            .into_iter()
            .filter(|&side| finest(side, &widths).is_some_and(|index| is_inside_transforms(side, index)))
            .collect();
        if sides.is_empty() {
            sides.push(OUT);
        }
        let mut left = lines;
        for &side in sides.iter().cycle() {
            let Some(index) = finest(side, &widths).filter(|_| left > 1) else { break };
            let room = if self.nests { u64::MAX } else { self.carried[index].extent };
            let width = u64::from(widths[index]);
            let grown = (width * if left.is_multiple_of(2) { 2 } else { left }).min(room);
            widths[index] = grown as u32;
            left = left * width / grown;
        }
        widths
    }
}
