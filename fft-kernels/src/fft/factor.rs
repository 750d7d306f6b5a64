//! Products with tabulated factors: twiddles, chirps and filters.

use super::tile::{Item, Tile};
use crate::math::complex::{Complex, Real};
use crate::thread::Thread;
use core::ops::Range;
use fft_common::{Cache, Factor, Operation, Slot, View};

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
        let table = tile.launch.address(factor.slot);
        Self { thread: tile.launch.thread, factor, table, first, stride: factor.strides[digit as usize] }
    }

    pub fn at<T: Real>(&self, point: usize) -> Complex<T> {
        let index = self.first + point as u64 * self.stride;
        let address = self.table + (self.factor.offset + index) * u64::from(Complex::<T>::BYTES);
        let on = self.factor.len == u64::MAX || index < self.factor.len;
        let cache = if self.factor.is_pinned == 1 { Cache::Default } else { Cache::Table };
        let value = Complex::from_words(self.thread.load(on, address, Complex::<T>::ACCESS, cache));
        if self.factor.conjugate == 1 { value.conj() } else { value }
    }
}

/// Multiplies an item by an operation's factor.
pub fn multiply<T: Real, G: Thread>(
    tile: &Tile<G>,
    operation: &Operation,
    item: &Item,
    digit: u32,
    values: &mut [Complex<T>],
) {
    let reader = Reader::new(tile, operation.first_factor, item, digit);
    for (point, value) in values.iter_mut().enumerate() {
        *value = *value * reader.at(point);
    }
}

/// Multiplies point r by c w^r. Powers below the operation's `operand`, and its multiples, are read; each of the others
/// is the product of two of those.
pub fn multiply_by_powers<T: Real, G: Thread>(
    tile: &Tile<G>,
    operation: &Operation,
    item: &Item,
    digit: u32,
    values: &mut [Complex<T>],
    lows: &mut [Complex<T>],
) {
    let first_varying = operation.first_factor + operation.common_factors;
    let one = Complex { re: T::of(1.0), im: T::ZERO };
    let product = |numbers: Range<u32>, point: usize| {
        numbers.fold(one, |product, number| product * Reader::new(tile, number, item, digit).at(point))
    };
    let power = |point: usize| product(first_varying..first_varying + operation.varying_factors, point);
    let run = operation.operand as usize;
    let mut high = one;
    lows[0] = product(operation.first_factor..first_varying, 0);
    for (point, value) in values.iter_mut().enumerate().skip(usize::from(operation.common_factors == 0)) {
        if (1..run).contains(&point) {
            lows[point] = lows[0] * power(point);
        } else if point > 0 && point % run == 0 {
            high = power(point);
        }
        *value = *value * (high * lows[point % run]);
    }
}

/// Multiplies each point by a constant; see [`OperationKind::Twist`](fft_common::OperationKind::Twist).
pub fn twist<T: Real>(roots: &[[f64; 2]], operation: &Operation, values: &mut [Complex<T>]) {
    for (value, root) in values.iter_mut().zip(&roots[operation.operand as usize..]).skip(1) {
        let sin = if operation.conjugate == 1 { root[1] } else { -root[1] };
        *value = *value * Complex { re: T::of(root[0]), im: T::of(sin) };
    }
}

/// The skip term is an impulse, whose spectrum is this constant.
#[inline(always)]
fn skip<T: Real, G: Thread>(tile: &Tile<G>, operation: &Operation, view: &View, item: &Item, digit: u32) -> Complex<T> {
    if view.slot == Slot::NONE {
        return Complex::ZERO;
    }
    Complex::real(tile.cursor(view, item, digit, true).sample::<T>(0) * T::of(operation.scale))
}

/// Multiplies an item by a filter's spectrum.
pub fn filter<T: Real, G: Thread>(
    tile: &Tile<G>,
    operation: &Operation,
    item: &Item,
    digit: u32,
    values: &mut [Complex<T>],
) {
    let views = &tile.pass.views[operation.operand as usize..];
    let skip = skip(tile, operation, &views[1], item, digit);
    let spectrum = tile.cursor(&views[0], item, digit, true);
    for (point, value) in values.iter_mut().enumerate() {
        let bin = spectrum.load(point as u64) + skip;
        *value = *value * if operation.conjugate == 1 { bin.conj() } else { bin };
    }
}

/// The same with a spectrum that is in registers.
#[inline(never)]
pub fn filter_by<T: Real, G: Thread>(
    tile: &Tile<G>,
    operation: &Operation,
    item: &Item,
    digit: u32,
    values: &mut [Complex<T>],
    spectrum: &[Complex<T>],
) {
    let skip = skip(tile, operation, &tile.pass.views[operation.operand as usize], item, digit);
    values.iter_mut().zip(spectrum).for_each(|(value, &bin)| *value = *value * (bin + skip));
}
