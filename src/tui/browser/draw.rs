//! Drawing the list and the preview. Only the rows in view are formatted.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;

use super::Browser;
use super::columns::{COLUMNS, Column};
use crate::folder::{Entry, FILTER_HELP};
use crate::text::plain;
use crate::tui::command::Command;
use crate::tui::theme;
use crate::tui::widgets::{Canvas, Light, Mark, Row, width, wrap};

/// From this width on, the preview stands beside the list.
const SIDE_BY_SIDE: u16 = 140;
/// Below this height there is no room for it under the list.
const STACKED: u16 = 18;
/// Where the explanations of [`FILTER_HELP`] start.
const HELP_INDENT: usize = 19;

pub fn draw(browser: &mut Browser, canvas: &mut Canvas) {
    let area = canvas.area();
    let [title, body, _] = Layout::vertical([Length(1), Fill(1), Length(1)]).areas(area);
    let [list, preview] = match area.width {
        _ if browser.maximised => [body, Rect::ZERO],
        SIDE_BY_SIDE.. => Layout::horizontal([Fill(3), Fill(2)]).areas(body),
        _ if area.height >= STACKED => Layout::vertical([Fill(3), Fill(2)]).areas(body),
        _ => [body, Rect::ZERO],
    };
    draw_title(browser, &mut canvas.within(title));
    draw_list(browser, &mut canvas.within(list));
    draw_preview(browser, &mut canvas.within(preview));
    canvas.hints(&[
        (Command::Follow, "opens"),
        (Command::Return, "comes back"),
        (Command::Search, "filter"),
        (Command::Sort, "sort"),
        (Command::Help, "keys"),
        (Command::Quit, "quits"),
    ]);
    if browser.shows_filter_help {
        draw_filter_help(&mut canvas.within(body));
    }
}

fn draw_title(browser: &Browser, canvas: &mut Canvas) {
    if let Some(fault) = &browser.filter_fault {
        canvas.text(1, 0, fault.message(), theme::WARNING);
        return;
    }
    let list = &browser.list;
    let shaders = browser.index.files.len() - list.skipped - list.unread;
    let counts = [
        (shaders, if shaders == 1 { "shader" } else { "shaders" }, theme::PLAIN),
        (list.unread, "unread", theme::QUIET),
        (list.with_findings, "to review", theme::WARNING),
        (list.with_errors, "failed", theme::ERROR),
        (list.skipped, "skipped", theme::QUIET),
    ];
    let counts = counts.into_iter().filter(|count| count.0 > 0);
    let counts: Vec<_> =
        counts.map(|(count, what, style)| (format!(" · {count} {what}"), style)).collect();
    let room = canvas.width() - 1 - counts.iter().map(|count| width(&count.0)).sum::<i64>();
    let x = draw_path(canvas, 1..room.max(12), 0, &browser.root.to_string_lossy(), theme::STRONG);
    canvas.spans(x, 0, counts);
}

/// A path that is too long loses its start. Returns the column after it.
fn draw_path(
    canvas: &mut Canvas,
    columns: std::ops::Range<i64>,
    y: i64,
    path: &str,
    style: Style,
) -> i64 {
    let x = columns.start.min(columns.end - width(path));
    canvas.clipped(columns, x, y, &plain(path), |_| style);
    x + width(path)
}

fn name(browser: &Browser, file: usize) -> String {
    let path = &browser.index.files[file].path;
    path.strip_prefix(&browser.root).unwrap_or(path).to_string_lossy().into()
}

fn mark(entry: &Entry) -> Option<Mark> {
    let has_remark = !entry.findings.is_empty() || entry.covered == Some(false);
    entry.error.as_ref().map(|_| Mark::Error).or(has_remark.then_some(Mark::Warning))
}

fn draw_list(browser: &mut Browser, canvas: &mut Canvas) {
    let (count, order) = (browser.list.shown.len(), browser.order);
    let by = order.column.map_or("path", |column| COLUMNS[column].heading);
    let mut state = format!("by {by}{}", if order.reversed { ", reversed" } else { "" });
    if !browser.filter.1.is_empty() {
        state = format!("filter: {} · {state}", browser.filter.1);
    }
    let place = format!("{}/{count}", count.min(browser.scroll.cursor + 1));
    let inside = canvas.pane("Shaders", &state, &place, true);
    let canvas = &mut canvas.within(inside);
    browser.rows = Layout::vertical([Length(1), Fill(1)]).areas::<2>(inside)[1];
    let (page, scroll) = (usize::from(browser.rows.height), &mut browser.scroll);
    scroll.reveal(scroll.cursor..scroll.cursor + 1, page, count);
    let (scroll, shown) = (*scroll, &browser.list.shown);
    browser.index.want(&shown[scroll.top..count.min(scroll.top + page)]);
    if count == 0 {
        let why = match browser.filter.1.is_empty() {
            _ if browser.listing.is_running() || browser.reading.is_running() => "…",
            true => "No shader was found under this folder.",
            false => "No shader passes the filter.",
        };
        canvas.text(Row::GUTTER, 0, why, theme::QUIET);
        return;
    }
    draw_cells(canvas, 0, "path", |column| column.heading.into(), theme::QUIET);
    for (y, place) in scroll.visible(page as i64, count) {
        let entry = browser.index.entry(shown[place]);
        let light = if place == scroll.cursor { Light::Selected } else { Light::Normal };
        let row = Row { light, mark: entry.and_then(mark), ..Row::default() };
        row.draw(canvas, 0..canvas.width(), y + 1);
        let style = light.style().unwrap_or(entry.map_or(theme::QUIET, |_| theme::PLAIN));
        let text = |column: &Column| entry.map(column.text).unwrap_or_default();
        draw_cells(canvas, y + 1, &name(browser, shown[place]), text, style);
    }
}

/// The path gets the room that the other columns leave.
fn draw_cells(
    canvas: &mut Canvas,
    y: i64,
    path: &str,
    text: impl Fn(&Column) -> String,
    style: Style,
) {
    let room = canvas.width();
    let mut end = room;
    for column in COLUMNS.iter().rev().filter(|column| column.room <= room) {
        let (start, text) = (end - column.width as i64, text(column));
        let x = if column.is_number { start.max(end - 1 - width(&text)) } else { start };
        canvas.clipped(start..end, x, y, &plain(&text), |_| style);
        end = start - 1;
    }
    draw_path(canvas, Row::GUTTER..end, y, path, style);
}

fn facts(entry: &Entry) -> impl Iterator<Item = (String, Style)> {
    let findings = entry.findings.join(", ");
    let facts = [
        entry.error.as_ref().map(|error| (format!("error: {error}"), theme::ERROR)),
        (!findings.is_empty()).then(|| (format!("findings: {findings}"), theme::WARNING)),
        (entry.covered == Some(false))
            .then(|| ("not covered by the root signature".into(), theme::WARNING)),
        entry.partner.as_ref().map(|name| (format!("opens with {name}"), theme::ACCENT)),
    ];
    facts.into_iter().flatten()
}

fn draw_preview(browser: &Browser, canvas: &mut Canvas) {
    let file = browser.current();
    let preview = browser.preview.as_ref().filter(|preview| Some(preview.0) == file);
    let listing = preview.and_then(|preview| Some(&*preview.1.as_ref()?.shader));
    let rows = listing.map_or(String::new(), |listing| format!("{} rows", listing.rows()));
    let inside =
        canvas.pane("Preview", &file.map_or(String::new(), |it| name(browser, it)), &rows, false);
    let (canvas, mut y) = (&mut canvas.within(inside), 0);
    for (fact, style) in file.and_then(|file| browser.index.entry(file)).into_iter().flat_map(facts)
    {
        for line in wrap(&fact, (canvas.width() - 3).max(1) as usize).take(4) {
            canvas.text(Row::GUTTER, y, line, style);
            y += 1;
        }
    }
    let Some(listing) = listing else { return };
    for (y, index) in (y..canvas.height()).zip(0..listing.rows()) {
        Row::of(listing, index).draw(canvas, 0..canvas.width(), y);
    }
}

/// The help of `scan`, wrapped to the screen.
fn draw_filter_help(canvas: &mut Canvas) {
    let mut help = FILTER_HELP.lines();
    let rule = help.next().unwrap_or_default();
    let mut terms: Vec<(&str, String)> = Vec::new();
    for (term, text) in help.filter_map(|line| line.split_at_checked(HELP_INDENT)) {
        match terms.last_mut() {
            Some(last) if term.trim().is_empty() => last.1 += &format!(" {text}"),
            _ => terms.push((term.trim(), text.into())),
        }
    }
    let columns = usize::from(canvas.area().width).saturating_sub(HELP_INDENT + 2).clamp(20, 80);
    let lines = terms.iter().flat_map(|(term, text)| {
        std::iter::once(*term).chain(std::iter::repeat("")).zip(wrap(text, columns))
    });
    let lines: Vec<_> = lines.collect();
    let inside = canvas.popup(rule, HELP_INDENT + columns, lines.len());
    let canvas = &mut canvas.within(inside);
    for (y, (term, text)) in (0..).zip(lines) {
        canvas.text(1, y, term, theme::ACCENT);
        canvas.text(HELP_INDENT as i64 - 1, y, text, theme::PLAIN);
    }
}
