//! Plans, and the checks on each call.

use crate::blueprint::Blueprint;
use crate::buffer::sealed::Span;
use crate::buffer::{Input, Output};
use crate::device::Device;
use crate::element::Format;
use crate::error::{Error, Result};
use crate::executable::{Call, Executable};
use crate::planner::problem::{IN, OUT};
use crate::stream::{Stream, check_place};
use fft_common::{Form, LINE_BYTES, Parameters};
use std::{ffi::c_void, fmt, marker::PhantomData, sync::Arc};

const NAMES: [&str; 2] = ["input", "output"];

/// A transform that is ready to run. It never changes, so threads and streams can share it; clones are cheap.
///
/// ```
/// use ptxfft::{Complex32, Device, Fft};
///
/// let device = Device::auto()?;
/// let plan = Fft::forward(&[4, 1009]).plan(&device)?;
/// let input = device.upload(&vec![Complex32::ONE; plan.input_len()])?;
/// let mut output = device.zeros(plan.output_len())?;
/// let mut stream = plan.stream()?;
/// plan.execute(&mut stream, &input, &mut output)?;
/// assert!((output.to_vec()?[0].re - 1009.0).abs() < 1e-2);
/// # Ok::<(), ptxfft::Error>(())
/// ```
pub struct Plan<I, O> {
    pub(crate) executable: Arc<Executable>,
    formats: PhantomData<fn(I) -> O>,
}

/// The pointers of one call to [`Plan::execute_raw`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct RawCall {
    arrays: [[u64; 2]; 2],
    workspace: (u64, usize),
    stream: usize,
    parameters: Parameters,
}

impl RawCall {
    /// A call on the default stream with no workspace. Each pointer is to its array's lowest address.
    pub fn new(input: u64, output: u64) -> Self {
        Self { arrays: [[input, 0], [output, 0]], workspace: (0, 0), stream: 0, parameters: Parameters::default() }
    }

    /// The imaginary parts of a planar input.
    pub fn input_imaginary(mut self, address: u64) -> Self {
        self.arrays[IN][1] = address;
        self
    }

    /// The imaginary parts of a planar output.
    pub fn output_imaginary(mut self, address: u64) -> Self {
        self.arrays[OUT][1] = address;
        self
    }

    /// The workspace, aligned to 128 bytes.
    pub fn workspace(self, address: u64, bytes: usize) -> Self {
        Self { workspace: (address, bytes), ..self }
    }

    /// The `CUstream` or `cudaStream_t`.
    pub fn stream(self, stream: *mut c_void) -> Self {
        Self { stream: stream as usize, ..self }
    }
}

impl<I: Format, O: Format> Plan<I, O> {
    pub(crate) fn new(device: &Device, blueprint: Blueprint) -> Result<Self> {
        Executable::new(&device.backend, Arc::new(blueprint)).map(Self::of)
    }

    pub(crate) fn of(executable: Executable) -> Self {
        Self { executable: Arc::new(executable), formats: PhantomData }
    }

    /// What the plan does, as data.
    pub fn blueprint(&self) -> &Blueprint {
        &self.executable.blueprint
    }

    /// The shape of the result.
    pub fn output_shape(&self) -> &[usize] {
        self.blueprint().output_shape()
    }

    /// The elements that the input needs at least.
    pub fn input_len(&self) -> usize {
        self.blueprint().input_len()
    }

    /// The elements that the output needs at least.
    pub fn output_len(&self) -> usize {
        self.blueprint().output_len()
    }

    /// The workspace that one call needs.
    pub fn workspace_bytes(&self) -> usize {
        self.blueprint().workspace_bytes()
    }

    /// The device memory that the plan holds for its tables.
    pub fn retained_bytes(&self) -> usize {
        self.blueprint().retained_bytes()
    }

    /// A new stream with the workspace that this plan needs.
    pub fn stream(&self) -> Result<Stream> {
        Stream::with_workspace(&self.executable.backend, self.workspace_bytes())
    }

    /// Compiles the kernels for arrays that start at an odd multiple of their real type's size. Otherwise the first
    /// call with such an array does, and takes as long as planning.
    pub fn prepare_unaligned(&self) -> Result<()> {
        self.executable.narrow_kernels().map(drop)
    }

    /// Queues the transform on `stream`, without allocating or waiting. The input is never written.
    pub fn execute(&self, stream: &mut Stream, input: impl Input<I>, output: impl Output<O>) -> Result<()> {
        self.queue(stream, [input.spans(), output.spans()], Parameters::default())
    }

    /// Queues a transform that was described as [`in_place`](crate::Fft::in_place). `data` has the input's type and
    /// room for the output too; [`Slice::cast`](crate::Slice::cast) reads it as the output's.
    pub fn execute_in_place(&self, stream: &mut Stream, data: impl Output<I>) -> Result<()> {
        self.check_in_place()?;
        self.queue(stream, [data.spans(); 2], Parameters::default())
    }

    fn check_in_place(&self) -> Result<()> {
        match self.blueprint().resolved.request.in_place {
            true => Ok(()),
            false => Err(Error::InPlace { cause: "it was planned without `in_place`" }),
        }
    }

    pub(crate) fn queue(&self, stream: &mut Stream, arrays: [[Span; 2]; 2], parameters: Parameters) -> Result<()> {
        let (place, resolved) = (self.executable.backend.place(), &self.blueprint().resolved);
        check_place("stream", stream.place(), place)?;
        for (side, form) in [(IN, I::FORM), (OUT, O::FORM)] {
            for span in &arrays[side][..1 + usize::from(form == Form::Planar)] {
                span.check(NAMES[side], place, resolved.spans[side], resolved.request.element_bytes(side))?;
            }
        }
        let workspace = stream.workspace.as_ref().map_or((0, 0), |workspace| (workspace.address, workspace.bytes));
        let call = RawCall {
            arrays: arrays.map(|spans| spans.map(|span| span.address)),
            workspace,
            stream: stream.raw,
            parameters,
        };
        // SAFETY: the arrays are borrowed, of this device and long enough, and the borrows keep them apart. The
        // workspace is the stream's own. None is freed before the stream's work is done.
        unsafe { self.check_and_run(&call) }
    }

    /// Queues the transform on foreign pointers and a foreign stream. If the input and the output are the same, the
    /// plan must be [`in_place`](crate::Fft::in_place).
    ///
    /// # Safety
    ///
    /// The pointers must be to memory of the plan's device (host memory for the CPU device) with room for
    /// [`input_len`](Self::input_len) and [`output_len`](Self::output_len) elements and for the workspace. They must
    /// not otherwise overlap, and nothing else may write them, or read the output or workspace, until the work is
    /// done. The stream must belong to the device's primary context.
    pub unsafe fn execute_raw(&self, call: &RawCall) -> Result<()> {
        // SAFETY: the caller vouches for the call. Leaving its stream lets the plan be dropped before the work is done.
        unsafe {
            let outcome = self.check_and_run(call);
            self.executable.backend.leave_stream(call.stream, false);
            outcome
        }
    }

    /// # Safety
    ///
    /// As for [`execute_raw`](Self::execute_raw).
    unsafe fn check_and_run(&self, call: &RawCall) -> Result<()> {
        if self.blueprint().work.is_none() {
            return Ok(());
        }
        let check = |what: &'static str, address: u64, alignment: u64| match address != 0
            && address.is_multiple_of(alignment)
        {
            true => Ok(()),
            false => Err(Error::BadAddress { what, address, alignment }),
        };
        let mut arrays = call.arrays;
        for (side, form) in [(IN, I::FORM), (OUT, O::FORM)] {
            if form != Form::Planar {
                arrays[side][1] = arrays[side][0];
            }
            arrays[side].iter().try_for_each(|&address| check(NAMES[side], address, I::STORAGE.bytes().into()))?;
        }
        if arrays[IN][0] == arrays[OUT][0] {
            self.check_in_place()?;
        }
        let ((workspace, given), needed) = (call.workspace, self.workspace_bytes());
        if given < needed {
            return Err(Error::WorkspaceTooSmall { given: given as u64, needed: needed as u64 });
        }
        if needed > 0 {
            check("workspace", workspace, LINE_BYTES)?;
        }
        // SAFETY: alignment and the workspace's size are checked above, and the caller vouches for the rest.
        unsafe {
            self.executable.run(&Call {
                arrays,
                parameters: call.parameters,
                workspace,
                stream: call.stream,
                ..Call::default()
            })
        }
    }
}

impl<I, O> Clone for Plan<I, O> {
    fn clone(&self) -> Self {
        Self { executable: Arc::clone(&self.executable), formats: PhantomData }
    }
}

impl<I, O> fmt::Display for Plan<I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.executable.blueprint, f)
    }
}

impl<I, O> fmt::Debug for Plan<I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
