//! Follows a pointer or a handle back to where it starts.

use smallvec::SmallVec;

use crate::ir::{Module, Op, Value};

/// Access chains of access chains are rarely more than a few deep.
const MAX_LINKS: usize = 64;

/// The first value of a chain of accesses, and the indexes from there on, outermost first.
pub(crate) fn path(module: &Module, mut pointer: Value) -> (Value, SmallVec<[Value; 4]>) {
    let mut indexes = SmallVec::<[Value; 4]>::new();
    for _ in 0..MAX_LINKS {
        if !matches!(module[pointer].op, Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject)
        {
            break;
        }
        indexes
            .extend(module.operands(pointer)[1..].iter().rev().filter_map(|index| index.value()));
        pointer = module.arg(pointer, 0);
    }
    indexes.reverse();
    (pointer, indexes)
}

/// Each value between an access and the descriptors that it goes through, the access's own operands first.
pub(crate) fn handle_chain(module: &Module, access: Value) -> SmallVec<[Value; 8]> {
    let leads_on = |value: &Value| module[*value].ty.scalar().is_none();
    let mut chain: SmallVec<[Value; 8]> = module.args(access).filter(leads_on).collect();
    let mut at = 0;
    while let Some(&value) = chain.get(at).filter(|_| at < MAX_LINKS) {
        if module[value].op != Op::Variable {
            chain.extend(module.args(value).filter(leads_on).take(2));
        }
        at += 1;
    }
    chain
}
