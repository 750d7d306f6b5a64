//! Cuts a launch of several passes into groups: independent pieces, each small enough to wait in L2.

use super::Variable;
use super::tiling::{Carried, PassSpec, Tiling};

/// Groups are made at least this large, which keeps their counters few.
pub const LEAST_BYTES: u64 = 256 << 10;

pub struct Groups {
    /// For each variable that every pass carries along, the extent of a group. Others are whole in each group.
    pub spans: Vec<(Variable, u64)>,
    /// The size of a group's intermediate.
    pub bytes: u64,
    pub count: u64,
}

impl Groups {
    /// `item_bytes` is the intermediate for one item of the run-time batch.
    pub fn new(passes: &[(&PassSpec, &Tiling)], item_bytes: u64) -> Self {
        let width = |(spec, tiling): &(&PassSpec, &Tiling), wanted: &Carried| {
            let key = |carried: &Carried| (carried.variable, carried.extent, carried.is_merged);
            let index = spec.carried.iter().position(|carried| key(carried) == key(wanted))?;
            Some(u64::from(tiling.widths[index]))
        };
        let mut free: Vec<_> = (passes[0].0.carried.iter())
            .filter_map(|carried| {
                let widths: Option<Vec<_>> = passes.iter().map(|pass| width(pass, carried)).collect();
                Some((carried, widths?.into_iter().max()?))
            })
            .collect();
        let run_time = free[free.len() - 1].0;
        let statics = free.len() - 1;
        free[..statics].sort_by_key(|(carried, _)| carried.strides[0].min(carried.strides[1]));
        let whole = item_bytes as f64 * run_time.extent as f64;
        let share = |free: &[(&Carried, u64)]| {
            free.iter().map(|(carried, span)| (*span as f64 / carried.extent as f64).min(1.0)).product::<f64>()
        };
        for index in 0..free.len() {
            while free[index].1 < free[index].0.extent && whole * share(&free) < LEAST_BYTES as f64 {
                free[index].1 *= 2;
            }
        }
        Self {
            bytes: (whole * share(&free)) as u64,
            count: free.iter().map(|(carried, span)| carried.extent.div_ceil(*span)).product(),
            spans: free.iter().map(|(carried, span)| (carried.variable, *span)).collect(),
        }
    }

    /// Groups that take `span` of one variable each.
    pub fn along(variable: Variable, span: u64) -> Self {
        Self { spans: vec![(variable, span)], bytes: 0, count: 0 }
    }

    pub fn span(&self, variable: Variable) -> Option<u64> {
        self.spans.iter().find(|span| span.0 == variable).map(|span| span.1)
    }
}
