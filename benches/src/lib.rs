//! The benchmark: ptxfft beside cuFFT and a device copy. `docs/benchmarks.md` has the method.

mod cases;
mod clock;
mod conv;
mod cufft;
mod fft;
mod measure;
mod nufft;
mod random;
mod report;

pub use cases::{Benchmark, OWN_CASES, Subject, load_cases};
pub use conv::ConvWorkload;
pub use fft::Workload;
pub use measure::{Bench, RANDOM_ELEMENTS};
pub use nufft::NufftWorkload;
pub use random::{lengths_from_draw, random_benchmarks};
pub use report::{Report, Row};
