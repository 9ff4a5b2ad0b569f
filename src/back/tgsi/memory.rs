//! Pointers, and the loads, stores and atomics that go through them.

use rspirv::spirv::{Decoration, StorageClass};
use smallvec::SmallVec;

use super::code::{Word, Words};
use super::layout::{Offset, Packing, REGISTER, Shape, Term};
use super::lower::Lowering;
use super::vector::Vector;
use crate::error::{Result, bail, ensure, error};
use crate::front::tgsi::MAX_INDEX;
use crate::front::tgsi::names::File;
use crate::front::tgsi::opcode::{Form, Kind, Opcode};
use crate::front::tgsi::syntax::{
    Index, Indirect, Instruction, Operand, Qualifiers, first_channels,
};
use crate::ir::{Op, Origin, Type, TypeDef, Value};

/// The address registers, as Mesa assigns them.
#[derive(Clone, Copy)]
pub enum Address {
    Index,
    Dimension,
    Resource,
}

/// The most places that an index may choose between where no address register can follow it.
const MAX_CHOICES: u32 = 256;

#[derive(Clone, Debug)]
pub enum Space {
    /// The virtual registers of a variable.
    Temporary {
        first: u32,
        count: u32,
        origin: Origin,
    },
    /// An index into the varyings.
    Varying(usize),
    Shared,
    /// An index into the resources.
    Resource(usize),
    /// A texel of a resource, by its packed coordinates.
    Texel(usize, [Word; 4]),
}

#[derive(Clone, Debug)]
pub struct Pointer {
    pub space: Space,
    pub shape: Shape,
    /// How many of the arrays that `shape` starts with are of descriptors or of vertices.
    pub outer: u32,
    /// The descriptor or the vertex.
    pub element: Offset,
    pub bytes: Offset,
    pub qualifiers: Qualifiers,
}

impl Pointer {
    pub fn new(space: Space, ty: Type, packing: Packing) -> Self {
        let (element, bytes) = Default::default();
        Self {
            space,
            shape: Shape::new(ty, packing),
            outer: 0,
            element,
            bytes,
            qualifiers: Qualifiers::empty(),
        }
    }
}

impl<'a> Lowering<'a> {
    pub fn is_handle(&self, mut ty: Type) -> bool {
        while let TypeDef::Array { element, .. } = self.module.types[ty] {
            ty = element;
        }
        matches!(
            self.module.types[ty],
            TypeDef::Image(_) | TypeDef::SampledImage(_) | TypeDef::Sampler
        )
    }

    /// A variable gets its place when it is first used.
    pub fn pointer(&mut self, value: Value) -> Result<Pointer> {
        if let Some(pointer) = self.pointers.get(&value) {
            return Ok(pointer.clone());
        }
        let is_variable = self.module[value].op == Op::Variable;
        let (class, ty) = self
            .module
            .pointer_type(value)
            .filter(|_| is_variable)
            .ok_or_else(|| error!("TGSI has no pointers"))?;
        let origin = self.module[value].origin;
        let mut pointer = match class {
            StorageClass::Function | StorageClass::Private => {
                let count = self.layouts.size(ty, Packing::Registers)? / REGISTER;
                let first = self.code.registers(count);
                ensure!(
                    first < super::MAX_LINES as u32,
                    "the variables are larger than TGSI's registers"
                );
                Pointer::new(Space::Temporary { first, count, origin }, ty, Packing::Registers)
            }
            StorageClass::Input | StorageClass::Output => self.varying(value, class, ty)?,
            _ => self.resource(value, class, ty)?,
        };
        pointer.qualifiers = self.qualifiers(value, None);
        self.pointers.insert(value, pointer.clone());
        Ok(pointer)
    }

    fn qualifiers(&self, target: impl Into<crate::ir::Operand>, member: Option<u32>) -> Qualifiers {
        let all = self.layouts.lookup.annotations(self.module, target, member);
        all.filter_map(|annotation| match annotation.decoration {
            Decoration::Coherent => Some(Qualifiers::COHERENT),
            Decoration::Restrict => Some(Qualifiers::RESTRICT),
            Decoration::Volatile => Some(Qualifiers::VOLATILE),
            _ => None,
        })
        .collect()
    }

    /// Stores the initial values of the variables that the code uses.
    pub fn initialize(&mut self, variables: impl Iterator<Item = Value>) -> Result<()> {
        for variable in variables {
            let class = self.module.pointer_type(variable).map(|(class, _)| class);
            let initial = self
                .module
                .args(variable)
                .next()
                .filter(|_| class != Some(StorageClass::UniformConstant));
            if let Some(initial) =
                initial.filter(|_| self.is_used(variable) || class == Some(StorageClass::Output))
            {
                self.attribute_to(variable);
                let stored = self.pointer(variable).and_then(|pointer| {
                    ensure!(
                        class != Some(StorageClass::Workgroup),
                        "TGSI has no initial values for shared memory"
                    );
                    self.store(&pointer, &self.words(initial)?)
                });
                stored.map_err(|error| error.in_row(self.module[variable].origin))?;
            }
        }
        Ok(())
    }

    pub fn derive_pointer(&mut self, value: Value) -> Result<()> {
        let module = self.module;
        let mut pointer = self.pointer(module.arg(value, 0))?;
        match module[value].op {
            Op::ImageTexelPointer => {
                let (unit, image) = self.image_unit(&pointer)?;
                let sample = image.multisampled.then(|| self.arg(value, 2)).transpose()?;
                pointer.space =
                    Space::Texel(unit, super::texture::texel_address(self.arg(value, 1)?, sample));
            }
            Op::SampledImage => {
                let sampler = self.pointer(module.arg(value, 1))?;
                self.pair_with_sampler(&pointer, &sampler)?;
            }
            _ => {
                for at in 1..module.operands(value).len() {
                    self.descend(&mut pointer, self.arg(value, at)?.words()[0])?;
                }
            }
        }
        self.pointers.insert(value, pointer);
        Ok(())
    }

    fn descend(&self, pointer: &mut Pointer, index: Word) -> Result<()> {
        let ty = pointer.shape.ty;
        if pointer.outer == 0 {
            pointer.qualifiers |= self.qualifiers(ty, Some(index.bits().unwrap_or(0)));
            pointer.shape = self.layouts.step(pointer.shape, index, &mut pointer.bytes)?;
            return Ok(());
        }
        pointer.outer -= 1;
        pointer.shape.ty = self.module.types.part(ty, 0).unwrap_or(ty);
        let (mut stride, mut inner) = (1u32, pointer.shape.ty);
        for _ in 0..pointer.outer {
            stride = stride.saturating_mul(self.layouts.count(inner)?.unwrap_or(1));
            inner = self.module.types.part(inner, 0).unwrap_or(inner);
        }
        pointer.element.add(Term { index, stride, count: None });
        Ok(())
    }

    /// Each vertex or block of an array of them.
    fn elements(&self, array: &Pointer) -> Result<Vec<Pointer>> {
        // This refuses an array past the limit.
        self.layouts.word_count(array.shape.ty)?;
        let element = |index| {
            let mut element = array.clone();
            self.descend(&mut element, Word::number(index)).map(|()| element)
        };
        (0..self.layouts.count(array.shape.ty)?.unwrap_or(0)).map(element).collect()
    }

    /// The value of an offset.
    fn sum(&self, offset: &Offset) -> Vector<'a> {
        offset.terms.iter().fold(self.scalar(Word::number(offset.constant)), |sum, term| {
            let index = self.scalar(term.index);
            match (term.stride, sum.constant()) {
                (1, Some(0)) => index,
                (1, _) => index.with(Op::IAdd, sum),
                (stride, Some(0)) => index.by(Op::IMul, stride),
                (stride, _) => index.run(Opcode::UMAD, &[index.word(stride), sum]),
            }
        })
    }

    /// An index of `first` plus `offset`, in units of `unit`. It loads the address register.
    pub fn index(&self, address: Address, first: u32, offset: &Offset, unit: u32) -> Result<Index> {
        let constant = first.saturating_add(offset.constant / unit);
        ensure!(constant <= MAX_INDEX, "a constant index is far out of range");
        if offset.terms.is_empty() {
            return Ok(constant.into());
        }
        let terms =
            offset.terms.iter().map(|&term| Term { stride: term.stride / unit, ..term }).collect();
        let sum = self.sum(&Offset { constant: 0, terms }).source(Kind::Int);
        self.code.emit(
            Opcode::UARL,
            &[Operand { mask: 1, ..Operand::new(File::Address, address as u32) }, sum],
        );
        let indirect = Indirect { file: File::Address, register: address as u16, component: 0 };
        Ok(Index { offset: constant as i32, indirect: Some(indirect) })
    }

    pub fn access(&mut self, value: Value) -> Result<Option<Words>> {
        let module = self.module;
        let pointer = self.pointer(module.arg(value, 0))?;
        let words = match module[value].op {
            Op::Load if self.is_handle(module[value].ty) => {
                self.pointers.insert(value, pointer);
                return Ok(None);
            }
            Op::Load => {
                return self.load(&pointer, &|operand, count| self.read(operand, count)).map(Some);
            }
            Op::ArrayLength => {
                return self.array_length(pointer, module.literal(value, 1)).map(Some);
            }
            Op::CopyMemory => {
                let source = self.pointer(module.arg(value, 1))?;
                self.load(&source, &|operand, count| self.read(operand, count))?
            }
            _ => self.words(module.arg(value, 1))?,
        };
        self.store(&pointer, &words).map(|()| None)
    }

    fn array_length(&mut self, mut pointer: Pointer, member: u32) -> Result<Words> {
        self.descend(&mut pointer, Word::number(member))?;
        let TypeDef::Array { stride: stride @ 1.., .. } = self.module.types[pointer.shape.ty]
        else {
            bail!("the length of what is no array is asked for");
        };
        let (inst, buffer) = self.memory_operand(Opcode::RESQ, &pointer)?;
        let mut bytes = self.scalar(self.code.compute(inst, 1, &[buffer])[0]);
        if pointer.bytes.constant != 0 {
            bytes = bytes
                .by(Op::UMax, pointer.bytes.constant)
                .by(Op::IAdd, pointer.bytes.constant.wrapping_neg());
        }
        Ok(bytes.by(Op::UDiv, stride).words().into())
    }

    /// Whether LOAD and STORE reach it, rather than operands.
    fn is_memory(&self, pointer: &Pointer) -> bool {
        let is_wild = |term: &Term| {
            !term.stride.is_multiple_of(REGISTER) && term.count.is_none_or(|count| count > 4)
        };
        match pointer.space {
            Space::Temporary { .. } | Space::Varying(_) => false,
            Space::Resource(unit) if self.resources.file(unit) == File::Constant => {
                pointer.bytes.terms.iter().any(is_wild)
            }
            _ => true,
        }
    }

    /// The start of an instruction on a buffer, shared memory or an image, and the operand for that.
    pub fn memory_operand(
        &self,
        opcode: Opcode,
        pointer: &Pointer,
    ) -> Result<(Instruction, Operand)> {
        let mut inst = Instruction { qualifiers: pointer.qualifiers, ..self.code.head(opcode) };
        if opcode == Opcode::RESQ {
            inst.qualifiers = Qualifiers::empty();
        }
        let operand = match pointer.space {
            Space::Shared => Operand::new(File::Memory, super::resources::SHARED_MEMORY),
            Space::Resource(unit) | Space::Texel(unit, _) => {
                (inst.target, inst.format) = self.resources.target_and_format(unit);
                let index = self.resource_index(Address::Resource, unit, pointer)?;
                match self.resources.file(unit) {
                    File::Constant if opcode == Opcode::LOAD => {
                        Operand::new(File::ConstantBuffer, index)
                    }
                    File::Counter => {
                        let counter = self.index(Address::Index, 0, &pointer.bytes, 4)?;
                        Operand { dimension: Some(index), ..Operand::new(File::Counter, counter) }
                    }
                    file @ (File::Buffer | File::Image) => Operand::new(file, index),
                    file => bail!("TGSI has no {} of {file}", opcode.name()),
                }
            }
            _ => bail!("TGSI has no {} of a register", opcode.name()),
        };
        Ok((inst, operand))
    }

    fn address(&self, pointer: &Pointer, bytes: u32) -> Result<Operand> {
        Ok(match pointer.space {
            Space::Texel(_, coordinates) => self.code.source(&coordinates, Kind::Int),
            Space::Resource(unit) if self.resources.file(unit) == File::Counter => {
                self.code.source(&[], Kind::Int)
            }
            _ => {
                ensure!(
                    bytes.is_multiple_of(4),
                    "TGSI has no access that is not aligned to four bytes"
                );
                self.sum(&Offset { constant: bytes, ..pointer.bytes.clone() }).source(Kind::Int)
            }
        })
    }

    /// Takes out an index that no address register can follow, and gives a pointer for each of
    /// its values.
    fn choices(&self, pointer: &Pointer) -> Result<Option<(Vector<'a>, Vec<Pointer>)>> {
        let stuck = |term: &Term| {
            matches!(pointer.space, Space::Varying(_)) || !term.stride.is_multiple_of(REGISTER)
        };
        let Some(at) = pointer.bytes.terms.iter().position(stuck) else { return Ok(None) };
        let counts = pointer
            .bytes
            .terms
            .iter()
            .filter(|term| stuck(term))
            .map(|term| term.count.unwrap_or(u32::MAX));
        let total = counts.fold(1, u32::saturating_mul);
        ensure!(
            (1..=MAX_CHOICES).contains(&total),
            "TGSI cannot index so many inputs, outputs or components"
        );
        let mut rest = pointer.clone();
        let term = rest.bytes.terms.remove(at);
        let choice = |index| {
            let mut chosen = rest.clone();
            chosen.bytes.add(Term { index: Word::number(index), ..term });
            chosen
        };
        Ok(Some((self.scalar(term.index), (0..term.count.unwrap_or(0)).map(choice).collect())))
    }

    /// Each register that a value lies in, with the channel of each of its words there. `visit`
    /// comes right after the address registers are loaded.
    fn registers(
        &self,
        pointer: &Pointer,
        mut visit: impl FnMut(Option<Operand>, &[u8]),
    ) -> Result<()> {
        let offsets = self.layouts.word_offsets(pointer.shape, pointer.bytes.constant)?;
        let places = offsets.into_iter().map(|bytes| match pointer.space {
            Space::Varying(varying) => self.varyings.cell(varying, bytes / 4),
            _ => Ok(Some((bytes / REGISTER, (bytes / 4 % 4) as u8))),
        });
        let places = places.collect::<Result<Vec<_>>>()?;
        let moving = Offset { constant: 0, ..pointer.bytes.clone() };
        let base = self.index(Address::Index, 0, &moving, REGISTER)?;
        let dimension = match pointer.space {
            Space::Resource(unit) => {
                Some(self.resource_index(Address::Dimension, unit, pointer)?)
            }
            Space::Varying(varying) if self.varyings.is_per_vertex(varying) => {
                Some(self.index(Address::Dimension, 0, &pointer.element, 1)?)
            }
            _ => None,
        };
        for run in places.chunk_by(|left, right| {
            left.zip(*right).is_some_and(|(left, right)| left.0 == right.0 && left.1 < right.1)
        }) {
            let at = |file, register: u32| Operand {
                dimension,
                ..Operand::new(file, Index { offset: register as i32, ..base })
            };
            let operand = run[0].and_then(|(register, _)| match pointer.space {
                Space::Varying(_) => Some(self.varyings.operand(register, dimension)),
                Space::Temporary { first, count, origin } => (register < count).then(|| {
                    let array =
                        base.indirect.map_or(0, |_| self.code.array(first..first + count, origin));
                    Operand { array, ..at(File::Temporary, first + register) }
                }),
                _ => (register <= MAX_INDEX).then(|| at(File::Constant, register)),
            });
            let channels: SmallVec<[u8; 4]> =
                run.iter().map(|place| place.map_or(0, |place| place.1)).collect();
            visit(operand, &channels);
        }
        Ok(())
    }

    /// The words of a register that an operand's swizzle names. What can change is copied.
    fn read(&self, operand: Operand, count: usize) -> Words {
        let direct = |index: Index| index.indirect.is_none().then_some(index.offset as u32);
        let fixed = matches!(operand.file, File::Input | File::SystemValue | File::Constant);
        match (direct(operand.index), operand.dimension.map(direct)) {
            (Some(index), dimension @ (None | Some(Some(_)))) if fixed => {
                let dimension = dimension.flatten().map(|dimension| dimension as u16);
                operand.swizzle[..count]
                    .iter()
                    .map(|&channel| Word { dimension, ..Word::new(operand.file, index, channel) })
                    .collect()
            }
            _ => self.code.compute(self.code.head(Opcode::MOV), first_channels(count), &[operand]),
        }
    }

    /// `read` gives the first so many words of a register.
    fn load(&self, pointer: &Pointer, read: &dyn Fn(Operand, usize) -> Words) -> Result<Words> {
        let mut words = Words::new();
        if pointer.outer > 0 {
            for element in self.elements(pointer)? {
                words.extend(self.load(&element, read)?);
            }
        } else if self.is_memory(pointer) {
            for run in runs(&self.layouts.word_offsets(pointer.shape, pointer.bytes.constant)?) {
                let address = self.address(pointer, run[0])?;
                let (inst, resource) = self.memory_operand(Opcode::LOAD, pointer)?;
                words.extend(self.code.compute(
                    inst,
                    first_channels(run.len()),
                    &[resource, address],
                ));
            }
        } else if let Some((index, choices)) = self.choices(pointer)? {
            for (number, choice) in (0..).zip(&choices) {
                let loaded = self.load(choice, read)?;
                words = if number == 0 {
                    loaded
                } else {
                    self.select_words(index.by(Op::IEqual, number), &loaded, &words)
                };
            }
        } else {
            self.registers(pointer, |operand, channels| match operand {
                Some(operand) => {
                    let swizzle = std::array::from_fn(|at| channels[at.min(channels.len() - 1)]);
                    words.extend(read(Operand { swizzle, ..operand }, channels.len()));
                }
                None => words.extend(channels.iter().map(|_| Word::UNDEFINED)),
            })?;
        }
        Ok(words)
    }

    pub fn interpolate(&mut self, value: Value) -> Result<Words> {
        let pointer = self.pointer(self.module.arg(value, 0))?;
        let form = Form::Interpolate(self.module[value].op);
        let opcode = Opcode::ALL
            .iter()
            .copied()
            .find(|opcode| opcode.info().form == form)
            .expect("the table has each");
        let place = opcode
            .info()
            .sources
            .get(1)
            .map(|&kind| self.arg(value, 1).map(|place| place.source(kind)))
            .transpose()?;
        self.load(&pointer, &|input, count| {
            let sources: SmallVec<[Operand; 2]> = [input].into_iter().chain(place).collect();
            self.code.compute(self.code.head(opcode), first_channels(count), &sources)
        })
    }

    pub fn store(&self, pointer: &Pointer, mut words: &[Word]) -> Result<()> {
        ensure!(
            words.len() == self.layouts.word_count(pointer.shape.ty)?,
            "a value does not fit where it is stored"
        );
        if pointer.outer > 0 {
            let elements = self.elements(pointer)?;
            for (element, words) in
                elements.iter().zip(words.chunks((words.len() / elements.len().max(1)).max(1)))
            {
                self.store(element, words)?;
            }
        } else if self.is_memory(pointer) {
            for run in runs(&self.layouts.word_offsets(pointer.shape, pointer.bytes.constant)?) {
                let stored = words.split_off(..run.len()).unwrap_or_default();
                let (address, stored) =
                    (self.address(pointer, run[0])?, self.code.source(stored, Kind::Any));
                let (inst, resource) = self.memory_operand(Opcode::STORE, pointer)?;
                self.code.push(
                    inst,
                    &[Operand { mask: first_channels(run.len()), ..resource }, address, stored],
                );
            }
        } else if let Some((index, choices)) = self.choices(pointer)? {
            // Another invocation may be writing the others, so they are not rewritten.
            for (number, choice) in (0..).zip(&choices) {
                self.code.emit(Opcode::UIF, &[index.by(Op::IEqual, number).source(Kind::Bits)]);
                self.store(choice, words)?;
                self.code.emit(Opcode::ENDIF, &[]);
            }
        } else {
            self.registers(pointer, |operand, channels| {
                let mut placed = [Word::UNDEFINED; 4];
                let stored = words.split_off(..channels.len()).unwrap_or_default();
                channels
                    .iter()
                    .zip(stored)
                    .for_each(|(&channel, &word)| placed[usize::from(channel)] = word);
                operand.into_iter().for_each(|operand| self.code.assign(operand, placed));
            })?;
        }
        Ok(())
    }

    pub fn atomic(&mut self, value: Value) -> Result<Option<Words>> {
        let (module, op) = (self.module, self.module[value].op);
        let mut pointer = self.pointer(module.arg(value, 0))?;
        let bits = module.pointer_type(module.arg(value, 0)).map_or(0, |(_, ty)| ty.bits());
        ensure!(bits == 32, "TGSI has no {bits}-bit atomics");
        let last = self.arg(value, module.operands(value).len() - 1)?;
        let (op, operand) = match op {
            Op::AtomicLoad | Op::AtomicStore if !matches!(pointer.space, Space::Texel(..)) => {
                pointer.qualifiers |= Qualifiers::COHERENT | Qualifiers::VOLATILE;
                return match op {
                    Op::AtomicLoad => {
                        self.load(&pointer, &|operand, count| self.read(operand, count)).map(Some)
                    }
                    _ => self.store(&pointer, last.words()).map(|()| None),
                };
            }
            Op::AtomicLoad => (Op::AtomicOr, last.word(0)),
            Op::AtomicStore => (Op::AtomicExchange, last),
            Op::AtomicIIncrement => (Op::AtomicIAdd, last.word(1)),
            Op::AtomicIDecrement => (Op::AtomicIAdd, last.word(u32::MAX)),
            Op::AtomicISub => (Op::AtomicIAdd, last.map(Op::SNegate)),
            _ => (op, last),
        };
        let opcode =
            Opcode::ALL.iter().copied().find(|opcode| opcode.info().form == Form::Atomic(op));
        let opcode = opcode.ok_or_else(|| error!("TGSI has no {}", op.name()))?;
        let mut sources =
            vec![self.address(&pointer, pointer.bytes.constant)?, operand.source(Kind::Any)];
        if op == Op::AtomicCompareExchange {
            sources.push(self.arg(value, 4)?.source(Kind::Any));
        }
        let (inst, resource) = self.memory_operand(opcode, &pointer)?;
        sources.insert(0, resource);
        let old = self.code.compute(inst, 1, &sources);
        Ok((module[value].ty != Type::VOID).then_some(old))
    }
}

/// Runs of up to four words that follow each other in memory.
fn runs(offsets: &[u32]) -> impl Iterator<Item = &[u32]> {
    offsets.chunk_by(|&left, &right| left.wrapping_add(4) == right).flat_map(|run| run.chunks(4))
}
