//! The functions that are tabulated.

use super::zeros;
use crate::Result;
use crate::math::primes::powers_of_root;
use crate::math::{Kaiser, root};
use fft_common::MAX_DIMS;
use num_complex::Complex64;
use rustfft::FftPlannerScalar;

/// An entry as a function of two integers, `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry {
    /// exp(-2 pi i a b / period).
    Twiddle { period: u64 },
    /// `-i scale exp(-2 pi i a / period)`, which combines a real signal's mirrored bins.
    Fold { period: u64, scale: f64 },
    /// exp(-2 pi i a (k - 1/4) / period), where k is `b` with its digits reversed. `radices` are those of the digits,
    /// from the lowest of `b` up, and then ones.
    Twisted { period: u64, radices: [u8; MAX_DIMS] },
    /// One over the spectrum of `kernel` at bin `a` of `len`, for the lowest `modes` frequencies; else zero.
    Deapodisation { kernel: Kaiser, len: u64, modes: u64 },
    /// `scale exp(-2 pi i (step a + start) / period)`, times one of `ends` where `a` is 0 or `last`.
    Ramp { period: u64, step: u64, start: u64, scale: f64, ends: [f64; 2], last: u64 },
    /// exp(-pi i a^2 / len).
    Chirp { len: u64 },
    /// exp(+pi i a^2 / len).
    ConjugateChirp { len: u64 },
    /// Bin `a` of the spectrum of the conjugate chirp from `1 - inputs` to `outputs - 1`, wrapped to `padded` points.
    /// For an inverse transform, of the chirp itself.
    Filter { len: u64, padded: u64, inputs: u64, outputs: u64, inverse: bool },
    /// Bin `a` of the spectrum of Rader's filter for a `prime`, over its length.
    Rader { prime: u64, inverse: bool },
}

impl Entry {
    /// `scale exp(-2 pi i (step a + start) / period)`.
    pub fn ramp(scale: f64, [step, start]: [u64; 2], period: u64) -> Self {
        Self::Ramp { period, step, start, scale, ends: [1.0; 2], last: 0 }
    }

    /// Real weights: `inner`, but for `outer` where `a` is 0 or `last`.
    pub fn weights(inner: f64, outer: f64, last: u64) -> Self {
        Self::Ramp { period: 1, step: 0, start: 0, scale: inner, ends: [outer / inner; 2], last }
    }

    /// Where `b` is 0. It must not be a filter.
    pub fn of(self, a: u64) -> Complex64 {
        self.at([a, 0], &[])
    }

    pub(super) fn at(self, [a, b]: [u64; 2], spectrum: &[Complex64]) -> Complex64 {
        match self {
            Self::Twiddle { period } => root(u128::from(a) * u128::from(b), period),
            Self::Fold { period, scale } => root(a.into(), period) * Complex64::new(0.0, -scale),
            Self::Twisted { period, radices } => {
                let digits = radices.into_iter().take_while(|&radix| radix > 1).map(u64::from);
                let (k, _) = digits.fold((0, b), |(k, rest), radix| (k * radix + rest % radix, rest / radix));
                root(u128::from(a) * u128::from(4 * (k + period) - 1), 4 * period)
            }
            Self::Deapodisation { kernel, len, modes } => match a.min(len - a) {
                frequency if 2 * frequency <= modes => kernel.spectrum(frequency as f64 / len as f64).recip().into(),
                _ => Complex64::ZERO,
            },
            Self::Ramp { period, step, start, scale, ends, last } => {
                let end = [0, last].iter().position(|&end| end == a).map_or(1.0, |end| ends[end]);
                root(u128::from(step) * u128::from(a) + u128::from(start), period) * (scale * end)
            }
            Self::Chirp { len } => chirp(a, len),
            Self::ConjugateChirp { len } => chirp(a, len).conj(),
            Self::Filter { padded, .. } => spectrum[(a % padded) as usize] / padded as f64,
            Self::Rader { prime, .. } => spectrum[a as usize] / (prime - 1) as f64,
        }
    }

    /// What a filter's entries are taken from; empty for other tables.
    pub(super) fn spectrum(self) -> Result<Vec<Complex64>> {
        let mut taps = match self {
            Self::Filter { len, padded, inputs, outputs, inverse } => {
                bluestein_taps(len, padded, [inputs, outputs], inverse)?
            }
            Self::Rader { prime, inverse } => rader_taps(prime, inverse),
            _ => return Ok(Vec::new()),
        };
        // The vectorised planner takes longer to compile than all of this crate.
        FftPlannerScalar::new().plan_fft_forward(taps.len()).process(&mut taps);
        Ok(taps)
    }
}

fn bluestein_taps(len: u64, padded: u64, [inputs, outputs]: [u64; 2], inverse: bool) -> Result<Vec<Complex64>> {
    let mut taps = zeros(padded as usize)?;
    for distance in 0..inputs.max(outputs) {
        let tap = if inverse { chirp(distance, len) } else { chirp(distance, len).conj() };
        if distance < outputs {
            taps[distance as usize] = tap;
        }
        if distance < inputs {
            taps[((padded - distance) % padded) as usize] = tap;
        }
    }
    Ok(taps)
}

/// The roots of unity at the falling powers of the primitive root.
fn rader_taps(prime: u64, inverse: bool) -> Vec<Complex64> {
    let mut powers = powers_of_root(prime);
    powers[1..].reverse();
    powers.into_iter().map(|power| root(if inverse { prime - power } else { power }.into(), prime)).collect()
}

fn chirp(k: u64, len: u64) -> Complex64 {
    root(u128::from(k) * u128::from(k), 2 * len)
}
