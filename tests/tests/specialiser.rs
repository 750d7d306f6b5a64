//! Specialised PTX must compute exactly what the Rust that it came from does.

use fft_check::{Sample, random_values};
use fft_tests::tiny_gpu;
use ptxfft::bindings::ptx_emulator;
use ptxfft::{Blueprint, Result, Sampling, Scalar, bf16, f16};
use ptxfft::{
    Complex, Conv, ConvGradients, ConvInputs, ConvPath, Device, Fft, Float, Format, Kernels, Nufft, Profile, RawCall,
};

/// The reals that any array of a convolution or a non-uniform FFT here needs.
const LARGEST_ARRAY: usize = 100_000;

fn h100() -> Profile {
    Profile::for_sm(90).unwrap()
}

/// What `work` gives from the kernels' Rust, and from their PTX.
fn both_ways<R>(profile: Profile, work: impl Fn(&Device) -> Result<R>) -> [R; 2] {
    [Device::emulator_like(profile), ptx_emulator(profile)].map(|device| work(&device).unwrap())
}

fn agree<I: Format<Scalar: Sample>, O: Format>(fft: Fft<I, O>, profile: Profile) -> Blueprint {
    let [native, specialised] = both_ways(profile, |device| {
        let plan = fft.plan(device)?;
        // There is room for any form.
        let input = device.upload(&random_values::<I::Scalar>(2 * plan.input_len(), 1))?;
        let output = device.zeros::<I::Scalar>(2 * plan.output_len())?;
        let workspace = device.zeros::<f32>(plan.workspace_bytes().div_ceil(4))?;
        let call = RawCall::new(input.address(), output.address())
            .input_imaginary(input.address() + (plan.input_len() * size_of::<I::Scalar>()) as u64)
            .output_imaginary(output.address() + (plan.output_len() * size_of::<I::Scalar>()) as u64);
        // SAFETY: the three buffers are apart, aligned and large enough.
        unsafe { plan.execute_raw(&call.workspace(workspace.address(), plan.workspace_bytes()))? };
        Ok(Vec::from_iter(output.to_vec()?.into_iter().map(Sample::widen)))
    });
    let blueprint = fft.blueprint(&profile).unwrap();
    assert!(native.iter().any(|value| value.re != 0.0) && specialised == native, "{blueprint}");
    assert!(blueprint.ptx().unwrap().iter().all(|ptx| !ptx.contains(".local") && !ptx.contains("call")));
    blueprint
}

fn every_kind<T: Scalar + Sample>(shape: &[usize], axes: &[isize], profile: Profile) {
    agree(Fft::<Complex<T>, _>::forward(shape).axes(axes), profile);
    agree(Fft::<T, _>::real_forward(shape).axes(axes), profile);
    let (mut bins, last) = (shape.to_vec(), axes[axes.len() - 1] as usize);
    bins[last] = bins[last] / 2 + 1;
    let lengths: Vec<_> = axes.iter().map(|&axis| shape[axis as usize]).collect();
    agree(Fft::<_, T>::real_inverse(&bins).axes(axes).lengths(&lengths), profile);
}

#[test]
fn one_pass() {
    for n in [1, 2, 6, 8, 17, 60, 61, 127, 256, 400, 1001, 1023, 1234, 4096] {
        every_kind::<f32>(&[5000 / n + 2, n], &[1], h100().with_multiprocessors(1));
    }
    for n in [12, 101, 1000] {
        every_kind::<f64>(&[7, n], &[1], h100());
    }
}

#[test]
fn several_axes() {
    every_kind::<f32>(&[3, 20, 32], &[1, 2], h100());
    every_kind::<f64>(&[6, 10, 9, 8], &[3, 0, 1], h100());
    every_kind::<f32>(&[2, 67, 50], &[2, 1], h100());
}

#[test]
fn several_passes() {
    every_kind::<f32>(&[1, 36000], &[1], tiny_gpu());
    every_kind::<f64>(&[1, 5003], &[1], tiny_gpu());
    for fft in
        [Fft::<Complex<f32>, _>::forward(&[21, 16384]), Fft::inverse(&[21, 16384]).in_place(), Fft::forward(&[9, 5003])]
    {
        let blueprint = agree(fft, tiny_gpu());
        assert!(blueprint.pass_count() > blueprint.kernel_count(), "{blueprint}");
    }
}

/// An H100 that a few transforms fill.
fn crowded() -> Profile {
    h100().with_l2_bytes(256 << 10).with_multiprocessors(1)
}

#[test]
fn clusters() {
    every_kind::<f32>(&[2, 250, 270], &[1, 2], crowded());
    agree(Fft::<Complex<f32>, _>::forward(&[2, 101 * 211]), crowded());
    let blueprint = agree(Fft::<Complex<f32>, _>::forward(&[2, 200, 200]).axes(&[1, 2]), crowded());
    assert!(blueprint.to_string().contains("in clusters"), "{blueprint}");
    conv_agrees(Conv::new([2, 1, 20000], [1, 20000]).with_backward(), crowded(), |value| value);
}

/// `ptxas` adds these offsets in 64 bits, and the GPU faults where a base has wrapped round.
#[test]
fn reads_from_peers_count_down_from_their_base() {
    let blueprint = Fft::<_, f32>::real_inverse(&[1024, 32769]).blueprint(&h100()).unwrap();
    let ptx = blueprint.ptx().unwrap().remove(0);
    let reads: Vec<_> = ptx.lines().filter(|line| line.contains("ld.shared::cluster")).collect();
    assert!(!reads.is_empty(), "{blueprint}");
    for read in reads {
        let (base, _) = read.split_once('[').and_then(|(_, address)| address.split_once("+-")).expect(read);
        assert!(ptx.contains(&format!("max.u32 {base},")), "{read}");
    }
}

#[test]
fn layouts_and_storage() {
    for profile in [h100(), tiny_gpu()] {
        every_kind::<f16>(&[9, 90], &[1], profile);
        every_kind::<bf16>(&[9, 90], &[1], profile);
        let shifted = Fft::<Complex<f32>, _>::forward(&[5, 21, 14]).axes(&[1, 2]).ifftshift_input().fftshift_output();
        agree(shifted.clone().input_strides(&[-300, 1, 21]).planar_input().planar_output(), profile);
        agree(shifted.lengths(&[25, 71]).crop(&[20, 33]), profile);
        agree(Fft::<f32, _>::real_forward(&[9, 101]).n(128), profile);
        agree(Fft::<f64, _>::roll(&[9, 10, 11], &[4, -3]), profile);
    }
}

#[test]
fn the_general_kernel() {
    for shape in
        [[9, 1], [40, 19 * 17], [7, 16 * 15], [3, 14 * 13 * 12], [3, 11 * 10 * 9], [50, 8], [5, 202], [2, 40_000]]
    {
        agree(Fft::<Complex<f32>, _>::inverse(&shape).kernels(Kernels::General), tiny_gpu());
        agree(Fft::<f64, _>::real_forward(&shape).kernels(Kernels::General), tiny_gpu());
    }
    let inverse = Fft::<_, f32>::real_inverse(&[2, 3, 7, 2, 5, 6]).axes(&[4, 0, 2]).kernels(Kernels::General);
    agree(inverse.clone().input_strides(&[-1, 2, 7, 50, 101, 600]), h100());
    agree(inverse.lengths(&[4, 3, 13]), h100());
}

/// Every result of a convolution that has both gates and a skip term, for a fixed random input.
fn convolve<T: Scalar>(conv: Conv<T>, device: &Device, narrow: fn(f32) -> T) -> Result<Vec<Vec<T>>> {
    let plan = conv.pre_gate().post_gate().skip().plan(device)?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut buffer =
        |_| device.upload(&(0..LARGEST_ARRAY).map(|_| narrow(random.f32() - 0.5)).collect::<Vec<_>>()).unwrap();
    let (x @ [.., dy], mut results) = (&[(); 6].map(&mut buffer), [(); 6].map(&mut buffer));
    let (inputs, mut stream) =
        (ConvInputs::new(&x[0], &x[1]).pre_gate(&x[2]).post_gate(&x[3]).skip(&x[4]), plan.stream()?);
    let [y, dx, dweight, dpre, dpost, dskip] = &mut results;
    if let Ok(mut history) = plan.history() {
        plan.forward_chunk(&mut stream, inputs, y, &mut history)?;
        plan.forward_chunk(&mut stream, inputs, dx, &mut history)?;
    } else {
        plan.forward(&mut stream, inputs, y)?;
        plan.backward(
            &mut stream,
            inputs,
            dy,
            ConvGradients::new(dx, dweight).pre_gate(dpre).post_gate(dpost).skip(dskip),
        )?;
    }
    results.iter().map(|result| result.to_vec()).collect()
}

fn conv_agrees<T: Scalar + PartialEq>(conv: Conv<T>, profile: Profile, narrow: fn(f32) -> T) {
    let [native, specialised] = both_ways(profile, |device| convolve(conv, device, narrow));
    assert!(specialised == native, "{}", conv.blueprint(&profile).unwrap());
}

#[test]
fn convolutions() {
    conv_agrees(Conv::new([70, 4, 333], [1, 9]).groups(1).with_backward(), tiny_gpu(), |value| value);
    conv_agrees(Conv::new([5, 3, 7], [3, 20]).with_backward(), tiny_gpu(), f64::from);
    conv_agrees(Conv::new([7, 6, 1500], [3, 200]).groups(3).with_backward(), tiny_gpu(), bf16::from_f32);
    conv_agrees(Conv::new([3, 4, 8000], [4, 8000]).with_backward(), tiny_gpu(), |value| value);
    for (x, weight) in [([70, 4, 333], [4, 9]), ([7, 6, 1500], [6, 200])] {
        conv_agrees(Conv::new(x, weight).with_backward().kernels(Kernels::General), tiny_gpu(), |value| value);
    }
    for path in [ConvPath::Direct, ConvPath::Medium, ConvPath::Long, ConvPath::Tensor] {
        conv_agrees(Conv::new([2, 3, 1100], [3, 60]).streaming().path(path), h100(), f16::from_f32);
    }
}

/// Both directions with coils and weights, and the density, for a fixed random input.
fn grid<T: Float>(nufft: &Nufft<T>, device: &Device) -> Result<Vec<Vec<T>>> {
    let plan = nufft.plan(device)?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut buffer = |_| {
        device.upload(&(0..LARGEST_ARRAY).map(|_| T::from(9.0 * random.f32().powi(4))).collect::<Vec<_>>()).unwrap()
    };
    let ([coordinates, weights, values], mut results) = ([(); 3].map(&mut buffer), [(); 3].map(&mut buffer));
    let (mut stream, mut points, values) = (plan.stream()?, plan.points()?, values.slice(..)?.cast());
    plan.set_points(&mut stream, &coordinates, &mut points)?;
    let sampling = Sampling::new(&points).weights(&weights).coils(values);
    plan.forward(&mut stream, sampling, values, results[0].slice_mut(..)?.cast())?;
    plan.adjoint(&mut stream, sampling, values, results[1].slice_mut(..)?.cast())?;
    plan.density(&mut stream, &points, 2, &mut results[2])?;
    results.iter().map(|result| result.to_vec()).collect()
}

/// Sums are in an order that varies, so they agree only to `rounding`.
fn nufft_agrees<T: Float + Into<f64> + std::fmt::Debug>(nufft: Nufft<T>, rounding: f64) {
    let nufft = nufft.oversampling(2.0);
    let [native, specialised] = both_ways(tiny_gpu(), |device| grid(&nufft, device));
    for (number, (found, native)) in specialised.iter().zip(native).enumerate() {
        let largest = native.iter().fold(0.0, |largest, &value| value.into().abs().max(largest));
        for (a, b) in found.iter().zip(native).map(|(&a, b)| (a.into(), b.into())) {
            assert!((a - b).abs() < rounding * largest, "result {number} has {a}, not {b}, in {nufft:?}");
        }
    }
}

#[test]
fn non_uniform_transforms() {
    nufft_agrees(Nufft::<f32>::new(&[700], 5000).coils(1).tolerance(1e-4), 1e-5);
    // These points crowd, and make a bin busy.
    nufft_agrees(Nufft::<f32>::new(&[50], 20_000).coils(1).tolerance(1e-6), 1e-5);
    nufft_agrees(Nufft::<f32>::new(&[21, 30], 500).coils(6).tolerance(1e-3), 1e-5);
    nufft_agrees(Nufft::<f32>::new(&[9, 8, 10], 200).coils(3).tolerance(1e-2), 1e-5);
    nufft_agrees(Nufft::<f64>::new(&[12, 17], 300).coils(1).tolerance(1e-11), 1e-13);
    nufft_agrees(Nufft::<f64>::new(&[6, 7, 8], 100).coils(1).tolerance(1e-6), 1e-13);
}
