//! From a transform to its schedule.
//!
//! 1. `route` lists ways to cut the problem into passes, from each axis's `cuts` or with one that `straddle`s two.
//!    `rader` has a way for some lengths with a large prime.
//! 2. `spec` states each pass for the tile's planner, from the `views` of its arrays.
//! 3. `search` puts passes into launches, which meet in L2 or in a `cluster`, and ranks the resulting [`Recipe`]s.
//! 4. `lower` turns a recipe into programs, with the `operations` of their steps. `launch` completes them, and `plan`
//!    gives them their arrays.
//!
//! `general` takes the place of all but `plan` for the kernel that takes its sizes at launch.

mod cluster;
pub(crate) mod costs;
mod cuts;
pub(crate) mod general;
mod launch;
pub(crate) mod lower;
mod operations;
mod plan;
mod rader;
mod recipe;
pub(crate) mod route;
pub(crate) mod search;
mod spec;
mod straddle;
pub(crate) mod views;

pub use costs::terms;
pub use plan::{CALL, Plan, call_without_work, side_parameter};
pub use recipe::{LaunchConfig, Recipe};
pub use search::{choose, recipes};
