//! The source line of each instruction, from `OpLine` or NonSemantic.Shader.DebugInfo.100.

use rspirv::grammar::reflect::is_block_terminator;
use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};
use rustc_hash::FxHashMap;

use super::binary::{Binary, Parts, string};
use crate::front::SourceLine;
use crate::ir::Text;

#[derive(Debug, Default)]
struct File {
    text: String,
    /// Where each line of `text` starts.
    starts: Vec<usize>,
}

/// The id of a file's name, and a line of it.
type Position = (u32, u32);

#[derive(Debug, Default)]
pub struct Lines {
    strings: FxHashMap<u32, Text>,
    /// By the id of the name.
    files: FxHashMap<u32, File>,
    /// Each row from which another position holds.
    changes: Vec<(usize, Option<Position>)>,
}

/// What only the reading needs.
#[derive(Default)]
struct Reader {
    lines: Lines,
    debug_set: Option<u32>,
    /// The values of constants, and the name of each `DebugSource`.
    numbers: FxHashMap<u32, u32>,
    /// The file that a continuation belongs to.
    last_file: u32,
}

impl Lines {
    pub fn new(binary: &Binary) -> Self {
        let mut reader = Reader::default();
        for (row, inst) in binary.instructions().enumerate() {
            if let Some(parts) = inst.parts() {
                reader.read(row, parts);
            }
        }
        reader.lines.files.values_mut().for_each(File::index);
        reader.lines
    }

    pub fn at(&self, row: usize) -> Option<SourceLine<'_>> {
        let after = self.changes.partition_point(|change| change.0 <= row);
        let (name, line) = self.changes[after.checked_sub(1)?].1?;
        let text = self.files.get(&name).and_then(|file| {
            let start = *file.starts.get((line as usize).checked_sub(1)?)?;
            file.text[start..].lines().next()
        });
        Some(SourceLine { file: self.strings.get(&name).map_or("", Text::as_str), line, text })
    }
}

impl File {
    fn index(&mut self) {
        // For SPIR-V 1.0, glslang puts its options in front of the text.
        const RESTART: &str = "#line 1\n";
        let preamble = self.text.starts_with("// OpModuleProcessed");
        let restart = self.text.find(RESTART).filter(|_| preamble);
        let first = restart.map_or(0, |at| at + RESTART.len());
        let ends = self.text[first..].match_indices('\n').map(|(at, _)| first + at + 1);
        self.starts = std::iter::once(first).chain(ends).collect();
    }
}

impl Reader {
    fn read(&mut self, row: usize, parts: Parts) {
        match (parts.syntax.opcode, parts.operands) {
            (Op::String, text) => drop(self.lines.strings.insert(parts.result, string(text).0)),
            (Op::Source, [_, _, file, text @ ..]) => self.begin(*file, &string(text).0),
            (Op::SourceContinued, text) => self.append(&string(text).0),
            (Op::Line, &[file, line, _]) => self.lines.changes.push((row, Some((file, line)))),
            (Op::NoLine, _) => self.lines.changes.push((row, None)),
            (Op::ExtInstImport, name) if string(name).0 == "NonSemantic.Shader.DebugInfo.100" => {
                self.debug_set = Some(parts.result);
            }
            (Op::Constant, &[number]) if self.debug_set.is_some() => {
                self.numbers.insert(parts.result, number);
            }
            (Op::ExtInst, [set, number, ids @ ..]) if self.debug_set == Some(*set) => {
                self.read_debug(row, parts.result, DebugOp::from_u32(*number), ids);
            }
            (opcode, _) if is_block_terminator(opcode) && !self.lines.changes.is_empty() => {
                self.lines.changes.push((row + 1, None));
            }
            _ => {}
        }
    }

    fn read_debug(&mut self, row: usize, result: u32, op: Option<DebugOp>, ids: &[u32]) {
        // Taken, not copied: one string may be named by any number of instructions.
        let mut text = |id: Option<&u32>| self.lines.strings.remove(id?);
        match (op, ids) {
            (Some(DebugOp::DebugSource), [file, rest @ ..]) => {
                let text = text(rest.first()).unwrap_or_default();
                self.numbers.insert(result, *file);
                self.begin(*file, &text);
            }
            (Some(DebugOp::DebugSourceContinued), _) => {
                let text = text(ids.first()).unwrap_or_default();
                self.append(&text);
            }
            (Some(DebugOp::DebugLine), [source, line, ..]) => {
                let number = |id| self.numbers.get(id).copied();
                self.lines.changes.push((row, number(source).zip(number(line))));
            }
            (Some(DebugOp::DebugNoLine), _) => self.lines.changes.push((row, None)),
            _ => {}
        }
    }

    fn begin(&mut self, file: u32, text: &str) {
        self.last_file = file;
        if !text.is_empty() {
            self.lines.files.entry(file).or_default().text = text.into();
        }
    }

    fn append(&mut self, text: &str) {
        self.lines.files.entry(self.last_file).or_default().text.push_str(text);
    }
}
