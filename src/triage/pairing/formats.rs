//! Refuses a pair of resources whose bytes mean different things, though neither side is wrong.

use super::binder::{Resources, Route, Target};
use super::side::describe;
use super::{Paired, Problem, Unpaired};
use crate::ir::{Descriptor, Module, ResourceKind};

pub fn check(problem: &Problem, resources: &Resources) -> Paired<()> {
    let Problem { source, other, .. } = problem;
    for (theirs, descriptor) in other.used().filter(|_| source.is_direct3d()) {
        let targets: Vec<Target> = match &resources.routes[theirs.index()] {
            Route::Direct(target) => vec![*target],
            Route::Heap { spans, .. } => spans.iter().map(|span| span.target).collect(),
            _ => continue,
        };
        let mut owns = targets.iter().filter(|it| !it.counter).map(|it| &source.module[it.id]);
        let (name, first) = (describe(descriptor), owns.clone().next());
        let is_from_dxc =
            other.variables(theirs).any(|it| other.block_name(it).starts_with("type."));
        if let Some(own) = first.filter(|own| is_from_dxc && is_rearranged(own, descriptor)) {
            return Err(Unpaired::new(format_args!(
                "{name} is laid out otherwise than {}; compile it with -fvk-use-dx-layout",
                own.slot()
            )));
        }
        // Direct3D leaves the contents of a feedback map open, and dxil-spirv gives it wide texels.
        if let Some(own) = first
            && has_wide_texels(other.module, descriptor)
            && !owns.any(|own| has_wide_texels(source.module, own))
        {
            return Err(Unpaired::new(format_args!(
                "{name} has 64-bit texels and {} does not; sampler feedback maps cannot be compared",
                own.slot()
            )));
        }
    }
    Ok(())
}

/// DXC lays out buffers for Vulkan by other rules, unless it is told not to.
fn is_rearranged(own: &Descriptor, other: &Descriptor) -> bool {
    use ResourceKind::StructuredBuffer;
    let moved = own.members.iter().any(|member| {
        other.members.iter().any(|it| it.name == member.name && it.offset != member.offset)
    });
    moved
        || matches!([own.kind, other.kind], [StructuredBuffer { .. }, StructuredBuffer { .. }] if own.kind != other.kind)
}

fn has_wide_texels(module: &Module, descriptor: &Descriptor) -> bool {
    module.types.as_image(descriptor.ty).is_some_and(|image| image.texel.bits() == 64)
}
