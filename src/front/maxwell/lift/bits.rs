//! Logic, shifts, bit fields and byte permutations.

use super::Lifter;
use crate::error::{Result, ensure};
use crate::front::common::arithmetic::masked_shift;
use crate::front::maxwell::isa::{Field, Opcode, PT};
use crate::ir::{Op, Type, Value};

impl Lifter<'_> {
    fn logic_result(&mut self, value: Value) {
        let predicate = self.i.get_or(Field::PredDest, PT);
        if predicate != PT {
            let truth = match self.i.get(Field::Test) {
                2 => self.test(Op::IEqual, value, 0),
                3 => self.test(Op::INotEqual, value, 0),
                constant => self.b.bool(constant == 1),
            };
            self.set_predicate(predicate, truth);
        }
        self.result(value);
    }

    pub(super) fn logic(&mut self) {
        let [a, b] = self.pair();
        let b = self.modify(Field::NegB, Op::Not, b);
        let ops = [Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor];
        let value = ops.get(self.i.get(Field::Mode) as usize).map_or(b, |&op| {
            let a = self.modify(Field::NegA, Op::Not, a);
            self.op(op, a, b)
        });
        self.logic_result(value);
    }

    pub(super) fn truth_table(&mut self) {
        let ([a, b], c) = (self.pair(), self.third(Type::U32));
        let value = self.expand(self.i.get(Field::Mask), &[a, b, c]);
        self.logic_result(value);
    }

    /// A function of `inputs` by its truth table, whose upper half is for the first input set.
    fn expand(&mut self, table: u32, inputs: &[Value]) -> Value {
        let Some((&first, rest)) = inputs.split_first() else {
            return self.b.u32(table.wrapping_neg());
        };
        let rows = 1 << rest.len();
        let all = (1 << rows) - 1;
        let (clear, set) = (table & all, table >> rows);
        let (op, inverted, other) = match (clear, set) {
            _ if clear == set => return self.expand(clear, rest),
            (0, _) if set == all => return first,
            (_, 0) if clear == all => return self.b.apply(Op::Not, [first]),
            (0, _) => (Op::BitwiseAnd, false, set),
            (_, 0) => (Op::BitwiseAnd, true, clear),
            _ if set == all => (Op::BitwiseOr, false, clear),
            _ if clear == all => (Op::BitwiseOr, true, set),
            _ if clear ^ set == all => (Op::BitwiseXor, false, clear),
            _ => {
                let (base, change) = (self.expand(clear, rest), self.expand(clear ^ set, rest));
                let change = self.op(Op::BitwiseAnd, first, change);
                return self.op(Op::BitwiseXor, base, change);
            }
        };
        let first = if inverted { self.b.apply(Op::Not, [first]) } else { first };
        let other = self.expand(other, rest);
        self.op(op, first, other)
    }

    /// A shift by any count: from the width on, all bits are gone.
    pub(super) fn clamped_shift(&mut self, op: Op, value: Value, count: Value) -> Value {
        let ty = self.b.ty(value);
        let last = ty.bits() - 1;
        if self.b.constant_bits(count).is_some_and(|count| count <= last.into()) {
            return self.b.apply(op, [value, count]);
        }
        let most = self.op(Op::UMin, count, last);
        let shifted = self.b.apply(op, [value, most]);
        if op == Op::ShiftRightArithmetic {
            return shifted;
        }
        let within = self.test(Op::ULessThanEqual, count, last);
        self.pick(ty, within, shifted, 0)
    }

    fn wrapped_or_clamped_shift(&mut self, op: Op, value: Value, count: Value) -> Value {
        match self.i.is(Field::Wrap) {
            true => masked_shift(&mut self.b, op, value, count),
            false => self.clamped_shift(op, value, count),
        }
    }

    pub(super) fn shift(&mut self) -> Result<()> {
        ensure!(!self.i.is(Field::Extended), "{}.X is not supported", self.i.mnemonic());
        let [value, count] = self.pair();
        let value = self.modify(Field::Reverse, Op::BitReverse, value);
        let op = match (self.i.opcode, self.i.is(Field::Signed)) {
            (Opcode::Shl, _) => Op::ShiftLeftLogical,
            (_, true) => Op::ShiftRightArithmetic,
            (_, false) => Op::ShiftRightLogical,
        };
        let value = self.wrapped_or_clamped_shift(op, value, count);
        self.result(value);
        Ok(())
    }

    pub(super) fn funnel_shift(&mut self) {
        const S64: u32 = 3;
        let ([low, mut count], high, size) =
            (self.pair(), self.third(Type::U32), self.i.get(Field::Size));
        let op = match self.i.opcode {
            Opcode::ShfLeft => Op::ShiftLeftLogical,
            _ if size == S64 => Op::ShiftRightArithmetic,
            _ => Op::ShiftRightLogical,
        };
        let whole = self.join(low, high, Type::U64);
        let shifted = if size == 0 {
            count = match self.i.is(Field::Wrap) {
                true => self.op(Op::BitwiseAnd, count, 31),
                false => self.op(Op::UMin, count, 32),
            };
            self.b.apply(op, [whole, count])
        } else {
            self.wrapped_or_clamped_shift(op, whole, count)
        };
        let upper = self.i.opcode == Opcode::ShfLeft || self.i.get(Field::Extended) & 1 != 0;
        let value = self.split(shifted)[usize::from(upper)];
        self.result(value);
    }

    /// The offset and width in the two low bytes of `packed`, cut off at the top bit, and the width
    /// as it was given.
    fn bit_range(&mut self, packed: Value) -> [Value; 3] {
        if let Some(bits) = self.b.constant_bits(packed) {
            let (offset, width) = ((bits as u32 & 255).min(32), bits as u32 >> 8 & 255);
            return [offset, width.min(32 - offset), width].map(|number| self.b.u32(number));
        }
        let [offset, width] = [0, 8].map(|at| self.field(packed, at, 8, false));
        let (offset, bits) = (self.op(Op::UMin, offset, 32), self.b.u32(32));
        let room = self.op(Op::ISub, bits, offset);
        [offset, self.op(Op::UMin, width, room), width]
    }

    pub(super) fn extract_bits(&mut self) {
        let [value, packed] = self.pair();
        let mut value = self.modify(Field::Reverse, Op::BitReverse, value);
        let [mut offset, mut width, given] = self.bit_range(packed);
        let op = if self.i.is(Field::Signed) { Op::BitFieldSExtract } else { Op::BitFieldUExtract };
        if self.i.is(Field::Signed) && self.b.constant_bits(width).is_none_or(|width| width == 0) {
            // A field that starts past the top is all copies of the sign.
            let least = self.op(Op::UMin, given, 1);
            (offset, width) = (self.op(Op::UMin, offset, 31), self.op(Op::UMax, width, least));
        }
        value = self.b.apply(op, [value, offset, width]);
        self.result(value);
    }

    pub(super) fn insert_bits(&mut self) {
        let ([insert, packed], base) = (self.pair(), self.third(Type::U32));
        let [offset, width, _] = self.bit_range(packed);
        let value = self.b.apply(Op::BitFieldInsert, [base, insert, offset, width]);
        self.result(value);
    }

    pub(super) fn count_bits(&mut self) {
        let value = self.second(Type::U32);
        let value = self.modify(Field::NegB, Op::Not, value);
        let op = match self.i.opcode {
            Opcode::Popc => Op::BitCount,
            _ if self.i.is(Field::Signed) => Op::FindSMsb,
            _ => Op::FindUMsb,
        };
        let mut found = self.b.apply(op, [value]);
        if self.i.is(Field::Reverse) {
            let (none, from_top) = (self.is_negative(found), self.op(Op::BitwiseXor, found, 31));
            found = self.b.select(none, found, from_top);
        }
        self.result(found);
    }

    pub(super) fn permute(&mut self) {
        /// For each mode but the first, the selectors that its four settings stand for.
        const MODES: [[u32; 4]; 6] = [
            [0x3210, 0x4321, 0x5432, 0x6543],
            [0x5670, 0x6701, 0x7012, 0x0123],
            [0x0000, 0x1111, 0x2222, 0x3333],
            [0x3210, 0x3211, 0x3222, 0x3333],
            [0x0000, 0x1110, 0x2210, 0x3210],
            [0x1010, 0x3232, 0x1010, 0x3232],
        ];
        let ([low, mut selectors], high) = (self.pair(), self.third(Type::U32));
        if let Some(mode) = self.i.get(Field::Mode).checked_sub(1) {
            let (settings, setting) = (MODES[mode as usize], self.field(selectors, 0, 2, false));
            selectors = self.b.u32(settings[0]);
            for (number, &bits) in (1..).zip(&settings[1..]) {
                let chosen = self.test(Op::IEqual, setting, number);
                selectors = self.pick(Type::U32, chosen, bits, selectors);
            }
        }
        let mut value = self.b.u32(0);
        for byte in 0..4 {
            let [index, upper, sign] = [(0, 2), (2, 1), (3, 1)]
                .map(|(at, width)| self.field(selectors, 4 * byte + at, width, false));
            let [upper, sign] = [upper, sign].map(|bit| self.test(Op::INotEqual, bit, 0));
            let (word, at) =
                (self.b.select(upper, high, low), self.shifted(Op::ShiftLeftLogical, index, 3));
            let plain = self.op(Op::ShiftRightLogical, word, at);
            let spread = self.field(plain, 7, 1, true);
            let chosen = self.b.select(sign, spread, plain);
            value = self.with_field(value, chosen, 8 * byte, 8);
        }
        self.result(value);
    }
}
