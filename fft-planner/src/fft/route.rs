//! Ways to cut a problem into passes.
//!
//! An axis that is too long for a block is split into parts, whose lengths multiply to its own. The parts and the
//! batch axes are the route's variables. Each pass transforms some of them and carries the others along. Between
//! passes the data rests in one intermediate array, which every pass but the first and last updates in place.
//!
//! An axis that a block could hold may be split too, so that it straddles two passes which the other axes need anyway.

use super::cuts::Cutter;
use super::rader;
use super::straddle::straddles;
use super::views::Arrays;
use crate::Profile;
use crate::math::factorise::{is_smooth, largest_prime, padded_lengths, small_factors};
use crate::problem::{IN, OUT, Problem};
use crate::tile::{Action, PartTransform, Variable};
use fft_common::{Form, LINE_BYTES, Storage};

/// The most transforms in one tile.
pub const MOST_IN_A_PASS: usize = 3;

/// How one axis is transformed.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Method {
    pub algorithm: Algorithm,
    /// The lengths of the parts, in the order of their passes. A batch axis has one: its extent.
    pub parts: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Algorithm {
    /// Not transformed.
    Batch,
    /// Cooley-Tukey on complex points.
    #[serde(rename = "Direct")]
    CooleyTukey,
    /// Cooley-Tukey on a real signal, with the part next to the signal done at half length.
    Folded,
    /// Bluestein's cyclic convolution with a chirp; the parts multiply to its padded length.
    Bluestein,
    /// Rader's cyclic convolution for the last part, which is a prime. One pass has all the parts.
    Rader,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Route {
    /// One for each axis.
    pub methods: Vec<Method>,
    /// Each pass's transforms, in order.
    pub passes: Vec<Vec<PartTransform>>,
    /// Whether the output array serves as the intermediate; if not, scratch does.
    pub through_output: bool,
    /// Whether the rows of scratch start on cache lines.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pads_rows: bool,
}

/// Promising routes. `breadth` scales how many alternatives each choice keeps.
pub fn routes(problem: &Problem, profile: &Profile, breadth: usize) -> Vec<Route> {
    let options: Vec<_> = (0..problem.axes.len()).map(|axis| methods(problem, profile, axis, breadth)).collect();
    // Each axis's alternatives, with the other axes at their first choice.
    let first: Vec<_> = options.iter().filter_map(|methods| methods.first().cloned()).collect();
    if first.len() < options.len() {
        return Vec::new();
    }
    let mut choices = vec![first.clone()];
    for (axis, methods) in options.iter().enumerate() {
        for method in &methods[1..] {
            choices.push(first.clone());
            choices.last_mut().into_iter().for_each(|choice| choice[axis] = method.clone());
        }
    }
    let capacity = profile.tile_capacity(problem.value_bytes());
    let mut routes = Vec::new();
    let mut add = |methods: &[Method], passes: Vec<Vec<PartTransform>>| {
        let through_output = output_can_hold(problem, methods);
        let route = Route { through_output, pads_rows: false, methods: methods.into(), passes };
        if !routes.contains(&route) {
            routes.extend(has_ragged_rows(problem, &route).then(|| Route { pads_rows: true, ..route.clone() }));
            routes.push(route);
        }
    };
    for methods in choices {
        for shared_tile in [capacity, capacity / 16, 1] {
            add(&methods, passes(problem, &methods, shared_tile));
        }
    }
    for (axis, methods) in straddles(problem, profile, &options, breadth) {
        add(&methods, two_passes(problem, &methods, axis));
    }
    if let Some((axis, method)) = rader::method(problem, profile) {
        let passes = vec![rader::transforms(axis, &method)];
        add(&[&first[..axis], &[method], &first[axis + 1..]].concat(), passes);
    }
    routes
}

fn methods(problem: &Problem, profile: &Profile, index: usize, breadth: usize) -> Vec<Method> {
    let axis = &problem.axes[index];
    let real_bytes = problem.real_bytes();
    if !axis.is_transformed() {
        return vec![Method { algorithm: Algorithm::Batch, parts: vec![axis.len] }];
    }
    let (factors, rest) = small_factors(axis.len, largest_prime(real_bytes));
    let mut methods = Vec::new();
    let is_real = problem.real_axis() == Some(index);
    let cutter = Cutter { problem, profile, axis: index };
    let folds = is_real && axis.len.is_multiple_of(2) && axis.len >= 4;
    let mut add = |algorithm: Algorithm, len: u64, keep: usize| {
        methods.extend(cutter.cuts(algorithm, len, keep).into_iter().map(|parts| Method { algorithm, parts }));
    };
    if rest == 1 {
        if folds {
            add(Algorithm::Folded, axis.len, 1 + breadth);
        }
        // A fold takes two items at once, and those of the largest primes overflow a thread's registers.
        if !folds || axis.len <= 64 || (real_bytes == 8 && factors.iter().any(|&prime| prime >= 29)) {
            add(Algorithm::CooleyTukey, axis.len, 1 + breadth);
        }
    }
    if rest > 1 || factors.iter().any(|&prime| prime > 31) {
        let [inputs, outputs] = [IN, OUT].map(|side| live(problem, index, side));
        // The chirp is even, so where the two ends of its range are equally far out they can share a place.
        let least = inputs + outputs - 1 - u64::from(inputs == outputs && inputs > 1);
        let is_long = least > profile.tile_capacity(problem.value_bytes());
        for len in padded_lengths(least, real_bytes, if is_long { 1 + breadth } else { 2 + 2 * breadth }) {
            add(Algorithm::Bluestein, len, breadth);
        }
    }
    if rest > 1 {
        let algorithm = if folds { Algorithm::Folded } else { Algorithm::CooleyTukey };
        methods.extend(
            cutter.cuts_with_large_prime(algorithm, 1 + breadth).into_iter().map(|parts| Method { algorithm, parts }),
        );
    }
    // One trip through memory is always preferred to two for a contiguous transform that fits.
    let is_alone = problem.axes.iter().filter(|axis| axis.is_transformed()).count() == 1 && index == 0;
    if is_alone && axis.len <= 16384 && methods.iter().any(|method| method.parts.len() == 1) {
        methods.retain(|method| method.parts.len() == 1);
    }
    methods
}

/// How many of an axis's indices, from zero, hold input that is not zero or output that is wanted.
pub fn live(problem: &Problem, axis: usize, side: usize) -> u64 {
    let axis = &problem.axes[axis];
    if axis.sides[side].shift == 0 { axis.sides[side].len } else { axis.len }
}

fn transforms(problem: &Problem, axis: usize, method: &Method) -> Vec<PartTransform> {
    let last = method.parts.len() - 1;
    let transform = |part: usize, action: Action| {
        let len = match (action, method.parts[part]) {
            (Action::Fold | Action::Unfold, len) => len / 2,
            (Action::Chirp, len) => padded_lengths(2 * len - 2, problem.real_bytes(), 1)[0],
            (_, len) => len,
        };
        PartTransform { variable: Variable { axis, part }, action, len }
    };
    let action = |part: usize| match method.algorithm {
        Algorithm::Folded if part == 0 && !problem.has_real_inverse() => Action::Fold,
        Algorithm::Folded if part == last && problem.has_real_inverse() => Action::Unfold,
        Algorithm::Bluestein if part == last => Action::Convolve,
        Algorithm::Bluestein => Action::OuterForward,
        _ if is_smooth(method.parts[part], problem.real_bytes()) => Action::Transform,
        _ => Action::Chirp,
    };
    let gathers = if method.algorithm == Algorithm::Bluestein { last } else { 0 };
    (0..=last)
        .map(|part| transform(part, action(part)))
        .chain((0..gathers).rev().map(|part| transform(part, Action::OuterInverse)))
        .collect()
}

/// The transformed axes, from the one that is nearest to a real signal or else to the input.
pub fn axes_in_turn(problem: &Problem) -> Vec<usize> {
    let mut axes: Vec<_> = (0..problem.axes.len()).filter(|&axis| problem.axes[axis].is_transformed()).collect();
    axes.sort_by_key(|&axis| Some(axis) != problem.real_axis());
    axes
}

/// Whole axes share a pass while their product is at most `shared_tile`.
fn passes(problem: &Problem, methods: &[Method], shared_tile: u64) -> Vec<Vec<PartTransform>> {
    let is_whole = |transform: &PartTransform| methods[transform.variable.axis].is_whole();
    gather(problem, methods, |pass, next| {
        let points = pass.iter().map(|transform| transform.len).product::<u64>() * next.len;
        pass.len() < MOST_IN_A_PASS && is_whole(next) && is_whole(&pass[0]) && points <= shared_tile
    })
}

/// One part of `axis` goes with the axes before it, and the other with those after it.
fn two_passes(problem: &Problem, methods: &[Method], axis: usize) -> Vec<Vec<PartTransform>> {
    gather(problem, methods, |pass, next| [pass[0], *next].iter().any(|own| own.variable.axis != axis))
}

/// Orders the transforms, each of which starts a pass unless it `joins` the one before.
fn gather(
    problem: &Problem,
    methods: &[Method],
    joins: impl Fn(&[PartTransform], &PartTransform) -> bool,
) -> Vec<Vec<PartTransform>> {
    let mut passes: Vec<Vec<PartTransform>> = Vec::new();
    let is_backward = problem.has_real_inverse();
    for axis in axes_in_turn(problem) {
        let mut transforms = transforms(problem, axis, &methods[axis]);
        if is_backward {
            transforms.reverse();
        }
        for transform in transforms {
            match passes.last_mut().filter(|pass| joins(pass, &transform)) {
                // A real axis goes last in its tile, so that its fold sees the other axes' spectra.
                Some(pass) => pass.insert(0, transform),
                None => passes.push(vec![transform]),
            }
        }
    }
    if is_backward {
        passes.reverse();
        passes.iter_mut().for_each(|pass| pass.reverse());
    }
    if passes.is_empty() { vec![Vec::new()] } else { passes }
}

/// Whether scratch has long rows that are not whole cache lines, and a pass goes across them.
fn has_ragged_rows(problem: &Problem, route: &Route) -> bool {
    let goes_across = route.passes.iter().flatten().any(|transform| transform.variable.axis > 0);
    if route.through_output || route.passes.len() == 1 || !goes_across {
        return false;
    }
    let bytes = Arrays::new(problem, route).row_bytes();
    bytes > 8 * LINE_BYTES && !bytes.is_multiple_of(LINE_BYTES)
}

/// Whether the output array has room, precision and the right order for the data between passes.
pub fn output_can_hold(problem: &Problem, methods: &[Method]) -> bool {
    let output = &problem.arrays[OUT];
    let axis_fits = |(index, method): (usize, &Method)| {
        let axis = &problem.axes[index];
        let is_real = problem.real_axis() == Some(index);
        let is_split = method.parts.len() > 1;
        let whole = if is_real { axis.len / 2 + 1 } else { axis.len };
        let keeps_places = axis.sides[IN].shift == 0 && !is_split;
        axis.sides[OUT].len == whole
            && axis.sides[OUT].shift == 0
            && !(is_split && (is_real || method.algorithm == Algorithm::Bluestein))
            && (keeps_places || !problem.in_place)
    };
    output.form == Form::Interleaved
        && output.is_overwritten()
        && matches!(output.storage, Storage::F32 | Storage::F64)
        && methods.iter().enumerate().all(axis_fits)
}

impl Method {
    /// Whether it is one plain transform, which can share a tile with others.
    pub fn is_whole(&self) -> bool {
        self.parts.len() == 1 && self.algorithm != Algorithm::Bluestein
    }
}

impl Route {
    /// Whether an axis is split and shares a tile with another. The twiddles between its parts then end the first pass,
    /// which leaves the second a plain transform of several axes.
    pub fn straddles(&self, axis: usize) -> bool {
        let shares = |pass: &Vec<PartTransform>| pass.len() > 1 && pass.iter().any(|own| own.variable.axis == axis);
        self.span(axis).is_some_and(|(first, last)| first < last) && self.passes.iter().any(shares)
    }

    /// Every variable, with the run-time batch axis last.
    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        let parts = |(axis, method): (usize, &Method)| (0..method.parts.len()).map(move |part| Variable { axis, part });
        self.methods.iter().enumerate().flat_map(parts)
    }

    /// The length of a transform's part, if the tile pads it.
    pub fn padded_part(&self, transform: &PartTransform) -> Option<u64> {
        (transform.action == Action::Chirp)
            .then(|| self.methods[transform.variable.axis].parts[transform.variable.part])
    }

    /// The first and the last pass that work on an axis.
    pub fn span(&self, axis: usize) -> Option<(usize, usize)> {
        let touches = |pass: &Vec<PartTransform>| pass.iter().any(|transform| transform.variable.axis == axis);
        self.passes.iter().position(touches).zip(self.passes.iter().rposition(touches))
    }

    /// Whether a split real axis makes the first or last pass reach bins through their mirror images.
    pub fn mirrors(&self) -> bool {
        self.methods.iter().any(|method| method.algorithm == Algorithm::Folded && method.parts.len() > 1)
    }
}
