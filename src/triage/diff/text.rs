//! The lines of a diff as text.

use std::borrow::Cow;
use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::Item;
use crate::ir::{Lookup, Module, Op, Operand, Printer, Type, TypeDef};
use crate::text::plain;

/// One of the two modules of a diff.
pub struct Side<'m> {
    module: &'m Module,
    lookup: Cow<'m, Lookup>,
}

impl<'m> Side<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self { module, lookup: Cow::Owned(Lookup::new(module)) }
    }

    /// For whoever keeps the module's index.
    pub fn with(module: &'m Module, lookup: &'m Lookup) -> Self {
        Self { module, lookup: Cow::Borrowed(lookup) }
    }

    /// A line with the module's own ids, indented.
    pub fn text(&self, item: Item) -> String {
        let (module, printer) = (self.module, Printer::new(self.module, &self.lookup));
        match item {
            Item::Header => module.header.as_ref().map_or_else(String::new, |header| {
                let [_, major, minor, _] = header.version.to_be_bytes();
                format!("SPIR-V {major}.{minor} {:?} {:?}", header.addressing, header.memory)
            }),
            Item::Capability(capability) => format!("capability {capability:?}"),
            Item::Extension(index) => {
                let names = module.header.iter().filter_map(|header| header.extensions.get(index));
                names.map(|name| format!("extension {}", plain(name))).collect()
            }
            Item::EntryPoint(index) => {
                let entry = &module.entry_points[index];
                format!("entry {:?} \"{}\"", entry.model, plain(&entry.name))
            }
            Item::Mode(entry, index) => {
                let mode = &module.entry_points[entry].modes[index];
                format!("  {:?}{}", mode.mode, self.arguments(&mode.operands))
            }
            Item::Descriptor(id) => {
                let it = &module[id];
                let count = it.count.map_or("unbounded".into(), |count| count.to_string());
                let flags =
                    it.declared.iter_names().map(|flag| format!(" !{}", flag.0.to_lowercase()));
                let (ty, flags) = (printer.ty(it.ty), flags.collect::<String>());
                let (slot, name) = (it.slot(), plain(&it.name));
                format!(
                    "descriptor {slot}: {ty} \"{name}\" {:?}, count {count}, size {}{flags}",
                    it.kind, it.size
                )
            }
            Item::Type(ty) => self.layout(ty),
            Item::Declaration(value) if module[value].op == Op::SpecConstant => {
                format!("{}{}", printer.inst(value), self.decorations(value.into(), None))
            }
            Item::Declaration(value) => printer.variable(value).to_string(),
            Item::Function(function) => {
                let data = &module[function];
                let control = if data.control == 0 {
                    String::new()
                } else {
                    format!(" control {}", data.control)
                };
                format!(
                    "function {}: {}{control}",
                    printer.function(function),
                    printer.ty(data.result)
                )
            }
            Item::Block(block) => format!("  {}:", printer.block_header(block)),
            Item::Value(value) => {
                format!("    {}{}", printer.inst(value), self.decorations(value.into(), None))
            }
        }
    }

    /// A line of the right side in the ids of the `left` one, so that the two can be read together.
    /// An id without a counterpart gets a prime if the left side has that id too.
    pub fn renumbered(
        &self,
        item: Item,
        left: &Side,
        counterparts: &FxHashMap<Operand, Operand>,
    ) -> String {
        let module = self.module;
        let mut ids: Vec<Operand> = item.operand().into_iter().collect();
        match item {
            Item::Value(value) => ids.extend(module.operands(value)),
            Item::Block(block) => {
                let merge = &module[block].merge;
                ids.extend(
                    merge
                        .merge_block()
                        .into_iter()
                        .chain(merge.continue_target())
                        .map(Operand::Block),
                );
            }
            _ => {}
        }
        let spelling = |id: Operand| match id {
            Operand::Value(value) => {
                Some((value.to_string(), value.index() < left.module.value_bound()))
            }
            Operand::Block(block) => {
                Some((block.to_string(), block.index() < left.module.blocks.len()))
            }
            _ => None,
        };
        let renaming = |id: Operand| {
            let (own, clashes) = spelling(id)?;
            let theirs = counterparts.get(&id).and_then(|&id| spelling(id)).map(|name| name.0);
            Some((own.clone(), theirs.unwrap_or(if clashes { own + "'" } else { own })))
        };
        let names: FxHashMap<String, String> = ids.into_iter().filter_map(renaming).collect();
        let text = self.text(item);
        let in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '@' | '.');
        let mut renumbered = String::with_capacity(text.len());
        for piece in text.split_inclusive(|c| !in_word(c)) {
            let (word, rest) = piece.split_at(piece.trim_end_matches(|c| !in_word(c)).len());
            renumbered.extend([names.get(word).map_or(word, String::as_str), rest]);
        }
        renumbered
    }

    fn layout(&self, ty: Type) -> String {
        let printer = Printer::new(self.module, &self.lookup);
        let mut text = format!("type {}{}", printer.ty(ty), self.decorations(ty.into(), None));
        match &self.module.types[ty] {
            TypeDef::Array { stride, .. } => text += &format!(" ArrayStride({stride})"),
            TypeDef::Struct(members) => {
                for (index, &member) in (0..).zip(members) {
                    let decorations = self.decorations(ty.into(), Some(index));
                    let separator = if index == 0 { " =" } else { "," };
                    let _ = write!(text, "{separator} {}{decorations}", printer.ty(member));
                }
            }
            _ => {}
        }
        text
    }

    fn decorations(&self, target: Operand, member: Option<u32>) -> String {
        let all = self.lookup.annotations(self.module, target, member);
        all.map(|it| format!(" {:?}{}", it.decoration, self.arguments(&it.operands))).collect()
    }

    fn arguments(&self, operands: &[Operand]) -> String {
        let printer = Printer::new(self.module, &self.lookup);
        let all: Vec<_> = operands.iter().map(|&it| printer.operand(it).to_string()).collect();
        if all.is_empty() { String::new() } else { format!("({})", all.join(", ")) }
    }
}
