//! Checks what the user asked for, and restates it as a [`Problem`].

mod strides;

use crate::error::{Error, Result};
use crate::planner::problem::{Array, Axis, IN, OUT, Problem, Side};
use crate::{Effort, Norm};
use fft_common::{Form, Storage};
use strides::{check_overlap, extent};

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

    #[inline]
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
