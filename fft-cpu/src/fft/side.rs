//! One side of a pass: how lines go between an array and a tile, and what is done to them on the way.

use super::runs::{self, Run};
use crate::Result;
use crate::memory::{Bundle, Real, Region, Stretch, zeros};
use bytemuck::cast_slice_mut;
use fft_common::{Form, MAX_POINTWISE, Storage};
use fft_planner::problem::{self, Array, AxisKind, Frames, IN, OUT, Pointwise, Problem, Tabulated};
use fft_planner::tables::Entry;
use num_complex::Complex;

/// Along an axis that is not contiguous, a tile's lines take turns after this many points, which stay in the cache.
const BLOCK: usize = 8;

enum Factor<T> {
    /// By its number among the operands.
    Operand { number: usize, is_real: bool, conjugates: bool, step: i64 },
    /// Real weights, by place.
    Weights(Vec<T>),
}

/// Where one line starts, in reals.
#[derive(Clone, Copy, Default)]
pub struct Line {
    pub exists: bool,
    offset: i64,
    /// The sample at place 0 of its frame.
    start: i64,
    factors: [i64; MAX_POINTWISE],
}

impl Line {
    pub fn plus(mut self, step: &Self) -> Self {
        self.offset += step.offset;
        self.factors.iter_mut().zip(step.factors).for_each(|(start, step)| *start += step);
        self
    }
}

pub struct Side<T> {
    array: Array,
    /// The length of each axis, and how this side has it.
    axes: Vec<(u64, problem::Side)>,
    axis: usize,
    /// In the tile, a line has this many points of so many reals.
    pub points: usize,
    pub parts: usize,
    /// Those of the real parts and of the imaginary ones.
    runs: [Vec<Run>; 2],
    /// Whether a load leaves some of the tile's reals unwritten.
    has_gaps: bool,
    frames: Option<Frames>,
    factors: Vec<Factor<T>>,
    /// By point, and whether the point in memory is the conjugate.
    turn: Option<(Vec<Complex<T>>, bool)>,
    power: Option<bool>,
    takes_phase: bool,
}

/// An array, with any imaginary parts; and the operands.
pub type Memory<'a> = ([Region; 2], &'a [Region]);

fn tabulate<V: bytemuck::Zeroable>(len: usize, value: impl Fn(usize) -> V) -> Result<Vec<V>> {
    let mut table = zeros(len)?;
    table.iter_mut().enumerate().for_each(|(index, own)| *own = value(index));
    Ok(table)
}

impl<T: Real> Side<T> {
    pub fn new(problem: &Problem, axis: usize, side: usize) -> Result<Self> {
        let array = problem.arrays[side].clone();
        let own = &problem.axes[axis];
        let is_signal = own.kind == [AxisKind::RealForward, AxisKind::RealInverse][side];
        let points = if own.kind.is_real() && !is_signal { own.len / 2 + 1 } else { own.len };
        let blocks = array.blocks().filter(|blocks| blocks.axis == axis as u64);
        let plain = blocks.into_iter().fold(runs::plain(own.len, points, own.sides[side]), runs::blocked);
        let order = array.operations.iter().find_map(|operation| operation.order());
        let is_mirrored = array.operations.iter().any(|operation| matches!(operation, Pointwise::Mirror(_)));
        let first = order.map_or_else(|| plain.clone(), |order| runs::ordered(&plain, &order, false));
        let mut second = match order {
            Some(order) if is_mirrored => runs::ordered(&plain, &order, true),
            _ if array.form == Form::Real || is_signal => Vec::new(),
            _ => first.clone(),
        };
        if is_mirrored && side == OUT {
            // Where a point's two parts have one place, only the first is stored. That is at the end of a run.
            for run in &mut second {
                let last = run.part(run.count - 1, 1);
                let is_same = |own: &Run| own.place + (last.point as i64 - own.point as i64) * own.step == last.place;
                run.count -= usize::from(first.iter().any(is_same));
            }
        }
        let covered = |runs: &[Run]| runs.iter().map(|run| run.count as u64).sum::<u64>() == points;
        let mut result = Self {
            axes: problem.axes.iter().map(|own| (own.len, own.sides[side])).collect(),
            axis,
            points: points as usize,
            parts: if is_signal { 1 } else { 2 },
            has_gaps: !covered(&first) || !(is_signal || covered(&second)),
            runs: [first, second],
            frames: problem.arrays[side].frames().find(|frames| frames.axis == axis).copied(),
            factors: Vec::new(),
            turn: None,
            power: None,
            takes_phase: false,
            array,
        };
        let complex = |entry: Entry, index: usize| {
            let value = entry.of(index as u64);
            Complex::new(T::of(value.re), T::of(value.im))
        };
        for &operation in &problem.arrays[side].operations {
            match operation {
                Pointwise::Broadcast { operand: number, strides, is_real, conjugates, .. } => {
                    result.factors.push(Factor::Operand { number, is_real, conjugates, step: strides[axis] });
                }
                Pointwise::Weigh(Tabulated { entry, len, .. }) => {
                    result.factors.push(Factor::Weights(tabulate(len as usize, |index| complex(entry, index).re)?));
                }
                Pointwise::Turn { table, conjugates } => {
                    result.turn = Some((tabulate(result.points, |index| complex(table.entry, index))?, conjugates));
                }
                Pointwise::Power { is_rooted } => result.power = Some(is_rooted),
                Pointwise::Phase => result.takes_phase = true,
                _ => {}
            }
            if let Some(entry) = operation.along(own, side) {
                let mut weights = zeros(own.sides[side].len as usize)?;
                for run in &plain {
                    let own = weights[run.index..][..run.count].iter_mut();
                    own.zip(run.point..).for_each(|(weight, point)| *weight = complex(entry, point).re);
                }
                result.factors.push(Factor::Weights(weights));
            }
        }
        Ok(result)
    }

    /// In reals.
    pub fn stride(&self, axis: usize) -> i64 {
        self.axes[axis].1.stride
    }

    pub fn adds(&self) -> bool {
        self.array.is_added_to()
    }

    /// Whether a line is in memory just as it is in a tile.
    fn is_as_tile(&self) -> bool {
        let form = if self.parts == 1 { Form::Real } else { Form::Interleaved };
        let is_whole = matches!(self.runs[0][..], [Run { place: 0, count, .. }] if count == self.points);
        let is_plain = self.array.operations.is_empty() && self.array.storage.bytes() as usize == size_of::<T>();
        is_whole && is_plain && self.array.form == form && self.stride(self.axis) == self.parts as i64
    }

    /// The memory of such lines, if they follow each other too.
    pub fn as_tile(&self, region: Region, lines: &[Line]) -> Option<Region> {
        let reals = self.points * self.parts;
        let follows = |(line, offset): (&Line, i64)| line.exists && line.offset == offset;
        let is_dense = self.is_as_tile() && lines.iter().zip((lines[0].offset..).step_by(reals)).all(follows);
        is_dense.then(|| region.part::<T>(lines[0].offset as usize, lines.len() * reals))
    }

    /// What each step along another axis adds to a line, if that is always the same.
    pub fn step(&self, axis: usize) -> Option<Line> {
        let (len, side) = self.axes[axis];
        let is_framed = self.array.frames().any(|frames| frames.axis == axis || frames.counter == axis);
        let factors = self.array.operations.iter().filter(|own| own.is_factor());
        let mut steps =
            factors.map(|own| if let Pointwise::Broadcast { strides, .. } = own { strides[axis] } else { 0 });
        let factors = std::array::from_fn(|_| steps.next().unwrap_or(0));
        let is_even = side.shift == 0
            && side.rotation == 0
            && side.len >= len
            && !is_framed
            && self.array.blocks().is_none_or(|blocks| blocks.axis != axis as u64);
        is_even.then_some(Line { offset: side.stride, factors, ..Line::default() })
    }

    /// The line at these indices of the other axes. On the last axis, its array has `item` and its operands their own.
    pub fn line(&self, indices: &[u64], item: u64) -> Line {
        let mut line = Line { exists: true, offset: self.array.offset as i64, ..Line::default() };
        let strides = || {
            let factors = self.array.operations.iter().filter(|own| own.is_factor());
            factors.map(|own| {
                if let Pointwise::Broadcast { strides, offset, .. } = own { Some((strides, offset)) } else { None }
            })
        };
        for (start, (_, &offset)) in line.factors.iter_mut().zip(strides()).filter_map(|own| Some((own.0, own.1?))) {
            *start = offset as i64;
        }
        for (axis, &(len, side)) in self.axes.iter().enumerate() {
            let mut place = indices[axis];
            if axis != self.axis && (side.shift != 0 || side.rotation != 0) {
                place = (place + side.shift) % len;
                place = if place < side.len { (place + side.rotation) % side.len } else { place };
            }
            line.exists &= place < side.len;
            for (start, own) in line.factors.iter_mut().zip(strides()) {
                *start += own.map_or(0, |(strides, _)| place as i64 * strides[axis]);
            }
            let mut sample = if axis + 1 == self.axes.len() && axis != self.axis { item } else { place } as i64;
            for frames in self.array.frames().filter(|frames| frames.axis == axis) {
                let mut frame = indices[frames.counter];
                if let Some(signals) = frames.signals {
                    line.offset += (frame / signals.frames * signals.pitch) as i64;
                    frame %= signals.frames;
                }
                let start = (frame * frames.hop) as i64 - frames.lead as i64;
                if axis == self.axis {
                    line.start = start;
                } else {
                    let found = runs::sample(frames, start + sample);
                    line.exists &= found.is_some();
                    sample = found.unwrap_or(0);
                }
            }
            let blocks = self.array.blocks().filter(|blocks| blocks.axis == axis as u64);
            line.offset += (sample + blocks.map_or(0, |own| place / own.len * own.gap) as i64) * side.stride;
        }
        line
    }

    /// Calls `visit` with each piece of a run that is in a line's array, and where that is.
    #[inline(always)]
    fn pieces(&self, run: Run, line: &Line, mut visit: impl FnMut(Run, Stretch)) {
        let stride = self.stride(self.axis);
        let mut at = |run: Run, sample: i64| {
            visit(run, Stretch { start: line.offset + sample * stride, step: run.step * stride })
        };
        let Some(frames) = &self.frames else { return at(run, run.place) };
        let inner = run.clipped(line.start, frames.len);
        at(inner, inner.place);
        let before = inner.point - run.point;
        for skipped in (0..before).chain(before + inner.count..run.count) {
            let one = run.part(skipped, 1);
            runs::sample(frames, line.start + one.place).into_iter().for_each(|sample| at(one, sample));
        }
    }

    /// Calls `visit` with the pieces of all the lines' runs, in an order that suits the cache. With those come the
    /// line's reals in the tile and the part that they are, which is 2 for both together.
    #[inline(always)]
    fn for_pieces(&self, lines: &[Line], tile: &mut [T], mut visit: impl FnMut(&mut [T], usize, Stretch)) {
        let is_interleaved = self.array.form == Form::Interleaved && self.parts == 2;
        let block = if lines.len() > 1 && self.stride(self.axis).abs() > 16 { BLOCK } else { usize::MAX };
        for (part, runs) in self.runs.iter().enumerate().take(if is_interleaved { 1 } else { 2 }) {
            for run in runs
                .iter()
                .flat_map(|run| (0..run.count).step_by(block).map(|at| run.part(at, block.min(run.count - at))))
            {
                for (line, reals) in lines.iter().zip(tile.chunks_exact_mut(self.points * self.parts)) {
                    if line.exists {
                        self.pieces(run, line, |run, stretch| {
                            let own = &mut reals[run.point * self.parts..][..run.count * self.parts];
                            visit(own, if is_interleaved { 2 } else { part }, stretch);
                        });
                    }
                }
            }
        }
    }

    fn region(&self, regions: [Region; 2], part: usize) -> Region {
        regions[usize::from(part == 1 && self.array.form == Form::Planar)]
    }

    /// Moves the lines, and says so, if they are not contiguous and need only be copied.
    fn exchange<const STORES: bool>(&self, regions: [Region; 2], lines: &[Line], tile: &mut [T]) -> bool {
        let stride = self.stride(self.axis);
        let is_copied = self.array.storage.bytes() as usize == size_of::<T>() && self.frames.is_none() && !self.adds();
        if !is_copied || stride.abs() <= 2 {
            return false;
        }
        let is_interleaved = self.array.form == Form::Interleaved && self.parts == 2;
        for (part, runs) in self.runs.iter().enumerate().take(if is_interleaved { 1 } else { 2 }) {
            for run in runs {
                let places = lines.iter().zip((run.point * self.parts + part..).step_by(self.points * self.parts));
                let starts =
                    places.filter(|own| own.0.exists).map(|(line, own)| (line.offset + run.place * stride, own));
                let bundle = |parts: usize| Bundle { starts, steps: (run.step * stride, parts), count: run.count };
                match is_interleaved {
                    true => regions[0].exchange::<T, 2, STORES>(bundle(2), tile),
                    false => self.region(regions, part).exchange::<T, 1, STORES>(bundle(self.parts), tile),
                }
            }
        }
        true
    }

    pub fn load(&self, (regions, operands): Memory, lines: &[Line], tile: &mut [T]) {
        if self.has_gaps || self.frames.is_some() || lines.iter().any(|line| !line.exists) {
            tile.fill(T::zero());
        }
        let storage = self.array.storage;
        if !self.exchange::<false>(regions, lines, tile) {
            self.for_pieces(lines, tile, |reals, part, stretch| {
                let region = self.region(regions, part);
                match (self.parts, part) {
                    (1, _) => region.read(storage, stretch, reals, |real, [value]: [T; 1]| *real = value),
                    (_, 2) => {
                        region.read(storage, stretch, cast_slice_mut(reals), |point, value: [T; 2]| *point = value)
                    }
                    _ => region.read(storage, stretch, cast_slice_mut(reals), |point: &mut [T; 2], [value]| {
                        point[part] = value
                    }),
                }
            });
        }
        for (line, reals) in self.to_operate_on(lines, tile) {
            self.multiply(operands, line, reals);
            self.turn(reals, IN);
        }
    }

    /// Puts lines through the operations, which leaves them ready to [store](Self::store).
    pub fn finish(&self, operands: &[Region], lines: &[Line], tile: &mut [T]) {
        for (line, reals) in self.to_operate_on(lines, tile) {
            self.turn(reals, OUT);
            if let Some(is_rooted) = self.power {
                for point in cast_slice_mut::<T, Complex<T>>(reals) {
                    point.re = if is_rooted { point.norm_sqr().sqrt() } else { point.norm_sqr() };
                }
            }
            if self.takes_phase {
                for point in cast_slice_mut::<T, Complex<T>>(reals) {
                    let modulus = point.norm_sqr().sqrt();
                    *point = if modulus == T::zero() { Complex::from(T::zero()) } else { *point / modulus };
                }
            }
            self.multiply(operands, line, reals);
        }
    }

    pub fn store(&self, regions: [Region; 2], lines: &[Line], tile: &mut [T]) {
        let storage = self.array.storage;
        let adds = self.adds();
        if self.exchange::<true>(regions, lines, tile) {
            return;
        }
        self.for_pieces(lines, tile, |reals, part, stretch| {
            let region = self.region(regions, part);
            match (self.parts, part) {
                (1, _) => region.write(storage, stretch, reals, adds, |&real| [real]),
                (_, 2) => region.write(storage, stretch, cast_slice_mut(reals), adds, |&point: &[T; 2]| point),
                _ => region.write(storage, stretch, cast_slice_mut(reals), adds, |point: &[T; 2]| [point[part]]),
            }
        });
    }

    fn to_operate_on<'a>(&self, lines: &'a [Line], tile: &'a mut [T]) -> impl Iterator<Item = (&'a Line, &'a mut [T])> {
        let lines = if self.array.operations.is_empty() { &[] } else { lines };
        lines.iter().zip(tile.chunks_exact_mut(self.points * self.parts))
    }

    fn turn(&self, reals: &mut [T], side: usize) {
        let Some((table, conjugates)) = &self.turn else { return };
        for (point, factor) in cast_slice_mut::<T, Complex<T>>(reals).iter_mut().zip(table) {
            *point = match (conjugates, side) {
                (false, _) => *point * factor,
                (true, IN) => point.conj() * factor,
                (true, _) => (*point * factor).conj(),
            };
        }
    }

    /// Applies the signs and the factors, which go by the elements' places.
    fn multiply(&self, operands: &[Region], line: &Line, reals: &mut [T]) {
        let runs =
            || (0..2).filter(|_| line.exists).flat_map(|part| self.runs[part].iter().map(move |run| (part, run)));
        let range = |run: &Run| run.point * self.parts..(run.point + run.count) * self.parts;
        for (part, run) in runs().filter(|own| own.1.is_negated) {
            reals[range(run)].iter_mut().skip(part).step_by(self.parts).for_each(|real| *real = -*real);
        }
        for (factor, start) in self.factors.iter().zip(line.factors) {
            runs()
                .for_each(|(part, run)| factor.apply(operands, start, run, [part, self.parts], &mut reals[range(run)]));
        }
    }
}

impl<T: Real> Factor<T> {
    /// Multiplies one of the `parts` of a run's points; but a complex operand takes both along with the first. The
    /// operand's line is at `start`.
    fn apply(&self, operands: &[Region], start: i64, run: &Run, [part, parts]: [usize; 2], reals: &mut [T]) {
        let storage = if size_of::<T>() == 4 { Storage::F32 } else { Storage::F64 };
        match *self {
            Self::Weights(ref weights) => {
                for (point, number) in reals.chunks_exact_mut(parts).zip(0..) {
                    point[part] *= weights[(run.place + number * run.step) as usize];
                }
            }
            Self::Operand { number, is_real, conjugates, step } => {
                let stretch = Stretch { start: start + run.place * step, step: run.step * step };
                let operand = operands[number];
                let sign = if conjugates { -T::one() } else { T::one() };
                match (parts, is_real) {
                    (1, _) => operand.read(storage, stretch, reals, |real, [by]: [T; 1]| *real *= by),
                    (_, true) => {
                        let scale = |point: &mut [T; 2], [by]: [T; 1]| point[part] *= by;
                        operand.read(storage, stretch, cast_slice_mut(reals), scale);
                    }
                    (_, false) if part == 0 => {
                        let times = |point: &mut Complex<T>, [re, im]: [T; 2]| *point *= Complex::new(re, sign * im);
                        operand.read(storage, stretch, cast_slice_mut(reals), times);
                    }
                    _ => {}
                }
            }
        }
    }
}
