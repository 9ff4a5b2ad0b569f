//! Local, static and group-shared memory.
//!
//! LLVM's pointers can be cast and stepped, and SPIR-V's cannot. So a pointer is kept as a variable
//! and a path into it, and a cast leaves it as it is: the value is bitcast where it is accessed.

use rspirv::spirv::{ExecutionModel, StorageClass};
use smallvec::SmallVec;

use super::super::llvm::{self, Marks, RmwOp, Run, TypeId, ValueId, ValueKind};
use super::super::program::demangled;
use super::{Lifted, Lifter};
use crate::error::{Result, bail, ensure};
use crate::front::common::arithmetic::offset_index;
use crate::front::common::memory::atomic;
use crate::front::d3d::buffer::scaled;
use crate::ir::{Flags, Op, Type, TypeDef, Value};

/// The address space of `groupshared`.
pub const GROUP_SHARED: u32 = 3;
/// Direct3D allows a small fraction of this.
const MAX_ARRAY_ELEMENTS: u64 = 1 << 24;

#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    variable: Value,
    /// Indexes in [`Lifter::parts`].
    path: Run,
    /// The variable itself, or the access chain.
    pub value: Value,
}

impl Pointer {
    pub fn whole(variable: Value) -> Self {
        Self { variable, path: Run::default(), value: variable }
    }
}

type Path = SmallVec<[Value; 4]>;

/// Variables.
impl Lifter<'_, '_> {
    pub(super) fn variable_type(&mut self, id: TypeId) -> Result<Type> {
        let (mut inner, mut elements) = (id, 1u64);
        while let llvm::TypeDef::Array { element, length } = self.source.types[inner] {
            (inner, elements) = (element, elements.saturating_mul(length.into()));
        }
        let few = elements <= MAX_ARRAY_ELEMENTS;
        ensure!(few, "an array has more than the limit of {MAX_ARRAY_ELEMENTS} elements");
        self.stored_type(id)
    }

    pub(super) fn alloca(&mut self, pointer: TypeId) -> Result<Lifted> {
        let ty = self.variable_type(self.source.types.pointee(pointer)?.0)?;
        Ok(Lifted::Pointer(Pointer::whole(self.b.variable(StorageClass::Function, ty, None))))
    }

    pub(super) fn global(&mut self, index: u32) -> Result<Lifted> {
        let global = &self.source.globals[index as usize];
        if let known @ Lifted::Handle(_) = self.values[global.value as usize].0 {
            return Ok(known);
        }
        let is_payload = || self.survey.payloads.binary_search(&index).is_ok();
        let class = match (global.space, self.io.model()) {
            (0, _) => StorageClass::Private,
            (GROUP_SHARED, ExecutionModel::TaskEXT) if is_payload() => {
                StorageClass::TaskPayloadWorkgroupEXT
            }
            (GROUP_SHARED, _) if self.has_group() => StorageClass::Workgroup,
            (GROUP_SHARED, _) => bail!("this stage has no group-shared memory"),
            (space, _) => bail!("a variable in address space {space} is not supported"),
        };
        if let Some(&variable) = self.globals.get(&(index, class)) {
            return Ok(Lifted::Pointer(Pointer::whole(variable)));
        }
        let mut ty = self.variable_type(global.ty)?;
        let defined =
            |&id: &ValueId| self.source.value(id).is_none_or(|it| it.kind != ValueKind::Undef);
        let initial = global.initial.filter(|_| class == StorageClass::Private).filter(defined);
        let initial = initial.map(|initial| self.plain_constant(initial, global.ty)).transpose()?;
        if class == StorageClass::Workgroup && self.survey.casts_shared_floats {
            ty = self.integer_twin(ty);
        }
        let user = std::mem::replace(&mut self.b.origin, self.layout.global(index));
        let variable = self.b.variable(class, ty, initial);
        let name = self.source.bytes(global.name);
        self.b.name(variable, demangled(&String::from_utf8_lossy(&name[..name.len().min(256)])));
        self.b.origin = user;
        self.globals.insert((index, class), variable);
        Ok(Lifted::Pointer(Pointer::whole(variable)))
    }

    /// A scalar, or arrays of scalars, as integers of the same width.
    fn integer_twin(&mut self, ty: Type) -> Type {
        match (ty, &self.b.types[ty]) {
            (Type::F32, _) => Type::U32,
            (Type::F64, _) => Type::U64,
            (_, &TypeDef::Array { element, length, stride }) => {
                let element = self.integer_twin(element);
                self.b.types.intern(TypeDef::Array { element, length, stride })
            }
            _ => ty,
        }
    }
}

/// Pointers.
impl Lifter<'_, '_> {
    pub(super) fn pointer(&mut self, id: ValueId) -> Result<Pointer> {
        as_pointer(self.lifted(id)?)
    }

    /// An index of any width as a `U32`.
    pub(super) fn index(&mut self, id: ValueId) -> Result<Value> {
        let value = self.value(id)?;
        match (self.b.ty(value), self.b.constant_bits(value)) {
            (Type::U32, _) => Ok(value),
            (Type::U64, Some(bits)) => Ok(self.b.u32(bits as u32)),
            (Type::U16 | Type::U64, _) => Ok(self.b.op(Op::SConvert, Type::U32, [value])),
            _ => bail!("an index is not an integer"),
        }
    }

    fn path(&self, pointer: Pointer) -> Path {
        self.parts[pointer.path.range()].into()
    }

    /// The type that a path leads to, if it is a valid one.
    fn type_at(&self, variable: Value, path: &[Value]) -> Option<Type> {
        path.iter().try_fold(self.b.pointee(variable).1, |ty, &index| {
            let member = self.b.constant_bits(index).map_or(u32::MAX, |member| member as u32);
            self.b.types.part(ty, member)
        })
    }

    fn follow(&mut self, variable: Value, path: &[Value]) -> Result<Pointer> {
        ensure!(
            self.type_at(variable, path).is_some(),
            "an index leads to no part of its variable"
        );
        let run = Run { start: self.parts.len() as u32, len: path.len() as u32 };
        self.parts.extend_from_slice(path);
        Ok(Pointer { variable, path: run, value: self.b.chain(variable, path) })
    }

    /// Whether the last index of a path goes into an array or a vector.
    fn ends_in_element(&self, variable: Value, path: &[Value]) -> bool {
        let parent = path.split_last().and_then(|(_, before)| self.type_at(variable, before));
        parent.is_some_and(|ty| !matches!(self.b.types[ty], TypeDef::Struct(_)))
    }

    pub(super) fn gep(
        &mut self,
        lifted: Lifted,
        base: ValueId,
        indexes: &[ValueId],
    ) -> Result<Lifted> {
        let types = &self.source.types;
        let mut ty = types.pointee(self.source.values[base as usize].ty)?.0;
        if let Lifted::Handle(handle) = lifted {
            return self.resource_element(handle, ty, indexes);
        }
        let (pointer, Some((&step, indexes))) = (as_pointer(lifted)?, indexes.split_first()) else {
            return Ok(lifted);
        };
        let (mut path, whole) = (self.path(pointer), types[ty]);
        let known = path.len();
        for &index in indexes {
            // A vector of one is a scalar.
            if !matches!(types[ty], llvm::TypeDef::Vector { length: 1, .. }) {
                path.push(self.index(index)?);
            }
            ty = types.part(ty, self.source.number(index).unwrap_or(0)).unwrap_or(ty);
        }
        if self.source.number(step) != Some(0) {
            let (at, factor) = match whole {
                _ if self.ends_in_element(pointer.variable, &path[..known]) => (known - 1, 1),
                // This is how LLVM writes a constant index that is out of range.
                llvm::TypeDef::Array { length, .. } if path.len() > known => (known, length),
                _ => bail!("it steps a pointer that is not into an array"),
            };
            let step = self.index(step)?;
            let step = scaled(&mut self.b, step, factor);
            path[at] = match self.b.constant_bits(step) {
                Some(step) => offset_index(&mut self.b, Some(path[at]), step as u32),
                None => self.b.apply(Op::IAdd, [path[at], step]),
            };
        }
        self.follow(pointer.variable, &path).map(Lifted::Pointer)
    }

    pub(super) fn cast_pointer(
        &mut self,
        lifted: Lifted,
        base: ValueId,
        to: TypeId,
    ) -> Result<Lifted> {
        let Lifted::Pointer(pointer) = lifted else {
            ensure!(
                matches!(lifted, Lifted::Reshaped | Lifted::Handle(_)),
                "DXIL makes no pointer from a number"
            );
            return Ok(lifted);
        };
        let types = &self.source.types;
        let (to, mut from) =
            (types.pointee(to)?.0, types.pointee(self.source.values[base as usize].ty)?.0);
        // A pointer to an aggregate is also one to its first part.
        let (mut path, known) = (self.path(pointer), pointer.path.len as usize);
        while !same_shape(types, from, to) {
            let Some(first) = types.part(from, 0) else { return Ok(Lifted::Reshaped) };
            if !matches!(types[from], llvm::TypeDef::Vector { length: 1, .. }) {
                path.push(self.b.u32(0));
            }
            from = first;
        }
        if path.len() == known {
            return Ok(lifted);
        }
        self.follow(pointer.variable, &path).map(Lifted::Pointer)
    }

    /// The last index of `choice`, which may differ from `model` in that alone.
    pub(super) fn last_index(&self, model: Pointer, choice: Pointer) -> Result<Option<Value>> {
        let (ours, theirs) = (self.path(model), self.path(choice));
        let fixed = ours.len() - usize::from(self.ends_in_element(model.variable, &ours));
        let same = model.variable == choice.variable && ours.len() == theirs.len();
        ensure!(
            same && ours[..fixed] == theirs[..fixed],
            "it chooses between pointers into different arrays"
        );
        Ok(theirs.get(fixed).copied())
    }

    pub(super) fn with_last_index(&mut self, model: Pointer, index: Value) -> Result<Pointer> {
        let mut path = self.path(model);
        if self.ends_in_element(model.variable, &path) {
            path.pop();
            path.push(index);
        }
        self.follow(model.variable, &path)
    }
}

fn as_pointer(lifted: Lifted) -> Result<Pointer> {
    match lifted {
        Lifted::Pointer(pointer) => Ok(pointer),
        Lifted::Reshaped => {
            bail!("its pointer was cast to a type of another shape, which SPIR-V cannot do")
        }
        Lifted::Handle(_) => bail!("a resource is used as memory"),
        _ => bail!("an operand is not a pointer"),
    }
}

/// Whether two types differ at most in the kind of their scalars.
fn same_shape(types: &llvm::Types, mut left: TypeId, mut right: TypeId) -> bool {
    use llvm::TypeDef::Array;
    while let (Array { element: ours, length }, Array { element: theirs, length: other }) =
        (types[left], types[right])
        && length == other
    {
        (left, right) = (ours, theirs);
    }
    left == right || types.bits(left).is_some_and(|bits| types.bits(right) == Some(bits))
}

/// Accesses.
impl Lifter<'_, '_> {
    fn is_volatile(&self) -> bool {
        self.instruction.is_some_and(|instruction| instruction.marks.contains(Marks::VOLATILE))
    }

    pub(super) fn load(&mut self, id: ValueId, ty: TypeId) -> Result<Lifted> {
        let lifted = self.lifted(id)?;
        if let Lifted::Handle(_) = lifted {
            return Ok(lifted);
        }
        let (value, ty) = (self.b.load(as_pointer(lifted)?.value), self.ty(ty)?);
        if self.is_volatile() {
            self.b[value].flags |= Flags::PINNED;
        }
        self.reinterpret(value, ty).map(Into::into)
    }

    pub(super) fn store(&mut self, pointer: ValueId, value: ValueId) -> Result<Lifted> {
        let (pointer, value) = (self.pointer(pointer)?.value, self.value(value)?);
        self.write(pointer, value)?;
        Ok(Lifted::Nothing)
    }

    pub(super) fn is_writable(&self, pointer: Value) -> bool {
        match self.b.pointee(pointer).0 {
            StorageClass::HitAttributeKHR => self.io.model() == ExecutionModel::IntersectionKHR,
            StorageClass::TaskPayloadWorkgroupEXT => self.io.model() == ExecutionModel::TaskEXT,
            _ => true,
        }
    }

    /// Stores a value through a pointer that may be to another kind of scalar.
    pub(super) fn write(&mut self, pointer: Value, value: Value) -> Result<()> {
        ensure!(self.is_writable(pointer), "this stage cannot write to what it was handed");
        let value = self.reinterpret(value, self.b.pointee(pointer).1)?;
        self.b.store(pointer, value);
        Ok(())
    }

    /// The pointer of an atomic and the type of its integer.
    fn atomic_target(&mut self, id: ValueId) -> Result<(Value, Type)> {
        let pointer = self.pointer(id)?.value;
        let (class, ty) = self.b.pointee(pointer);
        let shared =
            matches!(class, StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT);
        ensure!(shared, "an atomic instruction works on group-shared memory");
        ensure!(
            matches!(ty, Type::U32 | Type::U64),
            "an atomic works on integers of 32 or 64 bits"
        );
        Ok((pointer, ty))
    }

    pub(super) fn read_modify_write(
        &mut self,
        op: RmwOp,
        pointer: ValueId,
        value: ValueId,
    ) -> Result<Lifted> {
        let op = match op {
            RmwOp::Xchg => Op::AtomicExchange,
            RmwOp::Add => Op::AtomicIAdd,
            RmwOp::Sub => Op::AtomicISub,
            RmwOp::And => Op::AtomicAnd,
            RmwOp::Or => Op::AtomicOr,
            RmwOp::Xor => Op::AtomicXor,
            RmwOp::Max => Op::AtomicSMax,
            RmwOp::Min => Op::AtomicSMin,
            RmwOp::UMax => Op::AtomicUMax,
            RmwOp::UMin => Op::AtomicUMin,
            RmwOp::Nand => bail!("DXIL has no atomic nand"),
        };
        let (pointer, ty) = self.atomic_target(pointer)?;
        let value = self.typed(value, ty)?;
        Ok(atomic(&mut self.b, op, pointer, &[value]).into())
    }

    pub(super) fn compare_exchange(
        &mut self,
        pointer: ValueId,
        expected: ValueId,
        new: ValueId,
    ) -> Result<Lifted> {
        let (pointer, ty) = self.atomic_target(pointer)?;
        let (expected, new) = (self.typed(expected, ty)?, self.typed(new, ty)?);
        let old = atomic(&mut self.b, Op::AtomicCompareExchange, pointer, &[new, expected]);
        let exchanged = self.b.test(Op::IEqual, old, expected);
        Ok(self.members(&[old, exchanged]))
    }
}
