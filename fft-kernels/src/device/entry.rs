//! How a crate names its kernels and hooks, for both devices at once.

use super::{Complex, Float, Memory, Thread, memory::MEMORY};
use bytemuck::Pod;
use core::marker::PhantomData;
use fft_common::Parameters;

/// A kernel that takes one argument, of type `A`. [`kernel!`](crate::kernel) makes one.
pub struct Kernel<A> {
    #[doc(hidden)]
    pub name: &'static str,
    #[doc(hidden)]
    pub body: fn(&Thread, &A),
}

/// A hook on the words of its parameters and of its element. The parameters' arrays must be live.
pub type NativeHook = unsafe fn(&Parameters, u64, [u64; 2]) -> [u64; 3];

/// A function through which a plan passes each element that it loads or stores. [`hook!`](crate::hook) makes one.
pub struct Hook<P, T> {
    #[doc(hidden)]
    pub name: &'static str,
    #[doc(hidden)]
    pub body: NativeHook,
    #[doc(hidden)]
    pub types: PhantomData<fn(P, T)>,
}

/// Names a function `fn(&Thread, &A)` as a kernel. `A` must be `#[repr(C)]` and `Pod`.
///
/// ```
/// use fft_kernels::device::{Array, Thread};
///
/// fn clear(thread: &Thread, array: &Array<f32>) {
///     thread.write(*array, thread.thread_idx()[0] as usize, 0.0);
/// }
/// fft_kernels::kernel!(pub CLEAR: Kernel<Array<f32>> = clear);
/// ```
#[macro_export]
macro_rules! kernel {
    ($(#[$meta:meta])* $visibility:vis $name:ident: Kernel<$argument:ty> = $body:expr) => {
        $(#[$meta])*
        $visibility const $name: $crate::device::Kernel<$argument> =
            $crate::device::Kernel { name: stringify!($name), body: $body };

        #[cfg(target_arch = "nvptx64")]
        const _: () = {
            #[unsafe(export_name = stringify!($name))]
            extern "ptx-kernel" fn entry(argument: $argument) {
                // SAFETY: whoever launched the kernel vouched for its arrays.
                ($name.body)(&unsafe { $crate::device::Thread::new() }, &argument)
            }
        };
    };
}

/// Names a function `fn(&Memory, &P, usize, Complex<T>) -> Option<Complex<T>>` as a hook.
///
/// It is given the call's parameters, which are `Pod` and at most 96 bytes; an element's index in its buffer; and the
/// element, whose imaginary part is zero and is ignored if the array is real. `None` loads zero, or stores nothing. An
/// element may be loaded more than once, and is stored once.
///
/// ```
/// use fft_kernels::device::{Complex32, Memory};
///
/// fn scale(_: &Memory, gain: &f32, _: usize, value: Complex32) -> Option<Complex32> {
///     Some(value * *gain)
/// }
/// fft_kernels::hook!(pub SCALE: Hook<f32, f32> = scale);
/// ```
#[macro_export]
macro_rules! hook {
    ($(#[$meta:meta])* $visibility:vis $name:ident: Hook<$parameters:ty, $real:ty> = $body:expr) => {
        $(#[$meta])*
        $visibility const $name: $crate::device::Hook<$parameters, $real> = $crate::device::Hook {
            name: stringify!($name),
            // SAFETY: the field is an unsafe function with the same condition.
            body: |parameters, index, words| unsafe {
                $crate::device::call_hook::<$parameters, $real>($body, parameters, index, words)
            },
            types: ::core::marker::PhantomData,
        };

        #[cfg(target_arch = "nvptx64")]
        const _: () = {
            #[unsafe(export_name = stringify!($name))]
            extern "C" fn entry() {
                // SAFETY: whoever ran the plan vouched for the parameters.
                unsafe { $name.run() }
            }
        };
    };
}

/// # Safety
///
/// As for [`NativeHook`].
#[inline(always)]
pub unsafe fn call_hook<P: Pod, T: Float>(
    body: impl Fn(&Memory, &P, usize, Complex<T>) -> Option<Complex<T>>,
    parameters: &Parameters,
    index: u64,
    words: [u64; 2],
) -> [u64; 3] {
    const { assert!(size_of::<P>() <= size_of::<Parameters>(), "a hook's parameters may take at most 96 bytes") };
    let parameters = bytemuck::pod_read_unaligned(&bytemuck::bytes_of(parameters)[..size_of::<P>()]);
    let value =
        body(&MEMORY, &parameters, index as usize, Complex::new(T::from_word(words[0]), T::from_word(words[1])));
    value.map_or([0; 3], |value| [value.re.to_word(), value.im.to_word(), 1])
}

#[cfg(target_arch = "nvptx64")]
impl Thread<'_> {
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn new() -> Self {
        Self(super::Machine(PhantomData))
    }
}

#[cfg(target_arch = "nvptx64")]
impl<P, T> Hook<P, T> {
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn run(self) {
        // SAFETY: the caller vouches for the parameters.
        crate::arch::user::hook_body(|parameters, index, words| unsafe { (self.body)(parameters, index, words) });
    }
}
