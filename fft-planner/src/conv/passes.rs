//! Writes one pass of a convolution: its views, and its ways down to the spectrum and back up.
//!
//! Twiddles come before each forward butterfly and depend on the digits already transformed, in this part or an earlier
//! one. So passes need no further twiddles between them, and those of the very first butterfly are constants.

use super::recipe::{COLUMN, ConvConfig, JOB, ROW, TURN, Visit};
use crate::problem::IN;
use crate::schedule::kernel::roots;
use crate::schedule::pass::{ClusterTiles, PassWriter};
use crate::tables::{Entry, Tables};
use crate::tile::groups::Groups;
use crate::{Profile, Result};
use bytemuck::Zeroable;
use fft_common::{
    Axis, Cache, Factor, Form, LINE_BYTES, MAX_DIMS, Number, Operation, OperationKind, Port, Prefetch, Program, Repeat,
    SECTOR_BYTES, Slot, Term, View,
};

/// Complex rows of one transform each.
#[derive(Clone, Copy)]
pub struct Array {
    pub slot: Slot,
    /// The rows of each job.
    pub rows: u64,
    /// The row of a job's first turn.
    pub first: u64,
    pub cache: Cache,
}

/// What a tile goes through from one read to one write.
pub struct Trip {
    pub source: Port,
    /// Whether the part is transformed on the way.
    pub goes_forward: bool,
    /// What is done to its spectrum.
    pub between: Vec<Operation>,
    /// Whether it is transformed back.
    pub goes_back: bool,
    pub sink: Port,
}

impl Trip {
    pub fn down(source: Port, sink: Port) -> Self {
        Self { source, goes_forward: true, between: Vec::new(), goes_back: false, sink }
    }

    pub fn up(source: Port, sink: Port) -> Self {
        Self { goes_forward: false, goes_back: true, ..Self::down(source, sink) }
    }
}

pub struct ConvPass<'a> {
    visit: Visit<'a>,
    config: &'a ConvConfig,
    tables: &'a mut Tables,
    writer: PassWriter<'a>,
    /// The names for the tables that no transform of this pass has used yet.
    names: Vec<Slot>,
}

pub fn operation(kind: OperationKind) -> Operation {
    Operation { kind, ..Operation::zeroed() }
}

impl<'a> ConvPass<'a> {
    /// For a pass whose groups have `span` jobs.
    pub fn new(
        visit: Visit<'a>,
        config: &'a ConvConfig,
        span: u64,
        profile: &Profile,
        program: &'a mut Program,
        tables: &'a mut Tables,
    ) -> Result<Self> {
        let (spec, tiling) = visit.tiled(config.lines[visit.part], config.makes_powers);
        let groups = Groups::along(spec.carried[JOB].variable, span);
        let writer =
            PassWriter { is_looped: config.turns > 1, ..PassWriter::new(program, profile, &spec, &tiling, &groups)? };
        let names = vec![Slot::TABLES[3], Slot::TABLES[2], Slot::TABLES[1], Slot::TABLES[0]];
        Ok(Self { visit, config, tables, writer, names })
    }

    fn digits(&self) -> usize {
        self.visit.transform.parts[self.visit.part].len()
    }

    /// The dimension of something that the tile carries along.
    fn carried(&self, which: usize) -> usize {
        self.digits() + 1 + which
    }

    /// A view whose axes are the point, the turn and the job, with these strides.
    fn view(&self, strides: [u64; 3], point_bytes: u64) -> View {
        let Visit { transform, part, .. } = &self.visit;
        let mut view = View::zeroed();
        strides.into_iter().for_each(|stride| view.axes.push(Axis { stride: stride as i64, ..Axis::zeroed() }));
        for (term, dim) in view.terms.iter_mut().zip(&self.writer.shape.dims) {
            term.weight = dim.digit.map_or(0, |digit| digit.1[IN] * transform.columns(*part));
        }
        view.terms[self.carried(COLUMN)].weight = 1;
        view.terms[self.carried(ROW)].weight = transform.len(*part) * transform.columns(*part);
        view.terms[self.carried(TURN)] = Term { axis: 1, weight: 1, in_part: 0 };
        view.terms[self.carried(JOB)] = Term { axis: 2, weight: 1, in_part: 0 };
        view.points_per_sector = SECTOR_BYTES / point_bytes;
        view
    }

    pub fn add(&mut self, view: View) -> Port {
        self.writer.add_view(view)
    }

    /// Asks L2 for what the block will read of a view, so many turns from now.
    pub fn prefetch(&mut self, Port(view): Port, turns_ahead: u32) {
        self.writer.pass.prefetches.push(Prefetch { view, turns_ahead });
    }

    /// A view of real samples, two of which make each point.
    pub fn signal(&self, samples: View) -> View {
        let View { terms, points_per_sector, .. } = self.view([0; 3], samples.storage.bytes().into());
        View { form: Form::Pairs, pair_distance: self.visit.transform.points(), terms, points_per_sector, ..samples }
    }

    /// A view with one real sample for each job.
    pub fn scalar(&self, samples: View) -> View {
        let terms = self.signal(samples).terms.map(|term| if term.axis == 0 { Term::zeroed() } else { term });
        View { terms, ..samples }
    }

    pub fn array(&self, Array { slot, rows, first, cache }: Array) -> View {
        let problem = self.visit.problem;
        let row = 2 * self.visit.transform.points();
        let view = self.view([2, if rows > 1 { row } else { 0 }, rows * row], problem.value_bytes());
        View { slot, cache, storage: problem.working_storage(), wide: 1, offset: first * row, ..view }
    }

    /// `view` with the points of each line in the order of the innermost step's threads, as filters' spectra are kept.
    pub fn as_spectrum(&self, mut view: View) -> View {
        let mut weight = 1;
        for dim in (0..self.digits() - 1).rev().chain([self.digits() - 1]) {
            view.terms[dim].weight = weight;
            weight *= u64::from(self.writer.shape.dims[dim].tile);
        }
        view
    }

    /// The view of a cluster's tiles, whose axes are the point in the inner part and in the outer.
    fn cluster_view(&self) -> View {
        let mut view = View::zeroed();
        let own = u64::from(self.visit.part == 0);
        for (term, dim) in view.terms.iter_mut().zip(&self.writer.shape.dims) {
            term.axis = own;
            term.weight = dim.digit.map_or(0, |digit| digit.1[IN]);
        }
        view.terms[self.carried([COLUMN, ROW][self.visit.part])] = Term { axis: 1 - own, weight: 1, in_part: 0 };
        view
    }

    /// Makes the tiles that the pass before has left this one's source.
    pub fn read_from_cluster(&mut self, cluster_tiles: &ClusterTiles) -> Port {
        self.writer.pass.cluster_dims = *cluster_tiles;
        self.add(self.cluster_view());
        Port::CLUSTER
    }

    /// Makes the steps so far a loop over the turns.
    pub fn repeat(&mut self, turns: Number) {
        let steps = self.writer.pass.steps.len() as u32;
        self.writer.pass.repeat = Repeat { steps, turns, dim: self.carried(TURN) as u32 };
    }

    /// Drops the source from L2 once it is read, if the GPU can and each tile's part is whole lines.
    pub fn discard(&mut self) {
        let Visit { transform, part, .. } = self.visit;
        let widths = match part == transform.innermost() {
            true => [transform.len(part); 2],
            false => [self.config.lines[part].into(), transform.columns(part)],
        };
        if widths.iter().all(|width: &u64| (width * self.visit.problem.value_bytes()).is_multiple_of(LINE_BYTES)) {
            self.writer.discard_source();
        }
    }

    /// Adds the pass to the program, and gives what it leaves for the next in a cluster.
    pub fn finish(self, stage: u32) -> ClusterTiles {
        let cluster_tiles =
            if self.visit.is_clustered { self.writer.cluster_tiles(&self.cluster_view()) } else { ClusterTiles::new() };
        self.writer.finish(stage);
        cluster_tiles
    }

    /// Appends the steps of a trip.
    pub fn trip(&mut self, trip: Trip) {
        let last = self.digits() - 1;
        let down = self.names.pop_if(|_| trip.goes_forward);
        let up = trip.goes_back.then(|| self.names.remove(0));
        let descent = 0..if trip.goes_forward { last } else { 0 };
        let ascent = 0..if trip.goes_back { last } else { 0 };
        let turning = descent.len();
        let mut steps = Vec::new();
        for (index, level) in descent.chain([last]).chain(ascent.rev()).enumerate() {
            let mut operations = Vec::new();
            if let Some(name) = down.filter(|_| index <= turning) {
                operations.extend([self.twiddles(level, name, false), operation(OperationKind::Forward)]);
            }
            operations.extend(trip.between.iter().filter(|_| index == turning));
            if let Some(name) = up.filter(|_| index >= turning) {
                operations.extend([operation(OperationKind::Inverse), self.twiddles(level, name, true)]);
            }
            steps.push((level, operations));
        }
        self.writer.trip(trip.source, steps, trip.sink);
    }

    /// The twiddles of the butterfly on digit `level`.
    fn twiddles(&mut self, level: usize, slot: Slot, conjugate: bool) -> Operation {
        let transform = self.visit.transform;
        let part = self.visit.part;
        let step = &self.writer.shape.steps[level];
        if part == 0 && level == 0 {
            let operand = roots(self.writer.program, 4 * step.radix);
            return Operation { operand, conjugate: conjugate.into(), ..operation(OperationKind::Twist) };
        }
        let mut point = [0; MAX_DIMS];
        let mut earlier = [0; MAX_DIMS];
        let mut weight = 1;
        point[level] = 1;
        for dim in (0..level).rev() {
            earlier[dim] = weight;
            weight *= u64::from(self.writer.shape.dims[dim].tile);
        }
        earlier[self.carried(ROW)] = weight;
        let mut radices = [1; MAX_DIMS];
        let done = transform.parts[..part].iter().flatten().chain(&transform.parts[part][..level]);
        radices.iter_mut().zip(done.rev()).for_each(|(slot, &radix)| *slot = radix as u8);
        let entry = Entry::Twisted { period: transform.rows(part) * weight * u64::from(step.radix), radices };
        let factor = self.tables.factor(entry, [point, earlier], &self.writer.pass.dims, &step.item_dims);
        self.writer.pass.factors.push(Factor {
            slot,
            conjugate: conjugate.into(),
            is_pinned: self.config.pins_tables.into(),
            ..factor
        });
        // Only in the innermost step does each thread have twiddles of its own.
        let makes_powers = self.config.makes_powers && part == transform.innermost() && level + 1 == self.digits();
        Operation {
            first_factor: self.writer.pass.factors.len() as u32 - 1,
            varying_factors: 1,
            operand: if makes_powers { step.fewest_powers() } else { step.radix },
            ..operation(OperationKind::MultiplyByPowers)
        }
    }
}
