//! One line of code as every pane draws it: gutter, label, highlighted text and an aside.

use std::ops::Range;

use ratatui::style::Style;

use super::{Canvas, width};
use crate::front::Listing;
use crate::text::plain;
use crate::tui::theme;

/// Deeper nesting is not indented further, so that its text stays in view.
const DEEPEST: usize = 8;

/// How a row stands to the selection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Light {
    #[default]
    Normal,
    /// Outside a slice, or not reached yet.
    Faded,
    /// Under the cursor of the focused pane, with no link to the selection.
    Pointed,
    Linked,
    Selected,
}

impl Light {
    /// The style of the whole row, if that overrides the style of its parts.
    pub fn style(self) -> Option<Style> {
        match self {
            Self::Normal => None,
            Self::Faded => Some(theme::FADED),
            Self::Pointed => Some(theme::UNDERLINED),
            Self::Linked => Some(theme::LINKED),
            Self::Selected => Some(theme::CURSOR),
        }
    }
}

/// A sign in the gutter. Of two, the later one here is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    /// Its link to the source was found by matching values.
    Inferred,
    Assumed,
    Removed,
    Changed,
    Added,
    Warning,
    Error,
    /// The debugger has just run it.
    Running,
}

impl Mark {
    pub fn sign(self) -> (&'static str, Style) {
        match self {
            Self::Inferred => ("≈", theme::QUIET),
            Self::Assumed => ("?", theme::CHANGED),
            Self::Removed => ("-", theme::REMOVED),
            Self::Changed => ("~", theme::CHANGED),
            Self::Added => ("+", theme::ADDED),
            Self::Warning => ("!", theme::WARNING),
            Self::Error => ("✗", theme::ERROR),
            Self::Running => ("▶", theme::VALUE),
        }
    }
}

/// Where `pattern` occurs. Case counts only if the pattern has a capital.
pub fn matches(text: &str, pattern: &str) -> Vec<Range<usize>> {
    if pattern.is_empty() {
        return Vec::new();
    }
    let folded = (!pattern.contains(char::is_uppercase)).then(|| text.to_ascii_lowercase());
    let found = folded.as_deref().unwrap_or(text).match_indices(pattern);
    found.map(|(start, _)| start..start + pattern.len()).collect()
}

#[derive(Default)]
pub struct Row<'a> {
    pub light: Light,
    pub mark: Option<Mark>,
    /// Stays in place when the text scrolls sideways.
    pub label: String,
    pub text: String,
    /// A format's name, or `ir`; without one the text has `style` throughout.
    pub language: Option<&'a str>,
    pub style: Style,
    /// Columns before the text; negative when it is scrolled sideways.
    pub indent: i64,
    /// Stands at the right end, over the text if need be.
    pub aside: Option<(String, Style)>,
    pub search: &'a str,
    /// Bytes of the text that stand out as changed.
    pub stressed: Option<Range<usize>>,
}

impl Row<'_> {
    /// The columns before the label.
    pub const GUTTER: i64 = 2;

    pub fn of(listing: &dyn Listing, row: usize) -> Self {
        Self {
            text: listing.text(row),
            language: Some(listing.format().name()),
            indent: 2 * listing.depth(row).min(DEEPEST) as i64,
            ..Self::default()
        }
    }

    pub fn draw(&self, canvas: &mut Canvas, columns: Range<i64>, y: i64) {
        let lit = matches!(self.light, Light::Linked | Light::Selected);
        let whole = self.light.style();
        let (mut start, mut end) = (columns.start, columns.end);
        canvas.put(
            start,
            y,
            if lit {
                '▌'
            } else if self.light == Light::Pointed {
                '›'
            } else {
                ' '
            },
            theme::ACCENT,
        );
        let (sign, style) = self.mark.map_or((" ", theme::PLAIN), Mark::sign);
        start = canvas.text(start + 1, y, sign, style);
        canvas.fill(start..end, y, ' ', whole.filter(|_| lit).unwrap_or_default());
        start = canvas.text(start, y, &self.label, whole.unwrap_or(theme::QUIET));
        if let Some((aside, style)) = &self.aside {
            let wanted = width(aside);
            let room = wanted.min(((end - start) / 3).max(end - start - width(&self.text) - 2));
            let style = whole.filter(|_| lit).unwrap_or(*style);
            canvas.clipped(end - room..end, end - room, y, &plain(aside), |_| style);
            end -= room + 1;
        }
        let text = plain(&self.text);
        let language = self.language.filter(|_| whole.is_none());
        let spans = language.and_then(|language| canvas.highlighter.spans(language, &text));
        let spans = spans.as_deref().unwrap_or_default();
        let found = matches(&text, self.search);
        canvas.clipped(start..end, start + self.indent, y, &text, |at| {
            if found.iter().any(|range| range.contains(&at)) {
                return theme::MATCH;
            }
            if self.stressed.as_ref().is_some_and(|range| range.contains(&at)) {
                return whole.unwrap_or(theme::CHANGED).patch(theme::UNDERLINED);
            }
            let span = spans[..spans.partition_point(|span| span.0 <= at)].last();
            let own = span.map_or(self.style, |span| span.1);
            whole.map_or(own, |whole| whole.add_modifier(self.style.add_modifier))
        });
    }
}
