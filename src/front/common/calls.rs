//! No shader may recurse, and the passes and the interpreter rely on that.

use petgraph::graph::DiGraph;

/// One call that is part of a cycle. `ends` gives the numbers of a call's caller and callee.
pub fn recursive<T>(calls: &[T], ends: impl Fn(&T) -> (u32, u32)) -> Option<&T> {
    if calls.is_empty() {
        return None;
    }
    let graph = DiGraph::<(), ()>::from_edges(calls.iter().map(&ends));
    let mut component = vec![0; graph.node_count()];
    for (index, functions) in petgraph::algo::kosaraju_scc(&graph).into_iter().enumerate() {
        functions.into_iter().for_each(|function| component[function.index()] = index);
    }
    calls.iter().find(|call| {
        let (caller, callee) = ends(call);
        component[caller as usize] == component[callee as usize]
    })
}
