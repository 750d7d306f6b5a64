//! What a kernel is given at launch.

use bytemuck::{NoUninit, Zeroable};

/// The memory that a kernel can reach. It may write only the regions from `Output` to `Spectra`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, Zeroable)]
#[repr(u32)]
pub enum Region {
    /// Stands for an array that a program does without.
    Nothing = 0,
    /// The caller's input, or its real parts.
    Input,
    /// The imaginary parts of a planar input.
    InputImaginary,
    /// A convolution's filters, or the weights of a NUFFT's samples.
    Weight,
    /// What the input is multiplied by.
    PreGate,
    /// What the output is multiplied by.
    PostGate,
    /// A convolution's skip term.
    Skip,
    /// The gradient of its output.
    Gradient,
    /// The caller's output, or its real parts. In a backward convolution, the gradient of the input.
    Output,
    /// The imaginary parts of a planar output.
    OutputImaginary,
    /// The gradient of `PreGate`.
    PreGradient,
    /// The gradient of `PostGate`.
    PostGradient,
    /// The gradient of `Weight`.
    WeightGradient,
    /// The gradient of `Skip`.
    SkipGradient,
    /// The samples before a convolution's input.
    History,
    /// A NUFFT's fine grid.
    Grid,
    /// Its points, sorted.
    Records,
    /// Which of them each block takes.
    Tasks,
    /// What one pass leaves for the next.
    Scratch,
    /// The terms of a [`Sum`](crate::Sum).
    Partials,
    /// The ticket, then one count of finished tiles for each group and stage; or what a sort counts. Zero at first.
    Counters,
    /// The transforms of a convolution's filters.
    Spectra,
    /// The plan's constants.
    Table,
    /// The same constants under a second name. `ptxas` merges equal loads, and would otherwise hold a forward
    /// transform's twiddles in registers until the inverse needs them.
    TableAgain,
    /// A third name.
    ThirdTable,
    /// A fourth name.
    FourthTable,
}

impl Region {
    /// How many regions there are.
    pub const COUNT: usize = Region::FourthTable as usize + 1;
}

/// What is known only at launch.
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
#[repr(C)]
pub struct Arguments {
    /// The address of each [`Region`].
    pub addresses: [u64; Region::COUNT],
    /// The extent of the outermost dimension, so that one kernel serves every batch size; or a NUFFT's points.
    pub count: u32,
    /// How many groups that makes.
    pub groups: u32,
    /// The number of the launch's first job; see [`Signal`](crate::Signal).
    pub first_job: u64,
    /// For a user's functions, the index at which the launch's input and output start in the caller's.
    pub origins: [u64; 2],
    /// Their own arguments.
    pub parameters: Parameters,
}

/// The bytes that a user's load and store functions are given.
pub type Parameters = [u64; 12];
