//! What a step added, changed and removed. Ids are never reused, so nothing has to be guessed.

use std::hash::BuildHasher;
use std::num::NonZeroU32;

use rustc_hash::FxBuildHasher;

use crate::ir::{Module, Op, Operand, Value};
use crate::tui::widgets::Mark;

/// A hash of each instruction and block that a module shows: enough to compare it with the next
/// state, in a fraction of its memory.
pub struct Digest {
    values: Vec<Option<NonZeroU32>>,
    blocks: Vec<Option<NonZeroU32>>,
    phis: usize,
}

fn hash(of: impl std::hash::Hash) -> Option<NonZeroU32> {
    NonZeroU32::new(FxBuildHasher.hash_one(of) as u32 | 1)
}

impl Digest {
    pub fn new(module: &Module) -> Self {
        let (mut values, mut blocks) =
            (vec![None; module.value_bound()], vec![None; module.blocks.len()]);
        let locals = module.functions.iter().flat_map(|function| &function.locals);
        let variables = module.variables.iter().chain(locals).copied();
        let code = module.function_ids().flat_map(|function| module.body(function));
        for value in variables.filter(|&value| module[value].op == Op::Variable).chain(code) {
            let inst = &module[value];
            values[value.index()] = hash((inst.op, inst.ty, inst.flags, module.operands(value)));
        }
        let mut phis = 0;
        for &block in module.functions.iter().flat_map(|function| &function.blocks) {
            let merge = &module[block].merge;
            blocks[block.index()] = hash((merge.merge_block(), merge.continue_target()));
            phis += module[block].phis.len();
        }
        Self { values, blocks, phis }
    }

    pub fn instructions(&self) -> usize {
        self.values.iter().flatten().count()
    }
}

pub struct Changes {
    values: Vec<Option<Mark>>,
    blocks: Vec<Option<Mark>>,
    rows: Vec<Option<Mark>>,
    /// Counts for the header: a mark, how many have it, and of what.
    pub totals: Vec<(Mark, usize, &'static str)>,
}

fn compare(before: &[Option<NonZeroU32>], after: &[Option<NonZeroU32>]) -> Vec<Option<Mark>> {
    let before = before.iter().chain(std::iter::repeat(&None));
    let marks = before.zip(after).map(|pair| match pair {
        (before, after) if before == after => None,
        (None, _) => Some(Mark::Added),
        (_, None) => Some(Mark::Removed),
        _ => Some(Mark::Changed),
    });
    marks.collect()
}

impl Changes {
    pub fn new(before: &Digest, after: &Digest, module: &Module, rows: usize) -> Self {
        let values = compare(&before.values, &after.values);
        let blocks = compare(&before.blocks, &after.blocks);
        let mut rows = vec![None; rows];
        for (index, &mark) in values.iter().enumerate().filter(|(_, mark)| mark.is_some()) {
            if let Some(row) = rows.get_mut(module[Value::new(index)].origin.index()) {
                *row = if row.is_none() || *row == mark { mark } else { Some(Mark::Changed) };
            }
        }
        // A row counts as removed only when nothing is left of it.
        for (index, _) in after.values.iter().enumerate().filter(|(_, hash)| hash.is_some()) {
            if let Some(row @ Some(Mark::Removed)) =
                rows.get_mut(module[Value::new(index)].origin.index())
            {
                *row = Some(Mark::Changed);
            }
        }
        let count =
            |marks: &[Option<Mark>], mark| marks.iter().filter(|&&it| it == Some(mark)).count();
        let mut totals = Vec::from(
            [Mark::Added, Mark::Changed, Mark::Removed]
                .map(|mark| (mark, count(&values, mark), "")),
        );
        totals
            .extend([Mark::Added, Mark::Removed].map(|mark| (mark, count(&blocks, mark), "block")));
        totals.push((Mark::Added, after.phis.saturating_sub(before.phis), "phi"));
        totals.push((Mark::Removed, before.phis.saturating_sub(after.phis), "phi"));
        totals.retain(|total| total.1 > 0);
        Self { values, blocks, rows, totals }
    }

    pub fn of(&self, subject: Operand) -> Option<Mark> {
        match subject {
            Operand::Value(value) => *self.values.get(value.index())?,
            Operand::Block(block) => *self.blocks.get(block.index())?,
            _ => None,
        }
    }

    /// What happened to the IR of a source row.
    pub fn of_row(&self, row: usize) -> Option<Mark> {
        *self.rows.get(row)?
    }
}
