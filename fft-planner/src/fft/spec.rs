//! States one pass of a route for the tile's planner.

use super::views::{Arrays, step_along};
use crate::problem::{Array, IN, OUT};
use crate::tile::tiling::{Carried, PassSpec};
use crate::tile::{Action, PartTransform, Variable};
use fft_common::{Form, View};

impl Arrays<'_> {
    /// In a cluster, `is_in_cluster` says which sides are inside the launch.
    pub fn spec(&self, pass: usize, is_in_cluster: [bool; 2]) -> PassSpec {
        self.spec_within(pass, is_in_cluster, [false; 2])
    }

    /// See [`PassSpec::is_on_chip`].
    pub fn spec_within(&self, pass: usize, is_in_cluster: [bool; 2], is_on_chip: [bool; 2]) -> PassSpec {
        let route = self.route;
        let views = [IN, OUT].map(|side| self.view(pass, side));
        let strides = |variable: Variable| {
            [IN, OUT].map(|side| {
                let stride = step_along(&views[side], variable.axis).saturating_mul(views[side].storage.bytes().into());
                stride.saturating_mul(self.weight(variable, pass + side))
            })
        };
        let transforms = &route.passes[pass];
        let carried =
            route.variables().filter(|&variable| transforms.iter().all(|transform| transform.variable != variable));
        let carried = carried.map(|variable| Carried {
            variable,
            extent: self.extent(variable, pass),
            strides: strides(variable),
            is_merged: false,
        });
        let mut carried: Vec<_> = carried.collect();
        // Outer axes stay apart, so that passes can share groups along them.
        let inner = carried
            .iter()
            .filter(|carried| transforms.iter().any(|transform| carried.variable < transform.variable))
            .count();
        let needs_indices = self.problem.arrays.iter().any(Array::needs_indices);
        if [is_in_cluster, is_on_chip] == [[false; 2]; 2] && !needs_indices {
            merge_dense(&mut carried[..inner], self, &views);
        }
        let density = |side: usize| {
            let share = |transform: &PartTransform| {
                let view = &views[side];
                let axis = transform.variable.axis;
                let whole = route.methods[axis].parts.iter().product::<u64>() as f64;
                let is_halved = route.mirrors() || matches!(transform.action, Action::Fold | Action::Unfold);
                let is_whole = is_halved || view.axes[axis].limit as f64 > whole;
                (if is_whole { 1.0 } else { view.axes[axis].limit as f64 / whole })
                    * route.padded_part(transform).map_or(1.0, |len| len as f64 / transform.len as f64)
            };
            transforms.iter().map(share).product()
        };
        let chirps = |transform: &PartTransform| match (transform.action, transform.variable.part) {
            (Action::Convolve | Action::OuterForward | Action::OuterInverse, 0) | (Action::Chirp, _) => 1,
            _ => 0,
        };
        let crossings = |transform: &PartTransform| {
            let has_twiddles = transform.variable.part > 0
                && transform.action != Action::Rader
                && !route.straddles(transform.variable.axis);
            u32::from(has_twiddles) << u32::from(transform.action == Action::Convolve)
        };
        let long_tables = |transform: &PartTransform| match (transform.action, transform.variable.part) {
            (Action::Convolve, 1..) => 1.0,
            (Action::OuterForward | Action::OuterInverse, 0) => 0.5,
            _ => 0.0,
        };
        let outer_sides = [IN, OUT].into_iter().filter(|&side| self.side(pass + side).is_some());
        let products: u32 = outer_sides.map(|side| self.problem.arrays[side].products()).sum();
        PassSpec {
            transforms: transforms.iter().map(|&transform| (transform, strides(transform.variable))).collect(),
            carried,
            access_bytes: views.each_ref().map(|view| u64::from(view.storage.bytes() << view.wide)),
            accesses: views.each_ref().map(|view| if view.wide == 1 || view.form == Form::Real { 1 } else { 2 }),
            is_real: views.each_ref().map(|view| view.form == Form::Real),
            density: [density(IN), density(OUT)],
            chirps: transforms.iter().map(chirps).sum::<u32>() + products,
            crossings: transforms.iter().map(crossings).sum(),
            long_tables: transforms.iter().map(long_tables).sum(),
            is_in_cluster,
            is_on_chip,
            real_bytes: self.problem.real_bytes(),
            nests: route.passes.len() > 1,
        }
    }
}

/// Joins whole axes that continue each other in both views, so that tiles need not stop at the end of a row.
fn merge_dense(carried: &mut [Carried], arrays: &Arrays, views: &[View; 2]) {
    let is_plain = |carried: &Carried| {
        let index = carried.variable.axis;
        let parts = &arrays.route.methods[index].parts;
        // A straddling axis's first part is its finest once it is done, and only a table along the axis needs its index.
        let is_done = arrays.route.straddles(index)
            && carried.variable.part == 0
            && arrays.problem.arrays[OUT].operations.is_empty();
        let len = if is_done { parts.iter().product() } else { carried.extent };
        let is_unbounded = |view: &View| {
            let axis = view.axes[index];
            view.half.n == 0 && axis.period == 0 && axis.rotation == 0 && (axis.limit == 0 || axis.limit >= len)
        };
        (parts.len() == 1 || is_done) && views.iter().all(is_unbounded)
    };
    for outer in (1..carried.len()).rev() {
        let inner = carried[outer - 1];
        let next = carried[outer];
        let continues = |view: &View| {
            view.axes[inner.variable.axis].stride * inner.extent as i64 == view.axes[next.variable.axis].stride
        };
        if is_plain(&inner) && (next.is_merged || is_plain(&next)) && views.iter().all(continues) {
            carried[outer - 1] = Carried { extent: inner.extent * next.extent, is_merged: true, ..inner };
            carried[outer].extent = 1;
        }
    }
}
