//! Checks what the user asked for, and restates it as a [`Problem`].

use crate::error::{Error, Result};
use crate::planner::problem::{Array, Axis, IN, OUT, Problem, Side};
use crate::{Effort, Norm};
use fft_common::{Form, Storage};

const MAX_RANK: usize = 8;
/// The most elements that an array may span, or a transform cover. No memory is near it, and it keeps the planner's
/// products of sizes and strides within 64 bits.
pub const MAX_ELEMENTS: u64 = 1 << 40;
/// The longest transform along one axis.
const MAX_LENGTH: u64 = 1 << 34;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Forward,
    Inverse,
    RealForward,
    RealInverse,
    Roll(Vec<isize>),
}

/// A builder's settings. Pairs are for the input and the output.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub kind: Kind,
    pub storage: Storage,
    pub forms: [Form; 2],
    pub shape: Vec<usize>,
    pub axes: Vec<isize>,
    pub lengths: Option<Vec<usize>>,
    pub read: Option<Vec<usize>>,
    pub crop: Option<Vec<usize>>,
    pub norm: Norm,
    pub power_of_two: bool,
    pub centred: [bool; 2],
    pub strides: [Option<Vec<isize>>; 2],
    pub in_place: bool,
    pub hooks: [bool; 2],
    pub effort: Effort,
}

/// A request that has passed its checks.
#[derive(Clone, Debug)]
pub struct Resolved {
    pub request: Request,
    /// `None` for an empty batch.
    pub problem: Option<Problem>,
    pub output_shape: Vec<usize>,
    /// The elements that the input and the output span.
    pub spans: [u64; 2],
}

impl Request {
    pub fn new(kind: Kind, shape: &[usize], storage: Storage) -> Self {
        Self {
            kind,
            storage,
            forms: [Form::Interleaved; 2],
            shape: shape.to_vec(),
            axes: vec![-1],
            lengths: None,
            read: None,
            crop: None,
            norm: Norm::default(),
            power_of_two: false,
            centred: [false; 2],
            strides: [None, None],
            in_place: false,
            hooks: [false; 2],
            effort: Effort::default(),
        }
    }

    /// Stored reals in an element of the input or the output.
    pub fn reals(&self, side: usize) -> u64 {
        if self.forms[side] == Form::Interleaved { 2 } else { 1 }
    }

    pub fn element_bytes(&self, side: usize) -> u64 {
        self.reals(side) * u64::from(self.storage.bytes())
    }

    fn is_inverse(&self) -> bool {
        matches!(self.kind, Kind::Inverse | Kind::RealInverse)
    }

    pub fn resolve(&self) -> Result<Resolved> {
        let listed = self.listed_axes()?;
        let real_axis = listed.last().copied().filter(|_| matches!(self.kind, Kind::RealForward | Kind::RealInverse));
        let mut axes: Vec<_> = self.shape.iter().map(|&len| Axis::batch(len as u64, [0, 0])).collect();
        for (position, &axis) in listed.iter().enumerate() {
            axes[axis] = match &self.kind {
                Kind::Roll(shifts) => rolled(axes[axis], shifts[position]),
                _ => self.transformed(position, axis, real_axis == Some(axis))?,
            };
        }
        let output_shape: Vec<_> = axes.iter().map(|axis| axis.sides[OUT].len as usize).collect();
        let shapes = [&self.shape[..], &output_shape[..]];
        let points = product(axes.iter().zip(&self.shape).map(|(axis, &len)| axis.len.max(len as u64).max(1)))?;
        let strides = self.strides(shapes, real_axis)?;
        if output_shape.contains(&0) {
            return Ok(Resolved { request: self.clone(), problem: None, output_shape, spans: [0; 2] });
        }
        let [input, output] = [IN, OUT].map(|side| extent(shapes[side], &strides[side]));
        let extents = [input?, output?];
        check_overlap(&output_shape, &strides[OUT])?;
        for (index, axis) in axes.iter_mut().enumerate() {
            for side in [IN, OUT] {
                let stride = if shapes[side][index] == 1 { 0 } else { strides[side][index] };
                axis.sides[side].stride = stride as i64 * self.reals(side) as i64;
            }
        }
        let array = |side: usize| Array {
            storage: self.storage,
            form: self.forms[side],
            offset: extents[side].0 * self.reals(side),
            gate: None,
            is_hooked: self.hooks[side],
        };
        let arrays = [array(IN), array(OUT)];
        if self.in_place {
            self.check_in_place(shapes, &strides, real_axis, arrays)?;
        }
        let n = axes.iter().filter(|axis| axis.transformed).map(|axis| axis.len).product::<u64>().min(points) as f64;
        let scale = match (self.norm, self.is_inverse()) {
            (Norm::Ortho, _) => 1.0 / n.sqrt(),
            (Norm::Backward, true) | (Norm::Forward, false) => 1.0 / n,
            _ => 1.0,
        };
        let problem = Problem {
            inverse: self.is_inverse(),
            axes,
            real_axis,
            arrays,
            scale,
            in_place: self.in_place,
            taper: None,
        };
        Ok(Resolved {
            request: self.clone(),
            problem: Some(problem.simplified()),
            output_shape,
            spans: extents.map(|extent| extent.1),
        })
    }

    /// The axes to work on, counted from the first.
    fn listed_axes(&self) -> Result<Vec<usize>> {
        let rank = self.shape.len();
        if !(1..=MAX_RANK).contains(&rank) {
            return Err(Error::Rank { rank, limit: MAX_RANK });
        }
        let mut listed = Vec::new();
        for &given in &self.axes {
            let axis = if given < 0 { rank.checked_add_signed(given) } else { Some(given as usize) };
            let axis = axis.filter(|&axis| axis < rank).ok_or(Error::AxisOutOfRange { axis: given, rank })?;
            if listed.contains(&axis) {
                return Err(Error::RepeatedAxis { axis });
            }
            listed.push(axis);
        }
        let lists = [("lengths", &self.lengths), ("lengths to read", &self.read), ("lengths to crop to", &self.crop)];
        for (what, list) in lists {
            let needed = if matches!(self.kind, Kind::Roll(_)) { 0 } else { listed.len() };
            list.as_ref().map_or(Ok(()), |list| check_count(what, list.len(), needed))?;
        }
        if let Kind::Roll(shifts) = &self.kind {
            check_count("shifts", shifts.len(), listed.len())?;
        }
        if listed.is_empty() { Err(Error::NoAxes) } else { Ok(listed) }
    }

    /// The axis that is at `position` in the list, without its strides.
    fn transformed(&self, position: usize, axis: usize, is_real: bool) -> Result<Axis> {
        let pick = |list: &Option<Vec<usize>>| list.as_ref().map(|list| list[position] as u64);
        let (stored, is_inverse) = (self.shape[axis] as u64, self.is_inverse());
        let natural = if is_real && is_inverse { stored.saturating_sub(1).saturating_mul(2) } else { stored };
        let asked = pick(&self.lengths).unwrap_or(natural);
        if asked > MAX_LENGTH {
            return Err(Error::TooLarge { what: "a transform's length", limit: MAX_LENGTH });
        }
        let len = if self.power_of_two { asked.next_power_of_two() } else { asked };
        // The signal's side has the length asked for; the spectrum's has every bin.
        let bins = if is_real { len / 2 + 1 } else { len };
        let [wanted, made] = if is_inverse { [bins, asked] } else { [asked, bins] };
        let [read, kept] = [pick(&self.read).unwrap_or(stored), pick(&self.crop).unwrap_or(made)];
        if [stored, asked, read, kept].contains(&0) {
            return Err(Error::ZeroLength { axis });
        }
        for (what, given, limit) in [("length to read", read, stored), ("crop", kept, made)] {
            if given > limit {
                return Err(Error::TooLong { what, axis, given: given as usize, limit: limit as usize });
            }
        }
        let side = |side: usize, used: u64| {
            let is_half_spectrum = is_real && is_inverse == (side == IN);
            Side {
                len: used,
                stride: 0,
                shift: if self.centred[side] && !is_half_spectrum { len / 2 } else { 0 },
                rotation: 0,
            }
        };
        Ok(Axis { len, transformed: true, sides: [side(IN, read.min(wanted)), side(OUT, kept)] })
    }

    /// The strides of the input and the output in elements, as given or by default.
    fn strides(&self, shapes: [&[usize]; 2], real_axis: Option<usize>) -> Result<[Vec<isize>; 2]> {
        for strides in self.strides.iter().flatten() {
            check_count("strides", strides.len(), self.shape.len())?;
        }
        if !self.in_place {
            return Ok([IN, OUT].map(|side| self.strides[side].clone().unwrap_or_else(|| contiguous(shapes[side]))));
        }
        // One array of complex elements holds both sides, and a real side sees twice its strides.
        let is_real = |side: usize| real_axis.is_some() && self.forms[side] == Form::Real;
        let room = |side: usize, axis: usize| {
            shapes[side][axis].div_ceil(1 + usize::from(is_real(side) && real_axis == Some(axis)))
        };
        let common: Vec<_> = (0..self.shape.len()).map(|axis| room(IN, axis).max(room(OUT, axis))).collect();
        let convert = |strides: &[isize], from_real: bool, to_real: bool| -> Vec<isize> {
            let each = |(axis, &stride): (usize, &isize)| match (from_real, to_real) {
                _ if real_axis == Some(axis) => stride,
                (false, true) => stride.saturating_mul(2),
                (true, false) => stride / 2,
                _ => stride,
            };
            strides.iter().enumerate().map(each).collect()
        };
        Ok([IN, OUT].map(|side| match (&self.strides[side], &self.strides[1 - side]) {
            (Some(own), _) => own.clone(),
            (None, Some(other)) => convert(other, is_real(1 - side), is_real(side)),
            (None, None) => convert(&contiguous(&common), false, is_real(side)),
        }))
    }

    /// In place, each row must be read and written within memory that no other row touches.
    fn check_in_place(
        &self,
        shapes: [&[usize]; 2],
        strides: &[Vec<isize>; 2],
        real_axis: Option<usize>,
        arrays: [Array; 2],
    ) -> Result<()> {
        let fail = |cause| Err(Error::InPlace { cause });
        if matches!(self.kind, Kind::Roll(_)) {
            return fail("a circular shift needs a separate output");
        }
        if self.forms.contains(&Form::Planar) && self.forms[IN] != self.forms[OUT] {
            return fail("only one of its input and output is planar");
        }
        let (mut shape, mut common) = (Vec::new(), Vec::new());
        for axis in 0..self.shape.len() {
            let [input, output] = [IN, OUT].map(|side| strides[side][axis].saturating_mul(self.reals(side) as isize));
            if real_axis == Some(axis) {
                if strides.iter().any(|strides| strides[axis] != 1) {
                    return fail("the real axis must have stride 1, so by default it must be the last");
                }
                shape.push(
                    (shapes[IN][axis] * self.reals(IN) as usize).max(shapes[OUT][axis] * self.reals(OUT) as usize),
                );
                common.push(1);
            } else {
                shape.push(shapes[IN][axis].max(shapes[OUT][axis]));
                common.push(output);
                if input != output && shape[axis] > 1 {
                    return fail("the input and the output must have the same strides in bytes");
                }
            }
        }
        if arrays[IN].offset != arrays[OUT].offset {
            return fail("an axis with a negative stride changes its length");
        }
        check_overlap(&shape, &common)
            .or_else(|_| fail("its rows are too close together to hold both input and output"))
    }
}

fn rolled(mut axis: Axis, shift: isize) -> Axis {
    axis.sides[OUT].shift = (shift as i128).rem_euclid(axis.len.max(1).into()) as u64;
    axis
}

fn check_count(what: &'static str, given: usize, needed: usize) -> Result<()> {
    if given == needed { Ok(()) } else { Err(Error::WrongCount { what, given, needed }) }
}

fn product(mut lengths: impl Iterator<Item = u64>) -> Result<u64> {
    let product = lengths.try_fold(1u64, u64::checked_mul).filter(|&product| product <= MAX_ELEMENTS);
    product.ok_or(Error::TooLarge { what: "the number of elements", limit: MAX_ELEMENTS })
}

fn contiguous(shape: &[usize]) -> Vec<isize> {
    (1..=shape.len()).map(|next| shape[next..].iter().map(|&len| len.max(1) as isize).product()).collect()
}

/// Where index zero is in a non-empty array, and how many elements the array spans.
fn extent(shape: &[usize], strides: &[isize]) -> Result<(u64, u64)> {
    let reaches = || shape.iter().zip(strides).map(|(&len, &stride)| (len as i128 - 1) * stride as i128);
    let span = reaches().map(i128::abs).sum::<i128>() + 1;
    if span > MAX_ELEMENTS.into() {
        return Err(Error::TooLarge { what: "the span of the strides", limit: MAX_ELEMENTS });
    }
    Ok((-reaches().map(|reach| reach.min(0)).sum::<i128>() as u64, span as u64))
}

/// Each axis must step over all that the axes with smaller strides cover.
fn check_overlap(shape: &[usize], strides: &[isize]) -> Result<()> {
    let mut axes: Vec<_> = (0..shape.len()).filter(|&axis| shape[axis] > 1).collect();
    axes.sort_by_key(|&axis| strides[axis].unsigned_abs());
    let mut span = 1u64;
    for axis in axes {
        let stride = strides[axis].unsigned_abs() as u64;
        if stride < span {
            return Err(Error::OverlappingOutput { axis, stride: strides[axis], span });
        }
        span = span.saturating_add(stride.saturating_mul(shape[axis] as u64 - 1));
    }
    Ok(())
}
