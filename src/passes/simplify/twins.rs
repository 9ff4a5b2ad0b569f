//! Finds an earlier instruction that computes the same.
//!
//! Twins share all operands, so each instruction is listed under its newest one. That needs no
//! hashing, and looks only at memory that was touched a moment ago.

use crate::ir::{Block, Module, Op, Value};

/// How far back a list is searched. It keeps a much-used operand from costing quadratic time.
const SEARCHED: usize = 24;

/// Value ids are stored plus one, so that a zeroed table is an empty one.
#[derive(Clone, Copy, Default)]
struct Entry {
    /// The last instruction listed under this value.
    last: u32,
    /// The one listed before this one, and this one's block.
    previous: u32,
    block: u32,
}

pub(super) struct Twins {
    entries: Vec<Entry>,
    /// The lists of the handles that have no operand to stand under.
    last_handle: Vec<u32>,
}

impl Twins {
    pub fn new(module: &Module) -> Self {
        let entries = vec![Entry::default(); module.value_bound() + 16];
        Self { entries, last_handle: vec![0; module.descriptors.len()] }
    }

    #[inline]
    pub fn find_or_add(
        &mut self,
        module: &Module,
        value: Value,
        block: Block,
        dominates: impl Fn(Block) -> bool,
    ) -> Option<Value> {
        if self.entries.len() < module.value_bound() {
            self.entries.resize(module.value_bound() + 16, Entry::default());
        }
        let (inst, operands) = (&module[value], module.operands(value));
        let newest = module.args(value).max();
        let first = match newest {
            Some(arg) => self.entries[arg.index()].last,
            None if inst.op == Op::Handle => self.last_handle[module.literal(value, 0) as usize],
            None => return None,
        };
        let mut at = first;
        for _ in 0..SEARCHED {
            let Some(other) = at.checked_sub(1).map(Value) else { break };
            let (known, entry) = (&module[other], &self.entries[other.index()]);
            if (known.op, known.ty, known.flags) == (inst.op, inst.ty, inst.flags)
                && module.operands(other) == operands
                && dominates(Block(entry.block))
            {
                return Some(other);
            }
            at = entry.previous;
        }
        let entry = &mut self.entries[value.index()];
        (entry.previous, entry.block) = (first, block.0);
        match newest {
            Some(arg) => self.entries[arg.index()].last = value.0 + 1,
            None => self.last_handle[module.literal(value, 0) as usize] = value.0 + 1,
        }
        None
    }
}
