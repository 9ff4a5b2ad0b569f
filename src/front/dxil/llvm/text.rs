//! Types, values and instructions as LLVM's assembly spells them.

use std::fmt::{self, Write};

use super::{
    BinaryOp, Function, Global, Instruction, Kind, Marks, Module, Run, TypeDef, TypeId, ValueId,
    ValueKind,
};

/// Writing stops here. That bounds the time, and the depth of constants that refer to themselves.
const MAX_LINE: usize = 2000;

#[derive(Clone, Copy, Debug)]
enum Label {
    Number(u32),
    Name(Run),
}

/// The names of values and blocks. Those without one count up within their function.
#[derive(Debug, Default)]
pub struct Numbering {
    values: Vec<Option<Label>>,
    blocks: Vec<Option<Label>>,
}

impl Numbering {
    pub fn new(module: &Module) -> Self {
        let named = |count: usize, names: &[(u32, Run)]| {
            let mut labels = vec![None; count];
            for &(id, name) in names.iter().filter(|pair| (pair.0 as usize) < count) {
                labels[id as usize] = Some(Label::Name(name));
            }
            labels
        };
        let mut values = named(module.values.len(), &module.value_names);
        let mut blocks = named(module.blocks.len(), &module.block_names);
        for body in &module.bodies {
            let mut numbers = (0..).map(Label::Number);
            let mut number = |label: &mut Option<Label>| *label = label.or_else(|| numbers.next());
            let arguments = module.functions[body.function as usize].parameters.len as usize;
            values[body.values.range()].iter_mut().take(arguments).for_each(&mut number);
            for block in body.blocks.range() {
                number(&mut blocks[block]);
                let instructions = &module.instructions[module.blocks[block].range()];
                for result in instructions.iter().filter_map(|instruction| instruction.result) {
                    number(&mut values[result as usize]);
                }
            }
        }
        Self { values, blocks }
    }

    /// The N of a value shown as `%N`.
    pub fn number(&self, value: ValueId) -> Option<u32> {
        match self.values.get(value as usize)? {
            Some(Label::Number(number)) => Some(*number),
            _ => None,
        }
    }
}

/// One line of text that is being written.
pub struct Line<'m> {
    module: &'m Module,
    numbering: &'m Numbering,
    /// The first block of the function that the line is in.
    pub first_block: u32,
    text: String,
}

impl Write for Line<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fits = text.floor_char_boundary(MAX_LINE - self.text.len());
        self.text.push_str(&text[..fits]);
        if fits == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

impl Module {
    pub fn type_text(&self, ty: TypeId) -> String {
        Line::build(self, &Numbering::default(), |line| line.ty(ty))
    }
}

/// Types and values.
impl<'m> Line<'m> {
    pub fn build(
        module: &'m Module,
        numbering: &'m Numbering,
        write: impl FnOnce(&mut Self) -> fmt::Result,
    ) -> String {
        let mut line = Self { module, numbering, first_block: 0, text: String::new() };
        if write(&mut line).is_err() {
            line.text.push('…');
        }
        line.text
    }

    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        items.into_iter().enumerate().try_for_each(|(index, item)| {
            self.write_str(if index == 0 { "" } else { ", " })?;
            write(self, item)
        })
    }

    fn name(&mut self, sigil: &str, name: Run) -> fmt::Result {
        let name = self.module.bytes(name);
        let name = &name[..name.len().min(MAX_LINE)];
        let plain = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(byte));
        let plain = plain && name.first().is_some_and(|first| !first.is_ascii_digit());
        let quote = if plain { "" } else { "\"" };
        write!(self, "{sigil}{quote}")?;
        for &byte in name {
            match byte {
                b' '..=b'~' if !b"\\\"".contains(&byte) => self.write_char(byte.into())?,
                _ => write!(self, "\\{byte:02X}")?,
            }
        }
        self.write_str(quote)
    }

    fn label(&mut self, label: Option<&Option<Label>>) -> fmt::Result {
        match label {
            Some(Some(Label::Name(name))) => self.name("%", *name),
            Some(Some(Label::Number(number))) => write!(self, "%{number}"),
            _ => self.write_str("<badref>"),
        }
    }

    /// A block of the current function.
    pub fn block(&mut self, block: u32) -> fmt::Result {
        self.label(self.numbering.blocks.get(self.first_block as usize + block as usize))
    }

    /// The line that starts a block of the current function.
    pub fn heading(&mut self, block: u32) -> fmt::Result {
        match self.numbering.blocks[(self.first_block + block) as usize] {
            Some(Label::Number(number)) => write!(self, "; <label>:{number}"),
            Some(Label::Name(name)) => self.name("", name).and_then(|()| self.write_char(':')),
            None => Ok(()),
        }
    }

    fn ty(&mut self, ty: TypeId) -> fmt::Result {
        match self.module.types[ty] {
            TypeDef::Void => self.write_str("void"),
            TypeDef::Label => self.write_str("label"),
            TypeDef::Metadata => self.write_str("metadata"),
            TypeDef::Int(bits) => write!(self, "i{bits}"),
            TypeDef::Float(16) => self.write_str("half"),
            TypeDef::Float(32) => self.write_str("float"),
            TypeDef::Float(_) => self.write_str("double"),
            TypeDef::Pointer { pointee, space } => {
                self.ty(pointee)?;
                if space == 0 { self.write_char('*') } else { write!(self, " addrspace({space})*") }
            }
            TypeDef::Array { element, length } | TypeDef::Vector { element, length } => {
                let (open, close) = self.brackets(ty);
                write!(self, "{open}{length} x ")?;
                self.ty(element)?;
                self.write_str(close)
            }
            TypeDef::Struct { name, .. } if name.len != 0 => self.name("%", name),
            TypeDef::Struct { members, .. } => self.members(members),
            TypeDef::Function { result, parameters } => {
                self.ty(result)?;
                self.write_str(" (")?;
                self.list(self.module.types.list(parameters).iter().copied(), Self::ty)?;
                self.write_char(')')
            }
        }
    }

    fn brackets(&self, ty: TypeId) -> (&'static str, &'static str) {
        match self.module.types[ty] {
            TypeDef::Array { .. } => ("[", "]"),
            TypeDef::Vector { .. } => ("<", ">"),
            _ => ("{ ", " }"),
        }
    }

    fn members(&mut self, members: Run) -> fmt::Result {
        if members.len == 0 {
            return self.write_str("{}");
        }
        self.write_str("{ ")?;
        self.list(self.module.types.list(members).iter().copied(), Self::ty)?;
        self.write_str(" }")
    }

    fn number(&mut self, ty: TypeId, bits: u64) -> fmt::Result {
        let float = match self.module.types[ty] {
            TypeDef::Int(1) => return write!(self, "{}", bits != 0),
            TypeDef::Int(width) => {
                return write!(self, "{}", ((bits << (64 - width)) as i64) >> (64 - width));
            }
            TypeDef::Float(16) => return write!(self, "0xH{bits:04X}"),
            TypeDef::Float(32) => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        };
        // Decimal only where six places give the same number back.
        let decimal = format!("{float:.6e}");
        let parts = decimal.split_once('e').filter(|_| decimal.parse() == Ok(float));
        match parts.map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
            Some((digits, Ok(exponent))) => write!(self, "{digits}e{exponent:+03}"),
            _ => write!(self, "0x{:X}", float.to_bits()),
        }
    }

    fn value(&mut self, id: ValueId) -> fmt::Result {
        let module = self.module;
        let Some(value) = module.value(id) else { return self.write_str("<badref>") };
        let (open, close) = self.brackets(value.ty);
        match value.kind {
            ValueKind::Global(index) => self.name("@", module.globals[index as usize].name),
            ValueKind::Function(index) => self.name("@", module.functions[index as usize].name),
            ValueKind::Argument | ValueKind::Instruction(_) => {
                self.label(self.numbering.values.get(id as usize))
            }
            ValueKind::Number(bits) => self.number(value.ty, bits),
            ValueKind::Null if module.types.pointee(value.ty).is_ok() => self.write_str("null"),
            ValueKind::Null => self.write_str("zeroinitializer"),
            ValueKind::Undef => self.write_str("undef"),
            ValueKind::Aggregate(parts) => {
                self.write_str(open)?;
                self.typed_list(module.operands(parts))?;
                self.write_str(close)
            }
            ValueKind::Data(parts) => {
                let element = module.types.part(value.ty, 0).unwrap_or(value.ty);
                self.write_str(open)?;
                self.list(&module.data[parts.range()], |line, &bits| {
                    line.ty(element)?;
                    line.write_char(' ')?;
                    line.number(element, bits)
                })?;
                self.write_str(close)
            }
            ValueKind::Gep { operands, inbounds } => {
                self.write_str(if inbounds {
                    "getelementptr inbounds ("
                } else {
                    "getelementptr ("
                })?;
                self.gep(module.operands(operands))?;
                self.write_char(')')
            }
            ValueKind::Cast(op, source) => {
                write!(self, "{} (", op.name())?;
                self.cast(source, value.ty)?;
                self.write_char(')')
            }
            ValueKind::Expression(code) => write!(self, "<constant expression {code}>"),
        }
    }

    fn typed(&mut self, id: ValueId) -> fmt::Result {
        if let Some(value) = self.module.value(id) {
            self.ty(value.ty)?;
            self.write_char(' ')?;
        }
        self.value(id)
    }

    fn typed_list(&mut self, ids: &[ValueId]) -> fmt::Result {
        self.list(ids.iter().copied(), Self::typed)
    }

    fn gep(&mut self, operands: &[ValueId]) -> fmt::Result {
        let pointer = self.module.value(operands[0]);
        if let Some(Ok((pointee, _))) = pointer.map(|value| self.module.types.pointee(value.ty)) {
            self.ty(pointee)?;
            self.write_str(", ")?;
        }
        self.typed_list(operands)
    }

    fn cast(&mut self, source: ValueId, ty: TypeId) -> fmt::Result {
        self.typed(source)?;
        self.write_str(" to ")?;
        self.ty(ty)
    }

    fn alignment(&mut self, alignment: u8) -> fmt::Result {
        alignment.checked_sub(1).map_or(Ok(()), |power| write!(self, ", align {}", 1u32 << power))
    }
}

/// Declarations.
impl Line<'_> {
    pub fn type_definition(&mut self, ty: TypeId) -> fmt::Result {
        self.ty(ty)?;
        self.write_str(" = type ")?;
        let TypeDef::Struct { members, .. } = self.module.types[ty] else { return Ok(()) };
        self.members(members)
    }

    pub fn global(&mut self, global: &Global) -> fmt::Result {
        self.value(global.value)?;
        self.write_str(match global.initial {
            None => " = external ",
            Some(_) if global.internal => " = internal ",
            Some(_) => " = ",
        })?;
        if global.unnamed_address {
            self.write_str("unnamed_addr ")?;
        }
        if global.space != 0 {
            write!(self, "addrspace({}) ", global.space)?;
        }
        self.write_str(if global.constant { "constant " } else { "global " })?;
        match global.initial {
            Some(initial) => self.typed(initial)?,
            None => self.ty(global.ty)?,
        }
        self.alignment(global.alignment)
    }

    pub fn function(&mut self, function: &Function) -> fmt::Result {
        let body = function.body.map(|body| &self.module.bodies[body as usize]);
        self.write_str(if body.is_some() { "define " } else { "declare " })?;
        self.write_str(if function.internal { "internal " } else { "" })?;
        self.ty(function.result)?;
        self.name(" @", function.name)?;
        self.write_char('(')?;
        let parameters = self.module.types.list(function.parameters).iter().zip(0..);
        self.list(parameters, |line, (&ty, index)| match body {
            Some(body) => line.typed(body.values.start + index),
            None => line.ty(ty),
        })?;
        self.write_str(if body.is_some() { ") {" } else { ")" })
    }
}

/// Instructions.
impl Line<'_> {
    pub fn instruction(&mut self, instruction: &Instruction) -> fmt::Result {
        if let Some(result) = instruction.result {
            self.value(result)?;
            self.write_str(" = ")?;
        }
        self.mnemonic(instruction)?;
        self.operands(instruction, self.module.operands(instruction.operands))?;
        self.alignment(instruction.alignment)?;
        let attachments = [(Marks::PRECISE, "dx.precise"), (Marks::NON_UNIFORM, "dx.nonuniform")];
        let mut attached = attachments.iter().filter(|mark| instruction.marks.contains(mark.0));
        attached.try_for_each(|(_, name)| write!(self, ", !{name}"))
    }

    fn mnemonic(&mut self, instruction: &Instruction) -> fmt::Result {
        let is_float = matches!(self.module.types[instruction.ty], TypeDef::Float(_));
        let (name, variant) = match instruction.kind {
            Kind::Binary(BinaryOp::SDiv) if is_float => ("fdiv", ""),
            Kind::Binary(BinaryOp::SRem) if is_float => ("frem", ""),
            Kind::Binary(op) => {
                self.write_str(if is_float { "f" } else { "" })?;
                (op.name(), "")
            }
            Kind::Cast(op) => (op.name(), ""),
            Kind::Compare(predicate) => predicate.name().split_at(4),
            Kind::Select => ("select", ""),
            Kind::ExtractValue => ("extractvalue", ""),
            Kind::InsertValue => ("insertvalue", ""),
            Kind::ExtractElement => ("extractelement", ""),
            Kind::InsertElement => ("insertelement", ""),
            Kind::Shuffle => ("shufflevector", ""),
            Kind::Phi => ("phi", ""),
            Kind::Call => ("call", ""),
            Kind::Alloca => ("alloca", ""),
            Kind::Gep => ("getelementptr", ""),
            Kind::Load => ("load", ""),
            Kind::Store => ("store", ""),
            Kind::Rmw(op) => return write!(self, "atomicrmw {} ", op.name()),
            Kind::CompareExchange => ("cmpxchg", ""),
            Kind::Return => ("ret", ""),
            Kind::Branch => ("br", ""),
            Kind::Switch => ("switch", ""),
            Kind::Unreachable => return self.write_str("unreachable"),
        };
        self.write_str(name)?;
        let words = [
            (Marks::FAST, "fast"),
            (Marks::VOLATILE, "volatile"),
            (Marks::INBOUNDS, "inbounds"),
            (Marks::NO_UNSIGNED_WRAP, "nuw"),
            (Marks::NO_SIGNED_WRAP, "nsw"),
            (Marks::EXACT, "exact"),
        ];
        for (_, word) in words.iter().filter(|word| instruction.marks.contains(word.0)) {
            write!(self, " {word}")?;
        }
        write!(self, "{variant} ")
    }

    fn target(&mut self, block: u32) -> fmt::Result {
        self.write_str("label ")?;
        self.block(block)
    }

    fn operands(&mut self, instruction: &Instruction, operands: &[u32]) -> fmt::Result {
        match (instruction.kind, operands) {
            (Kind::Binary(_) | Kind::Compare(_), &[left, right]) => {
                self.typed(left)?;
                self.write_str(", ")?;
                self.value(right)
            }
            (Kind::Cast(_), &[source]) => self.cast(source, instruction.ty),
            (Kind::ExtractValue | Kind::InsertValue, _) => {
                let count = 1 + usize::from(instruction.kind == Kind::InsertValue);
                self.typed_list(&operands[..count])?;
                operands[count..].iter().try_for_each(|index| write!(self, ", {index}"))
            }
            (Kind::Phi, _) => {
                self.ty(instruction.ty)?;
                self.write_char(' ')?;
                self.list(operands.chunks_exact(2), |line, pair| {
                    line.write_str("[ ")?;
                    line.value(pair[0])?;
                    line.write_str(", ")?;
                    line.block(pair[1])?;
                    line.write_str(" ]")
                })
            }
            (Kind::Call, [callee, arguments @ ..]) => {
                self.call(&self.module.functions[*callee as usize], arguments)
            }
            (Kind::Alloca, _) => {
                self.module.types.pointee(instruction.ty).map_or(Ok(()), |(ty, _)| self.ty(ty))
            }
            (Kind::Gep | Kind::Load, _) => self.gep(operands),
            (Kind::Store, &[pointer, value]) => self.typed_list(&[value, pointer]),
            (Kind::Rmw(_), _) => self.typed_list(operands).and(self.write_str(" seq_cst")),
            (Kind::CompareExchange, _) => {
                self.typed_list(operands).and(self.write_str(" seq_cst seq_cst"))
            }
            (Kind::Return, []) => self.write_str("void"),
            (Kind::Branch, &[target]) => self.target(target),
            (Kind::Branch, [condition, targets @ ..]) => {
                self.typed(*condition)?;
                self.write_str(", ")?;
                self.list(targets.iter().copied(), Self::target)
            }
            (Kind::Switch, _) => {
                for (index, pair) in operands.chunks_exact(2).enumerate() {
                    self.typed(pair[0])?;
                    self.write_str(", ")?;
                    self.target(pair[1])?;
                    self.write_str(if index == 0 { " [ " } else { " " })?;
                }
                self.write_char(']')
            }
            _ => self.typed_list(operands),
        }
    }

    fn call(&mut self, callee: &Function, arguments: &[u32]) -> fmt::Result {
        self.ty(callee.result)?;
        self.name(" @", callee.name)?;
        self.write_char('(')?;
        let types = &self.module.types;
        self.list(arguments.iter().zip(types.list(callee.parameters)), |line, (&id, &ty)| {
            match types[ty] {
                TypeDef::Metadata => write!(line, "metadata !{id}"),
                _ => line.typed(id),
            }
        })?;
        self.write_char(')')
    }
}
