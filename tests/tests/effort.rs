//! Measuring effort. It is alone in its process, since it names the tuning file through the environment.

use fft_check::random_values;
use ptxfft::{Complex32, Effort, Fft};

#[test]
fn a_measured_plan_is_right_and_is_measured_once() -> ptxfft::Result<()> {
    let (folder, fft) = (tempfile::tempdir().unwrap(), Fft::<f32, Complex32>::real_forward(&[6, 1200]));
    let (path, signal) = (folder.path().join("deep/tuning.json"), random_values(7200, 1));
    // SAFETY: no other thread is running.
    unsafe { std::env::set_var("PTXFFT_TUNING_FILE", &path) };
    let (device, measured) = (fft_tests::device(), fft.clone().effort(Effort::Measure));
    let estimated = fft.run(&device, &signal)?;
    assert!(!path.exists());
    assert!(measured.run(&device, &signal)?.iter().zip(estimated).all(|(a, b)| (a - b).norm() < 1e-4));
    let written = path.metadata().unwrap().modified().unwrap();
    assert_eq!(measured.plan(&device)?.to_string(), fft.plan(&device)?.to_string());
    assert_eq!(path.metadata().unwrap().modified().unwrap(), written);
    assert_eq!(Fft::<Complex32, _>::forward(&[0, 8]).tune(&device, |_, _| {})?.candidates, 0);
    Ok(())
}
