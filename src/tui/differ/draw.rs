//! Drawing the two sides. Only the rows in view are formatted.

use std::ops::Range;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;

use super::Differ;
use super::aligned::Aligned;
use crate::triage::diff;
use crate::tui::command::{Command, Way};
use crate::tui::model::label;
use crate::tui::theme;
use crate::tui::widgets::{Canvas, Light, Mark, Row, wrap};

pub fn draw(differ: &mut Differ, canvas: &mut Canvas) {
    let area = canvas.area();
    let detail = Length(if area.height < 12 { 0 } else { 2 });
    let [title, body, detail, _] =
        Layout::vertical([Length(1), Fill(1), detail, Length(1)]).areas(area);
    let halves: [_; 2] = Layout::horizontal([Fill(1); 2]).areas(body);
    let (count, cursor) = (differ.count(), differ.scroll.cursor);
    let versions = differ.aligned.as_ref().map_or(&differ.versions, |aligned| &aligned.versions);
    for (side, version) in versions.iter().enumerate() {
        let place =
            if side == 1 { format!("{}/{count}", count.min(cursor + 1)) } else { "".into() };
        let (name, focused) = (&version.document.name, differ.focus.is_none_or(|it| it == side));
        differ.insides[side] =
            canvas.within(halves[side]).pane(version.step, name, &place, focused);
    }
    differ.scroll.reveal(cursor..cursor + 1, differ.insides[0].height.into(), count);
    canvas.hints(&[
        (
            Command::SearchAgain(Way::Forth),
            if differ.search.is_empty() { "next difference" } else { "next match" },
        ),
        (Command::Step(Way::Forth), "step"),
        (Command::NextPane(Way::Forth), "one side"),
        (Command::Follow, "inspects"),
        (Command::Return, "back"),
    ]);
    let Some(aligned) = &differ.aligned else {
        let why = match &differ.failure {
            _ if differ.aligning.is_running() => "…".into(),
            Some(failure) => failure.clone(),
            None => format!("Cancelled. Press {} to start again.", Command::Reload.key()),
        };
        let canvas = &mut canvas.within(differ.insides[0]);
        for (y, line) in (0..).zip(wrap(&why, (canvas.width() - 2).max(1) as usize)) {
            canvas.text(1, y, line, theme::QUIET);
        }
        return;
    };
    draw_title(aligned, cursor, &mut canvas.within(title));
    draw_rows(differ, aligned, canvas);
    draw_sources(aligned, cursor, &mut canvas.within(detail));
}

fn draw_title(aligned: &Aligned, cursor: usize, canvas: &mut Canvas) {
    let count = aligned.differences.len();
    let state = match aligned.differences.partition_point(|&row| row <= cursor) {
        _ if count == 0 => " · no differences".into(),
        passed if aligned.diff.rows[cursor].differs() => {
            format!(" · {} · difference {passed} of {count}", aligned.summary)
        }
        _ => format!(" · {}", aligned.summary),
    };
    canvas.spans(1, 0, [("Diff", theme::STRONG), (&state, theme::PLAIN)]);
}

/// The part of `text` between the words that it starts and ends with as `other` does.
fn changed_part(text: &str, other: &str) -> Range<usize> {
    let words = |text| str::split_inclusive(text, ' ');
    let shared = |(one, other): (&str, &str)| (one == other).then_some(one.len());
    let start: usize = words(text).zip(words(other)).map_while(shared).sum();
    let ends = words(&text[start..]).rev().zip(words(&other[start..]).rev());
    start..text.len() - ends.map_while(shared).sum::<usize>()
}

fn draw_rows(differ: &Differ, aligned: &Aligned, canvas: &mut Canvas) {
    let scroll = differ.scroll;
    for (y, index) in scroll.visible(differ.insides[0].height.into(), differ.count()) {
        let mark = match aligned.diff.rows[index] {
            diff::Row::Same(..) => None,
            diff::Row::Changed(..) => Some(Mark::Changed),
            diff::Row::Removed(_) => Some(Mark::Removed),
            diff::Row::Added(_) => Some(Mark::Added),
        };
        let texts = [0, 1].map(|side| aligned.text(side, index).unwrap_or_default());
        for (side, text) in texts.iter().enumerate() {
            let is_changed = mark == Some(Mark::Changed);
            let is_whole = mark.is_some() && !is_changed;
            let row = Row {
                light: if index == scroll.cursor { Light::Selected } else { Light::Normal },
                mark: mark.filter(|_| !text.is_empty()),
                text: text.clone(),
                language: (!is_whole).then_some("ir"),
                style: mark.filter(|_| is_whole).map_or(theme::PLAIN, |mark| mark.sign().1),
                indent: -(scroll.left as i64),
                search: &differ.search,
                stressed: is_changed.then(|| changed_part(text, &texts[1 - side])),
                ..Row::default()
            };
            let canvas = &mut canvas.within(differ.insides[side]);
            row.draw(canvas, 0..canvas.width(), y);
        }
    }
}

/// A line for each side: the cursor's row in full, and the instruction that it comes from.
fn draw_sources(aligned: &Aligned, cursor: usize, canvas: &mut Canvas) {
    for (side, name) in ["left  ", "right "].into_iter().enumerate() {
        let Some(text) = aligned.text(side, cursor) else { continue };
        let listing = &*aligned.versions[side].document.shader;
        let source = aligned.source(side, cursor).map_or(String::new(), |row| {
            format!(" · from {}  {}", label(listing, row), listing.text(row).trim())
        });
        let spans = [(name, theme::QUIET), (text.trim(), theme::PLAIN), (&source, theme::QUIET)];
        canvas.spans(1, side as i64, spans);
    }
}
