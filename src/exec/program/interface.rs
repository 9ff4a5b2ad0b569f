//! Connects each scalar of the input and output variables to its port.

use rspirv::spirv::{BuiltIn, Decoration, StorageClass};

use super::Lead;
use super::compile::Compiler;
use super::layout::Sequence;
use crate::error::{Result, ensure};
use crate::exec::{Port, Varying};
use crate::ir::{Operand, Scalar, Stage, Text, Type, TypeDef, Value};

const MAX_LEADS: usize = 1 << 18;

/// Walks through a variable's scalars.
#[derive(Clone)]
struct Walk {
    /// What the next scalar gets.
    next: Lead,
    /// The component that each location starts at.
    first_component: u32,
    is_input: bool,
    patch: bool,
    second_source: bool,
}

impl Walk {
    fn location(&self) -> Option<u32> {
        match self.next.port.varying {
            Varying::Location(at) | Varying::Patch(at) | Varying::SecondSource(at) => Some(at),
            _ => None,
        }
    }

    fn go_to(&mut self, location: u32, component: u32) {
        let varying = match (self.patch, self.second_source) {
            (true, _) => Varying::Patch(location),
            (_, true) => Varying::SecondSource(location),
            _ => Varying::Location(location),
        };
        self.next.port = Port { varying, component };
    }
}

impl Compiler<'_> {
    /// Sets up the inputs and outputs that the entry point declares even if no code uses them.
    pub fn interface(&mut self) -> Result<()> {
        for &variable in &self.entry.interface {
            if matches!(self.class(variable), Some(StorageClass::Input | StorageClass::Output)) {
                self.span(variable)?;
            }
        }
        Ok(())
    }

    /// Adds the leads of a variable whose cells start at `cell`, if it is an input or an output.
    pub fn connect(&mut self, variable: Value, ty: Type, shared: bool, cell: u32) -> Result<()> {
        let (is_input, varying) = match self.class(variable) {
            Some(StorageClass::Input) => (true, Varying::Location(0)),
            Some(StorageClass::Output) => (false, Varying::Location(0)),
            Some(StorageClass::TaskPayloadWorkgroupEXT) => {
                (self.program.stage == Stage::Mesh, Varying::Payload)
            }
            _ => return Ok(()),
        };
        let (port, name, scalar) = (Port { varying, component: 0 }, Text::default(), Scalar::U32);
        let (row, flat, stream, high_half) = (None, false, 0, false);
        let next =
            Lead { port, variable, name, scalar, row, flat, stream, high_half, shared, cell };
        let mut walk =
            Walk { next, first_component: 0, is_input, patch: false, second_source: false };
        self.decorate(&mut walk, variable.into(), None);
        let has_rows = self.layout.is_array(ty) && self.has_rows(&walk);
        let Some(Sequence { element, count }) = self.layout.sequence(ty)?.filter(|_| has_rows)
        else {
            return self.walk(ty, &mut walk);
        };
        let (rows, cells) = (count.unwrap_or(0), self.layout.cells(element)?);
        if is_input {
            self.program.patch_vertices = self.program.patch_vertices.max(rows);
        }
        for row in (0..rows).take_while(|_| cells > 0) {
            (walk.next.row, walk.next.cell) = (Some(row), cell + row * cells);
            self.walk(element, &mut walk.clone())?;
        }
        Ok(())
    }

    /// Whether an array has an element for each vertex or primitive.
    fn has_rows(&self, walk: &Walk) -> bool {
        use BuiltIn::{TessLevelInner, TessLevelOuter};
        let per_patch = walk.patch
            || matches!(walk.next.port.varying, Varying::BuiltIn(TessLevelInner | TessLevelOuter));
        match self.program.stage {
            Stage::Hull => !per_patch,
            Stage::Domain | Stage::Geometry => walk.is_input && !per_patch,
            Stage::Mesh => !walk.is_input,
            _ => self
                .lookup
                .decoration(self.module, walk.next.variable, None, Decoration::PerVertexKHR)
                .is_some(),
        }
    }

    fn decorate(&self, walk: &mut Walk, target: Operand, member: Option<u32>) {
        if walk.next.port.varying == Varying::Payload {
            return;
        }
        let get = |which| self.lookup.decoration(self.module, target, member, which);
        walk.patch |= get(Decoration::Patch).is_some();
        walk.second_source |= get(Decoration::Index) == Some(1);
        walk.first_component = get(Decoration::Component).unwrap_or(0).min(3);
        walk.next.flat |= get(Decoration::Flat).is_some();
        walk.next.stream = get(Decoration::Stream).unwrap_or(walk.next.stream);
        if let Some(name) = self.lookup.name(self.module, target, member) {
            walk.next.name = name.into();
        }
        if let Some(built_in) = self.lookup.built_in(self.module, target, member) {
            walk.next.port = Port::built_in(built_in, 0);
        } else if let Some(location) = get(Decoration::Location).or(walk.location()) {
            walk.go_to(location, walk.first_component);
        }
    }

    fn walk(&mut self, ty: Type, walk: &mut Walk) -> Result<()> {
        if let Some(scalar) = ty.scalar() {
            return self.add_leads(scalar, ty.components(), walk);
        }
        if self.layout.cells(ty)? == 0 {
            return Ok(());
        }
        if let Some(Sequence { element, count }) = self.layout.sequence(ty)? {
            return (0..count.unwrap_or(0)).try_for_each(|_| self.walk(element, walk));
        }
        if !matches!(self.module.types[ty], TypeDef::Struct(_)) {
            return self.add_leads(self.layout.scalar(ty)?, 1, walk);
        }
        let flat = walk.next.flat;
        for (index, member) in (0..).zip(&self.layout.structure(ty)?.members) {
            walk.next.flat = flat;
            self.decorate(walk, ty.into(), Some(index));
            self.walk(member.ty, walk)?;
        }
        Ok(())
    }

    /// A vector takes the rest of its location, and a wide one spills into the next.
    fn add_leads(&mut self, scalar: Scalar, count: usize, walk: &mut Walk) -> Result<()> {
        let leads =
            if walk.is_input { &mut self.program.inputs } else { &mut self.program.outputs };
        ensure!(leads.len() < MAX_LEADS, "its interface passes the limit of {MAX_LEADS} scalars");
        for _ in 0..count {
            for half in 0..scalar.bits().div_ceil(32) {
                if let Some(location) = walk.location().filter(|_| walk.next.port.component >= 4) {
                    walk.go_to(location.wrapping_add(1), 0);
                }
                leads.push(Lead { scalar, high_half: half == 1, ..walk.next.clone() });
                walk.next.port.component += 1;
            }
            walk.next.cell += 1;
        }
        if let Some(location) = walk.location() {
            walk.go_to(location.wrapping_add(1), walk.first_component);
        }
        Ok(())
    }
}
