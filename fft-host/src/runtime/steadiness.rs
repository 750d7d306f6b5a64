//! Decides whether a one-line call's new size is worth compiling for.
//!
//! The first size of each sort is, and so is one that follows many calls without another. Each decision holds for the
//! life of the device, so a repeated call gives the same bits.

use super::device::Device;
use super::loader::lock;
use crate::backend::digest;
use crate::kernels::Kernels;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::Ordering;

/// The calls that make sizes steady. One more is needed for each size that has been compiled for.
const STEADY_CALLS: u64 = 4;
/// The families of one size that are compiled for as if they were one: both directions, and a few layouts.
const FAMILIES_PER_SIZE: u64 = 6;

/// A request that has no cached plan. Each of its keys says more than the one before.
pub struct Sighting {
    /// The product, the precision and the rank.
    sort: u128,
    /// The lengths.
    size: u128,
    /// All but the member.
    family: u128,
    /// The batch, or the number of points.
    member: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    General,
    /// The family's kernels were compiled for this member, along with some that take any.
    Specialised(u64),
}

#[derive(Default)]
pub struct Steadiness {
    /// How many sizes have been compiled for, and the device's calls when the last new one came.
    sorts: HashMap<u128, (u64, u64)>,
    /// How many of their families are specialised.
    sizes: HashMap<u128, u64>,
    families: HashMap<u128, Choice>,
}

impl Sighting {
    pub fn new(sort: impl Hash, size: impl Hash, family: impl Hash, member: u64) -> Self {
        let sort = digest(sort);
        let size = digest((sort, size));
        Self { sort, size, family: digest((size, family)), member }
    }
}

impl Steadiness {
    fn is_worth_compiling(&mut self, sighting: &Sighting, calls: u64) -> bool {
        match self.sizes.get(&sighting.size) {
            Some(0) => false,
            Some(..FAMILIES_PER_SIZE) => true,
            _ => {
                let known = self.sorts.get(&sighting.sort).copied();
                let is_steady = known.is_none_or(|(compiled, since)| calls - since >= STEADY_CALLS + compiled);
                self.sorts.insert(sighting.sort, (known.unwrap_or_default().0 + u64::from(is_steady), calls));
                is_steady
            }
        }
    }
}

impl Device {
    /// Powers of two, and others that are too few to keep a compiler busy, are `welcome` at any time. A family that is
    /// specialised by request is noted on disk, so that later processes use its kernels too.
    pub(crate) fn choose(&self, kernels: Kernels, sighting: &Sighting, is_welcome: impl FnOnce() -> bool) -> Choice {
        let backend = self.backend();
        let own = Choice::Specialised(sighting.member);
        match kernels {
            Kernels::General => return Choice::General,
            Kernels::Auto if !self.is_gpu() => return own,
            Kernels::Auto => {}
            Kernels::Specialised => {
                backend.note(sighting.family, sighting.member);
                return own;
            }
        }
        let mut state = lock(&self.steadiness);
        if let Some(&choice) = state.families.get(&sighting.family) {
            return choice;
        }
        let calls = self.loader.calls.load(Ordering::Relaxed);
        let is_few = state.sizes.get(&sighting.size).is_none_or(|&families| families < 4 * FAMILIES_PER_SIZE);
        let choice = match backend.noted(sighting.family) {
            Some(member) => Choice::Specialised(member),
            None if (is_few && is_welcome()) || state.is_worth_compiling(sighting, calls) => own,
            None => Choice::General,
        };
        *state.sizes.entry(sighting.size).or_default() += u64::from(choice != Choice::General);
        state.families.insert(sighting.family, choice);
        choice
    }
}
