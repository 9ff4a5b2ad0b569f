//! The source pane and the output pane.

use ratatui::style::Style;

use crate::front::{Listing, SourceLine};
use crate::tui::inspector::Inspector;
use crate::tui::model::Pane;
use crate::tui::theme;
use crate::tui::widgets::{Canvas, Light, Mark, Row};

pub fn draw(inspector: &Inspector, pane: Pane, canvas: &mut Canvas) {
    let model = &inspector.model;
    let Some(listing) = model.listing(pane) else { return };
    let scroll = inspector.scrolls[pane as usize];
    let rows = || scroll.visible(canvas.height(), listing.rows());
    let labelled = pane == Pane::Source || canvas.width() >= 70;
    let labels = rows().map(|(_, row)| row).chain([listing.rows() - 1]);
    let label_width = labels.map(|row| model.label(pane, row).len()).max().unwrap_or(0);
    let chosen = inspector.cursor(pane).and_then(|row| listing.source_line(row));
    for (y, index) in rows() {
        let mut row = Row {
            light: inspector.light(pane, index),
            label: if labelled {
                format!("{:>label_width$} ", model.label(pane, index))
            } else {
                String::new()
            },
            aside: line_number(listing, index, chosen),
            search: inspector.pattern(pane),
            ..Row::of(listing, index)
        };
        row.indent -= scroll.left as i64;
        match pane {
            Pane::Source => dress_source(inspector, index, &mut row),
            _ => dress_output(inspector, index, &mut row),
        }
        inspector.add_values(pane, index, &mut row);
        row.draw(canvas, 0..canvas.width(), y);
    }
}

fn dress_source(inspector: &Inspector, index: usize, row: &mut Row) {
    let ahead = inspector.is_ahead(Some(index));
    let change = inspector.model.view().filter(|_| !ahead).and_then(|it| it.changes.of_row(index));
    row.mark = inspector.remark_mark(Some(index)).max(change);
    if ahead && row.light == Light::Normal {
        row.light = Light::Faded;
    }
}

fn dress_output(inspector: &Inspector, index: usize, row: &mut Row) {
    let Some(output) = inspector.model.output() else { return };
    let source = output.sources(index).next();
    let remark = inspector.remark_mark(source).filter(|&mark| mark > Mark::Added);
    row.mark = output.mark(index).or(remark);
    if let Some(rival) = inspector.model.their_output() {
        row.mark = rival.mark(index).max(output.mark(index));
        let suspect = rival.rank(index).map(|rank| (format!("suspect {}", rank + 1), theme::ERROR));
        row.aside = suspect.or(row.aside.take());
    }
    if inspector.is_ahead(source) {
        *row = Row { light: row.light, ..Row::default() };
    }
}

/// The number of a row's high-level line, where that differs from the row before, and on all rows
/// of the `chosen` line.
fn line_number(
    listing: &dyn Listing,
    row: usize,
    chosen: Option<SourceLine>,
) -> Option<(String, Style)> {
    let line = listing.source_line(row).filter(|_| !listing.format().is_text())?;
    if chosen == Some(line) {
        return Some((format!("•{}", line.line), theme::ACCENT));
    }
    let before = row.checked_sub(1).and_then(|before| listing.source_line(before));
    (before != Some(line)).then(|| (format!(":{}", line.line), theme::QUIET))
}

/// The high-level line of a pane's cursor, for its lower border.
pub fn source_line(inspector: &Inspector, pane: Pane) -> Option<String> {
    let listing = inspector.model.listing(pane).filter(|it| !it.format().is_text())?;
    let line = listing.source_line(inspector.cursor(pane)?)?;
    let file = line.file.rsplit(['/', '\\']).next().unwrap_or_default();
    Some(format!(" {file}:{} {} ", line.line, line.text.unwrap_or_default().trim()))
}
