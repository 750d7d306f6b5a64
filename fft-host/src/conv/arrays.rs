//! The arrays of one call of a convolution, and the checks on them.

use super::Reserve;
use crate::backend::Place;
use crate::buffer::sealed::Span;
use crate::loaded::Regions;
use crate::planner::conv::Problem;
use crate::{Error, Input, Output, Result, Scalar};
use fft_common::Region;
use std::marker::PhantomData;

/// One array for each argument of a convolution: `x`, the weight, the two gates and the skip term.
type Arguments = [Option<Span>; 5];

/// What a convolution reads. It must have exactly the gates and the skip term that were planned.
#[derive(Clone, Copy)]
#[must_use]
pub struct ConvInputs<'a, T, W = T> {
    arguments: Arguments,
    pub(super) reserve: Option<&'a Reserve>,
    scalar: PhantomData<&'a (T, W)>,
}

/// Where a backward call writes the gradient of each of the [`ConvInputs`]. They are overwritten, not added to.
#[must_use]
pub struct ConvGradients<'a, T, W = T> {
    arguments: Arguments,
    scalar: PhantomData<&'a mut (T, W)>,
}

impl<'a, T: Scalar, W: Scalar> ConvInputs<'a, T, W> {
    /// The signal and the filters.
    pub fn new(x: impl Input<T> + 'a, weight: impl Input<W> + 'a) -> Self {
        Self {
            arguments: [Some(x.spans()[0]), Some(weight.spans()[0]), None, None, None],
            reserve: None,
            scalar: PhantomData,
        }
    }

    /// The gate on the input.
    pub fn pre_gate(mut self, gate: impl Input<T> + 'a) -> Self {
        self.arguments[2] = Some(gate.spans()[0]);
        self
    }

    /// The gate on the output.
    pub fn post_gate(mut self, gate: impl Input<T> + 'a) -> Self {
        self.arguments[3] = Some(gate.spans()[0]);
        self
    }

    /// The skip term.
    pub fn skip(mut self, skip: impl Input<W> + 'a) -> Self {
        self.arguments[4] = Some(skip.spans()[0]);
        self
    }

    /// The spectra of this same weight, to use instead of transforming it again.
    pub fn reserve(self, reserve: &'a Reserve) -> Self {
        Self { reserve: Some(reserve), ..self }
    }

    pub(super) fn bind(&self, binder: &mut Binder) -> Result<()> {
        let names = ["input", "weight", "pre-gate", "post-gate", "skip term"];
        binder.bind_all(
            &self.arguments,
            names,
            [Region::Input, Region::Weight, Region::PreGate, Region::PostGate, Region::Skip],
        )
    }
}

impl<'a, T: Scalar, W: Scalar> ConvGradients<'a, T, W> {
    /// Those of the signal and of the filters.
    pub fn new(x: impl Output<T> + 'a, weight: impl Output<W> + 'a) -> Self {
        Self { arguments: [Some(x.spans()[0]), Some(weight.spans()[0]), None, None, None], scalar: PhantomData }
    }

    /// That of the gate on the input.
    pub fn pre_gate(mut self, gate: impl Output<T> + 'a) -> Self {
        self.arguments[2] = Some(gate.spans()[0]);
        self
    }

    /// That of the gate on the output.
    pub fn post_gate(mut self, gate: impl Output<T> + 'a) -> Self {
        self.arguments[3] = Some(gate.spans()[0]);
        self
    }

    /// That of the skip term.
    pub fn skip(mut self, skip: impl Output<W> + 'a) -> Self {
        self.arguments[4] = Some(skip.spans()[0]);
        self
    }

    pub(super) fn bind(&self, binder: &mut Binder) -> Result<()> {
        let names = [
            "input's gradient",
            "weight's gradient",
            "pre-gate's gradient",
            "post-gate's gradient",
            "skip term's gradient",
        ];
        let regions =
            [Region::Output, Region::WeightGradient, Region::PreGradient, Region::PostGradient, Region::SkipGradient];
        binder.bind_all(&self.arguments, names, regions)
    }
}

/// Checks a call's arrays, and gives each its region.
pub(super) struct Binder<'a> {
    pub problem: &'a Problem,
    pub place: Place,
    pub regions: Regions,
}

impl Binder<'_> {
    pub fn bind(&mut self, what: &'static str, region: Region, span: Span, needed: u64) -> Result<()> {
        let is_filter = matches!(region, Region::Weight | Region::Skip | Region::WeightGradient | Region::SkipGradient);
        let storage = if is_filter { self.problem.filter_storage } else { self.problem.storage };
        self.regions[region] = span.check(what, self.place, needed, storage.bytes().into())?;
        Ok(())
    }

    fn bind_all(&mut self, arguments: &Arguments, names: [&'static str; 5], regions: [Region; 5]) -> Result<()> {
        let (problem, samples) = (self.problem, self.problem.samples());
        let wanted = [
            Ok(samples),
            Ok(problem.groups * problem.kernel_size),
            problem.has_pre_gate.then_some(samples).ok_or("pre_gate"),
            problem.has_post_gate.then_some(samples).ok_or("post_gate"),
            problem.has_skip.then_some(problem.dim).ok_or("skip"),
        ];
        (0..arguments.len()).try_for_each(|index| match (arguments[index], wanted[index]) {
            (Some(span), Ok(needed)) => self.bind(names[index], regions[index], span, needed),
            (Some(_), Err(option)) => Err(Error::NotPlanned { what: names[index], option }),
            (None, Ok(_)) => Err(Error::Missing { what: names[index] }),
            (None, Err(_)) => Ok(()),
        })
    }
}
