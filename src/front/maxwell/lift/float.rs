//! Arithmetic and comparisons on floats and doubles.

use super::Lifter;
use crate::front::common::arithmetic::reciprocal;
use crate::front::common::arithmetic::saturate;
use crate::front::maxwell::isa::{Field, Opcode};
use crate::ir::{Op, Type, Value};

/// The value of `Field::Flush` with which zero times anything is zero.
const FMZ: u32 = 2;
/// The values of `Field::Round`, after 0 for the nearest.
const DOWN: u32 = 1;
const UP: u32 = 2;

/// An addition, a multiplication or both.
#[derive(Clone, Copy)]
pub enum Terms {
    Sum(Value, Value),
    Product(Value, Value),
    Fused(Value, Value, Value),
}

impl Lifter<'_> {
    pub(super) fn modified(&mut self, value: Value, abs: Field, neg: Field) -> Value {
        let value = self.modify(abs, Op::FAbs, value);
        self.modify(neg, Op::FNegate, value)
    }

    fn float_a(&mut self, ty: Type) -> Value {
        let value = self.a(ty);
        self.modified(value, Field::AbsA, Field::NegA)
    }

    fn float_b(&mut self, ty: Type) -> Value {
        let value = self.second(ty);
        self.modified(value, Field::AbsB, Field::NegB)
    }

    pub(super) fn saturated(&mut self, value: Value) -> Value {
        if self.i.is(Field::Saturate) { saturate(&mut self.b, value) } else { value }
    }

    pub(super) fn float_result(&mut self, value: Value) {
        let value = self.saturated(value);
        self.result(value);
    }

    pub(super) fn float_arithmetic(&mut self, ty: Type) {
        let (mut a, b) = (self.float_a(ty), self.float_b(ty));
        if self.i.is(Field::Scale) {
            let scales = [1.0, 0.5, 0.25, 0.125, 8.0, 4.0, 2.0];
            a = self.op(Op::FMul, a, scales[self.i.get(Field::Scale) as usize]);
        }
        let terms = match self.i.opcode {
            Opcode::Fadd | Opcode::Dadd => Terms::Sum(a, b),
            Opcode::Fmul | Opcode::Dmul => Terms::Product(a, b),
            _ => {
                let c = self.third(ty);
                Terms::Fused(a, b, self.modify(Field::NegC, Op::FNegate, c))
            }
        };
        let value = self.evaluate(terms);
        self.float_result(value);
    }

    /// With the instruction's rounding and its rule for a zero factor.
    pub(super) fn evaluate(&mut self, mut terms: Terms) -> Value {
        if let (Terms::Product(a, b) | Terms::Fused(a, b, _), FMZ) =
            (&mut terms, self.i.get(Field::Flush))
        {
            let [a_zero, b_zero] = [*a, *b].map(|factor| self.test(Op::FOrdEqual, factor, 0));
            let (either, ty) = (self.or(a_zero, b_zero), self.b.ty(*a));
            [*a, *b] = [*a, *b].map(|factor| self.pick(ty, either, 0, factor));
        }
        let (Terms::Sum(first, _) | Terms::Product(first, _) | Terms::Fused(first, ..)) = terms;
        match (self.i.get(Field::Round), self.b.ty(first)) {
            (0, _) => {}
            (mode, Type::F32) => return self.evaluate_directed(terms, mode),
            _ => self.assume_nearest(),
        }
        match terms {
            Terms::Sum(a, b) => self.op(Op::FAdd, a, b),
            Terms::Product(a, b) => self.op(Op::FMul, a, b),
            Terms::Fused(a, b, c) => self.b.apply(Op::Fma, [a, b, c]),
        }
    }

    pub(super) fn assume_nearest(&mut self) {
        self.assume(
            "64-bit arithmetic rounds to nearest, whatever rounding the instruction asks for",
        );
    }

    /// SPIR-V arithmetic has no rounding modes. In doubles a product of floats is exact, and the
    /// error of a sum can be computed (Knuth's TwoSum), which says on which side the result lies.
    fn evaluate_directed(&mut self, terms: Terms, mode: u32) -> Value {
        let wide = |this: &mut Self, value| this.b.op(Op::FConvert, Type::F64, [value]);
        let (x, y) = match terms {
            Terms::Sum(a, b) => (wide(self, a), Some(b)),
            Terms::Product(a, b) | Terms::Fused(a, b, _) => {
                let [a, b] = [a, b].map(|factor| wide(self, factor));
                let addend = if let Terms::Fused(.., c) = terms { Some(c) } else { None };
                (self.op(Op::FMul, a, b), addend)
            }
        };
        let Some(y) = y else { return self.narrow(x, None, Type::F32, mode) };
        let y = wide(self, y);
        let sum = self.op(Op::FAdd, x, y);
        let y_taken = self.op(Op::FSub, sum, x);
        let x_taken = self.op(Op::FSub, sum, y_taken);
        let [x_lost, y_lost] =
            [(x, x_taken), (y, y_taken)].map(|(all, taken)| self.op(Op::FSub, all, taken));
        let error = self.op(Op::FAdd, x_lost, y_lost);
        self.narrow(sum, Some(error), Type::F32, mode)
    }

    /// Rounds `exact + error` to a narrower float type.
    pub(super) fn narrow(
        &mut self,
        exact: Value,
        error: Option<Value>,
        ty: Type,
        mode: u32,
    ) -> Value {
        let near = self.b.op(Op::FConvert, ty, [exact]);
        if mode == 0 {
            return near;
        }
        let wide = self.b.ty(exact);
        let back = self.b.op(Op::FConvert, wide, [near]);
        let mut lacks = self.op(Op::FSub, exact, back);
        if let Some(error) = error {
            lacks = self.op(Op::FAdd, lacks, error);
        }
        let integer = if ty == Type::F16 { Type::U16 } else { Type::U32 };
        let bits = self.b.bitcast(near, integer);
        let negative = self.is_negative(bits);
        let [too_high, too_low] =
            [Op::FOrdLessThan, Op::FOrdGreaterThan].map(|op| self.test(op, lacks, 0));
        // The next float away from zero has the next larger bits.
        let (inward, outward) = (self.op(Op::ISub, bits, 1), self.op(Op::IAdd, bits, 1));
        let (moves, to) = match mode {
            DOWN => (too_high, self.b.select(negative, outward, inward)),
            UP => (too_low, self.b.select(negative, inward, outward)),
            _ => (self.b.select(negative, too_low, too_high), inward),
        };
        let bits = self.b.select(moves, to, bits);
        self.b.bitcast(bits, ty)
    }

    pub(super) fn float_min_max(&mut self, ty: Type) {
        let (a, b) = (self.float_a(ty), self.float_b(ty));
        let value = self.min_or_max([Op::NMin, Op::NMax], a, b);
        self.result(value);
    }

    pub(super) fn float_compare(&mut self, a: Value, b: Value) -> Value {
        let op = match self.i.get(Field::Test) {
            1 => Op::FOrdLessThan,
            2 => Op::FOrdEqual,
            3 => Op::FOrdLessThanEqual,
            4 => Op::FOrdGreaterThan,
            5 => Op::FOrdNotEqual,
            6 => Op::FOrdGreaterThanEqual,
            test @ (7 | 8) => {
                let [a, b] = [a, b].map(|value| self.b.op(Op::IsNan, Type::BOOL, [value]));
                let unordered = self.or(a, b);
                return if test == 8 { unordered } else { self.not(unordered) };
            }
            9 => Op::FUnordLessThan,
            10 => Op::FUnordEqual,
            11 => Op::FUnordLessThanEqual,
            12 => Op::FUnordGreaterThan,
            13 => Op::FUnordNotEqual,
            14 => Op::FUnordGreaterThanEqual,
            constant => return self.b.bool(constant != 0),
        };
        self.b.test(op, a, b)
    }

    pub(super) fn float_set(&mut self, ty: Type) {
        let (a, b) = (self.float_a(ty), self.float_b(ty));
        let truth = self.float_compare(a, b);
        self.set(truth);
    }

    pub(super) fn float_choose(&mut self) {
        let ([a, b], c, zero) = (self.pair(), self.third(Type::F32), self.b.f32(0.0));
        let truth = self.float_compare(c, zero);
        let value = self.b.select(truth, a, b);
        self.result(value);
    }

    /// Whether a division needs the compiler's slow path. That path is right for all operands, so
    /// it is taken for all but those whose exponents are far from either end.
    pub(super) fn check_division(&mut self) {
        const REACH: u32 = 40;
        let [a, b] = self.pair().map(|operand| {
            let exponent = self.field(operand, 23, 8, false);
            let above_least = self.op(Op::ISub, exponent, 127 - REACH);
            self.test(Op::UGreaterThan, above_least, 2 * REACH)
        });
        let slow = self.or(a, b);
        self.set_predicate(self.i.get(Field::PredDest), slow);
    }

    /// Each lane of a quad adds, subtracts one way or the other, or takes B alone. The first lane
    /// has the top two bits of the settings.
    pub(super) fn swizzled_add(&mut self) {
        let (mut a, mut b, signs) =
            (self.a(Type::F32), self.second(Type::F32), self.i.get(Field::Mask));
        for setting in 1..4 {
            let lanes = (0..4).filter(|lane| signs >> (6 - 2 * lane) & 3 == setting);
            let lanes = lanes.fold(0, |mask, lane| mask | 1 << lane);
            if lanes != 0 {
                let chosen = self.in_quad_lanes(lanes);
                let term = if setting == 2 { &mut b } else { &mut a };
                let other =
                    if setting == 3 { self.b.f32(0.0) } else { self.b.apply(Op::FNegate, [*term]) };
                *term = self.b.select(chosen, other, *term);
            }
        }
        let value = self.evaluate(Terms::Sum(a, b));
        self.result(value);
    }

    /// RRO only prepares the argument of a MUFU, whose counterpart takes it as it is.
    pub(super) fn reduce_range(&mut self) {
        let value = self.float_b(Type::F32);
        self.result(value);
    }

    pub(super) fn function(&mut self) {
        let x = self.float_a(Type::F32);
        let value = match self.i.get(Field::Mode) {
            0 => self.b.apply(Op::Cos, [x]),
            1 => self.b.apply(Op::Sin, [x]),
            2 => self.b.apply(Op::Exp2, [x]),
            3 => self.b.apply(Op::Log2, [x]),
            4 => reciprocal(&mut self.b, x),
            5 => self.b.apply(Op::InverseSqrt, [x]),
            8 => self.b.apply(Op::Sqrt, [x]),
            of_high_word => {
                let (low, high) = (self.b.u32(0), self.b.bitcast(x, Type::U32));
                let x = self.join(low, high, Type::F64);
                let value = match of_high_word {
                    6 => reciprocal(&mut self.b, x),
                    _ => self.b.apply(Op::InverseSqrt, [x]),
                };
                let [_, high] = self.split(value);
                return self.result(high);
            }
        };
        self.float_result(value);
    }
}
