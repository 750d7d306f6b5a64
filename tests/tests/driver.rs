//! Living beside other users of the CUDA driver: contexts, graphs and memory. These need a GPU.

use fft_check::{ConvBuffers, ConvCase, Operands, poison, random_values};
use fft_tests::gpu_or_skip;
use libloading::Library;
use ptxfft::{Complex32, Fft, Kernels, Stream};
use std::{ffi::c_void, ptr};

type Handle = *mut c_void;

macro_rules! call {
    ($driver:expr, $name:literal $(, $argument:expr => $type:ty)*) => {{
        let function = $driver.get::<unsafe extern "C" fn($($type),*) -> i32>($name).unwrap();
        assert_eq!(function($($argument),*), 0, $name);
    }};
}

/// One test, since a capture forbids much of what other threads would be doing.
#[test]
fn contexts_graphs_and_memory() {
    let Some(device) = gpu_or_skip("contexts_graphs_and_memory") else { return };
    // SAFETY: the signatures are cuda.h's, and every pointer is to a local or is a live handle.
    unsafe {
        let driver = Library::new("libcuda.so.1").unwrap();
        let mut context: Handle = ptr::null_mut();
        ptxfft::fft(&device, &[Complex32::ONE; 8]).unwrap();
        call!(driver, "cuCtxGetCurrent", &mut context => *mut Handle);
        assert!(context.is_null(), "a call left its context current");
        call!(driver, "cuDevicePrimaryCtxRetain", &mut context => *mut Handle, 0 => i32);
        call!(driver, "cuCtxSetCurrent", context => Handle);

        // A capture fails if anything in it allocates or waits.
        let capture = |stream: &mut Stream, calls: &mut dyn FnMut(&mut Stream)| {
            let (mut graph, mut replay) = (ptr::null_mut(), ptr::null_mut());
            call!(driver, "cuStreamBeginCapture_v2", stream.as_raw() => Handle, 0 => i32);
            calls(stream);
            call!(driver, "cuStreamEndCapture", stream.as_raw() => Handle, &mut graph => *mut Handle);
            call!(driver, "cuGraphInstantiateWithFlags", &mut replay => *mut Handle, graph => Handle, 0 => u64);
            replay
        };
        for shape in [[8, 1000], [64, 65536], [40, 65537]] {
            let (fft, signal) = (Fft::<Complex32, _>::forward(&shape), random_values(shape[0] * shape[1], 1));
            let fft = fft.kernels(Kernels::Specialised);
            let (plan, expected) = (fft.plan(&device).unwrap(), fft.run(&device, &signal).unwrap());
            let (input, mut output) = (device.upload(&signal).unwrap(), device.zeros(signal.len()).unwrap());
            let mut stream = plan.stream().unwrap();
            let replay = capture(&mut stream, &mut |stream| plan.execute(stream, &input, &mut output).unwrap());
            for _ in 0..2 {
                output.copy_from(&vec![poison(); signal.len()]).unwrap();
                call!(driver, "cuGraphLaunch", replay => Handle, stream.as_raw() => Handle);
                assert!(output.to_vec().unwrap() == expected, "{plan}");
            }
        }
        let case = ConvCase::new([2, 48, 30_000, 40_000]).with_everything();
        let (plan, operands) = (case.conv::<f32>().plan(&device).unwrap(), Operands::random(&case, usize::MAX));
        let (mut buffers, mut stream) = (ConvBuffers::new(&device, &case, &operands).unwrap(), plan.stream().unwrap());
        let replay = capture(&mut stream, &mut |stream| buffers.run(&case, &plan, stream, None).unwrap());
        call!(driver, "cuGraphLaunch", replay => Handle, stream.as_raw() => Handle);
        buffers.error(&case, &operands.all_wanted(&case, 3_000_000)).unwrap();

        let free_bytes = || {
            let (mut free, mut total) = (0usize, 0usize);
            call!(driver, "cuMemGetInfo_v2", &mut free => *mut usize, &mut total => *mut usize);
            free
        };
        let before = free_bytes();
        (0..40).for_each(|_| drop(Fft::<Complex32, _>::forward(&[65537]).plan(&device).unwrap().stream().unwrap()));
        let held = before.saturating_sub(free_bytes());
        assert!(held < 8 << 20, "dropped plans hold {held} bytes");
    }
}
