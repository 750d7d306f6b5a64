//! A transform's candidates, and their race.

use super::Tuned;
use crate::backend::Allocation;
use crate::executable::{Call, Executable};
use crate::planner::{self, Problem, Recipe, search};
use crate::{Blueprint, Device, Fft, Format, Result};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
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
    candidates: Vec<Executable>,
}

fn candidates(problem: &Problem, device: &Device, reach: usize) -> Result<Vec<Recipe>> {
    let (choice, mut rest) =
        (planner::choose(problem, device.profile())?, search::recipes(problem, device.profile(), 2));
    rest.retain(|recipe| *recipe != choice && recipe.cycles() < 1.25 * choice.cycles());
    let (mut all, reach) = (vec![choice.clone()], if choice.route.passes.len() > 1 { reach } else { 1 });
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
    pub fn new<I: Format, O: Format>(
        fft: &Fft<I, O>,
        device: &Device,
        reach: usize,
        on_progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<Self> {
        let (resolved, done) = (fft.request.resolve()?, AtomicUsize::new(0));
        let recipes = resolved.problem.as_ref().map_or(Ok(Vec::new()), |problem| candidates(problem, device, reach))?;
        let ready = |recipe: &Recipe| {
            let blueprint = Blueprint::with(resolved.clone(), device.profile(), |_| Ok(recipe.clone()))?;
            let executable = Executable::new(&device.backend, Arc::new(blueprint));
            on_progress(done.fetch_add(1, Ordering::Relaxed) + 1, 2 * recipes.len());
            executable
        };
        let (mut outcomes, cores) = (Vec::new(), std::thread::available_parallelism().map_or(1, usize::from));
        for recipes in recipes.chunks(cores) {
            std::thread::scope(|scope| {
                let threads: Vec<_> = recipes.iter().map(|recipe| scope.spawn(|| ready(recipe))).collect();
                outcomes.extend(
                    threads
                        .into_iter()
                        .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
                );
            });
        }
        // Only the first must work: another's tables may just not fit beside it.
        let mut outcomes = outcomes.into_iter();
        let first = outcomes.next().transpose()?;
        Ok(Self { candidates: first.into_iter().chain(outcomes.flatten()).collect() })
    }

    /// Times them on zeros, and gives the winner unless the batch is empty.
    pub fn run(&self, on_progress: &dyn Fn(usize, usize)) -> Result<(Tuned, Option<(Problem, Recipe)>)> {
        let count = self.candidates.len();
        let mut tuned = Tuned { candidates: count, untuned: Duration::ZERO, best: Duration::ZERO, file: None };
        let Some(first) = self.candidates.first() else { return Ok((tuned, None)) };
        let (backend, resolved) = (&first.backend, &first.blueprint.resolved);
        let _alone = TRACK.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes = [0, 1].map(|side| resolved.spans[side] * resolved.request.element_bytes(side));
        let parts = resolved.request.forms.map(|form| 1 + u64::from(form == fft_common::Form::Planar));
        let [input, output] = [0, 1].map(|side| Allocation::zeroed(backend, (bytes[side] * parts[side]) as usize));
        let (arrays, most) =
            ([input?, output?], self.candidates.iter().map(|candidate| candidate.blueprint.workspace_bytes()));
        let (workspace, stream) = (Allocation::new(backend, most.fold(0, usize::max))?, crate::Stream::new(backend)?);
        let starts = [0, 1].map(|side| [arrays[side].address, arrays[side].address + bytes[side] * (parts[side] - 1)]);
        let call = Call { arrays: starts, workspace: workspace.address, stream: stream.raw, ..Call::default() };
        let time = |candidate: &Executable, calls: u32| {
            let start = Instant::now();
            // SAFETY: the arrays and the workspace are this function's own, and large enough for every candidate.
            (0..calls).try_for_each(|_| unsafe { candidate.run(&call) })?;
            stream.synchronize().map(|()| start.elapsed() / calls)
        };
        time(first, 1)?;
        let calls = (STRETCH.as_nanos() / time(first, 1)?.as_nanos().max(1)).clamp(1, 100) as u32;
        let mut times = vec![Duration::MAX; count];
        for turn in 0..ROUNDS * count {
            times[turn % count] = times[turn % count].min(time(&self.candidates[turn % count], calls)?);
            on_progress(count + (turn + 1) / ROUNDS, 2 * count);
        }
        let fastest = (0..count).min_by_key(|&index| times[index]).unwrap_or(0);
        (tuned.untuned, tuned.best) = (times[0], times[fastest]);
        let winner = &self.candidates[if tuned.best.mul_f64(MARGIN) < tuned.untuned { fastest } else { 0 }];
        Ok((tuned, winner.blueprint.work.as_ref().map(|work| (work.problem.clone(), work.recipe.clone()))))
    }
}
