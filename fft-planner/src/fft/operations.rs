//! The arithmetic of each step: butterflies, and the factors between them.

use super::route::live;
use super::views::Arrays;
use crate::problem::{IN, OUT};
use crate::tables::{Entry, Table, Tables, Weights};
use crate::tile::shape::{Role, Shape, StepShape};
use crate::tile::tiling::{PassSpec, Tiling};
use crate::tile::{Action, PartTransform, Variable};
use bytemuck::Zeroable;
use fft_common::{Factor, MAX_DIMS, Operation, OperationKind, Pairing, Pass, Slot};

/// One pass, as far as its arithmetic is concerned.
pub struct Context<'a> {
    pub arrays: &'a Arrays<'a>,
    pub spec: &'a PassSpec,
    pub tiling: &'a Tiling,
    pub shape: &'a Shape,
}

impl Context<'_> {
    /// The variable that each dimension belongs to, and its weight in it on entry to the pass ([`IN`]) or on exit.
    pub fn members(&self, side: usize) -> impl Iterator<Item = (usize, Variable, u64)> {
        let first_carried = self.shape.dims.len() - self.spec.carried.len();
        self.shape.dims.iter().enumerate().filter_map(move |(index, dim)| match dim.digit {
            Some((transform, weights)) => Some((index, self.spec.transforms[transform].0.variable, weights[side])),
            None => Some((index, self.spec.carried[index.checked_sub(first_carried)?].variable, 1)),
        })
    }

    /// The sum of the variables, each with the weight that `weight` gives it.
    fn sum(&self, side: usize, weight: impl Fn(Variable) -> u64) -> Weights {
        let mut weights = [0; MAX_DIMS];
        self.members(side).for_each(|(dim, variable, own)| weights[dim] = own * weight(variable));
        weights
    }

    fn variable(&self, side: usize, wanted: Variable) -> Weights {
        self.sum(side, |variable| (variable == wanted).into())
    }
}

/// Writes the operations of one step.
pub struct Writer<'a> {
    pub context: &'a Context<'a>,
    pub pass: &'a mut Pass,
    pub tables: &'a mut Tables,
    pub step: &'a StepShape,
    pub operations: Vec<Operation>,
}

impl Writer<'_> {
    pub fn write(&mut self) {
        let context = self.context;
        let step = self.step;
        let Some((index, _)) = context.shape.dims[step.digit].digit else { return };
        let transform = context.spec.transforms[index].0;
        let is_outermost = u64::from(step.span) == transform.len;
        let inverse = match transform.action {
            Action::OuterForward | Action::Convolve | Action::Chirp => step.role == Role::Inverse,
            Action::OuterInverse => true,
            // Two forward transforms reverse the result, which puts the bins in the order that the samples came in.
            Action::Rader => false,
            _ => self.is_inverse(transform),
        };
        if is_outermost && step.role != Role::Inverse {
            self.enter(transform);
        }
        if step.pairing == Pairing::Unfold {
            self.combine(transform);
        }
        if step.role == Role::Inverse {
            self.twiddle(inverse);
        }
        self.butterfly(inverse);
        match step.role {
            Role::Forward => self.twiddle(inverse),
            Role::Pointwise if transform.action == Action::Rader => {
                let scale = transform.len as f64;
                self.operations.push(Operation { kind: OperationKind::ShareOrigin, scale, ..Operation::zeroed() });
                self.filter(transform);
                self.butterfly(false);
            }
            Role::Pointwise => {
                self.filter(transform);
                self.butterfly(true);
            }
            _ => {}
        }
        if step.pairing == Pairing::Fold {
            self.combine(transform);
        }
        let is_done =
            if transform.action.turns() { is_outermost && step.role != Role::Forward } else { step.span == step.radix };
        if is_done {
            self.leave(transform);
        }
        if is_done && index + 1 == context.spec.transforms.len() {
            self.between_straddling_parts();
        }
    }

    /// Applies the problem's scale, if it has one.
    pub fn scale(&mut self) {
        let operation = Operation { kind: OperationKind::ScaleAtLaunch, ..Operation::zeroed() };
        self.operations.extend(self.context.arrays.scale().map(|_| operation));
    }

    fn is_inverse(&self, transform: PartTransform) -> bool {
        self.context.arrays.problem.axes[transform.variable.axis].kind.is_inverse()
    }

    fn butterfly(&mut self, inverse: bool) {
        let kind = if inverse { OperationKind::Inverse } else { OperationKind::Forward };
        self.operations.push(Operation { kind, ..Operation::zeroed() });
    }

    /// The twiddles between this digit and those inside it.
    fn twiddle(&mut self, inverse: bool) {
        let step = self.step;
        let dims = &self.context.shape.dims;
        if step.span == step.radix {
            return;
        }
        let mut own = [0; MAX_DIMS];
        let mut inner = [0; MAX_DIMS];
        own[step.digit] = 1;
        for (index, dim) in dims.iter().enumerate().skip(step.digit + 1) {
            let same_transform = dim.digit.filter(|digit| Some(digit.0) == dims[step.digit].digit.map(|own| own.0));
            inner[index] = same_transform.map_or(0, |digit| digit.1[IN]);
        }
        let factor = self.tabulate(Entry::Twiddle { period: step.span.into() }, [own, inner], inverse);
        self.multiply_by_powers(step.powers_read(self.context.tiling), vec![factor]);
    }

    fn combine(&mut self, transform: PartTransform) {
        let (inverse, side) = if transform.action == Action::Unfold { (true, IN) } else { (false, OUT) };
        let scale = if inverse { 1.0 } else { 0.5 };
        let bin = self.context.variable(side, transform.variable);
        let factor = self.tabulate(Entry::Fold { period: 2 * transform.len, scale }, [bin, [0; MAX_DIMS]], inverse);
        self.apply(Operation { kind: OperationKind::Combine, scale, ..Operation::zeroed() }, vec![factor]);
    }

    /// The length that a transform's chirp is for, and how many of its inputs and outputs matter.
    fn chirped(&self, transform: PartTransform) -> (u64, [u64; 2]) {
        let Arrays { problem, route, .. } = self.context.arrays;
        let axis = transform.variable.axis;
        let whole = (problem.axes[axis].len, [IN, OUT].map(|side| live(problem, axis, side)));
        route.padded_part(&transform).map_or(whole, |len| (len, [len; 2]))
    }

    fn filter(&mut self, transform: PartTransform) {
        let context = self.context;
        let axis = transform.variable.axis;
        let arrays = context.arrays;
        let is_of_part = matches!(transform.action, Action::Chirp | Action::Rader);
        let mut bin = context
            .sum(IN, |variable| if variable.axis == axis && !is_of_part { arrays.little_endian(variable) } else { 0 });
        // The transform's own digits now count frequencies, so the first of them is the lowest.
        let mut weight = if is_of_part { 1 } else { arrays.little_endian(transform.variable) };
        for (dim, ..) in context.members(IN).filter(|member| member.1 == transform.variable) {
            bin[dim] = weight;
            weight *= u64::from(context.shape.dims[dim].tile);
        }
        let (len, [inputs, outputs]) = self.chirped(transform);
        let inverse = self.is_inverse(transform);
        let entry = match transform.action {
            Action::Rader => Entry::Rader { prime: transform.len + 1, inverse },
            _ => Entry::Filter { len, padded: weight, inputs, outputs, inverse },
        };
        let factor = self.tabulate(entry, [bin, [0; MAX_DIMS]], false);
        self.multiply(factor);
    }

    fn enter(&mut self, transform: PartTransform) {
        let inverse = self.is_inverse(transform);
        match (transform.action, transform.variable.part) {
            (Action::OuterForward | Action::Convolve, 0) => {
                self.along_axis(transform, IN);
                self.chirp(transform, IN);
            }
            (Action::OuterForward | Action::Convolve, _) => self.between_parts(transform.variable, IN, false),
            (Action::Transform | Action::Chirp, 0) => self.along_axis(transform, IN),
            (Action::Transform | Action::Chirp, 1..)
                if !self.context.arrays.route.straddles(transform.variable.axis) =>
            {
                self.between_parts(transform.variable, IN, inverse)
            }
            _ => {}
        }
        if transform.action == Action::Chirp {
            self.chirp(transform, IN);
        }
    }

    fn leave(&mut self, transform: PartTransform) {
        let next = Variable { part: transform.variable.part + 1, ..transform.variable };
        let mut transforms = self.context.arrays.route.passes.iter().flatten();
        if transform.action == Action::Chirp {
            self.chirp(transform, OUT);
        }
        match (transform.action, transform.variable.part) {
            (Action::OuterInverse | Action::Convolve, 0) => {
                self.chirp(transform, OUT);
                self.along_axis(transform, OUT);
            }
            (Action::OuterInverse | Action::Convolve, _) => self.between_parts(transform.variable, OUT, true),
            // An unfolding pass combines its bins at once, so they must arrive twiddled.
            _ if transforms.any(|transform| transform.variable == next && transform.action == Action::Unfold) => {
                self.between_parts(next, OUT, true)
            }
            _ if next.part == self.context.arrays.route.methods[next.axis].parts.len() => {
                self.along_axis(transform, OUT)
            }
            _ => {}
        }
    }

    /// These twiddles come last in their pass, since a fold needs the other axes' plain spectra.
    fn between_straddling_parts(&mut self) {
        let context = self.context;
        let is_first =
            |own: &PartTransform| own.variable.part == 0 && context.arrays.route.straddles(own.variable.axis);
        if let Some(first) = context.spec.transforms.iter().map(|own| own.0).find(is_first) {
            self.between_parts(Variable { part: 1, ..first.variable }, OUT, self.is_inverse(first));
        }
    }

    /// Does a transform's axis's part of the pointwise operations of one side.
    fn along_axis(&mut self, transform: PartTransform, side: usize) {
        let context = self.context;
        let Arrays { problem, route, .. } = context.arrays;
        let axis = &problem.axes[transform.variable.axis];
        let weight = |variable: Variable| match variable.axis == transform.variable.axis {
            true => context.arrays.weight(variable, side * route.passes.len()),
            false => 0,
        };
        for entry in problem.arrays[side].operations.iter().filter_map(|operation| operation.along(axis, side)) {
            let offset = self.tables.add(Table { entry, dims: vec![(axis.len, [1, 0])] });
            let strides = context.sum(side, weight);
            self.multiply(Factor { slot: Slot::TABLES[0], offset, len: axis.len, strides, ..Factor::zeroed() });
        }
    }

    fn chirp(&mut self, transform: PartTransform, side: usize) {
        let context = self.context;
        let axis = transform.variable.axis;
        let (len, live) = self.chirped(transform);
        let offset =
            self.tables.add(Table { entry: Entry::Chirp { len }, dims: vec![(live[IN].max(live[OUT]), [1, 0])] });
        let strides = match transform.action {
            Action::Chirp => context.variable(side, transform.variable),
            _ => context.sum(side, |variable| u64::from(variable.axis == axis) * context.arrays.weight(variable, 0)),
        };
        let slot = [Slot::TABLES[0], Slot::TABLES[1]][side];
        let conjugate = self.is_inverse(transform).into();
        self.multiply(Factor { slot, conjugate, is_pinned: 0, offset, len: live[side], strides });
    }

    /// The twiddles between the part before `later` and every part from `later` on. Those that involve this step's
    /// digit are the product of two small tables, one with the digit and one without.
    fn between_parts(&mut self, later: Variable, side: usize, inverse: bool) {
        let context = self.context;
        let digit = self.step.digit;
        let parts = &context.arrays.route.methods[later.axis].parts;
        let mut factors = Vec::new();
        for part in later.part..parts.len() {
            let entry = Entry::Twiddle { period: parts[later.part - 1..=part].iter().product() };
            let mut pair = [later.part - 1, part].map(|part| context.variable(side, Variable { part, ..later }));
            if let Some(which) = pair.iter().position(|weights| weights[digit] != 0) {
                let mut coarse = pair;
                coarse[which] = [0; MAX_DIMS];
                coarse[which][digit] = std::mem::take(&mut pair[which][digit]);
                factors.push(self.tabulate(entry, coarse, inverse));
            }
            if pair.iter().all(|weights| *weights != [0; MAX_DIMS]) {
                factors.push(self.tabulate(entry, pair, inverse));
            }
        }
        if side == OUT {
            factors.iter_mut().for_each(|factor| factor.slot = Slot::TABLES[1]);
        }
        // A wait for another block empties L1, and each read then takes a trip to L2, often one after another.
        self.multiply_by_powers(self.step.fewest_powers(), factors);
    }

    fn tabulate(&mut self, entry: Entry, sums: [Weights; 2], conjugate: bool) -> Factor {
        let gathers =
            self.context.spec.transforms.iter().any(|(transform, _)| transform.action == Action::OuterInverse);
        let slot = if gathers || self.step.role == Role::Inverse { Slot::TABLES[1] } else { Slot::TABLES[0] };
        Factor {
            slot,
            conjugate: conjugate.into(),
            ..self.tables.factor(entry, sums, &self.pass.dims, &self.step.item_dims)
        }
    }

    fn multiply(&mut self, factor: Factor) {
        self.apply(Operation { kind: OperationKind::Multiply, ..Operation::zeroed() }, vec![factor]);
    }

    fn multiply_by_powers(&mut self, operand: u32, factors: Vec<Factor>) {
        self.apply(Operation { kind: OperationKind::MultiplyByPowers, operand, ..Operation::zeroed() }, factors);
    }

    fn apply(&mut self, mut operation: Operation, factors: Vec<Factor>) {
        let (varying, common): (Vec<_>, Vec<_>) =
            factors.into_iter().partition(|factor| factor.strides[self.step.digit] != 0);
        operation.first_factor = self.pass.factors.len() as u32;
        operation.common_factors = common.len() as u32;
        operation.varying_factors = varying.len() as u32;
        common.into_iter().chain(varying).for_each(|factor| self.pass.factors.push(factor));
        self.operations.push(operation);
    }
}
