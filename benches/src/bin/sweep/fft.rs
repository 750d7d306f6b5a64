//! The alternatives for a transform.

use crate::Options;
use anyhow::Result;
use fft_benches::{Bench, Benchmark, Workload};
use fft_check::{Case, Sample, Visitor, in_parallel};
use ptxfft::Fft;
use ptxfft::tuning::{self, Recipe};
use std::time::Instant;

pub struct Sweep<'a> {
    pub bench: &'a Bench,
    pub benchmark: &'a Benchmark,
    pub case: &'a Case,
    pub options: &'a Options,
}

impl Visitor for Sweep<'_> {
    type Output = Result<()>;

    fn visit<I: Sample, O: Sample>(self, fft: Fft<I, O>) -> Result<()> {
        let Self { bench, benchmark, case, options } = self;
        let (profile, start) = (bench.device.profile(), Instant::now());
        let mut workload = Workload::new(bench, case)?;
        let peer_ms = workload.time_peer()?;
        let mut time = |recipes: Vec<(String, Recipe)>| -> Result<Vec<(f64, Recipe)>> {
            let mut times = Vec::new();
            let device = &bench.device;
            for (plan, (label, recipe)) in
                in_parallel(&recipes, |(_, recipe)| tuning::plan(&fft, device, recipe)).into_iter().zip(recipes)
            {
                let ms = workload.time(&plan?, 5)?;
                let line = serde_json::json!({
                    "group": benchmark.group, "shape": benchmark.shape, "label": label, "ms": ms, "peer_ms": peer_ms,
                    "floor_ms": workload.floor_ms(), "cycles": recipe.cycles(), "recipe": format!("{recipe:?}"),
                    "launches": tuning::terms(&fft, profile, &recipe)?,
                });
                println!("{line}");
                times.push((ms, recipe));
            }
            Ok(times)
        };
        let mut times = time(options.sample(
            tuning::recipes(&fft, profile, 1)?.remove(0),
            tuning::recipes(&fft, profile, 2)?,
            Recipe::cycles,
        ))?;
        let chosen = times[0].0;
        times.sort_by(|a, b| a.0.total_cmp(&b.0));
        let varied = time(
            times
                .iter()
                .take(options.vary)
                .flat_map(|(_, recipe)| recipe.variations())
                .map(|(label, recipe)| (label.into(), recipe))
                .collect(),
        )?;
        let varied = varied.iter().map(|time| time.0).fold(times[0].0, f64::min);
        let [chosen, best, varied] = [chosen, times[0].0, varied].map(|ms| peer_ms / ms);
        eprintln!(
            "{} {:?}: {chosen:.3} {best:.3} {varied:.3} ({:.1?})",
            benchmark.group,
            benchmark.shape,
            start.elapsed()
        );
        Ok(())
    }
}
