//! `ptxfft bench`.

use crate::device::{Choice, DeviceOption};
use crate::output::print;
use anyhow::{Context, Result, bail};
use fft_benches::{Bench, Report, load_cases};
use indicatif::ProgressIterator;
use std::{fs, path::PathBuf};

#[derive(clap::Args)]
pub struct Options {
    /// A file in the form of benches/cases.json [default: that one]
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// Run only these groups
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    group: Vec<String>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceOption,
}

pub fn run(options: &Options) -> Result<()> {
    let read = |path: &PathBuf| fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()));
    let benchmarks = load_cases(options.cases.as_ref().map(read).transpose()?.as_deref(), &options.group)?;
    let ordinal = match options.device.device {
        Choice::Cpu => bail!("the benchmark needs a GPU, not the CPU device"),
        Choice::Auto => 0,
        Choice::Cuda(ordinal) => ordinal,
    };
    let bench = Bench::new(ordinal).context("the benchmark needs a GPU and cuFFT")?;
    eprintln!("device: {}, which copies {:.2} TB/s", bench.device, bench.bytes_per_ms / 1e9);
    let (groups, mut rows) = (benchmarks.chunk_by(|a, b| a.group == b.group).collect::<Vec<_>>(), Vec::new());
    for group in groups.into_iter().progress() {
        rows.extend(bench.run(group)?);
    }
    let report = Report { device: bench.device.name(), rows };
    print(if options.json { report.json()? } else { report.to_string() })
}
