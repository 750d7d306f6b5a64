//! Small cases of every family of kernel, for `scripts/sanitize`. They run one at a time, as its tools need.

use fft_check::{
    Case, ConvCase, Kind, Nufft3Case, NufftCase, PipelineCase, Precision, Scatter, Spectra, Work, random_pipeline,
    random_values,
};
use fft_tests::gpu_or_skip;
use ptxfft::{Complex64, ConvArray, ConvDecoder, ConvPath, Device, Kernels, Nufft, Padding, Result, Solving};

/// Whether some launch of a printed plan has several passes and no clusters.
fn has_tickets(plan: &str) -> bool {
    let lines: Vec<_> = plan.lines().collect();
    lines.windows(3).any(|lines| lines[0].ends_with("shared") && lines[2].starts_with("    pass"))
}

/// The cases were chosen for an H100 or an H200, so other GPUs' plans may lack a family.
fn assert_covered(device: &Device, plans: &str, words: &[&str]) {
    if ["H100", "H200"].iter().any(|name| device.name().contains(name)) {
        assert!(has_tickets(plans) && words.iter().all(|words| plans.contains(words)), "{plans}");
    }
}

#[test]
fn transforms() {
    let Some(device) = gpu_or_skip("transforms") else { return };
    let shapes = [
        (300, &[17][..]),
        (9, &[1000]),
        (5, &[1009]),
        (3, &[16384]),
        (7, &[30, 50]),
        (3, &[65536]),
        (5, &[250, 270]),
        (3, &[2 * 89 * 257]),
        (1, &[65537]),
    ];
    let cases_of = |kind: Kind| shapes.map(|(batch, lengths)| Case::new(kind, batch, lengths));
    let mut cases = [Kind::Fft, Kind::Rfft, Kind::Irfft].map(cases_of).concat();
    cases.extend(cases.clone().into_iter().map(|case| Case { kernels: Kernels::General, ..case }));
    cases.extend([
        Case::new(Kind::Fft, 9, &[1 << 18]),
        Case { in_place: true, ..Case::new(Kind::Fft, 9, &[1 << 18]) },
        Case::new(Kind::Fft, 3, &[19683]).with_precision(Precision::F64),
        Case::new(Kind::Rfft, 5, &[1023]).with_precision(Precision::Bf16),
        Case { planar: true, centred: [true; 2], ..Case::new(Kind::Ifft, 5, &[360]) },
        Case { axes: vec![1], lengths: vec![256], ..Case::new(Kind::Fft, 2, &[256, 27]) },
        Case::new(Kind::Fft, 67, &[3 * 5881]),
        Case::new(Kind::Rfft, 1, &[40, 200, 200]),
        Case::new(Kind::Irfft, 1, &[40, 200, 200]),
    ]);
    let plans: String = cases.iter().map(|case| case.check(&device).unwrap().plan + "\n").collect();
    assert_covered(&device, &plans, &["Bluestein", "at half length", "kernel 2", "Rader", "in clusters of 16"]);
}

#[test]
fn pipelines() {
    let Some(device) = gpu_or_skip("pipelines") else { return };
    let plans: String = (0..18).map(|seed| random_pipeline(seed, 100_000).check(&device).unwrap().plan).collect();
    assert!(plans.contains("on chip"), "{plans}");
    let result = Spectra::Gradient { is_rooted: true };
    let work = Work::Stft { frame: 400, hop: 160, margin: 200, padding: Padding::Reflect, result };
    PipelineCase::new(work, &[3, 16_000]).check(&device).unwrap();
}

#[test]
fn convolutions() {
    let Some(device) = gpu_or_skip("convolutions") else { return };
    let case = |path: ConvPath, shape| ConvCase { path: Some(path), ..ConvCase::new(shape).with_everything() };
    let channels_last = || vec![(ConvArray::Input, [20_000, 1, 40]), (ConvArray::Gradients, [20_000, 1, 40])];
    let cases = [
        case(ConvPath::Direct, [3, 4, 1009, 7]),
        ConvCase { precision: Precision::Bf16, backward: false, ..case(ConvPath::Tensor, [2, 2, 2048, 129]) },
        ConvCase {
            precision: Precision::Bf16,
            backward: true,
            path: Some(ConvPath::Tensor),
            ..ConvCase::new([2, 2, 2048, 129])
        },
        case(ConvPath::Medium, [3, 4, 3000, 61]),
        ConvCase { backward: true, strides: channels_last(), ..ConvCase::new([3, 40, 500, 4]) },
        ConvCase { bias: true, silu: true, strides: channels_last(), ..case(ConvPath::Medium, [3, 40, 500, 61]) },
        ConvCase { offsets: Some(vec![0, 1, 1, 700, 3000]), ..case(ConvPath::Medium, [1, 4, 3000, 61]) },
        ConvCase { kernels: Kernels::General, ..case(ConvPath::Direct, [3, 4, 1009, 7]) },
        ConvCase { kernels: Kernels::General, ..case(ConvPath::Medium, [3, 4, 3000, 61]) },
        case(ConvPath::Long, [2, 4, 32768, 32768]),
        case(ConvPath::Long, [1, 7, 1 << 18, 1 << 18]),
        ConvCase { backward: false, ..case(ConvPath::Long, [1, 7, 1 << 18, 1 << 18]) },
    ];
    let plans: String = cases.iter().map(|case| case.check(&device).unwrap().plan + "\n").collect();
    assert_covered(
        &device,
        &plans,
        &["direct sums", "tensor cores", "sums of rows", "in clusters", "turned", "filter and forward"],
    );
}

#[test]
fn non_uniform_transforms() {
    let Some(device) = gpu_or_skip("non_uniform_transforms") else { return };
    let cases = [
        NufftCase { scatter: Scatter::Clump, ..NufftCase::new(&[3000], 5000, 1e-2) },
        NufftCase { batch: 7, has_coils: true, has_weights: true, ..NufftCase::new(&[40, 40], 5000, 1e-5) },
        NufftCase::new(&[16, 16, 16], 2000, 1e-9),
        // Enough points for blocks to tally them.
        NufftCase::new(&[64, 64], 110_000, 1e-2),
        NufftCase::new(&[64, 64], 110_000, 1e-7),
        // Dense enough for panes.
        NufftCase::new(&[24, 24, 24], 60_000, 1e-5),
        // Crowded tasks, and busy bins.
        NufftCase { scatter: Scatter::Clump, ..NufftCase::new(&[16, 16, 16], 20_000, 1e-6) },
        NufftCase { batch: 7, scatter: Scatter::Clump, ..NufftCase::new(&[40, 40], 9000, 1e-6) },
    ];
    let mut plans: String = cases.iter().map(|case| case.check(&device).unwrap().plan).collect();
    plans.extend((0..3).map(|seed| Nufft3Case::random(seed, 300).check(&device).unwrap().plan));
    assert!(device.profile().sm() != 90 || plans.contains("by panes"), "{plans}");
}

#[test]
fn conjugate_gradients() -> Result<()> {
    let Some(device) = gpu_or_skip("conjugate_gradients") else { return Ok(()) };
    let points = device.upload(&Vec::from_iter(random_values::<f64>(800, 1).into_iter().map(|place| 3.1 * place)))?;
    let normal = Nufft::<f64>::new(&[6, 5], 400).tolerance(1e-9).toeplitz(&device, &points, None)?;
    let image = random_values::<Complex64>(30, 2);
    let (mut stream, mut blurred, mut solved) = (normal.stream()?, device.zeros(30)?, device.zeros(30)?);
    normal.apply(&mut stream, &device.upload(&image)?, &mut blurred)?;
    normal.solve(&mut stream, Solving::new(30), &blurred, &mut solved)?;
    assert!(solved.to_vec()?.iter().zip(&image).all(|(found, wanted)| (found - wanted).norm() < 1e-6));
    Ok(())
}

#[test]
fn decoding() -> Result<()> {
    let Some(device) = gpu_or_skip("decoding") else { return Ok(()) };
    let mut stream = device.stream()?;
    let mut decoder = ConvDecoder::<f32>::new(&device, &mut stream, 2, [3, 300], &device.upload(&[1.0f32; 900])?)?;
    let (ones, mut sums) = (device.upload(&[1.0; 6])?, device.zeros(6)?);
    (0..140).try_for_each(|_| decoder.step(&mut stream, &ones, &mut sums))?;
    assert!(sums.to_vec()?.iter().all(|sum| (sum - 140.0).abs() < 1e-3));
    Ok(())
}
