//! The alternatives for a transform.

use crate::race::Race;
use anyhow::Result;
use fft_benches::Workload;
use fft_check::{Case, Sample, Visitor};
use ptxfft::Fft;

pub struct Sweep<'a>(pub Race<'a>, pub &'a Case);

impl Visitor for Sweep<'_> {
    type Output = Result<()>;

    fn visit<I: Sample, O: Sample>(self, fft: Fft<I, O>) -> Result<()> {
        let Self(race, case) = self;
        let mut workload = Workload::new(race.bench, case)?;
        race.run(
            &fft,
            |plan| workload.time(plan, 3),
            |recipe| recipe.variations().into_iter().map(|(label, recipe)| (label.into(), recipe)).collect(),
        )
    }
}
