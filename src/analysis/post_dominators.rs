//! The blocks that every path to a return goes through.
//!
//! Paths that end the lane, reach `Unreachable` or never end are left out: nothing waits for them.

use super::Users;
use crate::ir::{Block, Builder, Cfg, Module, Op, Operand, Type};

/// For all functions of a module.
#[derive(Clone, Debug)]
pub struct PostDominators {
    /// Of the reversed graph, whose entry is `exit`.
    reversed: Cfg,
    exit: Block,
}

impl PostDominators {
    pub fn new(module: &Module) -> Self {
        let exit = Block::new(module.blocks.len());
        let mut edges = Vec::new();
        for &block in module.functions.iter().flat_map(|function| &function.blocks) {
            edges.extend(module.successors(block).map(|to| (to.0, block.0)));
            let last = module[block].insts.last().map(|&last| module[last].op);
            if matches!(last, Some(Op::Return | Op::ReturnValue | Op::EmitMeshTasksEXT)) {
                edges.push((exit.0, block.0));
            }
        }
        let sources = Users::new(exit.index() + 1, &edges);

        let mut skeleton = Module::default();
        let b = &mut Builder::new(&mut skeleton);
        let function = b.declare_function(Type::VOID, false);
        let mut targets = Vec::new();
        for node in 0..=exit.0 {
            b.block = b.new_block();
            targets.clear();
            targets.extend(sources.of(node).iter().map(|&from| Operand::Block(Block(from))));
            b.inst(Op::OpaqueTerminator, Type::VOID, &targets);
        }
        b[function].blocks.extend((0..=exit.0).rev().map(Block));
        Self { reversed: Cfg::new(&skeleton, function), exit }
    }

    /// Whether some path leads from `block` to a return.
    pub fn returns(&self, block: Block) -> bool {
        self.reversed.is_reachable(block)
    }

    /// The first other block that all paths from `block` to a return share.
    pub fn immediate(&self, block: Block) -> Option<Block> {
        self.reversed.idom(block).filter(|&next| next != self.exit)
    }

    /// Whether all paths from `earlier` to a return go through `later`, or the two are one block.
    pub fn post_dominates(&self, later: Block, earlier: Block) -> bool {
        later == earlier || self.reversed.dominates(later, earlier)
    }
}
