//! The dominator tree of a prepared function, with what follows a loop moved out of that loop.
//!
//! Blocks get places in the tree's pre-order, so every subtree is a range and every edge but a back
//! edge goes forward. A loop takes its header's subtree, then one place for its continue target,
//! then the subtrees of its followers: the blocks outside it whose immediate dominator is inside.

use std::ops::{Index, Range};

use super::Graph;
use super::jump::Target;
use crate::analysis::Loop;
use crate::ir::{Block, Module};

#[derive(Clone, Copy, Debug, Default)]
pub struct Node {
    pub place: u32,
    /// The size of its subtree; for a header, of the loop's body.
    size: u32,
    /// As `size`, but for a header with the continue target's place and the followers.
    whole: u32,
    /// As `place`, except that a continue target is reached after the rest of its loop.
    key: u32,
    /// The greatest place of a block with a forward edge to it.
    pub last_source: u32,
    /// The loop that it follows.
    follows: Option<Loop>,
    /// Where its next child goes, and for a header the loop's next follower.
    next_child: u32,
    next_follower: u32,
}

impl Node {
    pub fn subtree(&self) -> Range<u32> {
        self.place..self.place + self.size
    }

    pub fn whole(&self) -> Range<u32> {
        self.place..self.place + self.whole
    }

    pub fn follows(&self) -> Option<Loop> {
        self.follows
    }
}

#[derive(Debug, Default)]
pub struct Tree {
    nodes: Vec<Node>,
    /// The block with each loop's back edge.
    latches: Vec<Block>,
}

impl Tree {
    pub fn compute(&mut self, module: &Module, graph: &Graph) {
        self.nodes.resize(module.blocks.len(), Node::default());
        for block in graph.loops.order() {
            self.nodes[block.index()] = Node { size: 1, ..Node::default() };
        }
        self.measure(graph);
        self.place(graph);
        self.latches.clear();
        self.latches.extend(graph.loops.ids().map(|id| graph.loops[id].header));
        for &from in graph.loops.order() {
            let place = self[from].place;
            for to in module.successors(from) {
                match graph.loops.headed_by(to).filter(|&id| graph.loops.contains(id, from)) {
                    Some(id) => self.latches[id.index()] = from,
                    None => self.nodes[to.index()].last_source = self[to].last_source.max(place),
                }
            }
        }
        for (id, &latch) in graph.loops.ids().zip(&self.latches) {
            let header = graph.loops[id].header;
            if latch != header {
                self.nodes[latch.index()].key = self[header].subtree().end;
            }
        }
    }

    pub fn target(&self, block: Block) -> Target {
        Target { key: self[block].key, block }
    }

    pub fn latch(&self, id: Loop) -> Block {
        self.latches[id.index()]
    }

    fn measure(&mut self, Graph { cfg, loops }: &Graph) {
        for &block in loops.order().iter().rev() {
            let node = &mut self.nodes[block.index()];
            node.whole += node.size + u32::from(loops.headed_by(block).is_some());
            let Some(idom) = cfg.idom(block) else { continue };
            node.follows = loops.left(idom, block).last();
            let whole = node.whole;
            match node.follows {
                Some(id) => self.nodes[loops[id].header.index()].whole += whole,
                None => self.nodes[idom.index()].size += whole,
            }
        }
    }

    fn place(&mut self, Graph { cfg, loops }: &Graph) {
        for &block in loops.order() {
            let Node { follows, whole, .. } = self[block];
            let next = match (follows, cfg.idom(block)) {
                (Some(id), _) => &mut self.nodes[loops[id].header.index()].next_follower,
                (None, Some(idom)) => &mut self.nodes[idom.index()].next_child,
                (None, None) => &mut 0,
            };
            let place = std::mem::replace(next, *next + whole);
            let node = &mut self.nodes[block.index()];
            (node.place, node.key) = (place, place);
            (node.next_child, node.next_follower) = (place + 1, place + node.size + 1);
        }
    }
}

impl Index<Block> for Tree {
    type Output = Node;

    #[inline]
    fn index(&self, block: Block) -> &Node {
        &self.nodes[block.index()]
    }
}
