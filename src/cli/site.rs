//! A row of a listing, as a report names it.

use std::borrow::Cow;

use serde::Serialize;

use crate::front::Listing;
use crate::text::plain;

#[derive(Default, Serialize)]
pub struct Site {
    pub offset: Option<usize>,
    /// Where the source is text, or has debug information.
    pub line: Option<u32>,
    pub text: Option<String>,
    #[serde(skip)]
    pub label: String,
}

impl Site {
    pub fn of_row(listing: &dyn Listing, row: Option<usize>) -> Self {
        let Some(row) = row.filter(|&row| row < listing.rows()) else {
            return Self::default();
        };
        let (offset, source) = (listing.offset(row), listing.source_line(row));
        let is_text = listing.format().is_text();
        let line = source.map(|source| source.line).or(is_text.then_some(row as u32 + 1));
        let label = match (line, source) {
            (Some(line), _) if is_text => format!("line {line}"),
            (_, Some(source)) => {
                format!("offset {offset:#x} ({}:{})", plain(source.file), source.line)
            }
            _ => format!("offset {offset:#x}"),
        };
        Self { offset: Some(offset), line, text: Some(listing.text(row).trim().into()), label }
    }

    pub fn shown_text(&self) -> Cow<'_, str> {
        plain(self.text.as_deref().unwrap_or_default())
    }
}
