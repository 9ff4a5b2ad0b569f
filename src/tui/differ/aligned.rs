//! Two modules and their alignment, made off the drawing thread.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::ir::{Lookup, Module, Operand};
use crate::triage::diff::{Diff, Item, Side};
use crate::tui::model::{Document, turn};
use crate::tui::task::Progress;

/// A shader at a step.
#[derive(Clone)]
pub struct Version {
    pub document: Arc<Document>,
    pub step: &'static str,
}

impl Version {
    /// The steps that have IR of their own.
    pub fn steps(&self) -> Vec<&'static str> {
        let names = self.document.steps().map(|step| step.name);
        names.filter(|name| !matches!(*name, "decode" | "emit")).collect()
    }
}

pub struct Aligned {
    pub versions: [Version; 2],
    pub diff: Diff,
    /// The first row of each run of rows that differ.
    pub differences: Vec<usize>,
    pub summary: String,
    modules: [(Lookup, Module); 2],
    /// Two steps of one shader share their ids, and need none.
    counterparts: Option<FxHashMap<Operand, Operand>>,
}

pub fn are_steps([left, right]: &[Version; 2]) -> bool {
    Arc::ptr_eq(&left.document, &right.document)
}

impl Aligned {
    pub fn new(versions: [Version; 2], progress: &Progress) -> Option<Result<Self>> {
        let _turn = turn();
        let module = |version: &Version| {
            progress.proceed().map(|()| version.document.module_at(version.step))
        };
        let (left, right) = match (module(&versions[0])?, module(&versions[1])?) {
            (Ok(left), Ok(right)) => (left, right),
            (Err(error), _) | (_, Err(error)) => return Some(Err(error)),
        };
        progress.report("aligning")?;
        let shares_ids = are_steps(&versions);
        let diff = if shares_ids { Diff::of_steps } else { Diff::new }(&left, &right);
        let differs = |row: usize| diff.rows[row].differs();
        let starts = |&row: &usize| differs(row) && !row.checked_sub(1).is_some_and(differs);
        Some(Ok(Self {
            differences: (0..diff.rows.len()).filter(starts).collect(),
            summary: diff.summary(),
            counterparts: (!shares_ids).then(|| diff.counterparts()),
            modules: [left, right].map(|module| (Lookup::new(&module), module)),
            versions,
            diff,
        }))
    }

    fn item(&self, side: usize, row: usize) -> Option<Item> {
        let row = self.diff.rows.get(row)?;
        if side == 0 { row.left() } else { row.right() }
    }

    /// The right side is written in the ids of the left, so that the two can be read together.
    pub fn text(&self, side: usize, row: usize) -> Option<String> {
        let item = self.item(side, row)?;
        let sides = self.modules.each_ref().map(|(lookup, module)| Side::with(module, lookup));
        Some(match &self.counterparts {
            Some(counterparts) if side == 1 => sides[1].renumbered(item, &sides[0], counterparts),
            _ => sides[side].text(item),
        })
    }

    /// The row of its file that a line comes from.
    pub fn source(&self, side: usize, row: usize) -> Option<usize> {
        let source = self.item(side, row)?.origin(&self.modules[side].1).row()?;
        (source < self.versions[side].document.shader.rows()).then_some(source)
    }

    /// The row that shows what a source row became, or else the nearest that follows.
    pub fn row_of(&self, side: usize, source: usize) -> Option<usize> {
        let distance = |row| Some((self.source(side, row)?.checked_sub(source)?, row));
        Some((0..self.diff.rows.len()).filter_map(distance).min()?.1)
    }
}
