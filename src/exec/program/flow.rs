//! Compiles functions, and gives each edge the turn that makes lanes meet again.
//!
//! Blocks are put in an order in which a construct or loop is one run, followed by its merge. The
//! lanes at the earliest block go first, and those on a back edge wait at the end of their loop.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Code;
use super::compile::Compiler;
use super::step::{Action, Control, Edge, Slot, Span, Switch};
use crate::analysis::Loops;
use crate::error::{Result, bail, ensure, error};
use crate::ir::{Block, Cfg, Function, Module, Op, Operand, Value};

struct Graph {
    order: Vec<Block>,
    /// Each block's rank in `order`, and the last rank of the loop that it heads.
    ranks: FxHashMap<Block, (u32, u32)>,
    moves: FxHashMap<(Block, Block), Vec<(Slot, Slot)>>,
}

impl Graph {
    fn new(module: &Module, function: Function) -> Self {
        let (order, ends): (Vec<_>, Vec<_>) = if module[function].structured {
            // A continue construct comes last and ends in the one back edge.
            (structured_order(module, function), Vec::new())
        } else {
            let loops = Loops::new(module, function, &Cfg::new(module, function));
            let ends = loops.ids().map(|id| (loops[id].header, loops[id].ranks.end as u32 - 1));
            (loops.order().to_vec(), ends.collect())
        };
        let mut ranks: FxHashMap<_, _> =
            (0..).zip(&order).map(|(rank, &block)| (block, (rank, rank))).collect();
        for (header, end) in ends {
            ranks.entry(header).and_modify(|ranks| ranks.1 = end);
        }
        Self { order, ranks, moves: FxHashMap::default() }
    }

    fn edge(&mut self, from: Block, to: Block) -> Edge {
        let (source, (target, end)) = (self.ranks[&from].0, self.ranks[&to]);
        let turn = match target > source {
            true => u64::from(target) << 32,
            // Of the loops that end at one block, the innermost goes round first.
            false => u64::from(end.max(source)) << 32 | u64::from(!target),
        };
        Edge { to, turn, moves: self.moves.remove(&(from, to)).unwrap_or_default().into() }
    }
}

/// A reverse post-order in which each header also leads to its continue target and its merge.
fn structured_order(module: &Module, function: Function) -> Vec<Block> {
    let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
    let mut stack = vec![(module[function].blocks[0], false)];
    while let Some((block, leaving)) = stack.pop() {
        if leaving {
            order.push(block);
        } else if seen.insert(block) {
            let merge = &module[block].merge;
            let targets = module.successors(block).chain(merge.continue_target());
            stack.push((block, true));
            stack.extend(targets.chain(merge.merge_block()).map(|target| (target, false)));
        }
    }
    order.reverse();
    order
}

impl Compiler<'_> {
    /// The slots of a function's result. The first call schedules the function for compiling.
    pub fn result_of(&mut self, function: Function) -> Result<Span> {
        if let Some(span) = self.results[function.index()] {
            return Ok(span);
        }
        ensure!(!self.module[function].blocks.is_empty(), "the function has no code");
        let len = self.layout.cells(self.module[function].result)?;
        let span = self.allocate(len)?;
        self.results[function.index()] = Some(span);
        self.uncompiled.push(function);
        Ok(span)
    }

    pub fn function(&mut self, function: Function) -> Result<()> {
        let module = self.module;
        let mut graph = Graph::new(module, function);
        let order = std::mem::take(&mut graph.order);
        for &block in &order {
            self.phi_moves(block, &mut graph)?;
        }
        for &block in &order {
            let (first, work) = (self.program.steps.len() as u32, self.work);
            if block == order[0] {
                module[function].locals.iter().try_for_each(|&local| self.reset_local(local))?;
            }
            let Some((&last, body)) = module[block].insts.split_last() else {
                return Err(error!("a block has no terminator").in_row(module[block].origin));
            };
            for &value in module[block].phis.iter().chain(body) {
                self.attempt(value, Self::instruction)?;
            }
            self.attempt(last, |this| this.terminator(function, block, &mut graph))?;
            let cost = (self.work - work) as u32;
            self.program.blocks[block.index()] = Code { first, cost };
        }
        Ok(())
    }

    /// Compiles one instruction, or a step that says why it cannot be run.
    fn attempt(
        &mut self,
        value: Value,
        compile: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.value = value;
        let first = self.program.steps.len();
        if let Err(error) = compile(self) {
            let name = super::operations::name(self.module, value);
            let reason = format!("cannot run {name}: {}", error.message());
            self.program.steps.truncate(first);
            self.emit(Action::Refuse(reason.into()), Span::default());
        } else if self.program.steps.len() == first {
            self.emit(Action::Nothing, Span::default());
        }
        let last = self.program.steps.len() - 1;
        self.program.steps[last].completes = true;
        self.spend(0)
    }

    fn phi_moves(&mut self, block: Block, graph: &mut Graph) -> Result<()> {
        let module = self.module;
        for &phi in &module[block].phis {
            let to = self.span(phi)?;
            for (value, source) in module.incoming(phi) {
                let from = self.span(value)?;
                if from.len != to.len {
                    return Err(error!("a phi joins different types").in_row(module[phi].origin));
                }
                self.spend(to.len as usize)?;
                graph
                    .moves
                    .entry((source, block))
                    .or_default()
                    .extend(to.slots().zip(from.slots()));
            }
        }
        Ok(())
    }

    fn terminator(&mut self, function: Function, block: Block, graph: &mut Graph) -> Result<()> {
        let module = self.module;
        let control = match module[self.value].op {
            Op::Branch => match module.successors(block).next() {
                Some(target) => Control::Jump(Box::new(graph.edge(block, target))),
                None => bail!("it has no target"),
            },
            Op::BranchConditional | Op::Switch => {
                Control::Switch(Box::new(self.switch(block, graph)?))
            }
            Op::Return => Control::Return,
            Op::ReturnValue => {
                let (from, to) = (self.arg(0)?, self.result_of(function)?);
                self.copy(from, to)?;
                Control::Return
            }
            Op::EmitMeshTasksEXT => {
                let counts = [self.single_arg(0)?, self.single_arg(1)?, self.single_arg(2)?];
                self.emit(Action::Counts(counts), Span::default());
                Control::Kill
            }
            Op::Kill | Op::TerminateInvocation => Control::Kill,
            Op::Unreachable => Control::Unreachable,
            _ => bail!("the interpreter lacks it"),
        };
        self.emit(Action::Control(control), Span::default());
        Ok(())
    }

    /// A conditional branch is a switch whose one case is 0.
    fn switch(&mut self, block: Block, graph: &mut Graph) -> Result<Switch> {
        let (selector, mask) = (self.single_arg(0)?, self.arg_scalar(0)?.mask());
        let (mut cases, mut edges) = (Vec::new(), Vec::new());
        let mut numbers = FxHashMap::default();
        let (mut case, mut shift) = (0, 0);
        for &operand in self.module.operands(self.value) {
            match operand {
                Operand::Literal(word) => {
                    case |= u64::from(word).checked_shl(shift).unwrap_or(0);
                    shift = 64.min(shift + 32);
                }
                Operand::Block(target) => {
                    let is_default = edges.is_empty();
                    let number = *numbers.entry(target).or_insert_with(|| {
                        edges.push(graph.edge(block, target));
                        edges.len() - 1
                    });
                    cases.extend((!is_default).then_some((case & mask, number)));
                    (case, shift) = (0, 0);
                }
                _ => {}
            }
        }
        ensure!(!edges.is_empty(), "it has no target");
        cases.sort_by_key(|case| case.0);
        Ok(Switch { selector, cases, edges })
    }

    pub fn call(&mut self, out: Span) -> Result<()> {
        let module = self.module;
        let Some(&Operand::Function(callee)) = module.operands(self.value).first() else {
            bail!("it names no function");
        };
        let result = self.result_of(callee)?;
        for (index, &parameter) in module[callee].parameters.iter().enumerate() {
            let (from, to) = (self.arg(index + 1)?, self.span(parameter)?);
            self.copy(from, to)?;
        }
        self.emit(Action::Control(Control::Call(callee)), Span::default());
        self.copy(result, out)
    }
}
