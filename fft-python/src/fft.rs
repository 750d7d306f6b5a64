//! A transform from a strided array to a contiguous one.

use crate::array::Array;
use crate::call::{self, Graph, Queue};
use crate::{device::Device, error::Result};
use ptxfft::{Complex, Element, Fft, Norm, Scalar};
use pyo3::prelude::*;

type Run = Box<dyn Fn(Queue, Array, Array) -> ptxfft::Result<Option<Graph>> + Send + Sync>;

#[pyclass(frozen, module = "ptxfft._native")]
pub struct FftPlan {
    run: Run,
    #[pyo3(get)]
    workspace_bytes: usize,
    #[pyo3(get)]
    retained_bytes: usize,
}

#[derive(FromPyObject)]
struct Settings {
    kind: String,
    axes: Vec<isize>,
    lengths: Vec<usize>,
    norm: String,
}

fn plan<I: Element, O: Element>(
    fft: Fft<I, O>,
    device: &ptxfft::Device,
    strides: &[isize],
    settings: &Settings,
) -> Result<FftPlan> {
    let norm = match &settings.norm[..] {
        "ortho" => Norm::Ortho,
        "forward" => Norm::Forward,
        _ => Norm::Backward,
    };
    let (plan, device) = (
        fft.input_strides(strides).axes(&settings.axes).lengths(&settings.lengths).norm(norm).plan(device)?,
        device.clone(),
    );
    let (workspace_bytes, retained_bytes) = (plan.workspace_bytes(), plan.retained_bytes());
    let run = move |queue: Queue, input: Array, output: Array| {
        let (mut stream, mut room) = (call::stream(&device, queue, workspace_bytes)?, output.write(&device)?);
        plan.execute(&mut stream, &input.read(&device)?, &mut room)?;
        output.finish(&device, &stream, &room)?;
        call::graph(&stream)
    };
    Ok(FftPlan { run: Box::new(run), workspace_bytes, retained_bytes })
}

fn by_kind<T: Scalar>(
    device: &ptxfft::Device,
    shape: &[usize],
    strides: &[isize],
    settings: &Settings,
) -> Result<FftPlan> {
    match &settings.kind[..] {
        "fft" => plan(Fft::<Complex<T>, _>::forward(shape), device, strides, settings),
        "ifft" => plan(Fft::<Complex<T>, _>::inverse(shape), device, strides, settings),
        "rfft" => plan(Fft::<T, _>::real_forward(shape), device, strides, settings),
        _ => plan(Fft::<_, T>::real_inverse(shape), device, strides, settings),
    }
}

#[pymethods]
impl FftPlan {
    #[new]
    fn new(
        py: Python,
        device: &Device,
        is_double: bool,
        shape: Vec<usize>,
        strides: Vec<isize>,
        settings: Settings,
    ) -> Result<Self> {
        py.detach(|| if is_double { by_kind::<f64> } else { by_kind::<f32> }(&device.0, &shape, &strides, &settings))
    }

    /// Each plan's calls give the CUDA graph that they went into, if any.
    fn run(&self, py: Python, queue: Queue, input: Array, output: Array) -> Result<Option<Graph>> {
        Ok(py.detach(|| (self.run)(queue, input, output))?)
    }
}
