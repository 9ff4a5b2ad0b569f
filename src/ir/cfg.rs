//! Predecessors, reverse post-order and dominators of one function.
//!
//! Dominators come from the Semi-NCA algorithm (Georgiadis, "Linear-Time Algorithms for Dominators
//! and Related Problems", 2005). Everything here takes time in proportion to the function, not to
//! its module, provided that one [`Cfg`] is reused.

use super::{Block, Function, Module};

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Node {
    /// Its range in `Cfg::predecessors`.
    first_predecessor: u32,
    predecessor_count: u32,
    /// Its range in `Cfg::successors`.
    successors: (u32, u32),
    /// Its place in reverse post-order, or `NONE` if it is unreachable.
    rank: u32,
    idom: Block,
    /// The dominator subtree, as a range of `Cfg::tree_order`.
    tree_start: u32,
    tree_size: u32,
    /// Its number in the depth-first search.
    visit: u32,
}

const UNSEEN: Node = Node {
    first_predecessor: 0,
    predecessor_count: 0,
    successors: (0, 0),
    rank: NONE,
    idom: Block(NONE),
    tree_start: NONE,
    tree_size: 0,
    visit: NONE,
};

/// A block in the depth-first search; the fields are visit numbers.
#[derive(Clone, Copy, Debug)]
struct Visit {
    block: Block,
    ancestor: u32,
    semi: u32,
    label: u32,
    idom: u32,
}

/// The graph of the branches alone: a merge block that no branch reaches is unreachable.
#[derive(Clone, Debug, Default)]
pub struct Cfg {
    /// As its function lists them.
    blocks: Vec<Block>,
    nodes: Vec<Node>,
    predecessors: Vec<Block>,
    /// Copied out of the terminators, which take several steps to reach.
    successors: Vec<Block>,
    order: Vec<Block>,
    tree_order: Vec<Block>,
    /// The working memory of the search.
    visits: Vec<Visit>,
    stack: Vec<(Block, u32)>,
}

impl Cfg {
    pub fn new(module: &Module, function: Function) -> Self {
        let mut cfg = Self::default();
        cfg.compute(module, function);
        cfg
    }

    /// Analyses another function, or the same one again, in this one's buffers.
    pub fn compute(&mut self, module: &Module, function: Function) {
        let blocks = &module[function].blocks;
        self.blocks.clone_from(blocks);
        self.nodes.resize(module.blocks.len(), UNSEEN);
        for block in blocks {
            self.nodes[block.index()] = UNSEEN;
        }
        self.order.clear();
        self.tree_order.clear();
        let Some(&entry) = blocks.first() else { return };
        self.link(module, blocks);
        let mut visits = self.search(entry, blocks.len());
        self.find_dominators(&mut visits);
        self.visits = visits;
        self.number_tree();
    }

    /// Whether analysing `function` would give this graph again.
    pub(super) fn describes(&self, module: &Module, function: Function) -> bool {
        let branches_alike = |&block: &Block| {
            let (first, end) = self.nodes[block.index()].successors;
            let known = &self.successors[first as usize..end as usize];
            module.successors(block).eq(known.iter().copied())
        };
        !self.blocks.is_empty()
            && self.blocks == module[function].blocks
            && self.nodes.len() == module.blocks.len()
            && self.blocks.iter().all(branches_alike)
    }

    pub(super) fn forget(&mut self) {
        self.blocks.clear();
        self.nodes.clear();
    }

    /// The blocks that are not in [`order`](Self::order), as the function lists them.
    pub fn unreachable(&self) -> Vec<Block> {
        if self.order.len() == self.blocks.len() {
            return Vec::new();
        }
        self.blocks.iter().copied().filter(|&block| !self.is_reachable(block)).collect()
    }

    /// Each block that branches to `block`, once, in the function's order, reachable or not.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        let node = &self.nodes[block.index()];
        &self.predecessors[node.first_predecessor as usize..][..node.predecessor_count as usize]
    }

    /// The reachable blocks in reverse post-order. A branch's first target comes before its second.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The place of `block` in [`order`](Self::order).
    #[inline]
    pub fn rank(&self, block: Block) -> Option<usize> {
        let rank = self.nodes[block.index()].rank;
        (rank != NONE).then_some(rank as usize)
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank(block).is_some()
    }

    /// `None` for the entry and for unreachable blocks.
    #[inline]
    pub fn idom(&self, block: Block) -> Option<Block> {
        Some(self.nodes[block.index()].idom).filter(|idom| idom.0 != NONE)
    }

    /// A reachable block dominates itself. An unreachable one neither dominates nor is dominated.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (above, below) = (&self.nodes[above.index()], &self.nodes[below.index()]);
        below.tree_start.wrapping_sub(above.tree_start) < above.tree_size
    }

    /// The dominator tree in pre-order, with siblings in reverse post-order.
    pub fn tree_order(&self) -> &[Block] {
        &self.tree_order
    }

    fn link(&mut self, module: &Module, blocks: &[Block]) {
        self.successors.clear();
        self.successors.reserve(2 * blocks.len());
        for &block in blocks {
            let first = self.successors.len() as u32;
            for target in module.successors(block) {
                self.nodes[target.index()].predecessor_count += 1;
                self.successors.push(target);
            }
            self.nodes[block.index()].successors = (first, self.successors.len() as u32);
        }
        let mut total = 0;
        for block in blocks {
            let node = &mut self.nodes[block.index()];
            node.first_predecessor = total;
            total += std::mem::take(&mut node.predecessor_count);
        }
        self.predecessors.resize(total as usize, Block(NONE));
        for &block in blocks {
            let (first, end) = self.nodes[block.index()].successors;
            for target in &self.successors[first as usize..end as usize] {
                let node = &mut self.nodes[target.index()];
                let at = (node.first_predecessor + node.predecessor_count) as usize;
                if node.predecessor_count == 0 || self.predecessors[at - 1] != block {
                    self.predecessors[at] = block;
                    node.predecessor_count += 1;
                }
            }
        }
    }

    /// Fills in the reverse post-order, and returns the blocks in the order of their first visit.
    fn search(&mut self, entry: Block, capacity: usize) -> Vec<Visit> {
        let (mut visits, stack) = (std::mem::take(&mut self.visits), &mut self.stack);
        visits.clear();
        visits.reserve(capacity);
        self.order.reserve(capacity);
        // A block to enter from a parent's visit, or with `NONE` a block to leave.
        stack.reserve(capacity + self.successors.len() + 1);
        stack.push((entry, 0));
        while let Some((block, parent)) = stack.pop() {
            let node = &mut self.nodes[block.index()];
            if parent == NONE {
                self.order.push(block);
            } else if node.visit == NONE {
                let number = visits.len() as u32;
                node.visit = number;
                let (ancestor, idom) = (parent, parent);
                visits.push(Visit { block, ancestor, semi: number, label: number, idom });
                stack.push((block, NONE));
                let (first, end) = node.successors;
                for &target in &self.successors[first as usize..end as usize] {
                    stack.push((target, number));
                }
            }
        }
        self.order.reverse();
        for (rank, block) in (0..).zip(&self.order) {
            self.nodes[block.index()].rank = rank;
        }
        visits
    }

    fn find_dominators(&mut self, visits: &mut [Visit]) {
        let mut path = Vec::new();
        for number in (1..visits.len()).rev() {
            let mut semi = visits[number].idom;
            for predecessor in self.predecessors(visits[number].block) {
                let from = self.nodes[predecessor.index()].visit;
                if from != NONE {
                    let best = least_semi(visits, from as usize, number as u32, &mut path);
                    semi = semi.min(best);
                }
            }
            visits[number].semi = semi;
        }
        for number in 1..visits.len() {
            let Visit { block, semi, mut idom, .. } = visits[number];
            while idom > semi {
                idom = visits[idom as usize].idom;
            }
            visits[number].idom = idom;
            self.nodes[block.index()].idom = visits[idom as usize].block;
        }
    }

    fn number_tree(&mut self) {
        for &block in self.order.iter().rev() {
            self.nodes[block.index()].tree_size += 1;
            if let Some(idom) = self.idom(block) {
                self.nodes[idom.index()].tree_size += self.nodes[block.index()].tree_size;
            }
        }
        self.tree_order.resize(self.order.len(), Block(NONE));
        // The search is over, so `visit` is free to hold where a block's next child goes.
        for &block in &self.order {
            let size = self.nodes[block.index()].tree_size;
            let start = self.idom(block).map_or(0, |idom| {
                let next = &mut self.nodes[idom.index()].visit;
                std::mem::replace(next, *next + size)
            });
            let node = &mut self.nodes[block.index()];
            (node.tree_start, node.visit) = (start, start + 1);
            self.tree_order[start as usize] = block;
        }
    }
}

/// The least semidominator on the way up from `from` through the visits after `current`.
fn least_semi(visits: &mut [Visit], from: usize, current: u32, path: &mut Vec<usize>) -> u32 {
    let mut top = from;
    while visits[top].ancestor > current {
        path.push(top);
        top = visits[top].ancestor as usize;
    }
    while let Some(below) = path.pop() {
        let Visit { ancestor, label, .. } = visits[top];
        if visits[label as usize].semi < visits[visits[below].label as usize].semi {
            visits[below].label = label;
        }
        visits[below].ancestor = ancestor;
        top = below;
    }
    visits[visits[from].label as usize].semi
}
