//! Functions for a plan to fuse: a window as it loads, and a threshold on the power as it stores.
#![no_std]

use bytemuck::{Pod, Zeroable};
use fft_kernels::device::{Array, Complex32, Memory};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Parameters {
    /// Repeats along the input.
    pub window: Array<f32>,
    /// Gets the log of each output's power.
    pub levels: Array<f32>,
    /// Outputs of less power are not stored.
    pub threshold: f64,
}

fn window(memory: &Memory, parameters: &Parameters, index: usize, value: Complex32) -> Option<Complex32> {
    Some(value * memory.read(parameters.window, index.checked_rem(parameters.window.len())?))
}

fn detect(memory: &Memory, parameters: &Parameters, index: usize, value: Complex32) -> Option<Complex32> {
    memory.write(parameters.levels, index, libm::logf(value.norm_sqr()));
    (value.norm_sqr() >= parameters.threshold as f32).then_some(value)
}

fft_kernels::hook!(pub WINDOW: Hook<Parameters, f32> = window);
fft_kernels::hook!(pub DETECT: Hook<Parameters, f32> = detect);
