//! The module block: globals, functions, attributes and names, and the blocks within it.

use smallvec::SmallVec;

use super::codes::{self, module as code};
use super::record::Record;
use super::stream::{Entry, Postponed, Stream};
use super::{Attributes, Function, Global, MAGIC, Module, Run, TypeDef, Value, ValueId, ValueKind};
use crate::error::{Error, Result, bail, ensure, error};

/// How much of a module to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// Up to the end of the first metadata block.
    Metadata,
}

/// Reads the bitcode that lies `offset` bytes into its file. After a fault the module holds what
/// came before it.
pub fn read(bytes: &[u8], offset: usize, extent: Extent) -> (Module, Option<Error>) {
    let mut reader = Reader {
        stream: Stream::new(bytes),
        module: Module { offset, ..Module::default() },
        groups: Vec::new(),
        attributes: SmallVec::new(),
        shared_values: 0,
        local_shift: 0,
        next_function: 0,
        kinds: None,
    };
    reader.reserve(bytes.len(), extent);
    let fault = match bytes.starts_with(MAGIC) {
        true => reader.file(extent).err().map(|error| reader.placed(error)),
        false => Some(error!("LLVM bitcode does not start here").at_byte(offset)),
    };
    reader.module.abbreviations = reader.stream.abbreviations;
    (reader.module, fault)
}

/// What is left of a record's operands.
pub(super) struct Fields<'a>(pub &'a [u64]);

impl Fields<'_> {
    #[inline]
    pub fn optional(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        self.optional().ok_or_else(too_few_operands)
    }

    #[inline]
    pub fn word(&mut self) -> Result<u32> {
        let number = self.next()?;
        u32::try_from(number).map_err(|_| error!("the operand {number} is too large"))
    }
}

#[cold]
fn too_few_operands() -> Error {
    Error::new("it has too few operands")
}

/// A number whose sign is its lowest bit, as two's complement.
#[inline]
pub(super) fn signed(rotated: u64) -> u64 {
    match rotated {
        1 => 1 << 63,
        _ if rotated & 1 == 1 => (rotated >> 1).wrapping_neg(),
        _ => rotated >> 1,
    }
}

pub(super) struct Reader<'a> {
    pub stream: Stream<'a>,
    pub module: Module,
    groups: Vec<(u64, Attributes)>,
    attributes: SmallVec<[Attributes; 16]>,
    /// How many values all functions share, once the first body has begun; before that, 0.
    pub shared_values: u32,
    /// How many values the bodies before the current one have.
    pub local_shift: u32,
    /// No function before this one still lacks its body.
    pub next_function: usize,
    /// The names of the kinds of attachment. They are long, and most code has no attachment.
    pub kinds: Option<Postponed>,
}

impl Reader<'_> {
    /// Makes room by the usual density of bitcode.
    fn reserve(&mut self, bytes: usize, extent: Extent) {
        let (module, bytes) = (&mut self.module, bytes.min(1 << 20));
        module.text.reserve(512 + bytes / 4);
        module.functions.reserve(24);
        module.values.reserve(bytes / 6);
        module.operands.reserve(bytes / 2);
        if extent == Extent::Whole {
            module.instructions.reserve(bytes / 6);
            module.blocks.reserve(4 + bytes / 128);
        }
    }

    /// Adds the operands of a record from `first` on to the module's text.
    #[inline]
    pub fn add_text(&mut self, record: &mut Record, first: usize) -> Run {
        let start = self.module.text.len();
        record.text(first, self.stream.bytes, &mut self.module.text);
        Run::since(start, &self.module.text)
    }

    /// Says which record an error is about, unless it says so itself.
    fn placed(&self, error: Error) -> Error {
        if error.place() != crate::error::Place::Unknown {
            return error;
        }
        let (block, message) = (self.stream.block(), error.message());
        let error = match (codes::block_name(block), self.stream.last) {
            (None, _) => error,
            (Some(name), Some(Entry::Record(code))) => match codes::record_name(block, code) {
                Some(record) => error!("{name} block, {record} record: {message}"),
                None => error!("{name} block, record {code}: {message}"),
            },
            (Some(name), _) => error!("{name} block: {message}"),
        };
        error.at(self.module.place(self.stream.span))
    }

    fn file(&mut self, extent: Extent) -> Result<()> {
        let record = &mut Record::default();
        match self.stream.next(record)? {
            Entry::Block(code::BLOCK) => self.stream.enter(),
            Entry::Block(13) => bail!("this is bitcode of a later LLVM than DXIL's 3.7"),
            _ => bail!("the bitcode does not start with a module"),
        }
        loop {
            match self.stream.next(record)? {
                Entry::Record(code) => self.declaration(code, record)?,
                Entry::Block(id) => {
                    self.block(id, extent, record)?;
                    if (id, extent) == (codes::metadata::BLOCK, Extent::Metadata) {
                        return Ok(());
                    }
                }
                Entry::End => break,
            }
        }
        let lacks_body = |function: &&Function| function.defined && function.body.is_none();
        if let Some(function) = self.module.functions.iter().find(lacks_body) {
            let error = error!("function {} has no body", self.module.text(function.name));
            return Err(error.at(self.module.place(function.span)));
        }
        Ok(())
    }

    fn block(&mut self, id: u32, extent: Extent, record: &mut Record) -> Result<()> {
        let read = match (id, extent) {
            (codes::information::BLOCK, _) => {
                |reader: &mut Self, record: &mut _| reader.stream.block_information(record)
            }
            (codes::types::BLOCK, _) => Self::types,
            (codes::constants::BLOCK, _) => Self::constants,
            (codes::metadata::BLOCK, _) => match self.stream.postpone(codes::metadata::KIND) {
                None => Self::metadata,
                kinds => {
                    self.kinds = kinds;
                    return Ok(());
                }
            },
            (codes::attribute_groups::BLOCK, Extent::Whole) => Self::attribute_groups,
            (codes::attributes::BLOCK, Extent::Whole) => Self::attribute_lists,
            (codes::symbols::BLOCK, Extent::Whole) => Self::symbols,
            (codes::function::BLOCK, Extent::Whole) => Self::body,
            _ => {
                self.stream.skip();
                return Ok(());
            }
        };
        let late = id == codes::constants::BLOCK && !self.module.bodies.is_empty();
        ensure!(!late, "constants follow the first function");
        self.stream.enter();
        read(self, record)
    }

    #[inline]
    pub fn add_value(&mut self, ty: super::TypeId, kind: ValueKind) -> ValueId {
        self.module.values.push(Value { ty, kind });
        self.module.values.len() as ValueId - 1
    }

    /// The module-wide id of the value that the file numbers `id` here. It may not exist yet.
    #[inline]
    pub fn value_id(&self, id: u64) -> ValueId {
        let id = id.try_into().unwrap_or(ValueId::MAX);
        if id < self.shared_values { id } else { id.saturating_add(self.local_shift) }
    }

    fn declaration(&mut self, code: u32, record: &mut Record) -> Result<()> {
        let mut fields = Fields(record);
        let declares = matches!(code, code::GLOBALVAR | code::FUNCTION);
        ensure!(!declares || self.module.bodies.is_empty(), "it follows the first function");
        match code {
            code::VERSION => {
                let version = fields.next()?;
                ensure!(version == 1, "DXIL is a module of version 1, not {version}");
            }
            code::TRIPLE => {
                let triple = self.add_text(record, 0);
                let is_dxil = self.module.bytes(triple).starts_with(b"dxil");
                ensure!(is_dxil, "this is bitcode for {}, not DXIL", self.module.text(triple));
            }
            code::GLOBALVAR => self.global(fields)?,
            code::FUNCTION => self.function(fields)?,
            code::ALIAS | code::ALIAS_OLD => bail!("DXIL has no aliases"),
            _ => {}
        }
        Ok(())
    }

    fn global(&mut self, mut fields: Fields) -> Result<()> {
        let types = &mut self.module.types;
        let (ty, flags) = (types.checked(fields.next()?)?, fields.word()?);
        let (ty, space) = if flags & 2 != 0 { (ty, flags >> 2) } else { types.pointee(ty)? };
        let pointer = types.pointer(ty, space)?;
        let (initial, linkage, alignment) = (fields.word()?, fields.next()?, fields.next()?);
        let value = self.add_value(pointer, ValueKind::Global(self.module.globals.len() as u32));
        self.module.globals.push(Global {
            name: Run::default(),
            value,
            ty,
            space,
            constant: flags & 1 != 0,
            internal: is_internal(linkage),
            unnamed_address: fields.0.get(3).is_some_and(|&unnamed| unnamed != 0),
            initial: initial.checked_sub(1),
            alignment: alignment as u8 & 31,
            span: self.stream.span,
        });
        Ok(())
    }

    fn function(&mut self, mut fields: Fields) -> Result<()> {
        let types = &mut self.module.types;
        let mut ty = types.checked(fields.next()?)?;
        if let TypeDef::Pointer { pointee, .. } = types[ty] {
            ty = pointee;
        }
        let TypeDef::Function { result, parameters } = types[ty] else {
            bail!("type {ty} is not that of a function")
        };
        let pointer = types.pointer(ty, 0)?;
        let (_convention, prototype, linkage) = (fields.next()?, fields.next()?, fields.next()?);
        let list = (fields.word()? as usize).checked_sub(1);
        let attributes = list.and_then(|list| self.attributes.get(list).copied());
        self.add_value(pointer, ValueKind::Function(self.module.functions.len() as u32));
        self.module.functions.push(Function {
            name: Run::default(),
            result,
            parameters,
            internal: is_internal(linkage),
            defined: prototype == 0,
            is_operation: false,
            attributes: attributes.unwrap_or_default(),
            span: self.stream.span,
            body: None,
        });
        Ok(())
    }

    fn attribute_groups(&mut self, record: &mut Record) -> Result<()> {
        while self.stream.record(record)?.is_some() {
            let mut fields = Fields(record);
            let (group, _parameter) = (fields.next()?, fields.next()?);
            let mut found = Attributes::empty();
            while let Some(kind) = fields.optional() {
                match kind {
                    0 => drop(fields.next()?),
                    1 => drop((fields.next()?, fields.next()?)),
                    _ => {
                        let key = terminated(&mut fields);
                        found |=
                            attribute(key, if kind == 4 { terminated(&mut fields) } else { &[] });
                    }
                }
            }
            if !found.is_empty() {
                self.groups.push((group, found));
            }
        }
        self.groups.sort_unstable_by_key(|group| group.0);
        Ok(())
    }

    fn attribute_lists(&mut self, record: &mut Record) -> Result<()> {
        while self.stream.record(record)?.is_some() {
            let find = |id| self.groups.binary_search_by_key(id, |group| group.0).ok();
            let found = record.iter().filter_map(find).map(|index| self.groups[index].1);
            self.attributes.push(found.collect());
        }
        Ok(())
    }

    /// The names of a module's globals and functions, or of a function's values and blocks.
    pub fn symbols(&mut self, record: &mut Record) -> Result<()> {
        while let Some(code) = self.stream.record(record)? {
            let (id, name) = (Fields(record).word()?, self.add_text(record, 1));
            if code == codes::symbols::BBENTRY {
                let first = self.module.bodies.last().map_or(0, |body| body.blocks.start);
                self.module.block_names.push((first.saturating_add(id), name));
                continue;
            }
            let (value, module) = (self.value_id(id.into()), &mut self.module);
            match module.value(value).map(|value| value.kind) {
                Some(ValueKind::Global(index)) => module.globals[index as usize].name = name,
                Some(ValueKind::Function(index)) => {
                    let is_operation = module.bytes(name).starts_with(b"dx.op.");
                    let function = &mut module.functions[index as usize];
                    (function.name, function.is_operation) = (name, is_operation);
                }
                Some(_) => module.value_names.push((value, name)),
                None => bail!("value {id} is not defined"),
            }
        }
        Ok(())
    }
}

fn is_internal(linkage: u64) -> bool {
    matches!(linkage, 3 | 9)
}

/// The characters up to the next zero.
fn terminated<'a>(fields: &mut Fields<'a>) -> &'a [u64] {
    let text = fields.0.split(|&character| character == 0).next().unwrap_or_default();
    fields.0 = fields.0.get(text.len() + 1..).unwrap_or_default();
    text
}

pub(super) fn spells(characters: &[u64], text: &str) -> bool {
    characters.len() == text.len() && characters.iter().copied().eq(text.bytes().map(u64::from))
}

fn attribute(key: &[u64], value: &[u64]) -> Attributes {
    let denormals = spells(key, "fp32-denorm-mode");
    match () {
        () if denormals && spells(value, "ftz") => Attributes::FLUSH_DENORMALS,
        () if denormals && spells(value, "preserve") => Attributes::PRESERVE_DENORMALS,
        () if spells(key, "waveops-include-helper-lanes") => Attributes::WAVES_INCLUDE_HELPERS,
        () => Attributes::empty(),
    }
}
