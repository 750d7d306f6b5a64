//! The FFT between a batch of images and a batch of grids, with its padding, shifts and products folded in.

use super::{Kaiser, ModeOrder, Problem};
use crate::planner::problem::{self, Array, Axis, Gate, IN, OUT, Side};
use crate::request::{Kind, Request, Resolved};
use fft_common::Form;

pub struct GridTransform<'a> {
    pub problem: &'a Problem,
    pub cells: &'a [u64],
    /// The side that has the images.
    pub image: usize,
    pub inverse: bool,
    /// With a kernel, mode 0 is at cell 0 and the images are divided by the kernel's spectrum. Without, the first mode
    /// is.
    pub kernel: Option<Kaiser>,
    /// Whether the grids are multiplied by one more.
    pub filters: bool,
}

impl GridTransform<'_> {
    pub fn resolve(&self) -> Resolved {
        let (problem, batch, mut strides) = (self.problem, self.problem.batch.max(1), [2, 2]);
        let mut axes = Vec::new();
        for (&modes, &len) in problem.modes.iter().zip(self.cells) {
            let shift = if self.kernel.is_some() { modes / 2 } else { 0 };
            let rotation = if problem.order == ModeOrder::Fft { modes.div_ceil(2) % modes } else { 0 };
            let sides = [IN, OUT].map(|side| match side == self.image {
                true => Side { len: modes, stride: strides[side], shift, rotation },
                false => Side { len, stride: strides[side], shift: 0, rotation: 0 },
            });
            axes.push(Axis { len, transformed: true, sides });
            strides = sides.map(|side| side.stride * side.len as i64);
        }
        axes.push(Axis::batch(batch, strides));
        let array = |side: usize| {
            let gate = if side == self.image {
                problem.has_coils.then_some(Gate::Coils)
            } else {
                self.filters.then_some(Gate::Filter)
            };
            Array { storage: problem.storage, form: Form::Interleaved, offset: 0, gate, is_hooked: false }
        };
        let [shape, output_shape] =
            [IN, OUT].map(|side| axes.iter().rev().map(|axis| axis.sides[side].len as usize).collect::<Vec<_>>());
        let request = Request::new(if self.inverse { Kind::Inverse } else { Kind::Forward }, &shape, problem.storage);
        let fft = problem::Problem {
            inverse: self.inverse,
            axes,
            real_axis: None,
            arrays: [IN, OUT].map(array),
            scale: 1.0,
            in_place: false,
            taper: self.kernel.map(|kernel| (kernel, self.image)),
        };
        Resolved {
            request: Request { axes: (1..shape.len() as isize).collect(), ..request },
            problem: Some(fft),
            output_shape,
            spans: strides.map(|stride| stride as u64 / 2 * batch),
        }
    }
}
