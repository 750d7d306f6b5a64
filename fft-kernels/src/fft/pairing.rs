//! The link between a real transform of 2n points and a complex one of n; see [`fft_common::Pairing`].
//!
//! With R the radix, P = n / R and K the rest of a bin's number, an item holds bins K + P r. Their mirror images
//! n - (K + P r) are the item P - K in reverse; those of item 0 are item 0 itself, moved up by one point.

use super::factor::Reader;
use super::tile::{Item, Tile};
use crate::math::complex::{Complex, Real};
use crate::thread::{Thread, div_rem, select};
use fft_common::{Operation, Pairing, Pass, Step};

/// What kind of item a thread has, by its K.
#[derive(Clone, Copy)]
pub struct Pair {
    rest: u64,
    period: u64,
}

impl Pair {
    /// Moves `partner` to the mirror image of `item`, on every transformed axis of the tile.
    #[inline(always)]
    pub fn find(pass: &Pass, step: &Step, item: &Item, partner: &mut Item) -> Self {
        let mut pair = Self { rest: 0, period: 1 };
        for d in 0..pass.dims.len() {
            partner.position[d] = item.position[d];
        }
        for (axis, &period) in step.mirror_periods.iter().enumerate() {
            let mut index = 0;
            let period = u64::from(period);
            for (d, dim) in pass.dims.iter().enumerate() {
                if dim.mirror_axis as usize == axis + 1 {
                    index += u64::from(item.position[d] * dim.mirror_weight);
                }
            }
            // Twice the period, because threads without an item may be past the first.
            let image = div_rem(2 * period - div_rem(index, 2 * period).1, period).1;
            for (d, dim) in pass.dims.iter().enumerate() {
                if dim.mirror_axis as usize == axis + 1 {
                    partner.position[d] = div_rem(div_rem(image, dim.mirror_weight.into()).0, dim.tile.into()).1 as u32;
                }
            }
            if axis == 0 {
                pair = Self { rest: index, period };
            }
        }
        pair
    }

    /// Whether this item leads its pair. The others are some leader's partner.
    #[inline(always)]
    pub fn leads(self) -> bool {
        self.rest <= self.period / 2
    }

    #[inline(always)]
    pub fn is_first(self) -> bool {
        self.rest == 0
    }

    /// Whether the partner is not itself a leader.
    #[inline(always)]
    pub fn is_proper(self) -> bool {
        !self.is_first() & (self.rest < self.period.div_ceil(2))
    }
}

/// Combines each point of `own` with its mirror image. `partner` is in the order of its bins, afterwards always.
#[inline(always)]
#[allow(clippy::too_many_arguments)]
pub fn combine<T: Real, G: Thread>(
    tile: &Tile<G>,
    step: &Step,
    operation: &Operation,
    item: &Item,
    pair: Pair,
    own: &mut [Complex<T>],
    partner: &mut [Complex<T>],
    images: &mut [Complex<T>],
) {
    let radix = own.len();
    let rotates = (step.pairing == Pairing::Fold) & pair.is_first();
    for point in 0..radix {
        images[point] = Complex::select(rotates, partner[(radix - point) % radix], partner[radix - 1 - point]).conj();
    }
    let reader = Reader::new(tile, operation.first_factor, item, step.digit);
    let scale = T::of(operation.scale);
    for point in 0..radix {
        let sum = own[point] + images[point];
        let turned = (own[point] - images[point]) * reader.at(point);
        own[point] = turned.add_scaled(sum, scale);
        partner[radix - 1 - point] = (-turned).conj().add_scaled(sum.conj(), scale);
    }
}

/// What the partner's bins are moved up by.
#[inline(always)]
pub fn carry(pair: Pair) -> u64 {
    select(pair.is_first(), 1, 0)
}

/// The part of `bin` that is symmetric with `image`, which is all that a real signal can have.
#[inline(always)]
pub fn symmetric_part<T: Real>(bin: Complex<T>, image: Complex<T>) -> Complex<T> {
    (bin + image.conj()).scaled(T::of(0.5))
}
