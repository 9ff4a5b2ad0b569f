//! Dominators against petgraph's, on random graphs.

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use shaderscope::ir::{Block, Builder, Cfg, Module, Op, Operand, Type};

#[test]
fn dominators_agree_with_petgraph() {
    let mut cfg = Cfg::default();
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = random.u32(2..40);
        let mut module = Module::default();
        let mut b = Builder::new(&mut module);
        b.function = b.declare_function(Type::VOID, false);
        let blocks: Vec<Block> = (0..count).map(|_| b.new_block()).collect();
        let mut graph = DiGraph::<(), ()>::new();
        (0..count).for_each(|_| _ = graph.add_node(()));
        for &block in &blocks {
            b.enter(block);
            let targets: Vec<u32> = (0..random.usize(1..4)).map(|_| random.u32(1..count)).collect();
            graph.extend_with_edges(targets.iter().map(|&target| (block.0, target)));
            let cases = targets
                .iter()
                .zip(0..)
                .flat_map(|(&target, case)| [Operand::Literal(case), Block(target).into()]);
            let operands: Vec<_> = std::iter::once(b.u32(0).into()).chain(cases.skip(1)).collect();
            b.inst(Op::Switch, Type::VOID, &operands);
        }
        cfg.compute(&b, b.function);
        let oracle = simple_fast(&graph, NodeIndex::new(0));
        for &block in &blocks {
            let node = NodeIndex::new(block.index());
            assert_eq!(
                cfg.idom(block),
                oracle.immediate_dominator(node).map(|node| Block::new(node.index())),
                "seed {seed}"
            );
            let above: Vec<_> = oracle
                .dominators(node)
                .into_iter()
                .flatten()
                .map(|node| Block::new(node.index()))
                .collect();
            for &other in &blocks {
                assert_eq!(cfg.dominates(other, block), above.contains(&other), "seed {seed}");
            }
        }
    }
}

#[test]
fn a_kept_graph_serves_again_only_while_it_is_true() {
    let mut module = Module::default();
    let mut b = Builder::new(&mut module);
    let function = b.declare_function(Type::VOID, false);
    b.begin_function(function);
    let (entry, [left, right, end]) = (b.block, [(); 3].map(|()| b.new_block()));
    let condition = b.bool(true);
    b.branch_if(condition, left, right);
    for side in [left, right] {
        b.enter(side);
        b.branch(end);
    }
    b.enter(end);
    b.op(Op::Return, Type::VOID, []);
    let facts = |module: &mut Module| {
        let cfg = module.take_cfg(function);
        let facts = (cfg.idom(end), cfg.predecessors(end).to_vec());
        module.keep_cfg(cfg);
        facts
    };
    assert_eq!(facts(&mut module), (Some(entry), vec![left, right]));
    assert_eq!(facts(&mut module), (Some(entry), vec![left, right]));

    module[function].blocks.swap(1, 2);
    assert_eq!(facts(&mut module), (Some(entry), vec![right, left]));

    let branch = module[left].insts[0];
    module.rewrite(branch, Op::Branch, &[right.into()]);
    assert_eq!(facts(&mut module), (Some(right), vec![right]));
}
