//! Prints how long planning takes for each length given. Run it twice to see the cache of compiled kernels at work.

use ptxfft::{Complex32, Device, Fft};
use std::time::Instant;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::auto()?;
    for length in std::env::args().skip(1) {
        let (fft, start) = (Fft::<Complex32, _>::forward(&[4096, length.parse()?]), Instant::now());
        let _plan = fft.plan(&device)?;
        println!("{length}: {:.1?}", start.elapsed());
    }
    Ok(())
}
