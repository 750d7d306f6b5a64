//! Passes whose blocks hand their tiles on through the shared memory of a cluster.
//!
//! Each block takes one tile of every pass. So each pass splits one of the variables that it carries among the blocks,
//! and has the others whole, apart from those that tell one cluster from the next.

use super::operations::Context;
use super::views::Arrays;
use crate::Profile;
use crate::problem::{IN, OUT};
use crate::tile::Variable;
use crate::tile::cluster::tile_bytes;
use crate::tile::groups::Groups;
use crate::tile::tiling::{Carried, PassSpec, Tiling, Widths};
use bytemuck::Zeroable;
use fft_common::{Axis, LINE_BYTES, MAX_AXES, SECTOR_BYTES, Term, View};
use std::ops::Range;

/// The specs of a launch of `passes` in clusters. Its data is in the order of the launch's source throughout.
pub fn specs(arrays: &Arrays, passes: Range<usize>) -> Vec<PassSpec> {
    let spec = |pass: usize| arrays.spec(pass, [pass > passes.start, pass + 1 < passes.end]);
    let mut specs: Vec<_> = passes.clone().map(spec).collect();
    let mut order: Vec<_> = members(&mut specs[0]).map(|(variable, strides)| (strides[IN], variable)).collect();
    order.sort_by_key(|member| member.0.wrapping_sub(1));
    for spec in &mut specs {
        let is_in_cluster = spec.is_in_cluster;
        for (variable, strides) in members(spec) {
            let finer = order.iter().map(|member| member.1).take_while(|&finer| finer != variable);
            let lengths = finer.map(|finer| arrays.route.methods[finer.axis].parts[finer.part]);
            let stride = lengths.fold(arrays.problem.value_bytes(), u64::saturating_mul);
            [IN, OUT].into_iter().filter(|&side| is_in_cluster[side]).for_each(|side| strides[side] = stride);
        }
    }
    specs
}

fn members(spec: &mut PassSpec) -> impl Iterator<Item = (Variable, &mut [u64; 2])> {
    let transforms = spec.transforms.iter_mut().map(|(transform, strides)| (transform.variable, strides));
    transforms.chain(spec.carried.iter_mut().map(|carried| (carried.variable, &mut carried.strides)))
}

/// Whether no pass transforms this variable.
fn is_free(specs: &[PassSpec], carried: &Carried) -> bool {
    specs.iter().flat_map(|spec| &spec.transforms).all(|(transform, _)| transform.variable != carried.variable)
}

/// Whether a launch of `passes` can be in clusters: its blocks do not shift what they pass on.
pub fn can_hold(arrays: &Arrays, passes: Range<usize>, profile: &Profile) -> bool {
    let is_plain = |view: View| view.axes.iter().all(|axis| axis.shift == 0);
    let mut boundaries = passes.skip(1);
    profile.largest_cluster(1) > 0
        && arrays.route.variables().count() <= MAX_AXES
        && boundaries.all(|boundary| is_plain(arrays.view(boundary, IN)) && is_plain(arrays.view(boundary - 1, OUT)))
}

/// Sizes of cluster, each with the widths of every spec's tile.
pub fn layouts(specs: &[PassSpec], profile: &Profile) -> Vec<(u32, Vec<Widths>)> {
    let value_bytes = 2 * u64::from(specs[0].real_bytes);
    // A free variable that is contiguous in memory comes in rows of whole sectors.
    let finest = [(&specs[0], IN), (&specs[specs.len() - 1], OUT)].into_iter().find_map(|(spec, side)| {
        let is_finest = |carried: &&Carried| carried.extent > 1 && carried.strides[side] <= value_bytes;
        spec.carried.iter().filter(is_finest).find(|carried| is_free(specs, carried))
    });
    let mut rows = [2 * SECTOR_BYTES, LINE_BYTES, 2 * LINE_BYTES]
        .map(|bytes| finest.map_or(1, |finest| finest.extent.min(bytes / value_bytes)))
        .to_vec();
    rows.dedup();
    let widths = |spec: &PassSpec, blocks: u64, row: u64, unit: u64| {
        let whole = |carried: &Carried| match finest.is_some_and(|finest| finest.variable == carried.variable) {
            true => row,
            false if is_free(specs, carried) => 1,
            false => carried.extent,
        };
        let share = |carried: &Carried| {
            let is_contiguous = [IN, OUT].iter().any(|&side| carried.strides[side] <= value_bytes);
            carried.extent.div_ceil(blocks).next_multiple_of(if is_contiguous { unit } else { 1 })
        };
        let fill = |carried: &Carried| 100 * carried.extent / (share(carried) * blocks);
        let can_split = |carried: &&Carried| {
            !is_free(specs, carried) && carried.extent.div_ceil(share(carried)) == blocks && fill(carried) >= 85
        };
        let split = spec.carried.iter().filter(can_split).max_by_key(|carried| (fill(carried), carried.strides[IN]))?;
        let widths = spec.carried.iter().map(|carried| if carried == split { share(carried) } else { whole(carried) });
        let bytes = widths.clone().fold(spec.points() * value_bytes, u64::saturating_mul);
        tile_bytes(profile, blocks as u32)
            .contains(&bytes)
            .then(|| widths.map(|width| width as u32).collect::<Widths>())
    };
    let mut layouts = Vec::new();
    for (blocks, &row) in (2..=profile.largest_cluster(2)).flat_map(|blocks| rows.iter().map(move |row| (blocks, row)))
    {
        for unit in [SECTOR_BYTES / value_bytes, 1] {
            let all: Option<Vec<_>> = specs.iter().map(|spec| widths(spec, blocks.into(), row, unit)).collect();
            layouts.extend(all.map(|all| (blocks, all)));
        }
    }
    layouts.dedup();
    layouts
}

/// Each cluster is a group.
pub fn groups(specs: &[PassSpec], first: &Tiling) -> Groups {
    let free = specs[0].carried.iter().zip(&first.widths).filter(|(carried, _)| is_free(specs, carried));
    Groups { spans: free.map(|(carried, &width)| (carried.variable, width.into())).collect(), bytes: 0, count: 0 }
}

/// The view of a side that is in the cluster, with an axis for each variable. What the pass `before` carries along
/// ends where it does there.
pub fn view(context: &Context, side: usize, before: Option<&PassSpec>) -> View {
    let arrays = context.arrays;
    let axis = |variable: Variable| {
        let carried = before.and_then(|spec| spec.carried.iter().find(|carried| carried.variable == variable));
        let is_run_time = variable.axis == arrays.problem.run_time_axis();
        Axis { limit: carried.filter(|_| !is_run_time).map_or(0, |carried| carried.extent), ..Axis::zeroed() }
    };
    let mut view = View { axes: arrays.route.variables().map(axis).collect(), ..View::zeroed() };
    for (dim, variable, weight) in context.members(side) {
        let axis = arrays.route.variables().take_while(|&earlier| earlier != variable).count() as u64;
        view.terms[dim] = Term { axis, weight, in_part: 0 };
    }
    view
}
