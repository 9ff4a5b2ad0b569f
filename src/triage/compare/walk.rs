//! Walks back from wrong outputs to where the two sides last agreed.
//!
//! The walk follows operands, memory and each lane's earlier decisions: its branches, and the
//! places that it wrote to. It ends at values that the other side surely has too.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::matching::{Index, Match, is_rare};
use crate::exec::{Node, Record, Role, Use};
use crate::ir::Op;

/// How many copies are followed back from an operand.
const LONGEST_CHAIN: usize = 48;
/// How many scalars of one result are looked at.
const WIDEST_RESULT: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    None,
    /// A wrong output may rest on it.
    Possible,
    /// Its value flows into one that is surely wrong.
    Direct,
}

/// One side's record, with what the other side says of it.
pub struct Walk<'a> {
    pub index: &'a Index<'a>,
    pub record: &'a Record,
    pub matches: Vec<Match>,
    pub reach: Vec<Reach>,
    /// Whether a node is made from one that the other side lacks.
    inherits: Vec<bool>,
    /// The reached nodes of each lane that the other side lacks, in the order of time. Of those
    /// that inherit this, only the ones that have no likeness there at all.
    pub strangers: BTreeMap<u32, Vec<u32>>,
}

impl<'a> Walk<'a> {
    /// `writers` are the nodes that wrote wrong words, and `lanes` all that had a part in one.
    pub fn new(index: &'a Index<'a>, other: &Index, writers: &[u32], lanes: &[u32]) -> Self {
        let (record, matches) = (index.record, other.matches(index));
        let (reach, inherits) =
            (vec![Reach::None; matches.len()], Vec::with_capacity(matches.len()));
        let mut walk = Self { index, record, matches, reach, inherits, strangers: BTreeMap::new() };
        writers.iter().for_each(|&writer| walk.reach[writer as usize] = Reach::Direct);
        walk.go_back(lanes.iter().copied().collect());
        for (at, node) in (0..).zip(&record.nodes) {
            let is_tainted = |from| {
                walk.is_strange(from) && !walk.is_constant(from) || walk.inherits[from as usize]
            };
            let inherits = record.uses(node).iter().filter_map(|used| used.node).any(is_tainted);
            let matched = walk.matches[at as usize];
            walk.inherits.push(inherits && !matched.firm);
            if walk.is_strange(at) && walk.is_reached(at) && (!inherits || matched.twin.is_none()) {
                walk.strangers.entry(node.lane).or_default().push(at);
            }
        }
        walk
    }

    fn go_back(&mut self, mut involved: FxHashSet<u32>) {
        for (at, node) in self.record.nodes.iter().enumerate().rev() {
            let (uses, matched) = (self.record.uses(node), self.matches[at]);
            let is_decision = matches!(node.role, Role::Branch | Role::Write(_));
            if matched.firm
                || self.reach[at] == Reach::None && !(is_decision && involved.contains(&node.lane))
            {
                continue;
            }
            involved.insert(node.lane);
            if matches!(node.role, Role::Compute(_)) && is_rare(node.bits) {
                self.reach[at] = Reach::Direct;
            }
            let own = self.reach[at];
            // A place that the other side also goes to is less likely to be the wrong one.
            let of_place = match node.place {
                _ if matched.strays => Reach::Direct,
                Some(_) if node.role != Role::Read && self.is_known(uses[0]) => Reach::Direct,
                None if node.role == Role::Read && uses[0].node.is_none() => own,
                _ => Reach::Possible,
            };
            for (position, used) in uses.iter().enumerate() {
                let reach = match node.role {
                    Role::Compute(Op::Select) if position == 1 + usize::from(uses[0].bits != 0) => {
                        Reach::None
                    }
                    Role::Branch => Reach::Possible,
                    Role::Read if position > 0 => of_place,
                    Role::Write(values) if position >= values.into() => of_place,
                    _ => own,
                };
                used.node.into_iter().for_each(|from| {
                    self.reach[from as usize] = self.reach[from as usize].max(reach)
                });
            }
        }
    }

    pub fn node(&self, at: u32) -> &'a Node {
        &self.record.nodes[at as usize]
    }

    pub fn is_reached(&self, at: u32) -> bool {
        self.reach[at as usize] != Reach::None
    }

    /// Whether it brings a value into being, and the other side may lack that value.
    pub fn is_strange(&self, at: u32) -> bool {
        let (node, matched) = (self.node(at), self.matches[at as usize]);
        let is_input = || self.record.uses(node)[0].node.is_none();
        match node.role {
            Role::Compute(_) => !matched.firm,
            Role::Read => matched.strays || !matched.firm && is_input() && is_rare(node.bits),
            Role::Write(_) => matched.strays,
            _ => false,
        }
    }

    /// Whether all that it was made from is on the other side too.
    pub fn is_root(&self, at: u32) -> bool {
        !self.inherits[at as usize]
    }

    /// Whether the other side has the value that these copies bring.
    pub fn is_known(&self, used: Use) -> bool {
        let maker = self.copies(used).last().map_or(used.node, |copy| self.before(copy));
        maker.is_none_or(|maker| self.matches[maker as usize].firm)
    }

    /// Whether it computes with constants alone, as a translator that does not fold them will.
    pub fn is_constant(&self, at: u32) -> bool {
        self.record.uses(self.node(at)).iter().all(|used| used.node.is_none())
    }

    /// A lane's first node that is surely missing from the other side.
    pub fn parting(&self, lane: u32) -> Option<u32> {
        self.strangers.get(&lane)?.iter().copied().find(|&at| is_rare(self.node(at).bits))
    }

    /// The node that a copy takes its value from.
    pub fn before(&self, at: u32) -> Option<u32> {
        self.record.uses(self.node(at)).first()?.node
    }

    /// The computation that gave a pointer or a coordinate its first index that is not constant.
    pub fn index_behind(&self, at: u32) -> Option<u32> {
        let varying = |&at: &u32| self.record.uses(self.node(at)).iter().find_map(|used| used.node);
        let mut chain = std::iter::successors(Some(at), varying).take(LONGEST_CHAIN);
        chain.find(|&at| matches!(self.node(at).role, Role::Compute(_)))
    }

    /// The copies that brought an operand, nearest first.
    pub fn copies(&self, used: Use) -> impl Iterator<Item = u32> {
        let is_copy =
            |&at: &u32| matches!(self.node(at).role, Role::Move | Role::Read | Role::Write(_));
        std::iter::successors(used.node, |&at| self.before(at))
            .take_while(is_copy)
            .take(LONGEST_CHAIN)
    }

    /// Whether a copy took its scalar from a result in which `bits` lay beside it.
    pub fn had_at_hand(&self, copy: u32, bits: u64) -> bool {
        let Some(from) = self.before(copy) else { return false };
        let (taken, (earlier, later)) =
            (self.node(from), self.record.nodes.split_at(from as usize));
        let is_sibling = |node: &&Node| {
            node.value == taken.value && node.event.abs_diff(taken.event) < WIDEST_RESULT
        };
        let mut siblings =
            earlier.iter().rev().take_while(is_sibling).chain(later.iter().take_while(is_sibling));
        siblings
            .any(|node| node.lane == taken.lane && node.bits == bits && node.event != taken.event)
    }
}
