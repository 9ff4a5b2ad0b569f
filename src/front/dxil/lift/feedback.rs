//! Sampler feedback, which Vulkan lacks.
//!
//! Direct3D keeps the layout of a feedback map to itself. Here it is an `R32_UINT` storage image
//! with a texel for each mip region, in which bit N says that level N was wanted.

use super::super::opcode::Opcode;
use super::super::resource::Shape;
use super::{Lifted, Lifter};
use crate::error::{Result, ensure};
use crate::front::common::arithmetic::float_to_int;
use crate::front::common::memory::atomic;
use crate::front::d3d::texture::{self, Location};
use crate::ir::{Op, Type, Value};

impl Lifter<'_, '_> {
    pub(super) fn feedback(&mut self, opcode: Opcode) -> Result<Lifted> {
        let map = self.resource(0)?;
        ensure!(matches!(map.shape, Shape::Feedback(_)), "the resource is not a feedback map");
        self.b.assume(
            "a feedback map is an R32_UINT image with a texel for each mip region and a bit for each \
             level; coordinates wrap, and a sample marks only the region of its centre"
                .into(),
        );
        let level = self.wanted_level(opcode)?;
        let [u, v, layer] = self.several(3, Type::F32)?;
        let b = &mut self.b;
        let one = b.u32(1);
        let levels = [Op::Floor, Op::Ceil].map(|rounding| {
            let level = b.apply(rounding, [level]);
            let level = b.op(Op::ConvertFToU, Type::U32, [level]);
            b.apply(Op::ShiftLeftLogical, [one, level])
        });
        let levels = b.apply(Op::BitwiseOr, levels);

        let size = texture::dimensions(b, map.value, None)?;
        let mut coordinates = smallvec::SmallVec::<[Value; 3]>::new();
        let axes = texture::image_type(b, map.value)?.coordinates();
        for (axis, (coordinate, length)) in
            [u, v, layer].into_iter().zip(size).enumerate().take(axes)
        {
            let texel = if axis == 2 {
                b.apply(Op::RoundEven, [coordinate])
            } else {
                let factors =
                    [b.apply(Op::Fract, [coordinate]), b.op(Op::ConvertUToF, Type::F32, [length])];
                b.apply(Op::FMul, factors)
            };
            let bounded =
                [float_to_int(b, texel, Type::U32, false), b.apply(Op::ISub, [length, one])];
            coordinates.push(b.apply(Op::UMin, bounded));
        }
        let location = Location {
            image: map.value,
            coordinates: &coordinates,
            offset: &[],
            level_or_sample: None,
        };
        let pointer = location.pointer(b)?;
        atomic(b, Op::AtomicOr, pointer, &[levels]);
        Ok(Lifted::Nothing)
    }

    /// The level of detail that the sample would use, within the texture's levels.
    fn wanted_level(&mut self, opcode: Opcode) -> Result<Value> {
        let [image, sampler] = self.texture_and_sampler(1)?;
        let [width, height, _, levels] = texture::dimensions(&mut self.b, image, None)?;
        let (mut level, clamp) = match opcode {
            Opcode::WriteSamplerFeedbackLevel => (self.float(7)?, None),
            Opcode::WriteSamplerFeedbackGrad => {
                (self.level_of_gradients([width, height])?, self.optional(13, Type::F32)?)
            }
            _ => {
                self.need_quads(true)?;
                let (coordinates, plain) =
                    (self.several::<2>(3, Type::F32)?, opcode == Opcode::WriteSamplerFeedback);
                let level =
                    texture::level_of_detail(&mut self.b, image, sampler, &coordinates, plain)?;
                let bias = (!plain).then(|| self.float(7)).transpose()?;
                let level = bias.map_or(level, |bias| self.b.apply(Op::FAdd, [level, bias]));
                (level, self.optional(8 - usize::from(plain), Type::F32)?)
            }
        };
        let b = &mut self.b;
        if let Some(least) = clamp {
            level = b.apply(Op::NMax, [level, least]);
        }
        let [one, most] = [1, 32].map(|number| b.u32(number));
        let levels = b.apply(Op::UClamp, [levels, one, most]);
        let last = b.apply(Op::ISub, [levels, one]);
        let (first, last) = (b.f32(0.0), b.op(Op::ConvertUToF, Type::F32, [last]));
        Ok(b.apply(Op::NClamp, [level, first, last]))
    }

    /// The logarithm of the longer gradient, in texels.
    fn level_of_gradients(&mut self, size: [Value; 2]) -> Result<Value> {
        let gradients = [self.several::<2>(7, Type::F32)?, self.several(10, Type::F32)?];
        let b = &mut self.b;
        let size = size.map(|length| b.op(Op::ConvertUToF, Type::F32, [length]));
        let size = b.vector(&size);
        let lengths = gradients.map(|gradient| {
            let gradient = b.vector(&gradient);
            let texels = b.apply(Op::FMul, [gradient, size]);
            b.op(Op::Length, Type::F32, [texels])
        });
        let (longer, one) = (b.apply(Op::NMax, lengths), b.f32(1.0));
        let longer = b.apply(Op::NMax, [longer, one]);
        Ok(b.apply(Op::Log2, [longer]))
    }
}
