//! Turns a recipe into programs.

use super::banks;
use super::demand::Occupancy;
use super::groups::Groups;
use super::operations::{Context, Writer};
use super::problem::{IN, OUT, Problem};
use super::route::tile_capacity;
use super::search::{Launch, Recipe};
use super::tables::{Tables, root};
use super::tiling::{Shape, Task, Tiling};
use super::views::Arrays;
use crate::error::{Error, Result};
use crate::profile::Profile;
use bytemuck::Zeroable;
use fft_common::{Barrier, Cache, Dim, Lane, Pairing, Pass, Program, RUN_TIME, SECTOR_BYTES, Step, Term, WARP};

/// A batch whose intermediate is more than this many times the size of L2 is done a piece at a time.
const SCRATCH_PER_L2: u64 = 10;
/// The most blocks in a grid, and the largest run-time count.
const MOST: u64 = i32::MAX as u64 - 1;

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

pub struct Kernel {
    pub program: Box<Program>,
    /// Items of the run-time batch in a group.
    pub span: u64,
    /// Groups for each such span.
    pub groups_per_span: u64,
}

impl Kernel {
    pub fn groups(&self, count: u64) -> u64 {
        count.div_ceil(self.span) * self.groups_per_span
    }
}

pub fn lower(problem: &Problem, profile: &Profile, recipe: &Recipe) -> Result<Schedule> {
    let typical = problem.typical();
    let arrays = Arrays::new(&typical, &recipe.route);
    let mut lowering =
        Lowering { arrays: &arrays, profile, tables: Tables::default(), scale: arrays.scale(), next_pass: 0 };
    let kernels = recipe.launches.iter().map(|launch| lowering.kernel(launch)).collect::<Result<Vec<_>>>()?;

    let fits = |kernel: &Kernel| {
        let (idle, each) = (kernel.program.blocks(0), kernel.program.blocks(kernel.groups_per_span));
        (MOST.saturating_sub(idle) / (each - idle)).saturating_mul(kernel.span)
    };
    let mut chunk = kernels.iter().map(fits).fold(problem.count().min(MOST), u64::min);
    if chunk == 0 {
        return Err(Error::TooLarge { what: "the number of tiles", limit: MOST });
    }
    let ring_items = u64::from(kernels[0].program.ring_slots) * kernels[0].span;
    let items = if recipe.route.passes.len() == 1 || recipe.route.through_output {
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
        let tasks: Vec<_> = (first..first + launch.tilings.len()).map(|pass| Task::new(arrays, pass)).collect();
        let passes: Vec<_> = tasks.iter().zip(&launch.tilings).collect();
        let is_fused = passes.len() > 1;
        let run_time = tasks[0].carried[tasks[0].carried.len() - 1].variable;
        let groups = match is_fused {
            true => Groups::new(&passes, arrays.item_bytes()),
            false => Groups {
                spans: vec![(run_time, launch.tilings[0].widths[tasks[0].carried.len() - 1].into())],
                bytes: 0,
                count: 0,
            },
        };
        let mut program = Box::new(Program::zeroed());
        (program.threads, program.real_bytes, program.sm) =
            (launch.occupancy.threads, arrays.problem.real_bytes(), self.profile.sm);
        for (task, tiling) in passes {
            self.pass(&mut program, task, tiling, &groups, launch.occupancy)?;
        }
        // The ticket is passed round in the last word.
        program.shared_bytes += if is_fused { 16 } else { 0 };
        program.blocks_per_multiprocessor =
            launch.occupancy.blocks.min(self.profile.resident_blocks(program.threads, program.shared_bytes));
        let last = program.passes.len() - 1;
        for (index, pass) in program.passes.iter_mut().enumerate() {
            pass.source.cache = if index == 0 { launch.caches[IN] } else { Cache::Coherent };
            pass.sink.cache = if index == last { launch.caches[OUT] } else { Cache::Default };
        }
        let resident = f64::from(self.profile.multiprocessors * program.blocks_per_multiprocessor);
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
        {
            (program.discard, program.passes[last].steps[0].after_stores) = (1, Barrier::Block);
        }
        program.prefetch = (resident * launch.prefetch / f64::from(program.tickets_per_beat().max(1))).ceil() as u32;
        Ok(Kernel { program, span, groups_per_span })
    }

    /// Appends the next pass to `program`.
    fn pass(
        &mut self,
        program: &mut Program,
        task: &Task,
        tiling: &Tiling,
        groups: &Groups,
        occupancy: Occupancy,
    ) -> Result<()> {
        let (arrays, number, mut pass) = (self.arrays, self.next_pass, Box::new(Pass::zeroed()));
        self.next_pass += 1;
        let (mut shape, value_bytes) = (task.shape(tiling), arrays.problem.value_bytes());
        let room = (u64::from(self.profile.shared_per_block(occupancy.blocks)) - 16) / value_bytes;
        let capacity = room.max(shape.slots() * 17 / 16).min(tile_capacity(arrays.problem, self.profile));
        let layout = banks::lay_out(&mut shape, value_bytes, capacity);
        program.shared_bytes = program.shared_bytes.max(layout.values * value_bytes as u32);
        pass.dims = dims(task, &shape, &layout.strides, groups)?.into_iter().collect();
        let tiles = pass.dims.iter().try_fold(1u32, |tiles, dim| tiles.checked_mul(dim.tiles));
        pass.tiles_per_group = tiles.ok_or(Error::TooLarge { what: "the number of tiles", limit: MOST })?;

        let lane = |&dim: &usize| Lane { dim: dim as u32, extent: shape.source_extent(dim) };
        pass.source_order = shape.orders[IN].iter().map(lane).collect();
        pass.points_per_sector =
            (shape.stretch(task, IN).min(SECTOR_BYTES) / (task.access_bytes[IN] * task.accesses[IN])).max(1);

        let context = Context { arrays, task, tiling, shape: &shape };
        [pass.source, pass.sink] = [IN, OUT].map(|side| {
            let mut view = arrays.view(number + side);
            // A carried axis may run on into the next one, and `contains` bounds it.
            task.carried
                .iter()
                .filter(|carried| carried.is_merged)
                .for_each(|carried| view.axes[carried.variable.axis].limit = 0);
            for (dim, variable, weight) in context.members(side) {
                view.terms[dim] =
                    Term { axis: variable.axis as u64, weight: weight * arrays.weight(variable, number + side) };
            }
            view
        });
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
            let barrier =
                |is_local: bool| if is_local || occupancy.threads == WARP { Barrier::Warp } else { Barrier::Block };
            let lowered = Step {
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
                after_loads: if shape.holds_all(index) { barrier(false) } else { Barrier::None },
                after_stores: if is_last { Barrier::None } else { barrier(shape.stays_in_warp(index)) },
                pairing: step.pairing,
                mirror_periods: mirror(&mut pass, task, &shape, index).into_iter().collect(),
                lanes: step.lanes.iter().copied().collect(),
                operations: operations.into_iter().collect(),
            };
            pass.steps.push(lowered);
        }
        program.passes.push(*pass);
        Ok(())
    }
}

fn dims(task: &Task, shape: &Shape, shared_strides: &[u32], groups: &Groups) -> Result<Vec<Dim>> {
    let whole = |(dim, &shared_stride): (&super::tiling::TileDim, &u32)| Dim {
        extent: dim.tile.into(),
        tile: dim.tile,
        tiles: 1,
        groups: 1,
        shared_stride,
        ..Dim::zeroed()
    };
    let mut dims: Vec<_> = shape.dims.iter().zip(shared_strides).map(whole).collect();
    let narrow =
        |count: u64| u32::try_from(count).map_err(|_| Error::TooLarge { what: "the number of tiles", limit: MOST });
    for (index, (dim, carried)) in dims.iter_mut().rev().zip(task.carried.iter().rev()).enumerate() {
        let span =
            groups.span(carried.variable).filter(|&span| index == 0 || span < carried.extent).unwrap_or(carried.extent);
        dim.tiles = narrow(span.div_ceil(dim.tile.into()))?;
        (dim.extent, dim.groups) =
            if index == 0 { (RUN_TIME, 1) } else { (carried.extent, narrow(carried.extent.div_ceil(span))?) };
    }
    Ok(dims)
}

/// Where the roots of `radix` are in the program, after adding them if need be.
fn roots(program: &mut Program, radix: u32) -> u32 {
    let wanted: Vec<_> = (0..radix).map(|k| root(k.into(), radix.into())).map(|root| [root.re, root.im]).collect();
    let known = program.roots.windows(wanted.len()).position(|known| known == wanted);
    known.unwrap_or_else(|| {
        wanted.iter().for_each(|&root| program.roots.push(root));
        program.roots.len() - wanted.len()
    }) as u32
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

/// Sets the beats, the lag and the ring of a program with several passes. `margin` is in blocks, and `ring` is the
/// bytes of a group if the scratch is to be a ring.
fn pipeline(program: &mut Program, margin: f64, ring: Option<u64>) {
    let tiles: Vec<_> = program.passes.iter().map(|pass| u64::from(pass.tiles_per_group)).collect();
    // Short beats mix the passes finely, but one that does not divide a pass's tiles launches idle blocks.
    let is_snug = |beats: &u64| {
        50 * tiles.iter().map(|tiles| tiles.next_multiple_of(*beats)).sum::<u64>() <= 51 * tiles.iter().sum::<u64>()
    };
    let beats = (1..=tiles.iter().copied().min().unwrap_or(1)).rev().find(is_snug).unwrap_or(1) as u32;
    program.passes.iter_mut().for_each(|pass| pass.tiles_per_beat = pass.tiles_per_group.div_ceil(beats));
    let margin = (margin / f64::from(program.tickets_per_beat())).ceil() as u32;
    (program.beats_per_group, program.lag) = (beats, beats + margin);
    if let Some(bytes) = ring {
        let last = tiles.len() - 1;
        program.ring_slots = (last as u32 * program.lag + margin).div_ceil(beats) + 1;
        let stride = bytes / u64::from(program.real_bytes);
        program.passes[1..].iter_mut().for_each(|pass| pass.source.ring_stride = stride);
        program.passes[..last].iter_mut().for_each(|pass| pass.sink.ring_stride = stride);
    }
}
