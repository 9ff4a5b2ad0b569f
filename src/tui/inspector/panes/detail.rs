//! The lines at the bottom, which explain the selection.

use ratatui::style::Style;

use crate::tui::command::Command;
use crate::tui::inspector::Inspector;
use crate::tui::theme;
use crate::tui::widgets::{Canvas, Mark, width, wrap};

impl Inspector {
    pub(in crate::tui::inspector) fn facts(&self) -> Vec<(String, Style)> {
        // A fault that has no row would otherwise be said nowhere.
        let unplaced = self.model.remarks().iter().take_while(|remark| remark.row.is_none());
        let faults = unplaced.filter(|remark| remark.mark == Mark::Error);
        let faults = faults.map(|fault| (format!("{}: {}", fault.name, fault.text), theme::ERROR));
        let mut facts: Vec<_> = faults
            .chain(self.value_facts().into_iter().flatten())
            .chain(self.model.explain(self.selected))
            .collect();
        facts.retain(|fact| !fact.0.is_empty());
        facts
    }
}

/// A fact starts a line of its own while there are lines enough for that.
pub fn draw(inspector: &Inspector, canvas: &mut Canvas) {
    let (facts, room) = (inspector.facts(), canvas.width() - 2);
    let lines = |text: &str| (width(text) + room.max(1) - 1) / room.max(1);
    let spread = facts.iter().map(|fact| lines(&fact.0)).sum::<i64>() <= canvas.height();
    let (mut x, mut y) = (1, 0);
    for (text, style) in &facts {
        if x > 1 && (spread || x + 3 + width(text).min(20) > room) {
            (x, y) = (1, y + 1);
        } else if x > 1 {
            x = canvas.text(x, y, " · ", theme::QUIET);
        }
        let first = wrap(text, (room + 1 - x).max(1) as usize).next().unwrap_or_default();
        x = canvas.text(x, y, first, *style);
        for line in wrap(text[first.len()..].trim_start(), room.max(1) as usize).take(4) {
            y += 1;
            x = canvas.text(1, y, line, *style);
        }
        if y >= canvas.height() {
            let more = format!("… {} for all ", Command::Explain.key());
            canvas.right(canvas.height() - 1, &more, theme::ACCENT);
            return;
        }
    }
}
