//! Routes that random small problems seldom take: an axis that straddles two passes, and Rader's algorithm.

use fft_check::{Case, Kind, Precision, in_parallel};
use fft_tests::{assert_mostly, device, device_for_clusters};
use ptxfft::{Complex32, Device, Fft, Profile};

/// Whether a printed plan splits an axis and yet has two passes.
fn straddles(plan: &str) -> bool {
    plan.lines().any(|line| line.contains("direct, ") && line.contains(" x "))
        && plan.matches("\n    pass").count() == 2
}

#[test]
fn an_axis_straddles_two_passes() {
    let gpu = Some(device()).filter(Device::is_gpu);
    let scale = if gpu.is_some() { 2 } else { 1 };
    let device = gpu.unwrap_or_else(|| Device::emulator_like(Profile::for_sm(75).unwrap().with_multiprocessors(4)));
    let case = |kind: Kind, lengths: [usize; 3]| Case::new(kind, 1, &lengths.map(|len| len * scale));
    let mut cases = Vec::from(Kind::ALL.map(|kind| case(kind, [20, 120, 150])));
    cases.extend([
        case(Kind::Irfft, [12, 90, 120]).with_precision(Precision::F64),
        case(Kind::Rfft, [10, 144, 135]).with_precision(Precision::Bf16),
        Case { planar: true, centred: [true; 2], ..case(Kind::Ifft, [15, 100, 128]) },
        Case { crop: Some(vec![9 * scale, 77 * scale, 99 * scale]), ..case(Kind::Fft, [16, 96, 100]) },
        Case { axes: vec![3, 2, 1], ..case(Kind::Rfft, [64; 3]) },
    ]);
    assert_mostly(&in_parallel(&cases, |case| case.check(&device).unwrap().plan), "a straddling axis", straddles);
}

#[test]
fn a_transform_in_place_takes_no_copy_to_straddle() {
    let fft = Fft::<Complex32, _>::forward(&[200; 3]).axes(&[0, 1, 2]);
    let profile = Profile::for_sm(90).unwrap();
    assert!(straddles(&fft.blueprint(&profile).unwrap().to_string()));
    assert!(fft.in_place().blueprint(&profile).unwrap().workspace_bytes() < 1 << 20);
}

#[test]
fn primes_that_follow_smooth_numbers() {
    let (device, batch) = device_for_clusters(131);
    let case = |kind: Kind, len: usize| Case::new(kind, batch, &[len]);
    let mut cases = Vec::from([3001, 8191, 2 * 7681, 60 * 257].map(|len| case(Kind::Fft, len)));
    cases.extend(Kind::ALL.map(|kind| case(kind, 15361)));
    cases.extend([
        case(Kind::Ifft, 7681).with_precision(Precision::F64),
        case(Kind::Fft, 12289).with_precision(Precision::Bf16),
        Case { in_place: true, unaligned: true, ..case(Kind::Fft, 12289) },
        Case { planar: true, centred: [true; 2], ..case(Kind::Ifft, 15361) },
        Case { lengths: vec![12289], crop: Some(vec![12000]), ..case(Kind::Fft, 11111) },
        Case { axes: vec![1], lengths: vec![3457], ..Case::new(Kind::Fft, batch, &[3457, 11]) },
    ]);
    let plans = in_parallel(&cases, |case| case.check(&device).unwrap().plan);
    assert_mostly(&plans, "Rader's algorithm", |plan| plan.contains("Rader"));
}
