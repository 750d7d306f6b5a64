//! Runs a pipeline's case and judges the result.

use super::case::PipelineCase;
use crate::case::allowance;
use crate::oracle::{Precise, Wide};
use crate::reference::{Array, Exact};
use crate::run::{GUARD, Outcome, Side};
use crate::sample::{Sample, poison, random_values};
use anyhow::{Context, Result, ensure};
use ptxfft::bindings::{Operand, TRANSFORM};
use ptxfft::{Buffer, Complex64, Device};

fn same<T: Sample>(a: &[T], b: &[T]) -> bool {
    bytemuck::cast_slice::<T, u8>(a) == bytemuck::cast_slice::<T, u8>(b)
}

impl PipelineCase {
    /// Runs the case on random input into poisoned memory, twice on a GPU. Fails if the error is above the
    /// [`bound`](Self::bound), the two runs differ though they add nothing atomically, the input changes, or anything
    /// outside the output is written.
    pub fn check(&self, device: &Device) -> Result<Outcome> {
        self.check_on(device).map(|checked| checked.0).with_context(|| format!("{self:?}"))
    }

    /// The same, and the result.
    pub fn check_on(&self, device: &Device) -> Result<(Outcome, Vec<Complex64>)> {
        let (outcome, result) = if self.is_double {
            self.measure::<f64, Wide>(device, Exact::Wide)?
        } else {
            self.measure::<f32, Complex64>(device, Exact::Plain)?
        };
        // The error of a few values is far from its mean.
        let bound = self.bound() * allowance(device, self.is_double) * (1.0 + 3.0 / (result.len() as f64).sqrt());
        ensure!(outcome.error <= bound, "error {:.2e} is above {bound:.2e}\n{}", outcome.error, outcome.plan);
        Ok((outcome, result))
    }

    fn measure<T: Sample, P: Precise>(
        &self,
        device: &Device,
        exact: fn(Vec<P>) -> Exact,
    ) -> Result<(Outcome, Vec<Complex64>)> {
        let (plan, executable) = self.request().cached_plan(device, None)?;
        let (operand_shape, is_complex) = self.operand().unwrap_or((vec![0], false));
        let window_shape = [self.window().unwrap_or(0)];
        let start = GUARD + usize::from(self.unaligned);
        let sides = [
            Side::new(&self.shape, self.strides.as_deref(), self.is_complex, false, start),
            Side::new(plan.output_shape(), None, self.has_complex_output(), false, start),
            Side::new(&operand_shape, None, is_complex, false, GUARD),
            Side::new(&window_shape, None, false, false, GUARD),
        ];
        let mut values = sides.each_ref().map(|side| [vec![poison::<T>(); side.len], Vec::new()]);
        for number in [0, 2, 3] {
            sides[number].copy(
                &[random_values(sides[number].len, self.seed.wrapping_mul(4).wrapping_add(number as u64)), Vec::new()],
                &mut values[number],
            );
        }
        let run = || {
            let buffers: Vec<Buffer<T>> = values.iter().map(|own| device.upload(&own[0])).collect::<Result<_, _>>()?;
            let array = |(buffer, start): (&Buffer<T>, usize)| {
                let address = buffer.address() + (start * size_of::<T>()) as u64;
                Some(Operand { address, bytes: buffer.len().saturating_sub(start) * size_of::<T>(), is_on_host: false })
            };
            let mut arrays = Vec::from_iter(buffers.iter().zip([start, start, GUARD, GUARD]).map(array));
            if self.operand().is_none() {
                arrays.remove(2);
            }
            // SAFETY: the buffers are borrowed, and apart.
            unsafe { executable.run(&mut executable.stream()?, TRANSFORM, &arrays) }
                .with_context(|| plan.to_string())?;
            ensure!(same(&buffers[0].to_vec()?, &values[0][0]), "the input changed\n{plan}");
            Ok([buffers[1].to_vec()?, Vec::new()])
        };
        let output = run()?;
        let may_vary = !device.is_gpu() || self.adds();
        ensure!(may_vary || same(&output[0], &run()?[0]), "a second run gave another result\n{plan}");
        let mut untouched = output.clone();
        sides[1].copy(&values[1], &mut untouched);
        ensure!(same(&untouched[0], &values[1][0]), "something outside the output was written\n{plan}");

        let array = |number: usize, shape: &[usize]| Array {
            shape: shape.to_vec(),
            values: sides[number].gather(&values[number]).into_iter().map(P::of).collect(),
        };
        let (wanted, mean_square) =
            self.reference(array(0, &self.shape), array(2, &operand_shape), &array(3, &window_shape).values);
        ensure!(wanted.shape == plan.output_shape(), "the output's shape should be {:?}\n{plan}", wanted.shape);
        let result = sides[1].gather(&output);
        let [error, norm] = exact(wanted.values).squared_norms(result.iter().copied());
        let error = (error / norm.max(mean_square * result.len() as f64).max(f64::MIN_POSITIVE)).sqrt();
        Ok((Outcome { error, plan: plan.to_string() }, result))
    }
}
