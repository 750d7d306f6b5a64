//! The checks on a call's arrays.

use crate::backend::Place;
use crate::buffer::sealed::Span;
use crate::planner::nufft::Problem;
use crate::{Error, Result};

/// An array's first byte and size.
pub type Bounds = (u64, u64);

pub struct Checker<'a> {
    pub problem: &'a Problem,
    pub place: Place,
}

impl Checker<'_> {
    fn array(&self, what: &'static str, span: Span, needed: u64, bytes: u64) -> Result<Bounds> {
        let bounds = span.check(what, self.place, needed, bytes)?;
        if !span.address.is_multiple_of(bytes) {
            return Err(Error::BadAddress { what, address: span.address, alignment: bytes });
        }
        Ok(bounds)
    }

    pub fn coordinates<P>(&self, span: Span) -> Result<Bounds> {
        self.array(
            "array of points",
            span,
            self.problem.points * self.problem.modes.len() as u64,
            size_of::<P>() as u64,
        )
    }

    pub fn weights(&self, span: Span) -> Result<Bounds> {
        self.array("array of weights", span, self.problem.points, self.problem.real_bytes().into())
    }

    pub fn image(&self, span: Span) -> Result<Bounds> {
        self.array("image", span, self.problem.image_len(), self.problem.value_bytes().into())
    }

    pub fn samples(&self, span: Span) -> Result<Bounds> {
        self.array(
            "array of samples",
            span,
            self.problem.points * self.problem.batch,
            self.problem.value_bytes().into(),
        )
    }

    /// The address of the coils' sensitivities, which the call must have exactly if the plan has coils.
    pub fn coils(&self, span: Option<Span>) -> Result<u64> {
        let (what, problem) = ("array of sensitivities", self.problem);
        match (span, problem.has_coils) {
            (Some(span), true) => {
                Ok(self.array(what, span, problem.pixels() * problem.batch, problem.value_bytes().into())?.0)
            }
            (Some(_), false) => Err(Error::NotPlanned { what, option: "coils" }),
            (None, true) => Err(Error::Missing { what }),
            (None, false) => Ok(0),
        }
    }
}
