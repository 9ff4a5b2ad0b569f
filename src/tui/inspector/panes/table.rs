//! The descriptor pane, whose second tab has the stage's inputs and outputs.

use ratatui::style::Style;

use crate::tui::command::Command;
use crate::tui::inspector::Inspector;
use crate::tui::model::{Column, Pane, Tab};
use crate::tui::theme;
use crate::tui::widgets::{Canvas, Light, Mark, Row, width};

const GAP: usize = 2;

/// What the pane's title says after its name.
pub fn state(inspector: &Inspector) -> String {
    let (view, key) = (&inspector.table, Command::SwitchTable.key());
    let mut state = match view.tab {
        Tab::Descriptors => format!("{key}: inputs and outputs"),
        Tab::Interface => format!("showing inputs and outputs · {key}: back"),
    };
    if inspector.is_before("scan") {
        state = format!("as scan will find them · {state}");
    }
    if !view.filter.is_empty() {
        state = format!("filter: {} · {state}", view.filter);
    }
    state
}

pub fn draw(inspector: &Inspector, canvas: &mut Canvas) {
    let Some(table) = inspector.model.table() else { return };
    let (view, scroll) = (&inspector.table, inspector.scrolls[Pane::Table as usize]);
    let (columns, left) = (table.columns(view.tab), scroll.left as i64);
    let arrow = if view.reversed { "▼" } else { "▲" };
    let heading = |(index, column): (usize, &Column)| {
        (
            format!("{}{}", column.heading, if view.sort == Some(index) { arrow } else { "" }),
            theme::QUIET,
        )
    };
    let headings = columns.iter().enumerate().map(heading);
    draw_cells(canvas, columns, left, 0, headings, theme::PLAIN);
    let is_scan = inspector.model.document.step_index("scan") == Some(inspector.step);
    for (y, place) in scroll.visible(canvas.height() - 1, view.shown.len()) {
        let (index, y) = (view.shown[place], y + 1);
        let row = &table.rows[index];
        let found = (is_scan && view.tab == Tab::Descriptors).then_some(Mark::Added);
        let mark = row.is_unbound.then_some(Mark::Warning).or(row.mark).or(found);
        let light = inspector.light(Pane::Table, index);
        Row { light, mark, ..Row::default() }.draw(canvas, 0..canvas.width(), y);
        let cells =
            inspector.replay.map_or_else(|| row.cells.clone(), |last| row.cells_up_to(last));
        let style = |column| match light.style() {
            _ if row.changed.contains(&column) => {
                light.style().unwrap_or(theme::CHANGED).patch(theme::UNDERLINED)
            }
            Some(whole) => whole,
            None if column == 0 => theme::STRONG,
            None => theme::PLAIN,
        };
        let behind = light
            .style()
            .filter(|_| matches!(light, Light::Linked | Light::Selected))
            .unwrap_or_default();
        draw_cells(canvas, columns, left, y, cells.into_iter().zip((0..).map(style)), behind);
    }
}

fn draw_cells(
    canvas: &mut Canvas,
    columns: &[Column],
    left: i64,
    y: i64,
    cells: impl Iterator<Item = (String, Style)>,
    behind: Style,
) {
    let mut area = canvas.area();
    (area.x, area.width) =
        (area.x + Row::GUTTER as u16, area.width.saturating_sub(Row::GUTTER as u16));
    let (canvas, mut x) = (&mut canvas.within(area), -left);
    for (column, (text, style)) in columns.iter().zip(cells).filter(|(column, _)| column.width > 0)
    {
        let next = x + (column.width + GAP) as i64;
        let end = canvas.text(x, y, &text, style);
        canvas.fill(end.min(next - 1)..canvas.width(), y, ' ', behind);
        if x + width(&text) >= next {
            canvas.put(next - 2, y, '…', style);
        }
        x = next;
    }
    if x - GAP as i64 > canvas.width() {
        canvas.put(canvas.width() - 1, y, '…', behind);
    }
}
