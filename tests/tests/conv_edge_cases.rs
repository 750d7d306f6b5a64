//! Convolutions of awkward input, and the errors for bad input.

use fft_check::{ConvCase, random_values};
use fft_tests::device;
use ptxfft::{Conv, ConvGradients, ConvInputs, ConvPath, Device, Error, Profile, Result, f16};

const PATHS: [ConvPath; 3] = [ConvPath::Direct, ConvPath::Medium, ConvPath::Long];

#[test]
fn taps_beyond_the_signal_do_not_count() {
    let (device, x) = (device(), random_values::<f32>(16, 1));
    let mut weight = random_values::<f32>(128, 2);
    weight[16..].fill(f32::NAN);
    for path in PATHS {
        let run = |taps: usize| Conv::new([1, 1, 16], [1, taps]).path(path).run(&device, &x, &weight[..taps]).unwrap();
        assert_eq!(run(128), run(16));
        ConvCase { path: Some(path), ..ConvCase::new([3, 5, 16, 128]).with_everything() }.check(&device).unwrap();
    }
}

#[test]
fn a_bad_sample_stays_in_its_row_and_on_the_direct_path_in_the_future() {
    let (device, len, at) = (device(), 1009, 4 * 1009 + 500);
    let (x, weight) = (random_values::<f32>(6 * len, 1), random_values::<f32>(3 * 40, 2));
    for (path, bad) in PATHS.into_iter().flat_map(|path| [(path, f32::NAN), (path, 1e10)]) {
        let (conv, mut spoilt) = (Conv::new([2, 3, len], [3, 40]).path(path), x.clone());
        spoilt[at] = bad;
        let (clean, dirty) = (conv.run(&device, &x, &weight).unwrap(), conv.run(&device, &spoilt, &weight).unwrap());
        let reach = if path == ConvPath::Direct { at..at + 40 } else { 4 * len..5 * len };
        assert!(clean[at] != dirty[at]);
        assert!((0..x.len()).all(|index| reach.contains(&index) || clean[index] == dirty[index]), "{path} path, {bad}");
    }
}

#[test]
fn half_precision_sums_may_pass_the_largest_half() {
    let (x, weight) = (vec![f16::from_f32(60_000.0); 512], vec![f16::from_f32(1.0 / 256.0); 256]);
    let y = Conv::new([1, 1, 512], [1, 256]).run(&device(), &x, &weight).unwrap();
    assert!(y[255..] == x[255..]);
}

#[test]
fn arrays_aligned_only_to_a_sample() -> Result<()> {
    let (device, values) = (device(), random_values::<f16>(2001, 1));
    let (conv, buffer, mut y) = (Conv::new([1, 2, 1000], [2, 100]), device.upload(&values)?, device.zeros(2001)?);
    let plan = conv.plan(&device)?;
    plan.forward(&mut plan.stream()?, ConvInputs::new(buffer.slice(1..)?, buffer.slice(3..203)?), y.slice_mut(1..)?)?;
    assert!(y.to_vec()?[1..] == conv.run(&device, &values[1..], &values[3..203])?);
    Ok(())
}

#[test]
fn no_samples_give_no_output_and_gradients_of_zero() -> Result<()> {
    let device = device();
    for shape in [[0, 2, 9], [3, 2, 0]] {
        assert!(Conv::new(shape, [2, 2]).run(&device, &[], &[1.0f32; 4])?.is_empty());
        let plan = Conv::new(shape, [2, 2]).skip().with_backward().plan(&device)?;
        let (empty, ones) = (device.zeros::<f32>(0)?, device.upload(&[1.0; 4])?);
        let (mut dx, mut dweight, mut dskip) = (device.zeros(0)?, device.upload(&[1.0; 4])?, device.upload(&[1.0; 2])?);
        let gradients = ConvGradients::new(&mut dx, &mut dweight).skip(&mut dskip);
        plan.backward(&mut plan.stream()?, ConvInputs::new(&empty, &ones).skip(&ones), &empty, gradients)?;
        assert_eq!([dweight.to_vec()?, dskip.to_vec()?].concat(), [0.0; 6]);
    }
    Ok(())
}

#[test]
fn bad_descriptions() {
    let error = |conv: Conv<f32>| conv.blueprint(&Profile::for_sm(90).unwrap()).unwrap_err();
    assert!(matches!(error(Conv::new([1, 4, 9], [3, 2])), Error::Channels { filters: 3, needed: 4, .. }));
    assert!(matches!(error(Conv::new([1, 4, 9], [2, 2])), Error::Channels { filters: 2, needed: 4, .. }));
    assert!(matches!(error(Conv::new([1, 4, 9], [4, 2]).groups(2)), Error::Channels { filters: 4, needed: 2, .. }));
    assert!(matches!(error(Conv::new([1, 4, 9], [3, 2]).groups(3)), Error::Groups { dim: 4, groups: 3, .. }));
    assert!(matches!(error(Conv::new([1, 4, 9], [0, 2]).groups(0)), Error::Groups { .. }));
    assert_eq!(error(Conv::new([1, 4, 9], [4, 0])), Error::EmptyFilter);
    assert!(matches!(error(Conv::new([usize::MAX, 4, 9], [4, 1])), Error::TooLarge { .. }));
    assert!(matches!(error(Conv::new([1 << 30, 4, 1], [4, 1])), Error::TooLarge { .. }));
    assert!(matches!(error(Conv::new([1, 1, 99], [1, 65]).path(PATHS[0])), Error::TooManyTaps { limit: 64, .. }));
    assert!(matches!(
        error(Conv::new([1, 1, 99_999], [1, 16385]).path(PATHS[1])),
        Error::TooManyTaps { limit: 16384, .. }
    ));
    assert!(matches!(error(Conv::new([1, 1, 9], [1, 2]).streaming().with_backward()), Error::Incompatible { .. }));
    assert!(matches!(
        error(Conv::new([1, 1, 9], [1, 2]).path(ConvPath::Tensor)),
        Error::Incompatible { second: "f32", .. }
    ));
    let old = Conv::<f16>::new([1, 1, 9], [1, 2]).path(ConvPath::Tensor).blueprint(&Profile::for_sm(75).unwrap());
    assert!(matches!(old, Err(Error::Unsupported { least: 80, .. })));
}

#[test]
fn bad_calls_write_nothing() -> Result<()> {
    let (device, conv) = (device(), Conv::<f32>::new([2, 2, 300], [2, 200]));
    let (plan, other) = (conv.plan(&device)?, Conv::<f32>::new([2, 2, 300], [2, 199]).streaming().plan(&device)?);
    let (ones, mut y, mut spare) = (device.upload(&[1.0; 1200])?, device.zeros(1200)?, device.zeros(1200)?);
    let (inputs, mut stream, empty, mut foreign) =
        (ConvInputs::new(&ones, &ones), plan.stream()?, plan.reserve()?, other.reserve()?);
    other.transform_filter(&mut other.stream()?, &ones, &mut foreign)?;

    let mut forward = |inputs: ConvInputs<f32>| plan.forward(&mut stream, inputs, &mut y).unwrap_err();
    assert!(matches!(forward(inputs.reserve(&foreign)), Error::WrongShape { what: "reserve", .. }));
    assert_eq!(forward(inputs.reserve(&empty)), Error::EmptyReserve);
    assert!(matches!(forward(inputs.skip(&ones)), Error::NotPlanned { option: "skip", .. }));
    assert!(matches!(forward(ConvInputs::new(ones.slice(1..)?, &ones)), Error::WrongLength { needed: 1200, .. }));
    if device.is_gpu() {
        assert!(matches!(forward(ConvInputs::new(&ones, &Device::emulator().zeros(400)?)), Error::WrongDevice { .. }));
    }
    assert!(matches!(plan.forward(&mut device.stream()?, inputs, &mut y), Err(Error::WorkspaceTooSmall { .. })));
    let backward = plan.backward(&mut stream, inputs, &ones, ConvGradients::new(&mut y, &mut spare));
    assert!(matches!(backward, Err(Error::NotPlanned { option: "with_backward", .. })));
    assert!(matches!(
        conv.pre_gate().plan(&device)?.forward(&mut stream, inputs, &mut y),
        Err(Error::Missing { what: "pre-gate", .. })
    ));
    let streaming = conv.streaming().plan(&device)?;
    let chunk = streaming.forward_chunk(&mut streaming.stream()?, inputs, &mut y, &mut other.history()?);
    assert!(matches!(chunk, Err(Error::WrongShape { what: "history", .. })));
    assert!(matches!(streaming.forward(&mut stream, inputs, &mut y), Err(Error::Missing { .. })));
    assert!(matches!(conv.run(&device, &[0.0; 1201], &[0.0; 400]), Err(Error::WrongLength { what: "input", .. })));
    assert!(y.to_vec()?.iter().all(|&value| value == 0.0));
    Ok(())
}
