//! Arrays of arrays of images and blocks, which Vulkan binds as arrays of one dimension.

use rustc_hash::FxHashMap;

use super::{dimensions, rewrite_code};
use crate::error::{Result, ensure};
use crate::ir::{Builder, Flags, Op, Type, Value};

pub(super) fn flatten(b: &mut Builder) -> Result<()> {
    let mut flattened = FxHashMap::default();
    for variable in b.views.iter().map(|view| view.variable).collect::<Vec<_>>() {
        let Some((class, ty)) = b.pointer_type(variable) else { continue };
        let (lengths, element) = dimensions(b, ty);
        if lengths.len() > 1 {
            let count = lengths.iter().try_fold(1u32, |count, &length| count.checked_mul(length));
            let count = count.unwrap_or(0);
            ensure!(count > 0, "an array of arrays of descriptors needs constant lengths");
            let array = b.array_type(element, count);
            b[variable].ty = b.types.pointer(class, array);
            flattened.insert(variable, lengths);
        }
    }
    rewrite_code(b, |b, value| {
        let Some(lengths) = b.args(value).find_map(|arg| flattened.get(&arg)) else {
            return Ok(());
        };
        let args: Vec<_> = b.args(value).collect();
        ensure!(
            b[value].op == Op::AccessChain && args.len() > lengths.len(),
            "in Vulkan, only single elements of an array of arrays of descriptors can be passed on"
        );
        let (indexes, rest) = args[1..].split_at(lengths.len());
        let index = flat_index(b, indexes, lengths);
        let operands: Vec<_> = [args[0], index].iter().chain(rest).map(|&arg| arg.into()).collect();
        b.rewrite(value, Op::AccessChain, &operands);
        Ok(())
    })
}

/// The number of an element, counted through all dimensions.
pub(super) fn flat_index(b: &mut Builder, indexes: &[Value], lengths: &[u32]) -> Value {
    let zero = b.u32(0);
    let flat = indexes.iter().zip(lengths).fold(zero, |outer, (&index, &length)| {
        let length = b.u32(length);
        let start = b.apply(Op::IMul, [outer, length]);
        b.op(Op::IAdd, Type::U32, [start, index])
    });
    if indexes.iter().any(|&index| b[index].flags.contains(Flags::NON_UNIFORM)) {
        b[flat].flags |= Flags::NON_UNIFORM;
    }
    flat
}
