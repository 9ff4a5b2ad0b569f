//! Integer arithmetic and comparisons.

use super::Lifter;
use super::operands::Flag;
use crate::error::{Result, ensure};
use crate::front::maxwell::isa::{Field, PT};
use crate::ir::{Op, Type, TypeDef, Value};

/// The values of `Field::Negate`.
pub const SECOND_NEGATED: u32 = 1;
pub const FIRST_NEGATED: u32 = 2;
pub const PLUS_ONE: u32 = 3;

impl Lifter<'_> {
    /// `a + b` with the instruction's negation, carry, saturation and flags. The adder negates by
    /// complementing and carrying one in, and `.X` carries the flag in instead.
    fn sum(&mut self, mut a: Value, mut b: Value, negate: u32) -> Value {
        let (extended, flags) = (self.i.is(Field::Extended), self.i.is(Field::WritesCc));
        let saturates = self.i.is(Field::Saturate);
        if !extended && !flags && !saturates && negate != PLUS_ONE {
            return match negate {
                FIRST_NEGATED => self.op(Op::ISub, b, a),
                SECOND_NEGATED => self.op(Op::ISub, a, b),
                _ => self.op(Op::IAdd, a, b),
            };
        }
        match negate {
            FIRST_NEGATED => a = self.b.apply(Op::Not, [a]),
            SECOND_NEGATED => b = self.b.apply(Op::Not, [b]),
            _ => {}
        }
        let carry_in = match extended {
            true => Some(self.flag(Flag::Carry)),
            false => (negate != 0).then(|| self.b.bool(true)),
        };
        let partial = self.op(Op::IAdd, a, b);
        let mut sum = partial;
        if let Some(carry) = carry_in {
            let one = self.count(carry);
            sum = self.op(Op::IAdd, partial, one);
        }
        if flags {
            let mut carry = self.test(Op::ULessThan, partial, a);
            if carry_in.is_some() {
                let again = self.test(Op::ULessThan, sum, partial);
                carry = self.or(carry, again);
            }
            self.set_flag(Flag::Carry, carry);
        }
        if saturates || flags && self.reads_all_flags {
            let overflow = self.overflows(a, b, sum);
            if saturates {
                let below = self.is_negative(a);
                let bound = self.pick(Type::U32, below, i32::MIN as u32, i32::MAX as u32);
                sum = self.b.select(overflow, bound, sum);
            }
            if flags {
                self.set_zero_and_sign(sum);
                self.set_flag(Flag::Overflow, overflow);
            }
        }
        sum
    }

    fn write_sum(&mut self, a: Value, b: Value, negate: u32) {
        let sum = self.sum(a, b, negate);
        self.write(self.i.get(Field::Dest), sum);
    }

    pub(super) fn add(&mut self) {
        let [a, b] = self.pair();
        let a = self.shifted(Op::ShiftLeftLogical, a, self.i.get(Field::Scale));
        self.write_sum(a, b, self.i.get(Field::Negate));
    }

    pub(super) fn add_three(&mut self) {
        let ([a, b], c) = (self.pair(), self.third(Type::U32));
        let terms = [
            (a, Field::PartA, Field::NegA),
            (b, Field::PartB, Field::NegB),
            (c, Field::PartC, Field::NegC),
        ];
        let carries = self.i.is(Field::Extended) || self.i.is(Field::WritesCc);
        let in_full = carries && !self.i.is(Field::Mode);
        let [a, b, c] = terms.map(|(mut term, part, negated)| {
            if let half @ 1.. = self.i.get(part) {
                term = self.field(term, 16 * (half - 1), 16, false);
            }
            self.modify(negated, if in_full { Op::Not } else { Op::SNegate }, term)
        });
        if in_full {
            return self.carry_three([a, b, c]);
        }
        let mut first = self.op(Op::IAdd, a, b);
        match self.i.get(Field::Mode) {
            1 => {
                let carry = self.test(Op::ULessThan, first, a);
                let top = self.pick(Type::U32, carry, 1 << 16, 0);
                first = self.shifted(Op::ShiftRightLogical, first, 16);
                first = self.op(Op::BitwiseOr, first, top);
            }
            2 => first = self.shifted(Op::ShiftLeftLogical, first, 16),
            _ => {}
        }
        self.write_sum(first, c, 0);
    }

    /// Adds three terms, of which the negated ones come complemented, with up to two carries.
    fn carry_three(&mut self, terms: [Value; 3]) {
        let carry_in = if self.i.is(Field::Extended) {
            let [once, twice] = [Flag::Carry, Flag::DoubleCarry].map(|flag| {
                let set = self.flag(flag);
                self.count(set)
            });
            self.op(Op::IAdd, once, twice)
        } else {
            let negations = [Field::NegA, Field::NegB, Field::NegC].map(|field| self.i.get(field));
            self.b.u32(negations.iter().sum())
        };
        let (mut sum, mut once, mut twice) = (carry_in, self.b.bool(false), self.b.bool(false));
        let mut before = sum;
        for term in terms {
            (before, sum) = (sum, self.op(Op::IAdd, sum, term));
            let carried = self.test(Op::ULessThan, sum, before);
            let again = self.and(once, carried);
            (once, twice) = (self.or(once, carried), self.or(twice, again));
        }
        if self.i.is(Field::WritesCc) {
            self.set_flag(Flag::Carry, once);
            self.set_flag(Flag::DoubleCarry, twice);
            let overflow = self.overflows(before, terms[2], sum);
            self.set_zero_and_sign(sum);
            self.set_flag(Flag::Overflow, overflow);
        }
        self.write(self.i.get(Field::Dest), sum);
    }

    /// Whether the sign of a sum is that of neither term.
    fn overflows(&mut self, a: Value, b: Value, sum: Value) -> Value {
        let [from_a, from_b] = [a, b].map(|term| self.op(Op::BitwiseXor, term, sum));
        let from_both = self.op(Op::BitwiseAnd, from_a, from_b);
        self.is_negative(from_both)
    }

    pub(super) fn effective_address(&mut self) {
        let ([mut low, base], scale) = (self.pair(), self.i.get(Field::Scale));
        let offset = if self.i.has(Field::C) {
            let mut high = self.third(Type::U32);
            high = self.shifted(Op::ShiftLeftLogical, high, scale);
            if scale == 0 {
                high
            } else {
                low = self.shifted(Op::ShiftRightLogical, low, 32 - scale);
                self.op(Op::BitwiseOr, high, low)
            }
        } else {
            self.shifted(Op::ShiftLeftLogical, low, scale)
        };
        self.write_sum(offset, base, if self.i.is(Field::NegA) { FIRST_NEGATED } else { 0 });
        if self.i.get(Field::PredDest) != PT {
            // It tells LD and ST which window the address is in, and they take each as global.
            let global = self.b.bool(true);
            self.set_predicate(self.i.get(Field::PredDest), global);
        }
    }

    /// The upper half of the product of two integers, each of which may be signed.
    fn high_product(&mut self, a: Value, b: Value, signs: u32) -> Value {
        let halves = self.b.types.intern(TypeDef::Struct(vec![Type::U32; 2]));
        let op = if signs == 3 { Op::SMulExtended } else { Op::UMulExtended };
        let product = self.b.op(op, halves, [a, b]);
        let high = self.b.extract(product, 1);
        let (signed, unsigned) = match signs {
            1 => (a, b),
            2 => (b, a),
            _ => return high,
        };
        let negative = self.is_negative(signed);
        let excess = self.pick(Type::U32, negative, unsigned, 0);
        self.op(Op::ISub, high, excess)
    }

    pub(super) fn multiply_add(&mut self) -> Result<()> {
        let [a, b] = self.pair();
        let (high, negate) = (self.i.is(Field::High), self.i.get(Field::Negate));
        let product = match high {
            true => self.high_product(a, b, self.i.get(Field::Signed)),
            false => self.op(Op::IMul, a, b),
        };
        if !self.i.has(Field::C) {
            self.result(product);
            return Ok(());
        }
        ensure!(
            !high || negate != FIRST_NEGATED || self.i.is(Field::Extended),
            "IMAD.HI of a negated product is supported only with .X"
        );
        let c = self.third(Type::U32);
        self.write_sum(product, c, negate);
        Ok(())
    }

    pub(super) fn short_multiply_add(&mut self) {
        let ([a, b], mut c, signs) =
            (self.pair(), self.third(Type::U32), self.i.get(Field::Signed));
        let half_a = self.field(a, 16 * self.i.get(Field::PartA), 16, signs & 1 != 0);
        let half_b = self.field(b, 16 * self.i.get(Field::PartB), 16, signs & 2 != 0);
        let product = self.op(Op::IMul, half_a, half_b);
        let product = self.shifted(Op::ShiftLeftLogical, product, 16 * self.i.get(Field::Scale));
        match self.i.get(Field::Mode) {
            0 => {}
            half @ (1 | 2) => c = self.field(c, 16 * (half - 1), 16, false),
            // CSFU takes back what the negative cross products of a signed 32-bit multiplication
            // add when they are summed as unsigned.
            3 => {
                for (half, other) in [(half_a, b), (half_b, a)] {
                    let (negative, low) = (self.is_negative(half), self.field(other, 0, 16, false));
                    let counts = self.test(Op::INotEqual, low, 0);
                    let both = self.and(negative, counts);
                    let excess = self.pick(Type::U32, both, 1 << 16, 0);
                    c = self.op(Op::ISub, c, excess);
                }
            }
            _ => {
                let raised = self.shifted(Op::ShiftLeftLogical, b, 16);
                c = self.op(Op::IAdd, c, raised);
            }
        }
        let mut sum = self.sum(product, c, 0);
        if self.i.is(Field::Merge) {
            sum = self.with_field(sum, b, 16, 16);
        }
        self.write(self.i.get(Field::Dest), sum);
    }

    /// `test` has a bit each for less, equal and greater.
    pub(super) fn compare(&mut self, test: u32, signed: bool, a: Value, b: Value) -> Value {
        let [if_unsigned, if_signed] = match test {
            1 => [Op::ULessThan, Op::SLessThan],
            2 => [Op::IEqual; 2],
            3 => [Op::ULessThanEqual, Op::SLessThanEqual],
            4 => [Op::UGreaterThan, Op::SGreaterThan],
            5 => [Op::INotEqual; 2],
            6 => [Op::UGreaterThanEqual, Op::SGreaterThanEqual],
            _ => return self.b.bool(test != 0),
        };
        self.b.test(if signed { if_signed } else { if_unsigned }, a, b)
    }

    pub(super) fn integer_set(&mut self) {
        let ([a, b], test) = (self.pair(), self.i.get(Field::Test));
        let mut truth = self.compare(test, self.i.is(Field::Signed), a, b);
        if self.i.is(Field::Extended) {
            // Equal upper words leave it to the flags of the lower words' subtraction.
            let [less, equal, greater] = [1, 2, 4].map(|bit| self.b.bool(test & bit != 0));
            let (zero, no_borrow) = (self.flag(Flag::Zero), self.flag(Flag::Carry));
            let unequal = self.b.select(no_borrow, greater, less);
            let lower = self.b.select(zero, equal, unequal);
            let tied = self.test(Op::IEqual, a, b);
            truth = self.b.select(tied, lower, truth);
        }
        self.set(truth);
    }

    pub(super) fn integer_choose(&mut self) {
        let ([a, b], c, zero) = (self.pair(), self.third(Type::U32), self.b.u32(0));
        let truth = self.compare(self.i.get(Field::Test), self.i.is(Field::Signed), c, zero);
        let value = self.b.select(truth, a, b);
        self.result(value);
    }

    /// The minimum if the predicate operand holds, else the maximum.
    pub(super) fn min_or_max(&mut self, [min, max]: [Op; 2], a: Value, b: Value) -> Value {
        match self.i.get(Field::Pred) {
            PT => self.op(min, a, b),
            code if code == PT | 8 => self.op(max, a, b),
            code => {
                let (wants_min, min, max) =
                    (self.predicate(code), self.op(min, a, b), self.op(max, a, b));
                self.b.select(wants_min, min, max)
            }
        }
    }

    pub(super) fn integer_min_max(&mut self) {
        const XHI: u32 = 3;
        let ([a, b], signed, word) =
            (self.pair(), self.i.is(Field::Signed), self.i.get(Field::Extended));
        if word == 0 {
            let ops = if signed { [Op::SMin, Op::SMax] } else { [Op::UMin, Op::UMax] };
            let value = self.min_or_max(ops, a, b);
            return self.result(value);
        }
        // The words of a wide number come from the top down. The flags say whether those above were
        // equal, and if not, which operand is less.
        let (mut less, mut tied) = (self.compare(1, signed, a, b), self.test(Op::IEqual, a, b));
        if word != XHI {
            let (was_tied, was_less) = (self.flag(Flag::Zero), self.flag(Flag::Sign));
            (less, tied) = (self.b.select(was_tied, less, was_less), self.and(tied, was_tied));
        }
        let wants_min = self.predicate(self.i.get(Field::Pred));
        let takes_a = self.b.apply(Op::LogicalEqual, [less, wants_min]);
        let value = self.b.select(takes_a, a, b);
        self.write(self.i.get(Field::Dest), value);
        if self.i.is(Field::WritesCc) {
            self.set_flag(Flag::Zero, tied);
            self.set_flag(Flag::Sign, less);
        }
    }
}
