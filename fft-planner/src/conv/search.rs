//! Lists the paths and transforms that could compute a convolution, and ranks them.

use super::costs::TransformCosts;
use super::problem::{ConvPath, Problem};
use super::recipe::{ConvConfig, Phase, Recipe, Transform};
use super::rows;
use crate::Profile;
use crate::cost::{self, Term, weights};
use crate::math::factorise::{Radices, divisors, padded_lengths, radix_sets, splits};
use crate::{Error, Result};
use fft_common::MAX_DIRECT_TAPS;

/// The most taps of any path.
const MOST_TAPS: u64 = 1 << 28;
/// Up to this many, the manual promises the direct path. Beyond, it is seldom the fastest, and its estimate is too
/// coarse to tell when, so only a wide search lists it.
pub const STRICTLY_CAUSAL_TAPS: u64 = 32;
/// The shortest transform, which has two steps and so reads its window in order.
const FEWEST_POINTS: u64 = 64;

/// The most taps that a path takes.
pub fn most_taps(path: ConvPath, problem: &Problem, profile: &Profile) -> u64 {
    match path {
        ConvPath::Direct => MAX_DIRECT_TAPS as u64,
        ConvPath::Medium => 1 << profile.tile_capacity(problem.value_bytes()).ilog2(),
        ConvPath::Long => MOST_TAPS,
        ConvPath::Tensor => 1024,
    }
}

/// Recipes for a problem whose path takes its taps, the most promising first. A larger `breadth` looks at more.
pub fn recipes(problem: &Problem, profile: &Profile, breadth: usize) -> Result<Vec<Recipe>> {
    let paths = paths(problem, profile, breadth);
    let mut recipes = Vec::from_iter(paths.contains(&ConvPath::Direct).then_some(Recipe::Direct));
    if paths.contains(&ConvPath::Tensor) {
        if profile.sm < 80 {
            let what = "the GPU's generation (sm), for the tensor path,";
            return Err(Error::Unsupported { what, given: profile.sm.into(), least: 80 });
        }
        recipes.push(Recipe::Tensor);
    }
    let spectral = paths.iter().filter(|path| matches!(path, ConvPath::Medium | ConvPath::Long));
    for transform in spectral.flat_map(|&path| transforms(problem, profile, path, breadth)) {
        recipes.extend(launched(problem, profile, &transform, if breadth == 1 { 1 } else { 3 * breadth }));
    }
    recipes.sort_by(|a, b| cycles(problem, profile, a).total_cmp(&cycles(problem, profile, b)));
    Ok(recipes)
}

/// Up to `count` recipes with one transform. They differ in the phase that takes longest.
pub(super) fn launched(problem: &Problem, profile: &Profile, transform: &Transform, count: usize) -> Vec<Recipe> {
    let Some(windows) = problem.windows(transform.points()) else { return Vec::new() };
    let costs = TransformCosts { problem, profile, transform, windows };
    let configs = |phase: Phase, is_wanted: bool| if is_wanted { costs.configs(phase) } else { Vec::new() };
    let serves_one_window = problem.batch * problem.members() * windows.segments == 1 && !problem.is_streaming;
    let forward = configs(Phase::Forward, true);
    let backward = configs(Phase::Backward, problem.has_backward);
    let with_filter = configs(Phase::WithFilter, serves_one_window && !problem.has_backward);
    let spectra_bytes = problem.groups * transform.points() * problem.value_bytes();
    let traffic = [(weights::MEMORY_BYTES, (2 * spectra_bytes) as f64 / f64::from(profile.multiprocessors))];
    let recipe = |rank: usize| {
        let varies_forward = !problem.has_backward && with_filter.is_empty();
        let forward = forward.get(if varies_forward { rank } else { 0 })?.clone();
        // Passes that meet in L2 gain more than the model sees, and then need no memory for the spectra either.
        let pays =
            |own: &ConvConfig| rank > 0 || own.is_fused || own.cycles < forward.cycles + cost::total(&traffic, profile);
        let with_filter = if with_filter.is_empty() { None } else { Some(with_filter.get(rank)?.clone()).filter(pays) };
        let backward = if problem.has_backward { Some(backward.get(rank)?.clone()) } else { None };
        Some(Recipe::Spectral { transform: transform.clone(), forward, backward, with_filter })
    };
    (0..count).filter_map(recipe).collect()
}

/// Whether tensor cores take the problem with no more roundings than the other paths have.
fn suits_tensor_cores(problem: &Problem, profile: &Profile) -> bool {
    let rounds_more = problem.has_pre_gate || (problem.has_backward && (problem.has_post_gate || problem.has_silu));
    profile.sm >= 80 && problem.filter_storage.bytes() == 2 && !problem.is_class && !rounds_more
}

/// Whether its first recipe is that of direct sums.
pub(super) fn is_direct(problem: &Problem, profile: &Profile) -> bool {
    paths(problem, profile, 1) == [ConvPath::Direct]
}

/// The paths that are worth costing.
fn paths(problem: &Problem, profile: &Profile, breadth: usize) -> Vec<ConvPath> {
    let taps = problem.taps();
    let takes = |path: ConvPath, margin: u64| taps * margin <= most_taps(path, problem, profile);
    let is_short = taps <= STRICTLY_CAUSAL_TAPS || (problem.len < 16 && takes(ConvPath::Direct, 1));
    let mut paths = vec![ConvPath::Direct, ConvPath::Medium, ConvPath::Long];
    paths.extend(suits_tensor_cores(problem, profile).then_some(ConvPath::Tensor));
    paths.retain(|&path| takes(path, 1) && (path != ConvPath::Long || !takes(ConvPath::Medium, 4)));
    match problem.path {
        Some(path) => vec![path],
        None if is_short && breadth == 1 => vec![ConvPath::Direct],
        None if breadth == 1 => paths.into_iter().filter(|&path| path != ConvPath::Direct).collect(),
        None => paths,
    }
}

/// The estimated time of a recipe, in both directions if the problem has them.
pub fn cycles(problem: &Problem, profile: &Profile, recipe: &Recipe) -> f64 {
    match recipe {
        Recipe::Spectral { forward, backward, .. } => {
            forward.cycles + backward.as_ref().map_or(0.0, |config| config.cycles)
        }
        _ => terms(problem, profile, recipe).iter().map(|launch| cost::total(launch, profile)).sum(),
    }
}

/// For each launch, forward and then backward, the counts behind that.
pub fn terms(problem: &Problem, profile: &Profile, recipe: &Recipe) -> Vec<Vec<Term>> {
    let Recipe::Spectral { transform, forward, backward, with_filter } = recipe else {
        let directions = [false, true].into_iter().take(1 + usize::from(problem.has_backward));
        return directions
            .map(|is_backward| rows::terms(problem, profile, *recipe == Recipe::Tensor, is_backward))
            .collect();
    };
    let costs =
        problem.windows(transform.points()).map(|windows| TransformCosts { problem, profile, transform, windows });
    let forward = with_filter.as_ref().map_or((forward, Phase::Forward), |config| (config, Phase::WithFilter));
    let directions = [forward].into_iter().chain(backward.iter().map(|config| (config, Phase::Backward)));
    directions.filter_map(|(config, phase)| Some(costs.as_ref()?.terms(config, phase))).flatten().collect()
}

/// Promising lengths from `least` to `most`: those that cover a row in a few windows, and powers of two.
fn lengths(problem: &Problem, least: u64, most: u64, breadth: usize) -> Vec<u64> {
    let covering = |segments: u64| {
        let lead = problem.tail().filter(|_| segments == 1).unwrap_or(problem.overlap());
        (problem.len.div_ceil(segments) + lead).div_ceil(2).max(least)
    };
    let mut lengths: Vec<_> =
        (1..=3).flat_map(|segments| padded_lengths(covering(segments), problem.real_bytes(), 1 + breadth)).collect();
    let shortest = problem.taps().next_power_of_two().max(least);
    lengths.retain(|&len| len <= 16 * shortest.max(256));
    lengths.extend((0..6).map(|doublings| shortest << doublings).filter(|&len| len <= covering(1).next_power_of_two()));
    lengths.retain(|&len| len <= most);
    // The work is about the same for each point, so lengths that take far more points in all cannot win.
    let points = |&len: &u64| problem.windows(len).map_or(u64::MAX, |windows| windows.segments * len);
    let fewest = lengths.iter().map(points).min().unwrap_or(0);
    let surest = lengths.iter().copied().filter(|len| len.is_power_of_two()).min_by_key(points);
    lengths.retain(|len| points(len) / 2 <= fewest - fewest / 8 || Some(*len) == surest);
    lengths.sort_unstable();
    lengths.dedup();
    lengths
}

fn radix_orders(len: u64, real_bytes: u32, sets: usize) -> Vec<Radices> {
    let both_ways = |set: Radices| [set.clone(), set.into_iter().rev().collect()];
    let mut orders: Vec<_> = radix_sets(len, real_bytes, sets).0.into_iter().flat_map(both_ways).collect();
    orders.dedup();
    orders
}

fn transforms(problem: &Problem, profile: &Profile, path: ConvPath, breadth: usize) -> Vec<Transform> {
    let capacity = profile.tile_capacity(problem.value_bytes());
    let real_bytes = problem.real_bytes();
    let mut transforms = Vec::new();
    if path == ConvPath::Medium {
        let orders = |len: u64| radix_orders(len, real_bytes, 2 + breadth);
        let lengths = lengths(problem, FEWEST_POINTS, capacity, breadth);
        return lengths.into_iter().flat_map(orders).map(|radices| Transform { parts: vec![radices] }).collect();
    }
    for len in lengths(problem, 4 * FEWEST_POINTS, u64::MAX, breadth) {
        // Outer parts are read across rows, 16 columns at a time.
        for count in 1..=3 {
            let inner = divisors(len, (capacity * 3 / 5).min(len / 2))
                .into_iter()
                .rev()
                .filter(|inner| inner % 16 == 0 && *inner >= FEWEST_POINTS);
            let cuts = inner
                .filter_map(|inner| Some((splits(len / inner, count, capacity / 16, real_bytes, 1).pop()?, inner)));
            let cuts: Vec<_> = cuts
                .filter(|cut| cut.1.is_power_of_two() || cut.0.iter().all(|part| part.is_power_of_two()))
                .take(4 + breadth)
                .collect();
            for (outer, inner) in &cuts {
                for choice in 0..breadth.min(2) {
                    let pick = |&part: &u64| {
                        let mut sets = radix_sets(part, real_bytes, 1 + choice).0;
                        sets.pop().unwrap_or_default()
                    };
                    for radices in radix_orders(*inner, real_bytes, 1 + breadth) {
                        let transform = Transform { parts: outer.iter().map(pick).chain([radices]).collect() };
                        if !transforms.contains(&transform) {
                            transforms.push(transform);
                        }
                    }
                }
            }
            if !cuts.is_empty() && (count > 1 || len * problem.value_bytes() < profile.l2_bytes / 2) {
                break;
            }
        }
    }
    transforms
}
