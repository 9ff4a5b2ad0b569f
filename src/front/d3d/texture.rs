//! Textures, typed buffers and typed UAVs.
//!
//! An `image` is a handle. A list of coordinates, offsets or gradients may be longer than the image
//! needs, but not shorter. Integer coordinates are `U32`.

use rspirv::spirv::{Dim, ImageOperands, StorageClass};
use smallvec::SmallVec;

use crate::error::{Result, bail, ensure};
use crate::front::common::arithmetic::truth_mask;
use crate::ir::{Builder, ImageAction, ImageArgs, ImageForm, ImageType, Op, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Buffer,
    Texture1D,
    Texture1DArray,
    Texture2D,
    Texture2DArray,
    Texture2DMs,
    Texture2DMsArray,
    Texture3D,
    TextureCube,
    TextureCubeArray,
}

impl Dimension {
    /// The type of an SRV, or of a UAV if `writable`.
    pub fn image(self, texel: Type, writable: bool) -> ImageType {
        use Dimension::*;
        let dim = match self {
            Buffer => Dim::DimBuffer,
            Texture1D | Texture1DArray => Dim::Dim1D,
            Texture2D | Texture2DArray | Texture2DMs | Texture2DMsArray => Dim::Dim2D,
            Texture3D => Dim::Dim3D,
            TextureCube | TextureCubeArray => Dim::DimCube,
        };
        ImageType {
            arrayed: matches!(
                self,
                Texture1DArray | Texture2DArray | Texture2DMsArray | TextureCubeArray
            ),
            multisampled: matches!(self, Texture2DMs | Texture2DMsArray),
            sampled: if writable { 2 } else { 1 },
            ..ImageType::new(texel, dim)
        }
    }
}

/// How a sample chooses its level, or that it gathers.
#[derive(Clone, Copy, Debug)]
pub enum Filter<'a> {
    Implicit,
    Bias(Value),
    Level(Value),
    Gradients(&'a [Value], &'a [Value]),
    /// Gathers this component. A comparison gathers the first.
    Gather(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    pub image: Value,
    pub sampler: Value,
    pub coordinates: &'a [Value],
    /// Signed texels; empty for none. Only a gather's need not be constants.
    pub offset: &'a [Value],
    pub filter: Filter<'a>,
    /// What a comparison compares with.
    pub reference: Option<Value>,
    /// The finest level that it may use.
    pub clamp: Option<Value>,
    pub feedback: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Texel {
    /// Four components, or one from a comparison that is no gather.
    pub value: Value,
    /// With feedback: all ones if every texel was mapped, and zero if not. So
    /// `CheckAccessFullyMapped` is a test against zero.
    pub status: Option<Value>,
}

pub fn image_type(b: &Builder, image: Value) -> Result<ImageType> {
    match b.types.as_image(b.ty(image)) {
        Some(ty) => Ok(ty),
        None => bail!("the resource is not a texture or a typed buffer"),
    }
}

/// The type of an image that a sampler can be used on.
fn filterable(b: &Builder, image: Value, sampler: Value) -> Result<ImageType> {
    let ty = image_type(b, image)?;
    let samples = !ty.is_storage() && !ty.multisampled && ty.dim != Dim::DimBuffer;
    ensure!(samples, "a buffer, a UAV or a multisampled texture cannot be sampled");
    ensure!(b.ty(sampler) == Type::SAMPLER, "the sampler is another kind of resource");
    Ok(ty)
}

/// The first `count` of `parts` as a vector of `ty`.
fn leading(b: &mut Builder, parts: &[Value], count: usize, ty: Type) -> Result<Value> {
    let fits = parts.get(..count).filter(|parts| parts.iter().all(|&part| b.ty(part) == ty));
    match fits {
        Some(parts) => Ok(b.vector(parts)),
        None => bail!("the resource needs {count} coordinates of one 32-bit type"),
    }
}

fn access(b: &mut Builder, form: ImageForm, fixed: &[Value], args: &ImageArgs) -> Texel {
    let result = b.image(form, fixed, args);
    if !form.sparse {
        return Texel { value: result, status: None };
    }
    let code = b.extract(result, 0);
    let mapped = b.op(Op::ImageSparseTexelsResident, Type::BOOL, [code]);
    Texel { status: Some(truth_mask(b, mapped)), value: b.extract(result, 1) }
}

pub fn sample(b: &mut Builder, sample: &Sample) -> Result<Texel> {
    let ty = filterable(b, sample.image, sample.sampler)?;
    let compares = ty.texel.is_float() && ty.dim != Dim::Dim3D;
    ensure!(sample.reference.is_none() || compares, "a 3D or integer texture cannot be compared");
    let coordinate = leading(b, sample.coordinates, ty.coordinates(), Type::F32)?;
    let (mut args, mut third, mut clamp) = (ImageArgs::default(), sample.reference, sample.clamp);
    let action = match sample.filter {
        Filter::Implicit => ImageAction::SampleImplicit,
        Filter::Bias(bias) => {
            args.add(ImageOperands::BIAS, &[bias]);
            ImageAction::SampleImplicit
        }
        Filter::Level(level) => {
            let level = clamp.take().map_or(level, |least| b.apply(Op::NMax, [level, least]));
            args.add(ImageOperands::LOD, &[level]);
            ImageAction::SampleExplicit
        }
        Filter::Gradients(x, y) => {
            let x = leading(b, x, ty.axes(), Type::F32)?;
            args.add(ImageOperands::GRAD, &[x, leading(b, y, ty.axes(), Type::F32)?]);
            ImageAction::SampleExplicit
        }
        Filter::Gather(component) => {
            ensure!(
                matches!(ty.dim, Dim::Dim2D | Dim::DimCube),
                "only 2D and cube textures gather"
            );
            (third, clamp) = (third.or_else(|| Some(b.u32(component & 3))), None);
            ImageAction::Gather
        }
    };
    if let Some(least) = clamp.filter(|&least| b.constant_bits(least) != Some(0)) {
        args.add(ImageOperands::MIN_LOD, &[least]);
    }
    if ty.dim != Dim::DimCube && !sample.offset.is_empty() {
        add_offset(b, &mut args, sample.offset, ty.axes(), action == ImageAction::Gather)?;
    }
    let sampled = b.sampled_image(sample.image, sample.sampler);
    let fixed: SmallVec<[Value; 3]> = [sampled, coordinate].into_iter().chain(third).collect();
    let (dref, sparse) = (sample.reference.is_some(), sample.feedback);
    Ok(access(b, ImageForm { dref, sparse, ..ImageForm::new(action) }, &fixed, &args))
}

/// A gather takes the low six bits of each offset.
fn add_offset(
    b: &mut Builder,
    args: &mut ImageArgs,
    offset: &[Value],
    axes: usize,
    gathers: bool,
) -> Result<()> {
    let Some(offset) = offset.get(..axes) else { bail!("the texture needs {axes} offsets") };
    let constants: Option<SmallVec<[u64; 3]>> =
        offset.iter().map(|&it| b.constant_bits(it)).collect();
    let Some(constants) = constants else {
        ensure!(gathers, "Vulkan takes an offset that is not a constant only in a gather");
        let (start, width) = (b.u32(0), b.u32(6));
        let parts = offset.iter().map(|&part| {
            let part = b.apply(Op::BitFieldSExtract, [part, start, width]);
            b.bitcast(part, Type::I32)
        });
        let parts: SmallVec<[Value; 3]> = parts.collect();
        args.add(ImageOperands::OFFSET, &[b.vector(&parts)]);
        return Ok(());
    };
    if constants.iter().any(|&bits| bits != 0) {
        let parts: SmallVec<[Value; 3]> =
            constants.iter().map(|&bits| b.i32((bits as i32) << 26 >> 26)).collect();
        let whole =
            if axes == 1 { parts[0] } else { b.constant_composite(Type::I32.vector(axes), &parts) };
        args.add(ImageOperands::CONST_OFFSET, &[whole]);
    }
    Ok(())
}

/// The level of detail that a sample would use: as it is clamped, and before.
pub fn level_of_detail(
    b: &mut Builder,
    image: Value,
    sampler: Value,
    coordinates: &[Value],
    clamped: bool,
) -> Result<Value> {
    let ty = filterable(b, image, sampler)?;
    let coordinate = leading(b, coordinates, ty.axes(), Type::F32)?;
    let sampled = b.sampled_image(image, sampler);
    let both = b.op(Op::ImageQueryLod, Type::F32.vector(2), [sampled, coordinate]);
    Ok(b.extract(both, u32::from(!clamped)))
}

/// One texel of an SRV or a UAV.
#[derive(Clone, Copy, Debug)]
pub struct Location<'a> {
    pub image: Value,
    pub coordinates: &'a [Value],
    /// Signed texels; empty for none.
    pub offset: &'a [Value],
    /// The sample of a multisampled texture, or the level of another SRV. It is 0 if absent.
    pub level_or_sample: Option<Value>,
}

impl<'a> Location<'a> {
    /// A texel of the first level or sample, without an offset.
    pub fn new(image: Value, coordinates: &'a [Value]) -> Self {
        Self { image, coordinates, offset: &[], level_or_sample: None }
    }

    /// The image's type, the coordinate and the operands that choose the level or sample.
    fn resolve(&self, b: &mut Builder) -> Result<(ImageType, Value, ImageArgs)> {
        let ty = image_type(b, self.image)?;
        ensure!(ty.dim != Dim::DimCube, "a cube texture cannot be loaded from");
        let mut parts = SmallVec::<[Value; 4]>::from_slice(self.coordinates);
        for (part, &offset) in parts.iter_mut().zip(self.offset).take(ty.axes()) {
            if b.constant_bits(offset) != Some(0) {
                ensure!(b.ty(*part) == Type::U32, "a texel's coordinates are 32-bit integers");
                *part = b.apply(Op::IAdd, [*part, offset]);
            }
        }
        let coordinate = leading(b, &parts, ty.coordinates(), Type::U32)?;
        let mut args = ImageArgs::default();
        if ty.multisampled || ty.has_levels() {
            let operand = if ty.multisampled { ImageOperands::SAMPLE } else { ImageOperands::LOD };
            args.add(operand, &[self.level_or_sample.unwrap_or_else(|| b.u32(0))]);
        }
        Ok((ty, coordinate, args))
    }

    pub fn load(&self, b: &mut Builder, feedback: bool) -> Result<Texel> {
        let (ty, coordinate, args) = self.resolve(b)?;
        let action = if ty.is_storage() { ImageAction::Read } else { ImageAction::Fetch };
        let form = ImageForm { sparse: feedback, ..ImageForm::new(action) };
        Ok(access(b, form, &[self.image, coordinate], &args))
    }

    /// `texel` has the image's component type.
    pub fn store(&self, b: &mut Builder, texel: [Value; 4]) -> Result<()> {
        let (ty, coordinate, args) = self.resolve(b)?;
        ensure!(ty.is_storage(), "only a UAV can be written");
        let texel = leading(b, &texel, 4, ty.texel)?;
        b.image(ImageForm::new(ImageAction::Write), &[self.image, coordinate, texel], &args);
        Ok(())
    }

    /// A pointer for an atomic.
    pub fn pointer(&self, b: &mut Builder) -> Result<Value> {
        let (ty, coordinate, args) = self.resolve(b)?;
        ensure!(ty.is_storage(), "only a UAV can be written");
        let sample = args.get(ImageOperands::SAMPLE).first().copied().unwrap_or_else(|| b.u32(0));
        let pointer = b.types.pointer(StorageClass::Image, ty.texel);
        Ok(b.op(Op::ImageTexelPointer, pointer, [self.image, coordinate, sample]))
    }
}

/// The width, the height, and the depth or layers as far as the image has them, then zeros, and
/// last the number of levels. A level that does not exist has the size zero, and an unbound image
/// has no levels. `level` counts only for an image that can have several.
pub fn dimensions(b: &mut Builder, image: Value, level: Option<Value>) -> Result<[Value; 4]> {
    let ty = image_type(b, image)?;
    let (size_type, zero) = (Type::U32.vector(ty.size_components()), b.u32(0));
    let mut result = [zero; 4];
    let mut exists = None;
    let size = if ty.has_levels() {
        result[3] = b.op(Op::ImageQueryLevels, Type::U32, [image]);
        let mut level = level.unwrap_or(zero);
        if b.constant_bits(level) != Some(0) {
            let found = b.test(Op::ULessThan, level, result[3]);
            (level, exists) = (b.select(found, level, zero), Some(found));
        }
        b.op(Op::ImageQuerySizeLod, size_type, [image, level])
    } else {
        b.op(Op::ImageQuerySize, size_type, [image])
    };
    for (axis, length) in (0..).zip(&mut result[..ty.size_components()]) {
        let found = b.extract(size, axis);
        *length = exists.map_or(found, |exists| b.select(exists, found, zero));
    }
    if !ty.has_levels() {
        let one = b.u32(1);
        result[3] = b.apply(Op::UMin, [result[0], one]);
    }
    Ok(result)
}

/// The samples of a multisampled texture, and 1 for any other that is bound.
pub fn sample_count(b: &mut Builder, image: Value) -> Result<Value> {
    if image_type(b, image)?.multisampled {
        return Ok(b.op(Op::ImageQuerySamples, Type::U32, [image]));
    }
    let ([width, ..], one) = (dimensions(b, image, None)?, b.u32(1));
    Ok(b.apply(Op::UMin, [width, one]))
}

/// The standard patterns in sixteenths of a pixel from its centre. That of N samples starts at N.
#[rustfmt::skip]
const SAMPLE_POSITIONS: [[i8; 2]; 32] = [
    [0, 0],
    [0, 0],
    [4, 4], [-4, -4],
    [-2, -6], [6, -2], [-6, 2], [2, 6],
    [1, -3], [-1, 3], [5, 1], [-3, -5], [-5, 5], [-7, -1], [3, 7], [7, -7],
    [1, 1], [-1, -3], [-3, 2], [4, -1], [-5, -2], [2, 5], [5, 3], [3, -5],
    [-2, 6], [0, -7], [-4, -6], [-6, 4], [-8, 0], [7, -4], [6, 7], [-7, -8],
];

/// The table of sample positions, declared on first use. A module needs one.
#[derive(Debug, Default)]
pub struct SamplePositions(Option<Value>);

impl SamplePositions {
    /// The position of sample `index` of `count`, as two floats; zeros if there is no such sample.
    pub fn get(&mut self, b: &mut Builder, count: Value, index: Value) -> Value {
        let table = *self.0.get_or_insert_with(|| Self::declare(b));
        let (zero, most) = (b.u32(0), b.u32(16));
        let known = [b.test(Op::ULessThan, index, count), b.test(Op::ULessThanEqual, count, most)];
        let known = b.apply(Op::LogicalAnd, known);
        let entry = b.apply(Op::IAdd, [count, index]);
        let entry = b.select(known, entry, zero);
        let entry = crate::front::common::memory::guarded_index(b, entry, 31);
        let pointer = b.chain(table, &[entry]);
        b.load(pointer)
    }

    fn declare(b: &mut Builder) -> Value {
        let pair = Type::F32.vector(2);
        let entries = SAMPLE_POSITIONS.map(|position| {
            let parts = position.map(|sixteenths| b.f32(f32::from(sixteenths) / 16.0));
            b.constant_composite(pair, &parts)
        });
        let ty = b.array_type(pair, entries.len() as u32);
        let initial = b.constant_composite(ty, &entries);
        let table = b.variable(StorageClass::Private, ty, Some(initial));
        b.name(table, "sample_positions");
        b.assume("samples are at Direct3D's standard positions".into());
        table
    }
}
