//! Copies the resources to the device, and writes the descriptor sets that lead to them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use ash::vk;
use rspirv::spirv::ImageFormat;

use super::bindings::{Bindings, Element, Slot};
use super::failed;
use super::formats::vulkan_format;
use super::images::{self, Image, Uses};
use super::session::{Buffer, Session};
use crate::error::{Result, bail, ensure, error};
use crate::exec::image::{Sampler, TexelFormat, format_name, plain_format};
use crate::exec::{Inputs, Kind, ResourceId};
use crate::ir::Scalar;
use crate::profile::Binding;
use crate::scan::VulkanType;

const MAX_DESCRIPTORS: u32 = 1 << 17;

pub(super) struct Uploads {
    pub layouts: Vec<vk::DescriptorSetLayout>,
    pub sets: Vec<vk::DescriptorSet>,
    buffers: BTreeMap<ResourceId, Buffer>,
    images: BTreeMap<ResourceId, Image>,
    /// A pixel shader's inputs and outputs.
    stage: Option<Buffer>,
}

/// One descriptor. Only the field that suits its type counts, and all start out null.
#[derive(Clone, Copy, Default)]
struct Written {
    buffer: vk::DescriptorBufferInfo,
    image: vk::DescriptorImageInfo,
    texels: vk::BufferView,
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

fn has_sampler(ty: VulkanType) -> bool {
    matches!(ty, VulkanType::Sampler | VulkanType::CombinedImageSampler)
}

impl Uploads {
    /// `stage` is one more storage buffer, with its binding.
    pub fn new(
        session: &mut Session,
        inputs: &Inputs,
        bindings: &Bindings,
        stage: Option<(Binding, Vec<u8>)>,
    ) -> Result<Self> {
        let (layouts, sets, buffers, images) = Default::default();
        let mut uploads = Self { layouts, sets, buffers, images, stage: None };
        let own = bindings.iter().map(|(&at, slot)| (at, slot.ty, slot.count));
        let extra = stage.iter().map(|&(at, _)| (at, VulkanType::StorageBuffer, 1));
        uploads.allocate_sets(session, &own.chain(extra).collect::<Vec<_>>())?;
        uploads.upload_images(session, inputs, bindings)?;
        for (&binding, slot) in bindings {
            uploads.fill(session, inputs, binding, slot)?;
        }
        if let Some((binding, bytes)) = stage {
            let buffer = *uploads.stage.insert(session.buffer(&bytes)?);
            let buffer =
                vk::DescriptorBufferInfo::default().buffer(buffer.raw).range(vk::WHOLE_SIZE);
            uploads.write(
                session,
                (binding, 0),
                VulkanType::StorageBuffer,
                Written { buffer, ..Written::default() },
            );
        }
        session.barrier(&[]);
        Ok(uploads)
    }

    fn allocate_sets(
        &mut self,
        session: &mut Session,
        slots: &[(Binding, VulkanType, u32)],
    ) -> Result<()> {
        let (device, limits) = (session.raw(), &session.device.limits);
        let Some(last_set) = slots.iter().map(|slot| slot.0.set).max() else { return Ok(()) };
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
            self.layouts.push(session.own(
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
            .set_layouts(&self.layouts);
        self.sets =
            unsafe { device.allocate_descriptor_sets(&info) }.map_err(failed("allocate sets"))?;
        Ok(())
    }

    fn upload_images(
        &mut self,
        session: &mut Session,
        inputs: &Inputs,
        bindings: &Bindings,
    ) -> Result<()> {
        let mut all = BTreeMap::new();
        for element in bindings.values().flat_map(|slot| slot.elements.values()) {
            let (Some(ty), Kind::Image(shape)) =
                (element.image, inputs.resources[element.resource].kind)
            else {
                continue;
            };
            let first = Uses { usage: Default::default(), dim: ty.dim, compares: false };
            let (_, uses) = all.entry(element.resource).or_insert((shape, first));
            uses.usage |= if ty.is_storage() {
                vk::ImageUsageFlags::STORAGE
            } else {
                vk::ImageUsageFlags::SAMPLED
            };
            uses.compares |= element.compares;
        }
        for (id, (shape, uses)) in all {
            let image = Image::upload(session, shape, &inputs.resources[id].bytes, uses);
            self.images.insert(id, image.map_err(|fault| blame(inputs, id, &fault))?);
        }
        Ok(())
    }

    fn fill(
        &mut self,
        session: &mut Session,
        inputs: &Inputs,
        binding: Binding,
        slot: &Slot,
    ) -> Result<()> {
        let mut null = Written::default();
        null.buffer.range = vk::WHOLE_SIZE;
        if has_sampler(slot.ty) && slot.elements.len() < slot.count as usize {
            null.image.sampler = images::sampler(session, Sampler::default(), false)?;
        }
        for index in 0..slot.count {
            let written = match slot.elements.get(&index) {
                Some(element) => self
                    .describe(session, inputs, slot.ty, element)
                    .map_err(|fault| blame(inputs, element.resource, &fault))?,
                None => None,
            };
            let legal = written.is_some()
                || slot.ty == VulkanType::Sampler
                || session.device.features.null_descriptors();
            ensure!(
                legal,
                "the binding {binding} has an empty element, and the device lacks nullDescriptor"
            );
            self.write(session, (binding, index), slot.ty, written.unwrap_or(null));
        }
        Ok(())
    }

    /// `None` for a buffer with nothing in it, which Vulkan has only as a null descriptor.
    fn describe(
        &mut self,
        session: &mut Session,
        inputs: &Inputs,
        ty: VulkanType,
        element: &Element,
    ) -> Result<Option<Written>> {
        use VulkanType::*;
        let (resource, limits) = (&inputs.resources[element.resource], &session.device.limits);
        let mut written = Written::default();
        match (ty, resource.kind, element.image) {
            (Sampler, ..) => {}
            (UniformBuffer | StorageBuffer, Kind::Buffer(_), _) if resource.bytes.is_empty() => {
                return Ok(None);
            }
            (UniformBuffer | StorageBuffer, Kind::Buffer(_), _) => {
                let most = if ty == UniformBuffer {
                    limits.max_uniform_buffer_range
                } else {
                    limits.max_storage_buffer_range
                };
                let buffer = self.buffer(session, inputs, element.resource)?;
                written.buffer =
                    written.buffer.buffer(buffer.raw).range((buffer.len as u64).min(most.into()));
            }
            (UniformTexelBuffer | StorageTexelBuffer, Kind::Buffer(given), Some(image)) => {
                let plain = plain_format(image.texel.scalar().unwrap_or(Scalar::U32), false);
                let format = [given, image.format]
                    .into_iter()
                    .find(|&format| format != ImageFormat::Unknown);
                let buffer = self.buffer(session, inputs, element.resource)?;
                let Some(view) = texel_view(session, buffer, format.unwrap_or(plain), ty)? else {
                    return Ok(None);
                };
                written.texels = view;
            }
            (SampledImage | StorageImage | CombinedImageSampler, Kind::Image(_), Some(image)) => {
                written.image = self.images[&element.resource].view(session, image)?;
            }
            _ => bail!("it is not a {}", <&str>::from(ty).replace('_', " ")),
        }
        if has_sampler(ty) {
            written.image.sampler = images::sampler(session, element.sampler, element.compares)?;
        }
        Ok(Some(written))
    }

    fn buffer(&mut self, session: &mut Session, inputs: &Inputs, id: ResourceId) -> Result<Buffer> {
        Ok(match self.buffers.entry(id) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(session.buffer(&inputs.resources[id].bytes)?),
        })
    }

    fn write(
        &self,
        session: &Session,
        (at, element): (Binding, u32),
        ty: VulkanType,
        written: Written,
    ) {
        let Written { buffer, image, texels } = &written;
        let write = vk::WriteDescriptorSet::default()
            .dst_set(self.sets[at.set as usize])
            .dst_binding(at.binding)
            .dst_array_element(element)
            .descriptor_type(descriptor_type(ty))
            .buffer_info(std::slice::from_ref(buffer))
            .image_info(std::slice::from_ref(image))
            .texel_buffer_view(std::slice::from_ref(texels));
        unsafe { session.raw().update_descriptor_sets(&[write], &[]) };
    }

    pub fn record_downloads(&self, session: &Session) {
        session.barrier(&[]);
        self.images
            .values()
            .filter(|image| image.writable)
            .for_each(|image| image.record_download(session));
    }

    /// What each resource that the shader could write to holds after the run.
    pub fn results(&self, session: &Session) -> impl Iterator<Item = (ResourceId, Vec<u8>)> {
        let images = self.images.iter().filter(|(_, image)| image.writable);
        let buffers = images.map(|(id, image)| (id, &image.staging)).chain(&self.buffers);
        buffers.map(|(&id, &buffer)| (id, session.read(buffer)))
    }

    pub fn stage_results(&self, session: &Session) -> Option<Vec<u8>> {
        self.stage.map(|buffer| session.read(buffer))
    }
}

fn blame(inputs: &Inputs, id: ResourceId, fault: &crate::Error) -> crate::Error {
    error!("{}: {}", inputs.resources.name(id), fault.message())
}

fn texel_view(
    session: &mut Session,
    buffer: Buffer,
    format: ImageFormat,
    ty: VulkanType,
) -> Result<Option<vk::BufferView>> {
    let needed = match ty {
        VulkanType::StorageTexelBuffer => vk::FormatFeatureFlags::STORAGE_TEXEL_BUFFER,
        _ => vk::FormatFeatureFlags::UNIFORM_TEXEL_BUFFER,
    };
    let (size, device) = (TexelFormat::of(format).bytes(), session.device);
    let texels = buffer.len / size;
    let fits = texels <= device.limits.max_texel_buffer_elements as usize;
    let known = device.buffer_features(vulkan_format(format)).contains(needed);
    ensure!(
        fits && known,
        "it is a {} buffer that the device cannot use in this way",
        format_name(format)
    );
    if texels == 0 {
        return Ok(None);
    }
    let info = vk::BufferViewCreateInfo::default()
        .buffer(buffer.raw)
        .format(vulkan_format(format))
        .range((texels * size) as u64);
    let view = unsafe { device.raw.create_buffer_view(&info, None) };
    session.own(view, ash::Device::destroy_buffer_view, "make a buffer view").map(Some)
}
