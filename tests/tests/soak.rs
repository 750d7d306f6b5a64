//! Random problems of every product, with both kinds of kernel. `PTXFFT_SOAK=20000` asks for so many, and
//! `PTXFFT_SOAK=5000..20000` leaves out the first 5,000.

use fft_check::{
    Case, ConvCase, Nufft3Case, in_parallel, random_case, random_conv_case, random_model_case, random_nufft_case,
    random_pipeline,
};
use fft_tests::device;
use ptxfft::{ConvPath, Device, Kernels};
use std::sync::atomic::{AtomicU64, Ordering};

/// The other tests have the seeds before this.
const FIRST_SEED: u64 = 1_000_000;

/// A quarter of them compile their own kernels.
fn check(seed: u64, device: &Device) -> Option<String> {
    let size = if !device.is_gpu() { 2000 } else { [3000, 30_000, 300_000][seed as usize % 3] };
    let general = |case: ConvCase| ConvCase {
        kernels: Kernels::General,
        path: case.path.filter(|&path| path != ConvPath::Tensor),
        ..case
    };
    let outcome = match seed % 20 {
        0 => random_case(seed, size).check(device),
        1 => random_model_case(seed, size).check(device),
        2 => random_pipeline(seed, size).check(device),
        3 => random_nufft_case(seed, size / 4).check(device),
        4 if seed % 80 == 4 => Nufft3Case::random(seed, 300).check(device),
        4 => random_conv_case(seed, size).check(device),
        5 | 6 => general(random_conv_case(seed, size)).check(device),
        _ => Case { kernels: Kernels::General, ..random_case(seed, size).plain() }.check(device),
    };
    outcome.err().map(|error| format!("seed {seed}: {error:#}"))
}

#[test]
fn none_is_wrong() {
    let asked = std::env::var("PTXFFT_SOAK").unwrap_or("100".into());
    let [start, end] = <[_; 2]>::from(asked.split_once("..").unwrap_or(("0", &asked)))
        .map(|end| FIRST_SEED + end.parse::<u64>().unwrap());
    let device = device();
    let done = AtomicU64::new(0);
    let outcomes = in_parallel(&Vec::from_iter(start..end), |&seed| {
        let failure = check(seed, &device).inspect(|failure| println!("{failure}"));
        let done = done.fetch_add(1, Ordering::Relaxed) + 1;
        if done.is_multiple_of(500) {
            println!("{done} checked");
        }
        failure
    });
    let failures = Vec::from_iter(outcomes.into_iter().flatten());
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
