//! A tiling worked out: the tile's dimensions, the steps, and which thread takes which item.

use super::tiling::{PassSpec, Tiling};
use super::{Action, PartTransform};
use crate::problem::{IN, OUT};
use fft_common::{ItemDim, Pairing};
use smallvec::SmallVec;

pub type ItemDims = SmallVec<[ItemDim; 8]>;

/// A tiling worked out. Its dimensions are the transforms' digits, a unit one for steps that only move data, and then
/// the carried variables.
#[derive(Clone)]
pub struct Shape {
    pub dims: SmallVec<[TileDim; 10]>,
    pub steps: SmallVec<[StepShape; 6]>,
    /// The dimensions wider than 1, from the smallest stride up, in the source and in the sink.
    pub orders: [SmallVec<[usize; 8]>; 2],
    /// See [`PassSpec::is_in_cluster`].
    pub is_in_cluster: [bool; 2],
    pub is_on_chip: [bool; 2],
}

#[derive(Clone, Copy)]
pub struct TileDim {
    pub tile: u32,
    /// Its extent in shared memory: one more for the digit that holds a real signal's last bin there, or Rader's first point.
    pub slots: u32,
    /// For a digit: its transform, and its weight in that transform's variable on entry and on exit.
    pub digit: Option<(usize, [u64; 2])>,
    pub strides: [u64; 2],
}

#[derive(Clone)]
pub struct StepShape {
    pub digit: usize,
    pub radix: u32,
    pub role: Role,
    pub pairing: Pairing,
    /// The length of the transform that this step and those inside it make up.
    pub span: u32,
    pub item_dims: ItemDims,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// No arithmetic.
    Move,
    /// The same, with a table of the points' places in shared memory. See [`Shape::counting_digit`].
    Permute,
    /// A butterfly, then twiddles.
    Forward,
    /// A butterfly, the product with a filter, and the inverse butterfly.
    Pointwise,
    /// The inverse of [`Role::Forward`].
    Inverse,
}

impl StepShape {
    pub fn items(&self) -> u32 {
        self.item_dims.iter().map(|item_dim| item_dim.extent).product()
    }

    /// Values that a thread holds for one item.
    pub fn values(&self) -> u32 {
        self.radix << u32::from(self.pairing != Pairing::None)
    }

    /// The twiddles read for one item are those below this power and its multiples.
    pub fn powers_read(&self, tiling: &Tiling) -> u32 {
        if self.span >= tiling.powers_from { self.fewest_powers() } else { self.radix }
    }

    /// The same, to read as few as is worth it.
    pub fn fewest_powers(&self) -> u32 {
        if self.radix >= 6 { self.radix.isqrt() } else { self.radix }
    }

    /// How many twiddles that makes, for either such `run`.
    pub fn reads(&self, run: u32) -> f64 {
        f64::from(run - 1 + (self.radix - 1) / run)
    }
}

impl PassSpec {
    pub fn shape(&self, tiling: &Tiling) -> Shape {
        let (dims, steps, orders) = Default::default();
        let mut shape = Shape { dims, steps, orders, is_in_cluster: self.is_in_cluster, is_on_chip: self.is_on_chip };
        for (index, ((transform, strides), radices)) in self.transforms.iter().zip(&tiling.radices).enumerate() {
            shape.add_transform(index, transform, *strides, radices, tiling.staged);
        }
        let unit = shape.dims.len();
        shape.dims.push(TileDim { tile: 1, slots: 1, digit: None, strides: [0; 2] });
        let carried = self.carried.iter().zip(&tiling.widths);
        shape.dims.extend(carried.map(|(carried, &tile)| TileDim {
            tile,
            slots: tile,
            digit: None,
            strides: carried.strides,
        }));
        let mover = StepShape {
            digit: unit,
            radix: 1,
            role: if self.permutes() { Role::Permute } else { Role::Move },
            pairing: Pairing::None,
            span: 1,
            item_dims: ItemDims::new(),
        };
        if tiling.staged[IN] || shape.steps.is_empty() {
            shape.steps.insert(0, mover.clone());
        }
        if tiling.staged[OUT] {
            shape.steps.push(mover);
        }
        shape.orders = [IN, OUT].map(|side| {
            let mut order: SmallVec<[usize; 8]> =
                (0..shape.dims.len()).filter(|&dim| shape.dims[dim].tile > 1).collect();
            order.sort_by_key(|&dim| shape.dims[dim].strides[side].wrapping_sub(1));
            order
        });
        for step in 0..shape.steps.len() {
            shape.arrange(step, if step > 0 && step + 1 == shape.steps.len() { OUT } else { IN });
        }
        shape
    }
}

impl Shape {
    fn add_transform(
        &mut self,
        index: usize,
        transform: &PartTransform,
        strides: [u64; 2],
        radices: &[u32],
        staged: [bool; 2],
    ) {
        let first_step = self.steps.len();
        let mut span = transform.len;
        let mut done = 1;
        for (position, &radix) in radices.iter().enumerate() {
            let is_last = position + 1 == radices.len();
            let inner = span / u64::from(radix);
            let (pairing, has_extra_bin) = match transform.action {
                Action::Fold if is_last => (Pairing::Fold, staged[OUT] || self.is_in_cluster[OUT]),
                Action::Unfold if position == 0 => (Pairing::Unfold, staged[IN]),
                action => (Pairing::None, action == Action::Rader && position == 0),
            };
            let role = if is_last && transform.action.turns() { Role::Pointwise } else { Role::Forward };
            self.steps.push(StepShape {
                digit: self.dims.len(),
                radix,
                role,
                pairing,
                span: span as u32,
                item_dims: ItemDims::new(),
            });
            let weights = [inner, if transform.action.turns() { inner } else { done }];
            let slots = radix + u32::from(has_extra_bin);
            let strides = [IN, OUT].map(|side| strides[side] * weights[side]);
            self.dims.push(TileDim { tile: radix, slots, digit: Some((index, weights)), strides });
            span = inner;
            done *= u64::from(radix);
        }
        if transform.action.turns() {
            for step in (first_step..self.steps.len() - 1).rev() {
                self.steps.push(StepShape { role: Role::Inverse, ..self.steps[step].clone() });
            }
        }
    }

    /// Numbers a step's items in the order of the source or the sink.
    pub fn arrange(&mut self, step: usize, side: usize) {
        let digit = self.steps[step].digit;
        let role = self.steps[step].role;
        let pairing = self.steps[step].pairing;
        if role == Role::Permute {
            return self.arrange_permuting(step, side);
        }
        // Only the lower half of the real axis leads a pair, and its top digit is the one beside the step's.
        let halved = match pairing {
            Pairing::None => None,
            Pairing::Fold => digit.checked_sub(1),
            Pairing::Unfold => Some(digit + 1),
        };
        let spectrum = if step == 0 { Pairing::Unfold } else { Pairing::Fold };
        let moves_bins = role == Role::Move && self.steps.iter().any(|step| step.pairing == spectrum);
        let transform = |dim: usize| self.dims[dim].digit.map(|digit| digit.0);
        let follows_rader = self.steps[0].role == Role::Permute && transform(digit) != Some(0);
        let item_dim = |&dim: &usize| {
            let TileDim { tile, slots, .. } = self.dims[dim];
            let is_halved = halved == Some(dim) && transform(dim) == transform(digit);
            ItemDim {
                dim: dim as u32,
                extent: if is_halved {
                    tile / 2 + 1
                } else if moves_bins || follows_rader {
                    slots
                } else {
                    tile
                },
            }
        };
        self.steps[step].item_dims = self.orders[side].iter().filter(|&&dim| dim != digit).map(item_dim).collect();
    }

    /// The finest digit of the first transform. In a step that permutes, it alone counts all the points of a line.
    pub fn counting_digit(&self) -> usize {
        self.dims.iter().rposition(|dim| dim.digit.is_some_and(|digit| digit.0 == 0)).unwrap_or(0)
    }

    fn arrange_permuting(&mut self, step: usize, side: usize) {
        let (unit, counting) = (self.steps[step].digit, self.counting_digit());
        let [cycle, smooth] = [0..counting + 1, counting + 1..unit]
            .map(|dims| self.dims[dims].iter().map(|dim| dim.tile).product::<u32>());
        let item_dim = |&dim: &usize| {
            let extent = if dim == counting { (cycle + 1) * smooth } else { self.dims[dim].tile };
            (dim == counting || dim > unit).then_some(ItemDim { dim: dim as u32, extent })
        };
        self.steps[step].item_dims = self.orders[side].iter().filter_map(item_dim).collect();
    }

    /// A dimension's extent in the source, where an unfolded digit has one more bin.
    pub fn source_extent(&self, dim: usize) -> u32 {
        self.dims[dim].tile
            + u32::from(self.steps.iter().any(|step| step.digit == dim && step.pairing == Pairing::Unfold))
    }

    /// How far `dims` with these extents continue each other on one side, in bytes, and how many of them do.
    pub fn run(&self, spec: &PassSpec, side: usize, dims: impl Iterator<Item = (usize, u32)>) -> (u64, usize) {
        let mut bytes = spec.access_bytes[side];
        let mut count = 0;
        for (stride, extent) in dims.map(|(dim, extent)| (self.dims[dim].strides[side], extent)) {
            if stride != bytes && (count > 0 || stride != bytes * spec.accesses[side]) {
                break;
            }
            bytes = stride * u64::from(extent);
            count += 1;
        }
        (bytes, count)
    }

    /// The bytes in each contiguous run of the tile on one side.
    pub fn run_bytes(&self, spec: &PassSpec, side: usize) -> u64 {
        self.run(spec, side, self.orders[side].iter().map(|&dim| (dim, self.dims[dim].tile))).0
    }

    /// Whether a step stores to shared memory.
    pub fn shares_after(&self, step: usize) -> bool {
        step + 1 < self.steps.len() || self.is_in_cluster[OUT]
    }

    /// Values in shared memory, before padding.
    pub fn slots(&self) -> u64 {
        if self.shares_after(0) { self.dims.iter().map(|dim| u64::from(dim.slots)).product() } else { 0 }
    }

    /// The same with the padding that it cannot do without: where the last radix spans the banks, all of a warp's items
    /// would else start in one.
    pub fn padded_slots(&self) -> u64 {
        let last = self.steps.iter().rfind(|step| step.span == step.radix && step.radix > 1);
        self.slots() + last.filter(|step| step.radix % 16 == 0).map_or(0, |step| self.slots() / u64::from(step.radix))
    }

    /// Whether a step must load all its items before it stores any. A cluster's blocks read what the others overwrite.
    /// An array on the chip takes the tile's place.
    /// And in several dimensions, the first item of the real axis reads a mirror image that another thread rewrites.
    pub fn holds_all(&self, step: usize) -> bool {
        let is_last = step + 1 == self.steps.len();
        if step == 0 {
            return self.is_in_cluster[IN] || (self.is_on_chip[IN] && (!is_last || self.is_on_chip[OUT]));
        }
        if is_last && self.is_on_chip[OUT] {
            return true;
        }
        let has_other_axes = self.dims.iter().any(|dim| dim.digit.is_some_and(|digit| digit.0 > 0));
        self.steps[step].pairing != Pairing::None && has_other_axes && self.shares_after(step)
    }

    /// Whether each warp reads after this step only what it wrote itself.
    pub fn stays_in_warp(&self, step: usize) -> bool {
        let [before, after] = [&self.steps[step], &self.steps[step + 1]];
        let common = before.item_dims.iter().rev().zip(after.item_dims.iter().rev()).take_while(|(a, b)| a == b);
        let slow: u32 = common.map(|(item_dim, _)| item_dim.extent).product();
        let are_plain = before.pairing == Pairing::None && after.pairing == Pairing::None;
        are_plain && before.items() == after.items() && fft_common::WARP.is_multiple_of(before.items() / slow)
    }
}
