//! A run's results for people: only what was written, with `?` after what is undefined.

use std::io::{self, Write};

use super::Report;
use crate::exec::file::looks_like_float;
use crate::exec::image::{Numeric, TexelFormat, format_name};
use crate::exec::{Kind, Mark, ResourceId, VaryingRows, Word};
use crate::ir::{Scalar, Stage};
use crate::text::plain;

/// The most lines for one resource or output.
const SHOWN_LINES: usize = 32;
const WORDS_IN_A_LINE: usize = 4;

struct Table<'a> {
    report: &'a Report<'a>,
    out: &'a mut dyn Write,
    /// Each mark that was met, once.
    marks: Vec<Mark>,
}

pub fn print(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (run, mut table) = (report.run, Table { report, out, marks: Vec::new() });
    let outputs = run.varyings(report.program);
    outputs.iter().try_for_each(|output| table.output(output))?;
    run.written().try_for_each(|id| table.resource(id))?;
    if outputs.is_empty() && run.written().next().is_none() {
        writeln!(table.out, "The shader wrote nothing.")?;
    }
    for mark in std::mem::take(&mut table.marks) {
        table.explain("? undefined", mark)?;
    }
    table.explain("A branch or a write's address is undefined", run.steered)
}

impl Table<'_> {
    fn explain(&mut self, what: &str, mark: Mark) -> io::Result<()> {
        let Some((cause, row)) = self.report.blame(mark) else { return Ok(()) };
        let listing = self.report.listing;
        match row {
            Some(row) => writeln!(
                self.out,
                "{what}: {cause}, at {:#x}  {}",
                listing.offset(row),
                plain(&listing.text(row))
            ),
            None => writeln!(self.out, "{what}: {cause}"),
        }
    }

    fn cell(&mut self, word: Option<Word>, scalar: Option<Scalar>) -> String {
        let Some(Word { bits, mark, .. }) = word else { return "- ".into() };
        if mark.is_undefined() && !self.marks.contains(&mark) {
            self.marks.push(mark);
        }
        let scalar =
            scalar.unwrap_or(if looks_like_float(bits) { Scalar::F32 } else { Scalar::U32 });
        format!("{}{}", scalar.show(bits.into()), if mark.is_undefined() { '?' } else { ' ' })
    }

    /// Prints labelled lines of cells in columns, up to the limit.
    fn lines(&mut self, lines: &[(String, Vec<String>)]) -> io::Result<()> {
        let shown = &lines[..lines.len().min(SHOWN_LINES)];
        let label_width = shown.iter().map(|line| line.0.len()).max().unwrap_or(0);
        let width = shown.iter().flat_map(|line| &line.1).map(String::len).max().unwrap_or(0) + 1;
        for (label, cells) in shown {
            let cells: String = cells.iter().map(|cell| format!("{cell:>width$}")).collect();
            writeln!(self.out, "{}", format!("  {label:label_width$} {cells}").trim_end())?;
        }
        match lines.len() - shown.len() {
            0 => Ok(()),
            more => writeln!(self.out, "  and {more} more lines; --json prints all"),
        }
    }

    fn output(&mut self, output: &VaryingRows) -> io::Result<()> {
        match output.name {
            "" => writeln!(self.out, "{}", output.varying),
            name => writeln!(self.out, "{} ({})", plain(name), output.varying),
        }?;
        let mut lines = Vec::new();
        for (row, words) in (0..).zip(&output.rows) {
            let discarded = self.report.run.discarded.binary_search(&row).is_ok();
            if discarded {
                lines.push((self.label(row), vec!["discarded ".into()]));
            } else if words.iter().any(Option::is_some) {
                let cells = words
                    .iter()
                    .zip(&output.scalars)
                    .map(|(&word, &scalar)| self.cell(word, Some(scalar)));
                let cells = cells.collect();
                lines.push((self.label(row), cells));
            }
        }
        self.lines(&lines)
    }

    fn label(&self, row: u32) -> String {
        let Report { program, inputs, run, .. } = self.report;
        match (program.stage, run.emitted.get(row as usize)) {
            (Stage::Pixel, _) => {
                format!("pixel {},{}", row % inputs.pixels[0], row / inputs.pixels[0])
            }
            (_, Some(vertex)) => {
                let strip = if vertex.starts_strip { ", new strip" } else { "" };
                format!("invocation {}, stream {}{strip}", vertex.invocation, vertex.stream)
            }
            (Stage::Vertex | Stage::Domain, _) => format!("vertex {row}"),
            _ => row.to_string(),
        }
    }

    fn resource(&mut self, id: ResourceId) -> io::Result<()> {
        let Report { inputs, run, .. } = self.report;
        let (name, resource) = (plain(inputs.resources.name(id)), &inputs.resources[id]);
        let mut scalar = None;
        if let Kind::Image(shape) = resource.kind {
            let ([width, height, depth], format) = (shape.size, TexelFormat::of(shape.format));
            writeln!(
                self.out,
                "{name} ({width}x{height}x{depth} {}, by byte offset)",
                format_name(shape.format)
            )?;
            scalar = Some(match (format.numeric, format.widths[0]) {
                (Numeric::Float, 32) => Scalar::F32,
                (Numeric::Sint, 32) => Scalar::I32,
                _ => Scalar::U32,
            });
        } else {
            writeln!(self.out, "{name} ({} bytes, by byte offset)", resource.bytes.len())?;
        }
        let changed = |(word, before): (Word, u32)| {
            (word.writer.is_some() || word.bits != before).then_some(word)
        };
        let words: Vec<_> = run.words(inputs, id).zip(resource.words()).map(changed).collect();
        let mut lines = Vec::new();
        for (offset, words) in (0..).step_by(4 * WORDS_IN_A_LINE).zip(words.chunks(WORDS_IN_A_LINE))
        {
            if words.iter().any(Option::is_some) {
                lines.push((
                    format!("{offset:#06x}"),
                    words.iter().map(|&word| self.cell(word, scalar)).collect(),
                ));
            }
        }
        self.lines(&lines)
    }
}
