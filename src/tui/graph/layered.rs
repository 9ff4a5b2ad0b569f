//! Blocks as boxes in layers, with edges routed between them.
//!
//! An edge that passes a layer, down or back up, runs straight in a lane at the left, which all
//! such edges to one block share. Boxes start right of the lanes that pass them, so nesting shows
//! as indentation. Edges turn only in the channel above each layer, on tracks of their own.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;

use super::flow::Flow;
use super::{Edge, Lanes, Node, Point};
use crate::analysis::Loops;

const MOST_LANES: u32 = 64;
/// Boxes that share a layer are not cut below this to fit the pane.
const NARROWEST: u32 = 30;

/// The edges that join in a channel.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Net {
    /// Those on their way down to a block, and those that have come back up to it.
    Down(usize),
    /// Those that turn to go back up to a block.
    Up(usize),
    /// Those from a switch to the cases that nothing else reaches.
    Fan(usize),
}

/// The columns at which a net meets its channel, and the track on which it joins them.
#[derive(Default)]
struct Wire {
    from_above: Vec<u32>,
    from_below: Vec<u32>,
    track: u32,
}

struct Router<'a> {
    flow: &'a Flow<'a>,
    nodes: &'a mut [Node],
    layers: Vec<usize>,
    /// The blocks of each layer.
    members: Vec<Vec<usize>>,
    /// The edges that leave each block, and the blocks that reach each from above.
    outgoing: Vec<Vec<usize>>,
    above: Vec<Vec<usize>>,
    /// How many edges reach each block, from above or below.
    arrivals: Vec<usize>,
    /// The column of each net's lane, and the channel in which that starts.
    lanes: BTreeMap<Net, (u32, usize)>,
    /// One above each layer, and one below the last.
    channels: Vec<BTreeMap<Net, Wire>>,
    /// The column at which each edge leaves its block.
    exits: Vec<Option<u32>>,
}

/// Places the nodes from line `top` down, and returns the line after them.
pub fn place(
    flow: &Flow,
    loops: &Loops,
    nodes: &mut [Node],
    widths: &[u32],
    pane: u32,
    top: u32,
    edges: &mut Vec<Edge>,
) -> u32 {
    let ranks = flow.ranks();
    let layers = flow.layers(&ranks, loops);
    let count = layers.iter().max().map_or(0, |last| last + 1);
    let mut router = Router {
        members: vec![Vec::new(); count],
        outgoing: vec![Vec::new(); nodes.len()],
        above: vec![Vec::new(); nodes.len()],
        arrivals: vec![0; nodes.len()],
        lanes: BTreeMap::new(),
        channels: (0..=count).map(|_| BTreeMap::new()).collect(),
        exits: vec![None; flow.edges.len()],
        flow,
        nodes,
        layers,
    };
    for (edge, &(from, to)) in flow.edges.iter().enumerate() {
        router.outgoing[from].push(edge);
        router.arrivals[to] += 1;
        if router.layers[from] < router.layers[to] {
            router.above[to].push(from);
        }
    }
    for (block, &layer) in router.layers.iter().enumerate() {
        router.members[layer].push(block);
    }
    for (layer, indent) in router.assign_lanes().into_iter().enumerate() {
        router.place_layer(layer, indent, &ranks, widths, pane);
    }
    let (mut y, mut channel_tops) = (top, Vec::new());
    for channel in 0..=count {
        router.connect(channel);
        channel_tops.push(y);
        y += assign_tracks(&mut router.channels[channel]);
        let start = y;
        for &block in router.members.get(channel).into_iter().flatten() {
            router.nodes[block].at.y = start;
            y = y.max(start + router.nodes[block].lines.len() as u32 + 1);
        }
    }
    edges.extend((0..flow.edges.len()).filter_map(|edge| router.route(edge, &channel_tops)));
    y
}

impl Router<'_> {
    /// The net in which an edge leaves its block, and whether it goes on in a lane.
    fn net(&self, edge: usize) -> (Net, bool) {
        let (from, to) = self.flow.edges[edge];
        let is_case = self.outgoing[from].len() > 2 && self.arrivals[to] == 1;
        match self.layers[to].saturating_sub(self.layers[from]) {
            0 => (Net::Up(to), true),
            1 if is_case => (Net::Fan(from), false),
            distance => (Net::Down(to), distance > 1),
        }
    }

    /// Gives the longest edges the outermost lanes. Returns the first free column of each layer.
    fn assign_lanes(&mut self) -> Vec<u32> {
        let mut spans = BTreeMap::new();
        for (edge, &(from, to)) in self.flow.edges.iter().enumerate() {
            if let (net, true) = self.net(edge) {
                let (leaves, arrives) = (self.layers[from] + 1, self.layers[to]);
                let span = spans.entry(net).or_insert(arrives..arrives);
                *span = span.start.min(leaves)..span.end.max(leaves);
            }
        }
        let mut spans: Vec<_> = spans.into_iter().collect();
        spans.sort_by_key(|(_, layers)| Reverse(layers.len()));
        let mut free = Lanes(vec![0; self.channels.len()]);
        let mut indents = vec![0; self.members.len()];
        for (net, layers) in spans {
            let Some(lane) = free.take(layers.start..layers.end + 1, MOST_LANES) else { continue };
            let x = 2 * lane + 1;
            self.lanes.insert(net, (x, layers.start));
            indents[layers].iter_mut().for_each(|indent| *indent = (x + 1).max(*indent));
        }
        indents
    }

    /// Sets a layer's boxes side by side, each towards the block that it comes from.
    fn place_layer(
        &mut self,
        layer: usize,
        mut x: u32,
        ranks: &[usize],
        widths: &[u32],
        pane: u32,
    ) {
        let Self { members, above, nodes, outgoing, .. } = self;
        let leftmost = |block: usize| above[block].iter().map(|&from| nodes[from].at.x).min();
        members[layer].sort_by_cached_key(|&block| (leftmost(block), block != 0, ranks[block]));
        let mut by_width = members[layer].clone();
        by_width.sort_by_key(|&block| widths[block]);
        let mut room = (pane + 1).saturating_sub(x + by_width.len() as u32);
        for (left, &block) in (1..=by_width.len() as u32).rev().zip(&by_width) {
            let ports = 3 * outgoing[block].len().min(8) as u32 + 6;
            let width = widths[block].min((room / left).max(NARROWEST)).max(ports);
            nodes[block].width = Some(width);
            room = room.saturating_sub(width);
        }
        for &block in &members[layer] {
            nodes[block].at.x = x;
            x += nodes[block].width.unwrap_or(0) + 1;
        }
    }

    /// Chooses the columns at which edges leave the layer above a channel and enter the one below.
    /// No column serves two nets, so their upright parts never overlap.
    fn connect(&mut self, channel: usize) {
        let mut wires = BTreeMap::<Net, Wire>::new();
        let mut taken = BTreeSet::new();
        let upper = channel.checked_sub(1).map_or(&[][..], |layer| &self.members[layer]);
        let lower = self.members.get(channel).map_or(&[][..], Vec::as_slice);
        for &block in lower {
            if let Some(&(x, _)) = self.lanes.get(&Net::Down(block)) {
                wires.entry(Net::Down(block)).or_default().from_above.push(x);
                taken.insert(x);
            }
            if let Some(&(x, _)) = self.lanes.get(&Net::Up(block)) {
                wires.entry(Net::Down(block)).or_default().from_below.push(x);
                taken.insert(x);
            }
        }
        let leaving = || upper.iter().flat_map(|&block| &self.outgoing[block]);
        taken.extend(leaving().filter_map(|&edge| Some(self.lanes.get(&self.net(edge).0)?.0)));
        for &block in upper {
            let Node { at, width, .. } = self.nodes[block];
            let border = at.x + 1..at.x + width.unwrap_or(0) - 2;
            let (mut fan, mut own) = (None, Vec::new());
            // Edges into lanes go first, so that they leave at the left and cross nothing.
            let mut edges = self.outgoing[block].clone();
            edges.sort_by_key(|&edge| match self.net(edge) {
                (net, true) => (self.lanes.get(&net).map(|lane| lane.0), 0),
                _ => (Some(u32::MAX), self.nodes[self.flow.edges[edge].1].at.x),
            });
            for edge in edges {
                let (net, has_lane) = self.net(edge);
                let lane = self.lanes.get(&net).filter(|_| has_lane);
                // A port has the column after it for its label.
                let apart = |x: &u32| own.iter().all(|other: &u32| other.abs_diff(*x) > 1);
                let free = |x: &u32| !taken.contains(x) && apart(x);
                let straight = match lane {
                    Some(&(x, start)) => (start == channel).then_some(x),
                    None => Some(self.nodes[self.flow.edges[edge].1].at.x + 1).filter(free),
                };
                let straight = straight.filter(|x| border.contains(x) && apart(x));
                let exit = match net {
                    _ if has_lane && lane.is_none() => None,
                    Net::Fan(_) if fan.is_some() => fan,
                    _ => straight.or_else(|| border.clone().find(free)),
                };
                self.exits[edge] = exit;
                let Some(x) = exit else { continue };
                if net == Net::Fan(block) && fan.replace(x).is_some() {
                    continue;
                }
                taken.insert(x);
                own.push(x);
                let wire = wires.entry(net).or_default();
                wire.from_above.push(x);
                wire.from_below.extend(lane.map(|lane| lane.0));
            }
        }
        for &block in lower {
            let fan = self.above[block].first().filter(|_| self.arrivals[block] == 1);
            let nets = [Net::Down(block)].into_iter().chain(fan.map(|&from| Net::Fan(from)));
            let net = nets.into_iter().find(|net| wires.contains_key(net));
            let Some(wire) = net.and_then(|net| wires.get_mut(&net)) else { continue };
            // The title follows the port, so that is kept near the left.
            let near = self.nodes[block].at.x + 1..self.nodes[block].at.x + 5;
            let port = wire.from_above.iter().copied().filter(|x| near.contains(x)).min();
            self.nodes[block].port = port.or_else(|| (near.start..).find(|x| !taken.contains(x)));
            wire.from_below.extend(self.nodes[block].port);
        }
        self.channels[channel] = wires;
    }

    fn route(&self, edge: usize, channel_tops: &[u32]) -> Option<Edge> {
        let ((from, to), (net, has_lane)) = (self.flow.edges[edge], self.net(edge));
        let track = |channel: usize, net| {
            Some(channel_tops[channel] + self.channels[channel].get(&net)?.track)
        };
        let (source, target) = (&self.nodes[from], &self.nodes[to]);
        let (exit, port) = (self.exits[edge]?, target.port?);
        let mut y = track(self.layers[from] + 1, net)?;
        let mut corners = SmallVec::<[_; 6]>::new();
        corners.extend([(exit, source.at.y + source.lines.len() as u32), (exit, y)]);
        if has_lane {
            let lane = self.lanes.get(&net)?.0;
            corners.push((lane, y));
            y = track(self.layers[to], Net::Down(to))?;
            corners.push((lane, y));
        }
        corners.extend([(port, y), (port, target.at.y)]);
        corners.dedup();
        // A point in the middle of a straight run would be drawn as a junction with what
        // crosses there.
        for at in (1..corners.len() - 1).rev() {
            if corners[at - 1].0 == corners[at + 1].0 {
                corners.remove(at);
            }
        }

        let path = corners.into_iter().map(|(x, y)| Point { x, y }).collect();
        let (from, to) = (self.flow.blocks[from], self.flow.blocks[to]);
        Some(Edge::new(from, to, matches!(net, Net::Up(_)), path))
    }
}

/// Gives each wire that has to turn a track on which it overlaps no other, and returns their
/// number. Of the wires that run one way, the one ahead turns first, so that they do not cross.
fn assign_tracks(wires: &mut BTreeMap<Net, Wire>) -> u32 {
    let mut turning: Vec<_> = wires
        .values_mut()
        .filter_map(|wire| {
            let columns = || wire.from_above.iter().chain(&wire.from_below).copied();
            let (first, last) = (columns().min()?, columns().max()?);
            let rightwards = wire.from_above.contains(&first);
            let order = if rightwards { (0, u32::MAX - first) } else { (1, last) };
            let order = if wire.from_above.is_empty() { (2, first) } else { order };
            (first < last).then_some((order, first, last, wire))
        })
        .collect();
    turning.sort_by_key(|wire| wire.0);
    // The first free track at each column.
    let mut skyline = vec![0; turning.iter().map(|wire| wire.2 as usize + 1).max().unwrap_or(0)];
    for (_, first, last, wire) in turning {
        let columns = &mut skyline[first as usize..=last as usize];
        wire.track = columns.iter().copied().max().unwrap_or(0);
        columns.fill(wire.track + 1);
    }
    skyline.into_iter().max().unwrap_or(0)
}
