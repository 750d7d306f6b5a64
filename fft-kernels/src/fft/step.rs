//! Runs the steps of a pass on one tile.

use super::pairing::{self, Pair};
use super::tile::{Item, Tile};
use super::{cluster, factor, rader};
use crate::math::butterfly;
use crate::math::complex::{Complex, Real};
use crate::memory::view::Cursor;
use crate::thread::{Invocation, Thread};
use core::ops::Range;
use fft_common::{
    Barrier, LINE_BYTES, MAX_KEPT, MAX_RADIX, MAX_VALUES, Operation, OperationKind, Pairing, Port, SECTOR_BYTES, Step,
    View,
};

/// How many points' operands are read before any of them is stored.
const OPERANDS_AT_ONCE: usize = 8;

/// A thread's working values.
pub struct Registers<T> {
    values: [Complex<T>; MAX_VALUES],
    scratch: [Complex<T>; 2 * MAX_RADIX],
    /// See [`Port::REGISTERS`].
    kept: [Complex<T>; MAX_KEPT],
    totals: [Complex<T>; MAX_KEPT],
}

impl<T: Real> Registers<T> {
    #[inline(always)]
    pub fn new() -> Self {
        let zero = Complex::ZERO;
        Self {
            values: [zero; MAX_VALUES],
            scratch: [zero; 2 * MAX_RADIX],
            kept: [zero; MAX_KEPT],
            totals: [zero; MAX_KEPT],
        }
    }
}

/// Runs some of a pass's steps on a tile. `after_first_loads` runs once the first step's first loads are under way.
#[inline(never)]
pub fn run_steps<T: Real, G: Thread>(
    tile: &Tile<G>,
    steps: Range<usize>,
    registers: &mut Registers<T>,
    after_first_loads: &impl Fn(),
) {
    let pass = tile.pass;
    let thread = tile.launch.thread;
    for index in steps {
        let step = &pass.steps[index];
        let mut worker = Worker { tile, step, item: Item::new(), partner: Item::new(), pair: None };
        let width = step.radix as usize * if step.pairing == Pairing::None { 1 } else { 2 };
        let rounds = step.items.div_ceil(tile.launch.program.threads);
        let ahead = step.rounds_ahead;
        // The other blocks are still reading this one's tile, so every store is held back until they have.
        let holds_stores = step.after_loads == Barrier::Cluster;
        for round in 0..rounds {
            if ahead > 0 && round % ahead == 0 {
                for early in round..rounds.min(round + ahead) {
                    let active = worker.seek(early);
                    let values = &mut registers.values[(early - round) as usize * width..][..width];
                    match step.source {
                        Port::REGISTERS => copy(&registers.totals[early as usize * width..], values),
                        _ => worker.load(active, values),
                    }
                }
                if index == 0 && round == 0 {
                    after_first_loads();
                }
                match holds_stores {
                    true => cluster::release(tile.launch, &registers.values[..rounds as usize * width]),
                    false => wait(tile.launch, step.after_loads),
                }
            }
            if worker.seek(round) {
                let slot = (round % ahead.max(1)) as usize * width;
                let place = round as usize * width;
                worker.compute(registers, slot, width, place);
                if !holds_stores {
                    worker.store(registers, slot, width, place);
                }
            }
        }
        if holds_stores {
            thread.wait_for_cluster();
            for round in 0..rounds {
                if worker.seek(round) {
                    worker.store(registers, round as usize * width, width, round as usize * width);
                }
            }
        }
        wait(tile.launch, step.after_stores);
        if index == 0 && pass.discard == 1 {
            for_pieces(tile, &pass.views[0], LINE_BYTES, true, |cursor| cursor.discard());
        }
    }
}

/// Shares out a tile's part of an array in pieces of `bytes`, a whole number of sectors, and calls `visit` with where
/// each of this thread's starts, if `on`.
#[inline(always)]
pub fn for_pieces<G: Thread>(tile: &Tile<G>, view: &View, bytes: u64, on: bool, visit: impl Fn(&Cursor<G>)) {
    let pass = tile.pass;
    let threads = tile.launch.program.threads;
    let mut item = Item::new();
    let points = pass.source_order.iter().map(|item_dim| item_dim.extent).product::<u32>();
    let step = (view.points_per_sector * (bytes / SECTOR_BYTES)) as u32;
    for round in 0..points.div_ceil(step * threads) {
        let number = (round * threads + tile.launch.thread.thread_idx_x()) * step;
        item.seek(&pass.source_order, number);
        visit(&tile.cursor(view, &item, 0, on & (number < points)));
    }
}

/// Value by value, since LLVM would copy a slice byte by byte.
#[inline(always)]
pub fn copy<T: Real>(from: &[Complex<T>], to: &mut [Complex<T>]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = Complex::select(true, *from, *from));
}

#[inline(always)]
fn wait<G: Thread>(launch: Invocation<G>, barrier: Barrier) {
    let thread = launch.thread;
    match barrier {
        Barrier::None => {}
        Barrier::Warp => thread.sync_warp(),
        Barrier::Block => thread.sync_threads(),
        Barrier::Cluster => {
            thread.arrive_at_cluster(launch.program.has_fast_barriers == 1);
            thread.wait_for_cluster();
        }
    }
}

/// One thread in one step.
struct Worker<'a, G> {
    tile: &'a Tile<'a, G>,
    step: &'a Step,
    item: Item,
    partner: Item,
    pair: Option<Pair>,
}

impl<G: Thread> Worker<'_, G> {
    /// Moves to this thread's item of `round`, and says whether it has one.
    #[inline(never)]
    fn seek(&mut self, round: u32) -> bool {
        let number = round * self.tile.launch.program.threads + self.tile.launch.thread.thread_idx_x();
        let active = number < self.step.items;
        self.item.seek(&self.step.item_dims, number);
        if self.step.pairing == Pairing::None {
            return active;
        }
        let pair = Pair::find(self.tile.pass, self.step, &self.item, &mut self.partner);
        self.pair = Some(pair);
        active & pair.leads()
    }

    /// Does the arithmetic on the `width` values at `slot`, whose place among the kept values is `place`.
    #[inline(never)]
    fn compute<T: Real>(&self, registers: &mut Registers<T>, slot: usize, width: usize, place: usize) {
        let Registers { values, scratch, kept, totals } = registers;
        let values = &mut values[slot..][..width];
        if self.step.rounds_ahead == 0 {
            self.load(true, values);
        }
        let (own, partner) = values.split_at_mut(self.step.radix as usize);
        for operation in self.step.operations.iter() {
            match self.pair {
                Some(pair) if operation.kind == OperationKind::Combine => {
                    pairing::combine(self.tile, self.step, operation, &self.item, pair, own, partner, scratch);
                }
                Some(_) => {
                    self.apply(operation, &self.item, own, scratch);
                    self.apply(operation, &self.partner, partner, scratch);
                }
                None if operation.kind == OperationKind::Correlate => {
                    for ((total, kept), value) in totals[place..].iter_mut().zip(&kept[place..]).zip(&*own) {
                        *total = *total + *value * kept.conj();
                    }
                }
                None if operation.kind == OperationKind::FilterByKept => {
                    factor::filter_by(self.tile, operation, &self.item, self.step.digit, own, &kept[place..]);
                }
                None => self.apply(operation, &self.item, own, scratch),
            }
        }
    }

    /// Stores those values.
    #[inline(never)]
    fn store<T: Real>(&self, registers: &mut Registers<T>, slot: usize, width: usize, place: usize) {
        let (own, partner) = registers.values[slot..][..width].split_at(self.step.radix as usize);
        if self.step.sink == Port::REGISTERS {
            return copy(own, &mut registers.kept[place..]);
        }
        self.write(true, &self.item, 0, own);
        match self.pair {
            Some(pair) if self.step.pairing == Pairing::Fold => {
                // Of the first item's mirror images only the last, bin n, is new.
                let (lower, last) = partner.split_at(partner.len() - 1);
                self.write(pair.is_proper(), &self.partner, 0, lower);
                let point = lower.len() as u64 + pairing::carry(pair);
                self.write(pair.is_proper() | pair.is_first(), &self.partner, point, last);
            }
            Some(pair) => self.write(pair.is_proper(), &self.partner, 0, partner),
            None => {}
        }
    }

    #[inline(never)]
    fn apply<T: Real>(
        &self,
        operation: &Operation,
        item: &Item,
        values: &mut [Complex<T>],
        scratch: &mut [Complex<T>],
    ) {
        let tile = self.tile;
        let digit = self.step.digit;
        match operation.kind {
            OperationKind::Forward | OperationKind::Inverse => {
                let roots = &tile.launch.program.roots[self.step.roots as usize..][..values.len()];
                butterfly::dft(values, operation.kind == OperationKind::Inverse, roots, scratch);
            }
            OperationKind::Multiply => factor::multiply(tile, operation, item, digit, values),
            OperationKind::MultiplyByPowers => {
                factor::multiply_by_powers(tile, operation, item, digit, values, scratch)
            }
            OperationKind::Scale => values.iter_mut().for_each(|value| *value = value.scaled(T::of(operation.scale))),
            OperationKind::ScaleAtLaunch => {
                let scale = T::from_word(tile.launch.arguments.open.scale);
                values.iter_mut().for_each(|value| *value = value.scaled(scale));
            }
            OperationKind::Twist => factor::twist(&tile.launch.program.roots, operation, values),
            OperationKind::Filter => factor::filter(tile, operation, item, digit, values),
            OperationKind::ShareOrigin => rader::share_origin(tile, operation, item, digit, &mut values[0]),
            OperationKind::Combine | OperationKind::Correlate | OperationKind::FilterByKept => {
                unreachable!("these need more than one item")
            }
        }
    }

    #[inline(never)]
    fn load<T: Real>(&self, on: bool, values: &mut [Complex<T>]) {
        let (own, partner) = values.split_at_mut(self.step.radix as usize);
        self.read(on, &self.item, 0, own);
        let Some(pair) = self.pair else { return };
        if self.step.pairing == Pairing::Fold {
            return self.read(on, &self.partner, 0, partner);
        }
        self.read(on, &self.partner, pairing::carry(pair), partner);
        // Bins 0 and n of a real signal are their own mirror images; whatever else the input has there is dropped.
        let first = pair.is_first();
        let last = own.len() - 1;
        let mut edges = [own[0], partner[last]];
        if self.step.mirror_periods.len() == 1 {
            edges[0].im = T::ZERO;
            edges[1].im = T::ZERO;
        } else {
            self.read(on & first, &self.partner, 0, &mut edges[..1]);
            self.read(on & first, &self.item, own.len() as u64, &mut edges[1..]);
            edges = [pairing::symmetric_part(own[0], edges[0]), pairing::symmetric_part(partner[last], edges[1])];
        }
        own[0] = Complex::select(first, edges[0], own[0]);
        partner[last] = Complex::select(first, edges[1], partner[last]);
    }

    /// Reads the points of `item` from `first_point` on.
    #[inline(never)]
    fn read<T: Real>(&self, on: bool, item: &Item, first_point: u64, values: &mut [Complex<T>]) {
        if self.step.source == Port::CLUSTER {
            cluster::read(self.tile, item, self.step.digit, on & self.tile.contains(item), first_point, values);
        } else if self.step.source != Port::SHARED {
            let cursor = self.cursor(self.step.source, item, on);
            values.iter_mut().zip(first_point..).for_each(|(value, point)| *value = cursor.load(point));
        } else {
            let (start, stride) = self.shared_offsets::<T>(item, first_point);
            for (point, value) in values.iter_mut().enumerate() {
                let words =
                    self.tile.launch.thread.load_shared(on, start + point as u32 * stride, Complex::<T>::ACCESS);
                *value = Complex::from_words(words);
            }
        }
    }

    /// Writes the points of `item` from `first_point` on.
    #[inline(never)]
    fn write<T: Real>(&self, on: bool, item: &Item, first_point: u64, values: &[Complex<T>]) {
        if self.step.sink != Port::SHARED {
            let cursor = self.cursor(self.step.sink, item, on);
            cursor.write::<T, OPERANDS_AT_ONCE>(
                values.len(),
                |number| first_point + number as u64,
                |number| values[number],
            );
        } else {
            let (start, stride) = self.shared_offsets::<T>(item, first_point);
            for (point, value) in values.iter().enumerate() {
                self.tile.launch.thread.store_shared(
                    on,
                    start + point as u32 * stride,
                    Complex::<T>::ACCESS,
                    value.to_words(),
                );
            }
        }
    }

    #[inline(always)]
    fn cursor(&self, place: Port, item: &Item, on: bool) -> Cursor<'_, G> {
        self.tile.cursor(&self.tile.pass.views[place.0 as usize], item, self.step.digit, on)
    }

    /// The byte offset of one point of `item` in shared memory, and the bytes between its points.
    #[inline(always)]
    fn shared_offsets<T: Real>(&self, item: &Item, point: u64) -> (u32, u32) {
        if self.step.places != 0 {
            return (rader::place::<T, G>(self.tile, &self.tile.pass.factors[self.step.places as usize - 1], item), 0);
        }
        let stride = self.tile.pass.dims[self.step.digit as usize].shared_stride * Complex::<T>::BYTES;
        (self.tile.shared_index(item) * Complex::<T>::BYTES + point as u32 * stride, stride)
    }
}
