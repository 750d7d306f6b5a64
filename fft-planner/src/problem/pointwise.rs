//! What can be done to each element as a transform loads or stores it.
//!
//! The FFT knows an operation only through this file. It reaches the kernel either as one of a view's own, or as a
//! table for each transformed axis.

use super::{Array, Axis, Frames, IN};
use crate::math::Kaiser;
use crate::tables::{Entry, Table, Tables};
use bytemuck::Zeroable;
use fft_common::{Blocks, Cache, Form, Layout, MAX_AXES, MAX_POINTWISE, Open, Order, PointwiseKind, Slot, View};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pointwise {
    /// Divides by the kernel's spectrum along each transformed axis, none of which may be real.
    Deapodise(Kaiser),
    /// Multiplies by another array, or by its conjugate.
    Multiply {
        operand: Operand,
        conjugates: bool,
    },
    /// The input has one item, which every item of the run-time batch reads.
    Repeat,
    /// The output has one item, which is the sum over the run-time batch. It must come last.
    Sum,
    /// Calls a user's function.
    Hook,
    /// Multiplies by one of a chain's operands, which has its own strides and offset, in reals.
    Broadcast {
        operand: usize,
        strides: [i64; MAX_AXES],
        offset: u64,
        is_real: bool,
        conjugates: bool,
    },
    /// Multiplies each point by a table, before any order. The point in memory may be the conjugate.
    Turn {
        table: Tabulated,
        conjugates: bool,
    },
    /// Multiplies each element by a table's real parts.
    Weigh(Tabulated),
    /// Stores the squared modulus, or its root.
    Power {
        is_rooted: bool,
    },
    /// Stores each point over its modulus, or zero if that is.
    Phase,
    /// Adds to the output. It must come last.
    Add,
    /// Has one axis in another order.
    Reorder(Order),
    /// The array is real, and a point is an element by each of the order's maps.
    Mirror(Order),
    Frame(Frames),
    /// Stores a transformed axis in blocks, as a buffer has them that is sent to several ranks.
    Block(Blocks),
}

/// A function of the first `len` indices of an axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tabulated {
    pub entry: Entry,
    pub axis: usize,
    pub len: u64,
}

/// A complex array that a call is given, with the layout of the side that it belongs to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operand {
    pub name: &'static str,
}

/// The first two of a transform's own slots are for imaginary parts.
fn operand_slot(side: usize, number: usize) -> Slot {
    Slot::own((2 + side * MAX_POINTWISE + number) as u32)
}

/// Where a chain's operand is. A chain has no [`Pointwise::Multiply`], whose slots these are.
pub fn broadcast_slot(operand: usize) -> Slot {
    operand_slot(IN, operand)
}

impl Pointwise {
    fn operand(self) -> Option<Operand> {
        if let Self::Multiply { operand, .. } = self { Some(operand) } else { None }
    }

    /// Whether it multiplies each element by something that goes by its place.
    pub fn is_factor(self) -> bool {
        matches!(self, Self::Broadcast { .. } | Self::Weigh(_) | Self::Deapodise(_))
    }

    pub fn order(self) -> Option<Order> {
        if let Self::Reorder(order) | Self::Mirror(order) = self { Some(order) } else { None }
    }

    /// What it multiplies by along a transformed axis, as a function of the index on that side.
    pub fn along(self, axis: &Axis, side: usize) -> Option<Entry> {
        let Self::Deapodise(kernel) = self else { return None };
        Some(Entry::Deapodisation { kernel, len: axis.len, modes: axis.sides[side].len })
    }
}

impl Array {
    /// The operands of this side, each with its slot.
    pub fn operands(&self, side: usize) -> impl Iterator<Item = (Slot, Operand)> {
        let numbered = self.operations.iter().enumerate();
        numbered.filter_map(move |(number, operation)| Some((operand_slot(side, number), operation.operand()?)))
    }

    /// Whether it has one item for the whole run-time batch.
    pub fn is_shared(&self) -> bool {
        self.operations.iter().any(|operation| matches!(operation, Pointwise::Repeat | Pointwise::Sum))
    }

    /// Whether it must hold zeros when the transform starts.
    pub fn is_added_to(&self) -> bool {
        self.operations.iter().any(|operation| matches!(operation, Pointwise::Sum | Pointwise::Add))
    }

    pub fn frames(&self) -> impl Iterator<Item = &Frames> {
        self.operations
            .iter()
            .filter_map(|operation| if let Pointwise::Frame(frames) = operation { Some(frames) } else { None })
    }

    pub fn blocks(&self) -> Option<Blocks> {
        self.operations
            .iter()
            .find_map(|operation| if let Pointwise::Block(own) = *operation { Some(own) } else { None })
    }

    pub fn is_framed(&self) -> bool {
        self.frames().next().is_some()
    }

    /// Whether it needs each axis's own index, so that none may run on into the next.
    pub fn needs_indices(&self) -> bool {
        self.is_framed()
            || self.blocks().is_some()
            || self.operations.iter().any(|operation| matches!(operation, Pointwise::Broadcast { .. }))
    }

    /// How many values each point reads through the view, besides its own and those of [`Pointwise::Multiply`].
    pub fn products(&self) -> u32 {
        let reads = |own: &&Pointwise| {
            matches!(own, Pointwise::Broadcast { .. } | Pointwise::Turn { .. } | Pointwise::Weigh(_))
        };
        self.operations.iter().filter(reads).count() as u32
    }

    /// How many elements it has along an axis of which a transform takes `len` points.
    pub fn stored_len(&self, axis: usize, len: u64) -> u64 {
        let mut orders = self.operations.iter().filter_map(|operation| operation.order());
        orders.find(|order| order.axis == axis as u64).map_or(len, |order| order.len)
    }

    /// Sets the sizes that the programs leave open on this side.
    pub fn give_sizes(&self, open: &mut Open, side: usize) {
        self.frames().for_each(|frames| frames.give_sizes(open, side));
    }

    /// Gives the view of this side its order and its frames.
    pub fn arrange(&self, view: &mut View, side: usize) {
        for operation in &self.operations {
            match *operation {
                Pointwise::Reorder(order) => view.order = order,
                Pointwise::Mirror(order) => (view.order, view.form) = (order, Form::Mirrored),
                Pointwise::Frame(frames) => view.frames.push(frames.for_view(side)),
                Pointwise::Block(blocks) => view.blocks = blocks,
                _ => continue,
            }
            view.wide &= u32::from(!view.is_real());
        }
    }

    /// Whether the transform's stores overwrite every element, so that earlier passes may leave anything there.
    pub fn is_overwritten(&self) -> bool {
        !self.is_added_to()
            && !self.is_framed()
            && self.blocks().is_none()
            && !self.operations.contains(&Pointwise::Hook)
    }

    /// Gives the view of this side its operations. The view's last axis is the run-time batch.
    pub fn add_operations(&self, view: &mut View, side: usize, tables: &mut Tables) {
        let last = view.axes.len() - 1;
        let stride = view.axes[last].stride;
        view.axes[last].stride = if self.is_shared() { 0 } else { stride };
        for (number, operation) in self.operations.iter().enumerate() {
            let blank = fft_common::Pointwise { source: operand_slot(side, number), ..Zeroable::zeroed() };
            let reading = |kind: PointwiseKind, source: Slot, strides: [u64; MAX_AXES], offset: u64| {
                let layout = Layout { is_own: 1, storage: self.storage, strides, rows: [0; 3] };
                fft_common::Pointwise { kind, source, cache: Cache::Table, number: offset as i64, layout, ..blank }
            };
            let mut tabulated = |kind: PointwiseKind, Tabulated { entry, axis, len }: Tabulated| {
                let start = tables.add(Table { entry, dims: vec![(len, [1, 0])] });
                reading(kind, Slot::TABLES[2 + side], std::array::from_fn(|own| 2 * u64::from(own == axis)), 2 * start)
            };
            view.operations.push(match *operation {
                Pointwise::Broadcast { operand, strides, offset, is_real, conjugates } => {
                    let kind = if is_real { PointwiseKind::Weigh } else { PointwiseKind::Multiply };
                    let strides = strides.map(|stride| stride as u64);
                    let slot = broadcast_slot(operand);
                    fft_common::Pointwise { flag: conjugates.into(), ..reading(kind, slot, strides, offset) }
                }
                Pointwise::Turn { table, conjugates } => {
                    fft_common::Pointwise { flag: conjugates.into(), ..tabulated(PointwiseKind::Turn, table) }
                }
                Pointwise::Weigh(table) => tabulated(PointwiseKind::Weigh, table),
                Pointwise::Power { is_rooted } => {
                    fft_common::Pointwise { kind: PointwiseKind::Power, flag: is_rooted.into(), ..blank }
                }
                Pointwise::Phase => fft_common::Pointwise { kind: PointwiseKind::Phase, ..blank },
                Pointwise::Multiply { conjugates, .. } => fft_common::Pointwise {
                    kind: PointwiseKind::Multiply,
                    cache: Cache::Table,
                    flag: conjugates.into(),
                    number: stride - view.axes[last].stride,
                    ..blank
                },
                Pointwise::Sum | Pointwise::Add => fft_common::Pointwise { kind: PointwiseKind::Accumulate, ..blank },
                Pointwise::Hook => {
                    // Each of two real samples may be dropped, so they are stored apart.
                    view.wide &= u32::from(side == IN || self.form != Form::Real);
                    let number = stride / self.element_reals() as i64;
                    fft_common::Pointwise { kind: PointwiseKind::Hook, flag: side as u64, number, ..blank }
                }
                Pointwise::Deapodise(_)
                | Pointwise::Repeat
                | Pointwise::Reorder(_)
                | Pointwise::Mirror(_)
                | Pointwise::Block(_)
                | Pointwise::Frame(_) => continue,
            });
        }
    }
}
