//! A stage's inputs and outputs, from the elements of its signatures.
//!
//! A lifter sets the vertex counts, [`add`](Io::add)s every element, loads and stores, and then
//! calls [`finish`](Io::finish). A variable is declared when it is first used.

mod stream_output;
mod system;
mod variables;

use rspirv::spirv::{BuiltIn, ExecutionModel, StorageClass};

use super::signature::{Element, MAX_ELEMENTS, NO_REGISTER, REGISTERS, STREAMS, SystemValue};
use crate::error::{Error, Result, ensure, error};
use crate::front::common::arithmetic::{is_nonzero, offset_index, truth_mask};
use crate::front::common::interface::Interface;
use crate::front::common::memory::guarded_index;
use crate::ir::{Block, Builder, Function, Op, Text, Type, Value, push_with};
use crate::profile::Profile;
use crate::spare::{self, SpareVec};
use system::{Form, Shape};

spare::items!(Entry);

/// Which signature an element belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum File {
    Input,
    Output,
    /// Patch constants, or a mesh shader's outputs for each primitive.
    Patch,
}

/// An element that was added to an [`Io`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(u32);

/// A row of an element.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Row {
    /// The vertex, control point or primitive, where there are several. Without it a hull shader
    /// means its own control point.
    pub vertex: Option<Value>,
    /// Counts from the element's first row, which is meant without it.
    pub index: Option<Value>,
}

/// Where a pixel shader evaluates an input.
#[derive(Clone, Copy, Debug)]
pub enum Evaluation {
    Centroid,
    Sample(Value),
    /// Two integers whose low four bits are signed sixteenths of a pixel.
    Snapped([Value; 2]),
}

struct Entry {
    file: File,
    element: Element,
    form: Form,
    variable: Option<Value>,
    /// The last load of an input's row, which serves its other columns in the same block.
    loaded: Option<(Block, Row, Value)>,
}

pub struct Io<'p> {
    pub interface: Interface,
    pub profile: &'p Profile,
    /// The control points of a patch, or the vertices of a geometry shader's primitive.
    pub input_vertices: u32,
    /// A hull shader's control points, or a mesh shader's vertices.
    pub output_vertices: u32,
    /// A mesh shader's primitives.
    pub output_primitives: u32,
    entries: SpareVec<Entry>,
    captures: Option<Vec<stream_output::Capture>>,
}

impl<'p> Io<'p> {
    pub fn new(model: ExecutionModel, profile: &'p Profile) -> Self {
        Self {
            interface: Interface::new(model, profile.api),
            profile,
            input_vertices: 0,
            output_vertices: 0,
            output_primitives: 0,
            entries: SpareVec::default(),
            captures: None,
        }
    }

    pub fn model(&self) -> ExecutionModel {
        self.interface.model
    }

    /// Checks an element and adds it. It declares nothing.
    #[inline(always)]
    pub fn add(&mut self, file: File, element: impl FnOnce() -> Element) -> Result<Slot> {
        let form = Form::Located;
        push_with(&mut self.entries, || Entry {
            file,
            element: element(),
            form,
            variable: None,
            loaded: None,
        });
        self.settle_last()
    }

    /// Finds the form of the last element, and checks its place.
    fn settle_last(&mut self) -> Result<Slot> {
        let slot = self.entries.len() - 1;
        let (earlier, Entry { file, element, .. }) = (&self.entries[..slot], &self.entries[slot]);
        let Element { semantic, register, rows, first_column, columns, stream, .. } = element;
        ensure!(slot < 3 * MAX_ELEMENTS, "the signatures have too many elements");
        let fits =
            |first: u32, count: u32, all: u32| count > 0 && count <= all.saturating_sub(first);
        let form = self.form(*file, element);
        let placed = *register != NO_REGISTER || form == Form::Located;
        ensure!(
            fits(if placed { *register } else { 0 }, *rows, REGISTERS)
                && fits(*first_column, *columns, 4)
                && *stream < if self.model() == ExecutionModel::Geometry { STREAMS } else { 1 },
            "the signature gives {semantic} no place within this stage's registers"
        );
        let overlaps = |other: &&Entry| {
            let that = &other.element;
            (other.file, other.form, that.stream) == (*file, Form::Located, *stream)
                && that.register < register + rows
                && *register < that.register + that.rows
                && that.mask() & element.mask() != 0
        };
        if form == Form::Located
            && let Some(other) = earlier.iter().find(overlaps)
        {
            let other = &other.element.semantic;
            crate::error::bail!("the signature puts {semantic} and {other} in the same place");
        }
        self.entries[slot].form = form;
        Ok(Slot(slot as u32))
    }

    /// The slot of a system value that needs no element, such as `SV_GroupID` or `SV_Depth`.
    pub fn system(&mut self, file: File, system: SystemValue) -> Result<Slot> {
        let columns = system::columns(system);
        let element = Element::new(Text::const_new(system.name()), Type::U32, NO_REGISTER, columns);
        let element = Element { system: Some(system), ..element };
        let form = self.form(file, &element);
        ensure!(form != Form::Located, "this stage has no {}", system.name());
        let same = |entry: &Entry| {
            (entry.file, entry.element.system, entry.form) == (file, Some(system), form)
        };
        match self.entries.iter().position(same) {
            Some(index) => Ok(Slot(index as u32)),
            None => self.add(file, || element),
        }
    }

    /// One component of an input system value that needs no element.
    pub fn load_system(
        &mut self,
        b: &mut Builder,
        system: SystemValue,
        column: u32,
    ) -> Result<Value> {
        let slot = self.system(File::Input, system)?;
        self.load(b, slot, Row::default(), column)
    }

    /// The slots of a file, in the order that they were added.
    pub fn slots(&self, file: File) -> impl Iterator<Item = Slot> {
        (0..self.entries.len() as u32).map(Slot).filter(move |&slot| self.entry(slot).file == file)
    }

    pub fn element(&self, slot: Slot) -> &Element {
        &self.entry(slot).element
    }

    /// Sets what a declaration in the code adds to the signature. It counts before the first use.
    pub fn describe(
        &mut self,
        b: &Builder,
        slot: Slot,
        mode: Option<super::signature::Interpolation>,
    ) {
        let element = &mut self.entries[slot.0 as usize].element;
        element.interpolation = mode.unwrap_or(element.interpolation);
        element.origin = element.origin.min(b.origin);
    }

    fn entry(&self, slot: Slot) -> &Entry {
        &self.entries[slot.0 as usize]
    }

    /// One component; `column` counts from the element's first. It has the element's type, or for a
    /// system value `F32` or `U32`, where true is all ones. A hull shader may load its outputs.
    pub fn load(&mut self, b: &mut Builder, slot: Slot, row: Row, column: u32) -> Result<Value> {
        self.check_column(slot, column)?;
        let mut values = [Value(0); 4];
        self.load_columns(b, slot, row, 1 << column, &mut values).map(|()| values[column as usize])
    }

    /// Loads each of the columns whose bits are set into its place in `values`.
    pub fn load_columns(
        &mut self,
        b: &mut Builder,
        slot: Slot,
        row: Row,
        columns: u8,
        values: &mut [Value],
    ) -> Result<()> {
        let Some(last) = columns.checked_ilog2() else { return Ok(()) };
        self.check_column(slot, last)?;
        let mut wanted = (0..).zip(values).filter(|(column, _)| columns >> column & 1 != 0);
        let shape = match self.entry(slot).form {
            Form::VertexId | Form::InstanceId => {
                wanted.for_each(|(_, value)| *value = self.draw_id(b, slot));
                return Ok(());
            }
            Form::BuiltIn(_, Shape::Array) => {
                return wanted.try_for_each(|(column, value)| {
                    self.array_pointer(b, slot, row, column).map(|pointer| *value = b.load(pointer))
                });
            }
            Form::Located => Shape::Vector,
            Form::BuiltIn(_, shape) => shape,
        };
        let whole = self.load_row(b, slot, row)?;
        self.check_component(slot, last, b.ty(whole))?;
        for (column, value) in wanted {
            *value = b.extract(whole, column);
            if shape != Shape::Vector {
                *value = adapted(b, *value, shape, column);
            }
        }
        Ok(())
    }

    /// The type of an element's rows, if they may be loaded and stored whole.
    #[inline]
    pub fn row_type(&self, slot: Slot) -> Option<Type> {
        let Entry { form, element, .. } = self.entry(slot);
        match form {
            _ if !self.profile.direct3d.stream_output.is_empty() => None,
            Form::Located => Some(element.ty.vector(element.columns as usize)),
            Form::BuiltIn(BuiltIn::Position, _) if element.columns == 4 => {
                Some(Type::F32.vector(4))
            }
            _ => None,
        }
    }

    /// A row as its variable has it.
    #[inline]
    pub fn load_row(&mut self, b: &mut Builder, slot: Slot, row: Row) -> Result<Value> {
        if let Some((block, loaded, whole)) = self.entry(slot).loaded
            && (block, loaded) == (b.block, row)
        {
            return Ok(whole);
        }
        let pointer = self.row_pointer(b, slot, row)?;
        let whole = b.load(pointer);
        if self.class(self.entry(slot).file) == StorageClass::Input {
            self.entries[slot.0 as usize].loaded = Some((b.block, row, whole));
        }
        Ok(whole)
    }

    /// Stores a value of the [`row_type`](Self::row_type).
    pub fn store_row(&mut self, b: &mut Builder, slot: Slot, row: Row, value: Value) -> Result<()> {
        self.check_output(slot)?;
        self.row_pointer(b, slot, row).map(|pointer| b.store(pointer, value))
    }

    /// Stores consecutive components from `column` on. They may have any type of the right width.
    pub fn store(
        &mut self,
        b: &mut Builder,
        slot: Slot,
        row: Row,
        column: u32,
        values: &[Value],
    ) -> Result<()> {
        self.check_output(slot)?;
        self.check_column(slot, column.saturating_add(values.len().saturating_sub(1) as u32))?;
        self.capture(b, slot, row, column, values)?;
        if let Form::BuiltIn(_, Shape::Array) = self.entry(slot).form {
            for (column, &value) in (column..).zip(values) {
                let pointer = self.array_pointer(b, slot, row, column)?;
                write(b, pointer, value)?;
            }
            return Ok(());
        }
        let pointer = self.row_pointer(b, slot, row)?;
        let ty = b.pointee(pointer).1;
        self.check_component(slot, column + values.len().saturating_sub(1) as u32, ty)?;
        store_components(b, pointer, column, values)
    }

    /// One component of a pixel shader's input, interpolated somewhere else than it is declared.
    pub fn evaluate(
        &mut self,
        b: &mut Builder,
        slot: Slot,
        row: Row,
        column: u32,
        at: Evaluation,
    ) -> Result<Value> {
        let Entry { file, form, element, .. } = self.entry(slot);
        let is_pixel_input = self.model() == ExecutionModel::Fragment && *file == File::Input;
        ensure!(is_pixel_input, "only a pixel shader's input can be evaluated");
        let mode = element.interpolation;
        let pointer = match (*form, element.system) {
            _ if mode.flat || mode.per_vertex || !element.ty.is_float() => {
                return self.load(b, slot, row, column);
            }
            (Form::Located, _) | (_, Some(SystemValue::Barycentrics)) => {
                self.row_pointer(b, slot, row)?
            }
            (_, Some(SystemValue::ClipDistance | SystemValue::CullDistance)) => {
                self.array_pointer(b, slot, row, column)?
            }
            _ => crate::error::bail!("{} cannot be evaluated", element.semantic),
        };
        self.check_column(slot, column)?;
        let ty = b.pointee(pointer).1;
        let whole = match at {
            Evaluation::Centroid => b.op(Op::InterpolateAtCentroid, ty, [pointer]),
            Evaluation::Sample(index) => b.op(Op::InterpolateAtSample, ty, [pointer, index]),
            Evaluation::Snapped(steps) => {
                let (start, width, step) = (b.u32(0), b.u32(4), b.f32(1.0 / 16.0));
                let offset = steps.map(|steps| {
                    let steps = b.apply(Op::BitFieldSExtract, [steps, start, width]);
                    let steps = b.op(Op::ConvertSToF, Type::F32, [steps]);
                    b.apply(Op::FMul, [steps, step])
                });
                let offset = b.vector(&offset);
                b.op(Op::InterpolateAtOffset, ty, [pointer, offset])
            }
        };
        Ok(b.extract(whole, column.min(ty.components() as u32 - 1)))
    }

    /// Whether an input makes the pixel shader run for each sample.
    pub fn runs_per_sample(&self) -> bool {
        self.slots(File::Input).any(|slot| self.forces_samples(slot))
    }

    fn forces_samples(&self, slot: Slot) -> bool {
        let element = self.element(slot);
        self.model() == ExecutionModel::Fragment
            && element.origin.row().is_some()
            && (element.interpolation.sample || element.system == Some(SystemValue::SampleIndex))
    }

    /// Adds the entry point. Outputs that the next stage may read are declared even if nothing
    /// writes them, and so are the inputs with an origin that force per-sample shading.
    pub fn finish(
        &mut self,
        b: &mut Builder,
        name: impl Into<Text>,
        function: Function,
    ) -> Result<()> {
        b.origin = b[function].origin;
        self.declare_captures(b)?;
        for mut slot in (0..self.entries.len() as u32).map(Slot) {
            let Entry { file, form, element, .. } = self.entry(slot);
            let located = *form == Form::Located;
            if *file == File::Input && self.forces_samples(slot) {
                if !located {
                    let origin = std::mem::replace(&mut b.origin, element.origin);
                    slot = self.system(File::Input, SystemValue::SampleIndex)?;
                    self.describe(b, slot, None);
                    b.origin = origin;
                }
            } else if !located
                || self.class(*file) == StorageClass::Input
                || self.model() == ExecutionModel::Fragment
            {
                continue;
            }
            let variable = self.variable(b, slot)?;
            self.interface.declare_always(variable);
        }
        self.interface.finish(b, name, function);
        Ok(())
    }

    #[inline]
    fn check_output(&self, slot: Slot) -> Result<()> {
        let Entry { file, element, .. } = self.entry(slot);
        ensure!(self.class(*file) == StorageClass::Output, "{} is an input", element.semantic);
        Ok(())
    }

    #[inline]
    fn check_column(&self, slot: Slot, column: u32) -> Result<()> {
        if column < self.element(slot).columns { Ok(()) } else { Err(self.lacks(slot, column)) }
    }

    /// Checks a column against the element's variable, whose rows have the type `ty`.
    #[inline]
    fn check_component(&self, slot: Slot, column: u32, ty: Type) -> Result<()> {
        if (column as usize) < ty.components() { Ok(()) } else { Err(self.lacks(slot, column)) }
    }

    #[cold]
    #[inline(never)]
    fn lacks(&self, slot: Slot, column: u32) -> Error {
        error!("{} has no component {column}", self.element(slot).semantic)
    }

    /// The index of the vertex, if the element has one for each.
    fn vertex(&mut self, b: &mut Builder, slot: Slot, row: Row) -> Result<Option<Value>> {
        let Some(count) = self.vertices(slot) else { return Ok(None) };
        Ok(Some(match row.vertex {
            Some(vertex) => guarded_index(b, vertex, count - 1),
            None if self.model() == ExecutionModel::TessellationControl => {
                self.load_system(b, SystemValue::OutputControlPointId, 0)?
            }
            None => b.u32(0),
        }))
    }

    #[inline]
    fn row_pointer(&mut self, b: &mut Builder, slot: Slot, row: Row) -> Result<Value> {
        let variable = self.variable(b, slot)?;
        match b.pointee(variable).1.scalar() {
            Some(_) => Ok(variable),
            None => self.pointer_into(b, variable, slot, row),
        }
    }

    /// A pointer to a row of a variable that has several, or one for each vertex.
    #[inline(never)]
    fn pointer_into(
        &mut self,
        b: &mut Builder,
        variable: Value,
        slot: Slot,
        row: Row,
    ) -> Result<Value> {
        let vertex = self.vertex(b, slot, row)?;
        let Entry { form, element, .. } = self.entry(slot);
        let index = (*form == Form::Located && element.rows > 1).then(|| {
            let index = offset_index(b, row.index, 0);
            guarded_index(b, index, element.rows - 1)
        });
        Ok(chain(b, variable, vertex, index))
    }

    /// A pointer into a built-in array of scalars, which several elements may share.
    fn array_pointer(
        &mut self,
        b: &mut Builder,
        slot: Slot,
        row: Row,
        column: u32,
    ) -> Result<Value> {
        let variable = self.variable(b, slot)?;
        let vertex = self.vertex(b, slot, row)?;
        let (start, _) = self.array_range(slot)?;
        let Element { rows, columns, .. } = *self.element(slot);
        let scaled = row.index.filter(|_| rows > 1).map(|index| {
            let index = guarded_index(b, index, rows - 1);
            super::buffer::scaled(b, index, columns)
        });
        let index = offset_index(b, scaled, start + column);
        Ok(chain(b, variable, vertex, Some(index)))
    }
}

/// A column of a built-in as Direct3D has it.
#[inline(never)]
fn adapted(b: &mut Builder, value: Value, shape: Shape, column: u32) -> Value {
    match shape {
        Shape::Truth => truth_mask(b, value),
        Shape::Bit => {
            let [one, zero] = [1, 0].map(|number| b.u32(number));
            b.select(value, one, zero)
        }
        Shape::FragCoord if column == 3 => {
            let one = b.f32(1.0);
            b.apply(Op::FDiv, [one, value])
        }
        _ => value,
    }
}

fn chain(b: &mut Builder, variable: Value, vertex: Option<Value>, index: Option<Value>) -> Value {
    match vertex.zip(index) {
        Some((vertex, index)) => b.chain(variable, &[vertex, index]),
        None => b.chain(variable, vertex.or(index).as_slice()),
    }
}

/// `value` as a scalar type of its width, or as a boolean.
#[inline(always)]
fn convert(b: &mut Builder, value: Value, ty: Type) -> Result<Value> {
    if b.ty(value) == ty { Ok(value) } else { convert_other(b, value, ty) }
}

fn convert_other(b: &mut Builder, value: Value, ty: Type) -> Result<Value> {
    if ty == Type::BOOL && b.ty(value).is_int() {
        return Ok(is_nonzero(b, value));
    }
    ensure!(b.ty(value).bits() == ty.bits(), "the value is not as wide as the output");
    Ok(b.bitcast(value, ty))
}

fn write(b: &mut Builder, pointer: Value, value: Value) -> Result<()> {
    let value = convert(b, value, b.pointee(pointer).1)?;
    b.store(pointer, value);
    Ok(())
}

/// Stores into a scalar or vector from component `first` on: at once if that is all of it.
fn store_components(b: &mut Builder, pointer: Value, first: u32, values: &[Value]) -> Result<()> {
    let ty = b.pointee(pointer).1;
    if values.len() == ty.components() {
        let mut parts = [pointer; 4];
        for (part, &value) in parts.iter_mut().zip(values) {
            *part = convert(b, value, ty.component())?;
        }
        let whole = b.vector(&parts[..values.len()]);
        b.store(pointer, whole);
        return Ok(());
    }
    for (component, &value) in (first..).zip(values) {
        let index = b.u32(component);
        let part = b.chain(pointer, &[index]);
        write(b, part, value)?;
    }
    Ok(())
}
