//! The CFG pane: the part of the graph's sheet that is in view.

use ratatui::style::Style;

use super::edges;
use crate::ir::{Block, Operand};
use crate::tui::graph::{Graph, Line, Node, Zoom};
use crate::tui::inspector::Inspector;
use crate::tui::model::Pane;
use crate::tui::theme;
use crate::tui::widgets::{Canvas, Light, Mark, Row, width};

pub fn draw(inspector: &Inspector, canvas: &mut Canvas) {
    let Some(graph) = &inspector.model.graph else { return };
    let scroll = inspector.scrolls[Pane::Cfg as usize];
    // In the listing the text scrolls sideways, and the gutter stays.
    let left = if graph.zoom == Zoom::Listing { 0 } else { scroll.left as i64 };
    let pane = CfgPane { inspector, graph, left, top: scroll.top as i64 };
    let rows = pane.top..pane.top + canvas.height();
    let in_view = |node: &&Node| {
        let y = i64::from(node.at.y);
        y < rows.end && y + node.lines.len() as i64 >= rows.start
    };
    for node in graph.nodes.iter().filter(in_view) {
        pane.draw_node(node, canvas);
    }
    edges::draw(&pane, canvas);
}

pub struct CfgPane<'a> {
    pub inspector: &'a Inspector,
    pub graph: &'a Graph,
    /// The place on the sheet of the pane's first cell.
    pub left: i64,
    pub top: i64,
}

impl CfgPane<'_> {
    /// The block that holds the cursor.
    pub fn current(&self) -> Option<Block> {
        self.graph.node_of(self.inspector.cursor(Pane::Cfg)?).block
    }

    fn draw_node(&self, node: &Node, canvas: &mut Canvas) {
        let (x, y) = (i64::from(node.at.x) - self.left, i64::from(node.at.y) - self.top);
        let hidden = (-y).max(0);
        let lines = (y + hidden..canvas.height()).zip(node.lines.clone().skip(hidden as usize));
        let (Some(wide), Some(block)) = (node.width, node.block) else {
            let sideways = self.inspector.scrolls[Pane::Cfg as usize].left as i64;
            for (y, line) in lines {
                let inner = node.block.is_some() && line > node.lines.start;
                let row = Row { indent: 2 * i64::from(inner) - sideways, ..self.row(line) };
                row.draw(canvas, x.max(0)..canvas.width(), y);
            }
            return;
        };
        let (end, style) = (x + i64::from(wide) - 1, self.border_style(block));
        if x >= canvas.width() || end < 0 {
            return;
        }
        let (across, upright) =
            if self.graph.is_divergent(block) { ('╌', '╎') } else { ('─', '│') };
        let bottom = y + node.lines.len() as i64;
        for (y, corners) in [(y, ['╭', '╮']), (bottom, ['╰', '╯'])] {
            canvas.fill(x..end, y, across, style);
            canvas.put(x, y, corners[0], style);
            canvas.put(end, y, corners[1], style);
        }
        for (y, line) in lines {
            let mut row = self.row(line);
            if line == node.lines.start {
                let start = node.port.map_or(x + 1, |port| i64::from(port) - self.left + 1);
                row.text.push(' ');
                row.draw(canvas, start..end.min(start + Row::GUTTER + width(&row.text)), y);
            } else {
                canvas.put(x, y, upright, style);
                row.draw(canvas, x + 1..end, y);
                canvas.put(end, y, upright, style);
            }
        }
    }

    fn border_style(&self, block: Block) -> Style {
        let debugger = self.inspector.debugger.as_ref();
        match block {
            _ if self.current() == Some(block) => theme::ACCENT,
            _ if debugger.is_some_and(|it| it.came_from.contains_key(&block)) => theme::VALUE,
            _ if self.graph.is_divergent(block) => theme::DIVERGENT,
            _ => theme::QUIET,
        }
    }

    fn row(&self, line: usize) -> Row<'_> {
        let (inspector, view) = (self.inspector, &self.graph.view);
        let (kind, subject) = (self.graph.lines[line], self.graph.subject(line));
        let source = view.sources(subject).next();
        let mut row = Row {
            light: inspector.light(Pane::Cfg, line),
            mark: view.mark(subject).filter(|_| !matches!(kind, Line::Note(_) | Line::Input(..))),
            text: self.graph.text(line),
            language: Some("ir"),
            search: inspector.pattern(Pane::Cfg),
            ..Row::default()
        };
        if inspector.is_ahead(source) {
            self.undo(subject, &mut row);
        } else if let Line::Removed(_) = kind {
            (row.language, row.style) = (None, theme::STRUCK);
        } else {
            row.mark = row.mark.max(self.remark(kind, source));
        }
        inspector.add_values(Pane::Cfg, line, &mut row);
        if let (Line::Header(_), Light::Faded) = (kind, row.light) {
            row.light = Light::Normal;
        }
        row
    }

    /// Shows a line as it was before the step, for a replay that has not reached it.
    fn undo(&self, subject: Operand, row: &mut Row) {
        let view = &self.graph.view;
        match (subject.value(), view.mark(subject)) {
            (Some(_), Some(Mark::Added)) => row.text.clear(),
            (Some(value), Some(_)) => {
                row.text = view.text_before(value).unwrap_or(value.to_string())
            }
            _ => {}
        }
        row.mark = None;
        if row.light == Light::Normal {
            row.light = Light::Faded;
        }
    }

    fn remark(&self, line: Line, source: Option<usize>) -> Option<Mark> {
        match line {
            Line::Inst(value) | Line::Phi(value) if self.graph.view.is_theirs => {
                let rival = self.inspector.model.rival.as_ref()?;
                rival.output.of_subject(value.into()).filter_map(|row| rival.mark(row)).max()
            }
            _ if self.graph.view.is_theirs => None,
            Line::Inst(_) | Line::Phi(_) | Line::Variable(_) => self.inspector.remark_mark(source),
            Line::Header(block) => {
                let remarks = self.inspector.model.remarks().iter();
                remarks.filter(|remark| remark.blocks.contains(&block)).map(|it| it.mark).max()
            }
            _ => None,
        }
    }
}
