//! What the panes show, and how it is linked. All of it is built off the drawing thread and never
//! changes afterwards, so a [`Model`] is cheap to hand to more background work.

mod changes;
mod document;
mod emitted;
mod explain;
mod multimap;
mod places;
mod recording;
mod related;
mod remark;
mod rival;
mod slice;
mod step;
mod table;
mod translated;

use std::sync::Arc;

pub use document::{Document, label};
pub use emitted::Emitted;
pub use places::Place;
pub use recording::{Launch, Moment, Recording};
pub use related::Related;
pub use remark::Remark;
pub use rival::Rival;
pub use step::StepView;
pub use table::{Column, Tab, Table};
pub use translated::{Translated, turn};

use super::graph::Graph;
use crate::front::{Format, Listing};
use crate::ir::Operand;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    Source,
    Cfg,
    Output,
    Table,
}

impl Pane {
    pub const ALL: [Self; 4] = [Self::Source, Self::Cfg, Self::Output, Self::Table];
}

/// Something that can be selected. It keeps its meaning from step to step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Source(usize),
    Ir(Operand),
    Output(usize),
    /// An index into [`Table::rows`].
    Table(usize),
}

impl Subject {
    pub fn pane(self) -> Pane {
        match self {
            Self::Source(_) => Pane::Source,
            Self::Ir(_) => Pane::Cfg,
            Self::Output(_) => Pane::Output,
            Self::Table(_) => Pane::Table,
        }
    }
}

/// As much as is ready. The source always is.
#[derive(Clone)]
pub struct Model {
    pub document: Arc<Document>,
    pub translated: Option<Arc<Translated>>,
    pub graph: Option<Arc<Graph>>,
    pub rival: Option<Arc<Rival>>,
    /// Whether the output pane has our own output although there is a rival.
    pub shows_ours: bool,
    /// Sorted by row.
    remarks: Arc<[Remark]>,
}

impl Model {
    pub fn new(document: Arc<Document>, translated: Option<Translated>) -> Self {
        let mut model = Self {
            document,
            translated: None,
            graph: None,
            rival: None,
            shows_ours: false,
            remarks: Arc::default(),
        };
        if let Some(mut translated) = translated {
            model.add_remarks(std::mem::take(&mut translated.remarks));
            model.translated = Some(Arc::new(translated));
        }
        model
    }

    pub fn add_remarks(&mut self, mut remarks: Vec<Remark>) {
        remarks.extend_from_slice(&self.remarks);
        remarks.sort_by_key(|remark| (remark.row, std::cmp::Reverse(remark.mark)));
        self.remarks = remarks.into();
    }

    pub fn source(&self) -> &dyn Listing {
        &*self.document.shader
    }

    pub fn view(&self) -> Option<&StepView> {
        self.graph.as_ref().map(|graph| &*graph.view)
    }

    /// The rival, while it has the output pane.
    pub fn their_output(&self) -> Option<&Rival> {
        self.rival.as_deref().filter(|_| !self.shows_ours)
    }

    pub fn our_output(&self) -> Option<&Emitted> {
        self.translated.as_ref()?.output.as_deref()
    }

    pub fn output(&self) -> Option<&Emitted> {
        self.their_output().map(|rival| &rival.output).or(self.our_output())
    }

    /// The output, if its subjects are those of the graph.
    fn output_of_graph(&self) -> Option<&Emitted> {
        match (self.their_output(), self.view()) {
            (Some(rival), Some(view)) => {
                let is_shown = rival.view.as_deref().is_some_and(|it| std::ptr::eq(it, view));
                is_shown.then_some(&rival.output)
            }
            (None, Some(view)) if view.is_theirs => None,
            (Some(_), None) => None,
            (None, _) => self.our_output(),
        }
    }

    /// The table, if its variables are those of the graph.
    fn table_of_graph(&self) -> Option<&Table> {
        self.table().filter(|_| !self.view().is_some_and(|view| view.is_theirs))
    }

    pub fn table(&self) -> Option<&Table> {
        self.translated.as_ref().map(|translated| &translated.table)
    }

    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }

    pub fn listing(&self, pane: Pane) -> Option<&dyn Listing> {
        match pane {
            Pane::Source => Some(self.source()),
            Pane::Output => Some(&*self.output()?.listing),
            Pane::Cfg | Pane::Table => None,
        }
    }

    /// The rows of a pane. The table's are counted before it is sorted or filtered.
    pub fn rows(&self, pane: Pane) -> usize {
        match pane {
            Pane::Cfg => self.graph.as_ref().map(|graph| graph.lines.len()),
            Pane::Table => self.table().map(|table| table.rows.len()),
            _ => self.listing(pane).map(Listing::rows),
        }
        .unwrap_or(0)
    }

    /// `None` past the last row.
    pub fn subject(&self, pane: Pane, row: usize) -> Option<Subject> {
        match pane {
            _ if row >= self.rows(pane) => None,
            Pane::Source => Some(Subject::Source(row)),
            Pane::Cfg => Some(Subject::Ir(self.graph.as_ref()?.subject(row))),
            Pane::Output => Some(Subject::Output(row)),
            Pane::Table => Some(Subject::Table(row)),
        }
    }

    /// The row of its own pane that shows a subject, if one does.
    pub fn row(&self, subject: Subject) -> Option<usize> {
        match subject {
            Subject::Ir(operand) => self.graph.as_ref()?.line_of(operand),
            Subject::Source(row) | Subject::Output(row) | Subject::Table(row) => {
                Some(row).filter(|&row| row < self.rows(subject.pane()))
            }
        }
    }

    pub fn text(&self, pane: Pane, row: usize) -> String {
        match pane {
            Pane::Cfg => self.graph.as_ref().map(|graph| graph.text(row)),
            Pane::Table => self.table().map(|table| table.rows[row].cells.join("  ")),
            _ => self.listing(pane).map(|listing| listing.text(row)),
        }
        .unwrap_or_default()
    }

    /// Where a row is, as people say it: an offset, a line or a block.
    pub fn label(&self, pane: Pane, row: usize) -> String {
        let label = match pane {
            Pane::Cfg => self
                .graph
                .as_ref()
                .and_then(|graph| graph.node_of(row).block)
                .map(|block| block.to_string()),
            _ => self.listing(pane).map(|listing| document::label(listing, row)),
        };
        label.unwrap_or_default()
    }

    /// A pane's title.
    pub fn name(&self, pane: Pane) -> String {
        match pane {
            Pane::Source => "Source".into(),
            Pane::Cfg => "CFG".into(),
            Pane::Output if self.their_output().is_some() => Format::Spirv.to_string(),
            Pane::Output => self.document.output_format().to_string(),
            Pane::Table => "Descriptors".into(),
        }
    }
}
