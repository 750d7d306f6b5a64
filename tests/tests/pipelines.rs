//! The fused pipelines: every way in which their links meet, and their typed plans.

use fft_check::{PipelineCase, Spectra, Work, in_parallel, random_pipeline, random_values};
use fft_tests::{assemble, device, tiny_gpu};
use ptxfft::bindings::ptx_emulator;
use ptxfft::{
    Complex32, Convolution, ConvolutionMode, Dct, Device, Error, Fft, Istft, LowModes, Norm, Padding, Profile,
    SpectralFilter, Stft, Wave,
};

fn h100() -> Profile {
    Profile::for_sm(90).unwrap()
}

fn convolution(shape: &[usize], kernel: &[usize], is_correlation: bool) -> PipelineCase {
    PipelineCase::new(Work::Convolution { kernel: kernel.to_vec(), is_correlation, mode: ConvolutionMode::Same }, shape)
}

fn filter(shape: &[usize], response: &[usize]) -> PipelineCase {
    PipelineCase::new(Work::Filter { response: response.to_vec(), is_complex: true, waves: None }, shape)
}

#[test]
fn every_wave_at_every_short_length() {
    let waves = (1..=4).flat_map(|kind| [Wave::Cosine(kind), Wave::Sine(kind)]);
    let lengths = |wave| [1, 2, 3, 4, 5, 6, 16, 67, 134].into_iter().skip(usize::from(wave == Wave::Cosine(1)));
    let cases: Vec<_> = waves.flat_map(|wave| lengths(wave).map(move |n| PipelineCase::wave(wave, &[9, n]))).collect();
    let device = device();
    in_parallel(&cases, |case| case.check(&device).unwrap());
}

#[test]
fn random_pipelines() {
    let device = device();
    in_parallel(&Vec::from_iter(0..240), |&seed| random_pipeline(seed, 3000).check(&device).unwrap());
}

#[test]
fn links_meet_on_the_chip_in_l2_and_in_memory() {
    let gpu = Some(device()).filter(Device::is_gpu);
    let [more, wider] = if gpu.is_some() { [8, 2] } else { [1, 1] };
    let device = gpu.unwrap_or_else(|| Device::emulator_like(tiny_gpu().with_l2_bytes(1 << 20)));
    let stft = |frame: usize, result| Work::Stft {
        frame,
        hop: frame / 3,
        margin: frame / 2,
        padding: Padding::Reflect,
        result,
    };
    let cases = [
        (filter(&[9, 32, 30], &[1, 32, 16]), "on chip"),
        (filter(&[9 * more, 200 * wider, 200 * wider], &[1, 200 * wider, 100 * wider + 1]), "\n    pass"),
        (PipelineCase::wave(Wave::Sine(3), &[9 * more, 180 * wider, 240 * wider]), "\n    pass"),
        (PipelineCase::wave(Wave::Cosine(2), &[2, 100_000]), "rfft 100000"),
        (PipelineCase { is_complex: true, ..filter(&[1, 3, 70_001], &[1, 3, 1]) }, "ifft 70001"),
        (convolution(&[3, 50_000], &[1, 100], false), "overlap-save on axis 1"),
        (convolution(&[1, 500, 400], &[1, 5, 6], true), "overlap-save"),
        (PipelineCase::new(stft(90_000, Spectra::Magnitudes), &[1, 70_000]), "rfft 90000"),
        (PipelineCase::new(stft(400, Spectra::Gradient { is_rooted: true }), &[3, 5000]), "on chip"),
        (PipelineCase::new(stft(90_000, Spectra::Gradient { is_rooted: true }), &[1, 70_000]), "irfft 90000"),
    ];
    in_parallel(&cases, |(case, words)| {
        let plan = case.check(&device).unwrap().plan;
        let shared = plan.split("kernel:").skip(1).map(|kernel| kernel.matches(words).count());
        assert!(if words.starts_with('\n') { shared.max() > Some(1) } else { plan.contains(words) }, "{plan}");
    });
}

#[test]
fn specialised_kernels_agree_with_the_rust_and_assemble() {
    let devices = [Device::emulator_like(h100()), ptx_emulator(h100())];
    in_parallel(&Vec::from_iter(300..336), |&seed| {
        let case = random_pipeline(seed, 2000);
        let [native, specialised] = devices.each_ref().map(|device| case.check_on(device).unwrap().1);
        assert!(native == specialised || case.adds(), "{case:?}");
        let sm = [75, 80, 90][seed as usize / 6 % 3];
        let blueprint = random_pipeline(seed, 1 << 20).request().blueprint(&Profile::for_sm(sm).unwrap()).unwrap();
        blueprint.ptx().unwrap().iter().take(1).for_each(|ptx| assemble(ptx, sm, &blueprint.to_string()));
    });
}

#[test]
fn signals_of_other_lengths_share_their_kernels() {
    let stft =
        |shape: &[usize]| Stft::<f32, _, _>::new(shape, &[1.0; 400], 160).blueprint(&h100()).unwrap().ptx().unwrap();
    assert!(stft(&[3, 16_001]) == stft(&[40, 480_000]));
    let conv =
        |shape: &[usize], taps| Convolution::<f32>::new(shape, &[taps]).blueprint(&h100()).unwrap().ptx().unwrap();
    assert!(conv(&[3, 1_000_001], 100) == conv(&[4_000_000], 111));
}

#[test]
fn a_bad_row_spoils_no_other() {
    let device = device();
    let mut rows = random_values::<f32>(6 * 64, 1);
    let along_each = |rows: &[f32]| {
        [0, 1].map(|axis| Dct::forward(&[6, 64], Wave::Cosine(2)).axes(&[axis]).run(&device, rows).unwrap())
    };
    let clean = along_each(&rows);
    rows[0] = f32::NAN;
    let [columns, rows] = along_each(&rows);
    assert_eq!(rows[64..], clean[1][64..]);
    assert!(columns.chunks(64).zip(clean[0].chunks(64)).all(|(found, clean)| found[1..] == clean[1..]));
}

#[test]
fn plans_keep_a_kernels_spectrum_and_a_window() {
    let device = device();
    let [signal, taps] = [3000, 50].map(|len| random_values::<f32>(len, 2));
    let input = device.upload(&signal).unwrap();
    let correlation = Convolution::new(&[2, 1500], &[50]).correlate().mode(ConvolutionMode::Same);
    let plan = correlation.plan_with_kernel(&device, &device.upload(&taps).unwrap()).unwrap();
    let mut output = device.zeros(3000).unwrap();
    plan.execute(&mut plan.stream().unwrap(), &input, &mut output).unwrap();
    assert_eq!(output.to_vec().unwrap(), correlation.run(&device, &signal, &taps).unwrap());

    let window = Vec::from_iter((0..100).map(|place| (place as f32 * std::f32::consts::PI / 100.0).sin()));
    let stft = Stft::<f32, _, _>::new(&[2, 1500], &window, 30).plan(&device).unwrap();
    let istft = Istft::new(stft.blueprint().output_shape(), &window, 30, 1500).plan(&device).unwrap();
    let mut spectra = device.zeros(stft.blueprint().output_len()).unwrap();
    let mut stream = stft.stream().unwrap();
    stft.execute(&mut stream, &input, &mut spectra).unwrap();
    istft.execute(&mut stream, &spectra, &mut output).unwrap();
    assert!(output.to_vec().unwrap().iter().zip(&signal).all(|(found, wanted)| (found - wanted).abs() < 2e-6));
}

#[test]
fn a_spectrograms_gradient_is_its_slope() {
    let device = device();
    let [signal, change, window] = [(600, 1), (600, 2), (50, 3)].map(|(len, seed)| random_values::<f64>(len, seed));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let spectra = Stft::<f64, _, _>::new(&[2, 300], &window, 20).norm(Norm::Ortho);
    for stft in [spectra.clone().magnitude(), spectra.power()] {
        let weights = random_values::<f64>(2 * 16 * 26, 4);
        let loss = |step: f64| {
            let moved = Vec::from_iter(signal.iter().zip(&change).map(|(sample, change)| sample + step * change));
            dot(&stft.run(&device, &moved).unwrap(), &weights)
        };
        let plan = stft.plan_backward(&device).unwrap();
        let ([input, operand], mut output) =
            ([&signal, &weights].map(|own| device.upload(own).unwrap()), device.zeros(600).unwrap());
        plan.execute_with(&mut plan.stream().unwrap(), &input, &operand, &mut output).unwrap();
        for gradient in [output.to_vec().unwrap(), stft.run_backward(&device, &signal, &weights).unwrap()] {
            assert!((dot(&gradient, &change) - (loss(1e-6) - loss(-1e-6)) / 2e-6).abs() < 1e-6);
        }
        assert_eq!(stft.run_backward(&device, &[0.0; 600], &weights).unwrap(), [0.0; 600]);
        let refusal = stft.run_backward(&device, &signal, &weights[1..]).unwrap_err().to_string();
        assert!(refusal.contains("has 831 elements, and needs 832"), "{refusal}");
    }
}

#[test]
fn bad_requests_name_their_cause() {
    let device = device();
    let huge = usize::MAX / 2;
    let failures: [(Option<Error>, &str); 11] = [
        (Dct::<f32>::forward(&[4], Wave::Sine(5)).output_shape().err(), "1, 2, 3 or 4"),
        (Dct::<f32>::forward(&[4, 0], Wave::Sine(1)).output_shape().err(), "length 0"),
        (Dct::<f32>::forward(&[4], Wave::Sine(1)).lengths(&[huge]).output_shape().err(), "limit"),
        (Dct::forward(&[4], Wave::Sine(1)).run(&device, &[0.0f32; 5]).err(), "has 5 elements, and needs 4"),
        (SpectralFilter::<f32, f32>::new(&[3, 8], &[2, 5]).output_shape().err(), "does not broadcast"),
        (
            Convolution::<f32>::new(&[3, 8], &[4, 5]).mode(ConvolutionMode::Valid).output_shape().err(),
            "at least as long",
        ),
        (Convolution::<f32>::new(&[8], &[0]).output_shape().err(), "length 0"),
        (LowModes::<Complex32, _>::inverse(&[9, 4], &[8, 8]).output_shape().err(), "modes of 9"),
        (Stft::<f32, _, _>::new(&[100], &[1.0; 8], 0).output_shape().err(), "hop is 0"),
        (Istft::new(&[9, 5], &[1.0f32; 8], huge, 100).output_shape().err(), "limit"),
        (Istft::new(&[9, 5], &[1.0f32; 8], 9, 60).plan(&device).err(), "no window covers sample 4"),
    ];
    for (error, words) in failures {
        assert!(error.as_ref().is_some_and(|error| error.to_string().contains(words)), "{error:?} lacks {words:?}");
    }
}

#[test]
fn real_lengths_of_only_the_largest_primes_have_plans() {
    for n in [2 * 29 * 29, 2 * 29 * 31, 2 * 31 * 31 * 31] {
        Fft::<f64, _>::real_forward(&[4, n]).blueprint(&h100()).unwrap();
        Fft::<_, f64>::real_inverse(&[4, n / 2 + 1]).blueprint(&h100()).unwrap();
    }
}
