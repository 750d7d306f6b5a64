//! Arrays whose rows do not suit the kernels, such as those with channels last, are turned in the workspace. Only
//! direct sums can take channels last as they are.
//!
//! A call then takes the channels in batches. For each it copies what it reads of those arrays, convolves, and copies
//! back what it wrote.

use super::calls::{Role, Written};
use super::layout::{Layout, SIGNALS, Signal};
use super::mover::{Move, Rows};
use super::problem::Problem;
use super::search::STRICTLY_CAUSAL_TAPS;
use crate::schedule::kernel::MOST;
use crate::schedule::{Access, Call, Parameter, Piece, Presence};
use crate::{Profile, Result};
use fft_common::LINE_BYTES;

/// A batch of one array is about this many times the size of L2 at most. Batches small enough to stay there lose more to
/// their short launches than they gain: on an H100, 17% at half its size, and 4% at its size.
const BATCH_PER_L2: f64 = 1.25;
/// Fewer channels would be only parts of cache lines.
const FEWEST_CHANNELS: u64 = 64;

pub struct Turning {
    whole: Problem,
    /// What the kernels compute for one batch.
    pub batch: Problem,
    pub batches: u64,
    /// For each signal that is turned, the copy that a call makes of one batch.
    moves: [Option<Move>; SIGNALS],
}

impl Turning {
    pub fn new(whole: &Problem, is_general: bool, is_direct: bool, profile: &Profile) -> Result<Self> {
        let stays = if is_direct { across_in_place(whole, is_general) } else { [false; SIGNALS] };
        let is_turned =
            Signal::ALL.map(|signal| !stays[signal as usize] && !whole.layout(signal).suits_kernels(is_general));
        let has_copies = is_turned.contains(&true) || (whole.has_silu && whole.has_backward);
        let batches =
            if has_copies && !whole.is_streaming && whole.samples() > 0 { batches(whole, profile) } else { 1 };
        let mut batch = Problem { dim: whole.dim / batches, groups: whole.groups / batches, ..*whole };
        let mut moves = [const { None }; SIGNALS];
        for signal in (0..SIGNALS).filter(|&signal| is_turned[signal]) {
            batch.layouts[signal] = Layout::dense(batch.dim);
            let mut sides = [whole, &batch]
                .map(|problem| Rows { storage: whole.storage, strides: problem.layouts[signal].strides(whole.len) });
            if [Signal::Output as usize, Signal::Gradients as usize].contains(&signal) {
                sides.reverse();
            }
            moves[signal] = Some(Move::new(batch.shape(), 0..whole.len, sides, profile)?);
        }
        Ok(Self { whole: *whole, batch, batches, moves })
    }

    /// How many of the signals' layouts are turned.
    pub fn turned(&self) -> usize {
        self.moves.iter().flatten().count()
    }

    /// The call for all channels, from that for one batch.
    pub fn around(&self, (inner, roles): Written) -> Call {
        if self.batches == 1 && self.turned() == 0 {
            return inner;
        }
        let whole = &self.whole;
        let mut call = Call::new(inner.name);
        // For each array that is taken: the whole, the bytes from one batch to the next, how it is turned, and one batch.
        let mut arrays = Vec::new();
        for (&parameter, role) in inner.parameters.iter().zip(roles) {
            if let Presence::Unplanned(_) = parameter.presence {
                call.take(parameter);
                continue;
            }
            let (len, step, mover) = match role {
                Role::Signal(signal) => {
                    let layout = whole.layout(signal);
                    let step = self.batch.dim * layout.strides(whole.len)[2];
                    (layout.reach(whole.shape()), step, self.moves[signal as usize].as_ref())
                }
                Role::InTurn => (self.batches * parameter.len, parameter.len, None),
                Role::Shared => (parameter.len, 0, None),
            };
            arrays.push((call.take(Parameter { len, ..parameter }), step * parameter.element_bytes, mover, parameter));
        }
        // With one batch, a result that has no gaps is free to hold the copy of an input until the end.
        let mut free = Vec::from_iter(arrays.iter().filter_map(|&(array, _, mover, parameter)| {
            (mover.is_some() && parameter.access == Access::Write && array.bytes == parameter.bytes()).then_some(array)
        }));
        let arrays = Vec::from_iter(arrays.into_iter().map(|(array, step, mover, parameter)| {
            let copy = mover.map(|mover| {
                let room = free.pop_if(|_| parameter.access == Access::Read);
                (
                    mover,
                    parameter.access,
                    room.unwrap_or_else(|| call.set_aside(parameter.bytes().next_multiple_of(LINE_BYTES))),
                )
            });
            (array, step, copy)
        }));
        let copies_bytes = call.workspace_bytes;
        for batch in 0..self.batches {
            let own = |array: Piece, step: u64| array.after(batch * step);
            for &(array, step, copy) in &arrays {
                if let Some((mover, Access::Read, copy)) = copy {
                    mover.queue(&mut call, own(array, step), copy);
                }
            }
            let pieces = arrays.iter().map(|&(array, step, copy)| copy.map_or(own(array, step), |copy| copy.2));
            call.include(&inner, &Vec::from_iter(pieces), copies_bytes);
            for &(array, step, copy) in &arrays {
                if let Some((mover, Access::Write, copy)) = copy {
                    mover.queue(&mut call, copy, own(array, step));
                }
            }
        }
        call
    }
}

/// The signals with channels last that direct sums use where they are. Their threads go one way through an array and
/// its gates, so those must agree; and along the rows of the gradient, for that of a bias or an activation.
fn across_in_place(whole: &Problem, is_general: bool) -> [bool; SIGNALS] {
    use Signal::*;
    let is_short = whole.taps() <= STRICTLY_CAUSAL_TAPS && whole.dim <= MOST;
    let mut stays =
        whole.layouts.map(|layout| is_short && layout.is_across() && !(is_general && layout.elements[1] > 0));
    stays[OutputGradient as usize] &= !whole.has_bias && !whole.has_silu;
    let input = (PreGate, &[Input, Gradients][..]);
    for (gate, gated) in [input, (PostGate, &[Output, OutputGradient, Gradients]), input] {
        let agrees = |&signal: &Signal| stays[signal as usize] || !whole.has(signal);
        let all_agree = gated.iter().all(agrees) && (agrees(&gate) || whole.layout(gate).is_repeated());
        if whole.has(gate) && !all_agree {
            gated.iter().chain([&gate]).for_each(|&signal| stays[signal as usize] = false);
        }
    }
    stays
}

/// It changes seldom with the size, since general kernels are compiled for a number of channels.
fn batches(whole: &Problem, profile: &Profile) -> u64 {
    let bytes = whole.samples() * u64::from(whole.storage.bytes());
    let needed = (bytes as f64 / (BATCH_PER_L2 * profile.l2_bytes as f64)).ceil() as u64;
    let most = needed.next_power_of_two().min(whole.dim / FEWEST_CHANNELS).min(64);
    (1..=most).rev().find(|&batches| whole.groups.is_multiple_of(batches)).unwrap_or(1)
}
