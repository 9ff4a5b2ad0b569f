//! A function's branches between its blocks' places, and the layer of each block.

use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, EdgeRef};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Loop, Loops};
use crate::ir::{Block, Function, Module};

/// Blocks are numbered by their place in the function.
pub struct Flow<'m> {
    module: &'m Module,
    pub blocks: &'m [Block],
    places: FxHashMap<Block, usize>,
    /// Each edge once, in the order of the blocks and of their branches' targets.
    pub edges: Vec<(usize, usize)>,
}

impl<'m> Flow<'m> {
    pub fn new(module: &'m Module, function: Function) -> Self {
        let blocks = &module[function].blocks[..];
        let places: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        let mut seen = FxHashSet::default();
        let mut edges = Vec::new();
        for (from, &block) in blocks.iter().enumerate() {
            let targets = module.successors(block).filter_map(|target| places.get(&target));
            edges.extend(targets.map(|&to| (from, to)).filter(|&edge| seen.insert(edge)));
        }
        Self { module, blocks, places, edges }
    }

    /// The merge and continue targets of each header. They belong below it even if no branch
    /// reaches them.
    fn promises(&self) -> impl Iterator<Item = (usize, usize)> {
        self.blocks.iter().enumerate().flat_map(move |(from, &block)| {
            let merge = &self.module[block].merge;
            let targets = merge.merge_block().into_iter().chain(merge.continue_target());
            targets.filter_map(move |target| Some((from, *self.places.get(&target)?)))
        })
    }

    /// Each block's place in reverse post-order. An edge to no later rank is a back edge.
    pub fn ranks(&self) -> Vec<usize> {
        let count = self.blocks.len();
        let mut graph = DiGraph::<(), ()>::new();
        (0..count).for_each(|_| _ = graph.add_node(()));
        // The search enters the edge that was added first, first, which gives it the later rank.
        for (from, to) in self.promises().chain(self.edges.iter().rev().copied()) {
            graph.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
        }
        let (mut search, mut ranks, mut next) =
            (DfsPostOrder::empty(&graph), vec![0; count], count);
        for root in graph.node_indices() {
            search.move_to(root);
            while let Some(node) = search.next(&graph) {
                next -= 1;
                ranks[node.index()] = next;
            }
        }
        ranks
    }

    /// Each block's layer: below its predecessors, and below all of a loop that it follows. This is
    /// the layering of SpiderMonkey's iongraph, which keeps a loop together.
    pub fn layers(&self, ranks: &[usize], loops: &Loops) -> Vec<usize> {
        // Each loop has a node for its end, after the blocks' nodes. Weights are least distances.
        let (count, end) = (self.blocks.len(), |id: Loop| self.blocks.len() + id.index());
        let mut graph = DiGraph::<(), usize>::new();
        (0..count + loops.ids().len()).for_each(|_| _ = graph.add_node(()));
        let mut below = |upper, lower, distance| {
            graph.add_edge(NodeIndex::new(upper), NodeIndex::new(lower), distance);
        };
        for (place, &block) in self.blocks.iter().enumerate() {
            loops.innermost(block).into_iter().for_each(|id| below(place, end(id), 0));
        }
        for id in loops.ids() {
            loops[id].parent.into_iter().for_each(|outer| below(end(id), end(outer), 0));
        }
        let edges = self.edges.iter().copied().chain(self.promises());
        for (from, to) in edges.filter(|&(from, to)| ranks[from] < ranks[to]) {
            below(from, to, 1);
            let target = self.blocks[to];
            let left =
                loops.around(self.blocks[from]).take_while(|&id| !loops.contains(id, target));
            left.last().into_iter().for_each(|outermost| below(end(outermost), to, 1));
        }
        // Irreducible flow can ask for two loops to be below each other; then neither is.
        let sorted = toposort(&graph, None).unwrap_or_else(|_| {
            let mut blocks: Vec<_> = graph.node_indices().take(count).collect();
            blocks.sort_unstable_by_key(|block| ranks[block.index()]);
            blocks
        });
        let mut layers = vec![0; graph.node_count()];
        for edge in sorted.into_iter().flat_map(|node| graph.edges(node)) {
            let least = layers[edge.source().index()] + edge.weight();
            layers[edge.target().index()] = layers[edge.target().index()].max(least);
        }
        layers.truncate(count);
        layers
    }
}
