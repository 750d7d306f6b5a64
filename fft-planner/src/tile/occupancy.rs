//! How blocks share a multiprocessor's registers.

use fft_common::{MAX_VALUES, WARP};

/// A block's size, and how many share a multiprocessor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Occupancy {
    pub threads: u32,
    pub blocks: u32,
}

/// Registers that a thread needs besides its values.
const SPARE_REGISTERS: u32 = 24;

impl Occupancy {
    /// The registers that a thread has for values.
    pub fn registers(self) -> u32 {
        let warps_per_scheduler = (self.blocks * self.threads / WARP).div_ceil(4);
        (512 / warps_per_scheduler / 8 * 8).min(255).saturating_sub(SPARE_REGISTERS)
    }

    /// How many values those hold.
    pub fn values(self, value_registers: u32) -> u32 {
        (self.registers() / value_registers).min(MAX_VALUES as u32)
    }
}
