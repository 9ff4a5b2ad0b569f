//! The two lines at the top: what is open, and the steps.

use std::time::Duration;

use ratatui::layout::Position;
use ratatui::style::Style;

use crate::tui::command::Command;
use crate::tui::inspector::Inspector;
use crate::tui::model::Pane;
use crate::tui::theme;
use crate::tui::widgets::{Canvas, Mark, width};

type Spans = Vec<(String, Style)>;

fn total(spans: &[(String, Style)]) -> i64 {
    spans.iter().map(|span| width(&span.0)).sum()
}

/// The index of the span at a column, if the spans start at column `x`.
fn span_at(spans: &[(String, Style)], mut x: i64, column: u16) -> Option<usize> {
    spans.iter().position(|span| {
        let start = x;
        x += width(&span.0);
        (start..x).contains(&column.into())
    })
}

/// The right end of the first line: a tab for each pane if some are hidden, and then the hints.
fn tabs(inspector: &Inspector) -> Spans {
    let areas = &inspector.areas;
    let hint = |command: Command, text| (format!(" {} {text} ", command.key()), theme::QUIET);
    let help = hint(Command::Help, "keys");
    if !areas.hides_panes() {
        return vec![hint(Command::Search, "find"), hint(Command::GoTo, "go to"), help];
    }
    let tab = |pane: Pane| {
        let hidden = areas.panes[pane as usize].is_empty() && areas.title.width >= 70;
        let text = format!(" {} {} ", pane as usize + 1, inspector.model.name(pane));
        (if hidden { text } else { String::new() }, theme::QUIET)
    };
    Pane::ALL.into_iter().map(tab).chain([help]).collect()
}

pub fn tab_at(inspector: &Inspector, at: Position) -> Option<Pane> {
    let (area, tabs) = (inspector.areas.title, tabs(inspector));
    let index = span_at(&tabs, i64::from(area.right()) - total(&tabs), at.x)?;
    Pane::ALL.get(index).copied().filter(|_| area.contains(at) && inspector.areas.hides_panes())
}

pub fn draw_title(inspector: &Inspector, canvas: &mut Canvas) {
    let (model, shader) = (&inspector.model, &inspector.model.document.shader);
    let mut counts = Spans::new();
    for mark in [Mark::Error, Mark::Warning, Mark::Assumed] {
        if let count @ 1.. = model.remarks().iter().filter(|it| it.mark == mark).count() {
            let noun = match mark {
                _ if canvas.width() < 110 => "",
                Mark::Error => " error",
                Mark::Warning => " to review",
                _ => " assumed",
            };
            counts.push((format!(" {}{count}{noun} ", mark.sign().0), mark.sign().1));
        }
    }
    let mut about = format!(" · {} {}", shader.format(), shader.model());
    match model.view().map_or(&[][..], |view| &view.module.entry_points) {
        [] => {}
        [entry] => about += &format!(" · {}", entry.name),
        all => about += &format!(" · {} entry points ({})", all.len(), Command::Functions.key()),
    }
    canvas.spans(1, 0, [(&model.document.name, theme::STRONG), (&about, theme::PLAIN)]);
    counts.extend(tabs(inspector));
    canvas.spans(canvas.width() - total(&counts), 0, counts);
}

/// Each step and the separator after it, and the column at which they start. They are moved left
/// if the current one would not be seen.
fn steps(inspector: &Inspector) -> (i64, Spans) {
    let translated = inspector.model.translated.as_ref();
    let failed = translated.filter(|it| it.failure.is_some()).map(|it| it.last_step());
    let room = i64::from(inspector.areas.steps.width);
    let mut spans = Spans::new();
    for (index, step) in inspector.model.document.steps().enumerate() {
        let (sign, style) = match failed {
            Some(failed) if index == failed => Mark::Error.sign(),
            Some(failed) if index > failed => ("", theme::STRUCK),
            _ if index == inspector.step => ("", theme::ACCENT),
            _ if index > inspector.step => ("", theme::QUIET),
            _ => ("", theme::PLAIN),
        };
        let name = format!("{sign}{}", step.name);
        spans.push((if index == inspector.step { format!("[{name}]") } else { name }, style));
        spans.push((if room < 120 { " " } else { " › " }.into(), theme::QUIET));
    }
    spans.pop();
    let reach = total(&spans[..spans.len().min(2 * inspector.step + 3)]);
    ((room - reach - total(&effect(inspector)) - 1).min(1), spans)
}

pub fn step_at(inspector: &Inspector, at: Position) -> Option<usize> {
    let (x, spans) = steps(inspector);
    span_at(&spans, x, at.x).filter(|_| inspector.areas.steps.contains(at)).map(|index| index / 2)
}

fn duration(time: Duration) -> String {
    match time.as_micros() {
        micros @ ..1000 => format!("{micros} µs"),
        micros => format!("{:.1} ms", micros as f64 / 1000.0),
    }
}

/// What the current step did, and how long it took.
fn effect(inspector: &Inspector) -> Spans {
    let (model, room) = (&inspector.model, inspector.areas.steps.width);
    let Some(time) = model.translated.as_ref().and_then(|it| it.times.get(inspector.step)) else {
        return Spans::new();
    };
    let view = model.view().filter(|view| view.step == inspector.step);
    let totals = view.map_or(&[][..], |view| &view.changes.totals).iter();
    let counts = totals.filter(|it| room >= 110 || it.2.is_empty()).map(|&(mark, count, noun)| {
        let plural = if count > 1 && !noun.is_empty() { "s" } else { "" };
        let text = format!(" {}{count} {noun}{plural}", mark.sign().0);
        (text.trim_end().into(), mark.sign().1)
    });
    let spans = counts.chain([(format!(" {:>7} ", duration(*time)), theme::QUIET)]);
    spans.filter(|_| room >= 50).collect()
}

pub fn draw_steps(inspector: &Inspector, canvas: &mut Canvas) {
    let ((x, spans), effect) = (steps(inspector), effect(inspector));
    let (end, start) = (canvas.spans(x, 0, spans), canvas.width() - total(&effect));
    let summary = inspector.model.document.steps().nth(inspector.step).map_or("", |it| it.summary);
    if end + 4 + width(summary) < start {
        canvas.text(end + 4, 0, summary, theme::QUIET);
    }
    canvas.spans(start, 0, effect);
}
