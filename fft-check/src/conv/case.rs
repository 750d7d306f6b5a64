//! A convolution as plain data.

use crate::{Precision, Sample};
use ptxfft::bindings::Untyped;
use ptxfft::{Conv, ConvArray, ConvPath, Kernels, Scalar, bf16, f16};

/// The settings of a [`Conv`].
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct ConvCase {
    pub precision: Precision,
    pub batch: usize,
    pub dim: usize,
    pub len: usize,
    pub taps: usize,
    pub groups: usize,
    pub pre_gate: bool,
    pub post_gate: bool,
    pub skip: bool,
    pub bias: bool,
    pub silu: bool,
    pub backward: bool,
    pub lookahead: usize,
    /// Those of packed documents, which must not descend.
    pub offsets: Option<Vec<i32>>,
    /// Those of the arrays that are not dense.
    pub strides: Vec<(ConvArray, [usize; 3])>,
    /// Whether the filters are transformed once, into a reserve.
    pub reserves: bool,
    pub path: Option<ConvPath>,
    pub kernels: Kernels,
    pub seed: u64,
}

/// Something to do with a case's [`Conv`], whatever its type.
pub trait ConvVisitor {
    /// What it gives.
    type Output;
    /// Does it.
    fn visit<T: Sample + Scalar>(self, conv: Conv<T>) -> Self::Output;
}

impl ConvCase {
    /// A plain forward convolution in `f32`, of `[batch, dim, seq_len, kernel_size]`.
    pub fn new([batch, dim, len, taps]: [usize; 4]) -> Self {
        Self {
            precision: Precision::F32,
            batch,
            dim,
            len,
            taps,
            groups: dim,
            pre_gate: false,
            post_gate: false,
            skip: false,
            bias: false,
            silu: false,
            backward: false,
            lookahead: 0,
            offsets: None,
            strides: Vec::new(),
            reserves: false,
            path: None,
            kernels: Kernels::Auto,
            seed: (len + taps) as u64,
        }
    }

    /// The same with both gates, the skip term and the gradients.
    pub fn with_everything(self) -> Self {
        Self { pre_gate: true, post_gate: true, skip: true, backward: true, ..self }
    }

    /// The elements that an array of `x`'s shape spans.
    pub fn reach(&self, array: ConvArray) -> usize {
        (self.batch * self.dim * self.len).checked_sub(1).map_or(0, |last| self.place(array, last) + 1)
    }

    /// Where the element is that a dense array would have at `index`.
    pub fn place(&self, array: ConvArray, index: usize) -> usize {
        match self.strides.iter().find(|own| own.0 == array) {
            Some((_, [item, channel, sample])) => {
                index / self.len / self.dim * item + index / self.len % self.dim * channel + index % self.len * sample
            }
            None if array == ConvArray::OutputGradient => self.place(ConvArray::Output, index),
            None => index,
        }
    }

    /// The promised relative L2 error. The 16-bit types have the rounding of their output, and on tensor cores that of
    /// gated samples. An activation doubles the error of the arithmetic.
    pub fn bound(&self) -> f64 {
        let is_gated = self.pre_gate || (self.backward && (self.post_gate || self.silu));
        let roundings = if is_gated && self.path == Some(ConvPath::Tensor) { 2.0 } else { 1.0 };
        let activation = if self.silu { 2.0 } else { 1.0 };
        match self.precision {
            Precision::F32 => activation * 5e-7,
            Precision::F64 => activation * 2e-15,
            Precision::F16 => roundings * 0.5f64.powi(11),
            Precision::Bf16 => roundings * 0.5f64.powi(8),
        }
    }

    /// The case's [`Conv`], in any type.
    pub fn conv<T: Scalar>(&self) -> Conv<T> {
        self.configure(Conv::new([self.batch, self.dim, self.len], [self.groups, self.taps]))
    }

    /// The same in its own type, which is not static.
    pub fn untyped(&self) -> Conv<Untyped> {
        self.configure(Conv::untyped(
            [self.batch, self.dim, self.len],
            [self.groups, self.taps],
            self.precision.storage(),
            false,
        ))
    }

    fn configure<T: Copy>(&self, conv: Conv<T>) -> Conv<T> {
        let conv = conv.groups(self.groups).kernels(self.kernels).lookahead(self.lookahead);
        let conv = self.offsets.iter().fold(conv, |conv, offsets| conv.documents(offsets.len() - 1));
        let conv = self.strides.iter().fold(conv, |conv, &(array, strides)| conv.strides(array, strides));
        let switches =
            [Conv::pre_gate as fn(_) -> _, Conv::post_gate, Conv::skip, Conv::bias, Conv::silu, Conv::with_backward];
        let wanted = [self.pre_gate, self.post_gate, self.skip, self.bias, self.silu, self.backward];
        let conv = switches.into_iter().zip(wanted).filter(|switch| switch.1).fold(conv, |conv, (set, _)| set(conv));
        self.path.map_or(conv, |path| conv.path(path))
    }

    /// Hands the case's [`Conv`] to `visitor`.
    pub fn visit<V: ConvVisitor>(&self, visitor: V) -> V::Output {
        match self.precision {
            Precision::F32 => visitor.visit(self.conv::<f32>()),
            Precision::F64 => visitor.visit(self.conv::<f64>()),
            Precision::F16 => visitor.visit(self.conv::<f16>()),
            Precision::Bf16 => visitor.visit(self.conv::<bf16>()),
        }
    }
}

/// A case of dense rows with its settings drawn at random, and about `most` samples or fewer.
pub fn random_conv_case(seed: u64, most: usize) -> ConvCase {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut up_to = |most: usize| (most.max(1) as f64 + 1.0).powf(random.f64()) as usize;
    let len = up_to(most).max(up_to(most));
    let taps = up_to(2 * len).max(up_to(2 * len));
    let groups = up_to((most / len).min(20));
    let dim = groups * up_to((most / len / groups).min(3));
    let case = ConvCase::new([up_to((most / len / dim).min(70)), dim, len, taps]);
    let reaching = taps.min(len);
    let paths = [(ConvPath::Direct, 64), (ConvPath::Medium, 2048), (ConvPath::Long, usize::MAX)];
    ConvCase {
        precision: [Precision::F32, Precision::F32, Precision::F64, Precision::F16, Precision::Bf16][random.usize(..5)],
        groups,
        pre_gate: random.bool(),
        post_gate: random.bool(),
        skip: random.bool(),
        backward: random.bool(),
        reserves: random.bool(),
        path: paths.get(random.usize(..5)).filter(|path| reaching <= path.1).map(|path| path.0),
        seed,
        ..case
    }
}

/// A reference takes a few seconds over so many.
const MOST_PRODUCTS: usize = 1 << 27;

/// The same with what models add: any layouts, a bias, an activation, a lookahead and packed documents.
pub fn random_model_case(seed: u64, most: usize) -> ConvCase {
    let mut case = random_conv_case(seed, most);
    let mut random = fastrand::Rng::with_seed(!seed);
    case.bias = random.bool();
    // Going back through an activation, the reference needs every sum.
    let products = case.batch * case.dim * case.len * case.taps;
    case.silu = random.u8(..3) == 0 && (!case.backward || products <= MOST_PRODUCTS);
    if random.u8(..3) == 0 {
        case.lookahead = random.usize(..case.taps);
        case.skip = false;
        case.path = case.path.filter(|&path| path == ConvPath::Long || case.taps <= 64);
    }
    if random.u8(..3) == 0 {
        case.len *= std::mem::replace(&mut case.batch, 1);
        let mut offsets = Vec::from_iter((0..random.usize(1..8)).map(|_| random.i32(0..=case.len as i32)));
        offsets.sort_unstable();
        case.offsets = Some(offsets);
        case.path = case.path.filter(|&path| path == ConvPath::Long || case.taps <= 64);
    } else if random.u8(..3) == 0 {
        case.kernels = Kernels::General;
    }
    let arrays = [
        (ConvArray::Input, true, true),
        (ConvArray::PreGate, case.pre_gate, true),
        (ConvArray::PostGate, case.post_gate, true),
        (ConvArray::Output, true, false),
        (ConvArray::OutputGradient, case.backward, true),
        (ConvArray::Gradients, case.backward, false),
    ];
    for (array, _, is_read) in arrays.into_iter().filter(|array| array.1) {
        let mut order = [2, 1, 0];
        if random.bool() {
            random.shuffle(&mut order);
        }
        let mut strides = [0; 3];
        let mut span = 1 + usize::from(random.u8(..8) == 0);
        for axis in order {
            // Repeating the samples of a row would make its sums far from random.
            strides[axis] = if is_read
                && (axis < 2 || array != ConvArray::Input && array != ConvArray::OutputGradient)
                && random.u8(..6) == 0
            {
                0
            } else {
                span
            };
            span *= [case.batch, case.dim, case.len][axis];
            span = [span, span, 3 * span, span + 5][random.usize(..4)];
        }
        case.strides.extend((random.u8(..4) > 0).then_some((array, strides)));
    }
    case
}
