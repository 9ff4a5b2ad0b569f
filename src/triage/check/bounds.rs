//! Indexes that can leave a local, constant, shared, input or output array.

use rspirv::spirv::StorageClass;

use super::ranges::{Range, Ranges};
use super::{Context, Finding, Hazard};
use crate::front::Format;
use crate::ir::{Block, Module, Op, TypeDef, Value};

/// An index that may be greater than this is as good as unbounded.
const HUGE: i64 = 1 << 24;

struct Indexing {
    chain: Value,
    block: Block,
    /// As the source has it.
    index: Value,
    length: i64,
}

pub(super) fn find(context: &Context, format: Format, found: &mut Vec<Finding>) {
    let module = context.module;
    let mut all = Vec::new();
    for (value, block) in context.code() {
        if matches!(module[value].op, Op::AccessChain | Op::InBoundsAccessChain) {
            collect(module, format, value, block, &mut all);
        }
    }
    if all.is_empty() {
        return;
    }
    let ranges = Ranges::new(context);
    for Indexing { chain, block, index, length } in all {
        let reach = match ranges.of(index, block) {
            Some(Range { greatest: HUGE.., .. }) => "nothing limits the index".into(),
            Some(Range { least: least @ ..0, .. }) => format!("the index can be {least}"),
            Some(Range { greatest, .. }) if greatest >= length => {
                format!("the index can be {greatest}")
            }
            _ => continue,
        };
        let name = context.name(context.outline.root(chain));
        let message = format!("{name} has {length} elements, and {reach}");
        let finding = context.finding(Hazard::IndexOutOfBounds, chain, message);
        found.push(finding.with(module, index, "the index"));
    }
}

fn collect(
    module: &Module,
    format: Format,
    chain: Value,
    block: Block,
    all: &mut Vec<Indexing>,
) -> Option<()> {
    use StorageClass::{Function, Input, Output, Private, Workgroup};
    let (class @ (Function | Private | Workgroup | Input | Output), mut ty) =
        module.pointer_type(module.arg(chain, 0))?
    else {
        return None;
    };
    // The formats with registers define every index, and Direct3D's stage interfaces do.
    let guarded = matches!(format, Format::Dxbc | Format::Tgsi | Format::Maxwell)
        || module.header.is_none() && matches!(class, Input | Output);
    for mut index in module.args(chain).skip(1) {
        let constant = module.constant_bits(index);
        if let TypeDef::Array { length: Some(length), .. } = module.types[ty] {
            let mut length = i64::try_from(module.constant_bits(length)?).ok()?;
            if guarded && is_guard(module, index, length - 1) {
                index = module.arg(index, 0);
                length -= i64::from(matches!(class, Function | Private));
            }
            if constant.is_none_or(|bits| bits >= length as u64) {
                all.push(Indexing { chain, block, index, length });
            }
        }
        ty = module.types.part(ty, constant.unwrap_or(0) as u32)?;
    }
    Some(())
}

/// Whether a lifter put it there, with [`guarded_index`](crate::front::common::memory::guarded_index).
fn is_guard(module: &Module, index: Value, last: i64) -> bool {
    module[index].op == Op::UMin && module.constant_bits(module.arg(index, 1)) == Some(last as u64)
}
