//! Folds constants, applies identities, merges twins and removes what nothing uses.
//!
//! Needs SSA form. It visits each instruction once, after its operands, and never changes an edge
//! of the graph: merges stay true, and a branch that keeps a wave operation in its loop stays too.
//! Every rewrite gives the same bits for every input, NaN and signed zero included.

mod dead;
mod rules;
mod twins;

use rules::Rewrite;
use twins::Twins;

use crate::ir::{Block, Builder, Cfg, Effect, Flags, Module, Op, Operand, Reason, Type, Value};

pub fn run(module: &mut Module) {
    let mut cfg = Cfg::default();
    let mut twins = Twins::new(module);
    let mut spare = Vec::new();
    let mut b = Builder::new(module);
    for function in b.function_ids() {
        if let [only] = b[function].blocks[..] {
            simplify_block(&mut b, only, &mut twins, &mut spare, |other| other == only);
            continue;
        }
        cfg.compute(&b, function);
        for &block in cfg.order() {
            simplify_phis(&mut b, block, &cfg, &mut spare);
            simplify_block(&mut b, block, &mut twins, &mut spare, |other| {
                // The graph knows only this function's blocks, and keeps stale facts about others.
                cfg.rank(other).is_some_and(|rank| cfg.order().get(rank) == Some(&other))
                    && cfg.dominates(other, block)
            });
        }
    }
    dead::remove(module);
}

/// Simplifies `spare`, which holds what the block's phis turned into, and then the block.
fn simplify_block(
    b: &mut Builder,
    block: Block,
    twins: &mut Twins,
    spare: &mut Vec<Value>,
    dominates: impl Fn(Block) -> bool,
) {
    b.block = block;
    spare.append(&mut b[block].insts);
    for value in spare.drain(..) {
        b.resolve_operands(value);
        let inst = b[value];
        let pure = inst.op.effect() == Effect::Pure || inst.flags.contains(Flags::INVARIANT);
        if !pure || inst.flags.contains(Flags::PINNED) {
            if inst.op == Op::BranchConditional {
                rules::branch(b, value);
            }
            b.keep(value);
            continue;
        }
        b.origin = inst.origin;
        let rewrite = if inst.flags.contains(Flags::NON_UNIFORM) {
            Rewrite::Keep
        } else {
            rules::apply(b, value)
        };
        match rewrite {
            Rewrite::Constant(constant) => b.remove(value, Some(constant), Reason::Folded),
            Rewrite::Existing(other) if b.ty(other) == inst.ty => {
                b.remove(value, Some(other), Reason::Identity)
            }
            _ => match twins.find_or_add(b, value, block, &dominates) {
                Some(twin) => b.remove(value, Some(twin), Reason::Merged),
                None => b.keep(value),
            },
        }
    }
}

/// Removes the phis that have one input, and makes a boolean of each that joins truth masks. The
/// masks of those booleans go to `masks`.
fn simplify_phis(b: &mut Builder, block: Block, cfg: &Cfg, masks: &mut Vec<Value>) {
    let mut phis = std::mem::take(&mut b[block].phis);
    phis.retain_mut(|phi| {
        b.resolve_operands(*phi);
        if !(b[*phi].flags - Flags::RELAXED).is_empty() {
            return true;
        }
        if let Some(only) = only_input(b, *phi, cfg) {
            b.remove(*phi, Some(only), Reason::Identity);
            return false;
        }
        if let Some(truth) = truth_phi(b, *phi, block, cfg) {
            let [ones, zero] = [u32::MAX, 0].map(|bits| Operand::Value(b.u32(bits)));
            b.rewrite(*phi, Op::Select, &[truth.into(), ones, zero]);
            masks.push(std::mem::replace(phi, truth));
        }
        true
    });
    b[block].phis = phis;
}

fn only_input(module: &Module, phi: Value, cfg: &Cfg) -> Option<Value> {
    let taken =
        module.incoming(phi).filter(|&(input, from)| input != phi && cfg.is_reachable(from));
    let mut inputs = taken.map(|(input, _)| input);
    inputs.next().filter(|&first| inputs.all(|input| input == first))
}

/// A new phi of the conditions behind a phi's inputs, if each of them is all ones or zero.
fn truth_phi(b: &mut Builder, phi: Value, block: Block, cfg: &Cfg) -> Option<Value> {
    // An input over a back edge is not simplified yet, so its condition may still be replaced.
    // That is harmless: the sweep for dead code resolves every operand once more.
    let is_truth =
        |(input, from): (Value, Block)| !cfg.is_reachable(from) || rules::is_mask(b, input);
    if b.ty(phi) != Type::U32 || !b.incoming(phi).all(is_truth) {
        return None;
    }
    let mut operands = b.operands(phi).to_vec();
    for operand in &mut operands {
        if let Operand::Value(input) = operand {
            *input = rules::condition(b, *input).unwrap_or_else(|| b.undef(Type::BOOL));
        }
    }
    let origin = b[block].origin;
    Some(b.add(Op::Phi, Type::BOOL, &operands, origin))
}
