//! The kernels that take their sizes at launch; see [`fft_common::general`].

mod side;
mod step;
mod table;
mod tile;

pub use table::fill;

use crate::math::complex::Real;
use crate::thread::{Invocation, Thread};
use tile::Tile;

pub fn run<T: Real, G: Thread>(launch: Invocation<G>) {
    let tile = Tile::new(launch);
    if tile.lines != 0 {
        transform::<T, G>(&tile);
    }
}

#[inline(never)]
fn transform<T: Real, G: Thread>(tile: &Tile<G>) {
    side::move_tile::<T, G>(tile, 0);
    tile.launch.for_every(0, tile.pass.step_count, 1, &mut |number| step::run::<T, G>(tile, number));
    tile.launch.thread.sync_threads();
    side::move_tile::<T, G>(tile, 1);
}
