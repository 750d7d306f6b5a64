//! The short-time Fourier transform and its inverse.

mod settings;

pub use settings::{Padding, Settings};

use super::PipelinePlan;
use super::builder::builder;
use super::request::{Layout, Request, Work};
use crate::element::{Element, Float};
use crate::error::{Error, Result};
use crate::runtime::device::Device;
use crate::transforms::fft::Norm;
use fft_common::Form;
use fft_planner::fft::CALL;
use num_complex::Complex;
use settings::Outcome;
use std::marker::PhantomData;

/// Where the squared windows add up to less than this, the signal cannot be recovered. It is PyTorch's limit.
const LEAST_ENVELOPE: f64 = 1e-11;

fn request<E: Element>(
    shape: &[usize],
    frame: usize,
    hop: usize,
    padding: Padding,
    result: Outcome,
    is_onesided: bool,
) -> Request {
    let norm = Norm::default();
    let settings = Settings {
        frame,
        hop,
        margin: frame / 2,
        padding,
        is_onesided,
        has_window: true,
        is_adjoint: false,
        norm,
        result,
    };
    Request::new::<E>(shape, &[-1], Work::Stft(settings))
}

/// The spectra of the windowed frames of signals of `I`, as `torch.stft` defines them. A last axis of samples becomes
/// two: frames, and then bins. A real signal has `frame / 2 + 1` of those. The frames never exist in memory.
///
/// ```
/// use ptxfft::{Device, Stft};
///
/// let stft = Stft::new(&[2, 1600], &[1.0f32; 400], 160).power();
/// assert_eq!(stft.output_shape()?, [2, 11, 201]);
/// assert_eq!(stft.run(&Device::auto()?, &[1.0f32; 3200])?[0], 160_000.0);
/// # Ok::<(), ptxfft::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Stft<I, O, T> {
    request: Request,
    window: Vec<T>,
    elements: PhantomData<(I, O)>,
}

builder!(Stft<I, O, T>, Stft);

impl<I: Element<Scalar = T>, T: Float> Stft<I, Complex<T>, T> {
    /// Frames have the window's length, and frame t is centred on sample `t * hop`.
    pub fn new(shape: &[usize], window: &[T], hop: usize) -> Self {
        let request =
            request::<I>(shape, window.len(), hop, Padding::Reflect, Outcome::Spectra(None), I::FORM == Form::Real);
        Self { request, window: window.to_vec(), elements: PhantomData }
    }

    /// Gives each bin's modulus.
    pub fn magnitude(self) -> Stft<I, T, T> {
        self.giving(Outcome::Magnitudes)
    }

    /// Gives its square.
    pub fn power(self) -> Stft<I, T, T> {
        self.giving(Outcome::Powers)
    }

    fn giving(self, result: Outcome) -> Stft<I, T, T> {
        let Self { request, window, .. } = self.with(|settings| settings.result = result);
        Stft { request, window, elements: PhantomData }
    }
}

impl<I: Element<Scalar = T>, O: Element<Scalar = T>, T: Float> Stft<I, O, T> {
    /// What the first and last frames have beyond the signal.
    pub fn padding(self, padding: Padding) -> Self {
        self.with(|settings| settings.padding = padding)
    }

    /// Frame t starts at sample `t * hop`, and none overhangs the signal.
    pub fn uncentred(self) -> Self {
        self.with(|settings| settings.margin = 0)
    }

    /// The scaling of each frame's transform.
    pub fn norm(self, norm: Norm) -> Self {
        self.with(|settings| settings.norm = norm)
    }

    /// Plans it and readies it on `device`, with a copy of the window.
    pub fn plan(&self, device: &Device) -> Result<PipelinePlan<I, O>> {
        PipelinePlan::new(&self.request, device, CALL, vec![device.upload(&self.window)?])
    }

    /// Transforms a host slice with a cached plan.
    pub fn run(&self, device: &Device, signals: &[I]) -> Result<Vec<O>> {
        self.request.run::<I, I, O>(device, signals, None, std::slice::from_ref(&self.window))
    }
}

impl<I: Element<Scalar = T>, T: Float> Stft<I, T, T> {
    fn backward(&self) -> Result<Request> {
        let operand = Some(Layout::of::<T>(&self.output_shape()?));
        let backward = self.clone().with(|settings| {
            settings.result = Outcome::Gradient { is_rooted: settings.result == Outcome::Magnitudes };
        });
        Ok(Request { operand, ..backward.request })
    }

    /// Plans the way from the signals, with the gradient of their magnitudes or powers as the operand, to their own
    /// gradient, which is dense. A bin of zero passes none on. Frames are added up as in an [`Istft`].
    pub fn plan_backward(&self, device: &Device) -> Result<PipelinePlan<I, I, T>> {
        PipelinePlan::new(&self.backward()?, device, CALL, vec![device.upload(&self.window)?])
    }

    /// Does so on host slices with a cached plan.
    pub fn run_backward(&self, device: &Device, signals: &[I], gradient: &[T]) -> Result<Vec<I>> {
        self.backward()?.run(device, signals, Some(gradient), std::slice::from_ref(&self.window))
    }
}

/// The real signals whose [`Stft`] is nearest to some spectra, as `torch.istft` defines them. Frames are added up as
/// they are made, in an order that may vary, so two runs can differ by a rounding.
#[derive(Clone, Debug)]
#[must_use]
pub struct Istft<T> {
    request: Request,
    window: Vec<T>,
}

builder!(Istft<T>, Stft);

impl<T: Float> Istft<T> {
    /// From dense spectra whose last axes are frames and bins, to signals of `len` samples.
    pub fn new(shape: &[usize], window: &[T], hop: usize, len: usize) -> Self {
        let result = Outcome::Signals { len, is_complex: false, has_gain: true };
        Self {
            request: request::<Complex<T>>(shape, window.len(), hop, Padding::Constant, result, true),
            window: window.to_vec(),
        }
    }

    /// As [`Stft::uncentred`].
    pub fn uncentred(self) -> Self {
        self.with(|settings| settings.margin = 0)
    }

    /// As [`Stft::norm`].
    pub fn norm(self, norm: Norm) -> Self {
        self.with(|settings| settings.norm = norm)
    }

    /// The window, and one over the sum of its squares at each sample. Past the last frame that is zero.
    fn window_and_gain(&self) -> Result<[Vec<T>; 2]> {
        let shape = self.request.output_shape()?;
        let Work::Stft(Settings { hop, margin, .. }) = self.request.work else { return Ok(Default::default()) };
        let frames = self.request.input.shape[shape.len() - 1];
        let gain = |sample: usize| {
            let place = sample + margin;
            let covering = (place + 1).saturating_sub(self.window.len()).div_ceil(hop)..frames.min(place / hop + 1);
            let envelope: f64 = covering.map(|frame| self.window[place - frame * hop].widened().powi(2)).sum();
            match envelope {
                LEAST_ENVELOPE.. => Ok(T::narrowed(envelope.recip())),
                _ if place >= (frames - 1) * hop + self.window.len() => Ok(T::from(0.0)),
                _ => Err(Error::Uncovered { sample }),
            }
        };
        Ok([self.window.clone(), (0..shape[shape.len() - 1]).map(gain).collect::<Result<_>>()?])
    }

    /// Plans it and readies it on `device`.
    pub fn plan(&self, device: &Device) -> Result<PipelinePlan<Complex<T>, T>> {
        let kept = self.window_and_gain()?.iter().map(|values| device.upload(values)).collect::<Result<_>>()?;
        PipelinePlan::new(&self.request, device, CALL, kept)
    }

    /// Transforms a host slice with a cached plan.
    pub fn run(&self, device: &Device, spectra: &[Complex<T>]) -> Result<Vec<T>> {
        self.request.run::<_, T, T>(device, spectra, None, &self.window_and_gain()?)
    }
}
