//! Mathematics that knows nothing of GPUs.

pub(crate) mod factorise;
mod kaiser;
pub(crate) mod primes;
mod roots;

pub use kaiser::Kaiser;
pub use roots::root;
