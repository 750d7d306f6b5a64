//! Reconstructs an MRI slice from multi-coil Cartesian k-space: `cargo run --example mri -- KSPACE.npy OUT.png`.
//!
//! The image is the root sum of squares of each coil's centred inverse 2D FFT.

mod common;

use anyhow::{Result, bail};
use ptxfft::Device;

fn main() -> Result<()> {
    let [_, input, output] = &std::env::args().collect::<Vec<_>>()[..] else { bail!("usage: mri KSPACE.npy OUT.png") };
    let device = Device::auto()?;
    let ([_, rows, columns], coils) = common::coil_images(&device, input)?;
    common::write_png(output, columns, &common::combine(&coils, rows * columns), 0.7)?;
    println!("{output}: {columns} x {rows} pixels, from {device}");
    Ok(())
}
