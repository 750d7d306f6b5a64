//! What a view's operations do to each element as it is loaded or stored.

use super::storage::one;
use super::view::{Cursor, Spot};
use crate::math::complex::{Complex, Real};
use crate::thread::{Access, Thread, div_rem};
use fft_common::{Cache, Form, Pointwise, PointwiseKind};

/// A complex number, or a real one with no imaginary part.
pub struct Element<T> {
    pub value: Complex<T>,
    /// If 0, it is not stored.
    pub is_kept: u64,
}

impl<G: Thread> Cursor<'_, G> {
    /// What an operation reads for an element. Reading apart from applying lets a thread have many reads in flight,
    /// which a store between them would forbid.
    #[inline(always)]
    pub(super) fn operand<T: Real>(&self, operation: &Pointwise, spot: &Spot) -> Complex<T> {
        let launch = self.launch;
        match operation.kind {
            PointwiseKind::Multiply | PointwiseKind::SecondOutput => {
                let further = spot.last_index.wrapping_mul(operation.number as u64);
                let address = self.address(operation.source, spot.offset.wrapping_add(further));
                let access =
                    Access { word_bytes: self.view.storage.bytes(), words: 1 + u32::from(!self.view.is_real()) };
                self.decode(launch.thread.load(spot.inside, address, access, operation.cache))
            }
            PointwiseKind::Prepend => {
                let kept = operation.number as u64;
                let lead = launch.number(&self.view.windows.lead);
                let on = spot.is_open & (spot.position >= lead - kept) & (spot.position < lead);
                let index = spot.row.wrapping_mul(kept).wrapping_add(spot.position).wrapping_sub(lead - kept);
                let address = launch.address(operation.source).wrapping_add(index.wrapping_mul(size_of::<T>() as u64));
                Complex::from_words(launch.thread.load(on, address, one::<T>(), Cache::Default))
            }
            PointwiseKind::Hook | PointwiseKind::Accumulate => Complex::ZERO,
        }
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
            PointwiseKind::Prepend => element.value.re = value.re + operand.re,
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
