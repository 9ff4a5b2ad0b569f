//! Replaces each phi by a variable, for a target with registers.
//!
//! Each predecessor stores its value last, and the phi's block loads it first. This is Method I of
//! Sreedhar et al. ("Translating Out of Static Single Assignment Form", 1999). Nothing but that one
//! load reads the variable, so no store can spoil a value that is still needed: neither the swap
//! problem nor the lost copy arises, and no edge has to be split. The back end drops the copies
//! that turn out to be needless.

use rspirv::spirv::StorageClass;

use crate::ir::{Builder, Module, Note, Op, Reason, Value};

pub fn run(module: &mut Module) {
    let mut b = Builder::new(module);
    for function in b.function_ids() {
        b.function = function;
        for block in b[function].blocks.clone() {
            let phis = std::mem::take(&mut b[block].phis);
            let loads: Vec<_> = phis.into_iter().map(|phi| replace(&mut b, phi)).collect();
            b[block].insts.splice(..0, loads);
        }
        for value in b.body(function).collect::<Vec<_>>() {
            b.resolve_operands(value);
        }
    }
}

/// Returns the load, which stands in no block yet.
fn replace(b: &mut Builder, phi: Value) -> Value {
    let (ty, origin) = (b.ty(phi), b[phi].origin);
    b.origin = origin;
    let variable = b.variable(StorageClass::Function, ty, None);
    b.notes.push((variable.into(), Note::Because("it carries the values of a phi")));
    for (input, from) in b.incoming(phi).collect::<Vec<_>>() {
        b.block = from;
        let terminator = b[from].insts.pop().expect("a predecessor ends in its branch");
        if b[input].op != Op::Undef {
            b.origin = b[input].origin.row().map_or(b[terminator].origin, |_| b[input].origin);
            b.store(variable, input);
        }
        b.keep(terminator);
    }
    b.origin = origin;
    let load = b.declare(Op::Load, ty, &[variable.into()]);
    b.remove(phi, Some(load), Reason::Copied);
    load
}
