//! Turns a recipe into the kernels of each phase.

use super::layout::Signal;
use super::problem::{Problem, Windows};
use super::recipe::{ConvConfig, Phase, Recipe};
use super::rows::{direct, direct_signals, sum, tensor, tensor_signals};
use super::signals::{Signals, rows};
use super::slots;
use super::spectral::Spectral;
use crate::schedule::Sequence;
use crate::schedule::kernel::{Kernel, MOST, blank_program};
use crate::tables::Tables;
use crate::tile::Occupancy;
use crate::{Error, Profile, Result};
use fft_common::{Documents, Number, Routine, Slot, View, WINDOW_BYTES};
use std::sync::Arc;

/// How many times a class's jobs should fill the GPU.
const WAVES: u64 = 3;
const DOCUMENTS_THREADS: u32 = 64;

#[derive(Default)]
pub struct Phases {
    pub sequences: Vec<(Phase, Sequence)>,
    pub spectra_bytes: u64,
    pub partial_bytes: u64,
    /// The size of the list of documents' windows.
    pub window_bytes: u64,
}

struct Lowering<'a> {
    problem: &'a Problem,
    member: Option<&'a Problem>,
    profile: &'a Profile,
    recipe: &'a Recipe,
    phases: Phases,
}

/// If there is a `member`, the problem stands for its class.
pub fn lower(problem: &Problem, member: Option<&Problem>, profile: &Profile, recipe: &Recipe) -> Result<Phases> {
    let mut lowering = Lowering { problem, member, profile, recipe, phases: Phases::default() };
    lowering.convolutions()?;
    if let Some(offsets) = member.and_then(|member| member.offsets) {
        lowering.documents(offsets)?;
    }
    if problem.has_backward {
        lowering.filters_gradients()?;
    }
    if problem.has_backward && problem.has_bias {
        lowering.bias_gradient()?;
    }
    if problem.history() > 0 {
        lowering.history()?;
    }
    Ok(lowering.phases)
}

impl Phases {
    pub fn has(&self, phase: Phase) -> bool {
        self.sequences.iter().any(|own| own.0 == phase)
    }
}

impl<'a> Lowering<'a> {
    /// How a phase is launched, if that is by way of transforms and the recipe has it.
    fn config(&self, phase: Phase) -> Option<&'a ConvConfig> {
        let Recipe::Spectral { forward, backward, with_filter, .. } = self.recipe else { return None };
        match phase {
            Phase::Backward => backward.as_ref(),
            Phase::WithFilter => with_filter.as_ref(),
            _ => Some(forward),
        }
    }

    fn signals(&self, phase: Phase) -> Result<Signals<'a>> {
        let Self { problem, member, profile, .. } = *self;
        let Some((transform, config)) = self.recipe.transform().zip(self.config(phase)) else {
            return Ok(match self.recipe {
                Recipe::Tensor => tensor_signals(problem),
                _ => direct_signals(problem, member, profile, phase == Phase::Backward),
            });
        };
        let windows = problem.windows(transform.points()).ok_or(Error::Internal("a window has no outputs".into()))?;
        let blocks = WAVES * u64::from(profile.multiprocessors * config.occupancy.blocks);
        let jobs = blocks.checked_div(config.cluster.into()).unwrap_or(blocks * u64::from(config.lines[0]));
        Ok(Signals::new(problem, windows, config.turns).for_member(member, (config.turns > 1).then_some(jobs.max(1))))
    }

    /// The phases that take the recipe's path.
    fn convolutions(&mut self) -> Result<()> {
        let Self { problem, profile, recipe, .. } = *self;
        let layouts = |signals: [Signal; 2]| signals.map(|signal| problem.layout(signal));
        let differs =
            layouts([Signal::Output, Signal::PostGate]) != layouts([Signal::Gradients, Signal::OutputGradient]);
        let phases = [
            (Phase::Filter, self.config(Phase::Filter).is_some()),
            (Phase::Forward, true),
            (Phase::WithFilter, self.config(Phase::WithFilter).is_some()),
            (Phase::Slope, problem.has_backward && problem.has_silu),
            (Phase::Backward, problem.has_backward),
            (Phase::GateGradient, problem.has_backward && problem.has_post_gate && differs),
        ];
        let mut tables = Tables::new(problem.real_bytes());
        for (phase, _) in phases.into_iter().filter(|phase| phase.1) {
            let signals = self.signals(phase)?;
            let sequence = match recipe.transform().zip(self.config(phase)) {
                Some((transform, config)) => {
                    Spectral { signals, profile, transform, config, phase }.sequence(&mut tables)?
                }
                None => {
                    let kernel = if *recipe == Recipe::Tensor { tensor } else { direct };
                    Sequence::new(vec![kernel(&signals, profile, phase)], signals.jobs())?
                }
            };
            self.phases.sequences.push((phase, signals.complete(sequence)?));
        }
        if let Some(transform) = recipe.transform() {
            let tables = Arc::new(tables);
            self.phases.sequences.iter_mut().for_each(|(_, sequence)| sequence.tables = Arc::clone(&tables));
            self.phases.spectra_bytes = problem.groups * transform.points() * problem.value_bytes();
        }
        Ok(())
    }

    fn documents(&mut self, offsets: u64) -> Result<()> {
        let signals = self.signals(Phase::Forward)?;
        let sizes = signals.sizes();
        let documents =
            Documents { offsets: Number::open(0, 0, MOST), len: Number::open(1, 0, MOST), hop: signals.windows.hop };
        let mut program = blank_program(Occupancy { threads: DOCUMENTS_THREADS, blocks: 1 }, 4, self.profile);
        program.routine = Routine::Documents;
        program.documents = documents;
        let mut sequence = Sequence::new(vec![Kernel::new(program, DOCUMENTS_THREADS.into(), 1)], sizes.batch)?;
        sequence.open.set(&documents.offsets, offsets);
        sequence.open.set(&documents.len, sizes.len);
        self.phases.sequences.insert(0, (Phase::Documents, sequence));
        self.phases.window_bytes = WINDOW_BYTES * sizes.batch;
        Ok(())
    }

    /// Adds a [`sum`] on so many `jobs`.
    fn add_up(
        &mut self,
        phase: Phase,
        signals: &Signals,
        terms: (Number, u64),
        views: [View; 2],
        jobs: u64,
    ) -> Result<()> {
        let kernel = sum(self.problem, self.profile, terms, views[0], views[1]);
        self.phases.sequences.push((phase, signals.complete(Sequence::new(vec![kernel], jobs)?)?));
        Ok(())
    }

    fn keep_partials(&mut self, reals: u64) {
        self.phases.partial_bytes = self.phases.partial_bytes.max(reals * u64::from(self.problem.real_bytes()));
    }

    /// Adds up the jobs' shares.
    fn filters_gradients(&mut self) -> Result<()> {
        let problem = self.problem;
        let signals = &self.signals(Phase::Backward)?;
        if signals.has_partials() {
            let terms = (signals.numbers().jobs_per_filter, signals.typical().jobs_per_filter);
            let views = [signals.shares(), signals.filters(slots::WEIGHT_GRADIENT)];
            self.add_up(Phase::Backward, signals, terms, views, problem.groups)?;
            self.keep_partials(signals.jobs() * signals.sizes().taps);
        }
        if problem.has_skip {
            // The skip term is a filter's first tap, but each channel has its own.
            let terms = (signals.numbers().jobs_per_channel, signals.typical().jobs_per_channel);
            let views = [signals.shares(), rows(slots::SKIP_GRADIENT, problem.filter_storage, 1.into())];
            self.add_up(Phase::Backward, signals, terms, views, problem.dim)?;
        }
        Ok(())
    }

    /// Adds up a channel's windows, and then the places of that sum.
    fn bias_gradient(&mut self) -> Result<()> {
        let problem = self.problem;
        let hop = (problem.batch * problem.len / 64).clamp(32, 4096).min(problem.len).next_power_of_two();
        let windows = Windows { span: hop, lead: 0, hop, segments: problem.len.div_ceil(hop) };
        let signals = &Signals::unlisted(problem, windows).for_member(self.member, None);
        let partials = |len: u64| rows(slots::PARTIALS, problem.working_storage(), len.into());
        let terms = (signals.numbers().jobs_per_channel, signals.typical().jobs_per_channel);
        self.add_up(Phase::BiasGradient, signals, terms, [signals.own_gradient(), partials(hop)], problem.dim)?;
        let views = [partials(1), rows(Slot::OUTPUT, problem.filter_storage, 1.into())];
        self.add_up(Phase::BiasGradient, signals, (hop.into(), hop), views, problem.dim)?;
        self.keep_partials(problem.dim * hop);
        match problem.dim * hop {
            ..=MOST => Ok(()),
            _ => Err(Error::TooLarge { what: "the number of channels with a bias", limit: MOST / hop }),
        }
    }

    /// The new history is drafted first, since it may be made of the old.
    fn history(&mut self) -> Result<()> {
        let problem = self.problem;
        let history = problem.history();
        let windows = Windows { span: history + problem.len, lead: history, hop: problem.len, segments: 1 };
        let signals = &Signals::new(problem, windows, 1);
        let draft = rows(slots::PARTIALS, problem.working_storage(), history.into());
        let mut kept = signals.shared(rows(slots::HISTORY, problem.working_storage(), history.into()), 1);
        kept.axes[1].stride = problem.dim as i64;
        let mut latest = signals.input();
        latest.windows.start = problem.len.into();
        self.add_up(Phase::History, signals, (1.into(), 1), [latest, draft], signals.jobs())?;
        self.add_up(Phase::History, signals, (1.into(), 1), [draft, kept], signals.jobs())?;
        self.keep_partials(signals.jobs() * history);
        Ok(())
    }
}
