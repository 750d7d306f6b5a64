//! The arrays of one call of a convolution.

use super::Reserve;
use crate::element::Scalar;
use crate::runtime::buffer::sealed::{Span, whole};
use crate::runtime::buffer::{Input, Output};
use std::marker::PhantomData;

/// One array for each argument of a convolution: `x`, the weight, the two gates and the skip term.
type Arguments = [Option<Span>; 5];

/// What a convolution reads. It must have exactly the gates and the skip term that were planned.
#[derive(Clone, Copy)]
#[must_use]
pub struct ConvInputs<'a, T, W = T> {
    pub(super) arguments: Arguments,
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
        Self { arguments: [whole(x), whole(weight), None, None, None], reserve: None, scalar: PhantomData }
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

    /// The spectra of this same weight, to use instead of transforming it again.
    pub fn reserve(self, reserve: &'a Reserve) -> Self {
        Self { reserve: Some(reserve), ..self }
    }
}

impl<'a, T: Scalar, W: Scalar> ConvGradients<'a, T, W> {
    /// Those of the signal and of the filters.
    pub fn new(x: impl Output<T> + 'a, weight: impl Output<W> + 'a) -> Self {
        Self { arguments: [whole(x), whole(weight), None, None, None], scalar: PhantomData }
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
}
