//! Removes the instructions and local variables that no effect depends on.

use crate::ir::{Block, Cfg, Effect, Flags, Function, Module, Op, Reason, Value};

#[derive(Default)]
pub(super) struct Sweeper {
    live: Vec<bool>,
    pending: Vec<Value>,
}

impl Sweeper {
    pub fn reset(&mut self) {
        self.live.clear();
    }

    /// `order` has the reachable blocks, each after its dominators, with all operands resolved but
    /// those of phis. Going backwards through it meets each value after its users, except over a
    /// back edge, so only those edges and unreachable code need a search. A lone block without
    /// phis needs no `cfg`.
    pub fn sweep(
        &mut self,
        module: &mut Module,
        function: Function,
        cfg: Option<&Cfg>,
        order: &[Block],
        unreachable: &[Block],
    ) {
        self.live.resize(module.value_bound(), false);
        for &block in unreachable {
            let values = module[block].phis.iter().chain(&module[block].insts);
            self.pending.extend(values.filter(|&&value| acts(module, value)));
        }
        self.search(module);
        let mut any_dead = !unreachable.is_empty();
        for &block in order.iter().rev() {
            let live = &mut self.live[..];
            for &value in module[block].insts.iter().rev() {
                if live[value.index()] || acts(module, value) {
                    live[value.index()] = true;
                    module.for_each_arg(value, |arg| live[arg.index()] = true);
                } else {
                    any_dead = true;
                }
            }
            for at in 0..module[block].phis.len() {
                let phi = module[block].phis[at];
                if self.live[phi.index()] || acts(module, phi) {
                    self.mark_inputs(module, phi, |from| {
                        let rank = |block| cfg?.rank(block);
                        rank(from).is_some_and(|from| Some(from) < rank(block))
                    });
                } else {
                    any_dead = true;
                }
            }
        }
        if any_dead {
            order.iter().chain(unreachable).for_each(|&block| self.compact(module, block));
        }
        module[function].locals.retain(|local| self.live[local.index()]);
    }

    fn mark_inputs(
        &mut self,
        module: &mut Module,
        phi: Value,
        is_swept_later: impl Fn(Block) -> bool,
    ) {
        self.live[phi.index()] = true;
        module.resolve_operands(phi);
        for (input, from) in module.incoming(phi) {
            if !std::mem::replace(&mut self.live[input.index()], true) && !is_swept_later(from) {
                self.pending.push(input);
            }
        }
        self.search(module);
    }

    /// Marks the pending values and all that they depend on, and resolves their operands.
    #[inline]
    fn search(&mut self, module: &mut Module) {
        while let Some(value) = self.pending.pop() {
            self.live[value.index()] = true;
            module.resolve_operands(value);
            module.for_each_arg(value, |arg| {
                if !std::mem::replace(&mut self.live[arg.index()], true) {
                    self.pending.push(arg);
                }
            });
        }
    }

    fn compact(&mut self, module: &mut Module, block: Block) {
        let phis = std::mem::take(&mut module[block].phis);
        module[block].phis = self.without_dead(module, phis);
        let insts = std::mem::take(&mut module[block].insts);
        module[block].insts = self.without_dead(module, insts);
    }

    fn without_dead(&self, module: &mut Module, mut values: Vec<Value>) -> Vec<Value> {
        let live = &self.live[..];
        values.retain(|&value| {
            let stays = live[value.index()];
            if !stays && module[value].op != Op::Removed {
                module.remove(value, None, Reason::Unused);
            }
            stays
        });
        values
    }
}

#[inline]
fn acts(module: &Module, value: Value) -> bool {
    let inst = &module[value];
    matches!(inst.op.effect(), Effect::Writes | Effect::Terminates)
        || inst.flags.contains(Flags::PINNED)
}
