//! Where the scalars of a type are: among a value's cells, and among a buffer's bytes.

use std::collections::BTreeMap;
use std::rc::Rc;

use rspirv::spirv::Decoration;
use rustc_hash::FxHashMap;

use super::compile::MAX_SLOTS;
use super::step::Field;
use crate::error::{Result, bail, ensure, error};
use crate::exec::Cell;
use crate::ir::{Lookup, Module, Scalar, Type, TypeDef, Value};

/// How the struct member around a matrix lays it out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Matrix {
    /// 0 if it does not say.
    pub stride: u64,
    pub row_major: bool,
}

/// The parts of a vector, matrix or array, which are all alike.
#[derive(Clone, Copy, Debug)]
pub struct Sequence {
    pub element: Type,
    /// `None` for a run-time array.
    pub count: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub ty: Type,
    pub first_cell: u32,
    pub offset: u64,
    pub matrix: Matrix,
}

#[derive(Debug, Default)]
pub struct Struct {
    pub members: Vec<Member>,
    cells: u32,
    bytes: u64,
}

/// Array lengths are constants and constants have types, so this evaluates those too.
pub struct Layout<'m> {
    pub module: &'m Module,
    pub lookup: &'m Lookup,
    pub specialization: Option<&'m BTreeMap<u32, u64>>,
    pub constants: FxHashMap<Value, Rc<[Cell]>>,
    /// How deeply the evaluation of constants is nested now, and how many cells it has made.
    pub depth: usize,
    pub constant_cells: usize,
    structs: FxHashMap<Type, Rc<Struct>>,
}

impl<'m> Layout<'m> {
    pub fn new(
        module: &'m Module,
        lookup: &'m Lookup,
        specialization: Option<&'m BTreeMap<u32, u64>>,
    ) -> Self {
        let (constants, structs) = Default::default();
        Self { module, lookup, specialization, constants, depth: 0, constant_cells: 0, structs }
    }

    /// The component of a scalar, vector or matrix. A pointer is a 64-bit integer.
    pub fn scalar(&self, ty: Type) -> Result<Scalar> {
        match self.module.types[ty] {
            TypeDef::Matrix { column, .. } => column.scalar(),
            TypeDef::Pointer(..) => Some(Scalar::U64),
            _ => ty.scalar(),
        }
        .ok_or_else(|| error!("a number is needed in place of another type"))
    }

    pub fn is_array(&self, ty: Type) -> bool {
        matches!(self.module.types[ty], TypeDef::Array { .. })
    }

    /// What is left of a type without its array dimensions.
    pub fn innermost(&self, mut ty: Type) -> Type {
        while let TypeDef::Array { element, .. } = self.module.types[ty] {
            ty = element;
        }
        ty
    }

    pub fn sequence(&mut self, ty: Type) -> Result<Option<Sequence>> {
        let (element, count) = match self.module.types[ty] {
            TypeDef::Vector(scalar, count) => (scalar.ty(), Some(count.into())),
            TypeDef::Matrix { column, columns } => (column, Some(columns)),
            TypeDef::Array { element, length: None, .. } => (element, None),
            TypeDef::Array { element, length: Some(length), .. } => {
                (element, Some(u32::try_from(self.constant(length)?).unwrap_or(u32::MAX)))
            }
            _ => return Ok(None),
        };
        Ok(Some(Sequence { element, count }))
    }

    pub fn structure(&mut self, ty: Type) -> Result<Rc<Struct>> {
        if let Some(known) = self.structs.get(&ty) {
            return Ok(known.clone());
        }
        let (module, lookup) = (self.module, self.lookup);
        let TypeDef::Struct(members) = &module.types[ty] else {
            bail!("an index goes into something that has no parts");
        };
        let mut whole = Struct::default();
        for (index, &member) in (0..).zip(members) {
            let decoration =
                |which| lookup.decoration(module, ty, Some(index), which).map(u64::from);
            let stride = decoration(Decoration::MatrixStride).unwrap_or(0);
            let matrix = Matrix { stride, row_major: decoration(Decoration::RowMajor).is_some() };
            let offset = decoration(Decoration::Offset).unwrap_or(whole.bytes);
            whole.members.push(Member { ty: member, first_cell: whole.cells, offset, matrix });
            whole.cells = whole.cells.saturating_add(self.any_cells(member)?);
            whole.bytes = whole.bytes.max(offset.saturating_add(self.bytes(member, matrix)?));
        }
        Ok(self.structs.entry(ty).or_insert(Rc::new(whole)).clone())
    }

    pub fn member(&mut self, ty: Type, index: u64) -> Result<Member> {
        let found = self.structure(ty)?.members.get(index as usize).copied();
        found.ok_or_else(|| error!("a struct has no member {index}"))
    }

    /// The cells of a value of this type.
    #[inline]
    pub fn cells(&mut self, ty: Type) -> Result<u32> {
        let cells = self.any_cells(ty)?;
        ensure!(cells <= MAX_SLOTS, "a type passes the limit of {MAX_SLOTS} scalars");
        Ok(cells)
    }

    /// As `cells`, also for a type that only ever lies in a buffer and may be huge.
    fn any_cells(&mut self, ty: Type) -> Result<u32> {
        if ty.scalar().is_some() {
            return Ok(ty.components() as u32);
        }
        if let Some(Sequence { element, count }) = self.sequence(ty)? {
            return Ok(self.any_cells(element)?.saturating_mul(count.unwrap_or(0)));
        }
        Ok(match self.module.types[ty] {
            TypeDef::Void => 0,
            TypeDef::Struct(_) => self.structure(ty)?.cells,
            TypeDef::SampledImage(_) => 2,
            _ => 1,
        })
    }

    /// The type and first cell of the part that these indexes lead to.
    pub fn part(&mut self, mut ty: Type, path: impl Iterator<Item = u32>) -> Result<(Type, u32)> {
        let mut first = 0;
        self.cells(ty)?;
        for index in path {
            if let Some(Sequence { element, count }) = self.sequence(ty)? {
                ensure!(Some(index) < count, "a composite has no part {index}");
                (ty, first) = (element, first + index * self.cells(element)?);
            } else {
                let member = self.member(ty, index.into())?;
                (ty, first) = (member.ty, first + member.first_cell);
            }
        }
        Ok((ty, first))
    }

    /// The bytes from one element of a sequence to the next.
    pub fn stride(&mut self, ty: Type, element: Type, matrix: Matrix) -> Result<u64> {
        Ok(match self.module.types[ty] {
            TypeDef::Array { stride, .. } if stride != 0 => stride.into(),
            TypeDef::Matrix { .. } if matrix.row_major => scalar_bytes(self.scalar(element)?),
            TypeDef::Matrix { .. } if matrix.stride != 0 => matrix.stride,
            TypeDef::Vector(..) if matrix.row_major => matrix.stride,
            _ => self.bytes(element, matrix)?,
        })
    }

    /// The bytes up to the end of the last scalar, with any run-time array empty.
    pub fn bytes(&mut self, ty: Type, matrix: Matrix) -> Result<u64> {
        if let Some(Sequence { element, count }) = self.sequence(ty)? {
            let Some(last) = count.and_then(|count| count.checked_sub(1)) else { return Ok(0) };
            let size = self.bytes(element, matrix)?;
            let stride = match self.module.types[ty] {
                TypeDef::Array { stride: 0, .. } => size,
                _ => self.stride(ty, element, matrix)?,
            };
            return Ok(stride.saturating_mul(last.into()).saturating_add(size));
        }
        Ok(match self.module.types[ty] {
            TypeDef::Scalar(scalar) => scalar_bytes(scalar),
            TypeDef::Struct(_) => self.structure(ty)?.bytes,
            _ => 8,
        })
    }

    /// Appends the place of each cell of a value that starts at `offset` in a buffer.
    pub fn fields(
        &mut self,
        ty: Type,
        matrix: Matrix,
        offset: u64,
        fields: &mut Vec<Field>,
    ) -> Result<()> {
        if self.cells(ty)? == 0 {
            return Ok(());
        }
        if let Some(Sequence { element, count }) = self.sequence(ty)? {
            let stride = self.stride(ty, element, matrix)?;
            for index in 0..count.unwrap_or(0) {
                let start = offset.saturating_add(stride.saturating_mul(index.into()));
                self.fields(element, matrix, start, fields)?;
            }
        } else if matches!(self.module.types[ty], TypeDef::Struct(_)) {
            for member in &self.structure(ty)?.members {
                self.fields(
                    member.ty,
                    member.matrix,
                    offset.saturating_add(member.offset),
                    fields,
                )?;
            }
        } else {
            fields.push(Field { offset, scalar: self.scalar(ty)? });
        }
        Ok(())
    }
}

/// A boolean takes a word.
#[inline]
pub fn scalar_bytes(scalar: Scalar) -> u64 {
    if scalar == Scalar::Bool { 4 } else { u64::from(scalar.bits() / 8) }
}
