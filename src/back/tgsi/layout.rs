//! Where the words of a value lie in memory, in registers and in a list of words.

use std::cell::RefCell;

use rspirv::spirv::Decoration;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::code::Word;
use super::defaults::Defaults;
use crate::error::{Result, bail, ensure, error};
use crate::ir::{Lookup, Module, Type, TypeDef};

/// The bytes of a register.
pub const REGISTER: u32 = 16;
/// The most bytes in one value or variable: as much as a register file holds.
pub const MAX_BYTES: u32 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    /// As the decorations say.
    Explicit,
    /// One word after another.
    Tight,
    /// Each scalar or vector starts a register.
    Registers,
}

/// A type as it is laid out. A matrix takes its layout from the struct around it.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub ty: Type,
    pub packing: Packing,
    matrix_stride: u32,
    row_major: bool,
}

/// An index that is known at run time only.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub index: Word,
    pub stride: u32,
    /// `None` in an array without a length.
    pub count: Option<u32>,
}

/// A sum of bytes, or of elements of an array of descriptors. It wraps as a device's would.
#[derive(Clone, Debug, Default)]
pub struct Offset {
    pub constant: u32,
    pub terms: SmallVec<[Term; 2]>,
}

impl Offset {
    pub fn add(&mut self, term: Term) {
        match term.index.bits() {
            Some(index) => {
                self.constant = self.constant.wrapping_add(index.wrapping_mul(term.stride))
            }
            None => self.terms.push(term),
        }
    }
}

impl Shape {
    pub fn new(ty: Type, packing: Packing) -> Self {
        Self { ty, packing, matrix_stride: 0, row_major: false }
    }
}

pub struct Layouts<'m> {
    pub module: &'m Module,
    pub lookup: Lookup,
    pub defaults: Defaults,
    /// Types may share their parts, so sizes are kept.
    sizes: RefCell<FxHashMap<(Type, Packing), u32>>,
}

impl<'m> Layouts<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self {
            module,
            lookup: Lookup::new(module),
            defaults: Defaults::new(module),
            sizes: Default::default(),
        }
    }

    pub fn member_decoration(&self, ty: Type, member: u32, decoration: Decoration) -> Option<u32> {
        self.lookup.decoration(self.module, ty, Some(member), decoration)
    }

    /// How many parts a composite has; `None` for an array without a length.
    pub fn count(&self, ty: Type) -> Result<Option<u32>> {
        Ok(Some(match self.module.types[ty] {
            TypeDef::Array { length: None, .. } => return Ok(None),
            TypeDef::Array { length: Some(length), .. } => {
                self.defaults.bits(self.module, length)?.min(u32::MAX.into()) as u32
            }
            TypeDef::Matrix { columns, .. } => columns,
            TypeDef::Struct(ref members) => members.len() as u32,
            _ => ty.components() as u32,
        }))
    }

    /// The bytes of a type without explicit layout.
    pub fn size(&self, ty: Type, packing: Packing) -> Result<u32> {
        if let Some(scalar) = ty.scalar() {
            ensure!(
                matches!(scalar.bits(), 1 | 32 | 64),
                "TGSI has no {}-bit numbers",
                scalar.bits()
            );
            let bytes = scalar.bits().max(32) / 8 * ty.components() as u32;
            return Ok(if packing == Packing::Registers {
                bytes.next_multiple_of(REGISTER)
            } else {
                bytes
            });
        }
        if let Some(&size) = self.sizes.borrow().get(&(ty, packing)) {
            return Ok(size);
        }
        let size = match &self.module.types[ty] {
            TypeDef::Struct(members) => members.iter().try_fold(0u32, |sum, &member| {
                self.size(member, packing).map(|size| sum.saturating_add(size))
            })?,
            TypeDef::Array { element: part, .. } | TypeDef::Matrix { column: part, .. } => {
                let count = self
                    .count(ty)?
                    .ok_or_else(|| error!("an array without a length has no size"))?;
                self.size(*part, packing)?.max(4).saturating_mul(count)
            }
            TypeDef::Pointer(..) => bail!("TGSI has no pointers"),
            _ => bail!("TGSI cannot keep a resource in a variable or choose between two"),
        };
        ensure!(
            size <= MAX_BYTES,
            "a value or variable is larger than the limit of {MAX_BYTES} bytes"
        );
        self.sizes.borrow_mut().insert((ty, packing), size);
        Ok(size)
    }

    pub fn word_count(&self, ty: Type) -> Result<usize> {
        Ok(self.size(ty, Packing::Tight)? as usize / 4)
    }

    /// Goes into a part of a composite, and adds its place to `offset`.
    pub fn step(&self, shape: Shape, index: Word, offset: &mut Offset) -> Result<Shape> {
        let (explicit, member) = (shape.packing == Packing::Explicit, index.bits().unwrap_or(0));
        let ty = self
            .module
            .types
            .part(shape.ty, member)
            .ok_or_else(|| error!("an index goes into no composite"))?;
        let mut part = Shape { ty, ..shape };
        let stride = match &self.module.types[shape.ty] {
            TypeDef::Struct(_) if explicit => {
                let decoration = |decoration| self.member_decoration(shape.ty, member, decoration);
                part.matrix_stride = decoration(Decoration::MatrixStride).unwrap_or(0);
                part.row_major = decoration(Decoration::RowMajor).is_some();
                let start = decoration(Decoration::Offset)
                    .ok_or_else(|| error!("a member of a block has no offset"))?;
                offset.constant = offset.constant.wrapping_add(start);
                return Ok(part);
            }
            TypeDef::Struct(members) => {
                for &earlier in &members[..member as usize] {
                    offset.constant =
                        offset.constant.wrapping_add(self.size(earlier, shape.packing)?);
                }
                return Ok(part);
            }
            TypeDef::Array { stride, .. } if explicit => *stride,
            TypeDef::Matrix { .. } if explicit && !shape.row_major => shape.matrix_stride,
            TypeDef::Matrix { .. } if explicit => self.size(ty.component(), Packing::Tight)?,
            TypeDef::Vector(..) if shape.row_major && shape.matrix_stride != 0 => {
                shape.matrix_stride
            }
            TypeDef::Vector(..) => self.size(ty, Packing::Tight)?,
            _ => self.size(ty, shape.packing)?,
        };
        offset.add(Term { index, stride, count: self.count(shape.ty)? });
        Ok(part)
    }

    /// The byte offset of each word of a value that starts at `start`.
    pub fn word_offsets(&self, shape: Shape, start: u32) -> Result<Vec<u32>> {
        let mut offsets = Vec::with_capacity(self.word_count(shape.ty)?);
        self.push_offsets(shape, start, &mut offsets)?;
        Ok(offsets)
    }

    fn push_offsets(&self, shape: Shape, start: u32, offsets: &mut Vec<u32>) -> Result<()> {
        if shape.ty.is_scalar() {
            offsets.extend(
                (0..self.word_count(shape.ty)? as u32).map(|word| start.wrapping_add(word * 4)),
            );
        } else if self.word_count(shape.ty)? > 0 {
            for index in 0..self.count(shape.ty)?.unwrap_or(0) {
                let mut offset = Offset { constant: start, ..Offset::default() };
                let part = self.step(shape, Word::number(index), &mut offset)?;
                self.push_offsets(part, offset.constant, offsets)?;
            }
        }
        Ok(())
    }
}
