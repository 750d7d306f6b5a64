//! The parts of axes, and what a pass can do to one. Tuning files store these.

/// One part of one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Variable {
    pub axis: usize,
    pub part: usize,
}

/// What a pass does to a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Action {
    /// A plain transform in the problem's direction.
    Transform,
    /// A forward real transform.
    Fold,
    /// An inverse real transform.
    Unfold,
    /// The forward transform of an outer part of a convolution.
    #[serde(rename = "Spread")]
    OuterForward,
    /// Its innermost part: forward, product, inverse.
    Convolve,
    /// The inverse transform of an outer part.
    #[serde(rename = "Gather")]
    OuterInverse,
    /// A plain transform of a part with a large prime factor, by Bluestein's convolution within the tile.
    Chirp,
    /// A plain transform of a prime length, by Rader's convolution of all its points but the first.
    Rader,
}

impl Action {
    /// Whether the tile is transformed there and back.
    pub fn turns(self) -> bool {
        matches!(self, Self::Convolve | Self::Chirp | Self::Rader)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct PartTransform {
    pub variable: Variable,
    pub action: Action,
    /// The length of the complex transform, which for [`Action::Chirp`] is padded and for [`Action::Rader`] one short.
    pub len: u64,
}
