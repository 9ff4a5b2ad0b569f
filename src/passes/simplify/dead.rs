//! Removes the instructions and local variables that no effect depends on.

use crate::ir::{Effect, Flags, Module, Op, Reason, Value};

pub(super) fn remove(module: &mut Module) {
    let mut live = vec![false; module.value_bound()];
    let mut pending = Vec::with_capacity(32);
    let blocks = std::mem::take(&mut module.blocks);
    for function in module.function_ids() {
        for index in 0..module[function].blocks.len() {
            let block = &blocks[module[function].blocks[index].index()];
            for &value in block.phis.iter().chain(&block.insts) {
                let inst = &module[value];
                let acts = matches!(inst.op.effect(), Effect::Writes | Effect::Terminates);
                if acts || inst.flags.contains(Flags::PINNED) {
                    mark(module, value, &mut live, &mut pending);
                }
            }
        }
    }
    let mut blocks = blocks;
    for block in &mut blocks {
        for list in [&mut block.phis, &mut block.insts] {
            list.retain(|&value| {
                if !live[value.index()] && module[value].op != Op::Removed {
                    module.remove(value, None, Reason::Unused);
                }
                live[value.index()]
            });
        }
    }
    module.blocks = blocks;
    for function in &mut module.functions {
        function.locals.retain(|local| live[local.index()]);
    }
}

/// Marks `root` and all that it depends on, and brings their operands up to date.
#[inline]
fn mark(module: &mut Module, root: Value, live: &mut [bool], pending: &mut Vec<Value>) {
    live[root.index()] = true;
    pending.push(root);
    while let Some(value) = pending.pop() {
        module.resolve_operands(value);
        for arg in module.args(value) {
            if !std::mem::replace(&mut live[arg.index()], true) {
                pending.push(arg);
            }
        }
    }
}
