//! Convolutions and their gradients against direct sums, on every path.

use fft_check::{ConvBuffers, ConvCase, Operands, Precision, Sample, in_parallel, random_conv_case, random_values};
use fft_tests::{device, tiny_gpu};
use ptxfft::{Conv, ConvInputs, ConvPath, Device, Profile, Scalar, bf16};

const PATHS: [ConvPath; 3] = [ConvPath::Direct, ConvPath::Medium, ConvPath::Long];

fn check_all(device: &Device, cases: &[ConvCase]) -> Vec<String> {
    in_parallel(cases, |case| case.check(device).unwrap_or_else(|error| panic!("{error:#}")).plan)
}

#[test]
fn random_cases() {
    let (device, tiny) = (device(), Device::emulator_like(tiny_gpu()));
    let most = if device.is_gpu() { 3_000_000 } else { 20_000 };
    check_all(&device, &(0..150).map(|seed| random_conv_case(seed, most)).collect::<Vec<_>>());
    if !device.is_gpu() {
        check_all(&tiny, &(150..300).map(|seed| random_conv_case(seed, 50_000)).collect::<Vec<_>>());
    }
}

#[test]
fn every_path_in_every_type() {
    let types = [Precision::F32, Precision::F64, Precision::F16, Precision::Bf16];
    let case = |precision, path| ConvCase {
        precision,
        path: Some(path),
        groups: 2,
        ..ConvCase::new([3, 4, 1009, 61]).with_everything()
    };
    let cases: Vec<_> = types.into_iter().flat_map(|precision| PATHS.map(|path| case(precision, path))).collect();
    for (case, plan) in cases.iter().zip(check_all(&device(), &cases)) {
        assert!(plan.contains(&format!("{} path", case.path.unwrap())), "{plan}");
    }
}

#[test]
fn f32_filters_with_16_bit_signals() {
    let device = device();
    for (path, shape) in
        PATHS.into_iter().flat_map(|path| [[3, 4, 1009, 61], [1, 2, 40, 50]].map(|shape| (path, shape)))
    {
        let case = ConvCase { path: Some(path), groups: 2, ..ConvCase::new(shape).with_everything() };
        ConvCase { precision: Precision::Bf16, ..case.clone() }.check_f32_filters::<bf16>(&device).unwrap();
        ConvCase { precision: Precision::F16, ..case }.check_f32_filters::<ptxfft::f16>(&device).unwrap();
    }
    let refusals = [
        Conv::<f64>::new([1, 1, 9], [1, 3]).f32_filters().blueprint(device.profile()),
        Conv::<bf16>::new([1, 1, 9], [1, 3]).f32_filters().path(ConvPath::Tensor).blueprint(device.profile()),
    ];
    assert!(refusals.into_iter().all(|refusal| refusal.unwrap_err().to_string().contains("`f32_filters`")));
}

#[test]
fn tensor_cores() {
    let shapes =
        [[2, 3, 1, 1], [2, 3, 77, 100], [1, 2, 5000, 16], [3, 2, 1025, 17], [1, 2, 9001, 1024], [2, 2, 2048, 129]];
    let case = |(index, shape)| {
        let case = ConvCase {
            precision: [Precision::F16, Precision::Bf16][index % 2],
            path: Some(ConvPath::Tensor),
            ..ConvCase::new(shape)
        };
        if index % 3 == 0 {
            ConvCase { backward: true, ..case }
        } else {
            ConvCase { groups: 1, ..case.with_everything() }
        }
    };
    let mut cases: Vec<_> = shapes.into_iter().enumerate().map(case).collect();
    cases.push(ConvCase { lookahead: 77, bias: true, silu: true, ..case((0, [2, 2, 4096, 130])) });
    check_all(&device(), &cases);
}

#[test]
fn tensor_cores_are_chosen_only_where_they_round_no_more() {
    let is_chosen =
        |conv: Conv<bf16>, sm: u32| conv.blueprint(&Profile::for_sm(sm).unwrap()).unwrap().path() == ConvPath::Tensor;
    let conv = |taps: usize| Conv::new([16, 768, 4096], [768, taps]);
    assert!(
        is_chosen(conv(128), 90) && is_chosen(conv(128).post_gate(), 90) && is_chosen(conv(128).with_backward(), 90)
    );
    for conv in [conv(32), conv(1024), conv(128).pre_gate(), conv(128).post_gate().with_backward()] {
        assert!(!is_chosen(conv, 90), "{conv:?}");
    }
    assert!(!is_chosen(conv(128), 75));
}

#[test]
fn a_filter_for_one_window_is_transformed_with_it() {
    let device = device();
    let (small, len) =
        if device.is_gpu() { (device.clone(), 1 << 17) } else { (Device::emulator_like(tiny_gpu()), 9000) };
    let case = |dim, len, path| ConvCase {
        path: Some(path),
        backward: false,
        ..ConvCase::new([1, dim, len, len]).with_everything()
    };
    let plans = [
        check_all(&device, &[case(1501, 256, PATHS[1]), case(3, 32768, PATHS[2])]),
        check_all(&small, &[case(12, len, PATHS[2])]),
    ];
    assert!(plans.iter().flatten().all(|plan| plan.contains("filter and forward")), "{plans:#?}");
}

#[test]
fn passes_that_share_a_launch_and_jobs_of_several_turns() {
    let device = Some(device()).filter(Device::is_gpu).unwrap_or_else(|| Device::emulator_like(tiny_gpu()));
    // A GPU's rows must be too long for a cluster.
    let (dim, wide, longer) = if device.is_gpu() { (24, 768, 16) } else { (6, 24, 1) };
    let long = |shape| ConvCase { path: Some(ConvPath::Long), ..ConvCase::new(shape).with_everything() };
    let cases = [
        long([5, dim, 8000 * longer, 8000 * longer]),
        ConvCase { groups: 3, reserves: true, ..long([1, dim, 30_000 * longer + 1, 2000 * longer * longer]) },
        ConvCase::new([19, wide, 700, 300]).with_everything(),
        ConvCase::new([37, wide, 500, 7]).with_everything(),
    ];
    let plans = check_all(&device, &cases);
    assert!(
        plans[..2].iter().all(|plan| plan.matches("pass:").count() == 10 && plan.matches("forward:").count() == 1),
        "{plans:#?}"
    );
    assert!(plans[2].contains("turns"), "{}", plans[2]);
}

#[test]
fn jobs_too_many_for_the_workspace_go_in_pieces() {
    let case = ConvCase { groups: 2, ..ConvCase::new([2, 4, 9000, 6000]).with_everything() };
    let plan = &check_all(&Device::emulator_like(tiny_gpu().with_l2_bytes(64 << 10)), &[case])[0];
    assert!(plan.contains("at a time"), "{plan}");
}

#[test]
fn the_medium_path_reaches_its_limits() {
    let path = |sm: u32, taps: usize| {
        Conv::<f32>::new([8, 768, taps], [768, taps]).blueprint(&Profile::for_sm(sm).unwrap()).unwrap().path()
    };
    assert_eq!(
        [path(90, 4), path(90, 16384), path(80, 8192), path(90, 16385)],
        [PATHS[0], PATHS[1], PATHS[1], PATHS[2]]
    );
    let medium = |shape| ConvCase { path: Some(ConvPath::Medium), backward: true, ..ConvCase::new(shape) };
    check_all(
        &device(),
        &[medium([2, 1, 40_000, 16384]), ConvCase { precision: Precision::F64, ..medium([2, 1, 20_000, 8192]) }],
    );
}

#[test]
fn the_largest_problems_can_be_planned_for_every_gpu() {
    let shapes =
        [[1, 1, 1 << 24, 1 << 24], [3, 5, (1 << 24) + 43, 20_011], [1, 1, 1 << 28, 1 << 28], [64, 4096, 10_007, 3]];
    for (sm, [batch, dim, len, taps]) in [75, 80, 86, 90].into_iter().flat_map(|sm| shapes.map(|shape| (sm, shape))) {
        let blueprint = Conv::<f64>::new([batch, dim, len], [dim, taps])
            .with_backward()
            .blueprint(&Profile::for_sm(sm).unwrap())
            .unwrap();
        assert!(blueprint.workspace_bytes_with_reserve() <= 8 * 8 * batch * dim * len, "{blueprint}");
    }
}

/// Every result of a case, for these operands.
fn results(device: &Device, case: &ConvCase, operands: &Operands<f64>) -> Vec<Vec<f64>> {
    let (plan, mut buffers) = (case.conv().plan(device).unwrap(), ConvBuffers::new(device, case, operands).unwrap());
    let mut reserve = case.reserves.then(|| plan.reserve().unwrap());
    buffers.run(case, &plan, &mut plan.stream().unwrap(), reserve.as_mut()).unwrap();
    buffers.results.iter().map(|buffer| buffer.to_vec().unwrap()).collect()
}

#[test]
fn gradients_match_finite_differences_and_never_vary() {
    let device = device();
    for path in PATHS {
        let case = ConvCase { path: Some(path), groups: 2, ..ConvCase::new([2, 4, 301, 40]).with_everything() };
        let operands = Operands::<f64>::random(&case, usize::MAX);
        let gradients = results(&device, &case, &operands);
        assert!(gradients == results(&device, &ConvCase { reserves: true, ..case.clone() }, &operands));
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        for (argument, gradient) in gradients[..5].iter().enumerate() {
            let direction = random_values::<f64>(gradient.len(), 99);
            let loss = |step: f64| {
                let mut moved = Operands(operands.0.clone());
                moved.0[argument].iter_mut().zip(&direction).for_each(|(value, direction)| *value += step * direction);
                dot(&results(&device, &case, &moved)[5], &operands.0[5])
            };
            let slope = (loss(1e-3) - loss(-1e-3)) / 2e-3;
            assert!((slope - dot(gradient, &direction)).abs() < 1e-8, "{path} path, argument {argument}");
        }
    }
}

fn stream_in_chunks<T: Sample + Scalar>(device: &Device, case: &ConvCase, chunks: &[usize]) {
    let (operands, rows) = (Operands::<T>::random(case, usize::MAX), case.batch * case.dim);
    let (mut history, mut start, mut whole) = (None, 0, vec![fft_check::poison::<T>(); rows * case.len]);
    for &len in chunks {
        let plan = ConvCase { len, ..case.clone() }.conv::<T>().streaming().plan(device).unwrap();
        let piece = |values: &[T]| {
            values.chunks(case.len).flat_map(|row| &row[start..start + len]).copied().collect::<Vec<_>>()
        };
        let [x, weight, pre, post, skip] = [0, 1, 2, 3, 4].map(|number| {
            device
                .upload(&if number % 3 == 1 { operands.0[number].clone() } else { piece(&operands.0[number]) })
                .unwrap()
        });
        let (mut stream, mut reserve, mut y) =
            (plan.stream().unwrap(), plan.reserve().unwrap(), device.zeros(rows * len).unwrap());
        plan.transform_filter(&mut stream, &weight, &mut reserve).unwrap();
        let inputs = ConvInputs::new(&x, &weight).pre_gate(&pre).post_gate(&post).skip(&skip).reserve(&reserve);
        plan.forward_chunk(&mut stream, inputs, &mut y, history.get_or_insert_with(|| plan.history().unwrap()))
            .unwrap();
        for (row, values) in whole.chunks_mut(case.len).zip(y.to_vec().unwrap().chunks(len.max(1))) {
            row[start..start + len].copy_from_slice(values);
        }
        start += len;
    }
    let error = operands.wanted(case, 5, usize::MAX).error(|range| Ok(whole[range].to_vec())).unwrap();
    assert!(error <= case.bound(), "{error:e}: {case:?}");
}

#[test]
fn chunks_of_any_lengths_add_up_to_the_whole() {
    let (device, chunks) = (device(), [700, 1, 1, 0, 37, 1500, 64]);
    let ways = [(1, None), (50, Some(PATHS[0])), (300, Some(PATHS[1])), (1000, Some(PATHS[2])), (3000, None)];
    let case = |taps, path| ConvCase {
        path,
        groups: 2,
        backward: false,
        ..ConvCase::new([2, 4, chunks.iter().sum(), taps]).with_everything()
    };
    in_parallel(&ways, |&(taps, path)| stream_in_chunks::<f32>(&device, &case(taps, path), &chunks));
    for path in [None, Some(ConvPath::Tensor)] {
        stream_in_chunks::<bf16>(&device, &ConvCase { precision: Precision::Bf16, ..case(200, path) }, &chunks);
    }
}
