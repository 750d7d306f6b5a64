//! The passes and launches of a call that works by way of transforms.
//!
//! Going backward, a job transforms a window of the input and then one of the gradient. It adds their correlation to
//! totals in its registers, and filters the gradient's spectrum for the input's gradient. After its last turn it
//! transforms the totals back. That is three transforms for each window, in an order that never varies.
//!
//! A filter that serves one window is transformed in the same way, and its spectrum kept in registers.

use super::passes::{Array, ConvPass, Trip, operation};
use super::recipe::{ConvConfig, Phase, Transform, Visit};
use super::signals::{Signals, rows};
use super::slots;
use crate::Profile;
use crate::Result;
use crate::problem::{IN, OUT};
use crate::schedule::Sequence;
use crate::schedule::kernel::{Kernel, blank_program, pipeline, prefetch, settle};
use crate::schedule::pass::ClusterTiles;
use crate::tables::Tables;
use fft_common::{Cache, Operation, OperationKind, Port, Slot, View};

/// Passes in separate launches take jobs whose scratch is at most this many times the size of L2, or else one job.
const SCRATCH_PER_L2: u64 = 4;

const SPECTRA: Array = Array { slot: slots::SPECTRA, rows: 1, first: 0, cache: Cache::Default };

/// One phase by way of transforms.
pub struct Spectral<'a> {
    pub signals: Signals<'a>,
    pub profile: &'a Profile,
    pub transform: &'a Transform,
    pub config: &'a ConvConfig,
    pub phase: Phase,
}

/// A real signal, and the rows that hold it while it is partly transformed.
#[derive(Clone, Copy)]
struct Strand {
    signal: View,
    array: Array,
    turns: u64,
}

/// A pass still to be written.
#[derive(Clone, Copy)]
enum Work<'a> {
    Forward(usize, &'a Strand),
    Innermost,
    Inverse(usize, &'a Strand),
}

impl Spectral<'_> {
    fn jobs(&self) -> u64 {
        if self.phase == Phase::Filter { self.signals.problem.groups } else { self.signals.jobs() }
    }

    /// The rows of partly transformed data for each job.
    fn rows(&self) -> u64 {
        self.phase.strands() * self.config.turns
    }

    /// What the phase reads, and what it writes.
    fn strands(&self) -> [Vec<Strand>; 2] {
        let signals = &self.signals;
        let turns = self.config.turns;
        let slot = if self.phase == Phase::Filter { slots::SPECTRA } else { Slot::SCRATCH };
        let strand = |signal: View, first: u64, turns: u64| Strand {
            signal,
            array: Array { slot, rows: self.rows(), first, cache: Cache::Default },
            turns,
        };
        match self.phase {
            Phase::Filter => [vec![strand(signals.filters(slots::WEIGHT), 0, 1)], Vec::new()],
            Phase::Backward => [
                vec![strand(signals.own_input(), 0, turns), strand(signals.gradient(), turns, turns)],
                vec![strand(signals.input_gradient(), turns, turns), strand(signals.shares(), 0, 1)],
            ],
            phase => {
                let filter = (phase == Phase::WithFilter).then(|| strand(signals.filters(slots::WEIGHT), 1, 1));
                let reads = filter.into_iter().chain([strand(signals.input(), 0, 1)]).collect();
                [reads, vec![strand(signals.output(phase, signals.windows.lead), 0, 1)]]
            }
        }
    }

    pub fn sequence(&self, tables: &mut Tables) -> Result<Sequence> {
        if self.config.cluster > 0 {
            return self.in_clusters(tables);
        }
        let problem = self.signals.problem;
        let config = self.config;
        let innermost = self.transform.innermost();
        let strands = self.strands();
        let descents =
            (0..innermost).map(|part| strands[IN].iter().map(|strand| Work::Forward(part, strand)).collect());
        let ascents =
            (0..innermost).rev().map(|part| strands[OUT].iter().map(|strand| Work::Inverse(part, strand)).collect());
        let stages: Vec<Vec<_>> = descents.chain([vec![Work::Innermost]]).chain(ascents).collect();
        let works: Vec<_> =
            (0..).zip(&stages).flat_map(|(stage, works)| works.iter().map(move |&work| (stage, work))).collect();

        let job_bytes = self.rows() * self.transform.points() * problem.value_bytes();
        let has_scratch = innermost > 0 && self.phase != Phase::Filter;
        let span = match innermost {
            0 => config.lines[0].into(),
            _ if config.is_fused => self.transform.group_jobs(problem, self.rows()),
            _ => 1,
        };
        let mut kernels = Vec::new();
        for launch in works.chunks(if config.is_fused { works.len() } else { 1 }) {
            let mut program = blank_program(config.occupancy, problem.real_bytes(), self.profile);
            for &(stage, work) in launch {
                let writer = ConvPass::new(self.visit(work), config, span, self.profile, &mut program, tables)?;
                self.write(writer, work, &strands).finish(stage - launch[0].0);
            }
            let resident = settle(&mut program, self.profile);
            if config.is_fused {
                pipeline(&mut program, resident * config.margin, has_scratch.then_some(span * job_bytes));
            }
            if launch[0].0 == 0 {
                prefetch(&mut program, resident * config.prefetch);
            }
            kernels.push(Kernel::new(program, span, 1));
        }
        let most_bytes = self.profile.l2_bytes.saturating_mul(SCRATCH_PER_L2);
        Sequence::with_scratch(kernels, self.jobs(), if has_scratch { job_bytes } else { 0 }, most_bytes)
    }

    /// One launch, in which a cluster takes a job through both parts.
    fn in_clusters(&self, tables: &mut Tables) -> Result<Sequence> {
        let config = self.config;
        let [reads, writes] = self.strands();
        let mut program = blank_program(config.occupancy, self.signals.problem.real_bytes(), self.profile);
        program.cluster = config.cluster;
        let mut works = Vec::new();
        for trip in 0..self.trips() {
            works.extend(reads.get(trip).map(|strand| (trip, Work::Forward(0, strand))));
            works.push((trip, Work::Innermost));
            works.extend(
                (trip + writes.len()).checked_sub(self.trips()).map(|at| (trip, Work::Inverse(0, &writes[at]))),
            );
        }
        let mut cluster_tiles = ClusterTiles::new();
        for (trip, work) in works {
            let visit = Visit { turns: 1, ..self.visit(work) };
            let mut writer = ConvPass::new(visit, config, 1, self.profile, &mut program, tables)?;
            let reads_cluster =
                !matches!(work, Work::Forward(..)) && (trip < reads.len() || !matches!(work, Work::Innermost));
            let source = if reads_cluster { writer.read_from_cluster(&cluster_tiles) } else { Port::REGISTERS };
            match work {
                Work::Forward(_, strand) => {
                    let source = self.outer(&mut writer, 0, strand, IN);
                    if self.looks_to_other_strand(trip) {
                        let other = self.outer(&mut writer, 0, &reads[1 - trip], IN);
                        writer.prefetch(other, trip as u32);
                    }
                    writer.trip(Trip::down(source, Port::SHARED));
                }
                Work::Innermost => {
                    let trip = self.innermost_trip(&mut writer, trip, source, Port::SHARED);
                    writer.trip(trip);
                }
                Work::Inverse(_, strand) => {
                    let sink = self.outer(&mut writer, 0, strand, OUT);
                    writer.trip(Trip::up(source, sink));
                }
            }
            if self.phase == Phase::Backward && trip < reads.len() {
                writer.repeat(self.signals.numbers().turns);
            }
            cluster_tiles = writer.finish(0);
        }
        let resident = settle(&mut program, self.profile);
        prefetch(&mut program, resident * config.prefetch);
        Sequence::new(vec![Kernel::new(program, 1, 1)], self.jobs())
    }

    fn visit(&self, work: Work) -> Visit<'_> {
        let (part, turns, ends) = match work {
            Work::Forward(part, strand) => (part, strand.turns, [true, false]),
            Work::Innermost => (self.transform.innermost(), 1, [true; 2]),
            Work::Inverse(part, strand) => (part, strand.turns, [false, true]),
        };
        let Signals { problem, windows, .. } = self.signals;
        let is_signal = ends.map(|is_end| is_end && part == 0);
        let transform = self.transform;
        let is_clustered = self.config.cluster > 0;
        Visit { problem, transform, windows, part, is_signal, is_clustered, turns, jobs: self.jobs() }
    }

    /// Adds the view through which `part` reads or writes a strand on its outer side.
    fn outer(&self, writer: &mut ConvPass, part: usize, strand: &Strand, side: usize) -> Port {
        if part > 0 {
            return self.inner(writer, strand, side);
        }
        // Overlapping windows read some samples twice.
        let is_once = self.config.is_fused && self.signals.windows.segments == 1;
        let mut signal = strand.signal;
        signal.cache = if is_once { Cache::Streaming } else { signal.cache };
        if side == IN {
            signal.operations.iter_mut().for_each(|operation| operation.cache = signal.cache);
        }
        writer.add(writer.signal(signal))
    }

    /// Adds the view of a partly transformed strand.
    fn inner(&self, writer: &mut ConvPass, strand: &Strand, side: usize) -> Port {
        let cache = if side == IN { Cache::Coherent } else { Cache::Default };
        writer.add(writer.array(Array { cache, ..strand.array }))
    }

    fn write<'w>(&self, mut writer: ConvPass<'w>, work: Work, strands: &[Vec<Strand>; 2]) -> ConvPass<'w> {
        match work {
            Work::Forward(part, strand) => {
                let source = self.outer(&mut writer, part, strand, IN);
                let sink = self.inner(&mut writer, strand, OUT);
                writer.trip(Trip::down(source, sink));
            }
            Work::Innermost => self.write_innermost(&mut writer, strands),
            Work::Inverse(part, strand) => {
                let source = self.inner(&mut writer, strand, IN);
                let sink = self.outer(&mut writer, part, strand, OUT);
                writer.trip(Trip::up(source, sink));
                if self.config.is_fused {
                    writer.discard();
                }
            }
        }
        writer
    }

    /// How many trips the innermost part makes.
    fn trips(&self) -> usize {
        self.phase.strands() as usize + usize::from(self.phase == Phase::Backward)
    }

    /// Whether the trip that reads one strand prefetches the other: that of its own turn, or else of the next.
    fn looks_to_other_strand(&self, trip: usize) -> bool {
        self.config.looks_ahead && (self.phase == Phase::Backward || (self.phase == Phase::WithFilter && trip == 0))
    }

    fn write_innermost(&self, writer: &mut ConvPass, strands: &[Vec<Strand>; 2]) {
        let part = self.transform.innermost();
        let [sources, sinks] = [IN, OUT]
            .map(|side| strands[side].iter().map(|strand| self.outer(writer, part, strand, side)).collect::<Vec<_>>());
        for trip in (0..2).filter(|&trip| part == 0 && self.looks_to_other_strand(trip)) {
            writer.prefetch(sources[1 - trip], trip as u32);
        }
        for number in 0..self.trips() {
            let sink = (number + sinks.len()).checked_sub(self.trips()).map(|at| sinks[at]);
            let [source, sink] = [sources.get(number).copied(), sink].map(|place| place.unwrap_or(Port::REGISTERS));
            let trip = self.innermost_trip(writer, number, source, sink);
            writer.trip(trip);
            if number == 1 && self.phase == Phase::Backward {
                writer.repeat(self.signals.numbers().turns);
            }
        }
        if self.phase == Phase::WithFilter && self.config.is_fused {
            writer.discard();
        }
    }

    /// One of the innermost part's trips. Those that keep a spectrum have a sink of their own.
    fn innermost_trip(&self, writer: &mut ConvPass, number: usize, source: Port, sink: Port) -> Trip {
        let scaling = vec![Operation { scale: self.scale(), ..operation(OperationKind::Scale) }];
        match (self.phase, number) {
            (Phase::Filter, _) => {
                let sink = writer.add(writer.as_spectrum(writer.array(SPECTRA)));
                Trip { between: scaling, ..Trip::down(source, sink) }
            }
            (Phase::Backward, 0) => Trip::down(source, Port::REGISTERS),
            (Phase::Backward, 2) => Trip { between: scaling, ..Trip::up(source, sink) },
            (Phase::WithFilter, 0) => Trip { between: scaling, ..Trip::down(source, Port::REGISTERS) },
            (Phase::WithFilter, _) => {
                let Port(operand) = writer.add(writer.scalar(self.signals.skip()));
                let product = Operation { operand, scale: self.scale(), ..operation(OperationKind::FilterByKept) };
                Trip { source, goes_forward: true, between: vec![product], goes_back: true, sink }
            }
            (phase, _) => {
                let correlation = (phase == Phase::Backward).then(|| operation(OperationKind::Correlate));
                let between = correlation.into_iter().chain([self.filter(writer)]).collect();
                Trip { source, goes_forward: true, between, goes_back: true, sink }
            }
        }
    }

    fn scale(&self) -> f64 {
        1.0 / self.transform.points() as f64
    }

    /// Adds the views of the filters' spectra and of the skip term, and gives the product with them.
    fn filter(&self, writer: &mut ConvPass) -> Operation {
        let signals = &self.signals;
        let is_backward = self.phase == Phase::Backward;
        let cache = match (signals.has_partials() || self.config.turns > 1, self.config.pins_tables) {
            (false, _) => Cache::Streaming,
            (true, false) => Cache::Table,
            (true, true) => Cache::Default,
        };
        // The tile's own bounds keep it within a spectrum.
        let windows = rows(slots::SPECTRA, signals.problem.working_storage(), (1 << 48).into()).windows;
        let spectra = View { windows, ..writer.array(Array { cache, ..SPECTRA }) };
        let spectra = signals.shared(spectra, signals.problem.members());
        let Port(operand) = writer.add(writer.as_spectrum(spectra));
        writer.add(writer.scalar(signals.skip()));
        if self.config.looks_ahead && (!is_backward || self.transform.innermost() > 0) {
            let in_order = writer.add(spectra);
            writer.prefetch(in_order, 0);
        }
        Operation { operand, conjugate: is_backward.into(), scale: self.scale(), ..operation(OperationKind::Filter) }
    }
}
