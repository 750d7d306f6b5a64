//! Cuts one axis's complex transform into parts.

use super::tile::{Demand, Tiler};
use crate::math::factorise::{divisors, padded_lengths, small_factors};
use crate::schedule::joined;
use fft_common::general::RADICES;
use std::fmt;

/// The shortest line that is transformed twice. It has two steps, as a filter's table needs.
const SHORTEST_CONVOLUTION: u64 = 20;
/// The most parts, and how far from even an outer one may be.
const MOST_PARTS: u32 = 4;
const UNEVENNESS: f64 = 6.0;
/// One part more than is needed does not pay while a block has room for this many lines of each.
const AMPLE_LINES: u64 = 24;

pub struct Method {
    /// The most significant first.
    pub parts: Vec<u64>,
    pub is_bluestein: bool,
    cost: f64,
}

/// What an axis's passes have in common.
#[derive(Clone, Copy)]
pub struct Setting {
    /// How many transforms there are.
    pub count: u64,
    /// How many of them lie side by side, nearer than a transform's own points, if any.
    pub abreast: Option<u64>,
}

impl Method {
    /// For a transform of which only so many `inputs` and `outputs` matter.
    pub fn choose(len: u64, [inputs, outputs]: [u64; 2], setting: Setting, tiler: &mut Tiler) -> Option<Self> {
        let is_smooth = small_factors(len, RADICES[RADICES.len() - 1].into()).1 == 1;
        let lengths = match is_smooth {
            true => vec![len],
            false => padded_lengths((inputs + outputs - 1).max(SHORTEST_CONVOLUTION), tiler.real_bytes(), 3),
        };
        let mut best: Option<Self> = None;
        for len in lengths {
            let factors = divisors(len, tiler.capacity());
            let fewest = (1..=MOST_PARTS).find(|&count| tiler.capacity().saturating_pow(count) >= len)?;
            let is_tight = (tiler.capacity() / AMPLE_LINES).saturating_pow(fewest) < len;
            for count in fewest..=MOST_PARTS.min(fewest + u32::from(is_tight)) {
                let even = (len as f64).powf(1.0 / f64::from(count));
                let spread = UNEVENNESS / f64::from(count.max(2) - 1);
                let is_even = |&&part: &&u64| part > 1 && (even / spread..=even * spread).contains(&(part as f64));
                let outer: Vec<_> = factors.iter().filter(is_even).copied().collect();
                for_cuts(len, count, &outer, &mut Vec::new(), &mut |parts| {
                    let cost = estimate(parts, !is_smooth, setting, tiler).unwrap_or(f64::INFINITY);
                    if cost < best.as_ref().map_or(f64::INFINITY, |best| best.cost) {
                        best = Some(Self { parts: parts.to_vec(), is_bluestein: !is_smooth, cost });
                    }
                });
            }
        }
        best
    }
}

/// Calls `visit` with each way to write `len` as `count` parts, all but the last of which are `outer` ones, in order.
fn for_cuts(len: u64, count: u32, outer: &[u64], parts: &mut Vec<u64>, visit: &mut impl FnMut(&[u64])) {
    if count == 1 {
        parts.push(len);
        visit(parts);
        parts.pop();
        return;
    }
    for (index, &part) in outer.iter().enumerate().filter(|&(_, &part)| len.is_multiple_of(part) && part < len) {
        parts.push(part);
        for_cuts(len / part, count - 1, &outer[index..], parts, visit);
        parts.pop();
    }
}

fn estimate(parts: &[u64], is_bluestein: bool, setting: Setting, tiler: &mut Tiler) -> Option<f64> {
    let whole: u64 = parts.iter().product();
    let mut cost = 0.0;
    for (number, &len) in parts.iter().enumerate() {
        let is_last = number + 1 == parts.len();
        let convolves = is_last && is_bluestein;
        if convolves && len < SHORTEST_CONVOLUTION {
            return None;
        }
        let all = (whole / len).saturating_mul(setting.count);
        let (lines, is_across) = match setting.abreast {
            Some(lines) => (lines, [true; 2]),
            None if !is_last => (parts[number + 1..].iter().product(), [true; 2]),
            None if convolves || number == 0 => (all, [false; 2]),
            None => (parts[0], [false, true]),
        };
        let demand = Demand { len, results: len, convolves, is_across, lines, repeats: all.div_ceil(lines) };
        cost += tiler.best(demand)?.cost * if is_bluestein && !is_last { 2.0 } else { 1.0 };
    }
    Some(cost)
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", if self.is_bluestein { "Bluestein" } else { "direct" }, joined(&self.parts, " x "))
    }
}
