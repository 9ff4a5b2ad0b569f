//! Which built-in a system value is in each stage.

use rspirv::spirv::{BuiltIn, ExecutionModel, StorageClass};

use super::{File, Io, Slot};
use crate::error::{Result, ensure};
use crate::front::common::interface::Base;
use crate::front::d3d::signature::{Element, SystemValue};
use crate::ir::{Builder, Type, Value};

/// The most clip or cull distances that a stage may have.
const MAX_DISTANCES: u32 = 8;

/// What an element becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// A variable at its register's location. So is a system value that a stage only passes on.
    Located,
    BuiltIn(BuiltIn, Shape),
    VertexId,
    InstanceId,
}

/// How a built-in differs from Direct3D's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// Not at all: a scalar or a vector.
    Vector,
    /// Its last component is 1/w, where Direct3D has w.
    FragCoord,
    /// An array of scalars.
    Array,
    /// A boolean, where Direct3D has all ones.
    Truth,
    /// A boolean, where Direct3D has 1.
    Bit,
}

pub(super) fn columns(system: SystemValue) -> u32 {
    use SystemValue::*;
    match system {
        Position => 4,
        DispatchThreadId | GroupId | GroupThreadId | DomainLocation | Barycentrics => 3,
        _ => 1,
    }
}

/// The type of a built-in, or of an element of its array.
pub(super) fn ty(system: SystemValue, shape: Shape) -> Type {
    use SystemValue::*;
    let scalar = match system {
        _ if matches!(shape, Shape::Truth | Shape::Bit) => Type::BOOL,
        Position | ClipDistance | CullDistance | TessFactor | InsideTessFactor | Depth
        | DepthGreaterEqual | DepthLessEqual | DomainLocation | Barycentrics => Type::F32,
        _ => Type::U32,
    };
    scalar.vector(columns(system) as usize)
}

impl Io<'_> {
    pub(super) fn class(&self, file: File) -> StorageClass {
        match (file, self.model()) {
            (File::Input, _) | (File::Patch, ExecutionModel::TessellationEvaluation) => {
                StorageClass::Input
            }
            _ => StorageClass::Output,
        }
    }

    pub(super) fn form(&self, file: File, element: &Element) -> Form {
        let Some(system) = element.system else { return Form::Located };
        let built_in = match (file, self.model(), system) {
            (File::Input, ExecutionModel::Vertex, SystemValue::VertexId) => return Form::VertexId,
            (File::Input, ExecutionModel::Vertex, SystemValue::InstanceId) => {
                return Form::InstanceId;
            }
            (File::Input, model, _) => input(model, system, element),
            (File::Output, ExecutionModel::Geometry, _)
                if element.stream != self.profile.direct3d.rasterized_stream =>
            {
                None
            }
            (File::Output, ExecutionModel::Vertex | ExecutionModel::TessellationEvaluation, _)
                if !self.profile.direct3d.feeds_rasterizer =>
            {
                per_vertex(system)
            }
            (File::Output, model, _) => output(model, system),
            (File::Patch, model, _) => patch(model, system),
        };
        built_in.map_or(Form::Located, |(built_in, shape)| Form::BuiltIn(built_in, shape))
    }

    pub(super) fn draw_id(&mut self, b: &mut Builder, slot: Slot) -> Value {
        match self.entry(slot).form {
            Form::VertexId => self.interface.vertex_id(b, Base::Excluded),
            _ => self.interface.instance_id(b),
        }
    }

    /// Where an element starts in its built-in array, and the length of the array.
    pub(super) fn array_range(&self, slot: Slot) -> Result<(u32, u32)> {
        let this = self.entry(slot);
        let size = |element: &Element| element.rows * element.columns;
        let index = this.element.semantic_index;
        let (start, length) = match this.element.system {
            Some(SystemValue::TessFactor) => (index, 4),
            Some(SystemValue::InsideTessFactor) => (index, 2),
            Some(SystemValue::Coverage) => (0, 1),
            _ => {
                let all =
                    self.entries.iter().filter(|it| (it.file, it.form) == (this.file, this.form));
                let all = all.map(|entry| &entry.element);
                let before = all.clone().filter(|element| element.semantic_index < index);
                (before.map(size).sum(), all.map(size).sum::<u32>().min(MAX_DISTANCES))
            }
        };
        let semantic = &this.element.semantic;
        let fits = size(&this.element) <= length.saturating_sub(start);
        ensure!(fits, "{semantic}{index} lies past the {length} values that there can be");
        Ok((start, length))
    }
}

/// What every vertex carries from one stage to the next.
fn per_vertex(system: SystemValue) -> Option<(BuiltIn, Shape)> {
    match system {
        SystemValue::Position => Some((BuiltIn::Position, Shape::Vector)),
        SystemValue::ClipDistance => Some((BuiltIn::ClipDistance, Shape::Array)),
        SystemValue::CullDistance => Some((BuiltIn::CullDistance, Shape::Array)),
        _ => None,
    }
}

fn input(
    model: ExecutionModel,
    system: SystemValue,
    element: &Element,
) -> Option<(BuiltIn, Shape)> {
    use ExecutionModel::{
        Fragment, GLCompute, Geometry, MeshEXT, TaskEXT, TessellationControl,
        TessellationEvaluation, Vertex,
    };
    use SystemValue::*;
    let built_in = match (model, system) {
        (Fragment, Position) => return Some((BuiltIn::FragCoord, Shape::FragCoord)),
        (Fragment, IsFrontFace) => return Some((BuiltIn::FrontFacing, Shape::Truth)),
        (Fragment, InnerCoverage) => return Some((BuiltIn::FullyCoveredEXT, Shape::Bit)),
        (Fragment, Coverage) => return Some((BuiltIn::SampleMask, Shape::Array)),
        (Fragment, SampleIndex) => BuiltIn::SampleId,
        (Fragment, RenderTargetArrayIndex) => BuiltIn::Layer,
        (Fragment, ViewportArrayIndex) => BuiltIn::ViewportIndex,
        (Fragment, ShadingRate) => BuiltIn::ShadingRateKHR,
        (Fragment, Barycentrics) if element.interpolation.no_perspective => {
            BuiltIn::BaryCoordNoPerspKHR
        }
        (Fragment, Barycentrics) => BuiltIn::BaryCoordKHR,
        (Fragment | Geometry | TessellationControl | TessellationEvaluation, PrimitiveId) => {
            BuiltIn::PrimitiveId
        }
        (TessellationControl, OutputControlPointId) | (Geometry, GsInstanceId) => {
            BuiltIn::InvocationId
        }
        (TessellationEvaluation, DomainLocation) => BuiltIn::TessCoord,
        (GLCompute | MeshEXT | TaskEXT, DispatchThreadId) => BuiltIn::GlobalInvocationId,
        (GLCompute | MeshEXT | TaskEXT, GroupId) => BuiltIn::WorkgroupId,
        (GLCompute | MeshEXT | TaskEXT, GroupThreadId) => BuiltIn::LocalInvocationId,
        (GLCompute | MeshEXT | TaskEXT, GroupIndex) => BuiltIn::LocalInvocationIndex,
        (Vertex, StartVertexLocation) => BuiltIn::BaseVertex,
        (Vertex, StartInstanceLocation) => BuiltIn::BaseInstance,
        (_, ViewId) if model != GLCompute => BuiltIn::ViewIndex,
        (Fragment | Geometry | TessellationControl | TessellationEvaluation, _) => {
            return per_vertex(system);
        }
        _ => return None,
    };
    Some((built_in, Shape::Vector))
}

fn output(model: ExecutionModel, system: SystemValue) -> Option<(BuiltIn, Shape)> {
    use ExecutionModel::{Fragment, Geometry, TessellationEvaluation, Vertex};
    use SystemValue::*;
    let built_in = match (model, system) {
        (Fragment, Coverage) => return Some((BuiltIn::SampleMask, Shape::Array)),
        (Fragment, Depth | DepthGreaterEqual | DepthLessEqual) => BuiltIn::FragDepth,
        (Fragment, StencilRef) => BuiltIn::FragStencilRefEXT,
        (Fragment, _) => return None,
        (Vertex | TessellationEvaluation | Geometry, RenderTargetArrayIndex) => BuiltIn::Layer,
        (Vertex | TessellationEvaluation | Geometry, ViewportArrayIndex) => BuiltIn::ViewportIndex,
        (Vertex | Geometry, ShadingRate) => BuiltIn::PrimitiveShadingRateKHR,
        (Geometry, PrimitiveId) => BuiltIn::PrimitiveId,
        _ => return per_vertex(system),
    };
    Some((built_in, Shape::Vector))
}

fn patch(model: ExecutionModel, system: SystemValue) -> Option<(BuiltIn, Shape)> {
    use ExecutionModel::{MeshEXT, TessellationControl, TessellationEvaluation};
    use SystemValue::*;
    Some(match (model, system) {
        (TessellationControl | TessellationEvaluation, TessFactor) => {
            (BuiltIn::TessLevelOuter, Shape::Array)
        }
        (TessellationControl | TessellationEvaluation, InsideTessFactor) => {
            (BuiltIn::TessLevelInner, Shape::Array)
        }
        (MeshEXT, CullPrimitive) => (BuiltIn::CullPrimitiveEXT, Shape::Truth),
        (MeshEXT, _) => return output(ExecutionModel::Geometry, system),
        _ => return None,
    })
}
