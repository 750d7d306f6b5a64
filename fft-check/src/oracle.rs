//! Reference DFTs of one line: rustfft in `f64`, or double-double arithmetic to check `f64` itself.

use ptxfft::{Complex, Complex64};
use rustfft::{FftDirection, FftPlanner};
use std::ops::{Add, Mul};
use twofloat::TwoFloat;

/// A complex number of about 32 digits.
pub type Wide = Complex<TwoFloat>;

/// A complex number that references are computed in.
pub trait Precise: Copy + Add<Output = Self> + Mul<Output = Self> {
    fn of(value: Complex64) -> Self;
    fn rounded(self) -> Complex64;
    fn conjugate(self) -> Self;
    fn modulus(self) -> Self;
    /// It over its modulus, or zero if that is.
    fn phase(self) -> Self;
    /// With each part multiplied by its own scale.
    fn scaled(self, scales: [TwoFloat; 2]) -> Self;
    /// An unscaled DFT of lines of length `n`.
    fn dft(n: usize, inverse: bool) -> impl Fn(&mut [Self]);
}

pub fn wide(value: Complex64) -> Wide {
    Wide::new(value.re.into(), value.im.into())
}

pub fn rounded(value: Wide) -> Complex64 {
    Complex64::new(value.re.hi(), value.im.hi())
}

impl Precise for Wide {
    fn of(value: Complex64) -> Self {
        wide(value)
    }

    fn rounded(self) -> Complex64 {
        rounded(self)
    }

    fn modulus(self) -> Self {
        Self::new(self.norm_sqr().sqrt(), 0.0.into())
    }

    fn phase(self) -> Self {
        if self.rounded() == Complex64::ZERO { self } else { self.scaled([self.modulus().re.recip(); 2]) }
    }

    fn conjugate(self) -> Self {
        self.conj()
    }

    fn scaled(self, scales: [TwoFloat; 2]) -> Self {
        Self::new(self.re * scales[0], self.im * scales[1])
    }

    fn dft(n: usize, inverse: bool) -> impl Fn(&mut [Self]) {
        let forward = bluestein(n);
        move |line| {
            forward(line);
            if inverse {
                line[1..].reverse();
            }
        }
    }
}

impl Precise for Complex64 {
    fn of(value: Complex64) -> Self {
        value
    }

    fn rounded(self) -> Complex64 {
        self
    }

    fn modulus(self) -> Self {
        self.norm().into()
    }

    fn phase(self) -> Self {
        if self == Self::ZERO { self } else { self / self.norm() }
    }

    fn conjugate(self) -> Self {
        self.conj()
    }

    fn scaled(self, scales: [TwoFloat; 2]) -> Self {
        Self::new(self.re * scales[0].hi(), self.im * scales[1].hi())
    }

    fn dft(n: usize, inverse: bool) -> impl Fn(&mut [Self]) {
        let plan = FftPlanner::new().plan_fft(n, if inverse { FftDirection::Inverse } else { FftDirection::Forward });
        move |line| plan.process(line)
    }
}

/// exp(-2 pi i k / n) for every k, as powers of the first, which comes from its series.
fn roots(n: usize) -> Vec<Wide> {
    let angle = twofloat::consts::TAU / -(n as f64);
    let one = wide(Complex64::ONE);
    let terms = (1..70).scan(one, |term, k| {
        *term = Wide::new(-term.im * angle / f64::from(k), term.re * angle / f64::from(k));
        Some(*term)
    });
    let first = terms.fold(one, |sum, term| sum + term);
    std::iter::successors(Some(one), |&root| Some(root * first)).take(n).collect()
}

fn radix_2(values: &mut [Wide], roots: &[Wide]) {
    let n = values.len();
    for index in 1..n {
        let reversed = index.reverse_bits() >> (usize::BITS - n.ilog2());
        if index < reversed {
            values.swap(index, reversed);
        }
    }
    for half in (0..n.ilog2()).map(|level| 1 << level) {
        for (lower, upper) in values.chunks_mut(2 * half).map(|chunk| chunk.split_at_mut(half)) {
            for (k, (a, b)) in lower.iter_mut().zip(upper).enumerate() {
                let turned = *b * roots[k * (n / 2 / half)];
                (*a, *b) = (*a + turned, *a - turned);
            }
        }
    }
}

fn bluestein(n: usize) -> impl Fn(&mut [Wide]) {
    let padded = if n.is_power_of_two() { n } else { (2 * n).next_power_of_two() };
    let turns = roots(padded);
    let half_turns = roots(2 * n);
    let chirp: Vec<_> = (0..n).map(|k| half_turns[k * k % (2 * n)]).collect();
    let mut filter = vec![wide(Complex64::ZERO); padded];
    for (k, tap) in chirp.iter().enumerate() {
        filter[k] = tap.conj().scale(TwoFloat::from(1.0 / padded as f64));
        filter[(padded - k) % padded] = filter[k];
    }
    radix_2(&mut filter, &turns);
    move |line| {
        if padded == n {
            return radix_2(line, &turns);
        }
        let mut work: Vec<_> = line.iter().zip(&chirp).map(|(value, chirp)| value * chirp).collect();
        work.resize(padded, wide(Complex64::ZERO));
        radix_2(&mut work, &turns);
        work.iter_mut().zip(&filter).for_each(|(value, filter)| *value *= filter);
        radix_2(&mut work, &turns);
        line.iter_mut().enumerate().for_each(|(k, value)| *value = work[(padded - k) % padded] * chirp[k]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn double_double_agrees_with_rustfft_and_is_far_more_precise() {
        for n in [1, 2, 3, 64, 101, 1000] {
            let signal: Vec<_> = crate::random_values(n, 1).into_iter().map(wide).collect();
            let mut precise = signal.clone();
            let mut plain = crate::random_values::<Complex64>(n, 1);
            Wide::dft(n, false)(&mut precise);
            Complex64::dft(n, false)(&mut plain);
            assert!(precise.iter().zip(&plain).all(|(&a, b)| (rounded(a) - b).norm() < 1e-12), "{n}");
            Wide::dft(n, true)(&mut precise);
            let scale = TwoFloat::from(n as f64);
            assert!(precise.iter().zip(&signal).all(|(a, b)| rounded(a - b.scale(scale)).norm() < 1e-22), "{n}");
        }
    }
}
