//! Writes one pass of a program: its index space, its steps, and the barriers between them.

use super::kernel::{TOO_MANY_TILES, roots};
use crate::problem::{IN, OUT};
use crate::tile::groups::Groups;
use crate::tile::shape::{Shape, TileDim};
use crate::tile::tiling::{PassSpec, Tiling};
use crate::tile::{Occupancy, banks};
use crate::{Profile, Result};
use bytemuck::Zeroable;
use fft_common::{
    Barrier, ClusterDim, Dim, ItemDim, List, MAX_DIMS, Operation, Pairing, Pass, Port, Program, RUN_TIME, Step, View,
    WARP,
};

/// The tiles that a pass leaves in the shared memory of a cluster.
pub type ClusterTiles = List<ClusterDim, MAX_DIMS>;

pub struct PassWriter<'a> {
    pub program: &'a mut Program,
    pub pass: Box<Pass>,
    pub shape: Shape,
    /// Whether a cluster runs the pass again and again.
    pub is_looped: bool,
}

impl<'a> PassWriter<'a> {
    /// Starts a pass with its index space, and its tile laid out in shared memory, but with no views or steps.
    pub fn new(
        program: &'a mut Program,
        profile: &Profile,
        spec: &PassSpec,
        tiling: &Tiling,
        groups: &Groups,
    ) -> Result<Self> {
        let mut shape = spec.shape(tiling);
        let value_bytes = 2 * program.real_bytes;
        let room = |blocks: u32| u64::from((profile.shared_per_block(blocks) - 16) / value_bytes);
        let capacity = room(program.blocks_per_multiprocessor).max(shape.slots() * 17 / 16).min(room(1));
        let layout = banks::lay_out(&mut shape, value_bytes.into(), capacity);
        program.shared_bytes = program.shared_bytes.max(layout.values * value_bytes);

        let mut pass = bytemuck::zeroed_box::<Pass>();
        pass.dims = dims(spec, &shape, &layout.strides, groups)?.into_iter().collect();
        pass.tiles_per_group =
            pass.dims.iter().try_fold(1u32, |tiles, dim| tiles.checked_mul(dim.tiles)).ok_or(TOO_MANY_TILES)?;
        let item_dim = |&dim: &usize| ItemDim { dim: dim as u32, extent: shape.source_extent(dim) };
        pass.source_order = shape.orders[IN].iter().map(item_dim).collect();
        Ok(Self { program, pass, shape, is_looped: false })
    }

    pub fn add_view(&mut self, view: View) -> Port {
        self.pass.views.push(view);
        Port(self.pass.views.len() as u32 - 1)
    }

    /// Appends what a tile goes through from one read to one write: some of the shape's steps, by their numbers, each
    /// with its arithmetic. A sink of shared memory is for the cluster's next pass.
    pub fn trip(&mut self, source: Port, steps: Vec<(usize, Vec<Operation>)>, sink: Port) {
        let numbers: Vec<_> = steps.iter().map(|step| step.0).collect();
        let first_barrier = self.before_first_stores(source, &numbers);
        let occupancy = Occupancy { threads: self.program.threads, blocks: self.program.blocks_per_multiprocessor };
        for (index, (number, operations)) in steps.into_iter().enumerate() {
            let mirror_periods = self.mirror(number);
            let shape = &self.shape.steps[number];
            let next = numbers.get(index + 1);
            let rounds = shape.items().div_ceil(occupancy.threads);
            let (rounds_ahead, after_loads) = match index {
                0 if source == Port::CLUSTER => (rounds, first_barrier),
                0 if self.shape.is_on_chip[IN] && self.shape.holds_all(0) => (rounds, self.barrier(false)),
                0 => ((occupancy.values(self.program.real_bytes / 2) / shape.values()).clamp(1, rounds), first_barrier),
                _ if number > 0 && self.shape.holds_all(number) => (rounds, self.barrier(false)),
                _ => (0, Barrier::None),
            };
            let after_stores = match next {
                Some(&next) => self.barrier(self.shape.stays_in_warp(number.min(next))),
                None if sink == Port::SHARED => Barrier::Cluster,
                None if self.shape.is_on_chip[OUT] => self.barrier(false),
                None => Barrier::None,
            };
            self.pass.steps.push(Step {
                source: if index == 0 { source } else { Port::SHARED },
                sink: if next.is_none() { sink } else { Port::SHARED },
                digit: shape.digit as u32,
                radix: shape.radix,
                roots: roots(self.program, shape.radix),
                items: shape.items(),
                rounds_ahead,
                after_loads,
                after_stores,
                pairing: shape.pairing,
                places: 0,
                mirror_periods,
                item_dims: shape.item_dims.iter().copied().collect(),
                operations: operations.into_iter().collect(),
            });
        }
    }

    /// The trip before may still be reading what one through these steps overwrites.
    fn before_first_stores(&self, source: Port, numbers: &[usize]) -> Barrier {
        let innermost = numbers.iter().copied().fold(0, usize::max);
        if source == Port::CLUSTER {
            Barrier::Cluster
        } else if self.program.cluster > 0 && (self.is_looped || !self.program.passes.is_empty()) {
            Barrier::Block
        } else if !self.pass.steps.is_empty() && innermost > 0 {
            self.barrier((0..innermost).all(|number| self.shape.stays_in_warp(number)))
        } else {
            Barrier::None
        }
    }

    /// The barrier for an exchange, which `is_local` if each warp reads only what it wrote.
    fn barrier(&self, is_local: bool) -> Barrier {
        if is_local || self.program.threads == WARP { Barrier::Warp } else { Barrier::Block }
    }

    /// For a paired step, marks the digits of the mirrored axes and returns their periods, the real axis's first.
    fn mirror(&mut self, number: usize) -> List<u32, 4> {
        let step = &self.shape.steps[number];
        if step.pairing == Pairing::None {
            return List::new();
        }
        let digits = self.shape.dims.iter().enumerate().filter_map(|(index, dim)| Some((index, dim.tile, dim.digit?)));
        let transforms = digits.clone().map(|(.., (transform, _))| transform + 1).fold(0, usize::max);
        let mut periods: List<u32, 4> = (0..transforms).map(|_| 1).collect();
        for (index, tile, (transform, weights)) in digits.filter(|digit| digit.0 != step.digit) {
            let (axis, side) =
                if step.pairing == Pairing::Fold { (transforms - 1 - transform, OUT) } else { (transform, IN) };
            self.pass.dims[index].mirror_axis = axis as u32 + 1;
            self.pass.dims[index].mirror_weight = weights[side] as u32;
            periods[axis] *= tile;
        }
        periods
    }

    /// Drops the source from L2 once the first step has read it, if the GPU can. Each tile's part of it must be whole
    /// cache lines.
    pub fn discard_source(&mut self) {
        if self.program.sm >= 80 {
            self.pass.discard = 1;
            self.pass.steps[0].after_stores = Barrier::Block;
        }
    }

    /// The dimensions of the tiles that the pass leaves in a cluster, which `sink` maps to their axes.
    pub fn cluster_tiles(&self, sink: &View) -> ClusterTiles {
        let dims = self.pass.dims.iter().zip(&sink.terms).zip(self.shape.dims.iter().map(|dim| dim.slots));
        dims.filter(|((dim, _), slots)| slots * dim.tiles > 1)
            .map(|((dim, term), slots)| ClusterDim {
                axis: term.axis,
                weight: term.weight as u32,
                extent: slots * dim.tiles,
                tile: slots,
                shared_stride: dim.shared_stride,
            })
            .collect()
    }

    /// Adds the pass to the program.
    pub fn finish(mut self, stage: u32) {
        self.pass.stage = stage;
        if self.shape.is_on_chip[IN] {
            self.pass.tiles_per_group = 0;
        }
        self.program.passes.push(*self.pass);
    }
}

fn dims(spec: &PassSpec, shape: &Shape, shared_strides: &[u32], groups: &Groups) -> Result<Vec<Dim>> {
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
    for (index, (dim, carried)) in dims.iter_mut().rev().zip(spec.carried.iter().rev()).enumerate() {
        let span =
            groups.span(carried.variable).filter(|&span| index == 0 || span < carried.extent).unwrap_or(carried.extent);
        dim.tiles = narrow(span.div_ceil(dim.tile.into()))?;
        (dim.extent, dim.groups) =
            if index == 0 { (RUN_TIME, 1) } else { (carried.extent, narrow(carried.extent.div_ceil(span))?) };
    }
    Ok(dims)
}
