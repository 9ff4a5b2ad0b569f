//! Finds an earlier instruction that computes the same.
//!
//! Twins share all operands, so each instruction is listed under its newest one. That needs no
//! hashing, and looks only at memory that was touched a moment ago.

use crate::ir::{Block, Cfg, Module, Op, Value};

/// How far back a list is searched. It keeps a much-used operand from costing quadratic time.
const SEARCHED: usize = 24;

/// An instruction that later ones may be twins of.
#[derive(Clone, Copy)]
struct Entry {
    value: Value,
    block: Block,
    /// The entry listed before it under the same operand.
    previous: u32,
}

/// Entries are named by their index plus one, so that a zeroed table is an empty one.
pub(super) struct Twins {
    entries: Vec<Entry>,
    /// For each descriptor and then each value, the last entry listed under it. A handle without
    /// an index has no operand, and stands under its descriptor.
    last: Vec<u32>,
    /// The entries up to this one are of other functions.
    foreign: u32,
}

impl Twins {
    pub fn new(module: &Module) -> Self {
        let last = vec![0; module.descriptors.len() + module.value_bound() + 16];
        Self { entries: Vec::with_capacity(module.value_bound() / 2), last, foreign: 0 }
    }

    pub fn begin_function(&mut self) {
        self.foreign = self.entries.len() as u32;
    }

    #[inline]
    pub fn find_or_add(
        &mut self,
        module: &Module,
        value: Value,
        block: Block,
        cfg: &Cfg,
    ) -> Option<Value> {
        let inst = &module[value];
        let mut after_newest = 0;
        module.for_each_arg(value, |arg| after_newest = after_newest.max(arg.index() + 1));
        let list = match after_newest {
            0 if inst.op == Op::Handle => module.literal(value, 0) as usize,
            0 => return None,
            _ => module.descriptors.len() + after_newest - 1,
        };
        if self.last.len() <= list {
            self.last.resize(list + 16, 0);
        }
        let previous = self.last[list];
        let (mut at, mut left) = (previous, SEARCHED);
        while at > self.foreign && left > 0 {
            let entry = self.entries[at as usize - 1];
            if module.are_alike(entry.value, value)
                && (entry.block == block || cfg.dominates(entry.block, block))
            {
                return Some(entry.value);
            }
            (at, left) = (entry.previous, left - 1);
        }
        self.entries.push(Entry { value, block, previous });
        self.last[list] = self.entries.len() as u32;
        None
    }
}
