//! `ptxfft fft`, `ifft`, `rfft` and `irfft`.

use crate::array::{Array, Values};
use crate::device::DeviceOption;
use crate::{npy, output};
use anyhow::{Result, bail};
use npyz::AutoSerialize;
use ptxfft::{Complex, Element, Fft, Format, Scalar};
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    #[value(alias = "c2c")]
    Fft,
    Ifft,
    #[value(alias = "r2c")]
    Rfft,
    #[value(alias = "c2r")]
    Irfft,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Norm {
    Backward,
    Ortho,
    Forward,
}

#[derive(clap::Args)]
pub struct Options {
    /// A .npy or WAV file
    input: PathBuf,
    /// The .npy file to write
    #[arg(short, long, value_name = "OUT.npy")]
    output: PathBuf,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    device: DeviceOption,
}

/// The arguments of `numpy.fft.fftn`.
#[derive(clap::Args)]
pub struct Settings {
    /// The length on each axis; the input is cut or padded with zeros to fit
    #[arg(short = 'n', value_name = "N", value_delimiter = ',')]
    lengths: Vec<usize>,
    /// The axes to transform, negative from the end [default: the last, or as many as -n has lengths]
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true)]
    axes: Vec<isize>,
    /// Which direction is divided by n
    #[arg(long, value_enum, default_value = "backward")]
    norm: Norm,
}

impl Settings {
    pub fn apply<I: Format, O: Format>(&self, fft: Fft<I, O>) -> Fft<I, O> {
        let last: Vec<_> = (-(self.lengths.len().max(1) as isize)..0).collect();
        let fft = fft.axes(if self.axes.is_empty() { &last } else { &self.axes }).norm(match self.norm {
            Norm::Backward => ptxfft::Norm::Backward,
            Norm::Ortho => ptxfft::Norm::Ortho,
            Norm::Forward => ptxfft::Norm::Forward,
        });
        if self.lengths.is_empty() { fft } else { fft.lengths(&self.lengths) }
    }
}

pub fn run(kind: Kind, options: &Options) -> Result<()> {
    let array = Array::read(&options.input)?;
    let job = Job { kind, options, array: &array };
    match &array.values {
        Values::F32(values) => job.real(values),
        Values::F64(values) => job.real(values),
        Values::C32(values) => job.complex(values),
        Values::C64(values) => job.complex(values),
    }
}

struct Job<'a> {
    kind: Kind,
    options: &'a Options,
    array: &'a Array,
}

impl Job<'_> {
    fn real<T: Scalar + AutoSerialize + Default>(&self, values: &[T]) -> Result<()>
    where
        Complex<T>: AutoSerialize,
    {
        match self.kind {
            Kind::Rfft => self.finish(Fft::real_forward(&self.array.shape), values),
            _ => self.complex(&values.iter().map(|&re| Complex::new(re, T::default())).collect::<Vec<_>>()),
        }
    }

    fn complex<T: Scalar + AutoSerialize>(&self, values: &[Complex<T>]) -> Result<()>
    where
        Complex<T>: AutoSerialize,
    {
        match self.kind {
            Kind::Fft => self.finish(Fft::forward(&self.array.shape), values),
            Kind::Ifft => self.finish(Fft::inverse(&self.array.shape), values),
            Kind::Irfft => self.finish(Fft::real_inverse(&self.array.shape), values),
            Kind::Rfft => bail!("rfft needs real data, and {} is complex; use fft", self.options.input.display()),
        }
    }

    fn finish<I: Element, O: Element + AutoSerialize>(&self, fft: Fft<I, O>, values: &[I]) -> Result<()> {
        let fft = self.options.settings.apply(fft).input_strides(&self.array.strides);
        let shape = fft.output_shape()?;
        let result = fft.run(&self.options.device.open()?, values)?;
        output::write_file(&self.options.output, |file| npy::write(file, &shape, result))
    }
}
