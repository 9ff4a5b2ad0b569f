//! The loop forest of a function, and an order of its blocks that keeps each loop together.
//!
//! A loop is a strongly connected set of blocks, and its header is the one that a depth-first
//! search meets first, so irreducible graphs have a forest too (Havlak's). Each edge is held back
//! until the search tree joins its ends, which keeps the time near linear (Ramalingam's repair).
//!
//! Where a header names a merge block, the blocks that lead from the loop to that merge belong to
//! the loop as well: the source runs them before its lanes meet.

use std::ops::{Index, Range};

use crate::ir::{Block, Cfg, Function, Merge, Module};

const NONE: u32 = u32::MAX;

/// Loops are numbered in the order of their headers, so a loop comes before those inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(pub u32);

impl Loop {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
pub struct LoopData {
    pub header: Block,
    pub parent: Option<Loop>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Its blocks, inner loops included, as a range of [`Loops::order`]. The header is the first.
    pub ranks: Range<usize>,
}

/// A block in the depth-first search; the fields are visit numbers.
#[derive(Clone, Copy, Debug)]
struct Visit {
    block: Block,
    parent: u32,
    /// The header of the innermost loop around it, leaving aside a loop that it heads.
    header: u32,
    /// Leads to the outermost header found so far.
    leader: u32,
    /// Lists in `Loops::edges`: the back edges to it, the other edges to it that are not the
    /// search's own, and the edges whose ends the search tree joins here.
    back: u32,
    forward: u32,
    joined: u32,
    /// The number of blocks in the loop that it heads, or 1.
    size: u32,
    /// Where the next block of the loop that it heads goes in the order.
    next_rank: u32,
    open: bool,
}

#[derive(Clone, Copy, Debug)]
struct Edge {
    from: u32,
    to: u32,
    next: u32,
}

#[derive(Clone, Copy, Debug)]
struct Place {
    visit: u32,
    rank: u32,
    innermost: u32,
}

const UNREACHED: Place = Place { visit: NONE, rank: NONE, innermost: NONE };

#[derive(Clone, Debug, Default)]
pub struct Loops {
    places: Vec<Place>,
    order: Vec<Block>,
    loops: Vec<LoopData>,
    irreducible: bool,
    visits: Vec<Visit>,
    edges: Vec<Edge>,
}

impl Loops {
    pub fn new(module: &Module, function: Function, cfg: &Cfg) -> Self {
        let mut loops = Self::default();
        loops.compute(module, function, cfg);
        loops
    }

    /// Analyses another function, or the same one again, in this one's buffers.
    pub fn compute(&mut self, module: &Module, function: Function, cfg: &Cfg) {
        self.order.clear();
        self.loops.clear();
        self.irreducible = false;
        self.append(module, function, cfg);
    }

    /// Analyses one more function, whose blocks and loops come after those of the others.
    pub fn append(&mut self, module: &Module, function: Function, cfg: &Cfg) {
        self.places.resize(module.blocks.len(), UNREACHED);
        for block in &module[function].blocks {
            self.places[block.index()] = UNREACHED;
        }
        let retreats = |&block: &Block| {
            module.successors(block).any(|target| cfg.rank(target) <= cfg.rank(block))
        };
        if !cfg.order().iter().any(retreats) {
            for (rank, block) in (self.order.len() as u32..).zip(cfg.order()) {
                self.places[block.index()].rank = rank;
            }
            self.order.extend_from_slice(cfg.order());
            return;
        }
        self.search(module, cfg);
        self.follow_merges(module, cfg);
        self.collapse();
        self.arrange(cfg);
    }

    /// The reachable blocks in a reverse post-order in which each loop is one run. Every edge goes
    /// forward in it, but for those from inside a loop to its header.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The place of `block` in [`order`](Self::order), or `None` if it is unreachable.
    #[inline]
    pub fn rank(&self, block: Block) -> Option<usize> {
        let rank = self.places[block.index()].rank;
        (rank != NONE).then_some(rank as usize)
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        (0..self.loops.len() as u32).map(Loop)
    }

    /// The innermost loop that holds `block`. A header is in its own loop.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        let id = self.places[block.index()].innermost;
        (id != NONE).then_some(Loop(id))
    }

    /// The loops that hold `block`, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.innermost(block), |&inner| self[inner].parent)
    }

    /// The loops that hold `from` but not `to`, from the inside out.
    pub fn left(&self, from: Block, to: Block) -> impl Iterator<Item = Loop> {
        self.around(from).take_while(move |&id| !self.contains(id, to))
    }

    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&id| self[id].header == block)
    }

    #[inline]
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.rank(block).is_some_and(|rank| self[id].ranks.contains(&rank))
    }

    pub fn blocks(&self, id: Loop) -> &[Block] {
        &self.order[self[id].ranks.clone()]
    }

    /// Whether some loop can be entered at another block than its header.
    pub fn is_irreducible(&self) -> bool {
        self.irreducible
    }

    /// Repeats the search of [`Cfg`], and sorts the edges by their kind.
    fn search(&mut self, module: &Module, cfg: &Cfg) {
        self.visits.clear();
        self.visits.reserve(cfg.order().len());
        self.edges.clear();
        let mut path: Vec<u32> = Vec::new();
        let mut stack = vec![(cfg.order()[0], NONE)];
        while let Some((block, from)) = stack.pop() {
            while let Some(left) = path.pop_if(|top| *top != from) {
                self.visits[left as usize].open = false;
            }
            let to = self.places[block.index()].visit;
            if to == NONE {
                let number = self.visits.len() as u32;
                self.places[block.index()].visit = number;
                self.visits.push(Visit {
                    block,
                    parent: from,
                    header: NONE,
                    leader: number,
                    back: NONE,
                    forward: NONE,
                    joined: NONE,
                    size: 1,
                    next_rank: 0,
                    open: true,
                });
                path.push(number);
                stack.extend(module.successors(block).map(|target| (target, number)));
            } else if self.visits[to as usize].open {
                push_edge(&mut self.edges, &mut self.visits[to as usize].back, from, to);
            } else {
                let ancestor = path[path.partition_point(|&open| open < to) - 1];
                push_edge(&mut self.edges, &mut self.visits[ancestor as usize].joined, from, to);
            }
        }
    }

    /// Counts each way from a loop to the merge block that its header names as a back edge.
    fn follow_merges(&mut self, module: &Module, cfg: &Cfg) {
        for (to, visit) in (0..).zip(&mut self.visits).filter(|(_, visit)| visit.back != NONE) {
            let Merge::Loop { merge, .. } = module[visit.block].merge else { continue };
            for &last in cfg.predecessors(merge) {
                if cfg.dominates(visit.block, last) && !cfg.dominates(merge, last) {
                    let from = self.places[last.index()].visit;
                    push_edge(&mut self.edges, &mut visit.back, from, to);
                }
            }
        }
    }

    /// Finds the loops from the inside out, and merges each into its header.
    fn collapse(&mut self) {
        let mut work = Vec::new();
        for header in (0..self.visits.len() as u32).rev() {
            let mut at = self.visits[header as usize].joined;
            while let Some(&Edge { to, next, .. }) = self.edges.get(at as usize) {
                let entered = self.leader(to);
                self.irreducible |= entered != to;
                let list = &mut self.visits[entered as usize].forward;
                self.edges[at as usize].next = std::mem::replace(list, at);
                at = next;
            }
            work.extend(self.sources(self.visits[header as usize].back));
            while let Some(member) = work.pop() {
                let member = self.leader(member);
                if member != header {
                    let visit = &mut self.visits[member as usize];
                    (visit.header, visit.leader) = (header, header);
                    let Visit { parent, forward, size, .. } = *visit;
                    self.visits[header as usize].size += size;
                    work.push(parent);
                    work.extend(self.sources(forward));
                }
            }
        }
    }

    fn sources(&self, list: u32) -> impl Iterator<Item = u32> {
        let edge = |at: u32| self.edges.get(at as usize);
        std::iter::successors(edge(list), move |last| edge(last.next)).map(|edge| edge.from)
    }

    fn leader(&mut self, mut visit: u32) -> u32 {
        loop {
            let above = self.visits[visit as usize].leader;
            if above == visit {
                return visit;
            }
            let further = self.visits[above as usize].leader;
            self.visits[visit as usize].leader = further;
            visit = further;
        }
    }

    /// Orders the members of each loop as reverse post-order has them, and numbers the loops.
    fn arrange(&mut self, cfg: &Cfg) {
        let start = self.order.len();
        self.order.resize(start + cfg.order().len(), Block(NONE));
        let mut next_outside = start as u32;
        for &block in cfg.order() {
            let number = self.places[block.index()].visit as usize;
            let Visit { header, size, .. } = self.visits[number];
            let around = self.visits.get_mut(header as usize);
            let next = around.map_or(&mut next_outside, |around| &mut around.next_rank);
            let rank = std::mem::replace(next, *next + size);
            self.visits[number].next_rank = rank + 1;
            self.places[block.index()].rank = rank;
            self.order[rank as usize] = block;
        }
        for (rank, &block) in self.order.iter().enumerate().skip(start) {
            let visit = &self.visits[self.places[block.index()].visit as usize];
            let around = self.visits.get(visit.header as usize);
            let mut innermost = around.and_then(|around| self.innermost(around.block));
            if visit.back != NONE {
                let depth = innermost.map_or(1, |parent| self[parent].depth + 1);
                let ranks = rank..rank + visit.size as usize;
                self.loops.push(LoopData { header: block, parent: innermost, depth, ranks });
                innermost = Some(Loop(self.loops.len() as u32 - 1));
            }
            self.places[block.index()].innermost = innermost.map_or(NONE, |id| id.0);
        }
    }
}

fn push_edge(edges: &mut Vec<Edge>, list: &mut u32, from: u32, to: u32) {
    let next = std::mem::replace(list, edges.len() as u32);
    edges.push(Edge { from, to, next });
}

impl Index<Loop> for Loops {
    type Output = LoopData;

    #[inline]
    fn index(&self, id: Loop) -> &LoopData {
        &self.loops[id.index()]
    }
}
