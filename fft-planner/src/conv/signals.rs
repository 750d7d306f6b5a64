//! A convolution's arrays, as its kernels see them.

use super::class::Sizes;
use super::problem::{Problem, Windows};
use super::slots;
use crate::schedule::{Sequence, kernel::MOST};
use crate::{Error, Result};
use bytemuck::Zeroable;
use fft_common::{Axis, Cache, Form, Number, Pointwise, PointwiseKind, Slot, Storage, View};

/// The most windows that a thread adds up without compensation.
pub const MOST_TURNS: u64 = 32;

/// A problem cut into windows, and those shared out among jobs.
#[derive(Clone, Copy)]
pub struct Signals<'a> {
    pub problem: &'a Problem,
    pub windows: Windows,
    pub turns: u64,
    /// If the problem stands for a class, the sizes that it leaves open, and those of the member that is to run.
    member: Option<(Sizes<Number>, Sizes<u64>)>,
}

/// Dense rows of `len` samples, each the one window of one job.
pub fn rows(slot: Slot, storage: Storage, len: Number) -> View {
    let windows = fft_common::Windows {
        jobs: 1.into(),
        segments: 1.into(),
        turns: 1.into(),
        members: 1,
        pitch: len,
        len,
        end: len.most().into(),
        ..Zeroable::zeroed()
    };
    let axis = |(stride, is_in_rows)| Axis { stride, is_in_rows, ..Axis::zeroed() };
    let axes = [(1, 0), (0, 1), (1, 1)].into_iter().map(axis).collect();
    let mut view = View { slot, storage, form: Form::Real, windows, axes, ..View::zeroed() };
    view.terms[0].weight = 1;
    view
}

/// How many of a channel's windows a job takes. Long jobs spare adding up their shares, as long as there are enough to
/// fill the GPU several times.
pub fn turns(windows: u64, channels: u64, wanted_jobs: u64) -> u64 {
    windows.div_ceil(windows.div_ceil((windows * channels / wanted_jobs).clamp(1, MOST_TURNS)))
}

/// The view, multiplied by an array of its own layout if the problem has that.
fn gated(mut view: View, has_gate: bool, gate: Slot) -> View {
    if has_gate {
        view.operations.push(Pointwise { kind: PointwiseKind::Multiply, source: gate, ..Pointwise::zeroed() });
    }
    view
}

impl<'a> Signals<'a> {
    pub fn new(problem: &'a Problem, windows: Windows, turns: u64) -> Self {
        Self { problem, windows, turns, member: None }
    }

    /// The same for one member of the problem's class. If a job can take several windows, it takes as many as leave
    /// about `wanted_jobs`.
    pub fn for_member(self, member: Option<&Problem>, wanted_jobs: Option<u64>) -> Self {
        let sizes = |member: &Problem| {
            let each = member.batch * member.len.div_ceil(self.windows.hop);
            let turns = wanted_jobs.map_or(1, |wanted| turns(each, member.dim, wanted));
            (Sizes::open(self.problem, &self.windows, wanted_jobs.is_some()), Sizes::new(member, &self.windows, turns))
        };
        Self { member: member.map(sizes), ..self }
    }

    /// The sizes that the kernels are shaped for.
    pub fn typical(&self) -> Sizes<u64> {
        Sizes::new(self.problem, &self.windows, self.turns)
    }

    pub fn sizes(&self) -> Sizes<u64> {
        self.member.map_or_else(|| self.typical(), |member| member.1)
    }

    /// The same as a program has them.
    pub fn numbers(&self) -> Sizes<Number> {
        self.member.map_or_else(|| self.typical().fixed(), |member| member.0)
    }

    /// A sequence of kernels on these signals, with what they are told at launch.
    pub fn complete(&self, sequence: Sequence) -> Result<Sequence> {
        let windows = self.sizes().batch * self.sizes().segments;
        match self.jobs().max(if self.member.is_some() { windows + MOST_TURNS } else { 0 }) {
            ..=MOST => Ok(Sequence { open: self.numbers().arguments(&self.sizes()), ..sequence }),
            _ => Err(Error::TooLarge { what: "the number of windows", limit: MOST }),
        }
    }

    pub fn jobs_per_filter(&self) -> u64 {
        self.sizes().jobs_per_filter
    }

    pub fn jobs(&self) -> u64 {
        self.sizes().jobs_per_channel * self.problem.dim
    }

    /// An array of the input's shape, through windows that start at their first output.
    fn samples(&self, slot: Slot, end: u64) -> View {
        let problem = self.problem;
        let numbers = self.numbers();
        let mut view = rows(slot, problem.storage, numbers.len);
        view.axes[1].stride = problem.dim as i64;
        view.windows = fft_common::Windows {
            jobs: numbers.jobs_per_channel,
            segments: numbers.segments,
            turns: numbers.turns,
            items: if numbers.turns.most() > 1 { numbers.batch } else { 0.into() },
            hop: self.windows.hop.into(),
            end: end.into(),
            ..view.windows
        };
        view
    }

    /// The gated input, with the samples before each window.
    pub fn input(&self) -> View {
        let Windows { lead, hop, .. } = self.windows;
        let mut view = gated(self.samples(Slot::INPUT, lead + hop), self.problem.has_pre_gate, slots::PRE_GATE);
        view.windows.lead = lead.into();
        if let kept @ 1.. = self.problem.history() {
            let history = Pointwise { source: slots::HISTORY, number: kept as i64, ..Pointwise::zeroed() };
            view.operations.push(Pointwise { kind: PointwiseKind::Prepend, ..history });
        }
        view
    }

    /// The gated output, which starts `lead` places into each window.
    pub fn output(&self, lead: u64) -> View {
        let mut view = View { cache: Cache::Streaming, ..self.samples(Slot::OUTPUT, lead + self.windows.hop) };
        view.windows.lead = lead.into();
        view.windows.start = lead.into();
        gated(view, self.problem.has_post_gate, slots::POST_GATE)
    }

    /// The gated input, with no overlap.
    pub fn own_input(&self) -> View {
        gated(self.samples(Slot::INPUT, self.windows.hop), self.problem.has_pre_gate, slots::PRE_GATE)
    }

    /// The gated gradient of the output, with the samples after each window.
    pub fn gradient(&self) -> View {
        let view = self.samples(slots::GRADIENT, self.windows.hop + self.windows.lead);
        gated(view, self.problem.has_post_gate, slots::POST_GATE)
    }

    /// The gradients of the input and of its gate.
    pub fn input_gradient(&self) -> View {
        let mut view = View { cache: Cache::Streaming, ..self.samples(Slot::OUTPUT, self.windows.hop) };
        if self.problem.has_pre_gate {
            let arrays = Pointwise { source: Slot::INPUT, target: slots::PRE_GRADIENT, ..Pointwise::zeroed() };
            view.operations.push(Pointwise { kind: PointwiseKind::SecondOutput, ..arrays });
        }
        gated(view, self.problem.has_pre_gate, slots::PRE_GATE)
    }

    /// The filters or their gradients, one for each job.
    pub fn filters(&self, slot: Slot) -> View {
        let mut view = rows(slot, self.problem.filter_storage, self.numbers().taps);
        view.windows.pitch = self.numbers().kernel_size;
        view
    }

    /// `view`, with each of its rows serving all the jobs of so many channels.
    pub fn shared(&self, mut view: View, members: u64) -> View {
        view.windows.jobs = self.numbers().jobs_per_channel;
        view.windows.members = members;
        view
    }

    pub fn skip(&self) -> View {
        let slot = if self.problem.has_skip { slots::SKIP } else { Slot::NONE };
        View { cache: Cache::Table, ..self.shared(rows(slot, self.problem.filter_storage, 1.into()), 1) }
    }

    /// Whether a filter's gradient is the sum of several jobs' shares.
    pub fn has_partials(&self) -> bool {
        self.numbers().jobs_per_filter.most() > 1
    }

    /// Where each job's share of its filter's gradient goes.
    pub fn shares(&self) -> View {
        match self.has_partials() {
            true => rows(slots::PARTIALS, self.problem.working_storage(), self.numbers().taps),
            false => self.filters(slots::WEIGHT_GRADIENT),
        }
    }
}
