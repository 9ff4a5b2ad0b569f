//! A function's body. Operands count back from the value being defined, and may refer forward.

use super::codes::{self, function as code};
use super::module::{Fields, Reader};
use super::record::Record;
use super::stream::Entry;
use super::{
    BinaryOp, Body, CastOp, Instruction, Kind, Location, Marks, Predicate, RmwOp, Run, TypeDef,
    TypeId, ValueId, ValueKind,
};
use crate::error::{Result, bail, ensure};

/// The operands of one record, on their way into the module's pool.
pub(super) struct Decoder<'r, 'a> {
    pub reader: &'r mut Reader<'a>,
    pub fields: Fields<'r>,
    /// The file's number for the next value.
    pub next: u32,
    /// How many blocks the function declares.
    pub blocks: u32,
    marks: Marks,
    alignment: u8,
}

impl Reader<'_> {
    pub(super) fn body(&mut self, record: &mut Record) -> Result<()> {
        self.begin_body()?;
        let read = self.instructions(record);
        let module = &mut self.module;
        let read_up_to = module.blocks.last().map_or(0, |block| block.range().end);
        let unfinished = read_up_to < module.instructions.len();
        if unfinished {
            module.blocks.push(Run::since(read_up_to, &module.instructions));
        }
        let index = module.bodies.len() - 1;
        let body = &mut module.bodies[index];
        body.values = Run::since(body.values.start as usize, &module.values);
        body.instructions = Run::since(body.instructions.start as usize, &module.instructions);
        body.blocks = Run::since(body.blocks.start as usize, &module.blocks);
        let (declared, found) = (read?, body.blocks.len);
        ensure!(!unfinished, "the last block of a function has no terminator");
        ensure!(found == declared && found > 0, "a function has {found} of its {declared} blocks");
        self.resolve_phis(index)
    }

    fn begin_body(&mut self) -> Result<()> {
        let module = &mut self.module;
        if module.bodies.is_empty() {
            self.shared_values = module.values.len() as u32;
        }
        self.local_shift = module.values.len() as u32 - self.shared_values;
        let waiting = module.functions[self.next_function..].iter().position(|f| f.defined);
        let Some(skipped) = waiting else { bail!("there are more bodies than functions") };
        let function = self.next_function + skipped;
        self.next_function = function + 1;
        module.functions[function].body = Some(module.bodies.len() as u32);
        let empty = |start: usize| Run { start: start as u32, len: 0 };
        module.bodies.push(Body {
            function: function as u32,
            values: empty(module.values.len()),
            instructions: empty(module.instructions.len()),
            blocks: empty(module.blocks.len()),
            span: self.stream.span,
        });
        let parameters = module.types.list(module.functions[function].parameters);
        ensure!(parameters.len() <= 255, "a function has more than the limit of 255 parameters");
        let arguments = parameters.iter().map(|&ty| super::Value { ty, kind: ValueKind::Argument });
        module.values.extend(arguments);
        Ok(())
    }

    /// Reads to the end of the body, and returns how many blocks it declared.
    fn instructions(&mut self, record: &mut Record) -> Result<u32> {
        let index = self.module.bodies.len() - 1;
        let first_value = self.module.bodies[index].values.start;
        let (mut blocks, mut block_start) = (0, self.module.instructions.len());
        loop {
            let code = match self.stream.next(record)? {
                Entry::End => return Ok(blocks),
                Entry::Record(code) => code,
                Entry::Block(id) => {
                    self.inner_block(id, record)?;
                    continue;
                }
            };
            let mut fields = Fields(record);
            match code {
                code::DECLAREBLOCKS => {
                    ensure!(blocks == 0, "the blocks are declared already");
                    blocks = fields.word()?;
                    self.module.bodies[index].span = self.stream.span;
                }
                code::DEBUG_LOC => {
                    let (line, _column, scope) = (fields.word()?, fields.next()?, fields.word()?);
                    self.locate(line, scope);
                }
                code::DEBUG_LOC_AGAIN => {
                    if let Some(&Location { line, scope, .. }) = self.module.locations.last() {
                        self.locate(line, scope);
                    }
                }
                _ => {
                    let next = self.module.values.len() as u32 - first_value + self.shared_values;
                    let (marks, alignment) = (Marks::empty(), 0);
                    let decoder = Decoder { reader: self, fields, next, blocks, marks, alignment };
                    if decoder.instruction(code)?.is_terminator() {
                        self.module.blocks.push(Run::since(block_start, &self.module.instructions));
                        block_start = self.module.instructions.len();
                    }
                }
            }
        }
    }

    fn locate(&mut self, line: u32, scope: u32) {
        if let Some(instruction) = (self.module.instructions.len() as u32).checked_sub(1) {
            self.module.locations.push(Location { instruction, line, scope });
        }
    }

    fn inner_block(&mut self, id: u32, record: &mut Record) -> Result<()> {
        let read = match id {
            codes::constants::BLOCK => Self::constants,
            codes::symbols::BLOCK => Self::symbols,
            codes::attachments::BLOCK if self.stream.has_content() => {
                self.read_kinds(record)?;
                Self::attachments
            }
            _ => {
                self.stream.skip();
                return Ok(());
            }
        };
        self.stream.enter();
        read(self, record)
    }

    fn read_kinds(&mut self, record: &mut Record) -> Result<()> {
        let Some(kinds) = self.kinds.take() else { return Ok(()) };
        let here = self.stream.revisit(kinds);
        self.stream.enter();
        self.metadata(record)?;
        self.stream.revisit(here);
        Ok(())
    }

    fn attachments(&mut self, record: &mut Record) -> Result<()> {
        let first = self.module.bodies.last().map_or(0, |body| body.instructions.start as usize);
        while self.stream.record(record)?.is_some() {
            // With an even number of operands it is about the function itself.
            if record.len() % 2 == 1 {
                let kinds = record[1..].iter().step_by(2);
                let marks: Marks = kinds.map(|&kind| self.module.metadata.mark(kind)).collect();
                let index = Fields(record).word()?;
                match self.module.instructions[first..].get_mut(index as usize) {
                    Some(instruction) => instruction.marks |= marks,
                    None => bail!("the function has no instruction {index}"),
                }
            }
        }
        Ok(())
    }
}

impl Decoder<'_, '_> {
    #[inline(always)]
    fn instruction(mut self, code: u32) -> Result<Kind> {
        let start = self.reader.module.operands.len();
        let (kind, ty) = self.operation(code)?;
        let Self { reader, marks, alignment, .. } = self;
        let ty = ty.map_or_else(|| reader.module.types.void(), Ok)?;
        let defined = ValueKind::Instruction(reader.module.instructions.len() as u32);
        let gives = reader.module.types[ty] != TypeDef::Void;
        let result = gives.then(|| reader.add_value(ty, defined));
        let (operands, span) = (Run::since(start, &reader.module.operands), reader.stream.span);
        let instruction = Instruction { kind, marks, alignment, ty, result, operands, span };
        reader.module.instructions.push(instruction);
        Ok(kind)
    }

    /// The kind, and the type of the result if there is one.
    #[inline(always)]
    fn operation(&mut self, code: u32) -> Result<(Kind, Option<TypeId>)> {
        let (kind, ty) = match code {
            code::BINOP => self.binary()?,
            code::CALL => (Kind::Call, self.call()?),
            code::CAST => {
                self.typed()?;
                let ty = self.ty()?;
                (Kind::Cast(CastOp::decode(self.fields.next()?)?), ty)
            }
            code::CMP2 => self.compare()?,
            code::VSELECT => {
                let (ty, _, _) = (self.typed()?, self.value()?, self.typed()?);
                self.put_condition_first();
                (Kind::Select, ty)
            }
            code::EXTRACTVAL => {
                let aggregate = self.typed()?;
                (Kind::ExtractValue, self.literal_path(aggregate)?)
            }
            code::INSERTVAL => {
                let (aggregate, _) = (self.typed()?, self.typed()?);
                self.literal_path(aggregate)?;
                (Kind::InsertValue, aggregate)
            }
            code::EXTRACTELT | code::INSERTELT | code::SHUFFLEVEC => self.vector(code)?,
            code::PHI => (Kind::Phi, self.phi()?),
            code::ALLOCA => (Kind::Alloca, self.alloca()?),
            code::GEP => (Kind::Gep, self.gep()?),
            code::LOAD => {
                self.typed()?;
                let ty = self.ty()?;
                self.access()?;
                (Kind::Load, ty)
            }
            code::ATOMICRMW => {
                let pointer = self.typed()?;
                self.value()?;
                let op = RmwOp::decode(self.fields.next()?)?;
                (Kind::Rmw(op), self.reader.module.types.pointee(pointer)?.0)
            }
            code::CMPXCHG => {
                let (_, ty, _) = (self.typed()?, self.typed()?, self.value()?);
                let types = &mut self.reader.module.types;
                let success = types.boolean()?;
                (Kind::CompareExchange, types.literal_struct([ty, success])?)
            }
            _ => return Ok((self.statement(code)?, None)),
        };
        Ok((kind, Some(ty)))
    }

    /// An instruction without a result.
    #[inline(always)]
    fn statement(&mut self, code: u32) -> Result<Kind> {
        Ok(match code {
            code::STORE => {
                let _ = (self.typed()?, self.typed()?);
                self.access()?;
                Kind::Store
            }
            code::RET => {
                if !self.fields.0.is_empty() {
                    self.typed()?;
                }
                Kind::Return
            }
            code::BR => {
                self.block()?;
                if !self.fields.0.is_empty() {
                    let _ = (self.block()?, self.value()?);
                    self.put_condition_first();
                }
                Kind::Branch
            }
            code::SWITCH => {
                let _ = (self.ty()?, self.value()?, self.block()?);
                while let Some(case) = self.fields.optional() {
                    self.push(self.reader.value_id(case));
                    self.block()?;
                }
                Kind::Switch
            }
            code::UNREACHABLE => Kind::Unreachable,
            _ => bail!("DXIL has no such instruction"),
        })
    }

    #[inline(always)]
    pub fn push(&mut self, operand: u32) {
        self.reader.module.operands.push(operand);
    }

    /// A record has a condition after its two choices.
    #[inline(always)]
    fn put_condition_first(&mut self) {
        if let [.., then, otherwise, condition] = &mut self.reader.module.operands[..] {
            (*then, *otherwise, *condition) = (*condition, *then, *otherwise);
        }
    }

    #[inline(always)]
    pub fn ty(&mut self) -> Result<TypeId> {
        self.reader.module.types.checked(self.fields.next()?)
    }

    /// The file's number for the next operand. A forward reference wraps around in 32 bits.
    #[inline(always)]
    fn absolute(&mut self) -> Result<u32> {
        Ok(self.next.wrapping_sub(self.fields.next()? as u32))
    }

    #[inline(always)]
    fn value(&mut self) -> Result<ValueId> {
        let absolute = self.absolute()?;
        let id = self.reader.value_id(absolute.into());
        self.push(id);
        Ok(id)
    }

    /// A value and its type, which follows it only if it is not defined yet.
    #[inline(always)]
    fn typed(&mut self) -> Result<TypeId> {
        let id = self.value()?;
        match self.reader.module.values.get(id as usize) {
            Some(value) => Ok(value.ty),
            None => self.ty(),
        }
    }

    #[inline(always)]
    fn block(&mut self) -> Result<u32> {
        let block = self.fields.next()?;
        ensure!(block < self.blocks.into(), "block {block} is not one of the function's");
        ensure!(block != 0, "it branches to the entry block");
        self.push(block as u32);
        Ok(block as u32)
    }

    #[inline(always)]
    fn binary(&mut self) -> Result<(Kind, TypeId)> {
        let (ty, _) = (self.typed()?, self.value()?);
        let op = BinaryOp::decode(self.fields.next()?)?;
        let flags = self.fields.optional().unwrap_or(0);
        let (first, second) = match op {
            _ if matches!(self.reader.module.types[ty], TypeDef::Float(_)) => {
                (Marks::FAST, Marks::empty())
            }
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl => {
                (Marks::NO_UNSIGNED_WRAP, Marks::NO_SIGNED_WRAP)
            }
            _ => (Marks::EXACT, Marks::empty()),
        };
        let marked = |marks, bit: u64| if flags & bit != 0 { marks } else { Marks::empty() };
        self.marks = marked(first, 1) | marked(second, 2);
        Ok((Kind::Binary(op), ty))
    }

    #[inline(always)]
    fn compare(&mut self) -> Result<(Kind, TypeId)> {
        let (operand, _) = (self.typed()?, self.value()?);
        let predicate = Predicate::decode(self.fields.next()?)?;
        self.marks.set(Marks::FAST, self.fields.optional().is_some_and(|flags| flags & 1 != 0));
        let types = &mut self.reader.module.types;
        let mut ty = types.boolean()?;
        if let TypeDef::Vector { length, .. } = types[operand] {
            ty = types.add(TypeDef::Vector { element: ty, length })?;
        }
        Ok((Kind::Compare(predicate), ty))
    }

    #[inline(always)]
    fn call(&mut self) -> Result<TypeId> {
        const EXPLICIT_TYPE: u64 = 1 << 15;
        let (_attributes, convention) = (self.fields.next()?, self.fields.next()?);
        if convention & EXPLICIT_TYPE != 0 {
            self.ty()?;
        }
        let callee = self.absolute()?;
        let callee = self.reader.module.value(self.reader.value_id(callee.into()));
        let Some(ValueKind::Function(index)) = callee.map(|callee| callee.kind) else {
            bail!("what it calls is not a function")
        };
        self.push(index);
        let function = &self.reader.module.functions[index as usize];
        let (result, parameters) = (function.result, function.parameters);
        let (given, taken) = (self.fields.0.len(), parameters.len as usize);
        ensure!(given == taken, "it has {given} arguments for {taken} parameters");
        let Reader { module, shared_values, local_shift, .. } = self.reader;
        let (types, next, shared_values, local_shift) =
            (&module.types, self.next, *shared_values, *local_shift);
        if local_shift == 0 {
            module
                .operands
                .extend(self.fields.0.iter().map(move |&back| next.wrapping_sub(back as u32)));
            return Ok(result);
        }
        let arguments = self.fields.0.iter().zip(types.list(parameters)).map(|(&back, &ty)| {
            let id = next.wrapping_sub(back as u32);
            let is_local = id >= shared_values && types[ty] != TypeDef::Metadata;
            if is_local { id.saturating_add(local_shift) } else { id }
        });
        module.operands.extend(arguments);
        Ok(result)
    }

    /// Takes the remaining operands as indexes into `ty`, and gives the type that they lead to.
    #[inline(always)]
    fn literal_path(&mut self, mut ty: TypeId) -> Result<TypeId> {
        loop {
            let (index, types) = (self.fields.word()?, &self.reader.module.types);
            let inside = types.length(ty).is_some_and(|length| index < length);
            let Some(part) = types.part(ty, index.into()).filter(|_| inside) else {
                bail!("the aggregate has no part {index}")
            };
            self.push(index);
            if self.fields.0.is_empty() {
                return Ok(part);
            }
            ty = part;
        }
    }

    #[inline(always)]
    fn vector(&mut self, code: u32) -> Result<(Kind, TypeId)> {
        let vector = self.typed()?;
        let TypeDef::Vector { element, .. } = self.reader.module.types[vector] else {
            bail!("a vector is needed")
        };
        if code != code::EXTRACTELT {
            self.value()?;
        }
        let (last, types) = (self.typed()?, &mut self.reader.module.types);
        Ok(match (code, types[last]) {
            (code::EXTRACTELT, _) => (Kind::ExtractElement, element),
            (code::INSERTELT, _) => (Kind::InsertElement, vector),
            (_, TypeDef::Vector { length, .. }) => {
                (Kind::Shuffle, types.add(TypeDef::Vector { element, length })?)
            }
            _ => bail!("the mask is not a vector"),
        })
    }

    #[inline(always)]
    fn alloca(&mut self) -> Result<TypeId> {
        const EXPLICIT_TYPE: u64 = 1 << 6;
        let (ty, _count_type, count) = (self.ty()?, self.ty()?, self.fields.next()?);
        let count = self.reader.module.number(self.reader.value_id(count));
        ensure!(count == Some(1), "DXIL allocates one object at a time");
        let flags = self.fields.next()?;
        self.alignment = flags as u8 & 31;
        let types = &mut self.reader.module.types;
        let ty = if flags & EXPLICIT_TYPE != 0 { ty } else { types.pointee(ty)?.0 };
        types.pointer(ty, 0)
    }

    #[inline(always)]
    fn gep(&mut self) -> Result<TypeId> {
        self.marks.set(Marks::INBOUNDS, self.fields.next()? != 0);
        let (_pointee, pointer) = (self.ty()?, self.typed()?);
        let (mut ty, space) = self.reader.module.types.pointee(pointer)?;
        // The first index steps over whole objects, and leaves the type as it is.
        if !self.fields.0.is_empty() {
            self.typed()?;
        }
        while !self.fields.0.is_empty() {
            self.typed()?;
            let module = &self.reader.module;
            let index = module.operands.last().and_then(|&index| module.number(index));
            let Some(part) = module.types.part(ty, index.unwrap_or(u64::MAX)) else {
                bail!("an index leads to no part of its type")
            };
            ty = part;
        }
        self.reader.module.types.pointer(ty, space)
    }

    /// The last operands of a load or store.
    #[inline(always)]
    fn access(&mut self) -> Result<()> {
        self.alignment = self.fields.next()? as u8 & 31;
        self.marks.set(Marks::VOLATILE, self.fields.next()? != 0);
        Ok(())
    }
}
