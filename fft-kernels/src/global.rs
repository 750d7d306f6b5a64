//! Loads and stores of device memory, through a [`View`].

use crate::complex::{Complex, Real};
use crate::thread::{Access, Thread, div_rem, select};
use crate::tile::{Item, Tile};
use fft_common::{Axis, Form, MAX_AXES, Storage, Term, View};

/// The points of one item in an array.
pub struct Cursor<'a, G> {
    tile: &'a Tile<'a, G>,
    view: &'a View,
    /// What moving along the item adds to the indices.
    along: Term,
    /// The indices of the item's first point.
    indices: [u64; MAX_AXES],
}

/// One point in memory.
struct Spot {
    /// In stored reals.
    offset: u64,
    inside: bool,
    /// Whether what is stored is the point's mirror image.
    mirrored: bool,
}

impl<'a, G: Thread> Cursor<'a, G> {
    #[inline(always)]
    pub fn new(tile: &'a Tile<'a, G>, view: &'a View, item: &Item, digit: u32) -> Self {
        let mut cursor = Self { tile, view, along: view.terms[digit as usize], indices: [0; MAX_AXES] };
        for (d, term) in view.terms[..tile.pass.dims.len()].iter().enumerate() {
            cursor.indices[term.axis as usize] += term.weight * tile.coordinate(item, d);
        }
        cursor
    }

    /// The index on `axis` of point `leg`, or of the second sample of its pair.
    #[inline(always)]
    fn index(&self, axis: u64, leg: u64, second: bool) -> u64 {
        let along = if axis == self.along.axis { leg * self.along.weight } else { 0 };
        let pair = if second && axis == self.view.pair_axis { self.view.pair_distance } else { 0 };
        self.indices[axis as usize] + along + pair
    }

    #[inline(always)]
    fn locate(&self, leg: u64, second: bool) -> Spot {
        let (view, half) = (self.view, &self.view.half);
        let mirrored = half.fold != 0 && self.index(half.axis, leg, second) > half.n / 2;
        let offset = view.offset.wrapping_sub(self.tile.ring_rewind.wrapping_mul(view.ring_stride));
        let mut spot = Spot { offset, inside: true, mirrored };
        for (number, axis) in view.axes.iter().enumerate() {
            let mut index = self.index(number as u64, leg, second);
            if axis.period != 0 {
                spot.inside &= index < axis.period;
                index = rearrange(axis, index, mirrored);
            }
            if axis.limit != 0 {
                spot.inside &= index < axis.limit;
            }
            spot.offset = spot.offset.wrapping_add(index.wrapping_mul(axis.stride as u64));
        }
        spot
    }

    #[inline(always)]
    fn address(&self, base: u64, spot: &Spot) -> u64 {
        base.wrapping_add(spot.offset.wrapping_mul(self.view.storage.bytes().into()))
    }

    /// Whether the imaginary part that goes with `first` is inside the array, and its address.
    #[inline(always)]
    fn second_part(&self, leg: u64, first: &Spot) -> (bool, u64) {
        let base = self.tile.address(self.view.region);
        match self.view.form {
            Form::Planar => (first.inside, self.address(self.tile.address(self.view.imaginary_region), first)),
            Form::Pairs => {
                let second = self.locate(leg, true);
                (second.inside, self.address(base, &second))
            }
            _ => (first.inside, self.address(base + u64::from(self.view.storage.bytes()), first)),
        }
    }

    #[inline(always)]
    fn access(&self) -> Access {
        Access { word_bytes: self.view.storage.bytes(), words: 1 + self.view.wide }
    }

    /// Point `leg` if `on`; else zero.
    pub fn load<T: Real>(&self, on: bool, leg: u64) -> Complex<T> {
        let (thread, view, half) = (self.tile.thread, self.view, &self.view.half);
        let spot = self.locate(leg, false);
        let address = self.address(self.tile.address(view.region), &spot);
        let mut words = thread.load(on & spot.inside, address, self.access(), view.cache);
        if view.wide == 0 && view.form != Form::Real {
            let (inside, address) = self.second_part(leg, &spot);
            words[1] = thread.load(on & inside, address, self.access(), view.cache)[0];
        }
        let mut value = Complex::<T> { re: self.decode(words[0]), im: self.decode(words[1]) };
        value.im = T::select(spot.mirrored, value.im.negated(), value.im);
        if half.n != 0 {
            let bin = self.index(half.axis, leg, false);
            let is_edge = (bin == 0) | (2 * bin == half.n);
            value.im = T::select(is_edge & (half.real_edges == 1), T::ZERO, value.im);
            value = value.scaled(T::select(is_edge & (half.halve_edges == 1), T::of(0.5), T::of(1.0)));
        }
        value
    }

    /// Writes point `leg` if `on`.
    pub fn store<T: Real>(&self, mut on: bool, leg: u64, value: Complex<T>) {
        let (thread, view, half) = (self.tile.thread, self.view, &self.view.half);
        let spot = self.locate(leg, false);
        if half.fold != 0 {
            // These two classes of bins are their own mirror images, so their upper halves repeat their lower ones.
            let class = div_rem(self.index(half.axis, leg, false), half.fold).1;
            on &= !(spot.mirrored & ((class == 0) | (class == half.fold / 2)));
        }
        let words = [self.encode(value.re), self.encode(T::select(spot.mirrored, value.im.negated(), value.im))];
        let address = self.address(self.tile.address(view.region), &spot);
        thread.store(on & spot.inside, address, self.access(), view.cache, words);
        if view.wide == 0 && view.form != Form::Real {
            let (inside, address) = self.second_part(leg, &spot);
            thread.store(on & inside, address, self.access(), view.cache, [words[1], 0]);
        }
    }

    /// Whether the item's first point is inside the array, and its address.
    pub fn first_point(&self) -> (bool, u64) {
        let spot = self.locate(0, false);
        (spot.inside, self.address(self.tile.address(self.view.region), &spot))
    }

    #[inline(always)]
    fn decode<T: Real>(&self, word: u64) -> T {
        match self.view.storage {
            Storage::F32 | Storage::F64 => T::from_word(word),
            storage => T::from_f32(self.tile.thread.widen(storage, word as u16)),
        }
    }

    #[inline(always)]
    fn encode<T: Real>(&self, value: T) -> u64 {
        match self.view.storage {
            Storage::F32 | Storage::F64 => value.to_word(),
            storage => self.tile.thread.narrow(storage, self.tile.program.sm, value.to_f32()).into(),
        }
    }
}

/// Applies an axis's mirroring and shift to an index below its period.
#[inline(always)]
fn rearrange(axis: &Axis, mut index: u64, mirrored: bool) -> u64 {
    if axis.mirrored == 1 {
        index = select(mirrored & (index != 0), axis.period.wrapping_sub(index), index);
    }
    if axis.shift != 0 {
        index = index.wrapping_add(axis.shift);
        index = select(index >= axis.period, index.wrapping_sub(axis.period), index);
    }
    index
}
