//! Settings of the driver's compiler.

use crate::{Error, Result};
use fft_planner::tile::Occupancy;

/// The GPU that PTX is compiled for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// The device's own.
    #[default]
    Context,
    /// A compute capability, such as 90.
    Sm(u32),
    /// One with the features that only it has, such as sm_90a.
    SmSpecific(u32),
}

/// What the driver prefers if it finds no exact match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fallback {
    /// Compiling PTX.
    Ptx,
    /// Compatible machine code.
    Binary,
}

/// Where loads from device memory are cached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheMode {
    /// As the compiler sees fit.
    Default,
    /// In L2 only.
    L2,
    /// In L1 too.
    L1,
}

/// How the driver compiles a [`Module`](super::Module). What is not set is left to the driver.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct JitOptions {
    max_registers: Option<u32>,
    threads_per_block: Option<u32>,
    optimisation_level: Option<u32>,
    target: Option<Target>,
    fallback: Option<Fallback>,
    debug_info: Option<bool>,
    line_info: Option<bool>,
    verbose: Option<bool>,
    cache_mode: Option<CacheMode>,
    position_independent: Option<bool>,
}

impl JitOptions {
    /// With nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most registers for a thread, from 16 to 255.
    pub fn max_registers(self, max_registers: u32) -> Self {
        Self { max_registers: Some(max_registers), ..self }
    }

    /// Limits registers so that a block of this many threads fits. It cannot go with an explicit target.
    pub fn threads_per_block(self, threads_per_block: u32) -> Self {
        Self { threads_per_block: Some(threads_per_block), ..self }
    }

    /// From 0 to 4, which is the default.
    pub fn optimisation_level(self, optimisation_level: u32) -> Self {
        Self { optimisation_level: Some(optimisation_level), ..self }
    }

    /// The GPU to compile for.
    pub fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    /// What to prefer without an exact match.
    pub fn fallback(self, fallback: Fallback) -> Self {
        Self { fallback: Some(fallback), ..self }
    }

    /// Whether to make information for a debugger.
    pub fn debug_info(self, debug_info: bool) -> Self {
        Self { debug_info: Some(debug_info), ..self }
    }

    /// Whether to record line numbers.
    pub fn line_info(self, line_info: bool) -> Self {
        Self { line_info: Some(line_info), ..self }
    }

    /// Whether the log has each kernel's resources.
    pub fn verbose(self, verbose: bool) -> Self {
        Self { verbose: Some(verbose), ..self }
    }

    /// Where loads are cached.
    pub fn cache_mode(self, cache_mode: CacheMode) -> Self {
        Self { cache_mode: Some(cache_mode), ..self }
    }

    /// Whether the code may be moved.
    pub fn position_independent(self, position_independent: bool) -> Self {
        Self { position_independent: Some(position_independent), ..self }
    }

    /// The numbers and values of the driver's `CUjit_option`s. `threads` is the largest block that is known of.
    pub(super) fn checked(&self, threads: Option<u32>) -> Result<Vec<(u32, usize)>> {
        let target = match self.target {
            Some(Target::Sm(sm) | Target::SmSpecific(sm)) => Some(sm),
            _ => None,
        };
        if target.is_some() && self.threads_per_block.is_some() {
            return Err(Error::Incompatible { first: "threads_per_block", second: "target" });
        }
        for (what, given, limits, range) in [
            ("limit on registers", self.max_registers, 16..=255, "from 16 to 255"),
            ("number of threads per block", self.threads_per_block, 1..=1024, "from 1 to 1024"),
            ("optimisation level", self.optimisation_level, 0..=4, "from 0 to 4"),
            ("target", target, 75..=999, "from 75 to 999"),
        ] {
            if let Some(given) = given.filter(|given| !limits.contains(given)) {
                return Err(Error::BadSetting { what, given: given.to_string(), range });
            }
        }
        let fitting =
            |threads: u32| Occupancy { threads: threads.clamp(1, 1024).next_multiple_of(128), blocks: 1 }.registers();
        let specific = if matches!(self.target, Some(Target::SmSpecific(_))) { 0x10000 } else { 0 };
        let options = [
            (
                0,
                self.max_registers
                    .or(threads.filter(|&threads| threads > 256 && self.threads_per_block.is_none()).map(fitting)),
            ),
            (1, self.threads_per_block),
            (7, self.optimisation_level),
            (8, (self.target == Some(Target::Context)).then_some(0)),
            (9, target.map(|sm| sm + specific)),
            (10, self.fallback.map(|fallback| fallback as u32)),
            (11, self.debug_info.map(u32::from)),
            (12, self.verbose.map(u32::from)),
            (13, self.line_info.map(u32::from)),
            (14, self.cache_mode.map(|mode| mode as u32)),
            (30, self.position_independent.map(u32::from)),
        ];
        Ok(options.into_iter().filter_map(|(number, value)| Some((number, value? as usize))).collect())
    }
}
