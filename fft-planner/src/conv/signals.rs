//! A convolution's arrays, as its kernels see them.

use super::problem::{Problem, Windows};
use bytemuck::Zeroable;
use fft_common::{Cache, Region, Signal};

/// A problem cut into windows, and those shared out among jobs.
#[derive(Clone, Copy)]
pub struct Signals<'a> {
    pub problem: &'a Problem,
    pub windows: Windows,
    pub turns: u64,
}

fn only_if(wanted: bool, region: Region) -> Region {
    if wanted { region } else { Region::Nothing }
}

impl Signals<'_> {
    pub fn jobs_per_channel(&self) -> u64 {
        (self.problem.batch * self.windows.segments).div_ceil(self.turns)
    }

    pub fn jobs_per_filter(&self) -> u64 {
        self.jobs_per_channel() * self.problem.members()
    }

    pub fn jobs(&self) -> u64 {
        self.jobs_per_channel() * self.problem.dim
    }

    /// An array of the input's shape, through windows that start at their first output.
    fn samples(&self, region: Region, gate: Region, end: u64) -> Signal {
        let (problem, Windows { hop, segments, .. }) = (self.problem, self.windows);
        Signal {
            region,
            gate,
            storage: problem.storage,
            jobs: self.jobs_per_channel(),
            turns: self.turns,
            windows: problem.batch * segments,
            segments,
            row_weights: [1, problem.dim],
            stride: problem.len,
            len: problem.len,
            hop,
            end,
            ..Signal::zeroed()
        }
    }

    /// The gated input, with the samples before each window.
    pub fn input(&self) -> Signal {
        let Windows { lead, hop, .. } = self.windows;
        Signal { lead, history: self.problem.history(), end: lead + hop, ..self.own_input() }
    }

    /// The gated output, which starts `lead` places into each window.
    pub fn output(&self, lead: u64) -> Signal {
        let gate = only_if(self.problem.has_post_gate, Region::PostGate);
        Signal {
            lead,
            start: lead,
            cache: Cache::Streaming,
            ..self.samples(Region::Output, gate, lead + self.windows.hop)
        }
    }

    /// The gated input, with no overlap.
    pub fn own_input(&self) -> Signal {
        self.samples(Region::Input, only_if(self.problem.has_pre_gate, Region::PreGate), self.windows.hop)
    }

    /// The gated gradient of the output, with the samples after each window.
    pub fn gradient(&self) -> Signal {
        let gate = only_if(self.problem.has_post_gate, Region::PostGate);
        self.samples(Region::Gradient, gate, self.windows.hop + self.windows.lead)
    }

    /// The gradients of the input and of its gate.
    pub fn input_gradient(&self) -> Signal {
        let [gate, twin, twin_gate] = [Region::PreGate, Region::PreGradient, Region::Input]
            .map(|region| only_if(self.problem.has_pre_gate, region));
        Signal { twin, twin_gate, cache: Cache::Streaming, ..self.samples(Region::Output, gate, self.windows.hop) }
    }

    /// The filters, each for `jobs` jobs in a row.
    pub fn filters(&self, region: Region, jobs: u64) -> Signal {
        Signal { stride: self.problem.kernel_size, ..rows(self.problem, region, jobs, self.problem.taps()) }
    }

    pub fn skip(&self) -> Signal {
        let region = only_if(self.problem.has_skip, Region::Skip);
        let (jobs, turns) = (self.jobs_per_channel(), self.turns);
        Signal { cache: Cache::Table, turns, windows: jobs * turns, ..rows(self.problem, region, jobs, 1) }
    }

    /// Whether a filter's gradient is the sum of several jobs' shares.
    pub fn has_partials(&self) -> bool {
        self.jobs_per_filter() > 1
    }

    /// Where each job's share of its filter's gradient goes.
    pub fn shares(&self) -> Signal {
        match self.has_partials() {
            true => working_rows(self.problem, Region::Partials, self.problem.taps()),
            false => self.filters(Region::WeightGradient, 1),
        }
    }
}

/// Dense rows of `len` samples in the filters' type, each the one window of `jobs` jobs in a row.
pub fn rows(problem: &Problem, region: Region, jobs: u64, len: u64) -> Signal {
    Signal {
        region,
        storage: problem.filter_storage,
        jobs,
        turns: 1,
        windows: jobs,
        segments: 1,
        row_weights: [1, 0],
        stride: len,
        len,
        end: len,
        ..Signal::zeroed()
    }
}

/// One such row for each job, in the type of the arithmetic.
pub fn working_rows(problem: &Problem, region: Region, len: u64) -> Signal {
    Signal { storage: problem.working_storage(), ..rows(problem, region, 1, len) }
}
