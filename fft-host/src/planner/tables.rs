//! The constants that kernels read: described while planning, and computed in double precision only when needed.

use super::nufft::Kaiser;
use crate::backend::host_vec;
use crate::error::Result;
use fft_common::{Dim, Factor, Lane, MAX_DIMS, Region};
use num_complex::{Complex32, Complex64};
use rustfft::FftPlanner;
use std::f64::consts::FRAC_PI_4;

/// Tables start at multiples of this many values, which is a whole number of cache lines.
const ALIGNMENT: u64 = 16;

/// An integer as a weighted sum of a pass's coordinates.
pub type Weights = [u64; MAX_DIMS];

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
    Taper { kernel: Kaiser, len: u64, modes: u64 },
    /// exp(-pi i a^2 / len).
    Chirp { len: u64 },
    /// Bin `a` of the spectrum of the conjugate chirp from `1 - inputs` to `outputs - 1`, wrapped to `padded` points.
    /// For an inverse transform, of the chirp itself.
    Filter { len: u64, padded: u64, inputs: u64, outputs: u64, inverse: bool, scale: f64 },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub entry: Entry,
    /// From the fastest up: each dimension's extent, and its weights in `a` and `b`.
    pub dims: Vec<(u64, [u64; 2])>,
}

/// All the tables of a plan, end to end.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tables {
    tables: Vec<(Table, u64)>,
    /// The number of values.
    pub len: u64,
}

impl Tables {
    /// Returns where the table starts.
    pub fn add(&mut self, table: Table) -> u64 {
        if let Some(known) = self.tables.iter().find(|known| known.0 == table) {
            return known.1;
        }
        let start = self.len;
        self.len += table.dims.iter().map(|dim| dim.0).product::<u64>().next_multiple_of(ALIGNMENT);
        self.tables.push((table, start));
        start
    }

    /// The factor whose `a` and `b` are `sums` of the coordinates of `dims`. Its table is in the order of `lanes`, so
    /// that threads' reads coalesce.
    pub fn factor(&mut self, entry: Entry, sums: [Weights; 2], dims: &[Dim], lanes: &[Lane]) -> Factor {
        let (mut strides, mut stride, mut table) = ([0; MAX_DIMS], 1, Table { entry, dims: Vec::new() });
        for index in lanes.iter().map(|lane| lane.dim as usize).chain(0..dims.len()) {
            let (dim, weights) = (dims[index], sums.map(|sum| sum[index]));
            if weights != [0; 2] && strides[index] == 0 {
                let extent = u64::from(dim.tile) * u64::from(dim.tiles) * u64::from(dim.groups);
                (strides[index], stride) = (stride, stride * extent);
                table.dims.push((extent, weights));
            }
        }
        Factor { region: Region::Table, conjugate: 0, is_pinned: 0, offset: self.add(table), len: u64::MAX, strides }
    }

    /// The tables' bytes, with reals of `real_bytes`.
    pub fn compute(&self, real_bytes: u32) -> Result<Vec<u8>> {
        let value_bytes = 2 * real_bytes as usize;
        let mut bytes = host_vec(self.len as usize * value_bytes)?;
        for (table, start) in &self.tables {
            let spectrum = table.entry.spectrum()?;
            let (mut position, mut sums) = (vec![0; table.dims.len()], [0u64; 2]);
            let len = table.dims.iter().map(|dim| dim.0 as usize).product();
            for slot in bytes[*start as usize * value_bytes..].chunks_exact_mut(value_bytes).take(len) {
                let value = table.entry.at(sums, &spectrum);
                match real_bytes {
                    4 => slot.copy_from_slice(bytemuck::bytes_of(&Complex32::new(value.re as f32, value.im as f32))),
                    _ => slot.copy_from_slice(bytemuck::bytes_of(&value)),
                }
                for (&(extent, weights), position) in table.dims.iter().zip(&mut position) {
                    *position += 1;
                    sums = [0, 1].map(|which| sums[which] + weights[which]);
                    if *position < extent {
                        break;
                    }
                    (*position, sums) = (0, [0, 1].map(|which| sums[which] - extent * weights[which]));
                }
            }
        }
        Ok(bytes)
    }
}

impl Entry {
    fn at(self, [a, b]: [u64; 2], spectrum: &[Complex64]) -> Complex64 {
        match self {
            Self::Twiddle { period } => root(u128::from(a) * u128::from(b), period),
            Self::Fold { period, scale } => root(a.into(), period) * Complex64::new(0.0, -scale),
            Self::Twisted { period, radices } => {
                let digits = radices.into_iter().take_while(|&radix| radix > 1).map(u64::from);
                let (k, _) = digits.fold((0, b), |(k, rest), radix| (k * radix + rest % radix, rest / radix));
                root(u128::from(a) * u128::from(4 * (k + period) - 1), 4 * period)
            }
            Self::Taper { kernel, len, modes } => match a.min(len - a) {
                frequency if 2 * frequency <= modes => kernel.spectrum(frequency as f64 / len as f64).recip().into(),
                _ => Complex64::ZERO,
            },
            Self::Chirp { len } => chirp(a, len),
            Self::Filter { padded, scale, .. } => spectrum[(a % padded) as usize] * scale / padded as f64,
        }
    }

    /// What a filter's entries are taken from; empty for other tables.
    fn spectrum(self) -> Result<Vec<Complex64>> {
        let Self::Filter { len, padded, inputs, outputs, inverse, .. } = self else { return Ok(Vec::new()) };
        let mut taps = host_vec(padded as usize)?;
        for distance in 0..inputs.max(outputs) {
            let tap = if inverse { chirp(distance, len) } else { chirp(distance, len).conj() };
            if distance < outputs {
                taps[distance as usize] = tap;
            }
            if distance < inputs {
                taps[((padded - distance) % padded) as usize] = tap;
            }
        }
        FftPlanner::new().plan_fft_forward(taps.len()).process(&mut taps);
        Ok(taps)
    }
}

fn chirp(k: u64, len: u64) -> Complex64 {
    root(u128::from(k) * u128::from(k), 2 * len)
}

/// exp(-2 pi i k / n), to about half a unit in the last place. Every root of unity in the project comes from here.
pub fn root(k: u128, n: u64) -> Complex64 {
    /// What the `f64` nearest to pi / 4 leaves out.
    const QUARTER_PI_REST: f64 = 3.061616997868383e-17;
    let eighths = 8 * u64::try_from(k).map_or_else(|_| (k % u128::from(n)) as u64, |k| k % n);
    let (octant, rest) = (eighths / n, eighths % n);
    // The angle to the nearest axis, as the sum of two doubles.
    let (numerator, denominator) = (if octant % 2 == 0 { rest } else { n - rest } as f64, n as f64);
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
