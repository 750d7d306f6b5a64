//! What a view's operations do to each element as it is loaded or stored.

use super::view::{Cursor, Spot};
use crate::math::complex::{Complex, Real};
use crate::math::logistic::logistic;
use crate::thread::{Access, Thread, div_rem};
use fft_common::{Form, Pointwise, PointwiseKind, View};

/// A complex number, or a real one with no imaginary part.
pub struct Element<T> {
    pub value: Complex<T>,
    /// If 0, it is not stored.
    pub is_kept: u64,
}

impl<G: Thread> Cursor<'_, G> {
    /// Where an operation's source has its value for an element.
    #[inline(always)]
    pub(super) fn operand_address(&self, operation: &Pointwise, spot: &Spot) -> u64 {
        let Self { launch, view: View { windows, .. }, .. } = *self;
        let layout = &operation.layout;
        if layout.is_own == 0 {
            let further = spot.last_index.wrapping_mul(operation.number as u64);
            return self.address(operation.source, spot.offset.wrapping_add(further));
        }
        let sample = spot.position.wrapping_sub(launch.number(&windows.lead)).wrapping_add(operation.number as u64);
        let weighted = |[along, item, channel]: [u64; 3]| {
            let row = self.indices[1].wrapping_mul(item).wrapping_add(self.indices[2].wrapping_mul(channel));
            sample.wrapping_mul(along).wrapping_add(row)
        };
        let rows = weighted(layout.rows).wrapping_mul(launch.number(&windows.pitch));
        let offset = weighted(layout.strides).wrapping_add(rows);
        launch.address(operation.source).wrapping_add(offset.wrapping_mul(layout.storage.bytes().into()))
    }

    /// What an operation reads for an element. Reading apart from applying lets a thread have many reads in flight,
    /// which a store between them would forbid.
    #[inline(never)]
    pub(super) fn operand<T: Real>(&self, operation: &Pointwise, spot: &Spot) -> Complex<T> {
        let Self { launch, view, .. } = *self;
        let on = match operation.kind {
            PointwiseKind::Multiply | PointwiseKind::SecondOutput => spot.inside,
            PointwiseKind::Add => self.exists != 0,
            PointwiseKind::Prepend => {
                let lead = launch.number(&view.windows.lead);
                spot.is_open & (spot.position >= lead - operation.number as u64) & (spot.position < lead)
            }
            PointwiseKind::Hook | PointwiseKind::Accumulate | PointwiseKind::Silu => return Complex::ZERO,
        };
        let storage = if operation.layout.is_own == 0 { view.storage } else { operation.layout.storage };
        let access = Access { word_bytes: storage.bytes(), words: 1 + u32::from(!view.is_real()) };
        let [re, im] = launch.thread.load(on, self.operand_address(operation, spot), access, operation.cache);
        Complex { re: launch.decode(storage, re), im: launch.decode(storage, im) }
    }

    #[inline(always)]
    pub(super) fn apply<T: Real>(
        &self,
        operation: &Pointwise,
        spot: &Spot,
        operand: Complex<T>,
        element: &mut Element<T>,
    ) {
        let Self { launch, view, .. } = *self;
        let value = element.value;
        match operation.kind {
            PointwiseKind::Multiply if view.is_real() => element.value.re = value.re * operand.re,
            PointwiseKind::Multiply => {
                element.value = value * if operation.flag == 1 { operand.conj() } else { operand }
            }
            PointwiseKind::Prepend | PointwiseKind::Add => element.value.re = value.re + operand.re,
            PointwiseKind::Silu => {
                let share = logistic(value.re);
                let result = value.re * share;
                element.value.re = if operation.flag == 0 { result } else { result.fma(T::of(1.0) - share, share) };
            }
            PointwiseKind::SecondOutput => {
                let words = [launch.encode(view.storage, value.re * operand.re), 0];
                let access = Access { word_bytes: view.storage.bytes(), words: 1 };
                launch.thread.store(
                    spot.inside,
                    self.address(operation.target, spot.offset),
                    access,
                    view.cache,
                    words,
                );
            }
            PointwiseKind::Accumulate => {
                let add = |offset: u64, part: T| {
                    launch.thread.add_real(
                        spot.inside,
                        self.address(view.slot, offset),
                        view.storage.bytes(),
                        part.to_word(),
                    );
                };
                add(spot.offset, value.re);
                add(spot.offset.wrapping_add(1), value.im);
                element.is_kept = 0;
            }
            PointwiseKind::Hook => {
                let index = if view.form == Form::Interleaved { div_rem(spot.offset, 2).0 } else { spot.offset };
                let index = index.wrapping_add(launch.arguments.first_item.wrapping_mul(operation.number as u64));
                let [re, im, is_kept] =
                    launch.thread.call_hook(spot.inside, operation.flag as u32, index, value.to_words());
                *element = Element { value: Complex::from_words([re, im]), is_kept };
            }
        }
    }
}
