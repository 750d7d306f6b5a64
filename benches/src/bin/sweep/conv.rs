//! The alternatives for a convolution.

use crate::race::{Prepared, Race};
use anyhow::Result;
use fft_benches::{ConvWorkload, RANDOM_ELEMENTS};
use fft_check::{ConvCase, ConvVisitor, Operands, Sample};
use ptxfft::tuning::{ConvConfig, ConvRecipe};
use ptxfft::{Conv, Scalar};

pub struct Sweep<'a>(pub Race<'a>, pub &'a ConvCase);

impl<'a> ConvVisitor for Sweep<'a> {
    type Output = Result<Prepared<'a>>;

    fn visit<T: Sample + Scalar>(self, conv: Conv<T>) -> Self::Output {
        let Self(race, case) = self;
        let sample = race.compile_sample(&conv)?;
        Ok(Box::new(move |bench| {
            let mut workload = ConvWorkload::new(bench, case, &Operands::<T>::random(case, RANDOM_ELEMENTS))?;
            let tensor = (size_of::<T>() == 2 && case.taps <= 1024).then(|| ("tensor".to_owned(), ConvRecipe::Tensor));
            let others = |recipe: &_| variations(recipe).into_iter().chain(tensor.clone()).collect();
            race.run(&conv, sample, |plan| Ok(workload.time(plan, 3)?.0), others)
        }))
    }
}

/// The recipe with one setting of its last direction changed.
fn variations(recipe: &ConvRecipe) -> Vec<(String, ConvRecipe)> {
    let mut all = Vec::new();
    let mut vary = |label: &str, change: &dyn Fn(&mut ConvConfig)| {
        let mut varied = recipe.clone();
        if let ConvRecipe::Spectral { forward, backward, with_filter, .. } = &mut varied {
            change(backward.as_mut().or(with_filter.as_mut()).unwrap_or(forward));
        }
        if varied != *recipe {
            all.push((label.to_owned(), varied));
        }
    };
    vary("looks ahead", &|config| config.looks_ahead ^= true);
    vary("makes powers", &|config| config.makes_powers ^= true);
    vary("pins tables", &|config| config.pins_tables ^= true);
    vary("prefetch", &|config| config.prefetch = if config.prefetch > 0.0 { 0.0 } else { 0.4 });
    vary("nearer prefetch", &|config| config.prefetch *= 0.4);
    vary("fewer blocks", &|config| config.occupancy.blocks = (config.occupancy.blocks * 4 / 5).max(1));
    vary("fewer turns", &|config| config.turns = config.turns.div_ceil(2));
    vary("apart", &|config| config.is_fused = false);
    for margin in [0.5, 1.5] {
        vary(&format!("margin {margin}"), &|config| {
            config.margin = if config.is_fused { margin } else { config.margin }
        });
    }
    if let ConvRecipe::Spectral { transform, forward, backward, with_filter: Some(_) } = recipe.clone() {
        all.push(("filter apart".to_owned(), ConvRecipe::Spectral { transform, forward, backward, with_filter: None }));
    }
    all
}
