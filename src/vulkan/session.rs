//! One submission: its command buffer, and the objects that live until it is done.

use std::time::Duration;

use ash::prelude::VkResult;
use ash::vk;

use super::{Device, failed};
use crate::error::{Result, bail, error};

const TIME_LIMIT: Duration = Duration::from_secs(60);
/// A device may round a constant buffer's range up to this, and must then find zeros.
const PADDING: usize = 256;

type Destructor = Box<dyn FnOnce(&ash::Device)>;

pub(super) struct Session<'d> {
    pub device: &'d Device,
    pub commands: vk::CommandBuffer,
    destructors: Vec<Destructor>,
}

/// A buffer in memory that is mapped for as long as its session lives.
#[derive(Clone, Copy)]
pub(super) struct Buffer {
    pub raw: vk::Buffer,
    pub len: usize,
    mapped: *mut u8,
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.destructors.drain(..).rev().for_each(|destroy| destroy(&self.device.raw));
    }
}

impl<'d> Session<'d> {
    pub fn new(device: &'d Device) -> Result<Self> {
        let mut session =
            Self { device, commands: vk::CommandBuffer::null(), destructors: Vec::new() };
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.family);
        let pool = unsafe { device.raw.create_command_pool(&info, None) };
        let pool = session.own(pool, ash::Device::destroy_command_pool, "make a command pool")?;
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let buffers = unsafe { device.raw.allocate_command_buffers(&info) };
        session.commands = buffers.map_err(failed("make a command buffer"))?[0];
        let begun =
            unsafe { device.raw.begin_command_buffer(session.commands, &Default::default()) };
        begun.map_err(failed("record commands"))?;
        Ok(session)
    }

    pub fn raw(&self) -> &'d ash::Device {
        &self.device.raw
    }

    /// Takes charge of an object that the driver was asked to make.
    pub fn own<T: Copy + 'static>(
        &mut self,
        made: VkResult<T>,
        destroy: unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks>),
        action: &'static str,
    ) -> Result<T> {
        let object = made.map_err(failed(action))?;
        self.destructors.push(Box::new(move |device| unsafe { destroy(device, object, None) }));
        Ok(object)
    }

    pub fn allocate(
        &mut self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory> {
        let ty = self.device.memory_type(needs.memory_type_bits, flags);
        let ty = ty.ok_or_else(|| error!("the device has no memory of the right kind"))?;
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(ty);
        let memory = unsafe { self.raw().allocate_memory(&info, None) };
        self.own(memory, ash::Device::free_memory, "allocate memory")
    }

    /// A buffer for any use, filled with `bytes`.
    pub fn buffer(&mut self, bytes: &[u8]) -> Result<Buffer> {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::UNIFORM_BUFFER
            | Usage::STORAGE_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER
            | Usage::STORAGE_TEXEL_BUFFER
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST;
        let (device, size) = (self.raw(), (bytes.len() + 1).next_multiple_of(PADDING));
        let info = vk::BufferCreateInfo::default().size(size as u64).usage(usage);
        let raw = unsafe { device.create_buffer(&info, None) };
        let raw = self.own(raw, ash::Device::destroy_buffer, "make a buffer")?;
        let flags = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let memory = self.allocate(unsafe { device.get_buffer_memory_requirements(raw) }, flags)?;
        unsafe { device.bind_buffer_memory(raw, memory, 0) }.map_err(failed("bind memory"))?;
        let mapped = unsafe { device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()) };
        let mapped = mapped.map_err(failed("map memory"))?.cast::<u8>();
        // SAFETY: the mapping has at least `size` bytes, which is more than `bytes` has.
        unsafe {
            mapped.write_bytes(0, size);
            mapped.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        }
        Ok(Buffer { raw, len: bytes.len(), mapped })
    }

    pub fn read(&self, buffer: Buffer) -> Vec<u8> {
        // SAFETY: the session keeps the memory mapped, and `submit` waits for the device.
        unsafe { std::slice::from_raw_parts(buffer.mapped, buffer.len) }.to_vec()
    }

    /// Makes all that was written visible to all that follows, and moves new images to the general
    /// layout.
    pub fn barrier(&self, images: &[vk::ImageMemoryBarrier]) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stages};
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ);
        let (before, after) = (Stages::ALL_COMMANDS, Stages::ALL_COMMANDS | Stages::HOST);
        unsafe {
            self.raw().cmd_pipeline_barrier(
                self.commands,
                before,
                after,
                Default::default(),
                &[memory],
                &[],
                images,
            );
        }
    }

    /// Runs the commands and waits for them.
    pub fn submit(&mut self) -> Result<()> {
        let (device, commands) = (self.raw(), [self.commands]);
        self.barrier(&[]);
        unsafe { device.end_command_buffer(self.commands) }.map_err(failed("record commands"))?;
        let fence = unsafe { device.create_fence(&Default::default(), None) };
        let fence = self.own(fence, ash::Device::destroy_fence, "make a fence")?;
        let queue = unsafe { device.get_device_queue(self.device.family, 0) };
        let batch = vk::SubmitInfo::default().command_buffers(&commands);
        unsafe { device.queue_submit(queue, &[batch], fence) }
            .map_err(failed("start the shader"))?;
        match unsafe { device.wait_for_fences(&[fence], true, TIME_LIMIT.as_nanos() as u64) } {
            Err(vk::Result::TIMEOUT) => {
                // The device may still be using them.
                self.destructors.clear();
                self.device.abandon();
                bail!("the driver did not finish in {} seconds", TIME_LIMIT.as_secs())
            }
            outcome => outcome.map_err(failed("finish the shader")),
        }
    }
}
