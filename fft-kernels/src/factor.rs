//! Products with tabulated factors: twiddles, chirps and filters.

use crate::complex::{Complex, Real};
use crate::thread::Thread;
use crate::tile::{Item, Tile};
use fft_common::{Cache, Factor, Operation};

/// A factor's values along one item.
pub struct Reader<'a, G> {
    thread: &'a G,
    factor: &'a Factor,
    table: u64,
    first: u64,
    stride: u64,
}

impl<'a, G: Thread> Reader<'a, G> {
    /// For factor `number` of the pass.
    #[inline(always)]
    pub fn new(tile: &Tile<'a, G>, number: u32, item: &Item, digit: u32) -> Self {
        let factor = &tile.pass.factors[number as usize];
        let first = (0..tile.pass.dims.len()).map(|d| factor.strides[d] * tile.coordinate(item, d)).sum();
        let table = tile.address(factor.region);
        Self { thread: tile.thread, factor, table, first, stride: factor.strides[digit as usize] }
    }

    pub fn at<T: Real>(&self, leg: usize) -> Complex<T> {
        let index = self.first + leg as u64 * self.stride;
        let address = self.table + (self.factor.offset + index) * u64::from(Complex::<T>::BYTES);
        let on = self.factor.len == u64::MAX || index < self.factor.len;
        let value = Complex::from_words(self.thread.load(on, address, Complex::<T>::ACCESS, Cache::Table));
        if self.factor.conjugate == 1 { value.conj() } else { value }
    }
}

/// Multiplies an item by all of an operation's factors.
pub fn multiply<T: Real, G: Thread>(
    tile: &Tile<G>,
    operation: &Operation,
    item: &Item,
    digit: u32,
    values: &mut [Complex<T>],
) {
    let first_varying = operation.first_factor + operation.common_factors;
    let mut common = Complex { re: T::of(1.0), im: T::ZERO };
    for number in operation.first_factor..first_varying {
        common = common * Reader::new(tile, number, item, digit).at(0);
    }
    for number in first_varying..first_varying + operation.varying_factors {
        let reader = Reader::new(tile, number, item, digit);
        let takes_common = number == first_varying && operation.common_factors > 0;
        for (leg, value) in values.iter_mut().enumerate() {
            *value = *value * if takes_common { common * reader.at(leg) } else { reader.at(leg) };
        }
    }
}

/// Multiplies point r by w^r. Powers below the operation's `powers_read`, and its multiples, are read; each of the others
/// is the product of two of those.
pub fn multiply_by_powers<T: Real, G: Thread>(
    tile: &Tile<G>,
    operation: &Operation,
    item: &Item,
    digit: u32,
    values: &mut [Complex<T>],
    scratch: &mut [Complex<T>],
) {
    let reader = Reader::new(tile, operation.first_factor, item, digit);
    let run = operation.powers_read as usize;
    for (leg, value) in values.iter_mut().enumerate().skip(1) {
        let low = leg % run;
        scratch[leg] = if leg < run || low == 0 { reader.at(leg) } else { scratch[leg - low] * scratch[low] };
        *value = *value * scratch[leg];
    }
}
