//! The video instructions, which work on bytes and halves of registers without overflow.

use super::Lifter;
use super::convert::Integer;
use super::integer::{FIRST_NEGATED, PLUS_ONE, SECOND_NEGATED};
use crate::front::maxwell::isa::{Field, Opcode};
use crate::ir::{Op, Type, Value};

/// The place and width of what each value of `Field::Merge` below 4 replaces.
const MERGES: [(u32, u32); 4] = [(16, 16), (0, 16), (0, 8), (16, 8)];

impl Lifter<'_> {
    /// A byte, a half or the whole of a word, as 64 bits.
    fn video_part(&mut self, word: Value, part: u32, signed: bool) -> Value {
        let (at, width) = match part {
            0..4 => (8 * part, 8),
            4 | 5 => (16 * (part - 4), 16),
            _ => (0, 32),
        };
        let value = self.field(word, at, width, signed);
        self.resize(value, Type::U64, signed)
    }

    fn video_sum(&mut self, a: Value, b: Value) -> Value {
        match self.i.get(Field::Negate) {
            FIRST_NEGATED => self.op(Op::ISub, b, a),
            SECOND_NEGATED => self.op(Op::ISub, a, b),
            negate => {
                let sum = self.op(Op::IAdd, a, b);
                if negate == PLUS_ONE { self.op(Op::IAdd, sum, 1) } else { sum }
            }
        }
    }

    fn difference(&mut self, a: Value, b: Value) -> Value {
        let difference = self.op(Op::ISub, a, b);
        self.b.apply(Op::SAbs, [difference])
    }

    fn video_saturated(&mut self, value: Value, to: Integer) -> Value {
        if !self.i.is(Field::Saturate) {
            return value;
        }
        let (ty, (least, most)) = (self.b.ty(value), to.range());
        let [least, most] = [least, most].map(|bound| self.b.constant(ty, bound as u64));
        self.b.apply(Op::SClamp, [value, least, most])
    }

    pub(super) fn video(&mut self) {
        let (signs, (source_b, part_b)) = (self.i.get(Field::Signed), self.i.video_b());
        let (a, b) = (self.a(Type::U32), self.source(source_b, Type::U32));
        let a = self.video_part(a, self.i.get(Field::PartA), signs & 1 != 0);
        let b = self.video_part(b, part_b, signs & 2 != 0);
        if self.i.opcode == Opcode::Vsetp {
            let truth = self.compare(self.i.get(Field::Test), true, a, b);
            return self.set(truth);
        }
        let signed = match self.i.opcode {
            Opcode::Vmad => {
                signs != 0 || matches!(self.i.get(Field::Negate), FIRST_NEGATED | SECOND_NEGATED)
            }
            _ => self.i.is(Field::Size),
        };
        let c = self.third(Type::U32);
        let wide_c = self.resize(c, Type::U64, signed);
        let value = self.video_operation(a, b, wide_c, signed);
        let then = self.i.get_or(Field::Merge, 7) as usize;
        let bits = MERGES.get(then).map_or(32, |merge| merge.1);
        let mut value = self.video_saturated(value, Integer { bits, signed });
        if let 4..7 = then {
            value = self.op([Op::IAdd, Op::SMin, Op::SMax][then - 4], value, wide_c);
        }
        value = self.resize(value, Type::U32, false);
        if let Some(&(at, width)) = MERGES.get(then) {
            value = self.with_field(c, value, at, width);
        }
        self.result(value);
    }

    fn video_operation(&mut self, a: Value, b: Value, c: Value, signed: bool) -> Value {
        match self.i.opcode {
            Opcode::Vadd => self.video_sum(a, b),
            Opcode::Vabsdiff => self.difference(a, b),
            Opcode::Vmnmx => {
                self.op(if self.i.is(Field::Mode) { Op::SMax } else { Op::SMin }, a, b)
            }
            Opcode::Vmad => {
                let product = self.op(Op::IMul, a, b);
                let sum = self.video_sum(product, c);
                let op = if signed { Op::ShiftRightArithmetic } else { Op::ShiftRightLogical };
                self.shifted(op, sum, [0, 7, 15][self.i.get(Field::Scale) as usize])
            }
            Opcode::Vset => {
                let truth = self.compare(self.i.get(Field::Test), true, a, b);
                self.pick(Type::U64, truth, 1, 0)
            }
            opcode => {
                let count = match self.i.is(Field::Wrap) {
                    true => self.op(Op::BitwiseAnd, b, 31),
                    false => self.op(Op::UMin, b, 32),
                };
                let left = opcode == Opcode::Vshl;
                self.op(
                    if left { Op::ShiftLeftLogical } else { Op::ShiftRightArithmetic },
                    a,
                    count,
                )
            }
        }
    }

    pub(super) fn byte_differences(&mut self) {
        // The bytes that each swizzle takes from the pair of A and B, highest first.
        const FROM_A: [u32; 14] = [
            0x0000, 0x1111, 0x2222, 0x3333, 0x3210, 0x4321, 0x5432, 0x6543, 0x3201, 0x3012, 0x0213,
            0x3120, 0x1230, 0x2310,
        ];
        const FROM_B: [u32; 11] = [
            0x4444, 0x5555, 0x6666, 0x7777, 0x7654, 0x6543, 0x5432, 0x4321, 0x4567, 0x6745, 0x5476,
        ];
        let (words, mut value) = (self.pair(), self.third(Type::U32));
        let swizzles =
            [FROM_A[self.i.get(Field::PartA) as usize], FROM_B[self.i.get(Field::PartB) as usize]];
        let (lanes, signs) =
            (self.i.get(Field::Source) | self.i.get(Field::Mask) << 2, self.i.get(Field::Signed));
        for lane in (0..4).filter(|lane| lanes >> lane & 1 != 0) {
            let [a, b] = [0, 1].map(|operand| {
                let byte = swizzles[operand] >> (4 * lane) & 7;
                self.field(words[byte as usize / 4], 8 * (byte % 4), 8, signs >> operand & 1 != 0)
            });
            let difference = self.difference(a, b);
            let difference = self
                .video_saturated(difference, Integer { bits: 8, signed: self.i.is(Field::Size) });
            value = match self.i.is(Field::Merge) {
                true => self.op(Op::IAdd, value, difference),
                false => self.with_field(value, difference, 8 * lane, 8),
            };
        }
        self.result(value);
    }
}
