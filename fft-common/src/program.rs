//! A launch, its passes, and how blocks are dealt their tiles.

use crate::{Factor, Lane, List, MAX_DIMS, Step, View};
use bytemuck::{NoUninit, Zeroable};

/// The most passes that share one launch.
pub const MAX_FUSED_PASSES: usize = 4;
/// The most steps in a pass.
pub const MAX_STEPS: usize = 12;
/// Bytes in a cache line.
pub const LINE_BYTES: u64 = 128;
/// Bytes in a sector, the least that a cache fetches.
pub const SECTOR_BYTES: u64 = 32;
/// Bytes between two counters, so that each has a sector to itself.
pub const COUNTER_BYTES: u64 = SECTOR_BYTES;
/// The [`Dim::extent`] that stands for [`Arguments::count`].
pub const RUN_TIME: u64 = 0;

/// The memory that a kernel can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, Zeroable)]
#[repr(u32)]
pub enum Region {
    /// The caller's input, or its real parts.
    Input = 0,
    /// The imaginary parts of a planar input.
    InputImaginary,
    /// The caller's output, or its real parts.
    Output,
    /// The imaginary parts of a planar output.
    OutputImaginary,
    /// What one pass leaves for the next.
    Scratch,
    /// The ticket, then one count of finished tiles for each group and pass. Zero at launch.
    Counters,
    /// The plan's constants.
    Table,
    /// The same constants under a second name. `ptxas` merges equal loads, and would otherwise hold a forward
    /// transform's twiddles in registers until the inverse needs them.
    TableAgain,
}

impl Region {
    /// How many regions there are.
    pub const COUNT: usize = Region::TableAgain as usize + 1;
}

/// What is known only at launch.
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
#[repr(C)]
pub struct Arguments {
    /// The address of each [`Region`].
    pub addresses: [u64; Region::COUNT],
    /// The extent of the outermost dimension, so that one kernel serves every batch size.
    pub count: u32,
    /// How many groups that makes.
    pub groups: u32,
}

/// One kernel.
#[derive(Clone, Copy, NoUninit, Zeroable)]
#[repr(C)]
pub struct Program {
    /// Threads in a block.
    pub threads: u32,
    /// Blocks that should fit on one multiprocessor, which bounds the registers of a thread.
    pub blocks_per_multiprocessor: u32,
    /// Shared memory for a block.
    pub shared_bytes: u32,
    /// Bytes in the real type that the arithmetic uses: 4 or 8.
    pub real_bytes: u32,
    /// The GPU generation, such as 90.
    pub sm: u32,
    /// With several passes, the beats in which one group's tiles are dealt.
    pub beats_per_group: u32,
    /// How many beats each pass trails the one before it. At least `beats_per_group`, so that a block only ever
    /// waits for lower tickets.
    pub lag: u32,
    /// If not zero, the scratch holds only this many groups, in rotation.
    pub ring_slots: u32,
    /// If not zero, a block asks L2 for the input of the tile that is this many tiles (or beats) ahead of its own.
    pub prefetch: u32,
    /// 1 if the last pass drops its source from L2 once it has read it, which spares writing it to device memory.
    pub discard: u32,
    /// The passes. Within a group, each reads what the one before it wrote.
    pub passes: List<Pass, MAX_FUSED_PASSES>,
    /// exp(-2 pi i k / radix) for each radix in use; see [`Step::roots`].
    pub roots: List<[f64; 2], 768>,
}

impl Program {
    /// Tickets in one beat: an equal share of each pass's tiles for one group.
    #[inline(always)]
    pub fn tickets_per_beat(&self) -> u32 {
        self.passes.iter().map(|pass| pass.tiles_per_beat).sum()
    }

    /// The blocks to launch for this many groups.
    pub fn blocks(&self, groups: u64) -> u64 {
        match &*self.passes {
            [pass] => groups * u64::from(pass.tiles_per_group),
            passes => {
                let beats = groups * u64::from(self.beats_per_group) + (passes.len() as u64 - 1) * u64::from(self.lag);
                beats * u64::from(self.tickets_per_beat())
            }
        }
    }

    /// The size of [`Region::Counters`] for this many groups.
    pub fn counter_bytes(&self, groups: u64) -> u64 {
        match self.passes.len() as u64 {
            1 => 0,
            passes => (1 + groups * passes) * COUNTER_BYTES,
        }
    }
}

/// One trip through device memory.
#[derive(Clone, Copy, NoUninit, Zeroable)]
#[repr(C)]
pub struct Pass {
    /// The product of every [`Dim::tiles`].
    pub tiles_per_group: u32,
    /// With several passes in the launch, the tiles dealt to this one in each beat.
    pub tiles_per_beat: u32,
    /// The index space. Tiles and groups are numbered with the first dimension fastest.
    pub dims: List<Dim, MAX_DIMS>,
    /// Where the first step reads.
    pub source: View,
    /// Where the last step writes.
    pub sink: View,
    /// The tile's points in the order of the source, for requests that are made once for each sector or cache line.
    pub source_order: List<Lane, MAX_DIMS>,
    /// How many of them share a sector.
    pub points_per_sector: u64,
    /// What a block does with its tile.
    pub steps: List<Step, MAX_STEPS>,
    /// The factors that the steps' operations refer to.
    pub factors: List<Factor, 32>,
}

/// One index of a pass: `coordinate = (group * tiles + tile index) * tile + position in the tile`.
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
#[repr(C)]
pub struct Dim {
    /// Coordinates from here up do not exist. May be [`RUN_TIME`] in the last dimension.
    pub extent: u64,
    /// The extent of a tile.
    pub tile: u32,
    /// Tiles in a group.
    pub tiles: u32,
    /// Groups. The last dimension has as many as it takes.
    pub groups: u32,
    /// The stride in shared memory, in complex values.
    pub shared_stride: u32,
    /// The mirrored axis that this dimension is a digit of, counted from 1 in [`Step::mirror_periods`]; else 0.
    pub mirror_axis: u32,
    /// The weight of this digit in that axis.
    pub mirror_weight: u32,
}
