//! What a comparison found.

use std::fmt;

use serde::Serialize;

use crate::exec::file::looks_like_float;
use crate::exec::{Cause, Inputs, Port};
use crate::ir::{Scalar, Text, Value};
use crate::triage::pairing::Pairing;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Same,
    Differs,
    Inconclusive,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Same => "same",
            Self::Differs => "differs",
            Self::Inconclusive => "inconclusive",
        })
    }
}

/// Why the verdict is not `Same`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// An output has the wrong value.
    Value,
    /// An output that the source defines rests on an undefined result.
    Undefined,
    /// The source ends, and the other side runs on far longer.
    Endless,
    /// The interpreter finds the two the same, and a driver does not.
    Driver,
    /// The resources or stage variables of the two could not be paired.
    Unpaired,
    CannotRun,
    /// The source wrote nothing that it defines.
    NothingObserved,
    /// The results differ, but rounding or the order of lanes may be the cause.
    Unstable,
    Cancelled,
}

impl Reason {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Value | Self::Undefined | Self::Endless | Self::Driver => Verdict::Differs,
            _ => Verdict::Inconclusive,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// `None` if the two are the same.
    pub reason: Option<Reason>,
    /// The reason in full, where the other fields do not tell it. It may quote the files.
    pub detail: String,
    pub pairing: Option<Pairing>,
    /// The first output that differs.
    pub difference: Option<Difference>,
    /// Likeliest first.
    pub suspects: Vec<Suspect>,
    pub undefined: Vec<Undefined>,
    /// The inputs that show the difference; without one, the first that could be compared.
    pub inputs: Option<Inputs>,
    /// Sorted by row. Only if they were asked for.
    pub links: Vec<Link>,
    /// How many inputs were run, and how many of those could be compared.
    pub tried: u32,
    pub compared: u32,
    /// How many words were compared in all.
    pub words: u64,
    /// The blocks reached and the blocks in all, of the source and of the other side.
    pub blocks: [(usize, usize); 2],
    /// The names in the given inputs that the source does not use.
    pub unused: Vec<String>,
}

impl Comparison {
    pub fn inconclusive(reason: Reason, detail: String) -> Self {
        Self { reason: Some(reason), detail, ..Self::default() }
    }

    pub fn verdict(&self) -> Verdict {
        self.reason.map_or(Verdict::Same, Reason::verdict)
    }

    /// The verdict and its ground. It may quote the files, and have further lines.
    pub fn summary(&self) -> String {
        let why = match (self.reason, self.difference.as_ref().map(|found| &found.place)) {
            (None, _) if self.detail.is_empty() && self.words == 1 => "1 word agrees".into(),
            (None, _) if self.detail.is_empty() => format!("{} words agree", self.words),
            (Some(Reason::Undefined), Some(place)) => {
                format!("{place} rests on an undefined result")
            }
            (Some(Reason::Driver), Some(place)) => {
                format!("{place} is right on the CPU and wrong on the driver")
            }
            (_, Some(place)) => format!("{place} is wrong"),
            _ => self.detail.clone(),
        };
        format!("{}: {why}", self.verdict())
    }
}

/// One word of a run's results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Resource {
        name: Text,
        word: usize,
    },
    /// `name` is the source's, and may be empty. A row is a pixel, vertex or primitive.
    Output {
        name: Text,
        port: Port,
        row: usize,
    },
    /// Whether a pixel is discarded.
    Discard {
        pixel: u32,
    },
    /// How many vertices a geometry shader emits.
    VertexCount,
    /// The stream of an emitted vertex, times two, plus one if it starts a strip.
    Strip {
        vertex: usize,
    },
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resource { name, word } => write!(f, "{name}, word {word}"),
            Self::Output { name, port, row } if name.is_empty() => write!(f, "{port}, row {row}"),
            Self::Output { name, port, row } => write!(f, "{name} ({port}), row {row}"),
            Self::Discard { pixel } => write!(f, "whether pixel {pixel} is discarded"),
            Self::VertexCount => f.write_str("the number of vertices emitted"),
            Self::Strip { vertex } => write!(f, "the stream or strip of vertex {vertex}"),
        }
    }
}

/// A scalar, with its type if that is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seen {
    pub bits: u64,
    pub scalar: Option<Scalar>,
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_float = u32::try_from(self.bits)
            .is_ok_and(|word| looks_like_float(word) || word == f32::NAN.to_bits());
        let scalar = self.scalar.unwrap_or(if is_float { Scalar::F32 } else { Scalar::U64 });
        match scalar.is_float() {
            true => write!(f, "{} ({:#x})", scalar.show(self.bits), self.bits),
            false if self.bits > 0xffff => write!(f, "{:#x}", self.bits),
            false => write!(f, "{}", scalar.show(self.bits)),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Difference {
    pub place: Place,
    /// The lane of the run that wrote it.
    pub lane: Option<u32>,
    pub source: Seen,
    /// `None` if it was not written.
    pub other: Option<Seen>,
    /// How many words differ in all.
    pub count: usize,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lane.iter().try_for_each(|lane| write!(f, "in lane {lane} "))?;
        let other = self.other.map_or("nothing".into(), |seen| seen.to_string());
        write!(f, "the source gives {} and the translation {other}", self.source)?;
        if self.count > 1 { write!(f, ", one of {} such words", self.count) } else { Ok(()) }
    }
}

/// An instruction of the other side that may be at fault.
#[derive(Clone, Debug)]
pub struct Suspect {
    pub value: Value,
    /// Its row in the other side's listing.
    pub row: Option<usize>,
    /// The row of the source that it should have matched.
    pub source_row: Option<usize>,
    /// A lane in which it goes wrong, what it gave there, and what the source gave.
    pub lane: Option<u32>,
    pub got: Option<Seen>,
    pub expected: Option<Seen>,
    pub operands: Vec<Seen>,
    pub why: &'static str,
}

impl Suspect {
    /// What it gave from which operands, and what the source gave.
    pub fn values(&self) -> Option<String> {
        let mut text = format!("lane {} gets {}", self.lane?, self.got?);
        let operands: Vec<_> = self.operands.iter().map(Seen::to_string).collect();
        text.extend((!operands.is_empty()).then(|| format!(" from {}", operands.join(", "))));
        text.extend(self.expected.map(|seen| format!("; the source has {seen}")));
        Some(text)
    }
}

/// An instruction of the other side whose undefined result reaches an output.
#[derive(Clone, Debug)]
pub struct Undefined {
    pub value: Value,
    pub row: Option<usize>,
    pub cause: Cause,
    /// The first output that it reaches.
    pub place: Place,
}

/// Ties a row of the other side to one of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub row: usize,
    pub source_row: usize,
    /// Whether it rests on matched values and not on the translator's word.
    pub inferred: bool,
}
