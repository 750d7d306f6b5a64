//! From a problem to the programs that solve it. Planning needs no GPU, only a [`Profile`].
//!
//! 1. `route` lists ways to cut the problem into passes, from each axis's `cuts`.
//! 2. `tiling` lists ways to do one pass in a block, `demand` counts what each needs and `cost` estimates its time.
//! 3. `search` puts passes into launches, of `groups` or `cluster`s, and ranks the resulting [`Recipe`]s.
//! 4. `lower` turns a recipe into a [`Schedule`]: programs, and the tables that they read.
//!
//! `conv` plans convolutions from the same shapes, costs and kernels, `nufft` the work on a NUFFT's points, and
//! `embedded` the transforms inside users' kernels.

mod banks;
mod cluster;
pub mod conv;
pub mod cost;
mod cuts;
pub mod demand;
pub mod embedded;
mod factorise;
mod groups;
mod kernel;
mod lower;
pub mod nufft;
mod operations;
pub mod problem;
pub mod recipe;
pub mod route;
pub mod search;
mod shape;
pub mod site;
mod tables;
pub mod tiling;
pub mod views;
pub mod weights;

pub use kernel::Kernel;
pub use lower::{Schedule, lower};
pub use problem::Problem;
pub use recipe::Recipe;
pub use tables::Tables;

use crate::error::{Error, Result};
use crate::profile::Profile;

/// The recipe that should be fastest.
pub fn choose(problem: &Problem, profile: &Profile) -> Result<Recipe> {
    let best = search::recipes(problem, profile, 1).into_iter().next();
    best.ok_or_else(|| Error::Internal(format!("no plan fits {} bytes of shared memory", profile.shared_bytes)))
}
