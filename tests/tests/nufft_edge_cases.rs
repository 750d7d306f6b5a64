//! Non-uniform FFTs of awkward points and shapes, and the errors for bad input.

use fft_check::{NufftCase, Scatter, in_parallel, random_values};
use fft_tests::{device, gpu_or_skip};
use ptxfft::{Complex32, Complex64, Device, Error, Nufft, Result, Sampling, Units};

#[test]
fn points_on_nodes_at_the_edges_and_many_periods_away() {
    let (device, shapes): (_, [&[usize]; 3]) = (device(), [&[128], &[16, 32], &[8, 8, 8]]);
    let cases = shapes.iter().flat_map(|modes| [1e-5, 1e-11].map(|tolerance| NufftCase::new(modes, 200, tolerance)));
    let cases = cases.flat_map(|case| {
        [(Scatter::Nodes, Units::Radians), (Scatter::Nodes, Units::CyclesPerFov), (Scatter::Far, Units::Radians)]
            .map(|(scatter, units)| NufftCase { scatter, units, ..case.clone() })
    });
    in_parallel(&cases.collect::<Vec<_>>(), |case| case.check(&device).unwrap());
}

#[test]
fn odd_counts_of_modes_and_images_narrower_than_the_kernel() {
    let (device, shapes): (_, [&[usize]; 7]) = (device(), [&[1], &[2], &[3], &[1, 1], &[5, 2], &[1, 7, 1], &[3, 2, 5]]);
    in_parallel(&shapes, |modes| {
        [1e-4, 1e-10].map(|tolerance| NufftCase::new(modes, 90, tolerance).check(&device).unwrap())
    });
    let modes = Nufft::new(&[5], 1).tolerance(1e-10).adjoint(&device, &[0.3], &[Complex64::ONE]).unwrap();
    assert!(modes.iter().zip(-2..=2).all(|(mode, k)| (mode - Complex64::cis(0.3 * f64::from(k))).norm() < 1e-9));
}

#[test]
fn a_bad_coordinate_is_named_and_the_earlier_points_are_kept() -> Result<()> {
    let (device, good) = (device(), random_values::<f32>(6000, 1));
    let plan = Nufft::<f32>::new(&[8, 8], 3000).tolerance(1e-2).plan(&device)?;
    let (mut stream, mut points, mut samples) = (plan.stream()?, plan.points()?, device.zeros(3000)?);
    let image = device.upload(&random_values::<Complex32>(64, 2))?;
    assert_eq!(plan.forward(&mut stream, &points, &image, &mut samples), Err(Error::UnsetPoints));
    plan.set_points(&mut stream, &device.upload(&good)?, &mut points)?;
    plan.forward(&mut stream, &points, &image, &mut samples)?;
    let before = samples.to_vec()?;
    for (at, bad) in [(0, f32::NAN), (2469, f32::INFINITY), (5998, f32::NEG_INFINITY), (777, 1e30)] {
        let mut spoilt = good.clone();
        (spoilt[at], spoilt[5999]) = (bad, bad);
        let error = plan.set_points(&mut stream, &device.upload(&spoilt)?, &mut points).unwrap_err();
        assert!(matches!(error, Error::BadPoint { index, .. } if index == at / 2), "{error}");
    }
    plan.forward(&mut stream, &points, &image, &mut samples)?;
    assert_eq!(samples.to_vec()?, before);
    Ok(())
}

#[test]
fn no_points_and_an_empty_batch() -> Result<()> {
    let (device, nufft, none): (_, _, [f32; 0]) = (device(), Nufft::<f32>::new(&[4, 5], 0), []);
    assert_eq!(nufft.forward(&device, &none, &[Complex32::ONE; 20])?, []);
    let plan = nufft.plan(&device)?;
    let (mut stream, mut points, mut image) = (plan.stream()?, plan.points()?, device.upload(&[Complex32::ONE; 20])?);
    plan.set_points(&mut stream, &device.upload(&none)?, &mut points)?;
    plan.density(&mut stream, &points, 1, &mut device.zeros(0)?)?;
    plan.adjoint(&mut stream, &points, &device.zeros(0)?, &mut image)?;
    assert_eq!(image.to_vec()?, [Complex32::ZERO; 20]);
    let empty = Nufft::<f32>::new(&[4], 1).batch(0);
    assert!(empty.forward(&device, &[1.0], &[])?.is_empty() && empty.adjoint(&device, &[1.0], &[])?.is_empty());
    Ok(())
}

/// The highest mode alone, whose phase is wrong unless the points are folded in more than `f32`.
fn highest_mode(device: &Device, modes: usize) -> Result<()> {
    let (nufft, coordinates) = (Nufft::<f32>::new(&[modes], 50).tolerance(1e-4), random_values::<f64>(50, 1));
    let (plan, mut image, mut samples) = (nufft.plan(device)?, device.zeros(modes)?, device.zeros(50)?);
    let (mut stream, mut points) = (plan.stream()?, plan.points()?);
    image.slice_mut(modes - 1..)?.copy_from(&[Complex32::ONE])?;
    let narrow: Vec<_> = coordinates.iter().map(|&coordinate| 3.0 * coordinate as f32).collect();
    for is_wide in [false, true] {
        match is_wide {
            true => plan.set_points(&mut stream, &device.upload(&coordinates)?, &mut points)?,
            false => plan.set_points(&mut stream, &device.upload(&narrow)?, &mut points)?,
        }
        plan.forward(&mut stream, &points, &image, &mut samples)?;
        for (point, sample) in samples.to_vec()?.iter().enumerate() {
            let coordinate = if is_wide { coordinates[point] } else { narrow[point].into() };
            let exact = Complex64::cis(-coordinate * ((modes - 1) / 2) as f64);
            assert!(
                (Complex64::new(sample.re.into(), sample.im.into()) - exact).norm() < 2e-3,
                "{sample}, not {exact}"
            );
        }
    }
    Ok(())
}

#[test]
fn single_precision_with_very_many_modes() -> Result<()> {
    highest_mode(&device(), 200_000)?;
    gpu_or_skip("10^8 modes").map_or(Ok(()), |gpu| highest_mode(&gpu, 100_000_000))
}

#[test]
fn a_tolerance_out_of_reach_names_one_that_is_not() {
    fn best<T: ptxfft::Float>(nufft: Nufft<T>) -> f64 {
        let Err(Error::Tolerance { best, .. }) = nufft.tolerance(1e-17).blueprint(Device::emulator().profile()) else {
            panic!()
        };
        best.parse().unwrap()
    }
    for modes in [&[300][..], &[20, 20], &[8, 8, 8]] {
        let (single, double) = (best(Nufft::<f32>::new(modes, 200)), best(Nufft::<f64>::new(modes, 200)));
        assert!(single <= 1e-6 && double <= 1e-13, "{single:e} and {double:e}");
        NufftCase { tolerance: single, ..NufftCase::new(modes, 200, 1e-3) }.check(&device()).unwrap();
        NufftCase::new(modes, 200, double).check(&device()).unwrap();
    }
}

#[test]
fn bad_descriptions_are_refused() {
    let nufft = |modes: &[usize], points| Nufft::<f32>::new(modes, points);
    for (nufft, words) in [
        (nufft(&[], 1), "1 to 3 dimensions"),
        (nufft(&[2; 4], 1), "1 to 3 dimensions"),
        (nufft(&[2, 0], 1), "axis 1 has length 0"),
        (nufft(&[2], usize::MAX), "number of points"),
        (nufft(&[usize::MAX; 3], 1), "number of modes"),
        (nufft(&[1 << 20; 3], 1), "number of grid cells"),
        (nufft(&[2], 1).batch(usize::MAX), "the batch"),
        (nufft(&[2], 1).tolerance(f64::NAN), "tolerance is NaN"),
        (nufft(&[2], 1).tolerance(0.0), "between 0 and 1"),
        (nufft(&[2], 1).oversampling(1.0), "from 1.25 to 2"),
    ] {
        let error = nufft.blueprint(Device::emulator().profile()).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn bad_calls_are_refused_before_anything_is_written() -> Result<()> {
    let (device, nufft) = (device(), Nufft::<f32>::new(&[6], 4).tolerance(1e-2));
    let (plan, coiled, other) =
        (nufft.plan(&device)?, nufft.clone().coils(1).plan(&device)?, Nufft::<f32>::new(&[60], 4).plan(&device)?);
    let (mut stream, mut points, image, reals) =
        (plan.stream()?, plan.points()?, device.zeros(6)?, device.zeros::<f32>(4)?);
    let (mut samples, short) = (device.upload(&[Complex32::I; 4])?, reals.slice(1..)?);
    plan.set_points(&mut stream, &reals, &mut points)?;
    for (outcome, words) in [
        (plan.set_points(&mut stream, short, &mut points), "array of points has 3"),
        (plan.forward(&mut stream, &points, image.slice(1..)?, &mut samples), "image has 5"),
        (plan.forward(&mut stream, &points, &image, samples.slice_mut(1..)?), "array of samples has 3"),
        (
            plan.forward(&mut stream, Sampling::new(&points).weights(short), &image, &mut samples),
            "array of weights has 3",
        ),
        (plan.forward(&mut stream, Sampling::new(&points).coils(&image), &image, &mut samples), "made with `coils`"),
        (coiled.forward(&mut stream, &points, &image, &mut samples), "needs the array of sensitivities"),
        (plan.forward(&mut device.stream()?, &points, &image, &mut samples), "workspace has 0"),
        (other.forward(&mut other.stream()?, &points, &image, &mut samples), "was made for 6 modes"),
        (plan.density(&mut stream, &points, 0, &mut device.zeros(4)?), "iterations is 0"),
        (nufft.forward(&device, &[0.0; 5], &[Complex32::ONE; 6]).map(drop), "array of points has 5"),
    ] {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert_eq!(samples.to_vec()?, [Complex32::I; 4]);
    Ok(())
}
