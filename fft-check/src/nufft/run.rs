//! Runs a non-uniform FFT both ways into poisoned memory, and compares with direct sums and with itself.

use super::{NufftCase, NufftOperands};
use crate::{Outcome, Precision, Sample, poison};
use anyhow::{Context, Result, ensure};
use ptxfft::{Complex, Complex64, Device, Float, Sampling};

/// The terms that the reference may take for each direction.
const EFFORT: usize = 2_000_000;
/// That may buy only 32 elements, whose error can be a third off the whole's. One so near the bound is measured again.
const SECOND_EFFORT: usize = 1 << 30;

impl NufftCase {
    /// Runs the case on random input. It fails if either direction is beyond twice the tolerance, or if the two are not
    /// each other's adjoints. The outcome has the larger error.
    pub fn check(&self, device: &Device) -> Result<Outcome> {
        match self.precision {
            Precision::F64 => self.check_as::<f64>(device, f64::EPSILON),
            _ => self.check_as::<f32>(device, f32::EPSILON.into()),
        }
        .with_context(|| format!("{self:?}"))
    }

    fn check_as<T: Sample + Float>(&self, device: &Device, epsilon: f64) -> Result<Outcome> {
        let plan = self.nufft::<T>().plan(device)?;
        let operands = NufftOperands::<T>::random(self, usize::MAX);
        let mut stream = device.stream()?;
        let mut points = plan.points()?;
        stream.set_workspace(device.upload(&vec![poison(); plan.workspace_bytes() / 4])?)?;
        plan.set_points(&mut stream, &device.upload(&operands.coordinates)?, &mut points)?;
        let weights = device.upload(&operands.weights)?;
        let coils = device.upload(&operands.coils)?;
        let mut sampling = Sampling::new(&points);
        if self.has_weights {
            sampling = sampling.weights(&weights);
        }
        if self.has_coils {
            sampling = sampling.coils(&coils);
        }
        let mut samples = device.upload(&vec![poison(); operands.samples.len()])?;
        let mut image = device.upload(&vec![poison(); operands.image.len()])?;
        plan.forward(&mut stream, sampling, &device.upload(&operands.image)?, &mut samples)?;
        plan.adjoint(&mut stream, sampling, &device.upload(&operands.samples)?, &mut image)?;

        let samples = samples.to_vec()?;
        let image = image.to_vec()?;
        let mut worst = 0.0f64;
        for (name, is_forward, result) in [("forward", true, &samples), ("adjoint", false, &image)] {
            let measure =
                |effort| operands.error(is_forward, &operands.wanted(is_forward, effort), |at| Ok(result[at]));
            let mut error = measure(EFFORT)?;
            if (2.0..2.7).contains(&(error / self.tolerance)) {
                error = measure(SECOND_EFFORT)?;
            }
            ensure!(error <= 2.0 * self.tolerance, "the {name}'s error is {error:.2e}\n{plan}");
            worst = worst.max(error);
        }
        let dot = |a: &[Complex<T>], b: &[Complex<T>]| {
            a.iter().zip(b).map(|(a, b)| a.widen() * b.widen().conj()).sum::<Complex64>()
        };
        let size = |a: &[Complex<T>], b: &[Complex<T>]| (dot(a, a).re * dot(b, b).re).sqrt();
        let gap = (dot(&samples, &operands.samples) - dot(&operands.image, &image)).norm();
        let scale = size(&samples, &operands.samples) + size(&operands.image, &image);
        // Less oversampling magnifies rounding.
        let roundings =
            if plan.blueprint().grid_shape().iter().zip(&self.modes).all(|(cells, modes)| *cells >= 2 * modes) {
                8.0
            } else {
                200.0
            };
        ensure!(gap <= roundings * epsilon * scale, "the inner products differ by {:.2e}\n{plan}", gap / scale);
        Ok(Outcome { error: worst, plan: plan.to_string() })
    }
}
