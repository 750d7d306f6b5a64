//! A transform, a product and its inverse, with the spectrum never leaving the registers.
#![no_std]

use bytemuck::{Pod, Zeroable};
use fft_kernels::device::{Array, Complex32, Fft, Thread};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Arguments {
    /// Filtered in place.
    pub rows: Array<Complex32>,
    /// The gain of each bin.
    pub response: Array<Complex32>,
}

fn filter(thread: &Thread, arguments: &Arguments) {
    let (forward, inverse) = (Fft::<f32, 32, 0>::new(thread), Fft::<f32, 32, 1>::new(thread));
    let row = arguments.rows.slice(forward.in_grid() * forward.size(), forward.size());
    let mut values = forward.load(|number| thread.read(row, number));
    forward.execute(&mut values);
    forward.update(&mut values, |bin, value| *value *= thread.read(arguments.response, bin) / forward.size() as f32);
    inverse.execute(&mut values);
    inverse.store(values, |number, value| thread.write(row, number, value));
}

fft_kernels::kernel!(pub FILTER: Kernel<Arguments> = filter);
