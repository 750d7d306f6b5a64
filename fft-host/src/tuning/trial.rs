//! A transform's candidates, and their race.

use super::Tuned;
use crate::backend::Allocation;
use crate::backend::side_by_side;
use crate::error::{Explain, Result};
use crate::runtime::buffer::sealed::Span;
use crate::runtime::device::Device;
use crate::runtime::executable::Executable;
use crate::runtime::loader::lock;
use crate::runtime::stream::Stream;
use fft_planner::fft::{self, CALL, Recipe};
use fft_planner::problem::Problem;
use fft_planner::schedule::{Parameter, Presence};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// The cost model's next favourites that are timed, and how many more come from further down its list.
const FAVOURITES: usize = 4;
const OUTSIDERS: usize = 4;
/// Each candidate's time is its least over this many rounds, in each of which it runs for about this long.
const ROUNDS: usize = 3;
const STRETCH: Duration = Duration::from_micros(800);
/// A candidate must be this much faster than the cost model's choice to replace it, which is more than the noise.
const MARGIN: f64 = 1.01;

/// One race at a time in a process.
static TRACK: Mutex<()> = Mutex::new(());

/// The candidates, ready to run. The first is the cost model's choice.
pub struct Trial {
    problem: Problem,
    candidates: Vec<(Recipe, Executable)>,
}

fn candidates(problem: &Problem, device: &Device, reach: usize) -> Result<Vec<Recipe>> {
    let choice = fft::choose(problem, &device.profile().0).explained()?;
    let mut rest = fft::recipes(problem, &device.profile().0, 2);
    rest.retain(|recipe| *recipe != choice && recipe.cycles() < 1.25 * choice.cycles());
    let mut all = vec![choice.clone()];
    let reach = if choice.route.passes.len() > 1 { reach } else { 1 };
    all.extend(choice.variations().into_iter().map(|variation| variation.1));
    all.extend(rest.drain(..(reach * FAVOURITES).min(rest.len())));
    all.extend(super::shipped(problem, device.profile()).filter(|shipped| !all.contains(shipped)));
    // Outsiders differ in their radices, passes or clusters from all before them.
    let outline = |recipe: &Recipe| {
        let tilings = recipe.launches.iter().flat_map(|launch| &launch.tilings);
        (
            Vec::from_iter(recipe.launches.iter().map(|launch| launch.cluster)),
            tilings.map(|tiling| tiling.radices.clone()).collect::<Vec<_>>(),
        )
    };
    for _ in 0..reach * OUTSIDERS {
        let seen: Vec<_> = all.iter().map(outline).collect();
        all.extend(rest.iter().find(|recipe| !seen.contains(&outline(recipe))).cloned());
    }
    Ok(all)
}

impl Trial {
    /// Compiles the candidates side by side, which is the first half of the progress. A transform of several passes
    /// gets `reach` times as many.
    pub(crate) fn new(
        problem: &Problem,
        device: &Device,
        reach: usize,
        on_progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<Self> {
        let recipes = candidates(problem, device, reach)?;
        let done = AtomicUsize::new(0);
        let ready = |recipe: &Recipe| {
            let plan = fft::Plan::new(problem.clone(), &device.profile().0, recipe.clone()).explained()?;
            let executable = Executable::new(device, Arc::new(plan.call.into()), None);
            let outcome = executable.prepare(&[CALL]);
            on_progress(done.fetch_add(1, Ordering::Relaxed) + 1, 2 * recipes.len());
            outcome.map(|()| (recipe.clone(), executable))
        };
        // Only the first must work: another's tables may just not fit beside it.
        let mut outcomes = side_by_side(&recipes, usize::MAX, ready)?.into_iter();
        let first = outcomes.next().transpose()?;
        Ok(Self { problem: problem.clone(), candidates: first.into_iter().chain(outcomes.flatten()).collect() })
    }

    /// Times them on zeros, and gives the winner.
    pub fn run(&self, on_progress: &dyn Fn(usize, usize)) -> Result<(Tuned, (Problem, Recipe))> {
        let count = self.candidates.len();
        let first = &self.candidates[0].1;
        let _alone = lock(&TRACK);
        let zeros = |parameter: &Parameter| {
            let is_needed = parameter.presence == Presence::Required;
            is_needed.then(|| Allocation::zeroed(first.backend(), parameter.bytes() as usize)).transpose()
        };
        let memory = first.call(CALL)?.parameters.iter().map(zeros).collect::<Result<Vec<_>>>()?;
        let arrays: Vec<_> = memory.iter().map(|allocation| Span::of(allocation.as_ref()?)).collect();
        let workspace = self.candidates.iter().map(|(_, plan)| plan.schedule().workspace_bytes()).fold(0, u64::max);
        let mut stream = Stream::with_workspace(first.backend(), workspace as usize)?;
        let mut time = |candidate: &Executable, calls: u32| {
            let start = Instant::now();
            // SAFETY: the arrays are this function's own.
            (0..calls).try_for_each(|_| unsafe { candidate.queue(&mut stream, CALL, &arrays) })?;
            stream.synchronize().map(|()| start.elapsed() / calls)
        };
        time(first, 1)?;
        let calls = (STRETCH.as_nanos() / time(first, 1)?.as_nanos().max(1)).clamp(1, 100) as u32;
        let mut times = vec![Duration::MAX; count];
        for turn in 0..ROUNDS * count {
            times[turn % count] = times[turn % count].min(time(&self.candidates[turn % count].1, calls)?);
            on_progress(count + (turn + 1) / ROUNDS, 2 * count);
        }
        let fastest = (0..count).min_by_key(|&index| times[index]).unwrap_or(0);
        let tuned = Tuned { candidates: count, untuned: times[0], best: times[fastest], file: None };
        let winner = &self.candidates[if tuned.best.mul_f64(MARGIN) < tuned.untuned { fastest } else { 0 }];
        Ok((tuned, (self.problem.clone(), winner.0.clone())))
    }
}
