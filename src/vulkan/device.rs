//! Finds a device, and opens it with all the features that it has and a shader could need.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use ash::vk;

use super::failed;
use super::features::Features;
use crate::error::{Result, bail, error};

const HOW_TO_GET_ONE: &str = "install your GPU's driver, or lavapipe, which runs on the CPU \
    (the packages libvulkan1 and mesa-vulkan-drivers on Debian and Ubuntu)";

/// Its own type, so that it is destroyed after the device, and also if there never is one.
struct Instance {
    raw: ash::Instance,
    _loader: ash::Entry,
}

impl Drop for Instance {
    fn drop(&mut self) {
        unsafe { self.raw.destroy_instance(None) };
    }
}

pub struct Device {
    pub(super) raw: ash::Device,
    pub(super) family: u32,
    pub(super) features: Features,
    pub(super) limits: vk::PhysicalDeviceLimits,
    physical: vk::PhysicalDevice,
    instance: ManuallyDrop<Instance>,
    /// It never finished some work, so destroying it would wait for ever.
    hung: Cell<bool>,
}

impl Drop for Device {
    fn drop(&mut self) {
        if !self.hung.get() {
            // SAFETY: nothing uses either after this.
            unsafe {
                self.raw.destroy_device(None);
                ManuallyDrop::drop(&mut self.instance);
            }
        }
    }
}

fn name_of(properties: &vk::PhysicalDeviceProperties) -> String {
    properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
}

impl Instance {
    fn new() -> Result<Self> {
        let loader = unsafe { ash::Entry::load() }
            .map_err(|_| error!("there is no Vulkan loader; {HOW_TO_GET_ONE}"))?;
        let application = vk::ApplicationInfo::default()
            .application_name(c"shaderscope")
            .api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let raw = unsafe { loader.create_instance(&info, None) }
            .map_err(|_| error!("there is no Vulkan driver; {HOW_TO_GET_ONE}"))?;
        Ok(Self { raw, _loader: loader })
    }

    fn choose(
        &self,
        wanted: Option<&str>,
    ) -> Result<(vk::PhysicalDevice, vk::PhysicalDeviceProperties)> {
        let all = unsafe { self.raw.enumerate_physical_devices() }.unwrap_or_default();
        let describe =
            |device| (device, unsafe { self.raw.get_physical_device_properties(device) });
        let all: Vec<_> = all.into_iter().map(describe).collect();
        let usable = |properties: &vk::PhysicalDeviceProperties| {
            properties.api_version >= vk::API_VERSION_1_3
        };
        let Some(wanted) = wanted else {
            let first = all.into_iter().find(|device| usable(&device.1));
            return first.ok_or_else(|| error!("no device has Vulkan 1.3; {HOW_TO_GET_ONE}"));
        };
        let named =
            |device: &&(_, _)| name_of(&device.1).to_lowercase().contains(&wanted.to_lowercase());
        let found = wanted.parse::<usize>().ok().and_then(|index| all.get(index));
        match found.or_else(|| all.iter().find(named)) {
            Some(device) if usable(&device.1) => Ok(*device),
            Some(device) => bail!("{} does not have Vulkan 1.3", name_of(&device.1)),
            None if all.is_empty() => bail!("there is no Vulkan device; {HOW_TO_GET_ONE}"),
            None => {
                let entry =
                    |(index, device): (_, &(_, _))| format!("{index}: {}", name_of(&device.1));
                let list: Vec<_> = all.iter().enumerate().map(entry).collect();
                bail!("there is no device {wanted:?}; this machine has {}", list.join("; "))
            }
        }
    }
}

impl Device {
    /// `wanted` is an index or a part of a name. Without it, the first with Vulkan 1.3 is taken.
    pub fn open(wanted: Option<&str>) -> Result<Self> {
        let instance = Instance::new()?;
        let (physical, properties) = instance.choose(wanted)?;
        let name = name_of(&properties);
        let families =
            unsafe { instance.raw.get_physical_device_queue_family_properties(physical) };
        let both = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let Some(family) = families.iter().position(|family| family.queue_flags.contains(both))
        else {
            bail!("{name} has no queue that both draws and computes");
        };
        let family = family as u32;
        let mut features = Features::query(&instance.raw, physical)?;
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family)
            .queue_priorities(&[1.0])];
        let extensions = features.extension_names();
        let raw = features.chained(|enabled| {
            let mut info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions);
            info.p_next = std::ptr::from_mut(enabled).cast();
            unsafe { instance.raw.create_device(physical, &info, None) }
        });
        let raw = raw.map_err(failed("open the device"))?;
        let (limits, instance, hung) =
            (properties.limits, ManuallyDrop::new(instance), Cell::new(false));
        Ok(Self { raw, family, features, limits, physical, instance, hung })
    }

    /// The number of lanes in the device's waves.
    pub fn wave_size(&self) -> u32 {
        self.features.wave_size
    }

    pub(super) fn abandon(&self) {
        self.hung.set(true);
    }

    pub(super) fn memory_type(&self, allowed: u32, flags: vk::MemoryPropertyFlags) -> Option<u32> {
        let memory =
            unsafe { self.instance.raw.get_physical_device_memory_properties(self.physical) };
        let mut types = (0..).zip(memory.memory_types_as_slice());
        let found = types
            .find(|(index, ty)| allowed >> index & 1 == 1 && ty.property_flags.contains(flags));
        found.map(|(index, _)| index)
    }

    pub(super) fn buffer_features(&self, format: vk::Format) -> vk::FormatFeatureFlags {
        let instance = &self.instance.raw;
        unsafe { instance.get_physical_device_format_properties(self.physical, format) }
            .buffer_features
    }

    pub(super) fn supports_image(&self, info: &vk::ImageCreateInfo) -> bool {
        let vk::ImageCreateInfo { format, image_type, tiling, usage, flags, extent, .. } = *info;
        let limits = unsafe {
            let instance = &self.instance.raw;
            instance.get_physical_device_image_format_properties(
                self.physical,
                format,
                image_type,
                tiling,
                usage,
                flags,
            )
        };
        limits.is_ok_and(|limits| {
            let most = limits.max_extent;
            extent.width <= most.width
                && extent.height <= most.height
                && extent.depth <= most.depth
                && info.mip_levels <= limits.max_mip_levels
                && info.array_layers <= limits.max_array_layers
                && limits.sample_counts.contains(info.samples)
        })
    }
}
