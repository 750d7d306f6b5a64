//! Turns a recipe into programs.

use super::cluster;
use super::demand::Occupancy;
use super::groups::Groups;
use super::kernel::{Kernel, barrier, blank_pass, blank_program, largest_chunk, pipeline, prefetch, roots, settle};
use super::operations::{Context, Writer};
use super::problem::{Gate, IN, OUT, Problem};
use super::recipe::{Launch, Recipe};
use super::shape::Shape;
use super::tables::Tables;
use super::tiling::{Task, Tiling};
use super::views::Arrays;
use crate::error::Result;
use crate::profile::Profile;
use fft_common::{Barrier, Cache, Form, Pairing, Pass, Place, Program, Region, SECTOR_BYTES, Step, Term, View};

/// A batch whose intermediate is more than this many times the size of L2 is done a piece at a time.
const SCRATCH_PER_L2: u64 = 10;
/// The most neighbouring tiles that run before the same ones of the next group, which then find their tables in L2.
const MOST_RUN: u32 = 32;

/// Everything that it takes to run a problem, as plain data.
pub struct Schedule {
    pub kernels: Vec<Kernel>,
    pub tables: Tables,
    /// The kernels take at most this many items of the run-time batch at once.
    pub chunk: u64,
    /// The workspace is the intermediate, and then the counters.
    pub scratch_bytes: u64,
    pub counter_bytes: u64,
}

pub fn lower(problem: &Problem, profile: &Profile, recipe: &Recipe) -> Result<Schedule> {
    let typical = problem.typical();
    let arrays = Arrays::new(&typical, &recipe.route);
    let mut lowering =
        Lowering { arrays: &arrays, profile, tables: Tables::default(), scale: arrays.scale(), next_pass: 0 };
    let kernels = recipe.launches.iter().map(|launch| lowering.kernel(launch)).collect::<Result<Vec<_>>>()?;

    let mut chunk = largest_chunk(&kernels, problem.count())?;
    let ring_items = u64::from(kernels[0].program.ring_slots) * kernels[0].span;
    let items = if (kernels.len() == 1 && !kernels[0].program.has_tickets()) || recipe.route.through_output {
        0
    } else if ring_items > 0 {
        ring_items.min(chunk)
    } else {
        chunk = chunk.min(profile.l2_bytes.saturating_mul(SCRATCH_PER_L2) / arrays.item_bytes()).max(1);
        chunk
    };
    // Even pieces keep the last one from being a short tail.
    let chunk = problem.count().div_ceil(problem.count().div_ceil(chunk));
    let counter_bytes =
        kernels.iter().map(|kernel| kernel.program.counter_bytes(kernel.groups(chunk))).max().unwrap_or(0);
    let scratch_bytes = (items.min(chunk) * arrays.item_bytes()).next_multiple_of(fft_common::COUNTER_BYTES);
    Ok(Schedule { kernels, tables: lowering.tables, chunk, scratch_bytes, counter_bytes })
}

struct Lowering<'a> {
    arrays: &'a Arrays<'a>,
    profile: &'a Profile,
    tables: Tables,
    scale: f64,
    next_pass: usize,
}

impl Lowering<'_> {
    fn kernel(&mut self, launch: &Launch) -> Result<Kernel> {
        let (arrays, first) = (self.arrays, self.next_pass);
        let tasks = launch.tasks(arrays, first);
        let passes: Vec<_> = tasks.iter().zip(&launch.tilings).collect();
        let is_fused = passes.len() > 1 && launch.cluster == 0;
        let run_time = tasks[0].carried[tasks[0].carried.len() - 1].variable;
        let groups = match passes.len() {
            1 => Groups::along(run_time, launch.tilings[0].widths[tasks[0].carried.len() - 1].into()),
            _ if is_fused => Groups::new(&passes, arrays.item_bytes()),
            _ => cluster::groups(&tasks, &launch.tilings[0]),
        };
        let mut program = blank_program(launch.occupancy, arrays.problem.real_bytes(), self.profile);
        program.cluster = launch.cluster;
        let mut before = None;
        for (task, tiling) in passes {
            let shape = self.pass(&mut program, task, tiling, &groups, launch.occupancy, before.as_ref())?;
            before = Some((task, shape));
        }
        let resident = settle(&mut program, self.profile);
        let (last, caches) =
            (program.passes.len() - 1, launch.streams.map(|once| if once { Cache::Streaming } else { Cache::Default }));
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
        let (task, tiling) = (&tasks[last], &launch.tilings[last]);
        let is_last_reader = self.next_pass == arrays.route.passes.len() && !arrays.route.through_output && is_fused;
        if is_last_reader
            && self.profile.sm >= 80
            && program.passes[last].steps.len() > 1
            && task.owns_source_lines(tiling)
            && program.passes[last].views[IN].part_len == 0
            && program.passes[last].views[IN].axes.iter().all(|axis| axis.shift == 0)
        {
            (program.passes[last].discard, program.passes[last].steps[0].after_stores) = (1, Barrier::Block);
        }
        prefetch(&mut program, resident * launch.prefetch);
        if launch.prefetches_stretch && first == 0 && program.blocks(groups_per_span) == 1 && self.profile.sm >= 90 {
            program.item_bytes = arrays.problem.dense_item_bytes().unwrap_or(0);
        }
        if last == 0 && task.long_tables > 0.0 {
            let tiles = program.passes[0].tiles_per_group;
            program.run = (1..=MOST_RUN).rev().find(|&run| tiles.is_multiple_of(run)).unwrap_or(1);
        }
        Ok(Kernel { program, span, groups_per_span })
    }

    /// Appends the next pass to `program`, after the one `before` it in the launch, and gives its shape.
    fn pass(
        &mut self,
        program: &mut Program,
        task: &Task,
        tiling: &Tiling,
        groups: &Groups,
        occupancy: Occupancy,
        before: Option<&(&Task, Shape)>,
    ) -> Result<Shape> {
        let (arrays, number, mut shape) = (self.arrays, self.next_pass, task.shape(tiling));
        self.next_pass += 1;
        let mut pass = blank_pass(program, self.profile, task, &mut shape, groups)?;
        pass.stage = program.passes.len() as u32;

        let context = Context { arrays, task, tiling, shape: &shape };
        let lender = before.zip(program.passes.last()).filter(|_| task.meets_peers[IN]);
        if let Some(((_, shape), lender)) = lender {
            pass.peer_dims = cluster::peer_dims(lender, shape, &lender.views[OUT]);
        }
        for side in [IN, OUT] {
            pass.views.push(match task.meets_peers[side] {
                true => cluster::view(&context, side, before.map(|before| before.0)),
                false => view(&context, number, side),
            });
        }
        for (index, step) in shape.steps.iter().enumerate() {
            let (tables, scale) = (&mut self.tables, &mut self.scale);
            let mut writer = Writer { context: &context, pass: &mut pass, tables, scale, step, operations: Vec::new() };
            writer.write();
            let is_last = index + 1 == shape.steps.len();
            if is_last && self.next_pass == arrays.route.passes.len() {
                writer.settle();
            }
            let (operations, rounds) = (writer.operations, step.items().div_ceil(occupancy.threads));
            let fitting = occupancy.values(program.real_bytes / 2) / step.values();
            let lowered = Step {
                source: match index {
                    0 if task.meets_peers[IN] => Place::PEERS,
                    0 => Place(IN as u32),
                    _ => Place::SHARED,
                },
                sink: if shape.shares_after(index) { Place::SHARED } else { Place(OUT as u32) },
                digit: step.digit as u32,
                radix: step.radix,
                roots: roots(program, step.radix),
                items: step.items(),
                rounds_ahead: if shape.holds_all(index) {
                    rounds
                } else if index == 0 {
                    fitting.clamp(1, rounds)
                } else {
                    0
                },
                after_loads: match shape.holds_all(index) {
                    true if index == 0 => Barrier::Cluster,
                    true => barrier(program, false),
                    false => Barrier::None,
                },
                after_stores: match is_last {
                    true if task.meets_peers[OUT] => Barrier::Cluster,
                    true => Barrier::None,
                    false => barrier(program, shape.stays_in_warp(index)),
                },
                pairing: step.pairing,
                mirror_periods: mirror(&mut pass, task, &shape, index).into_iter().collect(),
                lanes: step.lanes.iter().copied().collect(),
                operations: operations.into_iter().collect(),
            };
            pass.steps.push(lowered);
        }
        program.passes.push(*pass);
        Ok(shape)
    }
}

/// What pass `number` reads or writes in device memory.
fn view(context: &Context, number: usize, side: usize) -> View {
    let (Context { arrays, task, shape, .. }, mut view) = (context, context.arrays.view(number, side));
    if arrays.side(number + side).is_some() {
        add_gate(&mut view, arrays.problem, side);
        add_hook(&mut view, arrays.problem, side);
    }
    // A carried axis may run on into the next one, and `contains` bounds it.
    let merged = task.carried.iter().filter(|carried| carried.is_merged);
    merged.for_each(|carried| view.axes[carried.variable.axis].limit = 0);
    let padded = task.jobs.iter().find_map(|(job, _)| Some((job.variable, arrays.route.padded_part(job)?)));
    view.part_len = padded.map_or(0, |padded| padded.1);
    for (dim, variable, weight) in context.members(side) {
        let in_part = if padded.is_some_and(|padded| padded.0 == variable) { weight } else { 0 };
        view.terms[dim] =
            Term { axis: variable.axis as u64, weight: weight * arrays.weight(variable, number + side), in_part };
    }
    let point_bytes = task.access_bytes[side] * task.accesses[side];
    view.points_per_sector = (shape.stretch(task, side).min(SECTOR_BYTES) / point_bytes).max(1);
    view
}

/// Gives the view of one side of a problem its gate, if it has one.
fn add_gate(view: &mut View, problem: &Problem, side: usize) {
    let (array, last) = (problem.arrays[side], &mut view.axes[problem.run_time_axis()]);
    let Some(gate) = array.gate else { return };
    let [own, gates] = array.item_strides(last.stride);
    (last.stride, view.gate_stride, view.gate) = (own, gates - own, [Region::PreGate, Region::PostGate][side]);
    let adds = gate == Gate::Coils && side == OUT;
    (view.conjugates_gate, view.adds) = (adds.into(), adds.into());
}

/// Likewise its hook. Each of two real samples may then be dropped, so they are stored apart.
fn add_hook(view: &mut View, problem: &Problem, side: usize) {
    if problem.arrays[side].is_hooked {
        (view.hook, view.hooks_reals) = (side as u32 + 1, (problem.arrays[side].form == Form::Real).into());
        view.wide &= u32::from(side == IN || view.hooks_reals == 0);
    }
}

/// For a paired step, marks the digits of the mirrored axes and returns their periods, the real axis's first.
fn mirror(pass: &mut Pass, task: &Task, shape: &Shape, step: usize) -> Vec<u32> {
    let (step, jobs) = (&shape.steps[step], task.jobs.len());
    let mut periods = vec![1; if step.pairing == Pairing::None { 0 } else { jobs }];
    for (index, dim) in shape.dims.iter().enumerate().filter(|&(index, _)| index != step.digit) {
        let Some((job, weights)) = dim.digit.filter(|_| step.pairing != Pairing::None) else { continue };
        let (axis, side) = if step.pairing == Pairing::Fold { (jobs - 1 - job, OUT) } else { (job, IN) };
        (pass.dims[index].mirror_axis, pass.dims[index].mirror_weight) = (axis as u32 + 1, weights[side] as u32);
        periods[axis] *= dim.tile;
    }
    periods
}
