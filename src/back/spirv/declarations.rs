//! Types, constants and global variables, each written after all that it refers to.

use rspirv::spirv::{self, Decoration, StorageClass};

use super::section::Section;
use super::{Emitter, GLOBAL, Words};
use crate::error::error;
use crate::ir::{
    Effect, Encoding, FunctionData, ImageType, MAX_TYPE_DEPTH, Module, Op, Operand, Origin, Scalar,
    Type, TypeDef, Value,
};

/// Constants nest as deeply as their types, and specialisation constants may build on each other.
const MAX_DEPTH: usize = 2 * MAX_TYPE_DEPTH + 2;

const FUNCTION_CLASS: u32 = StorageClass::Function as u32;

impl Emitter {
    /// Runs `declare` one level deeper. Back at the top, it completes the forward pointers.
    fn nested(&mut self, module: &Module, declare: impl FnOnce(&mut Self) -> u32) -> u32 {
        if self.depth == MAX_DEPTH {
            self.fail(error!("declarations refer to each other more than {MAX_DEPTH} deep"));
            return self.new_id();
        }
        self.depth += 1;
        let id = declare(self);
        while let Some(pointer) = self.forward.pop_if(|_| self.depth == 1) {
            self.write_nested_type(module, pointer);
        }
        self.depth -= 1;
        id
    }

    #[inline(never)]
    pub(super) fn declare_type(&mut self, module: &Module, ty: Type) -> u32 {
        use spirv::Op as Spirv;
        let def = &module.types[ty];
        // These need no limit on their depth, and are most of any module's.
        let (op, operands, count) = match *def {
            TypeDef::Void => (Spirv::TypeVoid, [0; 2], 0),
            TypeDef::Sampler => (Spirv::TypeSampler, [0; 2], 0),
            TypeDef::AccelerationStructure => (Spirv::TypeAccelerationStructureKHR, [0; 2], 0),
            TypeDef::Scalar(Scalar::Bool) => (Spirv::TypeBool, [0; 2], 0),
            TypeDef::Scalar(scalar) if scalar.is_float() => {
                (Spirv::TypeFloat, [scalar.bits(), 0], 1)
            }
            TypeDef::Scalar(scalar) => {
                (Spirv::TypeInt, [scalar.bits(), scalar.is_signed().into()], 2)
            }
            TypeDef::Vector(scalar, count) => {
                (Spirv::TypeVector, [self.type_id(module, scalar.ty()), count.into()], 2)
            }
            TypeDef::Pointer(class, pointee) if pointee.scalar().is_some() => {
                (Spirv::TypePointer, [class as u32, self.type_id(module, pointee)], 2)
            }
            _ => return self.declare_nested_type(module, ty),
        };
        self.define_type(module, ty, def, op, operands, count)
    }

    #[inline(never)]
    fn declare_nested_type(&mut self, module: &Module, ty: Type) -> u32 {
        self.nested(module, |emitter| {
            // A struct may hold a physical pointer to itself.
            if let TypeDef::Pointer(class @ StorageClass::PhysicalStorageBuffer, pointee) =
                module.types[ty]
                && matches!(module.types[pointee], TypeDef::Struct(_))
                && emitter.types[pointee.index()] == 0
            {
                let id = emitter.own_id(ty);
                emitter.forward.push(ty);
                let words = [id, class as u32];
                emitter.globals.write(
                    spirv::Op::TypeForwardPointer,
                    words,
                    Some(ty.into()),
                    Origin::NONE,
                );
                return id;
            }
            emitter.write_nested_type(module, ty)
        })
    }

    fn write_nested_type(&mut self, module: &Module, ty: Type) -> u32 {
        use spirv::Op as Spirv;
        let def = &module.types[ty];
        let (op, operands, count) = match *def {
            TypeDef::Matrix { column, columns } => {
                (Spirv::TypeMatrix, [self.type_id(module, column), columns], 2)
            }
            TypeDef::Array { element, length: None, .. } => {
                (Spirv::TypeRuntimeArray, [self.type_id(module, element), 0], 1)
            }
            TypeDef::Array { element, length: Some(length), .. } => (
                Spirv::TypeArray,
                [self.type_id(module, element), self.value_id(module, length)],
                2,
            ),
            TypeDef::Pointer(class, pointee) => {
                (Spirv::TypePointer, [class as u32, self.type_id(module, pointee)], 2)
            }
            TypeDef::SampledImage(image) => {
                (Spirv::TypeSampledImage, [self.type_id(module, image), 0], 1)
            }
            TypeDef::Struct(ref members) if let [only] = members[..] => {
                (Spirv::TypeStruct, [self.type_id(module, only), 0], 1)
            }
            TypeDef::Struct(ref members) => {
                let words: Words =
                    members.iter().map(|&member| self.type_id(module, member)).collect();
                return self.define_long_type(module, ty, Spirv::TypeStruct, &words);
            }
            TypeDef::Image(image) => {
                let words = self.image_operands(module, image);
                return self.define_long_type(module, ty, Spirv::TypeImage, &words);
            }
            TypeDef::Opaque(op, ref operands) => {
                let words = self.words(module, operands);
                return self.define_long_type(module, ty, op, &words);
            }
            _ => {
                self.fail(error!("a buffer is chosen at run time in a way that SPIR-V cannot say"));
                (Spirv::TypeVoid, [0; 2], 0)
            }
        };
        let id = self.define_type(module, ty, def, op, operands, count);
        if let TypeDef::Array { stride: stride @ 1.., .. } = *def {
            let words = [id, Decoration::ArrayStride as u32, stride];
            self.annotations.write(spirv::Op::Decorate, words, Some(ty.into()), Origin::NONE);
        }
        id
    }

    fn image_operands(&mut self, module: &Module, image: ImageType) -> [u32; 7] {
        let ImageType { texel, dim, depth, arrayed, multisampled, sampled, format } = image;
        let (texel, depth, sampled) = (self.type_id(module, texel), depth.into(), sampled.into());
        [texel, dim as u32, depth, arrayed.into(), multisampled.into(), sampled, format as u32]
    }

    /// A pointer that was declared forward has its id already.
    #[inline(always)]
    fn own_id(&mut self, ty: Type) -> u32 {
        let id = &mut self.types[ty.index()];
        if *id == 0 {
            self.last_id += 1;
            *id = self.last_id;
        }
        *id
    }

    /// With the first `count` of two operands.
    #[inline(always)]
    fn define_type(
        &mut self,
        module: &Module,
        ty: Type,
        def: &TypeDef,
        op: spirv::Op,
        [x, y]: [u32; 2],
        count: usize,
    ) -> u32 {
        self.capabilities.for_type(&module.types, def);
        let id = self.own_id(ty);
        let start = self.globals.write_part([op as u32, id, x, y], 2 + count);
        self.globals.link(start, Some(ty.into()), Origin::NONE);
        id
    }

    #[inline(never)]
    fn define_long_type(&mut self, module: &Module, ty: Type, op: spirv::Op, words: &[u32]) -> u32 {
        self.capabilities.for_type(&module.types, &module.types[ty]);
        let id = self.own_id(ty);
        self.globals.begin(op).word(id).words(words).end_for(Some(ty.into()), Origin::NONE);
        id
    }

    pub(super) fn function_type(&mut self, module: &Module, function: &FunctionData) -> u32 {
        let mut key = Words::new();
        key.push(self.type_id(module, function.result));
        function
            .parameters
            .iter()
            .for_each(|&value| key.push(self.type_id(module, module[value].ty)));
        let (id, count) = (self.last_id + 1, key.len());
        if module.functions.len() > 1 {
            key.push(spirv::Op::TypeFunction as u32);
            match *self.interned.entry(key.clone()).or_insert(id) {
                first if first != id => return first,
                _ => {}
            }
        }
        self.last_id = id;
        self.globals.begin(spirv::Op::TypeFunction).word(id).each(&key[..count]).end();
        id
    }

    /// Gives a value its id: by declaring it, or for an instruction ahead of its turn.
    #[inline(always)]
    pub(super) fn declare_value(&mut self, module: &Module, value: Value) -> u32 {
        let inst = &module[value];
        let (op, word, mark) = match (inst.op, inst.short_operands(), inst.short_count()) {
            _ if !inst.flags.is_empty() => return self.declare_unusual_value(module, value),
            (Op::Constant, Some(&[Operand::Literal(word), ..]), 1) if inst.ty.bits() == 32 => {
                (spirv::Op::Constant, word, 0)
            }
            (Op::Variable, Some(&[Operand::Literal(class), ..]), 1) if class != FUNCTION_CLASS => {
                (spirv::Op::Variable, class, GLOBAL)
            }
            _ => return self.declare_unusual_value(module, value),
        };
        let (ty, id) = (self.type_id(module, inst.ty), self.new_id());
        self.globals.write(op, [ty, id, word], Some(value.into()), inst.origin);
        id | mark
    }

    #[inline(never)]
    fn declare_unusual_value(&mut self, module: &Module, value: Value) -> u32 {
        let inst = &module[value];
        match inst.op {
            // Invalid SPIR-V may use a value where no pass could see that it was replaced.
            Op::Removed if module.resolve(value) != value => {
                self.nested(module, |emitter| emitter.value_id(module, module.resolve(value)))
            }
            Op::Removed | Op::Register => {
                self.fail(error!("{value} is used but not defined").in_row(inst.origin));
                self.new_id()
            }
            Op::FunctionParameter => self.new_id(),
            Op::Variable if module.literal(value, 0) == FUNCTION_CLASS => self.new_id(),
            Op::Variable => {
                self.nested(module, |emitter| emitter.write_value(module, value)) | GLOBAL
            }
            // Functions are written last, so until then every value is outside them.
            op if op.effect() == Effect::Declares || self.code.len() == 0 => {
                self.nested(module, |emitter| emitter.write_value(module, value))
            }
            _ => self.new_id(),
        }
    }

    #[inline(never)]
    fn write_value(&mut self, module: &Module, value: Value) -> u32 {
        use spirv::Op as Spirv;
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
        let ty = typed.then(|| self.type_id(module, inst.ty));
        let mut words = self.words(module, operands);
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
        self.decorate_flags(module, value, inst.flags, id);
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
