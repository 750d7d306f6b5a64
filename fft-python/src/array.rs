//! Where an array of a call is.

use crate::device::Memory;
use ptxfft::bindings::Operand;
use pyo3::prelude::*;
use pyo3::types::PyInt;

#[derive(Clone, Copy)]
pub struct Array(pub Operand);

/// From the lowest address of an array on the plan's device, from [`Memory`], or from the address and size of host
/// memory.
impl FromPyObject<'_, '_> for Array {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyInt>() {
            return Ok(Self(Operand { address: object.extract()?, bytes: usize::MAX, is_on_host: false }));
        }
        if let Ok(memory) = object.cast::<Memory>() {
            let buffer = memory.get().0.buffer();
            return Ok(Self(Operand { address: buffer.address(), bytes: 4 * buffer.len(), is_on_host: false }));
        }
        object.extract().map(|(address, bytes)| Self(Operand { address, bytes, is_on_host: true }))
    }
}
