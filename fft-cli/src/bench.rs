//! `ptxfft bench`.

use crate::device::DeviceOption;
use crate::output::print;
use anyhow::{Context, Result, bail, ensure};
use fft_benches::{Bench, Report, Subject, load_cases, random_benchmarks};
use indicatif::ProgressBar;
use ptxfft::{Device, Kernels, bindings::DeviceName};
use std::{fs, path::PathBuf};

#[derive(clap::Args)]
pub struct Options {
    /// A file in the form of benches/cases.json [default: that one]
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// Run only these groups
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    group: Vec<String>,
    /// Instead, draw this many lengths and a fifth as many shapes
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=1000))]
    #[arg(conflicts_with_all = ["cases", "group"])]
    random: Option<u16>,
    /// Which sample to draw
    #[arg(long, default_value_t = 0, requires = "random")]
    seed: u64,
    /// The kernels of the FFTs and convolutions: specialised or general
    #[arg(long, default_value = "specialised")]
    kernels: Kernels,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceOption,
}

pub fn run(options: &Options) -> Result<()> {
    let read = |path: &PathBuf| fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()));
    let mut benchmarks = match options.random {
        Some(count) => random_benchmarks(count.into(), options.seed),
        None => load_cases(options.cases.as_ref().map(read).transpose()?.as_deref(), &options.group)?,
    };
    for benchmark in &mut benchmarks {
        match &mut benchmark.subject {
            Subject::Fft(case) => case.kernels = options.kernels,
            Subject::Conv(case) => case.kernels = options.kernels,
            Subject::Nufft { .. } => ensure!(options.kernels != Kernels::General, "a NUFFT has no general kernels"),
        }
    }
    let device = match options.device.device.resolved()? {
        DeviceName::Cpu | DeviceName::Emulator => {
            bail!("the benchmark needs a GPU, not the CPU device or the emulator")
        }
        DeviceName::Auto | DeviceName::Cuda(None) => Device::first_gpu(),
        DeviceName::Cuda(Some(ordinal)) => Device::cuda(ordinal),
    };
    let bench = device.map_err(Into::into).and_then(Bench::new).context("the benchmark needs a GPU and cuFFT")?;
    eprintln!("device: {}, which copies {:.2} TB/s", bench.device, bench.bytes_per_ms / 1e9);
    let progress = ProgressBar::new(2 * benchmarks.len() as u64);
    let outcomes = bench.run(&benchmarks, || progress.inc(1));
    progress.finish_and_clear();
    let failures: Vec<_> =
        outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).map(|error| format!("{error:#}")).collect();
    let report = Report { device: bench.device.name(), rows: outcomes.into_iter().flatten().collect() };
    print(if options.json { report.json()? } else { report.to_string() })?;
    ensure!(
        failures.is_empty(),
        "{} cases failed, and are not in the report:\n{}",
        failures.len(),
        failures.join("\n")
    );
    Ok(())
}
