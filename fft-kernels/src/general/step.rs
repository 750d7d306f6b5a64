//! One digit's butterflies, in shared memory.

use super::tile::Tile;
use crate::math::butterfly::dft;
use crate::math::complex::{Complex, Real};
use crate::thread::{Access, Thread, divide_short, either, offset_by, select};
use fft_common::Cache;
use fft_common::general::{Divisor, NONE, RADICES, Step};

const WIDEST: usize = RADICES[RADICES.len() - 1] as usize;

#[inline(never)]
pub fn run<T: Real, G: Thread>(tile: &Tile<G>, number: u64) {
    let thread = tile.launch.thread;
    let start = tile.table::<T>(tile.pass.steps) + number * size_of::<Step>() as u64;
    let pair = |index: u64| {
        let words = thread.load(true, start + 8 * index, Access { word_bytes: 4, words: 2 }, Cache::Table);
        (words[0] as u32, words[1] as u32)
    };
    let divisor = |(value, reciprocal)| Divisor { value, reciprocal };
    let (radix, items) = pair(0);
    let rows = divisor(pair(1));
    let inner = divisor(pair(2));
    let (outer_stride, stride) = pair(3);
    let (factors, factor_stride) = pair(4);
    let (is_by_outer, row_stride) = pair(5);
    let step =
        Step { radix, items, rows, inner, outer_stride, stride, factors, factor_stride, is_by_outer, row_stride };
    thread.sync_threads();
    choose::<T, G>(tile, &step, &tile.launch.program.radices, 0);
}

/// Finds the step's radix among some, whose roots start at `roots`.
#[inline(never)]
fn choose<T: Real, G: Thread>(tile: &Tile<G>, step: &Step, radices: &[u32], roots: usize) {
    let launch = tile.launch;
    if let [radix] = *radices {
        let roots = &launch.program.roots[roots..][..radix as usize];
        let mut each = |item: u64| butterfly::<T, G>(tile, step, roots, item as u32);
        return launch.for_every(launch.thread.thread_idx_x(), step.items, tile.pass.threads, &mut each);
    }
    let (lower, upper) = radices.split_at(radices.len() / 2);
    let later_roots = roots + lower.iter().sum::<u32>() as usize;
    either(
        step.radix < upper[0],
        || choose::<T, G>(tile, step, lower, roots),
        || choose::<T, G>(tile, step, upper, later_roots),
    );
}

#[inline(never)]
fn butterfly<T: Real, G: Thread>(tile: &Tile<G>, step: &Step, roots: &[[f64; 2]], item: u32) {
    let Tile { launch, pass, .. } = *tile;
    let (rest, row) = divide_short(item, &step.rows);
    let (line, digit) = divide_short(row, &pass.first_radix);
    let (outer, inner) = divide_short(rest, &step.inner);
    let start =
        line * pass.line_stride + digit * pass.digit_stride + outer * step.outer_stride + inner * Complex::<T>::BYTES;
    let place = |point: usize| start + point as u32 * step.stride;

    let mut values = [Complex::<T>::ZERO; WIDEST];
    let values = &mut values[..roots.len()];
    for (point, value) in values.iter_mut().enumerate() {
        *value = Complex::from_words(launch.thread.load_shared(true, place(point), Complex::<T>::ACCESS));
    }
    dft(values, false, roots, &mut [Complex::ZERO; 2 * WIDEST]);

    let store = |point: usize, value: Complex<T>| {
        launch.thread.store_shared(true, place(point), Complex::<T>::ACCESS, value.to_words());
    };
    let plain = || values.iter().enumerate().for_each(|(point, &value)| store(point, value));
    either(step.factors == NONE, plain, || {
        let filter_row = tile.row + line.min(tile.lines - 1) * pass.row_weight;
        let by_outer = digit + outer * pass.first_radix.value + filter_row * step.row_stride;
        let table = tile.table::<T>(step.factors + select(step.is_by_outer != 0, by_outer, inner));
        for (point, &value) in values.iter().enumerate() {
            let address = offset_by(table, point as u32 * Complex::<T>::BYTES, step.factor_stride as i32);
            store(point, value * tile.entry(true, address, 0));
        }
    });
}
