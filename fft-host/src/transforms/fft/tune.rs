//! A transform's way to the tuner.

use super::{Blueprint, Fft};
use crate::error::Result;
use crate::runtime::device::Device;
use crate::tuning::{self, Effort, Tuned};

impl<I, O> Fft<I, O> {
    /// Times about a dozen plans on `device`, and keeps the fastest in the tuning file, where later plans for this GPU
    /// find it. That takes a second or two, and memory for the arrays. `on_progress` is given the steps done and in
    /// all. For the CPU it times the kernels that hooks would run in.
    pub fn tune(&self, device: &Device, on_progress: impl Fn(usize, usize) + Sync) -> Result<Tuned> {
        let problem = self.clone().effort(Effort::Measure).request.resolve()?.problem;
        let device = &device.for_kernels();
        problem.map_or(Ok(Tuned::NOTHING), |problem| Ok(tuning::measure(&problem, device, &on_progress)?.0))
    }

    /// What [`plan`](Self::plan) would do on this very device, with its tuning file and the effort asked for.
    pub fn blueprint_for(&self, device: &Device) -> Result<Blueprint> {
        let choose = |problem: &_| tuning::choose(problem, device, self.request.effort);
        Blueprint::new(self.request.resolve()?, &device.target(), choose)
    }
}

#[cfg(feature = "unstable-tuning")]
mod alternatives {
    use super::*;
    use crate::profile::Profile;
    use crate::transforms::fft::Plan;
    use crate::tuning::{Recipe, Term, Trial, Tunable};
    use fft_planner::{fft, problem::Problem};

    impl<I, O> Tunable for Fft<I, O> {
        type Recipe = Recipe;
        type Plan = Plan<I, O>;

        fn recipes(&self, profile: &Profile, breadth: usize) -> Result<Vec<Recipe>> {
            Ok(self
                .request
                .resolve()?
                .problem
                .map_or(Vec::new(), |problem| fft::recipes(&problem, &profile.0, breadth)))
        }

        fn outline(recipe: &Recipe) -> String {
            let launches = recipe.launches.iter().map(|launch| (launch.tilings.len(), launch.cluster));
            format!("{:?} {:?}", recipe.route, Vec::from_iter(launches))
        }

        fn plan_with(&self, device: &Device, recipe: &Recipe) -> Result<Self::Plan> {
            let blueprint = Blueprint::new(self.request.resolve()?, device.profile(), |_| Ok(recipe.clone()))?;
            Plan::new(device, blueprint, None).prepared()
        }

        fn terms(&self, profile: &Profile, recipe: &Recipe) -> Result<Vec<Vec<Term>>> {
            Ok(self.request.resolve()?.problem.map_or(Vec::new(), |problem| fft::terms(&problem, &profile.0, recipe)))
        }
    }

    impl<I, O> Fft<I, O> {
        /// Its candidates, unless the batch is empty.
        #[doc(hidden)]
        pub fn trial(&self, device: &Device, reach: usize) -> Result<Option<Trial<Problem>>> {
            self.request.resolve()?.problem.map(|problem| Trial::new(&problem, device, reach, &|_, _| {})).transpose()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Complex32, Complex64, Profile};

    /// Whether the table has the transform. Its plan must then link.
    fn is_shipped<I, O>(fft: Fft<I, O>) -> bool {
        let recipe = tuning::shipped(&fft.request.resolve().unwrap().problem.unwrap(), &Profile::DEFAULT);
        recipe.is_some() && !fft.blueprint(&Profile::DEFAULT).unwrap().ptx().unwrap().is_empty()
    }

    #[test]
    fn every_shipped_entry_is_found_and_links() {
        let found = |(batch, lengths): (usize, Vec<usize>)| {
            let axes = &[1, 2, 3][..lengths.len()];
            let shape = [&[batch], &lengths[..]].concat();
            let mut bins = [&[batch], &lengths[..]].concat();
            bins[lengths.len()] = bins[lengths.len()] / 2 + 1;
            [
                is_shipped(Fft::<Complex32, _>::inverse(&shape).axes(axes)),
                is_shipped(Fft::<Complex64, _>::forward(&shape).axes(axes)),
                is_shipped(Fft::<f32, _>::real_forward(&shape).axes(axes)),
                is_shipped(Fft::<_, f32>::real_inverse(&bins).axes(axes)),
                is_shipped(Fft::<f64, _>::real_forward(&shape).axes(axes)),
                is_shipped(Fft::<_, f64>::real_inverse(&bins).axes(axes)),
            ]
        };
        let powers = (1..=3).flat_map(|rank| (4..=26 / rank).map(move |power| vec![1 << power; rank]));
        let shapes = powers.chain((2..=20).map(|power| vec![3 << power]));
        let batched = shapes.map(|lengths| ((1usize << 26).div_ceil(lengths.iter().product()), lengths));
        let large = [(1, 15..=24), (2, 8..=12), (3, 7..=9)];
        let alone = large.into_iter().flat_map(|(rank, powers)| powers.map(move |power| vec![1 << power; rank]));
        let count = batched.chain(alone.map(|lengths| (1, lengths))).flat_map(found).filter(|&found| found).count();
        assert_eq!(count, include_str!("../../tuning/sm_90.json").matches("checksum").count());
    }
}
