//! Where the elements of a convolution's signals are.

/// The arrays that have the input's shape. The gradients of the input and of the gates share a layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Input,
    PreGate,
    PostGate,
    Output,
    OutputGradient,
    Gradients,
}

pub const SIGNALS: usize = 6;

impl Signal {
    pub const ALL: [Self; SIGNALS] =
        [Self::Input, Self::PreGate, Self::PostGate, Self::Output, Self::OutputGradient, Self::Gradients];
}

/// The steps from one sample to the next, one item and one channel. Each is so many elements or else so many rows, so
/// that kernels which take the length at launch can have the layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub elements: [u64; 3],
    pub rows: [u64; 3],
}

impl Layout {
    pub fn dense(dim: u64) -> Self {
        Self { elements: [1, 0, 0], rows: [0, dim, 1] }
    }

    /// From the strides of `[batch, dim, len]`.
    pub fn new([batch, dim, len]: [u64; 3], [item, channel, sample]: [u64; 3]) -> Self {
        let mut layout = Self::dense(dim);
        if batch == 0 || dim == 0 || len == 0 {
            return layout;
        }
        layout.elements[0] = if len == 1 { 1 } else { sample };
        for (axis, extent, stride) in [(1, batch, item), (2, dim, channel)] {
            let is_in_rows = !layout.is_repeated() && stride.is_multiple_of(len);
            // A batch of 1 keeps a stride that larger ones may have, and so shares their general kernels.
            let is_natural = axis == 1 && (is_in_rows || layout.is_repeated()) && stride <= u32::MAX.into();
            if extent > 1 || is_natural {
                (layout.elements[axis], layout.rows[axis]) = if is_in_rows { (0, stride / len) } else { (stride, 0) };
            }
        }
        layout
    }

    /// The steps in elements, for rows of `len`.
    pub fn strides(&self, len: u64) -> [u64; 3] {
        [0, 1, 2].map(|axis| self.elements[axis] + self.rows[axis] * len)
    }

    /// The elements from the first to the last.
    pub fn reach(&self, [batch, dim, len]: [u64; 3]) -> u64 {
        if batch == 0 || dim == 0 || len == 0 {
            return 0;
        }
        1 + [len, batch, dim].iter().zip(self.strides(len)).map(|(extent, stride)| (extent - 1) * stride).sum::<u64>()
    }

    /// Whether neighbouring elements are of neighbouring channels.
    pub fn is_across(&self) -> bool {
        self.elements[0] > 1 && self.elements[2] == 1
    }

    /// Whether all the samples of a row are one element.
    pub fn is_repeated(&self) -> bool {
        self.elements[0] == 0
    }

    /// Whether the kernels of every path use such an array where it is. They need each row in one stretch, and general
    /// ones would have to be compiled again for each distance between rows that is not a multiple of their length.
    pub fn suits_kernels(&self, is_general: bool) -> bool {
        matches!(self.elements, [0, ..] | [1, 0, 0]) || (self.elements[0] == 1 && !is_general)
    }
}
