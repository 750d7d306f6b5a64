//! How much a cluster's blocks should hold.

use crate::Profile;
use std::ops::RangeInclusive;

/// The sizes of tile that suit a cluster of so many `blocks`. Small ones spend too long at its barriers, and a thread
/// has all its values in registers while the tiles change hands. Only a small cluster's blocks do well alone on their
/// multiprocessors. A cluster gains nothing over one block of modest size that holds all its data.
pub fn tile_bytes(profile: &Profile, blocks: u32) -> RangeInclusive<u64> {
    let least = u64::from(profile.shared_per_block(4) / blocks.max(1)).max(12 << 10);
    least..=u64::from(profile.shared_per_block(2)) * if blocks <= 4 { 11 } else { 7 } / 8
}

/// The most data that any cluster holds.
pub fn most_bytes(profile: &Profile) -> u64 {
    u64::from(profile.largest_cluster(2)) * tile_bytes(profile, profile.largest_cluster(2)).end()
}
