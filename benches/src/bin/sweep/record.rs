//! A sweep's lines of JSON. They hold recipes and times, but no counts, so they outlive changes to the cost model.

use anyhow::{Context, Result};
use fft_benches::{Bench, Subject, load_cases};
use ptxfft::Profile;
use ptxfft::tuning::{self, Limits, Term, Tunable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The first line.
#[derive(Serialize, Deserialize)]
struct Heading {
    gpu: String,
    limits: Limits,
    /// A copy's, read and written.
    bytes_per_ms: f64,
    /// In the form of `cases.json`.
    cases: Value,
}

#[derive(Serialize, Deserialize)]
pub struct Timing {
    /// Its group, shape and type.
    pub case: (String, Vec<usize>, String),
    pub label: String,
    pub ms: f32,
    pub recipe: Value,
}

pub fn print_heading(bench: &Bench, cases: &str) -> Result<()> {
    let heading = Heading {
        gpu: bench.device.name(),
        limits: tuning::limits(bench.device.profile()),
        bytes_per_ms: bench.bytes_per_ms,
        cases: serde_json::from_str(cases)?,
    };
    println!("{}", serde_json::to_string(&heading)?);
    Ok(())
}

fn terms(subject: impl Tunable<Recipe: DeserializeOwned>, profile: &Profile, recipe: Value) -> Result<Vec<Vec<Term>>> {
    Ok(subject.terms(profile, &serde_json::from_value(recipe)?)?)
}

pub fn print_with_terms(sweep: &str) -> Result<()> {
    let mut lines = sweep.lines();
    let Heading { limits, bytes_per_ms, cases, .. } = serde_json::from_str(lines.next().context("it is empty")?)?;
    let benchmarks = load_cases(Some(&cases.to_string()), &[])?;
    let profile = &tuning::profile(limits);
    for line in lines {
        let Timing { case, label, ms, recipe } = serde_json::from_str(line)?;
        let benchmark =
            benchmarks.iter().find(|own| (&own.group, &own.shape, &own.dtype) == (&case.0, &case.1, &case.2));
        let launches = match &benchmark.with_context(|| format!("the heading has no case {case:?}"))?.subject {
            Subject::Fft(case) => terms(case.fft(), profile, recipe)?,
            Subject::Conv(case) => terms(case.untyped(), profile, recipe)?,
            Subject::Nufft { .. } => continue,
        };
        let counts =
            |terms: &Vec<Term>| Vec::from_iter(terms.iter().map(|(weight, count)| json!([weight.name, count])));
        let launches: Vec<_> = launches.iter().map(counts).collect();
        println!(
            "{}",
            json!({"case": case, "label": label, "ms": ms, "bytes_per_ms": bytes_per_ms, "launches": launches})
        );
    }
    Ok(())
}
