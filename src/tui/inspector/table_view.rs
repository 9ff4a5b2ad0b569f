//! Which rows of the table are shown, and in what order.

use crate::tui::model::{Tab, Table};
use crate::tui::widgets::matches;

#[derive(Default)]
pub struct TableView {
    pub tab: Tab,
    /// The column to sort by; without one, the table's own order.
    pub sort: Option<usize>,
    pub reversed: bool,
    /// Words that a row must all have.
    pub filter: String,
    /// Indexes into [`Table::rows`].
    pub shown: Vec<usize>,
    /// Those of the longer tab, so that the pane keeps its height.
    pub most_rows: usize,
}

/// Sorts `t10` after `t9`.
fn natural(cell: &str) -> Vec<(usize, &[u8])> {
    let runs = cell.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run)).collect()
}

impl TableView {
    pub fn refresh(&mut self, table: Option<&Table>) {
        let rows = table.map_or(&[][..], |table| &table.rows);
        let passes = |&index: &usize| {
            let has = |word| rows[index].cells.iter().any(|cell| !matches(cell, word).is_empty());
            rows[index].tab == self.tab && self.filter.split_whitespace().all(has)
        };
        self.shown = (0..rows.len()).filter(passes).collect();
        if let Some(column) = self.sort {
            self.shown.sort_by_cached_key(|&row| rows[row].cells.get(column).map(|it| natural(it)));
        }
        if self.reversed {
            self.shown.reverse();
        }
        let descriptors = rows.iter().filter(|row| row.tab == Tab::Descriptors).count();
        self.most_rows = descriptors.max(rows.len() - descriptors);
    }

    pub fn position(&self, row: usize) -> Option<usize> {
        self.shown.iter().position(|&shown| shown == row)
    }
}
