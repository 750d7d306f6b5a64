//! Turns a recipe into the kernels of each phase.

use super::problem::{Problem, Windows};
use super::recipe::{ConvConfig, Phase, Recipe};
use super::rows::{direct, direct_signals, sum, tensor, tensor_signals};
use super::signals::{Signals, rows};
use super::slots;
use super::spectral::Spectral;
use crate::schedule::Sequence;
use crate::schedule::kernel::Kernel;
use crate::tables::Tables;
use crate::{Error, Profile, Result};
use fft_common::{Number, View};
use std::sync::Arc;

/// How many times a class's jobs should fill the GPU.
const WAVES: u64 = 3;

#[derive(Default)]
pub struct Phases {
    pub sequences: Vec<(Phase, Sequence)>,
    pub spectra_bytes: u64,
    pub partial_bytes: u64,
}

/// If there is a `member`, the problem stands for its class.
pub fn lower(problem: &Problem, member: Option<&Problem>, profile: &Profile, recipe: &Recipe) -> Result<Phases> {
    let mut phases = Phases::default();
    let single = |signals: &Signals, kernel: Kernel, jobs: u64| signals.complete(Sequence::new(vec![kernel], jobs)?);
    let backward = match recipe {
        Recipe::Direct => {
            let [forward, backward] = [false, true].map(|is_back| direct_signals(problem, member, profile, is_back));
            phases
                .sequences
                .push((Phase::Forward, single(&forward, direct(&forward, profile, false), forward.jobs())?));
            if problem.has_backward {
                let kernel = direct(&backward, profile, true);
                phases.sequences.push((Phase::Backward, single(&backward, kernel, backward.jobs())?));
            }
            problem.has_backward.then_some(backward)
        }
        Recipe::Tensor => {
            let signals = tensor_signals(problem);
            phases.sequences.push((Phase::Forward, single(&signals, tensor(&signals, profile), signals.jobs())?));
            None
        }
        Recipe::Spectral { transform, forward, backward } => {
            let windows =
                problem.windows(transform.points()).ok_or(Error::Internal("a window has no outputs".into()))?;
            let signals = |config: &ConvConfig| {
                let blocks = WAVES * u64::from(profile.multiprocessors * config.occupancy.blocks);
                let jobs = blocks.checked_div(config.cluster.into()).unwrap_or(blocks * u64::from(config.lines[0]));
                Signals::new(problem, windows, config.turns)
                    .for_member(member, (config.turns > 1).then_some(jobs.max(1)))
            };
            let both = [(Phase::Filter, forward), (Phase::Forward, forward)];
            let mut tables = Tables::new(problem.real_bytes());
            for (phase, config) in both.into_iter().chain(backward.as_ref().map(|config| (Phase::Backward, config))) {
                let spectral = Spectral { signals: signals(config), profile, transform, config, phase };
                phases.sequences.push((phase, spectral.signals.complete(spectral.sequence(&mut tables)?)?));
            }
            let tables = Arc::new(tables);
            phases.sequences.iter_mut().for_each(|(_, sequence)| sequence.tables = Arc::clone(&tables));
            phases.spectra_bytes = problem.groups * transform.points() * problem.value_bytes();
            backward.as_ref().map(signals)
        }
    };
    let mut add_up = |phase: Phase, signals: &Signals, terms: (Number, u64), [source, sink]: [View; 2], jobs: u64| {
        single(signals, sum(problem, profile, terms, source, sink), jobs)
            .map(|sequence| phases.sequences.push((phase, sequence)))
    };
    if let Some(signals) = &backward {
        if signals.has_partials() {
            let terms = (signals.numbers().jobs_per_filter, signals.typical().jobs_per_filter);
            let views = [signals.shares(), signals.filters(slots::WEIGHT_GRADIENT)];
            add_up(Phase::Backward, signals, terms, views, problem.groups)?;
            phases.partial_bytes = signals.jobs() * signals.sizes().taps * u64::from(problem.real_bytes());
        }
        if problem.has_skip {
            // The skip term is a filter's first tap, but each channel has its own.
            let terms = (signals.numbers().jobs_per_channel, signals.typical().jobs_per_channel);
            let views = [signals.shares(), rows(slots::SKIP_GRADIENT, problem.filter_storage, 1.into())];
            add_up(Phase::Backward, signals, terms, views, problem.dim)?;
        }
    }
    if let history @ 1.. = problem.history() {
        let windows = Windows { span: history + problem.len, lead: history, hop: problem.len, segments: 1 };
        let signals = Signals::new(problem, windows, 1);
        let draft = rows(slots::PARTIALS, problem.working_storage(), history.into());
        let mut kept = signals.shared(rows(slots::HISTORY, problem.working_storage(), history.into()), 1);
        kept.axes[1].stride = problem.dim as i64;
        let mut latest = signals.input();
        latest.windows.start = problem.len.into();
        add_up(Phase::History, &signals, (1.into(), 1), [latest, draft], signals.jobs())?;
        add_up(Phase::History, &signals, (1.into(), 1), [draft, kept], signals.jobs())?;
        phases.partial_bytes = signals.jobs() * history * u64::from(problem.real_bytes());
    }
    Ok(phases)
}
