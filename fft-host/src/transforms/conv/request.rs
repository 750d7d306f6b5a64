//! Checks what a convolution's builder asks for, and states it as the planner's problem.

use super::Conv;
use crate::conv_path::ConvPath;
use crate::error::{Error, Result};
use crate::kernels::Kernels;
use crate::profile::Profile;
use crate::transforms::fft::{MAX_ELEMENTS, strides};
use fft_common::Storage;
use fft_planner::conv::{self, Layout, Problem, Signal};

impl<T, W> Conv<T, W> {
    pub(super) fn resolve(&self) -> Result<Problem> {
        self.check_shapes()?;
        self.check_options()?;
        let mut problem = self.problem;
        let Problem { has_pre_gate, has_post_gate, has_backward, .. } = problem;
        let arrays = [
            (Signal::Input, None),
            (Signal::PreGate, (!has_pre_gate).then_some(("pre-gate's layout", "pre_gate"))),
            (Signal::PostGate, (!has_post_gate).then_some(("post-gate's layout", "post_gate"))),
            (Signal::Output, None),
            (Signal::OutputGradient, (!has_backward).then_some(("gradient's layout", "with_backward"))),
            (Signal::Gradients, (!has_backward).then_some(("gradients' layout", "with_backward"))),
        ];
        for (signal, lack) in arrays {
            problem.layouts[signal as usize] = match (self.strides[signal as usize], lack) {
                (Some(_), Some((what, option))) => return Err(Error::NotPlanned { what, option }),
                (Some(strides), None) => {
                    layout(problem.shape(), strides, [Signal::Output, Signal::Gradients].contains(&signal))?
                }
                (None, None) if signal == Signal::OutputGradient => problem.layout(Signal::Output),
                (None, _) => Layout::dense(problem.dim),
            };
        }
        Ok(problem)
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

    fn check_shapes(&self) -> Result<()> {
        let problem @ Problem { batch, dim, len, groups: filters, kernel_size, lookahead, .. } = self.problem;
        let filters = filters as usize;
        let (needed, each) =
            self.groups.map_or((dim as usize, "channel, unless groups are given"), |groups| (groups, "group"));
        if kernel_size == 0 {
            return Err(Error::EmptyFilter);
        }
        if !dim.is_multiple_of(needed as u64) {
            return Err(Error::Groups { dim: dim as usize, groups: needed });
        }
        if filters != needed {
            return Err(Error::Channels { filters, needed, each });
        }
        if lookahead >= kernel_size {
            let given = format!("{lookahead} for a filter of {kernel_size}");
            return Err(Error::BadSetting { what: "lookahead", given, range: "below the filter's length" });
        }
        if problem.offsets.is_some() && batch != 1 {
            return Err(Error::BadSetting { what: "batch", given: batch.to_string(), range: "1 for packed documents" });
        }
        check_size(&[batch, dim, len.max(problem.history())])?;
        check_size(&[filters as u64, kernel_size])?;
        check_size(&[problem.offsets.unwrap_or(0)])
    }

    fn check_options(&self) -> Result<()> {
        let problem = &self.problem;
        let backward = ("with_backward", problem.has_backward);
        let documents = ("documents", problem.offsets.is_some());
        let f32_filters = ("f32_filters", problem.filter_storage != problem.storage);
        let f64 = ("f64", problem.storage == Storage::F64);
        let lookahead = ("lookahead", problem.lookahead > 0);
        let streaming = ("streaming", problem.is_streaming);
        let tensor = ("ConvPath::Tensor", problem.path == Some(conv::ConvPath::Tensor));
        let clashes = [
            (streaming, backward),
            (streaming, documents),
            (streaming, lookahead),
            (lookahead, ("skip", problem.has_skip)),
            (documents, ("Kernels::Specialised", self.kernels == Kernels::Specialised)),
            (tensor, ("f32", problem.storage == Storage::F32)),
            (tensor, f64),
            (tensor, f32_filters),
            (tensor, documents),
            (f32_filters, f64),
        ];
        match clashes.into_iter().find(|(first, second)| first.1 && second.1) {
            Some(((first, _), (second, _))) => Err(Error::Incompatible { first, second }),
            None => Ok(()),
        }
    }
}

pub(super) fn check_size(shape: &[u64]) -> Result<()> {
    match shape.iter().try_fold(1u64, |product, &len| product.checked_mul(len.max(1))) {
        Some(..=MAX_ELEMENTS) => Ok(()),
        _ => Err(Error::TooLarge { what: "the number of elements", limit: MAX_ELEMENTS }),
    }
}

pub(super) fn layout(shape: [u64; 3], given: [usize; 3], is_written: bool) -> Result<Layout> {
    if !shape.contains(&0) {
        let lengths = shape.map(|len| len as usize);
        let signed = given.map(|stride| isize::try_from(stride).unwrap_or(isize::MAX));
        strides::extent(&lengths, &signed)?;
        if is_written {
            strides::check_overlap(&lengths, &signed)?;
        }
    }
    Ok(Layout::new(shape, given.map(|stride| stride as u64)))
}
