//! Derivatives and implicit levels of detail that some pixels of a quad may not take part in.

use super::finding::once_per_cause;
use super::{Context, Finding, Hazard};
use crate::analysis::{Spread, Users};
use crate::ir::{Block, ImageAction, ImageForm, Module, Op, Operand, Value};

pub(super) fn find(context: &Context, found: &mut Vec<Finding>) {
    let module = context.module;
    let mut derivatives =
        context.code().filter(|&(value, _)| operand(module, value).is_some()).peekable();
    if derivatives.peek().is_none() {
        return;
    }
    let lanes = context.lanes();
    let mut after_discard = Discards::new(context).follow();
    // A value that is the same across the quad gives zero, whichever lanes run.
    let differs = |value| operand(module, value).is_some_and(|of| lanes.of(of) == Spread::Varying);
    after_discard.retain(|&(value, _)| differs(value));
    let mut all = Vec::new();
    for (value, block) in derivatives {
        if lanes.of_block(block) == Spread::Varying && differs(value) {
            let message = format!("{} in divergent control flow", what(module, value));
            let mut finding = context.finding(Hazard::DivergentDerivative, value, message);
            if let Some(branch) = lanes.cause(block) {
                finding.blocks.extend(context.outline.block(branch));
                finding = finding.with(module, branch, "the pixels part here");
            }
            all.push(((finding.hazard, lanes.cause(block)), finding));
        }
    }
    for (value, kill) in after_discard {
        let message = format!("{} after a discard", what(module, value));
        let finding = context.finding(Hazard::DerivativeAfterDiscard, value, message);
        all.push((
            (finding.hazard, Some(kill)),
            finding.with(module, kill, "some pixels end here"),
        ));
    }
    once_per_cause(all, found);
}

/// What an instruction takes the derivative of, if it takes one.
fn operand(module: &Module, value: Value) -> Option<Value> {
    let op = module[value].op;
    let samples = ImageForm::of(op).is_some_and(|form| form.action == ImageAction::SampleImplicit);
    match op {
        _ if (Op::DPdx..=Op::FwidthCoarse).contains(&op) => Some(module.arg(value, 0)),
        _ if samples || op == Op::ImageQueryLod => Some(module.arg(value, 1)),
        _ => None,
    }
}

fn what(module: &Module, value: Value) -> &'static str {
    let explicit = (Op::DPdx..=Op::FwidthCoarse).contains(&module[value].op);
    if explicit { "a derivative" } else { "an implicit level of detail" }
}

/// Code from an instruction to the end of its block, which runs after a kill.
#[derive(Clone, Copy)]
struct Stretch {
    block: Block,
    start: usize,
    kill: Value,
    /// Whether the kill happened since its function was called, so that all callers are affected.
    returns: bool,
}

/// Follows the lanes that outlive a kill.
struct Discards<'a> {
    context: &'a Context<'a>,
    /// Each call's block and index there, and those entries by callee.
    calls: Vec<(Block, usize)>,
    callers: Users,
    work: Vec<Stretch>,
}

impl<'a> Discards<'a> {
    fn new(context: &'a Context<'a>) -> Self {
        let Context { module, outline, .. } = *context;
        let (mut calls, mut edges, mut work) = (Vec::new(), Vec::new(), Vec::new());
        // For each block that cannot return, a kill that it leads to.
        let mut kills = vec![None; module.blocks.len()];
        for &block in outline.loops.order().iter().rev() {
            for (index, &value) in module[block].insts.iter().enumerate() {
                match (module[value].op, module.operands(value)) {
                    (Op::FunctionCall, [Operand::Function(callee), ..]) => {
                        edges.push((callee.0, calls.len() as u32));
                        calls.push((block, index));
                    }
                    (Op::Kill | Op::TerminateInvocation, _) => kills[block.index()] = Some(value),
                    _ => {}
                }
            }
            let ahead = module.successors(block).find_map(|to| Some((to, kills[to.index()]?)));
            match ahead {
                Some((_, kill)) if !outline.post.returns(block) => {
                    kills[block.index()] = Some(kill)
                }
                Some((to, kill)) if context.lanes().of_block(to) == Spread::Varying => {
                    let spared = module.successors(block).filter(|&to| outline.post.returns(to));
                    work.extend(spared.map(|block| Stretch {
                        block,
                        start: 0,
                        kill,
                        returns: true,
                    }));
                }
                _ => {}
            }
        }
        // A function that does nothing but kill does so where it is called.
        for &(callee, call) in &edges {
            let (block, index) = calls[call as usize];
            let entry = module.functions[callee as usize].blocks.first();
            if let Some(kill) = entry.and_then(|entry| kills[entry.index()])
                && context.lanes().of_block(block) == Spread::Varying
            {
                work.push(Stretch { block, start: index + 1, kill, returns: true });
            }
        }
        Self { context, calls, callers: Users::new(module.functions.len(), &edges), work }
    }

    /// The derivatives that they reach, each with a kill.
    fn follow(mut self) -> Vec<(Value, Value)> {
        let Context { module, outline, .. } = *self.context;
        let mut reached = Vec::new();
        let bound = if self.work.is_empty() { 0 } else { module.value_bound() };
        let mut seen = vec![[false; 2]; bound];
        let mut returned = vec![false; module.functions.len()];
        while let Some(stretch) = self.work.pop() {
            for &value in &module[stretch.block].insts[stretch.start..] {
                if std::mem::replace(&mut seen[value.index()][usize::from(stretch.returns)], true) {
                    break;
                }
                reached.extend(operand(module, value).map(|_| (value, stretch.kill)));
                for &target in module.operands(value) {
                    let (block, returns) = match target {
                        Operand::Block(block) => (Some(block), stretch.returns),
                        Operand::Function(callee) => {
                            (module[callee].blocks.first().copied(), false)
                        }
                        _ => continue,
                    };
                    self.work.extend(block.map(|block| Stretch {
                        block,
                        start: 0,
                        returns,
                        ..stretch
                    }));
                }
            }
            let function = outline.function(stretch.block);
            if stretch.returns && !std::mem::replace(&mut returned[function.index()], true) {
                let calls = self.callers.of(function.0).iter().map(|&at| self.calls[at as usize]);
                self.work.extend(calls.map(|(block, at)| Stretch {
                    block,
                    start: at + 1,
                    ..stretch
                }));
            }
        }
        reached
    }
}
