//! The benchmark: ptxfft beside cuFFT and a device copy. `docs/benchmarks.md` has the method.

mod cases;
mod clock;
mod cufft;
mod measure;
mod report;

pub use cases::{Benchmark, load_cases};
pub use measure::{Bench, Workload};
pub use report::{Report, Row};
