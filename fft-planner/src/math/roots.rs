//! Roots of unity.

use num_complex::Complex64;
use std::f64::consts::FRAC_PI_4;

/// exp(-2 pi i k / n), to about half a unit in the last place. Every root that the host computes comes from here.
pub fn root(k: u128, n: u64) -> Complex64 {
    /// What the `f64` nearest to pi / 4 leaves out.
    const QUARTER_PI_REST: f64 = 3.061616997868383e-17;
    let eighths = 8 * u64::try_from(k).map_or_else(|_| (k % u128::from(n)) as u64, |k| k % n);
    let octant = eighths / n;
    let rest = eighths % n;
    // The angle to the nearest axis, as the sum of two doubles.
    let numerator = if octant.is_multiple_of(2) { rest } else { n - rest } as f64;
    let denominator = n as f64;
    let fraction = numerator / denominator;
    let angle = fraction * FRAC_PI_4;
    let correction = fraction.mul_add(FRAC_PI_4, -angle)
        + fraction * QUARTER_PI_REST
        + (-fraction).mul_add(denominator, numerator) / denominator * FRAC_PI_4;
    let (sin, cos) = angle.sin_cos();
    let (sin, cos) = (sin + correction * cos, cos - correction * sin);
    let (re, im) = if matches!(octant, 1 | 2 | 5 | 6) { (sin, cos) } else { (cos, sin) };
    Complex64::new(if (2..6).contains(&octant) { -re } else { re }, if octant < 4 { -im } else { im })
}
