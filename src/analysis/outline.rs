//! The control flow of a whole module, and where each value stands in it.

use super::{Loops, PostDominators};
use crate::ir::{Block, Cfg, Function, Module, Op, Value};

const NOWHERE: Block = Block(u32::MAX);

#[derive(Clone, Debug)]
pub struct Outline {
    /// Its order has the reachable blocks of one function after another.
    pub loops: Loops,
    pub post: PostDominators,
    /// Each block that several forward edges lead to, after its immediate dominator.
    pub joins: Vec<(Block, Block)>,
    functions: Vec<Function>,
    blocks: Vec<Block>,
    /// For each pointer that is derived from another, the first of the chain.
    roots: Vec<Value>,
}

impl Outline {
    pub fn new(module: &Module) -> Self {
        let mut outline = Self {
            loops: Loops::default(),
            post: PostDominators::new(module),
            joins: Vec::new(),
            functions: vec![Function(0); module.blocks.len()],
            blocks: vec![NOWHERE; module.value_bound()],
            roots: module.values().collect(),
        };
        let mut cfg = Cfg::default();
        for function in module.function_ids() {
            cfg.compute(module, function);
            outline.loops.append(module, function, &cfg);
            for &block in cfg.order() {
                outline.functions[block.index()] = function;
                let forward = |&&from: &&Block| {
                    cfg.rank(from).is_some_and(|rank| Some(rank) < cfg.rank(block))
                };
                if cfg.predecessors(block).iter().filter(forward).nth(1).is_some() {
                    outline.joins.extend(cfg.idom(block).map(|idom| (idom, block)));
                }
                outline.record(module, block);
            }
        }
        outline
    }

    fn record(&mut self, module: &Module, block: Block) {
        for &value in module[block].phis.iter().chain(&module[block].insts) {
            self.blocks[value.index()] = block;
            if matches!(
                module[value].op,
                Op::AccessChain
                    | Op::InBoundsAccessChain
                    | Op::CopyObject
                    | Op::BufferElement
                    | Op::ImageTexelPointer
            ) {
                self.roots[value.index()] = self.root(module.arg(value, 0));
            }
        }
    }

    /// The reachable phis and instructions with their blocks, definitions before their uses.
    pub fn code<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = (Value, Block)> {
        self.loops.order().iter().flat_map(|&block| {
            module[block].phis.iter().chain(&module[block].insts).map(move |&value| (value, block))
        })
    }

    /// `None` for a declaration and for unreachable code.
    #[inline]
    pub fn block(&self, value: Value) -> Option<Block> {
        Some(self.blocks[value.index()]).filter(|&block| block != NOWHERE)
    }

    /// The function of a reachable block.
    pub fn function(&self, block: Block) -> Function {
        self.functions[block.index()]
    }

    /// The variable, parameter or handle that a pointer leads into.
    #[inline]
    pub fn root(&self, pointer: Value) -> Value {
        self.roots[pointer.index()]
    }
}
