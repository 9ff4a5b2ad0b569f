//! Leaves only reachable blocks, and loops that have one entry block and one plain back edge.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::jump::{self, Jump, Jumps, Target};
use super::{Graph, MAX_DEPTH, too_deep};
use crate::analysis::{Loop, Loops};
use crate::error::Result;
use crate::ir::{Block, Builder, Cfg, Merge, Op, Operand, Reason};

pub fn run(b: &mut Builder, graph: &mut Graph) -> Result<()> {
    graph.loops.compute(b, b.function, &graph.cfg);
    if let Some(id) = graph.loops.ids().find(|&id| graph.loops[id].depth as usize > MAX_DEPTH) {
        return Err(too_deep(b[graph.loops[id].header].origin));
    }
    if graph.cfg.order().len() < b[b.function].blocks.len() {
        drop_unreachable(b, &graph.cfg);
        graph.compute(b);
    }
    if graph.loops.is_irreducible() {
        add_dispatch_headers(b, graph);
        graph.compute(b);
    }
    if add_latches(b, graph) {
        graph.compute(b);
    }
    Ok(())
}

fn drop_unreachable(b: &mut Builder, cfg: &Cfg) {
    let function = b.function;
    let mut blocks = std::mem::take(&mut b[function].blocks);
    for &block in &blocks {
        if !cfg.is_reachable(block) {
            let data = &mut b[block];
            let values = [std::mem::take(&mut data.phis), std::mem::take(&mut data.insts)];
            for value in values.into_iter().flatten() {
                b.remove(value, None, Reason::Restructured);
            }
            continue;
        }
        if b[block].merge.merge_block().is_some_and(|merge| !cfg.is_reachable(merge)) {
            b[block].merge = Merge::None;
        }
        for phi in b[block].phis.clone() {
            let inputs = b.incoming(phi).filter(|&(_, from)| cfg.is_reachable(from));
            let operands: Vec<Operand> =
                inputs.flat_map(|(value, from)| [value.into(), from.into()]).collect();
            b.rewrite(phi, Op::Phi, &operands);
        }
    }
    blocks.retain(|&block| cfg.is_reachable(block));
    b[function].blocks = blocks;
}

fn target(loops: &Loops, block: Block) -> Target {
    Target { key: loops.rank(block).unwrap_or(0) as u32, block }
}

fn back_edges(graph: &Graph, id: Loop) -> impl Iterator<Item = Jump> {
    let header = target(graph.loops, graph.loops[id].header);
    let sources = graph.cfg.predecessors(header.block).iter();
    sources
        .filter(move |&&from| graph.loops.contains(id, from))
        .map(move |&from| Jump::new(from, header))
}

/// For each loop, the edges that enter it and no loop around it.
fn entries(b: &Builder, loops: &Loops) -> Vec<Jumps> {
    let mut entries = vec![Jumps::new(); loops.ids().len()];
    for &from in loops.order() {
        let mut successors: SmallVec<[Block; 4]> = b.successors(from).collect();
        successors.sort_unstable();
        successors.dedup();
        for to in successors {
            if let Some(id) = loops.left(to, from).last() {
                entries[id.index()].push(Jump::new(from, target(loops, to)));
            }
        }
    }
    entries
}

/// Gives each loop with several entries a header that all of them and its back edges go through.
fn add_dispatch_headers(b: &mut Builder, graph: &Graph) {
    let loops = &graph.loops;
    jump::sort_long_phis(b);
    let mut entries = entries(b, loops);
    // The source edges that now lead to a dispatch header, by source and target.
    let mut diverted = FxHashSet::default();
    let source_blocks = b.blocks.len();
    for id in loops.ids() {
        let header = loops[id].header;
        let mut jumps = std::mem::take(&mut entries[id.index()]);
        if jumps.iter().all(|jump| jump.is_single() && jump.first.block == header) {
            jumps.retain(|jump| jump.from.index() >= source_blocks);
            jump::arrive(b, &jumps, |from| !diverted.contains(&(from, header)));
            continue;
        }
        jumps.extend(back_edges(graph, id));
        diverted.extend(jumps.iter().map(|jump| (jump.from, jump.first.block)));
        let why = "dispatch header: the loop can be entered at several blocks";
        let onward = jump::gather(b, &mut jumps, b[header].origin, why);
        b[onward.from].merge = std::mem::take(&mut b[header].merge);

        let inner = |target: &Target| loops.around(target.block).take_while(|&l| l != id).last();
        let targets = onward.targets();
        let mut ways = Vec::new();
        let mut rest = &targets[..];
        while let Some(first) = rest.first() {
            let inner = inner(first);
            let end = inner.map_or(first.key as usize + 1, |inner| loops[inner].ranks.end);
            let count = rest.partition_point(|target| (target.key as usize) < end);
            let way = onward.narrowed(&rest[..count]);
            match inner {
                Some(inner) => entries[inner.index()].push(way.clone()),
                None => jump::arrive(b, std::slice::from_ref(&way), |from| {
                    !diverted.contains(&(from, first.block))
                }),
            }
            ways.push(way);
            rest = &rest[count..];
        }
        jump::dispatch(b, &ways);
    }
}

/// Gives a new continue target to each loop whose back edges do not come from one block that does
/// nothing but go round or leave. Says whether there was such a loop.
fn add_latches(b: &mut Builder, graph: &Graph) -> bool {
    let loops = &graph.loops;
    let lacks_latch = |&id: &Loop| {
        let mut sources = back_edges(graph, id).map(|jump| jump.from);
        let (Some(latch), None) = (sources.next(), sources.next()) else { return true };
        let stays = |to| to != loops[id].header && loops.contains(id, to);
        loops.innermost(latch) != Some(id)
            || b[jump::terminator(b, latch)].op == Op::Switch
            || b.successors(latch).any(stays)
    };
    let lacking: Vec<Loop> = loops.ids().filter(lacks_latch).collect();
    if !lacking.is_empty() {
        jump::sort_long_phis(b);
    }
    for &id in &lacking {
        let mut jumps: Jumps = back_edges(graph, id).collect();
        let origin = jump::exit_origin(b, jumps[0].from);
        let why = "continue target: a loop goes back to its header from one block";
        let onward = [jump::gather(b, &mut jumps, origin, why)];
        jump::dispatch(b, &onward);
        jump::arrive(b, &onward, |from| !loops.contains(id, from));
    }
    !lacking.is_empty()
}
