//! A radio source's dirty image: `cargo run --example dirty_image -- VISIBILITIES.csv OUT.png`.
//!
//! The file is laid out like the Event Horizon Telescope's. Its fourth to seventh columns are u and v in wavelengths,
//! the amplitude, and the phase in degrees.

mod common;

use anyhow::{Context, Result, bail};
use ptxfft::{Complex32, Device, Nufft, Units};

const SIDE: usize = 128;
/// Two microarcseconds, in radians.
const PIXEL: f64 = 2e-6 / 3600.0 * std::f64::consts::PI / 180.0;

fn main() -> Result<()> {
    let [_, input, output] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: dirty_image VISIBILITIES.csv OUT.png")
    };
    let (mut points, mut visibilities) = (Vec::new(), Vec::new());
    let text = std::fs::read_to_string(input).with_context(|| format!("cannot read {input}"))?;
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let fields: Result<Vec<f64>, _> = line.split(',').skip(3).take(4).map(str::parse).collect();
        let Ok(&[u, v, amplitude, phase]) = fields.as_deref() else { bail!("this is no visibility: {line}") };
        points.extend([v * PIXEL, u * PIXEL]);
        visibilities.push(Complex32::from_polar(amplitude as f32, phase.to_radians() as f32));
    }

    let device = Device::auto()?;
    let nufft = Nufft::new(&[SIDE, SIDE], visibilities.len()).units(Units::CyclesPerSample).tolerance(1e-5);
    // The sky is real, so each baseline's mirror image adds the conjugate: that leaves the real part.
    let sky: Vec<_> = nufft.adjoint(&device, &points, &visibilities)?.iter().map(|pixel| pixel.re).collect();
    common::write_png(output, SIDE, &sky, 1.0)?;
    println!("{output}: {} visibilities, from {device}", visibilities.len());
    Ok(())
}
