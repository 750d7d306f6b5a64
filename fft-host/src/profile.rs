//! What the planner knows about a GPU.

use crate::error::{Error, Result};
use fft_common::WARP;

const KIB: u32 = 1024;
/// The most blocks in a cluster that every GPU with clusters takes.
pub const PORTABLE_CLUSTER: u32 = 8;

/// How the blocks of a cluster wait for one another, on sm_90.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ClusterBarrier {
    /// A barrier that orders all memory, as the PTX memory model asks. It is the default on any card but an H100.
    Safe,
    /// A barrier that orders only the block's own shared memory, and relies on a data dependency for its reads of other
    /// blocks'. That is outside the PTX memory model. It is the default on the H100, where it has been tested.
    Fast,
}

impl ClusterBarrier {
    #[cfg(feature = "cuda")]
    pub(crate) fn for_card(name: &str) -> Self {
        if name.split([' ', '-']).any(|word| word == "H100") { Self::Fast } else { Self::Safe }
    }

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
pub struct Profile {
    pub(crate) sm: u32,
    pub(crate) multiprocessors: u32,
    pub(crate) shared_bytes: u32,
    pub(crate) l2_bytes: u64,
    pub(crate) cluster_barrier: ClusterBarrier,
}

impl Profile {
    /// An H100.
    pub(crate) const DEFAULT: Self = Self {
        sm: 90,
        multiprocessors: 132,
        shared_bytes: 227 * KIB,
        l2_bytes: 50 << 20,
        cluster_barrier: ClusterBarrier::Fast,
    };

    /// A typical GPU of compute capability `sm`, such as 75, 80, 86 or 90.
    pub fn for_sm(sm: u32) -> Result<Self> {
        let (multiprocessors, shared_kib, l2_mib) = match sm {
            ..75 => return Err(Error::Unsupported { what: "the GPU's generation (sm)", given: sm.into(), least: 75 }),
            75..80 => (40, 64, 4),
            80 | 87 => (108, 163, 40),
            90..120 => return Ok(Self { sm, ..Self::DEFAULT }),
            81..=86 | 88 => (82, 99, 6),
            _ => (128, 99, 72),
        };
        Ok(Self { sm, multiprocessors, shared_bytes: shared_kib * KIB, l2_bytes: l2_mib << 20, ..Self::DEFAULT })
    }

    /// The same GPU with another size of L2 cache.
    pub fn with_l2_bytes(self, l2_bytes: u64) -> Self {
        Self { l2_bytes: l2_bytes.max(1), ..self }
    }

    /// The same GPU with another number of multiprocessors, from 1 to 4096.
    pub fn with_multiprocessors(self, multiprocessors: u32) -> Self {
        Self { multiprocessors: multiprocessors.clamp(1, 4096), ..self }
    }

    /// The same GPU with another barrier in its clusters.
    pub fn with_cluster_barrier(self, cluster_barrier: ClusterBarrier) -> Self {
        Self { cluster_barrier, ..self }
    }

    /// The compute capability, such as 90.
    pub fn sm(&self) -> u32 {
        self.sm
    }

    /// The most shared memory that a block can have.
    pub fn shared_bytes(&self) -> usize {
        self.shared_bytes as usize
    }

    /// What the driver keeps of each block's shared memory.
    fn reserved_shared(&self) -> u32 {
        if self.sm >= 80 { KIB } else { 0 }
    }

    /// The shared memory that each of `blocks` on one multiprocessor can have.
    pub(crate) fn shared_per_block(&self, blocks: u32) -> u32 {
        (self.shared_bytes + self.reserved_shared()) / blocks / 128 * 128 - self.reserved_shared()
    }

    /// The most values of this size that a tile can hold.
    pub(crate) fn tile_capacity(&self, value_bytes: u64) -> u64 {
        (u64::from(self.shared_bytes) - 16) / value_bytes
    }

    /// The most blocks in a cluster, if `blocks` of them share a multiprocessor. A slice of a GPU may lack the room for
    /// more than the portable number.
    pub(crate) fn largest_cluster(&self, blocks: u32) -> u32 {
        match self.sm {
            90 if self.multiprocessors >= 100 && blocks > 1 => 2 * PORTABLE_CLUSTER,
            90 => PORTABLE_CLUSTER,
            _ => 0,
        }
    }

    /// How many times as many cycles as on an H100 a multiprocessor takes for a byte of device memory, by the data
    /// sheet of a typical card.
    pub(crate) fn memory_slowness(&self) -> f64 {
        match self.sm {
            ..80 => 2.5,
            80 | 87 => 1.25,
            81..=86 | 88 => 2.0,
            90..120 => 1.0,
            _ => 3.5,
        }
    }

    /// Refuses a program that a GPU with this profile could not launch.
    pub(crate) fn check_fits(&self, program: &fft_common::Program) -> Result<()> {
        match self.resident_blocks(program.threads, program.shared_bytes) {
            0 => Err(Error::Internal(format!("a block needs {} bytes of shared memory", program.shared_bytes))),
            _ => Ok(()),
        }
    }

    /// The most warps and the most blocks on a multiprocessor.
    fn limits(&self) -> (u32, u32) {
        match self.sm {
            75..80 => (32, 16),
            80 | 90..110 => (64, 32),
            89 | 110.. => (48, 24),
            _ => (48, 16),
        }
    }

    pub(crate) fn most_warps(&self) -> u32 {
        self.limits().0
    }

    /// How many blocks a multiprocessor holds at once, by the model that the planner uses, if each has this many
    /// threads with this many registers, and this much shared memory. It is 0 if not even one fits.
    pub fn active_blocks(&self, threads: u32, registers: u32, shared_bytes: usize) -> u32 {
        if !(1..=1024).contains(&threads) || registers > 255 || shared_bytes > self.shared_bytes() {
            return 0;
        }
        // Each quarter of a multiprocessor has its own registers, which warps take 256 at a time.
        let warps = self.most_warps().min(16384 / (registers * WARP).next_multiple_of(256).max(1) * 4);
        let each = (shared_bytes as u32 + self.reserved_shared()).next_multiple_of(128).max(1);
        ((self.shared_bytes + self.reserved_shared()) / each).min(warps / threads.div_ceil(WARP)).min(self.limits().1)
    }

    /// The same, registers aside.
    pub(crate) fn resident_blocks(&self, threads: u32, shared_bytes: u32) -> u32 {
        self.active_blocks(threads, 0, shared_bytes as usize)
    }
}
