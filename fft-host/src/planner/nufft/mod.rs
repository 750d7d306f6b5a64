//! From a non-uniform FFT to the programs that work on its points, and the transforms of its grid.
//!
//! `search` picks the grid and the kernel, `layout` cuts the grid into bins, `schedule` writes the programs, and
//! `transform` states the FFTs for the rest of the planner.

mod kaiser;
pub mod layout;
mod problem;
mod schedule;
pub mod search;
mod transform;

pub use kaiser::Kaiser;
pub use problem::{ModeOrder, Problem, Units};
pub use schedule::Schedule;
pub use search::Recipe;
pub use transform::GridTransform;
