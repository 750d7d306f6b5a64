//! `ptxfft tune`.

use crate::described::Described;
use crate::device::DeviceOption;
use crate::output::print;
use anyhow::Result;
use indicatif::ProgressBar;
use ptxfft::Tuned;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    transform: Described,
    #[command(flatten)]
    device: DeviceOption,
}

pub fn run(options: &Options) -> Result<()> {
    let fft = options.transform.fft();
    let device = options.device.open()?;
    let progress = ProgressBar::no_length();
    let Tuned { candidates, untuned, best, file, .. } = fft.tune(&device, |done, all| {
        progress.set_length(all as u64);
        progress.set_position(done as u64);
    })?;
    progress.finish_and_clear();
    print(format!("{candidates} candidates: {untuned:.1?} untuned, {best:.1?} at best"))?;
    print(file.map_or("the result is not kept".into(), |file| format!("kept in {}", file.display())))
}
