//! Copies the samples of a multisampled image with a compute shader, since no command does.

use rspirv::spirv::{
    BuiltIn, Decoration, Dim, ExecutionMode, ExecutionModel, ImageOperands, StorageClass,
};

use super::images::{Direction, Image, texel_view};
use super::pipeline::Work;
use super::session::Session;
use super::sets::{Sets, Written};
use crate::error::Result;
use crate::exec::Inputs;
use crate::exec::image::{Numeric, Shape, TexelFormat};
use crate::front::common::interface::Interface;
use crate::ir::{
    Builder, ImageAction, ImageArgs, ImageForm, ImageType, Module, Op, Type, TypeDef, Value,
};
use crate::profile::{Api, Binding};
use crate::scan::VulkanType;

const IMAGE: Binding = Binding { set: 0, binding: 0 };
const BUFFER: Binding = Binding { set: 0, binding: 1 };

pub(super) fn record_copy(
    session: &mut Session,
    image: &Image,
    direction: Direction,
) -> Result<()> {
    use VulkanType::{StorageImage, StorageTexelBuffer};
    let shape = image.shape;
    let module = copier(shape, direction);
    let code = super::emit(&module)?;
    session.device.features.check(&code, false)?;
    let written = Written {
        image: image.view(session, types(shape)[0])?,
        texels: texel_view(session, image.staging, shape.format, StorageTexelBuffer)?
            .unwrap_or_default(),
        ..Written::default()
    };
    let sets = Sets::new(session, &[(IMAGE, StorageImage, 1), (BUFFER, StorageTexelBuffer, 1)])?;
    sets.write(session, (IMAGE, 0), StorageImage, written);
    sets.write(session, (BUFFER, 0), StorageTexelBuffer, written);
    let dispatch = [shape.size[0] * shape.samples, shape.size[1], shape.layers];
    let inputs = &Inputs { dispatch, ..Inputs::default() };
    Work { module: &module, code: &code, inputs, push: &[], group_size: [1; 3] }
        .record(session, &sets)
}

/// Of the image, and of the buffer.
fn types(shape: Shape) -> [ImageType; 2] {
    let texel = match TexelFormat::of(shape.format).numeric {
        Numeric::Uint => Type::U32,
        Numeric::Sint => Type::I32,
        _ => Type::F32,
    };
    let buffer =
        ImageType { sampled: 2, format: shape.format, ..ImageType::new(texel, Dim::DimBuffer) };
    [ImageType { dim: Dim::Dim2D, arrayed: true, multisampled: true, ..buffer }, buffer]
}

fn load_image(b: &mut Builder, ty: ImageType, at: Binding) -> Value {
    let ty = b.types.intern(TypeDef::Image(ty));
    let variable = b.variable(StorageClass::UniformConstant, ty, None);
    b.decorate(variable, Decoration::DescriptorSet, &[at.set]);
    b.decorate(variable, Decoration::Binding, &[at.binding]);
    b.load(variable)
}

/// Each invocation copies one sample. Along x, the samples of a texel follow each other.
fn copier(shape: Shape, direction: Direction) -> Module {
    let mut module = Module::default();
    let b = &mut Builder::new(&mut module);
    let main = b.declare_function(Type::VOID, true);
    b.begin_function(main);
    let mut interface = Interface::new(ExecutionModel::GLCompute, Api::Vulkan);
    interface.mode(b, ExecutionMode::LocalSize, &[1; 3]);
    let id = interface.input(b, BuiltIn::GlobalInvocationId, Type::U32.vector(3), "id");
    let [x, y, layer] = [0, 1, 2].map(|axis| b.extract(id, axis));
    let [samples, row, rows] =
        [shape.samples, shape.size[0] * shape.samples, shape.size[1]].map(|count| b.u32(count));
    let index = [(rows, y), (row, x)].into_iter().fold(layer, |outer, (count, inner)| {
        let start = b.apply(Op::IMul, [outer, count]);
        b.apply(Op::IAdd, [start, inner])
    });
    let [column, sample] = [Op::UDiv, Op::UMod].map(|op| b.apply(op, [x, samples]));
    let mut with_sample = ImageArgs::default();
    with_sample.add(ImageOperands::SAMPLE, &[sample]);
    let [image, buffer] = types(shape);
    let mut ends = [
        (load_image(b, buffer, BUFFER), index, ImageArgs::default()),
        (load_image(b, image, IMAGE), b.vector(&[column, y, layer]), with_sample),
    ];
    if direction == Direction::Download {
        ends.reverse();
    }
    let [from, to] = ends;
    let texel = b.image(ImageForm::new(ImageAction::Read), &[from.0, from.1], &from.2);
    b.image(ImageForm::new(ImageAction::Write), &[to.0, to.1, texel], &to.2);
    b.op(Op::Return, Type::VOID, []);
    interface.finish(b, "main", main);
    module
}
