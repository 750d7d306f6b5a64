//! Classes of problems that share their kernels, which take the batch and both lengths at launch.
//!
//! A class's windows and recipe are those of its largest member, whose lengths are powers of two.

use super::problem::{ConvPath, Problem, Windows};
use super::recipe::Recipe;
use super::search::STRICTLY_CAUSAL_TAPS;
use super::signals::MOST_TURNS;
use crate::schedule::kernel::MOST;
use crate::{Error, Result};
use fft_common::{Number, Open};

/// Rows of so many times a filter's length always take several windows, and longer ones only take more.
const LONGEST_IN_TAPS: u64 = 128;
/// The length of the documents that packed ones are planned for, unless the filter is longer.
const TYPICAL_DOCUMENT: u64 = 2048;
/// The samples in the batch that a class is planned for.
const TYPICAL_SAMPLES: u64 = 1 << 24;

/// What differs among the members of a class.
#[derive(Clone, Copy)]
pub struct Sizes<T> {
    /// Where a table lists the windows of documents, each is an item.
    pub batch: T,
    pub len: T,
    pub taps: T,
    pub kernel_size: T,
    pub segments: T,
    pub turns: T,
    pub jobs_per_channel: T,
    pub jobs_per_filter: T,
    pub lookahead: T,
    /// How far the input's first window starts before its row.
    pub lead: T,
}

impl Problem {
    fn longest(taps: u64) -> u64 {
        LONGEST_IN_TAPS * taps.max(256)
    }

    /// The problem that stands for its class.
    pub fn class(&self) -> Result<Self> {
        let lacks = [
            ("streaming", self.is_streaming),
            ("the tensor path", self.path == Some(ConvPath::Tensor)),
            ("a batch or a length above 2^30", self.batch.max(self.len).max(self.kernel_size) > 1 << 30),
            ("more than 2^29 documents", self.offsets > Some(1 << 29)),
        ];
        if let Some((what, _)) = lacks.into_iter().find(|lack| lack.1) {
            return Err(Error::NotGeneral { what });
        }
        let len = self.len.next_power_of_two();
        let taps = if self.lookahead > 0 { self.taps() } else { self.kernel_size.min(len) };
        let kernel_size = if taps <= STRICTLY_CAUSAL_TAPS { taps } else { taps.next_power_of_two() };
        let len = match self.offsets {
            Some(_) => kernel_size.max(TYPICAL_DOCUMENT),
            None => len.min(Self::longest(kernel_size)),
        };
        Ok(Self {
            batch: (TYPICAL_SAMPLES / (self.dim * len)).max(2),
            len,
            kernel_size,
            lookahead: if self.lookahead > 0 { kernel_size - 1 } else { 0 },
            offsets: self.offsets.map(|_| 0),
            is_class: true,
            ..*self
        })
    }
}

impl Recipe {
    /// Makes it take any number of windows in a job, or else one. Passes that meet in scratch have rows for each.
    pub(super) fn open_turns(&mut self) {
        if let Self::Spectral { transform, backward: Some(config), .. } = self {
            config.turns = if transform.innermost() == 0 || config.cluster > 0 { 2 } else { 1 };
        }
    }
}

impl Sizes<u64> {
    /// With `is_listed`, a table has the windows of the problem's documents.
    pub fn new(problem: &Problem, windows: &Windows, turns: u64, is_listed: bool) -> Self {
        let (batch, segments) = match problem.offsets.filter(|_| is_listed) {
            Some(offsets) => (offsets + 1 + problem.len / windows.hop, 1),
            None => (problem.batch, problem.len.div_ceil(windows.hop)),
        };
        let jobs_per_channel = (batch * segments).div_ceil(turns);
        Self {
            batch,
            len: problem.len,
            taps: problem.taps(),
            kernel_size: problem.kernel_size,
            segments,
            turns,
            jobs_per_channel,
            jobs_per_filter: jobs_per_channel * problem.members(),
            lookahead: problem.lookahead,
            lead: windows.lead.saturating_sub(problem.lookahead),
        }
    }

    /// As constants.
    pub fn fixed(self) -> Sizes<Number> {
        Sizes {
            batch: self.batch.into(),
            len: self.len.into(),
            taps: self.taps.into(),
            kernel_size: self.kernel_size.into(),
            segments: self.segments.into(),
            turns: self.turns.into(),
            jobs_per_channel: self.jobs_per_channel.into(),
            jobs_per_filter: self.jobs_per_filter.into(),
            lookahead: self.lookahead.into(),
            lead: self.lead.into(),
        }
    }
}

impl Sizes<Number> {
    /// Those of every member of a class.
    pub fn open(class: &Problem, windows: &Windows, has_turns: bool, is_listed: bool) -> Self {
        let is_packed = class.offsets.is_some();
        let is_endless = is_packed || class.len == Problem::longest(class.kernel_size);
        let most_segments = if is_endless { MOST } else { windows.segments };
        Self {
            jobs_per_channel: Number::open(0, 1, MOST),
            segments: Number::open(3, 1, if is_listed { 1 } else { most_segments }),
            batch: Number::open(6, 1, MOST),
            len: Number::open(
                7,
                if is_packed { 1 } else { class.len / 2 + 1 },
                if is_endless { MOST } else { class.len },
            ),
            taps: Number::open(8, class.taps() / 2 + 1, class.taps()),
            kernel_size: Number::open(9, 1, MOST),
            turns: Number::open(10, 1, if has_turns { MOST_TURNS } else { 1 }),
            jobs_per_filter: Number::open(11, 1, MOST),
            lookahead: Number::open(12, 0, class.lookahead),
            lead: Number::open(13, windows.lead.saturating_sub(class.lookahead), windows.lead),
        }
    }

    /// What a launch is told of one member, which must have no more jobs than a launch takes.
    pub fn arguments(&self, sizes: &Sizes<u64>) -> Open {
        let mut open = Open::default();
        open.set_divisor(&self.jobs_per_channel, sizes.jobs_per_channel);
        open.set_divisor(&self.segments, sizes.segments);
        open.set(&self.batch, sizes.batch);
        open.set(&self.len, sizes.len);
        open.set(&self.taps, sizes.taps);
        open.set(&self.kernel_size, sizes.kernel_size);
        open.set(&self.turns, sizes.turns);
        open.set(&self.jobs_per_filter, sizes.jobs_per_filter);
        open.set(&self.lookahead, sizes.lookahead);
        open.set(&self.lead, sizes.lead);
        open
    }
}
