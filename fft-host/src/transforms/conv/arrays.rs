//! The arrays of one call of a convolution.

use super::{Offsets, Reserve};
use crate::element::Scalar;
use crate::runtime::buffer::sealed::{Span, whole};
use crate::runtime::buffer::{Input, Output};
use fft_planner::conv::Signal;
use std::marker::PhantomData;

/// The arrays of `x`'s shape, whose [strides](crate::Conv::strides) can be set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConvArray {
    /// `x`.
    Input,
    /// The gate on the input.
    PreGate,
    /// The gate on the output.
    PostGate,
    /// `y`.
    Output,
    /// `dy`. By default it has the output's strides.
    OutputGradient,
    /// Those of the input and of both gates.
    Gradients,
}

impl ConvArray {
    pub(super) fn signal(self) -> Signal {
        match self {
            Self::Input => Signal::Input,
            Self::PreGate => Signal::PreGate,
            Self::PostGate => Signal::PostGate,
            Self::Output => Signal::Output,
            Self::OutputGradient => Signal::OutputGradient,
            Self::Gradients => Signal::Gradients,
        }
    }
}

/// One array for each argument of a convolution: `x`, the weight, the two gates, the skip term and the bias.
type Arguments = [Option<Span>; 6];

/// What a convolution reads. It must have exactly the gates, the skip term, the bias and the offsets that were planned.
#[derive(Clone, Copy)]
#[must_use]
pub struct ConvInputs<'a, T, W = T> {
    pub(super) arguments: Arguments,
    pub(super) offsets: Option<&'a Offsets>,
    pub(super) reserve: Option<&'a Reserve>,
    scalar: PhantomData<&'a (T, W)>,
}

/// Where a backward call writes the gradient of each of the [`ConvInputs`]. They are overwritten, not added to.
#[must_use]
pub struct ConvGradients<'a, T, W = T> {
    pub(super) arguments: Arguments,
    scalar: PhantomData<&'a mut (T, W)>,
}

impl<'a, T: Scalar, W: Scalar> ConvInputs<'a, T, W> {
    /// The signal and the filters.
    pub fn new(x: impl Input<T> + 'a, weight: impl Input<W> + 'a) -> Self {
        Self {
            arguments: [whole(x), whole(weight), None, None, None, None],
            offsets: None,
            reserve: None,
            scalar: PhantomData,
        }
    }

    /// The gate on the input.
    pub fn pre_gate(mut self, gate: impl Input<T> + 'a) -> Self {
        self.arguments[2] = whole(gate);
        self
    }

    /// The gate on the output.
    pub fn post_gate(mut self, gate: impl Input<T> + 'a) -> Self {
        self.arguments[3] = whole(gate);
        self
    }

    /// The skip term.
    pub fn skip(mut self, skip: impl Input<W> + 'a) -> Self {
        self.arguments[4] = whole(skip);
        self
    }

    /// The bias.
    pub fn bias(mut self, bias: impl Input<W> + 'a) -> Self {
        self.arguments[5] = whole(bias);
        self
    }

    /// Where the documents start.
    pub fn offsets(self, offsets: &'a Offsets) -> Self {
        Self { offsets: Some(offsets), ..self }
    }

    /// The spectra of this same weight, to use instead of transforming it again.
    pub fn reserve(self, reserve: &'a Reserve) -> Self {
        Self { reserve: Some(reserve), ..self }
    }
}

impl<'a, T: Scalar, W: Scalar> ConvGradients<'a, T, W> {
    /// Those of the signal and of the filters.
    pub fn new(x: impl Output<T> + 'a, weight: impl Output<W> + 'a) -> Self {
        Self { arguments: [whole(x), whole(weight), None, None, None, None], scalar: PhantomData }
    }

    /// That of the gate on the input.
    pub fn pre_gate(mut self, gate: impl Output<T> + 'a) -> Self {
        self.arguments[2] = whole(gate);
        self
    }

    /// That of the gate on the output.
    pub fn post_gate(mut self, gate: impl Output<T> + 'a) -> Self {
        self.arguments[3] = whole(gate);
        self
    }

    /// That of the skip term.
    pub fn skip(mut self, skip: impl Output<W> + 'a) -> Self {
        self.arguments[4] = whole(skip);
        self
    }

    /// That of the bias.
    pub fn bias(mut self, bias: impl Output<W> + 'a) -> Self {
        self.arguments[5] = whole(bias);
        self
    }
}
