//! Arrays in device memory, and borrowed parts of them.

use crate::backend::{Allocation, host_vec};
use crate::element::{Element, Planar, Scalar};
use crate::error::{Error, Result};
use std::ops::{Bound, RangeBounds};
use std::{fmt, marker::PhantomData};

/// It waits for every stream that is not non-blocking.
const DEFAULT_STREAM: usize = 0;

pub(crate) mod sealed {
    /// Some bytes of one device.
    #[derive(Clone, Copy)]
    pub struct Span {
        pub device: crate::backend::DeviceId,
        pub address: u64,
        pub bytes: u64,
    }

    pub trait Spans {
        /// The array, and then its imaginary parts if they are separate, else the array again.
        fn spans(&self) -> [Span; 2];
    }

    impl Span {
        pub fn of(allocation: &crate::backend::Allocation) -> Option<Self> {
            Some(Self { device: allocation.backend.id(), address: allocation.address, bytes: allocation.bytes as u64 })
        }
    }

    /// An array that is not planar, as a call takes it.
    pub fn whole(array: impl Spans) -> Option<Span> {
        Some(array.spans()[0])
    }
}
use sealed::{Span, Spans};

/// An array on a device, made by [`Device::upload`](crate::Device::upload) or [`Device::zeros`](crate::Device::zeros).
///
/// Copies to and from the host first wait for the work queued on the device's [`Stream`](crate::Stream)s, except
/// foreign ones that are non-blocking. Dropping it waits for nothing: the memory is freed after the work that has been
/// queued through ptxfft. Other libraries' work on its [`address`](Self::address) must be done by then, or be in a
/// stream that a `Stream` wraps.
pub struct Buffer<E> {
    pub(crate) allocation: Allocation,
    element: PhantomData<E>,
}

/// Part of a [`Buffer`], to read.
#[derive(Clone, Copy)]
pub struct Slice<'a, E> {
    allocation: &'a Allocation,
    address: u64,
    len: usize,
    element: PhantomData<E>,
}

/// Part of a [`Buffer`], to write.
pub struct SliceMut<'a, E>(Slice<'a, E>);

impl<E: Element> Buffer<E> {
    pub(crate) fn new(allocation: Allocation) -> Self {
        Self { allocation, element: PhantomData }
    }

    fn whole(&self) -> Slice<'_, E> {
        Slice { allocation: &self.allocation, address: self.address(), len: self.len(), element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.allocation.bytes / size_of::<E>()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The device pointer, for other CUDA libraries.
    pub fn address(&self) -> u64 {
        self.allocation.address
    }

    /// Where the elements are, for a user's kernel or hook. It is valid for as long as the buffer is.
    pub fn array(&self) -> fft_kernels::device::Array<E> {
        // SAFETY: the elements are this buffer's. Whoever launches a kernel with the array vouches that they still are.
        unsafe { fft_kernels::device::Array::from_raw_parts(self.address(), self.len()) }
    }

    /// Borrows a range of the elements.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, E>> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len(),
        };
        if start > end || end > self.len() {
            return Err(Error::OutOfRange { start, end, len: self.len() });
        }
        Ok(Slice { address: self.address() + (start * size_of::<E>()) as u64, len: end - start, ..self.whole() })
    }

    /// Borrows a range of the elements to write.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, E>> {
        self.slice(range).map(SliceMut)
    }

    /// Copies the elements to the host.
    pub fn to_vec(&self) -> Result<Vec<E>> {
        self.whole().to_vec()
    }

    /// Overwrites as many elements on the host with these.
    pub fn copy_to(&self, values: &mut [E]) -> Result<()> {
        self.whole().copy_to(values)
    }

    /// Overwrites the elements with as many from the host.
    pub fn copy_from(&mut self, values: &[E]) -> Result<()> {
        SliceMut(self.whole()).copy_from(values)
    }
}

impl<'a, E: Element> Slice<'a, E> {
    /// Copies the elements to the host.
    pub fn to_vec(&self) -> Result<Vec<E>> {
        let mut values = host_vec(self.len)?;
        self.copy_to(&mut values).map(|()| values)
    }

    /// Overwrites as many elements on the host with these.
    pub fn copy_to(&self, values: &mut [E]) -> Result<()> {
        if self.check_host(values.len())? == 0 {
            return Ok(());
        }
        // SAFETY: the slice borrows its allocation, lies within it and is as long as `values`.
        unsafe { self.allocation.backend.download(self.address, bytemuck::cast_slice_mut(values), DEFAULT_STREAM) }
    }

    fn check_host(&self, len: usize) -> Result<usize> {
        (len == self.len).then_some(len).ok_or(Error::WrongLength {
            what: "host slice",
            given: len as u64,
            needed: self.len as u64,
        })
    }

    /// The same memory as complex numbers or as their parts. An odd real at the end is left out.
    pub fn cast<F: Element<Scalar = E::Scalar>>(self) -> Slice<'a, F> {
        let len = self.len * size_of::<E>() / size_of::<F>();
        Slice { allocation: self.allocation, address: self.address, len, element: PhantomData }
    }
}

impl<'a, E: Element> SliceMut<'a, E> {
    /// Overwrites the elements with as many from the host.
    pub fn copy_from(&mut self, values: &[E]) -> Result<()> {
        if self.0.check_host(values.len())? == 0 {
            return Ok(());
        }
        // SAFETY: the slice borrows its allocation mutably, lies within it and is as long as `values`.
        unsafe { self.0.allocation.backend.upload(self.0.address, bytemuck::cast_slice(values), DEFAULT_STREAM) }
    }

    /// See [`Slice::cast`].
    pub fn cast<F: Element<Scalar = E::Scalar>>(self) -> SliceMut<'a, F> {
        SliceMut(self.0.cast())
    }
}

impl<E: Element> fmt::Debug for Buffer<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} elements at {:#x})", self.len(), self.address())
    }
}

/// What a plan can read an array of `F` from: `&Buffer` or [`Slice`], or for [`Planar`] a pair of those.
pub trait Input<F>: Spans {}

/// What a plan can write an array of `F` to: `&mut Buffer` or [`SliceMut`], or for [`Planar`] a pair of those.
pub trait Output<F>: Spans {}

impl<E: Element> Spans for Slice<'_, E> {
    fn spans(&self) -> [Span; 2] {
        [Span {
            device: self.allocation.backend.id(),
            address: self.address,
            bytes: (self.len * size_of::<E>()) as u64,
        }; 2]
    }
}

impl<E: Element> Spans for SliceMut<'_, E> {
    fn spans(&self) -> [Span; 2] {
        self.0.spans()
    }
}

impl<E: Element> Spans for &Buffer<E> {
    fn spans(&self) -> [Span; 2] {
        self.whole().spans()
    }
}

impl<E: Element> Spans for &mut Buffer<E> {
    fn spans(&self) -> [Span; 2] {
        self.whole().spans()
    }
}

impl<A: Spans, B: Spans> Spans for (A, B) {
    fn spans(&self) -> [Span; 2] {
        [self.0.spans()[0], self.1.spans()[0]]
    }
}

impl<E: Element> Input<E> for &Buffer<E> {}
impl<E: Element> Input<E> for Slice<'_, E> {}
impl<T: Scalar, A: Input<T>, B: Input<T>> Input<Planar<T>> for (A, B) {}
impl<E: Element> Output<E> for &mut Buffer<E> {}
impl<E: Element> Output<E> for SliceMut<'_, E> {}
impl<T: Scalar, A: Output<T>, B: Output<T>> Output<Planar<T>> for (A, B) {}
