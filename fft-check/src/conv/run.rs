//! Runs a convolution into poisoned memory, and compares every result with the reference.

use super::{ConvCase, ConvVisitor, Operands, Wanted};
use crate::{Outcome, Sample, poison};
use anyhow::{Context, Result, ensure};
use ptxfft::{Buffer, Conv, ConvGradients, ConvInputs, ConvPlan, Device, Reserve, Scalar, Stream};

/// The products that the reference may take for each result.
pub(super) const EFFORT: usize = 3_000_000;
pub(super) const NAMES: [&str; 6] = ["dx", "dweight", "dpre", "dpost", "dskip", "y"];

/// A call's arrays on a device.
pub struct ConvBuffers<T> {
    /// In the order of [`Operands`].
    pub operands: Vec<Buffer<T>>,
    /// In the order of [`Operands::exact`].
    pub results: Vec<Buffer<T>>,
}

impl ConvCase {
    /// The elements of each operand, and of each result.
    pub fn buffer_sizes(&self) -> [[usize; 6]; 2] {
        let ([x, weight, pre, post, skip], wanted) = (self.sizes(), usize::from(self.backward));
        [
            [x, weight, pre, post, skip, wanted * x],
            [wanted * x, wanted * weight, wanted * pre, wanted * post, wanted * skip, x],
        ]
    }

    /// Runs the case on random input, and fails if any result is beyond the bound.
    pub fn check(&self, device: &Device) -> Result<Outcome> {
        self.visit(Check(self, device)).with_context(|| format!("{self:?}"))
    }
}

impl<T: Sample + Scalar> ConvBuffers<T> {
    /// Copies of `operands`, and results full of NaNs.
    pub fn new(device: &Device, case: &ConvCase, operands: &Operands<T>) -> ptxfft::Result<Self> {
        Ok(Self {
            operands: operands.0.iter().map(|values| device.upload(values)).collect::<Result<_, _>>()?,
            results: case.buffer_sizes()[1]
                .iter()
                .map(|&len| device.upload(&vec![poison(); len]))
                .collect::<Result<_, _>>()?,
        })
    }

    /// Queues the filters' transform if there is a reserve, the forward call, and the backward one if the case has it.
    pub fn run(
        &mut self,
        case: &ConvCase,
        plan: &ConvPlan<T>,
        stream: &mut Stream,
        reserve: Option<&mut Reserve>,
    ) -> Result<()> {
        let ([x, weight, pre, post, skip, dy], [dx, dweight, dpre, dpost, dskip, y]) =
            (&self.operands[..], &mut self.results[..])
        else {
            anyhow::bail!("a call has six operands and six results")
        };
        let (mut inputs, mut gradients) = (ConvInputs::new(x, weight), ConvGradients::new(dx, dweight));
        if case.pre_gate {
            (inputs, gradients) = (inputs.pre_gate(pre), gradients.pre_gate(dpre));
        }
        if case.post_gate {
            (inputs, gradients) = (inputs.post_gate(post), gradients.post_gate(dpost));
        }
        if case.skip {
            (inputs, gradients) = (inputs.skip(skip), gradients.skip(dskip));
        }
        if let Some(reserve) = reserve {
            plan.transform_filter(stream, weight, reserve)?;
            inputs = inputs.reserve(reserve);
        }
        plan.forward(stream, inputs, y)?;
        if case.backward {
            plan.backward(stream, inputs, dy, gradients)?;
        }
        Ok(())
    }

    /// The largest error of any result, which must be within the bound. `wanted` comes from [`Operands::all_wanted`].
    pub fn error(&self, case: &ConvCase, wanted: &[Wanted]) -> Result<f64> {
        let mut worst = 0.0f64;
        for ((name, buffer), wanted) in NAMES.iter().zip(&self.results).zip(wanted) {
            let error = wanted.error(|range| buffer.slice(range)?.to_vec())?;
            ensure!(
                error <= case.bound(),
                "the error of {name}, {error:.2e}, is above the bound of {:.2e}",
                case.bound()
            );
            worst = worst.max(error);
        }
        Ok(worst)
    }
}

impl<T: Sample> Operands<T> {
    /// What is [`wanted`](Self::wanted) of each of the case's results.
    pub fn all_wanted(&self, case: &ConvCase, effort: usize) -> Vec<Wanted> {
        let wanted = |result: usize| {
            if case.backward || result == 5 { self.wanted(case, result, effort) } else { Wanted(Vec::new()) }
        };
        (0..NAMES.len()).map(wanted).collect()
    }
}

struct Check<'a>(&'a ConvCase, &'a Device);

impl ConvVisitor for Check<'_> {
    type Output = Result<Outcome>;

    fn visit<T: Sample + Scalar>(self, conv: Conv<T>) -> Result<Outcome> {
        let Self(case, device) = self;
        let (plan, operands) = (conv.plan(device)?, Operands::<T>::random(case, usize::MAX));
        let (mut buffers, mut stream) = (ConvBuffers::new(device, case, &operands)?, device.stream()?);
        let mut reserve = case.reserves.then(|| plan.reserve()).transpose()?;
        let workspace =
            if case.reserves { plan.blueprint().workspace_bytes_with_reserve() } else { plan.workspace_bytes() };
        stream.set_workspace(device.upload(&vec![poison(); workspace / 4])?)?;
        let mut check = || {
            buffers.run(case, &plan, &mut stream, reserve.as_mut())?;
            for (name, buffer) in NAMES.iter().zip(&buffers.results) {
                let stray = buffer.to_vec()?.iter().position(|value| !value.widen().re.is_finite());
                ensure!(stray.is_none(), "element {stray:?} of {name} is not finite");
            }
            buffers.error(case, &operands.all_wanted(case, EFFORT))
        };
        Ok(Outcome { error: check().with_context(|| plan.to_string())?, plan: plan.to_string() })
    }
}
