//! The slots of a convolution's arrays. Going backward, the output is the gradient of the input.

use fft_common::Slot;

pub const WEIGHT: Slot = Slot::own(0);
pub const PRE_GATE: Slot = Slot::own(1);
pub const POST_GATE: Slot = Slot::own(2);
pub const SKIP: Slot = Slot::own(3);
pub const GRADIENT: Slot = Slot::own(4);
pub const PRE_GRADIENT: Slot = Slot::own(5);
pub const WEIGHT_GRADIENT: Slot = Slot::own(6);
pub const SKIP_GRADIENT: Slot = Slot::own(7);
pub const HISTORY: Slot = Slot::own(8);
pub const PARTIALS: Slot = Slot::own(9);
pub const SPECTRA: Slot = Slot::own(10);

// No kernel has both arrays of a pair that share a slot.
pub const BIAS: Slot = WEIGHT_GRADIENT;
pub const WINDOWS: Slot = HISTORY;
