//! Signature elements and system values. A 16-bit element is a 32-bit variable.

use rspirv::spirv::{BuiltIn, Decoration};

use super::super::opcode::Opcode;
use super::super::program::Entry;
use super::{Lifted, Lifter};
use crate::error::{Result, bail};
use crate::front::d3d::io::{Evaluation, File, Row, Slot};
use crate::front::d3d::signature::SystemValue;
use crate::ir::{Flags, Op, Type, Value};

/// The system value that an operation reads without a signature element.
pub fn system_value(opcode: Opcode) -> Option<SystemValue> {
    Some(match opcode {
        Opcode::SampleIndex => SystemValue::SampleIndex,
        Opcode::Coverage => SystemValue::Coverage,
        Opcode::InnerCoverage => SystemValue::InnerCoverage,
        Opcode::ThreadId => SystemValue::DispatchThreadId,
        Opcode::GroupId => SystemValue::GroupId,
        Opcode::ThreadIdInGroup => SystemValue::GroupThreadId,
        Opcode::FlattenedThreadIdInGroup => SystemValue::GroupIndex,
        Opcode::GSInstanceID => SystemValue::GsInstanceId,
        Opcode::DomainLocation => SystemValue::DomainLocation,
        Opcode::OutputControlPointID => SystemValue::OutputControlPointId,
        Opcode::PrimitiveID => SystemValue::PrimitiveId,
        Opcode::ViewID => SystemValue::ViewId,
        Opcode::StartVertexLocation => SystemValue::StartVertexLocation,
        Opcode::StartInstanceLocation => SystemValue::StartInstanceLocation,
        _ => return None,
    })
}

impl Lifter<'_, '_> {
    pub(super) fn declare_signatures(&mut self, entry: &Entry) -> Result<()> {
        for declared in &self.program.elements[entry.elements.clone()] {
            let (mut element, slots) =
                (declared.element.clone(), &mut self.stage.slots[declared.file as usize]);
            let (origin, place) = (element.origin, self.source.place(declared.span));
            element.interpolation.per_vertex = declared.file == File::Input
                && self.survey.per_vertex.binary_search(&(slots.len() as u64)).is_ok();
            let slot = self.io.add(declared.file, || element);
            slots.push(slot.map_err(|error| error.in_row(origin).at(place))?);
        }
        Ok(())
    }

    /// The element, row and column that the first three arguments name.
    fn element(&mut self, file: File, vertex: Option<Value>) -> Result<(Slot, Row, u32)> {
        let id = self.literal(0)?;
        let Some(&slot) = self.stage.slots[file as usize].get(id as usize) else {
            bail!("the signature has no element {id}")
        };
        Ok((slot, Row { vertex, index: Some(self.word(1)?) }, self.literal(2)?))
    }

    pub(super) fn load_element(&mut self, opcode: Opcode) -> Result<Lifted> {
        let (file, vertex) = match opcode {
            Opcode::LoadPatchConstant => (File::Patch, None),
            Opcode::LoadOutputControlPoint => (File::Output, Some(self.word(3)?)),
            _ => (File::Input, self.optional(3, Type::U32)?),
        };
        let (slot, row, column) = self.element(file, vertex)?;
        let value = self.io.load(&mut self.b, slot, row, column)?;
        self.given(value)
    }

    /// A value as the type that the operation gives.
    fn given(&mut self, value: Value) -> Result<Lifted> {
        let ty = self.overload()?;
        self.convert(value, ty).map(Into::into)
    }

    pub(super) fn store_element(&mut self, opcode: Opcode) -> Result<Lifted> {
        let (file, vertex) = match opcode {
            Opcode::StoreOutput => (File::Output, None),
            Opcode::StorePatchConstant => (File::Patch, None),
            Opcode::StoreVertexOutput => (File::Output, Some(self.word(4)?)),
            _ => (File::Patch, Some(self.word(4)?)),
        };
        let ((slot, row, column), mut value) = (self.element(file, vertex)?, self.scalar(3)?);
        let element = self.io.element(slot);
        let is_factor =
            matches!(element.system, Some(SystemValue::TessFactor | SystemValue::InsideTessFactor));
        if self.b.ty(value).bits() != 32 {
            value = self.convert(value, element.ty)?;
        }
        if let Some(limit) =
            self.stage.max_tess_factor.filter(|_| is_factor && self.b.ty(value) == Type::F32)
        {
            // A NaN must stay one, since it culls the patch.
            let limit = self.b.f32(limit);
            let above = self.b.test(Op::FOrdGreaterThan, value, limit);
            value = self.b.select(above, limit, value);
        }
        self.io.store(&mut self.b, slot, row, column, &[value])?;
        Ok(Lifted::Nothing)
    }

    pub(super) fn evaluate(&mut self, opcode: Opcode) -> Result<Lifted> {
        let at = match opcode {
            Opcode::EvalSnapped => Evaluation::Snapped(self.several(3, Type::U32)?),
            Opcode::EvalSampleIndex => Evaluation::Sample(self.word(3)?),
            _ => Evaluation::Centroid,
        };
        let (slot, row, column) = self.element(File::Input, None)?;
        let value = self.io.evaluate(&mut self.b, slot, row, column, at)?;
        self.given(value)
    }

    pub(super) fn system_value(&mut self, system: SystemValue) -> Result<Lifted> {
        let column = if self.arguments.is_empty() { 0 } else { self.literal(0)? };
        let value = self.io.load_system(&mut self.b, system, column)?;
        self.given(value)
    }

    /// The value of an input that is no system value of a signature. One that `changes` while the
    /// shader runs is read anew each time.
    pub(super) fn built_in(
        &mut self,
        built_in: BuiltIn,
        ty: Type,
        name: &str,
        changes: bool,
    ) -> Value {
        let known = self.b.variables.len();
        let value = self.io.interface.input(&mut self.b, built_in, ty, name);
        if changes {
            self.b[value].flags = Flags::PINNED;
            if let Some(&declared) = self.b.variables.get(known) {
                self.b.decorate(declared, Decoration::Volatile, &[]);
            }
        }
        value
    }

    pub(super) fn stream(&mut self, opcode: Opcode) -> Result<Lifted> {
        let stream = self.literal(0)?;
        if opcode != Opcode::CutStream {
            self.io.emit_vertex(&mut self.b, stream)?;
        }
        if opcode != Opcode::EmitStream {
            self.io.end_primitive(&mut self.b, stream)?;
        }
        Ok(Lifted::Nothing)
    }
}
