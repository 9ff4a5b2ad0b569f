//! Finds an earlier instruction that computes the same.
//!
//! Twins share all operands, so each instruction is listed under its newest one. That needs no
//! hashing, and looks only at memory that was touched a moment ago.

use crate::ir::{Module, Op, Value};

/// How far back a list is searched. It keeps a much-used operand from costing quadratic time.
const SEARCHED: usize = 24;
/// Ends a list.
const END: Value = Value(u32::MAX);

#[derive(Clone, Copy)]
struct Node {
    /// The last instruction that is listed under this value.
    last: Value,
    /// The instruction listed before this one, under the same operand.
    previous: Value,
    /// What the caller numbers this one's block.
    place: u32,
}

const UNLISTED: Node = Node { last: END, previous: END, place: u32::MAX };

#[derive(Default)]
pub(super) struct Twins {
    nodes: Vec<Node>,
    /// A handle without an index has no operand, and is listed under its descriptor.
    handles: Vec<Value>,
}

impl Twins {
    pub fn reset(&mut self, module: &Module) {
        self.nodes.clear();
        // The rules add a few values.
        self.nodes.reserve(module.value_bound() * 17 / 16 + 16);
        self.nodes.resize(module.value_bound(), UNLISTED);
        self.handles.clear();
        self.handles.resize(module.descriptors.len(), END);
    }

    /// Makes room for the values that were added since.
    #[inline]
    pub fn cover(&mut self, module: &Module) {
        if self.nodes.len() < module.value_bound() {
            self.nodes.resize(module.value_bound() + 16, UNLISTED);
        }
    }

    /// A twin of `value` at its own `place`, or at one that `dominates` accepts. `newest` is the id
    /// of its newest operand, and past all ids if it has none.
    #[inline(always)]
    pub fn find_or_add(
        &mut self,
        module: &Module,
        value: Value,
        newest: usize,
        place: u32,
        dominates: impl Fn(u32) -> bool,
    ) -> Option<Value> {
        let nodes = &mut self.nodes[..];
        let previous = match nodes.get(newest) {
            Some(node) => node.last,
            None if module[value].op == Op::Handle => {
                self.handles[module.literal(value, 0) as usize]
            }
            None => return None,
        };
        let (mut other, mut left) = (previous, SEARCHED);
        while let Some(node) = nodes.get(other.index()).filter(|_| left > 0) {
            if module.are_alike(other, value) && (node.place == place || dominates(node.place)) {
                return Some(other);
            }
            (other, left) = (node.previous, left - 1);
        }
        match nodes.get_mut(newest) {
            Some(node) => node.last = value,
            None => self.handles[module.literal(value, 0) as usize] = value,
        }
        let node = &mut nodes[value.index()];
        (node.previous, node.place) = (previous, place);
        None
    }
}
