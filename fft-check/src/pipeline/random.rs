//! Seeded samples of pipelines.

use super::case::{PipelineCase, Spectra, Work};
use crate::random::{layout, length};
use fastrand::Rng;
use ptxfft::{ConvolutionMode, Norm, Padding, Wave};

fn waves(random: &mut Rng, lengths: impl Iterator<Item = usize>) -> Vec<Wave> {
    lengths
        .map(|n| {
            if random.bool() { Wave::Sine(random.u8(1..=4)) } else { Wave::Cosine(random.u8(1 + u8::from(n == 1)..=4)) }
        })
        .collect()
}

fn short_time(random: &mut Rng, case: &mut PipelineCase, points: usize) -> Work {
    let frame = length(random, points / 4);
    let hop = random.usize(frame.div_ceil(8)..=frame + 2);
    let margin = if random.bool() { frame / 2 } else { 0 };
    let frames = random.usize(1..=(points / frame / 2).min(40));
    let len = ((frames - 1) * hop + frame + random.usize(..hop) - 2 * margin).max(margin + 1);
    let padding = [Padding::Reflect, Padding::Constant, Padding::Replicate, Padding::Circular][random.usize(..4)];
    let gradient = Spectra::Gradient { is_rooted: random.bool() };
    let result =
        [Spectra::Complex, Spectra::Magnitudes, Spectra::Powers, Spectra::Added(len), gradient][random.usize(..5)];
    case.shape = vec![random.usize(1..4), len];
    case.strides = random.bool().then(|| vec![2 * len as isize + 1, 2]);
    if result == Spectra::Added(len) {
        case.shape.splice(1.., [(len + 2 * margin - frame) / hop + 1, frame / 2 + 1]);
        (case.is_complex, case.strides) = (true, None);
    }
    case.axes = vec![case.shape.len() - 1];
    Work::Stft { frame, hop, margin, padding, result }
}

/// Any pipeline of up to about `points` points, with any of the options.
pub fn random_pipeline(seed: u64, points: usize) -> PipelineCase {
    let random = &mut Rng::with_seed(seed);
    let rank = [1, 2, 2, 2, 3, 3, 4, 5][random.usize(..8)];
    let mut shape: Vec<usize> = Vec::new();
    for _ in 0..rank {
        shape.push(length(random, points / shape.iter().product::<usize>()));
    }
    random.shuffle(&mut shape);
    let mut axes: Vec<_> = (0..rank).collect();
    if random.bool() {
        random.shuffle(&mut axes);
    }
    axes.drain(..random.usize(..rank));
    let strides = (random.u8(..3) == 0).then(|| layout(random, &shape, None, true));
    let norm = [Norm::Backward, Norm::Ortho, Norm::Forward][random.usize(..3)];
    let own = Vec::from_iter(axes.iter().map(|&axis| shape[axis]));
    let last = axes.len() - 1;
    let mut case = PipelineCase {
        work: Work::LowModes { extents: Vec::new(), norm },
        is_double: random.u8(..3) == 0,
        is_complex: random.u8(..3) == 0,
        shape: shape.clone(),
        strides,
        axes: axes.clone(),
        unaligned: random.u8(..8) == 0,
        seed,
    };
    case.work = match seed % 6 {
        0 | 1 => {
            let lengths =
                Vec::from_iter(own.iter().map(|&n| if random.u8(..5) == 0 { random.usize(1..=n + 5) } else { n }));
            let waves = waves(random, lengths.iter().copied());
            Work::Trigonometric { waves, lengths, is_inverse: random.bool(), norm, orthogonalize: random.bool() }
        }
        2 => {
            let waves = random.bool().then(|| waves(random, own.iter().copied()));
            let mut response = shape;
            if waves.is_none() && !case.is_complex {
                response[axes[last]] = own[last] / 2 + 1;
            }
            response.iter_mut().for_each(|len| *len = if random.u8(..4) == 0 { 1 } else { *len });
            Work::Filter { response, is_complex: waves.is_none() && random.bool(), waves }
        }
        3 => {
            let mode = [ConvolutionMode::Full, ConvolutionMode::Same, ConvolutionMode::Valid][random.usize(..3)];
            let is_larger = random.u8(..6) == 0;
            let taps = |(axis, &n): (usize, &usize)| match axes.contains(&axis) {
                true if is_larger => n + random.usize(..4),
                true => length(random, n),
                false if n == 1 => random.usize(1..3),
                false => [1, n][random.usize(..2)],
            };
            Work::Convolution {
                kernel: shape.iter().enumerate().map(taps).collect(),
                is_correlation: random.bool(),
                mode,
            }
        }
        4 => {
            let extent = |(turn, &n): (usize, &usize)| match (case.is_complex, turn == last) {
                (true, true) => random.usize((2 * n - 2).max(1)..=3 * n),
                (true, false) => random.usize(n..=2 * n),
                (false, true) => random.usize(1..=n / 2 + 1),
                (false, false) => random.usize(1..=n),
            };
            Work::LowModes { extents: own.iter().enumerate().map(extent).collect(), norm }
        }
        _ => short_time(random, &mut case, points),
    };
    case
}
