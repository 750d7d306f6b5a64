//! A non-uniform FFT of contiguous arrays. Its sorted points are in memory of the caller's, on the plan's device.

use crate::array::Array;
use crate::call::{self, Graph, Queue};
use crate::{device::Device, error::Result};
use ptxfft::{Error, Float, ModeOrder, Nufft};
use pyo3::prelude::*;

enum Call {
    SetPoints { coordinates: Array, is_double: bool },
    Execute { is_forward: bool, input: Array, output: Array },
}

type Run = Box<dyn Fn(Queue, Array, Call) -> ptxfft::Result<Option<Graph>> + Send + Sync>;

#[pyclass(frozen, module = "ptxfft._native")]
pub struct NufftPlan {
    run: Run,
    #[pyo3(get)]
    workspace_bytes: usize,
    #[pyo3(get)]
    points_bytes: usize,
    #[pyo3(get)]
    retained_bytes: usize,
    /// The one that it reaches.
    #[pyo3(get)]
    tolerance: f64,
}

#[derive(FromPyObject)]
struct Settings {
    is_double: bool,
    modes: Vec<usize>,
    batch: usize,
    tolerance: f64,
    flips_sign: bool,
    is_fft_order: bool,
    oversampling: Option<f64>,
    /// "raise", unless a tolerance that is out of reach becomes the best that there is.
    out_of_reach: String,
}

fn plan<T: Float>(device: &ptxfft::Device, settings: &Settings, count: usize) -> Result<NufftPlan> {
    let mut nufft = Nufft::<T>::new(&settings.modes, count).batch(settings.batch).tolerance(settings.tolerance);
    nufft = nufft.order(if settings.is_fft_order { ModeOrder::Fft } else { ModeOrder::Centred });
    nufft = settings
        .oversampling
        .into_iter()
        .fold(if settings.flips_sign { nufft.flip_sign() } else { nufft }, Nufft::oversampling);
    let mut tolerance = settings.tolerance;
    let plan = match nufft.plan(device) {
        Err(Error::Tolerance { best, .. }) if settings.out_of_reach != "raise" => {
            tolerance = best.parse().unwrap_or(tolerance);
            nufft.tolerance(tolerance).plan(device)?
        }
        plan => plan?,
    };
    let device = device.clone();
    let (workspace_bytes, points_bytes, retained_bytes) =
        (plan.workspace_bytes(), plan.blueprint().points_bytes(), plan.retained_bytes());
    let run = move |queue: Queue, memory: Array, call: Call| {
        let mut stream = call::stream(&device, queue, workspace_bytes)?;
        // SAFETY: the Python code executes only with memory that this plan has set.
        let mut points = unsafe { plan.points_in(memory.read(&device)?, matches!(call, Call::Execute { .. }))? };
        match call {
            Call::SetPoints { coordinates, is_double: true } => {
                plan.set_points(&mut stream, &coordinates.read::<f64>(&device)?, &mut points)?
            }
            Call::SetPoints { coordinates, .. } => {
                plan.set_points(&mut stream, &coordinates.read::<f32>(&device)?, &mut points)?
            }
            Call::Execute { is_forward, input, output } => {
                let (input, mut room) = (input.read(&device)?, output.write(&device)?);
                match is_forward {
                    true => plan.forward(&mut stream, &points, &input, &mut room)?,
                    false => plan.adjoint(&mut stream, &points, &input, &mut room)?,
                }
                output.finish(&device, &stream, &room)?;
            }
        }
        call::graph(&stream)
    };
    Ok(NufftPlan { run: Box::new(run), workspace_bytes, points_bytes, retained_bytes, tolerance })
}

#[pymethods]
impl NufftPlan {
    #[new]
    fn new(py: Python, device: &Device, settings: Settings, count: usize) -> Result<Self> {
        py.detach(|| if settings.is_double { plan::<f64> } else { plan::<f32> }(&device.0, &settings, count))
    }

    fn set_points(
        &self,
        py: Python,
        queue: Queue,
        points: Array,
        coordinates: Array,
        is_double: bool,
    ) -> Result<Option<Graph>> {
        Ok(py.detach(|| (self.run)(queue, points, Call::SetPoints { coordinates, is_double }))?)
    }

    fn execute(
        &self,
        py: Python,
        queue: Queue,
        points: Array,
        is_forward: bool,
        input: Array,
        output: Array,
    ) -> Result<Option<Graph>> {
        Ok(py.detach(|| (self.run)(queue, points, Call::Execute { is_forward, input, output }))?)
    }
}
