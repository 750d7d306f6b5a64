//! Arithmetic instructions with at least one unknown operand: fold what can be folded, and write the rest.

use crate::algebra::{Algebra, Value};
use crate::emitted::{Argument, Operands};
use crate::evaluate::{evaluate, float, mask};
use crate::parse::{Comparison, Instruction, Kind, Op};
use Value::Known;

impl Algebra {
    /// The result of `instruction`. Operands that it does not have are zero.
    pub fn simplify(&mut self, instruction: &Instruction<'static>, operands: [Value; 3]) -> Value {
        let folded = match instruction.op {
            Op::Move => Some(operands[0]),
            Op::Select => self.select(instruction, operands),
            _ if operands.contains(&Value::Undefined) => Some(Value::Undefined),
            _ if instruction.from.kind == Kind::Float => self.floating(instruction, operands),
            _ if instruction.to.kind == Kind::Float => None,
            _ => self.by_cases(instruction, operands).or_else(|| self.integer(instruction, operands)),
        };
        folded.unwrap_or_else(|| self.write(instruction, operands, u64::MAX))
    }

    fn write(&mut self, instruction: &Instruction<'static>, operands: [Value; 3], max: u64) -> Value {
        let operands = operands[..instruction.operands.len()].iter().enumerate().map(|(index, &value)| {
            match (instruction.op, index) {
                (Op::Select, 2) => self.argument(value, 1),
                (Op::ShiftLeft | Op::ShiftRight | Op::BitField, 1..) => self.argument(value, 32),
                (Op::Convert, _) => Argument::Register(self.register(value, instruction.from.bits.max(16))),
                _ if instruction.from.kind == Kind::Float => self.float_argument(value, instruction.from.bits),
                (Op::MultiplyAdd, 2) => self.argument(value, instruction.to.bits),
                _ => self.argument(value, instruction.from.bits),
            }
        });
        let operands: Operands = operands.collect();
        self.compute(instruction.text, &operands, instruction.to.bits, max)
    }

    fn float_argument(&mut self, value: Value, bits: u32) -> Argument {
        match self.argument(value, bits) {
            Argument::Integer(number) => Argument::Float(mask(number as u64, bits), bits),
            register => register,
        }
    }

    fn select(&mut self, instruction: &Instruction<'static>, [yes, no, condition]: [Value; 3]) -> Option<Value> {
        let bits = instruction.to.bits;
        match (condition, yes, no) {
            (Known(condition), ..) => Some(if condition & 1 == 1 { yes } else { no }),
            (Value::Undefined, ..) => Some(condition),
            (_, Value::Undefined, other) | (_, other, Value::Undefined) => Some(other),
            _ if yes == no => Some(yes),
            _ if instruction.to.kind == Kind::Float => None,
            (_, Known(yes), Known(no)) => {
                Some(self.add_scaled(Known(no), condition, mask(yes, bits).wrapping_sub(mask(no, bits))))
            }
            _ => {
                let max = self.max(yes, bits).max(self.max(no, bits));
                if bits < 64 || max > u32::MAX.into() {
                    return Some(self.write(instruction, [yes, no, condition], max));
                }
                let operands = [self.argument(yes, 32), self.argument(no, 32), self.argument(condition, 1)];
                Some(self.compute("selp.b32", &operands, 32, max))
            }
        }
    }

    /// Where the only unknown is a predicate, evaluates both cases.
    fn by_cases(&mut self, instruction: &Instruction, operands: [Value; 3]) -> Option<Value> {
        let mut predicate = None;
        let mut cases = [[0; 3]; 2];
        for (index, value) in operands.into_iter().enumerate() {
            [cases[0][index], cases[1][index]] = match value {
                Known(number) => [number; 2],
                _ => self.cases(value).filter(|cases| *predicate.get_or_insert(cases.0) == cases.0)?.1,
            };
        }
        let [no, yes] = cases.map(|case| evaluate(instruction, case));
        let predicate = self.of(predicate?);
        Some(self.add_scaled(Known(no), predicate, yes.wrapping_sub(no)))
    }

    fn integer(&mut self, instruction: &Instruction<'static>, [mut a, mut b, c]: [Value; 3]) -> Option<Value> {
        let op = instruction.op;
        let ty = instruction.from;
        let bits = instruction.from.bits;
        if matches!(
            (op, a),
            (Op::Multiply | Op::MultiplyAdd | Op::And | Op::Or | Op::Xor | Op::Min | Op::Max, Known(_))
        ) {
            (a, b) = (b, a);
        }
        let is_unsigned = ty.kind == Kind::Unsigned;
        if instruction.to.bits > bits {
            // A widening instruction. A signed operand is as good as unsigned where it cannot be negative.
            if !is_unsigned && [a, b].iter().any(|&value| self.max(value, bits) >> (bits - 1) != 0) {
                return None;
            }
            a = self.zero_extend(a, bits);
            b = self.zero_extend(b, bits);
        }
        let constant = if let Known(number) = b { Some(mask(number, bits)) } else { None };
        Some(match (op, constant) {
            (Op::Convert, _) => a,
            (Op::Add, _) => self.add_scaled(a, b, 1),
            (Op::Subtract, _) => self.add_scaled(a, b, u64::MAX),
            (Op::Negate, _) => self.add_scaled(Known(0), a, u64::MAX),
            (Op::Not, _) if bits > 1 => self.add_scaled(Known(u64::MAX), a, u64::MAX),
            (Op::Multiply | Op::MultiplyAdd, Some(factor)) => self.add_scaled(c, a, factor),
            (Op::ShiftLeft, Some(places)) => self.add_scaled(Known(0), a, 1u64.unbounded_shl(places as u32)),
            (Op::ShiftRight, Some(places @ ..63)) if is_unsigned => self.div_rem(a, 1 << places, bits).0,
            (Op::Divide, Some(divisor @ 1..)) if is_unsigned => self.div_rem(a, divisor, bits).0,
            (Op::Remainder, Some(divisor @ 1..)) if is_unsigned => self.div_rem(a, divisor, bits).1,
            (Op::Compare(comparison), _) => self.compare(comparison, a, b, ty)?,
            (Op::And | Op::Or | Op::Xor, _) => self.logic(op, a, b, bits)?,
            (Op::Min, _) if is_unsigned => {
                let at_most = Comparison { less: true, equal: true, greater: false, unordered: false };
                if let Some(Known(is_first)) = self.compare(at_most, a, b, ty) {
                    return Some(if is_first == 1 { a } else { b });
                }
                let max = self.max(a, bits).min(self.max(b, bits));
                self.write(instruction, [a, b, c], max)
            }
            _ => return None,
        })
    }

    fn logic(&mut self, op: Op, a: Value, b: Value, bits: u32) -> Option<Value> {
        let width = bits.max(16);
        let max_a = self.max(a, width);
        let max_b = self.max(b, width);
        if bits == 1 || (max_a <= 1 && max_b <= 1 && self.cases(a).is_some() && self.cases(b).is_some()) {
            let opcode = if op == Op::And {
                "and.pred"
            } else if op == Op::Or {
                "or.pred"
            } else {
                "xor.pred"
            };
            let operands = [self.argument(a, 1), self.argument(b, 1)];
            return Some(self.compute(opcode, &operands, 1, 1));
        }
        let fits_below = |max: u64, zeros: u32| max.unbounded_shr(zeros) == 0;
        if fits_below(max_a, self.low_zeros(b)) || fits_below(max_b, self.low_zeros(a)) {
            return Some(if op == Op::And { Known(0) } else { self.add_scaled(a, b, 1) });
        }
        let (Op::And, Known(pattern)) = (op, b) else { return None };
        // A run of ones is the remainder by its top, less the remainder by its bottom.
        let pattern = mask(pattern, bits);
        let bottom = pattern.trailing_zeros();
        let top = 64 - pattern.leading_zeros();
        (pattern.count_ones() == top - bottom && bottom < 63 && top != 63).then(|| {
            let kept = if top == bits { a } else { self.div_rem(a, 1 << top, bits).1 };
            let high = self.div_rem(kept, 1 << bottom, bits).0;
            self.add_scaled(Known(0), high, 1 << bottom)
        })
    }

    /// Drops products with zero and one, and sums with zero. That is what prunes the work on zero padding.
    fn floating(&mut self, instruction: &Instruction, [mut a, mut b, c]: [Value; 3]) -> Option<Value> {
        let bits = instruction.from.bits;
        let is =
            |value: Value, number: f64| matches!(value, Known(known) if bits >= 32 && float(known, bits) == number);
        if matches!((instruction.op, a), (Op::Add | Op::Multiply | Op::MultiplyAdd, Known(_))) {
            (a, b) = (b, a);
        }
        let mut write = |opcodes: [&'static str; 2], operands: &[Value]| {
            let operands: Operands = operands.iter().map(|&value| self.float_argument(value, bits)).collect();
            self.compute(opcodes[bits as usize / 64], &operands, bits, u64::MAX)
        };
        Some(match instruction.op {
            Op::Add | Op::Subtract if is(b, 0.0) => a,
            Op::Subtract if is(a, 0.0) => write(["neg.f32", "neg.f64"], &[b]),
            Op::Multiply | Op::MultiplyAdd if is(a, 0.0) || is(b, 0.0) => c,
            Op::Multiply | Op::MultiplyAdd if is(b, 1.0) && is(c, 0.0) => a,
            Op::MultiplyAdd if is(c, 0.0) => write(["mul.rn.f32", "mul.rn.f64"], &[a, b]),
            _ => return None,
        })
    }
}
