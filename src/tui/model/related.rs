//! The relatives of a subject in every pane.

use super::{Model, Pane, Subject};
use crate::ir::Operand;

/// Rows of each pane, sorted.
#[derive(Clone, Debug, Default)]
pub struct Related([Vec<usize>; 4]);

impl Related {
    pub fn rows(&self, pane: Pane) -> &[usize] {
        &self.0[pane as usize]
    }

    pub fn has(&self, pane: Pane, row: usize) -> bool {
        self.rows(pane).binary_search(&row).is_ok()
    }

    pub(super) fn add(&mut self, pane: Pane, rows: impl IntoIterator<Item = usize>) {
        self.0[pane as usize].extend(rows);
    }

    pub(super) fn sorted(mut self) -> Self {
        for rows in &mut self.0 {
            rows.sort_unstable();
            rows.dedup();
        }
        self
    }
}

impl Model {
    /// The source rows that a subject stands for, its own first.
    pub fn sources(&self, subject: Subject) -> Vec<usize> {
        let sources: Option<Vec<_>> = match subject {
            Subject::Source(row) => Some(vec![row]),
            Subject::Ir(operand) => self.view().map(|view| view.sources(operand).collect()),
            Subject::Output(row) => self.output().map(|output| output.sources(row).collect()),
            Subject::Table(row) => {
                self.table().and_then(|it| Some(it.rows.get(row)?.sources.clone()))
            }
        };
        let mut sources = sources.unwrap_or_default();
        sources.retain(|&row| row < self.source().rows());
        sources
    }

    /// The subject is among its own relatives. Where the IR says exactly what became of it, that is
    /// followed; otherwise its relatives are those of its source rows.
    pub fn related(&self, subject: Subject) -> Related {
        let (mut related, sources) = (Related::default(), self.sources(subject));
        related.add(subject.pane(), self.row(subject));
        let exact = match subject {
            Subject::Source(_) => Vec::new(),
            Subject::Ir(operand) => vec![operand],
            Subject::Output(row) => {
                Vec::from_iter(self.output_of_graph().and_then(|it| it.subject(row)))
            }
            Subject::Table(row) => self.table_subjects(row),
        };
        if let Some(graph) = &self.graph {
            related.add(Pane::Cfg, exact.iter().filter_map(|&operand| graph.line_of(operand)));
            if related.rows(Pane::Cfg).is_empty() {
                let made = sources.iter().flat_map(|&row| graph.view.of_row(row));
                related.add(Pane::Cfg, made.filter_map(|operand| graph.line_of(operand)));
            }
        }
        if let Some(output) = self.output().filter(|_| subject.pane() != Pane::Output) {
            let exact = exact.iter().filter(|_| self.output_of_graph().is_some());
            related.add(Pane::Output, exact.flat_map(|&it| output.of_subject(it)));
            if related.rows(Pane::Output).is_empty() {
                related.add(Pane::Output, sources.iter().flat_map(|&row| output.of_source(row)));
            }
        }
        if let Some(table) = self.table().filter(|_| subject.pane() != Pane::Table) {
            related.add(Pane::Table, sources.iter().flat_map(|&row| table.of_source(row)));
            let exact = exact.iter().filter(|_| self.table_of_graph().is_some());
            related.add(Pane::Table, exact.flat_map(|it| table.of_variable(it.value())));
        }
        related.add(Pane::Source, sources);
        related.sorted()
    }

    /// The variables of a row of the table, and the instructions that use it.
    fn table_subjects(&self, row: usize) -> Vec<Operand> {
        let Some(row) = self.table_of_graph().and_then(|table| table.rows.get(row)) else {
            return Vec::new();
        };
        row.variables.iter().chain(&row.uses).map(|&value| value.into()).collect()
    }
}
