//! What a case should give, by NumPy's definitions, one axis at a time.

use crate::case::{Case, Kind};
use crate::oracle::{self, Wide, rounded, wide};
use ptxfft::{Complex64, Norm};
use twofloat::TwoFloat;

/// A dense row-major array.
#[derive(Clone)]
pub struct Array<T> {
    /// The shape.
    pub shape: Vec<usize>,
    /// The elements.
    pub values: Vec<T>,
}

/// A reference result.
pub struct Exact(Array<Wide>);

impl Exact {
    /// The squared L2 norms of `values`' error and of the reference, which can be added up over several results.
    pub fn squared_norms(&self, values: impl IntoIterator<Item = Complex64>) -> [f64; 2] {
        let mut values = values.into_iter();
        self.0.values.iter().fold([0.0; 2], |[error, norm], &exact| {
            let value = values.next().unwrap_or(Complex64::new(f64::NAN, 0.0));
            [error + rounded(wide(value) - exact).norm_sqr(), norm + rounded(exact).norm_sqr()]
        })
    }

    /// The relative L2 error of `values`. It is NaN if any of them is, or is missing.
    pub fn error(&self, values: impl IntoIterator<Item = Complex64>) -> f64 {
        let [error, norm] = self.squared_norms(values);
        (error / norm.max(f64::MIN_POSITIVE)).sqrt()
    }
}

impl Array<Wide> {
    /// Replaces each line along `axis` by the line of `len` that `change` makes of it.
    fn map_lines(self, axis: usize, len: usize, change: impl Fn(&mut Vec<Wide>)) -> Self {
        let (old_len, inner) = (self.shape[axis], self.shape[axis + 1..].iter().product::<usize>());
        let mut values = vec![wide(Complex64::ZERO); self.values.len() / old_len * len];
        for (old, new) in self.values.chunks(old_len * inner).zip(values.chunks_mut(len * inner)) {
            for column in 0..inner {
                let mut line = old[column..].iter().step_by(inner).copied().collect();
                change(&mut line);
                new[column..].iter_mut().step_by(inner).zip(line).for_each(|(slot, value)| *slot = value);
            }
        }
        let mut shape = self.shape;
        shape[axis] = len;
        Self { shape, values }
    }
}

impl Case {
    /// The right result for `input`, in double-double arithmetic if `double_double` and else in `f64`.
    pub fn reference(&self, input: &Array<Complex64>, double_double: bool) -> Exact {
        let mut array = Array { shape: input.shape.clone(), values: input.values.iter().copied().map(wide).collect() };
        let (last, output_shape) = (self.axes.len() - 1, self.output_shape());
        for (position, &axis) in self.axes.iter().enumerate() {
            let (n, is_real) = (self.lengths[position], self.kind.is_real() && position == last);
            let dft = oracle::dft(n, self.kind.is_inverse(), double_double);
            array = array.map_lines(axis, output_shape[axis], |line| {
                line.truncate(self.read.as_ref().map_or(usize::MAX, |read| read[position]));
                line.resize(n, wide(Complex64::ZERO));
                if is_real && self.kind == Kind::Irfft {
                    (n / 2 + 1..n).for_each(|k| line[k] = line[n - k].conj());
                } else if self.centred[0] {
                    line.rotate_left(n / 2);
                }
                dft(line);
                if self.centred[1] && !(is_real && self.kind == Kind::Rfft) {
                    line.rotate_right(n / 2);
                }
            });
        }
        let share = TwoFloat::from(1.0) / self.lengths.iter().product::<usize>() as f64;
        let scale = match (self.norm, self.kind.is_inverse()) {
            (Norm::Ortho, _) => share.sqrt(),
            (Norm::Backward, true) | (Norm::Forward, false) => share,
            _ => 1.0.into(),
        };
        for value in &mut array.values {
            *value = Wide::new(value.re * scale, if self.kind == Kind::Irfft { 0.0.into() } else { value.im * scale });
        }
        Exact(array)
    }
}
