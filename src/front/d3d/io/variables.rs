//! Declares the variable of an element.

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, StorageClass};

use super::system::{self, Form, Shape};
use super::{Entry, File, Io, Slot};
use crate::error::{Result, bail};
use crate::front::d3d::signature::{Element, Interpolation, SystemValue};
use crate::ir::{Builder, Type, Value, numbered};

impl Io<'_> {
    /// The variable of an element, declared if this is its first use.
    #[inline]
    pub fn variable(&mut self, b: &mut Builder, slot: Slot) -> Result<Value> {
        self.entry(slot).variable.map_or_else(|| self.declare(b, slot), Ok)
    }

    #[inline(never)]
    fn declare(&mut self, b: &mut Builder, slot: Slot) -> Result<Value> {
        let Entry { form, element, .. } = self.entry(slot);
        let user = b.origin;
        b.origin = if element.origin.row().is_some() { element.origin } else { user };
        let variable = match (*form, element.system) {
            (Form::BuiltIn(built_in, shape), Some(system)) => {
                self.declare_built_in(b, slot, system, built_in, shape)
            }
            (Form::Located, _) => Ok(self.declare_located(b, slot)),
            _ => bail!("{} is computed, and has no variable", element.semantic),
        };
        b.origin = user;
        self.entries[slot.0 as usize].variable = variable.as_ref().ok().copied();
        variable
    }

    /// The length of the element's outer array, if it has a value for each vertex or primitive.
    pub(super) fn vertices(&self, slot: Slot) -> Option<u32> {
        use BuiltIn::{ClipDistance, CullDistance, Position};
        use ExecutionModel::{
            Fragment, Geometry, MeshEXT, TessellationControl, TessellationEvaluation,
        };
        let Entry { file, form, element, .. } = self.entry(slot);
        let varies = matches!(
            form,
            Form::Located | Form::BuiltIn(Position | ClipDistance | CullDistance, _)
        );
        let count = match (file, self.model()) {
            (File::Input, Geometry | TessellationControl | TessellationEvaluation) if varies => {
                self.input_vertices
            }
            (File::Input, Fragment)
                if *form == Form::Located && element.interpolation.per_vertex =>
            {
                3
            }
            (File::Output, TessellationControl | MeshEXT) => self.output_vertices,
            (File::Patch, MeshEXT) => self.output_primitives,
            _ => return None,
        };
        Some(count.max(1))
    }

    fn per_vertex_type(&self, b: &mut Builder, slot: Slot, ty: Type) -> Type {
        self.vertices(slot).map_or(ty, |count| b.array_type(ty, count))
    }

    fn declare_built_in(
        &mut self,
        b: &mut Builder,
        slot: Slot,
        system: SystemValue,
        built_in: BuiltIn,
        shape: Shape,
    ) -> Result<Value> {
        let mut ty = system::ty(system, shape);
        if shape == Shape::Array {
            ty = b.array_type(ty, self.array_range(slot)?.1);
        }
        let ty = self.per_vertex_type(b, slot, ty);
        let (class, known) = (self.class(self.entry(slot).file), b.variables.len());
        let variable = self.interface.built_in(b, class, built_in, ty, system.name());
        if b.variables.len() == known {
            return Ok(variable);
        }
        self.decorate_rate(b, slot, variable);
        use ExecutionMode::{DepthGreater, DepthLess, DepthReplacing, StencilRefReplacingEXT};
        let modes: &[_] = match system {
            SystemValue::Depth => &[DepthReplacing],
            SystemValue::DepthGreaterEqual => &[DepthReplacing, DepthGreater],
            SystemValue::DepthLessEqual => &[DepthReplacing, DepthLess],
            SystemValue::StencilRef => &[StencilRefReplacingEXT],
            _ => &[],
        };
        modes.iter().for_each(|&mode| self.interface.mode(b, mode, &[]));
        if matches!(built_in, BuiltIn::Layer | BuiltIn::ViewportIndex)
            && matches!(
                self.model(),
                ExecutionModel::Vertex | ExecutionModel::TessellationEvaluation
            )
        {
            b.assume("the rasterizer comes next (direct3d.feeds_rasterizer)".into());
        }
        if system == SystemValue::Barycentrics {
            let mode = Interpolation { no_perspective: false, ..self.element(slot).interpolation };
            decorate_interpolation(b, variable, mode);
        }
        Ok(variable)
    }

    fn declare_located(&mut self, b: &mut Builder, slot: Slot) -> Value {
        let Entry { file, element, .. } = self.entry(slot);
        let mut ty = element.ty.vector(element.columns as usize);
        if element.rows > 1 {
            ty = b.array_type(ty, element.rows);
        }
        let (ty, class) = (self.per_vertex_type(b, slot, ty), self.class(*file));
        let variable = b.variable(class, ty, None);
        match element.semantic_index {
            0 => b.name(variable, element.semantic.clone()),
            index => b.name(variable, numbered(&element.semantic, index)),
        }
        let is_pixel = self.model() == ExecutionModel::Fragment;
        let is_target = is_pixel && class == StorageClass::Output;
        if is_target && element.register == 1 && self.blends_two_sources(b) {
            b.decorate(variable, Decoration::Location, &[0]);
            b.decorate(variable, Decoration::Index, &[1]);
        } else {
            let location = self.first_location(*file, element.stream) + element.register;
            b.decorate(variable, Decoration::Location, &[location]);
        }
        if element.first_column != 0 {
            b.decorate(variable, Decoration::Component, &[element.first_column]);
        }
        if element.minimum_precision && element.ty.bits() == 32 {
            b.decorate(variable, Decoration::RelaxedPrecision, &[]);
        }
        if is_pixel && !is_target {
            let flat =
                element.interpolation.flat || !element.ty.is_float() || element.ty.bits() == 64;
            decorate_interpolation(b, variable, Interpolation { flat, ..element.interpolation });
        }
        self.decorate_rate(b, slot, variable);
        variable
    }

    fn blends_two_sources(&self, b: &mut Builder) -> bool {
        let dual = self.profile.direct3d.dual_source_blending;
        if self.slots(File::Output).all(|slot| !(2..8).contains(&self.element(slot).register)) {
            let role = if dual { "the second source of blending" } else { "a render target" };
            b.assume(format!("SV_Target1 is {role} (direct3d.dual_source_blending)"));
        }
        dual
    }

    /// Marks what belongs to a patch, a primitive or a stream.
    fn decorate_rate(&self, b: &mut Builder, slot: Slot, variable: Value) {
        let Entry { file, element, .. } = self.entry(slot);
        match (file, self.model()) {
            (File::Patch, ExecutionModel::MeshEXT) => {
                b.decorate(variable, Decoration::PerPrimitiveEXT, &[]);
            }
            (File::Patch, _) => b.decorate(variable, Decoration::Patch, &[]),
            _ if element.stream != 0 => b.decorate(variable, Decoration::Stream, &[element.stream]),
            _ => {}
        }
    }

    /// The registers that a signature, or one stream of it, spans.
    pub(super) fn registers(&self, file: File, stream: u32) -> u32 {
        let located = self.entries.iter().filter(|it| (it.file, it.form) == (file, Form::Located));
        let elements = located.map(|entry| &entry.element).filter(|it| it.stream == stream);
        elements.map(|Element { register, rows, .. }| register + rows).max().unwrap_or(0)
    }

    /// Direct3D numbers patch constants and each stream from 0, but locations are one range. Patch
    /// constants follow the control point, and the other streams follow the rasterized one.
    fn first_location(&self, file: File, stream: u32) -> u32 {
        let rasterized = self.profile.direct3d.rasterized_stream;
        match (file, self.model()) {
            (File::Patch, ExecutionModel::TessellationEvaluation) => self.registers(File::Input, 0),
            (File::Patch, _) => self.registers(File::Output, 0),
            (File::Output, ExecutionModel::Geometry) if stream != rasterized => {
                let earlier = (0..stream).filter(|&earlier| earlier != rasterized);
                earlier.chain([rasterized]).map(|stream| self.registers(file, stream)).sum()
            }
            _ => 0,
        }
    }
}

fn decorate_interpolation(b: &mut Builder, variable: Value, mode: Interpolation) {
    let smooth = !mode.flat && !mode.per_vertex;
    let decorations = [
        (mode.per_vertex, Decoration::PerVertexKHR),
        (mode.flat && !mode.per_vertex, Decoration::Flat),
        (smooth && mode.no_perspective, Decoration::NoPerspective),
        (smooth && mode.centroid, Decoration::Centroid),
        (mode.sample, Decoration::Sample),
    ];
    for (_, decoration) in decorations.into_iter().filter(|(applies, _)| *applies) {
        b.decorate(variable, decoration, &[]);
    }
}
