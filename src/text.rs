//! Text from a file, which must not act on whatever shows it.

use std::borrow::Cow;

/// `text` with each control character written as an escape, so that it stays on its line and
/// sends nothing to a terminal. Marks that reorder text count as control characters.
pub fn plain(text: &str) -> Cow<'_, str> {
    let acts =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if acts(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    Cow::Owned(escaped)
}

/// A name from a file. `Text::from_utf8_lossy` gives the same, but a character at a time.
pub fn from_bytes(bytes: &[u8]) -> crate::ir::Text {
    String::from_utf8_lossy(bytes).into()
}
