//! Bad input gets a typed error, and the device stays usable.

use fft_tests::{device, gpu_or_skip};
use ptxfft::{Complex32, Device, Error, Fft, Profile, RawCall, fft};

fn forward(shape: &[usize]) -> Fft<Complex32, Complex32> {
    Fft::forward(shape)
}

fn assert_usable(device: &Device) {
    assert_eq!(fft(device, &[Complex32::ONE; 2]).unwrap(), [Complex32::from(2.0), Complex32::ZERO]);
}

macro_rules! refused {
    ($result:expr, $variant:ident, $words:expr) => {
        match $result {
            Err(error @ Error::$variant { .. }) => assert!(error.to_string().contains($words), "{error}"),
            other => panic!("expected {}, got {other:?}", stringify!($variant)),
        }
    };
}

#[test]
fn bad_descriptions() {
    let device = &device();
    refused!(forward(&[]).plan(device), Rank, "1 to 8");
    refused!(forward(&[2; 9]).plan(device), Rank, "has 9");
    refused!(forward(&[4, 4]).axes(&[2]).plan(device), AxisOutOfRange, "axis 2");
    refused!(forward(&[4, 4]).axes(&[isize::MIN]).plan(device), AxisOutOfRange, "2 dimensions");
    refused!(forward(&[4, 4]).axes(&[1, -1]).plan(device), RepeatedAxis, "axis 1");
    refused!(forward(&[4]).axes(&[]).plan(device), NoAxes, "one axis");
    refused!(forward(&[4, 4]).axes(&[0, 1]).n(4).plan(device), WrongCount, "lengths");
    refused!(forward(&[4, 4]).input_strides(&[1]).plan(device), WrongCount, "strides");
    refused!(forward(&[4]).crop(&[5]).plan(device), TooLong, "crop of 5");
    refused!(forward(&[4]).signal_len(5).plan(device), TooLong, "the 4");
    refused!(Fft::<f32, _>::roll(&[4], &[1]).in_place().plan(device), InPlace, "separate output");
    refused!(
        Fft::<f32, _>::real_forward(&[4, 6]).input_strides(&[6, 1]).in_place().plan(device),
        OverlappingOutput,
        "overlap"
    );
    refused!(
        forward(&[4, 4]).input_strides(&[4, 1]).output_strides(&[1, 4]).in_place().plan(device),
        InPlace,
        "same strides"
    );
    refused!(Profile::for_sm(70), Unsupported, "at least 75");
    refused!(Device::cuda(999), NoGpu, "no usable GPU");
}

#[test]
fn overflowing_shapes_and_strides() {
    let device = &device();
    refused!(forward(&[usize::MAX, usize::MAX, 2]).plan(device), TooLarge, "elements");
    refused!(forward(&[0, usize::MAX, 2]).plan(device), TooLarge, "elements");
    refused!(forward(&[4]).n(usize::MAX).pad_to_power_of_two().plan(device), TooLarge, "length");
    refused!(Fft::<_, f32>::real_inverse(&[usize::MAX]).plan(device), TooLarge, "length");
    for stride in [isize::MAX, isize::MIN] {
        refused!(forward(&[4, 4]).input_strides(&[stride, stride]).plan(device), TooLarge, "strides");
        refused!(forward(&[4, 4]).output_strides(&[stride, 1]).in_place().plan(device), TooLarge, "strides");
    }
}

#[test]
fn overlapping_output_strides() {
    for strides in [[0, 1], [3, 1], [2, -2]] {
        refused!(forward(&[4, 4]).output_strides(&strides).plan(&device()), OverlappingOutput, "overlap");
    }
}

#[test]
fn bad_calls_write_nothing() {
    let device = &device();
    let plan = forward(&[1, 131101]).plan(device).unwrap();
    let (input, mut output) = (device.upload(&vec![Complex32::ONE; 131101]).unwrap(), device.zeros(131101).unwrap());
    let stream = &mut plan.stream().unwrap();
    refused!(plan.execute(stream, input.slice(1..).unwrap(), &mut output), WrongLength, "input has 131100");
    refused!(plan.execute(stream, &input, output.slice_mut(..9).unwrap()), WrongLength, "needs 131101");
    refused!(plan.execute(&mut device.stream().unwrap(), &input, &mut output), WorkspaceTooSmall, "has 0 bytes");
    refused!(plan.execute_in_place(stream, &mut output), InPlace, "in_place");
    refused!(forward(&[4]).run(device, &[Complex32::ONE; 5]), WrongLength, "has 5");
    refused!(output.copy_from(&[]), WrongLength, "has 0");
    refused!(input.slice(5..=131101).map(drop), OutOfRange, "131102");
    for address in [0, input.address() + 2] {
        // SAFETY: the call is refused before it uses its pointers.
        refused!(unsafe { plan.execute_raw(&RawCall::new(address, output.address())) }, BadAddress, "input");
    }
    assert!(output.to_vec().unwrap().iter().all(|&value| value == Complex32::ZERO));
    assert_usable(device);
}

#[test]
fn too_little_memory() {
    let device = &device();
    refused!(device.zeros::<Complex32>(usize::MAX), OutOfMemory, "bytes");
    refused!(device.zeros::<f32>(1 << 50), OutOfMemory, "4503599627370496 bytes");
    refused!(device.stream().unwrap().reserve_workspace(1 << 50), OutOfMemory, "bytes");
    refused!(forward(&[64, 1]).n(1 << 34).run(device, &[Complex32::ONE; 64]), OutOfMemory, "bytes");
    assert_usable(device);
}

#[test]
fn the_wrong_device() {
    let Some(gpu) = gpu_or_skip("the_wrong_device") else { return };
    let (cpu, plan) = (Device::emulator(), forward(&[4]).plan(&gpu).unwrap());
    let (mut stream, mut output) = (gpu.stream().unwrap(), gpu.zeros(4).unwrap());
    refused!(plan.execute(&mut stream, &cpu.zeros(4).unwrap(), &mut output), WrongDevice, "input belongs to cpu");
    refused!(plan.execute(&mut cpu.stream().unwrap(), &gpu.zeros(4).unwrap(), &mut output), WrongDevice, "stream");
    refused!(stream.set_workspace(cpu.zeros(4).unwrap()), WrongDevice, "workspace");
    assert_usable(&gpu);
}
