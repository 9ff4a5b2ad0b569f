//! Every scalar that a run produced, with the scalars that it was made from.

use rustc_hash::FxHashMap;

use super::{Address, ResourceId};
use crate::ir::{Op, Value};

/// What a [`Node`] did with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Passes on its one operand: a copy, a part of a composite, a phi, a variable's load or store.
    Move,
    /// One scalar operation, which may be a part of a larger instruction.
    Compute(Op),
    /// A pointer. Its bits need not mean the same in another module.
    Address,
    /// Its operands are what was in memory, and then the pointer.
    Read,
    /// Its operands are this many values, and then what says where they go.
    Write(u8),
    /// Its operand is the condition.
    Branch,
}

/// One scalar of one lane, at one time.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub bits: u64,
    /// The instruction that it is a part of.
    pub value: Value,
    /// Among all lanes of the run.
    pub lane: u32,
    /// The nodes that the lanes of a wave make together share this number, and lie side by side.
    pub event: u32,
    pub role: Role,
    /// The word of a resource that it reads or writes; `u32::MAX` for any that is out of bounds.
    pub place: Option<(ResourceId, u32)>,
    pub(super) first_use: u32,
    pub(super) uses: u16,
}

/// An operand of a [`Node`].
#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub bits: u64,
    /// The index of the node that made it; `None` for a constant or an input.
    pub node: Option<u32>,
}

/// Made by [`Program::record`](super::Program::record).
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// In the order of time.
    pub nodes: Vec<Node>,
    pub(super) uses: Vec<Use>,
    /// The last write to each word of a resource, and to each shared scalar.
    pub(super) memory: FxHashMap<Address, u32>,
    /// Whether the run went on after the memory was used up.
    pub truncated: bool,
}

impl Record {
    pub fn uses(&self, node: &Node) -> &[Use] {
        &self.uses[node.first_use as usize..][..node.uses.into()]
    }

    /// The last node with which `writer` wrote this word, or the texel that the word is in.
    pub fn last_write(&self, id: ResourceId, word: usize, writer: Value) -> Option<u32> {
        let starts = (word.saturating_sub(3)..=word).rev();
        let nodes = starts.filter_map(|at| self.memory.get(&Address::Resource(id, 4 * at as u32)));
        nodes.copied().find(|&node| self.nodes[node as usize].value == writer)
    }
}
