//! From a non-uniform FFT to the programs that work on its points, and the transforms of its grid.
//!
//! `search` picks the grid and the kernel, `layout` cuts the grid into bins, `lower` writes the programs, `transform`
//! states the FFTs, and `plan` makes the calls of them all. `toeplitz` is the normal operator.

mod layout;
mod lower;
mod plan;
mod problem;
mod search;
mod toeplitz;
mod transform;

pub use layout::Layout;
pub use plan::{ADJOINT, DENSITY, DENSITY_AGAIN, FORWARD, Plan, SORTS};
pub use problem::Problem;
pub use search::{Recipe, choose};
pub use toeplitz::{NORMAL, ToeplitzPlan};
