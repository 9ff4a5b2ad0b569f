//! Folds constants, applies identities, merges twins and removes what nothing uses.
//!
//! Needs SSA form. It visits each instruction once, after its operands, and never changes an edge
//! of the graph: merges stay true, and a branch that keeps a wave operation in its loop stays too.
//! Every rewrite gives the same bits for every input, NaN and signed zero included.

mod dead;
mod rules;
mod sight;
mod twins;

use dead::Sweeper;
use rules::Rewrite;
use sight::Sight;
use twins::Twins;

use crate::ir::{
    Block, Builder, Cfg, Effect, Flags, Function, Inst, Module, Op, Operand, Reason, Type, Value,
};
use crate::spare::{self, Spare};

#[derive(Default)]
struct Simplifier {
    twins: Twins,
    sweeper: Sweeper,
    /// Blocks are numbered as they are visited. This is the number of the function's first.
    first_place: u32,
    /// What the rules added to the block that is being visited, each after so many that stay.
    added: Vec<(usize, Value)>,
}

#[inline(never)]
pub fn run(module: &mut Module) {
    thread_local!(static SPARE: Spare<Simplifier> = const { Spare::new() });
    spare::with(&SPARE, module.value_bound(), |simplifier| {
        simplifier.twins.reset(module);
        simplifier.sweeper.reset();
        simplifier.first_place = 0;
        module.function_ids().for_each(|function| simplifier.function(module, function));
    });
}

impl Simplifier {
    fn function(&mut self, module: &mut Module, function: Function) {
        if let [only] = module[function].blocks[..]
            && module[only].phis.is_empty()
        {
            self.block(module, only, 0, None);
            self.first_place += 1;
            return self.sweeper.sweep(module, function, None, &[only], &[]);
        }
        let cfg = module.take_cfg(function);
        for (rank, &block) in (0..).zip(cfg.order()) {
            if !module[block].phis.is_empty() {
                simplify_phis(&mut Builder::new(module), block, &cfg);
            }
            self.block(module, block, rank, Some(&cfg));
        }
        self.first_place += cfg.order().len() as u32;
        let unreachable = cfg.unreachable();
        self.sweeper.sweep(module, function, Some(&cfg), cfg.order(), &unreachable);
        module.keep_cfg(cfg);
    }

    #[inline(never)]
    fn block(&mut self, module: &mut Module, block: Block, rank: u32, cfg: Option<&Cfg>) {
        let (first, twins) = (self.first_place, &mut self.twins);
        let dominates = |place: u32| {
            let above = |cfg: &Cfg| cfg.order().get(place.wrapping_sub(first) as usize).copied();
            cfg.is_some_and(|cfg| above(cfg).is_some_and(|above| cfg.dominates(above, block)))
        };
        twins.cover(module);
        let (mut values, mut kept) = (std::mem::take(&mut module[block].insts), 0);
        let places = &mut values[..];
        for at in 0..places.len() {
            let value = places[at];
            let (mut sight, mut newest) = look_at_args(module, value);
            if sight.contains(Sight::REMOVED) {
                module.replace_operands(value);
                (sight, newest) = look_at_args(module, value);
            }
            let inst = &module[value];
            let merges = (inst.op.effect() == Effect::Pure
                || inst.flags.contains(Flags::INVARIANT))
                && !inst.flags.contains(Flags::PINNED);
            if sight.invites_rules(module, inst) {
                let stays = rewrite(module, block, value, &mut self.added, kept);
                twins.cover(module);
                if !stays {
                    continue;
                }
                (_, newest) = look_at_args(module, value);
            }
            if merges
                && let Some(twin) =
                    twins.find_or_add(module, value, newest, first + rank, dominates)
            {
                module.remove(value, Some(twin), Reason::Merged);
                continue;
            }
            places[kept] = value;
            kept += 1;
        }
        values.truncate(kept);
        module[block].insts =
            if self.added.is_empty() { values } else { merged(&values, &mut self.added) };
    }
}

/// `values` with each of `added` at its place among them.
#[inline(never)]
fn merged(values: &[Value], added: &mut Vec<(usize, Value)>) -> Vec<Value> {
    let (mut all, mut copied) = (Vec::with_capacity(values.len() + added.len()), 0);
    for (place, new) in added.drain(..) {
        all.extend_from_slice(&values[copied..place]);
        all.push(new);
        copied = place;
    }
    all.extend_from_slice(&values[copied..]);
    all
}

/// What kinds of operands an instruction has, and the id of the newest, or `usize::MAX`.
#[inline(always)]
fn look_at_args(module: &Module, value: Value) -> (Sight, usize) {
    let (mut sight, mut newest) = (Sight::empty(), -1);
    module.for_each_arg(value, |arg| {
        sight |= Sight::of(module[arg].op);
        newest = newest.max(i64::from(arg.0));
    });
    (sight, newest as usize)
}

/// Applies the rules, and returns whether the instruction stays. What they add is for `place`.
#[inline(never)]
fn rewrite(
    module: &mut Module,
    block: Block,
    value: Value,
    added: &mut Vec<(usize, Value)>,
    place: usize,
) -> bool {
    let Inst { op, flags, ty, origin, .. } = module[value];
    if op == Op::BranchConditional {
        rules::branch(module, value);
        return true;
    }
    if flags.intersects(Flags::PINNED | Flags::NON_UNIFORM) {
        return true;
    }
    let mut b = Builder::new(module);
    (b.block, b.origin) = (block, origin);
    let outcome = rules::apply(&mut b, value);
    if !b[block].insts.is_empty() {
        added.extend(b[block].insts.drain(..).map(|new| (place, new)));
    }
    let (replacement, reason) = match outcome {
        Rewrite::Constant(constant) => (constant, Reason::Folded),
        Rewrite::Existing(other) if b.ty(other) == ty => (other, Reason::Identity),
        _ => return true,
    };
    b.remove(value, Some(replacement), reason);
    false
}

/// Removes the phis that have one input, and makes a boolean of each that joins truth masks. The
/// masks of those booleans start the block.
fn simplify_phis(b: &mut Builder, block: Block, cfg: &Cfg) {
    let (mut phis, mut masks) = (std::mem::take(&mut b[block].phis), Vec::new());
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
    if !masks.is_empty() {
        b[block].insts.splice(..0, masks);
    }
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
