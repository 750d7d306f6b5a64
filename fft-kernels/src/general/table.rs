//! Computes a large table, one entry for each thread.

use crate::math::complex::{Complex, Real};
use crate::thread::{Invocation, Thread, div_rem, divide_long, select};
use core::f64::consts::FRAC_PI_4;
use fft_common::{Cache, Slot};

/// What the `f64` nearest to pi / 4 leaves out.
const QUARTER_PI_REST: f64 = 3.061616997868383e-17;

pub fn fill<G: Thread>(launch: Invocation<G>) {
    let filling = &launch.arguments.work.filling;
    let thread = launch.thread;
    let number = thread.block_idx_x() * launch.program.threads + thread.thread_idx_x();
    let exists = number < filling.len;
    let mut sums = [0u32; 2];
    let mut rest = number;
    for dim in &filling.dims {
        let coordinate;
        (rest, coordinate) = divide_long(rest, &dim.extent);
        sums = [sums[0] + coordinate * dim.weights[0], sums[1] + coordinate * dim.weights[1]];
    }

    let is_zero = (sums[0] >= filling.gap[0]) & (sums[0] < filling.gap[1]);
    let a = u64::from(select(sums[0] >= filling.gap[1], filling.len.wrapping_sub(sums[0]), sums[0]));
    let k = a * (u64::from(sums[1]) + filling.terms[2] * a + filling.terms[1]) + filling.terms[0];
    let computed = root(div_rem(k, filling.period).1, filling.period);
    let address = launch.address(Slot::INPUT) + 16 * div_rem(a, filling.gathers.max(1).into()).1;
    let gathered = thread.load(exists & (filling.gathers != 0), address, Complex::<f64>::ACCESS, Cache::Default);
    let value = Complex::select(filling.gathers != 0, Complex::from_words(gathered), computed);
    let value = Complex { re: value.re * filling.scales[0], im: value.im * filling.scales[1] };
    let value = Complex::select(is_zero, Complex::ZERO, value);

    let address = launch.address(Slot::OUTPUT) + filling.offset + 2 * u64::from(filling.real_bytes) * u64::from(number);
    let single = Complex { re: value.re as f32, im: value.im as f32 };
    let is_single = filling.real_bytes == 4;
    thread.store(exists & is_single, address, Complex::<f32>::ACCESS, Cache::Default, single.to_words());
    thread.store(exists & !is_single, address, Complex::<f64>::ACCESS, Cache::Default, value.to_words());
}

/// exp(-2 pi i k / n) for k below n, to about half a unit in the last place.
#[inline(never)]
fn root(k: u64, n: u64) -> Complex<f64> {
    let (octant, rest) = div_rem(8 * k, n);
    // The angle to the nearest axis is x + correction.
    let numerator = select(octant & 1 == 0, rest, n - rest) as f64;
    let denominator = n as f64;
    let fraction = numerator / denominator;
    let x = fraction * FRAC_PI_4;
    let left_over = fraction.negated().fma(denominator, numerator) / denominator;
    let correction = left_over.fma(FRAC_PI_4, fraction.fma(QUARTER_PI_REST, fraction.fma(FRAC_PI_4, x.negated())));

    // Taylor's series, with the terms that decide the last bit added last.
    let square = x * x;
    let leading = square.fma(-0.5, 1.0);
    let lost = x.fma(x, square.negated()).fma(-0.5, square.fma(-0.5, 1.0 - leading));
    let sin = x + (x * square).fma(series(square, 3).negated(), correction * leading);
    let cos = leading + (square * square).fma(series(square, 4), x.negated().fma(correction, lost));

    let is_steep = (octant + 1) & 2 != 0;
    let re = f64::select(is_steep, sin, cos);
    let im = f64::select(is_steep, cos, sin);
    Complex { re: f64::select((octant + 2) & 4 != 0, re.negated(), re), im: f64::select(octant < 4, im.negated(), im) }
}

/// Eight terms of `1 / first! - square / (first + 2)! + ...`.
#[inline(never)]
fn series(square: f64, first: u64) -> f64 {
    let mut factorial: u64 = (1..=first + 14).product();
    let mut sum = 0.0;
    for term in (0..8).rev() {
        sum = square.negated().fma(sum, 1.0 / factorial as f64);
        factorial /= (first + 2 * term) * (first + 2 * term - 1);
    }
    sum
}
