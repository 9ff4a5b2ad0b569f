//! Vulkan's names for the formats that SPIR-V has.

use ash::vk::Format;
use rspirv::spirv::ImageFormat;

/// `Unknown` is one unsigned word, as it is to the interpreter.
pub(super) fn vulkan_format(format: ImageFormat) -> Format {
    match format {
        ImageFormat::Rgba32f => Format::R32G32B32A32_SFLOAT,
        ImageFormat::Rgba16f => Format::R16G16B16A16_SFLOAT,
        ImageFormat::R32f => Format::R32_SFLOAT,
        ImageFormat::Rgba8 => Format::R8G8B8A8_UNORM,
        ImageFormat::Rgba8Snorm => Format::R8G8B8A8_SNORM,
        ImageFormat::Rg32f => Format::R32G32_SFLOAT,
        ImageFormat::Rg16f => Format::R16G16_SFLOAT,
        ImageFormat::R16f => Format::R16_SFLOAT,
        ImageFormat::Rgba16 => Format::R16G16B16A16_UNORM,
        ImageFormat::Rg16 => Format::R16G16_UNORM,
        ImageFormat::Rg8 => Format::R8G8_UNORM,
        ImageFormat::R16 => Format::R16_UNORM,
        ImageFormat::R8 => Format::R8_UNORM,
        ImageFormat::Rgba16Snorm => Format::R16G16B16A16_SNORM,
        ImageFormat::Rg16Snorm => Format::R16G16_SNORM,
        ImageFormat::Rg8Snorm => Format::R8G8_SNORM,
        ImageFormat::R16Snorm => Format::R16_SNORM,
        ImageFormat::R8Snorm => Format::R8_SNORM,
        ImageFormat::Rgba32i => Format::R32G32B32A32_SINT,
        ImageFormat::Rgba16i => Format::R16G16B16A16_SINT,
        ImageFormat::Rgba8i => Format::R8G8B8A8_SINT,
        ImageFormat::R32i => Format::R32_SINT,
        ImageFormat::Rg32i => Format::R32G32_SINT,
        ImageFormat::Rg16i => Format::R16G16_SINT,
        ImageFormat::Rg8i => Format::R8G8_SINT,
        ImageFormat::R16i => Format::R16_SINT,
        ImageFormat::R8i => Format::R8_SINT,
        ImageFormat::Rgba32ui => Format::R32G32B32A32_UINT,
        ImageFormat::Rgba16ui => Format::R16G16B16A16_UINT,
        ImageFormat::Rgba8ui => Format::R8G8B8A8_UINT,
        ImageFormat::Rg32ui => Format::R32G32_UINT,
        ImageFormat::Rg16ui => Format::R16G16_UINT,
        ImageFormat::Rg8ui => Format::R8G8_UINT,
        ImageFormat::R16ui => Format::R16_UINT,
        ImageFormat::R8ui => Format::R8_UINT,
        ImageFormat::R64ui => Format::R64_UINT,
        ImageFormat::R64i => Format::R64_SINT,
        ImageFormat::R32ui | ImageFormat::Unknown => Format::R32_UINT,
        ImageFormat::R11fG11fB10f => Format::B10G11R11_UFLOAT_PACK32,
        ImageFormat::Rgb10A2 => Format::A2B10G10R10_UNORM_PACK32,
        ImageFormat::Rgb10a2ui => Format::A2B10G10R10_UINT_PACK32,
    }
}

/// The depth format with the same texels, which is what a device compares against.
pub(super) fn depth_format(format: ImageFormat) -> Option<Format> {
    match format {
        ImageFormat::R32f => Some(Format::D32_SFLOAT),
        ImageFormat::R16 => Some(Format::D16_UNORM),
        _ => None,
    }
}
