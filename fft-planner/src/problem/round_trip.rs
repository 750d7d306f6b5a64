//! Forward, pointwise and inverse as one problem.

use super::{Array, Axis, AxisKind, IN, OUT, Pointwise, Problem, Side};
use fft_common::Form;

#[derive(Clone, Debug, PartialEq)]
pub struct RoundTrip {
    /// Its complex transforms are undone again, so its output is a signal too. Its scale is applied once.
    pub transform: Problem,
    /// What is done to the spectrum, which is dense and has the axes in their order.
    pub between: Vec<Pointwise>,
}

impl RoundTrip {
    /// The transforms to the spectrum and from it.
    pub fn halves(&self) -> [Problem; 2] {
        let whole = &self.transform;
        let mut stride = 2;
        let mut spectral_sides = Vec::new();
        for axis in &whole.axes {
            spectral_sides.push(Side { len: axis.len, stride, shift: 0, rotation: 0 });
            stride *= axis.len as i64;
        }
        let spectrum = |operations: &[Pointwise]| Array {
            storage: whole.working_storage(),
            form: Form::Interleaved,
            offset: 0,
            len: stride as u64 / 2,
            operations: operations.to_vec(),
        };
        let axes = || whole.axes.iter().zip(&spectral_sides);
        let there = axes().map(|(axis, &spectral)| Axis { sides: [axis.sides[IN], spectral], ..*axis });
        let back = axes().map(|(axis, &spectral)| Axis {
            len: axis.len,
            kind: match axis.kind {
                AxisKind::Batch => AxisKind::Batch,
                kind => AxisKind::complex(!kind.is_inverse()),
            },
            sides: [spectral, axis.sides[OUT]],
        });
        let [input, output] = whole.arrays.clone();
        [
            Problem::new(there.collect(), [input, spectrum(&self.between)]),
            Problem { scale: whole.scale, ..Problem::new(back.collect(), [spectrum(&[]), output]) },
        ]
    }
}
