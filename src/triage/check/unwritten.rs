//! Loads from variables in memory that no store can have come before.

use rspirv::spirv::StorageClass;
use rustc_hash::FxHashMap;

use super::Context;
use crate::ir::{Block, Function, Module, Op, Value};

/// When an instruction runs in its function: the rank of its block, and its number in the code.
type Time = (usize, usize);

/// The first writes to a variable.
#[derive(Default)]
struct Writes {
    /// The function that has them all, or `Some(None)` if they are spread over several.
    function: Option<Option<Function>>,
    anywhere: Option<Time>,
    /// By the constant index of the part that they write, or `None` where that is not known.
    by_part: FxHashMap<Option<u64>, Time>,
}

/// Each such load, with its variable.
pub(super) fn loads(context: &Context) -> Vec<(Value, Value)> {
    let Context { module, outline, .. } = *context;
    let mut writes = FxHashMap::<Value, Writes>::default();
    let mut loads = Vec::new();
    for (number, (value, block)) in context.code().enumerate() {
        let op = module[value].op;
        let derives = outline.root(value) != value;
        for pointer in module.args(value).filter(|_| !derives) {
            let root = outline.root(pointer);
            if !starts_undefined(module, root) {
                continue;
            }
            let (part, function) = (part(module, pointer, root), outline.function(block));
            if op == Op::Load {
                let time = (outline.loops.rank(block).unwrap_or(0), number);
                loads.push((value, root, part, function, time));
                continue;
            }
            // Whatever else is given the pointer may write through it.
            let time = earliest(context, block, number);
            let writes = writes.entry(root).or_default();
            let alone = writes.function.is_none_or(|known| known == Some(function));
            writes.function = Some(alone.then_some(function));
            writes.anywhere.get_or_insert(time);
            writes.by_part.entry(part).or_insert(time);
        }
    }
    let comes_first = |&(_, root, part, function, time): &(Value, Value, Option<u64>, _, Time)| {
        let Some(writes) = writes.get(&root) else { return true };
        let first = match part {
            Some(_) => {
                [part, None].iter().filter_map(|part| writes.by_part.get(part)).min().copied()
            }
            None => writes.anywhere,
        };
        // Only an entry point is sure to start before any write to a module's variable.
        let fresh = || {
            matches!(module.pointer_type(root), Some((StorageClass::Function, _)))
                || module.entry_points.iter().any(|entry| entry.function == function)
        };
        first.is_none_or(|first| writes.function == Some(Some(function)) && time < first && fresh())
    };
    loads.into_iter().filter(comes_first).map(|load| (load.0, load.1)).collect()
}

fn starts_undefined(module: &Module, root: Value) -> bool {
    use StorageClass::{Function, Private, Workgroup};
    module[root].op == Op::Variable
        && module.args(root).next().is_none()
        && match module.pointer_type(root) {
            Some((Function | Private, _)) => true,
            // Blocks of explicit layout alias one another.
            Some((Workgroup, ty)) => !matches!(module.types[ty], crate::ir::TypeDef::Struct(_)),
            _ => false,
        }
}

/// The constant index with which a pointer goes into its variable.
fn part(module: &Module, pointer: Value, root: Value) -> Option<u64> {
    let mut args = module.args(pointer).filter(|_| pointer != root);
    (args.next()? == root).then(|| module.constant_bits(args.next()?))?
}

/// In a loop, a write comes before the next iteration of all of it.
fn earliest(context: &Context, block: Block, number: usize) -> Time {
    let loops = &context.outline.loops;
    match loops.around(block).last() {
        Some(outermost) => (loops[outermost].ranks.start, 0),
        None => (loops.rank(block).unwrap_or(0), number),
    }
}
