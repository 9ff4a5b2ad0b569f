//! Inputs, outputs and system values. A variable is declared when its register is first used.

use compact_str::format_compact;
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, StorageClass};

use super::{Channels, Lifter, UNUSED};
use crate::error::{Result, bail, ensure, error};
use crate::front::common::arithmetic::truth_mask;
use crate::front::common::interface::Base;
use crate::front::tgsi::names::{
    BUILT_INS, BuiltInRow, File, Interpolation, Location, Property, Semantic,
};
use crate::front::tgsi::opcode::Kind;
use crate::front::tgsi::syntax::{Declaration, Operand, channels};
use crate::ir::{Op, Stage, Text, Type, Value};
use crate::profile::Api;

/// `gl_MaxPatchVertices`, which sizes the inputs of a tessellation stage.
const PATCH_VERTICES: u32 = 32;

#[derive(Default)]
pub struct Varyings {
    /// By file and register.
    known: [Vec<Option<Varying>>; 3],
    locations: Vec<(File, bool, u32, u8)>,
}

#[derive(Clone, Copy)]
enum Varying {
    /// The variable holds `width` channels from `first` on.
    Located {
        variable: Value,
        first: u8,
        width: u8,
        per_vertex: bool,
    },
    BuiltIn(&'static BuiltInRow, u32),
    /// A system value that is computed.
    Derived(Semantic),
}

/// The registers that an operand may mean: one, or with an `index` any up to `last`.
#[derive(Clone, Copy)]
pub struct Access {
    file: File,
    first: u32,
    last: u32,
    index: Option<Value>,
    vertex: Option<Value>,
}

/// One channel of one register.
enum Cell {
    Pointer(Value),
    Value(Value),
    Absent,
}

impl Lifter<'_> {
    pub(super) fn locate_varying(&mut self, operand: &Operand) -> Result<Access> {
        let (file, register) = (operand.file, operand.index.offset as u32);
        let vertex = operand.dimension.map(|vertex| self.index(vertex, 0)).transpose()?;
        if operand.index.indirect.is_none() {
            self.declaration(operand, register)?;
            return Ok(Access { file, first: register, last: register, index: None, vertex });
        }
        let (first, last) = match operand.array {
            0 => (
                *self.declaration(operand, register)?.registers.start(),
                self.declared.count(file) - 1,
            ),
            _ => self.declared_array(operand)?.registers.clone().into_inner(),
        };
        Ok(Access { file, first, last, index: Some(self.index(operand.index, 0)?), vertex })
    }

    pub(super) fn read_varying(
        &mut self,
        access: Access,
        component: usize,
        ty: Type,
    ) -> Result<Value> {
        self.select_varying(access, component, ty, |lifter, pointer| lifter.b.load(pointer))
    }

    /// Each register is a variable of its own, so an indirect read is a chain of selections.
    fn select_varying(
        &mut self,
        access: Access,
        component: usize,
        ty: Type,
        load: impl Fn(&mut Self, Value) -> Value,
    ) -> Result<Value> {
        let mut result = UNUSED;
        for register in access.first..=access.last {
            let value = match self.cell(access, register, component)? {
                Cell::Pointer(pointer) => load(self, pointer),
                Cell::Value(value) => value,
                Cell::Absent if component < 3 => self.b.constant(ty, 0),
                Cell::Absent if access.file == File::SystemValue => self.b.u32(1),
                Cell::Absent => self.b.f32(1.0),
            };
            let value = self.b.bitcast(value, ty);
            result = match access.index.filter(|_| result != UNUSED) {
                Some(index) => {
                    let chosen = self.is_register(index, register);
                    self.b.select(chosen, value, result)
                }
                None => value,
            };
        }
        Ok(result)
    }

    pub(super) fn write_varying(
        &mut self,
        access: Access,
        channel: usize,
        value: Value,
    ) -> Result<()> {
        for register in access.first..=access.last {
            match (self.cell(access, register, channel)?, access.index) {
                (Cell::Pointer(pointer), None) => self.b.write(pointer, value),
                (Cell::Pointer(pointer), Some(index)) => {
                    let chosen = self.is_register(index, register);
                    self.b.when(chosen, |b| b.write(pointer, value));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn is_register(&mut self, index: Value, register: u32) -> Value {
        let register = self.b.u32(register);
        self.b.test(Op::IEqual, index, register)
    }

    pub(super) fn interpolate(
        &mut self,
        op: Op,
        mask: u8,
        sources: &[Operand],
    ) -> Result<Channels> {
        let input = &sources[0];
        if input.file != File::Input {
            return Err(self.at(input, error!("only an input can be interpolated")));
        }
        let place = match op {
            Op::InterpolateAtSample => Some(self.read_channel(&sources[1], 0, Kind::Int)?),
            Op::InterpolateAtOffset => Some(self.read_vector(&sources[1], 2, Kind::Float)?),
            _ => None,
        };
        let interpolate = |lifter: &mut Self, pointer| match (lifter.b.pointer_type(pointer), place)
        {
            (Some((_, Type::F32)), Some(place)) => lifter.b.op(op, Type::F32, [pointer, place]),
            (Some((_, Type::F32)), None) => lifter.b.op(op, Type::F32, [pointer]),
            _ => lifter.b.load(pointer),
        };
        let (access, mut values) = (self.locate_varying(input)?, [UNUSED; 4]);
        for channel in channels(mask) {
            let value =
                self.select_varying(access, input.swizzle[channel].into(), Type::F32, interpolate)?;
            values[channel] = self.modified(input, value);
        }
        Ok(values)
    }

    fn cell(&mut self, access: Access, register: u32, channel: usize) -> Result<Cell> {
        let Access { file, vertex, .. } = access;
        let Some(declaration) = self.declared.get(file, register) else { return Ok(Cell::Absent) };
        let known = &mut self.varyings.known[file as usize];
        known.resize(self.declared.count(file) as usize, None);
        let varying = match known[register as usize] {
            Some(varying) => varying,
            None => {
                let declare = |lifter: &mut Self| lifter.declare_varying(declaration, register);
                let varying = self.on_behalf_of(declaration.origin, declare);
                let varying = varying.map_err(|error| error.in_row(declaration.origin))?;
                *self.varyings.known[file as usize][register as usize].insert(varying)
            }
        };
        match varying {
            Varying::Located { variable, first, width, per_vertex } => {
                let Some(part) = part(channel, first, width.into()) else {
                    return Ok(Cell::Absent);
                };
                self.pointer(variable, per_vertex, vertex, (width > 1).then_some(part))
                    .map(Cell::Pointer)
            }
            Varying::BuiltIn(row, index) => {
                self.built_in_cell(declaration, row, index, vertex, channel)
            }
            Varying::Derived(semantic) => Ok(self.derived(semantic, channel)),
        }
    }

    fn pointer(
        &mut self,
        variable: Value,
        per_vertex: bool,
        vertex: Option<Value>,
        part: Option<u32>,
    ) -> Result<Value> {
        ensure!(!per_vertex || vertex.is_some(), "an attribute of a vertex needs two indexes");
        let part = part.map(|part| self.b.u32(part));
        let indexes: smallvec::SmallVec<[Value; 2]> =
            vertex.filter(|_| per_vertex).into_iter().chain(part).collect();
        Ok(self.b.chain(variable, &indexes))
    }

    /// How many vertices a register has, if it has several.
    fn vertices(&self, file: File, semantic: Semantic) -> Option<u32> {
        let count = match (self.program.stage, file) {
            (Stage::Hull | Stage::Domain, File::Input) => PATCH_VERTICES,
            (Stage::Hull, File::Output) => self.program.property(Property::VerticesOut),
            (Stage::Geometry, File::Input) => match self.program.property(Property::InputPrimitive)
            {
                0 => 1,
                1 => 2,
                4 => 3,
                10 => 4,
                _ => 6,
            },
            _ => return None,
        };
        semantic.is_per_vertex().then_some(count)
    }

    fn declare_varying(&mut self, declaration: &Declaration, register: u32) -> Result<Varying> {
        let (file, stage) = (declaration.file, self.program.stage);
        let attribute = (stage, file) == (Stage::Vertex, File::Input);
        let (semantic, index) = match declaration.semantic {
            _ if attribute => (Semantic::Generic, register),
            Some((semantic, index)) => (semantic, index + register - declaration.registers.start()),
            None => bail!("{file}[{register}] has no semantic"),
        };
        let fits = |row: &&BuiltInRow| {
            row.semantic == semantic
                && (row.file == File::Output) == (file == File::Output)
                && row.stages.contains(&stage)
        };
        let target = (stage, file) == (Stage::Pixel, File::Output);
        let location = match (semantic, stage) {
            (
                Semantic::VertexId | Semantic::VertexIdNoBase | Semantic::InstanceId,
                Stage::Vertex,
            )
            | (Semantic::BlockSize, Stage::Compute)
                if file != File::Output =>
            {
                return Ok(Varying::Derived(semantic));
            }
            _ if let Some(row) = BUILT_INS.iter().find(fits) => {
                return Ok(Varying::BuiltIn(row, index));
            }
            _ if file == File::SystemValue || stage == Stage::Compute => None,
            _ if target => (semantic == Semantic::Color).then_some(index),
            (Semantic::Generic, _) | (Semantic::Patch, Stage::Hull | Stage::Domain) => Some(index),
            _ => semantic.legacy_location(index).inspect(|location| {
                self.b.assume(format!(
                    "{semantic}[{index}], which has no location, is at {location}"
                ));
            }),
        };
        let location = location
            .ok_or_else(|| error!("{semantic} has no translation as {file} of this stage"))?;
        let mut scalar = Type::F32;
        if attribute || target {
            scalar = self.usage.ty(file, register).unwrap_or(scalar);
        }
        if scalar != Type::F32 {
            let sign = if scalar == Type::I32 { "signed" } else { "unsigned" };
            self.b.assume(format!("{file}[{register}] holds {sign} integers, going by its uses"));
        }
        let name = if attribute {
            format_compact!("IN[{register}]")
        } else {
            semantic.variable_name(index)
        };
        self.located(declaration, semantic, location, scalar, name)
    }

    fn located(
        &mut self,
        declaration: &Declaration,
        semantic: Semantic,
        location: u32,
        scalar: Type,
        name: Text,
    ) -> Result<Varying> {
        let Declaration { file, mask, .. } = *declaration;
        // The next stage expects a variable to start at x, so only a shared location is split.
        let shares = |(_, other): (u32, &Declaration)| {
            other.origin != declaration.origin
                && other.semantic.is_some()
                && other.semantic == declaration.semantic
        };
        let first =
            if self.declared.registers(file).any(shares) { mask.trailing_zeros() as u8 } else { 0 };
        let width = mask.ilog2() as u8 + 1 - first;
        let (patch, span) = (semantic == Semantic::Patch, ((1 << width) - 1) << first);
        let clashes = |&(f, p, l, taken): &(File, bool, u32, u8)| {
            (f, p, l) == (file, patch, location) && taken & span != 0
        };
        ensure!(
            !self.varyings.locations.iter().any(clashes),
            "two of {file} have location {location}"
        );
        self.varyings.locations.push((file, patch, location, span));

        let vertices = self.vertices(file, semantic);
        let ty = scalar.vector(width.into());
        let ty = vertices.map_or(ty, |count| self.b.array_type(ty, count));
        let variable = self.b.variable(class(file), ty, None);
        self.b.name(variable, name);
        self.b.decorate(variable, Decoration::Location, &[location]);
        if first != 0 {
            self.b.decorate(variable, Decoration::Component, &[first.into()]);
        }
        if patch {
            self.b.decorate(variable, Decoration::Patch, &[]);
        }
        self.qualify(declaration, variable);
        Ok(Varying::Located { variable, first, width, per_vertex: vertices.is_some() })
    }

    fn qualify(&mut self, declaration: &Declaration, variable: Value) {
        let interpolated = (self.program.stage, declaration.file) == (Stage::Pixel, File::Input);
        let decorations = [
            (
                interpolated && declaration.interpolation == Some(Interpolation::Constant),
                Decoration::Flat,
            ),
            (
                interpolated && declaration.interpolation == Some(Interpolation::Linear),
                Decoration::NoPerspective,
            ),
            (interpolated && declaration.location == Location::Centroid, Decoration::Centroid),
            (interpolated && declaration.location == Location::Sample, Decoration::Sample),
            (declaration.invariant && declaration.file == File::Output, Decoration::Invariant),
        ];
        for (_, decoration) in decorations.into_iter().filter(|row| row.0) {
            self.b.decorate(variable, decoration, &[]);
        }
        if declaration.stream != 0 && self.program.stage == Stage::Geometry {
            self.b.decorate(variable, Decoration::Stream, &[declaration.stream]);
        }
    }

    fn built_in_cell(
        &mut self,
        declaration: &Declaration,
        row: &'static BuiltInRow,
        index: u32,
        vertex: Option<Value>,
        channel: usize,
    ) -> Result<Cell> {
        let file = declaration.file;
        let (row, length, part) = match row.built_in {
            BuiltIn::ClipDistance | BuiltIn::CullDistance => {
                self.distance(row, file, index * 4 + channel as u32)
            }
            _ => (
                row,
                row.length,
                part(channel, row.channel, row.ty.components().max(row.length as usize)),
            ),
        };
        let Some(part) = part else { return Ok(Cell::Absent) };
        let vertices = self.vertices(file, row.semantic);
        let lengths = Some(length).filter(|&length| length != 0).into_iter().chain(vertices);
        let ty = lengths.fold(row.ty, |ty, length| self.b.array_type(ty, length));
        let variable =
            self.on_behalf_of(declaration.origin, |lifter| lifter.built_in(declaration, row, ty));
        let composite = length != 0 || !row.ty.is_scalar();
        let pointer =
            self.pointer(variable, vertices.is_some(), vertex, composite.then_some(part))?;
        let whole_pixels = row.built_in == BuiltIn::FragCoord
            && channel < 2
            && self.program.property(Property::PixelCenter) != 0;
        if row.ty != Type::BOOL && !whole_pixels {
            return Ok(Cell::Pointer(pointer));
        }
        let value = self.b.load(pointer);
        Ok(Cell::Value(if whole_pixels {
            let half = self.b.f32(0.5);
            self.b.apply(Op::FSub, [value, half])
        } else if file == File::Input {
            let [front, back] = [1.0, -1.0].map(|sign| self.b.f32(sign));
            self.b.select(value, front, back)
        } else {
            truth_mask(&mut self.b, value)
        }))
    }

    fn built_in(&mut self, declaration: &Declaration, row: &BuiltInRow, ty: Type) -> Value {
        let bound = self.b.value_bound();
        let variable =
            self.interface.built_in(&mut self.b, class(row.file), row.built_in, ty, row.name);
        if variable.index() < bound {
            return variable;
        }
        match row.built_in {
            BuiltIn::FragDepth => self.interface.mode(&self.b, ExecutionMode::DepthReplacing, &[]),
            BuiltIn::FragStencilRefEXT => {
                self.interface.mode(&self.b, ExecutionMode::StencilRefReplacingEXT, &[])
            }
            BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner => {
                self.b.decorate(variable, Decoration::Patch, &[])
            }
            BuiltIn::FragCoord
                if self.profile.api == Api::Vulkan
                    && self.program.property(Property::CoordOrigin) != 0 =>
            {
                self.b.assume("the viewport is flipped, since Vulkan has no LOWER_LEFT origin (--profile opengl keeps it)".to_owned());
            }
            _ => {}
        }
        if row.file == File::Output {
            self.qualify(declaration, variable);
        }
        variable
    }

    /// The built-in, its length and the element that distance `number` is. Cull distances follow
    /// the clip distances in the same registers.
    fn distance(
        &self,
        row: &'static BuiltInRow,
        file: File,
        number: u32,
    ) -> (&'static BuiltInRow, u32, Option<u32>) {
        let [clip, cull] = [Property::ClipDistances, Property::CullDistances]
            .map(|count| self.program.property(count).min(8));
        let has = |semantic| {
            move |(_, found): &(u32, &Declaration)| {
                found.semantic.is_some_and(|named| named.0 == semantic)
            }
        };
        let culling = BUILT_INS
            .iter()
            .find(|other| (other.built_in, other.file) == (BuiltIn::CullDistance, row.file));
        let (row, length, element) = match culling {
            _ if clip + cull == 0 => (
                row,
                self.declared.registers(file).filter(has(row.semantic)).count().min(2) as u32 * 4,
                number,
            ),
            _ if row.built_in == BuiltIn::CullDistance => (row, cull, number),
            Some(culling) if number >= clip => (culling, cull, number - clip),
            _ => (row, clip, number),
        };
        (row, length, (element < length).then_some(element))
    }

    fn derived(&mut self, semantic: Semantic, channel: usize) -> Cell {
        Cell::Value(match (semantic, channel) {
            (Semantic::BlockSize, 0..3) => self.b.u32(self.block_size()[channel]),
            (_, 1..) => return Cell::Absent,
            (Semantic::InstanceId, _) => self.interface.instance_id(&mut self.b),
            (Semantic::VertexId, _) => self.interface.vertex_id(&mut self.b, Base::Included),
            _ => self.interface.vertex_id(&mut self.b, Base::Excluded),
        })
    }
}

fn class(file: File) -> StorageClass {
    if file == File::Output { StorageClass::Output } else { StorageClass::Input }
}

/// Which of `count` parts from channel `first` on a channel is.
fn part(channel: usize, first: u8, count: usize) -> Option<u32> {
    channel.checked_sub(first.into()).filter(|&part| part < count).map(|part| part as u32)
}
