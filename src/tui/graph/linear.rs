//! Blocks one below the other, with each jump as a bracket in a gutter.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::smallvec;

use super::flow::Flow;
use super::{Edge, Lanes, Node, Point};

const MOST_LANES: u32 = 10;

/// Places the nodes from line `top` down, and returns the line after them.
pub fn place(flow: &Flow, nodes: &mut [Node], top: u32, edges: &mut Vec<Edge>) -> u32 {
    // The jumps that reach a block from one side share a lane. A block has two rows here: its
    // first line, where jumps arrive, and its last, where they leave.
    let jumps = || flow.edges.iter().copied().filter(|&(from, to)| to != from + 1);
    let mut spans = BTreeMap::<(usize, bool), Range<usize>>::new();
    for (from, to) in jumps() {
        let span = spans.entry((to, to <= from)).or_insert(2 * to..2 * to + 1);
        *span = span.start.min(2 * from + 1)..span.end.max(2 * from + 2);
    }
    let mut spans: Vec<_> = spans.into_iter().collect();
    spans.sort_by_key(|(_, span)| span.len());
    let mut free = Lanes(vec![0; 2 * nodes.len()]);
    let taken =
        spans.into_iter().filter_map(|(key, span)| Some((key, free.take(span, MOST_LANES)?)));
    let lanes: BTreeMap<_, _> = taken.collect();
    let gutter = lanes.values().max().map_or(0, |outermost| outermost + 2);

    let mut y = top;
    for node in nodes.iter_mut() {
        node.at = Point { x: gutter, y };
        y += node.lines.len() as u32;
    }
    for (from, to) in jumps() {
        let Some(lane) = lanes.get(&(to, to <= from)) else { continue };
        let (start, end) = (nodes[from].at.y + nodes[from].lines.len() as u32 - 1, nodes[to].at.y);
        let (near, far) = (gutter - 1, gutter - 2 - lane);
        let at = |x, y| Point { x, y };
        let path = smallvec![at(near, start), at(far, start), at(far, end), at(near, end)];
        edges.push(Edge::new(flow.blocks[from], flow.blocks[to], to <= from, path));
    }
    y
}
