//! A planned kernel, and the parts of making one that every kind of plan shares.

use super::banks;
use super::demand::Occupancy;
use super::groups::Groups;
use super::problem::IN;
use super::shape::{Shape, TileDim};
use super::tables::root;
use super::tiling::Task;
use crate::error::{Error, Result};
use crate::profile::{ClusterBarrier, Profile};
use bytemuck::Zeroable;
use fft_common::{Barrier, Dim, Lane, Pass, Program, RUN_TIME, Region, WARP};

/// The most blocks in a grid, and the largest run-time count.
pub const MOST: u64 = i32::MAX as u64 - 1;
const TOO_MANY_TILES: Error = Error::TooLarge { what: "the number of tiles", limit: MOST };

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

/// How much of `count` all these kernels can take at once.
pub fn largest_chunk(kernels: &[Kernel], count: u64) -> Result<u64> {
    let fits = |kernel: &Kernel| {
        let (idle, each) = (kernel.program.blocks(0), kernel.program.blocks(kernel.groups_per_span));
        (MOST.saturating_sub(idle) / (each - idle)).saturating_mul(kernel.span)
    };
    Some(kernels.iter().map(fits).fold(count.min(MOST), u64::min)).filter(|&chunk| chunk > 0).ok_or(TOO_MANY_TILES)
}

/// A program that does nothing yet.
pub fn blank_program(occupancy: Occupancy, real_bytes: u32, profile: &Profile) -> Box<Program> {
    let mut program: Box<Program> = bytemuck::zeroed_box();
    (program.threads, program.blocks_per_multiprocessor) = (occupancy.threads, occupancy.blocks);
    (program.real_bytes, program.sm) = (real_bytes, profile.sm);
    program.has_fast_barriers = (profile.cluster_barrier == ClusterBarrier::Fast).into();
    program
}

/// A pass with its index space, and its tile laid out in `program`'s shared memory, but with no views or steps.
pub fn blank_pass(
    program: &mut Program,
    profile: &Profile,
    task: &Task,
    shape: &mut Shape,
    groups: &Groups,
) -> Result<Box<Pass>> {
    let (mut pass, value_bytes) = (bytemuck::zeroed_box::<Pass>(), 2 * program.real_bytes);
    let room = |blocks: u32| u64::from((profile.shared_per_block(blocks) - 16) / value_bytes);
    let capacity = room(program.blocks_per_multiprocessor).max(shape.slots() * 17 / 16).min(room(1));
    let layout = banks::lay_out(shape, value_bytes.into(), capacity);
    program.shared_bytes = program.shared_bytes.max(layout.values * value_bytes);
    pass.dims = dims(task, shape, &layout.strides, groups)?.into_iter().collect();
    pass.tiles_per_group =
        pass.dims.iter().try_fold(1u32, |tiles, dim| tiles.checked_mul(dim.tiles)).ok_or(TOO_MANY_TILES)?;
    let lane = |&dim: &usize| Lane { dim: dim as u32, extent: shape.source_extent(dim) };
    pass.source_order = shape.orders[IN].iter().map(lane).collect();
    Ok(pass)
}

/// Settles the shared memory of a program whose passes are all there, and returns how many blocks the GPU holds.
pub fn settle(program: &mut Program, profile: &Profile) -> f64 {
    // The last word is for the ticket, or for a cluster's barrier.
    program.shared_bytes += if program.passes.len() > 1 { 16 } else { 0 };
    let fitting = profile.resident_blocks(program.threads, program.shared_bytes);
    program.blocks_per_multiprocessor = program.blocks_per_multiprocessor.min(fitting);
    (profile.multiprocessors * program.blocks_per_multiprocessor).into()
}

/// Has each block prefetch for the one that is about this many `blocks` later, once the beats are set.
pub fn prefetch(program: &mut Program, blocks: f64) {
    let ahead = (blocks / f64::from(program.tickets_per_beat().max(1))).ceil() as u32;
    program.prefetch = ahead.next_multiple_of(program.cluster.max(1));
}

/// The barrier for an exchange, which `is_local` if each warp reads only what it wrote.
pub fn barrier(program: &Program, is_local: bool) -> Barrier {
    if is_local || program.threads == WARP { Barrier::Warp } else { Barrier::Block }
}

fn dims(task: &Task, shape: &Shape, shared_strides: &[u32], groups: &Groups) -> Result<Vec<Dim>> {
    let whole = |(dim, &shared_stride): (&TileDim, &u32)| Dim {
        extent: dim.tile.into(),
        tile: dim.tile,
        tiles: 1,
        groups: 1,
        shared_stride,
        ..Dim::zeroed()
    };
    let mut dims: Vec<_> = shape.dims.iter().zip(shared_strides).map(whole).collect();
    let narrow = |count: u64| u32::try_from(count).map_err(|_| TOO_MANY_TILES);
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
pub fn roots(program: &mut Program, radix: u32) -> u32 {
    let wanted: Vec<_> = (0..radix).map(|k| root(k.into(), radix.into())).map(|root| [root.re, root.im]).collect();
    let known = program.roots.windows(wanted.len()).position(|known| known == wanted);
    known.unwrap_or_else(|| {
        wanted.iter().for_each(|&root| program.roots.push(root));
        program.roots.len() - wanted.len()
    }) as u32
}

/// Sets the beats, the lag and the ring of a program with several passes. `margin` is in blocks, and `ring` is the
/// bytes of a group if the scratch is to be a ring.
pub fn pipeline(program: &mut Program, margin: f64, ring: Option<u64>) {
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
        program.ring_slots = ((program.stages() - 1) * program.lag + margin).div_ceil(beats) + 1;
        let stride = bytes / u64::from(program.real_bytes);
        let views = program.passes.iter_mut().flat_map(|pass| pass.views.iter_mut());
        views.filter(|view| view.region == Region::Scratch).for_each(|view| view.ring_stride = stride);
    }
}
