//! Comparisons' results, predicate logic, the condition codes and conditional moves.

use super::Lifter;
use super::operands::{FLAGS, Flag};
use crate::error::{Result, bail};
use crate::front::maxwell::isa::{Field, Instruction, Opcode, PT};
use crate::ir::{Op, Type, Value};

const ONE: u32 = 1f32.to_bits();

/// Most code only passes a carry from one addition to the next.
pub fn reads_all_flags(instruction: Instruction) -> bool {
    match instruction.opcode {
        Opcode::Iset | Opcode::Imnmx => instruction.is(Field::Extended),
        Opcode::P2r | Opcode::R2p => instruction.is(Field::Mode),
        opcode => opcode == Opcode::Cset || instruction.flow_test().is_some(),
    }
}

impl Lifter<'_> {
    fn logical(&mut self, how: u32, left: Value, right: Value) -> Value {
        self.b.apply(
            [Op::LogicalAnd, Op::LogicalOr, Op::LogicalNotEqual][how as usize],
            [left, right],
        )
    }

    /// Combines a comparison with the instruction's predicate operand.
    pub(super) fn combine(&mut self, truth: Value) -> Value {
        match (self.i.get(Field::Combine), self.i.get(Field::Pred)) {
            (0, PT) => truth,
            (how, code) => {
                let other = self.predicate(code);
                self.logical(how, truth, other)
            }
        }
    }

    /// Writes the outcome of any `SET` or `SETP`.
    pub(super) fn set(&mut self, truth: Value) {
        let combined = self.combine(truth);
        if self.i.has(Field::Dest) {
            let on = if self.i.is(Field::AsFloat) { ONE } else { u32::MAX };
            let value = self.pick(Type::U32, combined, on, 0);
            return self.result(value);
        }
        if self.i.get(Field::PredDest2) != PT {
            let opposite = self.not(truth);
            let opposite = self.combine(opposite);
            self.set_predicate(self.i.get(Field::PredDest2), opposite);
        }
        self.set_predicate(self.i.get(Field::PredDest), combined);
    }

    pub(super) fn predicate_set(&mut self) {
        let [a, b] = [Field::PredA, Field::PredB].map(|field| self.predicate(self.i.get(field)));
        let how = self.i.get(Field::Mode);
        let truth = self.logical(how, a, b);
        if self.i.get_or(Field::PredDest2, PT) == PT {
            return self.set(truth);
        }
        // The second result negates the first operand alone.
        let not_a = self.not(a);
        let opposite = self.logical(how, not_a, b);
        let [truth, opposite] = [truth, opposite].map(|value| self.combine(value));
        self.set_predicate(self.i.get(Field::PredDest2), opposite);
        self.set_predicate(self.i.get(Field::PredDest), truth);
    }

    pub(super) fn flag_set(&mut self) -> Result<()> {
        let truth = self.test_flags(self.i.get(Field::Test))?;
        self.set(truth);
        Ok(())
    }

    /// The zero and sign flags of a result. An `.X` instruction continues a wider one.
    pub(super) fn set_zero_and_sign(&mut self, value: Value) {
        let (mut zero, sign) = match self.b.ty(value).is_float() {
            // A NaN sets both.
            true => (self.test(Op::FUnordEqual, value, 0), self.test(Op::FUnordLessThan, value, 0)),
            false => (self.test(Op::IEqual, value, 0), self.is_negative(value)),
        };
        if self.i.is(Field::Extended) && self.i.opcode != Opcode::Iset {
            let so_far = self.flag(Flag::Zero);
            zero = self.and(zero, so_far);
        }
        self.set_flag(Flag::Zero, zero);
        self.set_flag(Flag::Sign, sign);
    }

    /// The flags of an operation that neither carries nor overflows.
    pub(super) fn set_plain_flags(&mut self, value: Value) {
        let clear = self.b.bool(false);
        self.set_flag(Flag::Carry, clear);
        if self.reads_all_flags {
            self.set_zero_and_sign(value);
            self.set_flag(Flag::Overflow, clear);
        }
    }

    /// One of the 32 tests of the condition codes.
    pub(super) fn test_flags(&mut self, test: u32) -> Result<Value> {
        // Each test up to T has its opposite at 15 minus its number, and likewise from OFF to OFT.
        let (test, opposite) = match test {
            8..16 => (15 - test, true),
            20..24 => (39 - test, true),
            31 => (30, true),
            _ => (test, false),
        };
        let [zero, sign, carry, overflow] = FLAGS.map(|flag| self.flag(flag));
        let differ = |this: &mut Self, left| this.b.apply(Op::LogicalNotEqual, [left, overflow]);
        let unless = |this: &mut Self, left, right| {
            let right = this.not(right);
            this.and(left, right)
        };
        let (value, negated) = match test {
            0 => (self.b.bool(false), false),
            1 => {
                let negative = unless(self, sign, zero);
                (differ(self, negative), false)
            }
            2 => (unless(self, zero, sign), false),
            3 => {
                let either = self.or(zero, overflow);
                (self.b.apply(Op::LogicalNotEqual, [sign, either]), false)
            }
            4 => {
                let less = differ(self, sign);
                (self.or(less, zero), true)
            }
            5 => (zero, true),
            6 => (differ(self, sign), true),
            7 => (self.and(sign, zero), true),
            16 => (overflow, true),
            17 => (carry, true),
            18 => (sign, true),
            19 => (unless(self, carry, zero), true),
            28 => {
                self.assume("no primitive is culled early: CC.FCSM_TR is false");
                (self.b.bool(false), false)
            }
            30 => (self.or(sign, zero), false),
            _ => bail!("this test of the clip state machine is not supported"),
        };
        Ok(if negated == opposite { value } else { self.not(value) })
    }

    pub(super) fn copy(&mut self) {
        let mut value = self.second(Type::U32);
        let lanes = self.i.get(Field::Mask);
        if lanes != 15 {
            let (chosen, old) =
                (self.in_quad_lanes(lanes), self.read(self.i.get(Field::Dest), Type::U32));
            value = self.b.select(chosen, value, old);
        }
        self.result(value);
    }

    pub(super) fn choose(&mut self) {
        let ([a, b], condition) = (self.pair(), self.predicate(self.i.get(Field::Pred)));
        let value = self.b.select(condition, a, b);
        self.result(value);
    }

    /// How many bits P2R and R2P move, and the first of them.
    fn packed_bits(&self) -> (u32, u32) {
        (if self.i.is(Field::Mode) { 4 } else { PT }, 8 * self.i.get(Field::PartA))
    }

    fn packed_bit(&mut self, bit: u32) -> Value {
        if self.i.is(Field::Mode) { self.flag(FLAGS[bit as usize]) } else { self.predicate(bit) }
    }

    fn has_bit(&mut self, value: Value, bit: u32) -> Value {
        let masked = self.op(Op::BitwiseAnd, value, 1 << bit);
        self.test(Op::INotEqual, masked, 0)
    }

    /// Whether a bit of a mask is set; `None` if the mask is a constant without it.
    fn mask_bit(&mut self, mask: Value, bit: u32) -> Option<Value> {
        match self.b.constant_bits(mask) {
            Some(bits) => (bits >> bit & 1 != 0).then(|| self.b.bool(true)),
            None => Some(self.has_bit(mask, bit)),
        }
    }

    pub(super) fn pack_predicates(&mut self) {
        let ([mut value, mask], (count, first)) = (self.pair(), self.packed_bits());
        for bit in 0..count {
            let Some(moved) = self.mask_bit(mask, bit) else { continue };
            let truth = self.packed_bit(bit);
            let truth = self.count(truth);
            let inserted = self.with_field(value, truth, first + bit, 1);
            value = self.b.select(moved, inserted, value);
        }
        self.result(value);
    }

    pub(super) fn unpack_predicates(&mut self) {
        let ([value, mask], (count, first)) = (self.pair(), self.packed_bits());
        for bit in 0..count {
            let Some(moved) = self.mask_bit(mask, bit) else { continue };
            let (new, old) = (self.has_bit(value, first + bit), self.packed_bit(bit));
            let truth = self.b.select(moved, new, old);
            match self.i.is(Field::Mode) {
                true => self.set_flag(FLAGS[bit as usize], truth),
                false => self.set_predicate(bit, truth),
            }
        }
    }
}
