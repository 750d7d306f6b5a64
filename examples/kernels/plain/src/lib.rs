//! Rows from device memory through whatever transform is linked: slot 0 in `f32`, and slot 1 in `f64`.
#![no_std]

use bytemuck::{Pod, Zeroable};
use fft_kernels::device::{Array, Complex, Fft, Float, Thread, Workspace};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Arguments {
    /// Rows of complex elements, in the kernel's precision.
    pub input: Array<u8>,
    pub output: Array<u8>,
    pub workspace: Workspace,
    /// With the data in shared memory, bit 0 is set if the input is real and not folded, and bit 1 if the output is.
    pub real_sides: u64,
}

/// The thread's transform, and its rows.
fn begin<'a, T: Float, const SLOT: usize>(
    thread: &Thread<'a>,
    arguments: &Arguments,
) -> (Fft<'a, T, 128, SLOT>, [Array<Complex<T>>; 2]) {
    let fft = Fft::new(thread).with_workspace(arguments.workspace);
    let row = |array: Array<u8>, len: usize| array.cast().slice(fft.in_grid() * len, len);
    let rows = [row(arguments.input, fft.input_len()), row(arguments.output, fft.output_len())];
    (fft, rows)
}

fn in_registers<T: Float, const SLOT: usize>(thread: &Thread, arguments: &Arguments) {
    let (fft, [input, output]) = begin::<T, SLOT>(thread, arguments);
    let mut values = fft.load(|number| thread.read(input, number));
    fft.execute(&mut values);
    fft.store(values, |number, value| thread.write(output, number, value));
}

fn in_shared_memory<T: Float, const SLOT: usize>(thread: &Thread, arguments: &Arguments) {
    let (fft, [input, output]) = begin::<T, SLOT>(thread, arguments);
    for number in (fft.lane()..fft.input_len()).step_by(fft.stride().max(1)) {
        match arguments.real_sides & 1 {
            0 => thread.write(fft.shared(), number, thread.read(input, number)),
            _ => thread.write(fft.shared(), number, thread.read(input, number).re),
        }
    }
    fft.execute_shared();
    for number in (fft.lane()..fft.output_len()).step_by(fft.stride().max(1)) {
        match arguments.real_sides & 2 {
            0 => thread.write(output, number, thread.read(fft.shared(), number)),
            _ => thread.write(output, number, Complex::new(thread.read(fft.shared(), number), T::zeroed())),
        }
    }
}

fft_kernels::kernel!(pub SINGLE: Kernel<Arguments> = in_registers::<f32, 0>);
fft_kernels::kernel!(pub DOUBLE: Kernel<Arguments> = in_registers::<f64, 1>);
fft_kernels::kernel!(pub SINGLE_SHARED: Kernel<Arguments> = in_shared_memory::<f32, 0>);
fft_kernels::kernel!(pub DOUBLE_SHARED: Kernel<Arguments> = in_shared_memory::<f64, 1>);
