//! A program that uses `cust` beside ptxfft, which `scripts/check-packaging` runs on the fake driver.

use cust::{CudaFlags, error::CudaError, memory::DeviceBuffer};
use ptxfft::{Complex32, Device, Fft};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::auto()?;
    if std::env::var("FAKE_INIT")? == "100" {
        assert_eq!((device.is_gpu(), cust::init(CudaFlags::empty())), (false, Err(CudaError::NoDevice)));
        return Ok(());
    }
    let _context = cust::quick_init()?;
    // ptxfft defines none of the symbols that this calls.
    let theirs = DeviceBuffer::from_slice(&[1.0f32; 16])?;
    // SAFETY: the memory is the device's, and outlives the buffer.
    let input = unsafe { device.borrow::<Complex32>(theirs.as_device_ptr().as_raw(), 8)? };
    let plan = Fft::<Complex32, _>::forward(&[8]).plan(&device)?;
    plan.execute(&mut plan.stream()?, &input, &mut device.zeros(8)?)?;
    assert!(device.is_gpu() && input.to_vec()? == [Complex32::new(1.0, 1.0); 8]);
    Ok(())
}
