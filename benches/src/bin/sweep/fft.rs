//! The alternatives for a transform.

use crate::race::{Prepared, Race};
use anyhow::Result;
use fft_benches::Workload;
use fft_check::{Case, Sample, Visitor};
use ptxfft::Fft;

pub struct Sweep<'a>(pub Race<'a>, pub &'a Case);

impl<'a> Visitor for Sweep<'a> {
    type Output = Result<Prepared<'a>>;

    fn visit<I: Sample, O: Sample>(self, fft: Fft<I, O>) -> Self::Output {
        let Self(race, case) = self;
        let sample = race.compile_sample(&fft)?;
        Ok(Box::new(move |bench| {
            let mut workload = Workload::new(bench, case)?;
            race.run(
                &fft,
                sample,
                |plan| workload.time(plan, 3),
                |recipe| recipe.variations().into_iter().map(|(label, recipe)| (label.into(), recipe)).collect(),
            )
        }))
    }
}
