//! A window, a folded real transform and the log of its power, in one kernel.
#![no_std]

use bytemuck::{Pod, Zeroable};
use fft_kernels::device::{Array, Complex32, Fft, Thread};

/// Keeps the log of silence finite.
pub const FLOOR: f32 = 1e-10;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Arguments {
    /// These two are read two samples at a time.
    pub signal: Array<Complex32>,
    pub window: Array<Complex32>,
    /// A row of bins for each frame.
    pub levels: Array<f32>,
    /// The samples from one frame to the next: an even number.
    pub hop: usize,
}

fn spectrogram(thread: &Thread, arguments: &Arguments) {
    let fft = Fft::<f32, 32>::new(thread);
    let frame = arguments.signal.slice(fft.in_grid() * arguments.hop / 2, fft.input_len());
    let mut values = fft.load(|pair| {
        let (samples, weights) = (thread.read(frame, pair), thread.read(arguments.window, pair));
        Complex32::new(samples.re * weights.re, samples.im * weights.im)
    });
    fft.execute(&mut values);
    let row = arguments.levels.slice(fft.in_grid() * fft.output_len(), fft.output_len());
    fft.store(values, |bin, value| thread.write(row, bin, libm::logf(value.norm_sqr() + FLOOR)));
}

fft_kernels::kernel!(pub SPECTROGRAM: Kernel<Arguments> = spectrogram);
