//! Replaces each call by the body of its function, for a target without calls.
//!
//! Ensures that only entry points have bodies. A function that returns from inside a construct
//! leaves its caller unstructured, for the `structure` step to mend.

use rustc_hash::FxHashMap;

use crate::error::{Result, ensure, error};
use crate::ir::{Block, Builder, Function, Merge, Module, Op, Operand, Reason, Type, Value};

/// Calls that nest can double the code at each level.
const MAX_COPIED_VALUES: usize = 1 << 20;

pub fn run(module: &mut Module) -> Result<()> {
    if module.functions.len() == 1 && calls(module, Function(0)).is_empty() {
        return Ok(());
    }
    let (order, limit) = (callees_first(module)?, module.value_bound() + MAX_COPIED_VALUES);
    let mut b = Builder::new(module);
    for function in order {
        b.function = function;
        for block in std::mem::take(&mut b[function].blocks) {
            expand_block(&mut b, block, limit)?;
        }
        for value in b.body(function).collect::<Vec<_>>() {
            b.resolve_operands(value);
        }
    }
    for function in module.function_ids() {
        if module.entry_points.iter().all(|entry| entry.function != function) {
            module[function].blocks.clear();
            module[function].locals.clear();
        }
    }
    Ok(())
}

fn calls(module: &Module, function: Function) -> Vec<Value> {
    module.body(function).filter(|&value| module[value].op == Op::FunctionCall).collect()
}

fn callee(module: &Module, call: Value) -> Function {
    module.operands(call)[0].function().expect("a call names its function first")
}

/// The functions that the entry points reach, each after all that it calls.
fn callees_first(module: &Module) -> Result<Vec<Function>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        Never,
        Open,
        Done,
    }
    let (mut visits, mut order) = (vec![Visit::Never; module.functions.len()], Vec::new());
    for entry in &module.entry_points {
        let mut path = vec![(entry.function, calls(module, entry.function))];
        while let Some((function, rest)) =
            path.last_mut().filter(|top| visits[top.0.index()] != Visit::Done)
        {
            visits[function.index()] = Visit::Open;
            let Some(call) = rest.pop() else {
                visits[function.index()] = Visit::Done;
                order.extend(path.pop().map(|top| top.0));
                continue;
            };
            let (callee, refuse) =
                (callee(module, call), |why: &str| error!("{why}").in_row(module[call].origin));
            match visits[callee.index()] {
                Visit::Open => return Err(refuse("a recursive call cannot be inlined")),
                _ if module[callee].blocks.is_empty() => {
                    return Err(refuse("the function that is called has no body"));
                }
                Visit::Never => path.push((callee, calls(module, callee))),
                Visit::Done => {}
            }
        }
    }
    Ok(order)
}

/// Puts `block` back into its function. What follows a call goes on where the callee ended.
fn expand_block(b: &mut Builder, block: Block, limit: usize) -> Result<()> {
    b.origin = b[block].origin;
    b.enter(block);
    if b[block].insts.iter().all(|&value| b[value].op != Op::FunctionCall) {
        return Ok(());
    }
    let (insts, mut merge) =
        (std::mem::take(&mut b[block].insts), std::mem::take(&mut b[block].merge));
    if merge.continue_target().is_some() {
        // A loop's header is where its back edge goes, and what is left of it may need a merge.
        let (rest, function) = (b.new_block(), b.function);
        b.set_merge(std::mem::take(&mut merge));
        b.branch(rest);
        b.enter(rest);
        b[function].structured = false;
    }
    for value in insts {
        if b[value].op == Op::FunctionCall {
            expand_call(b, value, limit).map_err(|error| error.in_row(b[value].origin))?;
        } else {
            b.keep(value);
        }
    }
    b.set_merge(merge);
    let last = b.block;
    for successor in b.successors(last).collect::<Vec<_>>() {
        for phi in b[successor].phis.clone() {
            let from_here =
                b.operands_mut(phi).iter_mut().filter(|operand| **operand == block.into());
            from_here.for_each(|operand| *operand = last.into());
        }
    }
    Ok(())
}

fn expand_call(b: &mut Builder, call: Value, limit: usize) -> Result<()> {
    ensure!(
        b.value_bound() < limit,
        "inlining makes more than the limit of {MAX_COPIED_VALUES} instructions"
    );
    let (caller, callee) = (b.function, callee(b, call));
    let copies = copy_body(b, call);
    let returns = |&block: &Block| {
        b[block]
            .insts
            .last()
            .is_some_and(|&last| matches!(b[last].op, Op::Return | Op::ReturnValue))
    };
    let exits: Vec<_> = copies.iter().copied().filter(returns).collect();
    let straight = exits.len() == 1
        && outermost_blocks(b, copies[0]).take(copies.len()).any(|block| block == exits[0]);
    let mut results = Vec::new();
    let after = if straight { exits[0] } else { b.new_block() };
    for exit in exits {
        let last = b[exit].insts.pop().expect("it ends in a return");
        results.extend(b.args(last).next().map(|result| (result, exit)));
        b.origin = b[last].origin;
        b.remove(last, None, Reason::Inlined);
        if !straight {
            b.block = exit;
            b.branch(after);
        }
    }
    b.origin = b[call].origin;
    b.block = after;
    if !straight {
        b.enter(after);
    }
    b[caller].structured &= straight && b[callee].structured;
    let result = match (b.ty(call), &results[..]) {
        (Type::VOID, _) => None,
        (ty, []) => Some(b.undef(ty)),
        (_, [(only, _)]) => Some(*only),
        (ty, _) => Some(b.phi(after, ty, &results)),
    };
    b.remove(call, result, Reason::Inlined);
    Ok(())
}

/// The blocks from `entry` on that stand in no construct.
fn outermost_blocks(module: &Module, entry: Block) -> impl Iterator<Item = Block> {
    std::iter::successors(Some(entry), |&block| {
        module[block].merge.merge_block().or_else(|| module.successors(block).next())
    })
}

/// Returns the copies of the callee's blocks. The first is the current block, which goes on with
/// the callee's entry.
fn copy_body(b: &mut Builder, call: Value) -> Vec<Block> {
    let (caller, callee) = (b.function, b[callee(b, call)].clone());
    let arguments = callee.parameters.iter().zip(b.args(call));
    let mut copy_of: FxHashMap<Operand, Operand> =
        arguments.map(|(&parameter, argument)| (parameter.into(), argument.into())).collect();
    let mut made = Vec::new();
    let mut copy = |b: &mut Builder, copy_of: &mut FxHashMap<_, _>, value: Value| {
        let (inst, operands) =
            (b[value], smallvec::SmallVec::<[Operand; 8]>::from_slice(b.operands(value)));
        let new = b.add(inst.op, inst.ty, &operands, inst.origin);
        b[new].flags = inst.flags;
        copy_of.insert(value.into(), new.into());
        made.push(new);
        new
    };
    for &local in &callee.locals {
        let new = copy(b, &mut copy_of, local);
        b[caller].locals.push(new);
        // An initial value holds at each call, and not just at the start of the caller.
        let initial = b.args(local).next();
        if let Some(initial) = initial {
            b.origin = b[local].origin;
            b.store(new, initial);
        }
    }
    let mut blocks = Vec::with_capacity(callee.blocks.len());
    for &block in &callee.blocks {
        let data = b[block].clone();
        if !blocks.is_empty() {
            b.origin = data.origin;
            let new = b.new_block();
            b.enter(new);
        }
        let new = b.block;
        copy_of.insert(block.into(), new.into());
        blocks.push(new);
        for (at, &value) in data.phis.iter().chain(&data.insts).enumerate() {
            let value = copy(b, &mut copy_of, value);
            if at < data.phis.len() { b[new].phis.push(value) } else { b.keep(value) }
        }
        b.set_merge(data.merge);
    }
    let renamed = |operand: Operand| copy_of.get(&operand).copied().unwrap_or(operand);
    for value in made {
        b.operands_mut(value).iter_mut().for_each(|operand| *operand = renamed(*operand));
    }
    let rename = |block: &mut Block| *block = renamed((*block).into()).block().unwrap_or(*block);
    for &block in &blocks {
        match &mut b[block].merge {
            Merge::None => {}
            Merge::Selection { merge, .. } => rename(merge),
            Merge::Loop { merge, continue_target, .. } => {
                [merge, continue_target].into_iter().for_each(rename)
            }
        }
    }
    blocks
}
