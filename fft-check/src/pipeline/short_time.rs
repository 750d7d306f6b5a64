//! What a short-time transform, an overlap-add or a spectrogram's gradient should give.

use super::case::Spectra;
use super::reference::zero;
use crate::oracle::Precise;
use crate::reference::Array;
use ptxfft::Padding;
use twofloat::TwoFloat;

/// How signals are cut into frames.
pub(super) struct Framing<'a, T> {
    pub window: &'a [T],
    pub hop: usize,
    pub margin: usize,
    pub padding: Padding,
    /// Whether the input is.
    pub is_real: bool,
}

impl<T: Precise> Framing<'_, T> {
    /// The result, and the mean square to which its rounding errors are in proportion, if that is not its own.
    pub fn reference(&self, input: Array<T>, gradient: Array<T>, result: Spectra) -> (Array<T>, f64) {
        let last = input.shape.len() - 1;
        let each = |mut spectra: Array<T>, of: fn(T) -> T| {
            spectra.values.iter_mut().for_each(|value| *value = of(*value));
            (spectra, 0.0)
        };
        match result {
            Spectra::Complex => (self.spectra(input), 0.0),
            Spectra::Magnitudes => each(self.spectra(input), T::modulus),
            Spectra::Powers => each(self.spectra(input), |value| value * value.conjugate()),
            Spectra::Added(len) => (self.added(input.real_inverse(last, self.window.len()), len), 0.0),
            Spectra::Gradient { is_rooted } => self.gradient(input, gradient, is_rooted),
        }
    }

    /// The sample that is at this place among all the frames of a signal of `len`.
    fn sample(&self, place: usize, len: usize) -> Option<usize> {
        let (frame, len) = (self.window.len(), len as isize);
        match ((place / frame * self.hop + place % frame) as isize - self.margin as isize, self.padding) {
            (own, _) if (0..len).contains(&own) => Some(own as usize),
            (own, Padding::Reflect) => Some(if own < 0 { -own } else { 2 * len - 2 - own } as usize),
            (own, Padding::Replicate) => Some(own.clamp(0, len - 1) as usize),
            (own, Padding::Circular) => Some(own.rem_euclid(len) as usize),
            _ => None,
        }
    }

    fn spectra(&self, signals: Array<T>) -> Array<T> {
        let (last, frame) = (signals.shape.len() - 1, self.window.len());
        let len = signals.shape[last];
        let count = (len + 2 * self.margin - frame) / self.hop + 1;
        let mut frames = signals.taking(last, count * frame, |place| self.sample(place, len));
        frames.values.iter_mut().zip(self.window.iter().cycle()).for_each(|(value, &weight)| *value = *value * weight);
        frames.shape.splice(last.., [count, frame]);
        frames.dft(last + 1, frame, false).taking(last + 1, if self.is_real { frame / 2 + 1 } else { frame }, Some)
    }

    /// Signals of `len` that are the sums of these frames, each times the window.
    fn added(&self, mut frames: Array<T>, len: usize) -> Array<T> {
        let (last, frame) = (frames.shape.len() - 2, self.window.len());
        frames.shape.pop();
        frames.shape[last] *= frame;
        frames.map_lines(last, len, |line| {
            let mut sums = vec![zero::<T>(); len];
            for (place, &value) in line.iter().enumerate() {
                let term = value * self.window[place % frame];
                self.sample(place, len).into_iter().for_each(|own| sums[own] = sums[own] + term);
            }
            *line = sums;
        })
    }

    /// A bin's error is in proportion to the whole spectrum, so the error of its phase is larger as the bin is smaller.
    fn gradient(&self, signals: Array<T>, gradient: Array<T>, is_rooted: bool) -> (Array<T>, f64) {
        let (last, frame) = (signals.shape.len() - 1, self.window.len());
        let len = signals.shape[last];
        let mut slopes = self.spectra(signals);
        let power = slopes.mean_square();
        let mut spread = 0.0;
        for (value, weight) in slopes.values.iter_mut().zip(&gradient.values) {
            let own = value.rounded().norm_sqr();
            spread += weight.rounded().norm_sqr() * if is_rooted && own > 0.0 { power / own } else { 1.0 };
            *value = if is_rooted { value.phase() } else { *value + *value };
        }
        spread /= gradient.mean_square() * gradient.values.len() as f64;
        let scales = [frame, if self.is_real { 0 } else { frame }].map(|scale| TwoFloat::from(scale as f64));
        let result = self.added(slopes.times(gradient).dft(last + 1, frame, true).scaled(scales), len);
        let mean_square = result.mean_square() * spread;
        (result, mean_square)
    }
}
