//! Times the planner's alternatives on a GPU, one line of JSON each, to fit and judge its cost model.

use anyhow::Result;
use clap::Parser;
use fft_benches::{Bench, Benchmark, Workload, load_cases};
use fft_check::{Sample, Visitor, in_parallel};
use ptxfft::Fft;
use ptxfft::tuning::{self, Cache, Recipe};
use std::{fs, path::PathBuf, time::Instant};

#[derive(Parser)]
struct Options {
    /// A file in the form of cases.json
    #[arg(long)]
    cases: Option<PathBuf>,
    /// The groups to run; all by default
    #[arg(long, value_delimiter = ',')]
    group: Vec<String>,
    /// How many of the planner's favourites to time
    #[arg(long, default_value_t = 8)]
    best: usize,
    /// How many more to draw from the rest
    #[arg(long, default_value_t = 16)]
    others: usize,
    /// How many of the fastest then get each setting varied
    #[arg(long, default_value_t = 1)]
    vary: usize,
    /// Start no case after this long
    #[arg(long, default_value_t = 300)]
    seconds: u64,
}

fn main() -> Result<()> {
    let (options, start) = (Options::parse(), Instant::now());
    let text = options.cases.as_ref().map(fs::read_to_string).transpose()?;
    let bench = Bench::new(0)?;
    for benchmark in load_cases(text.as_deref(), &options.group)? {
        if start.elapsed().as_secs() < options.seconds
            && let Err(error) = benchmark.case.visit(Sweep { bench: &bench, benchmark: &benchmark, options: &options })
        {
            eprintln!("{} {:?}: {error:#}", benchmark.group, benchmark.shape);
        }
    }
    Ok(())
}

struct Sweep<'a> {
    bench: &'a Bench,
    benchmark: &'a Benchmark,
    options: &'a Options,
}

impl Visitor for Sweep<'_> {
    type Output = Result<()>;

    fn visit<I: Sample, O: Sample>(self, fft: Fft<I, O>) -> Result<()> {
        let Self { bench, benchmark, options } = self;
        let (profile, start) = (bench.device.profile(), Instant::now());
        let mut workload = Workload::new(bench, &benchmark.case)?;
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
        let mut times =
            time(sample(tuning::recipes(&fft, profile, 1)?.remove(0), tuning::recipes(&fft, profile, 2)?, options))?;
        let chosen = times[0].0;
        times.sort_by(|a, b| a.0.total_cmp(&b.0));
        let varied = time(times.iter().take(options.vary).flat_map(|(_, recipe)| variations(recipe)).collect())?;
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

/// The planner's choice, its next favourites, and then a draw from the rest that leans to the promising.
fn sample(choice: Recipe, mut rest: Vec<Recipe>, options: &Options) -> Vec<(String, Recipe)> {
    rest.retain(|recipe| *recipe != choice && recipe.cycles() < 1.35 * choice.cycles());
    let (mut picks, mut random) = (vec![("choice".into(), choice)], fastrand::Rng::with_seed(1));
    for draw in 1..(options.best + options.others).min(rest.len() + 1) {
        let index = if draw < options.best { 0 } else { (rest.len() as f64 * random.f64().powi(2)) as usize };
        picks.push(("other".into(), rest.remove(index)));
    }
    picks
}

/// The recipe with one setting of every launch changed.
fn variations(recipe: &Recipe) -> Vec<(String, Recipe)> {
    let mut all = Vec::new();
    let mut vary = |label: &str, change: &dyn Fn(&mut tuning::Launch)| {
        let mut varied = recipe.clone();
        varied.launches.iter_mut().for_each(change);
        if varied != *recipe {
            all.push((label.to_owned(), varied));
        }
    };
    for prefetch in [0.0, 0.4] {
        vary(&format!("prefetch {prefetch}"), &|launch| launch.prefetch = prefetch);
    }
    for caches in [[Cache::Default; 2], [Cache::Streaming; 2], [Cache::Default, Cache::Streaming]] {
        vary(&format!("{caches:?}"), &|launch| launch.caches = caches);
    }
    vary("fewer blocks", &|launch| launch.occupancy.blocks = (launch.occupancy.blocks * 3 / 4).max(1));
    if recipe.launches.iter().any(|launch| launch.tilings.len() > 1) {
        for margin in [0.6, 0.9, 1.2] {
            vary(&format!("margin {margin}"), &|launch| launch.margin = margin);
        }
        let mut through_scratch = recipe.clone();
        if std::mem::take(&mut through_scratch.route.through_output) {
            all.push(("scratch".into(), through_scratch));
        }
    }
    all
}
