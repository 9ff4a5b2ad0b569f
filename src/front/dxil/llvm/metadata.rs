//! Metadata: the tuples in which DXIL describes a shader, and the debug scopes.

use super::codes::metadata as code;
use super::module::{Fields, Reader, spells};
use super::record::Record;
use super::{Marks, Module, Run, Span, ValueId};
use crate::error::Result;
use crate::spare::{self, SpareVec};

spare::items!(Item, (Run, Item));

#[derive(Clone, Copy, Debug)]
enum Item {
    Text(Run),
    Value(ValueId),
    /// Ids plus one, with 0 for null.
    Tuple(Run, Span),
    /// A debug scope or file: the id, plus one, of its file or of the file's name.
    Scope(u32),
    Other,
}

#[derive(Debug, Default)]
pub struct Metadata {
    items: SpareVec<Item>,
    /// Each name with its tuple.
    named: SpareVec<(Run, Item)>,
    /// The kinds of attachment that matter, by the number that this module gives them.
    precise: Option<u64>,
    non_uniform: Option<u64>,
}

impl Metadata {
    pub(super) fn mark(&self, kind: u64) -> Marks {
        match Some(kind) {
            kind if kind == self.precise => Marks::PRECISE,
            kind if kind == self.non_uniform => Marks::NON_UNIFORM,
            _ => Marks::empty(),
        }
    }
}

/// A piece of metadata. One that is null or missing answers every question with nothing.
#[derive(Clone, Copy)]
pub struct Node<'m> {
    module: &'m Module,
    item: Item,
}

impl Module {
    /// The named tuple, such as `dx.entryPoints`.
    pub fn named(&self, name: &str) -> Node<'_> {
        // DXIL has about twenty names.
        let found = self
            .metadata
            .named
            .iter()
            .take(64)
            .find(|named| self.bytes(named.0) == name.as_bytes());
        Node { module: self, item: found.map_or(Item::Other, |named| named.1) }
    }

    /// By its id plus one.
    pub fn node(&self, id: u32) -> Node<'_> {
        let item = self.metadata.items.get((id as usize).wrapping_sub(1));
        Node { module: self, item: item.copied().unwrap_or(Item::Other) }
    }
}

impl<'m> Node<'m> {
    fn ids(self) -> &'m [u32] {
        match self.item {
            Item::Tuple(ids, _) => self.module.operands(ids),
            _ => &[],
        }
    }

    pub fn at(self, index: usize) -> Self {
        self.module.node(self.ids().get(index).copied().unwrap_or(0))
    }

    pub fn items(self) -> impl ExactSizeIterator<Item = Self> {
        self.ids().iter().map(move |&id| self.module.node(id))
    }

    /// In a list of alternating tags and values, the value of `tag`.
    pub fn tagged(self, tag: u32) -> Self {
        // DXIL has a few dozen tags, and a list gives each once.
        let mut pairs = self.ids().chunks_exact(2).take(64);
        let found = pairs.find(|pair| self.module.node(pair[0]).word() == Some(tag));
        self.module.node(found.map_or(0, |pair| pair[1]))
    }

    pub fn value(self) -> Option<ValueId> {
        if let Item::Value(value) = self.item { Some(value) } else { None }
    }

    pub fn number(self) -> Option<u64> {
        self.module.number(self.value()?)
    }

    pub fn word(self) -> Option<u32> {
        self.number().map(|number| number as u32)
    }

    /// A string; empty for anything else.
    pub fn bytes(self) -> &'m [u8] {
        if let Item::Text(text) = self.item { self.module.bytes(text) } else { &[] }
    }

    /// A tuple's record.
    pub fn span(self) -> Option<Span> {
        if let Item::Tuple(_, span) = self.item { Some(span) } else { None }
    }

    /// The name of a debug scope's file.
    pub fn file(self) -> &'m [u8] {
        let step = |node: Self| match node.item {
            Item::Scope(id) => self.module.node(id),
            _ => node,
        };
        step(step(self)).bytes()
    }
}

impl Reader<'_> {
    pub(super) fn metadata(&mut self, record: &mut Record) -> Result<()> {
        if self.module.metadata.items.is_empty() {
            self.module.metadata.items.reserve(self.stream.block_bytes().min(1 << 20) / 4);
            self.module.metadata.named.reserve(12);
        }
        let mut name = Run::default();
        while let Some(code) = self.stream.record(record)? {
            let (module, span) = (&mut self.module, self.stream.span);
            let id = |operand: u64| operand.try_into().unwrap_or(0);
            let operand = |index: usize| Fields(record.get(index..).unwrap_or_default()).word();
            let item = match code {
                code::STRING => Item::Text(self.add_text(record, 0)),
                code::VALUE => Item::Value(operand(1)?),
                code::NODE | code::DISTINCT_NODE => Item::Tuple(
                    Run::append(&mut module.operands, record.iter().copied().map(id)),
                    span,
                ),
                code::FILE => Item::Scope(operand(1)?),
                code::LEXICAL_BLOCK | code::LEXICAL_BLOCK_FILE => Item::Scope(operand(2)?),
                code::SUBPROGRAM => Item::Scope(operand(4)?),
                code::NAME => {
                    name = self.add_text(record, 0);
                    continue;
                }
                code::NAMED_NODE => {
                    let ids = record.iter().map(|operand| id(operand.wrapping_add(1)));
                    let ids = Run::append(&mut module.operands, ids);
                    module.metadata.named.push((name, Item::Tuple(ids, span)));
                    continue;
                }
                code::KIND => {
                    match record.split_first() {
                        Some((&kind, name)) if spells(name, "dx.precise") => {
                            module.metadata.precise = Some(kind);
                        }
                        Some((&kind, name)) if spells(name, "dx.nonuniform") => {
                            module.metadata.non_uniform = Some(kind);
                        }
                        _ => {}
                    }
                    continue;
                }
                _ => Item::Other,
            };
            self.module.metadata.items.push(item);
        }
        Ok(())
    }
}
