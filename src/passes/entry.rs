//! Keeps one entry point, and empties the functions that it does not call.

use crate::error::{Result, bail};
use crate::ir::{Module, Op};

pub fn keep_only(module: &mut Module, name: &str) -> Result<()> {
    if module.entry_points.iter().all(|entry| entry.name != name) {
        let names: Vec<_> = module.entry_points.iter().map(|entry| entry.name.as_str()).collect();
        bail!("there is no entry point {name:?}; this shader has {}", names.join(", "));
    }
    module.entry_points.retain(|entry| entry.name == name);
    let mut called = vec![false; module.functions.len()];
    let mut pending: Vec<_> = module.entry_points.iter().map(|entry| entry.function).collect();
    while let Some(function) = pending.pop() {
        if !std::mem::replace(&mut called[function.index()], true) {
            let calls = module.body(function).filter(|&value| module[value].op == Op::FunctionCall);
            pending.extend(calls.filter_map(|call| module.operands(call)[0].function()));
        }
    }
    for (function, _) in module.functions.iter_mut().zip(called).filter(|(_, called)| !called) {
        function.blocks.clear();
        function.locals.clear();
    }
    Ok(())
}
