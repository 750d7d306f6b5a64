//! Turns a recipe into programs.

use super::cluster;
use super::costs::RouteCosts;
use super::operations::{Context, Writer};
use super::rader;
use super::recipe::{LaunchConfig, Recipe};
use super::views::Arrays;
use crate::problem::{IN, OUT, Problem};
use crate::schedule::kernel::blank_program;
use crate::schedule::pass::{ClusterTiles, PassWriter};
use crate::schedule::{Kernel, Sequence};
use crate::tables::Tables;
use crate::tile::tiling::{PassSpec, Tiling};
use crate::{Profile, Result};
use fft_common::{Port, SECTOR_BYTES, Term, View};

pub fn lower(problem: &Problem, profile: &Profile, recipe: &Recipe) -> Result<Sequence> {
    let typical = problem.typical();
    let arrays = Arrays::new(&typical, &recipe.route);
    let costs = RouteCosts::new(&arrays, profile);
    let mut tables = Tables::new(problem.real_bytes());
    let mut first = 0;
    let mut kernels = Vec::new();
    for launch in &recipe.launches {
        kernels.push(kernel(&arrays, &costs, launch, first, &mut tables)?);
        first += launch.tilings.len();
    }
    costs.sequence(kernels, tables, [problem; 2], problem.count(), arrays.scale().unwrap_or(1.0))
}

fn kernel(
    arrays: &Arrays,
    costs: &RouteCosts,
    launch: &LaunchConfig,
    first: usize,
    tables: &mut Tables,
) -> Result<Kernel> {
    let specs = launch.specs(arrays, first);
    let is_fused = specs.len() > 1 && launch.cluster == 0;
    let groups = match launch.cluster {
        0 => costs.groups_without_clusters(&Vec::from_iter(&specs), launch),
        _ => cluster::groups(&specs, &launch.tilings[0]),
    };
    let mut program = blank_program(launch.occupancy, arrays.problem.real_bytes(), costs.profile);
    program.cluster = launch.cluster;
    let mut before = None;
    for (stage, (spec, tiling)) in specs.iter().zip(&launch.tilings).enumerate() {
        let pass = RoutePass { arrays, number: first + stage, spec, tiling };
        let is_last = pass.number + 1 == costs.passes;
        let mut writer = PassWriter::new(&mut program, costs.profile, spec, tiling, &groups)?;
        pass.write(&mut writer, tables, before, is_last);
        let source = &writer.pass.views[IN];
        let is_plain = source.part_len == 0 && source.axes.iter().all(|axis| axis.shift == 0);
        let is_last_reader = is_last && costs.is_scratch && is_fused;
        if is_last_reader && is_plain && writer.pass.steps.len() > 1 && spec.owns_source_lines(tiling) {
            writer.discard_source();
        }
        before = spec.is_in_cluster[OUT].then(|| (spec, writer.cluster_tiles(&writer.pass.views[OUT])));
        writer.finish(stage as u32);
    }
    Ok(costs.kernel(program, launch, &groups, (first, &specs[0])))
}

/// One of a route's passes, with its choices.
pub struct RoutePass<'a> {
    pub arrays: &'a Arrays<'a>,
    pub number: usize,
    pub spec: &'a PassSpec,
    pub tiling: &'a Tiling,
}

impl RoutePass<'_> {
    /// Writes its views and its steps, which end with the problem's scale if it `scales`. In a cluster, it reads what
    /// the pass `before` it has left.
    pub fn write(
        &self,
        writer: &mut PassWriter,
        tables: &mut Tables,
        before: Option<(&PassSpec, ClusterTiles)>,
        scales: bool,
    ) {
        let Self { arrays, number, spec, tiling } = *self;
        let context = Context { arrays, spec, tiling, shape: &writer.shape };
        let views = [IN, OUT].map(|side| match spec.is_in_cluster[side] {
            true => cluster::view(&context, side, before.map(|before| before.0)),
            false => view(&context, number, side, tables),
        });
        let mut steps = Vec::new();
        for (index, step) in context.shape.steps.iter().enumerate() {
            let pass = &mut writer.pass;
            let mut arithmetic = Writer { context: &context, pass, tables, step, operations: Vec::new() };
            arithmetic.write();
            if index + 1 == context.shape.steps.len() && scales {
                arithmetic.scale();
            }
            steps.push((index, arithmetic.operations));
        }
        let [source, sink] = views.map(|view| writer.add_view(view));
        writer.pass.cluster_dims = before.map_or_else(ClusterTiles::new, |before| before.1);
        let source = if spec.is_in_cluster[IN] { Port::CLUSTER } else { source };
        writer.trip(source, steps, if spec.is_in_cluster[OUT] { Port::SHARED } else { sink });
        if spec.permutes() {
            rader::permute(writer, &arrays.route.methods[spec.transforms[0].0.variable.axis], tables);
        }
    }
}

/// What pass `number` reads or writes in device memory.
fn view(context: &Context, number: usize, side: usize, tables: &mut Tables) -> View {
    let Context { arrays, spec, shape, .. } = context;
    let mut view = context.arrays.view(number, side);
    if arrays.side(number + side).is_some() {
        arrays.problem.arrays[side].add_operations(&mut view, side, tables);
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
