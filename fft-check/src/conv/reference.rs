//! What a convolution and its gradients should give, one element at a time, by compensated direct sums in `f64`.

use super::ConvCase;
use crate::{Sample, random_values};
use std::ops::Range;

/// The arrays of a call, in the order of [`ConvCase::sizes`], and then `dy`. Each repeats as often as it takes.
pub struct Operands<T>(pub [Vec<T>; 6]);

/// Some elements of a result: runs of them, and the right values.
pub struct Wanted(pub Vec<(Range<usize>, Vec<Dot>)>);

/// A sum of products.
#[derive(Clone, Copy)]
pub struct Dot {
    /// Its value.
    pub sum: f64,
    /// The sum of the products' squares, which is what the square of `sum` is on average for random data.
    energy: f64,
}

/// A result with fewer elements than this may by chance be far smaller than is usual, and its relative error then says
/// nothing. It is measured against its usual size.
const FEW: usize = 32;

impl std::ops::Mul<f64> for Dot {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { sum: self.sum * factor, energy: self.energy * factor.powi(2) }
    }
}

/// The sum of products, as if computed with twice the digits (Ogita, Rump and Oishi).
fn dot(pairs: impl Iterator<Item = (f64, f64)>) -> Dot {
    let (mut sum, mut lost, mut energy) = (0.0, 0.0, 0.0);
    for (a, b) in pairs {
        let (product, next) = (a * b, sum + a * b);
        let taken = next - sum;
        lost += a.mul_add(b, -product) + ((sum - (next - taken)) + (product - taken));
        (sum, energy) = (next, energy + product * product);
    }
    Dot { sum: sum + lost, energy }
}

impl<T: Sample> Operands<T> {
    /// Random arrays that repeat after at most about `period` elements.
    pub fn random(case: &ConvCase, period: usize) -> Self {
        let [x, weight, pre, post, skip] = case.sizes();
        let (sizes, mut number) = ([x, weight, pre, post, skip, if case.backward { x } else { 0 }], 0);
        Self(sizes.map(|len| {
            number += 1;
            random_values(len.min(period.saturating_add(2 * number)), 8 * case.seed + number as u64)
        }))
    }

    /// Element `index` of array `number`, or `absent`.
    fn at(&self, number: usize, index: usize, absent: f64) -> f64 {
        let values = &self.0[number];
        index.checked_rem(values.len()).map_or(absent, |index| values[index].widen().re)
    }

    /// Element `index` of a result: the gradients in the order of [`ConvCase::sizes`], and then `y`.
    pub fn exact(&self, case: &ConvCase, result: usize, index: usize) -> Dot {
        let ConvCase { batch, dim, len, taps, .. } = *case;
        let members = dim / case.groups;
        let input = |index: usize| self.at(0, index, 0.0) * self.at(2, index, 1.0);
        let gradient = |index: usize| self.at(5, index, 0.0) * self.at(3, index, 1.0);
        let filtered = |is_backward: bool| {
            let (channel, time) = (index / len % dim, index % len);
            let reach = taps.min(if is_backward { len - time } else { time + 1 });
            let sample = |lag: usize| if is_backward { gradient(index + lag) } else { input(index - lag) };
            let terms = (0..reach).map(|lag| (self.at(1, channel / members * taps + lag, 0.0), sample(lag)));
            dot(terms.chain([(self.at(4, channel, 0.0), sample(0))]))
        };
        let correlation = |channels: Range<usize>, lag: usize| {
            let rows = channels.flat_map(|channel| (0..batch).map(move |item| (item * dim + channel) * len));
            dot(rows.flat_map(|row| row + lag..row + len).map(|index| (gradient(index), input(index - lag))))
        };
        match result {
            0 => filtered(true) * self.at(2, index, 1.0),
            1 => correlation(index / taps * members..(index / taps + 1) * members, index % taps),
            2 => filtered(true) * self.at(0, index, 0.0),
            3 => filtered(false) * self.at(5, index, 0.0),
            4 => correlation(index..index + 1, 0),
            _ => filtered(false) * self.at(3, index, 1.0),
        }
    }

    /// All of a result, or else runs spread from its start to its end that take about `effort` products.
    pub fn wanted(&self, case: &ConvCase, result: usize, effort: usize) -> Wanted {
        let size = case.sizes()[result % 5];
        let each = match result {
            1 | 4 => case.sizes()[0] / if result == 1 { case.groups } else { case.dim }.max(1),
            _ => case.taps.min(case.len),
        };
        let count = (effort / each.max(1)).clamp(48, 1 << 16);
        let run = if count >= size { size } else { count.div_ceil(61) };
        let runs = if count >= size { usize::from(size > 0) } else { count.div_ceil(run) };
        // A step that is no simple share of the size lands in every part of a row.
        let start = |number: usize| match number {
            1 => size - run,
            _ => ((number as f64 * std::f64::consts::FRAC_1_SQRT_2).fract() * (size - run) as f64) as usize,
        };
        let exact = |range: Range<usize>| (range.clone(), range.map(|index| self.exact(case, result, index)).collect());
        Wanted((0..runs).map(|number| exact(start(number)..start(number) + run)).collect())
    }
}

impl Wanted {
    /// The relative L2 error of the elements that `read` gives. It is NaN if any of them is.
    pub fn error<T: Sample>(&self, read: impl Fn(Range<usize>) -> ptxfft::Result<Vec<T>>) -> ptxfft::Result<f64> {
        let (mut error, mut norm) = (0.0, f64::MIN_POSITIVE);
        let is_few = self.0.iter().map(|run| run.0.len()).sum::<usize>() < FEW;
        for (range, exact) in &self.0 {
            for (value, exact) in read(range.clone())?.into_iter().zip(exact) {
                error += (value.widen().re - exact.sum).powi(2);
                norm += exact.sum.powi(2).max(if is_few { exact.energy } else { 0.0 });
            }
        }
        Ok((error / norm).sqrt())
    }
}
