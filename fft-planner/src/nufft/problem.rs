//! A checked non-uniform FFT.

use fft_common::Storage;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    /// From the axis that is contiguous in memory outward, like every list of axes here.
    pub modes: Vec<u64>,
    /// The period of each coordinate, unless they are radians.
    pub periods: Option<Vec<u64>>,
    pub points: u64,
    pub batch: u64,
    pub storage: Storage,
    /// Whether mode 0 comes first, and not in the middle.
    pub is_fft_order: bool,
    pub flips_sign: bool,
    pub has_coils: bool,
    /// The bits of a double each.
    pub tolerance: u64,
    pub oversampling: Option<u64>,
}

impl Problem {
    pub fn tolerance(&self) -> f64 {
        f64::from_bits(self.tolerance)
    }

    pub fn real_bytes(&self) -> u32 {
        self.storage.bytes()
    }

    pub fn value_bytes(&self) -> u32 {
        2 * self.real_bytes()
    }

    /// The modes of one image.
    pub fn pixels(&self) -> u64 {
        self.modes.iter().product()
    }

    /// The modes of all the images that a call takes.
    pub fn image_len(&self) -> u64 {
        self.pixels() * if self.has_coils { 1 } else { self.batch }
    }

    /// The points, rounded up so that problems with about as many have the same layout.
    pub fn capacity(&self) -> u64 {
        self.points.max(1024).next_multiple_of(1 << (self.points.max(1024).ilog2() - 2))
    }
}
