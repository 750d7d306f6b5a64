//! `ptxfft warm`.

use crate::described::Transform;
use crate::device::DeviceOption;
use crate::output::print;
use anyhow::{Context, Result, ensure};
use std::num::ParseIntError;

#[derive(clap::Args)]
pub struct Options {
    /// Inputs' shapes, such as 1009 64,400; for irfft, in bins
    #[arg(value_name = "SHAPE", value_parser = shape)]
    shapes: Vec<Shape>,
    #[command(flatten)]
    transform: Transform,
    #[command(flatten)]
    device: DeviceOption,
}

#[derive(Clone)]
struct Shape(Vec<usize>);

fn shape(text: &str) -> Result<Shape, ParseIntError> {
    text.split(',').map(str::parse).collect::<Result<_, _>>().map(Shape)
}

pub fn run(options: &Options) -> Result<()> {
    for Shape(shape) in &options.shapes {
        options.transform.of(shape).output_shape().with_context(|| format!("the shape {shape:?}"))?;
    }
    let device = options.device.open()?;
    ensure!(device.is_gpu(), "only a GPU has kernels to compile, and the device is {device}");
    device.warm()?;
    print("the general kernels are ready")?;
    for Shape(shape) in &options.shapes {
        options.transform.of(shape).warm(&device)?;
        print(format!("{shape:?} is ready"))?;
    }
    Ok(())
}
