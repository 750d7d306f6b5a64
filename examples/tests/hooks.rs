//! A plan with hooks gives what the same functions give when applied around a plain one.

use fft_check::{Sample, random_values};
use fft_tests::{assemble, device, device_for_clusters, tiny_gpu};
use hook_kernel::{DETECT, Parameters, WINDOW};
use ptxfft::{Complex32, Complex64, Device, Fft, Result};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/hook.ptx"));

fn agrees<I: Sample, O: Sample>(fft: Fft<I, O>, device: &Device) -> Result<()> {
    let plan = fft.plan_with_hooks(device, PTX, Some(&WINDOW), Some(&DETECT))?;
    let (input, window) = (random_values::<I>(plan.blueprint().input_len(), 1), random_values::<f32>(37, 2));
    let windowed: Vec<_> = input
        .iter()
        .zip(window.iter().cycle())
        .map(|(value, &weight)| I::narrow(value.widen() * f64::from(weight)))
        .collect();
    let wanted: Vec<_> = fft.run(device, &windowed)?.into_iter().map(Sample::widen).collect();
    let power = wanted.iter().map(Complex64::norm_sqr).sum::<f64>() / wanted.len() as f64;

    let (weights, levels) = (device.upload(&window)?, device.zeros::<f32>(wanted.len())?);
    let (input, mut output) = (device.upload(&input)?, device.upload(&vec![O::narrow(7.0.into()); wanted.len()])?);
    let parameters = Parameters { window: weights.array(), levels: levels.array(), threshold: power };
    // SAFETY: the buffers outlive the copies back, and each level has one writer.
    unsafe { plan.execute(&mut plan.stream()?, &parameters, &input, &mut output)? };
    for (index, ((found, level), wanted)) in output.to_vec()?.into_iter().zip(levels.to_vec()?).zip(wanted).enumerate()
    {
        let is_near = |a: Complex64, b: Complex64| (a - b).norm() < 1e-5 * power.sqrt();
        let stored = if wanted.norm_sqr() >= power { wanted } else { 7.0.into() };
        assert!(
            is_near(found.widen(), stored) || is_near(wanted.norm().into(), power.sqrt().into()),
            "element {index} of {plan:?}"
        );
        assert!(is_near((f64::from(level) / 2.0).exp().into(), wanted.norm().into()), "level {index} of {plan:?}");
    }
    plan.ptx()?.iter().for_each(|ptx| assemble(ptx, 90, &format!("{plan:?}")));
    Ok(())
}

#[test]
fn every_kind_and_layout() -> Result<()> {
    let device = device();
    for size in [64, 67, 1000] {
        agrees(Fft::<Complex32, _>::inverse(&[9, size]), &device)?;
        agrees(Fft::<f32, _>::real_forward(&[9, size]), &device)?;
        agrees(Fft::<_, f32>::real_inverse(&[9, size / 2 + 1]).n(size), &device)?;
    }
    agrees(
        Fft::<f32, _>::real_forward(&[3, 12, 10]).axes(&[2, 1]).input_strides(&[-130, 1, 13]).lengths(&[16, 14]),
        &device,
    )
}

#[test]
fn several_passes() -> Result<()> {
    agrees(Fft::<Complex32, _>::forward(&[3, 1 << 16]), &device())?;
    agrees(Fft::<f32, _>::real_forward(&[2, 36000]), &Device::emulator_like(tiny_gpu()))?;
    let small = Device::emulator_like(tiny_gpu().with_l2_bytes(30_000));
    let fft = Fft::<Complex32, _>::forward(&[5, 16384]);
    assert!(format!("{:?}", fft.plan_with_hooks(&small, PTX, None, Some(&DETECT))?).contains("at a time"));
    agrees(fft, &small)
}

#[test]
fn passes_in_clusters() -> Result<()> {
    let (device, batch) = device_for_clusters(5);
    let fft = Fft::<Complex32, _>::forward(&[batch, 200, 200]).axes(&[1, 2]);
    let plan = format!("{:?}", fft.plan_with_hooks(&device, PTX, Some(&WINDOW), Some(&DETECT))?);
    assert!(device.profile().sm() != 90 || plan.contains("in clusters"), "{plan}");
    agrees(fft, &device)
}

#[test]
fn hooks_must_be_in_the_ptx_and_of_the_precision() {
    let missing = Fft::<Complex32, _>::forward(&[8]).plan_with_hooks(&device(), "", Some(&WINDOW), None).unwrap_err();
    assert!(missing.to_string().contains("no hook named `WINDOW`"), "{missing}");
    let narrow = Fft::<Complex64, _>::forward(&[8]).plan_with_hooks(&device(), PTX, Some(&WINDOW), None).unwrap_err();
    assert!(narrow.to_string().contains("precision is f32"), "{narrow}");
}
