//! A cursor, and the part of its pane's content that is in view.

use std::ops::Range;

#[derive(Clone, Copy, Debug, Default)]
pub struct Scroll {
    pub cursor: usize,
    pub top: usize,
    pub left: usize,
}

impl Scroll {
    /// Scrolls so that `rows` are in view with some context, or else the first of them. A short way
    /// is scrolled, and a long one ends with them in the middle.
    pub fn reveal(&mut self, rows: Range<usize>, height: usize, total: usize) {
        let margin = (height / 4).min(3);
        let (start, end) = (rows.start.saturating_sub(margin), rows.end + margin);
        if rows.start + margin < self.top || rows.start > self.top + height + margin {
            self.top = rows.start.saturating_sub(height.saturating_sub(rows.len()) / 2);
        }
        self.top = self.top.max(end.saturating_sub(height)).min(start);
        self.limit(height, total);
    }

    /// Leaves no empty rows below the content that content above could fill.
    pub fn limit(&mut self, height: usize, total: usize) {
        self.top = self.top.min(total.saturating_sub(height));
    }

    /// Each row in view, after its place on the pane.
    pub fn visible(&self, height: i64, total: usize) -> impl Iterator<Item = (i64, usize)> + use<> {
        (0..height).zip(self.top..total)
    }
}
