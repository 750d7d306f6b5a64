//! The normal operator of a non-uniform FFT, as a convolution.

use super::call::Checker;
use super::{NufftPlan, Sampling};
use crate::buffer::sealed::Span;
use crate::executable::{Call, Executable};
use crate::planner::nufft::{GridTransform, Problem};
use crate::planner::problem::{IN, OUT};
use crate::{Blueprint, Buffer, Complex, Device, Fft, Float, Input, Norm, Output, Result, Stream};
use fft_common::LINE_BYTES;
use std::{fmt, sync::Arc};

/// `adjoint(weights * forward(image))` for fixed points, made by [`Nufft::toeplitz`](crate::Nufft::toeplitz).
///
/// That is a convolution of the image with the points' response, so it takes a padded FFT, a product and a cropped
/// inverse. It is within a few times the tolerance of the two transforms, scale included. Threads and streams can share
/// it.
pub struct Toeplitz<T> {
    problem: Problem,
    /// The spectrum of the response, over the number of its cells.
    spectrum: Buffer<Complex<T>>,
    transforms: [Executable; 2],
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
        let (cells, mut stream, mut points) = (&lags.blueprint().problem.modes, lags.stream()?, lags.points()?);
        lags.set_points(&mut stream, coordinates, &mut points)?;
        let ones = device.upload(&vec![Complex::new(T::from(1.0), T::from(0.0)); problem.points as usize])?;
        let (sampling, len) = (Sampling::new(&points), cells.iter().product::<u64>() as usize);
        let (mut response, mut spectrum) = (device.zeros(len)?, device.zeros(len)?);
        lags.adjoint(&mut stream, weights.map_or(sampling, |weights| sampling.weights(weights)), &ones, &mut response)?;

        let shape: Vec<_> = cells.iter().rev().map(|&len| len as usize).collect();
        let fft =
            Fft::<Complex<T>, _>::forward(&shape).axes(&[0, 1, 2][..shape.len()]).norm(Norm::Forward).plan(device)?;
        stream.reserve_workspace(fft.workspace_bytes())?;
        fft.execute(&mut stream, &response, &mut spectrum)?;
        stream.synchronize()?;
        let transform = |image: usize| {
            let resolved =
                GridTransform { problem, cells, image, inverse: image == OUT, kernel: None, filters: image == IN }
                    .resolve();
            Executable::new(&device.backend, Arc::new(Blueprint::new(resolved, device.profile())?))
        };
        Ok(Self { problem: problem.clone(), spectrum, transforms: [transform(IN)?, transform(OUT)?] })
    }

    fn grid_bytes(&self) -> u64 {
        (self.spectrum.allocation.bytes as u64 * self.problem.batch).next_multiple_of(LINE_BYTES)
    }

    /// The workspace that a call needs.
    pub fn workspace_bytes(&self) -> usize {
        self.grid_bytes() as usize
            + self.transforms.iter().map(|transform| transform.blueprint.workspace_bytes()).fold(0, usize::max)
    }

    /// A new stream with that workspace.
    pub fn stream(&self) -> Result<Stream> {
        Stream::with_workspace(&self.transforms[IN].backend, self.workspace_bytes())
    }

    /// Queues the operator on each image of the batch, without allocating or waiting.
    pub fn apply(
        &self,
        stream: &mut Stream,
        image: impl Input<Complex<T>>,
        result: impl Output<Complex<T>>,
    ) -> Result<()> {
        self.queue(stream, None, [image.spans()[0], result.spans()[0]])
    }

    /// The same for a transform with [`coils`](crate::Nufft::coils), which have these sensitivities.
    pub fn apply_with_coils(
        &self,
        stream: &mut Stream,
        sensitivities: impl Input<Complex<T>>,
        image: impl Input<Complex<T>>,
        result: impl Output<Complex<T>>,
    ) -> Result<()> {
        self.queue(stream, Some(sensitivities.spans()[0]), [image.spans()[0], result.spans()[0]])
    }

    fn queue(&self, stream: &mut Stream, coils: Option<Span>, images: [Span; 2]) -> Result<()> {
        let backend = &self.transforms[IN].backend;
        let checker = Checker { problem: &self.problem, place: backend.place() };
        let (grid, coils) = (stream.workspace_for(backend.place(), self.workspace_bytes())?, checker.coils(coils)?);
        let ((image, _), (result, bytes)) = (checker.image(images[IN])?, checker.image(images[OUT])?);
        let call = |from: u64, to: u64, gates: [u64; 2]| Call {
            arrays: [[from; 2], [to; 2]],
            gates,
            workspace: grid + self.grid_bytes(),
            stream: stream.raw,
            ..Call::default()
        };
        // SAFETY: the images and the coils are checked and borrowed, the spectrum is this operator's, and the rest is
        // the stream's workspace.
        unsafe {
            if self.problem.batch == 0 {
                return if bytes == 0 { Ok(()) } else { backend.zero(result, bytes as usize, stream.raw) };
            }
            self.transforms[IN].run(&call(image, grid, [coils, self.spectrum.address()]))?;
            self.transforms[OUT].run(&call(grid, result, [coils; 2]))
        }
    }
}

impl<T> fmt::Debug for Toeplitz<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Toeplitz({}\n{})", self.transforms[IN].blueprint, self.transforms[OUT].blueprint)
    }
}
