//! The IR as text. Each piece is formatted only when it is shown.

use std::fmt::{self, Display, Formatter};

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode};

use super::{
    Annotation, Block, DescriptorId, Function, ImageType, Lookup, Merge, Module, Note, Op, Operand,
    Scalar, Type, TypeDef, Value,
};
use crate::text::plain;

/// How far a type or a constant is spelled out before it is abbreviated.
const SHOWN_DEPTH: usize = 3;
const SHOWN_PARTS: usize = 8;

/// Its `Display` prints the whole module.
#[derive(Clone, Copy)]
pub struct Printer<'m> {
    module: &'m Module,
    lookup: &'m Lookup,
}

fn list<T: Display>(f: &mut Formatter<'_>, items: impl IntoIterator<Item = T>) -> fmt::Result {
    let mut separators = std::iter::once("").chain(std::iter::repeat(", "));
    items.into_iter().try_for_each(|item| write!(f, "{}{item}", separators.next().unwrap_or("")))
}

fn short_list<T: Display>(
    f: &mut Formatter<'_>,
    items: impl ExactSizeIterator<Item = T>,
) -> fmt::Result {
    let more = items.len() > SHOWN_PARTS;
    list(f, items.take(SHOWN_PARTS))?;
    f.write_str(if more { ", …" } else { "" })
}

impl Scalar {
    /// These bits as a number of this type, in the shortest form that reads back exactly.
    pub fn show(self, bits: u64) -> impl Display {
        fmt::from_fn(move |f| {
            let unused = 64 - self.bits();
            let signed = (bits << unused) as i64 >> unused;
            match self {
                Self::Bool => write!(f, "{}", bits != 0),
                Self::F16 => write!(f, "{:?}", half::f16::from_bits(bits as u16)),
                Self::F32 => write!(f, "{:?}", f32::from_bits(bits as u32)),
                Self::F64 => write!(f, "{:?}", f64::from_bits(bits)),
                _ if self.is_signed() => write!(f, "{signed}"),
                _ if bits < 0xffff => write!(f, "{bits}"),
                _ => write!(f, "{bits:#x}"),
            }
        })
    }
}

impl Display for ImageType {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let dim = format!("{:?}", self.dim);
        let kind = if self.is_storage() { "image" } else { "texture" };
        write!(f, "{kind}{}", dim.trim_start_matches("Dim"))?;
        let traits =
            [(self.multisampled, "MS"), (self.arrayed, "Array"), (self.depth == 1, "Depth")];
        traits.iter().filter(|(has, _)| *has).try_for_each(|(_, word)| f.write_str(word))?;
        write!(f, "<{}", self.texel.scalar().map_or("void", Scalar::name))?;
        if self.format != rspirv::spirv::ImageFormat::Unknown {
            write!(f, ", {:?}", self.format)?;
        }
        f.write_str(">")
    }
}

impl<'m> Printer<'m> {
    pub fn new(module: &'m Module, lookup: &'m Lookup) -> Self {
        Self { module, lookup }
    }

    pub fn ty(self, ty: Type) -> impl Display {
        self.nested_type(ty, SHOWN_DEPTH)
    }

    fn nested_type(self, ty: Type, depth: usize) -> impl Display {
        fmt::from_fn(move |f| self.write_type(f, ty, depth))
    }

    fn write_type(self, f: &mut Formatter<'_>, ty: Type, depth: usize) -> fmt::Result {
        let inner = |ty| self.nested_type(ty, depth - 1);
        match &self.module.types[ty] {
            TypeDef::Void => f.write_str("void"),
            TypeDef::Scalar(scalar) => f.write_str(scalar.name()),
            TypeDef::Vector(scalar, count) => write!(f, "{}x{count}", scalar.name()),
            TypeDef::Image(image) => image.fmt(f),
            TypeDef::Sampler => f.write_str("sampler"),
            TypeDef::Buffer => f.write_str("buffer"),
            TypeDef::AccelerationStructure => f.write_str("acceleration_structure"),
            TypeDef::Opaque(op, _) => write!(f, "{op:?}"),
            _ if depth == 0 => write!(f, "{ty}"),
            TypeDef::Matrix { column, columns } => write!(f, "{}x{columns}", inner(*column)),
            TypeDef::Array { element, length: None, .. } => write!(f, "[{}]", inner(*element)),
            TypeDef::Array { element, length: Some(length), .. } => {
                write!(f, "[{}; {}]", inner(*element), self.nested_value(*length, 0))
            }
            TypeDef::Pointer(_, pointee) => write!(f, "*{}", inner(*pointee)),
            TypeDef::SampledImage(image) => write!(f, "sampled {}", inner(*image)),
            TypeDef::Struct(members) => match self.name(ty) {
                Some(name) => write!(f, "{}", plain(name)),
                None => {
                    f.write_str("{")?;
                    short_list(f, members.iter().map(|&member| inner(member)))?;
                    f.write_str("}")
                }
            },
        }
    }

    fn name(self, target: impl Into<Operand>) -> Option<&'m str> {
        self.lookup.name(self.module, target, None).filter(|name| !name.is_empty())
    }

    /// A value where it is used: a constant's number, a register's or variable's name, or its id.
    pub fn value(self, value: Value) -> impl Display {
        self.nested_value(value, 1)
    }

    fn nested_value(self, value: Value, depth: usize) -> impl Display {
        fmt::from_fn(move |f| self.write_value(f, value, depth))
    }

    fn write_value(self, f: &mut Formatter<'_>, value: Value, depth: usize) -> fmt::Result {
        let module = self.module;
        let inst = &module[value];
        if let (Some(bits), Some(scalar)) = (module.constant_bits(value), inst.ty.scalar()) {
            return scalar.show(bits).fmt(f);
        }
        match inst.op {
            Op::Undef => f.write_str("undef"),
            Op::ConstantNull => f.write_str("null"),
            Op::ConstantComposite if depth > 0 => {
                f.write_str("(")?;
                let parts = module.operands(value).iter().filter_map(|part| part.value());
                let parts: Vec<_> = parts.take(SHOWN_PARTS + 1).collect();
                short_list(f, parts.into_iter().map(|part| self.nested_value(part, depth - 1)))?;
                f.write_str(")")
            }
            Op::Register => {
                let [file, number, component] = [0, 1, 2].map(|index| module.literal(value, index));
                write!(f, "{}{number}", char::from_u32(file).unwrap_or('r'))?;
                f.write_str([".x", ".y", ".z", ".w"].get(component as usize).unwrap_or(&""))
            }
            Op::Variable | Op::SpecConstant => match self.name(value) {
                Some(name) => write!(f, "@{}", plain(name)),
                None => value.fmt(f),
            },
            _ => value.fmt(f),
        }
    }

    pub fn function(self, function: Function) -> impl Display {
        fmt::from_fn(move |f| match self.name(function) {
            Some(name) => plain(name).fmt(f),
            None => function.fmt(f),
        })
    }

    pub fn operand(self, operand: Operand) -> impl Display {
        fmt::from_fn(move |f| match operand {
            Operand::Value(value) => self.value(value).fmt(f),
            Operand::Literal(word) => word.fmt(f),
            Operand::Block(block) => block.fmt(f),
            Operand::Function(function) => self.function(function).fmt(f),
            Operand::Type(ty) => self.ty(ty).fmt(f),
        })
    }

    /// An instruction on one line, such as `v9: f32 = FAdd v4, 1.0`.
    pub fn inst(self, value: Value) -> impl Display {
        fmt::from_fn(move |f| {
            let module = self.module;
            let inst = &module[value];
            if inst.ty != Type::VOID {
                write!(f, "{value}: {} = ", self.ty(inst.ty))?;
            }
            let mut operands = module.operands(value);
            match (inst.op, operands) {
                (Op::Phi, _) => {
                    f.write_str("Phi")?;
                    for (input, from) in module.incoming(value) {
                        write!(f, " {from}:{}", self.value(input))?;
                    }
                    operands = &[];
                }
                (Op::Handle, [Operand::Literal(id), rest @ ..]) => {
                    write!(f, "Handle {}", module[DescriptorId(*id)].slot())?;
                    rest.iter().try_for_each(|&index| write!(f, "[{}]", self.operand(index)))?;
                    operands = &[];
                }
                (Op::Opaque | Op::OpaqueTerminator, [Operand::Literal(opcode), rest @ ..]) => {
                    match rspirv::spirv::Op::from_u32(*opcode) {
                        Some(op) => write!(f, "{op:?}")?,
                        None => write!(f, "Opcode{opcode}")?,
                    }
                    operands = rest;
                }
                (op, _) => f.write_str(op.name())?,
            }
            f.write_str(if operands.is_empty() { "" } else { " " })?;
            list(f, operands.iter().map(|&operand| self.operand(operand)))?;
            let mut flags = (inst.flags - super::Flags::INVARIANT).iter_names();
            flags.try_for_each(|(name, _)| write!(f, " !{}", name.to_lowercase()))
        })
    }

    /// A block's id and its role as a header, such as `b1 loop merge b4 continue b3`.
    pub fn block_header(self, block: Block) -> impl Display {
        fmt::from_fn(move |f| match &self.module[block].merge {
            Merge::None => block.fmt(f),
            Merge::Selection { merge, .. } => write!(f, "{block} merge {merge}"),
            Merge::Loop { merge, continue_target, .. } => {
                write!(f, "{block} loop merge {merge} continue {continue_target}")
            }
        })
    }

    /// Why a step added this block or value, if it said.
    pub fn note(self, target: impl Into<Operand>) -> Option<impl Display> {
        let note = self.lookup.note(target)?;
        Some(fmt::from_fn(move |f| match note {
            Note::JoinsVariable(variable) => write!(f, "joins {}", self.value(variable)),
            Note::Because(text) => f.write_str(text),
        }))
    }

    /// A variable's declaration with its decorations.
    pub fn variable(self, variable: Value) -> impl Display {
        fmt::from_fn(move |f| {
            let module = self.module;
            let Some((class, ty)) = module.pointer_type(variable) else {
                return write!(f, "register {}", self.value(variable));
            };
            write!(f, "{class:?} {}: {}", self.value(variable), self.ty(ty))?;
            module.args(variable).try_for_each(|first| write!(f, " = {}", self.value(first)))?;
            let mut annotations = self.lookup.annotations(module, variable, None);
            annotations.try_for_each(|annotation| self.write_annotation(f, annotation))
        })
    }

    fn write_annotation(self, f: &mut Formatter<'_>, annotation: &Annotation) -> fmt::Result {
        if let (Decoration::BuiltIn, [Operand::Literal(word)]) =
            (annotation.decoration, &annotation.operands[..])
            && let Some(built_in) = BuiltIn::from_u32(*word)
        {
            return write!(f, " BuiltIn({built_in:?})");
        }
        write!(f, " {:?}", annotation.decoration)?;
        self.write_arguments(f, &annotation.operands)
    }

    fn write_arguments(self, f: &mut Formatter<'_>, operands: &[Operand]) -> fmt::Result {
        if operands.is_empty() {
            return Ok(());
        }
        f.write_str("(")?;
        list(f, operands.iter().map(|&operand| self.operand(operand)))?;
        f.write_str(")")
    }

    fn write_mode(
        self,
        f: &mut Formatter<'_>,
        mode: ExecutionMode,
        with: &[Operand],
    ) -> fmt::Result {
        write!(f, " {mode:?}")?;
        self.write_arguments(f, with)
    }

    fn write_function(self, f: &mut Formatter<'_>, function: Function) -> fmt::Result {
        let (module, data) = (self.module, &self.module[function]);
        write!(f, "\nfunction {}(", self.function(function))?;
        let typed = |&value: &Value| format!("{value}: {}", self.ty(module[value].ty));
        list(f, data.parameters.iter().map(typed))?;
        writeln!(f, "): {}", self.ty(data.result))?;
        for &local in data.locals.iter().filter(|&&local| module[local].op == Op::Variable) {
            writeln!(f, "    {}", self.variable(local))?;
        }
        let end_line = |f: &mut Formatter<'_>, target: Operand| match self.note(target) {
            Some(note) => writeln!(f, "  ; {note}"),
            None => writeln!(f),
        };
        for &block in &data.blocks {
            write!(f, "  {}:", self.block_header(block))?;
            end_line(f, block.into())?;
            for &value in module[block].phis.iter().chain(&module[block].insts) {
                write!(f, "    {}", self.inst(value))?;
                end_line(f, value.into())?;
            }
        }
        Ok(())
    }
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let module = self.module;
        for entry in &module.entry_points {
            let function = self.function(entry.function);
            write!(f, "entry {:?} \"{}\" {function}", entry.model, plain(&entry.name))?;
            entry.modes.iter().try_for_each(|set| self.write_mode(f, set.mode, &set.operands))?;
            writeln!(f)?;
        }
        for assumption in &module.assumptions {
            writeln!(f, "; assumed: {}", plain(&assumption.text))?;
        }
        for descriptor in &module.descriptors {
            let (slot, ty) = (descriptor.slot(), self.ty(descriptor.ty));
            writeln!(f, "descriptor {slot}: {ty} \"{}\"", plain(&descriptor.name))?;
        }
        for &variable in &module.variables {
            writeln!(f, "{}", self.variable(variable))?;
        }
        module.function_ids().try_for_each(|function| self.write_function(f, function))
    }
}
