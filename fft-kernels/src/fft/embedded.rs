//! A transform on values in a user's registers; see [`Embedded`]. It is Stockham's, so that both ends are in natural
//! order.

use crate::math::butterfly;
use crate::math::complex::{Complex, Real};
use crate::memory::storage::one;
use crate::thread::{Invocation, Thread, select, split};
use fft_common::{Cache, Embedded, MAX_RADIX, MAX_VALUES, Slot};

type Values<T> = [Complex<T>; MAX_VALUES];

#[inline(never)]
pub fn run<T: Real, G: Thread>(launch: Invocation<G>) {
    let fft = &launch.program.embedded;
    let thread = launch.thread;
    let access = Complex::<T>::ACCESS;
    let worker = Worker { launch, fft, lane: if fft.stride == 1 { 0 } else { thread.thread_idx_x() } };
    let is_real = fft.is_real == 1;
    let is_inverse = fft.inverse == 1;
    let is_folded = fft.length < fft.size;
    let element = |array: Slot, slot: usize| launch.address(array) + slot as u64 * u64::from(Complex::<T>::BYTES);
    let mut values = [Complex::<T>::ZERO; MAX_VALUES];
    for (slot, value) in values[..worker.slots(fft.elements[0])].iter_mut().enumerate() {
        let held = Complex::from_words(thread.load(true, element(Slot::INPUT, slot), access, Cache::Streaming));
        *value = Complex::select(worker.number(slot) < fft.elements[0], held, Complex::ZERO);
        value.im = T::select(is_real & !is_inverse & !is_folded, T::ZERO, value.im);
    }
    if is_real && is_inverse {
        if is_folded { worker.unfold(&mut values) } else { worker.complete(&mut values) }
    }
    if fft.length > fft.size {
        worker.bluestein(&mut values)
    } else {
        worker.transform(&mut values, is_inverse, Cache::Table)
    }
    if is_real && !is_inverse {
        if is_folded { worker.fold(&mut values) } else { worker.pack(&mut values) }
    }
    for (slot, value) in values[..worker.slots(fft.elements[1])].iter_mut().enumerate() {
        value.im = T::select(is_real & is_inverse & !is_folded, T::ZERO, value.im);
        thread.store(true, element(Slot::OUTPUT, slot), access, Cache::Streaming, value.to_words());
    }
}

/// How a thread's values lie among the points: as butterflies of `radix` whose points are `span` apart.
#[derive(Clone, Copy)]
struct Order {
    radix: u32,
    span: u32,
}

struct Worker<'a, G> {
    launch: Invocation<'a, G>,
    fft: &'a Embedded,
    lane: u32,
}

impl<G: Thread> Worker<'_, G> {
    /// A thread's share of `count` things.
    #[inline(always)]
    fn slots(&self, count: u32) -> usize {
        count.div_ceil(self.fft.stride) as usize
    }

    /// Which of them is in its slot.
    #[inline(always)]
    fn number(&self, slot: usize) -> u32 {
        self.lane + slot as u32 * self.fft.stride
    }

    #[inline(always)]
    fn factor<T: Real>(&self, on: bool, index: u64, conjugates: bool, cache: Cache) -> Complex<T> {
        let address = self.launch.address(Slot::TABLES[0]) + index * u64::from(Complex::<T>::BYTES);
        let factor = Complex::from_words(self.launch.thread.load(on, address, Complex::<T>::ACCESS, cache));
        if conjugates { factor.conj() } else { factor }
    }

    /// Gives each of `to` the value, among all threads' `from`, whose index it names. Each closure says whether a slot
    /// takes part, and its index.
    #[inline(never)]
    fn exchange<T: Real>(
        &self,
        from: &[Complex<T>],
        gives: impl Fn(usize) -> (bool, u32),
        to: &mut [Complex<T>],
        takes: impl Fn(usize) -> (bool, u32),
    ) {
        let fft = self.fft;
        let thread = self.launch.thread;
        if fft.stride == 1 {
            let mut held = [Complex::<T>::ZERO; MAX_VALUES];
            (0..from.len()).filter(|&slot| gives(slot).0).for_each(|slot| held[gives(slot).1 as usize] = from[slot]);
            return (0..to.len())
                .filter(|&slot| takes(slot).0)
                .for_each(|slot| to[slot] = held[takes(slot).1 as usize]);
        }
        let access = if fft.is_split == 1 { one::<T>() } else { Complex::<T>::ACCESS };
        let offset = |index: u32| {
            let place = match (fft.padding, fft.swizzle) {
                (0, 0) => index,
                (0, run) => index ^ split(split(index, run).0, run).1,
                (period, _) => index.wrapping_add(split(index, period).0),
            };
            place.wrapping_mul(access.word_bytes * access.words)
        };
        for part in 0..=fft.is_split {
            thread.sync_threads();
            for (slot, value) in from.iter().enumerate() {
                let (on, index) = gives(slot);
                let first = T::select(part == 0, value.re, value.im);
                thread.store_shared(on, offset(index), access, [first.to_word(), value.im.to_word()]);
            }
            thread.sync_threads();
            for (slot, value) in to.iter_mut().enumerate() {
                let (on, index) = takes(slot);
                let read = Complex::from_words(thread.load_shared(on, offset(index), access));
                *value = Complex::select(part == 0, read, Complex { re: value.re, im: read.re });
            }
        }
    }

    #[inline(never)]
    fn rearrange<T: Real>(&self, values: &mut Values<T>, from: Order, to: Order) {
        let items = |order: Order| self.fft.length / order.radix;
        let count = |order: Order| self.slots(items(order)) * order.radix as usize;
        let place = |order: Order, slot: usize| {
            let item = self.number(slot / order.radix as usize);
            let point = slot as u32 % order.radix;
            let (outer, inner) = if order.span == items(order) { (0, item) } else { split(item, order.span) };
            (item < items(order), (outer * order.radix + point) * order.span + inner)
        };
        let mut moved = [Complex::<T>::ZERO; MAX_VALUES];
        let is_own = |order: Order| order.span == items(order) && items(order) % self.fft.stride == 0;
        if is_own(from) && is_own(to) {
            let natural = |order: Order, slot: usize| {
                slot / order.radix as usize + slot % order.radix as usize * self.slots(items(order))
            };
            (0..count(from)).for_each(|slot| moved[natural(from, slot)] = values[slot]);
            return (0..count(to)).for_each(|slot| values[slot] = moved[natural(to, slot)]);
        }
        self.exchange(
            &values[..count(from)],
            |slot| place(from, slot),
            &mut moved[..count(to)],
            |slot| place(to, slot),
        );
        super::step::copy(&moved[..count(to)], values);
    }

    #[inline(never)]
    fn transform<T: Real>(&self, values: &mut Values<T>, is_inverse: bool, cache: Cache) {
        let length = self.fft.length;
        let mut scratch = [Complex::<T>::ZERO; 2 * MAX_RADIX];
        let mut order = Order { radix: 1, span: length };
        let mut span = 1;
        for stage in self.fft.stages.iter() {
            let radix = stage.radix;
            let roots = &self.launch.program.roots[stage.roots as usize..];
            self.rearrange(values, order, Order { radix, span: length / radix });
            for turn in 0..self.slots(length / radix) {
                let points = &mut values[turn * radix as usize..][..radix as usize];
                let column = split(self.number(turn), span).1;
                for (point, value) in points.iter_mut().enumerate().skip(1).filter(|_| span > 1) {
                    *value = *value
                        * self.factor(
                            true,
                            stage.twiddles + u64::from(point as u32 * span + column),
                            is_inverse,
                            cache,
                        );
                }
                butterfly::dft(points, is_inverse, &roots[..radix as usize], &mut scratch);
            }
            order = Order { radix, span };
            span *= radix;
        }
        self.rearrange(values, order, Order { radix: 1, span: length });
    }

    /// The second reads of a table have no hint, so that `ptxas` does not keep the first ones in registers.
    #[inline(never)]
    fn bluestein<T: Real>(&self, values: &mut Values<T>) {
        let fft = self.fft;
        let [chirp, filter] = self.fft.factors;
        let multiply = |values: &mut Values<T>, [start, count]: [u32; 2], conjugates: bool, cache: Cache| {
            for (slot, value) in values[..self.slots(count)].iter_mut().enumerate() {
                *value = *value
                    * self.factor(self.number(slot) < count, (start + self.number(slot)).into(), conjugates, cache);
            }
        };
        multiply(values, [chirp, fft.size], fft.inverse == 1, Cache::Table);
        self.transform(values, false, Cache::Table);
        multiply(values, [filter, fft.length], false, Cache::Table);
        self.transform(values, true, Cache::Default);
        multiply(values, [chirp, fft.size], fft.inverse == 1, Cache::Default);
    }

    #[inline(always)]
    fn is_packed(&self) -> bool {
        2 * self.fft.elements[1 - self.fft.inverse as usize] == self.fft.size
    }

    /// Gives each of `to` the bin that `wanted` names, of the half spectrum in `values`.
    #[inline(always)]
    fn bins<T: Real>(&self, values: &Values<T>, to: &mut [Complex<T>], wanted: impl Fn(u32) -> u32) {
        let size = self.fft.size;
        let is_packed = self.is_packed();
        let count = size / 2 + u32::from(!is_packed);
        let takes = |slot: usize| {
            let bin = wanted(self.number(slot));
            (self.number(slot) < size, select(is_packed & (2 * bin == size), 0, bin))
        };
        self.exchange(&values[..self.slots(count)], |slot| (self.number(slot) < count, self.number(slot)), to, takes);
        for (slot, value) in to.iter_mut().enumerate() {
            let bin = wanted(self.number(slot));
            value.re = T::select(is_packed & (2 * bin == size), value.im, value.re);
            value.im = T::select((bin == 0) | (2 * bin == size), T::ZERO, value.im);
        }
    }

    /// Makes a whole spectrum of a half one.
    #[inline(never)]
    fn complete<T: Real>(&self, values: &mut Values<T>) {
        let size = self.fft.size;
        let mut whole = [Complex::<T>::ZERO; MAX_VALUES];
        if self.fft.elements[0] < size {
            let whole = &mut whole[..self.slots(size)];
            self.bins(values, whole, |number| number.min(size.wrapping_sub(number)));
            for (slot, bin) in whole.iter().enumerate() {
                values[slot] = Complex::select(2 * self.number(slot) > size, bin.conj(), *bin);
            }
        }
    }

    /// From a half spectrum to that of the signal's pairs.
    #[inline(never)]
    fn unfold<T: Real>(&self, values: &mut Values<T>) {
        let half = self.fft.length;
        let mut mirrors = [Complex::<T>::ZERO; MAX_VALUES];
        let mirrors = &mut mirrors[..self.slots(half)];
        self.bins(values, mirrors, |number| half - number);
        values[0].im = T::select(self.lane == 0, T::ZERO, values[0].im);
        for (slot, mirror) in mirrors.iter().enumerate() {
            let factor = self.factor(true, (self.fft.factors[0] + self.number(slot)).into(), true, Cache::Table);
            values[slot] = values[slot] + mirror.conj() + factor * (values[slot] - mirror.conj());
        }
    }

    /// From the spectrum of a signal's pairs to its own. Bins beyond the half come from the same slots again.
    #[inline(never)]
    fn fold<T: Real>(&self, values: &mut Values<T>) {
        let half = self.fft.length;
        let count = self.fft.elements[1];
        let mut mirrors = [Complex::<T>::ZERO; MAX_VALUES];
        let slots = self.slots(half);
        let nyquist = values[0].re - values[0].im;
        let takes = |slot: usize| (true, select(self.number(slot) == 0, 0, half - self.number(slot)));
        self.exchange(&values[..slots], |slot| (true, self.number(slot)), &mut mirrors[..slots], takes);
        for slot in (0..self.slots(count)).rev() {
            let own = values[slot % slots];
            let mirror = mirrors[slot % slots].conj();
            let bin = self.number(slot);
            let factor = self.factor(bin < count, (self.fft.factors[0] + bin).into(), false, Cache::Table);
            values[slot] = (factor * (own - mirror)).add_scaled(own + mirror, T::of(0.5));
        }
        values[0].im = T::select(self.is_packed() & (self.lane == 0), nyquist, values[0].im);
    }

    /// Moves the highest bin into bin 0, if the spectrum is to be packed.
    #[inline(never)]
    fn pack<T: Real>(&self, values: &mut Values<T>) {
        if self.is_packed() {
            let (slot, lane) = split(self.fft.size / 2, self.fft.stride);
            let mut nyquist = [Complex::ZERO];
            self.exchange(&values[slot as usize..][..1], |_| (self.lane == lane, 0), &mut nyquist, |_| (true, 0));
            values[0].im = T::select(self.lane == 0, nyquist[0].re, values[0].im);
        }
    }
}
