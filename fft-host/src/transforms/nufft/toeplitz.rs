//! The normal operator of a non-uniform FFT, as a convolution.

use super::{NufftPlan, Sampling};
use crate::element::Float;
use crate::error::{Explain, Result};
use crate::runtime::buffer::sealed::{Span, whole};
use crate::runtime::buffer::{Buffer, Input, Output};
use crate::runtime::device::Device;
use crate::runtime::executable::Executable;
use crate::runtime::stream::Stream;
use crate::transforms::fft::{Fft, Norm};
use fft_planner::nufft::{NORMAL, Problem, ToeplitzPlan};
use num_complex::Complex;
use std::{fmt, sync::Arc};

/// `adjoint(weights * forward(image))` for fixed points, made by [`Nufft::toeplitz`](crate::Nufft::toeplitz).
///
/// That is a convolution of the image with the points' response, so it takes a padded FFT, a product and a cropped
/// inverse. It is within a few times the tolerance of the two transforms, scale included. Threads and streams can share
/// it.
pub struct Toeplitz<T> {
    /// The spectrum of the response, over the number of its cells.
    spectrum: Buffer<Complex<T>>,
    executable: Executable,
    description: String,
}

impl<T: Float> Toeplitz<T> {
    /// `lags` is the transform whose modes are the distances between `problem`'s, in the order of an FFT.
    pub(super) fn new(
        device: &Device,
        problem: &Problem,
        lags: &NufftPlan<T>,
        coordinates: &Buffer<impl Float>,
        weights: Option<&Buffer<T>>,
    ) -> Result<Self> {
        let cells = &lags.blueprint().plan.problem.modes;
        let mut stream = lags.stream()?;
        let mut points = lags.points()?;
        lags.set_points(&mut stream, coordinates, &mut points)?;
        let ones = device.upload(&vec![Complex::new(T::from(1.0), T::from(0.0)); problem.points as usize])?;
        let sampling = Sampling::new(&points);
        let len = cells.iter().product::<u64>() as usize;
        let mut response = device.zeros(len)?;
        let mut spectrum = device.zeros(len)?;
        lags.adjoint(&mut stream, weights.map_or(sampling, |weights| sampling.weights(weights)), &ones, &mut response)?;

        let shape: Vec<_> = cells.iter().rev().map(|&len| len as usize).collect();
        let fft =
            Fft::<Complex<T>, _>::forward(&shape).axes(&[0, 1, 2][..shape.len()]).norm(Norm::Forward).plan(device)?;
        stream.reserve_workspace(fft.workspace_bytes())?;
        fft.execute(&mut stream, &response, &mut spectrum)?;
        stream.synchronize()?;

        let ToeplitzPlan { round_trip, schedule } = ToeplitzPlan::new(problem, &device.profile().0).explained()?;
        let executable = Executable::new(device, Arc::new(schedule), None);
        executable.prepare(&[NORMAL])?;
        Ok(Self { spectrum, executable, description: round_trip.to_string() })
    }

    /// The workspace that a call needs.
    pub fn workspace_bytes(&self) -> usize {
        self.executable.schedule().workspace_bytes() as usize
    }

    /// A new stream with that workspace.
    pub fn stream(&self) -> Result<Stream> {
        self.executable.stream()
    }

    /// Queues the operator on each image of the batch, without allocating or waiting.
    pub fn apply(
        &self,
        stream: &mut Stream,
        image: impl Input<Complex<T>>,
        result: impl Output<Complex<T>>,
    ) -> Result<()> {
        self.queue(stream, None, [whole(image), whole(result)])
    }

    /// The same for a transform with [`coils`](crate::Nufft::coils), which have these sensitivities.
    pub fn apply_with_coils(
        &self,
        stream: &mut Stream,
        sensitivities: impl Input<Complex<T>>,
        image: impl Input<Complex<T>>,
        result: impl Output<Complex<T>>,
    ) -> Result<()> {
        self.queue(stream, whole(sensitivities), [whole(image), whole(result)])
    }

    fn queue(&self, stream: &mut Stream, coils: Option<Span>, [image, result]: [Option<Span>; 2]) -> Result<()> {
        // SAFETY: the arrays are borrowed or this operator's, and none is freed before the stream's work is done.
        unsafe { self.executable.queue(stream, NORMAL, &[image, result, whole(&self.spectrum), coils]) }
    }
}

impl<T> fmt::Debug for Toeplitz<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Toeplitz({})", self.description)
    }
}
