//! Integers as sums of registers with constant weights.
//!
//! Index arithmetic stays in this form until an instruction needs it. Knowing each register's range, the specialiser
//! can then decide most bounds checks and divisions, and give the points of an item one address plus constants.

use crate::emitted::{Argument, Emitted, Guard, Register};
use crate::evaluate::{holds, mask, signed};
use crate::parse::{Comparison, Kind, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cmp::Ordering;

/// What a register or a word of memory holds. Like a register, it counts modulo the width that it is used at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Undefined,
    Known(u64),
    /// An interned list of terms, plus a constant.
    Sum(u32, u64),
    /// The upper half of such a sum. Only in memory.
    Upper(u32, u64),
}

type Terms = SmallVec<[(Register, i64); 4]>;

/// A sum that is known not to wrap round.
#[derive(Clone)]
struct Exact {
    terms: Terms,
    constant: i128,
}

#[derive(Default)]
pub struct Algebra {
    pub code: Emitted,
    /// Sorted by register, with no zero weight.
    sums: Vec<Terms>,
    numbers: FxHashMap<Terms, u32>,
    /// For a remainder: its dividend, the divisor and the quotient.
    remainders: FxHashMap<Register, (Value, i64, Register)>,
    /// For a quotient: its dividend and the divisor.
    quotients: FxHashMap<Register, (Value, i64)>,
}

impl Algebra {
    pub fn of(&mut self, register: Register) -> Value {
        self.sum(Terms::from_slice(&[(register, 1)]), 0)
    }

    /// The value of an instruction without effects.
    pub fn compute(&mut self, opcode: &'static str, operands: &[Argument], bits: u32, max: u64) -> Value {
        let register = self.code.compute(opcode, operands, bits, max);
        self.of(register)
    }

    fn sum(&mut self, mut terms: Terms, constant: u64) -> Value {
        terms.retain(|term| term.1 != 0);
        if terms.is_empty() {
            return Value::Known(constant);
        }
        let number = self.numbers.entry(terms).or_insert_with_key(|terms| {
            self.sums.push(terms.clone());
            self.sums.len() as u32 - 1
        });
        Value::Sum(*number, constant)
    }

    fn parts(&self, value: Value) -> (Terms, u64) {
        match value {
            Value::Known(constant) => (Terms::new(), constant),
            Value::Sum(terms, constant) => (self.sums[terms as usize].clone(), constant),
            Value::Undefined | Value::Upper(..) => (Terms::new(), 0),
        }
    }

    /// `a + b * weight`.
    pub fn add_scaled(&mut self, a: Value, b: Value, weight: u64) -> Value {
        match (a, b) {
            (Value::Sum(terms, a), Value::Known(b)) => Value::Sum(terms, a.wrapping_add(b.wrapping_mul(weight))),
            (Value::Known(a), Value::Sum(terms, b)) if weight == 1 => Value::Sum(terms, a.wrapping_add(b)),
            _ => {
                let (mut terms, a) = self.parts(a);
                let (others, b) = self.parts(b);
                merge(&mut terms, &others, weight as i64);
                self.sum(terms, a.wrapping_add(b.wrapping_mul(weight)))
            }
        }
    }

    fn range(&self, terms: &Terms, constant: i128) -> (i128, i128) {
        terms.iter().fold((constant, constant), |(low, high), &(register, weight)| {
            let reach = i128::from(weight).saturating_mul(self.code.max(register).into());
            (low.saturating_add(reach.min(0)), high.saturating_add(reach.max(0)))
        })
    }

    /// The terms and constant of a value that is used at a width of `bits`.
    fn reduced(&self, value: Value, bits: u32) -> (Terms, i64) {
        let (mut terms, constant) = self.parts(value);
        terms.iter_mut().for_each(|term| term.1 = signed(term.1 as u64, bits));
        terms.retain(|term| term.1 != 0);
        (terms, signed(constant, bits))
    }

    /// The number that `value` is when read as `ty`, if that takes no instruction.
    fn try_exact(&self, value: Value, ty: Type) -> Option<Exact> {
        let (terms, constant) = self.reduced(value, ty.bits);
        let (low, high) = self.range(&terms, constant.into());
        let period = 1i128 << ty.bits;
        let floor = if ty.kind == Kind::Signed { -period / 2 } else { 0 };
        let shift = low.checked_sub(floor)?.div_euclid(period) * period;
        (high.checked_sub(shift)? < floor + period).then(|| Exact { terms, constant: i128::from(constant) - shift })
    }

    fn exact(&mut self, value: Value, bits: u32) -> Exact {
        self.try_exact(value, unsigned(bits)).unwrap_or_else(|| {
            let width = bits.max(16);
            let mut register = self.register(value, width);
            if bits < width {
                let operands = [Argument::Register(register), Argument::Integer(mask(u64::MAX, bits) as i64)];
                register = self.code.compute("and.b16", &operands, width, mask(u64::MAX, bits));
            }
            Exact { terms: Terms::from_slice(&[(register, 1)]), constant: 0 }
        })
    }

    fn value(&mut self, exact: Exact) -> Value {
        self.sum(exact.terms, exact.constant as u64)
    }

    /// The largest that `value` can be, read as unsigned.
    pub fn max(&self, value: Value, bits: u32) -> u64 {
        let exact = self.try_exact(value, unsigned(bits));
        exact.map_or(mask(u64::MAX, bits), |exact| self.range(&exact.terms, exact.constant).1 as u64)
    }

    /// How many low bits of `value` are sure to be zero.
    pub fn low_zeros(&self, value: Value) -> u32 {
        let (terms, constant) = self.parts(value);
        terms.iter().fold(constant, |bits, term| bits | term.1 as u64).trailing_zeros()
    }

    pub fn zero_extend(&mut self, value: Value, bits: u32) -> Value {
        match value {
            Value::Known(number) => Value::Known(mask(number, bits)),
            Value::Sum(..) if bits < 64 => {
                let exact = self.exact(value, bits);
                self.value(exact)
            }
            _ => value,
        }
    }

    /// The quotient and remainder of unsigned division.
    pub fn div_rem(&mut self, value: Value, divisor: u64, bits: u32) -> (Value, Value) {
        let Exact { terms, constant } = self.exact(value, bits);
        let d = i128::from(divisor);
        let (mut whole, mut rest): (Terms, Terms) = terms.into_iter().partition(|term| i128::from(term.1) % d == 0);
        whole.iter_mut().for_each(|term| term.1 = (i128::from(term.1) / d) as i64);
        let (low, high) = self.range(&rest, constant);
        let carried = low.div_euclid(d);
        let quotient = self.sum(whole, carried as u64);
        let constant = constant - carried * d;
        if high - carried * d < d {
            return (quotient, self.sum(rest, constant as u64));
        }
        let common = rest.iter().fold(divisor, |common, term| gcd(common, term.1.unsigned_abs()));
        rest.iter_mut().for_each(|term| term.1 /= common as i64);
        let dividend = self.sum(rest, constant.div_euclid(common.into()) as u64);
        let (q, r) = self.divide(dividend, divisor / common);
        let low_part = Value::Known(constant.rem_euclid(common.into()) as u64);
        (self.add_scaled(quotient, q, 1), self.add_scaled(low_part, r, common))
    }

    /// Writes a division, in 32 bits where the range allows and as a product where one is exact.
    fn divide(&mut self, dividend: Value, divisor: u64) -> (Value, Value) {
        let max = self.max(dividend, 64);
        let (bits, [shift, divide, multiply_add]) = match u32::try_from(max) {
            Ok(_) => (32, ["shr.u32", "div.u32", "mad.lo.s32"]),
            Err(_) => (64, ["shr.u64", "div.u64", "mad.lo.s64"]),
        };
        let x = self.argument(dividend, bits);
        let number = |number: u64| Argument::Integer(number as i64);
        // A product with `factor`, shifted by `places`, is the quotient up to `max`.
        let reciprocal = |places: u64| {
            let factor = (1u64 << places).div_ceil(divisor);
            let excess = factor.saturating_mul(divisor) - (1 << places);
            (bits == 32 && factor <= u32::MAX.into() && excess.saturating_mul(max) < 1 << places)
                .then_some((places, factor))
        };
        let narrow = (0..32).filter_map(reciprocal).find(|(_, factor)| factor * max <= u32::MAX.into());
        let quotient = if divisor.is_power_of_two() {
            self.code.compute(shift, &[x, number(divisor.ilog2().into())], bits, max / divisor)
        } else if let Some((places, factor)) = narrow {
            let product = self.code.compute("mul.lo.s32", &[x, number(factor)], 32, u64::MAX);
            self.code.compute(shift, &[Argument::Register(product), number(places)], 32, max / divisor)
        } else if let Some((places, factor)) = (32..64).find_map(reciprocal) {
            let product = self.code.compute("mul.wide.u32", &[x, number(factor)], 64, u64::MAX);
            let wide = self.code.compute("shr.u64", &[Argument::Register(product), number(places)], 64, max / divisor);
            self.resize(wide, 32)
        } else {
            self.code.compute(divide, &[x, number(divisor)], bits, max / divisor)
        };
        let remainder = if divisor.is_power_of_two() {
            self.code.compute(
                if bits == 32 { "and.b32" } else { "and.b64" },
                &[x, number(divisor - 1)],
                bits,
                divisor - 1,
            )
        } else {
            let operands = [Argument::Register(quotient), number(divisor.wrapping_neg()), x];
            self.code.compute(multiply_add, &operands, bits, divisor - 1)
        };
        self.remainders.insert(remainder, (dividend, divisor as i64, quotient));
        if bits == 32 && divisor <= 1 << 20 {
            self.quotients.insert(quotient, (dividend, divisor as i64));
        }
        (self.of(quotient), self.of(remainder))
    }

    /// An integer comparison, if the operands' ranges are known. Comparisons of one sum with several constants
    /// share the sum.
    pub fn compare(&mut self, comparison: Comparison, a: Value, b: Value, ty: Type) -> Option<Value> {
        let Exact { mut terms, constant } = self.try_exact(a, ty)?;
        let b = self.try_exact(b, ty)?;
        merge(&mut terms, &b.terms, -1);
        terms.retain(|term| term.1 != 0);
        let bound = b.constant - constant;
        let (low, high) = self.range(&terms, 0);
        let can_equal = (low..=high).contains(&bound)
            && bound % i128::from(terms.iter().fold(0, |common, term| gcd(common, term.1.unsigned_abs())).max(1)) == 0;
        let possible = [(low < bound, Ordering::Less), (can_equal, Ordering::Equal), (high > bound, Ordering::Greater)];
        let mut outcomes = possible.iter().filter(|case| case.0).map(|case| holds(comparison, Some(case.1)));
        let first = outcomes.next()?;
        if outcomes.all(|outcome| outcome == first) {
            return Some(Value::Known(first.into()));
        }
        if let Some(simpler) = self.compare_undivided(comparison, &terms, bound) {
            return Some(simpler);
        }
        let bits = [32, 64].into_iter().find(|bits| -(1i128 << (bits - 1)) <= low && high < 1 << (bits - 1))?;
        if bits > ty.bits.max(32) {
            return None;
        }
        let opcodes = match (comparison.less, comparison.equal, comparison.greater) {
            (true, false, false) => ["setp.lt.s32", "setp.lt.s64"],
            (true, true, false) => ["setp.le.s32", "setp.le.s64"],
            (false, true, false) => ["setp.eq.s32", "setp.eq.s64"],
            (true, false, true) => ["setp.ne.s32", "setp.ne.s64"],
            (false, true, true) => ["setp.ge.s32", "setp.ge.s64"],
            _ => ["setp.gt.s32", "setp.gt.s64"],
        };
        let sum = self.sum(terms, 0);
        let operands = [self.argument(sum, bits), Argument::Integer(bound as i64)];
        Some(self.compute(opcodes[bits as usize / 64], &operands, 1, 1))
    }

    /// Decides `x / d + rest < bound` as `x + d rest < d bound`, which spares the division.
    fn compare_undivided(&mut self, comparison: Comparison, terms: &Terms, bound: i128) -> Option<Value> {
        let &(quotient, sign) = terms.iter().find(|term| term.1.abs() == 1 && self.quotients.contains_key(&term.0))?;
        let (dividend, divisor) = self.quotients[&quotient];
        let (low, high) = self.range(terms, 0);
        if comparison.less == comparison.greater || high - low > 1 << 32 {
            return None;
        }
        // With the quotient's weight made positive, the comparison is `sum < limit` or its negation.
        let holds_below = comparison.less == (sign == 1);
        let limit = bound as i64 * sign + i64::from(comparison.equal == holds_below);
        let rest = self.sum(terms.iter().copied().filter(|term| term.0 != quotient).collect(), 0);
        let sum = self.add_scaled(dividend, rest, (sign * divisor) as u64);
        let strict = Comparison { less: holds_below, equal: !holds_below, greater: !holds_below, unordered: false };
        self.compare(strict, sum, Value::Known((limit * divisor) as u64), Type { bits: 64, kind: Kind::Signed })
    }

    /// For a value that depends on one predicate alone: that predicate, and the value when it is false and true.
    pub fn cases(&self, value: Value) -> Option<(Register, [u64; 2])> {
        let Value::Sum(terms, constant) = value else { return None };
        match self.sums[terms as usize][..] {
            [(register, weight)] if self.code.bits(register) == 1 => {
                Some((register, [constant, constant.wrapping_add(weight as u64)]))
            }
            _ => None,
        }
    }

    /// A value of 0 or 1 as a guard.
    pub fn guard(&mut self, value: Value) -> Guard {
        match self.cases(value) {
            Some((register, [no, yes])) if (no ^ yes) & 1 == 1 => (register, yes & 1 == 1),
            _ => {
                let operands = [self.argument(value, 32), Argument::Integer(0)];
                (self.code.compute("setp.ne.s32", &operands, 1, 1), true)
            }
        }
    }

    /// `value` as an operand of width `bits`.
    pub fn argument(&mut self, value: Value, bits: u32) -> Argument {
        if bits == 1 && matches!(value, Value::Sum(..)) {
            return Argument::Register(match self.guard(value) {
                (register, true) => register,
                (register, false) => self.code.compute("not.pred", &[Argument::Register(register)], 1, 1),
            });
        }
        let (base, constant) = self.base_and_offset(value, bits);
        let Some(base) = base else { return Argument::Integer(if bits == 1 { constant & 1 } else { constant }) };
        if constant == 0 {
            return Argument::Register(base);
        }
        let opcode = ["add.s16", "add.s32", "add.s64"][bits as usize / 32];
        Argument::Register(self.code.compute(
            opcode,
            &[Argument::Register(base), Argument::Integer(constant)],
            bits,
            u64::MAX,
        ))
    }

    /// `value` in a register of width `bits`.
    pub fn register(&mut self, value: Value, bits: u32) -> Register {
        match self.argument(value, bits) {
            Argument::Register(register) => register,
            number => {
                self.code.compute(["mov.b16", "mov.b32", "mov.b64"][bits as usize / 32], &[number], bits, u64::MAX)
            }
        }
    }

    /// `value` as the address of an access.
    pub fn address(&mut self, value: Value, bits: u32) -> Argument {
        match self.base_and_offset(value, bits) {
            (Some(base), offset) if i32::try_from(offset).is_ok() => Argument::Address(base, offset),
            _ => Argument::Address(self.register(value, bits), 0),
        }
    }

    /// The same in a cluster's shared memory. `ptxas` adds the offset of such an access in 64 bits, so the base must
    /// not wrap round below zero. This one is never less than the address.
    pub fn cluster_address(&mut self, value: Value) -> Argument {
        const STRIDE: i64 = 1 << 18;
        let value = self.without_remainders(value);
        let offset = self.reduced(value, 32).1.rem_euclid(STRIDE) - STRIDE;
        let base = self.add_scaled(value, Value::Known(offset as u64), u64::MAX);
        // This changes nothing, but keeps `ptxas` from moving constants out of the base and into the offset.
        let operands = [self.argument(base, 32), Argument::Integer(1)];
        Argument::Address(self.code.compute("max.u32", &operands, 32, u64::MAX), offset)
    }

    /// Writes the terms of `value`, and returns their sum and the constant that remains.
    fn base_and_offset(&mut self, value: Value, bits: u32) -> (Option<Register>, i64) {
        let value = self.without_remainders(value);
        let (mut terms, constant) = self.reduced(value, bits);
        // Pointers first, then from the oldest register to the newest, so that sums share their beginnings.
        terms.sort_by_key(|&(register, weight)| (weight != 1 || self.code.bits(register) != bits, register));
        let mut total = None;
        for (register, weight) in terms {
            let factor = Argument::Integer(weight);
            let so_far = total.map_or(Argument::Integer(0), Argument::Register);
            let is_narrow = self.code.max(register) <= i32::MAX as u64 && i32::try_from(weight).is_ok();
            total = Some(if total.is_none() && weight == 1 {
                self.resize(register, bits)
            } else if bits == 64 && is_narrow {
                let narrow = Argument::Register(self.resize(register, 32));
                self.code.compute(
                    if weight < 0 { "mad.wide.s32" } else { "mad.wide.u32" },
                    &[narrow, factor, so_far],
                    64,
                    u64::MAX,
                )
            } else {
                let opcode = ["mad.lo.s16", "mad.lo.s32", "mad.lo.s64"][bits as usize / 32];
                let resized = Argument::Register(self.resize(register, bits));
                self.code.compute(opcode, &[resized, factor, so_far], bits, u64::MAX)
            });
        }
        (total, constant)
    }

    /// Where a sum has both results of a division, replaces the remainder by `dividend - divisor * quotient`. In a
    /// dense array the quotient then cancels too.
    fn without_remainders(&mut self, mut value: Value) -> Value {
        loop {
            let Value::Sum(terms, _) = value else { return value };
            let terms = &self.sums[terms as usize];
            let found = terms.iter().rev().find_map(|&(remainder, weight)| {
                let &(dividend, divisor, quotient) = self.remainders.get(&remainder)?;
                terms.iter().any(|term| term.0 == quotient).then_some((remainder, weight, dividend, divisor, quotient))
            });
            let Some((remainder, weight, dividend, divisor, quotient)) = found else { return value };
            let mut both = Terms::new();
            merge(&mut both, &[(quotient, divisor), (remainder, 1)], 1);
            let both = self.sum(both, 0);
            value = self.add_scaled(value, both, weight.wrapping_neg() as u64);
            value = self.add_scaled(value, dividend, weight as u64);
        }
    }

    /// `register` truncated or zero-extended to `bits`.
    fn resize(&mut self, register: Register, bits: u32) -> Register {
        let source = Argument::Register(register);
        let max = self.code.max(register);
        let opcode = match (bits, self.code.bits(register)) {
            (to, from) if to == from => return register,
            (_, 1) => {
                let opcode = ["selp.b16", "selp.b32", "selp.b64"][bits as usize / 32];
                return self.code.compute(opcode, &[Argument::Integer(1), Argument::Integer(0), source], bits, 1);
            }
            (16, 32) => "cvt.u16.u32",
            (16, _) => "cvt.u16.u64",
            (32, 16) => "cvt.u32.u16",
            (32, _) => "cvt.u32.u64",
            (_, 16) => "cvt.u64.u16",
            _ => "cvt.u64.u32",
        };
        self.code.compute(opcode, &[source], bits, max)
    }
}

fn unsigned(bits: u32) -> Type {
    Type { bits, kind: Kind::Unsigned }
}

fn gcd(a: u64, b: u64) -> u64 {
    num_integer::gcd(a, b)
}

/// `terms += others * weight`, keeping the order.
fn merge(terms: &mut Terms, others: &[(Register, i64)], weight: i64) {
    for &(register, other) in others {
        match terms.binary_search_by_key(&register, |term| term.0) {
            Ok(index) => terms[index].1 = terms[index].1.wrapping_add(other.wrapping_mul(weight)),
            Err(index) => terms.insert(index, (register, other.wrapping_mul(weight))),
        }
    }
}
