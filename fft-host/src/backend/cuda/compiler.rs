//! The driver's compiler, with its logs.

use super::driver::{self, Code, SUCCESS};
use crate::error::{Error, Result};
use cust::sys::{CUjit_option as Setting, CUjitInputType};
use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::time::Duration;

const LOG_BYTES: usize = 64 << 10;

/// The options of one compilation, and room for what it reports.
pub struct Options {
    /// What it has to say, and then its errors.
    logs: [Vec<u8>; 2],
    pub names: Vec<u32>,
    pub values: Vec<usize>,
}

impl Options {
    pub fn new(others: &[(u32, usize)]) -> Self {
        let mut logs = [(); 2].map(|()| vec![0u8; LOG_BYTES + 1]);
        let [info, errors] = logs.each_mut().map(|log| log.as_mut_ptr() as usize);
        let reports = [
            (Setting::CU_JIT_WALL_TIME, 0),
            (Setting::CU_JIT_INFO_LOG_BUFFER, info),
            (Setting::CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, LOG_BYTES),
            (Setting::CU_JIT_ERROR_LOG_BUFFER, errors),
            (Setting::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, LOG_BYTES),
        ];
        let (names, values) = reports.map(|(name, value)| (name as u32, value)).iter().chain(others).copied().unzip();
        Self { logs, names, values }
    }

    /// The time and the log of a compilation that ended with `code`.
    pub fn report(&self, code: Code) -> Result<(Duration, String)> {
        let text = |log: &Vec<u8>| CStr::from_bytes_until_nul(log).unwrap_or_default().to_string_lossy().into_owned();
        if code != SUCCESS {
            return Err(Error::Compile { code: code.0, message: code.message(), log: text(&self.logs[1]) });
        }
        // The wall time comes back in place of its value.
        let milliseconds = f32::from_bits(self.values[0] as u32);
        Ok((Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default(), text(&self.logs[0])))
    }
}

/// The machine code of some PTX, for the current context's GPU.
pub fn compile(ptx: String) -> Result<Vec<u8>> {
    let text = ptx + "\0";
    let kind = CUjitInputType::CU_JIT_INPUT_PTX as u32;
    let mut options = Options::new(&[]);
    let mut state = 0;
    let mut start = null();
    let mut len = 0;
    // SAFETY: the options outlive the state, the text ends in a zero, and the cubin is copied while its state lives.
    unsafe {
        let count = options.names.len() as u32;
        driver::cuLinkCreate_v2(count, options.names.as_mut_ptr(), options.values.as_mut_ptr(), &mut state)
            .or_failed_to("start its compiler")?;
        let name = c"ptxfft".as_ptr();
        let mut code =
            driver::cuLinkAddData_v2(state, kind, text.as_ptr(), text.len(), name, 0, null_mut(), null_mut());
        if code == SUCCESS {
            code = driver::cuLinkComplete(state, &mut start, &mut len);
        }
        let cubin = options.report(code).map(|_| std::slice::from_raw_parts(start, len).to_vec());
        let _ = driver::cuLinkDestroy(state);
        cubin
    }
}
