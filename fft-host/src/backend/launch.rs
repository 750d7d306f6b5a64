//! How a kernel is launched.

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Launch {
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) shared_bytes: usize,
}

impl Launch {
    /// This many blocks along x, y and z, each of this many threads. An empty grid launches nothing.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self { grid, block, shared_bytes: 0 }
    }

    /// Each block's dynamic shared memory, up to all that the GPU allows.
    pub fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }
}

/// What an occupancy assumes, on a GPU where caching loads in L1 takes room from blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Caching {
    /// Caching gives way if no block would fit otherwise.
    #[default]
    MayBeOverridden,
    /// It does not.
    Kept,
}
