//! Lays a tile out in shared memory so that its steps avoid bank conflicts.

use super::shape::{Role, Shape, StepShape};
use crate::problem::OUT;
use fft_common::ItemDim;

/// Bytes that shared memory serves in one cycle.
pub const WAVEFRONT_BYTES: u64 = 128;
/// How many of a step's first items stand for all of them.
const SAMPLE: u32 = 192;

pub struct Layout {
    /// For each dimension, in values.
    pub strides: Vec<u32>,
    pub values: u32,
    /// Cycles for an access over the fewest possible, averaged over the steps.
    conflicts: f64,
}

/// Pads the tile within `capacity` values, and lets each inner step of `shape` take the order that suits it.
pub fn lay_out(shape: &mut Shape, value_bytes: u64, capacity: u64) -> Layout {
    if !shape.shares_after(0) {
        return Layout { strides: vec![0; shape.dims.len()], values: 0, conflicts: 1.0 };
    }
    let banks = (WAVEFRONT_BYTES / value_bytes) as u32;
    let last = shape.steps.len() - 1;
    // The steps of a convolution keep one order, so that both directions share their twiddles.
    let is_free = shape.steps.iter().all(|step| step.role != Role::Pointwise);
    let mut options: Vec<Vec<StepShape>> = shape.steps.iter().map(|step| vec![step.clone()]).collect();
    for step in (1..last).filter(|_| is_free) {
        shape.arrange(step, OUT);
        options[step].push(shape.steps[step].clone());
    }
    let accesses = |step: usize| match shape.steps[step].role {
        Role::Permute => 0.0,
        _ => f64::from(u8::from(step > 0) + u8::from(shape.shares_after(step))),
    };
    // The other blocks of a cluster read the tile in the order of the sink.
    let orders = &shape.orders[usize::from(shape.is_in_cluster[OUT])..];
    let judge = |order: &[usize], pads: &[u32]| {
        let mut strides = vec![0; shape.dims.len()];
        let mut values = 1;
        for (&dim, pad) in order.iter().zip(pads) {
            strides[dim] = values + pad;
            values = strides[dim] * shape.dims[dim].slots;
        }
        let each = options.iter().enumerate().map(|(index, options)| {
            let fewest =
                options.iter().map(|step| conflicts(&step.item_dims, &strides, banks)).fold(f64::INFINITY, f64::min);
            fewest * accesses(index)
        });
        let conflicts = each.sum::<f64>() / (0..=last).map(accesses).sum::<f64>();
        Layout { strides, values, conflicts }
    };
    let score = |layout: &Layout| {
        let overflow = if u64::from(layout.values) > capacity { f64::from(layout.values) } else { 0.0 };
        layout.conflicts + 0.5 * f64::from(layout.values) / shape.slots() as f64 + overflow
    };
    let mut best = judge(&orders[0], &vec![0; shape.dims.len()]);
    for order in orders {
        let mut pads = vec![0; order.len()];
        let mut best_here = score(&judge(order, &pads));
        for level in (1..order.len()).rev().chain(1..order.len()) {
            for pad in 0..banks {
                if best.conflicts <= 1.0 && u64::from(best.values) <= capacity.min(shape.slots() * 17 / 16) {
                    break;
                }
                let kept = std::mem::replace(&mut pads[level], pad);
                let layout = judge(order, &pads);
                if score(&layout) >= best_here {
                    pads[level] = kept;
                    continue;
                }
                best_here = score(&layout);
                if best_here < score(&best) {
                    best = layout;
                }
            }
        }
    }
    for (step, options) in shape.steps.iter_mut().zip(options) {
        let cost = |step: &StepShape| conflicts(&step.item_dims, &best.strides, banks);
        *step = options.into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or_else(|| step.clone());
    }
    best
}

/// The mean number of cycles that `banks` neighbouring threads need for one access.
pub fn conflicts(item_dims: &[ItemDim], strides: &[u32], banks: u32) -> f64 {
    let items = item_dims.iter().map(|item_dim| item_dim.extent).product::<u32>().min(SAMPLE);
    let mut position = [0; fft_common::MAX_DIMS];
    let mut address = 0;
    let mut cycles = 0;
    for first in (0..items).step_by(banks as usize) {
        let mut load = [0u8; 32];
        for _ in first..items.min(first + banks) {
            load[(address & (banks - 1)) as usize] += 1;
            for (item_dim, position) in item_dims.iter().zip(&mut position) {
                *position += 1;
                address += strides[item_dim.dim as usize];
                if *position < item_dim.extent {
                    break;
                }
                *position = 0;
                address -= item_dim.extent * strides[item_dim.dim as usize];
            }
        }
        cycles += u32::from(load.into_iter().max().unwrap_or(1));
    }
    f64::from(cycles) / f64::from(items.div_ceil(banks))
}
