//! Transforms of host slices in one call, and the cache of plans behind them.

use crate::builder::Fft;
use crate::device::Device;
use crate::element::{Element, Scalar};
use crate::error::{Error, Result};
use crate::executable::Executable;
use crate::plan::Plan;
use crate::planner::problem::{IN, OUT};
use crate::request::Request;
use lru::LruCache;
use num_complex::Complex;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A device caches at most this many plans, with at most this many bytes of tables.
const MOST_PLANS: usize = 64;
const MOST_BYTES: usize = 256 << 20;

type Plans = LruCache<Request, Arc<Executable>>;

pub(crate) struct PlanCache(Mutex<Plans>);

impl Default for PlanCache {
    fn default() -> Self {
        Self(Mutex::new(LruCache::unbounded()))
    }
}

fn bytes(plans: &Plans) -> usize {
    plans.iter().map(|(_, plan)| plan.blueprint.retained_bytes()).sum()
}

impl PlanCache {
    fn lock(&self) -> MutexGuard<'_, Plans> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn bytes(&self) -> usize {
        bytes(&self.lock())
    }

    pub fn clear(&self) {
        self.lock().clear();
    }

    /// The cached plan, or else a new one. Planning happens outside the lock.
    fn plan<I: Element, O: Element>(&self, fft: &Fft<I, O>, device: &Device) -> Result<Plan<I, O>> {
        if let Some(executable) = self.lock().get(&fft.request) {
            return Ok(Plan::from_executable(Arc::clone(executable)));
        }
        let plan = fft.plan(device)?;
        if plan.retained_bytes() <= MOST_BYTES {
            let mut plans = self.lock();
            plans.put(fft.request.clone(), Arc::clone(&plan.executable));
            while plans.len() > MOST_PLANS || bytes(&plans) > MOST_BYTES {
                plans.pop_lru();
            }
        }
        Ok(plan)
    }
}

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
        let plan = device.plans.plan(self, device)?;
        let mut stream = plan.stream()?;
        plan.execute(&mut stream, &input, &mut output)?;
        output.to_vec()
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
