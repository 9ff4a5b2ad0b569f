//! What the output pane shows: a listing, and what each of its rows is linked to.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxBuildHasher;
use similar::{Algorithm, DiffTag};

use super::multimap::Multimap;
use crate::back::Output;
use crate::error::Result;
use crate::front::{self, Listing};
use crate::ir::{Module, Operand};
use crate::links::Links;
use crate::pipeline::Options;
use crate::tui::widgets::Mark;

pub struct Emitted {
    pub listing: Arc<dyn Listing>,
    /// The file that it lists.
    pub bytes: Arc<[u8]>,
    /// What each row defines, performs, names or decorates in the IR.
    subjects: Vec<Option<Operand>>,
    sources: Multimap,
    by_source: Multimap,
    by_subject: Multimap,
    /// How each row differs from the translation before this one; empty for the first.
    marks: Vec<Option<Mark>>,
    /// The rows of that translation that have no counterpart here.
    pub lost: usize,
}

/// One dense key for the three kinds of id that rows are found by.
fn key(subject: Operand) -> Option<usize> {
    match subject {
        Operand::Value(value) => Some(2 * value.index()),
        Operand::Block(block) => Some(4 * block.index() + 1),
        Operand::Function(function) => Some(4 * function.index() + 3),
        _ => None,
    }
}

impl Emitted {
    /// `links` pairs a row of the listing with a row of the source, a row's own source first.
    /// `subjects` has an entry for each row, or none at all.
    pub fn new(
        listing: Arc<dyn Listing>,
        bytes: Arc<[u8]>,
        links: &[(usize, usize)],
        subjects: Vec<Option<Operand>>,
    ) -> Self {
        let keyed = || subjects.iter().enumerate().filter_map(|(row, &it)| Some((key(it?)?, row)));
        Self {
            sources: Multimap::new(|| links.iter().copied()),
            by_source: Multimap::new(|| links.iter().map(|&(row, source)| (source, row))),
            by_subject: Multimap::new(keyed),
            listing,
            bytes,
            subjects,
            marks: Vec::new(),
            lost: 0,
        }
    }

    /// The output of our own translation, whose last state is `module`.
    pub fn of(output: &Output, module: &Module) -> Result<Self> {
        let options = Options { format: Some(output.code.format()), ..Options::default() };
        let bytes: Arc<[u8]> = output.code.bytes().into();
        let listing: Box<dyn Listing> = front::decode(&bytes, None, &options)?;
        let (derived, mut links) = (Links::new(module), Vec::new());
        let (mut subjects, mut row) = (vec![None; listing.rows()], 0);
        for link in output.links.iter().take_while(|_| listing.rows() > 0) {
            while row + 1 < listing.rows() && listing.offset(row + 1) <= link.offset {
                row += 1;
            }
            subjects[row] = link.subject;
            links.extend(derived.sources(link).map(|source| (row, source)));
        }
        Ok(Self::new(listing.into(), bytes, &links, subjects))
    }

    pub fn subject(&self, row: usize) -> Option<Operand> {
        *self.subjects.get(row)?
    }

    pub fn sources(&self, row: usize) -> impl ExactSizeIterator<Item = usize> {
        self.sources.get(row)
    }

    pub fn of_source(&self, source: usize) -> impl ExactSizeIterator<Item = usize> {
        self.by_source.get(source)
    }

    pub fn of_subject(&self, subject: Operand) -> impl Iterator<Item = usize> {
        key(subject).into_iter().flat_map(|key| self.by_subject.get(key))
    }

    pub fn mark(&self, row: usize) -> Option<Mark> {
        *self.marks.get(row)?
    }

    pub fn marked(&self) -> impl Iterator<Item = Mark> {
        self.marks.iter().flatten().copied()
    }

    /// Marks the rows that differ from an earlier output in more than the numbers of their ids.
    pub fn mark_changes(&mut self, earlier: &Self) {
        if earlier.listing.format() != self.listing.format() {
            return;
        }
        let (old, new) = (fingerprints(&*earlier.listing), fingerprints(&*self.listing));
        let deadline = Some(Instant::now() + Duration::from_secs(2));
        self.marks = vec![None; new.len()];
        for change in similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline)
        {
            let (tag, old, new) = change.as_tag_tuple();
            self.lost += old.len().saturating_sub(new.len());
            for (at, mark) in self.marks[new].iter_mut().enumerate() {
                let kind = if at < old.len() { Mark::Changed } else { Mark::Added };
                *mark = (tag != DiffTag::Equal).then_some(kind);
            }
        }
    }
}

fn fingerprints(listing: &dyn Listing) -> Vec<u64> {
    let fingerprint = |row| {
        let text = listing.text(row);
        let unnumbered = |word| str::trim_end_matches(word, |c: char| c.is_ascii_digit());
        let words = text.split(' ').filter(|&word| unnumbered(word) != "%");
        FxBuildHasher.hash_one(words.collect::<Vec<_>>())
    };
    (0..listing.rows()).map(fingerprint).collect()
}
