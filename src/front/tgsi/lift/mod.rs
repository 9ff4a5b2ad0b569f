//! Spells out each TGSI instruction as scalar operations on registers.

mod arithmetic;
mod control;
mod declared;
mod descriptors;
mod memory;
mod properties;
mod registers;
mod texture;
mod usage;
mod varyings;

use declared::Declared;
pub use descriptors::DRIVER_SPACE;

use super::names::Property;
use super::opcode::Form;
use super::syntax::{Instruction, Operand, Program};
use crate::error::{Error, Place, Result, bail, error};
use crate::front::common::interface::Interface;
use crate::ir::{Builder, Flags, Module, Origin, Type, Value};
use crate::profile::Profile;

/// A value for each channel. Those outside the mask that was asked for are [`UNUSED`].
type Channels = [Value; 4];
const UNUSED: Value = Value(u32::MAX);

struct Lifter<'a> {
    b: Builder<'a>,
    program: &'a Program,
    profile: &'a Profile,
    declared: &'a Declared<'a>,
    usage: &'a usage::Usage,
    interface: Interface,
    registers: registers::Registers,
    varyings: varyings::Varyings,
    descriptors: descriptors::Descriptors,
    control: control::Control,
    shared: Option<Value>,
    /// Zero times anything is zero, as in Direct3D 9.
    zero_wins: bool,
}

pub fn lift(program: &Program, profile: &Profile, module: &mut Module) -> Result<()> {
    let model = program.stage.model().ok_or_else(|| error!("TGSI has no such stage"))?;
    let declared = Declared::new(program)?;
    let usage = usage::Usage::new(program, &declared);
    module.reserve(program.instructions.len() * 8 + 32);
    let mut b = Builder::new(module);
    b.origin = program.origin;
    let main = b.declare_function(Type::VOID, true);
    b.begin_function(main);
    let mut lifter = Lifter {
        b,
        program,
        profile,
        declared: &declared,
        usage: &usage,
        interface: Interface::new(model, profile.api),
        registers: Default::default(),
        varyings: Default::default(),
        descriptors: Default::default(),
        control: Default::default(),
        shared: None,
        zero_wins: program.property(Property::MulZeroWins) | program.property(Property::LegacyMath)
            != 0,
    };
    lifter.declare_descriptors()?;
    lifter.properties()?;
    lifter.declare_subroutines()?;
    for (number, instruction) in (0..).zip(&program.instructions) {
        lifter
            .instruction(number, instruction)
            .map_err(|error| error.in_row(instruction.origin))?;
    }
    lifter.b.origin = program.origin;
    lifter.interface.finish(&mut lifter.b, "main", main);
    Ok(())
}

impl Lifter<'_> {
    fn instruction(&mut self, number: u32, inst: &Instruction) -> Result<()> {
        self.b.origin = inst.origin;
        self.b.flags = if inst.precise { Flags::PRECISE } else { Flags::empty() };
        let (info, operands) = (inst.opcode.info(), self.program.operands(inst));
        if inst.opcode.stage().is_some_and(|stage| stage != self.program.stage) {
            bail!("{} cannot stand in this stage", info.name);
        }
        let (results, sources) = operands.split_at(info.results.len());
        let values = match info.form {
            Form::Control => return self.control(number, inst, sources),
            _ if !self.control.is_reachable() => return Ok(()),
            Form::Refused(reason) => bail!("{} is not translated: {reason}", info.name),
            Form::Memory | Form::Atomic(_) => match self.access(inst, operands)? {
                Some(values) => values,
                None => return Ok(()),
            },
            Form::Texture | Form::Sample => self.texture(inst, results[0].mask, sources)?,
            Form::Interpolate(op) => self.interpolate(op, results[0].mask, sources)?,
            Form::Vector | Form::Replicated(_) | Form::Vote(_) => {
                self.across_channels(inst.opcode, results, sources)?
            }
            _ => self.each_channel(inst.opcode, results[0].mask, sources)?,
        };
        self.write(&results[0], values, inst.saturate)
    }

    /// Places an error at an operand of the current instruction.
    #[cold]
    fn at(&self, operand: &Operand, error: Error) -> Error {
        error.at(Place::Line { line: self.b.origin.index() + 1, column: operand.column as usize })
    }

    /// Makes something on behalf of another row, such as a declaration.
    fn on_behalf_of<T>(&mut self, origin: Origin, make: impl FnOnce(&mut Self) -> T) -> T {
        let current = std::mem::replace(&mut self.b.origin, origin);
        let made = make(self);
        self.b.origin = current;
        made
    }
}
