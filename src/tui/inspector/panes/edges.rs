//! The edges of the graph, as box-drawing characters.

use ratatui::style::Style;

use super::cfg::CfgPane;
use crate::ir::Op;
use crate::tui::graph::{Edge, Point, Zoom};
use crate::tui::theme;
use crate::tui::widgets::Canvas;

const UP: u8 = 1;
const DOWN: u8 = 2;
const LEFT: u8 = 4;
const RIGHT: u8 = 8;

/// The character for each set of directions.
const THIN: [char; 16] =
    [' ', '│', '│', '│', '─', '╯', '╮', '┤', '─', '╰', '╭', '├', '─', '┴', '┬', '┼'];
const THICK: [char; 16] =
    [' ', '┃', '┃', '┃', '━', '┛', '┓', '┫', '━', '┗', '┏', '┣', '━', '┻', '┳', '╋'];

/// How much an edge stands out. Where edges share a cell, the later one here decides.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Stroke {
    #[default]
    Forward,
    Back,
    /// It leaves or enters the block with the cursor.
    Near,
    /// The debugger's lane took it.
    Taken,
}

impl Stroke {
    fn style(self) -> Style {
        [theme::QUIET, theme::BACK_EDGE, theme::ACCENT, theme::VALUE][self as usize]
    }
}

#[derive(Clone, Copy, Default)]
struct Cell {
    directions: u8,
    /// Whether an edge turns or ends here. Where none does, edges that meet only cross.
    is_corner: bool,
    stroke: Stroke,
}

/// The directions in which edges leave each cell of the pane.
struct Grid {
    cells: Vec<Cell>,
    width: i64,
    height: i64,
}

impl Grid {
    fn add(&mut self, x: i64, y: i64, new: Cell) {
        let cell = &mut self.cells[(y * self.width + x) as usize];
        let is_corner = cell.is_corner || new.is_corner;
        // Where two edges cross, the upright one passes over.
        let upright = |cell: &Cell| cell.directions & (UP | DOWN) != 0;
        let stroke = match (upright(cell), upright(&new)) {
            (true, false) if !is_corner => cell.stroke,
            (false, true) if !is_corner => new.stroke,
            _ => cell.stroke.max(new.stroke),
        };
        *cell = Cell { directions: cell.directions | new.directions, is_corner, stroke };
    }

    /// Adds the part of a straight line that is in view.
    fn line(&mut self, from: (i64, i64), to: (i64, i64), stroke: Stroke) {
        let (first, last) = (from.min(to), from.max(to));
        for y in first.1.max(0)..=last.1.min(self.height - 1) {
            for x in first.0.max(0)..=last.0.min(self.width - 1) {
                let ways = [
                    (y > first.1, UP),
                    (y < last.1, DOWN),
                    (x > first.0, LEFT),
                    (x < last.0, RIGHT),
                ];
                let directions = ways.iter().filter(|way| way.0).map(|way| way.1).sum();
                self.add(
                    x,
                    y,
                    Cell { directions, is_corner: (x, y) == first || (x, y) == last, stroke },
                );
            }
        }
    }
}

pub fn draw(pane: &CfgPane, canvas: &mut Canvas) {
    let (width, height) = (canvas.width(), canvas.height());
    let mut grid = Grid { cells: vec![Cell::default(); (width * height) as usize], width, height };
    let (rows, current) = (pane.top..pane.top + height, pane.current());
    let in_view = |edge: &&Edge| {
        i64::from(edge.rows.start) < rows.end && i64::from(edge.rows.end) > rows.start
    };
    let debugger = pane.inspector.debugger.as_ref();
    let stroke = |edge: &Edge| match edge {
        _ if debugger.is_some_and(|it| it.taken.contains(&(edge.from, edge.to))) => Stroke::Taken,
        _ if current == Some(edge.from) || current == Some(edge.to) => Stroke::Near,
        Edge { is_back: true, .. } => Stroke::Back,
        _ => Stroke::Forward,
    };
    let mut edges: Vec<_> =
        pane.graph.edges.iter().filter(in_view).map(|it| (stroke(it), it)).collect();
    edges.sort_by_key(|edge| edge.0);
    let place = |point: Point| (i64::from(point.x) - pane.left, i64::from(point.y) - pane.top);
    for &(stroke, edge) in &edges {
        for pair in edge.path.windows(2) {
            grid.line(place(pair[0]), place(pair[1]), stroke);
        }
    }
    for (index, cell) in (0..).zip(&grid.cells).filter(|(_, cell)| cell.directions != 0) {
        let crosses = !cell.is_corner && cell.directions & UP != 0;
        let directions = if crosses { UP | DOWN } else { cell.directions };
        let glyphs = if cell.stroke == Stroke::Taken { THICK } else { THIN };
        canvas.put(
            index % width,
            index / width,
            glyphs[usize::from(directions)],
            cell.stroke.style(),
        );
    }
    for &(stroke, edge) in &edges {
        let (Some(&first), Some(&last)) = (edge.path.first(), edge.path.last()) else { continue };
        let ((x, y), (end_x, end_y), style) = (place(first), place(last), stroke.style());
        if pane.graph.zoom == Zoom::Listing {
            canvas.put(end_x, end_y, '▶', style);
            continue;
        }
        canvas.put(end_x, end_y, '▼', style);
        canvas.put(x, y, if stroke == Stroke::Taken { '┰' } else { '┬' }, style);
        canvas.text(x + 1, y, label(pane, edge), style);
        if let (true, Some(&foot)) = (edge.is_back, edge.path.get(2)) {
            canvas.put(place(foot).0, y, '▲', style);
        }
    }
}

/// Which way of a two-way branch an edge is.
fn label(pane: &CfgPane, edge: &Edge) -> &'static str {
    let module = &pane.graph.view.module;
    match module[edge.from].insts.last().map(|&last| module[last].op) {
        Some(Op::BranchConditional) if module.successors(edge.from).next() == Some(edge.to) => "T",
        Some(Op::BranchConditional) => "F",
        _ => "",
    }
}
