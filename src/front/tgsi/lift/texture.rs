//! The TEX and SAMPLE families of opcodes.

use rspirv::spirv::{Dim, ImageOperands};

use super::{Channels, Lifter, UNUSED};
use crate::error::{Result, ensure, error};
use crate::front::tgsi::names::{File, Target};
use crate::front::tgsi::opcode::{Form, Kind, Opcode};
use crate::front::tgsi::syntax::{IDENTITY, Instruction, Operand, channels, first_channels};
use crate::ir::{ImageAction, ImageArgs, ImageForm, ImageType, Op, Stage, Type, TypeDef, Value};

/// A texture instruction with its resources looked up.
struct Lookup<'a> {
    opcode: Opcode,
    target: Target,
    /// As the source has it: a rectangle is still one.
    image: ImageType,
    /// An image, or one with its sampler.
    handle: Value,
    sampler: Option<Value>,
    /// The coordinate, and then the other sources that are not resources.
    sources: smallvec::SmallVec<[&'a Operand; 4]>,
    offsets: &'a [Operand],
}

impl Lifter<'_> {
    pub(super) fn texture(
        &mut self,
        inst: &Instruction,
        mask: u8,
        operands: &[Operand],
    ) -> Result<Channels> {
        use Opcode::*;
        let (lookup, swizzle) = self.lookup(inst, operands)?;
        let texel = match inst.opcode {
            TXQ | SVIEWINFO => return self.dimensions(&lookup, mask),
            TXQS | SAMPLE_INFO => {
                let (image, zero) = (self.image_of(lookup.handle), self.b.u32(0));
                return Ok([self.sample_count(image), zero, zero, zero]);
            }
            TXF | TXF_LZ | SAMPLE_I | SAMPLE_I_MS => self.fetch_texel(&lookup)?,
            _ if lookup.image.multisampled || lookup.image.dim == Dim::DimBuffer => {
                return Err(error!(
                    "{} cannot filter a {} texture",
                    inst.opcode.name(),
                    lookup.target
                ));
            }
            LODQ | LOD => {
                let (coordinate, sampled) =
                    (self.coordinate(&lookup, lookup.image.axes())?.0, self.sampled(&lookup));
                self.b.op(Op::ImageQueryLod, Type::F32.vector(2), [sampled, coordinate])
            }
            TG4 | GATHER4 => self.gather(&lookup, &operands[2])?,
            _ => self.sample(&lookup)?,
        };
        Ok(self.spread(texel, mask, swizzle))
    }

    /// Also gives the swizzle that the view applies to the result.
    fn lookup<'o>(
        &mut self,
        inst: &Instruction,
        operands: &'o [Operand],
    ) -> Result<(Lookup<'o>, [u8; 4])> {
        let info = inst.opcode.info();
        let separate = info.form == Form::Sample;
        ensure!(
            separate == self.usage.separate_samplers,
            "TEX and SAMPLE opcodes cannot stand in one shader"
        );
        let (operands, offsets) = operands.split_at(info.sources.len());
        let of_kind = |resource| {
            operands
                .iter()
                .zip(info.sources)
                .filter(move |(_, kind)| (**kind == Kind::Resource) == resource)
                .map(|pair| pair.0)
        };
        let files: &[File] = if separate { &[File::View, File::Sampler] } else { &[File::Sampler] };
        let mut found = smallvec::SmallVec::<[_; 2]>::new();
        for (operand, &file) in of_kind(true).zip(files) {
            if operand.file != file {
                return Err(self.at(operand, error!("expected {file}, found {}", operand.file)));
            }
            let slot = self.slot(Some(inst), operand)?;
            found.push((operand, slot.shape.target, self.handle(slot, operand)?));
        }
        let (view, declared, handle) = found[0];
        let mismatch =
            || self.at(view, error!("the texture is used elsewhere with another target"));
        let declared = declared.ok_or_else(mismatch)?;
        let target = inst.target.filter(|_| !separate).unwrap_or(declared);
        let image = target.image(Type::F32);
        if Target::of(&image, declared.is_shadow()) != Some(declared) {
            return Err(mismatch());
        }
        let (sampler, sources) = (found.get(1).map(|sampler| sampler.2), of_kind(false).collect());
        let lookup =
            Lookup { opcode: inst.opcode, target, image, handle, sampler, sources, offsets };
        Ok((lookup, if separate { view.swizzle } else { IDENTITY }))
    }

    /// The channels of a vector. A scalar goes to each, and channels past the end are 0.
    pub(super) fn spread(&mut self, vector: Value, mask: u8, swizzle: [u8; 4]) -> Channels {
        let (mut values, count) = ([UNUSED; 4], self.b.ty(vector).components());
        for channel in channels(mask) {
            values[channel] = match swizzle[channel] {
                part if count == 1 || usize::from(part) < count => {
                    self.b.extract(vector, part.into())
                }
                _ => self.b.u32(0),
            };
        }
        values
    }

    fn image_of(&mut self, handle: Value) -> Value {
        match self.b.types[self.b.ty(handle)] {
            TypeDef::SampledImage(image) => self.b.op(Op::Image, image, [handle]),
            _ => handle,
        }
    }

    fn sampled(&mut self, lookup: &Lookup) -> Value {
        lookup.sampler.map_or(lookup.handle, |sampler| self.b.sampled_image(lookup.handle, sampler))
    }

    /// The type of an image as it is declared in the IR.
    fn declared_image(&self, image: Value) -> ImageType {
        self.b.types.as_image(self.b.ty(image)).expect("the handle of an image")
    }

    /// The size in the channels of `mask`, and 0 in those that it does not fill.
    pub(super) fn image_size(&mut self, image: Value, level: Option<Value>, mask: u8) -> Channels {
        let (ty, zero) = (self.declared_image(image), self.b.u32(0));
        let count = ty.size_components();
        let mut values = [zero; 4];
        if mask & first_channels(count) != 0 {
            let size = match ty.has_levels() {
                true => self.b.op(
                    Op::ImageQuerySizeLod,
                    Type::U32.vector(count),
                    [image, level.unwrap_or(zero)],
                ),
                false => self.b.op(Op::ImageQuerySize, Type::U32.vector(count), [image]),
            };
            for channel in channels(mask & first_channels(count)) {
                values[channel] = self.b.extract(size, channel as u32);
            }
        }
        values
    }

    pub(super) fn sample_count(&mut self, image: Value) -> Value {
        match self.declared_image(image).multisampled {
            true => self.b.op(Op::ImageQuerySamples, Type::U32, [image]),
            false => self.b.u32(1),
        }
    }

    fn dimensions(&mut self, lookup: &Lookup, mask: u8) -> Result<Channels> {
        let (image, levels) = (self.image_of(lookup.handle), lookup.image.has_levels());
        let level =
            levels.then(|| self.read_channel(lookup.sources[0], 0, Kind::Int)).transpose()?;
        let mut values = self.image_size(image, level, mask);
        if mask & 8 != 0 {
            values[3] = if levels {
                self.b.op(Op::ImageQueryLevels, Type::U32, [image])
            } else {
                self.b.u32(1)
            };
        }
        Ok(values)
    }

    fn fetch_texel(&mut self, lookup: &Lookup) -> Result<Value> {
        ensure!(lookup.image.dim != Dim::DimCube, "a texel cannot be fetched from a cube");
        let (count, address) = (lookup.image.coordinates(), lookup.sources[0]);
        let mut parts = self.read(address, first_channels(count), Kind::Int)?;
        if let Some(offset) = lookup.offsets.first() {
            let offset = self.read(offset, first_channels(lookup.image.axes()), Kind::Int)?;
            for axis in 0..lookup.image.axes() {
                parts[axis] = self.b.apply(Op::IAdd, [parts[axis], offset[axis]]);
            }
        }
        let (coordinate, image) = (self.b.vector(&parts[..count]), self.image_of(lookup.handle));
        let mut args = ImageArgs::default();
        if lookup.image.multisampled || self.declared_image(image).has_levels() {
            let last = match lookup.opcode {
                Opcode::SAMPLE_I_MS => self.read_channel(lookup.sources[1], 0, Kind::Int)?,
                _ if lookup.opcode == Opcode::TXF_LZ || lookup.image.dim == Dim::DimRect => {
                    self.b.u32(0)
                }
                _ => self.read_channel(address, 3, Kind::Int)?,
            };
            args.add(
                if lookup.image.multisampled { ImageOperands::SAMPLE } else { ImageOperands::LOD },
                &[last],
            );
        }
        Ok(self.b.image(ImageForm::new(ImageAction::Fetch), &[image, coordinate], &args))
    }

    /// The first `count` channels of a source, divided by the size of a rectangle that became 2D.
    fn normalized(&mut self, lookup: &Lookup, mut parts: Channels, count: usize) -> Value {
        if lookup.image.dim == Dim::DimRect && self.declared_image(lookup.handle).dim == Dim::Dim2D
        {
            let image = self.image_of(lookup.handle);
            let size = self.image_size(image, None, first_channels(2));
            for axis in 0..2 {
                let length = self.b.op(Op::ConvertUToF, Type::F32, [size[axis]]);
                parts[axis] = self.b.apply(Op::FDiv, [parts[axis], length]);
            }
        }
        self.b.vector(&parts[..count])
    }

    /// The coordinate, and the depth reference if the lookup compares.
    fn coordinate(&mut self, lookup: &Lookup, count: usize) -> Result<(Value, Option<Value>)> {
        use Opcode::*;
        let mut parts = self.read(lookup.sources[0], first_channels(count), Kind::Float)?;
        let place = match (lookup.opcode, lookup.target.reference_channel()) {
            (SAMPLE_C | SAMPLE_C_LZ, _) => Some((1, 0)),
            _ if lookup.sampler.is_some()
                || lookup.opcode == LODQ
                || !lookup.target.is_shadow() =>
            {
                None
            }
            (_, channel @ ..4) => Some((0, channel)),
            (TEX2 | TG4, _) => Some((1, 0)),
            (TXB2 | TXL2, _) => Some((1, 1)),
            _ => {
                return Err(error!(
                    "{} has no room for the reference of a {}",
                    lookup.opcode.name(),
                    lookup.target
                ));
            }
        };
        let mut reference = place
            .map(|(source, channel)| {
                self.read_channel(lookup.sources[source], channel, Kind::Float)
            })
            .transpose()?;
        ensure!(
            reference.is_none()
                || lookup.image.dim != Dim::Dim3D
                    && self.declared_image(lookup.handle).texel == Type::F32,
            "this texture has no depth to compare"
        );
        if lookup.opcode == TXP {
            let divisor = self.read_channel(lookup.sources[0], 3, Kind::Float)?;
            for part in parts[..lookup.image.axes()].iter_mut().chain(&mut reference) {
                *part = self.b.apply(Op::FDiv, [*part, divisor]);
            }
        }
        Ok((self.normalized(lookup, parts, count), reference))
    }

    fn sample(&mut self, lookup: &Lookup) -> Result<Value> {
        use Opcode::*;
        let (coordinate, reference) = self.coordinate(lookup, lookup.image.coordinates())?;
        let level = match lookup.opcode {
            TXB | TXL => Some(self.read_channel(lookup.sources[0], 3, Kind::Float)?),
            TXB2 | TXL2 | SAMPLE_B | SAMPLE_L => {
                Some(self.read_channel(lookup.sources[1], 0, Kind::Float)?)
            }
            _ => None,
        };
        // Only a fragment shader has the derivatives that choose a level; elsewhere they are 0.
        let implicit = self.program.stage == Stage::Pixel
            && matches!(
                lookup.opcode,
                TEX | TEX2 | TXP | TXB | TXB2 | SAMPLE | SAMPLE_B | SAMPLE_C
            );
        let mut args = ImageArgs::default();
        if matches!(lookup.opcode, TXD | SAMPLE_D) {
            let mut gradients = [UNUSED; 2];
            for (gradient, source) in gradients.iter_mut().zip(&lookup.sources[1..]) {
                let parts = self.read(source, first_channels(lookup.image.axes()), Kind::Float)?;
                *gradient = self.normalized(lookup, parts, lookup.image.axes());
            }
            args.add(ImageOperands::GRAD, &gradients);
        } else if !implicit {
            args.add(ImageOperands::LOD, &[level.unwrap_or_else(|| self.b.f32(0.0))]);
        } else if let Some(bias) = level {
            args.add(ImageOperands::BIAS, &[bias]);
        }
        if let Some(offset) = lookup.offsets.first() {
            let constant = self.constant_offset(lookup, offset)?;
            let constant = constant.ok_or_else(|| {
                self.at(offset, error!("only a gather takes an offset that is no immediate"))
            })?;
            args.add(ImageOperands::CONST_OFFSET, &[constant]);
        }
        let action =
            if implicit { ImageAction::SampleImplicit } else { ImageAction::SampleExplicit };
        let form = ImageForm { dref: reference.is_some(), ..ImageForm::new(action) };
        let fixed = [self.sampled(lookup), coordinate, reference.unwrap_or(UNUSED)];
        Ok(self.b.image(form, &fixed[..form.mask_index()], &args))
    }

    fn constant_offset(&mut self, lookup: &Lookup, offset: &Operand) -> Result<Option<Value>> {
        ensure!(lookup.image.dim != Dim::DimCube, "a cube takes no offset");
        let axes = lookup.image.axes();
        let part =
            |axis| Some(self.b.constant(Type::I32, self.program.constant(offset, axis)?.into()));
        let parts: Option<smallvec::SmallVec<[Value; 3]>> = (0..axes).map(part).collect();
        Ok(parts.map(|parts| {
            if axes == 1 {
                parts[0]
            } else {
                self.b.constant_composite(Type::I32.vector(axes), &parts)
            }
        }))
    }

    fn gather(&mut self, lookup: &Lookup, sampler: &Operand) -> Result<Value> {
        ensure!(
            matches!(lookup.image.dim, Dim::Dim2D | Dim::DimRect | Dim::DimCube),
            "a {} texture cannot be gathered",
            lookup.target
        );
        let (coordinate, reference) = self.coordinate(lookup, lookup.image.coordinates())?;
        let third = match (reference, lookup.sources.get(1)) {
            (Some(reference), _) => reference,
            // Some drivers have Mesa put the component into the sampler's swizzle.
            (None, Some(source)) if sampler.swizzle == IDENTITY && source.file != File::Null => {
                let component = self.program.constant(source, 0).filter(|&component| component < 4);
                self.b.u32(component.ok_or_else(|| {
                    self.at(source, error!("the component must be an immediate of 0 to 3"))
                })?)
            }
            _ => self.b.u32(sampler.swizzle[0].into()),
        };
        let form = ImageForm { dref: reference.is_some(), ..ImageForm::new(ImageAction::Gather) };
        let fixed = [self.sampled(lookup), coordinate, third];
        let mut gather = |offset: Option<&Operand>| {
            let mut args = ImageArgs::default();
            match offset.map(|offset| (offset, self.constant_offset(lookup, offset))) {
                Some((_, Ok(Some(constant)))) => args.add(ImageOperands::CONST_OFFSET, &[constant]),
                Some((offset, Ok(None))) => {
                    let offset = self.read_vector(offset, 2, Kind::Int)?;
                    args.add(ImageOperands::OFFSET, &[self.b.bitcast(offset, Type::I32.vector(2))]);
                }
                Some((_, Err(error))) => return Err(error),
                None => {}
            }
            Ok(self.b.image(form, &fixed, &args))
        };
        let [_, _, _, _] = lookup.offsets else { return gather(lookup.offsets.first()) };
        // With an offset for each texel, each is the corner (i0, j0) of a gather of its own.
        let gathers =
            lookup.offsets.iter().map(|offset| gather(Some(offset))).collect::<Result<Vec<_>>>()?;
        let corners: Vec<_> = gathers.into_iter().map(|texels| self.b.extract(texels, 3)).collect();
        Ok(self.b.vector(&corners))
    }
}
