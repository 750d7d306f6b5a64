//! Convolutions that are ready to run.

use super::arrays::Binder;
use super::kept::{HistoryShape, ReserveLayout};
use super::{ConvBlueprint, ConvGradients, ConvInputs, History, Reserve};
use crate::backend::{Allocation, Backend};
use crate::loaded::{Loaded, Regions, upload_tables};
use crate::planner::conv::{ConvPath, Phase, Problem};
use crate::stream::check_place;
use crate::{Buffer, Device, Error, Input, Output, Result, Scalar, Stream};
use fft_common::{Arguments, Region};
use std::{fmt, marker::PhantomData, sync::Arc};

/// A convolution that is ready to run. It never changes, so threads and streams can share it; clones are cheap.
///
/// Calls are queued on a stream, and neither allocate nor wait. The same inputs always give the same bits.
///
/// ```
/// use ptxfft::{Conv, ConvGradients, ConvInputs, Device};
///
/// let device = Device::auto()?;
/// let plan = Conv::<f32>::new([2, 3, 500], [3, 200]).with_backward().plan(&device)?;
/// let (x, weight) = (device.upload(&[1.0; 3000])?, device.upload(&[0.5; 600])?);
/// let (mut y, mut dx, mut dweight) = (device.zeros(3000)?, device.zeros(3000)?, device.zeros(600)?);
/// let (mut stream, mut reserve) = (plan.stream()?, plan.reserve()?);
///
/// plan.transform_filter(&mut stream, &weight, &mut reserve)?;
/// let inputs = ConvInputs::new(&x, &weight).reserve(&reserve);
/// plan.forward(&mut stream, inputs, &mut y)?;
/// plan.backward(&mut stream, inputs, &y, ConvGradients::new(&mut dx, &mut dweight))?; // of half the sum of y squared
/// assert!((y.to_vec()?[499] - 100.0).abs() < 1e-3 && (dx.to_vec()?[499] - 50.0).abs() < 1e-1);
/// # Ok::<(), ptxfft::Error>(())
/// ```
#[derive(Clone)]
pub struct ConvPlan<T, W = T> {
    pub(crate) ready: Arc<Ready>,
    scalar: PhantomData<fn(T, W) -> (T, W)>,
}

pub(crate) struct Ready {
    pub blueprint: ConvBlueprint,
    backend: Arc<dyn Backend>,
    /// For each sequence of the schedule.
    pub kernels: Vec<Loaded>,
    tables: Allocation,
}

impl<T: Scalar, W: Scalar> ConvPlan<T, W> {
    pub(crate) fn new(device: &Device, blueprint: ConvBlueprint) -> Result<Self> {
        let (backend, schedule) = (Arc::clone(&device.backend), &blueprint.schedule);
        let tables = upload_tables(&backend, &schedule.tables, blueprint.problem.real_bytes())?;
        let kernels = schedule.sequences.iter().map(|(_, sequence)| Loaded::new(&backend, &sequence.kernels));
        let kernels = kernels.collect::<Result<_>>()?;
        Ok(Self { ready: Arc::new(Ready { blueprint, backend, kernels, tables }), scalar: PhantomData })
    }

    /// What the plan does, as data.
    pub fn blueprint(&self) -> &ConvBlueprint {
        &self.ready.blueprint
    }

    /// The path that it takes.
    pub fn path(&self) -> ConvPath {
        self.blueprint().path()
    }

    /// The workspace that a call needs. One with a reserve needs
    /// [less](ConvBlueprint::workspace_bytes_with_reserve).
    pub fn workspace_bytes(&self) -> usize {
        self.blueprint().workspace_bytes()
    }

    /// The size of a [`Reserve`].
    pub fn reserve_bytes(&self) -> usize {
        self.blueprint().reserve_bytes()
    }

    /// The device memory that the plan holds for its tables.
    pub fn retained_bytes(&self) -> usize {
        self.blueprint().retained_bytes()
    }

    /// A new stream with the workspace that any call of this plan needs.
    pub fn stream(&self) -> Result<Stream> {
        Stream::with_workspace(&self.ready.backend, self.workspace_bytes())
    }

    /// Room for the filters' spectra.
    pub fn reserve(&self) -> Result<Reserve> {
        self.reserve_in(Buffer::new(Allocation::new(&self.ready.backend, self.reserve_bytes())?), false)
    }

    /// A reserve in the caller's memory, aligned to 16 bytes. With `is_filled`, it is taken to hold what
    /// [`transform_filter`](Self::transform_filter) of an equal plan left there.
    pub fn reserve_in(&self, memory: Buffer<f32>, is_filled: bool) -> Result<Reserve> {
        memory.allocation.check("reserve", self.ready.backend.place(), self.reserve_bytes(), 16)?;
        Ok(Reserve {
            allocation: memory.allocation,
            layout: self.reserve_layout(),
            made_for: self.blueprint().summary(),
            is_filled,
        })
    }

    /// The history at the start of the rows, which is all zeros.
    pub fn history(&self) -> Result<History> {
        self.require(self.problem().is_streaming, "history", "streaming")?;
        let shape = HistoryShape::of(self.problem());
        Ok(History { allocation: Allocation::zeroed(&self.ready.backend, shape.bytes())?, shape })
    }

    /// Queues the transform of the filters into `reserve`.
    pub fn transform_filter(&self, stream: &mut Stream, weight: impl Input<W>, reserve: &mut Reserve) -> Result<()> {
        let (mut binder, problem) = (self.binder(stream, Some(reserve))?, self.problem());
        binder.bind("weight", Region::Weight, weight.spans()[0], problem.groups * problem.kernel_size)?;
        self.queue(Phase::Filter, &binder.regions, stream)?;
        reserve.is_filled = true;
        Ok(())
    }

    /// Queues the convolution of whole rows.
    pub fn forward(&self, stream: &mut Stream, inputs: ConvInputs<T, W>, y: impl Output<T>) -> Result<()> {
        if self.problem().is_streaming {
            return Err(Error::Missing { what: "history that `forward_chunk` takes" });
        }
        let mut binder = self.bind_inputs(stream, &inputs)?;
        binder.bind("output", Region::Output, y.spans()[0], self.problem().samples())?;
        self.queue_all(&[Phase::Forward], &inputs, &binder.regions, stream)
    }

    /// Queues the convolution of the chunk that follows `history`, and moves `history` on to the chunk's end.
    pub fn forward_chunk(
        &self,
        stream: &mut Stream,
        inputs: ConvInputs<T, W>,
        y: impl Output<T>,
        history: &mut History,
    ) -> Result<()> {
        self.require(self.problem().is_streaming, "history", "streaming")?;
        let (mut binder, shape) = (self.bind_inputs(stream, &inputs)?, HistoryShape::of(self.problem()));
        binder.bind("output", Region::Output, y.spans()[0], self.problem().samples())?;
        check_place("history", history.allocation.backend.place(), binder.place)?;
        if history.shape != shape {
            return Err(Error::WrongShape {
                what: "history",
                made_for: history.shape.to_string(),
                used_for: shape.to_string(),
            });
        }
        binder.regions[Region::History] = history.allocation.bounds();
        self.queue_all(&[Phase::Forward, Phase::History], &inputs, &binder.regions, stream)
    }

    /// Queues the gradients of a loss with respect to `inputs`, given `dy`, its gradient with respect to the output.
    pub fn backward(
        &self,
        stream: &mut Stream,
        inputs: ConvInputs<T, W>,
        dy: impl Input<T>,
        gradients: ConvGradients<T, W>,
    ) -> Result<()> {
        let problem = self.problem();
        self.require(problem.has_backward, "backward call", "with_backward")?;
        let mut binder = self.bind_inputs(stream, &inputs)?;
        binder.bind("output's gradient", Region::Gradient, dy.spans()[0], problem.samples())?;
        gradients.bind(&mut binder)?;
        let mut regions = binder.regions;
        // No kernel writes the gradient of a tap that reaches no output.
        let unwritten = [(Region::WeightGradient, problem.taps() < problem.kernel_size), (Region::SkipGradient, false)];
        for (region, is_unwritten) in unwritten {
            if let (address, bytes @ 1..) = regions[region]
                && (is_unwritten || problem.samples() == 0)
            {
                // SAFETY: the region is a checked array of this device, and the stream is this device's.
                unsafe { self.ready.backend.zero(address, bytes as usize, stream.raw)? };
            }
        }
        self.queue_all(&[Phase::Backward], &inputs, &regions, stream)?;
        if problem.has_post_gate {
            // The gate's gradient is the output with `dy` for a gate.
            (regions[Region::PostGate], regions[Region::Output]) =
                (regions[Region::Gradient], regions[Region::PostGradient]);
            self.queue(Phase::Forward, &regions, stream)?;
        }
        Ok(())
    }

    fn problem(&self) -> &Problem {
        &self.blueprint().problem
    }

    fn require(&self, is_planned: bool, what: &'static str, option: &'static str) -> Result<()> {
        is_planned.then_some(()).ok_or(Error::NotPlanned { what, option })
    }

    fn reserve_layout(&self) -> ReserveLayout {
        let Problem { batch, dim, len, groups, kernel_size, storage, .. } = *self.problem();
        ([batch, dim, len, groups, kernel_size], storage, self.blueprint().recipe.transform().cloned())
    }

    /// Checks the stream and the reserve, and shares out the workspace.
    fn binder(&self, stream: &Stream, reserve: Option<&Reserve>) -> Result<Binder<'_>> {
        let (blueprint, place) = (self.blueprint(), self.ready.backend.place());
        check_place("stream", stream.place(), place)?;
        let (mut regions, mut needed) = (Regions::with_tables(&self.ready.tables), 0);
        let (workspace, given) = stream.workspace.as_ref().map_or((0, 0), Allocation::bounds);
        for (region, bytes) in blueprint.schedule.workspace() {
            if region != Region::Spectra || reserve.is_none() {
                (regions[region], needed) = ((workspace + needed, bytes), needed + bytes);
            }
        }
        if let Some(reserve) = reserve {
            check_place("reserve", reserve.allocation.backend.place(), place)?;
            if reserve.layout != self.reserve_layout() {
                return Err(Error::WrongShape {
                    what: "reserve",
                    made_for: reserve.made_for.clone(),
                    used_for: blueprint.summary(),
                });
            }
            regions[Region::Spectra] = reserve.allocation.bounds();
        }
        if given < needed {
            return Err(Error::WorkspaceTooSmall { given, needed });
        }
        Ok(Binder { problem: self.problem(), place, regions })
    }

    fn bind_inputs(&self, stream: &Stream, inputs: &ConvInputs<T, W>) -> Result<Binder<'_>> {
        let mut binder = self.binder(stream, inputs.reserve)?;
        inputs.bind(&mut binder)?;
        if inputs.reserve.is_some_and(|reserve| !reserve.is_filled) { Err(Error::EmptyReserve) } else { Ok(binder) }
    }

    /// Queues `phases`, after the filters' transform unless a reserve has it.
    fn queue_all(
        &self,
        phases: &[Phase],
        inputs: &ConvInputs<T, W>,
        regions: &Regions,
        stream: &mut Stream,
    ) -> Result<()> {
        let filter = inputs.reserve.is_none().then_some(&Phase::Filter);
        filter.into_iter().chain(phases).try_for_each(|&phase| self.queue(phase, regions, stream))
    }

    /// `regions` must come from a [`Binder`] that has bound every array that the phase uses.
    fn queue(&self, wanted: Phase, regions: &Regions, stream: &mut Stream) -> Result<()> {
        let Ready { blueprint, backend, kernels, .. } = &*self.ready;
        for ((_, sequence), loaded) in
            blueprint.schedule.sequences.iter().zip(kernels).filter(|((phase, _), _)| *phase == wanted)
        {
            for first_job in (0..sequence.jobs).step_by(sequence.chunk as usize) {
                let count = sequence.chunk.min(sequence.jobs - first_job) as u32;
                let arguments =
                    Arguments { addresses: regions.addresses(), count, first_job, ..bytemuck::Zeroable::zeroed() };
                // SAFETY: the arrays are borrowed, of this device and long enough, and the borrows keep what is written
                // apart from the rest. The workspace is the stream's own. None is freed before its work is done.
                unsafe { loaded.launch(&**backend, &sequence.kernels, regions, arguments, stream.raw)? };
            }
        }
        Ok(())
    }
}

impl<T, W> fmt::Display for ConvPlan<T, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.ready.blueprint, f)
    }
}

impl<T, W> fmt::Debug for ConvPlan<T, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
