//! Cuts a pass into tiles, and writes what the kernel is told of it.

use super::tile::{Demand, Tile, Tiler};
use crate::problem::{IN, OUT};
use crate::schedule::kernel::{MOST, TOO_MANY_TILES};
use crate::schedule::{Kernel, joined};
use crate::tables::{Entry, Table, Tables};
use crate::{Error, Result};
use bytemuck::Zeroable;
use fft_common::general::{self, MAX_OUTER, NONE, Outer, Side, Step, Work};
use fft_common::{Program, Slot, long_divisor};
use std::sync::Arc;

const TOO_FAR: Error = Error::NotGeneral { what: "strides this long" };

pub struct Pass {
    /// Points in a line.
    pub len: u64,
    pub sides: [Side; 2],
    /// What numbers the lines. The run-time batch is last.
    pub dims: Vec<Dim>,
    /// If there is one, lines are transformed, multiplied by it and transformed again.
    pub filter: Option<Filter>,
}

pub struct Filter {
    pub entry: Entry,
    /// The parts that earlier passes have transformed. Their digits number its rows.
    pub parts: Vec<u64>,
}

/// The fields are those of [`Outer`], for one line.
#[derive(Clone, Copy)]
pub struct Dim {
    pub extent: u64,
    pub strides: [i64; 2],
    pub weights: [u64; 2],
    pub rows: u64,
}

impl Dim {
    /// A digit of the index.
    pub fn within(extent: u64, weights: [u64; 2]) -> Self {
        Self { extent, strides: [0; 2], weights, rows: 0 }
    }

    pub fn apart(extent: u64, strides: [i64; 2]) -> Self {
        Self { extent, strides, weights: [0; 2], rows: 0 }
    }

    /// What a step of so many lines along it adds.
    fn times(&self, lines: u64) -> ([i64; 2], [u64; 2], u64) {
        let strides = self.strides.map(|stride| stride.saturating_mul(lines as i64));
        (strides, self.weights.map(|weight| weight * lines), self.rows * lines)
    }

    fn outer(&self, width: u64, is_cut: bool) -> Outer {
        let (strides, weights, rows) = self.times(width);
        Outer {
            strides,
            weights: weights.map(|weight| weight as u32),
            lines: if is_cut { width as u32 } else { 0 },
            rows: rows as u32,
            extent: long_divisor(self.extent.div_ceil(width).min(MOST)),
            unused: 0,
        }
    }
}

impl Pass {
    /// Merges dimensions that continue each other, and gives the lines of the last for each item of the batch.
    fn simplify(&mut self, item_bytes: u64) -> u64 {
        let mut batch = self.dims.remove(self.dims.len() - 1);
        for side in [IN, OUT].into_iter().filter(|&side| self.sides[side].slot == Slot::SCRATCH) {
            batch.strides[side] = item_bytes as i64;
        }
        self.dims.retain(|dim| dim.extent > 1);
        let mut dims = std::mem::take(&mut self.dims);
        dims.sort_by_key(|dim| self.distance(dim, OUT));
        dims.dedup_by(|outer, inner| {
            let continues = inner.times(inner.extent) == outer.times(1);
            inner.extent *= if continues { outer.extent } else { 1 };
            continues
        });
        let within = dims.pop_if(|inner| inner.times(inner.extent) == batch.times(1));
        dims.push(within.map_or(batch, |inner| Dim { extent: inner.extent * batch.extent, ..inner }));
        self.dims = dims;
        within.map_or(1, |inner| inner.extent)
    }

    /// The bytes between neighbouring lines along a dimension.
    fn distance(&self, dim: &Dim, side: usize) -> u64 {
        (dim.strides[side] + dim.weights[side] as i64 * self.sides[side].stride).unsigned_abs()
    }

    fn is_across(&self, dim: &Dim, side: usize) -> bool {
        let own = self.sides[side].stride.unsigned_abs() * u64::from(self.sides[side].weights[0]);
        dim.extent > 1 && (self.len == 1 || self.distance(dim, side) < own)
    }

    /// The dimension that tiles cut: one that keeps a side's accesses together, or else the longest.
    fn cut(&self) -> usize {
        let numbers = || 0..self.dims.len();
        let nearest = |side: usize| {
            let across = numbers().filter(|&dim| self.is_across(&self.dims[dim], side));
            across.min_by_key(|&dim| self.distance(&self.dims[dim], side))
        };
        let ample = || numbers().find(|&dim| self.dims[dim].extent * self.len >= 4096);
        let longest = || numbers().max_by_key(|&dim| self.dims[dim].extent);
        nearest(OUT).or_else(|| nearest(IN)).or_else(ample).or_else(longest).unwrap_or(0)
    }

    /// The kernel, and its steps in words.
    pub fn write(
        mut self,
        item_bytes: u64,
        program: &Arc<Program>,
        tiler: &mut Tiler,
        tables: &mut Tables,
    ) -> Result<(Kernel, String)> {
        let each = self.simplify(item_bytes);
        let cut = self.cut();
        let along = self.dims[cut];
        let is_across = [IN, OUT].map(|side| self.is_across(&along, side));
        let demand = Demand {
            len: self.len,
            results: self.sides[OUT].points.into(),
            convolves: self.filter.is_some(),
            is_across,
            lines: along.extent,
            repeats: self.dims.iter().map(|dim| dim.extent).product::<u64>() / along.extent,
        };
        let tile = tiler.best(demand).ok_or(Error::NotGeneral { what: "this length in so little shared memory" })?;
        let value_bytes = tables.value_bytes();
        let rank = self.dims.len() - 1;
        let width = |dim: usize| if dim == cut { tile.width } else { 1 };
        let outer = |dim: usize| self.dims[dim].outer(width(dim), dim == cut);
        let side = |which: usize| {
            let side = self.sides[which];
            let walk = tile.walks[which];
            let [points, lines] = walk.steps;
            let indices = points * u64::from(side.weights[0]) + lines * along.weights[which];
            let round_stride = indices as i64 * side.stride + lines as i64 * along.strides[which];
            Ok(Side {
                line_stride: along.strides[which],
                round_stride: i32::try_from(round_stride * i64::from(walk.rounds > 1)).or(Err(TOO_FAR))?,
                is_across: is_across[which].into(),
                lanes: walk.lanes.into(),
                threads: walk.threads as u32,
                rounds: walk.rounds as u32,
                round_steps: [points, lines, indices].map(|step| step as u32),
                weights: [side.weights[0], along.weights[which] as u32],
                ..side
            })
        };
        let first_radix = tile.radices.first().map_or(1, |&radix| u64::from(radix));
        let steps = self.steps(&tile, tables);
        let pass = general::Pass {
            lines: if cut == rank { [0, each] } else { [along.extent, 0] },
            sides: [side(IN)?, side(OUT)?],
            outer: std::array::from_fn::<_, MAX_OUTER, _>(|dim| match dim < rank {
                true => outer(dim),
                false => Dim::apart(1, [0; 2]).outer(1, false),
            }),
            batch: outer(rank),
            rank: rank as u32,
            threads: tile.threads as u32,
            shared_bytes: (tile.width * tile.line_stride * value_bytes) as u32,
            width: tile.width as u32,
            line_stride: (tile.line_stride * value_bytes) as u32,
            digit_stride: (tile.digit_stride * value_bytes) as u32,
            first_radix: first_radix.into(),
            rest: (self.len / first_radix).into(),
            row_weight: along.rows as u32,
            steps: tables.add_integers(bytemuck::cast_slice(&steps).to_vec()) as u32,
            step_count: steps.len() as u32,
            positions: tables.add_integers(self.positions(&tile, value_bytes)) as u32,
        };

        let common = num_integer::gcd(width(rank), each);
        let tiles = (0..rank).map(|dim| self.dims[dim].extent.div_ceil(width(dim))).product::<u64>() * (each / common);
        if tiles > MOST {
            return Err(TOO_MANY_TILES);
        }
        let work = Some(Box::new(Work { pass, ..Work::zeroed() }));
        let radices = joined(steps.iter().map(|step| step.radix), " ");
        let radices = if radices.is_empty() { "move" } else { &radices };
        let words = format!("{}: steps {radices}, {} points a block", self.len, self.len * tile.width);
        Ok((Kernel { work, ..Kernel::new(Arc::clone(program), width(rank) / common, tiles) }, words))
    }

    /// Where each result is in its line: in the order of its digits reversed, unless it has been transformed twice.
    fn positions(&self, tile: &Tile, value_bytes: u64) -> Vec<u32> {
        let mut inner = self.len;
        let mut digits = Vec::new();
        for (digit, &radix) in tile.radices.iter().enumerate() {
            inner /= u64::from(radix);
            digits.push((radix, (if digit == 0 { tile.digit_stride } else { inner } * value_bytes) as u32));
        }
        if self.filter.is_some() {
            digits.reverse();
        }
        let with_digit = |lower: Vec<u32>, (radix, stride): (u32, u32)| {
            (0..radix).flat_map(|value| lower.iter().map(move |position| position + value * stride)).collect()
        };
        digits.into_iter().fold(vec![0], with_digit)
    }

    fn steps(&self, tile: &Tile, tables: &mut Tables) -> Vec<Step> {
        let radices: Vec<_> = tile.radices.iter().map(|&radix| u64::from(radix)).collect();
        let before = |digit: usize| radices[..digit].iter().product::<u64>();
        let value_bytes = tables.value_bytes();
        let plain = |digit: usize| {
            let inner = self.len / before(digit + 1);
            let (rows, outer_stride, stride) = match digit {
                0 => (1, tile.line_stride, tile.digit_stride),
                _ => (tile.width * radices[0], inner * radices[digit], inner),
            };
            Step {
                radix: radices[digit] as u32,
                items: (tile.width * self.len / radices[digit]) as u32,
                rows: rows.into(),
                inner: inner.into(),
                outer_stride: (outer_stride * value_bytes) as u32,
                stride: (stride * value_bytes) as u32,
                factors: NONE,
                ..Step::zeroed()
            }
        };
        // A step whose table has these dimensions, and then one for an item's points.
        let mut step = |digit: usize, is_by_outer: bool, entry: Entry, mut dims: Vec<_>, weight: u64| {
            let factor_stride = dims.iter().map(|dim: &(u64, _)| dim.0).product::<u64>() as u32;
            dims.push((radices[digit], [weight, 0]));
            let factors = tables.add(Table { entry, dims }) as u32;
            Step { factors, factor_stride, is_by_outer: is_by_outer.into(), ..plain(digit) }
        };
        // The digits before one, in the order that numbers its items, with their weights in a frequency.
        let earlier = |digit: usize| [0].into_iter().chain((1..digit).rev()).map(|own| (radices[own], before(own)));

        let Some(last) = radices.len().checked_sub(1) else { return Vec::new() };
        let mut steps = Vec::new();
        for (digit, radix) in radices[..last].iter().enumerate() {
            let period = self.len / before(digit);
            steps.push(step(digit, false, Entry::Twiddle { period }, vec![(period / radix, [0, 1])], 1));
        }
        let Some(Filter { entry, parts }) = &self.filter else { return [steps, vec![plain(last)]].concat() };
        let rows: u64 = parts.iter().product();
        let in_line = earlier(last).map(|(extent, weight)| (extent, [weight * rows, 0]));
        let in_rows = (0..parts.len()).rev().map(|part| (parts[part], [parts[..part].iter().product(), 0]));
        let filter = step(last, true, *entry, in_line.chain(in_rows).collect(), before(last) * rows);
        steps.push(Step { row_stride: before(last) as u32, ..filter });
        for digit in (1..=last).rev() {
            let dims = earlier(digit).map(|(extent, weight)| (extent, [0, weight])).collect();
            steps.push(step(digit, true, Entry::Twiddle { period: before(digit + 1) }, dims, 1));
        }
        [steps, vec![plain(0)]].concat()
    }
}
