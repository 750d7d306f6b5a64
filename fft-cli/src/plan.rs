//! `ptxfft plan`.

use crate::device::DeviceOption;
use crate::output;
use crate::transform::{Kind, Settings};
use anyhow::Result;
use ptxfft::{Blueprint, Complex, Fft, Profile, Scalar, bf16, f16};
use std::path::PathBuf;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Dtype {
    F32,
    F64,
    F16,
    Bf16,
}

#[derive(clap::Args)]
pub struct Options {
    /// The input's shape, such as 1009 or 64,1009; for irfft, in bins
    #[arg(required = true, value_delimiter = ',')]
    shape: Vec<usize>,
    /// The transform
    #[arg(long, value_enum, default_value = "fft")]
    kind: Kind,
    /// The stored real type
    #[arg(long, value_enum, default_value = "f32")]
    dtype: Dtype,
    #[command(flatten)]
    settings: Settings,
    /// Plan for a typical GPU of this generation, such as 80, instead of the device
    #[arg(long, conflicts_with = "device")]
    sm: Option<u32>,
    /// Write the kernel's PTX here; further kernels go to FILE.2.ptx and so on
    #[arg(long, value_name = "FILE.ptx")]
    ptx: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceOption,
}

pub fn run(options: &Options) -> Result<()> {
    let profile = match options.sm {
        Some(sm) => Profile::for_sm(sm)?,
        None => *options.device.open()?.profile(),
    };
    let blueprint = match options.dtype {
        Dtype::F32 => blueprint::<f32>(options, &profile),
        Dtype::F64 => blueprint::<f64>(options, &profile),
        Dtype::F16 => blueprint::<f16>(options, &profile),
        Dtype::Bf16 => blueprint::<bf16>(options, &profile),
    }?;
    if let Some(path) = &options.ptx {
        for (index, ptx) in blueprint.ptx()?.iter().enumerate() {
            let path = if index == 0 { path.clone() } else { path.with_extension(format!("{}.ptx", index + 1)) };
            output::write_file(&path, |file| Ok(file.write_all(ptx.as_bytes())?))?;
        }
    }
    output::print(blueprint)
}

fn blueprint<T: Scalar>(options: &Options, profile: &Profile) -> ptxfft::Result<Blueprint> {
    let Options { shape, settings, .. } = options;
    match options.kind {
        Kind::Fft => settings.apply(Fft::<Complex<T>, _>::forward(shape)).blueprint(profile),
        Kind::Ifft => settings.apply(Fft::<Complex<T>, _>::inverse(shape)).blueprint(profile),
        Kind::Rfft => settings.apply(Fft::<T, _>::real_forward(shape)).blueprint(profile),
        Kind::Irfft => settings.apply(Fft::<_, T>::real_inverse(shape)).blueprint(profile),
    }
}
