//! Turns a recipe into programs.

use super::cluster;
use super::operations::{Context, Writer};
use super::recipe::{LaunchConfig, Recipe};
use super::views::Arrays;
use crate::problem::{IN, OUT, Problem};
use crate::schedule::kernel::{blank_program, pipeline, prefetch, settle};
use crate::schedule::pass::{ClusterTiles, PassWriter};
use crate::schedule::{Kernel, Sequence};
use crate::tables::Tables;
use crate::tile::groups::Groups;
use crate::tile::tiling::{PassSpec, Tiling};
use crate::{Profile, Result};
use fft_common::{Cache, Open, Port, SECTOR_BYTES, Term, View};

/// A batch whose intermediate is more than this many times the size of L2 is done a piece at a time.
pub const SCRATCH_PER_L2: u64 = 10;
/// The most neighbouring tiles that run before the same ones of the next group, which then find their tables in L2.
const MOST_RUN: u32 = 32;

pub fn lower(problem: &Problem, profile: &Profile, recipe: &Recipe) -> Result<Sequence> {
    let typical = problem.typical();
    let arrays = Arrays::new(&typical, &recipe.route);
    let tables = Tables::new(problem.real_bytes());
    let mut lowering = Lowering { arrays: &arrays, profile, tables, next_pass: 0 };
    let kernels = recipe.launches.iter().map(|launch| lowering.kernel(launch)).collect::<Result<Vec<_>>>()?;

    let is_on_chip = kernels.len() == 1 && !kernels[0].program.has_tickets();
    let item_bytes = if is_on_chip || recipe.route.through_output { 0 } else { arrays.item_bytes() };
    let most_bytes = profile.l2_bytes.saturating_mul(SCRATCH_PER_L2);
    let sequence = Sequence::with_scratch(kernels, problem.count(), item_bytes, most_bytes)?;
    let scale = arrays.scale().unwrap_or(1.0);
    let scale = if problem.real_bytes() == 4 { (scale as f32).to_bits().into() } else { scale.to_bits() };
    Ok(Sequence { tables: lowering.tables.into(), open: Open { scale, ..Open::default() }, ..sequence })
}

struct Lowering<'a> {
    arrays: &'a Arrays<'a>,
    profile: &'a Profile,
    tables: Tables,
    next_pass: usize,
}

impl Lowering<'_> {
    fn kernel(&mut self, launch: &LaunchConfig) -> Result<Kernel> {
        let arrays = self.arrays;
        let first = self.next_pass;
        let specs = launch.specs(arrays, first);
        let passes: Vec<_> = specs.iter().zip(&launch.tilings).collect();
        let is_fused = passes.len() > 1 && launch.cluster == 0;
        let run_time = specs[0].carried[specs[0].carried.len() - 1].variable;
        let groups = match passes.len() {
            1 => Groups::along(run_time, launch.tilings[0].widths[specs[0].carried.len() - 1].into()),
            _ if is_fused => Groups::new(&passes, arrays.item_bytes()),
            _ => cluster::groups(&specs, &launch.tilings[0]),
        };
        let mut program = blank_program(launch.occupancy, arrays.problem.real_bytes(), self.profile);
        program.cluster = launch.cluster;
        let mut before = None;
        for (stage, (spec, tiling)) in (0..).zip(passes) {
            let mut writer = PassWriter::new(&mut program, self.profile, spec, tiling, &groups)?;
            self.write(&mut writer, spec, tiling, before);
            let is_last_reader =
                self.next_pass == arrays.route.passes.len() && !arrays.route.through_output && is_fused;
            let source = &writer.pass.views[IN];
            let is_plain = source.part_len == 0 && source.axes.iter().all(|axis| axis.shift == 0);
            if is_last_reader && is_plain && writer.pass.steps.len() > 1 && spec.owns_source_lines(tiling) {
                writer.discard_source();
            }
            before = spec.is_in_cluster[OUT].then(|| (spec, writer.cluster_tiles(&writer.pass.views[OUT])));
            writer.finish(stage);
        }
        let resident = settle(&mut program, self.profile);
        let last = program.passes.len() - 1;
        let caches = launch.streams.map(|once| if once { Cache::Streaming } else { Cache::Default });
        for (index, pass) in program.passes.iter_mut().enumerate() {
            pass.views[IN].cache = if index == 0 { caches[IN] } else { Cache::Coherent };
            pass.views[OUT].cache = if index == last { caches[OUT] } else { Cache::Default };
        }
        let span = groups.span(run_time).unwrap_or(1);
        let groups_per_span = program.passes[0].dims.iter().map(|dim| u64::from(dim.groups)).product();
        if is_fused {
            let has_ring = !arrays.route.through_output
                && program.passes.len() == arrays.route.passes.len()
                && groups_per_span == 1;
            pipeline(&mut program, resident * launch.margin, has_ring.then(|| span * arrays.item_bytes()));
        }
        prefetch(&mut program, resident * launch.prefetch);
        if launch.prefetches_run && first == 0 && program.blocks(groups_per_span) == 1 && self.profile.sm >= 90 {
            program.item_bytes = arrays.problem.dense_item_bytes().unwrap_or(0);
        }
        if last == 0 && specs[0].long_tables > 0.0 {
            let tiles = program.passes[0].tiles_per_group;
            program.run = (1..=MOST_RUN).rev().find(|&run| tiles.is_multiple_of(run)).unwrap_or(1);
        }
        Ok(Kernel::new(program, span, groups_per_span))
    }

    /// Writes the next pass. In a cluster, it reads what the one `before` it has left.
    fn write(
        &mut self,
        writer: &mut PassWriter,
        spec: &PassSpec,
        tiling: &Tiling,
        before: Option<(&PassSpec, ClusterTiles)>,
    ) {
        let number = self.next_pass;
        self.next_pass += 1;
        let context = Context { arrays: self.arrays, spec, tiling, shape: &writer.shape };
        let views = [IN, OUT].map(|side| match spec.is_in_cluster[side] {
            true => cluster::view(&context, side, before.map(|before| before.0)),
            false => view(&context, number, side),
        });
        let mut steps = Vec::new();
        for (index, step) in context.shape.steps.iter().enumerate() {
            let tables = &mut self.tables;
            let pass = &mut writer.pass;
            let mut arithmetic = Writer { context: &context, pass, tables, step, operations: Vec::new() };
            arithmetic.write();
            if index + 1 == context.shape.steps.len() && self.next_pass == self.arrays.route.passes.len() {
                arithmetic.scale();
            }
            steps.push((index, arithmetic.operations));
        }
        let [source, sink] = views.map(|view| writer.add_view(view));
        writer.pass.cluster_dims = before.map_or_else(ClusterTiles::new, |before| before.1);
        let source = if spec.is_in_cluster[IN] { Port::CLUSTER } else { source };
        writer.trip(source, steps, if spec.is_in_cluster[OUT] { Port::SHARED } else { sink });
    }
}

/// What pass `number` reads or writes in device memory.
fn view(context: &Context, number: usize, side: usize) -> View {
    let Context { arrays, spec, shape, .. } = context;
    let mut view = context.arrays.view(number, side);
    if arrays.side(number + side).is_some() {
        arrays.problem.arrays[side].add_operations(&mut view, side);
    }
    // A carried axis may run on into the next one, and `contains` bounds it.
    let merged = spec.carried.iter().filter(|carried| carried.is_merged);
    merged.for_each(|carried| view.axes[carried.variable.axis].limit = 0);
    let padded = spec
        .transforms
        .iter()
        .find_map(|(transform, _)| Some((transform.variable, arrays.route.padded_part(transform)?)));
    view.part_len = padded.map_or(0, |padded| padded.1);
    for (dim, variable, weight) in context.members(side) {
        let in_part = if padded.is_some_and(|padded| padded.0 == variable) { weight } else { 0 };
        view.terms[dim] =
            Term { axis: variable.axis as u64, weight: weight * arrays.weight(variable, number + side), in_part };
    }
    let point_bytes = spec.access_bytes[side] * spec.accesses[side];
    view.points_per_sector = (shape.run_bytes(spec, side).min(SECTOR_BYTES) / point_bytes).max(1);
    view
}
