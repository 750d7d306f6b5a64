//! Linked PTX must compute exactly what the Rust that it came from does.

use super::{emulator::Emulator, link};
use crate::backend::{Backend, Bounds, LoadedKernel};
use crate::cpu::{Cpu, CpuThread, run_grid};
use crate::executable::{Call, Executable};
use crate::loaded::Loaded;
use crate::planner::Kernel;
use crate::{Blueprint, Complex, Conv, ConvGradients, ConvInputs, ConvPath, ConvPlan, Device, Fft, Format};
use crate::{Float, Nufft, NufftPlan, Profile, Result, Sampling, Scalar, bf16, f16};
use fft_common::{Arguments, Program, Region, Storage};
use std::sync::Arc;

struct Emulated(Program, String);

impl LoadedKernel for Emulated {
    unsafe fn launch(&self, blocks: u32, arguments: &Arguments, bounds: &Bounds, _: usize) -> Result<()> {
        let emulator = Emulator::new(&self.1);
        // SAFETY: the caller vouches for the bounds.
        unsafe { run_grid(&self.0, blocks, bounds, &|thread| emulator.run(thread, arguments)) }
    }
}

fn emulated(kernels: &[Kernel]) -> Loaded {
    let emulated = |kernel: &Kernel| {
        let ptx = link(&kernel.program).unwrap();
        assert!(!ptx.contains(".local") && !ptx.contains("call"));
        Box::new(Emulated(*kernel.program, ptx)) as Box<dyn LoadedKernel>
    };
    Loaded(kernels.iter().map(emulated).collect())
}

/// The output's reals, for a fixed random input.
fn run(executable: &Executable, storage: Storage) -> Vec<f64> {
    let (blueprint, mut random) = (&executable.blueprint, fastrand::Rng::with_seed(1));
    let mut draw = || match (storage, random.f64() - 0.5) {
        (Storage::F64, value) => value.to_le_bytes().to_vec(),
        (Storage::F32, value) => (value as f32).to_le_bytes().to_vec(),
        (Storage::F16, value) => f16::from_f64(value).to_le_bytes().to_vec(),
        (Storage::Bf16, value) => bf16::from_f64(value).to_le_bytes().to_vec(),
    };
    let input: Vec<u8> = (0..2 * blueprint.input_len()).flat_map(|_| draw()).collect();
    let half = blueprint.output_len() * storage.bytes() as usize;
    let mut memory =
        [input.len(), 2 * half, blueprint.workspace_bytes() + 128].map(|bytes| vec![0u128; bytes / 16 + 1]);
    bytemuck::cast_slice_mut(&mut memory[0])[..input.len()].copy_from_slice(&input);
    let [from, to, workspace] = memory.each_mut().map(|words| words.as_mut_ptr() as u64);
    let arrays = [[from, from + input.len() as u64 / 2], [to, to + half as u64]];
    // SAFETY: the three vectors are apart, aligned and large enough for any form.
    unsafe {
        executable.run(&Call { arrays, workspace: workspace.next_multiple_of(128), stream: 0, ..Call::default() })
    }
    .unwrap();
    match storage {
        Storage::F64 => bytemuck::cast_slice(&memory[1]).to_vec(),
        Storage::F32 => bytemuck::cast_slice::<_, f32>(&memory[1]).iter().map(|&value| value.into()).collect(),
        Storage::F16 => bytemuck::cast_slice::<_, f16>(&memory[1]).iter().map(|&value| value.into()).collect(),
        Storage::Bf16 => bytemuck::cast_slice::<_, bf16>(&memory[1]).iter().map(|&value| value.into()).collect(),
    }
}

fn agree<I: Format, O: Format>(fft: Fft<I, O>, profile: Profile) -> Arc<Blueprint> {
    let backend: Arc<dyn Backend> = Arc::new(Cpu { profile });
    let mut executable = Executable::new(&backend, Arc::new(fft.blueprint(&profile).unwrap())).unwrap();
    let native = run(&executable, I::STORAGE);
    executable.kernels = emulated(executable.blueprint.kernels());
    assert!(native.iter().any(|&value| value != 0.0));
    assert!(run(&executable, I::STORAGE) == native, "{}", executable.blueprint);
    executable.blueprint
}

fn every_kind<T: Scalar>(shape: &[usize], axes: &[isize], profile: Profile) {
    agree(Fft::<Complex<T>, _>::forward(shape).axes(axes), profile);
    agree(Fft::<T, _>::real_forward(shape).axes(axes), profile);
    let (mut bins, last) = (shape.to_vec(), axes[axes.len() - 1] as usize);
    bins[last] = bins[last] / 2 + 1;
    let lengths: Vec<_> = axes.iter().map(|&axis| shape[axis as usize]).collect();
    agree(Fft::<_, T>::real_inverse(&bins).axes(axes).lengths(&lengths), profile);
}

/// So small that modest sizes need several passes in one launch.
fn tiny() -> Profile {
    Profile::for_sm(75).unwrap().with_l2_bytes(2 << 20).with_multiprocessors(1)
}

#[test]
fn one_pass() {
    for n in [1, 2, 6, 8, 17, 60, 61, 127, 256, 400, 1001, 1023, 1234, 4096] {
        every_kind::<f32>(&[5000 / n + 2, n], &[1], Profile::DEFAULT.with_multiprocessors(1));
    }
    for n in [12, 101, 1000] {
        every_kind::<f64>(&[7, n], &[1], Profile::DEFAULT);
    }
}

#[test]
fn several_axes() {
    every_kind::<f32>(&[3, 20, 32], &[1, 2], Profile::DEFAULT);
    every_kind::<f64>(&[6, 10, 9, 8], &[3, 0, 1], Profile::DEFAULT);
    every_kind::<f32>(&[2, 67, 50], &[2, 1], Profile::DEFAULT);
}

#[test]
fn several_passes() {
    every_kind::<f32>(&[1, 36000], &[1], tiny());
    every_kind::<f64>(&[1, 5003], &[1], tiny());
    for fft in
        [Fft::<Complex<f32>, _>::forward(&[21, 16384]), Fft::inverse(&[21, 16384]).in_place(), Fft::forward(&[9, 5003])]
    {
        let blueprint = agree(fft, tiny());
        assert!(blueprint.pass_count() > blueprint.kernel_count(), "{blueprint}");
    }
}

/// An H100 that a few transforms fill.
fn crowded() -> Profile {
    Profile::DEFAULT.with_l2_bytes(256 << 10).with_multiprocessors(1)
}

#[test]
fn clusters() {
    every_kind::<f32>(&[2, 250, 270], &[1, 2], crowded());
    agree(Fft::<Complex<f32>, _>::forward(&[2, 101 * 211]), crowded());
    let blueprint = agree(Fft::<Complex<f32>, _>::forward(&[2, 200, 200]).axes(&[1, 2]), crowded());
    assert!(blueprint.kernels()[0].program.cluster > 0, "{blueprint}");
    conv_agrees(Conv::new([2, 1, 20000], [1, 20000]).with_backward(), crowded(), |value| value);
}

/// `ptxas` adds these offsets in 64 bits, and the GPU faults where a base has wrapped round.
#[test]
fn reads_from_peers_count_down_from_their_base() {
    let blueprint = Fft::<_, f32>::real_inverse(&[1024, 32769]).blueprint(&Profile::DEFAULT).unwrap();
    let ptx = blueprint.ptx().unwrap().remove(0);
    let reads: Vec<_> = ptx.lines().filter(|line| line.contains("ld.shared::cluster")).collect();
    assert!(!reads.is_empty(), "{blueprint}");
    for read in reads {
        let (base, _) = read.split_once('[').and_then(|(_, address)| address.split_once("+-")).expect(read);
        assert!(ptx.contains(&format!("max.u32 {base},")), "{read}");
    }
}

#[test]
fn older_drivers_get_full_barriers_and_no_newer_instruction() {
    for (shape, clusters) in [([2048, 32768], true), ([65536, 1000], false)] {
        let newer =
            Fft::<Complex<f32>, _>::forward(&shape).blueprint(&Profile::DEFAULT).unwrap().ptx().unwrap().remove(0);
        let older = super::for_older_driver(&newer);
        assert!(newer.contains(".version 8.6") && older.contains(".version 7.8"));
        assert!(["fence", "relaxed", "bulk"].iter().all(|word| !older.contains(word)));
        assert_eq!(older.contains("barrier.cluster.arrive.aligned"), clusters);
    }
}

#[test]
fn layouts_and_storage() {
    for profile in [Profile::DEFAULT, tiny()] {
        every_kind::<f16>(&[9, 90], &[1], profile);
        every_kind::<bf16>(&[9, 90], &[1], profile);
        let shifted = Fft::<Complex<f32>, _>::forward(&[5, 21, 14]).axes(&[1, 2]).ifftshift_input().fftshift_output();
        agree(shifted.clone().input_strides(&[-300, 1, 21]).planar_input().planar_output(), profile);
        agree(shifted.lengths(&[25, 71]).crop(&[20, 33]), profile);
        agree(Fft::<f32, _>::real_forward(&[9, 101]).n(128), profile);
        agree(Fft::<f64, _>::roll(&[9, 10, 11], &[4, -3]), profile);
    }
}

/// Every result of a convolution that has both gates and a skip term, for a fixed random input.
fn convolve<T: Scalar>(plan: &ConvPlan<T>, device: &Device, narrow: fn(f32) -> T) -> Result<Vec<Vec<T>>> {
    let (problem, mut random) = (plan.blueprint().problem, fastrand::Rng::with_seed(1));
    let len = problem.samples().max(problem.groups * problem.kernel_size);
    let mut buffer = |_| device.upload(&(0..len).map(|_| narrow(random.f32() - 0.5)).collect::<Vec<_>>()).unwrap();
    let (x @ [.., dy], mut results) = (&[(); 6].map(&mut buffer), [(); 6].map(&mut buffer));
    let (inputs, mut stream) =
        (ConvInputs::new(&x[0], &x[1]).pre_gate(&x[2]).post_gate(&x[3]).skip(&x[4]), plan.stream()?);
    let [y, dx, dweight, dpre, dpost, dskip] = &mut results;
    if problem.is_streaming {
        let mut history = plan.history()?;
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
    let device = Device::cpu_like(profile);
    let mut plan = conv.pre_gate().post_gate().skip().plan(&device).unwrap();
    let native = convolve(&plan, &device, narrow).unwrap();
    let ready = Arc::get_mut(&mut plan.ready).unwrap();
    ready.kernels =
        ready.blueprint.schedule.sequences.iter().map(|(_, sequence)| emulated(&sequence.kernels)).collect();
    assert!(convolve(&plan, &device, narrow).unwrap() == native, "{plan}");
}

#[test]
fn convolutions() {
    conv_agrees(Conv::new([70, 4, 333], [1, 9]).groups(1).with_backward(), tiny(), |value| value);
    conv_agrees(Conv::new([5, 3, 7], [3, 20]).with_backward(), tiny(), f64::from);
    conv_agrees(Conv::new([7, 6, 1500], [3, 200]).groups(3).with_backward(), tiny(), bf16::from_f32);
    conv_agrees(Conv::new([3, 4, 8000], [4, 8000]).with_backward(), tiny(), |value| value);
    for path in [ConvPath::Direct, ConvPath::Medium, ConvPath::Long, ConvPath::Tensor] {
        conv_agrees(Conv::new([2, 3, 1100], [3, 60]).streaming().path(path), Profile::DEFAULT, f16::from_f32);
    }
}

/// Both directions with coils and weights, and the density, for a fixed random input.
fn grid<T: Float>(plan: &NufftPlan<T>, device: &Device) -> Result<Vec<Vec<T>>> {
    let (problem, mut random) = (&plan.blueprint().problem, fastrand::Rng::with_seed(1));
    let len = 4 * problem.batch * problem.points.max(problem.pixels());
    let mut buffer =
        |_| device.upload(&(0..len).map(|_| T::from(9.0 * random.f32().powi(4))).collect::<Vec<_>>()).unwrap();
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
fn nufft_agrees<T: Float + Into<f64>>(nufft: Nufft<T>, rounding: f64) {
    let device = Device::cpu_like(tiny());
    let mut plan = nufft.oversampling(2.0).plan(&device).unwrap();
    let native = grid(&plan, &device).unwrap();
    let ready = Arc::get_mut(&mut plan.ready).unwrap();
    let schedule = &ready.blueprint.schedule;
    ready.sorts = schedule.sorts.each_ref().map(|sort| sort.each_ref().map(|kernels| emulated(kernels).into()));
    (ready.spread, ready.interpolate) = (emulated(&schedule.spread), emulated(&schedule.interpolate));
    ready.density = emulated(&schedule.density).into();
    ready.transforms.iter_mut().for_each(|transform| transform.kernels = emulated(transform.blueprint.kernels()));
    for (number, (linked, native)) in grid(&plan, &device).unwrap().iter().zip(native).enumerate() {
        let largest = native.iter().fold(0.0, |largest, &value| value.into().abs().max(largest));
        for (a, b) in linked.iter().zip(native).map(|(&a, b)| (a.into(), b.into())) {
            assert!((a - b).abs() < rounding * largest, "result {number} has {a}, not {b}, in {plan}");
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

#[test]
fn transforms_for_users_kernels() {
    use crate::catalogue::{Kind, Precision, Query, RealLayout, RealMode, SharedLayout};
    let queries = [10, 96, 134].map(|size| Query::new(size, 90)).into_iter().flat_map(|query| {
        let (real, packed) = ([Kind::R2c, Kind::C2r].map(|kind| query.kind(kind)), RealLayout::Packed);
        let folded = real.map(|query| query.real_mode(RealMode::Folded).shared_layout(SharedLayout::SwizzledSplit));
        [
            query.precision(Precision::F64),
            real[1],
            real[0].real_layout(packed),
            folded[0],
            folded[1].real_layout(packed),
        ]
    });
    for entry in queries.flat_map(|query| query.all_implementations()).step_by(3) {
        let ((program, tables), mut random) = (entry.design.lower(), fastrand::Rng::with_seed(1));
        let (ptx, tables) = (link(&program).unwrap(), tables.compute(program.real_bytes).unwrap());
        let tables: Vec<u128> = bytemuck::pod_collect_to_vec(&tables);
        let input: Vec<f32> = (0..512 * program.threads).map(|_| random.f32() + 1.0).collect();
        let results = [None, Some(Emulator::new(&ptx))].map(|emulator| {
            let (mut values, mut bounds) = (bytemuck::pod_collect_to_vec::<_, u128>(&input), Bounds::default());
            bounds[Region::Output as usize] = (values.as_mut_ptr() as u64, 16 * values.len() as u64);
            bounds[Region::Table as usize] = (tables.as_ptr() as u64, 16 * tables.len() as u64);
            let kernel = |thread: &CpuThread| {
                let mut arguments =
                    Arguments { addresses: bounds.map(|region| region.0), ..bytemuck::Zeroable::zeroed() };
                arguments.addresses[Region::Output as usize] += 2048 * u64::from(thread.index);
                arguments.addresses[Region::Input as usize] = arguments.addresses[Region::Output as usize];
                match &emulator {
                    Some(emulator) => emulator.run(thread, &arguments),
                    None => crate::cpu::run(thread, &program, &arguments),
                }
            };
            // SAFETY: the bounds are those of two live vectors.
            unsafe { run_grid(&program, 1, &bounds, &kernel) }.unwrap();
            // Zeros may differ in their sign.
            bytemuck::cast_slice::<_, u32>(&values)
                .iter()
                .map(|&word| if word << 1 == 0 { 0 } else { word })
                .collect::<Vec<_>>()
        });
        assert!(results[0] == results[1] && results[0] != bytemuck::cast_slice::<_, u32>(&input), "{entry:?}");
    }
}
