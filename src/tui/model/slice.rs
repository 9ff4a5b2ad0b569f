//! All that a selection needs, or all that needs it.

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::Dfs;

use super::{Model, Pane, Related};
use crate::analysis::Outline;
use crate::ir::{Cfg, Module, Op, Operand, Value};
use crate::tui::command::Way;
use crate::tui::task::Progress;

/// Calls `needs` with each value and each that it depends on. A load depends on every store to its
/// variable, and a phi on the branches that choose its input.
fn dependences(module: &Module, mut needs: impl FnMut(Value, Value)) {
    let (mut cfg, outline) = (Cfg::default(), Outline::new(module));
    for function in module.function_ids() {
        cfg.compute(module, function);
        for &block in &module[function].blocks {
            let choice = cfg.idom(block).and_then(|above| module[above].insts.last());
            for &phi in &module[block].phis {
                let choice = choice.filter(|&&branch| module.args(branch).next().is_some());
                choice.into_iter().for_each(|&branch| needs(phi, branch));
            }
        }
        for value in module.body(function) {
            let mut args = module.args(value);
            if module[value].op == Op::Store
                && let Some(pointer) = args.next()
            {
                let place = outline.root(pointer);
                needs(place, value);
                // Through its variable, a store would depend on all other stores to that.
                args.chain(module.args(pointer).skip(1)).for_each(|arg| needs(value, arg));
                continue;
            }
            args.for_each(|arg| needs(value, arg));
            if let (Op::FunctionCall, [Operand::Function(callee), ..]) =
                (module[value].op, module.operands(value))
            {
                let parameters = module[*callee].parameters.iter();
                parameters.zip(module.args(value)).for_each(|(&inner, arg)| needs(inner, arg));
                let ends = module[*callee].blocks.iter().filter_map(|&it| module[it].insts.last());
                ends.filter(|&&end| module[end].op == Op::ReturnValue)
                    .for_each(|&end| needs(value, end));
            }
        }
    }
}

impl Model {
    /// The rows of each pane that are in the slice of these lines of the graph.
    pub fn slice(&self, lines: &[usize], way: Way, progress: &Progress) -> Option<Related> {
        let (graph, mut flow) = (self.graph.as_ref()?, DiGraph::<(), ()>::new());
        let (view, node) = (&graph.view, |value: Value| NodeIndex::new(value.index()));
        view.module.values().for_each(|_| _ = flow.add_node(()));
        dependences(&view.module, |user, used| {
            let (from, to) = if way == Way::Back { (user, used) } else { (used, user) };
            flow.add_edge(node(from), node(to), ());
        });
        let (mut search, mut slice) = (Dfs::empty(&flow), Related::default());
        search.stack.extend(lines.iter().filter_map(|&line| graph.subject(line).value()).map(node));
        while let Some(found) = search.next(&flow) {
            progress.proceed()?;
            let subject = Operand::from(Value::new(found.index()));
            slice.add(Pane::Cfg, graph.line_of(subject));
            slice.add(Pane::Source, view.sources(subject));
        }
        let mut slice = slice.sorted();
        for row in slice.rows(Pane::Source).to_vec() {
            slice.add(Pane::Output, self.output().into_iter().flat_map(|it| it.of_source(row)));
            slice.add(Pane::Table, self.table().into_iter().flat_map(|it| it.of_source(row)));
        }
        Some(slice.sorted())
    }
}
