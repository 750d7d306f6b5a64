//! Reads of the tiles that the blocks of a cluster left in their shared memory.

use super::tile::{Item, Tile};
use crate::math::complex::{Complex, Real};
use crate::memory::storage::one;
use crate::thread::{Invocation, Thread, div_rem};
use fft_common::MAX_AXES;

/// Bits that a thread's values seldom make. It does no harm if they do.
const SELDOM: u32 = 0x7fc5_a3b1;

/// Arrives at the cluster's barrier once these `values`, which were read from it, have come.
///
/// A fast barrier does not wait for reads of other blocks, which could then be overwritten or outlive their block.
/// It does order this block's stores, so one is made to depend on every value. It goes to the spare last word.
#[inline(never)]
pub fn release<T: Real, G: Thread>(launch: Invocation<G>, values: &[Complex<T>]) {
    let is_fast = launch.program.has_fast_barriers == 1;
    if is_fast {
        let witness = values.iter().fold(0, |witness, value| witness ^ value.re.to_word() as u32);
        launch.thread.store_shared(witness == SELDOM, launch.program.shared_bytes - 4, one::<u32>(), [0; 2]);
    }
    launch.thread.arrive_at_cluster(is_fast);
}

/// Reads the points of `item` from `first_point` on if `on`; else gives zeros.
#[inline(never)]
pub fn read<T: Real, G: Thread>(
    tile: &Tile<G>,
    item: &Item,
    digit: u32,
    on: bool,
    first_point: u64,
    values: &mut [Complex<T>],
) {
    let pass = tile.pass;
    let view = &tile.pass.views[0];
    let mut indices = [0; MAX_AXES];
    for (d, (dim, term)) in pass.dims.iter().zip(&view.terms).enumerate() {
        // Threads without an item may be past the tile, which would hide the range from the specialiser.
        let position = u64::from(item.position[d].min(dim.tile - 1));
        let origin = if dim.tiles > 1 { tile.origin(d) } else { 0 };
        indices[term.axis as usize] += term.weight * (origin + position);
    }
    let along = &view.terms[digit as usize];
    for (value, point) in values.iter_mut().zip(first_point..) {
        let index = |axis: u64| indices[axis as usize] + if axis == along.axis { point * along.weight } else { 0 };
        let mut inside = on;
        let mut block = 0;
        let mut offset = 0;
        for (number, axis) in view.axes.iter().enumerate() {
            inside &= (axis.limit == 0) | (index(number as u64) < axis.limit);
        }
        for dim in pass.cluster_dims.iter() {
            let coordinate = div_rem(div_rem(index(dim.axis), dim.weight.into()).0, dim.extent.into()).1;
            let (owner, position) = div_rem(coordinate, dim.tile.into());
            block += owner as u32;
            offset += position as u32 * dim.shared_stride;
        }
        let words =
            tile.launch.thread.load_from_cluster(inside, block, offset * Complex::<T>::BYTES, Complex::<T>::ACCESS);
        *value = Complex::from_words(words);
    }
}
