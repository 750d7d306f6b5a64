//! Passes over tiles, which serve every transform and the convolutions that go by way of one.

mod cluster;
pub mod embedded;
mod factor;
mod pairing;
mod rader;
pub mod schedule;
mod step;
mod tile;
