//! The SPIR-V front end.

mod assembly;
mod binary;
mod grammar;
mod ids;
mod image_operands;
mod lift;
mod lines;
mod names;
mod number;
mod text;

use std::path::Path;
use std::sync::OnceLock;

use rspirv::spirv::{ExecutionModel, Op};

pub use assembly::{assembled, disassemble};
pub use binary::{Binary, Instruction, Parts};

use crate::error::{Error, Result};
use crate::front::{Format, Listing, Shader, SourceLine};
use crate::ir::{Module, Stage};
use crate::profile::Profile;
use lines::Lines;
use names::Names;
use text::Printer;

pub fn recognise(bytes: &[u8], _path: Option<&Path>) -> bool {
    Binary::has_magic(bytes) || assembly::recognise(bytes)
}

pub fn decode(bytes: &[u8], _path: Option<&Path>, _profile: &Profile) -> Result<Box<dyn Shader>> {
    Ok(Box::new(Spirv::new(&assembled(bytes)?)?))
}

/// A module, with one row for each instruction. The header is no row.
#[derive(Debug)]
pub struct Spirv {
    binary: Binary,
    // Only what is shown needs these, so a translation never pays for them.
    names: OnceLock<Names>,
    lines: OnceLock<Lines>,
}

impl Spirv {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        Ok(Self { binary: Binary::new(bytes)?, names: OnceLock::new(), lines: OnceLock::new() })
    }

    pub fn binary(&self) -> &Binary {
        &self.binary
    }

    fn names(&self) -> &Names {
        self.names.get_or_init(|| Names::new(&self.binary))
    }

    fn printer(&self) -> Printer<'_> {
        Printer { binary: &self.binary, names: self.names() }
    }
}

impl Listing for Spirv {
    fn format(&self) -> Format {
        Format::Spirv
    }

    fn rows(&self) -> usize {
        self.binary.rows()
    }

    fn offset(&self, row: usize) -> usize {
        self.binary.offset(row)
    }

    fn text(&self, row: usize) -> String {
        self.printer().text(self.binary.instruction(row))
    }

    fn detail(&self, row: usize) -> String {
        self.printer().detail(self.binary.instruction(row))
    }

    fn depth(&self, row: usize) -> usize {
        let inst = self.binary.instruction(row);
        let outer = [Op::Function, Op::Label, Op::FunctionEnd].iter().any(|&op| inst.is(op));
        usize::from(row > self.names().code_start && !outer)
    }

    fn result_id(&self, row: usize) -> Option<u32> {
        let parts = self.binary.instruction(row).parts()?;
        parts.syntax.has_result.then_some(parts.result)
    }

    fn source_line(&self, row: usize) -> Option<SourceLine<'_>> {
        self.lines.get_or_init(|| Lines::new(&self.binary)).at(row)
    }
}

impl Shader for Spirv {
    fn model(&self) -> String {
        let (major, minor) = self.binary.version();
        format!("{major}.{minor}")
    }

    /// That of the entry points, or `Library` if they differ.
    fn stage(&self) -> Option<Stage> {
        let preamble = self.binary.instructions().take_while(|inst| !inst.is(Op::Function));
        let mut stages = preamble
            .filter(|inst| inst.is(Op::EntryPoint))
            .filter_map(|inst| Stage::of(ExecutionModel::from_u32(*inst.0.get(1)?)?));
        let first = stages.next()?;
        Some(if stages.all(|stage| stage == first) { first } else { Stage::Library })
    }

    fn fault(&self) -> Option<&Error> {
        self.binary.fault.as_ref()
    }

    fn lift(&self, _profile: &Profile, module: &mut Module) -> Result<()> {
        lift::lift(&self.binary, module)
    }
}
