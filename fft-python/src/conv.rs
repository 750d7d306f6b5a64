//! A causal convolution of contiguous arrays.

use crate::array::Array;
use crate::call::{self, Queue};
use crate::{device::Device, error::Result};
use ptxfft::{Buffer, Conv, ConvGradients, ConvInputs, Error, Scalar};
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
    run: Box<dyn Fn(Call) -> ptxfft::Result<bool> + Send + Sync>,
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
    x: [usize; 3],
    weight: [usize; 2],
    /// Whether it has each gate and the skip term.
    extras: [bool; 3],
    trains: bool,
}

fn plan<T: Scalar>(device: &ptxfft::Device, settings: &Settings) -> Result<ConvPlan> {
    let mut conv = Conv::<T>::new(settings.x, settings.weight).groups(settings.weight[0]);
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

fn buffers<T: Scalar>(
    arrays: Arguments,
    open: impl Fn(Array) -> ptxfft::Result<Buffer<T>>,
) -> ptxfft::Result<[Option<Buffer<T>>; 5]> {
    let [x, weight, pre, post, skip] = arrays.map(|array| array.map(&open).transpose());
    Ok([x?, weight?, pre?, post?, skip?])
}

fn run<T: Scalar>(plan: &ptxfft::ConvPlan<T>, device: &ptxfft::Device, call: Call) -> ptxfft::Result<bool> {
    let missing = || Error::Internal("a convolution lacks its signal or its weight".into());
    let (mut stream, held) = (
        call::stream(device, call.queue, plan.workspace_bytes())?,
        buffers(call.inputs, |array| array.read::<T>(device))?,
    );
    let [Some(x), Some(weight), pre, post, skip] = &held else { return Err(missing()) };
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
        let mut rooms = buffers(arrays, |array| array.write::<T>(device))?;
        let [Some(x), Some(weight), pre, post, skip] = &mut rooms else { return Err(missing()) };
        let mut gradients = pre.iter_mut().fold(ConvGradients::new(x, weight), ConvGradients::pre_gate);
        gradients = post.iter_mut().fold(gradients, ConvGradients::post_gate);
        gradients = skip.iter_mut().fold(gradients, ConvGradients::skip);
        plan.backward(&mut stream, inputs, &call.y.read(device)?, gradients)?;
        arrays.iter().flatten().zip(rooms.iter().flatten()).try_for_each(|(array, room)| array.finish(device, room))?;
    } else {
        let mut room = call.y.write(device)?;
        plan.forward(&mut stream, inputs, &mut room)?;
        call.y.finish(device, &room)?;
    }
    stream.is_capturing()
}

#[pymethods]
impl ConvPlan {
    #[new]
    fn new(py: Python, device: &Device, settings: Settings) -> Result<Self> {
        let plan = match &settings.dtype[..] {
            "float64" => plan::<f64>,
            "float16" => plan::<ptxfft::f16>,
            "bfloat16" => plan::<ptxfft::bf16>,
            _ => plan::<f32>,
        };
        py.detach(|| plan(&device.0, &settings))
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
    ) -> Result<bool> {
        Ok(py.detach(|| (self.run)(Call { queue, inputs, reserve, y, gradients }))?)
    }
}
