//! The description of a convolution.

use super::{ConvBlueprint, ConvPlan};
use crate::backend::host_vec;
use crate::conv_path::ConvPath;
use crate::element::Scalar;
use crate::error::{Error, Explain, Result};
use crate::kernels::Kernels;
use crate::profile::Profile;
use crate::runtime::device::Device;
use crate::runtime::staging::Operand;
use crate::runtime::stream::Stream;
use crate::transforms::Untyped;
use crate::transforms::fft::MAX_ELEMENTS;
use fft_common::Storage;
use fft_planner::conv::{self, Problem};
use std::marker::PhantomData;

/// A causal convolution of each row of `x` with its channel's filter. Nothing is checked until it is planned or run.
///
/// `y[b][c][t]` is the sum over j of `x[b][c][t - j] * weight[c][j]`, with `x` zero before its start. With every
/// option, `y = post * (conv(pre * x, weight) + skip[c] * pre * x)`. Arrays are contiguous and row-major.
///
/// ```
/// use ptxfft::{Conv, Device};
///
/// let y = Conv::new([1, 1, 4], [1, 2]).run(&Device::auto()?, &[1.0f32, 2.0, 3.0, 4.0], &[1.0, 10.0])?;
/// assert_eq!(y, [1.0, 12.0, 23.0, 34.0]);
/// # Ok::<(), ptxfft::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Conv<T, W = T> {
    /// Its `groups` are the weight's filters.
    problem: Problem,
    groups: Option<usize>,
    pub(super) kernels: Kernels,
    scalar: PhantomData<fn(T, W)>,
}

impl<T: Scalar> Conv<T> {
    /// For `x` of shape `[batch, dim, seq_len]` and a weight of shape `[dim, kernel_size]`.
    pub fn new(x: [usize; 3], weight: [usize; 2]) -> Self {
        Self::stored_as(x, weight, [T::STORAGE; 2])
    }

    /// For a 16-bit signal, the weight, the skip term and their gradients are `f32`, and are not rounded.
    pub fn f32_filters(self) -> Conv<T, f32> {
        let problem = Problem { filter_storage: Storage::F32, ..self.problem };
        Conv { problem, groups: self.groups, kernels: self.kernels, scalar: PhantomData }
    }
}

impl Conv<Untyped> {
    /// A convolution whose types, of the signal and of the filters, are known only at run time.
    #[doc(hidden)]
    pub fn untyped(x: [usize; 3], weight: [usize; 2], storage: Storage, has_f32_filters: bool) -> Self {
        Self::stored_as(x, weight, [storage, if has_f32_filters { Storage::F32 } else { storage }])
    }
}

impl<T, W> Conv<T, W> {
    fn stored_as(x: [usize; 3], weight: [usize; 2], [storage, filter_storage]: [Storage; 2]) -> Self {
        let [batch, dim, len] = x.map(|len| len as u64);
        let [groups, kernel_size] = weight.map(|len| len as u64);
        let problem = Problem {
            batch,
            dim,
            len,
            groups,
            kernel_size,
            storage,
            filter_storage,
            has_pre_gate: false,
            has_post_gate: false,
            has_skip: false,
            has_backward: false,
            is_streaming: false,
            path: None,
        };
        Self { problem, groups: None, kernels: Kernels::Auto, scalar: PhantomData }
    }

    fn with(mut self, change: impl FnOnce(&mut Problem)) -> Self {
        change(&mut self.problem);
        self
    }

    /// The weight has shape `[groups, kernel_size]`, and channel c uses filter `c / (dim / groups)`.
    pub fn groups(self, groups: usize) -> Self {
        Self { groups: Some(groups), ..self }
    }

    /// Calls take a gate of `x`'s shape, by which `x` is multiplied first.
    pub fn pre_gate(self) -> Self {
        self.with(|problem| problem.has_pre_gate = true)
    }

    /// Calls take a gate of `x`'s shape, by which the result is multiplied.
    pub fn post_gate(self) -> Self {
        self.with(|problem| problem.has_post_gate = true)
    }

    /// Calls take a skip term of shape `[dim]`.
    pub fn skip(self) -> Self {
        self.with(|problem| problem.has_skip = true)
    }

    /// Plans [`ConvPlan::backward`] too, and chooses what is fastest for both directions together.
    pub fn with_backward(self) -> Self {
        self.with(|problem| problem.has_backward = true)
    }

    /// `x` is one chunk of longer rows, for [`ConvPlan::forward_chunk`].
    pub fn streaming(self) -> Self {
        self.with(|problem| problem.is_streaming = true)
    }

    /// Takes this path instead of the one that should be fastest.
    pub fn path(self, path: ConvPath) -> Self {
        self.with(|problem| problem.path = Some(path.planned()))
    }

    /// Which kernels it has. General ones take any batch, and all rows and filters whose lengths round up to the same
    /// powers of two. They do not stream, or take the tensor path.
    pub fn kernels(self, kernels: Kernels) -> Self {
        Self { kernels, ..self }
    }

    pub(super) fn resolve(&self) -> Result<Problem> {
        let problem @ Problem { batch, dim, len, groups: filters, kernel_size, .. } = self.problem;
        let dim = dim as usize;
        let filters = filters as usize;
        let (needed, each) = self.groups.map_or((dim, "channel, unless groups are given"), |groups| (groups, "group"));
        if kernel_size == 0 {
            return Err(Error::EmptyFilter);
        }
        if !dim.is_multiple_of(needed) {
            return Err(Error::Groups { dim, groups: needed });
        }
        if filters != needed {
            return Err(Error::Channels { filters, needed, each });
        }
        if problem.is_streaming && problem.has_backward {
            return Err(Error::Incompatible { first: "streaming", second: "with_backward" });
        }
        if problem.path == Some(conv::ConvPath::Tensor) && (problem.has_backward || problem.storage.bytes() > 2) {
            let second =
                if problem.has_backward { "with_backward" } else { ["f32", "f64"][problem.real_bytes() as usize / 8] };
            return Err(Error::Incompatible { first: "ConvPath::Tensor", second });
        }
        if problem.filter_storage != problem.storage {
            if problem.path == Some(conv::ConvPath::Tensor) {
                return Err(Error::Incompatible { first: "ConvPath::Tensor", second: "f32_filters" });
            }
            if problem.storage == Storage::F64 {
                return Err(Error::Incompatible { first: "f32_filters", second: "f64" });
            }
        }
        let fits = |shape: &[u64]| {
            shape
                .iter()
                .try_fold(1u64, |product, &len| product.checked_mul(len.max(1)))
                .is_some_and(|product| product <= MAX_ELEMENTS)
        };
        match fits(&[batch, dim as u64, len.max(problem.history())]) && fits(&[filters as u64, kernel_size]) {
            true => Ok(problem),
            false => Err(Error::TooLarge { what: "the number of elements", limit: MAX_ELEMENTS }),
        }
    }

    /// Plans the convolution for a GPU that need not be present.
    pub fn blueprint(&self, profile: &Profile) -> Result<ConvBlueprint> {
        let plan = if self.kernels == Kernels::General { conv::Plan::general } else { conv::Plan::fastest };
        Ok(ConvBlueprint::new(plan(self.resolve_for(profile)?, &profile.0).explained()?))
    }

    /// The problem, if its path takes its taps on such a GPU.
    pub(super) fn resolve_for(&self, profile: &Profile) -> Result<Problem> {
        let problem = self.resolve()?;
        let path = problem.path.unwrap_or(conv::ConvPath::Long);
        let limit = conv::most_taps(path, &problem, &profile.0);
        match problem.taps() {
            taps if taps > limit && problem.samples() > 0 => {
                Err(Error::TooManyTaps { path: ConvPath::of(path), taps, limit })
            }
            _ => Ok(problem),
        }
    }

    /// Plans the convolution and readies it on `device`.
    pub fn plan(&self, device: &Device) -> Result<ConvPlan<T, W>> {
        ConvPlan::new(device, self.blueprint(device.profile())?).prepared()
    }
}

impl<T: Scalar, W: Scalar> Conv<T, W> {
    /// Convolves host slices, with no gates or skip term: copies them to `device`, runs a cached plan and copies the
    /// result back. Each must have exactly the elements of its shape.
    pub fn run(&self, device: &Device, x: &[T], weight: &[W]) -> Result<Vec<T>> {
        let problem = self.resolve()?;
        for (what, given, needed) in
            [("input", x.len(), problem.samples()), ("weight", weight.len(), problem.groups * problem.kernel_size)]
        {
            if given as u64 != needed {
                return Err(Error::WrongLength { what, given: given as u64, needed });
            }
        }
        let plan = self.cached_plan(device, None)?;
        plan.check_whole_rows()?;
        let mut y = host_vec(x.len())?;
        device.with_room(|| {
            let mut stream = Stream::for_host_call(device.backend(), plan.workspace_bytes())?;
            let arrays =
                [Operand::reading(x), Operand::reading(weight), None, None, None, None, Operand::writing(&mut y)];
            // SAFETY: the arrays are borrowed, and the call waits for the one that it writes.
            unsafe { plan.executable.run(&mut stream, conv::FORWARD, &arrays) }
        })?;
        Ok(y)
    }
}

#[cfg(feature = "unstable-tuning")]
impl<T, W> crate::tuning::Tunable for Conv<T, W> {
    type Recipe = conv::Recipe;
    type Plan = ConvPlan<T, W>;

    fn recipes(&self, profile: &Profile, breadth: usize) -> Result<Vec<conv::Recipe>> {
        conv::recipes(&self.resolve_for(profile)?, &profile.0, breadth).explained()
    }

    fn plan_with(&self, device: &Device, recipe: &conv::Recipe) -> Result<Self::Plan> {
        let plan = conv::Plan::new(self.resolve()?, &device.profile().0, recipe.clone()).explained()?;
        ConvPlan::new(device, ConvBlueprint::new(plan)).prepared()
    }

    fn terms(&self, profile: &Profile, recipe: &conv::Recipe) -> Result<Vec<Vec<crate::tuning::Term>>> {
        Ok(conv::terms(&self.resolve()?, &profile.0, recipe))
    }
}
