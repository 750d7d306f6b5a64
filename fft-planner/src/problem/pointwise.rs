//! What can be done to each element as a transform loads or stores it.
//!
//! The FFT knows an operation only through this file. It reaches the kernel either as one of a view's own, or as a
//! table for each transformed axis.

use super::{Array, Axis, IN};
use crate::math::Kaiser;
use crate::tables::Entry;
use bytemuck::Zeroable;
use fft_common::{Cache, Form, MAX_POINTWISE, PointwiseKind, Slot, View};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pointwise {
    /// Divides by the kernel's spectrum along each transformed axis, none of which may be real.
    Deapodise(Kaiser),
    /// Multiplies by another array, or by its conjugate.
    Multiply { operand: Operand, conjugates: bool },
    /// The input has one item, which every item of the run-time batch reads.
    Repeat,
    /// The output has one item, which is the sum over the run-time batch. It must come last.
    Sum,
    /// Calls a user's function.
    Hook,
}

/// A complex array that a call is given, with the layout of the side that it belongs to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operand {
    pub name: &'static str,
    /// Whether it has one item, which the whole run-time batch shares.
    pub is_shared: bool,
}

/// The first two of a transform's own slots are for imaginary parts.
fn operand_slot(side: usize, number: usize) -> Slot {
    Slot::own((2 + side * MAX_POINTWISE + number) as u32)
}

impl Pointwise {
    fn operand(self) -> Option<Operand> {
        if let Self::Multiply { operand, .. } = self { Some(operand) } else { None }
    }

    /// What it multiplies by along a transformed axis, as a function of the index on that side.
    pub fn along(self, axis: &Axis, side: usize) -> Option<Entry> {
        let Self::Deapodise(kernel) = self else { return None };
        Some(Entry::Deapodisation { kernel, len: axis.len, modes: axis.sides[side].len })
    }
}

impl Array {
    /// The operands of this side, each with its slot.
    pub fn operands(&self, side: usize) -> impl Iterator<Item = (Slot, Operand)> {
        let numbered = self.operations.iter().enumerate();
        numbered.filter_map(move |(number, operation)| Some((operand_slot(side, number), operation.operand()?)))
    }

    /// Whether it has one item for the whole run-time batch.
    pub fn is_shared(&self) -> bool {
        self.operations.iter().any(|operation| matches!(operation, Pointwise::Repeat | Pointwise::Sum))
    }

    /// Whether it must hold zeros when the transform starts.
    pub fn is_added_to(&self) -> bool {
        self.operations.contains(&Pointwise::Sum)
    }

    /// Whether the transform's stores overwrite every element, so that earlier passes may leave anything there.
    pub fn is_overwritten(&self) -> bool {
        !self.is_added_to() && !self.operations.contains(&Pointwise::Hook)
    }

    /// Gives the view of this side its operations. The view's last axis is the run-time batch.
    pub fn add_operations(&self, view: &mut View, side: usize) {
        let last = view.axes.len() - 1;
        let stride = view.axes[last].stride;
        view.axes[last].stride = if self.is_shared() { 0 } else { stride };
        for (number, operation) in self.operations.iter().enumerate() {
            let blank = fft_common::Pointwise { source: operand_slot(side, number), ..Zeroable::zeroed() };
            view.operations.push(match *operation {
                Pointwise::Multiply { operand, conjugates } => fft_common::Pointwise {
                    kind: PointwiseKind::Multiply,
                    cache: Cache::Table,
                    flag: conjugates.into(),
                    number: if operand.is_shared { 0 } else { stride } - view.axes[last].stride,
                    ..blank
                },
                Pointwise::Sum => fft_common::Pointwise { kind: PointwiseKind::Accumulate, ..blank },
                Pointwise::Hook => {
                    // Each of two real samples may be dropped, so they are stored apart.
                    view.wide &= u32::from(side == IN || self.form != Form::Real);
                    let number = stride / self.element_reals() as i64;
                    fft_common::Pointwise { kind: PointwiseKind::Hook, flag: side as u64, number, ..blank }
                }
                Pointwise::Deapodise(_) | Pointwise::Repeat => continue,
            });
        }
    }
}
