//! What the host asks of the driver, and what it makes of the answers. Each test runs again in a process of its own,
//! with `examples/fake_driver.rs` as its driver.
#![cfg(target_os = "linux")]

use ptxfft::{ClusterBarrier, Complex32, Conv, ConvGradients, ConvInputs, Device, Error, Fft, Nufft, Stream, bindings};
use std::{env, path::Path, process::Command, sync::Once};

/// Runs `body` in a process with these variables. A test calls this once for each of its cases.
fn with_fake(variables: &[(&str, &str)], body: impl FnOnce()) {
    static BUILD: Once = Once::new();
    let case = format!("{variables:?}");
    if let Ok(running) = env::var("FAKE_CASE") {
        return if running == case {
            body()
        };
    }
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    BUILD.call_once(|| {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/fake_driver.rs");
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition=2024", "--crate-type=cdylib", source, "-o"]).arg(folder.join("libcuda.so.1"));
        assert!(rustc.status().unwrap().success());
    });
    let mut test = Command::new(env::current_exe().unwrap());
    test.args(["--exact", std::thread::current().name().unwrap()]).env_remove("PTXFFT_CLUSTER_BARRIER");
    test.env("FAKE_CASE", &case).env("LD_LIBRARY_PATH", folder).env("PTXFFT_CACHE_DIR", "");
    let run = test.envs(variables.iter().copied()).output().unwrap();
    let printed = String::from_utf8_lossy(&run.stdout);
    assert!(run.status.success() && printed.contains("1 passed"), "{case}: {printed}");
}

/// The driver's functions that `work` calls.
fn calls(work: impl FnOnce()) -> Vec<&'static str> {
    let before = bindings::driver_calls();
    work();
    bindings::driver_calls()
        .into_iter()
        .zip(before)
        .filter(|(now, before)| now != before)
        .map(|(now, _)| now.0)
        .collect()
}

#[test]
fn only_no_device_and_no_driver_mean_no_gpu() {
    for code in ["100", "34"] {
        with_fake(&[("FAKE_INIT", code)], || assert!(!Device::auto().unwrap().is_gpu()));
    }
    for (code, words) in [("803", "code 803"), ("804", "code 804"), ("999", "code 999"), ("3", "forked")] {
        with_fake(&[("FAKE_INIT", code)], || {
            let error = Device::auto().unwrap_err();
            assert!(matches!(error, Error::Driver { .. }) && error.to_string().contains(words), "{error}");
        });
    }
}

#[test]
fn the_first_usable_gpu_is_taken() {
    with_fake(&[("FAKE_GPUS", "61,0,86,90")], || assert!(Device::auto().unwrap().to_string().starts_with("cuda:2")));
    with_fake(&[("FAKE_GPUS", "0,61")], || assert!(matches!(Device::auto(), Err(Error::Driver { code: 46, .. }))));
    with_fake(&[("FAKE_GPUS", "61,70")], || assert!(matches!(Device::first_gpu(), Err(Error::NoGpu { .. }))));
}

#[test]
fn an_old_driver_is_told_the_version_needed() {
    for (sm, version, needed) in [("80", "11020", "CUDA 11.4"), ("90", "11070", "CUDA 11.8")] {
        with_fake(&[("FAKE_GPUS", sm), ("FAKE_VERSION", version)], || {
            assert!(Device::auto().unwrap_err().to_string().contains(needed));
        });
    }
    with_fake(&[("FAKE_GPUS", "80"), ("FAKE_VERSION", "11040")], || assert!(Device::auto().unwrap().is_gpu()));
}

#[test]
fn a_failed_compile_carries_the_log() {
    with_fake(&[("FAKE_COMPILE", "222")], || {
        let error = ptxfft::rfft(&Device::auto().unwrap(), &[1.0f32; 8]).unwrap_err();
        assert!(matches!(&error, Error::Compile { code: 222, log, .. } if log.contains("compiler's log")), "{error}");
    });
}

#[test]
fn only_a_tested_card_gets_the_fast_barrier_unasked() {
    let is_fast = |device: Device| {
        let ptx = Fft::<Complex32, _>::forward(&[2048, 32768]).blueprint_for(&device).unwrap().ptx().unwrap().concat();
        assert!(ptx.contains("barrier.cluster.arrive"));
        assert_eq!(ptx.contains("arrive.relaxed"), ptx.contains("sync_restrict"));
        ptx.contains("arrive.relaxed")
    };
    for (name, switch, wanted) in
        [("H100 PCIe", "", true), ("H100 PCIe", "safe", false), ("GH200 480GB", "", false), ("H20", "fast", true)]
    {
        with_fake(&[("FAKE_NAME", name), ("PTXFFT_CLUSTER_BARRIER", switch)], || {
            assert_eq!(is_fast(Device::auto().unwrap()), wanted);
            assert!(!is_fast(Device::auto().unwrap().with_cluster_barrier(ClusterBarrier::Safe)));
        });
    }
    with_fake(&[("PTXFFT_CLUSTER_BARRIER", "on")], || assert!(matches!(Device::auto(), Err(Error::BadSetting { .. }))));
}

#[test]
fn warm_calls_only_queue_work_and_drops_wait_for_nothing() {
    with_fake(&[("FAKE_BUSY", "1")], || {
        let device = Device::auto().unwrap();
        let fft = Fft::<Complex32, _>::forward(&[2, 65537]).plan(&device).unwrap();
        let conv = Conv::<f32>::new([2, 3, 500], [3, 200]).with_backward().plan(&device).unwrap();
        let nufft = Nufft::<f32>::new(&[16, 16], 100).plan(&device).unwrap();
        let (input, mut output) = (device.zeros(1 << 18).unwrap(), device.zeros(1 << 18).unwrap());
        let [x, mut y, mut dweight] = [(); 3].map(|()| device.zeros::<f32>(3000).unwrap());
        let (mut stream, mut points) = (device.stream().unwrap(), nufft.points().unwrap());
        stream.reserve_workspace(16 << 20).unwrap();
        nufft.set_points(&mut stream, &x, &mut points).unwrap();

        let warm = calls(|| {
            fft.execute(&mut stream, &input, &mut output).unwrap();
            conv.forward(&mut stream, ConvInputs::new(&x, &x), &mut y).unwrap();
            conv.backward(&mut stream, ConvInputs::new(&x, &x), &x, ConvGradients::new(&mut y, &mut dweight)).unwrap();
            nufft.forward(&mut stream, &points, &input, &mut output).unwrap();
            nufft.adjoint(&mut stream, &points, &input, &mut output).unwrap();
        });
        assert_eq!(warm, ["cuCtxGetCurrent", "cuCtxSetCurrent", "cuLaunchKernel", "cuMemsetD8Async"]);

        // SAFETY: the fake driver takes any handle.
        let foreign = calls(|| drop(unsafe { Stream::from_raw(&device, std::ptr::without_provenance_mut(0x77)) }));
        assert!(foreign.contains(&"cuEventRecord"), "{foreign:?}");
        let dropping = calls(|| {
            drop((fft, conv, nufft, input, output, points, stream));
            device.clear_cache();
        });
        assert!(dropping.contains(&"cuStreamWaitEvent") && dropping.contains(&"cuMemFreeAsync"), "{dropping:?}");
        let waits = |name: &&str| name.contains("Synchronize") || ["cuMemFree_v2", "cuModuleUnload"].contains(name);
        assert!(!dropping.iter().any(waits), "{dropping:?}");
    });
    with_fake(&[], || {
        let device = Device::auto().unwrap();
        let dropping = calls(|| drop(Fft::<Complex32, _>::forward(&[1000]).plan(&device)));
        assert!(dropping.contains(&"cuMemPoolTrimTo"), "{dropping:?}");
        device.clear_cache();
        let planning = calls(|| drop(Fft::<Complex32, _>::forward(&[8]).plan(&device)));
        assert!(planning.contains(&"cuModuleUnload"), "{planning:?}");
    });
}

/// This program's own calls resolve to the symbols that ptxfft defines for `cust`.
#[test]
fn other_callers_get_the_drivers_own_codes() {
    unsafe extern "C" {
        fn cuInit(flags: u32) -> u32;
    }
    with_fake(&[("FAKE_INIT", "803")], || {
        assert!(Device::auto().is_err());
        // SAFETY: that is its signature in cuda.h.
        assert_eq!(unsafe { cuInit(0) }, 803);
    });
}
