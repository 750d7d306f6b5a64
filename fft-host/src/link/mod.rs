//! Specialises the kernel library for one program, with no compiler at run time.
//!
//! The library is the PTX of `fft_kernels::run`. The linker runs it with the program's bytes as known memory and the
//! thread's index, the launch arguments and the data as unknowns. Whatever it can compute, it does; what it cannot, it
//! writes out. The result is one straight kernel with every size, stride and root as a constant, which is small
//! enough for the driver to compile quickly.

mod algebra;
#[cfg(test)]
mod emulator;
mod evaluate;
mod flow;
mod memory;
mod parse;
mod residual;
mod simplify;
pub mod splice;
mod trace;

use crate::error::{Error, Result};
use fft_common::Program;
use std::{io::Read, sync::LazyLock};

/// The name of every linked kernel.
pub const ENTRY: &str = "ptxfft";

/// The instructions that need PTX 8.6. A kernel is right without them, if its barriers are not relaxed.
const NEWER: [&str; 2] = ["fence.release.sync_restrict", "cp.async.bulk.prefetch"];
/// The first driver that reads that version.
#[cfg(feature = "cuda")]
pub const NEWER_DRIVER: [i32; 2] = [12, 7];

static LIBRARY: LazyLock<std::result::Result<parse::Module<'static>, String>> = LazyLock::new(|| {
    let mut text = String::new();
    flate2::read::GzDecoder::new(fft_kernels::LIBRARY_PTX_GZ).read_to_string(&mut text).map_err(|e| e.to_string())?;
    parse::module(text.leak())
});

/// The PTX of the kernel that carries out `program`.
pub fn link(program: &Program) -> Result<String> {
    let library = LIBRARY.as_ref().map_err(Clone::clone);
    let kernel = library.and_then(|library| trace::specialise(library, program));
    Ok(kernel.map_err(|cause| Error::Internal(format!("linking failed: {cause}")))?.print(program))
}

/// A linked kernel, a little slower, for a driver before [`NEWER_DRIVER`].
#[cfg(any(test, feature = "cuda"))]
pub fn for_older_driver(ptx: &str) -> String {
    let lines = ptx.split_inclusive('\n').filter(|line| !NEWER.iter().any(|newer| line.contains(newer)));
    lines.collect::<String>().replace(".version 8.6", ".version 7.8").replace("arrive.relaxed", "arrive")
}

#[cfg(test)]
mod tests;
