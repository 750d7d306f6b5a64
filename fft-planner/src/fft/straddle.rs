//! Ways to do several long axes in two passes, by splitting one of them between the others' tiles.
//!
//! A volume of 256^3 is then 256 x 32 and 8 x 256, where whole axes take three passes. An image of 4096^2 is 4096 x 4 and
//! 1024, whose tiles have room for wide rows.

use super::route::{Algorithm, MOST_IN_A_PASS, Method, axes_in_turn, output_can_hold};
use crate::Profile;
use crate::math::factorise::divisors;
use crate::problem::Problem;
use fft_common::{LINE_BYTES, SECTOR_BYTES};

/// Each axis to split, with the methods of all the axes. The others take theirs from their `options`.
pub fn straddles(
    problem: &Problem,
    profile: &Profile,
    options: &[Vec<Method>],
    breadth: usize,
) -> Vec<(usize, Vec<Method>)> {
    let whole: Option<Vec<_>> = options.iter().map(|own| own.iter().find(|own| own.is_whole()).cloned()).collect();
    let Some(whole) = whole else { return Vec::new() };
    let capacity = profile.tile_capacity(problem.value_bytes());
    let lines = |bytes: u64| bytes / problem.value_bytes();
    let points = |axes: &[usize]| {
        let held = |&axis: &usize| problem.axes[axis].len >> u32::from(whole[axis].algorithm == Algorithm::Folded);
        axes.iter().map(held).fold(1, u64::saturating_mul)
    };
    let axes = axes_in_turn(problem);
    let mut ranked = Vec::new();
    for (position, &axis) in axes.iter().enumerate().skip(1) {
        let (before, after) = (&axes[..position], &axes[position + 1..]);
        let len = problem.axes[axis].len;
        // The larger tile, if the first has `near` of the axis and the second has rows of `bytes`.
        let largest = |near: u64, bytes: u64| {
            points(before).saturating_mul(near).max(points(after).saturating_mul(len / near * lines(bytes)))
        };
        let is_needless = [1, len].iter().any(|&near| largest(near, LINE_BYTES) <= capacity / 4);
        if before.len().max(after.len()) >= MOST_IN_A_PASS || is_needless {
            continue;
        }
        for near in divisors(len, len / 2).into_iter().skip(1).filter(|&near| largest(near, SECTOR_BYTES) <= capacity) {
            let mut methods = whole.clone();
            methods[axis].parts =
                if problem.has_real_inverse() { vec![len / near, near] } else { vec![near, len / near] };
            // It is not worth a copy of the data.
            if output_can_hold(problem, &methods) || !output_can_hold(problem, &whole) {
                ranked.push((largest(near, LINE_BYTES * 3 / 4), axis, methods));
            }
        }
    }
    ranked.sort_by_key(|own| own.0);
    ranked.into_iter().take(2 * breadth).map(|(_, axis, methods)| (axis, methods)).collect()
}
