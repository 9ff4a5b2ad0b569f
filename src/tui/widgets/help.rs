//! The keys in a box, laid out from the key map in as many columns as fit.

use ratatui::layout::Rect;

use super::Canvas;
use crate::tui::command::{Binding, KEY_MAP};
use crate::tui::theme;

const COLUMN: usize = 39;
const KEYS: i64 = 13;

type Group = (&'static str, &'static [Binding]);

/// The column and line of each group's heading, and the size of the whole.
fn arrange(area: Rect) -> (Vec<(usize, usize, &'static Group)>, usize, usize) {
    let mut heights = vec![0; (usize::from(area.width.saturating_sub(2)) / COLUMN).clamp(1, 4)];
    let mut places = Vec::new();
    for group in KEY_MAP {
        let column = (0..heights.len()).min_by_key(|&column| heights[column]).unwrap_or(0);
        places.push((column * COLUMN, heights[column], group));
        heights[column] += group.1.len() + 2;
    }
    (places, heights.len() * COLUMN, heights.iter().max().map_or(0, |most| most - 1))
}

/// How far the help can be scrolled on a screen of this size.
pub fn hidden_lines(area: Rect) -> usize {
    arrange(area).2.saturating_sub(area.height.saturating_sub(2).into())
}

pub fn draw(canvas: &mut Canvas, top: usize) {
    let (places, width, height) = arrange(canvas.area());
    let hidden = hidden_lines(canvas.area());
    let inside =
        canvas.popup(if hidden > 0 { "Keys (Down for more)" } else { "Keys" }, width, height);
    let canvas = &mut canvas.within(inside);
    for (x, y, (heading, bindings)) in places {
        let (x, y) = (x as i64 + 1, y as i64 - top.min(hidden) as i64);
        canvas.text(x, y, heading, theme::STRONG);
        for (y, binding) in (y + 1..).zip(*bindings) {
            canvas.text(x, y, &binding.keys.join(" "), theme::ACCENT);
            canvas.text(x + KEYS, y, binding.help, theme::PLAIN);
        }
    }
}
