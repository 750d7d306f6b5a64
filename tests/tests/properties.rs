//! Properties of the transform, and agreement with the reference over random shapes, axes, strides and options.

use fft_check::{Case, Kind, in_parallel, random_case, random_values};
use fft_tests::device;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ptxfft::{Complex32, Fft, Norm, fft, ifft, irfft, rfft};
use std::f64::consts::TAU;

fn norm(values: impl IntoIterator<Item = Complex32>) -> f64 {
    values.into_iter().map(|value| f64::from(value.norm_sqr())).sum::<f64>().sqrt()
}

fn is_close(a: &[Complex32], b: &[Complex32]) -> bool {
    a.len() == b.len() && norm(a.iter().zip(b).map(|(a, b)| a - b)) <= 1e-6 * norm(b.iter().copied())
}

fn signal() -> impl Strategy<Value = Vec<Complex32>> {
    (prop_oneof![1..64usize, 64..8192usize], any::<u64>()).prop_map(|(len, seed)| random_values(len, seed))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn round_trip(signal in signal()) {
        let device = device();
        prop_assert!(is_close(&ifft(&device, &fft(&device, &signal)?)?, &signal));
    }

    #[test]
    fn real_round_trip(signal in signal()) {
        let (device, real) = (device(), signal.iter().map(|value| value.re).collect::<Vec<_>>());
        let complex = |values: &[f32]| values.iter().map(Complex32::from).collect::<Vec<_>>();
        prop_assert!(is_close(&complex(&irfft(&device, &rfft(&device, &real)?, real.len())?), &complex(&real)));
    }

    #[test]
    fn linearity(a in signal(), seed: u64, weight in -2.0..2.0f32) {
        let (device, b) = (device(), random_values::<Complex32>(a.len(), seed));
        let mix = |a: &[Complex32], b: &[Complex32]| a.iter().zip(b).map(|(a, b)| a + b * Complex32::new(weight, 1.0)).collect::<Vec<_>>();
        prop_assert!(is_close(&fft(&device, &mix(&a, &b))?, &mix(&fft(&device, &a)?, &fft(&device, &b)?)));
    }

    #[test]
    fn parseval(signal in signal()) {
        let spectrum = Fft::forward(&[signal.len()]).norm(Norm::Ortho).run(&device(), &signal)?;
        prop_assert!((norm(spectrum) / norm(signal) - 1.0).abs() < 1e-6);
    }

    #[test]
    fn a_shift_is_a_phase_ramp(signal in signal(), shift in -9000..9000isize) {
        let (device, n) = (device(), signal.len());
        let shifted = Fft::roll(&[n], &[shift]).run(&device, &signal)?;
        let ramp = |k: usize| Complex32::cis((-TAU * ((k as isize * shift).rem_euclid(n as isize) as f64 / n as f64 - 0.5)) as f32);
        let expected: Vec<_> = fft(&device, &signal)?.iter().enumerate().map(|(k, bin)| -bin * ramp(k)).collect();
        prop_assert!(is_close(&fft(&device, &shifted)?, &expected));
    }

    #[test]
    fn agreement_with_rustfft(len in 1..8192usize, kind in 0..4usize, seed: u32) {
        Case { seed: seed.into(), ..Case::new(Kind::ALL[kind], 2 + 512 / len, &[len]) }.check(&device()).unwrap();
    }

    #[test]
    fn roll_moves_every_element(shape in prop::array::uniform3(1..20usize), shifts in prop::collection::vec(-30..30isize, 1..=3)) {
        let values: Vec<_> = (0..shape.iter().product()).map(|index: usize| index as f64).collect();
        let rolled = Fft::roll(&shape, &shifts).run(&device(), &values)?;
        let shifts = [vec![0; 3 - shifts.len()], shifts].concat();
        for (index, value) in values.into_iter().enumerate() {
            let from = [index / shape[2] / shape[1], index / shape[2] % shape[1], index % shape[2]];
            let to = [0, 1, 2].map(|axis| (from[axis] as isize + shifts[axis]).rem_euclid(shape[axis] as isize) as usize);
            prop_assert_eq!(rolled[(to[0] * shape[1] + to[1]) * shape[2] + to[2]], value);
        }
    }
}

#[test]
fn random_shapes_axes_strides_and_options() {
    let device = device();
    // How many cases have up to how many points. The emulator cannot afford as many large ones.
    let sizes = if device.is_gpu() {
        &[(1200, 6000), (600, 200_000), (300, 2_000_000)][..]
    } else {
        &[(900, 6000), (24, 100_000)]
    };
    let draw = |&(count, points): &(u64, usize)| (0..count).map(move |seed| random_case(seed, points));
    let cases: Vec<_> = sizes.iter().flat_map(draw).collect();
    in_parallel(&cases, |case| case.check(&device).unwrap());
}
