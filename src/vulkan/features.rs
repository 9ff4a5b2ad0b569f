//! What a device can do, and whether that covers a module's capabilities.
//!
//! The requirements are those of the appendix "Vulkan Environment for SPIR-V".

use std::ffi::{CStr, c_char, c_void};

use ash::vk::{self, StructureType as Tag};
use rspirv::spirv::{self, Capability};

use super::failed;
use crate::error::{Result, bail, ensure};
use crate::front::spirv::Binary;

/// A device extension. Each capability comes with the index of its flag in the extension's feature
/// struct, if it has one.
struct Extension {
    name: &'static CStr,
    features: Option<Tag>,
    capabilities: &'static [(Capability, usize)],
}

const fn extension(
    name: &'static CStr,
    tag: Tag,
    capabilities: &'static [(Capability, usize)],
) -> Extension {
    Extension { name, features: Some(tag), capabilities }
}

const fn plain(name: &'static CStr, capabilities: &'static [(Capability, usize)]) -> Extension {
    Extension { name, features: None, capabilities }
}

const ROBUSTNESS: &CStr = c"VK_EXT_robustness2";
const BORDER_COLOUR: &CStr = c"VK_EXT_custom_border_color";

#[rustfmt::skip]
static EXTENSIONS: [Extension; 17] = {
    use Capability::*;
    [
        extension(ROBUSTNESS, Tag::PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT, &[]),
        extension(BORDER_COLOUR, Tag::PHYSICAL_DEVICE_CUSTOM_BORDER_COLOR_FEATURES_EXT, &[]),
        extension(c"VK_EXT_shader_atomic_float", Tag::PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT,
            &[(AtomicFloat32AddEXT, 1), (AtomicFloat64AddEXT, 3)]),
        extension(c"VK_EXT_shader_atomic_float2", Tag::PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_2_FEATURES_EXT,
            &[(AtomicFloat16AddEXT, 1), (AtomicFloat16MinMaxEXT, 2), (AtomicFloat32MinMaxEXT, 3), (AtomicFloat64MinMaxEXT, 4)]),
        extension(c"VK_EXT_shader_image_atomic_int64", Tag::PHYSICAL_DEVICE_SHADER_IMAGE_ATOMIC_INT64_FEATURES_EXT,
            &[(Int64ImageEXT, 0)]),
        extension(c"VK_EXT_fragment_shader_interlock", Tag::PHYSICAL_DEVICE_FRAGMENT_SHADER_INTERLOCK_FEATURES_EXT,
            &[(FragmentShaderSampleInterlockEXT, 0), (FragmentShaderPixelInterlockEXT, 1)]),
        extension(c"VK_KHR_compute_shader_derivatives", Tag::PHYSICAL_DEVICE_COMPUTE_SHADER_DERIVATIVES_FEATURES_NV,
            &[(ComputeDerivativeGroupQuadsKHR, 0), (ComputeDerivativeGroupLinearKHR, 1)]),
        extension(c"VK_KHR_shader_maximal_reconvergence", Tag::PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR, &[]),
        extension(c"VK_KHR_shader_quad_control", Tag::PHYSICAL_DEVICE_SHADER_QUAD_CONTROL_FEATURES_KHR,
            &[(QuadControlKHR, 0)]),
        extension(c"VK_KHR_shader_subgroup_rotate", Tag::PHYSICAL_DEVICE_SHADER_SUBGROUP_ROTATE_FEATURES_KHR,
            &[(GroupNonUniformRotateKHR, 0)]),
        extension(c"VK_KHR_shader_float_controls2", Tag::PHYSICAL_DEVICE_SHADER_FLOAT_CONTROLS_2_FEATURES_KHR,
            &[(FloatControls2, 0)]),
        extension(c"VK_KHR_shader_clock", Tag::PHYSICAL_DEVICE_SHADER_CLOCK_FEATURES_KHR, &[(ShaderClockKHR, 0)]),
        extension(c"VK_KHR_workgroup_memory_explicit_layout", Tag::PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR,
            &[(WorkgroupMemoryExplicitLayoutKHR, 0), (WorkgroupMemoryExplicitLayout8BitAccessKHR, 2), (WorkgroupMemoryExplicitLayout16BitAccessKHR, 3)]),
        plain(c"VK_EXT_shader_subgroup_ballot", &[(SubgroupBallotKHR, 0)]),
        plain(c"VK_EXT_shader_subgroup_vote", &[(SubgroupVoteKHR, 0)]),
        plain(c"VK_EXT_shader_stencil_export", &[(StencilExportEXT, 0)]),
        plain(c"VK_EXT_post_depth_coverage", &[(SampleMaskPostDepthCoverage, 0)]),
    ]
};

/// The layout that all feature structs share, with room for the longest above.
#[repr(C)]
struct FeatureStruct {
    tag: Tag,
    next: *mut c_void,
    flags: [vk::Bool32; 16],
}

#[derive(Default)]
pub(super) struct Features {
    core: vk::PhysicalDeviceFeatures,
    v11: vk::PhysicalDeviceVulkan11Features<'static>,
    v12: vk::PhysicalDeviceVulkan12Features<'static>,
    v13: vk::PhysicalDeviceVulkan13Features<'static>,
    extensions: Vec<(&'static Extension, FeatureStruct)>,
    wave_operations: vk::SubgroupFeatureFlags,
    pub wave_size: u32,
}

impl Features {
    pub fn query(instance: &ash::Instance, device: vk::PhysicalDevice) -> Result<Self> {
        let listed = unsafe { instance.enumerate_device_extension_properties(device) };
        let listed = listed.map_err(failed("list its extensions"))?;
        let present = |known: &&Extension| {
            listed.iter().any(|own| own.extension_name_as_c_str() == Ok(known.name))
        };
        let extensions = EXTENSIONS.iter().filter(present).map(|known| {
            let flags = [known.features.is_none().into(); 16];
            (
                known,
                FeatureStruct {
                    tag: known.features.unwrap_or_default(),
                    next: std::ptr::null_mut(),
                    flags,
                },
            )
        });
        let mut waves = vk::PhysicalDeviceSubgroupProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut waves);
        unsafe { instance.get_physical_device_properties2(device, &mut properties) };
        let mut features = Self {
            extensions: extensions.collect(),
            wave_operations: waves.supported_operations,
            wave_size: waves.subgroup_size,
            ..Self::default()
        };
        features.core = features.chained(|all| {
            unsafe { instance.get_physical_device_features2(device, all) };
            all.features
        });
        Ok(features)
    }

    /// Links all the structs into one chain, for the driver to fill in or to enable.
    pub fn chained<T>(&mut self, action: impl FnOnce(&mut vk::PhysicalDeviceFeatures2) -> T) -> T {
        let mut next = std::ptr::null_mut();
        for (_, own) in self.extensions.iter_mut().filter(|(known, _)| known.features.is_some()) {
            own.next = next;
            next = std::ptr::from_mut(own).cast();
        }
        self.v13.p_next = next;
        self.v12.p_next = (&raw mut self.v13).cast();
        self.v11.p_next = (&raw mut self.v12).cast();
        let mut all = vk::PhysicalDeviceFeatures2::default().features(self.core);
        all.p_next = (&raw mut self.v11).cast();
        action(&mut all)
    }

    pub fn extension_names(&self) -> Vec<*const c_char> {
        self.extensions.iter().map(|(known, _)| known.name.as_ptr()).collect()
    }

    fn flag(&self, name: &CStr, index: usize) -> bool {
        self.extensions
            .iter()
            .any(|(known, own)| known.name == name && own.flags[index] == vk::TRUE)
    }

    pub fn null_descriptors(&self) -> bool {
        self.flag(ROBUSTNESS, 2)
    }

    /// Border colours of any value, for images of any format.
    pub fn custom_borders(&self) -> bool {
        self.flag(BORDER_COLOUR, 0) && self.flag(BORDER_COLOUR, 1)
    }

    /// Refuses a module that the device is not made for, since a driver need not notice.
    pub fn check(&self, code: &[u32], is_pixel: bool) -> Result<()> {
        let stores = self.core.fragment_stores_and_atomics == vk::TRUE;
        ensure!(stores || !is_pixel, "the device's pixel shaders cannot write to buffers");
        let binary =
            Binary::new(&code.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())?;
        let declared = binary.instructions().take_while(|inst| inst.is(spirv::Op::Capability));
        for capability in declared.filter_map(|inst| Capability::from_u32(inst.0[1])) {
            match capability {
                Capability::PhysicalStorageBufferAddresses => {
                    bail!("the buffer addresses in the inputs mean nothing to a driver")
                }
                _ if self.has(capability) => {}
                _ => bail!("the device, as it is opened, lacks the capability {capability:?}"),
            }
        }
        Ok(())
    }

    fn has(&self, capability: Capability) -> bool {
        use Capability::*;
        let listed = |(known, own): &(&Extension, FeatureStruct)| {
            known
                .capabilities
                .iter()
                .any(|&(its, flag)| its == capability && own.flags[flag] == vk::TRUE)
        };
        if (GroupNonUniform..=GroupNonUniformQuad).contains(&capability) {
            // The flags stand in the order of the capabilities.
            return self.wave_operations.as_raw() >> (capability as u32 - GroupNonUniform as u32)
                & 1
                == 1;
        }
        self.core_feature(capability) == vk::TRUE || self.extensions.iter().any(listed)
    }

    #[rustfmt::skip]
    fn core_feature(&self, capability: Capability) -> vk::Bool32 {
        use Capability::*;
        let Self { core, v11, v12, .. } = self;
        match capability {
            // Vulkan 1.3 demands these of every device. The float controls are only requests.
            Matrix | Shader | Sampled1D | Image1D | SampledBuffer | ImageBuffer | ImageQuery
            | DerivativeControl | StorageImageExtendedFormats | DeviceGroup | MultiView | ShaderNonUniform
            | StorageImageReadWithoutFormat | StorageImageWriteWithoutFormat | DemoteToHelperInvocation
            | DotProduct | DotProductInputAll | DotProductInput4x8Bit | DotProductInput4x8BitPacked
            | VulkanMemoryModel | VulkanMemoryModelDeviceScope | DenormPreserve | DenormFlushToZero
            | SignedZeroInfNanPreserve | RoundingModeRTE | RoundingModeRTZ => vk::TRUE,
            Geometry => core.geometry_shader,
            Tessellation => core.tessellation_shader,
            Float64 => core.shader_float64,
            Int64 => core.shader_int64,
            Int16 => core.shader_int16,
            ImageGatherExtended => core.shader_image_gather_extended,
            StorageImageMultisample | ImageMSArray => core.shader_storage_image_multisample,
            UniformBufferArrayDynamicIndexing => core.shader_uniform_buffer_array_dynamic_indexing,
            SampledImageArrayDynamicIndexing => core.shader_sampled_image_array_dynamic_indexing,
            StorageBufferArrayDynamicIndexing => core.shader_storage_buffer_array_dynamic_indexing,
            StorageImageArrayDynamicIndexing => core.shader_storage_image_array_dynamic_indexing,
            ClipDistance => core.shader_clip_distance,
            CullDistance => core.shader_cull_distance,
            ImageCubeArray | SampledCubeArray => core.image_cube_array,
            SampleRateShading | InterpolationFunction => core.sample_rate_shading,
            MinLod => core.shader_resource_min_lod,
            MultiViewport => core.multi_viewport,
            DrawParameters => v11.shader_draw_parameters,
            StorageBuffer16BitAccess => v11.storage_buffer16_bit_access,
            UniformAndStorageBuffer16BitAccess => v11.uniform_and_storage_buffer16_bit_access,
            StoragePushConstant16 => v11.storage_push_constant16,
            VariablePointersStorageBuffer => v11.variable_pointers_storage_buffer,
            VariablePointers => v11.variable_pointers,
            Float16 => v12.shader_float16,
            Int8 => v12.shader_int8,
            Int64Atomics => v12.shader_buffer_int64_atomics,
            StorageBuffer8BitAccess => v12.storage_buffer8_bit_access,
            UniformAndStorageBuffer8BitAccess => v12.uniform_and_storage_buffer8_bit_access,
            StoragePushConstant8 => v12.storage_push_constant8,
            ShaderLayer => v12.shader_output_layer,
            ShaderViewportIndex => v12.shader_output_viewport_index,
            RuntimeDescriptorArray => v12.runtime_descriptor_array,
            UniformTexelBufferArrayDynamicIndexing => v12.shader_uniform_texel_buffer_array_dynamic_indexing,
            StorageTexelBufferArrayDynamicIndexing => v12.shader_storage_texel_buffer_array_dynamic_indexing,
            UniformBufferArrayNonUniformIndexing => v12.shader_uniform_buffer_array_non_uniform_indexing,
            SampledImageArrayNonUniformIndexing => v12.shader_sampled_image_array_non_uniform_indexing,
            StorageBufferArrayNonUniformIndexing => v12.shader_storage_buffer_array_non_uniform_indexing,
            StorageImageArrayNonUniformIndexing => v12.shader_storage_image_array_non_uniform_indexing,
            UniformTexelBufferArrayNonUniformIndexing => v12.shader_uniform_texel_buffer_array_non_uniform_indexing,
            StorageTexelBufferArrayNonUniformIndexing => v12.shader_storage_texel_buffer_array_non_uniform_indexing,
            _ => vk::FALSE,
        }
    }
}
