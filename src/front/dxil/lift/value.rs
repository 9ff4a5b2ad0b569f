//! Types, constants and operands. Whatever is fetched here is checked, so the rest may trust it.

use smallvec::SmallVec;

use super::super::llvm::{self, Run, TypeId, ValueId, ValueKind};
use super::{Lifted, Lifter};
use crate::error::{Result, bail, ensure, error};
use crate::front::common::arithmetic::is_nonzero;
use crate::ir::{Op, Type, TypeDef, Value};

/// How many casts and address computations a constant may be made of.
const MAX_EXPRESSION_DEPTH: u32 = 8;

/// Types.
impl Lifter<'_, '_> {
    #[inline]
    pub(super) fn ty(&mut self, id: TypeId) -> Result<Type> {
        self.types[id as usize].map_or_else(|| self.new_type(id), Ok)
    }

    #[inline(never)]
    fn new_type(&mut self, id: TypeId) -> Result<Type> {
        use llvm::TypeDef::{Array, Float, Int, Struct, Vector, Void};
        let source = self.source;
        let ty = match source.types[id] {
            Void => Type::VOID,
            Int(1) => Type::BOOL,
            Int(16) => Type::U16,
            Int(..=32) => Type::U32,
            Int(_) => Type::U64,
            Float(16) if self.native_16 => Type::F16,
            Float(..=32) => Type::F32,
            Float(_) => Type::F64,
            Vector { element, length: length @ 1..=4 } if source.types.bits(element).is_some() => {
                self.ty(element)?.vector(length as usize)
            }
            Array { element, length: length @ 1.. } => {
                let element = self.stored_type(element)?;
                self.b.array_type(element, length)
            }
            Struct { members, .. } if !source.is_handle(id) => {
                let members = source.types.list(members).iter();
                let members =
                    members.map(|&member| self.stored_type(member)).collect::<Result<_>>()?;
                // The type of a buffer's block has a stride, so it is never this one.
                self.b.types.intern(TypeDef::Struct(members))
            }
            _ => bail!("a value of type {} is not supported here", source.type_text(id)),
        };
        self.types[id as usize] = Some(ty);
        Ok(ty)
    }

    /// The type of something that a variable can hold.
    pub(super) fn stored_type(&mut self, id: TypeId) -> Result<Type> {
        let ty = self.ty(id)?;
        ensure!(ty != Type::VOID, "nothing can hold a void");
        Ok(ty)
    }

    /// The source's type of what the current instruction gives, or of that struct's first member.
    pub(super) fn overload_id(&self) -> TypeId {
        let ty = self.instruction.map_or(0, |instruction| instruction.ty);
        self.source.types.part(ty, 0).unwrap_or(ty)
    }

    /// The scalar type that the current operation gives, alone or in a struct.
    pub(super) fn overload(&mut self) -> Result<Type> {
        let ty = self.ty(self.overload_id())?;
        ensure!(ty.is_scalar(), "its result is not a number");
        Ok(ty)
    }
}

/// Values.
impl Lifter<'_, '_> {
    #[inline]
    pub(super) fn lifted(&mut self, id: ValueId) -> Result<Lifted> {
        match self.values.get(id as usize) {
            None | Some((Lifted::Nothing, _)) => self.constant(id, MAX_EXPRESSION_DEPTH),
            Some(&(lifted, home)) => {
                let block = self.frame.block;
                let reaches = home.is_none_or(|it| it == block || self.cfg.dominates(it, block));
                ensure!(reaches, "an operand is not defined on every path to it");
                Ok(lifted)
            }
        }
    }

    #[inline(always)]
    pub(super) fn value(&mut self, id: ValueId) -> Result<Value> {
        match self.values.get(id as usize) {
            Some(&(Lifted::Value(value), home)) if home.is_none_or(|it| it == self.frame.block) => {
                Ok(value)
            }
            _ => self.distant_value(id),
        }
    }

    /// An operand that is of another block, or is yet to be made.
    #[inline(never)]
    fn distant_value(&mut self, id: ValueId) -> Result<Value> {
        match self.lifted(id)? {
            Lifted::Value(value) => Ok(value),
            Lifted::Parts(parts) => {
                let ty = self.ty(self.source.values[id as usize].ty)?;
                let parts: SmallVec<[Value; 4]> = self.parts[parts.range()].into();
                let fits = |(&part, index)| self.b.types.part(ty, index) == Some(self.b.ty(part));
                let count = self.source.types.length(self.source.values[id as usize].ty);
                let whole = count == Some(parts.len() as u32) && parts.iter().zip(0..).all(fits);
                ensure!(whole, "the result of an operation is used other than by extractvalue");
                Ok(self.b.op_n(Op::CompositeConstruct, ty, &parts))
            }
            Lifted::Texel(_) | Lifted::Row(_) => {
                bail!("what was read from a resource is used other than by extractvalue")
            }
            _ => bail!("a pointer or handle is used as a value"),
        }
    }

    #[inline]
    pub(super) fn typed(&mut self, id: ValueId, ty: Type) -> Result<Value> {
        let value = self.value(id)?;
        ensure!(self.b.ty(value) == ty, "an operand has the wrong type");
        Ok(value)
    }

    /// A pointer is made anew for each use, since it may take an instruction.
    fn constant(&mut self, id: ValueId, depth: u32) -> Result<Lifted> {
        let source = self.source;
        let Some(llvm::Value { ty, kind }) = source.value(id) else {
            bail!("an operand's index is out of range")
        };
        let Some(depth) = depth.checked_sub(1) else { bail!("a constant is nested too deeply") };
        match kind {
            ValueKind::Global(index) => self.global(index),
            ValueKind::Gep { operands, .. } => {
                let (base, indexes) = source.operands(operands).split_at(1);
                let numbers = indexes.iter().all(|&index| source.number(index).is_some());
                ensure!(numbers, "a constant address has an index that is not a number");
                let lifted = self.constant(base[0], depth)?;
                self.gep(lifted, base[0], indexes)
            }
            ValueKind::Cast(_, base) if source.types.pointee(ty).is_ok() => {
                let lifted = self.constant(base, depth)?;
                self.cast_pointer(lifted, base, ty)
            }
            _ => {
                let value = self.plain_constant(id, ty)?;
                Ok(value.into())
            }
        }
    }

    /// A constant without addresses. Its parts have shallower types, which bounds the recursion.
    pub(super) fn plain_constant(&mut self, id: ValueId, expected: TypeId) -> Result<Value> {
        let source = self.source;
        let found = source.value(id).filter(|value| value.ty == expected);
        let Some(llvm::Value { kind, .. }) = found else { bail!("a constant has the wrong type") };
        if let (Lifted::Value(known), None) = self.values[id as usize] {
            return Ok(known);
        }
        let part = |index| source.types.part(expected, index).unwrap_or(expected);
        let value = match kind {
            ValueKind::Number(bits) => self.number(expected, bits)?,
            ValueKind::Undef => {
                let ty = self.stored_type(expected)?;
                self.b.undef(ty)
            }
            ValueKind::Null => {
                let ty = self.stored_type(expected)?;
                self.null(ty)
            }
            ValueKind::Aggregate(parts) => {
                let parts = source.operands(parts).iter().zip(0..);
                let parts = parts.map(|(&id, index)| self.plain_constant(id, part(index)));
                let parts = parts.collect::<Result<Vec<_>>>()?;
                self.composite(expected, parts)?
            }
            ValueKind::Data(parts) => {
                let parts = source.data[parts.range()].iter().zip(0..);
                let parts = parts.map(|(&bits, index)| self.number(part(index), bits));
                let parts = parts.collect::<Result<Vec<_>>>()?;
                self.composite(expected, parts)?
            }
            ValueKind::Argument | ValueKind::Instruction(_) => {
                bail!("an operand is used before it is defined")
            }
            _ => bail!("an operand is a constant expression that DXIL does not allow"),
        };
        self.values[id as usize] = (value.into(), None);
        Ok(value)
    }

    pub(super) fn null(&mut self, ty: Type) -> Value {
        match ty.is_scalar() {
            true => self.b.constant(ty, 0),
            false => self.b.add(Op::ConstantNull, ty, &[], crate::ir::Origin::NONE),
        }
    }

    fn composite(&mut self, id: TypeId, mut parts: Vec<Value>) -> Result<Value> {
        let ty = self.ty(id)?;
        for part in &mut parts {
            if self.b[*part].op == Op::Undef {
                *part = self.null(self.b.ty(*part));
            }
        }
        Ok(if ty.is_scalar() { parts[0] } else { self.b.constant_composite(ty, &parts) })
    }

    fn number(&mut self, id: TypeId, bits: u64) -> Result<Value> {
        let ty = self.ty(id)?;
        Ok(match self.source.types[id] {
            llvm::TypeDef::Float(16) if !self.native_16 => {
                self.b.f32(half::f16::from_bits(bits as u16).to_f32())
            }
            llvm::TypeDef::Int(_) | llvm::TypeDef::Float(_) => self.b.constant(ty, bits),
            _ => bail!("a constant has the wrong type"),
        })
    }

    pub(super) fn members(&mut self, members: &[Value]) -> Lifted {
        let parts = Run { start: self.parts.len() as u32, len: members.len() as u32 };
        self.parts.extend_from_slice(members);
        Lifted::Parts(parts)
    }

    /// A scalar as another type: the same bits where the widths agree, and else the same number.
    /// An integer is extended by its sign if either type has one.
    #[inline]
    pub(super) fn convert(&mut self, value: Value, to: Type) -> Result<Value> {
        if self.b.ty(value) == to { Ok(value) } else { self.change_type(value, to) }
    }

    #[inline(never)]
    fn change_type(&mut self, value: Value, to: Type) -> Result<Value> {
        let (from, b) = (self.b.ty(value), &mut self.b);
        ensure!(
            from.is_scalar() && to.is_scalar(),
            "a value does not have the type that is needed"
        );
        let signed = [from, to].iter().any(|ty| ty.scalar().is_some_and(|it| it.is_signed()));
        Ok(match () {
            () if b[value].op == Op::Undef => b.undef(to),
            () if from.bits() == to.bits() => match b.constant_bits(value) {
                Some(bits) => b.constant(to, bits),
                None => b.bitcast(value, to),
            },
            () if from.is_float() && to.is_float() => b.op(Op::FConvert, to, [value]),
            () if from.is_int() && to.is_int() => {
                b.op(if signed { Op::SConvert } else { Op::UConvert }, to, [value])
            }
            () if from.is_int() && to == Type::BOOL => is_nonzero(b, value),
            () if from == Type::BOOL && to.is_int() => {
                let [one, zero] = [1, 0].map(|bits| b.constant(to, bits));
                b.select(value, one, zero)
            }
            () => bail!("a value does not have the type that is needed"),
        })
    }
}

/// The arguments of an operation, counted from the one after the opcode.
impl Lifter<'_, '_> {
    #[inline]
    pub(super) fn argument(&self, index: usize) -> Result<ValueId> {
        self.arguments.get(index).copied().ok_or_else(|| error!("it has too few arguments"))
    }

    /// A number or a boolean.
    #[inline]
    pub(super) fn scalar(&mut self, index: usize) -> Result<Value> {
        let value = self.value(self.argument(index)?)?;
        ensure!(self.b.ty(value).is_scalar(), "argument {} is not a scalar", index + 1);
        Ok(value)
    }

    /// `N` arguments of one type, from `first` on.
    #[inline]
    pub(super) fn several<const N: usize>(&mut self, first: usize, ty: Type) -> Result<[Value; N]> {
        let mut values = [Value(0); N];
        for (index, value) in (first..).zip(&mut values) {
            *value = self.typed(self.argument(index)?, ty)?;
        }
        Ok(values)
    }

    pub(super) fn word(&mut self, index: usize) -> Result<Value> {
        self.typed(self.argument(index)?, Type::U32)
    }

    pub(super) fn float(&mut self, index: usize) -> Result<Value> {
        self.typed(self.argument(index)?, Type::F32)
    }

    pub(super) fn truth(&mut self, index: usize) -> Result<Value> {
        self.typed(self.argument(index)?, Type::BOOL)
    }

    /// `None` for `undef`, which stands for an argument that is left out.
    pub(super) fn optional(&mut self, index: usize, ty: Type) -> Result<Option<Value>> {
        let id = self.argument(index)?;
        let absent = self.source.value(id).is_some_and(|value| value.kind == ValueKind::Undef);
        if absent { Ok(None) } else { self.typed(id, ty).map(Some) }
    }

    /// A 32-bit integer that is 0 when left out.
    pub(super) fn word_or_zero(&mut self, index: usize) -> Result<Value> {
        Ok(self.optional(index, Type::U32)?.unwrap_or_else(|| self.b.u32(0)))
    }

    /// An argument that DXIL requires to be a constant.
    #[inline]
    pub(super) fn literal(&self, index: usize) -> Result<u32> {
        let number = self.source.number(self.argument(index)?);
        number
            .map(|bits| bits as u32)
            .ok_or_else(|| error!("argument {} is not a constant", index + 1))
    }

    /// A constant that chooses one of `choices`.
    pub(super) fn choice<T: Copy>(&self, index: usize, choices: &[T]) -> Result<T> {
        let code = self.literal(index)?;
        let chosen = choices.get(code as usize).copied();
        chosen.ok_or_else(|| error!("argument {} has the unknown value {code}", index + 1))
    }

    /// Which members of the current instruction's result are extracted.
    pub(super) fn extracted(&self) -> u8 {
        let result = self.instruction.and_then(|instruction| instruction.result);
        result.map_or(0, |result| self.survey.extracted[result as usize])
    }
}
