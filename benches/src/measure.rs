//! Times and checks one case.

use crate::cases::Benchmark;
use crate::clock::Clock;
use crate::cufft::Cufft;
use crate::report::Row;
use anyhow::{Result, ensure};
use fft_check::{Array, Case, Exact, Sample, Visitor, random_values};
use ptxfft::{Buffer, Device, Fft, Plan};

const REPEATS: usize = 21;
/// The input repeats after this many random elements, a prime, or after one item if that is more.
const RANDOM_ELEMENTS: usize = 2_000_003;
/// Items of the batch are checked, up to this many, until they add up to this many elements.
const CHECKED_ITEMS: usize = 16;
const CHECKED_ELEMENTS: usize = 1 << 20;

/// A GPU, with cuFFT and its measured copy bandwidth.
pub struct Bench {
    /// The GPU.
    pub device: Device,
    clock: Clock,
    cufft: Cufft,
    /// Bytes read plus bytes written in a millisecond.
    pub bytes_per_ms: f64,
}

/// A case's arrays on the GPU, and the right results for some items of its batch.
pub struct Workload<'a, I, O> {
    bench: &'a Bench,
    case: &'a Case,
    input: Buffer<I>,
    output: Buffer<O>,
    expected: Vec<(usize, Exact)>,
}

impl Bench {
    /// Opens the GPU with this ordinal.
    pub fn new(ordinal: usize) -> Result<Self> {
        let device = Device::cuda(ordinal)?;
        let (clock, cufft, stream) = (Clock::new(ordinal)?, Cufft::open()?, device.stream()?);
        let from = device.upload(&random_values::<f32>(1 << 27, 0))?;
        let (to, bytes) = (device.zeros::<f32>(from.len())?, 4 * from.len());
        // SAFETY: both buffers are live and of this size.
        let ms = clock.median_ms(stream.as_raw(), 5 * REPEATS, || unsafe {
            clock.copy(to.address(), from.address(), bytes, &stream)
        })?;
        Ok(Self { device, clock, cufft, bytes_per_ms: 2.0 * bytes as f64 / ms })
    }

    /// Times a case and its peer, and checks the result.
    pub fn run(&self, benchmark: &Benchmark) -> Result<Row> {
        benchmark.case.visit(Run(self, benchmark))
    }
}

struct Run<'a>(&'a Bench, &'a Benchmark);

impl Visitor for Run<'_> {
    type Output = Result<Row>;

    fn visit<I: Sample, O: Sample>(self, fft: Fft<I, O>) -> Result<Row> {
        let Self(bench, Benchmark { group, shape, dtype, case }) = self;
        let plan = fft.plan(&bench.device)?;
        let mut workload = Workload::new(bench, case, true)?;
        let ours_ms = workload.time(&plan, REPEATS)?;
        let error = workload.error()?;
        ensure!(error <= case.bound(), "the error of {error:.2e} is above the bound of {:.2e}\n{plan}", case.bound());
        let (peer_ms, floor_ms) = (Some(workload.time_peer()?), workload.floor_ms());
        Ok(Row { group: group.clone(), shape: shape.clone(), dtype: dtype.clone(), ours_ms, peer_ms, floor_ms, error })
    }
}

impl<'a, I: Sample, O: Sample> Workload<'a, I, O> {
    /// Random input for `case`, whose first axis must be a batch. References are computed only if `checked`.
    pub fn new(bench: &'a Bench, case: &'a Case, checked: bool) -> Result<Self> {
        let (batch, item_len) = (case.shape[0], case.shape[1..].iter().product::<usize>());
        let output = bench.device.zeros(case.output_shape().iter().product())?;
        let mut input = bench.device.zeros::<I>(batch * item_len)?;
        let values =
            random_values::<I>(RANDOM_ELEMENTS.max(if checked { item_len } else { 0 }).min(input.len()), case.seed);
        input.slice_mut(..values.len())?.copy_from(&values)?;
        let stream = bench.device.stream()?;
        for start in (0..input.len()).step_by(values.len()).skip(1) {
            let (to, len) = (input.address() + (start * size_of::<I>()) as u64, values.len().min(input.len() - start));
            // SAFETY: both ranges are within `input`.
            unsafe { bench.clock.copy(to, input.address(), len * size_of::<I>(), &stream)? };
        }
        stream.synchronize()?;
        let mut one = case.clone();
        one.shape[0] = 1;
        let count = (CHECKED_ELEMENTS / item_len).clamp(2, CHECKED_ITEMS).min(if checked { batch } else { 0 });
        let expected = (0..count).map(|index| index * (batch - 1) / (count - 1).max(1)).map(|item| {
            let values =
                (item * item_len..(item + 1) * item_len).map(|index| values[index % values.len()].widen()).collect();
            (item, one.reference(&Array { shape: one.shape.clone(), values }, false))
        });
        Ok(Self { bench, case, expected: expected.collect(), input, output })
    }

    /// The median time of `plan`, which starts on a poisoned output.
    pub fn time(&mut self, plan: &Plan<I, O>, repeats: usize) -> Result<f64> {
        let mut stream = plan.stream()?;
        // SAFETY: the buffer is live and of this size.
        unsafe { self.bench.clock.poison(self.output.address(), self.output.len() * size_of::<O>())? };
        self.bench
            .clock
            .median_ms(stream.as_raw(), repeats, || Ok(plan.execute(&mut stream, &self.input, &mut self.output)?))
    }

    /// The relative L2 error of the last result against `f64`, pooled over the checked items.
    pub fn error(&self) -> Result<f64> {
        let (len, mut totals) = (self.output.len() / self.case.shape[0], [0.0; 2]);
        for (item, exact) in &self.expected {
            let values = self.output.slice(item * len..(item + 1) * len)?.to_vec()?;
            let norms = exact.squared_norms(values.into_iter().map(Sample::widen));
            totals = [totals[0] + norms[0], totals[1] + norms[1]];
        }
        Ok((totals[0] / totals[1]).sqrt())
    }

    /// cuFFT's median time. It may overwrite the input.
    pub fn time_peer(&mut self) -> Result<f64> {
        let stream = self.bench.device.stream()?;
        let plan = self.bench.cufft.plan(self.case, stream.as_raw())?;
        // SAFETY: the buffers are the case's, and are borrowed mutably.
        self.bench.clock.median_ms(stream.as_raw(), REPEATS, || unsafe {
            plan.execute(self.input.address(), self.output.address())
        })
    }

    /// The time to read the input and write the output once, at the copy's bandwidth.
    pub fn floor_ms(&self) -> f64 {
        (self.input.len() * size_of::<I>() + self.output.len() * size_of::<O>()) as f64 / self.bench.bytes_per_ms
    }
}
