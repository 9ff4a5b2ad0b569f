//! Gives any control-flow graph the merges that SPIR-V demands.
//!
//! It needs functions in SSA form. It ensures that they are `structured`, that each source block
//! is there once, and that lanes still meet at every block that several edges lead to.
//!
//! The code is nested along the dominator tree, after Ramsey ("Beyond Relooper", 2022). A jump that
//! SPIR-V cannot make at once goes from merge to merge, and a selector phi says where it is bound.
//!
//! 1. [`prepare`] leaves only reachable blocks, and loops with one entry and one back edge.
//! 2. [`tree`] lays out the dominator tree, with what follows a loop moved out of it.
//! 3. [`repair`] gives values that are used after their loop a way out of it.
//! 4. [`nest`] walks the tree, opens and closes constructs, and routes each [`jump`].

mod jump;
mod nest;
mod prepare;
mod repair;
mod tree;

use crate::analysis::Loops;
use crate::error::{Error, Result, error};
use crate::ir::{Builder, Cfg, Merge, Module, Origin};

/// SPIR-V's limit on the nesting of constructs.
pub const MAX_DEPTH: usize = 1023;

pub fn run(module: &mut Module) -> Result<()> {
    let (mut loops, mut tree) = (Loops::default(), tree::Tree::default());
    let mut definitions = repair::Definitions::new();
    for function in module.function_ids() {
        match module[function].blocks[..] {
            _ if module[function].structured => continue,
            [] => {}
            [only] => module[only].merge = Merge::None,
            _ => {
                let mut graph = Graph { cfg: module.take_cfg(function), loops: &mut loops };
                let b = &mut Builder::new(module);
                b.function = function;
                prepare::run(b, &mut graph)?;
                tree.compute(b, &graph);
                let stand_ins = repair::run(b, &graph, &tree, &mut definitions)?;
                nest::run(b, graph.loops, &tree)?;
                repair::tidy(b, &stand_ins);
                module.keep_cfg(graph.cfg);
            }
        }
        module[function].structured = true;
    }
    Ok(())
}

/// The analyses of the function at hand.
struct Graph<'l> {
    cfg: Box<Cfg>,
    loops: &'l mut Loops,
}

impl Graph<'_> {
    fn compute(&mut self, b: &Builder) {
        self.cfg.compute(b, b.function);
        self.loops.compute(b, b.function, &self.cfg);
    }
}

fn too_deep(origin: Origin) -> Error {
    error!("control flow nests deeper than SPIR-V's limit of {MAX_DEPTH} levels").in_row(origin)
}
