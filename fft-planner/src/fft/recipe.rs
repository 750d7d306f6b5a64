//! The choices that a transform's plan makes. Tuning files store them, so a new field needs a default.

use super::cluster;
use super::route::Route;
use super::views::Arrays;
use crate::problem::{IN, OUT};
use crate::tile::Occupancy;
use crate::tile::tiling::{PassSpec, Tiling};

/// Every choice that a plan makes.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Recipe {
    pub route: Route,
    pub launches: Vec<LaunchConfig>,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct LaunchConfig {
    /// For consecutive passes of the route.
    pub tilings: Vec<Tiling>,
    pub occupancy: Occupancy,
    /// The blocks in a cluster, if the passes meet in its shared memory; else 0.
    #[serde(default)]
    pub cluster: u32,
    /// How far a pass trails the end of the group that it needs, in GPUs full of blocks.
    pub margin: f64,
    /// How far ahead a block prefetches, in GPUs full of blocks; 0 for not at all.
    pub prefetch: f64,
    /// Whether it does so with one request, where its tile is one run of the input.
    #[serde(rename = "prefetches_stretch")]
    #[serde(default)]
    pub prefetches_run: bool,
    /// Whether the launch's first reads, and its last writes, are hinted to be used only once.
    pub streams: [bool; 2],
    /// The estimated time.
    #[serde(skip)]
    pub cycles: f64,
}

impl Recipe {
    pub fn cycles(&self) -> f64 {
        self.launches.iter().map(|launch| launch.cycles).sum()
    }

    /// The recipe with one setting of every launch changed, among those that the cost model does not see.
    pub fn variations(&self) -> Vec<(&'static str, Self)> {
        let changes: [(_, fn(&mut LaunchConfig)); 6] = [
            ("reads", |launch| launch.streams[IN] ^= true),
            ("writes", |launch| launch.streams[OUT] ^= true),
            ("fewer blocks", |launch| launch.occupancy.blocks = (launch.occupancy.blocks * 3 / 4).max(1)),
            ("margin", |launch| launch.margin *= 0.65),
            ("nearer prefetch", |launch| launch.prefetch *= 0.5),
            ("prefetch", |launch| match launch.tilings.len() {
                1 if launch.prefetches_run => launch.prefetches_run = false,
                _ => launch.prefetch = 0.0,
            }),
        ];
        let vary = |(label, change): (_, fn(&mut LaunchConfig))| {
            let mut varied = self.clone();
            varied.launches.iter_mut().for_each(change);
            (varied != *self).then_some((label, varied))
        };
        changes.into_iter().filter_map(vary).collect()
    }
}

/// Launches that make the same kernel are equal, whatever was estimated of them.
impl PartialEq for LaunchConfig {
    fn eq(&self, other: &Self) -> bool {
        let settings =
            |own: &Self| (own.occupancy, own.cluster, own.margin, own.prefetch, own.prefetches_run, own.streams);
        self.tilings == other.tilings && settings(self) == settings(other)
    }
}

impl LaunchConfig {
    /// The specs of its passes, which start at number `first`.
    pub(crate) fn specs(&self, arrays: &Arrays, first: usize) -> Vec<PassSpec> {
        let passes = first..first + self.tilings.len();
        match self.cluster {
            0 => passes.map(|pass| arrays.spec(pass, [false; 2])).collect(),
            _ => cluster::specs(arrays, passes),
        }
    }
}
