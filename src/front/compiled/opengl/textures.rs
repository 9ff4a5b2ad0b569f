//! Rectangle textures, which become 2D ones whose coordinates are divided by their size, and buffer
//! textures, which SPIR-V 1.6 no longer lets have a sampler.

use rspirv::spirv::{Capability, Dim, ImageOperands};

use super::rewrite_code;
use crate::error::Result;
use crate::ir::{
    Builder, ImageAction, ImageArgs, ImageForm, ImageType, Op, Operand, Type, TypeDef, Value,
    image_operand_range,
};

pub(super) fn lower(b: &mut Builder) -> Result<()> {
    rewrite_code(b, |b, value| {
        let image = b.args(value).next().and_then(|image| b.types.as_image(b.ty(image)));
        if is_buffer(b, b.ty(value)) && matches!(b[value].op, Op::Image | Op::SampledImage) {
            let image = b.arg(value, 0);
            b.rewrite(value, Op::CopyObject, &[image.into()]);
        }
        let Some(image) = image.filter(|image| image.dim == Dim::DimRect) else { return Ok(()) };
        match ImageForm::of(b[value].op) {
            Some(ImageForm {
                action: ImageAction::Fetch | ImageAction::Read | ImageAction::Write,
                ..
            }) => {}
            Some(form) => normalise(b, value, form, image),
            // A sampled 2D image has levels, so its size is that of one of them.
            None if b[value].op == Op::ImageQuerySize && !image.is_storage() => {
                let operands = [b.arg(value, 0), b.i32(0)].map(Operand::Value);
                b.rewrite(value, Op::ImageQuerySizeLod, &operands);
            }
            None => {}
        }
        Ok(())
    })?;
    retype(b);
    Ok(())
}

fn is_buffer(b: &Builder, ty: Type) -> bool {
    b.types.as_image(ty).is_some_and(|image| image.dim == Dim::DimBuffer)
}

fn normalise(b: &mut Builder, sample: Value, form: ImageForm, image: ImageType) {
    b.require(Capability::ImageQuery);
    let (sampled, level) = (b.arg(sample, 0), b.i32(0));
    let image = b.types.intern(TypeDef::Image(image));
    let image = b.op(Op::Image, image, [sampled]);
    let size = b.op(Op::ImageQuerySizeLod, Type::I32.vector(2), [image, level]);
    let size = b.op(Op::ConvertSToF, Type::F32.vector(2), [size]);
    let gradients = image_operand_range(ImageArgs::of(b, sample).mask, ImageOperands::GRAD);
    let gradients = gradients.into_iter().flatten().map(|at| form.mask_index() + 1 + at);
    for index in std::iter::once(1).chain(gradients) {
        let texels = b.arg(sample, index);
        // A depth reference or a projective divisor follows the coordinates, and stays as it is.
        let mut parts = vec![size];
        parts.resize(b.ty(texels).components() - 1, b.f32(1.0));
        let divisor = if parts.len() == 1 {
            size
        } else {
            b.op_n(Op::CompositeConstruct, b.ty(texels), &parts)
        };
        b.operands_mut(sample)[index] = b.apply(Op::FDiv, [texels, divisor]).into();
    }
}

/// Replaces each type that holds one of them. A type's parts come before it, except in pointers to
/// buffers, which hold no images.
fn retype(b: &mut Builder) {
    let mut new: Vec<Type> = (0..b.types.bound()).map(Type::new).collect();
    for index in 0..new.len() {
        let changed = |part: Type| Some(new[part.index()]).filter(|&new| new != part);
        let def = match b.types[Type::new(index)] {
            TypeDef::Image(image) if image.dim == Dim::DimRect => {
                TypeDef::Image(ImageType { dim: Dim::Dim2D, ..image })
            }
            TypeDef::SampledImage(image) if is_buffer(b, image) => b.types[image].clone(),
            TypeDef::SampledImage(image) if let Some(image) = changed(image) => {
                TypeDef::SampledImage(image)
            }
            TypeDef::Pointer(class, to) if let Some(to) = changed(to) => {
                TypeDef::Pointer(class, to)
            }
            TypeDef::Array { element, length, stride } if let Some(element) = changed(element) => {
                TypeDef::Array { element, length, stride }
            }
            _ => continue,
        };
        new[index] = b.types.intern(def);
    }
    for value in b.values() {
        b[value].ty = new[b.ty(value).index()];
    }
    for descriptor in &mut b.descriptors {
        descriptor.ty = new[descriptor.ty.index()];
    }
}
