//! Devices, their memory and streams, and the one executor of every plan's schedule.

pub mod buffer;
pub mod device;
pub mod device_name;
pub mod executable;
pub mod executor;
pub mod loader;
mod plan_cache;
pub mod staging;
pub mod steadiness;
pub mod stream;
mod tables;
#[cfg(test)]
mod tests;
