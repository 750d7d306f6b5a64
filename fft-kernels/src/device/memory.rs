//! Arrays that a kernel reads and writes, with every index checked.

use bytemuck::{Pod, Zeroable};
use core::marker::PhantomData;

/// Where an array of `E` is, in device or shared memory. The host gets one from `Buffer::array`.
///
/// It is `Pod` so that it can be an argument. Making one from bytes is as unsafe as
/// [`from_raw_parts`](Self::from_raw_parts), and whoever launches the kernel vouches that it does not.
#[repr(C)]
pub struct Array<E> {
    address: u64,
    len: usize,
    element: PhantomData<E>,
}

impl<E> Clone for Array<E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E> Copy for Array<E> {}
// SAFETY: it is two integers of 64 bits.
unsafe impl<E> Zeroable for Array<E> {}
// SAFETY: likewise.
unsafe impl<E: 'static> Pod for Array<E> {}

impl<E> Array<E> {
    /// What the address must be a multiple of.
    const ALIGNMENT: usize = if matches!(size_of::<E>(), 8 | 16) { size_of::<E>() } else { align_of::<E>() };

    /// The `len` elements at an address.
    ///
    /// # Safety
    ///
    /// Whenever a kernel reads or writes the array or a part of it, it must be memory that the kernel may so use. The
    /// address must be aligned for `E`, and to its size if that is 8 or 16 bytes.
    #[inline(always)]
    pub unsafe fn from_raw_parts(address: u64, len: usize) -> Self {
        Self { address, len, element: PhantomData }
    }

    /// The same as [`from_raw_parts`](Self::from_raw_parts), whose terms must be kept.
    #[deprecated(note = "it lets safe code reach any address; use the unsafe `Array::from_raw_parts`")]
    #[inline(always)]
    pub fn new(address: u64, len: usize) -> Self {
        Self { address, len, element: PhantomData }
    }

    /// Where it starts.
    #[inline(always)]
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The `len` elements from `start` on, or as many of them as there are.
    #[inline(always)]
    pub fn slice(self, start: usize, len: usize) -> Self {
        let address = self.address.wrapping_add(start.wrapping_mul(size_of::<E>()) as u64);
        Self { address, len: len.min(self.len.saturating_sub(start)), element: PhantomData }
    }

    /// The same memory as elements of another type. The result is empty unless it is aligned for them, and to their
    /// size if that is 8 or 16 bytes.
    #[inline(always)]
    pub fn cast<F>(self) -> Array<F> {
        let is_aligned =
            Self::ALIGNMENT >= Array::<F>::ALIGNMENT || self.address.is_multiple_of(Array::<F>::ALIGNMENT as u64);
        let len = if is_aligned { self.len * size_of::<E>() / size_of::<F>() } else { 0 };
        Array { address: self.address, len, element: PhantomData }
    }
}

/// The right to read and write arrays, which only running kernels and hooks have.
pub struct Memory(());

pub(super) const MEMORY: Memory = Memory(());

/// These make an element move in one access.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Eight<E>(E);
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Sixteen<E>(E);

impl Memory {
    /// Element `index`, or zero if there is no such element.
    #[inline(always)]
    pub fn read<E: Pod>(&self, array: Array<E>, index: usize) -> E {
        let pointer = (array.address as *const E).wrapping_add(index);
        // SAFETY: the index is checked, and whoever launched the kernel vouched for the array.
        unsafe {
            match size_of::<E>() {
                _ if index >= array.len => E::zeroed(),
                8 => pointer.cast::<Eight<E>>().read().0,
                16 => pointer.cast::<Sixteen<E>>().read().0,
                _ => pointer.read(),
            }
        }
    }

    /// Sets element `index`, if there is such an element.
    #[inline(always)]
    pub fn write<E: Pod>(&self, array: Array<E>, index: usize, value: E) {
        let pointer = (array.address as *mut E).wrapping_add(index);
        // SAFETY: as for `read`.
        unsafe {
            match size_of::<E>() {
                _ if index >= array.len => {}
                8 => pointer.cast::<Eight<E>>().write(Eight(value)),
                16 => pointer.cast::<Sixteen<E>>().write(Sixteen(value)),
                _ => pointer.write(value),
            }
        }
    }
}
