//! A transform that is described on the command line, with no array.

use crate::transform::{Kind, Settings};
use anyhow::Result;
use ptxfft::{Complex, Fft, Format, Scalar, bf16, f16};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Dtype {
    F32,
    F64,
    F16,
    Bf16,
}

#[derive(clap::Args)]
pub struct Described {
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
}

/// What a command does with the transform, whatever its types.
pub trait Action {
    fn run<I: Format, O: Format>(&self, fft: Fft<I, O>) -> Result<()>;
}

impl Described {
    pub fn run(&self, action: &impl Action) -> Result<()> {
        match self.dtype {
            Dtype::F32 => self.run_as::<f32>(action),
            Dtype::F64 => self.run_as::<f64>(action),
            Dtype::F16 => self.run_as::<f16>(action),
            Dtype::Bf16 => self.run_as::<bf16>(action),
        }
    }

    fn run_as<T: Scalar>(&self, action: &impl Action) -> Result<()> {
        let Self { shape, settings, .. } = self;
        match self.kind {
            Kind::Fft => action.run(settings.apply(Fft::<Complex<T>, _>::forward(shape))),
            Kind::Ifft => action.run(settings.apply(Fft::<Complex<T>, _>::inverse(shape))),
            Kind::Rfft => action.run(settings.apply(Fft::<T, _>::real_forward(shape))),
            Kind::Irfft => action.run(settings.apply(Fft::<_, T>::real_inverse(shape))),
        }
    }
}
