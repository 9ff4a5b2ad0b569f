//! Conversions between the integer and float types.

use super::Lifter;
use crate::error::{Result, ensure};
use crate::front::common::arithmetic::float_to_int;
use crate::front::maxwell::isa::{Field, Source};
use crate::ir::{Op, Type, Value};

const ROUNDINGS: [Op; 4] = [Op::RoundEven, Op::Floor, Op::Ceil, Op::Trunc];

/// An integer format.
#[derive(Clone, Copy)]
pub struct Integer {
    pub bits: u32,
    pub signed: bool,
}

impl Integer {
    fn of(format: u32) -> Self {
        Self { bits: 8 << (format & 3), signed: format & 4 != 0 }
    }

    pub fn range(self) -> (i64, i64) {
        let magnitude = self.bits - u32::from(self.signed);
        (if self.signed { -1 << magnitude } else { 0 }, (1 << magnitude) - 1)
    }
}

fn float_type(format: u32) -> Type {
    [Type::F16, Type::F32, Type::F64][format as usize - 1]
}

impl Lifter<'_> {
    /// A half comes as a float, which holds it exactly.
    fn float_source(&mut self) -> Value {
        let value = match (float_type(self.i.get(Field::Source)), self.i.source_b()) {
            (Type::F16, Source::Immediate(bits)) => {
                self.b.f32(half::f16::from_bits((bits >> 12) as u16).to_f32())
            }
            (Type::F16, _) => {
                let word = self.second(Type::U32);
                let pair = self.b.op(Op::UnpackHalf2x16, Type::F32.vector(2), [word]);
                self.b.extract(pair, self.i.get(Field::PartB))
            }
            (ty, _) => self.second(ty),
        };
        self.modified(value, Field::AbsB, Field::NegB)
    }

    pub(super) fn pack_halves(&mut self, low: Value, high: Value) -> Value {
        let pair = self.b.vector(&[low, high]);
        self.b.op(Op::PackHalf2x16, Type::U32, [pair])
    }

    /// Writes a float as the destination's format.
    fn converted_result(&mut self, mut value: Value, mode: u32) {
        let (from, to) = (self.b.ty(value), float_type(self.i.get(Field::Size)));
        value = self.saturated(value);
        if to.bits() < from.bits() && (mode != 0 || to == Type::F32) {
            value = self.narrow(value, None, to, mode);
        }
        if to == Type::F16 {
            let (low, zero) = (self.as_float(value, Type::F32), self.b.f32(0.0));
            value = self.pack_halves(low, zero);
        } else {
            value = self.as_float(value, to);
        }
        self.result(value);
    }

    pub(super) fn float_to_float(&mut self) {
        let (mut value, round) = (self.float_source(), self.i.get(Field::Round));
        if self.i.get(Field::Size) != self.i.get(Field::Source) {
            return self.converted_result(value, round & 3);
        }
        if let Some(rounding) = round.checked_sub(4) {
            value = self.b.apply(ROUNDINGS[rounding as usize], [value]);
        }
        self.converted_result(value, 0);
    }

    fn clamp_to(&mut self, value: Value, from_signed: bool, to: Integer) -> Value {
        let ((least, most), (own_least, own_most)) =
            (to.range(), Integer { bits: 32, signed: from_signed }.range());
        let value = if least > own_least { self.op(Op::SMax, value, least as u32) } else { value };
        let min = if from_signed { Op::SMin } else { Op::UMin };
        if most < own_most { self.op(min, value, most as u32) } else { value }
    }

    pub(super) fn float_to_integer(&mut self) {
        let (mut value, to) = (self.float_source(), Integer::of(self.i.get(Field::Size)));
        let rounding = ROUNDINGS[self.i.get(Field::Round) as usize];
        if rounding != Op::Trunc {
            value = self.b.apply(rounding, [value]);
        }
        let ty = if to.bits == 64 { Type::U64 } else { Type::U32 };
        let mut integer = float_to_int(&mut self.b, value, ty, to.signed);
        if to.bits < 32 {
            integer = self.clamp_to(integer, to.signed, to);
        }
        if to.bits == 64 || self.b.ty(value) == Type::F64 {
            // With 64 bits on either side, a NaN gives the top bit alone.
            let (is_nan, top) = (
                self.b.op(Op::IsNan, Type::BOOL, [value]),
                self.b.constant(ty, 1 << (to.bits - 1)),
            );
            integer = self.b.select(is_nan, top, integer);
        }
        self.result(integer);
    }

    /// The selected part of operand B, extended to 32 bits unless it has 64.
    fn integer_source(&mut self, from: Integer) -> Value {
        if from.bits == 64 {
            return self.second(Type::U64);
        }
        let (word, at) = (self.second(Type::U32), 8 * self.i.get(Field::PartB));
        self.field(word, at & !(from.bits - 1), from.bits, from.signed)
    }

    pub(super) fn integer_to_float(&mut self) {
        let (from, mut mode) = (Integer::of(self.i.get(Field::Source)), self.i.get(Field::Round));
        if from.bits == 64 && mode != 0 {
            self.assume_nearest();
            mode = 0;
        }
        let wide = mode != 0 && from.bits == 32 || float_type(self.i.get(Field::Size)) == Type::F64;
        let mut value = self.integer_source(from);
        if from.signed && (self.i.is(Field::AbsB) || self.i.is(Field::NegB)) {
            // Both act on the integer, so the least one stays as it is.
            value = self.modify(Field::AbsB, Op::SAbs, value);
            value = self.modify(Field::NegB, Op::SNegate, value);
            if from.bits < 32 {
                value = self.field(value, 0, from.bits, true);
            }
        }
        let op = if from.signed { Op::ConvertSToF } else { Op::ConvertUToF };
        value = self.b.op(op, if wide { Type::F64 } else { Type::F32 }, [value]);
        if !from.signed && self.i.is(Field::NegB) {
            // Integers have no negative zero, which a negation would give.
            let ty = self.b.ty(value);
            let zero = self.b.constant(ty, 0);
            value = self.op(Op::FSub, zero, value);
        }
        self.converted_result(value, mode);
    }

    pub(super) fn integer_to_integer(&mut self) -> Result<()> {
        let [from, to] = [Field::Source, Field::Size].map(|field| Integer::of(self.i.get(field)));
        ensure!(from.bits < 64 && to.bits < 64, "I2I has no 64-bit formats");
        let mut value = self.integer_source(from);
        if from.signed {
            value = self.modify(Field::AbsB, Op::SAbs, value);
        }
        value = self.modify(Field::NegB, Op::SNegate, value);
        value = match self.i.is(Field::Saturate) {
            true => {
                let signed = self.i.is(Field::NegB) || from.signed && !self.i.is(Field::AbsB);
                self.clamp_to(value, signed, to)
            }
            false => self.field(value, 0, to.bits, false),
        };
        self.result(value);
        Ok(())
    }
}
