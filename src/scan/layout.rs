//! Chooses each descriptor's Vulkan type, image format and binding from its uses and the profile.

use rspirv::spirv::{Capability, Decoration, Dim, ImageFormat};
use rustc_hash::FxHashSet;

use super::{Access, Scan};
use crate::error::{Result, error};
use crate::ir::{Class, Declared, Descriptor, DescriptorId, Module, Naming, ResourceKind, Type};
use crate::profile::{Binding, Buffers, FormatlessReads, Profile};

/// A `VkDescriptorType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(into = "&'static str")]
pub enum VulkanType {
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
    InputAttachment,
    AccelerationStructure,
}

impl VulkanType {
    /// The capabilities that an array of them needs for a uniform index and for a non-uniform one.
    pub fn indexing_capabilities(self) -> &'static [Capability] {
        use Capability as C;
        match self {
            Self::UniformBuffer => {
                &[C::UniformBufferArrayDynamicIndexing, C::UniformBufferArrayNonUniformIndexing]
            }
            Self::StorageBuffer => {
                &[C::StorageBufferArrayDynamicIndexing, C::StorageBufferArrayNonUniformIndexing]
            }
            Self::StorageImage => {
                &[C::StorageImageArrayDynamicIndexing, C::StorageImageArrayNonUniformIndexing]
            }
            Self::UniformTexelBuffer => &[
                C::UniformTexelBufferArrayDynamicIndexing,
                C::UniformTexelBufferArrayNonUniformIndexing,
            ],
            Self::StorageTexelBuffer => &[
                C::StorageTexelBufferArrayDynamicIndexing,
                C::StorageTexelBufferArrayNonUniformIndexing,
            ],
            Self::AccelerationStructure | Self::InputAttachment => &[],
            _ => &[C::SampledImageArrayDynamicIndexing, C::SampledImageArrayNonUniformIndexing],
        }
    }
}

impl From<VulkanType> for &'static str {
    fn from(ty: VulkanType) -> Self {
        match ty {
            VulkanType::Sampler => "sampler",
            VulkanType::CombinedImageSampler => "combined_image_sampler",
            VulkanType::SampledImage => "sampled_image",
            VulkanType::StorageImage => "storage_image",
            VulkanType::UniformTexelBuffer => "uniform_texel_buffer",
            VulkanType::StorageTexelBuffer => "storage_texel_buffer",
            VulkanType::UniformBuffer => "uniform_buffer",
            VulkanType::StorageBuffer => "storage_buffer",
            VulkanType::InputAttachment => "input_attachment",
            VulkanType::AccelerationStructure => "acceleration_structure_khr",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Also the type of its counter.
    pub vulkan_type: VulkanType,
    /// `Unknown` for all but storage images and storage texel buffers that need one.
    pub format: ImageFormat,
    /// `None` if it is not emitted. An image that is combined has its first combination's.
    pub binding: Option<Binding>,
    pub counter_binding: Option<Binding>,
    pub non_readable: bool,
    pub non_writable: bool,
    pub coherent: bool,
}

impl Layout {
    /// Those that the `resources` step gives its variable.
    pub fn decorations(&self) -> impl Iterator<Item = Decoration> + use<> {
        let all = [
            (Decoration::NonWritable, self.non_writable),
            (Decoration::NonReadable, self.non_readable),
            (Decoration::Coherent, self.coherent),
        ];
        all.into_iter().filter_map(|(decoration, applies)| applies.then_some(decoration))
    }
}

/// An image and a sampler that share a binding. Without a sampler, it is a dummy one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Combination {
    pub image: DescriptorId,
    pub sampler: Option<DescriptorId>,
    /// It is declared as a depth image.
    pub comparison: bool,
    pub binding: Binding,
}

/// Hands out the bindings that the profile names, and counts up through the rest of set 0.
struct Bindings<'p> {
    profile: &'p Profile,
    named: FxHashSet<Binding>,
    next: u32,
}

impl Bindings<'_> {
    fn take(&mut self, slot: std::fmt::Arguments) -> Binding {
        if !self.named.is_empty()
            && let Some(&binding) = self.profile.bindings.get(&slot.to_string())
        {
            return binding;
        }
        loop {
            let binding = Binding { set: 0, binding: self.next };
            self.next += 1;
            if !self.named.contains(&binding) {
                return binding;
            }
        }
    }
}

pub(super) fn assign(module: &Module, profile: &Profile, scan: &mut Scan) -> Result<()> {
    scan.order.extend(module.descriptor_ids());
    scan.order.sort_by_key(|&id| {
        let descriptor = &module[id];
        let class = (descriptor.naming != Naming::Vulkan).then_some(descriptor.class);
        (descriptor.declared.contains(Declared::HEAP), class, descriptor.space, descriptor.register)
    });
    let layouts = module.descriptors.iter().zip(&scan.access).map(|(descriptor, &access)| {
        let vulkan_type = vulkan_type(module, descriptor, profile);
        let format = format(module, descriptor, vulkan_type, access, profile);
        let writable = descriptor.class == Class::Uav;
        // Direct3D makes every UAV coherent within a thread group; Vulkan only those that say so.
        let exchanged = scan.orders_resources && access.contains(Access::READ | Access::WRITTEN);
        let declared =
            descriptor.declared.intersects(Declared::COHERENT | Declared::RASTERIZER_ORDERED);
        Layout {
            vulkan_type,
            format,
            binding: None,
            counter_binding: None,
            non_readable: writable && !access.contains(Access::READ),
            non_writable: !writable && vulkan_type == VulkanType::StorageBuffer,
            coherent: writable && (exchanged || declared),
        }
    });
    scan.layouts.extend(layouts);

    let named = profile.bindings.values().copied().collect();
    let mut bindings = Bindings { profile, named, next: 0 };
    for &id in &scan.order {
        let (descriptor, access) = (&module[id], scan.access[id.index()]);
        let (layout, slot) = (&mut scan.layouts[id.index()], descriptor.slot());
        let combines = profile.combines_samplers() && descriptor.class != Class::Combined;
        if module.header.is_some() {
            layout.binding = Some(Binding { set: descriptor.space, binding: descriptor.register });
        } else if descriptor.declared.contains(Declared::VARIABLE) {
            layout.binding = Some(bindings.take(format_args!("{slot}")));
        } else if access.is_empty() || combines && descriptor.class == Class::Sampler {
            continue;
        } else if combines && layout.vulkan_type == VulkanType::CombinedImageSampler {
            let first = scan.pairs.partition_point(|pair| pair.image < id);
            let pairs = scan.pairs[first..].iter().take_while(|pair| pair.image == id);
            let mut samplers: Vec<_> =
                pairs.map(|pair| (Some(pair.sampler), pair.comparison)).collect();
            if samplers.is_empty() {
                samplers.push((None, false));
            }
            for (sampler, comparison) in samplers {
                let binding = match sampler {
                    Some(sampler) => {
                        bindings.take(format_args!("{slot}+{}", module[sampler].slot()))
                    }
                    None => bindings.take(format_args!("{slot}")),
                };
                layout.binding.get_or_insert(binding);
                scan.combinations.push(Combination { image: id, sampler, comparison, binding });
            }
        } else {
            layout.binding = Some(bindings.take(format_args!("{slot}")));
        }
        if access.contains(Access::COUNTER) {
            if !matches!(descriptor.kind, ResourceKind::StructuredBuffer { .. }) {
                let counts =
                    |found: &&super::Use| found.descriptor == id && found.access == Access::COUNTER;
                let origin =
                    scan.uses.iter().find(counts).map_or(descriptor.origin, |found| found.origin);
                return Err(error!("{slot} is not a structured buffer, so it has no counter")
                    .in_row(origin));
            }
            layout.counter_binding = Some(bindings.take(format_args!("{slot}.counter")));
        }
    }
    scan.combinations.sort_unstable();
    Ok(())
}

fn vulkan_type(module: &Module, descriptor: &Descriptor, profile: &Profile) -> VulkanType {
    // SPIR-V and GLSL input have made their own choices.
    let free = !descriptor.declared.contains(Declared::VARIABLE);
    let writable = descriptor.class == Class::Uav;
    match descriptor.kind {
        ResourceKind::ConstantBuffer => VulkanType::UniformBuffer,
        ResourceKind::Sampler => VulkanType::Sampler,
        ResourceKind::AccelerationStructure => VulkanType::AccelerationStructure,
        ResourceKind::RawBuffer | ResourceKind::StructuredBuffer { .. } => {
            match (free && profile.buffers == Buffers::Texel, writable) {
                (false, _) => VulkanType::StorageBuffer,
                (true, false) => VulkanType::UniformTexelBuffer,
                (true, true) => VulkanType::StorageTexelBuffer,
            }
        }
        ResourceKind::Image => match module.types.as_image(descriptor.ty).map(|image| image.dim) {
            Some(Dim::DimSubpassData) => VulkanType::InputAttachment,
            Some(Dim::DimBuffer) if writable => VulkanType::StorageTexelBuffer,
            Some(Dim::DimBuffer) => VulkanType::UniformTexelBuffer,
            _ if writable => VulkanType::StorageImage,
            _ if descriptor.class == Class::Combined || free && profile.combines_samplers() => {
                VulkanType::CombinedImageSampler
            }
            _ => VulkanType::SampledImage,
        },
    }
}

fn format(
    module: &Module,
    descriptor: &Descriptor,
    vulkan_type: VulkanType,
    access: Access,
    profile: &Profile,
) -> ImageFormat {
    if !matches!(vulkan_type, VulkanType::StorageImage | VulkanType::StorageTexelBuffer) {
        return ImageFormat::Unknown;
    }
    let Some(image) = module.types.as_image(descriptor.ty) else { return ImageFormat::R32ui };
    let formatless_read = match profile.formatless_reads {
        FormatlessReads::Declared => descriptor.declared.contains(Declared::ANY_FORMAT),
        FormatlessReads::Always => true,
        FormatlessReads::Never => false,
    };
    let needs_one =
        access.contains(Access::ATOMIC) || access.contains(Access::READ) && !formatless_read;
    let settled = descriptor.declared.contains(Declared::VARIABLE);
    match image.texel {
        _ if image.format != ImageFormat::Unknown || settled || !needs_one => image.format,
        Type::I32 => ImageFormat::R32i,
        Type::U32 => ImageFormat::R32ui,
        Type::I64 => ImageFormat::R64i,
        Type::U64 => ImageFormat::R64ui,
        _ => ImageFormat::R32f,
    }
}
