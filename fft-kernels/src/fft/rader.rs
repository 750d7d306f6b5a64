//! What Rader's algorithm adds to a cyclic convolution: the order of its points, and the one that is left out.

use super::tile::{Item, Tile};
use crate::math::complex::{Complex, Real};
use crate::memory::storage::one;
use crate::thread::Thread;
use fft_common::{Cache, Factor, Operation};

/// The byte in shared memory of an item's one point; see [`Step::places`](fft_common::Step::places).
#[inline(never)]
pub fn place<T: Real, G: Thread>(tile: &Tile<G>, places: &Factor, item: &Item) -> u32 {
    let mut index = 0;
    let mut line = 0;
    for ((dim, &stride), &position) in tile.pass.dims.iter().zip(&places.strides).zip(&item.position) {
        index += stride * u64::from(position);
        line += if stride == 0 { position * dim.shared_stride } else { 0 };
    }
    let table = tile.launch.address(places.slot) + places.offset * u64::from(Complex::<T>::BYTES);
    line * Complex::<T>::BYTES + tile.launch.thread.load(true, table + 4 * index, one::<u32>(), Cache::Table)[0] as u32
}

/// See [`OperationKind::ShareOrigin`](fft_common::OperationKind::ShareOrigin). An item's first value is `bin`, and the
/// other digits of its transform are the dimensions before `digit`.
#[inline(never)]
pub fn share_origin<T: Real, G: Thread>(
    tile: &Tile<G>,
    operation: &Operation,
    item: &Item,
    digit: u32,
    bin: &mut Complex<T>,
) {
    let thread = tile.launch.thread;
    let top = &tile.pass.dims[0];
    let is_first = item.position[..digit as usize].iter().fold(true, |is_first, &position| is_first & (position == 0));
    let offset = (tile.shared_index(item) + top.tile * top.shared_stride) * Complex::<T>::BYTES;
    let origin = Complex::<T>::from_words(thread.load_shared(is_first, offset, Complex::<T>::ACCESS));
    thread.store_shared(is_first, offset, Complex::<T>::ACCESS, (origin + *bin).to_words());
    *bin = *bin - origin.scaled(T::of(operation.scale));
}
