//! Where another library's array is.

use crate::device::Memory;
use ptxfft::bindings::Operand;
use pyo3::prelude::*;
use std::ffi::c_void;

/// The bytes from an array's lowest element to the end of its highest.
#[derive(Clone, Copy)]
pub struct Array(pub Operand);

/// DLPack's `DLTensor`, which starts what a capsule named `dltensor` points to.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    rank: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// `kDLCUDA` and `kDLCUDAManaged`.
const ON_GPU: [i32; 2] = [2, 13];

impl Tensor {
    /// # Safety
    ///
    /// The shape, and the strides unless they are null, must have `rank` entries.
    unsafe fn array(&self) -> Array {
        let (mut lowest, mut highest, mut dense, element) = (0, 0, 1, i64::from(self.bits / 8) * i64::from(self.lanes));
        for axis in (0..self.rank as usize).rev() {
            // SAFETY: the caller vouches for both lists.
            let (len, stride) = unsafe {
                (*self.shape.add(axis), if self.strides.is_null() { dense } else { *self.strides.add(axis) })
            };
            // CuPy 14 divides a negative stride by the element's size as if unsigned, which wrapping undoes.
            let reach = (len - 1).max(0) * stride.wrapping_mul(element);
            (lowest, highest, dense) = (lowest + reach.min(0), highest + reach.max(0), dense.saturating_mul(len));
        }
        Array(Operand {
            address: (self.data as u64 + self.byte_offset).wrapping_add_signed(lowest),
            bytes: if dense == 0 { 0 } else { (highest - lowest + element) as usize },
            is_on_host: !ON_GPU.contains(&self.device_type),
        })
    }
}

/// From a DLPack capsule, which is only read and so still frees itself; from [`Memory`]; or from the address and size
/// of host memory.
impl FromPyObject<'_, '_> for Array {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        // SAFETY: a valid capsule of that name points to a live tensor.
        unsafe {
            if pyo3::ffi::PyCapsule_IsValid(object.as_ptr(), c"dltensor".as_ptr()) == 1 {
                return Ok(
                    (*pyo3::ffi::PyCapsule_GetPointer(object.as_ptr(), c"dltensor".as_ptr()).cast::<Tensor>()).array()
                );
            }
        }
        if let Ok(memory) = object.cast::<Memory>() {
            let Memory(buffer) = memory.get();
            return Ok(Self(Operand { address: buffer.address(), bytes: 4 * buffer.len(), is_on_host: false }));
        }
        object.extract().map(|(address, bytes)| Self(Operand { address, bytes, is_on_host: true }))
    }
}
