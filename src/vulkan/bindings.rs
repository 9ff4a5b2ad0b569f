//! Decides which resource goes into each element of each binding.

use std::collections::BTreeMap;

use rspirv::spirv::Decoration;

use super::Job;
use crate::error::{Result, bail, ensure, error};
use crate::exec::image::Sampler;
use crate::exec::{Binder, Inputs, Kind, ResourceId, Run, Site};
use crate::ir::{DescriptorId, ImageType, Lookup, TypeDef, View, ViewPart};
use crate::profile::Binding;
use crate::scan::{Access, VulkanType};

/// How many elements of an array are looked for in the inputs, besides those known to be in use.
const SOUGHT_ELEMENTS: u32 = 256;
/// Drivers allocate by the largest binding number.
const MAX_BINDING: u32 = 1 << 16;

/// A resource as one descriptor sees it.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub resource: ResourceId,
    pub image: Option<ImageType>,
    pub sampler: Sampler,
    pub compares: bool,
}

pub(super) struct Slot {
    pub ty: VulkanType,
    pub count: u32,
    /// The rest are null descriptors.
    pub elements: BTreeMap<u32, Element>,
}

pub(super) type Bindings = BTreeMap<Binding, Slot>;

struct Planner<'a> {
    job: Job<'a>,
    inputs: &'a Inputs,
    binder: &'a dyn Binder,
    /// The sites that the interpreter looked up.
    used: BTreeMap<Site, ResourceId>,
}

pub(super) fn plan(
    job: Job,
    inputs: &Inputs,
    binder: &dyn Binder,
    rehearsal: &Run,
) -> Result<Bindings> {
    let (module, lookup) = (job.module, Lookup::new(job.module));
    let planner = Planner { job, inputs, binder, used: rehearsal.bound.iter().copied().collect() };
    let mut bindings = Bindings::new();
    // Where variables of several types share a binding, the one that an element is used by wins.
    for only_used in [true, false] {
        for view in &module.views {
            let number = |which| lookup.decoration(module, view.variable, None, which);
            let Some(binding) = number(Decoration::Binding) else { continue };
            let binding = Binding { set: number(Decoration::DescriptorSet).unwrap_or(0), binding };
            ensure!(
                binding.binding < MAX_BINDING,
                "the binding {binding} is past the limit of {MAX_BINDING}"
            );
            let ty = planner.vulkan_type(view)?;
            let slot =
                bindings.entry(binding).or_insert(Slot { ty, count: 1, elements: BTreeMap::new() });
            slot.ty = shared_type(slot.ty, ty).ok_or_else(|| {
                error!("the binding {binding} holds descriptors of several types")
            })?;
            planner.fill(slot, view, only_used);
        }
    }
    Ok(bindings)
}

/// An image and a sampler on one binding are the two halves of a combined one.
fn shared_type(one: VulkanType, other: VulkanType) -> Option<VulkanType> {
    use VulkanType::{CombinedImageSampler, SampledImage, Sampler};
    let is_half = |ty| matches!(ty, Sampler | SampledImage | CombinedImageSampler);
    if one == other {
        Some(one)
    } else {
        (is_half(one) && is_half(other)).then_some(CombinedImageSampler)
    }
}

impl Planner<'_> {
    fn vulkan_type(&self, view: &View) -> Result<VulkanType> {
        if let ViewPart::CombinedWith(Some(sampler)) = view.part {
            let is_array = self.job.module[sampler].is_array();
            ensure!(
                !is_array,
                "an image that is combined with a sampler array cannot be given to a driver"
            );
        }
        match self.job.scan.layout(view.descriptor).vulkan_type {
            VulkanType::InputAttachment => bail!("input attachments cannot be given to a driver"),
            VulkanType::AccelerationStructure => {
                bail!("acceleration structures cannot be given to a driver")
            }
            ty => Ok(ty),
        }
    }

    fn resource(&self, site: Site) -> Option<ResourceId> {
        let (descriptor, resources) = (&self.job.module[site.descriptor], &self.inputs.resources);
        resources.id(&self.binder.resource(site, descriptor, resources)?)
    }

    fn fill(&self, slot: &mut Slot, view: &View, only_used: bool) {
        let declared = self.job.module[view.descriptor].count;
        let site = |element| Site {
            descriptor: view.descriptor,
            element,
            counter: view.part == ViewPart::Counter,
        };
        let found: Vec<_> = if only_used {
            let used = self.used.range(site(0)..=site(u32::MAX));
            used.filter(|(at, _)| **at == site(at.element))
                .map(|(at, &id)| (at.element, id))
                .collect()
        } else {
            let sought = 0..declared.unwrap_or(u32::MAX).min(SOUGHT_ELEMENTS);
            sought.filter_map(|element| Some((element, self.resource(site(element))?))).collect()
        };
        slot.count = slot.count.max(declared.unwrap_or(1));
        for (index, resource) in found {
            slot.count = slot.count.max(index.saturating_add(1));
            if self.inputs.resources[resource].kind != Kind::Null {
                let new = self.element(view, resource);
                let known = slot.elements.entry(index).or_insert(new);
                if known.image.is_none() && new.image.is_some() {
                    *known = new;
                }
            }
        }
    }

    fn element(&self, view: &View, resource: ResourceId) -> Element {
        let module = self.job.module;
        let mut ty = module[view.variable].ty;
        while let TypeDef::Pointer(_, inner) | TypeDef::Array { element: inner, .. } =
            module.types[ty]
        {
            ty = inner;
        }
        let image = module.types.as_image(ty);
        let compared = |id: DescriptorId| self.job.scan.access(id).contains(Access::COMPARISON);
        let (state, compares) = match view.part {
            ViewPart::CombinedWith(Some(descriptor)) => {
                let sampler = self.resource(Site { descriptor, element: 0, counter: false });
                (sampler.unwrap_or(resource), image.is_some_and(|image| image.depth == 1))
            }
            _ => (resource, compared(view.descriptor)),
        };
        Element { resource, image, sampler: self.inputs.resources[state].sampler, compares }
    }
}
