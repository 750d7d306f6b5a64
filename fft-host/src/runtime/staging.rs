//! Calls on arrays of which some are the host's.

use super::buffer::sealed::Span;
use super::executable::Executable;
use super::stream::Stream;
use crate::backend::Allocation;
use crate::error::Result;
use bytemuck::Pod;
use fft_planner::schedule::Access;

/// An array of a call, wherever it is.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Operand {
    pub address: u64,
    pub bytes: usize,
    /// If not, it is the plan's device's.
    pub is_on_host: bool,
}

impl Operand {
    pub(crate) fn reading<T: Pod>(values: &[T]) -> Option<Self> {
        Some(Self { address: values.as_ptr() as u64, bytes: size_of_val(values), is_on_host: true })
    }

    pub(crate) fn writing<T: Pod>(values: &mut [T]) -> Option<Self> {
        Some(Self { address: values.as_mut_ptr() as u64, bytes: size_of_val(values), is_on_host: true })
    }
}

impl Executable {
    /// Makes a call. Host arrays that the device cannot use where they are go by way of copies, and the call then waits
    /// for those that it writes. Whatever it leaves unwritten in one of them becomes zero.
    ///
    /// # Safety
    ///
    /// As for [`queue`](Self::queue).
    pub unsafe fn run(&self, stream: &mut Stream, call: &str, operands: &[Option<Operand>]) -> Result<()> {
        let backend = self.backend();
        let mut copies = Vec::new();
        let mut arrays = Vec::with_capacity(operands.len());
        for (operand, parameter) in operands.iter().zip(&self.call(call)?.parameters) {
            let Some(Operand { mut address, bytes, is_on_host }) = *operand else {
                arrays.push(None);
                continue;
            };
            if is_on_host && bytes > 0 && (backend.id().is_some() || !address.is_multiple_of(parameter.alignment)) {
                let copy = Allocation::for_one_call(backend, bytes)?;
                let host =
                    std::ptr::slice_from_raw_parts_mut(std::mem::replace(&mut address, copy.address) as *mut u8, bytes);
                copies.push((copy, host, parameter.access));
            }
            arrays.push(Some(Span { device: backend.id(), address, bytes: bytes as u64 }));
        }
        // The copies have their memory by now, so a call that cannot fit has failed before its tables are computed.
        let bound = self.bind_on(stream, call, &arrays)?;
        // SAFETY: each copy is as large as its array, for which the caller vouches, and is freed after the work.
        unsafe {
            for (copy, host, access) in &copies {
                match access {
                    Access::Read => backend.upload(copy.address, &**host, stream.raw)?,
                    Access::Write => backend.zero(copy.address, copy.bytes, stream.raw)?,
                }
            }
            bound.run(stream.raw)?;
            let mut written = copies.iter().filter(|copy| copy.2 == Access::Write);
            written.try_for_each(|(copy, host, _)| backend.download(copy.address, &mut **host, stream.raw))
        }
    }
}
