//! Transforms of host slices in one call.

use crate::builder::Fft;
use crate::device::Device;
use crate::element::{Element, Scalar};
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::plan_cache::Key;
use crate::planner::problem::{IN, OUT};
use crate::stream::Stream;
use num_complex::Complex;

impl<I: Element, O: Element> Fft<I, O> {
    /// Transforms a host slice: copies it to `device`, runs a cached plan and copies the result back.
    ///
    /// The slice must have exactly the elements of the shape; with strides, or in place, at least those they span.
    pub fn run(&self, device: &Device, input: &[I]) -> Result<Vec<O>> {
        let (spans, given) = (self.request.resolve()?.spans, input.len() as u64);
        let is_strided = self.request.strides[IN].is_some() || self.request.in_place;
        if given < spans[IN] || (given > spans[IN] && !is_strided) {
            return Err(Error::WrongLength { what: "input", given, needed: spans[IN] });
        }
        // Memory first, so that a transform that cannot fit fails before its tables are computed.
        let (input, mut output) = (device.upload(input)?, device.zeros(spans[OUT] as usize)?);
        let plan = device.plans.get(Key::Fft(self.request.clone()), || self.plan(device), Plan::retained_bytes)?;
        let mut stream = Stream::for_host_call(&device.backend, plan.workspace_bytes())?;
        plan.execute(&mut stream, &input, &mut output)?;
        output.downloaded(&stream)
    }
}

/// The spectrum of a complex signal.
pub fn fft<T: Scalar>(device: &Device, signal: &[Complex<T>]) -> Result<Vec<Complex<T>>> {
    Fft::forward(&[signal.len()]).run(device, signal)
}

/// The complex signal that has this spectrum.
pub fn ifft<T: Scalar>(device: &Device, spectrum: &[Complex<T>]) -> Result<Vec<Complex<T>>> {
    Fft::inverse(&[spectrum.len()]).run(device, spectrum)
}

/// The `n / 2 + 1` bins of a real signal of n samples.
pub fn rfft<T: Scalar>(device: &Device, signal: &[T]) -> Result<Vec<Complex<T>>> {
    Fft::real_forward(&[signal.len()]).run(device, signal)
}

/// The real signal of `n` samples that has these bins.
pub fn irfft<T: Scalar>(device: &Device, spectrum: &[Complex<T>], n: usize) -> Result<Vec<T>> {
    Fft::real_inverse(&[spectrum.len()]).n(n).run(device, spectrum)
}
