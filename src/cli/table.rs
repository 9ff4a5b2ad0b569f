//! Prints rows in aligned columns.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::review::Column;
use crate::text::plain;

/// Wider cells run into the next column rather than push it out for every row.
const MAX_WIDTH: usize = 48;

/// Columns that are empty in every row are left out.
pub fn print<T>(out: &mut dyn Write, columns: &[Column<T>], rows: &[T]) -> io::Result<()> {
    let cells = |&(heading, cell): &Column<T>| {
        let cells = rows.iter().map(|row| plain(&cell(row)).into_owned());
        std::iter::once(heading.to_owned()).chain(cells).collect::<Vec<_>>()
    };
    let columns: Vec<_> = columns
        .iter()
        .map(cells)
        .filter(|cells| cells[1..].iter().any(|cell| !cell.is_empty()))
        .collect();
    let width = |cells: &Vec<String>| {
        cells.iter().map(|cell| cell.width()).max().unwrap_or(0).min(MAX_WIDTH)
    };
    let widths: Vec<_> = columns.iter().map(width).collect();
    for row in 0..columns.first().map_or(0, Vec::len) {
        let mut line = String::new();
        for (cells, width) in columns.iter().zip(&widths) {
            line += &cells[row];
            line.extend(std::iter::repeat_n(' ', width.saturating_sub(cells[row].width()) + 2));
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}
