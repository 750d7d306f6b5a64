//! What a pipeline should give, by SciPy's and PyTorch's definitions, from plain DFTs.

use super::case::{PipelineCase, Work, parts};
use super::short_time::Framing;
use crate::oracle::Precise;
use crate::reference::Array;
use ptxfft::{Complex64, ConvolutionMode, Norm, Wave};
use twofloat::TwoFloat;

pub(super) fn zero<T: Precise>() -> T {
    T::of(Complex64::ZERO)
}

fn one() -> TwoFloat {
    TwoFloat::from(1.0)
}

fn scale(norm: Norm, n: usize, is_inverse: bool) -> TwoFloat {
    match (norm, is_inverse) {
        (Norm::Ortho, _) => (one() / n as f64).sqrt(),
        (Norm::Backward, true) | (Norm::Forward, false) => one() / n as f64,
        _ => one(),
    }
}

impl<T: Precise> Array<T> {
    /// With an inverse's division.
    pub(super) fn dft(self, axis: usize, n: usize, is_inverse: bool) -> Self {
        let dft = T::dft(n, is_inverse);
        self.map_lines(axis, n, |line| {
            line.resize(n, zero());
            dft(line);
            line.iter_mut().for_each(|value| *value = value.scaled([scale(Norm::Backward, n, is_inverse); 2]));
        })
    }

    /// The real signal that has this half spectrum.
    pub(super) fn real_inverse(self, axis: usize, n: usize) -> Self {
        let mirrored = |line: &mut Vec<T>| {
            line.resize(n, zero());
            (n / 2 + 1..n).for_each(|k| line[k] = line[n - k].conjugate());
        };
        self.map_lines(axis, n, mirrored).dft(axis, n, true).scaled([one(), 0.0.into()])
    }

    pub(super) fn scaled(mut self, scales: [TwoFloat; 2]) -> Self {
        self.values.iter_mut().for_each(|value| *value = value.scaled(scales));
        self
    }

    pub(super) fn taking(self, axis: usize, len: usize, source: impl Fn(usize) -> Option<usize>) -> Self {
        self.map_lines(axis, len, |line| {
            *line = (0..len).map(|index| source(index).map_or(zero(), |from| line[from])).collect()
        })
    }

    fn broadcast(self, shape: &[usize]) -> Self {
        let widen = |array: Self, (axis, &len)| {
            if array.shape[axis] == 1 { array.taking(axis, len, |_| Some(0)) } else { array }
        };
        shape.iter().enumerate().fold(self, widen)
    }

    pub(super) fn times(self, other: Self) -> Self {
        let own = self.broadcast(&other.shape);
        let other = other.broadcast(&own.shape);
        Self { values: own.values.iter().zip(other.values).map(|(&a, b)| a * b).collect(), ..own }
    }

    /// By the DFT of the symmetric signal, at a rate that puts every sample and every coefficient on a whole index.
    fn wave(self, axis: usize, n: usize, wave: Wave, is_inverse: bool, norm: Norm, orthogonalize: bool) -> Self {
        let (is_sine, kind) = parts(wave);
        let kind = if is_inverse && matches!(kind, 2 | 3) { 5 - kind } else { kind };
        let [is_odd_in, is_odd_out] = [[2, 4], [3, 4]].map(|kinds| kinds.contains(&kind));
        let period = if kind == 1 { 2 * (n + 2 * usize::from(is_sine) - 1) } else { 2 * n };
        let place = |index: usize, is_odd: bool| if is_odd { 2 * index + 1 } else { index + usize::from(is_sine) };
        let is_end = |index: usize, is_odd: bool| !is_odd && (2 * place(index, false)).is_multiple_of(period);
        let len = period << (u32::from(is_odd_in) + u32::from(is_odd_out));
        let root = if orthogonalize { TwoFloat::from(2.0).sqrt() } else { one() };
        let dft = T::dft(len, false);
        self.map_lines(axis, n, |line| {
            let mut whole = vec![zero::<T>(); len];
            for (index, value) in line.iter().enumerate().take(n) {
                let value = value.scaled([if is_end(index, is_odd_in) { root / 2.0 } else { one() }; 2]);
                let own = place(index, is_odd_in);
                whole[own] = whole[own] + value;
                whole[(len - own) % len] =
                    whole[(len - own) % len] + value.scaled([if is_sine { -one() } else { one() }; 2]);
            }
            dft(&mut whole);
            let turn = T::of(if is_sine { Complex64::I } else { Complex64::ONE });
            let weight = |index: usize| {
                scale(norm, period, is_inverse)
                    * if is_end(index, is_odd_out) && orthogonalize { root / 2.0 } else { one() }
            };
            *line = (0..n).map(|index| (whole[place(index, is_odd_out)] * turn).scaled([weight(index); 2])).collect();
        })
    }

    pub(super) fn mean_square(&self) -> f64 {
        self.values.iter().map(|value| value.rounded().norm_sqr()).sum::<f64>() / self.values.len() as f64
    }
}

impl PipelineCase {
    /// The result. If that is cut from a larger one, to which rounding errors are in proportion: that one's mean square.
    pub(super) fn reference<T: Precise>(&self, input: Array<T>, operand: Array<T>, window: &[T]) -> (Array<T>, f64) {
        match &self.work {
            Work::Trigonometric { waves, lengths, is_inverse, norm, orthogonalize } => {
                let lines = self.axes.iter().zip(lengths).zip(waves);
                (
                    lines.fold(input, |array, ((&axis, &n), &wave)| {
                        array.wave(axis, n, wave, *is_inverse, *norm, *orthogonalize)
                    }),
                    0.0,
                )
            }
            Work::Filter { waves: Some(waves), .. } => {
                let all = |array: Array<T>, is_inverse: bool| {
                    let each = |array: Array<T>, (&axis, &wave)| {
                        array.wave(axis, self.shape[axis], wave, is_inverse, Norm::Backward, false)
                    };
                    self.axes.iter().zip(waves).fold(array, each)
                };
                (all(all(input, false).times(operand), true), 0.0)
            }
            Work::Filter { .. } => (self.inverse(self.forward(input).times(operand), &self.shape), 0.0),
            Work::Convolution { kernel, is_correlation, mode } => {
                self.convolve(input, operand, kernel, *is_correlation, *mode)
            }
            Work::LowModes { extents, norm } => self.low_modes(input, extents, *norm),
            &Work::Stft { hop, margin, padding, result, .. } => {
                Framing { window, hop, margin, padding, is_real: !self.is_complex }.reference(input, operand, result)
            }
        }
    }

    fn real_axis(&self) -> Option<usize> {
        self.axes.last().copied().filter(|_| !self.is_complex || matches!(self.work, Work::LowModes { .. }))
    }

    fn forward<T: Precise>(&self, signal: Array<T>) -> Array<T> {
        let spectrum = self.axes.iter().fold(signal, |array, &axis| array.dft(axis, self.shape[axis], false));
        self.real_axis().into_iter().fold(spectrum, |array, axis| array.taking(axis, self.shape[axis] / 2 + 1, Some))
    }

    fn inverse<T: Precise>(&self, spectrum: Array<T>, shape: &[usize]) -> Array<T> {
        self.axes.iter().fold(spectrum, |array, &axis| match self.real_axis() == Some(axis) {
            true => array.real_inverse(axis, shape[axis]),
            false => array.dft(axis, shape[axis], true),
        })
    }

    fn convolve<T: Precise>(
        &self,
        input: Array<T>,
        mut kernel: Array<T>,
        taps: &[usize],
        is_correlation: bool,
        mode: ConvolutionMode,
    ) -> (Array<T>, f64) {
        if is_correlation {
            kernel = self
                .axes
                .iter()
                .fold(kernel, |array, &axis| array.taking(axis, taps[axis], |j| Some(taps[axis] - 1 - j)));
            kernel.values.iter_mut().for_each(|tap| *tap = tap.conjugate());
        }
        let full = |axis: usize| self.shape[axis] + taps[axis] - 1;
        let all = |array: Array<T>, is_inverse: bool| {
            self.axes.iter().fold(array, |array, &axis| array.dft(axis, full(axis).next_power_of_two(), is_inverse))
        };
        let whole = all(all(input, false).times(all(kernel, false)), true);
        let whole = self.axes.iter().fold(whole, |array, &axis| array.taking(axis, full(axis), Some));
        let mean_square = whole.mean_square();
        let centred = |array: Array<T>, &axis: &usize| {
            let len = match mode {
                ConvolutionMode::Same => self.shape[axis],
                ConvolutionMode::Valid => self.shape[axis].abs_diff(taps[axis]) + 1,
                _ => full(axis),
            };
            array.taking(axis, len, |index| Some(index + (full(axis) - len) / 2))
        };
        (self.axes.iter().fold(whole, centred), mean_square)
    }

    fn low_modes<T: Precise>(&self, input: Array<T>, extents: &[usize], norm: Norm) -> (Array<T>, f64) {
        let mut other = self.shape.clone();
        self.axes.iter().zip(extents).for_each(|(&axis, &extent)| other[axis] = extent);
        let [lengths, modes] = if self.is_complex { [&other, &self.shape] } else { [&self.shape, &other] };
        let bin = |axis: usize, mode: usize| match self.real_axis() == Some(axis) || 2 * mode < modes[axis] {
            true => mode,
            false => lengths[axis] + mode - modes[axis],
        };
        let n = self.axes.iter().map(|&axis| lengths[axis]).product();
        if self.is_complex {
            let spread = |array: Array<T>, &axis: &usize| {
                let mut sources = vec![None; lengths[axis]];
                (0..modes[axis]).for_each(|mode| sources[bin(axis, mode)] = Some(mode));
                array.taking(axis, lengths[axis], |bin| sources[bin])
            };
            let spectrum = self.axes.iter().fold(input, spread);
            let factor = scale(norm, n, true) * n as f64;
            // The imaginary parts that a real signal drops are rounded too.
            let mean_square = spectrum.mean_square() * factor.hi().powi(2) / n as f64;
            return (self.inverse(spectrum, lengths).scaled([factor; 2]), mean_square);
        }
        let whole = self.forward(input).scaled([scale(norm, n, false); 2]);
        let mean_square = whole.mean_square();
        (
            self.axes.iter().fold(whole, |array, &axis| array.taking(axis, modes[axis], |mode| Some(bin(axis, mode)))),
            mean_square,
        )
    }
}
