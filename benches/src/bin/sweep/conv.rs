//! The alternatives for a convolution.

use crate::Options;
use anyhow::Result;
use fft_benches::{Bench, Benchmark, ConvWorkload, RANDOM_ELEMENTS};
use fft_check::{ConvCase, ConvVisitor, Operands, Sample, in_parallel};
use ptxfft::tuning::{self, ConvRecipe, Pace};
use ptxfft::{Conv, Scalar};

pub struct Sweep<'a> {
    pub bench: &'a Bench,
    pub benchmark: &'a Benchmark,
    pub case: &'a ConvCase,
    pub options: &'a Options,
}

impl ConvVisitor for Sweep<'_> {
    type Output = Result<()>;

    fn visit<T: Sample + Scalar>(self, conv: Conv<T>) -> Result<()> {
        let Self { bench, benchmark, case, options } = self;
        let (device, profile) = (&bench.device, bench.device.profile());
        let mut workload = ConvWorkload::new(bench, case, &Operands::<T>::random(case, RANDOM_ELEMENTS))?;
        let mut time = |recipes: Vec<(String, ConvRecipe)>| -> Result<Vec<(f64, ConvRecipe)>> {
            let plans = in_parallel(&recipes, |(_, recipe)| tuning::conv_plan(&conv, device, recipe));
            let time = |(plan, (label, recipe)): (ptxfft::Result<_>, (String, ConvRecipe))| {
                let (ms, _) = workload.time(&plan?, 5)?;
                let line = serde_json::json!({
                    "group": benchmark.group, "shape": benchmark.shape, "dtype": benchmark.dtype, "label": label, "ms": ms,
                    "floor_ms": workload.floor_ms(), "cycles": recipe.cycles(), "recipe": format!("{recipe:?}"),
                    "launches": tuning::conv_terms(&conv, profile, &recipe)?,
                });
                println!("{line}");
                Ok((ms, recipe))
            };
            plans.into_iter().zip(recipes).map(time).collect()
        };
        let choice = tuning::conv_recipes(&conv, profile, 1)?.remove(0);
        let mut times = time(options.sample(choice, tuning::conv_recipes(&conv, profile, 2)?, ConvRecipe::cycles))?;
        let chosen = times[0].0;
        times.sort_by(|a, b| a.0.total_cmp(&b.0));
        let varied = time(times.iter().take(options.vary).flat_map(|(_, recipe)| variations(recipe)).collect())?;
        let varied = varied.iter().map(|time| time.0).fold(times[0].0, f64::min);
        eprintln!("{} {:?}: {chosen:.3} {:.3} {varied:.3} ms", benchmark.group, benchmark.shape, times[0].0);
        Ok(())
    }
}

/// The recipe with one setting of its last direction changed.
fn variations(recipe: &ConvRecipe) -> Vec<(String, ConvRecipe)> {
    let mut all = Vec::new();
    let mut vary = |label: &str, change: &dyn Fn(&mut Pace)| {
        let mut varied = recipe.clone();
        if let ConvRecipe::Spectral { forward, backward, .. } = &mut varied {
            change(backward.as_mut().unwrap_or(forward));
        }
        if varied != *recipe {
            all.push((label.to_owned(), varied));
        }
    };
    vary("looks ahead", &|pace| pace.looks_ahead ^= true);
    vary("makes powers", &|pace| pace.makes_powers ^= true);
    vary("pins tables", &|pace| pace.pins_tables ^= true);
    vary("prefetch", &|pace| pace.prefetch = if pace.prefetch > 0.0 { 0.0 } else { 0.4 });
    vary("nearer prefetch", &|pace| pace.prefetch *= 0.4);
    vary("fewer blocks", &|pace| pace.occupancy.blocks = (pace.occupancy.blocks * 4 / 5).max(1));
    vary("fewer turns", &|pace| pace.turns = pace.turns.div_ceil(2));
    vary("apart", &|pace| pace.is_fused = false);
    for margin in [0.5, 1.5] {
        vary(&format!("margin {margin}"), &|pace| pace.margin = if pace.is_fused { margin } else { pace.margin });
    }
    all
}
