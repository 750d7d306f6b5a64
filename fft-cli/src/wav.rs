//! WAV files.

use crate::array::{Array, Values};
use anyhow::{Context, Result, ensure};
use hound::{SampleFormat, WavReader, WavSpec, WavWriter};
use std::io::{Cursor, Write};

/// Samples as `f32`, with full scale at 1. One channel has the shape (samples), several (channels, samples).
pub fn parse(bytes: &[u8]) -> Result<Array> {
    let mut reader = WavReader::new(bytes).context("it is not a WAV file of PCM or 32-bit float samples")?;
    let (spec, samples) = (reader.spec(), reader.len() as usize);
    ensure!(
        (1..=32).contains(&spec.bits_per_sample),
        "its samples have {} bits, and the most is 32",
        spec.bits_per_sample
    );
    let full_scale = 2f64.powi(i32::from(spec.bits_per_sample) - 1);
    let mut values = Vec::new();
    let read = match spec.sample_format {
        SampleFormat::Float => reader.samples().try_for_each(|sample| sample.map(|value| values.push(value))),
        SampleFormat::Int => reader
            .samples()
            .try_for_each(|sample| sample.map(|value: i32| values.push((f64::from(value) / full_scale) as f32))),
    };
    read.with_context(|| {
        format!("it is cut short or damaged: only {} of its {samples} samples can be read", values.len())
    })?;
    let (channels, frames) = (usize::from(spec.channels), reader.duration() as usize);
    let (shape, strides) =
        if channels == 1 { (vec![frames], vec![1]) } else { (vec![channels, frames], vec![1, channels as isize]) };
    Ok(Array { shape, strides, values: Values::F32(values), is_half: false, sample_rate: Some(spec.sample_rate) })
}

/// Writes `channels` rows of samples as 32-bit floats, which keep whatever is beyond full scale.
pub fn write(file: &mut dyn Write, channels: usize, sample_rate: u32, values: &[f32]) -> Result<()> {
    let frame_bytes = 4 * channels as u64;
    ensure!(
        (1..=u16::MAX.into()).contains(&frame_bytes)
            && frame_bytes * u64::from(sample_rate) <= u32::MAX.into()
            && sample_rate > 0,
        "a WAV file cannot have {channels} channels at {sample_rate} Hz"
    );
    ensure!(values.len() < (1 << 30) - 32, "a WAV file holds under 2^30 samples, and the result has {}", values.len());
    let spec =
        WavSpec { channels: channels as u16, sample_rate, bits_per_sample: 32, sample_format: SampleFormat::Float };
    let (mut bytes, frames) = (Vec::new(), values.len() / channels);
    let mut writer = WavWriter::new(Cursor::new(&mut bytes), spec)?;
    (0..values.len())
        .try_for_each(|index| writer.write_sample(values[index % channels * frames + index / channels]))?;
    writer.finalize()?;
    Ok(file.write_all(&bytes)?)
}
