//! One compiled kernel, with its length chosen at run time: `any_length [LENGTH]`. A prime takes Bluestein's algorithm.

use anyhow::{Context, Result, ensure};
use plain_kernel::{Arguments, SINGLE};
use ptxfft::catalogue::{Precision, Query, link};
use ptxfft::module::{JitOptions, Launch, Module};
use ptxfft::{Complex32, Device, fft};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/plain.ptx"));

fn main() -> Result<()> {
    let (device, size) = (Device::auto()?, std::env::args().nth(1).map_or(Ok(1009), |text| text.parse())?);
    let sm = device.profile().sm();
    let entry =
        Query::new(size, sm).ffts_per_block(1).query().with_context(|| format!("no block holds {size} points"))?;
    let (traits, workspace) = (entry.traits(), entry.create_workspace(&device)?);
    // The crate's kernels in `f64` are not launched here, but their slot needs something.
    let spare = Query::new(1, sm).precision(Precision::F64).query().context("no transform of one point")?;
    let module = Module::load(&device, &link(PTX, &[entry, spare])?, &JitOptions::new())?;

    let signal: Vec<_> = (0..size).map(|time| Complex32::cis((time * time % 97) as f32)).collect();
    let (input, output) = (device.upload(&signal)?, device.zeros::<Complex32>(size)?);
    let arguments = Arguments {
        input: input.array().cast(),
        output: output.array().cast(),
        workspace: workspace.handle(),
        real_sides: 0,
    };
    let launch = Launch::new([1; 3], traits.block_dim.context("no block")?).shared_bytes(traits.shared_memory_size);
    // SAFETY: the launch is as the traits say, the buffers outlive the copy back, and each element has one thread.
    unsafe { module.kernel(&SINGLE)?.launch(&mut device.stream()?, &launch, &arguments)? };

    let error: f32 =
        output.to_vec()?.iter().zip(fft(&device, &signal)?).map(|(found, wanted)| (found - wanted).norm_sqr()).sum();
    let error = error.sqrt() / size as f32;
    ensure!(error < 1e-6, "the spectrum is off by {error:e}");
    println!(
        "{size} points, {:?} at {}, within {error:.1e} of the library's, on {device}",
        traits.algorithm, traits.execution_size
    );
    Ok(())
}
