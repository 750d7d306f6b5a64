//! Convolutions that are ready to run.

use super::kept::{HistoryShape, ReserveLayout};
use super::{ConvBlueprint, ConvGradients, ConvInputs, History, Reserve};
use crate::backend::{Allocation, check_device};
use crate::conv_path::ConvPath;
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::runtime::buffer::sealed::{Span, whole};
use crate::runtime::buffer::{Buffer, Input, Output};
use crate::runtime::device::Device;
use crate::runtime::executable::Executable;
use crate::runtime::executor::MOST_ARRAYS;
use crate::runtime::stream::Stream;
use fft_planner::conv::{BACKWARD, BACKWARD_FROM_RESERVE, FILTER, FORWARD, FORWARD_FROM_RESERVE, Problem};
use fft_planner::schedule::Call;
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
    blueprint: Arc<ConvBlueprint>,
    pub(super) executable: Arc<Executable>,
    scalar: PhantomData<fn(T, W)>,
}

impl<T, W> ConvPlan<T, W> {
    /// One that is not yet loaded.
    pub(super) fn new(device: &Device, blueprint: ConvBlueprint) -> Self {
        Self::accompanied(device, blueprint, &[])
    }

    /// The same, with the calls of another plan to compile beside its own.
    pub(super) fn accompanied(device: &Device, blueprint: ConvBlueprint, others: &[Call]) -> Self {
        let executable = Arc::new(Executable::new(device, Arc::clone(&blueprint.schedule), None).accompanied(others));
        Self { blueprint: Arc::new(blueprint), executable, scalar: PhantomData }
    }

    pub(super) fn prepared(self) -> Result<Self> {
        let calls: Vec<_> = self.blueprint.schedule.calls.iter().map(|call| call.name).collect();
        self.executable.prepare(&calls).map(|()| self)
    }

    pub(super) fn retyped<U, V>(self) -> ConvPlan<U, V> {
        ConvPlan { blueprint: self.blueprint, executable: self.executable, scalar: PhantomData }
    }

    #[doc(hidden)]
    pub fn untyped(&self) -> &Arc<Executable> {
        &self.executable
    }

    /// Plans of one convolution can share a reserve if they agree in this.
    #[doc(hidden)]
    pub fn reserve_form(&self) -> String {
        format!("{:?}", self.blueprint.plan.recipe.transform())
    }

    /// What the plan does, as data.
    pub fn blueprint(&self) -> &ConvBlueprint {
        &self.blueprint
    }

    /// The path that it takes.
    pub fn path(&self) -> ConvPath {
        self.blueprint().path()
    }

    /// The workspace that a call needs. One with a reserve may need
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
        self.executable.stream()
    }
}

impl<T: Scalar, W: Scalar> ConvPlan<T, W> {
    /// Room for the filters' spectra.
    pub fn reserve(&self) -> Result<Reserve> {
        self.reserve_in(Buffer::new(Allocation::new(self.executable.backend(), self.reserve_bytes())?), false)
    }

    /// A reserve in the caller's memory, aligned to 16 bytes. With `is_filled`, it is taken to hold what
    /// [`transform_filter`](Self::transform_filter) of an equal plan left there.
    pub fn reserve_in(&self, memory: Buffer<f32>, is_filled: bool) -> Result<Reserve> {
        memory.allocation.check("reserve", self.executable.backend().id(), self.reserve_bytes(), 16)?;
        Ok(Reserve {
            allocation: memory.allocation,
            layout: self.reserve_layout(),
            made_for: self.blueprint.plan.summary(),
            is_filled,
        })
    }

    /// The history at the start of the rows, which is all zeros.
    pub fn history(&self) -> Result<History> {
        self.require(self.problem().is_streaming, "history", "streaming")?;
        let shape = HistoryShape::of(self.problem());
        Ok(History { allocation: Allocation::zeroed(self.executable.backend(), shape.bytes())?, shape })
    }

    /// Queues the transform of the filters into `reserve`.
    pub fn transform_filter(&self, stream: &mut Stream, weight: impl Input<W>, reserve: &mut Reserve) -> Result<()> {
        self.check_reserve(reserve)?;
        // SAFETY: both arrays are borrowed, and neither is freed before the stream's work is done.
        unsafe { self.executable.queue(stream, FILTER, &[whole(weight), Span::of(&reserve.allocation)])? };
        reserve.is_filled = true;
        Ok(())
    }

    /// Queues the convolution of whole rows.
    pub fn forward(&self, stream: &mut Stream, inputs: ConvInputs<T, W>, y: impl Output<T>) -> Result<()> {
        self.check_whole_rows()?;
        self.queue(stream, [FORWARD, FORWARD_FROM_RESERVE], inputs, &[whole(y)])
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
        let shape = HistoryShape::of(self.problem());
        if history.shape != shape {
            return Err(Error::WrongShape {
                what: "history",
                made_for: history.shape.to_string(),
                used_for: shape.to_string(),
            });
        }
        self.queue(stream, [FORWARD, FORWARD_FROM_RESERVE], inputs, &[whole(y), Span::of(&history.allocation)])
    }

    /// Queues the gradients of a loss with respect to `inputs`, given `dy`, its gradient with respect to the output.
    pub fn backward(
        &self,
        stream: &mut Stream,
        inputs: ConvInputs<T, W>,
        dy: impl Input<T>,
        gradients: ConvGradients<T, W>,
    ) -> Result<()> {
        self.require(self.problem().has_backward, "backward call", "with_backward")?;
        let [dx, dweight, dpre, dpost, dskip, dbias] = gradients.arguments;
        self.queue(
            stream,
            [BACKWARD, BACKWARD_FROM_RESERVE],
            inputs,
            &[whole(dy), dx, dweight, dpre, dpost, dskip, dbias],
        )
    }

    pub(super) fn check_whole_rows(&self) -> Result<()> {
        match self.problem().is_streaming {
            true => Err(Error::Missing { what: "history that `forward_chunk` takes" }),
            false => Ok(()),
        }
    }

    fn problem(&self) -> &Problem {
        &self.blueprint.plan.problem
    }

    fn require(&self, is_planned: bool, what: &'static str, option: &'static str) -> Result<()> {
        is_planned.then_some(()).ok_or(Error::NotPlanned { what, option })
    }

    fn reserve_layout(&self) -> ReserveLayout {
        let Problem { batch, dim, len, groups, kernel_size, storage, .. } = *self.problem();
        (
            [batch, dim, len, groups, kernel_size, self.problem().taps()],
            storage,
            self.blueprint.plan.recipe.transform().cloned(),
        )
    }

    fn check_reserve(&self, reserve: &Reserve) -> Result<()> {
        check_device("reserve", reserve.allocation.backend.id(), self.executable.backend().id())?;
        if reserve.layout == self.reserve_layout() {
            return Ok(());
        }
        Err(Error::WrongShape {
            what: "reserve",
            made_for: reserve.made_for.clone(),
            used_for: self.blueprint.plan.summary(),
        })
    }

    /// Queues the first call, or with a reserve the second, on the inputs and then the `rest` of its arrays.
    fn queue(
        &self,
        stream: &mut Stream,
        calls: [&str; 2],
        inputs: ConvInputs<T, W>,
        rest: &[Option<Span>],
    ) -> Result<()> {
        let mut arrays = [None; MOST_ARRAYS];
        arrays[..6].copy_from_slice(&inputs.arguments);
        arrays[6] = inputs.offsets.and_then(|offsets| Span::of(&offsets.0));
        arrays[8..][..rest.len()].copy_from_slice(rest);
        if let Some(reserve) = inputs.reserve {
            self.check_reserve(reserve)?;
            arrays[7] = Some(Span::of(&reserve.allocation).filter(|_| reserve.is_filled).ok_or(Error::EmptyReserve)?);
        }
        // SAFETY: the arrays are borrowed, and the borrows keep what is written apart from the rest. None is freed
        // before the stream's work is done.
        unsafe { self.executable.queue(stream, calls[usize::from(inputs.reserve.is_some())], &arrays) }
    }
}

impl<T, W> fmt::Display for ConvPlan<T, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.blueprint, f)
    }
}

impl<T, W> fmt::Debug for ConvPlan<T, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}
