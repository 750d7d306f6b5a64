//! Turns a recipe into the kernels of each phase.

use super::problem::{Problem, Windows};
use super::recipe::{ConvConfig, Phase, Recipe};
use super::rows::{direct, direct_signals, sum, tensor, tensor_signals};
use super::signals::{Signals, rows};
use super::slots;
use super::spectral::Spectral;
use crate::schedule::Sequence;
use crate::schedule::kernel::{Kernel, MOST};
use crate::tables::Tables;
use crate::{Error, Profile, Result};
use fft_common::{Number, View};
use std::sync::Arc;

#[derive(Default)]
pub struct Phases {
    pub sequences: Vec<(Phase, Sequence)>,
    pub spectra_bytes: u64,
    pub partial_bytes: u64,
}

pub fn lower(problem: &Problem, profile: &Profile, recipe: &Recipe) -> Result<Phases> {
    let mut phases = Phases::default();
    let single = |kernel: Kernel, jobs: u64| Sequence::new(vec![kernel], jobs);
    let backward = match recipe {
        Recipe::Direct => {
            let [forward, backward] = [false, true].map(|is_backward| direct_signals(problem, profile, is_backward));
            phases.sequences.push((Phase::Forward, single(direct(&forward, profile, false), forward.jobs())?));
            if problem.has_backward {
                phases.sequences.push((Phase::Backward, single(direct(&backward, profile, true), backward.jobs())?));
            }
            problem.has_backward.then_some(backward)
        }
        Recipe::Tensor => {
            let signals = tensor_signals(problem);
            phases.sequences.push((Phase::Forward, single(tensor(&signals, profile), signals.jobs())?));
            None
        }
        Recipe::Spectral { transform, forward, backward } => {
            let windows =
                problem.windows(transform.points()).ok_or(Error::Internal("a window has no outputs".into()))?;
            let signals = |config: &ConvConfig| Signals { problem, windows, turns: config.turns };
            let both = [(Phase::Filter, forward), (Phase::Forward, forward)];
            let mut tables = Tables::new(problem.real_bytes());
            for (phase, config) in both.into_iter().chain(backward.as_ref().map(|config| (Phase::Backward, config))) {
                let spectral = Spectral { signals: signals(config), profile, transform, config, phase };
                phases.sequences.push((phase, spectral.sequence(&mut tables)?));
            }
            let tables = Arc::new(tables);
            phases.sequences.iter_mut().for_each(|(_, sequence)| sequence.tables = Arc::clone(&tables));
            phases.spectra_bytes = problem.groups * transform.points() * problem.value_bytes();
            backward.as_ref().map(signals)
        }
    };
    let mut add_up = |phase: Phase, terms: Number, source: View, sink: View, jobs: u64| {
        single(sum(problem, profile, terms, source, sink), jobs)
            .map(|sequence| phases.sequences.push((phase, sequence)))
    };
    if let Some(signals) = backward {
        if signals.has_partials() {
            let sink = signals.filters(slots::WEIGHT_GRADIENT);
            add_up(Phase::Backward, signals.jobs_per_filter().into(), signals.shares(), sink, problem.groups)?;
            phases.partial_bytes = signals.jobs() * problem.taps() * u64::from(problem.real_bytes());
        }
        if problem.has_skip {
            // The skip term is a filter's first tap, but each channel has its own.
            let sink = rows(slots::SKIP_GRADIENT, problem.filter_storage, 1.into());
            add_up(Phase::Backward, signals.jobs_per_channel().into(), signals.shares(), sink, problem.dim)?;
        }
    }
    if let history @ 1.. = problem.history() {
        let windows = Windows { span: history + problem.len, lead: history, hop: problem.len, segments: 1 };
        let signals = Signals { problem, windows, turns: 1 };
        let draft = rows(slots::PARTIALS, problem.working_storage(), history.into());
        let mut kept = signals.shared(rows(slots::HISTORY, problem.working_storage(), history.into()), 1);
        kept.axes[1].stride = problem.dim as i64;
        let mut latest = signals.input();
        latest.windows.start = problem.len.into();
        add_up(Phase::History, 1.into(), latest, draft, signals.jobs())?;
        add_up(Phase::History, 1.into(), draft, kept, signals.jobs())?;
        phases.partial_bytes = signals.jobs() * history * u64::from(problem.real_bytes());
    }
    if phases.sequences.iter().any(|(_, sequence)| sequence.count > MOST) {
        return Err(Error::TooLarge { what: "the number of windows", limit: MOST });
    }
    Ok(phases)
}
