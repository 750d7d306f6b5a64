//! Where each variable of a route lies in the input, the intermediate and the output.

use super::route::{Algorithm, Route, live};
use crate::problem::{IN, OUT, Problem};
use crate::tile::Variable;
use bytemuck::Zeroable;
use fft_common::{Axis, Cache, Form, HalfSpectrum, LINE_BYTES, Slot, View};

/// The imaginary parts of a planar input, and of a planar output.
pub const IMAGINARY: [Slot; 2] = [Slot::own(0), Slot::own(1)];

/// The stored reals between the elements for neighbouring indices of a view's axis.
pub fn step_along(view: &View, axis: usize) -> u64 {
    let stride = |axis: usize| view.axes[axis].stride.unsigned_abs();
    match view.frames.iter().find(|frames| frames.counter == axis as u64) {
        Some(frames) => frames.hop.saturating_mul(stride(frames.axis as usize)),
        None if view.order.len != 0 && view.order.axis == axis as u64 => {
            view.order.maps[0][1].unsigned_abs() * stride(axis)
        }
        None => stride(axis),
    }
}

/// A route's arrays. Boundary `b` is the moment before pass `b`: the input at 0, the output after the last pass, and
/// the intermediate in between.
pub struct Arrays<'a> {
    pub problem: &'a Problem,
    pub route: &'a Route,
    /// The stride of each axis in scratch, in reals.
    scratch_strides: Vec<i64>,
}

impl<'a> Arrays<'a> {
    pub fn new(problem: &'a Problem, route: &'a Route) -> Self {
        let mut arrays = Self { problem, route, scratch_strides: Vec::new() };
        let mut stride = 2i64;
        for axis in 0..problem.axes.len() {
            arrays.scratch_strides.push(stride);
            let extent = (1..route.passes.len()).map(|boundary| arrays.held(axis, boundary)).max().unwrap_or(1);
            let unit = if axis == 0 && route.pads_rows { LINE_BYTES / problem.value_bytes() } else { 1 };
            stride = stride.saturating_mul(extent.next_multiple_of(unit) as i64);
        }
        arrays
    }

    /// Bytes of the intermediate for one item of the run-time batch.
    pub fn item_bytes(&self) -> u64 {
        (self.scratch_strides[self.problem.run_time_axis()] as u64).saturating_mul(self.problem.real_bytes().into())
    }

    /// Bytes of it between neighbours along the second axis.
    pub fn row_bytes(&self) -> u64 {
        self.scratch_strides
            .get(1)
            .map_or(0, |&stride| (stride as u64).saturating_mul(self.problem.real_bytes().into()))
    }

    /// The side of the problem that a boundary is, if it is not the intermediate.
    pub fn side(&self, boundary: usize) -> Option<usize> {
        [0, self.route.passes.len()].iter().position(|&end| end == boundary)
    }

    /// The part of a folded axis that is done at half length.
    fn folded_part(&self, axis: usize) -> Option<usize> {
        let method = &self.route.methods[axis];
        let part = if self.problem.has_real_inverse() { method.parts.len() - 1 } else { 0 };
        (method.algorithm == Algorithm::Folded).then_some(part)
    }

    /// Whether an axis is shifted by the pass that transforms it. The passes before and after then see only the indices
    /// that its arrays have, in their order. Other axes are shifted by the first pass and the last.
    fn shifts_in_its_pass(&self, axis: usize) -> bool {
        let method = &self.route.methods[axis];
        method.algorithm == Algorithm::CooleyTukey && method.parts.len() == 1 && self.problem.real_axis().is_none()
    }

    /// How many indices of an axis the intermediate holds at a boundary. Rows that are known to be zero, or that no
    /// output needs, are left out where they are the end of the axis.
    fn held(&self, axis: usize, boundary: usize) -> u64 {
        let method = &self.route.methods[axis];
        let product: u64 = method.parts.iter().product();
        let is_in_order = method.parts.len() == 1 || method.algorithm == Algorithm::Bluestein;
        let wanted = |side: usize| {
            let is_mirrored = self.route.mirrors() && side == self.problem.spectral_side();
            match is_mirrored {
                true => self.problem.axes[axis].len,
                false if self.shifts_in_its_pass(axis) => self.problem.axes[axis].sides[side].len,
                false => live(self.problem, axis, side),
            }
        };
        match (self.route.span(axis), self.folded_part(axis)) {
            (Some((first, _)), _) if is_in_order && boundary <= first => wanted(IN),
            (Some((_, last)), _) if is_in_order && boundary > last => wanted(OUT),
            (_, Some(part)) => product / method.parts[part] * (method.parts[part] / 2 + 1),
            _ => product,
        }
    }

    /// How many coordinates a variable has in a pass that only carries it along.
    pub fn extent(&self, variable: Variable, pass: usize) -> u64 {
        let method = &self.route.methods[variable.axis];
        let boundary = pass.max(1).min(self.route.passes.len() - 1);
        let len = method.parts[variable.part];
        if method.algorithm == Algorithm::Batch {
            return len;
        }
        // The first and last pass of an axis see all of it at one of their boundaries.
        let is_active = self.route.passes[pass].iter().any(|transform| transform.variable.axis == variable.axis);
        if is_active && method.algorithm == Algorithm::Bluestein {
            return len;
        }
        len.min(self.held(variable.axis, boundary).div_ceil(self.intermediate_weight(variable)))
    }

    fn big_endian(&self, variable: Variable) -> u64 {
        self.route.methods[variable.axis].parts[variable.part + 1..].iter().product()
    }

    /// A variable's weight in the frequency of its axis.
    pub fn little_endian(&self, variable: Variable) -> u64 {
        self.route.methods[variable.axis].parts[..variable.part].iter().product()
    }

    fn intermediate_weight(&self, variable: Variable) -> u64 {
        // A folded part is kept slowest, so that its extra bin is the end of the axis.
        match self.route.methods[variable.axis].algorithm {
            Algorithm::Bluestein => self.big_endian(variable),
            Algorithm::Folded if !self.problem.has_real_inverse() => self.big_endian(variable),
            _ => self.little_endian(variable),
        }
    }

    /// Whether a boundary holds a real signal that is read as complex pairs.
    fn folded_signal(&self, boundary: usize) -> Option<Variable> {
        let axis =
            self.problem.real_axis().filter(|_| self.side(boundary) == Some(1 - self.problem.spectral_side()))?;
        Some(Variable { axis, part: self.folded_part(axis)? })
    }

    /// A variable's weight in the index of its axis at a boundary.
    pub fn weight(&self, variable: Variable, boundary: usize) -> u64 {
        let keeps_order =
            matches!(self.route.methods[variable.axis].algorithm, Algorithm::Bluestein | Algorithm::Rader);
        let weight = match self.side(boundary) {
            None => self.intermediate_weight(variable),
            Some(OUT) if !keeps_order => self.little_endian(variable),
            Some(_) => self.big_endian(variable),
        };
        weight << u32::from(self.folded_signal(boundary) == Some(variable))
    }

    /// What a pass reads or writes, with one axis for each of the problem's and its terms still to be filled in.
    pub fn view(&self, pass: usize, side: usize) -> View {
        let mut view = match self.side(pass + side) {
            Some(side) => self.outer_view(side, pass + side),
            None => self.intermediate_view(pass + side),
        };
        for (index, axis) in view.axes.iter_mut().enumerate().filter(|&(index, _)| self.shifts_in_its_pass(index)) {
            let own = &self.problem.axes[index];
            axis.shift = if self.route.span(index) == Some((pass, pass)) { own.sides[side].shift } else { 0 };
            axis.period = if axis.shift == 0 { 0 } else { own.len };
        }
        view
    }

    fn intermediate_view(&self, boundary: usize) -> View {
        let problem = self.problem;
        let mut view = View::zeroed();
        view.storage = problem.working_storage();
        (view.slot, view.wide, view.offset) = match self.route.through_output {
            true => (Slot::OUTPUT, 1, problem.arrays[OUT].offset),
            false => (Slot::SCRATCH, 1, 0),
        };
        for (index, axis) in problem.axes.iter().enumerate() {
            let stride = if self.route.through_output { axis.sides[OUT].stride } else { self.scratch_strides[index] };
            let limit = if axis.is_transformed() { self.held(index, boundary) } else { 0 };
            view.axes.push(Axis { stride, limit, ..Axis::zeroed() });
        }
        view
    }

    fn outer_view(&self, side: usize, boundary: usize) -> View {
        let problem = self.problem;
        let array = &self.problem.arrays[side];
        let mut view = View::zeroed();
        (view.slot, view.imaginary_slot) = [(Slot::INPUT, IMAGINARY[IN]), (Slot::OUTPUT, IMAGINARY[OUT])][side];
        view.storage = array.storage;
        view.form = array.form;
        view.offset = array.offset;
        view.cache = Cache::Default;
        let mirrors = self.route.mirrors() && side == problem.spectral_side();
        for axis in &problem.axes {
            let own = axis.sides[side];
            let mirrored = mirrors && axis.is_transformed();
            view.axes.push(Axis {
                stride: own.stride,
                period: if mirrored || own.shift != 0 { axis.len } else { 0 },
                shift: own.shift,
                rotation: own.rotation,
                limit: if axis.is_transformed() { own.len } else { 0 },
                mirrored: mirrored.into(),
                is_in_rows: 0,
            });
        }
        view.is_stored = (side == OUT).into();
        view.wide = (array.form == Form::Interleaved).into();
        if let Some(variable) = self.folded_signal(boundary) {
            let own = problem.axes[variable.axis].sides[side];
            view.form = Form::Pairs;
            view.pair_axis = variable.axis as u64;
            view.pair_distance = self.weight(variable, boundary) / 2;
            let others_are_even =
                view.axes.iter().enumerate().all(|(index, axis)| index == variable.axis || axis.stride % 2 == 0);
            let is_even = (own.len | own.shift | array.offset).is_multiple_of(2) && others_are_even;
            view.wide = (is_even && own.stride == 1 && view.pair_distance == 1).into();
        }
        if let Some(axis) = problem.real_axis().filter(|_| side == problem.spectral_side()) {
            let folded_part = self.folded_part(axis);
            let is_alone = problem.axes.iter().filter(|axis| axis.is_transformed()).count() == 1;
            if mirrors || (side == IN && folded_part.is_none()) {
                view.half = HalfSpectrum {
                    axis: axis as u64,
                    n: problem.axes[axis].len,
                    fold: folded_part.map_or(0, |part| self.route.methods[axis].parts[part]),
                    halve_edges: folded_part.is_none().into(),
                    real_edges: is_alone.into(),
                };
            }
        }
        array.arrange(&mut view, side);
        view
    }

    /// The factor that the route owes the result. Without a fold, an inverse real transform takes the real part of
    /// half the spectrum, and doubles it.
    pub fn scale(&self) -> Option<f64> {
        let doubles = self.problem.has_real_inverse()
            && self.problem.real_axis().is_some_and(|axis| self.folded_part(axis).is_none());
        if doubles { Some(2.0 * self.problem.scale.unwrap_or(1.0)) } else { self.problem.scale }
    }
}
