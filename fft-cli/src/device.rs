//! The `--device` option.

use anyhow::Result;
use ptxfft::{ClusterBarrier, Device, Error};
use std::str::FromStr;

#[derive(clap::Args)]
pub struct DeviceOption {
    /// Where to compute: auto (the GPU if there is one), cpu, cuda or cuda:K
    #[arg(long, default_value = "auto")]
    pub device: Choice,
}

#[derive(Clone, Copy)]
pub enum Choice {
    Auto,
    Cpu,
    /// The first usable one, unless it has an ordinal.
    Cuda(Option<usize>),
}

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(None)),
            _ => text
                .strip_prefix("cuda:")
                .and_then(|ordinal| ordinal.parse().ok())
                .map(|ordinal| Self::Cuda(Some(ordinal)))
                .ok_or("expected auto, cpu, cuda or cuda:K"),
        }
    }
}

impl DeviceOption {
    /// Opens the device, and says on standard error which it is.
    pub fn open(&self) -> Result<Device> {
        let (device, reason) = match self.device {
            Choice::Cpu => (Device::cpu(), String::new()),
            Choice::Cuda(ordinal) => (ordinal.map_or_else(Device::first_gpu, Device::cuda)?, String::new()),
            Choice::Auto => match Device::first_gpu() {
                Err(error @ Error::NoGpu { .. }) => (Device::cpu(), format!("; {error}")),
                gpu => (gpu?, String::new()),
            },
        };
        let device = ClusterBarrier::from_environment()?.into_iter().fold(device, Device::with_cluster_barrier);
        eprintln!("device: {device}{reason}");
        Ok(device)
    }
}
