//! Samples, fetches, gathers and queries.
//!
//! Each instruction reads its arguments from two runs of registers, which begin at A and at B.

use rspirv::spirv::{Dim, ImageFormat, ImageOperands};
use smallvec::SmallVec;

use super::Lifter;
use super::resources::Named;
use crate::error::{Result, ensure};
use crate::front::common::arithmetic::float_to_int;
use crate::front::maxwell::flow::last_writer;
use crate::front::maxwell::isa::{Field, Instruction, Opcode, PT, RZ};
use crate::ir::{
    Class, ImageAction, ImageArgs, ImageForm, ImageType, Op, Stage, Type, TypeDef, Value,
};
use crate::profile::ImageShape;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Implicit,
    Zero,
    Biased,
    Given,
    Gradients,
}

/// What an instruction does, apart from its shape.
#[derive(Clone, Copy)]
struct Mode {
    level: Level,
    compares: bool,
    /// How many registers hold offsets.
    offsets: u32,
}

/// The register of each argument. One that the mode lacks is never read.
#[derive(Default)]
struct Arguments {
    handle: u32,
    layer: u32,
    coordinates: [u32; 3],
    level: u32,
    offsets: u32,
    /// The depth to compare with, or the sample.
    last: u32,
    gradients: u32,
}

fn mode(instruction: Instruction) -> Mode {
    use Level::*;
    let (mut compares, mut offsets) =
        (instruction.is(Field::Compare), instruction.get(Field::Offsets));
    let level =
        match (instruction.opcode, instruction.get(Field::Lod), instruction.get(Field::Shape)) {
            (Opcode::Texs, _, target) => {
                compares = matches!(target, 4..7 | 9);
                match target {
                    3 | 5 | 13 => Given,
                    0 | 2 | 6 | 8 | 9 | 11 => Zero,
                    _ => Implicit,
                }
            }
            (Opcode::Tlds, _, target) => {
                offsets = u32::from(target == 4 || target == 12);
                if matches!(target, 1 | 5 | 12) { Given } else { Zero }
            }
            (Opcode::Tld, lod, _) => [Zero, Given][lod as usize],
            (Opcode::Txd, ..) => Gradients,
            (_, lod, _) => [Implicit, Zero, Biased, Given][lod as usize & 3],
        };
    Mode { level, compares, offsets }
}

pub fn compares(instruction: Instruction) -> bool {
    mode(instruction).compares
}

pub fn counts_samples(instruction: Instruction) -> bool {
    (instruction.opcode, instruction.get(Field::Mode), instruction.get(Field::Mask))
        == (Opcode::Txq, 2, 4)
}

/// TLD4S sets the bit that the other scalar forms clear.
pub fn gives_halves(instruction: Instruction) -> bool {
    instruction.has(Field::Half)
        && instruction.is(Field::Half) == (instruction.opcode == Opcode::Tld4s)
}

/// A fetch from a 1D texture that needs nothing of one is taken to be from a buffer.
pub fn texture_shape(instruction: Instruction) -> Option<ImageShape> {
    use Opcode::*;
    let target = instruction.get(Field::Shape);
    let code = match instruction.opcode {
        Tex | Tld | Tld4 | Txd | Tmml => target,
        Texs => [0, 2, 2, 2, 2, 2, 2, 3, 3, 3, 4, 4, 6, 6][target as usize],
        Tlds => [0, 0, 2, 2, 2, 2, 2, 4, 3, 2, 2, 2, 2][target as usize],
        Tld4s => 2,
        _ => return None,
    };
    let Mode { level, offsets, .. } = mode(instruction);
    let dim = match code {
        0 if matches!(instruction.opcode, Tld | Tlds) && level == Level::Zero && offsets == 0 => {
            Dim::DimBuffer
        }
        _ => [Dim::Dim1D, Dim::Dim2D, Dim::Dim3D, Dim::DimCube][code as usize / 2],
    };
    let multisampled =
        instruction.is(Field::Multisample) || (instruction.opcode, target) == (Tlds, 6);
    Some(ImageShape { dim, arrayed: code & 1 != 0, multisampled })
}

fn axes(shape: ImageShape) -> usize {
    ImageType::new(Type::F32, shape.dim).axes()
}

fn arguments(instruction: Instruction, shape: ImageShape, mode: Mode) -> Arguments {
    let (mut a, mut b) = (instruction.base(), instruction.get(Field::B));
    let take = |run: &mut u32, count: u32| std::mem::replace(run, *run + count);
    let (has_level, bindless) =
        (matches!(mode.level, Level::Biased | Level::Given), instruction.get(Field::Bindless));
    let (layers, mut found) = (u32::from(shape.arrayed), Arguments::default());
    if instruction.opcode == Opcode::Txd {
        found.handle = take(&mut a, bindless);
        found.coordinates[..axes(shape)].fill_with(|| take(&mut a, 1));
        return Arguments { layer: a, offsets: a, gradients: b, ..found };
    }
    // The scalar forms split their arguments evenly between the runs, except for a layer to fetch.
    let count = layers
        + axes(shape) as u32
        + u32::from(has_level)
        + mode.offsets
        + u32::from(mode.compares || shape.multisampled);
    let mut left_in_a = match instruction.opcode {
        Opcode::Tlds if shape.arrayed => 1,
        Opcode::Texs | Opcode::Tlds | Opcode::Tld4s => count.div_ceil(2),
        _ => layers + axes(shape) as u32,
    };
    found.handle = take(&mut b, bindless);
    let mut next = |count: u32| match left_in_a.checked_sub(count) {
        Some(left) => {
            left_in_a = left;
            take(&mut a, count)
        }
        None => take(&mut b, count),
    };
    found.layer = next(layers);
    found.coordinates[..axes(shape)].fill_with(|| next(1));
    Arguments { level: next(has_level.into()), offsets: next(mode.offsets), last: next(1), ..found }
}

impl Lifter<'_> {
    fn named(&mut self, register: u32) -> Named {
        match self.i.is(Field::Bindless) {
            true => Named::Bindless(self.read(register, Type::U32)),
            false => Named::Bound(self.i.get(Field::Handle)),
        }
    }

    fn texture_handle(&mut self, named: Named, mut shape: ImageShape) -> Result<Value> {
        let valid = !(shape.dim == Dim::Dim3D && shape.arrayed
            || shape.multisampled && shape.dim != Dim::Dim2D);
        ensure!(valid, "there are no textures of this shape");
        if shape.dim == Dim::DimBuffer {
            let given = self.given_type(named, Class::Combined).shape;
            if given.or(self.usage(named).shape).is_some_and(|known| known.dim == Dim::Dim1D) {
                shape.dim = Dim::Dim1D;
            } else if given.is_none() {
                let slot = self.slot_name(named, Class::Combined);
                self.assume(format!("{slot} is a buffer, not a 1D texture (--type {slot}=1d)"));
            }
        }
        let texel = self.texel_type(named, Class::Combined);
        Ok(self.image_handle(named, Class::Combined, shape, texel, ImageFormat::Unknown))
    }

    pub(super) fn image_of(&self, handle: Value) -> ImageType {
        self.b.types.as_image(self.b.ty(handle)).expect("the handle of an image")
    }

    fn without_sampler(&mut self, handle: Value) -> Value {
        let ty = TypeDef::Image(self.image_of(handle));
        let ty = self.b.types.intern(ty);
        if ty == self.b.ty(handle) { handle } else { self.b.op(Op::Image, ty, [handle]) }
    }

    /// The components of a vector that a mask names. A scalar stands for all four.
    pub(super) fn components(&mut self, vector: Value, mask: u32) -> SmallVec<[Value; 4]> {
        (0..4).filter(|bit| mask >> bit & 1 != 0).map(|bit| self.b.extract(vector, bit)).collect()
    }

    fn coordinates(
        &mut self,
        shape: ImageShape,
        from: &Arguments,
        ty: Type,
        layered: bool,
    ) -> Value {
        let registers = &from.coordinates[..axes(shape)];
        let mut parts: SmallVec<[Value; 4]> =
            registers.iter().map(|&at| self.read(at, ty)).collect();
        if shape.arrayed && layered {
            let layer = self.read(from.layer, Type::U32);
            let layer = self.field(layer, 0, 16, false);
            parts.push(if ty == Type::F32 {
                self.b.op(Op::ConvertUToF, ty, [layer])
            } else {
                layer
            });
        }
        self.b.vector(&parts)
    }

    /// Signed offsets from bit `first` of a register on.
    fn offset(&mut self, register: u32, count: usize, first: u32, gathers: bool) -> Value {
        let (packed, (stride, width)) =
            (self.read(register, Type::U32), if gathers { (8, 6) } else { (4, 4) });
        let parts = (0..count as u32).map(|axis| {
            let part = self.field(packed, first + stride * axis, width, true);
            self.b.bitcast(part, Type::I32)
        });
        let parts: SmallVec<[Value; 3]> = parts.collect();
        self.b.vector(&parts)
    }

    /// Adds the level of detail of a sample, and says which kind of sample that makes.
    fn sample_level(
        &mut self,
        level: Level,
        shape: ImageShape,
        from: &Arguments,
        args: &mut ImageArgs,
    ) -> ImageAction {
        let has_derivatives = self.shader.stage == Stage::Pixel;
        match level {
            Level::Implicit if has_derivatives => return ImageAction::SampleImplicit,
            Level::Biased if has_derivatives => {
                args.add(ImageOperands::BIAS, &[self.read(from.level, Type::F32)]);
                return ImageAction::SampleImplicit;
            }
            Level::Implicit | Level::Zero => args.add(ImageOperands::LOD, &[self.b.f32(0.0)]),
            Level::Biased | Level::Given => {
                args.add(ImageOperands::LOD, &[self.read(from.level, Type::F32)])
            }
            Level::Gradients => {
                let gradients = [0, 1].map(|direction| {
                    let registers = (from.gradients + direction..).step_by(2).take(axes(shape));
                    let parts: SmallVec<[Value; 3]> =
                        registers.map(|at| self.read(at, Type::F32)).collect();
                    self.b.vector(&parts)
                });
                args.add(ImageOperands::GRAD, &gradients);
            }
        }
        ImageAction::SampleExplicit
    }

    pub(super) fn texture(&mut self) -> Result<()> {
        ensure!(!self.i.is(Field::Clamp), "a clamp of the level of detail (.LC) is not supported");
        let (shape, mode) = (texture_shape(self.i).expect("a texture instruction"), mode(self.i));
        let (fetches, gathers) =
            (matches!(self.i.opcode, Opcode::Tld | Opcode::Tlds), self.i.has(Field::Source));
        let possible = match shape.dim {
            Dim::DimCube => !fetches && mode.offsets == 0,
            Dim::Dim3D => !gathers && !mode.compares,
            dim => dim == Dim::Dim2D || !gathers,
        };
        ensure!(possible, "this {} is not possible on a texture of its shape", self.i.mnemonic());
        let from = arguments(self.i, shape, mode);
        let named = self.named(from.handle);
        let mut image = self.texture_handle(named, shape)?;
        ensure!(
            !mode.compares || self.image_of(image).texel == Type::F32,
            "depths are compared only in float textures"
        );
        let mut args = ImageArgs::default();
        let action = if fetches {
            image = self.without_sampler(image);
            if shape.multisampled {
                args.add(ImageOperands::SAMPLE, &[self.read(from.last, Type::U32)]);
            } else if self.image_of(image).dim != Dim::DimBuffer {
                let level = if mode.level == Level::Given { from.level } else { RZ };
                args.add(ImageOperands::LOD, &[self.read(level, Type::U32)]);
            }
            ImageAction::Fetch
        } else if gathers {
            ImageAction::Gather
        } else {
            self.sample_level(mode.level, shape, &from, &mut args)
        };
        let coordinates =
            self.coordinates(shape, &from, if fetches { Type::U32 } else { Type::F32 }, true);
        let mut fixed = SmallVec::<[Value; 3]>::from_slice(&[image, coordinates]);
        if mode.compares {
            fixed.push(self.read(from.last, Type::F32));
        } else if gathers {
            fixed.push(self.b.u32(self.i.get(Field::Source)));
        }
        let form = ImageForm { dref: mode.compares, ..ImageForm::new(action) };
        if mode.offsets == 1 {
            let first = if mode.level == Level::Gradients { 16 } else { 0 };
            args.add(
                ImageOperands::OFFSET,
                &[self.offset(from.offsets, axes(shape), first, gathers)],
            );
        }
        let (texel, missing) = match mode.offsets {
            2 => self.gather_four(form, &fixed, from.offsets),
            _ => self.read_image(form, &fixed, &args),
        };
        self.set_predicate(self.i.fault_predicate(), missing);
        self.write_texel(texel, mode.compares && !gathers)
    }

    /// A texel, and whether it is not resident, if the instruction asks that.
    pub(super) fn read_image(
        &mut self,
        form: ImageForm,
        fixed: &[Value],
        args: &ImageArgs,
    ) -> (Value, Value) {
        if self.i.fault_predicate() == PT {
            return (self.b.image(form, fixed, args), self.b.bool(false));
        }
        let both = self.b.image(ImageForm { sparse: true, ..form }, fixed, args);
        let [code, texel] = [0, 1].map(|member| self.b.extract(both, member));
        let resident = self.b.op(Op::ImageSparseTexelsResident, Type::BOOL, [code]);
        (texel, self.not(resident))
    }

    /// With an offset for each texel, each is the last of a gather at that offset.
    fn gather_four(
        &mut self,
        form: ImageForm,
        fixed: &[Value],
        first_register: u32,
    ) -> (Value, Value) {
        let mut any_missing = self.b.bool(false);
        let texels = [0, 1, 2, 3].map(|texel| {
            let mut args = ImageArgs::default();
            args.add(
                ImageOperands::OFFSET,
                &[self.offset(first_register + texel / 2, 2, 16 * (texel % 2), true)],
            );
            let (gathered, missing) = self.read_image(form, fixed, &args);
            any_missing = self.or(any_missing, missing);
            self.b.extract(gathered, 3)
        });
        (self.b.vector(&texels), any_missing)
    }

    fn write_texel(&mut self, texel: Value, is_depth: bool) -> Result<()> {
        let mask = match self.i.opcode {
            Opcode::Texs | Opcode::Tlds => self.i.components(),
            _ => self.i.get_or(Field::Mask, 15),
        };
        let mut values = self.components(texel, mask);
        if is_depth && mask & 8 != 0 {
            *values.last_mut().expect("alpha is written") = self.b.f32(1.0);
        }
        if !self.i.has(Field::Dest2) {
            self.results(&values);
            return Ok(());
        }
        ensure!(mask != 0, "the mask of components is reserved");

        for (pair, field) in values.chunks(2).zip([Field::Dest, Field::Dest2]) {
            let first = self.i.get(field);
            if gives_halves(self.i) {
                ensure!(self.b.ty(texel).is_float(), "only floats are returned as halves");
                let high = pair.get(1).copied().unwrap_or_else(|| self.b.f32(0.0));
                let packed = self.pack_halves(pair[0], high);
                self.write(first, packed);
            } else {
                (first..).zip(pair).for_each(|(register, &value)| self.write(register, value));
            }
        }
        Ok(())
    }

    /// The level that is computed, then the one that is accessed, both with 8 bits of fraction.
    pub(super) fn query_level(&mut self) -> Result<()> {
        self.expect_stage(&[Stage::Pixel])?;
        ensure!(self.i.get(Field::Mask) < 4, "only the first two results of TMML are supported");
        let shape = texture_shape(self.i).expect("a texture instruction");
        let from = arguments(self.i, shape, mode(self.i));
        let named = self.named(from.handle);
        let (image, at) =
            (self.texture_handle(named, shape)?, self.coordinates(shape, &from, Type::F32, false));
        let levels = self.b.op(Op::ImageQueryLod, Type::F32.vector(2), [image, at]);
        let levels = [1, 0].map(|component| {
            let level = self.b.extract(levels, component);
            let scaled = self.op(Op::FMul, level, 256.0);
            let scaled = self.op(Op::NMax, scaled, f64::from(i16::MIN));
            float_to_int(&mut self.b, scaled, Type::U32, true)
        });
        let levels = self.b.vector(&levels);
        let values = self.components(levels, self.i.get(Field::Mask));
        self.results(&values);
        Ok(())
    }

    /// Whether the handle of a query is an image's. One in a register is told by the last load.
    fn queries_surface(&mut self, named: Named) -> bool {
        let layout = &self.shader.layout;
        let offset = match named {
            Named::Bound(_) if self.usage(named).shape.is_some() => {
                return self.usage(named).is_surface;
            }
            Named::Bound(handle) => Some(4 * handle),
            Named::Bindless(_) => {
                let load = last_writer(&self.shader.code, self.index, self.i.base());
                load.filter(|(_, load)| load.opcode == Opcode::Ldc)
                    .map(|(_, load)| load.offset() as u32)
            }
        };
        offset.is_some_and(|offset| layout.images.find(offset).is_some())
    }

    /// The image of a query, which does not say its shape.
    fn queried_image(&mut self, counts_samples: bool) -> Result<Value> {
        let named = self.named(self.i.base());
        let class = if self.queries_surface(named) { Class::Uav } else { Class::Combined };
        let usage = self.usage(named);
        let shape = usage.shape.or(self.given_type(named, class).shape).unwrap_or_else(|| {
            let (dim, multisampled, word) = match self.i.get(Field::Mask) & 4 {
                _ if counts_samples || usage.counts_samples => (Dim::Dim2D, true, "2d,ms"),
                4 if !counts_samples => (Dim::Dim3D, false, "3d"),
                _ => (Dim::Dim2D, false, "2d"),
            };
            let slot = self.slot_name(named, class);
            self.assume(format!(
                "{slot}, of which only the size is asked, is {word} (--type {slot}=SHAPE)"
            ));
            ImageShape { dim, arrayed: false, multisampled }
        });
        if class == Class::Combined {
            let texture = self.texture_handle(named, shape)?;
            return Ok(self.without_sampler(texture));
        }
        let image = self.surface_view(named, shape, usage.texel_bytes);
        if counts_samples && !self.image_of(image).multisampled {
            let slot = self.slot_name(named, class);
            self.assume(format!("{slot} has one sample (--type {slot}=2d,ms)"));
        }
        Ok(image)
    }

    pub(super) fn query_image(&mut self) -> Result<()> {
        let counts_samples = counts_samples(self.i);
        ensure!(
            counts_samples || self.i.get(Field::Mode) == 1,
            "only sizes and counts of samples can be queried"
        );
        let image = self.queried_image(counts_samples)?;
        let (shape, one) = (self.image_of(image), self.b.u32(1));
        if counts_samples {
            let samples = if shape.multisampled {
                self.b.op(Op::ImageQuerySamples, Type::U32, [image])
            } else {
                one
            };
            self.results(&[samples]);
            return Ok(());
        }
        let (count, mut found) = (shape.size_components(), [one; 4]);
        let sizes = if shape.is_storage() || shape.multisampled || shape.dim == Dim::DimBuffer {
            self.b.op(Op::ImageQuerySize, Type::U32.vector(count), [image])
        } else {
            let level = self.read(self.i.base() + self.i.get(Field::Bindless), Type::U32);
            found[3] = self.b.op(Op::ImageQueryLevels, Type::U32, [image]);
            self.b.op(Op::ImageQuerySizeLod, Type::U32.vector(count), [image, level])
        };
        (0..).zip(&mut found[..count]).for_each(|(axis, size)| *size = self.b.extract(sizes, axis));
        if shape.is_storage() && shape.multisampled {
            for (size, shift) in found.iter_mut().zip(self.sample_grid(image)) {
                *size = self.op(Op::ShiftLeftLogical, *size, shift);
            }
        }
        let found = self.b.vector(&found);
        let values = self.components(found, self.i.get(Field::Mask));
        self.results(&values);
        Ok(())
    }
}
