//! The passes of one axis.
//!
//! Each part but the last is transformed in place in scratch and then twiddled; the last reads rows and writes them
//! across. Bluestein's algorithm is taken in the form `2 j k = (j + k)^2 - j^2 - k^2`, whose two transforms are both
//! forward ones, so its way back is the same passes in reverse.

use super::method::{Method, Setting};
use super::pass::{Dim, Filter, Pass};
use super::tile::Tiler;
use crate::problem::{Axis, AxisKind, IN, OUT};
use crate::tables::{Entry, Table, Tables};
use crate::{Error, Result};
use bytemuck::Zeroable;
use fft_common::Slot;
use fft_common::general::{NONE, Side};

/// An array, with its offset and strides in reals. In scratch, the stride of the run-time batch is settled later.
#[derive(Clone)]
pub struct Placed {
    pub slot: Slot,
    pub offset: i64,
    pub strides: Vec<i64>,
    pub is_real: bool,
}

impl Placed {
    /// A dense array in an item's scratch, and where it ends.
    pub fn dense(offset: i64, extents: &[u64]) -> (Self, i64) {
        let mut strides = vec![2i64];
        for &extent in &extents[..extents.len() - 1] {
            strides.push(strides[strides.len() - 1].saturating_mul(extent as i64));
        }
        let end = offset.saturating_add(strides[strides.len() - 1]);
        (Self { slot: Slot::SCRATCH, offset, strides, is_real: false }, end)
    }
}

pub struct AxisWriter<'a> {
    pub axis: &'a Axis,
    pub number: usize,
    /// Those of every axis, as the data is now.
    pub extents: &'a [u64],
    /// What it is read from and written to.
    pub ends: [&'a Placed; 2],
    /// Where an item's scratch is free from.
    pub free: i64,
    pub scale: f64,
    pub real_bytes: i64,
}

/// An array, and how a pass takes its axis.
type End<'a> = (&'a Placed, Side);

fn row(tables: &mut Tables, entry: Entry, len: u64) -> u32 {
    tables.add(Table { entry, dims: vec![(len, [1, 0])] }) as u32
}

impl AxisWriter<'_> {
    /// Adds the passes. Gives their method, and where they stop using an item's scratch.
    pub fn write(&self, tiler: &mut Tiler, tables: &mut Tables, passes: &mut Vec<Pass>) -> Result<(Method, i64)> {
        let is_folded = self.axis.kind.is_real() && self.axis.len.is_multiple_of(2);
        let len = self.axis.len >> u32::from(is_folded);
        let [mut source, mut sink] = [IN, OUT].map(|side| (self.ends[side], self.outer_side(side, is_folded, tables)));
        let folds_last = sink.1.fold != NONE;
        let used = [source.1.live.into(), if folds_last { len } else { sink.1.live.into() }];
        let method = Method::choose(len, used, self.setting(), tiler)
            .ok_or(Error::NotGeneral { what: "this length in so little shared memory" })?;
        let parts = &method.parts;
        let whole: u64 = parts.iter().product();
        let filter = method.is_bluestein.then(|| Filter {
            entry: Entry::Filter { len, padded: whole, inputs: used[IN] + used[OUT] - 1, outputs: 1, inverse: true },
            parts: parts[..parts.len() - 1].to_vec(),
        });
        if method.is_bluestein {
            let chirp = row(tables, Entry::ConjugateChirp { len }, used[IN].max(used[OUT]));
            (source.1.factors, sink.1.factors) = (chirp, chirp);
        }
        if parts.len() == 1 {
            sink.1.points = sink.1.live;
            passes.push(Pass { filter, ..self.pass(whole, [source, sink], [1; 2], Vec::new()) });
            return Ok((method, self.free));
        }

        let (scratch, mut end) = self.scratch(self.free, whole);
        // Bins that are to be combined lie in different tiles, so that takes a pass of its own.
        let spare = if folds_last && !method.is_bluestein {
            let spare;
            (spare, end) = self.scratch(end, len);
            spare
        } else {
            scratch.clone()
        };
        let last = if folds_last { (&spare, Side { factors: sink.1.factors, ..self.side(&spare, len) }) } else { sink };
        let inner = (&scratch, self.side(&scratch, whole));
        let stride = inner.1.stride;
        let mut outer = |part: usize, is_back: bool| {
            let span: u64 = parts[part..].iter().product();
            let columns = span / parts[part];
            let dims = vec![(columns, [0, 1]), (parts[part], [1, 0])];
            let factors = tables.add(Table { entry: Entry::Twiddle { period: span }, dims }) as u32;
            let twiddled = (&scratch, Side { factors, ..inner.1 });
            let ends = match is_back {
                false => [if part == 0 { source } else { inner }, twiddled],
                true => [twiddled, if part == 0 { last } else { inner }],
            };
            let dims = vec![Dim::within(columns, [1; 2]), Dim::apart(whole / span, [span as i64 * stride; 2])];
            self.pass(parts[part], ends, [columns; 2], dims)
        };
        let innermost = parts.len() - 1;
        let line = parts[innermost];
        passes.extend((0..innermost).map(|part| outer(part, false)));
        if method.is_bluestein {
            let rows = Dim { rows: 1, ..Dim::apart(whole / line, [line as i64 * stride; 2]) };
            passes.push(Pass { filter, ..self.pass(line, [inner; 2], [1; 2], vec![rows]) });
            passes.extend((0..innermost).rev().map(|part| outer(part, true)));
        } else {
            let digit = |part: usize| Dim {
                strides: [parts[part + 1..].iter().product::<u64>() as i64 * stride, 0],
                ..Dim::within(parts[part], [0, parts[..part].iter().product()])
            };
            passes.push(self.pass(line, [inner, last], [1, whole / line], (0..innermost).map(digit).collect()));
        }
        if folds_last {
            let Side { fold, mirror, wrap, live, .. } = sink.1;
            let ends = [
                (&spare, Side { fold, mirror, wrap, live, ..self.side(&spare, len) }),
                (sink.0, Side { fold: NONE, factors: NONE, ..sink.1 }),
            ];
            passes.push(self.pass(1, ends, [1; 2], vec![Dim::within(live.into(), [1; 2])]));
        }
        Ok((method, end))
    }

    fn others(&self) -> impl Iterator<Item = usize> {
        (0..self.extents.len()).filter(|&axis| axis != self.number)
    }

    fn setting(&self) -> Setting {
        let stride = |axis: usize| self.ends[OUT].strides[axis].unsigned_abs();
        let nearer = self.others().filter(|&axis| stride(axis) < stride(self.number));
        Setting {
            count: self.others().map(|axis| self.extents[axis]).product(),
            abreast: Some(nearer.map(|axis| self.extents[axis]).product()).filter(|&lines| lines > 1),
        }
    }

    fn scratch(&self, offset: i64, len: u64) -> (Placed, i64) {
        let mut extents = self.extents.to_vec();
        extents[self.number] = len;
        Placed::dense(offset, &extents)
    }

    /// The first `len` elements of a complex array, as they are.
    fn side(&self, array: &Placed, len: u64) -> Side {
        Side {
            slot: array.slot,
            offset: array.offset.saturating_mul(self.real_bytes),
            stride: array.strides[self.number] * self.real_bytes,
            second: self.real_bytes,
            scales: [1.0; 2],
            is_whole: 1,
            live: len as u32,
            limits: [len as u32; 2],
            factors: NONE,
            fold: NONE,
            wrap: NONE,
            ..Side::zeroed()
        }
    }

    /// How the axis's first pass reads it, or its last one writes it.
    fn outer_side(&self, which: usize, is_folded: bool, tables: &mut Tables) -> Side {
        let Axis { len: period, kind, sides } = *self.axis;
        let half = (period / 2) as u32;
        let len = sides[which].len as u32;
        let mut side = self.side(self.ends[which], len.into());
        match (self.ends[which].is_real, is_folded) {
            (true, true) => {
                side.is_whole = (side.stride == self.real_bytes && len.is_multiple_of(2)).into();
                side.second = side.stride;
                side.stride *= 2;
                side.live = len.div_ceil(2);
                side.limits = [side.live, len / 2];
            }
            (true, false) => (side.is_whole, side.limits[1]) = (0, 0),
            (false, true) => {
                side.fold = row(tables, Entry::Fold { period, scale: 1.0 }, u64::from(half) + 1);
                side.mirror = half;
                match which {
                    IN => (side.live, side.edges) = (half, 1),
                    _ => side.wrap = half,
                }
            }
            // The signal is twice the real part of the transform of half its spectrum.
            (false, false) if kind == AxisKind::RealInverse => (side.is_whole, side.edges) = (0, 2),
            (false, false) => {}
        }
        let scale = match (which, kind, is_folded) {
            (IN, ..) => 1.0,
            (_, AxisKind::RealForward, true) => 0.5 * self.scale,
            (_, AxisKind::RealInverse, false) => 2.0 * self.scale,
            _ => self.scale,
        };
        Side { scales: [scale, if kind.is_inverse() { -scale } else { scale }], ..side }
    }

    /// A pass over lines whose points are `weights` apart, along `dims` and every other axis.
    fn pass(&self, len: u64, ends: [End; 2], weights: [u64; 2], mut dims: Vec<Dim>) -> Pass {
        let strides = |axis: usize| ends.map(|end| end.0.strides[axis].saturating_mul(self.real_bytes));
        dims.extend(self.others().map(|axis| Dim::apart(self.extents[axis], strides(axis))));
        let side = |which: usize| {
            let side = ends[which].1;
            let points = if side.points == 0 { len as u32 } else { side.points };
            Side { points, weights: [weights[which] as u32, 0], ..side }
        };
        Pass { len, sides: [IN, OUT].map(side), dims, filter: None }
    }
}
