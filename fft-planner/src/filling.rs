//! Has the GPU compute a plan's large tables, in double precision.

use crate::problem::{Array, Axis, AxisKind, Problem, Side};
use crate::schedule::kernel::{MOST, blank_program};
use crate::schedule::{Access, Binding, Call, Kernel, Parameter, Piece, Sequence};
use crate::tables::{Entry, Table, Tables};
use crate::tile::Occupancy;
use crate::{Profile, Result, fft};
use bytemuck::Zeroable;
use fft_common::general::{Filling, MAX_TABLE_DIMS, NONE, TableDim, Work};
use fft_common::{Form, LINE_BYTES, Program, Routine, Slot, Storage, long_divisor};
use std::{ops::Range, sync::Arc};

const THREADS: u32 = 256;

/// It takes the tables.
pub const CALL: &str = "fill";

pub struct Plan {
    pub call: Call,
    /// The bytes that are left to the host.
    pub rest: Vec<Range<u64>>,
}

/// Every program that a general transform in one precision and its tables can need.
pub fn general_programs(real_bytes: u32, profile: &Profile) -> [Arc<Program>; 3] {
    [fft::general::program(real_bytes, profile), fft::general::program(8, profile), program(profile)]
}

pub fn program(profile: &Profile) -> Arc<Program> {
    let mut program = blank_program(Occupancy { threads: THREADS, blocks: 4 }, 8, profile);
    program.routine = Routine::Fill;
    program.has_fast_barriers = 0;
    program.into()
}

/// What the kernel is told of a table, if it can compute that. A filter is gathered from its spectrum.
fn describe(table: &Table, offset: u64, value_bytes: u64) -> Option<Filling> {
    let dims: Vec<_> = table.dims.iter().filter(|dim| dim.0 > 1).collect();
    let reach = |which: usize| dims.iter().map(|dim| (dim.0 - 1) * dim.1[which]).sum::<u64>();
    if dims.len() > MAX_TABLE_DIMS || table.entries().max(reach(0)).max(reach(1)) > MOST {
        return None;
    }
    let (period, terms, scales, gathers) = match table.entry {
        Entry::Twiddle { period } => (period, [0; 3], [1.0; 2], 0),
        Entry::Fold { period, scale } => (4 * period, [period, 4, 0], [scale; 2], 0),
        Entry::Chirp { len } => (2 * len, [0, 0, 1], [1.0; 2], 0),
        Entry::ConjugateChirp { len } => (2 * len, [0, 0, 1], [1.0, -1.0], 0),
        Entry::Filter { padded, .. } => (1, [0; 3], [1.0 / padded as f64; 2], u32::try_from(padded).ok()?),
        Entry::Ramp { period, step, start, scale, ends: [1.0, 1.0], .. } if step <= MOST => {
            (period, [start, step, 0], [scale; 2], 0)
        }
        Entry::Twisted { .. } | Entry::Deapodisation { .. } | Entry::Ramp { .. } | Entry::Rader { .. } => return None,
    };
    let dim = |number: usize| {
        let (extent, weights) = dims.get(number).map_or((1, [0; 2]), |dim| **dim);
        TableDim { extent: long_divisor(extent), weights: weights.map(|weight| weight as u32) }
    };
    Some(Filling {
        offset,
        period,
        terms,
        scales,
        len: table.entries() as u32,
        real_bytes: value_bytes as u32 / 2,
        gathers,
        gap: [NONE; 2],
        unused: 0,
        dims: std::array::from_fn(dim),
    })
}

/// A filter's taps, and their transform in place.
fn spectrum(entry: Entry, profile: &Profile) -> Option<(Filling, fft::Plan)> {
    let Entry::Filter { len, padded, inputs, outputs, inverse } = entry else { return None };
    let entry = if inverse { Entry::Chirp { len } } else { Entry::ConjugateChirp { len } };
    let taps = describe(&Table { entry, dims: vec![(padded, [1, 0])] }, 0, 16)?;
    let gap = [outputs, (padded + 1 - inputs).max(outputs)].map(|end| end as u32);
    let array =
        Array { storage: Storage::F64, form: Form::Interleaved, offset: 0, len: padded, operations: Vec::new() };
    let sides = [Side { len: padded, stride: 2, shift: 0, rotation: 0 }; 2];
    let axes = vec![Axis { len: padded, kind: AxisKind::Forward, sides }, Axis::batch(1, [0; 2])];
    let problem = Problem { in_place: true, ..Problem::new(axes, [array.clone(), array]) };
    Some((Filling { gap, ..taps }, fft::Plan::general(problem, profile).ok()?))
}

impl Plan {
    /// For the tables with at least `least` entries, if the GPU can compute any of them.
    pub fn new(tables: &Tables, least: u64, profile: &Profile) -> Result<Option<Self>> {
        let mut large = tables.iter().filter(|(table, _)| table.entries() >= least).peekable();
        if large.peek().is_none() {
            return Ok(None);
        }
        let program = program(profile);
        let mut call = Call::new(CALL);
        let whole = call.take(Parameter::new("tables", tables.bytes() / 8, 8, Access::Write));
        let fill = |call: &mut Call, filling: Filling, source: Piece, target: Piece| {
            let work = Some(Box::new(Work { filling, ..Work::zeroed() }));
            let kernel = Kernel { work, ..Kernel::new(Arc::clone(&program), THREADS.into(), 1) };
            let bindings = [Binding::read(Slot::INPUT, source), Binding::write(Slot::OUTPUT, target)];
            Sequence::new(vec![kernel], filling.len.into()).map(|sequence| call.launch(&sequence, bindings))
        };
        let mut rest = Vec::new();
        let mut done = 0;
        for (table, start) in large {
            let Some(filling) = describe(table, start, tables.value_bytes()) else { continue };
            let source = Piece::workspace(0, 16 * u64::from(filling.gathers));
            if source.bytes > 0 {
                let Some((taps, transform)) = spectrum(table.entry, profile) else { continue };
                fill(&mut call, taps, Piece::workspace(0, 0), source)?;
                call.include(&transform.call, &[source; 2], source.bytes.next_multiple_of(LINE_BYTES));
            }
            fill(&mut call, filling, source, whole)?;
            rest.push(done..start);
            done = start + table.entries() * tables.value_bytes();
        }
        rest.push(done..tables.bytes());
        rest.retain(|range| !range.is_empty());
        Ok((!call.commands.is_empty()).then_some(Self { call, rest }))
    }
}
