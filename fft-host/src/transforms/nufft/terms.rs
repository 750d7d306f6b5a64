//! The conventions that a non-uniform FFT can follow.

/// What a point's coordinates count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Units {
    /// Radians: one period is 2 pi.
    #[default]
    Radians,
    /// Cycles across the image: one period is the axis's number of modes.
    CyclesPerFov,
    /// Cycles for each of the image's samples: one period is 1.
    CyclesPerSample,
}

/// Where the modes lie along each axis of an image of N.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ModeOrder {
    /// From `-floor(N / 2)` up to `floor((N - 1) / 2)`.
    #[default]
    Centred,
    /// From 0 up, and then the negative ones, as an FFT has them.
    Fft,
}
