//! Specialises the kernel library for one program, with no compiler at run time.
//!
//! The library is the PTX of `fft_kernels::run`. The specialiser runs it with the program's bytes as known memory and
//! the thread's index, the launch arguments and the data as unknowns. Whatever it can compute, it does; what it cannot,
//! it emits. The result is one straight kernel with the program's sizes, strides and roots as constants, which is small
//! enough for the driver to compile quickly.
//!
//! This crate is internal to ptxfft: programs should depend on `fft-host`, which pins its exact version.
#![doc(hidden)]
#![forbid(unsafe_code)]

mod algebra;
mod emitted;
mod evaluate;
mod flow;
mod interpreter;
mod memory;
mod parse;
mod simplify;
pub mod splice;
mod syntax;
mod trace;

pub use interpreter::Interpreter;

use fft_common::Program;
use splice::HookCode;
use std::hash::Hash;
use std::{io::Read, sync::LazyLock};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

/// The name of every specialised kernel.
pub const ENTRY: &str = "ptxfft";

#[derive(Debug)]
pub enum Error {
    /// A user's PTX cannot be used, for this reason.
    BadPtx(String),
    /// It has no hook of this name.
    NoHook(String),
    /// It calls more transforms than it was given.
    TooFewTransforms {
        given: usize,
        needed: usize,
    },
    /// A thread's array is too short for its transform.
    ShortStorage {
        given: usize,
        needed: usize,
    },
    Internal(String),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Which instructions a kernel may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// Those of PTX 7.8. A cluster's barriers are then the safe ones, and nothing is prefetched in bulk.
    Older,
    /// Those of PTX 8.6.
    Newer,
}

impl Dialect {
    /// For a driver with this major and minor version of CUDA.
    pub fn of_driver(version: [i32; 2]) -> Self {
        if version < [12, 7] { Self::Older } else { Self::Newer }
    }
}

/// All that a kernel's PTX is made from, besides this crate and the library.
#[derive(Clone, Copy, Hash)]
pub struct Source<'a> {
    pub program: &'a Program,
    /// Needed if any of the program's views has a hook.
    pub hooks: Option<&'a HookCode>,
    pub dialect: Dialect,
}

static LIBRARY: LazyLock<std::result::Result<parse::Module<'static>, String>> = LazyLock::new(|| {
    let mut text = String::new();
    flate2::read::GzDecoder::new(fft_kernels::LIBRARY_PTX_GZ).read_to_string(&mut text).map_err(|e| e.to_string())?;
    parse::Module::new(text.leak())
});

/// Stands for the library and for every source of this crate.
pub fn library_digest() -> (u128, &'static str) {
    static LIBRARY_HASH: LazyLock<u128> = LazyLock::new(|| xxh3_128(fft_kernels::LIBRARY_PTX_GZ));
    (*LIBRARY_HASH, env!("SOURCE_HASH"))
}

impl<'a> Source<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, hooks: None, dialect: Dialect::Newer }
    }

    pub fn ptx(&self) -> Result<String> {
        let library = LIBRARY.as_ref().map_err(Clone::clone);
        let code = library.and_then(|library| trace::specialise(library, self.program));
        let code = code.map_err(|cause| Error::Internal(format!("specialising failed: {cause}")))?;
        let ptx = code.print(self.program, self.dialect);
        match self.hooks {
            Some(hooks) => hooks.splice(&ptx),
            None => Ok(ptx),
        }
    }

    /// Sources with the same digest have the same PTX, in any release.
    pub fn digest(&self) -> u128 {
        let mut hash = Xxh3::new();
        (library_digest(), self).hash(&mut hash);
        hash.digest128()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_function_of_the_library_can_be_read() {
        let library = super::LIBRARY.as_ref().unwrap();
        let failures: Vec<_> = (0..library.names.len()).filter_map(|number| library.function(number).err()).collect();
        assert!(library.names.len() > 2 && failures.is_empty(), "{failures:?}");
    }
}
