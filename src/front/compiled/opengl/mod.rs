//! Gives OpenGL's GLSL its own names, and rewrites what only OpenGL has for Vulkan.

mod arrays;
mod built_ins;
mod counters;
mod textures;
mod uniforms;

use rspirv::spirv::{Capability, Decoration, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::Result;
use crate::ir::{
    Builder, Class, Declared, Descriptor, DescriptorId, Module, Naming, Operand, ResourceKind,
    Type, Value, View, ViewPart,
};

/// Makes a module from glslang one like those of other formats, whose bindings the scan chooses.
pub fn adopt(module: &mut Module, declares_bindings: bool) {
    module.header = None;
    let bound: FxHashSet<Operand> = module.views.iter().map(|view| view.variable.into()).collect();
    module.annotations.retain(|annotation| {
        use Decoration::{Binding, DescriptorSet, Location};
        !matches!(annotation.decoration, Binding | DescriptorSet | Location)
            || !bound.contains(&annotation.target)
    });
    let mut order: Vec<_> = module.descriptor_ids().collect();
    order.sort_by_key(|&id| module[id].register);
    let mut next = FxHashMap::<_, u32>::default();
    for id in order {
        let descriptor = &mut module[id];
        descriptor.naming = Naming::OpenGl;
        // glslang numbers all uniforms in one sequence, but OpenGL has one for each kind.
        if !declares_bindings {
            let next = next.entry(sequence(descriptor)).or_default();
            descriptor.register = *next;
            *next = end(descriptor);
        }
    }
}

/// Equal for descriptors that are numbered together.
fn sequence(descriptor: &Descriptor) -> (bool, Class) {
    let image = descriptor.kind == ResourceKind::Image;
    (image, if descriptor.class == Class::Srv { Class::Uav } else { descriptor.class })
}

/// The first number after those that a descriptor takes up.
fn end(descriptor: &Descriptor) -> u32 {
    descriptor.register.saturating_add(descriptor.count.unwrap_or(1))
}

pub fn lower_for_vulkan(module: &mut Module) -> Result<()> {
    let b = &mut Builder::new(module);
    built_ins::lower(b)?;
    uniforms::lower(b)?;
    counters::lower(b)?;
    lower_images(module)
}

/// Lowers what glslang also accepts in Vulkan's GLSL, although Vulkan has none of it.
pub fn lower_images(module: &mut Module) -> Result<()> {
    let b = &mut Builder::new(module);
    arrays::flatten(b)?;
    textures::lower(b)?;
    b.capabilities.retain(|capability| {
        use Capability::{AtomicStorage, ImageRect, SampledRect};
        !matches!(capability, AtomicStorage | ImageRect | SampledRect)
    });
    Ok(())
}

/// Visits every instruction in order. What `visit` builds goes in front of it.
fn rewrite_code(
    b: &mut Builder,
    mut visit: impl FnMut(&mut Builder, Value) -> Result<()>,
) -> Result<()> {
    for function in b.function_ids() {
        for block in b[function].blocks.clone() {
            b.block = block;
            let mut outcome = Ok(());
            // Even after a fault the block gets all of its instructions back, for the panes.
            for value in std::mem::take(&mut b[block].insts) {
                let origin = b[value].origin;
                b.origin = origin;
                outcome =
                    outcome.and_then(|()| visit(b, value).map_err(|fault| fault.in_row(origin)));
                b.keep(value);
            }
            outcome?;
        }
    }
    Ok(())
}

/// Takes variables that nothing uses any more out of the module.
fn forget(module: &mut Module, gone: impl Fn(Value) -> bool) {
    module.variables.retain(|&variable| !gone(variable));
    module.kept.retain(|kept| !kept.value().is_some_and(&gone));
    for entry in &mut module.entry_points {
        entry.interface.retain(|&variable| !gone(variable));
    }
}

/// Declares a buffer that the source has no block for, after the source's own of its kind.
fn add_buffer(b: &mut Builder, name: &str, class: Class, block: Type) -> (Value, DescriptorId) {
    let (storage, kind) = match class {
        Class::Cbv => (StorageClass::Uniform, ResourceKind::ConstantBuffer),
        _ => (StorageClass::StorageBuffer, ResourceKind::RawBuffer),
    };
    let mut new = Descriptor::new(class, kind, 0, block);
    (new.name, new.naming, new.declared) = (name.into(), Naming::OpenGl, Declared::VARIABLE);
    let others = b.descriptors.iter().filter(|other| sequence(other) == sequence(&new));
    new.register = others.map(end).max().unwrap_or(0);
    let (variable, descriptor) = (b.variable(storage, block, None), b.descriptor(new));
    b.decorate(block, Decoration::Block, &[]);
    b.name(variable, name);
    b.kept.push(variable.into());
    b.views.push(View { variable, descriptor, part: ViewPart::Whole });
    (variable, descriptor)
}

/// The lengths of the arrays around a type, outermost first, and what is inside them all.
fn dimensions(module: &Module, mut ty: Type) -> (Vec<u32>, Type) {
    let mut lengths = Vec::new();
    while let crate::ir::TypeDef::Array { element, length, .. } = module.types[ty] {
        lengths.push(length.and_then(|length| module.constant_bits(length)).unwrap_or(0) as u32);
        ty = element;
    }
    (lengths, ty)
}
