//! The convolution on what models have: any layout, a bias and an activation, lookahead, and packed documents.

use fft_check::{ConvBuffers, ConvCase, Operands, Precision, in_parallel, random_model_case};
use fft_tests::{device, tiny_gpu};
use ptxfft::{Conv, ConvArray, ConvPath, Device, Error, Kernels, Profile};

const PATHS: [ConvPath; 3] = [ConvPath::Direct, ConvPath::Medium, ConvPath::Long];

fn check_all(device: &Device, cases: &[ConvCase]) -> Vec<String> {
    in_parallel(cases, |case| case.check(device).unwrap_or_else(|error| panic!("{error:#}")).plan)
}

fn channels_last(case: ConvCase) -> ConvCase {
    use ConvArray::*;
    let strides = [case.len * case.dim, 1, case.dim];
    ConvCase { strides: [Input, PreGate, PostGate, Output, Gradients].map(|array| (array, strides)).into(), ..case }
}

#[test]
fn random_cases() {
    let device = device();
    let (count, most) = if device.is_gpu() { (60, 30_000) } else { (150, 5000) };
    check_all(&device, &Vec::from_iter((0..count).map(|seed| random_model_case(seed, most))));
}

#[test]
fn many_channels_are_turned_in_batches() {
    let device = Some(device())
        .filter(Device::is_gpu)
        .unwrap_or_else(|| Device::emulator_like(tiny_gpu().with_l2_bytes(16 << 10)));
    let len = if device.is_gpu() { 150_001 } else { 101 };
    let case = |taps, kernels| {
        let case = ConvCase { groups: 128, bias: true, reserves: true, kernels, ..ConvCase::new([2, 256, len, taps]) };
        channels_last(case.with_everything())
    };
    let cases =
        [ConvCase { silu: true, ..case(4, Kernels::Auto) }, case(70, Kernels::Auto), case(70, Kernels::General)];
    for plan in check_all(&device, &cases) {
        assert!(plan.contains("the channels go 64 at a time"), "{plan}");
    }
}

#[test]
fn short_filters_take_channels_last_where_they_are() {
    let device = Some(device()).filter(Device::is_gpu).unwrap_or_else(|| Device::emulator_like(tiny_gpu()));
    let mut cases = Vec::new();
    for (taps, precision, kernels) in [
        (3, Precision::Bf16, Kernels::Auto),
        (4, Precision::F32, Kernels::General),
        (32, Precision::F64, Kernels::Auto),
    ] {
        let case = ConvCase { precision, kernels, backward: true, ..ConvCase::new([9, 37, 500, taps]) };
        let last = channels_last(case.clone().with_everything());
        let only = |arrays: &[ConvArray]| arrays.iter().map(|&array| (array, last.strides[0].1)).collect();
        cases.push(ConvCase { strides: only(&[ConvArray::Input, ConvArray::Gradients]), ..case.clone() });
        cases.push(ConvCase { strides: only(&[ConvArray::Output]), ..case.clone() });
        cases.push(ConvCase {
            backward: false,
            bias: true,
            silu: true,
            strides: only(&[ConvArray::Input, ConvArray::Output]),
            ..case
        });
        cases.push(last);
    }
    for plan in check_all(&device, &cases) {
        assert!(!plan.contains("turned"), "{plan}");
    }
}

#[test]
fn copies_share_their_memory_with_the_results() {
    let case = |path, taps| {
        channels_last(ConvCase { path: Some(path), ..ConvCase::new([2, 6, 3000, taps]).with_everything() })
    };
    let cases = [case(PATHS[0], 50), case(PATHS[1], 200), case(PATHS[2], 3000)];
    check_all(&device(), &cases);
    let workspace =
        |case: &ConvCase| case.conv::<f32>().blueprint(&Profile::for_sm(90).unwrap()).unwrap().workspace_bytes();
    let copies = workspace(&cases[1]) - workspace(&ConvCase { strides: Vec::new(), ..cases[1].clone() });
    assert_eq!(copies, 3 * 4 * 2 * 6 * 3000);
}

#[test]
fn slices_and_repeated_gates_need_no_workspace() {
    for kernels in [Kernels::Specialised, Kernels::General] {
        let conv = Conv::<f32>::new([8, 64, 1000], [64, 4]).pre_gate().post_gate().kernels(kernels);
        let conv = conv.strides(ConvArray::Input, [3 * 64_000, 1000, 1]).strides(ConvArray::PreGate, [0, 1, 0]);
        let conv = conv.strides(ConvArray::PostGate, [1000, 0, 1]);
        assert_eq!(conv.blueprint(&Profile::for_sm(90).unwrap()).unwrap().workspace_bytes(), 0);
    }
}

#[test]
fn every_lookahead_on_every_path() {
    let mut cases = Vec::new();
    for (path, [len, taps]) in PATHS.into_iter().flat_map(|path| [[700, 61], [20, 61]].map(|sizes| (path, sizes))) {
        let case =
            |lookahead| ConvCase { lookahead, path: Some(path), backward: true, ..ConvCase::new([2, 2, len, taps]) };
        cases.extend([1, 30, 60].map(case));
    }
    cases.push(ConvCase { lookahead: 1023, backward: true, ..ConvCase::new([2, 2, 1024, 2047]) });
    let plans = check_all(&device(), &cases);
    assert!(plans[cases.len() - 1].contains("windows of 2048 samples, 1 to a row"), "{plans:?}");
    let conv = Conv::new([1, 1, 3], [1, 3]).lookahead(1);
    assert_eq!(conv.run(&device(), &[1.0f32, 2.0, 3.0], &[1.0, 10.0, 100.0]).unwrap(), [12.0, 123.0, 230.0]);
}

fn packed(path: ConvPath, offsets: &[i32]) -> ConvCase {
    let case = ConvCase::new([1, 2, 6000, 50]).with_everything();
    ConvCase { path: Some(path), offsets: Some(offsets.into()), precision: Precision::F32, bias: true, ..case }
}

#[test]
fn documents_may_be_empty_or_short_or_long() {
    let lists: [&[i32]; 3] = [&[0, 0, 1, 2, 2, 40, 5500, 6000, 6000], &[0, 6000], &[17, 900]];
    check_all(
        &device(),
        &Vec::from_iter(PATHS.into_iter().flat_map(|path| lists.map(|offsets| packed(path, offsets)))),
    );
}

fn results(device: &Device, case: &ConvCase, operands: &Operands<f32>) -> Vec<Vec<f32>> {
    let plan = case.conv().plan(device).unwrap();
    let mut buffers = ConvBuffers::new(device, case, operands).unwrap();
    buffers.run(case, &plan, &mut plan.stream().unwrap(), None).unwrap();
    buffers.results.iter().map(|buffer| buffer.to_vec().unwrap()).collect()
}

#[test]
fn a_nan_stays_in_its_document() {
    let device = device();
    for case in PATHS.map(|path| packed(path, &[0, 100, 103, 6000])) {
        let clean = Operands::<f32>::random(&case, usize::MAX);
        let mut spoilt = Operands(clean.0.clone());
        for operand in [0, 2, 3, 5] {
            spoilt.0[operand][100..103].fill(f32::NAN);
        }
        let [clean, spoilt] = [clean, spoilt].map(|operands| results(&device, &case, &operands));
        for result in [0, 2, 3, 5] {
            let differing = (0..12_000).filter(|&index| clean[result][index] != spoilt[result][index]);
            assert_eq!(Vec::from_iter(differing), [100, 101, 102], "result {result} of {case:?}");
        }
    }
}

/// The emulator fails a call at its first access out of bounds.
#[test]
fn wild_offsets_stay_in_bounds() {
    let device = device();
    let lists: [&[i32]; 3] = [&[6000, 3000, 0], &[-5, i32::MAX, i32::MIN, 7000, 10], &[0, 5999, 1, 5999, 1, 5999]];
    for case in PATHS.into_iter().flat_map(|path| lists.map(|offsets| packed(path, offsets))) {
        assert_eq!(results(&device, &case, &Operands::random(&case, usize::MAX))[5].len(), 12_000);
    }
    let past_the_end = packed(PATHS[1], &[0, 10, 9000]);
    past_the_end.check(&device).unwrap();
}

#[test]
fn other_documents_have_the_same_kernels() {
    let ptx = |len: usize, documents: usize| {
        let conv = Conv::<f32>::new([1, 8, len], [8, 300]).bias().documents(documents).with_backward();
        conv.blueprint(&Profile::for_sm(90).unwrap()).unwrap().ptx().unwrap()
    };
    assert!(ptx(700, 1) == ptx(1_000_003, 977));
}

#[test]
fn bad_descriptions() {
    let conv = Conv::<f32>::new([2, 4, 9], [4, 3]);
    let packed = Conv::<f32>::new([1, 4, 9], [4, 3]).documents(2);
    let error = |conv: Conv<f32>| conv.blueprint(&Profile::for_sm(90).unwrap()).unwrap_err();
    assert!(matches!(error(conv.lookahead(3)), Error::BadSetting { what: "lookahead", .. }));
    assert!(matches!(error(conv.documents(2)), Error::BadSetting { what: "batch", .. }));
    for conv in [
        conv.lookahead(1).skip(),
        conv.lookahead(1).streaming(),
        packed.streaming(),
        packed.kernels(Kernels::Specialised),
    ] {
        assert!(matches!(error(conv), Error::Incompatible { .. }));
    }
    assert!(matches!(error(packed.documents(usize::MAX)), Error::TooLarge { .. }));
    assert!(matches!(error(conv.strides(ConvArray::Output, [36, 0, 1])), Error::OverlappingOutput { axis: 1, .. }));
    assert!(matches!(error(conv.strides(ConvArray::Input, [usize::MAX; 3])), Error::TooLarge { .. }));
    assert!(matches!(error(conv.strides(ConvArray::PreGate, [0; 3])), Error::NotPlanned { option: "pre_gate", .. }));
    assert!(matches!(packed.run(&device(), &[0.0; 36], &[0.0; 12]), Err(Error::Missing { what: "offsets", .. })));
}

#[test]
fn the_ptx_is_right_too() {
    let mut cases = Vec::from_iter((100..112).map(|seed| random_model_case(seed, 2000)));
    let tensor =
        ConvCase { precision: Precision::Bf16, path: Some(ConvPath::Tensor), ..ConvCase::new([2, 2, 1100, 130]) };
    cases.extend([ConvCase { backward: true, ..tensor }, ConvCase::new([1, 3, 1024, 1024])]);
    check_all(&ptxfft::bindings::ptx_emulator(ptxfft::Profile::for_sm(90).unwrap()), &cases);
}
