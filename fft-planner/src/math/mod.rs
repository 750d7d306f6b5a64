//! Mathematics that knows nothing of GPUs.

pub(crate) mod factorise;
mod kaiser;
mod roots;

pub use kaiser::Kaiser;
pub use roots::root;
