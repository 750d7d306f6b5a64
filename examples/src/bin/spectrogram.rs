//! A fused spectrogram whose transform was linked ahead of time: `spectrogram [SECONDS]`, of a rising tone at 16 kHz.

use anyhow::{Context, Result, ensure};
use ptxfft::module::{JitOptions, Launch, Module};
use ptxfft::{Device, rfft};
use spectrogram_kernel::{Arguments, FLOOR, SPECTROGRAM};
use std::{f32::consts::PI, time::Instant};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/spectrogram.ptx"));
const HOP: usize = 160;

fn main() -> Result<()> {
    let (device, seconds) =
        (Device::auto()?, std::env::args().nth(1).map_or(Ok(1), |text| text.parse::<u16>())?.max(1));
    let module = Module::load(&device, PTX, &JitOptions::new())?;
    let (kernel, traits) = (module.kernel(&SPECTROGRAM)?, module.transforms()[0].traits());

    let second: Vec<_> = (0..16_000).map(|time| (1e-4 * (time as f32).powi(2)).sin()).collect();
    let window: Vec<_> = (0..traits.size).map(|time| (PI * time as f32 / traits.size as f32).sin().powi(2)).collect();
    let (signal, weights) = (device.upload(&second.repeat(seconds.into()))?, device.upload(&window)?);
    let (frames, bins) = ((signal.len() - traits.size) / HOP + 1, traits.output_length);
    let levels = device.zeros::<f32>(frames * bins)?;

    let arguments =
        Arguments { signal: signal.array().cast(), window: weights.array().cast(), levels: levels.array(), hop: HOP };
    let (blocks, block) = (frames.div_ceil(traits.ffts_per_block) as u32, traits.block_dim.context("no block")?);
    let (launch, mut stream) =
        (Launch::new([blocks, 1, 1], block).shared_bytes(traits.shared_memory_size), device.stream()?);
    let mut time = |calls: u32| {
        let start = Instant::now();
        // SAFETY: the launch is as the traits say, the buffers outlive the wait, and each level has one writer.
        (0..calls).try_for_each(|_| unsafe { kernel.launch(&mut stream, &launch, &arguments) })?;
        stream.synchronize().map(|()| start.elapsed() / calls)
    };
    time(1)?;
    let each = time(if device.is_gpu() { 50 } else { 1 })?;

    for frame in [0, frames / 2, frames - 1] {
        let samples: Vec<_> =
            window.iter().zip(frame * HOP..).map(|(weight, time)| weight * second[time % 16_000]).collect();
        let (found, wanted) = (levels.slice(frame * bins..(frame + 1) * bins)?.to_vec()?, rfft(&device, &samples)?);
        let agrees = found
            .iter()
            .zip(wanted)
            .all(|(level, bin)| ((level / 2.0).exp() - (bin.norm_sqr() + FLOOR).sqrt()).abs() < 1e-3);
        ensure!(agrees, "frame {frame} differs from the library's transform");
    }
    println!("{frames} frames of {bins} bins in {each:.1?}, on {device}");
    Ok(())
}
