//! Autotunes many transforms, to judge the cost model's choices or to make the shipped table.

use anyhow::{Context, Result};
use fft_benches::lengths_from_draw;
use fft_check::{Case, Kind, Precision, in_parallel};
use ptxfft::Device;
use ptxfft::tuning::shipped_table;

/// A batch has about this many points.
const POINTS: usize = 1 << 26;

fn batched(kind: Kind, lengths: &[usize]) -> Case {
    Case::new(kind, POINTS.div_ceil(lengths.iter().product()), lengths)
}

/// Batches of lines, squares and cubes whose side is a power of two, and of lines of three times one. Also one
/// large line, square or cube alone.
pub fn common_cases() -> Vec<Case> {
    let powers = (1..=3).flat_map(|rank| (4..=26 / rank).map(move |power| vec![1 << power; rank]));
    let kinds = |lengths: &[usize]| [Kind::Fft, Kind::Rfft, Kind::Irfft].map(|kind| batched(kind, lengths));
    let mut cases: Vec<_> = (2..=20).flat_map(|power| kinds(&[3 << power])).collect();
    for lengths in powers {
        cases.extend(kinds(&lengths).into_iter().chain([batched(Kind::Fft, &lengths).with_precision(Precision::F64)]));
    }
    let large = [(1, 15..=24), (2, 8..=12), (3, 7..=9)];
    for lengths in large.into_iter().flat_map(|(rank, powers)| powers.map(move |power| vec![1 << power; rank])) {
        let alone = [Kind::Fft, Kind::Rfft, Kind::Irfft].map(|kind| Case::new(kind, 1, &lengths));
        cases.extend(alone.into_iter().flat_map(|case| [case.clone(), case.with_precision(Precision::F64)]));
    }
    cases
}

/// Lengths that are not among those, log-uniform from 8 to 2^22. Three quarters have no prime factor above 13.
pub fn random_cases(count: usize, seed: u64) -> Vec<Case> {
    let mut random = fastrand::Rng::with_seed(seed);
    let draw = |number: usize| {
        let len = lengths_from_draw(&mut random, 22, number % 4 != 3).find(|len| len >> len.trailing_zeros() > 3);
        batched(Kind::Fft, len.as_slice())
    };
    (0..count).map(draw).collect()
}

/// Prints a line for each case, and gives the table of the winners.
pub fn tune(device: &Device, cases: &[Case], reach: usize) -> Result<String> {
    let (mut winners, mut logs) = (Vec::new(), 0.0);
    for cases in cases.chunks(50) {
        for (case, trial) in cases.iter().zip(in_parallel(cases, |case| case.fft().trial(device, reach))) {
            let (tuned, winner) = trial?.context("a case is empty")?.run(&|_, _| {})?;
            let [untuned, best] = [tuned.untuned, tuned.best].map(|time| 1e3 * time.as_secs_f64());
            let line = serde_json::json!({
                "kind": format!("{:?} {:?}", case.kind, case.precision), "shape": case.lengths,
                "candidates": tuned.candidates, "untuned_ms": untuned, "best_ms": best,
            });
            println!("{line}");
            winners.extend((untuned > 1.015 * best).then_some(winner));
            logs += (untuned / best).ln();
        }
    }
    eprintln!("untuned over best, in geometric mean: {:.4}", (logs / cases.len() as f64).exp());
    Ok(shipped_table(&winners))
}
