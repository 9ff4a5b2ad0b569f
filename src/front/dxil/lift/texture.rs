//! Samples, gathers, texel accesses and queries: DXIL's arguments, for the operations that it
//! shares with DXBC.

use rspirv::spirv::Dim;

use super::super::opcode::Opcode;
use super::super::resource::Shape;
use super::buffer::STATUS;
use super::{Lifted, Lifter};
use crate::error::{Result, bail, ensure};
use crate::front::d3d::arithmetic::split_double;
use crate::front::d3d::buffer;
use crate::front::d3d::texture::{self, Filter, Location, Sample, Texel};
use crate::ir::{Op, Operand, Type, Value};

impl Lifter<'_, '_> {
    fn offsets<const N: usize>(&mut self, first: usize) -> Result<[Value; N]> {
        let mut offsets = [Value(0); N];
        for (index, offset) in (first..).zip(&mut offsets) {
            *offset = self.word_or_zero(index)?;
        }
        Ok(offsets)
    }

    /// The texture and the sampler that are arguments `first` and the one after.
    pub(super) fn texture_and_sampler(&mut self, first: usize) -> Result<[Value; 2]> {
        Ok([self.resource(first)?.value, self.resource(first + 1)?.value])
    }

    fn wants_status(&self) -> bool {
        self.extracted() & STATUS != 0
    }

    pub(super) fn sample(&mut self, opcode: Opcode) -> Result<Lifted> {
        use Opcode::*;
        let [image, sampler] = self.texture_and_sampler(0)?;
        let (coordinates, offset) = (&self.several::<4>(2, Type::F32)?, &self.offsets::<3>(6)?);
        let compares = !(Sample..=SampleGrad).contains(&opcode);
        let reference = compares.then(|| self.float(9)).transpose()?;
        let next = 9 + usize::from(compares);
        let gradients: [Value; 6];
        let (filter, clamp) = match opcode {
            SampleLevel | SampleCmpLevel => (Filter::Level(self.float(next)?), None),
            SampleCmpLevelZero => (Filter::Level(self.b.f32(0.0)), None),
            SampleGrad | SampleCmpGrad => {
                gradients = self.several(next, Type::F32)?;
                (Filter::Gradients(&gradients[..3], &gradients[3..]), Some(next + 6))
            }
            SampleBias | SampleCmpBias => (Filter::Bias(self.float(next)?), Some(next + 1)),
            _ => (Filter::Implicit, Some(next)),
        };
        if matches!(filter, Filter::Implicit | Filter::Bias(_)) {
            self.need_quads(true)?;
        }
        let clamp = clamp.map_or(Ok(None), |index| self.optional(index, Type::F32))?;
        let feedback = self.wants_status();
        let sample = texture::Sample {
            image,
            sampler,
            coordinates,
            offset,
            filter,
            reference,
            clamp,
            feedback,
        };
        let ty = texture::image_type(&self.b, image)?;
        let varies = offset[..ty.axes()].iter().any(|&part| self.b.constant_bits(part).is_none());
        let texel = match varies && ty.dim != Dim::DimCube {
            true => self.sample_at_any_offset(sample, ty.axes()),
            false => texture::sample(&mut self.b, &sample),
        };
        texel.map(Lifted::Texel)
    }

    /// Shader model 6.7 lets an offset vary, and Vulkan 1.3 does not. Moving the coordinate would
    /// be wrong between two levels, so this switches over the sixteen offsets of each axis.
    fn sample_at_any_offset(&mut self, sample: Sample, axes: usize) -> Result<Texel> {
        ensure!(axes < 3, "Vulkan cannot sample a 3D texture at an offset that is not a constant");
        let gradients = self.implicit_gradients(&sample);
        let filter = gradients.as_ref().map_or(sample.filter, |[x, y]| Filter::Gradients(x, y));
        let b = &mut self.b;
        let (mut selector, width) = (b.u32(0), b.u32(4));
        for (axis, &offset) in (0..).zip(&sample.offset[..axes]) {
            let start = b.u32(4 * axis);
            selector = b.apply(Op::BitFieldInsert, [selector, offset, start, width]);
        }
        let cases: Vec<_> = (0..1 << (4 * axes)).map(|_| b.new_block()).collect();
        let labelled = (0..)
            .zip(&cases)
            .skip(1)
            .flat_map(|(label, &case)| [Operand::Literal(label), case.into()]);
        let operands: Vec<_> =
            [selector.into(), cases[0].into()].into_iter().chain(labelled).collect();
        b.inst(Op::Switch, Type::VOID, &operands);
        let (merge, mut values, mut statuses) = (b.new_block(), Vec::new(), Vec::new());
        for (label, &case) in (0i32..).zip(&cases) {
            b.enter(case);
            let offset = &[label << 28, label << 24].map(|bits| b.u32((bits >> 28) as u32));
            let texel = texture::sample(b, &Sample { offset, filter, ..sample })?;
            values.push((texel.value, case));
            statuses.extend(texel.status.map(|status| (status, case)));
            b.branch(merge);
        }
        b.enter(merge);
        let value = b.phi(merge, b.ty(values[0].0), &values);
        Ok(Texel { value, status: sample.feedback.then(|| b.phi(merge, Type::U32, &statuses)) })
    }

    /// The gradients that stand for an implicit level of detail, for use where a quad has parted.
    fn implicit_gradients(&mut self, sample: &Sample) -> Option<[[Value; 2]; 2]> {
        let b = &mut self.b;
        let scale = match sample.filter {
            Filter::Implicit => None,
            Filter::Bias(bias) => Some(b.apply(Op::Exp2, [bias])),
            _ => return None,
        };
        Some([Op::DPdxCoarse, Op::DPdyCoarse].map(|op| {
            [0, 1].map(|axis| {
                let slope = b.apply(op, [sample.coordinates[axis]]);
                scale.map_or(slope, |scale| b.apply(Op::FMul, [slope, scale]))
            })
        }))
    }

    pub(super) fn gather(&mut self, opcode: Opcode) -> Result<Lifted> {
        let [image, sampler] = self.texture_and_sampler(0)?;
        let (coordinates, offset) = (&self.several::<4>(2, Type::F32)?, &self.offsets::<2>(6)?);
        let is_raw = opcode == Opcode::TextureGatherRaw;
        let filter = Filter::Gather(if is_raw { 0 } else { self.literal(8)? });
        let reference = (opcode == Opcode::TextureGatherCmp).then(|| self.float(9)).transpose()?;
        let (clamp, feedback) = (None, self.wants_status());
        let gather =
            Sample { image, sampler, coordinates, offset, filter, reference, clamp, feedback };
        let first = texture::sample(&mut self.b, &gather)?;
        let ty = self.overload()?;
        if ty.bits() != 64 {
            return Ok(Lifted::Texel(first));
        }
        // The view of such a texture has two channels of 32 bits.
        let second = Sample { filter: Filter::Gather(1), feedback: false, ..gather };
        let second = texture::sample(&mut self.b, &second)?;
        let texels = [0, 1, 2, 3].map(|index| {
            let words = [first, second].map(|half| self.b.extract(half.value, index));
            self.join_words(words, ty)
        });
        Ok(Lifted::Texel(Texel { value: self.b.vector(&texels), ..first }))
    }

    pub(super) fn texture_load(&mut self) -> Result<Lifted> {
        let (image, level_or_sample) = (self.resource(0)?.value, self.optional(1, Type::U32)?);
        let (coordinates, offset) = (&self.several::<3>(2, Type::U32)?, &self.offsets::<3>(5)?);
        self.read_texel(Location { image, coordinates, offset, level_or_sample })
    }

    pub(super) fn read_texel(&mut self, location: Location) -> Result<Lifted> {
        let feedback = self.wants_status();
        let mut texel = location.load(&mut self.b, feedback)?;
        // Code sees a texel that is there for 64-bit atomics as two words.
        if self.b.ty(texel.value).bits() == 64 && self.overload()?.bits() != 64 {
            let first = self.b.extract(texel.value, 0);
            let ([low, high], zero) = (split_double(&mut self.b, first), self.b.u32(0));
            texel.value = self.b.vector(&[low, high, zero, zero]);
        }
        Ok(Lifted::Texel(texel))
    }

    pub(super) fn texture_store(&mut self, opcode: Opcode) -> Result<Lifted> {
        let (image, coordinates) = (self.resource(0)?.value, &self.several::<3>(1, Type::U32)?);
        let level_or_sample =
            (opcode == Opcode::TextureStoreSample).then(|| self.word(9)).transpose()?;
        self.write_texel(Location { image, coordinates, offset: &[], level_or_sample }, 4)
    }

    /// Writes the four arguments from `first` on.
    pub(super) fn write_texel(&mut self, location: Location, first: usize) -> Result<Lifted> {
        let (stored, given) =
            (texture::image_type(&self.b, location.image)?.texel, self.scalar(first)?);
        let mut texel = self.several::<4>(first, self.b.ty(given))?;
        if stored.bits() == 64 && self.b.ty(given) == Type::U32 {
            texel = [self.join_words([texel[0], texel[1]], stored); 4];
        }
        for component in &mut texel {
            *component = self.convert(*component, stored)?;
        }
        location.store(&mut self.b, texel)?;
        Ok(Lifted::Nothing)
    }

    pub(super) fn level_of_detail(&mut self) -> Result<Lifted> {
        self.need_quads(true)?;
        let [image, sampler] = self.texture_and_sampler(0)?;
        let (coordinates, clamped) = (self.several::<3>(2, Type::F32)?, self.literal(5)? != 0);
        texture::level_of_detail(&mut self.b, image, sampler, &coordinates, clamped).map(Into::into)
    }

    /// The last member is the number of samples where there are several, and else of levels.
    pub(super) fn dimensions(&mut self) -> Result<Lifted> {
        let (bound, mut members) = (self.resource(0)?, [self.b.u32(0); 4]);
        match bound.shape {
            Shape::Raw => members[0] = buffer::length(&mut self.b, bound.value, None),
            Shape::Structured { stride } => {
                ensure!(stride != 0, "the buffer has no stride");
                members[0] = buffer::length(&mut self.b, bound.value, Some(stride));
            }
            Shape::Feedback(_) => bail!("the size of a feedback map is not that of its image"),
            _ => {
                let level = self.optional(1, Type::U32)?;
                members = texture::dimensions(&mut self.b, bound.value, level)?;
                if texture::image_type(&self.b, bound.value)?.multisampled {
                    members[3] = texture::sample_count(&mut self.b, bound.value)?;
                }
            }
        }
        Ok(self.members(&members))
    }

    pub(super) fn sample_position(&mut self, opcode: Opcode) -> Result<Lifted> {
        let (count, index) = if opcode == Opcode::RenderTargetGetSamplePosition {
            (self.io.rasterizer_samples(&mut self.b), self.word(0)?)
        } else {
            let image = self.resource(0)?.value;
            (texture::sample_count(&mut self.b, image)?, self.word(1)?)
        };
        let value = self.sample_positions.get(&mut self.b, count, index);
        Ok(Lifted::Texel(Texel { value, status: None }))
    }
}
