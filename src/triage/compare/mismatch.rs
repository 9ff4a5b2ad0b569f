//! Sets the results of two runs side by side, word by word.

use std::collections::BTreeSet;

use super::Place;
use super::trial::{Bench, OTHER, SOURCE};
use crate::exec::{Inputs, Mark, Port, Record, ResourceId, Role, Run, Word};
use crate::ir::{Scalar, Stage};

/// One word of a run's results; a [`Place`] without its names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spot {
    Resource(ResourceId, usize),
    Output(Port, usize),
    Discard(u32),
    VertexCount,
    Strip(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Mismatch {
    pub spot: Spot,
    pub source: Word,
    /// `None` if it was not written.
    pub other: Option<Word>,
}

#[derive(Debug, Default)]
pub struct Tally {
    /// How many words the source defines, among those that either side wrote.
    pub words: u64,
    pub wrong: Vec<Mismatch>,
    /// The words that are equal, but undefined on the other side.
    pub lucky: Vec<Mismatch>,
}

impl Mismatch {
    pub fn is_equal(&self) -> bool {
        self.other.is_some_and(|other| other.bits == self.source.bits)
    }

    /// Why the other side's word is undefined, if it is.
    pub fn mark(&self) -> Mark {
        self.other.map_or(Mark::DEFINED, |word| word.mark)
    }
}

impl Spot {
    pub fn word(self, run: &Run, inputs: &Inputs) -> Option<Word> {
        let plain = |bits| Some(Word { bits, mark: run.steered, writer: None });
        match self {
            Self::Resource(id, word) => run.word(inputs, id, word),
            Self::Output(port, row) => *run.outputs.get(&port)?.get(row)?,
            Self::Discard(pixel) => plain(run.discarded.binary_search(&pixel).is_ok().into()),
            Self::VertexCount => plain(run.emitted.len() as u32),
            Self::Strip(vertex) => {
                let emitted = run.emitted.get(vertex)?;
                plain(emitted.stream.wrapping_mul(2) | u32::from(emitted.starts_strip))
            }
        }
    }

    /// The lane that a stage's row belongs to, where each lane has one.
    pub fn lane(self, bench: &Bench, inputs: &Inputs) -> Option<u32> {
        use Stage::{Domain, Pixel, Vertex};
        let program = &bench.programs[SOURCE];
        let row = match self {
            Self::Output(_, row) if matches!(program.stage, Vertex | Domain | Pixel) => row as u32,
            Self::Discard(pixel) => pixel,
            _ => return None,
        };
        (0..program.work(inputs).1 as u32).find(|&lane| program.row(inputs, lane) == row)
    }

    /// The node that wrote `word` here.
    pub fn writer(self, word: Word, lane: Option<u32>, record: &Record) -> Option<u32> {
        let writer = word.writer?;
        if let Self::Resource(id, index) = self {
            return record.last_write(id, index, writer);
        }
        let mut own =
            (0..record.nodes.len() as u32).zip(&record.nodes).rev().filter(|(_, node)| {
                node.value == writer
                    && matches!(node.role, Role::Move | Role::Write(_))
                    && lane.is_none_or(|lane| lane == node.lane)
            });
        let exact = own.clone().find(|(_, node)| node.bits as u32 == word.bits);
        exact.or_else(|| own.next()).map(|found| found.0)
    }
}

impl Tally {
    /// `runs` are the source's and the other's.
    pub fn new(bench: &Bench, inputs: &Inputs, runs: [&Run; 2]) -> Self {
        let (mut tally, [source, other]) = (Self::default(), runs);
        let mut add =
            |spot: Spot| tally.add(spot, spot.word(source, inputs), spot.word(other, inputs));
        let discarded: BTreeSet<_> = source.discarded.iter().chain(&other.discarded).collect();
        discarded.iter().for_each(|&&pixel| add(Spot::Discard(pixel)));
        let program = &bench.programs[SOURCE];
        if program.stage == Stage::Pixel && program.outputs.is_empty() && discarded.is_empty() {
            // Letting its pixels through is all that a shader for depth alone does.
            (0..program.work(inputs).1 as u32).for_each(|pixel| add(Spot::Discard(pixel)));
        }
        if source.emitted.len().max(other.emitted.len()) > 0 {
            add(Spot::VertexCount);
            (0..source.emitted.len()).for_each(|vertex| add(Spot::Strip(vertex)));
        }
        let is_ignored = |port| bench.pairing.as_ref().is_some_and(|pairing| pairing.ignores(port));
        for (&port, rows) in source.outputs.iter().filter(|output| !is_ignored(*output.0)) {
            let live = (0..rows.len()).filter(|&row| !discarded.contains(&(row as u32)));
            live.for_each(|row| add(Spot::Output(port, row)));
        }
        for id in source.written().chain(other.written()).collect::<BTreeSet<_>>() {
            let pairs = source.words(inputs, id).zip(other.words(inputs, id)).enumerate();
            for (index, (one, two)) in pairs {
                if one.writer.or(two.writer).is_some() || one.bits != two.bits {
                    tally.add(Spot::Resource(id, index), Some(one), Some(two));
                }
            }
        }
        tally
    }

    fn add(&mut self, spot: Spot, source: Option<Word>, other: Option<Word>) {
        let Some(source) = source.filter(|word| !word.mark.is_undefined()) else { return };
        let pair = Mismatch { spot, source, other };
        self.words += 1;
        if !pair.is_equal() {
            self.wrong.push(pair);
        } else if pair.mark().is_undefined() {
            self.lucky.push(pair);
        }
    }
}

impl Bench<'_> {
    pub fn place(&self, spot: Spot, inputs: &Inputs) -> Place {
        match spot {
            Spot::Resource(id, word) => {
                Place::Resource { name: inputs.resources.name(id).into(), word }
            }
            Spot::Output(port, row) => {
                let lead = self.programs[SOURCE].outputs.iter().find(|lead| lead.port == port);
                Place::Output {
                    name: lead.map(|lead| lead.name.clone()).unwrap_or_default(),
                    port,
                    row,
                }
            }
            Spot::Discard(pixel) => Place::Discard { pixel },
            Spot::VertexCount => Place::VertexCount,
            Spot::Strip(vertex) => Place::Strip { vertex },
        }
    }

    /// The type of a word, where the source declares one.
    pub fn scalar(&self, spot: Spot) -> Option<Scalar> {
        match spot {
            Spot::Output(port, _) => {
                let lead = self.programs[SOURCE].outputs.iter().find(|lead| lead.port == port)?;
                Some(lead.word_type())
            }
            Spot::Discard(_) => Some(Scalar::Bool),
            _ => None,
        }
    }

    /// Whether the other side declares nothing in the place of this output.
    pub fn lacks(&self, spot: Spot) -> bool {
        let Spot::Output(port, _) = spot else { return false };
        self.programs[OTHER].outputs.iter().all(|lead| lead.port.varying != port.varying)
    }
}
