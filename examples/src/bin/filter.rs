//! A fused filter that takes one of two tones out of each row.

use anyhow::{Context, Result, ensure};
use filter_kernel::{Arguments, FILTER};
use ptxfft::catalogue::{Direction, Query, link};
use ptxfft::module::{JitOptions, Launch, Module};
use ptxfft::{Complex32, Device};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/filter.ptx"));
const SIZE: usize = 1024;
const ROWS: usize = 7;

fn main() -> Result<()> {
    let device = Device::auto()?;
    // With equal elements per thread, the inverse takes the values where the forward transform leaves them.
    let query = Query::new(SIZE, device.profile().sm()).elements_per_thread(16).ffts_per_block(2);
    let forward = query.query().context("no such transform")?;
    let (traits, inverse) = (forward.traits(), query.direction(Direction::Inverse).query().context("no inverse")?);
    let kernel = Module::load(&device, &link(PTX, &[forward, inverse])?, &JitOptions::new())?.kernel(&FILTER)?;

    let tone =
        |bin: usize, time: usize| Complex32::cis(std::f32::consts::TAU * (bin * time % SIZE) as f32 / SIZE as f32);
    let rows: Vec<_> = (0..ROWS * SIZE).map(|index| tone(index / SIZE, index) + tone(300, index)).collect();
    let response: Vec<_> = (0..SIZE).map(|bin| Complex32::from(f32::from(bin < 100))).collect();
    let (rows, response, mut stream) = (device.upload(&rows)?, device.upload(&response)?, device.stream()?);
    let launch = Launch::new([ROWS.div_ceil(2) as u32, 1, 1], traits.block_dim.context("no block")?);
    let arguments = Arguments { rows: rows.array(), response: response.array() };
    // SAFETY: the launch is as the traits say, the buffers outlive the copy back, and each element has one thread.
    unsafe { kernel.launch(&mut stream, &launch.shared_bytes(traits.shared_memory_size), &arguments)? };

    let errors =
        rows.to_vec()?.into_iter().enumerate().map(|(index, value)| (value - tone(index / SIZE, index)).norm_sqr());
    let error = (errors.sum::<f32>() / rows.len() as f32).sqrt();
    ensure!(error < 1e-6, "the low tones are off by {error:e}");
    println!("the low tones are left to within {error:.1e}, on {device}");
    Ok(())
}
