//! Moves a tile between device memory and shared memory.
//!
//! The code is there in a few forms, so that the usual ones do without the work of the rest.

use super::tile::Tile;
use crate::math::complex::{Complex, Real};
use crate::memory::storage::one;
use crate::thread::{Thread, divide_short, either, offset_by, select};
use fft_common::Cache;
use fft_common::general::{IN_FLIGHT, NONE, Side};

/// What one form of the code can do, as bits.
type Form = u32;
/// Take the parts of an element one at a time.
const APART: Form = 1;
const FOLDS: Form = 2;
/// Multiply by factors. The forms with either of the others can also do without.
const FACTORS: Form = 4;

/// One thread's way through a side.
struct Walk<'a, G> {
    tile: &'a Tile<'a, G>,
    side: &'a Side,
    form: Form,
    /// The point of its first element, and that element's address.
    point: u32,
    address: u64,
    /// The address of that line's index 0.
    origin: u64,
    /// Whichever of the point and the line moves on, and where it ends.
    counter: Run,
    end: u32,
    index: Run,
    /// The place in shared memory, without the padding on the way in or the position on the way out.
    place: Run,
}

/// A number that changes by the same step in every round.
#[derive(Clone, Copy)]
struct Run {
    first: u32,
    step: u32,
}

impl Run {
    /// So many rounds after `round`. The sums are apart, so that the first is shared.
    #[inline(always)]
    fn at(self, round: u32, later: usize) -> u32 {
        product(round, self.step).wrapping_add(self.first).wrapping_add(product(later as u32, self.step))
    }
}

/// One element.
struct Spot {
    point: u32,
    index: u32,
    place: u32,
    address: u64,
    /// Whether the tile has it.
    exists: bool,
    is_live: bool,
}

/// Reads side 0, or writes side 1.
#[inline(never)]
pub fn move_tile<T: Real, G: Thread>(tile: &Tile<G>, number: usize) {
    let side = &tile.pass.sides[number];
    let own = tile.launch.thread.thread_idx_x();
    let (slow, fast) = divide_short(own, &side.lanes);
    let point = select(side.is_across != 0, slow, fast);
    let line = select(side.is_across != 0, fast, slow);
    let index = tile.indices[number] + point * side.weights[0] + line * side.weights[1];
    let origin = tile.addresses[number].wrapping_add_signed(side.line_stride.wrapping_mul(line.into()));
    let address = origin.wrapping_add_signed(side.stride.wrapping_mul(index.into()));
    let [points, lines, indices] = side.round_steps;
    let exists = (own < side.threads) & (point < side.points) & (line < tile.lines);
    let point_bytes = if number == 0 { Complex::<T>::BYTES } else { 0 };
    let place = |point: u32, line: u32| line.wrapping_mul(tile.pass.line_stride).wrapping_add(point * point_bytes);
    let walk = Walk {
        tile,
        side,
        form: 0,
        point,
        address,
        origin,
        counter: Run { first: select(lines == 0, point, line), step: points + lines },
        end: select(lines == 0, side.points, tile.lines),
        index: Run { first: index, step: indices },
        place: Run { first: place(point, line), step: place(points, lines) },
    };
    let misalignment = (tile.addresses[number] | (side.stride | side.line_stride) as u64) as u32 % Complex::<T>::BYTES;
    let is_apart = (side.is_whole == 0) | (misalignment != 0);
    let rounds = select(exists, side.rounds, 0);
    let take = |form: Form| walk.take::<T>(form, number, rounds);
    let whole = || either(side.factors == NONE, || take(0), || take(FACTORS));
    either(
        side.fold == NONE,
        || either(is_apart, || take(FACTORS | APART), whole),
        || either(is_apart, || take(FACTORS | FOLDS | APART), || take(FACTORS | FOLDS)),
    );
}

impl<G: Thread> Walk<'_, G> {
    #[inline(never)]
    fn take<T: Real>(&self, form: Form, number: usize, rounds: u32) {
        let walk = Self { form, ..*self };
        self.tile.launch.for_every(0, rounds, walk.at_once() as u32, &mut |round| match number {
            0 => walk.load::<T>(round as u32),
            _ => walk.store::<T>(round as u32),
        });
    }

    #[inline(always)]
    fn has(&self, form: Form) -> bool {
        self.form & form != 0
    }

    #[inline(always)]
    fn at_once(&self) -> usize {
        if self.has(FOLDS) { IN_FLIGHT / 2 } else { IN_FLIGHT }
    }

    /// The element of the round that is so many after `round`.
    #[inline(always)]
    fn spot(&self, round: u32, later: usize) -> Spot {
        let side = self.side;
        let index = self.index.at(round, later);
        let exists = self.counter.at(round, later) < self.end;
        Spot {
            point: Run { first: self.point, step: side.round_steps[0] }.at(round, later),
            index,
            place: self.place.at(round, later),
            address: offset_by(offset_by(self.address, round, side.round_stride), later as u32, side.round_stride),
            exists,
            is_live: exists & (index < side.live),
        }
    }

    /// The index of an element or of its mirror image, once wrapped.
    #[inline(always)]
    fn index(&self, spot: &Spot, is_image: bool) -> u32 {
        let index = if is_image { self.side.mirror.wrapping_sub(spot.index) } else { spot.index };
        if self.has(FOLDS) { select(index == self.side.wrap, 0, index) } else { index }
    }

    #[inline(always)]
    fn factor<T: Real>(&self, on: bool, index: u32) -> Complex<T> {
        let one = Complex::real(T::of(1.0));
        let has_factors = (self.form == FACTORS) | (self.side.factors != NONE);
        match self.has(FACTORS) {
            true => {
                let factor = self.tile.entry(on & has_factors, self.tile.table::<T>(self.side.factors), index.into());
                Complex::select(has_factors, factor, one)
            }
            false => one,
        }
    }

    /// The value of an element from its own and its mirror image's.
    #[inline(always)]
    fn combined<T: Real>(&self, spot: &Spot, own: Complex<T>, image: Complex<T>) -> Complex<T> {
        let root: Complex<T> = self.tile.entry(spot.is_live, self.tile.table::<T>(self.side.fold), spot.index.into());
        (own + image.conj()) + root * (own - image.conj())
    }

    /// Reads an element or its mirror image.
    #[inline(never)]
    fn read<T: Real>(&self, round: u32, later: usize, is_image: bool) -> Complex<T> {
        let side = self.side;
        let thread = self.tile.launch.thread;
        let spot = self.spot(round, later);
        let index = self.index(&spot, is_image);
        let mut address = spot.address;
        if self.has(FOLDS) {
            let lines = Run { first: 0, step: side.round_steps[1] }.at(round, later);
            let origin = self.origin.wrapping_add_signed(side.line_stride.wrapping_mul(lines.into()));
            address = origin.wrapping_add_signed(side.stride.wrapping_mul(index.into()));
        }
        let inside = |part: usize| spot.is_live & (!self.has(APART | FOLDS) | (index < side.limits[part]));
        let mut value = Complex::<T>::from_words(match self.has(APART) {
            false => thread.load(inside(0), address, Complex::<T>::ACCESS, Cache::Default),
            true => [
                thread.load(inside(0), address, one::<T>(), Cache::Default)[0],
                thread.load(inside(1), address.wrapping_add_signed(side.second), one::<T>(), Cache::Default)[0],
            ],
        });
        if self.has(APART | FOLDS) {
            value.im = T::select((spot.index == 0) & (side.edges != 0), T::ZERO, value.im);
        }
        if self.has(APART) {
            value.re = T::select((spot.index == 0) & (side.edges == 2), value.re * T::of(0.5), value.re);
        }
        value.im = value.im * T::of(side.scales[1]);
        value
    }

    #[inline(never)]
    fn load<T: Real>(&self, round: u32) {
        let Tile { launch, pass, .. } = *self.tile;
        let mut values = [Complex::<T>::ZERO; IN_FLIGHT];
        for (later, value) in values[..self.at_once()].iter_mut().enumerate() {
            let spot = self.spot(round, later);
            *value = self.read(round, later, false);
            if self.has(FOLDS) {
                *value = self.combined(&spot, *value, self.read(round, later, true));
            }
            *value = *value * self.factor(spot.is_live, spot.index);
        }
        let padding = pass.digit_stride - pass.rest.value * Complex::<T>::BYTES;
        for (later, value) in values[..self.at_once()].iter().enumerate() {
            let Spot { point, place, exists, .. } = self.spot(round, later);
            let place = place.wrapping_add(divide_short(point, &pass.rest).0.wrapping_mul(padding));
            launch.thread.store_shared(exists, place, Complex::<T>::ACCESS, value.to_words());
        }
    }

    /// The tile's result for an element or its mirror image. In a fold, a point's number is its index.
    #[inline(never)]
    fn result<T: Real>(&self, round: u32, later: usize, is_image: bool) -> Complex<T> {
        let Tile { launch, pass, .. } = *self.tile;
        let spot = self.spot(round, later);
        let index = self.index(&spot, is_image);
        let point = if self.has(FOLDS) { index } else { spot.point };
        let address = self.tile.table::<T>(pass.positions).wrapping_add(4 * u64::from(point));
        let position = launch.thread.load(spot.is_live, address, one::<u32>(), Cache::Table)[0] as u32;
        let place = spot.place.wrapping_add(position);
        Complex::from_words(launch.thread.load_shared(spot.is_live, place, Complex::<T>::ACCESS))
            * self.factor(spot.is_live, index)
    }

    #[inline(never)]
    fn store<T: Real>(&self, round: u32) {
        let side = self.side;
        let thread = self.tile.launch.thread;
        let mut values = [Complex::<T>::ZERO; IN_FLIGHT];
        for (later, value) in values[..self.at_once()].iter_mut().enumerate() {
            *value = self.result(round, later, false);
            if self.has(FOLDS) {
                *value = self.combined(&self.spot(round, later), *value, self.result(round, later, true));
            }
        }
        for (later, value) in values[..self.at_once()].iter().enumerate() {
            let Spot { index, address, is_live, .. } = self.spot(round, later);
            let [re, im] = [value.re * T::of(side.scales[0]), value.im * T::of(side.scales[1])].map(T::to_word);
            if self.has(APART) {
                let second = address.wrapping_add_signed(side.second);
                thread.store(is_live, address, one::<T>(), Cache::Default, [re, 0]);
                thread.store(is_live & (index < side.limits[1]), second, one::<T>(), Cache::Default, [im, 0]);
            } else {
                thread.store(is_live, address, Complex::<T>::ACCESS, Cache::Default, [re, im]);
            }
        }
    }
}

/// A call, since LLVM would otherwise add a round's two numbers first, and multiply for every element.
#[inline(never)]
fn product(a: u32, b: u32) -> u32 {
    a.wrapping_mul(b)
}
