//! Copies the resources to the device, and points descriptors at them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use ash::vk;
use rspirv::spirv::ImageFormat;

use super::bindings::{Bindings, Element, Slot};
use super::images::{self, Direction, Image, Uses, texel_view};
use super::session::{Buffer, Session};
use super::sets::{Sets, Written};
use crate::error::{Result, bail, ensure, error};
use crate::exec::image::{Sampler, plain_format};
use crate::exec::{Inputs, Kind, ResourceId};
use crate::ir::Scalar;
use crate::profile::Binding;
use crate::scan::VulkanType;

pub(super) struct Uploads {
    pub sets: Sets,
    buffers: BTreeMap<ResourceId, Buffer>,
    images: BTreeMap<ResourceId, Image>,
    /// A pixel shader's inputs and outputs.
    stage: Option<Buffer>,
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
        let own = bindings.iter().map(|(&at, slot)| (at, slot.ty, slot.count));
        let extra = stage.iter().map(|&(at, _)| (at, VulkanType::StorageBuffer, 1));
        let sets = Sets::new(session, &own.chain(extra).collect::<Vec<_>>())?;
        let mut uploads =
            Self { sets, buffers: BTreeMap::new(), images: BTreeMap::new(), stage: None };
        uploads.upload_images(session, inputs, bindings)?;
        for (&binding, slot) in bindings {
            uploads.fill(session, inputs, binding, slot)?;
        }
        if let Some((binding, bytes)) = stage {
            let buffer = *uploads.stage.insert(session.buffer(&bytes)?);
            let buffer =
                vk::DescriptorBufferInfo::default().buffer(buffer.raw).range(vk::WHOLE_SIZE);
            uploads.sets.write(
                session,
                (binding, 0),
                VulkanType::StorageBuffer,
                Written { buffer, ..Written::default() },
            );
        }
        session.barrier(&[]);
        Ok(uploads)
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
            self.sets.write(session, (binding, index), slot.ty, written.unwrap_or(null));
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

    pub fn record_downloads(&self, session: &mut Session) -> Result<()> {
        session.barrier(&[]);
        let mut written = self.images.values().filter(|image| image.writable);
        written.try_for_each(|image| image.record_copy(session, Direction::Download))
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
