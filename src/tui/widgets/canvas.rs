//! A clipped part of the screen. All text reaches the terminal through here, and so through
//! [`plain`].

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::widgets::{Block, BorderType, Clear, Widget};
use unicode_width::UnicodeWidthChar;

use crate::text::plain;
use crate::tui::command::Command;
use crate::tui::highlight::Highlighter;
use crate::tui::theme;

/// The columns that `text` takes on a canvas.
pub fn width(text: &str) -> i64 {
    plain(text).chars().map(|c| c.width().unwrap_or(0) as i64).sum()
}

/// Breaks text into lines of at most `columns` characters, at spaces where it has them.
pub fn wrap(mut text: &str, columns: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = match text.char_indices().nth(columns.max(1)) {
            Some((limit, ' ')) => limit,
            Some((limit, _)) => text[..limit].rfind(' ').filter(|&at| at > 0).unwrap_or(limit),
            None => text.len(),
        };
        let line = &text[..end];
        text = text[end..].trim_start();
        (!line.is_empty()).then_some(line)
    })
}

/// Places count from its top left corner, and may lie outside it.
pub struct Canvas<'a> {
    buffer: &'a mut Buffer,
    pub(super) highlighter: &'a mut Highlighter,
    area: Rect,
}

impl<'a> Canvas<'a> {
    pub(in crate::tui) fn new(buffer: &'a mut Buffer, highlighter: &'a mut Highlighter) -> Self {
        Self { area: buffer.area, buffer, highlighter }
    }

    /// A part of this one, given in the screen's coordinates.
    pub fn within(&mut self, area: Rect) -> Canvas<'_> {
        let area = self.area.intersection(area);
        Canvas { buffer: self.buffer, highlighter: self.highlighter, area }
    }

    pub fn area(&self) -> Rect {
        self.area
    }

    pub fn width(&self) -> i64 {
        self.area.width.into()
    }

    pub fn height(&self) -> i64 {
        self.area.height.into()
    }

    pub fn clear(&mut self) {
        Clear.render(self.area, self.buffer);
    }

    /// Draws a border just inside, and returns what it encloses.
    pub fn border(&mut self, style: Style) -> Rect {
        let block = Block::bordered().border_type(BorderType::Rounded).border_style(style);
        block.render(self.area, self.buffer);
        self.area.inner(Margin::new(1, 1))
    }

    /// Draws a border with a name and a state at its top and a place at its bottom right, and
    /// returns what it encloses.
    pub fn pane(&mut self, name: &str, state: &str, place: &str, focused: bool) -> Rect {
        let inside = self.border(if focused { theme::ACCENT } else { theme::QUIET });
        let canvas = &mut self.within(self.area.inner(Margin::new(1, 0)));
        let spaced = |text: &str| if text.is_empty() { String::new() } else { format!(" {text} ") };
        let style = if focused { theme::CURSOR.patch(theme::STRONG) } else { theme::STRONG };
        canvas.spans(0, 0, [(spaced(name), style), (spaced(state), theme::QUIET)]);
        canvas.right(canvas.height() - 1, &spaced(place), theme::QUIET);
        inside
    }

    /// Says on the last line what some keys do.
    pub fn hints(&mut self, hints: &[(Command, &str)]) {
        let hints: Vec<_> = hints.iter().map(|(it, text)| format!("{} {text}", it.key())).collect();
        self.text(1, self.height() - 1, &hints.join(" · "), theme::QUIET);
    }

    /// Clears a box of about this size in the middle, and returns its inside.
    pub fn popup(&mut self, title: &str, width: usize, height: usize) -> Rect {
        let fit = |wanted: usize, most: u16| (wanted + 2).min(most.into()) as u16;
        let (width, height) = (fit(width, self.area.width), fit(height, self.area.height));
        let x = self.area.x + (self.area.width - width) / 2;
        let y = self.area.y + (self.area.height - height) / 2;
        let mut popup = self.within(Rect::new(x, y, width, height));
        popup.clear();
        let inside = popup.border(theme::ACCENT);
        popup.text(1, 0, &format!(" {title} "), theme::ACCENT);
        inside
    }

    /// Draws one character, which is no control character, and returns the column after it.
    pub(in crate::tui) fn put(&mut self, x: i64, y: i64, c: char, style: Style) -> i64 {
        let end = x + c.width().unwrap_or(0) as i64;
        if x >= 0 && end <= self.width() && (0..self.height()).contains(&y) {
            for column in x..end {
                let cell = &mut self.buffer[(self.area.x + column as u16, self.area.y + y as u16)];
                cell.reset();
                cell.set_char(if column == x { c } else { ' ' }).set_style(style);
            }
        }
        end
    }

    pub(in crate::tui) fn fill(&mut self, columns: Range<i64>, y: i64, c: char, style: Style) {
        for x in columns.start.max(0)..columns.end.min(self.width()) {
            self.put(x, y, c, style);
        }
    }

    /// Returns the column after the text.
    pub fn text(&mut self, x: i64, y: i64, text: &str, style: Style) -> i64 {
        plain(text).chars().fold(x, |x, c| self.put(x, y, c, style))
    }

    pub fn spans<S: AsRef<str>>(
        &mut self,
        x: i64,
        y: i64,
        spans: impl IntoIterator<Item = (S, Style)>,
    ) -> i64 {
        spans.into_iter().fold(x, |x, (text, style)| self.text(x, y, text.as_ref(), style))
    }

    /// Draws text that ends at the right edge, and returns its first column.
    pub fn right(&mut self, y: i64, text: &str, style: Style) -> i64 {
        let x = self.width() - width(text);
        self.text(x, y, text, style);
        x
    }

    /// Draws plain text from column `x` on, as far as it lies in `columns`, and marks where it
    /// is cut.
    pub(in crate::tui) fn clipped(
        &mut self,
        columns: Range<i64>,
        mut x: i64,
        y: i64,
        text: &str,
        style_at: impl Fn(usize) -> Style,
    ) {
        for (at, c) in text.char_indices().take_while(|_| !columns.is_empty()) {
            let next = x + c.width().unwrap_or(0) as i64;
            if next > columns.end {
                self.put(columns.end - 1, y, '…', style_at(at));
                return;
            }
            if x >= columns.start {
                self.put(x, y, if x == columns.start && at > 0 { '…' } else { c }, style_at(at));
            }
            x = next;
        }
    }
}
