//! Atomic counters, which become words of a storage buffer for each binding.

use std::collections::BTreeMap;

use rspirv::spirv::{Decoration, MemorySemantics, StorageClass};
use rustc_hash::FxHashMap;

use super::arrays::flat_index;
use super::{add_buffer, dimensions, forget, rewrite_code};
use crate::error::{Result, ensure};
use crate::ir::{Builder, Class, Lookup, Op, Type, TypeDef, Value};

struct Counter {
    buffer: Value,
    first_word: u32,
    lengths: Vec<u32>,
}

pub(super) fn lower(b: &mut Builder) -> Result<()> {
    let lookup = Lookup::new(b);
    let (mut buffers, mut counters) = (BTreeMap::new(), FxHashMap::default());
    for variable in b.variables.clone() {
        let Some((StorageClass::AtomicCounter, ty)) = b.pointer_type(variable) else { continue };
        let [binding, offset] = [Decoration::Binding, Decoration::Offset]
            .map(|decoration| lookup.decoration(b, variable, None, decoration).unwrap_or(0));
        b.origin = b[variable].origin;
        let buffer = *buffers.entry(binding).or_insert_with(|| declare(b, binding));
        counters.insert(
            variable,
            Counter { buffer, first_word: offset / 4, lengths: dimensions(b, ty).0 },
        );
    }
    forget(b, |variable| counters.contains_key(&variable));
    rewrite_code(b, |b, value| {
        let op = b[value].op;
        if op == Op::MemoryBarrier {
            order_buffers(b, value);
        }
        let Some(counter) = b.args(value).find_map(|arg| counters.get(&arg)) else {
            let passed =
                |arg| b.pointer_type(arg).is_some_and(|at| at.0 == StorageClass::StorageBuffer);
            ensure!(
                counters.is_empty() || op != Op::FunctionCall || !b.args(value).any(passed),
                "{PASSED}"
            );
            return Ok(());
        };
        ensure!(op.is_atomic() || op == Op::AccessChain, "{PASSED}");
        let indexes: Vec<_> = b.args(value).skip(1).filter(|_| op == Op::AccessChain).collect();
        let (element, first) =
            (flat_index(b, &indexes, &counter.lengths), b.u32(counter.first_word));
        let path = [b.u32(0), b.apply(Op::IAdd, [element, first])];
        let word = b.chain(counter.buffer, &path);
        if op == Op::AccessChain {
            b[value].ty = b.ty(word);
            b.rewrite(value, Op::CopyObject, &[word.into()]);
        } else {
            b.operands_mut(value)[0] = word.into();
        }
        Ok(())
    })
}

/// Makes a barrier for the counters' memory one for buffers.
fn order_buffers(b: &mut Builder, barrier: Value) {
    let bits = b.constant_bits(b.arg(barrier, 1)).unwrap_or(0);
    let semantics = MemorySemantics::from_bits_retain(bits as u32);
    if semantics.contains(MemorySemantics::ATOMIC_COUNTER_MEMORY) {
        let others = semantics - MemorySemantics::ATOMIC_COUNTER_MEMORY;
        b.operands_mut(barrier)[1] =
            b.u32((others | MemorySemantics::UNIFORM_MEMORY).bits()).into();
    }
}

const PASSED: &str = "in Vulkan, an atomic counter cannot be passed to a function";

fn declare(b: &mut Builder, binding: u32) -> Value {
    let words = b.types.distinct(TypeDef::Array { element: Type::U32, length: None, stride: 4 });
    let block = b.types.distinct(TypeDef::Struct(vec![words]));
    b.decorate_member(block, 0, Decoration::Offset, &[0]);
    add_buffer(b, &format!("atomic_counters_{binding}"), Class::Uav, block).0
}
