//! The command line, as a user runs it.

mod conv;
mod fft;
mod files;
mod folder;
mod nufft;
mod query;
mod tune;
mod wav;
