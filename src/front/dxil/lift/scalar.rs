//! LLVM's own arithmetic, comparisons, casts and aggregates.

use smallvec::SmallVec;

use super::super::llvm::{BinaryOp, CastOp, Kind, Predicate, TypeDef, TypeId, ValueId};
use super::{Lifted, Lifter};
use crate::error::{Result, bail, ensure};
use crate::front::common::arithmetic::{float_to_int, guarded_division, is_nonzero, masked_shift};
use crate::front::d3d::arithmetic::{float_to_half, half_to_float};
use crate::ir::{Op, Operand, Type, Value};

impl Lifter<'_, '_> {
    /// The width of a scalar as the source has it.
    fn width(&self, ty: TypeId) -> Result<u32> {
        let Some(bits) = self.source.types.bits(ty) else {
            bail!("arithmetic on {} is not supported", self.source.type_text(ty))
        };
        Ok(bits)
    }

    /// An operand that is a scalar, with its width in the source.
    fn number_operand(&mut self, id: ValueId) -> Result<(Value, u32)> {
        let value = self.value(id)?;
        Ok((value, self.width(self.source.values[id as usize].ty)?))
    }

    /// Clears the bits above those of an integer that is narrower than its type.
    fn wrapped(&mut self, value: Value, bits: u32) -> Value {
        let ty = self.b.ty(value);
        if bits == ty.bits() {
            return value;
        }
        let mask = self.b.constant(ty, (1 << bits) - 1);
        self.b.apply(Op::BitwiseAnd, [value, mask])
    }

    /// Fills the bits above those of an integer that is narrower than its type with its sign.
    fn sign_filled(&mut self, value: Value, bits: u32) -> Value {
        let spare = self.b.ty(value).bits() - bits;
        if spare == 0 {
            return value;
        }
        let spare = self.b.u32(spare);
        let top = self.b.apply(Op::ShiftLeftLogical, [value, spare]);
        self.b.apply(Op::ShiftRightArithmetic, [top, spare])
    }

    #[inline]
    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        id: TypeId,
        left: ValueId,
        right: ValueId,
    ) -> Result<Value> {
        use BinaryOp::*;
        let (bits, ty) = (self.width(id)?, self.ty(id)?);
        let operands = [self.typed(left, ty)?, self.typed(right, ty)?];
        let op = match (op, ty) {
            (Add, _) if ty.is_float() => Op::FAdd,
            (Sub, _) if ty.is_float() => {
                // LLVM 3.7 has no negation of its own.
                if self.b.constant_bits(operands[0]) == Some(1 << (ty.bits() - 1)) {
                    return Ok(self.b.apply(Op::FNegate, [operands[1]]));
                }
                Op::FSub
            }
            (Mul, _) if ty.is_float() => Op::FMul,
            (SDiv, _) if ty.is_float() => Op::FDiv,
            (SRem, _) if ty.is_float() => Op::FRem,
            _ if ty.is_float() => bail!("{} does not take floats", op.name()),
            (Xor, Type::BOOL) if self.b.constant_bits(operands[1]) == Some(1) => {
                return Ok(self.b.apply(Op::LogicalNot, [operands[0]]));
            }
            (And | Mul, Type::BOOL) => Op::LogicalAnd,
            (Or, Type::BOOL) => Op::LogicalOr,
            (Xor | Add | Sub, Type::BOOL) => Op::LogicalNotEqual,
            (_, Type::BOOL) => bail!("{} does not take booleans", op.name()),
            _ => return Ok(self.integer_binary(op, bits, operands)),
        };
        Ok(self.b.apply(op, operands))
    }

    fn integer_binary(
        &mut self,
        op: BinaryOp,
        bits: u32,
        [mut left, mut right]: [Value; 2],
    ) -> Value {
        use BinaryOp::*;
        if matches!(op, SDiv | SRem | AShr) {
            (left, right) = (self.sign_filled(left, bits), self.sign_filled(right, bits));
        }
        let b = &mut self.b;
        let result = match op {
            And => return b.apply(Op::BitwiseAnd, [left, right]),
            Or => return b.apply(Op::BitwiseOr, [left, right]),
            Xor => return b.apply(Op::BitwiseXor, [left, right]),
            Add => b.apply(Op::IAdd, [left, right]),
            Sub => b.apply(Op::ISub, [left, right]),
            Mul => b.apply(Op::IMul, [left, right]),
            UDiv => guarded_division(b, Op::UDiv, left, right),
            SDiv => guarded_division(b, Op::SDiv, left, right),
            URem => guarded_division(b, Op::UMod, left, right),
            SRem => guarded_division(b, Op::SRem, left, right),
            Shl => self.shift(Op::ShiftLeftLogical, left, right),
            LShr => self.shift(Op::ShiftRightLogical, left, right),
            AShr => self.shift(Op::ShiftRightArithmetic, left, right),
        };
        self.wrapped(result, bits)
    }

    /// DXC masks most counts itself, and those need no second mask.
    fn shift(&mut self, op: Op, value: Value, count: Value) -> Value {
        let b = &mut self.b;
        let width = u64::from(b.ty(value).bits());
        let is_mask = |arg| b.constant_bits(arg).is_some_and(|mask| mask < width);
        if b[count].op == Op::BitwiseAnd && b.args(count).any(is_mask) {
            return b.apply(op, [value, count]);
        }
        masked_shift(b, op, value, count)
    }

    pub(super) fn compare(
        &mut self,
        test: Predicate,
        left: ValueId,
        right: ValueId,
    ) -> Result<Value> {
        use Predicate::*;
        let (left, bits) = self.number_operand(left)?;
        let ty = self.b.ty(left);
        let mut operands = [left, self.typed(right, ty)?];
        ensure!(ty.is_float() == (test as u8 <= True as u8), "its operands have the wrong type");
        let op = match test {
            False | True => return Ok(self.b.bool(test == True)),
            Ord | Uno => {
                let nans = operands.map(|operand| self.b.op(Op::IsNan, Type::BOOL, [operand]));
                let either = self.b.apply(Op::LogicalOr, nans);
                return Ok(if test == Uno {
                    either
                } else {
                    self.b.apply(Op::LogicalNot, [either])
                });
            }
            Eq if ty == Type::BOOL => Op::LogicalEqual,
            Ne if ty == Type::BOOL => Op::LogicalNotEqual,
            Oeq => Op::FOrdEqual,
            Ogt => Op::FOrdGreaterThan,
            Oge => Op::FOrdGreaterThanEqual,
            Olt => Op::FOrdLessThan,
            Ole => Op::FOrdLessThanEqual,
            One => Op::FOrdNotEqual,
            FUeq => Op::FUnordEqual,
            FUgt => Op::FUnordGreaterThan,
            FUge => Op::FUnordGreaterThanEqual,
            FUlt => Op::FUnordLessThan,
            FUle => Op::FUnordLessThanEqual,
            FUne => Op::FUnordNotEqual,
            Eq => Op::IEqual,
            Ne => Op::INotEqual,
            Ugt => Op::UGreaterThan,
            Uge => Op::UGreaterThanEqual,
            Ult => Op::ULessThan,
            Ule => Op::ULessThanEqual,
            Sgt => Op::SGreaterThan,
            Sge => Op::SGreaterThanEqual,
            Slt => Op::SLessThan,
            Sle => Op::SLessThanEqual,
        };
        for operand in &mut operands {
            if ty == Type::BOOL && !matches!(test, Eq | Ne) {
                *operand = self.convert(*operand, Type::U32)?;
            }
            if matches!(test, Sgt | Sge | Slt | Sle) {
                *operand = self.sign_filled(*operand, bits);
            }
        }
        Ok(self.b.op(op, Type::BOOL, operands))
    }

    pub(super) fn cast(&mut self, op: CastOp, id: ValueId, to_id: TypeId) -> Result<Value> {
        use CastOp::*;
        let ((value, from_bits), to_bits) = (self.number_operand(id)?, self.width(to_id)?);
        let (from, to) = (self.b.ty(value), self.ty(to_id)?);
        Ok(match (op, from.is_float(), to.is_float()) {
            (Bitcast, ..) if from_bits == to_bits => self.reinterpret(value, to)?,
            (FpTrunc | FpExt, true, true) => self.convert(value, to)?,
            (ZExt | SExt | UiToFp | SiToFp, ..) if from == Type::BOOL && to != Type::BOOL => {
                let one = match (op, to.is_float()) {
                    (UiToFp, true) => self.b.float(to, 1.0),
                    (SiToFp, true) => self.b.float(to, -1.0),
                    (SExt, false) => self.b.constant(to, u64::MAX >> (64 - to_bits)),
                    (ZExt, false) => self.b.constant(to, 1),
                    _ => bail!("{} cannot convert between these types", op.name()),
                };
                let zero = self.b.constant(to, 0);
                self.b.select(value, one, zero)
            }
            (Trunc, false, false) if to == Type::BOOL && from != Type::BOOL => {
                let low = self.wrapped(value, 1);
                is_nonzero(&mut self.b, low)
            }
            (Trunc, false, false) if to_bits < from_bits => {
                let narrow = self.convert(value, to)?;
                self.wrapped(narrow, to_bits)
            }
            (ZExt, false, false) if to_bits > from_bits => self.convert(value, to)?,
            (SExt, false, false) if to_bits > from_bits => {
                let signed = self.sign_filled(value, from_bits);
                let wide = if from == to { signed } else { self.b.op(Op::SConvert, to, [signed]) };
                self.wrapped(wide, to_bits)
            }
            (UiToFp, false, true) => self.b.op(Op::ConvertUToF, to, [value]),
            (SiToFp, false, true) => {
                let signed = self.sign_filled(value, from_bits);
                self.b.op(Op::ConvertSToF, to, [signed])
            }
            (FpToUi | FpToSi, true, false) if to != Type::BOOL => {
                let whole = float_to_int(&mut self.b, value, to, op == FpToSi);
                self.wrapped(whole, to_bits)
            }
            _ => bail!("{} cannot convert between these types", op.name()),
        })
    }

    /// The same bits as a type that is as wide in the source. There a `half` of minimum precision
    /// has 16.
    pub(super) fn reinterpret(&mut self, value: Value, to: Type) -> Result<Value> {
        Ok(match (self.b.ty(value), to) {
            (Type::F32, Type::U16) if !self.native_16 => {
                let bits = float_to_half(&mut self.b, value);
                self.b.op(Op::UConvert, to, [bits])
            }
            (Type::U16, Type::F32) if !self.native_16 => {
                let bits = self.b.op(Op::UConvert, Type::U32, [value]);
                half_to_float(&mut self.b, bits)
            }
            (from, _) if from.bits() == to.bits() => self.convert(value, to)?,
            _ => bail!("a value does not have the width that is needed"),
        })
    }

    #[inline]
    pub(super) fn extract_value(
        &mut self,
        whole: ValueId,
        path: &[u32],
        id: TypeId,
    ) -> Result<Lifted> {
        let ty = self.ty(id)?;
        let part = match (self.lifted(whole)?, path) {
            (Lifted::Row(row), &[index]) => self.row_member(row, index, ty)?,
            (Lifted::Texel(texel), &[index @ ..4])
                if (index as usize) < self.b.ty(texel.value).components() =>
            {
                self.b.extract(texel.value, index)
            }
            // A comparison gives one component.
            (Lifted::Texel(texel), [..4]) if self.b.ty(texel.value).is_scalar() => texel.value,
            (Lifted::Texel(texel), [4]) if let Some(status) = texel.status => status,
            (Lifted::Parts(parts), &[index]) if index < parts.len => {
                self.parts[(parts.start + index) as usize]
            }
            (Lifted::Value(value), _) => {
                ensure!(self.part_type(whole, path)? == ty, "it does not give that type");
                path.iter().fold(value, |value, &index| self.b.extract(value, index))
            }
            _ => bail!("its operand has no such member"),
        };
        self.convert(part, ty).map(Into::into)
    }

    /// The type at the end of a path into a struct or array.
    fn part_type(&mut self, whole: ValueId, path: &[u32]) -> Result<Type> {
        let types = &self.source.types;
        let step = |ty: TypeId, &index: &u32| {
            let inside = index < types.length(ty)? && !matches!(types[ty], TypeDef::Vector { .. });
            types.part(ty, index.into()).filter(|_| inside)
        };
        match path.iter().try_fold(self.source.values[whole as usize].ty, step) {
            Some(ty) => self.ty(ty),
            None => bail!("its operand has no such member"),
        }
    }

    /// What takes vectors and aggregates apart or puts them together. Only payloads, attributes and
    /// the functions of a library have any.
    pub(super) fn rearrange(&mut self, kind: Kind, operands: &[u32], id: TypeId) -> Result<Value> {
        let (ty, whole) = (self.ty(id)?, self.value(operands[0])?);
        let vector = self.b.ty(whole);
        let is_vector = vector.scalar().is_some() && vector.component() == ty.component();
        let inside = |index: &u64| *index < vector.components() as u64;
        Ok(match (kind, operands) {
            (Kind::InsertValue, &[aggregate, part, ref path @ ..]) if vector == ty => {
                let part_type = self.part_type(aggregate, path)?;
                let mut all: SmallVec<[Operand; 4]> = path.iter().map(|&it| it.into()).collect();
                all.insert_many(0, [self.typed(part, part_type)?.into(), whole.into()]);
                self.b.inst(Op::CompositeInsert, ty, &all)
            }
            (Kind::ExtractElement, &[_, index]) if is_vector => {
                match self.source.number(index).filter(inside) {
                    _ if vector.is_scalar() => whole,
                    Some(index) => self.b.extract(whole, index as u32),
                    None => {
                        let index = self.index(index)?;
                        self.b.op(Op::VectorExtractDynamic, ty, [whole, index])
                    }
                }
            }
            (Kind::InsertElement, &[_, part, index]) if is_vector && vector == ty => {
                let part = self.typed(part, ty.component())?;
                match self.source.number(index).filter(inside) {
                    _ if vector.is_scalar() => part,
                    Some(index) => self.b.inst(
                        Op::CompositeInsert,
                        ty,
                        &[part.into(), whole.into(), (index as u32).into()],
                    ),
                    None => {
                        let index = self.index(index)?;
                        self.b.op(Op::VectorInsertDynamic, ty, [whole, part, index])
                    }
                }
            }
            (Kind::Shuffle, &[_, second, mask]) if is_vector => {
                let (halves, count) =
                    ([whole, self.typed(second, vector)?], vector.components() as u64);
                let parts = (0..ty.components()).map(|at| match self.source.member(mask, at) {
                    Some(index) if index < 2 * count => {
                        self.b.extract(halves[(index / count) as usize], (index % count) as u32)
                    }
                    _ => self.b.undef(ty.component()),
                });
                let parts: SmallVec<[Value; 4]> = parts.collect();
                self.b.vector(&parts)
            }
            _ => bail!("its operands have the wrong type"),
        })
    }
}
