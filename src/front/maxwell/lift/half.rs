//! Arithmetic on pairs of halves.

use super::Lifter;
use super::float::Terms;
use crate::front::maxwell::isa::{Field, Opcode, Source};
use crate::ir::{Op, Type, Value};

const PAIR: Type = Type::F16.vector(2);
/// The swizzle that takes an operand as one float, and the merge that gives one.
const AS_FLOAT: u32 = 1;

impl Lifter<'_> {
    fn swizzle(&self, source: Source, part: Field) -> u32 {
        if matches!(source, Source::Constant { .. }) { AS_FLOAT } else { self.i.get(part) }
    }

    /// The low and high lanes of each operand, all as floats if one of them is a float.
    fn half_operands(&mut self) -> [[Value; 2]; 3] {
        let operands = [
            (Source::Register(self.i.base()), Field::PartA, Field::AbsA, Field::NegA),
            (self.i.source_b(), Field::PartB, Field::AbsB, Field::NegB),
            (self.i.source_c(), Field::PartC, Field::None, Field::NegC),
        ];
        let widens = operands.iter().any(|operand| self.swizzle(operand.0, operand.1) == AS_FLOAT);
        let ty = if widens { Type::F32 } else { Type::F16 };
        operands.map(|(source, part, abs, neg)| {
            let lanes = match self.swizzle(source, part) {
                _ if part == Field::PartC && self.i.opcode != Opcode::Hfma2 => {
                    [self.b.undef(ty); 2]
                }
                AS_FLOAT => [self.source(source, Type::F32); 2],
                swizzle => {
                    let word = self.source(source, Type::U32);
                    let pair = self.b.bitcast(word, PAIR);
                    let lanes = if swizzle == 0 { [0, 1] } else { [swizzle - 2; 2] };
                    lanes.map(|lane| {
                        let half = self.b.extract(pair, lane);
                        self.as_float(half, ty)
                    })
                }
            };
            lanes.map(|lane| self.modified(lane, abs, neg))
        })
    }

    pub(super) fn as_float(&mut self, value: Value, ty: Type) -> Value {
        if self.b.ty(value) == ty { value } else { self.b.op(Op::FConvert, ty, [value]) }
    }

    pub(super) fn half_arithmetic(&mut self) {
        let [a, b, c] = self.half_operands();
        let mut lanes = [0, 1].map(|lane| {
            let value = self.evaluate(match self.i.opcode {
                Opcode::Hadd2 => Terms::Sum(a[lane], b[lane]),
                Opcode::Hmul2 => Terms::Product(a[lane], b[lane]),
                _ => Terms::Fused(a[lane], b[lane], c[lane]),
            });
            let value = self.saturated(value);
            self.as_float(value, Type::F16)
        });
        let merge = self.i.get(Field::Merge);
        if merge == AS_FLOAT {
            let value = self.as_float(lanes[0], Type::F32);
            return self.result(value);
        } else if merge != 0 {
            let (old, kept) = (self.read(self.i.get(Field::Dest), Type::U32), 3 - merge);
            let old = self.b.bitcast(old, PAIR);
            lanes[kept as usize] = self.b.extract(old, kept);
        }
        let value = self.join(lanes[0], lanes[1], Type::U32);
        self.result(value);
    }

    pub(super) fn half_set(&mut self) {
        let [a, b, _] = self.half_operands();
        let [mut low, mut high] = [0, 1].map(|lane| {
            let truth = self.float_compare(a[lane], b[lane]);
            self.combine(truth)
        });
        if self.i.has(Field::Dest) {
            let on = if self.i.is(Field::AsFloat) {
                u32::from(half::f16::ONE.to_bits())
            } else {
                0xffff
            };
            let (low, high) =
                (self.pick(Type::U32, low, on, 0), self.pick(Type::U32, high, on << 16, 0));
            let value = self.op(Op::BitwiseOr, low, high);
            return self.result(value);
        }
        if self.i.is(Field::Merge) {
            low = self.and(low, high);
            high = self.not(low);
        }
        self.set_predicate(self.i.get(Field::PredDest), low);
        self.set_predicate(self.i.get(Field::PredDest2), high);
    }
}
