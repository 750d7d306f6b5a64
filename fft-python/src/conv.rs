//! A causal convolution of contiguous arrays.

use crate::array::Array;
use crate::call::{self, Graph, Queue};
use crate::{device::Device, error::Result};
use ptxfft::{Buffer, Conv, ConvGradients, ConvInputs, Error, Scalar, Stream, bf16, f16};
use pyo3::prelude::*;

/// `x`, the weight, the two gates and the skip term; or the gradient of each.
type Arguments = [Option<Array>; 5];

/// A call writes `y`; or reads `dy` and writes the gradients.
struct Call {
    queue: Queue,
    inputs: Arguments,
    reserve: Option<Array>,
    y: Array,
    gradients: Option<Arguments>,
}

#[pyclass(frozen, module = "ptxfft._native")]
pub struct ConvPlan {
    run: Box<dyn Fn(Call) -> ptxfft::Result<Option<Graph>> + Send + Sync>,
    #[pyo3(get)]
    workspace_bytes: usize,
    #[pyo3(get)]
    workspace_bytes_with_reserve: usize,
    #[pyo3(get)]
    reserve_bytes: usize,
    #[pyo3(get)]
    retained_bytes: usize,
}

#[derive(FromPyObject)]
struct Settings {
    dtype: String,
    has_f32_filters: bool,
    x: [usize; 3],
    weight: [usize; 2],
    /// Whether it has each gate and the skip term.
    extras: [bool; 3],
    trains: bool,
}

fn new<T: Scalar>(settings: &Settings) -> Conv<T> {
    Conv::new(settings.x, settings.weight).groups(settings.weight[0])
}

fn plan<T: Scalar, W: Scalar>(mut conv: Conv<T, W>, device: &ptxfft::Device, settings: &Settings) -> Result<ConvPlan> {
    let [pre, post, skip] = settings.extras;
    for (is_wanted, option) in [pre, post, skip, settings.trains].into_iter().zip([
        Conv::pre_gate,
        Conv::post_gate,
        Conv::skip,
        Conv::with_backward,
    ]) {
        conv = if is_wanted { option(conv) } else { conv };
    }
    let (plan, device) = (conv.plan(device)?, device.clone());
    Ok(ConvPlan {
        workspace_bytes: plan.workspace_bytes(),
        workspace_bytes_with_reserve: plan.blueprint().workspace_bytes_with_reserve(),
        reserve_bytes: plan.reserve_bytes(),
        retained_bytes: plan.retained_bytes(),
        run: Box::new(move |call| run(&plan, &device, call)),
    })
}

/// The same as [`Arguments`], on the device.
struct Buffers<T, W> {
    x: Buffer<T>,
    weight: Buffer<W>,
    pre: Option<Buffer<T>>,
    post: Option<Buffer<T>>,
    skip: Option<Buffer<W>>,
}

type Open<E> = fn(Array, &ptxfft::Device) -> ptxfft::Result<Buffer<E>>;

impl<T: Scalar, W: Scalar> Buffers<T, W> {
    fn new(arrays: Arguments, device: &ptxfft::Device, signal: Open<T>, filter: Open<W>) -> ptxfft::Result<Self> {
        let [Some(x), Some(weight), pre, post, skip] = arrays else {
            return Err(Error::Internal("a convolution lacks its signal or its weight".into()));
        };
        Ok(Self {
            x: signal(x, device)?,
            weight: filter(weight, device)?,
            pre: pre.map(|array| signal(array, device)).transpose()?,
            post: post.map(|array| signal(array, device)).transpose()?,
            skip: skip.map(|array| filter(array, device)).transpose()?,
        })
    }

    fn finish(
        &self,
        [x, weight, pre, post, skip]: Arguments,
        device: &ptxfft::Device,
        stream: &Stream,
    ) -> ptxfft::Result<()> {
        for (array, room) in
            [x.zip(Some(&self.x)), pre.zip(self.pre.as_ref()), post.zip(self.post.as_ref())].into_iter().flatten()
        {
            array.finish(device, stream, room)?;
        }
        [weight.zip(Some(&self.weight)), skip.zip(self.skip.as_ref())]
            .into_iter()
            .flatten()
            .try_for_each(|(array, room)| array.finish(device, stream, room))
    }
}

fn run<T: Scalar, W: Scalar>(
    plan: &ptxfft::ConvPlan<T, W>,
    device: &ptxfft::Device,
    call: Call,
) -> ptxfft::Result<Option<Graph>> {
    let workspace_bytes =
        if call.reserve.is_some() { plan.blueprint().workspace_bytes_with_reserve() } else { plan.workspace_bytes() };
    let mut stream = call::stream(device, call.queue, workspace_bytes)?;
    let Buffers { x, weight, pre, post, skip } = &Buffers::new(call.inputs, device, Array::read, Array::read)?;
    let mut reserve =
        call.reserve.map(|memory| plan.reserve_in(memory.read(device)?, call.gradients.is_some())).transpose()?;
    if let (Some(reserve), None) = (&mut reserve, call.gradients) {
        plan.transform_filter(&mut stream, weight, reserve)?;
    }
    let mut inputs = reserve.iter().fold(ConvInputs::new(x, weight), ConvInputs::reserve);
    inputs = pre.iter().fold(inputs, ConvInputs::pre_gate);
    inputs = post.iter().fold(inputs, ConvInputs::post_gate);
    inputs = skip.iter().fold(inputs, ConvInputs::skip);
    if let Some(arrays) = call.gradients {
        let mut rooms = Buffers::new(arrays, device, Array::write, Array::write)?;
        let Buffers { x, weight, pre, post, skip } = &mut rooms;
        let mut gradients = pre.iter_mut().fold(ConvGradients::new(x, weight), ConvGradients::pre_gate);
        gradients = post.iter_mut().fold(gradients, ConvGradients::post_gate);
        gradients = skip.iter_mut().fold(gradients, ConvGradients::skip);
        plan.backward(&mut stream, inputs, &call.y.read(device)?, gradients)?;
        rooms.finish(arrays, device, &stream)?;
    } else {
        let mut room = call.y.write(device)?;
        plan.forward(&mut stream, inputs, &mut room)?;
        call.y.finish(device, &stream, &room)?;
    }
    call::graph(&stream)
}

#[pymethods]
impl ConvPlan {
    #[new]
    fn new(py: Python, device: &Device, settings: Settings) -> Result<Self> {
        let (device, settings) = (&device.0, &settings);
        py.detach(|| match (&settings.dtype[..], settings.has_f32_filters) {
            ("float64", _) => plan(new::<f64>(settings), device, settings),
            ("float16", false) => plan(new::<f16>(settings), device, settings),
            ("float16", true) => plan(new::<f16>(settings).f32_filters(), device, settings),
            ("bfloat16", false) => plan(new::<bf16>(settings), device, settings),
            ("bfloat16", true) => plan(new::<bf16>(settings).f32_filters(), device, settings),
            _ => plan(new::<f32>(settings), device, settings),
        })
    }

    /// A reserve must be on the plan's device. Going forward it is filled, and going backward it is read.
    fn run(
        &self,
        py: Python,
        queue: Queue,
        inputs: Arguments,
        reserve: Option<Array>,
        y: Array,
        gradients: Option<Arguments>,
    ) -> Result<Option<Graph>> {
        Ok(py.detach(|| (self.run)(Call { queue, inputs, reserve, y, gradients }))?)
    }
}
