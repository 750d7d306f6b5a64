//! A convolution as plain data.

use crate::{Precision, Sample};
use ptxfft::bindings::Untyped;
use ptxfft::{Conv, ConvPath, Kernels, Scalar, bf16, f16};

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
    pub backward: bool,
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
            backward: false,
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

    /// The elements of `x`, the weight, the two gates and the skip term; 0 for those that it lacks.
    pub fn sizes(&self) -> [usize; 5] {
        let (samples, only_if) = (self.batch * self.dim * self.len, |has: bool, len: usize| if has { len } else { 0 });
        [
            samples,
            self.groups * self.taps,
            only_if(self.pre_gate, samples),
            only_if(self.post_gate, samples),
            only_if(self.skip, self.dim),
        ]
    }

    /// The promised relative L2 error. The 16-bit types have the rounding of their output, and on tensor cores that of
    /// the gated input.
    pub fn bound(&self) -> f64 {
        let roundings = if self.pre_gate && self.path == Some(ConvPath::Tensor) { 2.0 } else { 1.0 };
        match self.precision {
            Precision::F32 => 5e-7,
            Precision::F64 => 2e-15,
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
        let conv = conv.groups(self.groups).kernels(self.kernels);
        let switches = [Conv::pre_gate as fn(_) -> _, Conv::post_gate, Conv::skip, Conv::with_backward];
        let wanted = [self.pre_gate, self.post_gate, self.skip, self.backward];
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

/// A case with every setting drawn at random, and about `most` samples or fewer.
pub fn random_conv_case(seed: u64, most: usize) -> ConvCase {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut up_to = |most: usize| (most.max(1) as f64 + 1.0).powf(random.f64()) as usize;
    let len = up_to(most).max(up_to(most));
    let (taps, groups) = (up_to(2 * len).max(up_to(2 * len)), up_to((most / len).min(20)));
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
