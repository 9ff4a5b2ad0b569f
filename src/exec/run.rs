//! How a run is made, and what comes of it.

use std::collections::BTreeMap;
use std::fmt;

use super::cell::Writer;
use super::inputs::little_endian;
use super::{Aliases, Binder, Inputs, Mark, Port, Program, ResourceId, Site, Varying};
use crate::error::Error;
use crate::ir::{Scalar, Value};

/// What becomes of a multiplication that feeds an addition, where neither is precise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Contraction {
    /// `Fma` rounds once, and separate operations round separately.
    #[default]
    AsWritten,
    Fused,
    Unfused,
}

/// The choices that a driver would make.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    /// A power of two from 4 to 128. Unset, it is what the shader asks for, or else 32.
    pub wave_size: Option<u32>,
    /// The most operations that one wave may run, or the waves of a workgroup that has barriers.
    pub max_steps: u64,
    /// Moves each inexact result to one end of its allowed error. The end depends on this seed,
    /// the operation and its operands, and the seed's lowest bit reverses it. A sum or product that
    /// is rounded and not precise moves by one unit in the last place.
    pub nudge: Option<u64>,
    pub contraction: Contraction,
    /// Whether 32-bit float arithmetic takes denormals as zero.
    pub flush_denormals: bool,
    /// Whether a float that is narrowed to a half rounds toward zero and not to the nearest.
    pub truncate_halves: bool,
    /// Whether a logarithm, root or inverse sine outside its domain is defined, as in IEEE 754 and
    /// Direct3D, and not undefined, as in SPIR-V.
    pub ieee_domains: bool,
    /// Whether helper lanes take part in wave operations. They always do in quad operations.
    pub helpers_in_waves: bool,
    pub binder: &'a dyn Binder,
}

impl Settings<'_> {
    pub fn is_wave_size(lanes: u32) -> bool {
        lanes.is_power_of_two() && (4..=128).contains(&lanes)
    }
}

impl Default for Settings<'_> {
    fn default() -> Self {
        Self {
            wave_size: None,
            max_steps: 10_000_000,
            nudge: None,
            contraction: Contraction::AsWritten,
            flush_denormals: false,
            truncate_halves: false,
            ieee_domains: false,
            helpers_in_waves: true,
            binder: Aliases::NONE,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopKind {
    /// The shader does something that the interpreter cannot, or something meaningless.
    CannotRun,
    StepLimit,
    /// The work or its memory is too large, or its size is not valid.
    Limit,
    /// The observer asked for it.
    Cancelled,
}

/// Why a run did not reach its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stop {
    pub kind: StopKind,
    /// It has the origin of `value`.
    pub error: Error,
    /// The instruction that was running.
    pub value: Option<Value>,
}

impl Stop {
    #[cold]
    pub(super) fn new(kind: StopKind, message: impl fmt::Display) -> Self {
        Self { kind, error: Error::new(message), value: None }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self { kind: StopKind::CannotRun, error, value: None }
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl std::error::Error for Stop {}

/// Four bytes of a resource, or one component of a stage output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Word {
    pub bits: u32,
    pub mark: Mark,
    /// The last instruction that wrote it.
    pub writer: Option<Value>,
}

/// A vertex of a geometry shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Emitted {
    pub invocation: u32,
    pub stream: u32,
    /// Whether it is the first of its strip.
    pub starts_strip: bool,
}

/// The outputs of one varying, with its components side by side.
#[derive(Clone, Debug)]
pub struct VaryingRows<'a> {
    pub varying: Varying,
    /// That of its first variable; empty if there is none.
    pub name: &'a str,
    /// How to read each component's words.
    pub scalars: Vec<Scalar>,
    pub rows: Vec<Vec<Option<Word>>>,
}

/// The copy of a resource that a run makes when it first writes to it.
#[derive(Clone, Debug)]
pub(super) struct Written {
    pub bytes: Vec<u8>,
    pub words: Vec<(Mark, Writer)>,
}

#[derive(Clone, Debug, Default)]
pub struct Run {
    /// If set, the rest is as far as the run got.
    pub stop: Option<Stop>,
    /// One row for each pixel, vertex, control point or primitive, as the stage has them; `None`
    /// where nothing was written, or the pixel was discarded or a helper.
    pub outputs: BTreeMap<Port, Vec<Option<Word>>>,
    /// The pixels that were discarded, in order.
    pub discarded: Vec<u32>,
    /// What each row of a geometry shader's outputs is.
    pub emitted: Vec<Emitted>,
    /// The first undefined value that chose a branch or the place of a write. All that such a lane
    /// then wrote is marked, but what it might have written instead cannot be.
    pub steered: Mark,
    /// Each site that was looked up, with its resource, in the order of first use.
    pub bound: Vec<(Site, ResourceId)>,
    pub steps: u64,
    pub(super) written: Vec<Option<Written>>,
}

impl Run {
    /// The resources that were written to.
    pub fn written(&self) -> impl Iterator<Item = ResourceId> {
        (0..).map(ResourceId).zip(&self.written).filter_map(|(id, copy)| copy.as_ref().map(|_| id))
    }

    /// [`outputs`](Self::outputs) by varying, without those to which nothing was written.
    pub fn varyings<'a>(&self, program: &'a Program) -> Vec<VaryingRows<'a>> {
        let leads: BTreeMap<_, _> = program.outputs.iter().map(|lead| (lead.port, lead)).collect();
        let ports: Vec<_> = self.outputs.iter().collect();
        let varying = |ports: &[(&Port, &Vec<Option<Word>>)]| {
            let (first, width) = (ports[0].0, ports[ports.len() - 1].0.component as usize + 1);
            let height = ports.iter().map(|port| port.1.len()).max().unwrap_or(0);
            let (mut scalars, mut rows) =
                (vec![Scalar::U32; width], vec![vec![None; width]; height]);
            for &(port, words) in ports {
                let component = port.component as usize;
                scalars[component] = leads.get(port).map_or(Scalar::U32, |lead| lead.word_type());
                rows.iter_mut().zip(words).for_each(|(row, &word)| row[component] = word);
            }
            let name = leads.get(first).map_or("", |lead| &lead.name);
            let is_written =
                rows.iter().flatten().any(Option::is_some) || !self.discarded.is_empty();
            is_written.then_some(VaryingRows { varying: first.varying, name, scalars, rows })
        };
        ports.chunk_by(|a, b| a.0.varying == b.0.varying).filter_map(varying).collect()
    }

    /// Records what a run made elsewhere, on a driver say, left in a resource.
    pub fn set_bytes(&mut self, id: ResourceId, bytes: Vec<u8>) {
        self.written.resize(self.written.len().max(id.index() + 1), None);
        self.written[id.index()] = Some(Written { bytes, words: Vec::new() });
    }

    fn copy(&self, id: ResourceId) -> Option<&Written> {
        self.written.get(id.index())?.as_ref()
    }

    /// A resource after the run. `inputs` are those that it ran on.
    pub fn bytes<'a>(&'a self, inputs: &'a Inputs, id: ResourceId) -> &'a [u8] {
        self.copy(id).map_or(&inputs.resources[id].bytes, |copy| &copy.bytes)
    }

    /// As [`bytes`](Self::bytes), with each word's mark and writer.
    pub fn words<'a>(
        &'a self,
        inputs: &'a Inputs,
        id: ResourceId,
    ) -> impl ExactSizeIterator<Item = Word> + Clone {
        let count = self.bytes(inputs, id).len().div_ceil(4);
        (0..count).map(move |index| self.word(inputs, id, index).unwrap_or_default())
    }

    /// One of [`words`](Self::words).
    #[inline]
    pub fn word(&self, inputs: &Inputs, id: ResourceId, index: usize) -> Option<Word> {
        let bits = little_endian(self.bytes(inputs, id).chunks(4).nth(index)?) as u32;
        let note = self.copy(id).and_then(|copy| copy.words.get(index));
        let (mark, writer) = note.copied().unwrap_or_default();
        Some(Word { bits, mark, writer: writer.value() })
    }
}
