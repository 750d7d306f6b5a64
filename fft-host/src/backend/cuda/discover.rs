//! Finds the GPUs, and what each is.

use super::driver::{self, Code, NO_DEVICE, STUB_LIBRARY, SUCCESS};
use super::for_cust::through_cust;
use crate::error::{Error, Explain, Result};
use cust::device::Device;
use cust::sys::CUdevice_attribute as Attribute;
use fft_planner::Profile;

/// The first drivers that read our PTX: for any GPU, and for sm_90 and later.
const OLDEST_DRIVER: [i32; 2] = [11, 4];
const OLDEST_SM_90_DRIVER: [i32; 2] = [11, 8];

/// Starts the driver and counts its GPUs. Only a missing driver or device is [`Error::NoGpu`].
pub fn count() -> Result<usize> {
    if !driver::is_installed() {
        return Err(Error::NoGpu { cause: format!("the NVIDIA driver ({}) is not installed", driver::LIBRARY_NAME) });
    }
    match through_cust("start", || cust::init(cust::CudaFlags::empty())) {
        Err(error @ Error::Driver { code, .. }) if matches!(Code(code), NO_DEVICE | STUB_LIBRARY) => {
            Err(Error::NoGpu { cause: error.to_string() })
        }
        started => started.and_then(|()| Ok(through_cust("count the GPUs", Device::num_devices)? as usize)),
    }
}

/// The GPU of the thread's current context, which is what the CUDA runtime calls the current device.
pub fn current() -> Option<usize> {
    let mut device = 0;
    // SAFETY: the pointer is to a local.
    (unsafe { driver::cuCtxGetDevice(&mut device) } == SUCCESS).then_some(device as usize)
}

pub struct Card {
    pub device: Device,
    pub name: String,
    pub profile: Profile,
    /// The major and minor version of CUDA that the driver has.
    pub driver_version: [i32; 2],
    pub memory_bytes: u64,
    pub has_memory_pools: bool,
}

impl Card {
    pub fn find(ordinal: usize) -> Result<Self> {
        let count = count()?;
        if ordinal >= count {
            return Err(Error::NoGpu { cause: format!("there is no cuda:{ordinal}, as the driver sees {count}") });
        }
        let device = through_cust("find the GPU", || Device::get_device(ordinal as u32))?;
        let attribute = |attribute: Attribute| {
            let mut value = 0;
            // SAFETY: the pointer is to a local.
            unsafe { driver::cuDeviceGetAttribute(&mut value, attribute as u32, device.as_raw()) }
                .or_failed_to("describe the GPU")?;
            Ok(value as u32)
        };
        let sm = 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let typical = Profile::for_sm(sm).explained().map_err(|error| Error::NoGpu { cause: error.to_string() })?;
        let driver_version = driver_version(if sm >= 90 { OLDEST_SM_90_DRIVER } else { OLDEST_DRIVER })?;
        let name = through_cust("name the GPU", || device.name())?;
        let profile = Profile {
            multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            shared_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            l2_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?.into(),
            has_fast_barriers: name.split([' ', '-']).any(|word| ["H100", "H200"].contains(&word)),
            double_ratio: attribute(Attribute::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?.max(2),
            ..typical
        };
        // Memory moves its width twice in each of its cycles. A GPU that shares the host's may report none.
        let bandwidth = f64::from(attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?)
            * f64::from(attribute(Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)? / 4)
            / f64::from(attribute(Attribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?);
        let profile = if bandwidth.is_normal() { profile.with_bandwidth(bandwidth) } else { profile };
        let has_memory_pools = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0;
        let mut memory_bytes = 0;
        // SAFETY: the pointer is to a local.
        unsafe { driver::cuDeviceTotalMem_v2(&mut memory_bytes, device.as_raw()) }.or_failed_to("describe the GPU")?;
        Ok(Self { device, name, profile, driver_version, memory_bytes: memory_bytes as u64, has_memory_pools })
    }
}

/// The driver's version, unless it is before `needed`.
fn driver_version(needed: [i32; 2]) -> Result<[i32; 2]> {
    let mut number = 0;
    // SAFETY: the pointer is to a local.
    unsafe { driver::cuDriverGetVersion(&mut number) }.or_failed_to("give its version")?;
    let found = [number / 1000, number % 1000 / 10];
    if found < needed {
        let [found, needed] = [found, needed].map(|[major, minor]| format!("{major}.{minor}"));
        return Err(Error::OldDriver { found, needed });
    }
    Ok(found)
}
