//! Draws transforms that nobody chose, to see whether the fixed cases are typical.

use crate::cases::{Benchmark, Subject};
use fastrand::Rng;
use fft_check::{Case, Kind};

/// A batch has at most this many points, as in `cases.json`.
const POINTS: usize = 1 << 26;

/// The lengths from a log-uniform draw in `8..2^bits` upward that have no prime factor above 13, or else that have one.
pub fn lengths_from_draw(random: &mut Rng, bits: u32, is_smooth: bool) -> impl Iterator<Item = usize> + use<> {
    let start = 2f64.powf(3.0 + f64::from(bits - 3) * random.f64()) as usize;
    (start..).filter(move |&len| fft_check::is_smooth(len) == is_smooth)
}

/// Complex `f32` transforms: `count` lengths up to 2^22, and a fifth as many shapes of 2 or 3 axes up to 2^24 points.
/// Every fourth has one length with a prime factor above 13.
pub fn random_benchmarks(count: usize, seed: u64) -> Vec<Benchmark> {
    let random = &mut Rng::with_seed(seed);
    let mut benchmarks = Vec::new();
    for (group, count, ranks, bits) in [("random_lengths", count, 1..=1, 22), ("random_shapes", count / 5, 2..=3, 24)] {
        let draw = |number: usize| {
            let rank = random.u32(ranks.clone());
            let rough_axis = (number % 4 == 3).then(|| random.u32(..rank));
            (0..rank)
                .filter_map(|axis| lengths_from_draw(random, bits / rank, Some(axis) != rough_axis).next())
                .collect()
        };
        let mut shapes: Vec<Vec<usize>> = (0..count).map(draw).collect();
        shapes.sort_by_key(|shape| shape.iter().product::<usize>());
        benchmarks.extend(shapes.into_iter().map(|shape| Benchmark {
            group: group.into(),
            subject: Subject::Fft(Case::new(Kind::Fft, POINTS / shape.iter().product::<usize>(), &shape)),
            shape,
            dtype: "f32".into(),
        }));
    }
    benchmarks
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shapes(seed: u64) -> Vec<Vec<usize>> {
        random_benchmarks(200, seed).into_iter().map(|benchmark| benchmark.shape).collect()
    }

    #[test]
    fn the_seed_decides_the_draw() {
        assert!(shapes(1) == shapes(1) && shapes(1) != shapes(2));
    }

    #[test]
    fn a_draw_has_the_promised_mix() {
        let (lengths, shapes): (Vec<_>, Vec<_>) = shapes(1).into_iter().partition(|shape| shape.len() == 1);
        let smooth = |shapes: &[Vec<usize>]| {
            shapes.iter().filter(|shape| shape.iter().all(|&len| fft_check::is_smooth(len))).count()
        };
        assert_eq!([lengths.len(), smooth(&lengths), shapes.len(), smooth(&shapes)], [200, 150, 40, 30]);
        assert!((8..16).contains(&lengths[0][0]) && (1 << 21..=1 << 22).contains(&lengths[199][0]));
        assert!([2, 3].iter().all(|&rank| shapes.iter().any(|shape| shape.len() == rank)));
    }
}
