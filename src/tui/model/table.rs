//! The descriptors and the stage's inputs and outputs, as cells with their links.

use rustc_hash::FxHashMap;

use super::Document;
use super::document::label;
use super::multimap::Multimap;
use crate::error::Error;
use crate::front::Listing;
use crate::ir::{Module, Origin, Value};
use crate::pipeline::Snapshot;
use crate::review::{self, DESCRIPTOR_COLUMNS, PORT_COLUMNS, Review};
use crate::root_signature::RootSignature;
use crate::scan::{Access, Scan};
use crate::tui::widgets::{Mark, width};

/// How many of the places that set a flag are named.
const NAMED_PLACES: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Descriptors,
    Interface,
}

pub struct Column {
    pub heading: &'static str,
    /// 0 if it is empty in every row.
    pub width: usize,
}

#[derive(Default)]
pub struct TableRow {
    pub tab: Tab,
    pub cells: Vec<String>,
    /// What it can be gone to by.
    pub names: Vec<String>,
    /// The source rows that declare it and use it, in that order.
    pub sources: Vec<usize>,
    /// Its variables in the IR, and the instructions that use it.
    pub variables: Vec<Value>,
    pub uses: Vec<Value>,
    /// Why each flag is set, and what that caused.
    pub reasons: Vec<String>,
    /// Whether the root signature fails to bind it.
    pub is_unbound: bool,
    /// How it differs from the translation before, and in which cells.
    pub mark: Option<Mark>,
    pub changed: Vec<usize>,
    /// Its uses are sorted by their source rows.
    descriptor: Option<review::Row>,
}

#[derive(Default)]
pub struct Table {
    pub rows: Vec<TableRow>,
    /// Why the shader's own root signature could not be read.
    pub unreadable_root: Option<Error>,
    columns: [Vec<Column>; 2],
    by_source: Multimap,
    by_variable: FxHashMap<Value, usize>,
}

fn sources(declaration: Origin, uses: impl Iterator<Item = Origin>) -> Vec<usize> {
    let mut rows: Vec<_> = [declaration].into_iter().chain(uses).filter_map(Origin::row).collect();
    rows.dedup();
    rows
}

fn places(listing: &dyn Listing, rows: &[usize]) -> String {
    let named: Vec<_> = rows.iter().take(NAMED_PLACES).map(|&row| label(listing, row)).collect();
    match rows.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

impl TableRow {
    fn of_descriptor(mut row: review::Row, listing: &dyn Listing) -> Self {
        row.uses.sort_by_key(|found| found.origin);
        let reason = |cause: &review::Cause| {
            let uses = row.uses.iter().filter(|found| found.access.contains(cause.access));
            let rows = sources(Origin::NONE, uses.map(|found| found.origin));
            format!("{} at {}, so {}", cause.flag, places(listing, &rows), cause.effect)
        };
        let mut reasons: Vec<_> = row.causes.iter().map(reason).collect();
        reasons.extend(row.root_problem.as_ref().map(|problem| format!("{} {problem}", row.slot)));
        reasons.extend((!row.used).then(|| format!("{} is declared but never used", row.slot)));
        Self {
            cells: DESCRIPTOR_COLUMNS.iter().map(|column| column.1(&row)).collect(),
            names: vec![row.slot.clone(), row.name.clone()],
            sources: sources(row.origin, row.uses.iter().map(|found| found.origin)),
            uses: row.uses.iter().map(|found| found.value).collect(),
            is_unbound: row.root_problem.is_some(),
            reasons,
            descriptor: Some(row),
            ..Self::default()
        }
    }

    fn of_port(direction: &str, port: &review::Port, listing: &dyn Listing) -> Self {
        let used = || port.uses.iter().map(|found| found.1);
        let reason = match sources(Origin::NONE, used()) {
            rows if rows.is_empty() => format!("{} is never used", port.name),
            rows => format!("{} is used at {}", port.name, places(listing, &rows)),
        };
        let cells = PORT_COLUMNS.iter().map(|column| column.1(port));
        Self {
            tab: Tab::Interface,
            cells: [direction.to_owned()].into_iter().chain(cells).collect(),
            names: vec![direction.to_owned() + " " + &port.name, port.name.clone()],
            sources: sources(port.origin, used()),
            variables: vec![port.variable],
            uses: port.uses.iter().map(|found| found.0).collect(),
            reasons: vec![reason],
            ..Self::default()
        }
    }

    /// Its cells as far as the source rows up to `last` have decided them.
    pub fn cells_up_to(&self, last: usize) -> Vec<String> {
        let Some(row) = &self.descriptor else { return self.cells.clone() };
        let uses = &row.uses[..row.uses.partition_point(|found| found.origin.index() <= last)];
        if uses.len() == row.uses.len() {
            return self.cells.clone();
        }
        let access: Access = uses.iter().map(|found| found.access).collect();
        let so_far = review::Row {
            uses: uses.to_vec(),
            used: !uses.is_empty(),
            read: access.contains(Access::READ),
            written: access.contains(Access::WRITTEN),
            atomic: access.contains(Access::ATOMIC),
            counter: access.contains(Access::COUNTER),
            comparison: row.comparison && access.contains(Access::COMPARISON),
            ..row.clone()
        };
        let known = ["name", "register", "kind", "access", "flags", "root", "uses"];
        let cell =
            |(heading, cell): &review::Column<_>| known.contains(heading).then(|| cell(&so_far));
        DESCRIPTOR_COLUMNS.iter().map(|column| cell(column).unwrap_or_default()).collect()
    }
}

impl Table {
    /// From the state after `scan`, or after a step that failed before it.
    pub fn new(document: &Document, state: &Snapshot) -> Self {
        let (shader, options, module) = (&*document.shader, &document.options, &state.module);
        let scan = state.scan.clone().or_else(|| Scan::new(module, &options.profile).ok());
        let root = options
            .root_signature
            .clone()
            .map_or_else(|| RootSignature::embedded(shader), |it| Ok(Some(it)));
        let signature = root.as_ref().ok().and_then(Option::as_ref);
        let review = Review::new(module, &scan.unwrap_or_default(), shader.stage(), signature);
        let descriptors = review.descriptors.into_iter();
        let mut rows: Vec<_> =
            descriptors.map(|row| TableRow::of_descriptor(row, shader)).collect();
        for (direction, ports) in [("in", &review.inputs), ("out", &review.outputs)] {
            rows.extend(ports.iter().map(|port| TableRow::of_port(direction, port, shader)));
        }

        let columns = |tab, headings: Vec<&'static str>| {
            let column = |(index, heading): (usize, &'static str)| {
                let cells = rows.iter().filter(|row| row.tab == tab).map(|row| &row.cells[index]);
                let widest = cells.map(|cell| width(cell) as usize).max().unwrap_or(0);
                Column {
                    heading,
                    width: if widest == 0 { 0 } else { widest.clamp(heading.len(), 40) },
                }
            };
            headings.into_iter().enumerate().map(column).collect()
        };
        let ports = ["way"].into_iter().chain(PORT_COLUMNS.iter().map(|column| column.0));
        let columns = [
            columns(Tab::Descriptors, DESCRIPTOR_COLUMNS.iter().map(|column| column.0).collect()),
            columns(Tab::Interface, ports.collect()),
        ];
        let by_source = Multimap::new(|| {
            let rows = rows.iter().enumerate();
            rows.flat_map(|(index, row)| row.sources.iter().map(move |&source| (source, index)))
        });
        Self {
            rows,
            unreadable_root: root.err(),
            columns,
            by_source,
            by_variable: FxHashMap::default(),
        }
    }

    /// Gives each descriptor the variables that it has at the end of the translation.
    pub fn add_variables(&mut self, module: &Module) {
        let ids = self.rows.iter().map_while(|row| Some(row.descriptor.as_ref()?.id));
        let rows: FxHashMap<_, _> = ids.zip(0..).collect();
        for view in &module.views {
            if let Some(row) =
                rows.get(&view.descriptor).and_then(|&row: &usize| self.rows.get_mut(row))
            {
                row.variables.push(view.variable);
            }
        }
        for (index, row) in self.rows.iter().enumerate() {
            self.by_variable.extend(row.variables.iter().map(|&variable| (variable, index)));
        }
    }

    pub fn mark_changes(&mut self, earlier: &Self) {
        let earlier: FxHashMap<_, _> =
            earlier.rows.iter().map(|row| (&row.names, &row.cells)).collect();
        for row in &mut self.rows {
            let Some(&before) = earlier.get(&row.names) else {
                row.mark = Some(Mark::Added);
                continue;
            };
            row.changed =
                (0..row.cells.len()).filter(|&at| before.get(at) != row.cells.get(at)).collect();
            row.mark = row.changed.first().map(|_| Mark::Changed);
        }
    }

    pub fn columns(&self, tab: Tab) -> &[Column] {
        &self.columns[tab as usize]
    }

    pub fn of_source(&self, source: usize) -> impl Iterator<Item = usize> {
        self.by_source.get(source)
    }

    pub fn of_variable(&self, variable: Option<Value>) -> Option<usize> {
        self.by_variable.get(&variable?).copied()
    }

    /// What a source row does to the descriptors that it uses.
    pub fn effects(&self, source: usize) -> Vec<String> {
        let mut effects = Vec::new();
        for row in
            self.of_source(source).filter_map(|row| self.rows[row].descriptor.as_ref()).take(8)
        {
            let first = row.uses.partition_point(|found| found.origin.index() < source);
            let uses = row.uses[first..].iter().take_while(|found| found.origin.index() == source);
            let access: Access = uses.map(|found| found.access).collect();
            let causes = row.causes.iter().filter(|cause| access.contains(cause.access));
            effects.extend(
                causes.map(|it| format!("marks {} as {}, so {}", row.slot, it.flag, it.effect)),
            );
        }
        effects
    }
}
