//! Non-uniform FFTs against direct sums, and the operators that are built on them.

use fft_check::{NufftCase, NufftOperands, Precision, Sample, Scatter, in_parallel, random_nufft_case, random_values};
use fft_tests::{device, tiny_gpu};
use ptxfft::{Complex, Complex32, Complex64, Device, Float, ModeOrder, Nufft, Sampling, Units};

fn check_all(cases: &[NufftCase], device: &Device) {
    in_parallel(cases, |case| case.check(device).unwrap());
}

fn distance<E: Sample>(found: &[E], wanted: &[E]) -> f64 {
    assert_eq!(found.len(), wanted.len());
    let error: f64 = found.iter().zip(wanted).map(|(a, b)| (a.widen() - b.widen()).norm_sqr()).sum();
    (error / wanted.iter().map(|value| value.widen().norm_sqr()).sum::<f64>()).sqrt()
}

#[test]
fn every_tolerance_in_every_rank() {
    let shapes: [&[usize]; 3] = [&[500], &[30, 21], &[10, 9, 12]];
    let cases =
        shapes.iter().flat_map(|modes| (1..=13).map(|digits| NufftCase::new(modes, 400, 0.1f64.powi(digits) * 1.001)));
    check_all(&cases.collect::<Vec<_>>(), &device());
}

#[test]
fn random_settings() {
    check_all(&(0..40).map(|seed| random_nufft_case(seed, 2000)).collect::<Vec<_>>(), &device());
}

#[test]
fn random_settings_on_a_small_gpu() {
    check_all(
        &(40..52).map(|seed| random_nufft_case(seed, 2000)).collect::<Vec<_>>(),
        &Device::emulator_like(tiny_gpu()),
    );
}

#[test]
fn crowded_bins_and_several_chunks() {
    let crowded =
        |modes: &[usize], batch| NufftCase { scatter: Scatter::Clump, batch, ..NufftCase::new(modes, 5000, 1e-2) };
    check_all(&[crowded(&[3000], 1), crowded(&[40, 40], 7), crowded(&[16, 16, 16], 1)], &device());
    NufftCase { batch: 3, ..NufftCase::new(&[70, 33], 9000, 1e-10) }.check(&device()).unwrap();
    let plan = NufftCase::new(&[20, 20], 100_000, 1e-1).check(&Device::emulator_like(tiny_gpu())).unwrap().plan;
    assert!(plan.contains("in 2 chunks"), "{plan}");
}

#[test]
fn tallies_and_wide_records_take_turns_in_shared_memory() {
    // A GPU this small tallies even so few points.
    NufftCase::new(&[300, 200], 9000, 1e-8).check(&Device::emulator_like(tiny_gpu())).unwrap();
}

#[test]
fn points_can_be_set_again_and_in_either_precision() {
    let (device, nufft) = (device(), Nufft::<f32>::new(&[24, 20], 300).tolerance(1e-4));
    let (plan, image) = (nufft.plan(&device).unwrap(), random_values::<Complex32>(480, 0));
    let (mut stream, mut points, mut samples) =
        (plan.stream().unwrap(), plan.points().unwrap(), device.zeros(300).unwrap());
    for seed in 1..4 {
        let narrow = random_values::<f32>(600, seed);
        let wide: Vec<f64> = narrow.iter().map(|&coordinate| coordinate.into()).collect();
        plan.set_points(&mut stream, &device.upload(&wide).unwrap(), &mut points).unwrap();
        plan.forward(&mut stream, &points, &device.upload(&image).unwrap(), &mut samples).unwrap();
        assert_eq!(samples.to_vec().unwrap(), nufft.forward(&device, &narrow, &image).unwrap());
    }
}

fn toeplitz_agrees<T: Sample + Float>(case: &NufftCase, device: &Device) -> ptxfft::Result<()> {
    let (nufft, operands) = (case.nufft::<T>(), NufftOperands::<T>::random(case, usize::MAX));
    let (plan, coordinates, image) =
        (nufft.plan(device)?, device.upload(&operands.coordinates)?, device.upload(&operands.image)?);
    let (weights, coils) = (device.upload(&operands.weights)?, device.upload(&operands.coils)?);
    let (mut stream, mut points, mut samples) = (plan.stream()?, plan.points()?, device.zeros(operands.samples.len())?);
    let [mut wanted, mut found] =
        [1, 2].map(|seed| device.upload(&random_values::<Complex<T>>(image.len(), seed)).unwrap());
    plan.set_points(&mut stream, &coordinates, &mut points)?;
    let sampling = if case.has_coils { Sampling::new(&points).coils(&coils) } else { Sampling::new(&points) };
    plan.forward(
        &mut stream,
        if case.has_weights { sampling.weights(&weights) } else { sampling },
        &image,
        &mut samples,
    )?;
    plan.adjoint(&mut stream, sampling, &samples, &mut wanted)?;

    let toeplitz = nufft.toeplitz(device, &coordinates, case.has_weights.then_some(&weights))?;
    match case.has_coils {
        true => toeplitz.apply_with_coils(&mut toeplitz.stream()?, &coils, &image, &mut found)?,
        false => toeplitz.apply(&mut toeplitz.stream()?, &image, &mut found)?,
    }
    let error = distance(&found.to_vec()?, &wanted.to_vec()?);
    assert!(error < 4.0 * case.tolerance, "{error:e} for {case:?}");
    Ok(())
}

#[test]
fn the_toeplitz_operator_is_the_adjoint_of_the_forward_at_any_oversampling() {
    let shapes: [&[usize]; 4] = [&[101], &[20, 15], &[1, 64], &[6, 9, 8]];
    let case = |number: usize| NufftCase {
        batch: 1 + number % 3,
        oversampling: Some([1.25, 1.5, 2.0][number / 4]),
        units: [Units::Radians, Units::CyclesPerFov][number / 2 % 2],
        order: [ModeOrder::Centred, ModeOrder::Fft][number / 3 % 2],
        flips_sign: number % 5 < 2,
        has_coils: number % 5 % 2 == 1,
        has_weights: number % 7 < 4,
        ..NufftCase::new(shapes[number % 4], 500, [1e-3, 1e-7][number % 3 % 2])
    };
    let device = device();
    in_parallel(&(0..12).map(case).collect::<Vec<_>>(), |case| match case.precision {
        Precision::F64 => toeplitz_agrees::<f64>(case, &device).unwrap(),
        _ => toeplitz_agrees::<f32>(case, &device).unwrap(),
    });
}

#[test]
fn density_compensation_makes_the_adjoint_undo_the_forward() -> ptxfft::Result<()> {
    // Spokes through the centre, in cycles across the image, and a smooth blob whose spectrum they cover.
    let (side, spokes, readout, device) = (24, 48, 96, device());
    let point = |index: usize| {
        let radius = ((index % readout) as f64 + 0.5) / readout as f64 - 0.5;
        let point = Complex64::from_polar(
            radius * side as f64,
            std::f64::consts::PI * (index / readout) as f64 / spokes as f64,
        );
        [point.re, point.im]
    };
    let blob = |pixel: usize| {
        (-([pixel / side, pixel % side].map(|at| (at as f32 - 11.0).powi(2)).iter().sum::<f32>()) / 8.0).exp()
    };
    let (coordinates, image): (Vec<_>, Vec<Complex32>) =
        ((0..spokes * readout).flat_map(point).collect(), (0..side * side).map(|pixel| blob(pixel).into()).collect());
    let plan =
        Nufft::<f32>::new(&[side, side], spokes * readout).units(Units::CyclesPerFov).tolerance(1e-3).plan(&device)?;
    let (mut stream, mut points, mut back) = (plan.stream()?, plan.points()?, device.zeros(side * side)?);
    let (mut weights, mut samples) =
        (device.upload(&vec![f32::NAN; spokes * readout])?, device.zeros(spokes * readout)?);
    plan.set_points(&mut stream, &device.upload(&coordinates)?, &mut points)?;
    plan.density(&mut stream, &points, 8, &mut weights)?;
    plan.forward(&mut stream, &points, &device.upload(&image)?, &mut samples)?;
    plan.adjoint(&mut stream, Sampling::new(&points).weights(&weights), &samples, &mut back)?;
    let error = distance(&back.to_vec()?, &image);
    assert!(error < 0.05, "{error}");
    Ok(())
}
