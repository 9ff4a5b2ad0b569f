//! Type declarations.

use rspirv::spirv::{self, Dim, ImageFormat, StorageClass};

use super::{Entity, Lifter, known, wrong_length};
use crate::error::{Result, bail, ensure, error};
use crate::front::spirv::binary::Parts;
use crate::ir::{ImageType, MAX_TYPE_DEPTH, Op, Operand, Scalar, Type, TypeDef};

/// Structs of structs can double with each level, and code that walks a type visits every part.
const MAX_TYPE_PARTS: u32 = 1 << 20;

/// What a type amounts to with all of its parts. An array counts its element once.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Shape {
    depth: u16,
    pub parts: u32,
    /// It is, holds or points to a type that only passes through.
    pub foreign: bool,
}

impl Lifter<'_, '_> {
    pub(super) fn shape(&self, ty: Type) -> Shape {
        self.shapes.get(ty.index()).copied().unwrap_or_default()
    }

    pub(super) fn type_declaration(&mut self, parts: Parts) -> Result<()> {
        let def = self.type_def(parts)?;
        let shape = self.measure(&def)?;
        let ty = match (self.ids.get(parts.result), &def) {
            (Entity::ForwardPointer(ty), _) => {
                let announced = self.b.types.as_pointer(ty).map(|(class, _)| class);
                let TypeDef::Pointer(class, pointee) = def else { bail!("is not a pointer") };
                ensure!(
                    announced == Some(class) && matches!(self.b.types[pointee], TypeDef::Struct(_)),
                    "does not point to a struct in the storage class that was announced"
                );
                self.b.types.redefine(ty, def);
                *self.ids.entry(parts.result) = Entity::Unknown;
                ty
            }
            (_, TypeDef::Array { .. } | TypeDef::Struct(_)) => self.b.types.distinct(def),
            (_, TypeDef::Pointer(..)) if self.strides.contains_key(&parts.result) => {
                self.b.types.distinct(def)
            }
            _ => self.b.types.intern(def),
        };
        if shape.depth > 0 || shape.foreign {
            self.shapes.resize(self.b.types.bound(), Shape::default());
            self.shapes[ty.index()] = shape;
        }
        self.define(parts.result, Entity::Type(ty))
    }

    pub(super) fn signature(&mut self, parts: Parts) -> Result<()> {
        ensure!(!parts.operands.is_empty(), "has no result type");
        let types = parts.operands.iter().map(|&id| self.ty(id)).collect::<Result<Vec<_>>>()?;
        ensure!(!types[1..].contains(&Type::VOID), "has a parameter of the void type");
        self.signatures.push(types);
        self.define(parts.result, Entity::Signature(self.signatures.len() as u32 - 1))
    }

    pub(super) fn forward_pointer(&mut self, parts: Parts) -> Result<()> {
        let &[id, class] = parts.operands else { return Err(wrong_length()) };
        let class = known("storage class", class, StorageClass::from_u32)?;
        let physical = class == StorageClass::PhysicalStorageBuffer;
        ensure!(physical, "announces a pointer that is not to a PhysicalStorageBuffer");
        let ty = self.b.types.distinct(TypeDef::Pointer(class, Type::VOID));
        self.preamble.push(self.b.origin.0);
        self.define(id, Entity::ForwardPointer(ty))
    }

    pub(super) fn check_forward_pointers(&self) -> Result<()> {
        for &row in &self.preamble {
            let inst = self.binary.instruction(row as usize);
            if inst.is(spirv::Op::TypeForwardPointer)
                && let Entity::ForwardPointer(_) = self.ids.get(inst.0[1])
            {
                let fault = error!("announces %{}, which is never defined", inst.0[1]);
                return Err(self.blame(crate::ir::Origin(row), &fault));
            }
        }
        Ok(())
    }

    fn type_def(&mut self, parts: Parts) -> Result<TypeDef> {
        use spirv::Op::*;
        let stride = |this: &Self| this.strides.get(&parts.result).copied().unwrap_or(0);
        Ok(match (parts.syntax.opcode, parts.operands) {
            (TypeVoid, []) => TypeDef::Void,
            (TypeBool, []) => TypeDef::Scalar(Scalar::Bool),
            (TypeSampler, []) => TypeDef::Sampler,
            (TypeAccelerationStructureKHR, []) => TypeDef::AccelerationStructure,
            (TypeInt, &[bits, sign @ 0..=1]) if let Some(int) = Scalar::int(bits, sign == 1) => {
                TypeDef::Scalar(int)
            }
            (TypeFloat, &[bits]) if let Some(float) = Scalar::float(bits) => TypeDef::Scalar(float),
            (TypeVector, &[part, count @ 2..=4])
                if let TypeDef::Scalar(scalar) = self.b.types[self.ty(part)?] =>
            {
                TypeDef::Vector(scalar, count as u8)
            }
            (TypeMatrix, &[column, columns]) => {
                let column = self.ty(column)?;
                let fits = column.is_float() && !column.is_scalar() && (2..=4).contains(&columns);
                ensure!(fits, "needs two to four columns that are vectors of floats");
                TypeDef::Matrix { column, columns }
            }
            (TypeArray, &[element, length]) => {
                let (element, length) = (self.part(element)?, Some(self.array_length(length)?));
                TypeDef::Array { element, length, stride: stride(self) }
            }
            (TypeRuntimeArray, &[element]) => {
                TypeDef::Array { element: self.part(element)?, length: None, stride: stride(self) }
            }
            (TypeStruct, members) => {
                TypeDef::Struct(members.iter().map(|&id| self.part(id)).collect::<Result<_>>()?)
            }
            (TypePointer, &[class, pointee]) => {
                let class = known("storage class", class, StorageClass::from_u32)?;
                TypeDef::Pointer(class, self.ty(pointee)?)
            }
            (TypeImage, operands) if operands.len() == 7 => TypeDef::Image(self.image(operands)?),
            (TypeSampledImage, &[image]) => {
                let image = self.ty(image)?;
                ensure!(matches!(self.b.types[image], TypeDef::Image(_)), "needs an image type");
                TypeDef::SampledImage(image)
            }
            (opcode, _) => {
                self.read_operands(parts, 1)?;
                let code = |operand: &Operand| operand.function().is_some();
                ensure!(!self.operands.iter().any(code), "has a function for an operand");
                TypeDef::Opaque(opcode, self.operands.clone())
            }
        })
    }

    fn part(&self, id: u32) -> Result<Type> {
        let ty = self.ty(id)?;
        ensure!(ty != Type::VOID, "has a part of the void type");
        Ok(ty)
    }

    fn array_length(&mut self, id: u32) -> Result<crate::ir::Value> {
        let usable = |&length: &crate::ir::Value| {
            let inst = self.b[length];
            let positive = self.b.constant_bits(length).is_some_and(|bits| bits != 0);
            let specialised = matches!(inst.op, Op::SpecConstant | Op::SpecConstantOp);
            inst.ty.is_int() && inst.ty.is_scalar() && (positive || specialised)
        };
        let length = match self.ids.get(id) {
            Entity::Value { value, .. } => Some(value).filter(usable),
            _ => None,
        };
        length.ok_or_else(|| error!("has the length %{id}, which is not a positive constant"))
    }

    fn image(&self, operands: &[u32]) -> Result<ImageType> {
        let &[texel, dim, depth @ 0..=2, arrayed @ 0..=1, samples @ 0..=1, sampled @ 0..=2, format] =
            operands
        else {
            bail!("has an operand that is out of range");
        };
        let texel = self.ty(texel)?;
        ensure!(texel.is_scalar() && texel != Type::BOOL, "needs texels of numbers");
        Ok(ImageType {
            texel,
            dim: known("dimensionality", dim, Dim::from_u32)?,
            depth: depth as u8,
            arrayed: arrayed == 1,
            multisampled: samples == 1,
            sampled: sampled as u8,
            format: known("image format", format, ImageFormat::from_u32)?,
        })
    }

    fn measure(&self, def: &TypeDef) -> Result<Shape> {
        let mut shape = Shape::default();
        let mut add = |ty: Type| {
            let part = self.shape(ty);
            shape.depth = shape.depth.max(part.depth + 1);
            shape.parts = shape.parts.saturating_add(part.parts + 1);
            shape.foreign |= part.foreign;
        };
        match def {
            TypeDef::Array { element: part, .. } | TypeDef::Pointer(_, part) => add(*part),
            TypeDef::Struct(members) => members.iter().copied().for_each(add),
            TypeDef::Opaque(_, operands) => {
                operands.iter().filter_map(|operand| operand.ty()).for_each(add);
                shape.foreign = true;
            }
            _ => {}
        }
        let deep = usize::from(shape.depth) > MAX_TYPE_DEPTH;
        ensure!(!deep, "nests deeper than the limit of {MAX_TYPE_DEPTH}");
        ensure!(shape.parts <= MAX_TYPE_PARTS, "has more than the limit of {MAX_TYPE_PARTS} parts");
        Ok(shape)
    }
}
