//! Images, views of them and of buffers, and samplers.

use ash::vk;
use rspirv::spirv::{Dim, ImageFormat};

use super::formats::{depth_format, vulkan_format};
use super::session::{Buffer, Session};
use super::{failed, samples};
use crate::error::{Result, bail, ensure};
use crate::exec::image::{AddressMode, Filter, Sampler, Shape, TexelFormat, format_name};
use crate::ir::ImageType;
use crate::scan::VulkanType;

const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// What the descriptors of one image do with it.
#[derive(Clone, Copy)]
pub(super) struct Uses {
    pub usage: vk::ImageUsageFlags,
    pub dim: Dim,
    pub compares: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Upload,
    Download,
}

pub(super) struct Image {
    raw: vk::Image,
    kind: vk::ImageType,
    cube: bool,
    pub shape: Shape,
    format: vk::Format,
    aspect: vk::ImageAspectFlags,
    /// Holds the texels on their way in and out.
    pub staging: Buffer,
    pub writable: bool,
}

fn image_kind(dim: Dim) -> vk::ImageType {
    match dim {
        Dim::Dim1D => vk::ImageType::TYPE_1D,
        Dim::Dim3D => vk::ImageType::TYPE_3D,
        _ => vk::ImageType::TYPE_2D,
    }
}

fn extent([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D { width, height, depth }
}

fn check_shape(shape: Shape, bytes: &[u8], dim: Dim) -> Result<()> {
    let [width, height, depth] = shape.size;
    let size = shape.texels().saturating_mul(TexelFormat::of(shape.format).bytes() as u64);
    let chain = width.max(height).max(depth).checked_ilog2().map_or(0, |last| last + 1);
    let complete = size > 0 && size <= bytes.len() as u64 && shape.levels <= chain;
    ensure!(complete, "it does not have the texels or levels of its size");
    let flat = (height == 1 || dim != Dim::Dim1D) && (depth == 1 || dim == Dim::Dim3D);
    ensure!(flat, "it has more dimensions than the shader's image");
    let legal = shape.samples.is_power_of_two() && shape.levels == 1 && dim == Dim::Dim2D;
    ensure!(legal || shape.samples == 1, "it cannot have {} samples", shape.samples);
    Ok(())
}

impl Image {
    pub fn upload(session: &mut Session, shape: Shape, bytes: &[u8], uses: Uses) -> Result<Self> {
        check_shape(shape, bytes, uses.dim)?;
        let (kind, writable) =
            (image_kind(uses.dim), uses.usage.contains(vk::ImageUsageFlags::STORAGE));
        let mut usage =
            uses.usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        if shape.samples != 1 {
            usage |= vk::ImageUsageFlags::STORAGE;
        }
        let square = kind == vk::ImageType::TYPE_2D && shape.size[0] == shape.size[1];
        let cube = square && shape.layers >= 6 && shape.samples == 1;
        let (format, aspect) =
            match depth_format(shape.format).filter(|_| uses.compares && !writable) {
                Some(format) => (format, vk::ImageAspectFlags::DEPTH),
                None => (vulkan_format(shape.format), vk::ImageAspectFlags::COLOR),
            };
        let info = vk::ImageCreateInfo::default()
            .flags(if cube { vk::ImageCreateFlags::CUBE_COMPATIBLE } else { Default::default() })
            .image_type(kind)
            .format(format)
            .extent(extent(shape.size))
            .mip_levels(shape.levels)
            .array_layers(shape.layers)
            .samples(vk::SampleCountFlags::from_raw(shape.samples))
            .usage(usage);
        ensure!(
            session.device.supports_image(&info),
            "it is a {} image that the device cannot use in this way",
            format_name(shape.format)
        );
        let device = session.raw();
        let raw = unsafe { device.create_image(&info, None) };
        let raw = session.own(raw, ash::Device::destroy_image, "make an image")?;
        let needs = unsafe { device.get_image_memory_requirements(raw) };
        let memory = session.allocate(needs, vk::MemoryPropertyFlags::empty())?;
        unsafe { device.bind_image_memory(raw, memory, 0) }.map_err(failed("bind memory"))?;
        let image = Self {
            raw,
            kind,
            cube,
            shape,
            format,
            aspect,
            staging: session.buffer(bytes)?,
            writable,
        };
        image.record_layout(session);
        image.record_copy(session, Direction::Upload)?;
        Ok(image)
    }

    fn range(&self, level_count: u32, layer_count: u32) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange {
            aspect_mask: self.aspect,
            level_count,
            layer_count,
            ..Default::default()
        }
    }

    fn regions(&self) -> Vec<vk::BufferImageCopy> {
        let (shape, texel) = (self.shape, TexelFormat::of(self.shape.format).bytes() as u64);
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(self.aspect)
            .layer_count(shape.layers);
        let region = |level| {
            vk::BufferImageCopy::default()
                .buffer_offset(shape.level_start(level) * texel)
                .image_subresource(layers.mip_level(level))
                .image_extent(extent(shape.level_size(level)))
        };
        (0..shape.levels).map(region).collect()
    }

    fn record_layout(&self, session: &Session) {
        let transition = vk::ImageMemoryBarrier::default()
            .dst_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .new_layout(LAYOUT)
            .image(self.raw)
            .subresource_range(self.range(self.shape.levels, self.shape.layers));
        session.barrier(&[transition]);
    }

    pub fn record_copy(&self, session: &mut Session, direction: Direction) -> Result<()> {
        if self.shape.samples != 1 {
            return samples::record_copy(session, self, direction);
        }
        let (device, commands, regions) = (session.raw(), session.commands, self.regions());
        let (image, buffer) = (self.raw, self.staging.raw);
        match direction {
            Direction::Upload => unsafe {
                device.cmd_copy_buffer_to_image(commands, buffer, image, LAYOUT, &regions)
            },
            Direction::Download => unsafe {
                device.cmd_copy_image_to_buffer(commands, image, LAYOUT, buffer, &regions)
            },
        }
        Ok(())
    }

    pub fn view(&self, session: &mut Session, ty: ImageType) -> Result<vk::DescriptorImageInfo> {
        use vk::ImageViewType as View;
        let fits = image_kind(ty.dim) == self.kind && (self.cube || ty.dim != Dim::DimCube);
        ensure!(
            fits && ty.multisampled == (self.shape.samples != 1),
            "it does not have the shape of the shader's image"
        );
        let (types, faces) = match ty.dim {
            Dim::Dim1D => ([View::TYPE_1D, View::TYPE_1D_ARRAY], 1),
            Dim::Dim3D => ([View::TYPE_3D; 2], 1),
            Dim::DimCube => ([View::CUBE, View::CUBE_ARRAY], 6),
            _ => ([View::TYPE_2D, View::TYPE_2D_ARRAY], 1),
        };
        let layers = if ty.arrayed { self.shape.layers / faces * faces } else { faces };
        let info = vk::ImageViewCreateInfo::default()
            .image(self.raw)
            .view_type(types[usize::from(ty.arrayed)])
            .format(self.format)
            .subresource_range(
                self.range(if ty.is_storage() { 1 } else { self.shape.levels }, layers),
            );
        let view = unsafe { session.raw().create_image_view(&info, None) };
        let view = session.own(view, ash::Device::destroy_image_view, "make an image view")?;
        Ok(vk::DescriptorImageInfo::default().image_view(view).image_layout(LAYOUT))
    }
}

pub(super) fn sampler(
    session: &mut Session,
    state: Sampler,
    compares: bool,
) -> Result<vk::Sampler> {
    let filter =
        |filter| if filter == Filter::Linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
    let [u, v, w] = state.address.map(|mode| match mode {
        AddressMode::Repeat => vk::SamplerAddressMode::REPEAT,
        AddressMode::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
        AddressMode::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
        AddressMode::Border => vk::SamplerAddressMode::CLAMP_TO_BORDER,
        AddressMode::MirrorOnce => vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE,
    });
    let border = match state.border {
        [0.0, 0.0, 0.0, 0.0] => vk::BorderColor::FLOAT_TRANSPARENT_BLACK,
        [0.0, 0.0, 0.0, 1.0] => vk::BorderColor::FLOAT_OPAQUE_BLACK,
        [1.0, 1.0, 1.0, 1.0] => vk::BorderColor::FLOAT_OPAQUE_WHITE,
        _ if session.device.features.custom_borders() => vk::BorderColor::FLOAT_CUSTOM_EXT,
        _ => bail!("it has a border colour that the device lacks"),
    };
    let legal = state.min_lod <= state.max_lod
        && state.bias.abs() <= session.device.limits.max_sampler_lod_bias;
    ensure!(legal, "it has a bias or a range of levels that the device does not allow");
    let mut custom = vk::SamplerCustomBorderColorCreateInfoEXT::default()
        .custom_border_color(vk::ClearColorValue { float32: state.border });
    let mut info = vk::SamplerCreateInfo::default()
        .mag_filter(filter(state.mag))
        .min_filter(filter(state.min))
        .mipmap_mode(match state.mip {
            Filter::Nearest => vk::SamplerMipmapMode::NEAREST,
            Filter::Linear => vk::SamplerMipmapMode::LINEAR,
        })
        .address_mode_u(u)
        .address_mode_v(v)
        .address_mode_w(w)
        .mip_lod_bias(state.bias)
        .compare_enable(compares)
        .compare_op(vk::CompareOp::from_raw(state.compare as i32))
        .min_lod(state.min_lod)
        .max_lod(state.max_lod)
        .border_color(border);
    if border == vk::BorderColor::FLOAT_CUSTOM_EXT {
        info = info.push_next(&mut custom);
    }
    let sampler = unsafe { session.raw().create_sampler(&info, None) };
    session.own(sampler, ash::Device::destroy_sampler, "make a sampler")
}

/// `None` if the buffer is too short for one texel.
pub(super) fn texel_view(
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
