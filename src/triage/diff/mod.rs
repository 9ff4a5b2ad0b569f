//! Aligns two modules, whatever their ids and the order of their declarations.
//!
//! Each side becomes a list of lines in an order that ids have no say in, with fingerprints that
//! leave ids out. The code is aligned by those. Two aligned lines are the same if their operands
//! are aligned with one another too, so a change shows where it is made and not in all its users.
//! Debug names help to pair declarations, but a change of name alone is no difference.

mod align;
mod fingerprint;
mod lines;
mod pairing;
mod text;

pub use text::Side;

use rspirv::spirv::Capability;
use rustc_hash::FxHashMap;

use crate::front::Format;
use crate::ir::{Block, DescriptorId, Function, Module, Operand, Origin, Type, Value};
use crate::pipeline::{self, Target};
use lines::Lines;

/// What a line stands for in its module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    /// The version and memory model of SPIR-V input.
    Header,
    Capability(Capability),
    Extension(usize),
    EntryPoint(usize),
    /// An entry point's execution mode.
    Mode(usize, usize),
    Descriptor(DescriptorId),
    /// A struct, or an array with a stride.
    Type(Type),
    /// A variable, register or specialisation constant.
    Declaration(Value),
    Function(Function),
    Block(Block),
    /// An instruction, phi or parameter.
    Value(Value),
}

impl Item {
    /// How operands name it, if they can.
    pub fn operand(self) -> Option<Operand> {
        match self {
            Self::Declaration(value) | Self::Value(value) => Some(value.into()),
            Self::Function(function) => Some(function.into()),
            Self::Block(block) => Some(block.into()),
            _ => None,
        }
    }

    pub fn origin(self, module: &Module) -> Origin {
        match self {
            Self::EntryPoint(entry) => module.entry_points[entry].origin,
            Self::Mode(entry, mode) => module.entry_points[entry].modes[mode].origin,
            Self::Descriptor(id) => module[id].origin,
            Self::Declaration(value) | Self::Value(value) => module[value].origin,
            Self::Function(function) => module[function].origin,
            Self::Block(block) => module[block].origin,
            Self::Header | Self::Capability(_) | Self::Extension(_) | Self::Type(_) => Origin::NONE,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Row {
    Same(Item, Item),
    Changed(Item, Item),
    Removed(Item),
    Added(Item),
}

impl Row {
    pub fn left(self) -> Option<Item> {
        match self {
            Self::Same(left, _) | Self::Changed(left, _) | Self::Removed(left) => Some(left),
            Self::Added(_) => None,
        }
    }

    pub fn right(self) -> Option<Item> {
        match self {
            Self::Same(_, right) | Self::Changed(_, right) | Self::Added(right) => Some(right),
            Self::Removed(_) => None,
        }
    }

    pub fn differs(self) -> bool {
        !matches!(self, Self::Same(..))
    }
}

/// The steps that shaders of these formats are compared at: two modules of SPIR-V as they are, and
/// others as they are emitted.
pub fn usual_steps(formats: [Format; 2], target: Target) -> [&'static str; 2] {
    formats.map(|format| {
        let steps = pipeline::steps(format, target).map(|step| step.name);
        let last = steps.take_while(|&name| name != "emit").last();
        last.filter(|_| formats != [Format::Spirv; 2]).unwrap_or("lift")
    })
}

#[derive(Clone, Debug, Default)]
pub struct Diff {
    /// The declarations, and then the code.
    pub rows: Vec<Row>,
}

impl Diff {
    /// Of any two modules.
    pub fn new(left: &Module, right: &Module) -> Self {
        Self::aligned(left, right, false)
    }

    /// Of two steps of one translation, whose ids say what became of what.
    pub fn of_steps(before: &Module, after: &Module) -> Self {
        Self::aligned(before, after, true)
    }

    fn aligned(left: &Module, right: &Module, share_ids: bool) -> Self {
        // Only SPIR-V input lists all of its capabilities.
        let headers = left.header.is_some() && right.header.is_some();
        let [left, right] = [left, right].map(|module| Lines::new(module, headers));
        Self { rows: pairing::rows(&left, &right, share_ids) }
    }

    pub fn differs(&self) -> bool {
        self.rows.iter().any(|row| row.differs())
    }

    pub fn summary(&self) -> String {
        let count = |kind: fn(&&Row) -> bool| self.rows.iter().filter(kind).count();
        let changed = count(|row| matches!(row, Row::Changed(..)));
        let (removed, added) =
            (count(|row| row.right().is_none()), count(|row| row.left().is_none()));
        format!("{changed} changed, {removed} removed, {added} added")
    }

    /// For each id on the right that has a counterpart, the id on the left.
    pub fn counterparts(&self) -> FxHashMap<Operand, Operand> {
        let pair = |row: &Row| Some((row.right()?.operand()?, row.left()?.operand()?));
        self.rows.iter().filter_map(pair).collect()
    }
}
