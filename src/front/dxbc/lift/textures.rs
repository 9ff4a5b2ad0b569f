//! Samples, gathers, typed loads and stores, and queries.

use super::operands::swizzled;
use super::{Lanes, Lifter, UNSET};
use crate::error::{Result, ensure};
use crate::front::common::arithmetic::reciprocal;
use crate::front::d3d::texture::{self, Filter, Location, Sample, Texel, image_type};
use crate::front::dxbc::opcode::Opcode;
use crate::front::dxbc::operand::{File, Operand, lanes};
use crate::front::dxbc::program::Instruction;
use crate::ir::{ImageType, Op, Stage, Type, Value};

/// The sources of an instruction, and the destination of its residency status if it wants one.
pub fn with_feedback<'i>(it: &Instruction<'i>) -> (&'i [Operand], Option<&'i Operand>) {
    let (results, sources) = it.operands.split_at(it.opcode.destinations());
    (sources, results.get(1).filter(|status| status.file != File::Null))
}

impl Lifter<'_> {
    pub(super) fn image(&mut self, operand: &Operand) -> Result<(Value, ImageType)> {
        let image = self.handle(operand)?;
        Ok((image, image_type(&self.b, image)?))
    }

    /// The instruction's immediate offset; empty for none.
    fn texel_offset(&mut self, it: &Instruction) -> smallvec::SmallVec<[Value; 4]> {
        it.texel_offset().into_iter().flatten().map(|texels| self.b.u32(texels as u32)).collect()
    }

    fn texel_result(&mut self, it: &Instruction, resource: &Operand, texel: Texel) -> Result<()> {
        self.swizzled_result(it, resource, texel.value)?;
        texel.status.map_or(Ok(()), |status| self.write(&it.operands[1], [status; 4]))
    }

    pub(super) fn sample(&mut self, it: &Instruction) -> Result<()> {
        use Opcode::*;
        let (opcode, (sources, status)) = (it.opcode.without_feedback(), with_feedback(it));
        if matches!(opcode, Sample | SampleB | SampleC) {
            self.expect_stage(Stage::Pixel, it)?;
        }
        let has_offset = matches!(opcode, Gather4Po | Gather4PoC);
        let [resource, sampler, rest @ ..] = &sources[1 + usize::from(has_offset)..] else {
            unreachable!("the opcode table lists a texture and a sampler");
        };
        let (image, ty) = self.image(resource)?;
        let coordinates = self.leading(&sources[0], ty.coordinates(), Type::F32)?;
        let offset = match has_offset {
            true => self.leading(&sources[1], 2, Type::U32)?[..2].into(),
            false => self.texel_offset(it),
        };
        let mut floats = [[UNSET; 4]; 3];
        for (index, operand) in rest.iter().enumerate() {
            let count = if opcode == SampleD && index < 2 { ty.axes() } else { 1 };
            floats[index] = self.leading(operand, count, Type::F32)?;
        }
        let clamps = matches!(it.opcode, SampleClS | SampleBClS | SampleDClS | SampleCClS);
        let filter = match opcode {
            Sample | SampleC => Filter::Implicit,
            SampleB => Filter::Bias(floats[0][0]),
            SampleL => Filter::Level(floats[0][0]),
            SampleCLz => Filter::Level(self.b.f32(0.0)),
            SampleD => Filter::Gradients(&floats[0], &floats[1]),
            _ => Filter::Gather(sampler.component(0) as u32),
        };
        let sample = self::Sample {
            image,
            sampler: self.handle(sampler)?,
            coordinates: &coordinates,
            offset: &offset,
            filter,
            reference: matches!(opcode, SampleC | SampleCLz | Gather4C | Gather4PoC)
                .then_some(floats[0][0]),
            clamp: clamps.then(|| floats[rest.len() - 1][0]),
            feedback: status.is_some(),
        };
        let texel = texture::sample(&mut self.b, &sample)?;
        self.texel_result(it, resource, texel)
    }

    pub(super) fn load_texel(&mut self, it: &Instruction) -> Result<()> {
        let (sources, status) = with_feedback(it);
        let (image, ty) = self.image(&sources[1])?;
        let level = if ty.has_levels() { 0x8 } else { 0 };
        let address = self.source(&sources[0], ((1 << ty.coordinates()) - 1) | level, Type::U32)?;
        let level_or_sample = match sources.get(2) {
            Some(sample) if ty.multisampled => Some(self.scalar(sample, Type::U32)?),
            _ => ty.has_levels().then_some(address[3]),
        };
        let (coordinates, offset) = (&address[..ty.coordinates()], &self.texel_offset(it));
        let location = Location { image, coordinates, offset, level_or_sample };
        let texel = location.load(&mut self.b, status.is_some())?;
        self.texel_result(it, &sources[1], texel)
    }

    pub(super) fn store_texel(&mut self, it: &Instruction) -> Result<()> {
        let (image, ty) = self.image(&it.operands[0])?;
        let address = self.leading(&it.operands[1], ty.coordinates(), Type::U32)?;
        let texel = self.leading(&it.operands[2], 4, ty.texel)?;
        Location::new(image, &address[..ty.coordinates()]).store(&mut self.b, texel)
    }

    pub(super) fn level_of_detail(&mut self, it: &Instruction) -> Result<()> {
        self.expect_stage(Stage::Pixel, it)?;
        let resource = &it.operands[2];
        let ((image, ty), sampler) = (self.image(resource)?, self.handle(&it.operands[3])?);
        let coordinates = self.leading(&it.operands[1], ty.axes(), Type::F32)?;
        let mut levels = [self.b.f32(0.0); 4];
        for component in lanes(resource.components(it.operands[0].mask) & 0x3) {
            levels[component] = texture::level_of_detail(
                &mut self.b,
                image,
                sampler,
                &coordinates,
                component == 0,
            )?;
        }
        self.result(it, 0, swizzled(resource, levels))
    }

    pub(super) fn resource_info(&mut self, it: &Instruction) -> Result<()> {
        let resource = &it.operands[2];
        let (image, ty) = self.image(resource)?;
        let level = ty.has_levels().then(|| self.scalar(&it.operands[1], Type::U32)).transpose()?;
        let mut values: Lanes = texture::dimensions(&mut self.b, image, level)?;
        // Layers and levels are counts, and have no reciprocal.
        let lengths = ty.size_components() - usize::from(ty.arrayed);
        let form = it.field(11, 2);
        ensure!(form <= 2, "resinfo has no return type {form}");
        self.set_precision(it, 0xf);
        for component in lanes(if form == 2 { 0 } else { resource.components(it.operands[0].mask) })
        {
            values[component] = self.b.op(Op::ConvertUToF, Type::F32, [values[component]]);
            if form == 1 && component < lengths {
                values[component] = reciprocal(&mut self.b, values[component]);
            }
        }
        self.result(it, 0, swizzled(resource, values))
    }

    /// `sampleinfo` or `samplepos`.
    pub(super) fn sample_info(&mut self, it: &Instruction) -> Result<()> {
        let resource = &it.operands[1];
        let mut count = if resource.file == File::Rasterizer {
            self.io.rasterizer_samples(&mut self.b)
        } else {
            let image = self.handle(resource)?;
            texture::sample_count(&mut self.b, image)?
        };
        if it.opcode == Opcode::SamplePos {
            let index = self.scalar(&it.operands[2], Type::U32)?;
            let position = self.sample_positions.get(&mut self.b, count, index);
            return self.swizzled_result(it, resource, position);
        }
        if !it.flag(11) {
            count = self.b.op(Op::ConvertUToF, Type::F32, [count]);
        }
        let zero = self.b.u32(0);
        self.result(it, 0, swizzled(resource, [count, zero, zero, zero]))
    }
}
