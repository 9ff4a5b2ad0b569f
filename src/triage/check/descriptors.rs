//! Descriptor indexes that differ between lanes without saying so, and registers left unbound.

use rustc_hash::FxHashSet;

use super::finding::once_per_cause;
use super::{Context, Finding, Hazard};
use crate::analysis::Spread;
use crate::ir::{DescriptorId, Flags, Module, Naming, Op, Origin, Stage, Value};
use crate::review::path::handle_chain;
use crate::root_signature::RootSignature;
use crate::scan::{Scan, Use};

pub(super) fn find(context: &Context, scan: &Scan, found: &mut Vec<Finding>) {
    let module = context.module;
    let live = |access: &&Use| {
        module[access.descriptor].is_array() && context.outline.block(access.value).is_some()
    };
    let mut accesses = scan.uses.iter().filter(live).peekable();
    if accesses.peek().is_none() {
        return;
    }
    let variables: FxHashSet<_> =
        module.views.iter().map(|view| (view.variable, view.descriptor)).collect();
    let (scalarised, mut all) = (scalarised(context), Vec::new());
    for &Use { descriptor, value: access, .. } in accesses {
        let chain = handle_chain(module, access);
        let marked = |value: Value| module[value].flags.contains(Flags::NON_UNIFORM);
        let index_of = |link: Value| match module[link].op {
            Op::Handle if module.literal(link, 0) == descriptor.0 => module.args(link).next(),
            Op::AccessChain | Op::InBoundsAccessChain
                if variables.contains(&(module.arg(link, 0), descriptor)) =>
            {
                module.args(link).nth(1)
            }
            _ => None,
        };
        for (link, index) in chain.iter().filter_map(|&link| Some((link, index_of(link)?))) {
            if context.lanes().of(index) <= Spread::Uniform
                || scalarised.contains(&stem(module, index))
            {
                continue;
            }
            let is_handle = module[link].op == Op::Handle;
            let consumed = chain[0];
            if marked(if is_handle { link } else { consumed }) {
                continue;
            }
            let name = label(module, descriptor);
            let finding = if !is_handle && chain.iter().chain([&index]).any(|&value| marked(value))
            {
                let message = format!("the mark on the index into {name} misses this operand");
                context.finding(Hazard::NonUniformLost, access, message)
            } else {
                let message = format!("the index into {name} varies and is not marked non-uniform");
                context.finding(Hazard::NonUniformIndex, access, message)
            };
            all.push(((finding.hazard, descriptor), finding.with(module, index, "the index")));
        }
    }
    once_per_cause(all, found);
}

/// The values that the shader compares with one lane's copy, to handle one descriptor at a time.
fn scalarised(context: &Context) -> FxHashSet<Value> {
    let module = context.module;
    let broadcasts = |&(value, _): &(Value, _)| {
        matches!(module[value].op, Op::GroupNonUniformBroadcastFirst | Op::GroupNonUniformAllEqual)
    };
    let compared = context.code().flat_map(|(value, block)| match module[value].op {
        Op::IEqual | Op::INotEqual => {
            module.args(value).map(|arg| stem(module, arg)).find(|&arg| broadcasts(&(arg, block)))
        }
        Op::GroupNonUniformAllEqual => Some(value),
        _ => None,
    });
    compared.map(|broadcast| stem(module, module.arg(broadcast, 1))).collect()
}

/// An index without the offsets and casts that turn a register into an element.
fn stem(module: &Module, mut index: Value) -> Value {
    const LINKS: usize = 4;
    for _ in 0..LINKS {
        let mut variable = module.args(index).filter(|&arg| module.constant_bits(arg).is_none());
        match (module[index].op, variable.next(), variable.next()) {
            (Op::IAdd | Op::ISub | Op::Bitcast, Some(inner), None) => index = inner,
            _ => break,
        }
    }
    index
}

fn label(module: &Module, id: DescriptorId) -> String {
    match module[id].name.as_str() {
        "" => module[id].slot().to_string(),
        name => format!("{} ({})", crate::text::plain(name), module[id].slot()),
    }
}

pub(super) fn find_unbound(
    module: &Module,
    scan: &Scan,
    root: &RootSignature,
    stage: Option<Stage>,
    found: &mut Vec<Finding>,
) {
    let locate = root.locator(stage);
    for id in module.descriptor_ids() {
        let needed = module[id].naming == Naming::Direct3D && !scan.access(id).is_empty();
        if needed && let Err(cause) = locate(&module[id]) {
            let message = format!("{} {cause}", label(module, id));
            found.push(Finding::new(Hazard::RootSignature, module[id].origin, message));
        }
    }
    let overlaps = root.overlaps().into_iter().map(|overlap| overlap.to_string());
    found.extend(overlaps.map(|text| Finding::new(Hazard::RootSignature, Origin::NONE, text)));
}
