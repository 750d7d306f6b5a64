//! Reads and writes DLPack's capsules, as `dlpack.h` and its Python specification lay them out.

use crate::device::{Block, Memory};
use pyo3::exceptions::PyValueError;
use pyo3::ffi::{PyCapsule_GetPointer, PyCapsule_IsValid, PyCapsule_New, PyObject};
use pyo3::prelude::*;
use std::ffi::{CStr, c_void};
use std::sync::Arc;

const NAME: &CStr = c"dltensor";
const CUDA: i32 = 2;

/// `DLManagedTensor`.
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
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Tensor)>,
}

/// A type's code, its bits and its lanes.
type Type = (u8, u8, u16);

/// The address of index zero, the type, the shape and the strides of a capsule, which still frees itself.
#[pyfunction]
#[allow(clippy::type_complexity)]
pub fn read_capsule(capsule: &Bound<PyAny>) -> PyResult<(u64, Type, Vec<i64>, Option<Vec<i64>>)> {
    // SAFETY: a valid capsule of that name points to a live tensor, whose lists have `rank` entries unless null.
    unsafe {
        if PyCapsule_IsValid(capsule.as_ptr(), NAME.as_ptr()) != 1 {
            return Err(PyValueError::new_err("the array's __dlpack__ gave no capsule named 'dltensor'"));
        }
        let tensor = &*PyCapsule_GetPointer(capsule.as_ptr(), NAME.as_ptr()).cast::<Tensor>();
        let list = |start: *const i64| {
            (!start.is_null()).then(|| std::slice::from_raw_parts(start, tensor.rank as usize).to_vec())
        };
        let kind = (tensor.type_code, tensor.bits, tensor.lanes);
        Ok((
            tensor.data as u64 + tensor.byte_offset,
            kind,
            list(tensor.shape).unwrap_or_default(),
            list(tensor.strides),
        ))
    }
}

/// A tensor with what it points to.
#[repr(C)]
struct Exported {
    tensor: Tensor,
    shape: Vec<i64>,
    block: Arc<Block>,
}

unsafe extern "C" fn delete(tensor: *mut Tensor) {
    // SAFETY: the tensor is the start of what `write_capsule` boxed, and this is called once.
    drop(unsafe { Box::from_raw(tensor.cast::<Exported>()) });
}

unsafe extern "C" fn destroy(capsule: *mut PyObject) {
    // SAFETY: a consumer that takes the tensor renames the capsule, and otherwise the tensor is still the capsule's.
    unsafe {
        if PyCapsule_IsValid(capsule, NAME.as_ptr()) == 1 {
            delete(PyCapsule_GetPointer(capsule, NAME.as_ptr()).cast());
        }
    }
}

/// A capsule of a contiguous array that fills some memory on a GPU.
#[pyfunction]
pub fn write_capsule<'py>(
    memory: &Bound<'py, Memory>,
    ordinal: i32,
    kind: Type,
    shape: Vec<i64>,
) -> PyResult<Bound<'py, PyAny>> {
    let (type_code, bits, lanes) = kind;
    let block = Arc::clone(&memory.get().0);
    let tensor = Tensor {
        data: block.buffer().address() as _,
        device_type: CUDA,
        device_id: ordinal,
        rank: shape.len() as i32,
        type_code,
        bits,
        lanes,
        shape: shape.as_ptr(),
        strides: std::ptr::null(),
        byte_offset: 0,
        context: std::ptr::null_mut(),
        deleter: Some(delete),
    };
    let exported = Box::into_raw(Box::new(Exported { tensor, shape, block }));
    // SAFETY: the capsule owns the box from here on, and its name is static.
    unsafe { Bound::from_owned_ptr_or_err(memory.py(), PyCapsule_New(exported.cast(), NAME.as_ptr(), Some(destroy))) }
}
