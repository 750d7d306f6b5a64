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
    /// find it. That takes a second or two, and memory for the arrays. `on_progress` is given the steps done and in
    /// all.
    pub fn tune(&self, device: &Device, on_progress: impl Fn(usize, usize) + Sync) -> Result<Tuned> {
        Ok(measure(self, device, &on_progress)?.0)
    }

    /// What [`plan`](Self::plan) would do on this very device, with its tuning file and the effort asked for.
    pub fn blueprint_for(&self, device: &Device) -> Result<Blueprint> {
        Blueprint::with(self.request.resolve()?, device.profile(), |problem| {
            let mut recipe = Store::for_user().and_then(|store| store.find(&Key::new(&device.name(), problem)));
            if recipe.is_none() && self.request.effort == Effort::Measure {
                recipe = measure(self, device, &|_, _| {})?.1;
            }
            recipe.map_or_else(|| estimate(problem, device.profile()), Ok)
        })
    }
}

fn measure<I: Format, O: Format>(
    fft: &Fft<I, O>,
    device: &Device,
    on_progress: &(dyn Fn(usize, usize) + Sync),
) -> Result<(Tuned, Option<Recipe>)> {
    let (mut tuned, winner) = Trial::new(fft, device, 1, on_progress)?.run(on_progress)?;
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
        let found = |lengths: Vec<usize>| {
            let (batch, axes) = ((1usize << 26).div_ceil(lengths.iter().product()), &[1, 2, 3][..lengths.len()]);
            let (shape, mut bins) = ([&[batch], &lengths[..]].concat(), [&[batch], &lengths[..]].concat());
            bins[lengths.len()] = bins[lengths.len()] / 2 + 1;
            [
                is_shipped(Fft::<Complex32, _>::inverse(&shape).axes(axes)),
                is_shipped(Fft::<Complex64, _>::forward(&shape).axes(axes)),
                is_shipped(Fft::<f32, _>::real_forward(&shape).axes(axes)),
                is_shipped(Fft::<_, f32>::real_inverse(&bins).axes(axes)),
            ]
        };
        let powers = (1..=3).flat_map(|rank| (4..=26 / rank).map(move |power| vec![1 << power; rank]));
        let shapes = powers.chain((2..=20).map(|power| vec![3 << power]));
        let count = shapes.flat_map(found).filter(|&found| found).count();
        assert_eq!(count, include_str!("sm_90.json").matches("checksum").count());
    }
}
