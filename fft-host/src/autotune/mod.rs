//! Timing a transform's candidates, and remembering the winner.

mod store;
mod trial;

pub use trial::Trial;

use crate::error::Result;
use crate::planner::{self, Problem, Recipe};
use crate::{Blueprint, Device, Fft, Format, Profile};
use std::{path::PathBuf, sync::LazyLock, time::Duration};
use store::{Key, Store, Table};

/// How a plan is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Effort {
    /// From the tuning file if it has the transform, else from the shipped table, else by the cost model.
    #[default]
    Estimate,
    /// From the tuning file if it has the transform, else by [`Fft::tune`].
    Measure,
}

/// What [`Fft::tune`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuned {
    /// How many plans were timed.
    pub candidates: usize,
    /// The time of the one that the cost model chooses.
    pub untuned: Duration,
    /// The time of the fastest.
    pub best: Duration,
    /// The tuning file, if the winner could be kept in it.
    pub file: Option<PathBuf>,
}

/// Winners on an H100, for every GPU that is like it.
static SHIPPED: LazyLock<Table> = LazyLock::new(|| Table::parse(include_bytes!("sm_90.json")).unwrap_or_default());
const SHIPPED_FOR: &str = "sm_90";

fn shipped(problem: &Problem, profile: &Profile) -> Option<Recipe> {
    let is_like = profile.sm == 90 && profile.multiprocessors >= 100 && profile.l2_bytes >= 40 << 20;
    is_like.then(|| SHIPPED.find(&Key::new(SHIPPED_FOR, problem))?.ok()).flatten()
}

/// The text of a shipped table of these trials' winners.
#[cfg(feature = "unstable-tuning")]
pub fn shipped_table(winners: &[(Problem, Recipe)]) -> String {
    let mut table = Table::default();
    winners.iter().for_each(|(problem, recipe)| table.insert(Key::new(SHIPPED_FOR, problem), recipe));
    table.text()
}

/// The recipe for a GPU that need not be present.
pub fn estimate(problem: &Problem, profile: &Profile) -> Result<Recipe> {
    shipped(problem, profile).map_or_else(|| planner::choose(problem, profile), Ok)
}

impl<I: Format, O: Format> Fft<I, O> {
    /// Times about a dozen plans on `device`, and keeps the fastest in the tuning file, where later plans for this GPU
    /// find it. That takes a second or two, and memory for the arrays. `on_progress` is given the steps done and in all.
    pub fn tune(&self, device: &Device, on_progress: impl Fn(usize, usize) + Sync) -> Result<Tuned> {
        Ok(measure(Trial::new(self, device, &on_progress)?, device, &on_progress)?.0)
    }

    /// What [`plan`](Self::plan) would do on this very device, with its tuning file and the effort asked for.
    pub fn blueprint_for(&self, device: &Device) -> Result<Blueprint> {
        Blueprint::with(self.request.resolve()?, device.profile(), |problem| {
            let mut recipe = Store::for_user().and_then(|store| store.find(&Key::new(&device.name(), problem)));
            if recipe.is_none() && self.request.effort == Effort::Measure {
                recipe = measure(Trial::new(self, device, &|_, _| {})?, device, &|_, _| {})?.1;
            }
            recipe.map_or_else(|| estimate(problem, device.profile()), Ok)
        })
    }
}

fn measure(trial: Trial, device: &Device, on_progress: &dyn Fn(usize, usize)) -> Result<(Tuned, Option<Recipe>)> {
    let (mut tuned, winner) = trial.run(on_progress)?;
    if let Some(((problem, recipe), store)) = winner.as_ref().zip(Store::for_user()) {
        tuned.file = store.keep(Key::new(&device.name(), problem), recipe);
    }
    Ok((tuned, winner.map(|winner| winner.1)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Complex32, Complex64};

    /// Whether the table has the transform. Its plan must then link.
    fn is_shipped<I: Format, O: Format>(fft: Fft<I, O>) -> bool {
        let recipe = shipped(&fft.request.resolve().unwrap().problem.unwrap(), &Profile::DEFAULT);
        recipe.is_some() && !fft.blueprint(&Profile::DEFAULT).unwrap().ptx().unwrap().is_empty()
    }

    #[test]
    fn every_shipped_entry_is_found_and_links() {
        let found = |len: usize| {
            let batch = (1usize << 26).div_ceil(len);
            [
                is_shipped(Fft::<Complex32, _>::inverse(&[batch, len])),
                is_shipped(Fft::<Complex64, _>::forward(&[batch, len])),
                is_shipped(Fft::<f32, _>::real_forward(&[batch, len])),
                is_shipped(Fft::<_, f32>::real_inverse(&[batch, len / 2 + 1])),
            ]
        };
        let count =
            (4..=22).flat_map(|power| [3 << power >> 2, 1 << power]).flat_map(found).filter(|&found| found).count();
        assert_eq!(count, include_str!("sm_90.json").matches("checksum").count());
    }
}
