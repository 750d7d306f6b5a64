//! The names by which users ask for a device.

use crate::error::{Error, Result};
use std::{fmt, str::FromStr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum DeviceName {
    Auto,
    Cpu,
    Emulator,
    /// The first usable GPU, unless it has an ordinal.
    Cuda(Option<usize>),
}

impl DeviceName {
    fn parse(text: &str, what: &'static str) -> Result<Self> {
        let ordinal = text.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok());
        match text {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "emulator" => Ok(Self::Emulator),
            _ if text == "cuda" || ordinal.is_some() => Ok(Self::Cuda(ordinal)),
            _ => Err(Error::BadSetting {
                what,
                given: format!("{text:?}"),
                range: "auto, cpu, emulator, cuda or cuda:K",
            }),
        }
    }

    /// The same, but for `Auto`, which stands for what `PTXFFT_DEVICE` names if that is set.
    pub fn resolved(self) -> Result<Self> {
        let variable = std::env::var_os("PTXFFT_DEVICE").filter(|name| self == Self::Auto && !name.is_empty());
        variable.map_or(Ok(self), |name| Self::parse(&name.to_string_lossy(), "variable PTXFFT_DEVICE"))
    }
}

impl FromStr for DeviceName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, "device")
    }
}

impl fmt::Display for DeviceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Emulator => f.write_str("emulator"),
            Self::Cuda(None) => f.write_str("cuda"),
            Self::Cuda(Some(ordinal)) => write!(f, "cuda:{ordinal}"),
        }
    }
}
