//! What plans are fitted to.

use crate::error::{Error, Explain, Result};

/// How the blocks of a cluster wait for one another, on sm_90.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ClusterBarrier {
    /// A barrier that orders all memory, as the PTX memory model asks. It is the default on any card but an H100 or an H200.
    Safe,
    /// A barrier that orders only the block's own shared memory, and relies on a data dependency for its reads of other
    /// blocks'. That is outside the PTX memory model. It is the default on the H100 and the H200, where it has been tested.
    Fast,
}

impl ClusterBarrier {
    /// The one that `PTXFFT_CLUSTER_BARRIER` names, `safe` or `fast`, if it is set. A GPU takes that when it is opened.
    pub fn from_environment() -> Result<Option<Self>> {
        match &*std::env::var_os("PTXFFT_CLUSTER_BARRIER").unwrap_or_default().to_string_lossy() {
            "" => Ok(None),
            "safe" => Ok(Some(Self::Safe)),
            "fast" => Ok(Some(Self::Fast)),
            given => Err(Error::BadSetting {
                what: "variable PTXFFT_CLUSTER_BARRIER",
                given: format!("{given:?}"),
                range: "safe or fast",
            }),
        }
    }
}

/// The limits of a GPU, which is all that planning needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Profile(pub(crate) fft_planner::Profile);

impl Profile {
    /// An H100.
    pub(crate) const DEFAULT: Self = Self(fft_planner::Profile::DEFAULT);

    /// A typical GPU of compute capability `sm`, such as 75, 80, 86 or 90.
    pub fn for_sm(sm: u32) -> Result<Self> {
        Ok(Self(fft_planner::Profile::for_sm(sm).explained()?))
    }

    /// The same GPU with another size of L2 cache.
    pub fn with_l2_bytes(self, l2_bytes: u64) -> Self {
        Self(fft_planner::Profile { l2_bytes: l2_bytes.max(1), ..self.0 })
    }

    /// The same GPU with another number of multiprocessors, from 1 to 4096.
    pub fn with_multiprocessors(self, multiprocessors: u32) -> Self {
        Self(fft_planner::Profile { multiprocessors: multiprocessors.clamp(1, 4096), ..self.0 })
    }

    /// The same GPU with another barrier in its clusters.
    pub fn with_cluster_barrier(self, cluster_barrier: ClusterBarrier) -> Self {
        Self(fft_planner::Profile { has_fast_barriers: cluster_barrier == ClusterBarrier::Fast, ..self.0 })
    }

    /// The compute capability, such as 90.
    pub fn sm(&self) -> u32 {
        self.0.sm
    }

    /// The most shared memory that a block can have.
    pub fn shared_bytes(&self) -> usize {
        self.0.shared_bytes as usize
    }

    /// How many blocks a multiprocessor holds at once, by the model that the planner uses, if each has this many
    /// threads with this many registers, and this much shared memory. It is 0 if not even one fits.
    pub fn active_blocks(&self, threads: u32, registers: u32, shared_bytes: usize) -> u32 {
        self.0.active_blocks(threads, registers, shared_bytes)
    }
}
