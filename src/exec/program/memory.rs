//! Compiles variables, handles, pointers and accesses.
//!
//! A pointer is one cell. Into a lane's or a workgroup's variables it is the number of a cell; into
//! a buffer it is the physical address; to a descriptor it is the handle itself.

use rspirv::spirv::{Decoration, StorageClass};

use super::Root;
use super::compile::{Compiler, MAX_SLOTS};
use super::layout::{Matrix, Sequence};
use super::step::{Action, Atomic, Chain, Memory, Slot, Span, Step, Term, ZERO};
use crate::error::{Result, bail, ensure, error};
use crate::exec::{Cause, Cell};
use crate::ir::{DescriptorId, Op, Scalar, Stage, Type, Value, ViewPart};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Space {
    Private,
    Shared,
    Buffer,
    Physical,
    Descriptors,
}

impl Space {
    fn is_bytes(self) -> bool {
        matches!(self, Self::Buffer | Self::Physical)
    }
}

/// A pointer operand.
#[derive(Clone, Copy, Debug)]
struct Pointer {
    value: Value,
    slot: Slot,
    space: Space,
    pointee: Type,
    matrix: Matrix,
}

impl Compiler<'_> {
    pub fn class(&self, pointer: Value) -> Option<StorageClass> {
        self.module.pointer_type(pointer).map(|pointer| pointer.0)
    }

    /// What a pointer or register points into, and at.
    fn target(&self, pointer: Value) -> Result<(Space, Type)> {
        use StorageClass as Class;
        if self.module[pointer].op == Op::Register {
            return Ok((Space::Private, self.module[pointer].ty));
        }
        let Some((class, pointee)) = self.module.pointer_type(pointer) else {
            bail!("a pointer is needed in place of another type");
        };
        let space = match class {
            Class::Output if matches!(self.program.stage, Stage::Hull | Stage::Mesh) => {
                Space::Shared
            }
            Class::Function | Class::Private | Class::Input | Class::Output => Space::Private,
            Class::Workgroup | Class::TaskPayloadWorkgroupEXT => Space::Shared,
            Class::Uniform | Class::StorageBuffer | Class::PushConstant | Class::Image => {
                Space::Buffer
            }
            Class::PhysicalStorageBuffer => Space::Physical,
            Class::UniformConstant => Space::Descriptors,
            _ => bail!("the interpreter lacks the storage class {class:?}"),
        };
        Ok((space, pointee))
    }

    fn pointer(&mut self, index: usize) -> Result<Pointer> {
        let value = self.operand(index)?;
        let (space, pointee) = self.target(value)?;
        let matrix = self.matrices.get(&value).copied().unwrap_or_default();
        Ok(Pointer { value, slot: self.single_arg(index)?, space, pointee, matrix })
    }

    fn has(&self, ty: Type, decoration: Decoration) -> bool {
        self.lookup.decoration(self.module, ty, None, decoration).is_some()
    }

    fn set_up(&mut self, variable: Value, action: Action, out: Span) {
        self.program.prologue.push(Step { action, out, value: variable, completes: false });
    }

    /// Makes room for a variable, and gives the slot that points to it.
    pub fn variable(&mut self, variable: Value) -> Result<Span> {
        let (space, ty) = self.target(variable)?;
        if !matches!(space, Space::Private | Space::Shared) {
            return self.descriptor_variable(variable, space, ty);
        }
        let len = self.layout.cells(ty)?;
        let first = if space == Space::Shared {
            self.shared_variable(variable, ty, len)?
        } else {
            let storage = self.allocate(len)?;
            if self.class(variable).is_some_and(|class| class != StorageClass::Function) {
                let action = self.initialisation(variable, len)?;
                self.set_up(variable, action, storage);
            }
            self.fixed[variable.index()] = Some(storage.start);
            storage.start
        };
        self.connect(variable, ty, space == Space::Shared, first)?;
        Ok(Span::one(self.literal(first.into())?))
    }

    fn shared_variable(&mut self, variable: Value, ty: Type, len: u32) -> Result<u32> {
        let aliased = self.lookup.decoration(self.module, variable, None, Decoration::Aliased);
        ensure!(
            aliased.is_none() || !self.has(ty, Decoration::Block),
            "the interpreter lacks aliased workgroup blocks"
        );
        let first = self.program.shared.len() as u32;
        ensure!(len <= MAX_SLOTS - first, "shared memory passes the limit of {MAX_SLOTS} scalars");
        if let Some(initial) = self.module.args(variable).next() {
            let cells = self.layout.constant_cells(initial)?;
            self.program.shared.extend_from_slice(&cells);
        }
        let unwritten = Cell::undefined(Cause::Unwritten, variable);
        self.program.shared.resize((first + len) as usize, unwritten);
        Ok(first)
    }

    fn initialisation(&mut self, variable: Value, len: u32) -> Result<Action> {
        let Some(initial) = self.module.args(variable).next() else {
            return Ok(Action::Fill(Cell::undefined(Cause::Unwritten, variable)));
        };
        ensure!(self.module[initial].op != Op::Variable, "a variable is initialised with another");
        let from = self.span(initial)?;
        ensure!(from.len == len, "a variable is initialised with another type");
        Ok(Action::Assign(from.start))
    }

    /// Emits what each call does to a local variable first.
    pub fn reset_local(&mut self, local: Value) -> Result<()> {
        self.value = local;
        self.span(local)?;
        if let Some(start) = self.fixed[local.index()] {
            let len = self.layout.cells(self.target(local)?.1)?;
            let action = self.initialisation(local, len)?;
            self.emit(action, Span { start, len });
        }
        Ok(())
    }

    /// A slot that holds the handle of the first element of a descriptor.
    fn root(&mut self, root: Root) -> Result<Slot> {
        let roots = &mut self.program.roots;
        let number = *self.root_numbers.entry(root).or_insert_with(|| {
            roots.push(root);
            roots.len() as u64
        });
        self.literal(number << 32)
    }

    /// An array of buffers is a handle until it is indexed, and one buffer is its address.
    fn descriptor_variable(&mut self, variable: Value, space: Space, ty: Type) -> Result<Span> {
        let block = self.layout.innermost(ty);
        let bytes = self.layout.bytes(block, Matrix::default())?;
        let root = if let Some(&view) = self.views.get(&variable) {
            let (id, counter) = (view.descriptor, view.part == ViewPart::Counter);
            let needs = &mut self.program.needs[id.index()];
            needs.bytes =
                needs.bytes.max(if space == Space::Buffer && !counter { bytes } else { 0 });
            let sampler =
                if let ViewPart::CombinedWith(sampler) = view.part { sampler } else { None };
            Root::Descriptor { id, counter, sampler }
        } else {
            ensure!(
                self.class(variable) == Some(StorageClass::PushConstant),
                "its variable has no binding"
            );
            self.program.push_bytes = self.program.push_bytes.max(bytes);
            Root::PushConstants
        };
        let handle = self.root(root)?;
        if space == Space::Descriptors || block != ty {
            return Ok(Span::one(handle));
        }
        let out = self.allocate(1)?;
        self.set_up(variable, Action::Resolve { handle, counter: false }, out);
        Ok(out)
    }

    pub fn handle(&mut self, out: Span) -> Result<()> {
        let id = DescriptorId(self.literals().next().unwrap_or(u32::MAX));
        ensure!(id.index() < self.module.descriptors.len(), "there is no such descriptor");
        let mut handle = self.root(Root::Descriptor { id, counter: false, sampler: None })?;
        if self.optional(1).is_some() {
            let chain = Chain::logical(handle, vec![self.term(1, 1, None)?]);
            handle = self.temporary(Action::Chain(Box::new(chain)))?;
        }
        self.gather(out.slots().map(|_| handle), out)
    }

    fn term(&mut self, operand: usize, stride: u64, bound: Option<u32>) -> Result<Term> {
        Ok(Term {
            index: self.single_arg(operand)?,
            scalar: self.arg_scalar(operand)?,
            stride,
            bound,
        })
    }

    /// `BufferElement`, `BufferSize` and `BufferCounter`.
    pub fn buffer_part(&mut self, op: Op, out: Span) -> Result<()> {
        let (handle, counter) = (self.single_arg(0)?, op == Op::BufferCounter);
        let base = self.temporary(Action::Resolve { handle, counter })?;
        let action = match op {
            Op::BufferSize => Action::Length { pointer: base, offset: 0, stride: 1 },
            Op::BufferCounter => Action::Copy(base),
            _ => {
                let stride = self.layout.bytes(self.target(self.value)?.1, Matrix::default())?;
                let mut chain = Chain::logical(base, Vec::new());
                self.add_index(&mut chain, 1, stride, None)?;
                Action::Chain(Box::new(chain))
            }
        };
        self.emit_one(action, out)
    }

    pub fn array_length(&mut self, out: Span) -> Result<()> {
        let (pointer, index) = (self.pointer(0)?, self.literals().next().unwrap_or(0));
        let member = self.layout.member(pointer.pointee, index.into())?;
        let array = self.layout.sequence(member.ty)?.ok_or_else(|| error!("it needs an array"))?;
        let stride = self.layout.stride(member.ty, array.element, member.matrix)?.max(1);
        self.emit_one(Action::Length { pointer: pointer.slot, offset: member.offset, stride }, out)
    }

    pub fn access_chain(&mut self, op: Op, out: Span) -> Result<()> {
        let Pointer { value: base, slot, space, pointee: mut ty, mut matrix } = self.pointer(0)?;
        let mut chain =
            Chain { physical: space == Space::Physical, ..Chain::logical(slot, Vec::new()) };
        let mut indexes = 1..self.module.operands(self.value).len();
        if op == Op::PtrAccessChain
            && let Some(index) = indexes.next()
        {
            let pointer = self.module[base].ty;
            let stride =
                match self.lookup.decoration(self.module, pointer, None, Decoration::ArrayStride) {
                    Some(stride) if space.is_bytes() => stride.into(),
                    _ => self.extent(space, ty)?,
                };
            chain.terms.push(self.term(index, stride, None)?);
        }
        let mut among_buffers = space == Space::Buffer && self.is_buffer_array(base, ty);
        for index in indexes {
            if let Some(Sequence { element, count }) = self.layout.sequence(ty)? {
                let (stride, bound) = match if among_buffers { Space::Descriptors } else { space } {
                    Space::Buffer | Space::Physical => {
                        (self.layout.stride(ty, element, matrix)?, None)
                    }
                    Space::Descriptors => (self.extent(Space::Descriptors, element)?, None),
                    Space::Private | Space::Shared => (self.extent(space, element)?, count),
                };
                self.add_index(&mut chain, index, stride, bound)?;
                ty = element;
            } else {
                let member = self.layout.constant(self.operand(index)?)?;
                let member = self.layout.member(ty, member)?;
                let offset =
                    if space.is_bytes() { member.offset } else { member.first_cell.into() };
                (ty, matrix) = (member.ty, member.matrix);
                chain.offset = chain.offset.saturating_add(offset);
            }
            if among_buffers && !self.layout.is_array(ty) {
                let handle = self.temporary(Action::Chain(Box::new(chain)))?;
                let base = self.temporary(Action::Resolve { handle, counter: false })?;
                (chain, among_buffers) = (Chain::logical(base, Vec::new()), false);
            }
        }
        if matrix != Matrix::default() {
            self.matrices.insert(self.value, matrix);
        }
        if let (Some(first), []) = (self.fixed[base.index()], &chain.terms[..]) {
            self.fixed[self.value.index()] =
                Slot::try_from(chain.offset.saturating_add(first.into())).ok();
        }
        self.emit_one(Action::Chain(Box::new(chain)), out)
    }

    /// Whether a pointer leads to several buffers, rather than to an array within one.
    fn is_buffer_array(&self, pointer: Value, ty: Type) -> bool {
        let block = self.layout.innermost(ty);
        block != ty
            && (self.views.contains_key(&pointer)
                || self.has(block, Decoration::Block)
                || self.has(block, Decoration::BufferBlock))
    }

    /// The size of a type in the units of a space.
    fn extent(&mut self, space: Space, mut ty: Type) -> Result<u64> {
        match space {
            Space::Private | Space::Shared => Ok(self.layout.cells(ty)?.into()),
            Space::Buffer | Space::Physical => self.layout.bytes(ty, Matrix::default()),
            Space::Descriptors => {
                let mut descriptors = 1u64;
                while let Some(Sequence { element, count }) = self.layout.sequence(ty)? {
                    (ty, descriptors) =
                        (element, descriptors.saturating_mul(count.unwrap_or(1).into()));
                }
                Ok(descriptors)
            }
        }
    }

    fn add_index(
        &mut self,
        chain: &mut Chain,
        operand: usize,
        stride: u64,
        bound: Option<u32>,
    ) -> Result<()> {
        let term = self.term(operand, stride, bound)?;
        let positive = term.scalar.mask() >> 1;
        match self.module.constant_bits(self.operand(operand)?) {
            Some(index) if index < bound.map_or(positive, u64::from) => {
                chain.offset = chain.offset.saturating_add(index.saturating_mul(stride));
            }
            _ => chain.terms.push(term),
        }
        Ok(())
    }

    /// The memory behind a pointer, through which `len` cells are to pass.
    fn memory(&mut self, pointer: Pointer, len: u32) -> Result<Memory> {
        let cells = self.layout.cells(pointer.pointee)?;
        ensure!(cells == len, "{len} scalars pass through a pointer to {cells}");
        self.spend(len as usize)?;
        Ok(match pointer.space {
            Space::Private => Memory::Private,
            Space::Shared => Memory::Shared,
            Space::Descriptors => bail!("a descriptor is no memory"),
            Space::Buffer | Space::Physical => {
                let mut fields = Vec::with_capacity(len as usize);
                self.layout.fields(pointer.pointee, pointer.matrix, 0, &mut fields)?;
                Memory::Buffer { fields: fields.into(), physical: pointer.space == Space::Physical }
            }
        })
    }

    /// The slots behind a pointer, if they are known before the run.
    fn fixed_span(&self, pointer: Pointer, len: u32) -> Option<Span> {
        let start = self.fixed[pointer.value.index()]?;
        (start as usize + len as usize <= self.program.initial.len()).then_some(Span { start, len })
    }

    pub fn load(&mut self, operand: usize, out: Span) -> Result<()> {
        let pointer = self.pointer(operand)?;
        if pointer.space == Space::Descriptors {
            ensure!(
                !self.layout.is_array(pointer.pointee),
                "the interpreter cannot load a whole array of descriptors"
            );
            ensure!(
                pointer.pointee.scalar().is_none(),
                "the interpreter lacks uniforms outside a block"
            );
            return self.gather(out.slots().map(|_| pointer.slot), out);
        }
        let memory = self.memory(pointer, out.len)?;
        let action = match self.fixed_span(pointer, out.len) {
            Some(from) => Action::Copy(from.start),
            None => Action::Load { pointer: pointer.slot, memory },
        };
        self.emit(action, out);
        Ok(())
    }

    pub fn store(&mut self, operand: usize, from: Span) -> Result<()> {
        let pointer = self.pointer(operand)?;
        let memory = self.memory(pointer, from.len)?;
        match self.fixed_span(pointer, from.len) {
            Some(to) => self.emit(Action::Assign(from.start), to),
            None => {
                self.emit(Action::Store { pointer: pointer.slot, from, memory }, Span::default())
            }
        }
        Ok(())
    }

    pub fn copy_memory(&mut self) -> Result<()> {
        let len = self.layout.cells(self.target(self.operand(1)?)?.1)?;
        let between = self.allocate(len)?;
        self.load(1, between)?;
        self.store(0, between)
    }

    pub fn atomic(&mut self, op: Op, out: Span) -> Result<()> {
        let pointer = self.pointer(0)?;
        let (scalar, memory) = (self.layout.scalar(pointer.pointee)?, self.memory(pointer, 1)?);
        let (operand, comparator) = match op {
            Op::AtomicLoad => (ZERO, ZERO),
            Op::AtomicIIncrement | Op::AtomicIDecrement => (self.literal(1)?, ZERO),
            Op::AtomicCompareExchange => (self.single_arg(4)?, self.single_arg(5)?),
            _ => (self.single_arg(3)?, ZERO),
        };
        let atomic = Atomic { op, scalar, pointer: pointer.slot, memory, operand, comparator };
        let out = if op == Op::AtomicStore { self.allocate(1)? } else { out };
        self.emit_one(Action::Atomic(Box::new(atomic)), out)
    }

    pub fn interpolate_at_offset(&mut self, out: Span) -> Result<()> {
        let (pointer, offset) = (self.pointer(0)?, self.sized_arg(1, 2)?);
        let scalar = self.layout.scalar(pointer.pointee)?;
        ensure!(pointer.space == Space::Private, "it needs an input");
        ensure!(self.arg_scalar(1)? == Scalar::F32, "it needs an offset of 32-bit floats");
        self.emit(Action::Interpolate { pointer: pointer.slot, offset, scalar }, out);
        Ok(())
    }
}
