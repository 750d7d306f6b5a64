//! The passes and launches of a call that works by way of transforms.
//!
//! Going backward, a job transforms a window of the input and then one of the gradient. It adds their correlation to
//! totals in its registers, and filters the gradient's spectrum for the input's gradient. After its last turn it
//! transforms the totals back. That is three transforms for each window, in an order that never varies.

use super::passes::{Array, PassWriter, Trip, operation};
use super::recipe::{Pace, Transform, Visit};
use super::schedule::{Phase, Sequence};
use super::signals::Signals;
use crate::error::Result;
use crate::planner::kernel::{Kernel, blank_program, pipeline, settle};
use crate::planner::problem::{IN, OUT};
use crate::planner::tables::Tables;
use crate::profile::Profile;
use fft_common::{Cache, Operation, OperationKind, Place, Prefetch, Region, Signal, View};

/// One phase by way of transforms.
pub struct Spectral<'a> {
    pub signals: Signals<'a>,
    pub profile: &'a Profile,
    pub transform: &'a Transform,
    pub pace: &'a Pace,
    pub phase: Phase,
}

/// A real signal, and the rows that hold it while it is partly transformed.
#[derive(Clone, Copy)]
struct Strand {
    signal: Signal,
    array: Array,
    turns: u64,
}

/// A pass still to be written.
#[derive(Clone, Copy)]
enum Work<'a> {
    Descend(usize, &'a Strand),
    Innermost,
    Ascend(usize, &'a Strand),
}

impl Spectral<'_> {
    fn jobs(&self) -> u64 {
        if self.phase == Phase::Filter { self.signals.problem.groups } else { self.signals.jobs() }
    }

    /// The rows of partly transformed data for each job.
    fn rows(&self) -> u64 {
        if self.phase == Phase::Backward { 2 * self.pace.turns } else { 1 }
    }

    /// What the phase reads, and what it writes.
    fn strands(&self) -> [Vec<Strand>; 2] {
        let (signals, turns) = (&self.signals, self.pace.turns);
        let region = if self.phase == Phase::Filter { Region::Spectra } else { Region::Scratch };
        let strand = |signal: Signal, first: u64, turns: u64| Strand {
            signal,
            array: Array { region, rows: self.rows(), first, cache: Cache::Default },
            turns,
        };
        match self.phase {
            Phase::Filter => [vec![strand(signals.filters(Region::Weight, 1), 0, 1)], Vec::new()],
            Phase::Forward | Phase::History => {
                [signals.input(), signals.output(signals.windows.lead)].map(|signal| vec![strand(signal, 0, 1)])
            }
            Phase::Backward => [
                vec![strand(signals.own_input(), 0, turns), strand(signals.gradient(), turns, turns)],
                vec![strand(signals.input_gradient(), turns, turns), strand(signals.shares(), 0, 1)],
            ],
        }
    }

    pub fn sequence(&self, tables: &mut Tables) -> Result<Sequence> {
        let (problem, pace, innermost) = (self.signals.problem, self.pace, self.transform.innermost());
        let strands = self.strands();
        let descents =
            (0..innermost).map(|part| strands[IN].iter().map(|strand| Work::Descend(part, strand)).collect());
        let ascents =
            (0..innermost).rev().map(|part| strands[OUT].iter().map(|strand| Work::Ascend(part, strand)).collect());
        let stages: Vec<Vec<_>> = descents.chain([vec![Work::Innermost]]).chain(ascents).collect();
        let works: Vec<_> =
            (0..).zip(&stages).flat_map(|(stage, works)| works.iter().map(move |&work| (stage, work))).collect();

        let job_bytes = self.rows() * self.transform.points() * problem.value_bytes();
        let has_scratch = innermost > 0 && self.phase != Phase::Filter;
        let span = match innermost {
            0 => pace.lines[0].into(),
            _ if pace.is_fused => self.transform.group_jobs(problem, self.rows()),
            _ => 1,
        };
        let mut kernels = Vec::new();
        for launch in works.chunks(if pace.is_fused { works.len() } else { 1 }) {
            let mut program = blank_program(pace.occupancy, problem.real_bytes(), self.profile);
            for &(stage, work) in launch {
                let writer = PassWriter::new(self.visit(work), pace, span, self.profile, &mut program, tables)?;
                self.write(writer, work, &strands).finish(stage - launch[0].0);
            }
            let resident = settle(&mut program, self.profile);
            if pace.is_fused {
                pipeline(&mut program, resident * pace.margin, has_scratch.then_some(span * job_bytes));
            }
            if launch[0].0 == 0 {
                program.prefetch =
                    (resident * pace.prefetch / f64::from(program.tickets_per_beat().max(1))).ceil() as u32;
            }
            kernels.push(Kernel { program, span, groups_per_span: 1 });
        }
        Sequence::new(kernels, self.jobs(), if has_scratch { job_bytes } else { 0 }, self.profile)
    }

    fn visit(&self, work: Work) -> Visit<'_> {
        let (part, turns, ends) = match work {
            Work::Descend(part, strand) => (part, strand.turns, [true, false]),
            Work::Innermost => (self.transform.innermost(), 1, [true; 2]),
            Work::Ascend(part, strand) => (part, strand.turns, [false, true]),
        };
        let Signals { problem, windows, .. } = self.signals;
        let is_signal = ends.map(|is_end| is_end && part == 0);
        Visit { problem, transform: self.transform, windows, part, is_signal, turns, jobs: self.jobs() }
    }

    /// Adds the view through which `part` reads or writes a strand on its outer side.
    fn outer(&self, writer: &mut PassWriter, part: usize, strand: &Strand, side: usize) -> Place {
        if part > 0 {
            return self.inner(writer, strand, side);
        }
        // Overlapping windows read some samples twice.
        let is_once = self.pace.is_fused && self.signals.windows.segments == 1;
        writer.add(writer.signal(if is_once {
            Signal { cache: Cache::Streaming, ..strand.signal }
        } else {
            strand.signal
        }))
    }

    /// Adds the view of a partly transformed strand.
    fn inner(&self, writer: &mut PassWriter, strand: &Strand, side: usize) -> Place {
        let cache = if side == IN { Cache::Coherent } else { Cache::Default };
        writer.add(writer.array(Array { cache, ..strand.array }))
    }

    fn write<'w>(&self, mut writer: PassWriter<'w>, work: Work, strands: &[Vec<Strand>; 2]) -> PassWriter<'w> {
        match work {
            Work::Descend(part, strand) => {
                let (source, sink) = (self.outer(&mut writer, part, strand, IN), self.inner(&mut writer, strand, OUT));
                writer.trip(Trip { source, descends: true, between: Vec::new(), ascends: false, sink });
            }
            Work::Innermost => self.write_innermost(&mut writer, strands),
            Work::Ascend(part, strand) => {
                let (source, sink) = (self.inner(&mut writer, strand, IN), self.outer(&mut writer, part, strand, OUT));
                writer.trip(Trip { source, descends: false, between: Vec::new(), ascends: true, sink });
                if self.pace.is_fused {
                    writer.discard();
                }
            }
        }
        writer
    }

    fn write_innermost(&self, writer: &mut PassWriter, strands: &[Vec<Strand>; 2]) {
        let (signals, part, scale) = (&self.signals, self.transform.innermost(), 1.0 / self.transform.points() as f64);
        let [sources, sinks] = [IN, OUT]
            .map(|side| strands[side].iter().map(|strand| self.outer(writer, part, strand, side)).collect::<Vec<_>>());
        let scaling = vec![Operation { scale, ..operation(OperationKind::Scale) }];
        let spectra = Array { region: Region::Spectra, rows: 1, first: 0, cache: Cache::Default };
        if self.phase == Phase::Filter {
            let sink = writer.add(writer.as_spectrum(writer.array(spectra)));
            return writer.trip(Trip { source: sources[0], descends: true, between: scaling, ascends: false, sink });
        }
        let cache = match (signals.has_partials() || self.pace.turns > 1, self.pace.pins_tables) {
            (false, _) => Cache::Streaming,
            (true, false) => Cache::Table,
            (true, true) => Cache::Default,
        };
        let spectra = View { jobs_per_row: signals.jobs_per_filter(), ..writer.array(Array { cache, ..spectra }) };
        let Place(operand) = writer.add(writer.as_spectrum(spectra));
        writer.add(writer.signal(signals.skip()));
        let conjugate = (self.phase == Phase::Backward).into();
        let filter = Operation { operand, conjugate, scale, ..operation(OperationKind::Filter) };
        let prefetches = match self.phase {
            Phase::Backward if part == 0 => vec![(sources[1], 0), (sources[0], 1)],
            _ => vec![(writer.add(spectra), 0)],
        };
        for (Place(view), turns_ahead) in prefetches.into_iter().filter(|_| self.pace.looks_ahead) {
            writer.pass.prefetches.push(Prefetch { view, turns_ahead });
        }
        if self.phase == Phase::Forward {
            return writer.trip(Trip {
                source: sources[0],
                descends: true,
                between: vec![filter],
                ascends: true,
                sink: sinks[0],
            });
        }
        let between = vec![operation(OperationKind::Correlate), filter];
        writer.trip(Trip {
            source: sources[0],
            descends: true,
            between: Vec::new(),
            ascends: false,
            sink: Place::REGISTERS,
        });
        writer.trip(Trip { source: sources[1], descends: true, between, ascends: true, sink: sinks[0] });
        writer.repeat();
        writer.trip(Trip {
            source: Place::REGISTERS,
            descends: false,
            between: scaling,
            ascends: true,
            sink: sinks[1],
        });
    }
}
