//! A comparison, as text and as JSON.

use std::io::{self, Write};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::Args;
use super::job::Loaded;
use crate::cli::batch::shown;
use crate::cli::site::Site;
use crate::cli::{Status, print_json};
use crate::text::plain;
use crate::triage::compare::{Comparison, Place, Seen, Side, Suspect, Verdict};

/// How many suspects, and how many undefined results, the text shows.
const SHOWN: usize = 3;

pub struct Report {
    pub comparison: Comparison,
    pub other_bytes: Vec<u8>,
    pub other_path: Option<PathBuf>,
    source: String,
    other: String,
    /// For each suspect, its instruction and the source's.
    suspects: Vec<[Site; 2]>,
    undefined: Vec<Site>,
    /// The files or steps that were compared in turn, if there were several.
    sequence: Vec<(String, Verdict)>,
}

impl Report {
    pub fn new(source: &Loaded, other: Side, name: String, comparison: Comparison) -> Self {
        let sites = |suspect: &Suspect| {
            [
                Site::of_row(other.shader, suspect.row),
                Site::of_row(&*source.input.shader, suspect.source_row),
            ]
        };
        Self {
            suspects: comparison.suspects.iter().map(sites).collect(),
            undefined: comparison
                .undefined
                .iter()
                .map(|one| Site::of_row(other.shader, one.row))
                .collect(),
            comparison,
            other_bytes: Vec::new(),
            other_path: None,
            source: shown(&source.input.path),
            other: name,
            sequence: Vec::new(),
        }
    }

    /// Of two files with the same bytes.
    pub fn identical(source: String, other: String) -> Self {
        let comparison =
            Comparison { detail: "the files are identical".into(), ..Comparison::default() };
        let (other_bytes, other_path, suspects, undefined, sequence) = Default::default();
        Self { comparison, other_bytes, other_path, source, other, suspects, undefined, sequence }
    }

    pub fn of_bytes(self, other_bytes: Vec<u8>, other_path: Option<PathBuf>) -> Self {
        Self { other_bytes, other_path, ..self }
    }

    pub fn in_sequence(self, sequence: Vec<(String, Verdict)>) -> Self {
        Self { sequence, ..self }
    }

    pub fn other_name(&self) -> &str {
        &self.other
    }

    pub fn verdict(&self) -> Verdict {
        self.comparison.verdict()
    }

    pub fn status(&self) -> Status {
        match self.verdict() {
            Verdict::Same => Status::Fine,
            Verdict::Differs => Status::Finding,
            Verdict::Inconclusive => Status::Inconclusive,
        }
    }

    pub fn print(&self, args: &Args, out: &mut dyn Write) -> io::Result<()> {
        if args.json {
            return print_json(out, &self.json());
        }
        self.print_text(out)?;
        let is_saved = args.save_inputs.is_some() || args.report.is_some();
        if self.verdict() == Verdict::Differs && !is_saved && args.execution.inputs.is_none() {
            writeln!(
                out,
                "\nThe same command finds the same inputs; --save-inputs FILE or --report DIR keeps them."
            )?;
        }
        Ok(())
    }

    /// For a folder: one line, unless the two are the same.
    pub fn print_line(&self, args: &Args, out: &mut dyn Write) -> io::Result<()> {
        if args.json {
            return print_json(out, &self.json());
        }
        if self.verdict() != Verdict::Same {
            let summary = self.comparison.summary();
            let suspect =
                self.suspects.first().map(|sites| format!("; suspect at {}", sites[0].label));
            let first = summary.lines().next().unwrap_or_default();
            writeln!(
                out,
                "{}, {}: {}{}",
                self.source,
                self.other,
                plain(first),
                suspect.unwrap_or_default()
            )?;
        }
        Ok(())
    }

    pub fn print_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Comparison { pairing, difference, tried, compared, blocks, .. } = &self.comparison;
        for (name, verdict) in &self.sequence {
            writeln!(out, "{verdict:<13}{name}")?;
        }
        writeln!(
            out,
            "{}{} against {}",
            if self.sequence.is_empty() { "" } else { "\n" },
            self.source,
            self.other
        )?;
        let pairing = pairing.as_ref().map(ToString::to_string).unwrap_or_default();
        pairing.lines().try_for_each(|line| writeln!(out, "{}", plain(line)))?;
        writeln!(out)?;
        self.comparison.summary().lines().try_for_each(|line| writeln!(out, "{}", plain(line)))?;
        if let Some(found) = difference {
            writeln!(out, "  {found}")?;
        }
        if *tried > 0 {
            let [(source, of_source), (other, of_other)] = blocks;
            writeln!(out, "  inputs: {tried} tried, {compared} compared")?;
            writeln!(
                out,
                "  blocks reached: {source} of {of_source} in the source, {other} of {of_other} in the translation"
            )?;
        }
        self.print_suspects(out)?;
        self.print_undefined(out)
    }

    fn print_suspects(&self, out: &mut dyn Write) -> io::Result<()> {
        let suspects = self.comparison.suspects.iter().zip(&self.suspects).take(SHOWN);
        for (number, (suspect, [own, source])) in (1..).zip(suspects) {
            writeln!(out, "\nsuspect {number}, {}: {}", own.label, suspect.why)?;
            writeln!(out, "    {}", own.shown_text())?;
            if !source.label.is_empty() {
                writeln!(
                    out,
                    "  from the source's {}:\n    {}",
                    source.label,
                    source.shown_text()
                )?;
            }
            suspect.values().iter().try_for_each(|values| writeln!(out, "  {values}"))?;
        }
        Ok(())
    }

    fn print_undefined(&self, out: &mut dyn Write) -> io::Result<()> {
        let Comparison { undefined, suspects, .. } = &self.comparison;
        let is_shown = |value| suspects.iter().take(SHOWN).any(|suspect| suspect.value == value);
        let others = undefined.iter().zip(&self.undefined).filter(|one| !is_shown(one.0.value));
        for (one, site) in others.take(SHOWN) {
            writeln!(out, "\nundefined, {}: {}", site.label, one.cause.text())?;
            writeln!(
                out,
                "    {}\n  it reaches {}",
                site.shown_text(),
                plain(&one.place.to_string())
            )?;
        }
        Ok(())
    }

    fn json(&self) -> Value {
        let Comparison { reason, pairing, difference, blocks, .. } = &self.comparison;
        let bits = |seen: Option<Seen>| seen.map(|seen| seen.bits);
        let suspects =
            self.comparison.suspects.iter().zip(&self.suspects).map(|(suspect, [own, source])| {
                json!({
                    "offset": own.offset, "source_offset": source.offset, "text": own.text,
                    "source_text": source.text, "why": suspect.why, "lane": suspect.lane,
                    "value": bits(suspect.got), "source_value": bits(suspect.expected),
                })
            });
        let undefined = self.comparison.undefined.iter().zip(&self.undefined).map(|(one, site)| {
            json!({"offset": site.offset, "text": site.text, "cause": one.cause.text(), "output": one.place.to_string()})
        });
        let difference = difference.as_ref().map(|found| {
            let (output, index) = match &found.place {
                Place::Resource { name, word } => (name.to_string(), Some(*word)),
                Place::Output { port, row, .. } => (port.to_string(), Some(*row)),
                Place::Discard { pixel } => ("discarded".into(), Some(*pixel as usize)),
                Place::VertexCount => ("emitted".into(), None),
                Place::Strip { vertex } => ("emitted".into(), Some(*vertex)),
            };
            json!({
                "output": output, "index": index, "lane": found.lane, "source_value": found.source.bits,
                "value": bits(found.other), "count": found.count,
            })
        });
        let sequence = self
            .sequence
            .iter()
            .map(|(other, verdict)| json!({"other": other, "verdict": verdict}));
        let [source, other] =
            blocks.map(|(reached, total)| json!({"reached": reached, "total": total}));
        json!({
            "verdict": self.verdict(), "reason": reason, "message": self.comparison.summary(),
            "source": self.source, "other": self.other, "difference": difference,
            "suspects": Value::from_iter(suspects), "undefined": Value::from_iter(undefined),
            "tried": self.comparison.tried, "compared": self.comparison.compared,
            "blocks": {"source": source, "other": other}, "pairing": pairing,
            "sequence": Value::from_iter(sequence),
        })
    }
}
