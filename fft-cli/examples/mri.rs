//! Reconstructs an MRI slice from multi-coil Cartesian k-space: `cargo run --example mri -- KSPACE.npy OUT.png`.
//!
//! The input is centred complex64 of shape (coils, rows, columns). The image is the root sum of squares of each
//! coil's inverse 2D FFT, with both shifts folded into the transform.

use anyhow::{Context, Result, bail};
use ptxfft::{Complex32, Device, Fft};
use std::{env, fs::File, io::BufReader};

fn main() -> Result<()> {
    let [_, input, output] = &env::args().collect::<Vec<_>>()[..] else { bail!("usage: mri KSPACE.npy OUT.png") };
    let file = npyz::NpyFile::new(BufReader::new(File::open(input).with_context(|| format!("cannot read {input}"))?))?;
    let shape: Vec<_> = file.shape().iter().map(|&len| len as usize).collect();
    let strides: Vec<_> = file.strides().iter().map(|&stride| stride as isize).collect();
    let [_, rows, columns] = shape[..] else { bail!("the shape is {shape:?}, not (coils, rows, columns)") };

    let device = Device::auto()?;
    let fft = Fft::inverse(&shape).axes(&[1, 2]).input_strides(&strides).ifftshift_input().fftshift_output();
    let coils = fft.run(&device, &file.into_vec::<Complex32>()?)?;

    let level =
        |pixel: usize| coils.iter().skip(pixel).step_by(rows * columns).map(Complex32::norm_sqr).sum::<f32>().sqrt();
    let image: Vec<_> = (0..rows * columns).map(level).collect();
    let white = 0.7 * image.iter().copied().fold(0.0, f32::max);
    let mut writer = png::Encoder::new(File::create(output)?, columns.try_into()?, rows.try_into()?).write_header()?;
    writer.write_image_data(&image.iter().map(|level| (255.0 * level / white) as u8).collect::<Vec<_>>())?;
    writer.finish()?;
    println!("{output}: {columns} x {rows} pixels, from {device}");
    Ok(())
}
