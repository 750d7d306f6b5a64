//! Loads and stores of device memory, through a [`View`].

use crate::complex::{Complex, Real};
use crate::thread::{Access, Thread, div_rem, select};
use crate::tile::{Item, Tile};
use crate::window::Window;
use fft_common::{Axis, Cache, Form, MAX_AXES, Region, Term, View};

/// How many points' gates are read before any of them is stored.
const GATES_AT_ONCE: usize = 8;

/// The points of one item in an array.
pub struct Cursor<'a, G> {
    tile: &'a Tile<'a, G>,
    view: &'a View,
    /// What moving along the item adds to the indices.
    along: Term,
    /// The indices of the item's first point.
    indices: [u64; MAX_AXES],
    /// Its index in the part that the tile pads.
    in_part: u64,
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
        let mut cursor = Self { tile, view, along: view.terms[digit as usize], indices: [0; MAX_AXES], in_part: 0 };
        for (d, term) in view.terms[..tile.pass.dims.len()].iter().enumerate() {
            cursor.indices[term.axis as usize] += term.weight * tile.coordinate(item, d);
            cursor.in_part += term.in_part * u64::from(item.position[d]);
        }
        if view.jobs_per_row != 0 {
            let row = &mut cursor.indices[view.axes.len() - 1];
            *row = div_rem(tile.launch.job(*row), view.jobs_per_row).0;
        }
        cursor
    }

    /// The window that holds the item, for a view of [`Form::Window`]. Unless `on`, it is empty.
    #[inline(always)]
    pub fn window(&self, on: bool) -> Window<'a, G> {
        Window::new(self.tile.launch, &self.view.signal, on, self.indices[2], self.indices[1])
    }

    /// The places in that window of the two parts of point `leg`.
    #[inline(always)]
    fn places(&self, leg: u64) -> [u64; 2] {
        [self.index(0, leg, false), self.index(0, leg, true)]
    }

    /// Reads the points from `first_leg` on if `on`; else gives zeros.
    #[inline(always)]
    pub fn read<T: Real>(&self, on: bool, first_leg: u64, values: &mut [Complex<T>]) {
        if self.view.form != Form::Window {
            return values.iter_mut().zip(first_leg..).for_each(|(value, leg)| *value = self.load(on, leg));
        }
        let window = self.window(on);
        for (value, leg) in values.iter_mut().zip(first_leg..) {
            let [first, second] = self.places(leg);
            *value = Complex { re: window.load(first), im: window.load(second) };
        }
    }

    /// Writes the points from `first_leg` on if `on`.
    #[inline(always)]
    pub fn write<T: Real>(&self, on: bool, first_leg: u64, values: &[Complex<T>]) {
        if self.view.form != Form::Window {
            return values.iter().zip(first_leg..).for_each(|(&value, leg)| self.store(on, leg, value));
        }
        let window = self.window(on);
        for (values, first_leg) in values.chunks(GATES_AT_ONCE).zip((first_leg..).step_by(GATES_AT_ONCE)) {
            let mut gates = [[[T::ZERO; 2]; 2]; GATES_AT_ONCE];
            for (gates, leg) in gates[..values.len()].iter_mut().zip(first_leg..) {
                let [first, second] = self.places(leg);
                (gates[0], gates[1]) = (window.gates(first), window.gates(second));
            }
            for ((value, gates), leg) in values.iter().zip(&gates).zip(first_leg..) {
                let [first, second] = self.places(leg);
                window.store(first, value.re, &gates[0]);
                window.store(second, value.im, &gates[1]);
            }
        }
    }

    /// Asks L2 for the item's first point if `on`.
    pub fn prefetch(&self, on: bool) {
        if self.view.form == Form::Window {
            let (window, [first, second]) = (self.window(on), self.places(0));
            window.prefetch(first);
            window.prefetch(second);
        } else {
            let (inside, address) = self.first_point();
            self.tile.launch.thread.prefetch(on & inside, address);
        }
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
        let inside = (view.part_len == 0) | (self.in_part + leg * self.along.in_part < view.part_len);
        let mut spot = Spot { offset, inside, mirrored };
        for (number, axis) in view.axes.iter().enumerate() {
            let mut index = self.index(number as u64, leg, second);
            if axis.period != 0 {
                spot.inside &= index < axis.period;
                index = rearrange(axis, index, mirrored);
            }
            if axis.limit != 0 {
                spot.inside &= index < axis.limit;
            }
            if axis.rotation != 0 {
                index = index.wrapping_add(axis.rotation);
                index = select(index >= axis.limit, index.wrapping_sub(axis.limit), index);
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
        let base = self.tile.launch.address(self.view.region);
        match self.view.form {
            Form::Planar => (first.inside, self.address(self.tile.launch.address(self.view.imaginary_region), first)),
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
    #[inline(always)]
    pub fn load<T: Real>(&self, on: bool, leg: u64) -> Complex<T> {
        let (launch, view, half) = (self.tile.launch, self.view, &self.view.half);
        let spot = self.locate(leg, false);
        let address = self.address(launch.address(view.region), &spot);
        let mut words = launch.thread.load(on & spot.inside, address, self.access(), view.cache);
        if view.wide == 0 && view.form != Form::Real {
            let (inside, address) = self.second_part(leg, &spot);
            words[1] = launch.thread.load(on & inside, address, self.access(), view.cache)[0];
        }
        let mut value =
            Complex::<T> { re: launch.decode(view.storage, words[0]), im: launch.decode(view.storage, words[1]) };
        self.hook(on, leg, &spot, &mut value, &mut [0; 2]);
        value.im = T::select(spot.mirrored, value.im.negated(), value.im);
        if half.n != 0 {
            let bin = self.index(half.axis, leg, false);
            let is_edge = (bin == 0) | (2 * bin == half.n);
            value.im = T::select(is_edge & (half.real_edges == 1), T::ZERO, value.im);
            value = value.scaled(T::select(is_edge & (half.halve_edges == 1), T::of(0.5), T::of(1.0)));
        }
        self.gated(on, leg, &spot, value)
    }

    /// Point `leg` times its gate, if the view has one.
    #[inline(always)]
    fn gated<T: Real>(&self, on: bool, leg: u64, spot: &Spot, value: Complex<T>) -> Complex<T> {
        let (launch, view) = (self.tile.launch, self.view);
        if view.gate == Region::Nothing {
            return value;
        }
        let further = self.index(view.axes.len() as u64 - 1, leg, false).wrapping_mul(view.gate_stride as u64);
        let address =
            self.address(launch.address(view.gate), &Spot { offset: spot.offset.wrapping_add(further), ..*spot });
        let gate =
            Complex::from_words(launch.thread.load(on & spot.inside, address, Complex::<T>::ACCESS, Cache::Table));
        value * if view.conjugates_gate == 1 { gate.conj() } else { gate }
    }

    /// Passes point `leg`, as it is in memory, through the user's function, if the view has one. That says whether each
    /// part is `kept`.
    #[inline(always)]
    fn hook<T: Real>(&self, on: bool, leg: u64, spot: &Spot, value: &mut Complex<T>, kept: &mut [u64; 2]) {
        let (launch, view) = (self.tile.launch, self.view);
        let Some(side) = view.hook.checked_sub(1) else { return };
        let call = |inside: bool, index: u64, words: [u64; 2]| {
            launch.thread.call_hook(
                on & inside,
                side,
                index.wrapping_add(launch.arguments.origins[side as usize]),
                words,
            )
        };
        if view.hooks_reals == 0 {
            let index = if view.form == Form::Planar { spot.offset } else { div_rem(spot.offset, 2).0 };
            let [re, im, is_kept] = call(spot.inside, index, value.to_words());
            return (*value, *kept) = (Complex::from_words([re, im]), [is_kept; 2]);
        }
        let [first, _, is_kept] = call(spot.inside, spot.offset, [value.re.to_word(), 0]);
        (value.re, kept[0]) = (T::from_word(first), is_kept);
        if view.form != Form::Real {
            let next = if view.form == Form::Pairs {
                self.locate(leg, true)
            } else {
                Spot { offset: spot.offset.wrapping_add(1), ..*spot }
            };
            let [second, _, is_kept] = call(next.inside, next.offset, [value.im.to_word(), 0]);
            (value.im, kept[1]) = (T::from_word(second), is_kept);
        }
    }

    /// Writes point `leg` if `on`.
    fn store<T: Real>(&self, mut on: bool, leg: u64, value: Complex<T>) {
        let (launch, view, half) = (self.tile.launch, self.view, &self.view.half);
        let spot = self.locate(leg, false);
        if half.fold != 0 {
            // These two classes of bins are their own mirror images, so their upper halves repeat their lower ones.
            let class = div_rem(self.index(half.axis, leg, false), half.fold).1;
            on &= !(spot.mirrored & ((class == 0) | (class == half.fold / 2)));
        }
        let (mut value, mut kept) = (self.gated(on, leg, &spot, value), [1; 2]);
        value.im = T::select(spot.mirrored, value.im.negated(), value.im);
        self.hook(on, leg, &spot, &mut value, &mut kept);
        let words = [launch.encode(view.storage, value.re), launch.encode(view.storage, value.im)];
        let address = self.address(launch.address(view.region), &spot);
        if view.adds == 1 {
            launch.thread.add_real(on & spot.inside, address, view.storage.bytes(), words[0]);
            return launch.thread.add_real(
                on & spot.inside,
                address.wrapping_add(view.storage.bytes().into()),
                view.storage.bytes(),
                words[1],
            );
        }
        launch.thread.store(on & spot.inside & (kept[0] != 0), address, self.access(), view.cache, words);
        if view.wide == 0 && view.form != Form::Real {
            let (inside, address) = self.second_part(leg, &spot);
            launch.thread.store(on & inside & (kept[1] != 0), address, self.access(), view.cache, [words[1], 0]);
        }
    }

    /// Whether the item's first point is inside the array, and its address.
    pub fn first_point(&self) -> (bool, u64) {
        let spot = self.locate(0, false);
        (spot.inside, self.address(self.tile.launch.address(self.view.region), &spot))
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
