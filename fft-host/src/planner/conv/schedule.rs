//! Turns a recipe into the kernels of each call.

use super::problem::{Problem, Windows};
use super::recipe::{Pace, Recipe};
use super::rows::{direct, direct_signals, sum, tensor, tensor_signals};
use super::signals::{Signals, rows, working_rows};
use super::spectral::Spectral;
use crate::error::{Error, Result};
use crate::planner::kernel::{Kernel, MOST, largest_chunk};
use crate::planner::tables::Tables;
use crate::profile::Profile;
use fft_common::{Region, Signal};

/// Passes in separate launches take jobs whose scratch is at most this many times the size of L2, or else one job.
const SCRATCH_PER_L2: u64 = 4;

/// The pieces of work that calls are made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Transforms the filters into [`Region::Spectra`].
    Filter,
    Forward,
    /// Moves the history on past the input.
    History,
    /// Every gradient but that of the output's gate, which takes a forward phase.
    Backward,
}

/// Everything that it takes to run a convolution, as plain data.
#[derive(Default)]
pub struct Schedule {
    pub sequences: Vec<(Phase, Sequence)>,
    pub tables: Tables,
    pub spectra_bytes: u64,
    pub partial_bytes: u64,
}

/// Kernels that run one after another on each chunk of some jobs.
pub struct Sequence {
    pub kernels: Vec<Kernel>,
    pub jobs: u64,
    pub chunk: u64,
    pub scratch_bytes: u64,
}

impl Sequence {
    /// `job_bytes` is the scratch for one job.
    pub fn new(kernels: Vec<Kernel>, jobs: u64, job_bytes: u64, profile: &Profile) -> Result<Self> {
        if jobs > MOST {
            return Err(Error::TooLarge { what: "the number of windows", limit: MOST });
        }
        let (mut chunk, ring) =
            (largest_chunk(&kernels, jobs)?, u64::from(kernels[0].program.ring_slots) * kernels[0].span);
        if job_bytes > 0 && ring == 0 {
            chunk = chunk.min(profile.l2_bytes.saturating_mul(SCRATCH_PER_L2) / job_bytes).max(1);
        }
        let chunk = jobs.div_ceil(jobs.div_ceil(chunk));
        Ok(Self { kernels, jobs, chunk, scratch_bytes: job_bytes * if ring > 0 { ring.min(chunk) } else { chunk } })
    }

    pub fn counter_bytes(&self) -> u64 {
        self.kernels.iter().map(|kernel| kernel.program.counter_bytes(kernel.groups(self.chunk))).max().unwrap_or(0)
    }
}

impl Schedule {
    /// The regions that make up the workspace, in order, with their sizes. A reserve stands in for the last.
    pub fn workspace(&self) -> [(Region, u64); 4] {
        let most =
            |bytes: fn(&Sequence) -> u64| self.sequences.iter().map(|(_, sequence)| bytes(sequence)).max().unwrap_or(0);
        [
            (Region::Scratch, most(|sequence| sequence.scratch_bytes)),
            (Region::Counters, most(Sequence::counter_bytes)),
            (Region::Partials, self.partial_bytes),
            (Region::Spectra, self.spectra_bytes),
        ]
        .map(|(region, bytes)| (region, bytes.next_multiple_of(fft_common::LINE_BYTES)))
    }
}

pub fn lower(problem: &Problem, profile: &Profile, recipe: &Recipe) -> Result<Schedule> {
    let mut schedule = Schedule::default();
    let single = |kernel: Kernel, jobs: u64| Sequence::new(vec![kernel], jobs, 0, profile);
    let backward = match recipe {
        Recipe::Direct => {
            let [forward, backward] = [false, true].map(|is_backward| direct_signals(problem, profile, is_backward));
            schedule.sequences.push((Phase::Forward, single(direct(&forward, profile, false), forward.jobs())?));
            if problem.has_backward {
                schedule.sequences.push((Phase::Backward, single(direct(&backward, profile, true), backward.jobs())?));
            }
            problem.has_backward.then_some(backward)
        }
        Recipe::Tensor => {
            let signals = tensor_signals(problem);
            schedule.sequences.push((Phase::Forward, single(tensor(&signals, profile), signals.jobs())?));
            None
        }
        Recipe::Spectral { transform, forward, backward } => {
            let windows =
                problem.windows(transform.points()).ok_or(Error::Internal("a window has no outputs".into()))?;
            let signals = |pace: &Pace| Signals { problem, windows, turns: pace.turns };
            let phases = [(Phase::Filter, forward), (Phase::Forward, forward)];
            for (phase, pace) in phases.into_iter().chain(backward.as_ref().map(|pace| (Phase::Backward, pace))) {
                let spectral = Spectral { signals: signals(pace), profile, transform, pace, phase };
                schedule.sequences.push((phase, spectral.sequence(&mut schedule.tables)?));
            }
            schedule.spectra_bytes = problem.groups * transform.points() * problem.value_bytes();
            backward.as_ref().map(signals)
        }
    };
    let mut add_up = |phase: Phase, source: Signal, sink: Signal, jobs: u64| {
        single(sum(problem, profile, source, sink), jobs).map(|sequence| schedule.sequences.push((phase, sequence)))
    };
    if let Some(signals) = backward {
        let shares = |turns: u64| Signal { turns, windows: turns, row_weights: [turns, 1], ..signals.shares() };
        if signals.has_partials() {
            let sink = signals.filters(Region::WeightGradient, 1);
            add_up(Phase::Backward, shares(signals.jobs_per_filter()), sink, problem.groups)?;
            schedule.partial_bytes = signals.jobs() * problem.taps() * u64::from(problem.real_bytes());
        }
        if problem.has_skip {
            // The skip term is a filter's first tap, but each channel has its own.
            let sink = rows(problem, Region::SkipGradient, 1, 1);
            add_up(Phase::Backward, shares(signals.jobs_per_channel()), sink, problem.dim)?;
        }
    }
    if let history @ 1.. = problem.history() {
        let windows = Windows { span: history + problem.len, lead: history, hop: problem.len, segments: 1 };
        let (signals, draft) =
            (Signals { problem, windows, turns: 1 }, working_rows(problem, Region::Partials, history));
        let kept =
            Signal { region: Region::History, stride: history, len: history, end: history, ..signals.own_input() };
        let kept = Signal { gate: Region::Nothing, storage: problem.working_storage(), ..kept };
        add_up(Phase::History, Signal { start: problem.len, ..signals.input() }, draft, signals.jobs())?;
        add_up(Phase::History, draft, kept, signals.jobs())?;
        schedule.partial_bytes = signals.jobs() * history * u64::from(problem.real_bytes());
    }
    Ok(schedule)
}
