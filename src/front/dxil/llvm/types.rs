//! The type table. A type refers only to earlier ones, since DXIL has no recursive types.

use super::codes::types as code;
use super::module::{Fields, Reader};
use super::record::Record;
use super::{Run, Span};
use crate::error::{Result, bail, ensure};
use crate::spare::{self, SpareVec};

spare::items!(Entry, (TypeId, Span));

pub type TypeId = u32;

/// Code may recurse over a type because deeper ones are refused.
const MAX_DEPTH: u8 = 64;
const ADDRESS_SPACES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeDef {
    Void,
    Label,
    Metadata,
    Int(u32),
    Float(u32),
    Pointer {
        pointee: TypeId,
        space: u32,
    },
    Array {
        element: TypeId,
        length: u32,
    },
    Vector {
        element: TypeId,
        length: u32,
    },
    /// `name` is empty for a literal struct.
    Struct {
        name: Run,
        members: Run,
    },
    Function {
        result: TypeId,
        parameters: Run,
    },
}

#[derive(Clone, Debug)]
struct Entry {
    def: TypeDef,
    depth: u8,
    /// The pointer to it in each address space; 0, which cannot be a pointer, for none.
    pointers: [TypeId; ADDRESS_SPACES],
}

#[derive(Debug, Default)]
pub struct Types {
    entries: SpareVec<Entry>,
    lists: SpareVec<TypeId>,
    boolean: Option<TypeId>,
    word: Option<TypeId>,
    void: Option<TypeId>,
    /// The structs that have a name, with their records.
    pub named: SpareVec<(TypeId, Span)>,
}

impl std::ops::Index<TypeId> for Types {
    type Output = TypeDef;

    #[inline]
    fn index(&self, ty: TypeId) -> &TypeDef {
        &self.entries[ty as usize].def
    }
}

impl Types {
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn list(&self, types: Run) -> &[TypeId] {
        &self.lists[types.range()]
    }

    /// The type of part `index` of an aggregate or vector. Only a struct checks the index.
    pub fn part(&self, ty: TypeId, index: u64) -> Option<TypeId> {
        match self[ty] {
            TypeDef::Array { element, .. } | TypeDef::Vector { element, .. } => Some(element),
            TypeDef::Struct { members, .. } => self.list(members).get(index as usize).copied(),
            _ => None,
        }
    }

    /// What is left of a type without the arrays around it.
    pub fn innermost(&self, mut ty: TypeId) -> TypeId {
        while let TypeDef::Array { element, .. } = self[ty] {
            ty = element;
        }
        ty
    }

    /// The number of parts of an aggregate or vector.
    pub fn length(&self, ty: TypeId) -> Option<u32> {
        match self[ty] {
            TypeDef::Array { length, .. } | TypeDef::Vector { length, .. } => Some(length),
            TypeDef::Struct { members, .. } => Some(members.len),
            _ => None,
        }
    }

    /// The width of an integer or float.
    #[inline]
    pub fn bits(&self, ty: TypeId) -> Option<u32> {
        match self[ty] {
            TypeDef::Int(bits) | TypeDef::Float(bits) => Some(bits),
            _ => None,
        }
    }

    /// What a pointer points to, and its address space.
    pub fn pointee(&self, ty: TypeId) -> Result<(TypeId, u32)> {
        let TypeDef::Pointer { pointee, space } = self[ty] else { bail!("a pointer is needed") };
        Ok((pointee, space))
    }

    #[inline]
    pub(super) fn checked(&self, id: u64) -> Result<TypeId> {
        ensure!(id < self.entries.len() as u64, "type {id} is not defined");
        Ok(id as TypeId)
    }

    #[inline(never)]
    pub(super) fn add(&mut self, def: TypeDef) -> Result<TypeId> {
        self.push(def)
    }

    #[inline(always)]
    fn push(&mut self, def: TypeDef) -> Result<TypeId> {
        let id = self.entries.len() as TypeId;
        let depth = |&ty: &TypeId| self.entries[ty as usize].depth;
        let deepest = |types| self.list(types).iter().map(depth).max().unwrap_or(0);
        let depth = 1 + match def {
            TypeDef::Pointer { pointee: part, .. }
            | TypeDef::Array { element: part, .. }
            | TypeDef::Vector { element: part, .. } => depth(&part),
            TypeDef::Struct { members, .. } => deepest(members),
            TypeDef::Function { result, parameters } => depth(&result).max(deepest(parameters)),
            _ => 0,
        };
        ensure!(depth <= MAX_DEPTH, "types nest deeper than the limit of {MAX_DEPTH}");
        match def {
            TypeDef::Int(1) => self.boolean = Some(id),
            TypeDef::Int(32) => self.word = Some(id),
            TypeDef::Void => self.void = Some(id),
            TypeDef::Pointer { pointee, space } => *self.pointer_slot(pointee, space)? = id,
            _ => {}
        }
        self.entries.push(Entry { def, depth, pointers: [0; ADDRESS_SPACES] });
        Ok(id)
    }

    fn pointer_slot(&mut self, pointee: TypeId, space: u32) -> Result<&mut TypeId> {
        let slot = self.entries[pointee as usize].pointers.get_mut(space as usize);
        let Some(slot) = slot else { bail!("address space {space} is not one of DXIL's") };
        Ok(slot)
    }

    pub(super) fn pointer(&mut self, pointee: TypeId, space: u32) -> Result<TypeId> {
        match *self.pointer_slot(pointee, space)? {
            0 => self.add(TypeDef::Pointer { pointee, space }),
            known => Ok(known),
        }
    }

    pub(super) fn boolean(&mut self) -> Result<TypeId> {
        self.boolean.map_or_else(|| self.add(TypeDef::Int(1)), Ok)
    }

    pub(super) fn word(&mut self) -> Result<TypeId> {
        self.word.map_or_else(|| self.add(TypeDef::Int(32)), Ok)
    }

    pub(super) fn void(&mut self) -> Result<TypeId> {
        self.void.map_or_else(|| self.add(TypeDef::Void), Ok)
    }

    pub(super) fn literal_struct(&mut self, members: [TypeId; 2]) -> Result<TypeId> {
        let members = Run::append(&mut self.lists, members);
        self.add(TypeDef::Struct { name: Run::default(), members })
    }

    fn add_list(&mut self, ids: &[u64]) -> Result<Run> {
        ids.iter().try_for_each(|&id| self.checked(id).map(drop))?;
        Ok(Run::append(&mut self.lists, ids.iter().map(|&id| id as TypeId)))
    }
}

impl Reader<'_> {
    pub(super) fn types(&mut self, record: &mut Record) -> Result<()> {
        self.module.types.entries.reserve(self.stream.block_bytes().min(1 << 16) / 8 + 16);
        self.module.types.lists.reserve(128);
        self.module.types.named.reserve(8);
        let mut name = Run::default();
        while let Some(code) = self.stream.record(record)? {
            let (types, mut fields) = (&mut self.module.types, Fields(record));
            let def = match code {
                code::NUMENTRY => continue,
                code::STRUCT_NAME => {
                    name = self.add_text(record, 0);
                    continue;
                }
                code::VOID => TypeDef::Void,
                code::LABEL => TypeDef::Label,
                code::METADATA => TypeDef::Metadata,
                code::HALF => TypeDef::Float(16),
                code::FLOAT => TypeDef::Float(32),
                code::DOUBLE => TypeDef::Float(64),
                code::INTEGER => match fields.next()? {
                    bits @ 1..=64 => TypeDef::Int(bits as u32),
                    bits => bail!("DXIL has no integers of {bits} bits"),
                },
                code::POINTER => {
                    let pointee = types.checked(fields.next()?)?;
                    TypeDef::Pointer { pointee, space: fields.word()? }
                }
                code::ARRAY | code::VECTOR => {
                    let (length, element) = (fields.word()?, types.checked(fields.next()?)?);
                    match code {
                        code::ARRAY => TypeDef::Array { element, length },
                        _ => TypeDef::Vector { element, length },
                    }
                }
                code::STRUCT_ANON | code::STRUCT_NAMED | code::OPAQUE => {
                    let _packed = fields.next()?;
                    TypeDef::Struct { name, members: types.add_list(fields.0)? }
                }
                code::FUNCTION => {
                    ensure!(fields.next()? == 0, "DXIL has no variadic functions");
                    let result = types.checked(fields.next()?)?;
                    TypeDef::Function { result, parameters: types.add_list(fields.0)? }
                }
                _ => bail!("DXIL has no such type"),
            };
            let id = types.push(def)?;
            if std::mem::take(&mut name).len != 0 {
                types.named.push((id, self.stream.span));
            }
        }
        Ok(())
    }
}
