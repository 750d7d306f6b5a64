//! What a view's operations do to each element as it is loaded or stored.

use super::view::{Cursor, Spot};
use crate::math::complex::{Complex, Real};
use crate::math::logistic::logistic;
use crate::thread::{Access, Thread, div_rem, select};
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
        let offset = weighted([layout.strides[0], layout.strides[1], layout.strides[2]]).wrapping_add(rows);
        launch.address(operation.source).wrapping_add(offset.wrapping_mul(layout.storage.bytes().into()))
    }

    /// What an operation reads for an element. Reading apart from applying lets a thread have many reads in flight,
    /// which a store between them would forbid.
    #[inline(never)]
    pub(super) fn operand<T: Real>(&self, operation: &Pointwise, point: u64, second: bool) -> Complex<T> {
        let Self { launch, view, .. } = *self;
        let layout = &operation.layout;
        let is_turn = operation.kind == PointwiseKind::Turn;
        let mut offset = operation.number as u64;
        let spot = &self.visit_axes(point, second, |axis, [unordered, place]| {
            offset = offset.wrapping_add(select(is_turn, unordered, place).wrapping_mul(layout.strides[axis]));
        });
        let on = match operation.kind {
            PointwiseKind::Multiply | PointwiseKind::Weigh | PointwiseKind::SecondOutput => spot.inside,
            PointwiseKind::Turn => spot.is_open,
            PointwiseKind::Add => self.exists != 0,
            PointwiseKind::Prepend => {
                let lead = launch.number(&view.windows.lead);
                spot.is_open & (spot.position >= lead - operation.number as u64) & (spot.position < lead)
            }
            PointwiseKind::Hook | PointwiseKind::Accumulate | PointwiseKind::Silu => return Complex::ZERO,
            PointwiseKind::Power | PointwiseKind::Phase => return Complex::ZERO,
        };
        let storage = if layout.is_own == 0 { view.storage } else { layout.storage };
        let is_complex = is_turn || !(view.is_real() || operation.kind == PointwiseKind::Weigh);
        let access = Access { word_bytes: storage.bytes(), words: 1 + u32::from(is_complex) };
        let address = match layout.is_own == 0 || view.has_windows() {
            true => self.operand_address(operation, spot),
            false => launch.address(operation.source).wrapping_add(offset.wrapping_mul(storage.bytes().into())),
        };
        let [re, im] = launch.thread.load(on, address, access, operation.cache);
        Complex { re: launch.decode(storage, re), im: launch.decode(storage, im) }
    }

    /// Puts a point through the operations that take it whole.
    #[inline(never)]
    pub(super) fn operate_on_whole<T: Real>(&self, operands: &[Complex<T>], value: &mut Complex<T>) {
        for (operation, &operand) in self.view.operations.iter().zip(operands) {
            let Complex { re, im } = *value;
            *value = match (operation.kind, operation.flag) {
                (PointwiseKind::Turn, 0) => *value * operand,
                (PointwiseKind::Turn, _) if self.view.is_stored == 1 => (*value * operand).conj(),
                (PointwiseKind::Turn, _) => value.conj() * operand,
                (PointwiseKind::Power, 0) => Complex::real(re.fma(re, im * im)),
                (PointwiseKind::Power, _) => Complex::real(re.fma(re, im * im).root()),
                (PointwiseKind::Phase, _) => {
                    let power = re.fma(re, im * im);
                    value.scaled(T::select(power.to_word() == 0, T::ZERO, T::of(1.0) / power.root()))
                }
                _ => continue,
            };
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
            PointwiseKind::Weigh => element.value = value.scaled(operand.re),
            PointwiseKind::Turn | PointwiseKind::Power | PointwiseKind::Phase => {}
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
                if !view.is_real() {
                    add(spot.offset.wrapping_add(1), value.im);
                }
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
