//! The logistic function.

use super::complex::Real;
use core::f64::consts::{LN_2, LOG2_E};

/// What the `f64` nearest to ln 2 leaves out.
const LN_2_REST: f64 = 2.3190468138462996e-17;

/// `1 / (1 + exp(-x))`, to a few units in the last place of 1.
#[inline(always)]
pub fn logistic<T: Real>(x: T) -> T {
    if size_of::<T>() == 8 {
        return T::of(1.0 / (1.0 + exp(x.negated().to_f64())));
    }
    let power = x.to_f32() * -LOG2_E as f32;
    #[cfg(target_arch = "nvptx64")]
    return T::from_f32(crate::arch::reciprocal(1.0 + crate::arch::exp2(power)));
    #[cfg(not(target_arch = "nvptx64"))]
    T::from_f32(1.0 / (1.0 + f64::from(power).exp2() as f32))
}

/// Its argument is held to what gives a normal number.
#[inline(never)]
fn exp(x: f64) -> f64 {
    /// Adding it rounds to an integer, which is left in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let x = f64::select(x > 708.0, 708.0, f64::select(x < -708.0, -708.0, x));
    let rounded = x.fma(LOG2_E, ROUNDER);
    let doublings = rounded - ROUNDER;
    let rest = doublings.fma(-LN_2_REST, doublings.fma(-LN_2, x));
    let mut factorial: u64 = (1..=13).product();
    let mut sum = 0.0;
    for term in (0..=13).rev() {
        sum = rest.fma(sum, 1.0 / factorial as f64);
        factorial /= term.max(1);
    }
    sum * f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)
}

#[cfg(test)]
mod tests {
    use super::logistic;

    #[test]
    fn it_is_right_in_both_precisions() {
        for x in (-4000..4000).map(|step| f64::from(step) / 128.0).chain([-1e30, -800.0, 800.0, 1e30]) {
            let wanted = 1.0 / (1.0 + (-x).exp());
            assert!((logistic(x) - wanted).abs() <= 5e-16 * wanted + 1e-300, "{x}");
            assert!((f64::from(logistic(x as f32)) - wanted).abs() < 2e-7, "{x}");
        }
    }
}
