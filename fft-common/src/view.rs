//! How a pass's coordinates map to an array in device memory.

use crate::{List, MAX_AXES, MAX_DIMS, Region, Signal};
use bytemuck::{NoUninit, Pod, Zeroable};

/// An array as a pass sees it. Each dimension of the pass adds to the index of one axis of the array; padding,
/// cropping and shifts apply to those indices. Points that fall outside read as zero and are not written.
#[derive(Clone, Copy, NoUninit, Zeroable)]
#[repr(C)]
pub struct View {
    /// The array. A planar array's imaginary parts are in `imaginary_region`.
    pub region: Region,
    /// See `region`.
    pub imaginary_region: Region,
    /// The type of a stored real number.
    pub storage: Storage,
    /// How stored numbers make a complex point.
    pub form: Form,
    /// 1 if a point's two parts are adjacent and aligned, so that one access moves both.
    pub wide: u32,
    /// The cache hint.
    pub cache: Cache,
    /// A complex array by which points are multiplied as they are read or written.
    pub gate: Region,
    /// 1 to multiply by its conjugate.
    pub conjugates_gate: u32,
    /// It has the array's layout, but for this being added to the stride of the last axis.
    pub gate_stride: i64,
    /// 1 to add to what the array holds, atomically.
    pub adds: u64,
    /// If not zero, each element goes through a user's function: 1 for the input's, 2 for the output's.
    pub hook: u32,
    /// 1 if those elements are real, so that a point may be two of them.
    pub hooks_reals: u32,
    /// Where index zero is, in stored reals.
    pub offset: u64,
    /// If not zero, the stored reals of one group, of which the array holds only the program's `ring_slots`.
    pub ring_stride: u64,
    /// For [`Form::Pairs`], the axis along which the two samples differ.
    pub pair_axis: u64,
    /// For that and [`Form::Window`], by how much.
    pub pair_distance: u64,
    /// How many of a tile's points, in the order of the source, share a sector.
    pub points_per_sector: u64,
    /// If not zero, the last axis is indexed by the job's number over this.
    pub jobs_per_row: u64,
    /// If not zero, a point is outside unless the sum of its [`Term::in_part`] is below this.
    pub part_len: u64,
    /// For [`Form::Window`], the array.
    pub signal: Signal,
    /// The special rules of a real signal's spectrum.
    pub half: HalfSpectrum,
    /// The array's axes.
    pub axes: List<Axis, MAX_AXES>,
    /// What each dimension of the pass adds to them.
    pub terms: [Term; MAX_DIMS],
}

/// One axis of a [`View`].
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
#[repr(C)]
pub struct Axis {
    /// The stride, in stored reals.
    pub stride: i64,
    /// If not zero, indices from here up are outside. Shifts and mirroring are modulo this.
    pub period: u64,
    /// Added to the index, modulo `period`.
    pub shift: u64,
    /// If not zero, shifted indices from here up are outside.
    pub limit: u64,
    /// Then added to the index, modulo `limit`.
    pub rotation: u64,
    /// 1 if the index is negated when a bin is taken from its mirror image.
    pub mirrored: u64,
}

/// `index[axis] += weight * coordinate`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Term {
    /// The axis.
    pub axis: u64,
    /// The weight.
    pub weight: u64,
    /// The weight in a part of the axis that the tile pads; see [`View::part_len`].
    pub in_part: u64,
}

/// The axis on which only bins `0..=n/2` of a real signal's spectrum are stored. All zero where there is none.
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
#[repr(C)]
pub struct HalfSpectrum {
    /// The axis.
    pub axis: u64,
    /// The signal's length.
    pub n: u64,
    /// If not zero, a bin above n/2 is the conjugate of its mirror image, and the pass covers only the bins whose
    /// remainder by `fold` is at most `fold / 2`.
    pub fold: u64,
    /// 1 to load bins 0 and n/2 at half their value.
    pub halve_edges: u32,
    /// 1 to load bins 0 and n/2 without their imaginary parts.
    pub real_edges: u32,
}

/// The type of a real number in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit, Zeroable)]
#[repr(u32)]
pub enum Storage {
    /// IEEE single precision.
    F32 = 0,
    /// IEEE double precision.
    F64,
    /// IEEE half precision.
    F16,
    /// bfloat16.
    Bf16,
}

impl Storage {
    /// The size of one number.
    #[inline(always)]
    pub const fn bytes(self) -> u32 {
        match self {
            Storage::F16 | Storage::Bf16 => 2,
            Storage::F32 => 4,
            Storage::F64 => 8,
        }
    }
}

/// How stored reals make a complex point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit, Zeroable)]
#[repr(u32)]
pub enum Form {
    /// Real part, then imaginary part.
    Interleaved = 0,
    /// The two parts in separate arrays of the same layout.
    Planar,
    /// The real part alone.
    Real,
    /// Two samples of a real signal.
    Pairs,
    /// Two samples of a window of a [`Signal`]. The view's axes are the place in the window, the turn and the job.
    Window,
}

/// How an access should use the caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, Zeroable)]
#[repr(u32)]
pub enum Cache {
    /// No hint.
    Default = 0,
    /// Used once: the line is the first to leave the caches.
    Streaming,
    /// Shared with other blocks of this launch: bypass L1.
    Coherent,
    /// Constant during the launch and worth keeping in L1.
    Table,
}
