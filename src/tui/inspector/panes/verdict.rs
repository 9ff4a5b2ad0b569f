//! The lines under the steps, which say how the other translator's module compares.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::tui::command::Command;
use crate::tui::inspector::Inspector;
use crate::tui::theme;
use crate::tui::widgets::{Canvas, wrap};

/// The lines that it takes do not depend on the verdict, so the panes stay where they are.
pub fn height(inspector: &Inspector, screen: Rect) -> u16 {
    match screen.width {
        _ if inspector.model.rival.is_none() || screen.height < 8 => 0,
        ..160 if screen.height >= 18 => 2,
        _ => 1,
    }
}

fn verdict(inspector: &Inspector) -> Option<(String, Style)> {
    let (rival, rivalry) = (inspector.model.rival.as_ref()?, &inspector.rivalry);
    Some(match &rival.verdict {
        _ if rivalry.comparing.is_running() => ("comparing…".into(), theme::QUIET),
        Some((text, style)) if !rivalry.is_outdated(rival) => match inspector.model.shows_ours {
            true => (format!("{} · {text}", rival.document.name), *style),
            false => (text.clone(), *style),
        },
        _ => (format!("not compared; {} starts again", Command::Reload.key()), theme::WARNING),
    })
}

pub fn draw(inspector: &Inspector, canvas: &mut Canvas) {
    let Some((text, style)) = verdict(inspector) else { return };
    for (y, line) in (0..).zip(wrap(&text, (canvas.width() - 2).max(1) as usize)) {
        canvas.text(1, y, line, style);
        if y == canvas.height() {
            let more = format!("… {} for all ", Command::Remarks.key());
            canvas.right(y - 1, &more, theme::ACCENT);
        }
    }
}
