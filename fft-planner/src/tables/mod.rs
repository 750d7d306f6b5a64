//! The constants that kernels read: described while planning, and computed in double precision only when needed.

mod entry;

pub use entry::Entry;

use crate::{Error, Result};
use fft_common::{Dim, Factor, ItemDim, MAX_DIMS, Slot};
use num_complex::Complex32;
use std::hash::{Hash, Hasher};
use std::ops::Range;

/// Tables start at multiples of this many values, which is a whole number of cache lines.
const ALIGNMENT: u64 = 16;

/// An integer as a weighted sum of a pass's coordinates.
pub type Weights = [u64; MAX_DIMS];

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub entry: Entry,
    /// From the fastest up: each dimension's extent, and its weights in `a` and `b`.
    pub dims: Vec<(u64, [u64; 2])>,
}

/// All the tables of a plan, end to end.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tables {
    /// Each with where it starts.
    tables: Vec<(Table, u64)>,
    integers: Vec<(Vec<u32>, u64)>,
    /// The number of values.
    len: u64,
    real_bytes: u32,
}

impl Tables {
    pub fn new(real_bytes: u32) -> Self {
        Self { real_bytes, ..Self::default() }
    }

    pub fn bytes(&self) -> u64 {
        self.len * self.value_bytes()
    }

    pub fn value_bytes(&self) -> u64 {
        2 * u64::from(self.real_bytes)
    }

    /// Each table of complex values, and the byte at which it starts.
    pub fn iter(&self) -> impl Iterator<Item = (&Table, u64)> {
        self.tables.iter().map(|(table, start)| (table, start * self.value_bytes()))
    }

    /// Returns where the table starts.
    pub fn add(&mut self, table: Table) -> u64 {
        if let Some(known) = self.tables.iter().find(|known| known.0 == table) {
            return known.1;
        }
        let start = self.len;
        self.len += table.entries().next_multiple_of(ALIGNMENT);
        self.tables.push((table, start));
        start
    }

    /// The same for a table of integers.
    pub fn add_integers(&mut self, integers: Vec<u32>) -> u64 {
        if let Some(known) = self.integers.iter().find(|known| known.0 == integers) {
            return known.1;
        }
        let start = self.len;
        self.len += (4 * integers.len() as u64).div_ceil(self.value_bytes()).next_multiple_of(ALIGNMENT);
        self.integers.push((integers, start));
        start
    }

    /// The factor whose `a` and `b` are `sums` of the coordinates of `dims`. Its table is in the order of `item_dims`,
    /// so that threads' reads coalesce.
    pub fn factor(&mut self, entry: Entry, sums: [Weights; 2], dims: &[Dim], item_dims: &[ItemDim]) -> Factor {
        let mut strides = [0; MAX_DIMS];
        let mut stride = 1;
        let mut table = Table { entry, dims: Vec::new() };
        for index in item_dims.iter().map(|item_dim| item_dim.dim as usize).chain(0..dims.len()) {
            let dim = dims[index];
            let weights = sums.map(|sum| sum[index]);
            if weights != [0; 2] && strides[index] == 0 {
                let extent = u64::from(dim.tile) * u64::from(dim.tiles) * u64::from(dim.groups);
                strides[index] = stride;
                stride *= extent;
                table.dims.push((extent, weights));
            }
        }
        Factor { slot: Slot::TABLES[0], conjugate: 0, is_pinned: 0, offset: self.add(table), len: u64::MAX, strides }
    }

    pub fn compute(&self) -> Result<Vec<u8>> {
        self.compute_range(0..self.bytes())
    }

    /// Some of their bytes, which must be whole tables.
    pub fn compute_range(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = zeros((range.end - range.start) as usize)?;
        for (table, start) in self.iter().filter(|(_, start)| range.contains(start)) {
            table.compute(self.real_bytes, &mut bytes[(start - range.start) as usize..])?;
        }
        let integers = self.integers.iter().map(|(integers, start)| (integers, start * self.value_bytes()));
        for (integers, start) in integers.filter(|(integers, start)| !integers.is_empty() && range.contains(start)) {
            bytes[(start - range.start) as usize..][..4 * integers.len()]
                .copy_from_slice(bytemuck::cast_slice(integers));
        }
        Ok(bytes)
    }
}

impl Hash for Tables {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self { tables, integers, len, real_bytes } = self;
        (format!("{tables:?}"), integers, len, real_bytes).hash(state);
    }
}

impl Table {
    pub fn entries(&self) -> u64 {
        self.dims.iter().map(|dim| dim.0).product()
    }

    fn compute(&self, real_bytes: u32, bytes: &mut [u8]) -> Result<()> {
        let spectrum = self.entry.spectrum()?;
        let mut position = vec![0; self.dims.len()];
        let mut sums = [0u64; 2];
        for slot in bytes.chunks_exact_mut(2 * real_bytes as usize).take(self.entries() as usize) {
            let value = self.entry.at(sums, &spectrum);
            match real_bytes {
                4 => slot.copy_from_slice(bytemuck::bytes_of(&Complex32::new(value.re as f32, value.im as f32))),
                _ => slot.copy_from_slice(bytemuck::bytes_of(&value)),
            }
            for (&(extent, weights), position) in self.dims.iter().zip(&mut position) {
                *position += 1;
                sums = [0, 1].map(|which| sums[which] + weights[which]);
                if *position < extent {
                    break;
                }
                *position = 0;
                sums = [0, 1].map(|which| sums[which] - extent * weights[which]);
            }
        }
        Ok(())
    }
}

fn zeros<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    let needed = (len as u64).saturating_mul(size_of::<T>() as u64);
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory { needed })
}
