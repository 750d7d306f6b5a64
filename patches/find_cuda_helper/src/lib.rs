//! Replaces the helper that `cust`'s build script calls, so that no CUDA toolkit is needed.

/// Links nothing: `fft-host` defines the driver functions that it uses and forwards them at run time.
pub fn include_cuda() {}
