//! Hashes of types, constants and instructions that leave out ids and debug names.

use std::hash::{BuildHasher, Hash};

use rspirv::spirv::StorageClass;
use rustc_hash::FxBuildHasher;

use crate::ir::{
    Block, DescriptorId, Flags, Lookup, MAX_TYPE_DEPTH, Merge, Module, Op, Operand, Type, TypeDef,
    Value,
};

/// Deeper than any valid type or constant. It stops the recursion on a cycle.
const MAX_DEPTH: usize = MAX_TYPE_DEPTH + 8;

pub(super) fn hash(parts: impl Hash) -> u64 {
    let plain = FxBuildHasher.hash_one((1u8, parts));
    // That hash is linear in its input, which would not do for hashes of hashes.
    let product = u128::from(plain) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

/// Whether values of this operation are told apart by identity rather than by content.
pub(super) fn is_declaration(op: Op) -> bool {
    matches!(op, Op::Variable | Op::Register | Op::SpecConstant)
}

pub(super) struct Fingerprints<'m> {
    module: &'m Module,
    pub lookup: Lookup,
    /// Without and with explicit layout; 0 where not known yet.
    types: Vec<[u64; 2]>,
    /// Of values outside the code.
    values: Vec<u64>,
    /// The instructions, phis and parameters.
    in_code: Vec<bool>,
    depth: usize,
}

impl<'m> Fingerprints<'m> {
    pub fn new(module: &'m Module) -> Self {
        let mut in_code = vec![false; module.value_bound()];
        for function in module.function_ids() {
            let values = module.body(function).chain(module[function].parameters.iter().copied());
            values.for_each(|value| in_code[value.index()] = true);
        }
        Self {
            module,
            lookup: Lookup::new(module),
            types: vec![[0; 2]; module.types.bound()],
            values: vec![0; module.value_bound()],
            in_code,
            depth: 0,
        }
    }

    pub fn ty(&mut self, ty: Type, layout: bool) -> u64 {
        let known = self.types[ty.index()][usize::from(layout)];
        if known != 0 || self.depth > MAX_DEPTH {
            return known;
        }
        self.depth += 1;
        let print = self.definition(ty, layout);
        self.depth -= 1;
        self.types[ty.index()][usize::from(layout)] = print;
        print
    }

    fn definition(&mut self, ty: Type, layout: bool) -> u64 {
        let module = self.module;
        match &module.types[ty] {
            TypeDef::Array { element, length, stride } => {
                let length = length.map(|length| {
                    module.constant_bits(length).unwrap_or_else(|| self.value(length))
                });
                hash(("array", self.ty(*element, layout), length, layout.then_some(stride)))
            }
            TypeDef::Struct(members) => {
                let own = if layout { self.annotations(ty.into(), None) } else { 0 };
                (0..).zip(members).fold(hash(("struct", own)), |all, (index, &member)| {
                    let own = if layout { self.annotations(ty.into(), Some(index)) } else { 0 };
                    hash((all, self.ty(member, layout), own))
                })
            }
            // A struct may hold a pointer to itself. It has a line of its own in any case.
            &TypeDef::Pointer(class, pointee) => match &module.types[pointee] {
                TypeDef::Struct(members) if class == StorageClass::PhysicalStorageBuffer => {
                    hash((class, members.len()))
                }
                _ => hash((class, self.ty(pointee, layout))),
            },
            TypeDef::SampledImage(image) => hash(("sampled", self.ty(*image, layout))),
            TypeDef::Opaque(op, operands) => hash((op, self.operands(operands))),
            plain => hash(plain),
        }
    }

    /// The decorations of something, in any order.
    pub fn annotations(&mut self, target: Operand, member: Option<u32>) -> u64 {
        let module = self.module;
        let all: Vec<_> = self.lookup.annotations(module, target, member).collect();
        let print = |a: &&crate::ir::Annotation| hash((a.decoration, self.operands(&a.operands)));
        all.iter().map(print).fold(0, u64::wrapping_add)
    }

    pub fn operands(&mut self, operands: &[Operand]) -> u64 {
        operands.iter().fold(0, |all, &operand| hash((all, self.operand(operand))))
    }

    /// What is left of an operand without its identity.
    fn operand(&mut self, operand: Operand) -> u64 {
        match operand {
            Operand::Literal(word) => u64::from(word) << 3,
            Operand::Block(_) => 1,
            Operand::Function(_) => 2,
            Operand::Type(ty) => self.ty(ty, false),
            Operand::Value(value) if self.has_identity(value) => 3,
            Operand::Value(value) => self.value(value),
        }
    }

    pub fn has_identity(&self, value: Value) -> bool {
        self.in_code[value.index()] || is_declaration(self.module[value].op)
    }

    /// The [`value`](Self::value) of an operand of an instruction whose shape has been taken.
    pub fn known(&self, value: Value) -> u64 {
        self.values[value.index()]
    }

    /// All of a constant or a declaration.
    pub fn value(&mut self, value: Value) -> u64 {
        if self.values[value.index()] != 0 || self.depth > MAX_DEPTH {
            return self.values[value.index()];
        }
        // Should it come round to itself, that ends here.
        self.values[value.index()] = 1;
        self.depth += 1;
        let (module, inst) = (self.module, self.module[value]);
        let operands = if inst.op == Op::Register { &[] } else { module.operands(value) };
        let contents = operands.iter().fold(0, |all, &operand| match operand {
            Operand::Value(part) if !self.in_code[part.index()] => hash((all, self.value(part))),
            _ => hash((all, self.operand(operand))),
        });
        let ty = self.ty(inst.ty, inst.op == Op::Variable);
        let print =
            hash((inst.op, ty, flags(inst.flags), contents, self.annotations(value.into(), None)));
        self.depth -= 1;
        self.values[value.index()] = print;
        print
    }

    /// All of an instruction but which values and blocks it names.
    pub fn shape(&mut self, value: Value) -> u64 {
        let (module, inst) = (self.module, self.module[value]);
        let operands = match (inst.op, module.operands(value)) {
            (Op::Phi, _) => module
                .args(value)
                .map(|input| hash(self.operand(input.into())))
                .fold(0, u64::wrapping_add),
            (Op::Handle, [Operand::Literal(id), index @ ..]) => {
                hash((self.slot(DescriptorId(*id)), self.operands(index)))
            }
            (_, operands) => self.operands(operands),
        };
        let pinned = inst.flags.contains(Flags::PINNED);
        let annotations = if pinned { self.annotations(value.into(), None) } else { 0 };
        hash((inst.op, self.ty(inst.ty, false), flags(inst.flags), operands, annotations))
    }

    pub fn block(&self, block: Block) -> u64 {
        match &self.module[block].merge {
            Merge::None => hash("block"),
            Merge::Selection { control, .. } => hash(("selection", control)),
            Merge::Loop { control, .. } => hash(("loop", control)),
        }
    }

    pub fn slot(&self, id: DescriptorId) -> u64 {
        hash(self.module[id].slot().to_string())
    }

    pub fn descriptor(&mut self, id: DescriptorId) -> u64 {
        let it = &self.module[id];
        hash((
            self.slot(id),
            it.class,
            it.kind,
            it.count,
            it.size,
            it.declared,
            self.ty(it.ty, false),
        ))
    }
}

/// The flags that mean something to a driver.
fn flags(flags: Flags) -> Flags {
    flags - Flags::INVARIANT - Flags::PINNED
}
