//! Which lines a block takes.

use crate::math::complex::{Complex, Real};
use crate::thread::{Invocation, Thread, divide_long, select};
use fft_common::general::{MAX_OUTER, Outer, Pass};
use fft_common::{Cache, Slot};

/// Most passes have no more outer dimensions than this.
const USUAL_RANK: usize = 2;

pub struct Tile<'a, G> {
    pub launch: Invocation<'a, G>,
    pub pass: &'a Pass,
    /// For each side, the address of index 0 of its first line, and that line's first index.
    pub addresses: [u64; 2],
    pub indices: [u32; 2],
    /// The lines that it has.
    pub lines: u32,
    /// Its first line's row of a filter.
    pub row: u32,
}

impl<'a, G: Thread> Tile<'a, G> {
    #[inline(always)]
    pub fn new(launch: Invocation<'a, G>) -> Self {
        let pass = &launch.arguments.work.pass;
        let mut tile = Self { launch, pass, addresses: [0; 2], indices: [0; 2], lines: 0, row: 0 };
        let mut first_line = 0;
        let mut rest = launch.thread.block_idx_x();
        let mut cut = |dims: &[Outer]| {
            for outer in dims {
                let coordinate;
                (rest, coordinate) = divide_long(rest, &outer.extent);
                first_line += tile.advance(outer, coordinate);
            }
        };
        cut(&pass.outer[..USUAL_RANK]);
        if pass.rank > USUAL_RANK as u32 {
            cut(&pass.outer[USUAL_RANK..MAX_OUTER]);
        }
        first_line += tile.advance(&pass.batch, rest);
        let lines = pass.lines[0] + pass.lines[1] * u64::from(launch.arguments.count);
        tile.lines = (lines.max(first_line) - first_line).min(pass.width.into()) as u32;
        for (address, side) in tile.addresses.iter_mut().zip(&pass.sides) {
            let other = select(side.slot == Slot::OUTPUT, launch.address(Slot::OUTPUT), launch.address(Slot::SCRATCH));
            let start = select(side.slot == Slot::INPUT, launch.address(Slot::INPUT), other);
            *address = address.wrapping_add(start).wrapping_add_signed(side.offset);
        }
        tile
    }

    /// Moves along a dimension, and says by how many lines.
    #[inline(always)]
    fn advance(&mut self, outer: &Outer, coordinate: u32) -> u64 {
        for side in 0..2 {
            self.addresses[side] =
                self.addresses[side].wrapping_add_signed(outer.strides[side] * i64::from(coordinate));
            self.indices[side] += outer.weights[side] * coordinate;
        }
        self.row += outer.rows * coordinate;
        u64::from(outer.lines) * u64::from(coordinate)
    }

    /// The address of a table.
    #[inline(always)]
    pub fn table<T: Real>(&self, start: u32) -> u64 {
        self.launch.address(Slot::TABLES[0]).wrapping_add(u64::from(start) * u64::from(Complex::<T>::BYTES))
    }

    /// A value of the table at an address if `on`; else zero.
    #[inline(always)]
    pub fn entry<T: Real>(&self, on: bool, table: u64, index: u64) -> Complex<T> {
        let address = table.wrapping_add(index * u64::from(Complex::<T>::BYTES));
        Complex::from_words(self.launch.thread.load(on, address, Complex::<T>::ACCESS, Cache::Table))
    }
}
