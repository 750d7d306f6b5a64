//! Why a problem has no plan. `fft-host` puts each into words.

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    TooLarge {
        what: &'static str,
        limit: u64,
    },
    Unsupported {
        what: &'static str,
        given: u64,
        least: u64,
    },
    Tolerance {
        asked: f64,
        best: f64,
    },
    /// The general kernels cannot take this.
    NotGeneral {
        what: &'static str,
    },
    /// The host has no room for a table.
    OutOfMemory {
        needed: u64,
    },
    Internal(String),
}

pub type Result<T> = std::result::Result<T, Error>;
