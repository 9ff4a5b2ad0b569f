//! One instruction as spirv-dis prints it, and as raw words beside labelled operands.

use std::fmt::Write;

use rspirv::grammar::{LogicalOperand, OperandKind as Kind};
use rspirv::spirv::Op;

use super::binary::{Binary, Instruction, Parts, string};
use super::grammar::{self, Field, Fields};
use super::names::Names;
use super::number;
use crate::ir::{ImageAction, ImageForm};

/// The detail of a longer operand, which is a string, shows only this many words.
const MAX_RAW_WORDS: usize = 4;

pub struct Printer<'a> {
    pub binary: &'a Binary,
    pub names: &'a Names,
}

impl<'a> Printer<'a> {
    pub fn text(&self, inst: Instruction<'a>) -> String {
        let mut text = String::with_capacity(64);
        let Some(parts) = inst.parts() else {
            return inst.0[1..]
                .iter()
                .fold(unreadable(inst), |text, word| text + &format!(" !{word:#x}"));
        };
        // Writing to a string cannot fail.
        if parts.syntax.has_result {
            let _ = write!(text, "%{} = ", self.names.of(parts.result));
        }
        let _ = write!(text, "Op{}", parts.syntax.name);
        if parts.syntax.has_type {
            let _ = write!(text, " %{}", self.names.of(parts.ty));
        }
        let (unread, _) = self.fields(parts, |field| {
            text.push(' ');
            self.operand(&mut text, parts, field);
        });
        for word in unread {
            let _ = write!(text, " !{word:#x}");
        }
        text
    }

    pub fn detail(&self, inst: Instruction<'a>) -> String {
        let Some(parts) = inst.parts() else {
            return format!("{} {}", raw(inst.0), unreadable(inst));
        };
        let (first, name) = (inst.0[0], parts.syntax.name);
        let mut text = format!("{first:08x} Op{name}, {} words", first >> 16);
        if parts.syntax.has_type {
            let _ = write!(text, " · {:08x} type %{}", parts.ty, self.names.of(parts.ty));
        }
        if parts.syntax.has_result {
            let _ = write!(text, " · {:08x} result %{}", parts.result, parts.result);
        }
        let (mut roles, mut previous) = (roles(parts).iter().copied(), None);
        let (unread, fault) = self.fields(parts, |field| {
            let _ = match (field.label.or(roles.next()), field.kind) {
                (Some("Grad"), _) => {
                    let axis = if previous == field.label { "dy" } else { "dx" };
                    write!(text, " · {} Grad {axis} ", raw(field.words))
                }
                (Some(label), _) => write!(text, " · {} {label} ", raw(field.words)),
                (None, kind) => write!(text, " · {} {} ", raw(field.words), kind_label(kind)),
            };
            previous = field.label;
            self.operand(&mut text, parts, field);
        });
        if let Some(fault) = fault {
            let _ = write!(text, " · {}", format!("{} {fault}", raw(unread)).trim_start());
        }
        text
    }

    /// Visits the operands as far as they can be read. Returns the words after those, and why.
    fn fields(
        &self,
        parts: Parts<'a>,
        mut visit: impl FnMut(Field<'a>),
    ) -> (&'a [u32], Option<String>) {
        let wide = parts.syntax.opcode == Op::Switch
            && self.number_type(parts).is_some_and(|ty| ty.operands.first() == Some(&64));
        let extended = self.extended_operands(parts);
        let operands = extended.as_deref().unwrap_or(parts.syntax.operands);
        let mut read = 0;
        let outcome = Fields::walk(operands, parts.operands, 1 + usize::from(wide), |field| {
            read += field.words.len();
            visit(field);
            Ok(())
        });
        (&parts.operands[read..], outcome.err().map(|fault| fault.message().to_owned()))
    }

    /// The operands of an `OpExtInst` whose set the grammar knows.
    fn extended_operands(&self, parts: Parts) -> Option<Vec<LogicalOperand>> {
        let known = self.extended(parts)?;
        Some([&parts.syntax.operands[..2], known.operands].concat())
    }

    fn extended(
        &self,
        parts: Parts,
    ) -> Option<&'static rspirv::grammar::ExtendedInstruction<'static>> {
        let (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, &[set, number, ..]) =
            (parts.syntax.opcode, parts.operands)
        else {
            return None;
        };
        grammar::extended(&string(self.names.definition(self.binary, set)?.operands).0, number)
    }

    /// The declaration of the type that the instruction's numbers have.
    fn number_type(&self, parts: Parts) -> Option<Parts<'a>> {
        let ty = match parts.syntax.opcode {
            Op::Switch => self.names.definition(self.binary, *parts.operands.first()?)?.ty,
            _ => parts.ty,
        };
        self.names.definition(self.binary, ty)
    }

    fn operand(&self, text: &mut String, parts: Parts, field: Field) {
        let word = field.words[0];
        let name = match field.kind {
            _ if field.is_id() => {
                let _ = write!(text, "%{}", self.names.of(word));
                return;
            }
            Kind::LiteralString => {
                let quoted = string(field.words).0.replace('\\', "\\\\").replace('"', "\\\"");
                Some(format!("\"{}\"", quoted.replace('\n', "\\n")))
            }
            Kind::LiteralContextDependentNumber => {
                Some(number::literal(self.number_type(parts), field.words))
            }
            Kind::LiteralFloat => Some(f32::from_bits(word).to_string()),
            Kind::LiteralExtInstInteger => self.extended(parts).map(|known| known.opname.into()),
            Kind::LiteralSpecConstantOpInteger => grammar::syntax(word).map(|op| op.name.into()),
            kind => grammar::enumerant_name(kind, word),
        };
        let _ = match name {
            Some(name) => text.write_str(&name),
            None => write!(text, "{word}"),
        };
    }
}

/// The name of an instruction that is unknown, or too short for its result.
fn unreadable(inst: Instruction) -> String {
    match grammar::syntax(inst.opcode()) {
        Some(syntax) => format!("Op{}", syntax.name),
        None => format!("OpUnknown({})", inst.opcode()),
    }
}

fn raw(words: &[u32]) -> String {
    let shown: Vec<_> =
        words.iter().take(MAX_RAW_WORDS).map(|word| format!("{word:08x}")).collect();
    shown.join(" ") + if words.len() > MAX_RAW_WORDS { " …" } else { "" }
}

fn kind_label(kind: Kind) -> String {
    match kind {
        Kind::IdRef => "operand".into(),
        Kind::IdScope => "scope".into(),
        Kind::IdMemorySemantics => "semantics".into(),
        Kind::LiteralString => "string".into(),
        Kind::LiteralExtInstInteger | Kind::LiteralSpecConstantOpInteger => "instruction".into(),
        Kind::LiteralInteger | Kind::LiteralFloat | Kind::LiteralContextDependentNumber => {
            "literal".into()
        }
        _ => format!("{kind:?}"),
    }
}

/// What the first operands are, where their kinds do not say. rspirv's grammar has no names.
fn roles(parts: Parts) -> &'static [&'static str] {
    if let Some(form) = parts.syntax.op.and_then(ImageForm::of) {
        return match form.action {
            _ if form.dref => &["image", "coordinate", "reference"],
            ImageAction::Gather => &["image", "coordinate", "component"],
            ImageAction::Write => &["image", "coordinate", "texel"],
            _ => &["image", "coordinate"],
        };
    }
    match parts.syntax.opcode {
        Op::Name | Op::Decorate | Op::DecorateId | Op::DecorateString | Op::Branch => &["target"],
        Op::MemberName | Op::MemberDecorate | Op::MemberDecorateString => &["struct", "member"],
        Op::Line => &["file", "line", "column"],
        Op::ExtInst => &["set"],
        Op::TypeInt => &["width", "signedness"],
        Op::TypeFloat => &["width"],
        Op::TypeVector => &["component", "count"],
        Op::TypeMatrix => &["column", "count"],
        Op::TypeArray | Op::TypeRuntimeArray => &["element", "length"],
        Op::TypeImage => &["texel", "Dim", "depth", "arrayed", "multisampled", "sampled"],
        Op::TypePointer => &["StorageClass", "pointee"],
        Op::TypeFunction => &["returns"],
        Op::Variable => &["StorageClass", "initializer"],
        Op::FunctionCall => &["function"],
        Op::Store => &["pointer", "object"],
        Op::CopyMemory => &["target", "source"],
        Op::AccessChain | Op::InBoundsAccessChain => &["base"],
        Op::PtrAccessChain => &["base", "element"],
        Op::CompositeExtract => &["composite"],
        Op::CompositeInsert => &["object", "composite"],
        Op::SampledImage => &["image", "sampler"],
        Op::ImageTexelPointer => &["image", "coordinate", "sample"],
        Op::Select | Op::BranchConditional => &["condition", "true", "false"],
        Op::BitFieldInsert => &["base", "insert", "offset", "count"],
        Op::BitFieldSExtract | Op::BitFieldUExtract => &["base", "offset", "count"],
        Op::AtomicCompareExchange => {
            &["pointer", "scope", "equal", "unequal", "value", "comparator"]
        }
        Op::ControlBarrier => &["execution", "memory"],
        Op::SelectionMerge => &["merge"],
        Op::LoopMerge => &["merge", "continue"],
        Op::Switch => &["selector", "default"],
        Op::Load => &["pointer"],
        _ if parts.syntax.op.is_some_and(|op| op.is_atomic()) => &["pointer"],
        _ => &[],
    }
}
