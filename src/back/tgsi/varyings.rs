//! Gives each input, output and built-in its semantic and its register.

use std::cell::RefCell;

use rspirv::spirv::{BuiltIn, Decoration, StorageClass};

use super::code::Word;
use super::layout::Packing;
use super::lower::Lowering;
use super::memory::{Pointer, Space};
use super::vector::Vector;
use crate::error::{Result, bail, ensure, error};
use crate::front::tgsi::MAX_REGISTERS;
use crate::front::tgsi::names::{BUILT_INS, File, Interpolation, Location, Semantic};
use crate::front::tgsi::opcode::Opcode;
use crate::front::tgsi::syntax::{Declaration, Index, Operand};
use crate::ir::{self, Op, Stage, Type, TypeDef, Value};

/// A register and a channel, or the built-in that TGSI lacks.
type Cell = Result<(u32, u8), BuiltIn>;

struct Variable {
    /// One for each word. A register here is an index into the slots.
    cells: Vec<Cell>,
    per_vertex: bool,
}

struct Slot {
    declaration: Declaration,
    /// It has its number once it is used.
    register: Option<u32>,
}

#[derive(Default)]
pub struct Varyings {
    variables: Vec<Variable>,
    slots: RefCell<Vec<Slot>>,
    /// How many clip and cull distances the inputs and the outputs have.
    pub distances: [[u32; 2]; 2],
}

impl Varyings {
    pub fn cell(&self, variable: usize, word: u32) -> Result<Option<(u32, u8)>> {
        let cell = self.variables[variable].cells.get(word as usize).copied();
        cell.transpose()
            .map_err(|built_in| error!("TGSI has no built-in {built_in:?} in this stage"))
    }

    pub fn is_per_vertex(&self, variable: usize) -> bool {
        self.variables[variable].per_vertex
    }

    /// Registers count up in the order of their first use, but a vertex attribute's is its location.
    pub fn operand(&self, slot: u32, vertex: Option<Index>) -> Operand {
        let mut slots = self.slots.borrow_mut();
        let Slot {
            declaration: Declaration { file, per_vertex, semantic, ref registers, .. },
            register,
        } = slots[slot as usize];
        let used = || {
            slots
                .iter()
                .filter(|slot| slot.declaration.file == file && slot.register.is_some())
                .count() as u32
        };
        let register = register
            .unwrap_or_else(|| if semantic.is_some() { used() } else { *registers.start() });
        slots[slot as usize].register = Some(register);
        Operand {
            dimension: vertex.or(per_vertex.then(Index::default)),
            ..Operand::new(file, register)
        }
    }

    pub fn declarations(&self) -> Vec<Declaration> {
        let declare = |slot: &Slot| {
            slot.register.map(|register| Declaration {
                registers: register..=register,
                ..slot.declaration.clone()
            })
        };
        self.slots.borrow().iter().filter_map(declare).collect()
    }

    /// Variables that share a location share its register.
    fn add(&mut self, declaration: &Declaration, channel: u8) -> Cell {
        let slots = self.slots.get_mut();
        let key = |declaration: &Declaration| {
            (declaration.file, declaration.semantic, declaration.registers.clone())
        };
        let at = slots
            .iter()
            .position(|slot| key(&slot.declaration) == key(declaration))
            .unwrap_or_else(|| {
                slots.push(Slot {
                    declaration: Declaration { mask: 0, ..declaration.clone() },
                    register: None,
                });
                slots.len() - 1
            });
        // Mesa gives a mask to neither a vertex attribute nor a system value.
        let whole = declaration.semantic.is_none() || declaration.file == File::SystemValue;
        slots[at].declaration.mask |= if whole { 0b1111 } else { 1 << channel };
        Ok((at as u32, channel))
    }
}

/// What the decorations of a variable and of the members around a part say of it.
#[derive(Clone)]
struct Context {
    template: Declaration,
    built_in: Option<BuiltIn>,
    patch: bool,
    component: u32,
    /// The second source of dual-source blending.
    index: u32,
}

impl<'a> Lowering<'a> {
    /// The first `count` channels of a system value.
    pub fn system_value(&mut self, semantic: Semantic, count: u8) -> Vector<'a> {
        let declaration = Declaration {
            semantic: Some((semantic, 0)),
            ..Declaration::new(File::SystemValue, 0..=0, self.code.origin.get())
        };
        let slot = self.varyings.add(&declaration, 0).map_or(0, |cell| cell.0);
        let register = self.varyings.operand(slot, None).index.offset as u32;
        Vector::new(
            self.code,
            (0..count).map(|channel| Word::new(File::SystemValue, register, channel)),
            false,
        )
    }

    /// Computes the built-ins that TGSI lacks from those that it has, before any code uses them.
    pub fn derive_built_ins(&mut self) -> Result<()> {
        for &variable in &self.module.variables {
            let built_in = self
                .layouts
                .lookup
                .built_in(self.module, variable, None)
                .filter(|_| self.is_used(variable));
            self.attribute_to(variable);
            let size = Vector::new(self.code, self.block_size.map(Word::number), false);
            let value = match built_in {
                Some(BuiltIn::GlobalInvocationId) => self
                    .system_value(Semantic::BlockId, 3)
                    .run(Opcode::UMAD, &[size, self.system_value(Semantic::ThreadId, 3)]),
                Some(BuiltIn::LocalInvocationIndex) => {
                    let id = self.system_value(Semantic::ThreadId, 3);
                    let axes = self.block_size.iter().rposition(|&length| length > 1).unwrap_or(0);
                    (0..axes).rfold(id.at(axes), |index, axis| {
                        index.run(Opcode::UMAD, &[size.at(axis), id.at(axis)])
                    })
                }
                Some(BuiltIn::InstanceIndex) => self
                    .system_value(Semantic::InstanceId, 1)
                    .with(Op::IAdd, self.system_value(Semantic::BaseInstance, 1)),
                _ => continue,
            };
            let (first, origin) = (self.code.registers(1), self.module[variable].origin);
            let ty = self.module.pointer_type(variable).map_or(Type::VOID, |(_, ty)| ty);
            let pointer =
                Pointer::new(Space::Temporary { first, count: 1, origin }, ty, Packing::Registers);
            self.store(&pointer, value.words()).map_err(|error| error.in_row(origin))?;
            self.pointers.insert(variable, pointer);
        }
        Ok(())
    }

    /// Cull distances follow the clip distances, so both counts are needed before either is placed.
    /// A block has both whether or not the shader uses them, so only what is accessed counts.
    pub fn count_distances(&mut self, body: impl Iterator<Item = Value>) -> Result<()> {
        let module = self.module;
        for value in body {
            let whole = matches!(module[value].op, Op::Load | Op::Store);
            if !whole && !matches!(module[value].op, Op::AccessChain | Op::InBoundsAccessChain) {
                continue;
            }
            let base = module.arg(value, 0);
            let Some((class @ (StorageClass::Input | StorageClass::Output), mut ty)) =
                module.pointer_type(base)
            else {
                continue;
            };
            self.count_distance(class, base.into(), None, ty)?;
            let mut indexes = module.args(value).skip(1);
            while let TypeDef::Array { element, .. } = module.types[ty] {
                (ty, _) = (element, indexes.next());
            }
            let TypeDef::Struct(members) = &module.types[ty] else { continue };
            let chosen = indexes.next().and_then(|index| module.constant_bits(index));
            for (member, &part) in (0..).zip(members) {
                if whole || chosen == Some(member.into()) {
                    self.count_distance(class, ty.into(), Some(member), part)?;
                }
            }
        }
        Ok(())
    }

    fn count_distance(
        &mut self,
        class: StorageClass,
        target: ir::Operand,
        member: Option<u32>,
        ty: Type,
    ) -> Result<()> {
        let built_in = self.layouts.lookup.built_in(self.module, target, member);
        if let Some(built_in @ (BuiltIn::ClipDistance | BuiltIn::CullDistance)) = built_in {
            // An outer array is one of vertices.
            let array =
                self.module.types.part(ty, 0).filter(|inner| !inner.is_scalar()).unwrap_or(ty);
            let counts = &mut self.varyings.distances[usize::from(class == StorageClass::Output)];
            counts[usize::from(built_in == BuiltIn::CullDistance)] =
                self.layouts.count(array)?.unwrap_or(0).min(8);
        }
        Ok(())
    }

    pub fn varying(&mut self, variable: Value, class: StorageClass, ty: Type) -> Result<Pointer> {
        let file = if class == StorageClass::Input { File::Input } else { File::Output };
        let mut template = Declaration::new(file, 0..=0, self.module[variable].origin);
        template.interpolation = ((self.stage, file) == (Stage::Pixel, File::Input))
            .then_some(Interpolation::Perspective);
        let (mut context, mut location) =
            (Context { template, built_in: None, patch: false, component: 0, index: 0 }, None);
        self.decorate(&mut context, &mut location, variable, None);
        context.template.semantic =
            self.layouts.lookup.name(self.module, variable, None).and_then(Semantic::of_variable);
        // A block of per-patch members has the decoration on those.
        let mut block = ty;
        while let TypeDef::Array { element, .. } = self.module.types[block] {
            block = element;
        }
        context.patch |= self.layouts.member_decoration(block, 0, Decoration::Patch).is_some();
        let arrayed = matches!(
            (self.stage, file),
            (Stage::Hull, _) | (Stage::Domain | Stage::Geometry, File::Input)
        );
        let single = context.patch
            || context.built_in.is_some_and(|built_in| {
                !matches!(
                    built_in,
                    BuiltIn::Position
                        | BuiltIn::PointSize
                        | BuiltIn::ClipDistance
                        | BuiltIn::CullDistance
                )
            });
        let per_vertex = arrayed && !single;
        context.template.per_vertex = per_vertex;
        let element = if per_vertex { self.module.types.part(ty, 0).unwrap_or(ty) } else { ty };
        ensure!(
            self.layouts.word_count(element)? <= MAX_REGISTERS as usize * 4,
            "TGSI has no room for so large an input or output"
        );
        let mut cells = Vec::new();
        self.add_cells(element, &context, &mut location, &mut cells)?;
        self.varyings.variables.push(Variable { cells, per_vertex });
        let space = Space::Varying(self.varyings.variables.len() - 1);
        Ok(Pointer { outer: per_vertex.into(), ..Pointer::new(space, ty, Packing::Tight) })
    }

    fn decorate(
        &self,
        context: &mut Context,
        location: &mut Option<u32>,
        target: impl Into<ir::Operand>,
        member: Option<u32>,
    ) {
        for annotation in self.layouts.lookup.annotations(self.module, target, member) {
            let number =
                annotation.operands.first().and_then(|operand| operand.literal()).unwrap_or(0);
            let template = &mut context.template;
            let interpolated = template.interpolation.is_some();
            match annotation.decoration {
                Decoration::BuiltIn => context.built_in = BuiltIn::from_u32(number),
                Decoration::Location => *location = Some(number),
                Decoration::Component => context.component = number % 4,
                Decoration::Index => context.index = number,
                Decoration::Patch => context.patch = true,
                Decoration::Invariant => template.invariant = true,
                Decoration::Stream => template.stream = number,
                Decoration::Flat if interpolated => {
                    template.interpolation = Some(Interpolation::Constant)
                }
                Decoration::NoPerspective if interpolated => {
                    template.interpolation = Some(Interpolation::Linear)
                }
                Decoration::Centroid if interpolated => template.location = Location::Centroid,
                Decoration::Sample if interpolated => template.location = Location::Sample,
                _ => {}
            }
        }
    }

    fn add_cells(
        &mut self,
        ty: Type,
        context: &Context,
        location: &mut Option<u32>,
        cells: &mut Vec<Cell>,
    ) -> Result<()> {
        let words = self.layouts.word_count(ty)? as u32;
        if let Some(built_in) = context.built_in {
            cells.extend(
                (0..words).map(|word| self.built_in_cell(built_in, &context.template, word)),
            );
        } else if ty.scalar().is_some() {
            let first = location.ok_or_else(|| error!("an input or output has no location"))?;
            let places = context.component..context.component + words;
            for place in places.clone() {
                let declaration = self.located(context, first.saturating_add(place / 4))?;
                cells.push(self.varyings.add(&declaration, place as u8 % 4));
            }
            *location = Some(first + places.end.div_ceil(4));
        } else if words > 0 {
            for index in 0..self.layouts.count(ty)?.unwrap_or(0) {
                let mut inner = context.clone();
                self.decorate(&mut inner, location, ty, Some(index));
                self.add_cells(
                    self.module.types.part(ty, index).unwrap_or(Type::VOID),
                    &inner,
                    location,
                    cells,
                )?;
            }
        }
        Ok(())
    }

    fn located(&self, context: &Context, location: u32) -> Result<Declaration> {
        ensure!(location < MAX_REGISTERS / 2, "TGSI has no room for location {location}");
        let template = context.template.clone();
        let semantic = match (self.stage, template.file) {
            (Stage::Vertex, File::Input) => {
                return Ok(Declaration {
                    registers: location..=location,
                    semantic: None,
                    ..template
                });
            }
            // Gallium blends with COLOR[1] as the second source.
            (Stage::Pixel, File::Output) => (Semantic::Color, location + context.index.min(1)),
            (Stage::Compute, _) => bail!("a compute shader has no locations"),
            // A fixed-function varying of TGSI input gets its own semantic back.
            _ if let Some(own) = template.semantic
                && own.0.legacy_location(own.1) == Some(location) =>
            {
                own
            }
            _ => (if context.patch { Semantic::Patch } else { Semantic::Generic }, location),
        };
        Ok(Declaration { semantic: Some(semantic), ..template })
    }

    fn built_in_cell(&mut self, built_in: BuiltIn, template: &Declaration, word: u32) -> Cell {
        let output = template.file == File::Output;
        let [clips, _] = self.varyings.distances[usize::from(output)];
        let (named, word) = match built_in {
            BuiltIn::VertexIndex => (BuiltIn::VertexId, word),
            BuiltIn::CullDistance => (BuiltIn::ClipDistance, clips + word),
            _ => (built_in, word),
        };
        let mut rows = BUILT_INS
            .iter()
            .filter(|row| row.built_in == named && (row.file == File::Output) == output);
        let row = rows.find(|row| row.stages.contains(&self.stage)).ok_or(built_in)?;
        let mut declaration = Declaration {
            file: row.file,
            semantic: Some((row.semantic, word / 4)),
            ..template.clone()
        };
        declaration.per_vertex |= (self.stage, row.file) == (Stage::Geometry, File::Input);
        declaration.interpolation =
            template.interpolation.filter(|_| row.file == File::Input).map(|own| match built_in {
                BuiltIn::FragCoord | BuiltIn::PointCoord => Interpolation::Linear,
                _ if row.ty.is_int() => Interpolation::Constant,
                _ => own,
            });
        if declaration.interpolation.is_none() {
            declaration.location = Location::Center;
        }
        self.varyings.add(&declaration, (row.channel + word as u8 % 4) % 4)
    }
}
