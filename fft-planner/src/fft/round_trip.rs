//! The plan of a [`RoundTrip`]: two transforms, with the spectrum in the workspace.

use super::{CALL, Plan};
use crate::problem::{IN, OUT, RoundTrip};
use crate::schedule::{Call, Presence};
use crate::{Profile, Result};
use fft_common::LINE_BYTES;
use std::fmt;

pub struct RoundTripPlan {
    halves: [Plan; 2],
    /// It takes the input and then the operands of the loads and of the spectrum; the output and then those of the
    /// stores. A planar array's imaginary parts follow its real ones.
    pub call: Call,
}

impl RoundTripPlan {
    pub fn new(problem: &RoundTrip, profile: &Profile) -> Result<Self> {
        let [there, back] = problem.halves();
        let halves = [Plan::fastest(there, profile)?, Plan::fastest(back, profile)?];
        let mut call = Call::new(CALL);
        let spectrum = call.set_aside(halves[IN].call.parameters[OUT].bytes().next_multiple_of(LINE_BYTES));
        for (half, spectral_side) in halves.iter().zip([OUT, IN]) {
            let taken = half.call.parameters.iter().filter(|parameter| parameter.presence == Presence::Required);
            let piece = |(number, &parameter)| if number == spectral_side { spectrum } else { call.take(parameter) };
            let arrays: Vec<_> = taken.enumerate().map(piece).collect();
            call.include(&half.call, &arrays, spectrum.bytes);
        }
        Ok(Self { halves, call })
    }
}

impl fmt::Display for RoundTripPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [there, back] = &self.halves;
        write!(f, "{}\n{there}\n{}\n{back}", there.heading(), back.heading())
    }
}
