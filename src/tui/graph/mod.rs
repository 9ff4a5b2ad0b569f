//! The IR of one step as lines, and where those and the edges between blocks are drawn.
//!
//! All functions stand on one sheet, one below the other. Nothing here is text: a line is formatted
//! when it comes into view.

mod flow;
mod layered;
mod linear;

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::model::StepView;
use super::task::Progress;
use super::widgets::{Mark, Row, width};
use crate::analysis::{Loops, Uniformity};
use crate::ir::{Block, Cfg, Function, Op, Operand, Value};

/// From this many blocks or instructions on, the listing is the default.
const LARGE: (usize, usize) = (400, 20_000);
/// A phi with more inputs than this gives each a line.
const INPUTS_IN_LINE: usize = 3;
const NO_LINE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zoom {
    /// Boxes with only their phis.
    Headers,
    Blocks,
    /// No boxes, and the edges in a gutter.
    Listing,
}

/// All that a layout depends on, beside the IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Without one, the size of the shader decides.
    pub zoom: Option<Zoom>,
    pub removed: bool,
    /// The pane's width, which boxes are cut to fit.
    pub width: u16,
    /// Columns to leave in each box for values.
    pub aside: u16,
    /// Whether to find out which blocks are divergent.
    pub divergence: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    Entry(u32),
    Function(Function),
    Variable(Value),
    Header(Block),
    /// Why a step added the block.
    Note(Block),
    Inst(Value),
    /// A phi whose inputs follow, and one of those.
    Phi(Value),
    Input(Value, u16),
    /// An instruction that this step removed.
    Removed(Value),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Point {
    pub x: u32,
    pub y: u32,
}

/// Lines that are drawn one below the other: a block, or declarations.
#[derive(Clone, Debug)]
pub struct Node {
    pub block: Option<Block>,
    pub lines: Range<usize>,
    pub at: Point,
    /// The width of its box. Without one it has no border, and is as wide as the pane.
    pub width: Option<u32>,
    /// The column at which edges arrive on its upper border.
    pub port: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub from: Block,
    pub to: Block,
    pub is_back: bool,

    /// Its corners, from its start to its arrow.
    pub path: SmallVec<[Point; 6]>,
    /// The lines of the sheet that it touches.
    pub rows: Range<u32>,
}

impl Edge {
    fn new(from: Block, to: Block, is_back: bool, path: SmallVec<[Point; 6]>) -> Self {
        let ys = || path.iter().map(|point| point.y);
        let rows = ys().min().unwrap_or(0)..ys().max().map_or(0, |last| last + 1);
        Self { from, to, is_back, path, rows }
    }
}

pub struct Graph {
    pub view: Arc<StepView>,
    pub zoom: Zoom,
    pub lines: Vec<Line>,
    /// In the order of their lines.
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    pub height: usize,
    pub uniformity: Option<Uniformity>,
    value_lines: Vec<u32>,
    block_lines: Vec<u32>,
    function_lines: Vec<u32>,
}

impl Graph {
    pub fn new(view: Arc<StepView>, shape: Shape, progress: &Progress) -> Option<Self> {
        let module = &view.module;
        let large = module.blocks.len() > LARGE.0 || view.instructions > LARGE.1;
        let mut graph = Self {
            zoom: shape.zoom.unwrap_or(if large { Zoom::Listing } else { Zoom::Blocks }),
            lines: (0..module.entry_points.len() as u32).map(Line::Entry).collect(),
            nodes: Vec::new(),
            edges: Vec::new(),
            height: 0,
            uniformity: shape.divergence.then(|| Uniformity::new(module)),
            value_lines: vec![NO_LINE; module.value_bound()],
            block_lines: vec![NO_LINE; module.blocks.len()],
            function_lines: Vec::new(),
            view: view.clone(),
        };
        graph.push_variables(&module.variables);
        graph.close_declarations(0);
        let (mut cfg, mut loops) = (Cfg::default(), Loops::default());
        for function in module.function_ids() {
            progress.report("laying out the graph")?;
            let start = graph.lines.len();
            graph.height += usize::from(start > 0);
            graph.function_lines.push(start as u32);
            graph.lines.push(Line::Function(function));
            for parameter in &module[function].parameters {
                graph.value_lines[parameter.index()] = start as u32;
            }
            graph.push_variables(&module[function].locals);
            graph.close_declarations(start);
            let first = graph.nodes.len();
            module[function].blocks.iter().for_each(|&block| graph.push_block(block, shape));
            let flow = flow::Flow::new(module, function);
            let widths: Option<Vec<_>> = (graph.zoom != Zoom::Listing).then(|| {
                graph.nodes[first..].iter().map(|node| graph.wanted_width(node, shape)).collect()
            });
            let (nodes, top) = (&mut graph.nodes[first..], graph.height as u32);
            graph.height = match widths {
                None => linear::place(&flow, nodes, top, &mut graph.edges),
                Some(widths) => {
                    cfg.compute(module, function);
                    loops.compute(module, function, &cfg);
                    let pane = shape.width.into();
                    layered::place(&flow, &loops, nodes, &widths, pane, top, &mut graph.edges)
                }
            } as usize;
        }
        Some(graph)
    }

    fn push(&mut self, value: Value, line: Line) {
        self.value_lines[value.index()] = self.lines.len() as u32;
        self.lines.push(line);
    }

    fn push_variables(&mut self, variables: &[Value]) {
        for &variable in variables {
            if self.zoom != Zoom::Headers && self.view.module[variable].op == Op::Variable {
                self.push(variable, Line::Variable(variable));
            }
        }
    }

    fn close_declarations(&mut self, start: usize) {
        let (lines, at) = (start..self.lines.len(), Point { x: 0, y: self.height as u32 });
        self.height += lines.len();
        self.nodes.push(Node { block: None, lines, at, width: None, port: None });
    }

    fn push_block(&mut self, block: Block, shape: Shape) {
        let (view, start) = (self.view.clone(), self.lines.len());
        self.block_lines[block.index()] = start as u32;
        self.lines.push(Line::Header(block));
        self.lines.extend(view.lookup.note(block).map(|_| Line::Note(block)));
        for value in view.body(block, shape.removed && self.zoom != Zoom::Headers) {
            let inputs = view.module.operands(value).len() / 2;
            match view.module[value].op {
                _ if view.mark(value.into()) == Some(Mark::Removed) => {
                    self.push(value, Line::Removed(value));
                }
                Op::Phi if inputs > INPUTS_IN_LINE => {
                    self.push(value, Line::Phi(value));
                    self.lines.extend((0..=u16::MAX).take(inputs).map(|at| Line::Input(value, at)));
                }
                op if op != Op::Phi && self.zoom == Zoom::Headers => {
                    self.value_lines[value.index()] = start as u32;
                }
                _ => self.push(value, Line::Inst(value)),
            }
        }
        let (lines, at) = (start..self.lines.len(), Point::default());
        self.nodes.push(Node { block: Some(block), lines, at, width: None, port: None });
    }

    fn wanted_width(&self, node: &Node, shape: Shape) -> u32 {
        /// The corners, the port and the spaces around a title.
        const AROUND_TITLE: i64 = 9;
        let around_row = Row::GUTTER + 3 + i64::from(shape.aside);
        let around = std::iter::once(AROUND_TITLE).chain(std::iter::repeat(around_row));
        let widths =
            node.lines.clone().zip(around).map(|(line, more)| width(&self.text(line)) + more);
        widths.max().unwrap_or(0) as u32
    }

    pub fn is_divergent(&self, block: Block) -> bool {
        self.uniformity.as_ref().is_some_and(|it| it.is_divergent(block))
    }

    /// What a line stands for.
    pub fn subject(&self, line: usize) -> Operand {
        match self.lines[line] {
            Line::Entry(index) => self.view.module.entry_points[index as usize].function.into(),
            Line::Function(function) => function.into(),
            Line::Header(block) | Line::Note(block) => block.into(),
            Line::Variable(value)
            | Line::Inst(value)
            | Line::Phi(value)
            | Line::Input(value, _)
            | Line::Removed(value) => value.into(),
        }
    }

    /// The line that shows something, or that stands in for it at this zoom level.
    pub fn line_of(&self, subject: Operand) -> Option<usize> {
        let line = match subject {
            Operand::Value(value) => self.value_lines.get(value.index()),
            Operand::Block(block) => self.block_lines.get(block.index()),
            Operand::Function(function) => self.function_lines.get(function.index()),
            _ => None,
        };
        line.filter(|&&line| line != NO_LINE).map(|&line| line as usize)
    }

    pub fn node_of(&self, line: usize) -> &Node {
        &self.nodes[self.nodes.partition_point(|node| node.lines.end <= line)]
    }

    /// The line of the sheet on which a line is drawn.
    pub fn y_of(&self, line: usize) -> usize {
        let node = self.node_of(line);
        node.at.y as usize + line - node.lines.start
    }

    pub fn line_at(&self, at: Point) -> Option<usize> {
        self.nodes.iter().find_map(|node| {
            let line = node.lines.start + at.y.checked_sub(node.at.y)? as usize;
            let across =
                node.width.is_none_or(|wide| (node.at.x..node.at.x + wide).contains(&at.x));
            (across && line < node.lines.end).then_some(line)
        })
    }

    pub fn text(&self, line: usize) -> String {
        let (view, printer) = (&self.view, self.view.printer());
        let noted = |text: String, value: Value| match printer.note(value) {
            Some(note) => format!("{text} ; {note}"),
            None => text,
        };
        match self.lines[line] {
            Line::Entry(index) => {
                let entry = &view.module.entry_points[index as usize];
                format!("entry {:?} \"{}\"", entry.model, entry.name)
            }
            Line::Note(block) => printer.note(block).map_or(String::new(), |it| format!("; {it}")),
            Line::Inst(value) => noted(view.text(value.into()), value),
            Line::Phi(phi) => {
                noted(format!("{phi}: {} = Phi", printer.ty(view.module[phi].ty)), phi)
            }
            Line::Input(phi, index) => {
                let pair = &view.module.operands(phi)[2 * usize::from(index)..];
                format!("  {}:{}", printer.operand(pair[1]), printer.operand(pair[0]))
            }
            Line::Removed(value) => view.text_before(value).unwrap_or_default(),
            Line::Header(block) if self.is_divergent(block) => {
                format!("{} · divergent", view.text(block.into()))
            }
            Line::Function(_) | Line::Variable(_) | Line::Header(_) => {
                view.text(self.subject(line))
            }
        }
    }
}

/// Columns for the edges that pass rows of a layout by: a bit for each that is taken in each row.
struct Lanes(Vec<u64>);

impl Lanes {
    /// The first of `limit` lanes that is free in all of `rows`. An edge that gets none is not
    /// drawn.
    fn take(&mut self, rows: Range<usize>, limit: u32) -> Option<u32> {
        let free = |taken: u64| Some(taken.trailing_ones()).filter(|&lane| lane < limit);
        let mut masks = self.0[rows.clone()].iter();
        let lane =
            free(masks.try_fold(0, |taken, mask| free(taken | mask).map(|_| taken | mask))?)?;
        self.0[rows].iter_mut().for_each(|mask| *mask |= 1 << lane);
        Some(lane)
    }
}
