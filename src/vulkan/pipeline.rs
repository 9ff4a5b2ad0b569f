//! Builds the pipeline, and records the dispatch or the draw.

use std::ffi::CString;

use ash::vk;
use rspirv::spirv::{Decoration, ExecutionModel, StorageClass};

use super::session::Session;
use super::sets::Sets;
use crate::error::{Result, ensure, error};
use crate::exec::Inputs;
use crate::ir::Module;

pub(super) const STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(
    vk::ShaderStageFlags::COMPUTE.as_raw() | vk::ShaderStageFlags::FRAGMENT.as_raw(),
);

pub(super) struct Work<'a> {
    /// It has one entry point, and `code` is its SPIR-V.
    pub module: &'a Module,
    pub code: &'a [u32],
    pub inputs: &'a Inputs,
    pub push: &'a [u8],
    pub group_size: [u32; 3],
}

fn shader_stage<'a>(
    session: &mut Session,
    code: &[u32],
    stage: vk::ShaderStageFlags,
) -> Result<vk::PipelineShaderStageCreateInfo<'a>> {
    let info = vk::ShaderModuleCreateInfo::default().code(code);
    let module = unsafe { session.raw().create_shader_module(&info, None) };
    let module = session.own(module, ash::Device::destroy_shader_module, "load the shader")?;
    Ok(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main"))
}

impl Work<'_> {
    pub fn record(&self, session: &mut Session, sets: &Sets) -> Result<()> {
        let entry = &self.module.entry_points[0];
        let (point, stage) = match entry.model {
            ExecutionModel::Fragment => {
                (vk::PipelineBindPoint::GRAPHICS, vk::ShaderStageFlags::FRAGMENT)
            }
            _ => (vk::PipelineBindPoint::COMPUTE, vk::ShaderStageFlags::COMPUTE),
        };
        let layout = self.bind_resources(session, sets, point)?;
        let name = CString::new(entry.name.as_str())
            .map_err(|_| error!("the entry point's name has a NUL"))?;
        let (entries, data) = self.specialization();
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let stage =
            shader_stage(session, self.code, stage)?.name(&name).specialization_info(&constants);
        match point {
            vk::PipelineBindPoint::GRAPHICS => self.draw(session, stage, layout),
            _ => self.dispatch(session, stage, layout),
        }
    }

    fn bind_resources(
        &self,
        session: &mut Session,
        sets: &Sets,
        point: vk::PipelineBindPoint,
    ) -> Result<vk::PipelineLayout> {
        let (device, commands) = (session.raw(), session.commands);
        let size = session.device.limits.max_push_constants_size;
        let class = |&variable| self.module.pointer_type(variable).map(|(class, _)| class);
        let pushes = self
            .module
            .variables
            .iter()
            .any(|variable| class(variable) == Some(StorageClass::PushConstant));
        ensure!(
            !pushes || self.push.len() <= size as usize,
            "the push constants pass the device's limit of {size} bytes"
        );
        let ranges = [vk::PushConstantRange { stage_flags: STAGES, offset: 0, size }];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets.layouts)
            .push_constant_ranges(&ranges);
        let layout = unsafe { device.create_pipeline_layout(&info, None) };
        let layout =
            session.own(layout, ash::Device::destroy_pipeline_layout, "lay out the pipeline")?;
        let mut push = self.push.to_vec();
        push.resize(size as usize, 0);
        unsafe { device.cmd_push_constants(commands, layout, STAGES, 0, &push) };
        if !sets.raw.is_empty() {
            unsafe { device.cmd_bind_descriptor_sets(commands, point, layout, 0, &sets.raw, &[]) };
        }
        Ok(layout)
    }

    fn specialization(&self) -> (Vec<vk::SpecializationMapEntry>, Vec<u8>) {
        let (mut entries, mut data) = (Vec::<vk::SpecializationMapEntry>::new(), Vec::new());
        for annotation in
            self.module.annotations.iter().filter(|it| it.decoration == Decoration::SpecId)
        {
            if let Some(constant_id) = annotation.operands.first().and_then(|id| id.literal())
                && let Some((bits, constant)) =
                    self.inputs.specialization.get(&constant_id).zip(annotation.target.value())
                && entries.iter().all(|entry| entry.constant_id != constant_id)
            {
                let size = match self.module[constant].ty.bits() {
                    1 => size_of::<vk::Bool32>(),
                    bits => bits as usize / 8,
                };
                entries.push(vk::SpecializationMapEntry {
                    constant_id,
                    offset: data.len() as u32,
                    size,
                });
                data.extend(bits.to_le_bytes());
            }
        }
        (entries, data)
    }

    fn bind_pipeline(
        session: &mut Session,
        point: vk::PipelineBindPoint,
        made: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
    ) -> Result<()> {
        let made = made.map(|pipelines| pipelines[0]).map_err(|(_, code)| code);
        let pipeline = session.own(made, ash::Device::destroy_pipeline, "compile the shader")?;
        unsafe { session.raw().cmd_bind_pipeline(session.commands, point, pipeline) };
        Ok(())
    }

    fn dispatch(
        &self,
        session: &mut Session,
        stage: vk::PipelineShaderStageCreateInfo,
        layout: vk::PipelineLayout,
    ) -> Result<()> {
        let (device, limits) = (session.raw(), &session.device.limits);
        let within = |sides: [u32; 3], most: [u32; 3]| {
            sides.iter().zip(most).all(|(&side, most)| side <= most)
        };
        let invocations = self.group_size.into_iter().fold(1, u32::saturating_mul);
        ensure!(
            within(self.group_size, limits.max_compute_work_group_size)
                && (1..=limits.max_compute_work_group_invocations).contains(&invocations)
                && within(self.inputs.dispatch, limits.max_compute_work_group_count),
            "the workgroup or the dispatch is larger than the device allows"
        );
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
        let made =
            unsafe { device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        Self::bind_pipeline(session, vk::PipelineBindPoint::COMPUTE, made)?;
        let [x, y, z] = self.inputs.dispatch;
        unsafe { device.cmd_dispatch(session.commands, x, y, z) };
        Ok(())
    }

    /// Covers all pixels with one triangle. There are no attachments: see [`pixel`](super::pixel).
    fn draw(
        &self,
        session: &mut Session,
        stage: vk::PipelineShaderStageCreateInfo,
        layout: vk::PipelineLayout,
    ) -> Result<()> {
        let (device, limits, [width, height]) =
            (session.raw(), &session.device.limits, self.inputs.pixels);
        let fits = (1..=limits.max_framebuffer_width).contains(&width)
            && (1..=limits.max_framebuffer_height).contains(&height);
        ensure!(fits, "the device cannot draw {width} by {height} pixels");
        let triangle = super::emit(&super::pixel::covering_triangle())?;
        let stages = [shader_stage(session, &triangle, vk::ShaderStageFlags::VERTEX)?, stage];
        let areas = [vk::Rect2D::default().extent(vk::Extent2D { width, height })];
        let viewports =
            [vk::Viewport::default().width(width as f32).height(height as f32).max_depth(1.0)];
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&areas);
        let vertices = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&vertices)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .layout(layout);
        let made =
            unsafe { device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
        Self::bind_pipeline(session, vk::PipelineBindPoint::GRAPHICS, made)?;
        let rendering = vk::RenderingInfo::default().render_area(areas[0]).layer_count(1);
        unsafe {
            device.cmd_begin_rendering(session.commands, &rendering);
            device.cmd_draw(session.commands, 3, 1, 0, 0);
            device.cmd_end_rendering(session.commands);
        }
        Ok(())
    }
}
