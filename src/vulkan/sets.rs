//! Descriptor sets and their layouts.

use ash::vk;

use super::failed;
use super::session::Session;
use crate::error::{Result, ensure};
use crate::profile::Binding;
use crate::scan::VulkanType;

const MAX_DESCRIPTORS: u32 = 1 << 17;

#[derive(Default)]
pub(super) struct Sets {
    pub layouts: Vec<vk::DescriptorSetLayout>,
    pub raw: Vec<vk::DescriptorSet>,
}

/// One descriptor. Only the field that suits its type counts, and all start out null.
#[derive(Clone, Copy, Default)]
pub(super) struct Written {
    pub buffer: vk::DescriptorBufferInfo,
    pub image: vk::DescriptorImageInfo,
    pub texels: vk::BufferView,
}

fn descriptor_type(ty: VulkanType) -> vk::DescriptorType {
    use vk::DescriptorType as Type;
    match ty {
        VulkanType::Sampler => Type::SAMPLER,
        VulkanType::CombinedImageSampler => Type::COMBINED_IMAGE_SAMPLER,
        VulkanType::SampledImage => Type::SAMPLED_IMAGE,
        VulkanType::StorageImage => Type::STORAGE_IMAGE,
        VulkanType::UniformTexelBuffer => Type::UNIFORM_TEXEL_BUFFER,
        VulkanType::StorageTexelBuffer => Type::STORAGE_TEXEL_BUFFER,
        VulkanType::UniformBuffer => Type::UNIFORM_BUFFER,
        VulkanType::StorageBuffer => Type::STORAGE_BUFFER,
        VulkanType::InputAttachment => Type::INPUT_ATTACHMENT,
        VulkanType::AccelerationStructure => Type::ACCELERATION_STRUCTURE_KHR,
    }
}

impl Sets {
    /// Each slot has a type and a number of descriptors.
    pub fn new(session: &mut Session, slots: &[(Binding, VulkanType, u32)]) -> Result<Self> {
        let mut sets = Self::default();
        let (device, limits) = (session.raw(), &session.device.limits);
        let Some(last_set) = slots.iter().map(|slot| slot.0.set).max() else { return Ok(sets) };
        let (most_sets, most) =
            (limits.max_bound_descriptor_sets, limits.max_per_stage_resources.min(MAX_DESCRIPTORS));
        ensure!(
            last_set < most_sets,
            "set {last_set} is past the device's limit of {most_sets} sets"
        );
        let total = slots.iter().map(|slot| slot.2).fold(0, u32::saturating_add);
        ensure!(total <= most, "{total} descriptors are more than the limit of {most}");
        for set in 0..=last_set {
            let entry = |&(at, ty, count): &(Binding, _, _)| {
                vk::DescriptorSetLayoutBinding::default()
                    .binding(at.binding)
                    .descriptor_type(descriptor_type(ty))
                    .descriptor_count(count)
                    .stage_flags(super::pipeline::STAGES)
            };
            let entries: Vec<_> =
                slots.iter().filter(|slot| slot.0.set == set).map(entry).collect();
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&entries);
            let layout = unsafe { device.create_descriptor_set_layout(&info, None) };
            sets.layouts.push(session.own(
                layout,
                ash::Device::destroy_descriptor_set_layout,
                "lay out a set",
            )?);
        }
        let size = |&(_, ty, descriptor_count): &_| vk::DescriptorPoolSize {
            ty: descriptor_type(ty),
            descriptor_count,
        };
        let sizes: Vec<_> = slots.iter().map(size).collect();
        let info =
            vk::DescriptorPoolCreateInfo::default().max_sets(last_set + 1).pool_sizes(&sizes);
        let pool = unsafe { device.create_descriptor_pool(&info, None) };
        let pool =
            session.own(pool, ash::Device::destroy_descriptor_pool, "make a descriptor pool")?;
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool)
            .set_layouts(&sets.layouts);
        sets.raw =
            unsafe { device.allocate_descriptor_sets(&info) }.map_err(failed("allocate sets"))?;
        Ok(sets)
    }

    pub fn write(
        &self,
        session: &Session,
        (at, element): (Binding, u32),
        ty: VulkanType,
        written: Written,
    ) {
        let Written { buffer, image, texels } = &written;
        let write = vk::WriteDescriptorSet::default()
            .dst_set(self.raw[at.set as usize])
            .dst_binding(at.binding)
            .dst_array_element(element)
            .descriptor_type(descriptor_type(ty))
            .buffer_info(std::slice::from_ref(buffer))
            .image_info(std::slice::from_ref(image))
            .texel_buffer_view(std::slice::from_ref(texels));
        unsafe { session.raw().update_descriptor_sets(&[write], &[]) };
    }
}
