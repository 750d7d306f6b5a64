//! `ptxfft conv`.

use crate::array::{Array, Values};
use crate::device::DeviceOption;
use crate::{npy, output, wav};
use anyhow::{Context, Result, ensure};
use ptxfft::{Conv, ConvPath, Scalar, f16};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Way {
    Direct,
    Medium,
    Long,
}

#[derive(clap::Args)]
pub struct Options {
    /// The signal: a WAV file, or a .npy of (seq_len), (dim, seq_len) or (batch, dim, seq_len)
    x: PathBuf,
    /// The filters: a WAV file, or a .npy of (dim, kernel_size), or of (kernel_size) for every channel alike
    weight: PathBuf,
    /// The file to write: WAV if its name ends in .wav, else .npy
    #[arg(short, long, value_name = "Y")]
    output: PathBuf,
    /// The weight has this many filters, each for an equal run of channels
    #[arg(long)]
    groups: Option<usize>,
    /// How to compute it [default: the fastest]
    #[arg(long, value_enum)]
    path: Option<Way>,
    #[command(flatten)]
    device: DeviceOption,
}

pub fn run(options: &Options) -> Result<()> {
    output::check_name(&options.output, "a convolution", &["npy", "wav"])?;
    let (x, weight) = (Array::read(&options.x)?, Array::read(&options.weight)?);
    if let Some((signal, filter)) = x.sample_rate.zip(weight.sample_rate) {
        ensure!(
            signal == filter,
            "the signal is sampled at {signal} Hz and the filter at {filter} Hz; resample one of them"
        );
    }
    let is_wav = output::has_ending(&options.output, "wav");
    let rate = is_wav
        .then(|| x.sample_rate.context("a WAV output takes its sample rate from the signal, which is not a WAV file"));
    let (rate, path) = (rate.transpose()?, &options.output);
    if matches!(x.values, Values::F64(_)) {
        let y = options.convolve(&x, &weight, |value| value)?;
        return output::write_file(path, |file| npy::write(file, &x.shape, y));
    }
    let y = options.convolve(&x, &weight, |value| value as f32)?;
    output::write_file(path, |file| match rate {
        Some(rate) => wav::write(file, &x.shape, rate, &y),
        None if x.is_half => npy::write(file, &x.shape, y.into_iter().map(f16::from_f32).collect()),
        None => npy::write(file, &x.shape, y),
    })
}

/// An array's shape, with ones put before it up to the rank `N`.
fn shape<const N: usize>(array: &Array, path: &Path) -> Result<[usize; N]> {
    let rank = array.shape.len();
    ensure!((1..=N).contains(&rank), "{} has {rank} dimensions, and needs 1 to {N}", path.display());
    Ok(std::array::from_fn(|axis| (axis + rank).checked_sub(N).map_or(1, |axis| array.shape[axis])))
}

impl Options {
    fn convolve<T: Scalar>(&self, x: &Array, weight: &Array, narrow: fn(f64) -> T) -> Result<Vec<T>> {
        let mut conv = Conv::new(shape(x, &self.x)?, shape(weight, &self.weight)?);
        if let Some(groups) = self.groups.or((weight.shape.len() == 1).then_some(1)) {
            conv = conv.groups(groups);
        }
        if let Some(way) = self.path {
            conv = conv.path(match way {
                Way::Direct => ConvPath::Direct,
                Way::Medium => ConvPath::Medium,
                Way::Long => ConvPath::Long,
            });
        }
        let (x, weight) = (x.reals(&self.x, narrow)?, weight.reals(&self.weight, narrow)?);
        let device = self.device.open()?;
        eprintln!("path: {}", conv.blueprint(device.profile())?.path());
        Ok(conv.run(&device, &x, &weight)?)
    }
}
