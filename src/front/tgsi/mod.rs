//! The TGSI front end: the text that Mesa and virglrenderer print, found among lines of a log.

mod lift;
pub mod names;
pub mod opcode;
mod parse;
mod scanner;
pub mod syntax;

use std::io::BufRead;
use std::path::Path;

pub use lift::DRIVER_SPACE;
use names::{ImmediateType, PROCESSORS};
use opcode::Opcode;
use scanner::{Scanner, is_blank};
use syntax::{Instruction, Program};

use crate::error::{Error, Place, Result, error};
use crate::front::{Format, Listing, Shader};
use crate::ir::{Module, Origin, Stage};
use crate::profile::Profile;

/// TGSI's tokens keep an index in 16 bits.
pub const MAX_INDEX: u32 = u16::MAX as u32;
/// The most registers in any file but TEMP, CONST and IMM. Gallium's own limits are lower.
pub const MAX_REGISTERS: u32 = 256;

pub fn recognise(bytes: &[u8], path: Option<&Path>) -> bool {
    path.and_then(Path::extension).is_some_and(|extension| extension.eq_ignore_ascii_case("tgsi"))
        || headers(lines(bytes).map(|line| line.1)).next().is_some()
}

pub fn decode(bytes: &[u8], _path: Option<&Path>, profile: &Profile) -> Result<Box<dyn Shader>> {
    let mut starts = Vec::with_capacity(bytes.len() / 32);
    starts.extend(lines(bytes).map(|line| line.0 as u32));
    let text = Text { bytes: bytes.to_vec(), starts };
    let first = text.headers(0).next().ok_or_else(|| {
        let names = PROCESSORS.map(|row| row.0).join(", ");
        error!("there is no TGSI here: it starts with a line that is one of {names}")
            .at(Place::Line { line: 1, column: 1 })
    })?;
    let wanted = |stage| text.headers(0).find(|header| header.stage == stage);
    let header = profile.stage.and_then(wanted).unwrap_or(first);
    let mut program = Program::new(header.stage, Origin::new(header.row));
    let fault = text.read(header, &mut program).err();
    Ok(Box::new(Tgsi { text, header, program, fault }))
}

/// Each line with its offset. The first one starts at 0 even behind a byte order mark.
fn lines(bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut rest = bytes;
    std::iter::from_fn(move || {
        let start = bytes.len() - rest.len();
        let length = rest.skip_until(b'\n').ok().filter(|&length| length > 0)?;
        Some((start, without_mark(&bytes[start..start + length])))
    })
}

fn without_mark(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)
}

fn trim_end(line: &[u8]) -> &[u8] {
    &line[..line.iter().rposition(|&byte| !is_blank(byte)).map_or(0, |last| last + 1)]
}

/// The line that names a shader's stage.
#[derive(Clone, Copy, Debug)]
struct Header {
    row: usize,
    stage: Stage,
    /// The width of what a logger put before each of the shader's lines.
    margin: usize,
}

/// A stage's name is a header if it ends its line, alone or after a logger's `tag:` or `[tag]`,
/// and a statement follows.
fn headers<'a>(lines: impl Iterator<Item = &'a [u8]>) -> impl Iterator<Item = Header> {
    let mut candidate: Option<Header> = None;
    let filled = lines.map(trim_end).enumerate().filter(|(_, line)| !line.is_empty());
    filled.filter_map(move |(row, line)| {
        let named = PROCESSORS.iter().find_map(|&(name, stage)| {
            let before = line.strip_suffix(name.as_bytes())?;
            let header = Header { row, stage, margin: before.len() };
            matches!(trim_end(before).last(), None | Some(b':' | b']')).then_some(header)
        });
        let header = std::mem::replace(&mut candidate, named)?;
        let fits =
            |&margin: &usize| Scanner::new(line, margin, row).is_ok_and(parse::starts_statement);
        Some(Header { margin: [0, header.margin].into_iter().find(fits)?, ..header })
    })
}

struct Text {
    bytes: Vec<u8>,
    starts: Vec<u32>,
}

impl Text {
    fn line(&self, row: usize) -> &[u8] {
        let end = self.starts.get(row + 1).map_or(self.bytes.len(), |&next| next as usize);
        without_mark(&self.bytes[self.starts[row] as usize..end])
    }

    fn headers(&self, from: usize) -> impl Iterator<Item = Header> {
        headers((from..self.starts.len()).map(|row| self.line(row)))
            .map(move |header| Header { row: header.row + from, ..header })
    }

    /// Reads up to `END`, and any subroutines after it.
    fn read(&self, header: Header, program: &mut Program) -> Result<()> {
        let rows = header.row + 1..self.starts.len();
        program.instructions.reserve(rows.len().min(1024));
        program.operands.reserve(rows.len().min(1024) * 3);
        let mut complete = false;
        for row in rows {
            let line = Scanner::new(trim_end(self.line(row)), header.margin, row);
            if line.as_ref().is_ok_and(|line| line.peek().is_none()) {
                continue;
            }
            let starts_subroutine = |mut line| {
                parse::skip_number(&mut line);
                line.word() == Opcode::BGNSUB.name()
            };
            if complete && !line.clone().is_ok_and(starts_subroutine) {
                break;
            }
            parse::statement(program, line?)?;
            let last = program.instructions.last().map(|last| last.opcode);
            complete = matches!(last, Some(Opcode::END | Opcode::ENDSUB));
        }
        let row = self.starts.len() - 1;
        let end = Place::Line { line: row + 1, column: trim_end(self.line(row)).len() + 1 };
        let cut = || error!("the text stops before END").at(end).in_row(Origin::new(row));
        complete.then_some(()).ok_or_else(cut)
    }
}

struct Tgsi {
    text: Text,
    header: Header,
    program: Program,
    fault: Option<Error>,
}

impl Tgsi {
    /// The instruction on a row, and its number.
    fn instruction(&self, row: usize) -> Option<(usize, &Instruction)> {
        let instructions = &self.program.instructions;
        let number = instructions.binary_search_by_key(&row, |found| found.origin.index()).ok()?;
        Some((number, &instructions[number]))
    }

    fn is_log(&self, row: usize) -> bool {
        let last = self.program.instructions.last().filter(|_| self.fault.is_none());
        row < self.header.row || last.is_some_and(|last| row > last.origin.index())
    }
}

impl Listing for Tgsi {
    fn format(&self) -> Format {
        Format::Tgsi
    }

    fn rows(&self) -> usize {
        self.text.starts.len()
    }

    fn offset(&self, row: usize) -> usize {
        self.text.starts[row] as usize
    }

    fn text(&self, row: usize) -> String {
        let line = trim_end(self.text.line(row));
        match Scanner::new(line, self.header.margin, row) {
            Ok(mut line) if !self.is_log(row) => {
                parse::skip_number(&mut line);
                line.rest().to_owned()
            }
            _ => String::from_utf8_lossy(line).into_owned(),
        }
    }

    fn detail(&self, row: usize) -> String {
        let immediates = &self.program.immediates;
        if let Some((number, instruction)) = self.instruction(row) {
            let info = instruction.opcode.info();
            let list = |kinds: &[opcode::Kind]| format!("{kinds:?}").to_lowercase();
            let (results, sources) = (list(info.results), list(info.sources));
            format!("instruction {number}: {} takes {sources} and gives {results}", info.name)
        } else if let Ok(at) = immediates.binary_search_by_key(&row, |found| found.origin.index()) {
            let words = immediates[at].words;
            match immediates[at].ty {
                ImmediateType::Signed => format!("bits {words:08x?}"),
                _ => format!("bits {words:08x?}, as floats {:?}", words.map(f32::from_bits)),
            }
        } else if self.is_log(row) {
            "not part of the shader".to_owned()
        } else {
            self.text(row)
        }
    }

    fn depth(&self, row: usize) -> usize {
        self.instruction(row).map_or(0, |(_, instruction)| instruction.depth.into())
    }
}

impl Shader for Tgsi {
    fn model(&self) -> String {
        names::processor(self.program.stage).unwrap_or_default().to_owned()
    }

    fn stage(&self) -> Option<Stage> {
        Some(self.program.stage)
    }

    fn fault(&self) -> Option<&Error> {
        self.fault.as_ref()
    }

    fn warnings(&self) -> Vec<Error> {
        let other = self.text.headers(0).find(|other| other.row != self.header.row);
        Vec::from_iter(other.map(|Header { row, .. }| {
            let line = self.header.row + 1;
            error!("another shader starts here; the one at line {line} is read, and --stage picks the first of a stage")
                .at(Place::Line { line: row + 1, column: 1 })
                .in_row(Origin::new(row))
        }))
    }

    fn lift(&self, profile: &Profile, module: &mut Module) -> Result<()> {
        lift::lift(&self.program, profile, module)
    }
}
