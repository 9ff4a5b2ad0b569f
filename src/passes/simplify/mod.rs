//! Folds constants, applies identities, merges twins and removes what nothing uses.
//!
//! Needs SSA form. It visits each instruction once, after its operands, and never changes an edge
//! of the graph: merges stay true, and a branch that keeps a wave operation in its loop stays too.
//! Every rewrite gives the same bits for every input, NaN and signed zero included.

mod dead;
mod rules;
mod twins;

use dead::Sweeper;
use rules::Rewrite;
use twins::Twins;

use crate::ir::{
    Block, Builder, Cfg, Effect, Flags, Inst, Module, Op, Operand, Reason, Type, Value,
};

#[inline(never)]
pub fn run(module: &mut Module) {
    let (mut cfg, mut sweeper) = (Cfg::default(), Sweeper::default());
    let mut twins = Twins::new(module);
    let mut spare = Vec::new();
    let mut b = Builder::new(module);
    for function in b.function_ids() {
        twins.begin_function();
        if let [only] = b[function].blocks[..]
            && b[only].phis.is_empty()
        {
            simplify_block(&mut b, only, &cfg, &mut twins, &mut spare);
            sweeper.sweep(&mut b, function, &cfg, &[only], &[]);
            continue;
        }
        cfg.compute(&b, function);
        for &block in cfg.order() {
            if !b[block].phis.is_empty() {
                simplify_phis(&mut b, block, &cfg, &mut spare);
            }
            simplify_block(&mut b, block, &cfg, &mut twins, &mut spare);
        }
        let blocks = b[function].blocks.iter().copied();
        let unreachable: Vec<_> = blocks.filter(|&block| !cfg.is_reachable(block)).collect();
        sweeper.sweep(&mut b, function, &cfg, cfg.order(), &unreachable);
    }
}

/// Simplifies `spare`, which holds what the block's phis turned into, and then the block.
fn simplify_block(
    b: &mut Builder,
    block: Block,
    cfg: &Cfg,
    twins: &mut Twins,
    spare: &mut Vec<Value>,
) {
    b.block = block;
    spare.append(&mut b[block].insts);
    for &value in &*spare {
        b.resolve_operands(value);
        let Inst { op, flags, ty, origin, .. } = b[value];
        let pure = op.effect() == Effect::Pure || flags.contains(Flags::INVARIANT);
        if !pure || flags.contains(Flags::PINNED) {
            if op == Op::BranchConditional {
                rules::branch(b, value);
            }
            b.keep(value);
            continue;
        }
        b.origin = origin;
        let rewrite =
            if flags.contains(Flags::NON_UNIFORM) { Rewrite::Keep } else { rules::apply(b, value) };
        match rewrite {
            Rewrite::Constant(constant) => b.remove(value, Some(constant), Reason::Folded),
            Rewrite::Existing(other) if b.ty(other) == ty => {
                b.remove(value, Some(other), Reason::Identity)
            }
            _ => match twins.find_or_add(b, value, block, cfg) {
                Some(twin) => b.remove(value, Some(twin), Reason::Merged),
                None => b.keep(value),
            },
        }
    }
    spare.clear();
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
    // That is harmless: the sweep for dead code resolves the operands of phis once more.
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
