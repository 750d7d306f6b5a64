//! Transforms too large for a reference, checked by an impulse and a round trip. They need a large GPU.

use fft_check::Sample;
use fft_tests::{gpu_or_skip, skip};
use ptxfft::{Buffer, Complex32, Complex64, Device, Error, Fft, Result};
use std::f64::consts::TAU;

/// Compares stretches from all over `buffer`, the last and the one at `also` included, with `expected`.
fn assert_samples<E: Sample>(buffer: &Buffer<E>, also: usize, tolerance: f64, expected: impl Fn(usize) -> Complex64) {
    for start in (0..=200).map(|step| step * (buffer.len() - 64) / 200).chain([also.min(buffer.len() - 64)]) {
        for (index, value) in (start..).zip(buffer.slice(start..start + 64).unwrap().to_vec().unwrap()) {
            assert!((value.widen() - expected(index)).norm() < tolerance, "element {index} is {}", value.widen());
        }
    }
}

fn coordinates(mut index: usize, shape: &[usize]) -> Vec<usize> {
    let mut coordinates = shape.to_vec();
    coordinates.iter_mut().rev().for_each(|len| (index, *len) = (index / *len, index % *len));
    coordinates
}

/// Transforms an impulse near the end of `batch` items of `lengths`, and back.
fn there_and_back<S: Sample>(
    device: &Device,
    forward: Fft<S, Complex32>,
    inverse: Fft<Complex32, S>,
    shape: &[usize],
    first_axis: usize,
) -> Result<()> {
    let axes: Vec<_> = (first_axis as isize..shape.len() as isize).collect();
    let (forward, inverse) = (forward.axes(&axes), inverse.axes(&axes).lengths(&shape[first_axis..]));
    let (len, bins) = (shape.iter().product::<usize>(), forward.output_shape()?);
    let (mut signal, mut spectrum) = (device.zeros::<S>(len)?, device.zeros(bins.iter().product())?);
    let impulse = len - 1 - shape[first_axis..].iter().product::<usize>() / 311;
    signal.slice_mut(impulse..=impulse)?.copy_from(&[S::narrow(Complex64::ONE)])?;

    let plan = forward.plan(device)?;
    plan.execute(&mut plan.stream()?, &signal, &mut spectrum)?;
    let at = coordinates(impulse, shape);
    assert_samples(&spectrum, 0, 2e-6, |index| {
        let bin = coordinates(index, &bins);
        let turns =
            |axis: usize| (bin[axis] as u128 * at[axis] as u128 % shape[axis] as u128) as f64 / shape[axis] as f64;
        Complex64::from_polar(
            (bin[..first_axis] == at[..first_axis]).into(),
            -TAU * (first_axis..shape.len()).map(turns).sum::<f64>(),
        )
    });

    signal.slice_mut(impulse..impulse + 2)?.copy_from(&[fft_check::poison(); 2])?;
    let plan = inverse.plan(device)?;
    plan.execute(&mut plan.stream()?, &spectrum, &mut signal)?;
    assert_samples(&signal, impulse - 32, 2e-6, |index| f64::from(index == impulse).into());
    Ok(())
}

/// One test, so that the cases do not compete for memory.
#[test]
fn huge_transforms() {
    let Some(device) = gpu_or_skip("huge_transforms") else { return };
    let cases: [(&[usize], usize, bool); 7] = [
        (&[1 << 30], 0, false),
        (&[67_108_859], 0, false),
        (&[1292, 1292, 1292], 0, true),
        (&[1680, 1600, 1600], 0, true),
        (&[9 << 29], 0, true),
        (&[4_400_000, 1000], 1, true),
        (&[70, 1 << 24], 1, true),
    ];
    for (shape, first_axis, is_real) in cases {
        let outcome = if is_real {
            let bins = Fft::<f32, _>::real_forward(shape).output_shape().unwrap();
            there_and_back(&device, Fft::real_forward(shape), Fft::real_inverse(&bins), shape, first_axis)
        } else {
            there_and_back(&device, Fft::forward(shape), Fft::inverse(shape), shape, first_axis)
        };
        match outcome {
            Err(error @ Error::OutOfMemory { .. }) => skip(&format!("huge_transforms {shape:?}"), &error.to_string()),
            outcome => outcome.unwrap(),
        }
    }
}
