//! Types, constants and global variables, each written after all that it refers to.

use rspirv::spirv::{self, Decoration, StorageClass};

use super::section::Section;
use super::{Emitter, GLOBAL, Words};
use crate::error::error;
use crate::ir::{
    Effect, Encoding, ImageType, MAX_TYPE_DEPTH, Op, Operand, Origin, Scalar, Type, TypeDef, Value,
};

/// Constants nest as deeply as their types, and specialisation constants may build on each other.
const MAX_DEPTH: usize = 2 * MAX_TYPE_DEPTH + 2;

impl Emitter<'_> {
    /// Runs `declare` one level deeper. Back at the top, it completes the forward pointers.
    fn nested(&mut self, declare: impl FnOnce(&mut Self) -> u32) -> u32 {
        if self.depth == MAX_DEPTH {
            self.fail(error!("declarations refer to each other more than {MAX_DEPTH} deep"));
            return self.new_id();
        }
        self.depth += 1;
        let id = declare(self);
        while let Some(pointer) = self.forward.pop_if(|_| self.depth == 1) {
            self.write_type(pointer);
        }
        self.depth -= 1;
        id
    }

    #[inline(never)]
    pub(super) fn declare_type(&mut self, ty: Type) -> u32 {
        self.nested(|emitter| {
            let types = &emitter.module.types;
            // A struct may hold a physical pointer to itself.
            if let TypeDef::Pointer(class @ StorageClass::PhysicalStorageBuffer, pointee) =
                types[ty]
                && matches!(types[pointee], TypeDef::Struct(_))
                && emitter.types[pointee.index()] == 0
            {
                let id = emitter.new_id();
                emitter.types[ty.index()] = id;
                emitter.forward.push(ty);
                let section = emitter.globals.begin(spirv::Op::TypeForwardPointer);
                section.words(&[id, class as u32]).end_for(Some(ty.into()), Origin::NONE);
                return id;
            }
            emitter.write_type(ty)
        })
    }

    fn write_type(&mut self, ty: Type) -> u32 {
        use spirv::Op as Spirv;
        let def = &self.module.types[ty];
        let (op, words): (_, &[u32]) = match *def {
            TypeDef::Void => (Spirv::TypeVoid, &[]),
            TypeDef::Scalar(Scalar::Bool) => (Spirv::TypeBool, &[]),
            TypeDef::Scalar(scalar) if scalar.is_float() => (Spirv::TypeFloat, &[scalar.bits()]),
            TypeDef::Scalar(scalar) => {
                (Spirv::TypeInt, &[scalar.bits(), scalar.is_signed().into()])
            }
            TypeDef::Vector(scalar, count) => {
                (Spirv::TypeVector, &[self.type_id(scalar.ty()), count.into()])
            }
            TypeDef::Matrix { column, columns } => {
                (Spirv::TypeMatrix, &[self.type_id(column), columns])
            }
            TypeDef::Array { element, length: None, .. } => {
                (Spirv::TypeRuntimeArray, &[self.type_id(element)])
            }
            TypeDef::Array { element, length: Some(length), .. } => {
                (Spirv::TypeArray, &[self.type_id(element), self.value_id(length)])
            }
            TypeDef::Pointer(class, pointee) => {
                (Spirv::TypePointer, &[class as u32, self.type_id(pointee)])
            }
            TypeDef::Image(image) => (Spirv::TypeImage, &self.image_operands(image)),
            TypeDef::Sampler => (Spirv::TypeSampler, &[]),
            TypeDef::SampledImage(image) => (Spirv::TypeSampledImage, &[self.type_id(image)]),
            TypeDef::AccelerationStructure => (Spirv::TypeAccelerationStructureKHR, &[]),
            TypeDef::Struct(ref members) => {
                let mut words = Words::new();
                members.iter().for_each(|&member| words.push(self.type_id(member)));
                return self.define_type(ty, def, Spirv::TypeStruct, &words);
            }
            TypeDef::Opaque(op, ref operands) => {
                let words = self.words(operands);
                return self.define_type(ty, def, op, &words);
            }
            TypeDef::Buffer => {
                self.fail(error!("a buffer is chosen at run time in a way that SPIR-V cannot say"));
                (Spirv::TypeVoid, &[])
            }
        };
        self.define_type(ty, def, op, words)
    }

    fn image_operands(&mut self, image: ImageType) -> [u32; 7] {
        let ImageType { texel, dim, depth, arrayed, multisampled, sampled, format } = image;
        let (texel, depth, sampled) = (self.type_id(texel), depth.into(), sampled.into());
        [texel, dim as u32, depth, arrayed.into(), multisampled.into(), sampled, format as u32]
    }

    #[inline(always)]
    fn define_type(&mut self, ty: Type, def: &TypeDef, op: spirv::Op, words: &[u32]) -> u32 {
        self.capabilities.for_type(&self.module.types, def);
        if self.types[ty.index()] == 0 {
            self.types[ty.index()] = self.new_id();
        }
        let id = self.types[ty.index()];
        self.globals.open([op as u32, id], 2, 2 + words.len());
        self.globals.each(words).link(Some(ty.into()), Origin::NONE);
        if let TypeDef::Array { stride: stride @ 1.., .. } = *def {
            let words = [id, Decoration::ArrayStride as u32, stride];
            self.annotations.write(spirv::Op::Decorate, words, Some(ty.into()), Origin::NONE);
        }
        id
    }

    /// `signature` is the ids of the result's type and the parameters' types.
    pub(super) fn function_type(&mut self, signature: &Words) -> u32 {
        let id = self.last_id + 1;
        if self.module.functions.len() > 1 {
            let key = signature.iter().copied().chain([spirv::Op::TypeFunction as u32]).collect();
            match *self.interned.entry(key).or_insert(id) {
                first if first != id => return first,
                _ => {}
            }
        }
        self.last_id = id;
        self.globals.begin(spirv::Op::TypeFunction).word(id).each(signature).end();
        id
    }

    /// Gives a value its id: by declaring it, or for an instruction ahead of its turn.
    pub(super) fn declare_value(&mut self, value: Value) {
        let module = self.module;
        let inst = &module[value];
        let local = |class| class == StorageClass::Function as u32;
        self.values[value.index()] = match inst.op {
            // Invalid SPIR-V may use a value where no pass could see that it was replaced.
            Op::Removed if module.resolve(value) != value => {
                self.nested(|emitter| emitter.value_id(module.resolve(value)))
            }
            Op::Removed | Op::Register => {
                self.fail(error!("{value} is used but not defined").in_row(inst.origin));
                self.new_id()
            }
            Op::Constant if inst.ty.bits() == 32 && inst.flags.is_empty() => {
                let words = [self.type_id(inst.ty), self.new_id(), module.literal(value, 0)];
                self.globals.write(spirv::Op::Constant, words, Some(value.into()), inst.origin);
                words[1]
            }
            Op::FunctionParameter => self.new_id(),
            Op::Variable if local(module.literal(value, 0)) => self.new_id(),
            Op::Variable if module.operands(value).len() == 1 && inst.flags.is_empty() => {
                let words = [self.type_id(inst.ty), self.new_id(), module.literal(value, 0)];
                self.globals.write(spirv::Op::Variable, words, Some(value.into()), inst.origin);
                words[1] | GLOBAL
            }
            Op::Variable => self.nested(|emitter| emitter.write_value(value)) | GLOBAL,
            // Functions are written last, so until then every value is outside them.
            op if op.effect() == Effect::Declares || self.code.len() == 0 => {
                self.nested(|emitter| emitter.write_value(value))
            }
            _ => self.new_id(),
        };
    }

    #[inline(never)]
    fn write_value(&mut self, value: Value) -> u32 {
        use spirv::Op as Spirv;
        let module = self.module;
        let (inst, mut operands) = (&module[value], module.operands(value));
        let op = match (inst.op, inst.op.info().encoding, operands) {
            (Op::Constant | Op::SpecConstant, _, &[Operand::Literal(truth)])
                if inst.ty == Type::BOOL =>
            {
                operands = &[];
                let ops = [
                    [Spirv::ConstantFalse, Spirv::ConstantTrue],
                    [Spirv::SpecConstantFalse, Spirv::SpecConstantTrue],
                ];
                Some(ops[usize::from(inst.op == Op::SpecConstant)][usize::from(truth != 0)])
            }
            (Op::Opaque, _, [Operand::Literal(opcode), rest @ ..]) => {
                operands = rest;
                Spirv::from_u32(*opcode)
            }
            (_, Encoding::Core(op), _) => Some(op),
            _ => None,
        };
        let Some(op) = op else {
            self.fail(
                error!("{} cannot stand outside a function", inst.op.name()).in_row(inst.origin),
            );
            return self.new_id();
        };
        let typed = inst.ty != Type::VOID || op == Spirv::ExtInst;
        let ty = typed.then(|| self.type_id(inst.ty));
        let mut words = self.words(operands);
        if let (Spirv::Constant | Spirv::SpecConstant, Some(scalar @ (Scalar::I8 | Scalar::I16))) =
            (op, inst.ty.scalar())
        {
            let unused = 32 - scalar.bits();
            words[0] = ((words[0] << unused) as i32 >> unused) as u32;
        }
        let id = self.last_id + 1;
        if op == Spirv::ConstantComposite && inst.flags.is_empty() {
            let mut key = Words::from_slice(&words);
            key.push(ty.unwrap_or(0));
            key.push(op as u32);
            match *self.interned.entry(key).or_insert(id) {
                first if first != id => return first,
                _ => {}
            }
        }
        self.last_id = id;
        let result = (typed || matches!(op, Spirv::String | Spirv::ExtInstImport)).then_some(id);
        let section = self.section_of(op).begin(op);
        section
            .each(ty.as_slice())
            .each(result.as_slice())
            .each(&words)
            .end_for(Some(value.into()), inst.origin);
        self.decorate_flags(value, inst.flags, id);
        id
    }

    fn section_of(&mut self, op: spirv::Op) -> &mut Section {
        use spirv::Op as Spirv;
        match op {
            Spirv::ExtInstImport => &mut self.imports,
            Spirv::String | Spirv::Source | Spirv::SourceContinued | Spirv::SourceExtension => {
                &mut self.debug
            }
            Spirv::ModuleProcessed => &mut self.processes,
            _ => &mut self.globals,
        }
    }
}
