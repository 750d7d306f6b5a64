//! What the tests share: the choice of device.
//!
//! Tests run on the GPU where there is one and on the emulator otherwise. `PTXFFT_REQUIRE_GPU=1` makes a missing
//! GPU a failure.

use ptxfft::{Device, Profile};
use std::io::Write;

/// The GPU, or else the emulator.
pub fn device() -> Device {
    let device = Some(Device::auto().unwrap()).filter(Device::is_gpu).unwrap_or_else(Device::emulator);
    let is_required = std::env::var("PTXFFT_REQUIRE_GPU").is_ok_and(|value| value == "1");
    assert!(device.is_gpu() || !is_required, "PTXFFT_REQUIRE_GPU=1, but {}", Device::first_gpu().unwrap_err());
    device
}

/// The GPU, for a test that means nothing without one.
pub fn gpu_or_skip(test: &str) -> Option<Device> {
    let gpu = Some(device()).filter(Device::is_gpu);
    if gpu.is_none() {
        skip(test, "there is no GPU");
    }
    gpu
}

/// Says that a test is skipped, past the test runner's capture.
pub fn skip(test: &str, why: &str) {
    std::io::stderr().write_all(format!("SKIPPED {test}: {why}\n").as_bytes()).unwrap();
}

/// Has `ptxas` assemble a module without a word of complaint, or says that it is skipped.
pub fn assemble(ptx: &str, sm: u32, what: &str) {
    static SKIP: std::sync::Once = std::sync::Once::new();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("kernel.ptx"), ptx).unwrap();
    let mut ptxas = std::process::Command::new(std::env::var("PTXAS").unwrap_or("ptxas".into()));
    let Ok(run) = ptxas.current_dir(&folder).args([&format!("-arch=sm_{sm}"), "kernel.ptx"]).output() else {
        assert!(std::env::var_os("CI").is_none(), "CI must have ptxas");
        return SKIP.call_once(|| skip("assembling", "there is no ptxas on the path or in PTXAS"));
    };
    let log = String::from_utf8_lossy(&run.stderr);
    assert!(run.status.success() && log.is_empty(), "sm_{sm}: {log}\n{what}");
}

/// Asserts that two thirds of some printed plans have what their test is about.
pub fn assert_mostly(plans: &[String], what: &str, has: fn(&str) -> bool) {
    let others: Vec<_> = plans.iter().filter(|plan| !has(plan)).collect();
    assert!(others.len() <= plans.len() / 3, "too few plans have {what}: {others:#?}");
}

/// Each compute capability that plans are tested for, in turn.
pub fn generation(number: u64) -> u32 {
    [75, 80, 86, 89, 90, 100, 120][number as usize % 7]
}

/// A GPU so small that transforms of a size that the emulator can afford need every multi-pass mechanism.
pub fn tiny_gpu() -> Profile {
    Profile::for_sm(75).unwrap().with_l2_bytes(2 << 20).with_multiprocessors(1)
}

/// The GPU and a `batch` that fills it, or else an emulator with clusters and a batch that fills that.
pub fn device_for_clusters(batch: usize) -> (Device, usize) {
    let small = Profile::for_sm(90).unwrap().with_l2_bytes(256 << 10).with_multiprocessors(1);
    Some(device()).filter(Device::is_gpu).map_or_else(|| (Device::emulator_like(small), 2), |gpu| (gpu, batch))
}

/// Runs the examples in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/convolution.md")]
struct ConvolutionManual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/nufft.md")]
struct NufftManual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/device-api.md")]
struct DeviceManual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/pipelines.md")]
struct PipelineManual;
