//! A checked transform, in the planner's terms.

use super::nufft::Kaiser;
use fft_common::{Form, Storage};

/// Indexes a pair of things of which one belongs to the input and one to the output.
pub const IN: usize = 0;
/// See [`IN`].
pub const OUT: usize = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub inverse: bool,
    /// The transformed axes and the static batch axes, then the run-time batch axis, which may be a dummy of 1.
    pub axes: Vec<Axis>,
    /// The axis whose spectrum is halved.
    pub real_axis: Option<usize>,
    pub arrays: [Array; 2],
    pub scale: f64,
    pub in_place: bool,
    /// A NUFFT's kernel, by whose spectrum one side is divided along every transformed axis, and that side.
    pub taper: Option<(Kaiser, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Array {
    pub storage: Storage,
    /// Never [`Form::Pairs`].
    pub form: Form,
    /// Where index zero is, in stored reals.
    pub offset: u64,
    pub gate: Option<Gate>,
    /// Whether its elements go through a user's function.
    pub is_hooked: bool,
}

/// A complex array of the same layout by which a side is multiplied. Of the two, one has a single item, which the whole
/// run-time batch shares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// The gate is shared.
    Filter,
    /// The array is shared. An output is then added to, with the gate's conjugate.
    Coils,
}

impl Array {
    /// The strides of the array and of its gate along the run-time axis, whose own is `stride`.
    pub fn item_strides(&self, stride: i64) -> [i64; 2] {
        if self.gate == Some(Gate::Coils) { [0, stride] } else { [stride, 0] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The transform's length, or a batch axis's extent.
    pub len: u64,
    pub transformed: bool,
    pub sides: [Side; 2],
}

/// An axis in the input or the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Side {
    /// How many elements are read or written.
    pub len: u64,
    /// In stored reals.
    pub stride: i64,
    /// Index i of the transform is element `(i + shift) % len` of the array.
    pub shift: u64,
    /// Then element i is stored at `(i + rotation) % len`, with this side's `len`.
    pub rotation: u64,
}

impl Axis {
    /// A batch axis.
    pub fn batch(len: u64, strides: [i64; 2]) -> Self {
        Self { len, transformed: false, sides: strides.map(|stride| Side { len, stride, shift: 0, rotation: 0 }) }
    }

    fn is_plain_batch(&self) -> bool {
        !self.transformed && self.sides.iter().all(|side| side.shift == 0)
    }
}

impl Problem {
    /// Drops axes of length 1, merges batch axes that continue each other, and puts the run-time axis last.
    pub fn simplified(mut self) -> Self {
        let mut axes: Vec<_> = self.axes.iter().copied().enumerate().filter(|(_, axis)| axis.len != 1).collect();
        axes.sort_by_key(|(_, axis)| axis.sides[OUT].stride.unsigned_abs());
        axes.dedup_by(|(_, outer), (_, inner)| {
            let continues =
                |side: usize| inner.sides[side].stride.checked_mul(inner.len as i64) == Some(outer.sides[side].stride);
            let merges = outer.is_plain_batch() && inner.is_plain_batch() && continues(IN) && continues(OUT);
            if merges {
                *inner = Axis::batch(inner.len * outer.len, inner.sides.map(|side| side.stride));
            }
            merges
        });
        self.real_axis = axes.iter().position(|&(index, _)| Some(index) == self.real_axis);
        self.axes = axes.into_iter().map(|(_, axis)| axis).collect();
        if !self.axes.last().is_some_and(Axis::is_plain_batch) {
            self.axes.push(Axis::batch(1, [0, 0]));
        }
        self
    }

    pub fn run_time_axis(&self) -> usize {
        self.axes.len() - 1
    }

    /// The extent of the run-time axis.
    pub fn count(&self) -> u64 {
        self.axes[self.run_time_axis()].len
    }

    /// Bytes in the real type of the arithmetic.
    pub fn real_bytes(&self) -> u32 {
        self.arrays[IN].storage.bytes().max(4)
    }

    /// Bytes in a complex value of the arithmetic.
    pub fn value_bytes(&self) -> u64 {
        2 * u64::from(self.real_bytes())
    }

    /// The input's bytes for each item of the run-time batch, if it is one array without gaps.
    pub fn dense_item_bytes(&self) -> Option<u64> {
        let (array, mut sides) = (self.arrays[IN], Vec::from_iter(self.axes.iter().map(|axis| axis.sides[IN])));
        let batch = sides.pop()?;
        sides.sort_by_key(|side| side.stride);
        let element = if array.form == Form::Real { 1 } else { 2 };
        let reals =
            sides.iter().try_fold(element, |reals, side| (side.stride == reals).then_some(reals * side.len as i64))?;
        let is_plain = array.form != Form::Planar && array.gate.is_none() && array.offset == 0;
        (is_plain && (batch.len == 1 || batch.stride == reals))
            .then_some(reals as u64 * u64::from(array.storage.bytes()))
    }

    /// The side that holds the half spectrum of a real transform.
    pub fn spectral_side(&self) -> usize {
        if self.inverse { IN } else { OUT }
    }

    /// This problem with a batch size that stands for all similar ones, so that they share their kernels.
    pub fn typical(&self) -> Self {
        let (mut typical, last) = (self.clone(), self.run_time_axis());
        let points: u64 = self.axes[..last].iter().map(|axis| axis.len).product();
        let plenty = ((1 << 26) / points).max(1);
        let rounded = 1 << self.count().next_power_of_two().ilog2().next_multiple_of(2);
        let count = if self.count() > 1 && rounded * 4 >= plenty { plenty.max(2) } else { rounded };
        typical.axes[last] = Axis::batch(count, self.axes[last].sides.map(|side| side.stride));
        typical
    }
}
