//! A transform that is described on the command line, with no array.

use crate::transform::{Kind, Settings};
use ptxfft::Fft;
use ptxfft::bindings::{self, Storage, Untyped};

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
    #[command(flatten)]
    transform: Transform,
}

/// All but the shape.
#[derive(clap::Args)]
pub struct Transform {
    /// The transform
    #[arg(long, value_enum, default_value = "fft")]
    kind: Kind,
    /// The stored real type
    #[arg(long, value_enum, default_value = "f32")]
    dtype: Dtype,
    #[command(flatten)]
    settings: Settings,
}

impl Described {
    pub fn fft(&self) -> Fft<Untyped, Untyped> {
        self.transform.of(&self.shape)
    }
}

impl Transform {
    pub fn of(&self, shape: &[usize]) -> Fft<Untyped, Untyped> {
        let storage = match self.dtype {
            Dtype::F32 => Storage::F32,
            Dtype::F64 => Storage::F64,
            Dtype::F16 => Storage::F16,
            Dtype::Bf16 => Storage::Bf16,
        };
        let kind = match self.kind {
            Kind::Fft => bindings::Kind::Forward,
            Kind::Ifft => bindings::Kind::Inverse,
            Kind::Rfft => bindings::Kind::RealForward,
            Kind::Irfft => bindings::Kind::RealInverse,
        };
        self.settings.apply(Fft::untyped(kind, shape, storage, [false; 2]))
    }
}
