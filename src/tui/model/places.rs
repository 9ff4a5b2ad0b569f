//! Finds places: by text, by name or number, and by following an instruction's operands and users.

use rustc_hash::FxHashSet;

use super::document::{line_number, row_at};
use super::{Model, Pane, Subject};
use crate::ir::{Block, Function, Op, Operand, Value};
use crate::tui::command::Way;
use crate::tui::task::Progress;
use crate::tui::widgets::{Choice, matches};

/// The most places that one menu offers.
const MOST: usize = 500;

pub type Place = Choice<Subject>;

fn has_word(text: &str, word: &str) -> bool {
    let inside = |c: char| c.is_alphanumeric() || c == '_';
    let mut found = text.match_indices(word);
    found.any(|(at, _)| {
        !text[..at].ends_with(inside) && !text[at + word.len()..].starts_with(inside)
    })
}

impl Model {
    /// A subject with the text of its row, if it has a row.
    pub fn place(&self, what: &str, subject: Subject) -> Option<Place> {
        let (pane, row) = (subject.pane(), self.row(subject)?);
        let label = format!("{what} {}", self.label(pane, row));
        Some(Choice::new(label.trim(), self.text(pane, row), subject))
    }

    /// The next row with this text, from `start` on and around the end.
    pub fn search(
        &self,
        pane: Pane,
        pattern: &str,
        start: usize,
        way: Way,
        progress: &Progress,
    ) -> Option<usize> {
        let count = self.rows(pane);
        let rows = std::iter::successors(Some(start), |&row| Some(way.around(row, count)));
        let mut rows = rows.take(count).take_while(|_| progress.proceed().is_some());
        rows.find(|&row| row < count && !matches(&self.text(pane, row), pattern).is_empty())
    }

    /// All that `text` may name, likeliest first. Offsets and ids are those of `pane` before
    /// others.
    pub fn named(&self, text: &str, pane: Pane) -> Vec<Place> {
        let text = text.trim();
        let number = |prefix| text.strip_prefix(prefix)?.trim().parse::<u32>().ok();
        let ids = [
            number("b").map(|id| ("block", Block(id).into())),
            number("v").map(|id| ("value", Value(id).into())),
            number("f").map(|id| ("function", Function(id).into())),
        ];
        let mut found: Vec<_> =
            ids.into_iter().flatten().map(|(what, id)| (what, Subject::Ir(id))).collect();
        let rows = self.table().map_or(&[][..], |table| &table.rows).iter().enumerate();
        let declared = rows.filter(|(_, row)| row.names.iter().any(|name| name == text));
        found.extend(declared.map(|(row, _)| ("table", Subject::Table(row))));
        let functions = self.functions().into_iter().filter(|place| place.text == text);
        found.extend(functions.map(|place| ("function", place.value)));
        let listings =
            if pane == Pane::Output { [pane, Pane::Source] } else { [Pane::Source, Pane::Output] };
        for (index, pane) in listings.into_iter().enumerate() {
            let rows = self.numbered(text, pane, index == 0).into_iter();
            found.extend(rows.filter_map(|(what, row)| Some((what, self.subject(pane, row)?))));
        }
        // A register, a label or any other word of the listing.
        if !text.is_empty() && (found.is_empty() || text.starts_with(char::is_alphabetic)) {
            let first =
                |pane| (0..self.rows(pane)).find(|&row| has_word(&self.text(pane, row), text));
            let word = listings.into_iter().find_map(|pane| self.subject(pane, first(pane)?));
            let declares = |&(_, subject): &(_, Subject)| subject.pane() == Pane::Table;
            found.extend(word.filter(|_| !found.iter().any(declares)).map(|it| ("word", it)));
        }
        let mut seen = std::collections::BTreeSet::new();
        found.retain(|&(_, subject)| seen.insert(subject));
        found.into_iter().filter_map(|(what, subject)| self.place(what, subject)).collect()
    }

    /// The rows of a listing that `text` names as a result id, and if `by_place` as a line or
    /// offset.
    fn numbered(&self, text: &str, pane: Pane, by_place: bool) -> Vec<(&'static str, usize)> {
        let Some(listing) = self.listing(pane) else { return Vec::new() };
        let (rows, is_text) = (0..listing.rows(), listing.format().is_text());
        if let Some(id) = text.strip_prefix('%').and_then(|id| id.parse().ok()) {
            let row = rows.into_iter().find(|&row| listing.result_id(row) == Some(id));
            return Vec::from_iter(row.map(|row| ("id", row)));
        }
        let line = text.strip_prefix("line").or(is_text.then_some(text));
        if let Some(line) = line.and_then(|line| line.trim().parse::<usize>().ok()) {
            let has_line = |row| is_text || listing.source_line(row).is_some();
            let later =
                rows.filter(|&row| by_place && has_line(row) && line_number(listing, row) >= line);
            let row = later.min_by_key(|&row| line_number(listing, row));
            return Vec::from_iter(row.map(|row| ("line", row)));
        }
        // The panes print offsets in hexadecimal and JSON in decimal, so a bare number is either.
        let hex = usize::from_str_radix(text.trim_start_matches("0x"), 16).ok();
        let end = rows.map(|row| listing.offset(row) + 256).max().filter(|_| by_place).unwrap_or(0);
        let offsets = text.parse().ok().into_iter().chain(hex).filter(|&offset| offset < end);
        let near: Vec<_> = offsets.filter_map(|at| Some((at, row_at(listing, at)?))).collect();
        let exact = |&(offset, row): &(usize, usize)| listing.offset(row) == offset;
        let inside = text.starts_with(|c: char| c.is_ascii_digit()) && !near.iter().any(exact);
        near.iter().filter(|it| inside || exact(it)).map(|&(_, row)| ("offset", row)).collect()
    }

    /// The first source row that became code of the first entry point, and not a declaration.
    pub fn first_code(&self) -> Option<usize> {
        let view = self.view()?;
        let code = view.module.body(view.module.entry_points.first()?.function).take(MOST);
        let rows = code.filter_map(|value| view.module[value].origin.row());
        rows.filter(|&row| row < self.source().rows()).min()
    }

    /// The entry points and then the other functions, each under its name.
    pub fn functions(&self) -> Vec<Place> {
        let Some(view) = self.view() else { return Vec::new() };
        let (module, subject) = (&view.module, |function: Function| Subject::Ir(function.into()));
        let entries = module.entry_points.iter().map(|entry| {
            Choice::new(format!("{:?}", entry.model), entry.name.as_str(), subject(entry.function))
        });
        let entered: FxHashSet<_> = module.entry_points.iter().map(|it| it.function).collect();
        let others = module
            .function_ids()
            .filter(|id| !entered.contains(id) && !module[*id].blocks.is_empty());
        let others = others.map(|id| {
            Choice::new("function", view.printer().function(id).to_string(), subject(id))
        });
        entries.chain(others).collect()
    }

    /// Where a subject leads, in its own pane: to its targets, its operands and its users. A row of
    /// the table leads to its uses in the source.
    pub fn leads(&self, subject: Subject) -> Vec<Place> {
        let pane = subject.pane();
        let (Some(graph), false) = (&self.graph, pane == Pane::Table) else {
            let sources = self.sources(subject).into_iter().take(MOST);
            return sources.filter_map(|row| self.place("", Subject::Source(row))).collect();
        };
        let (view, module) = (&graph.view, &graph.view.module);
        let own: Vec<Operand> = match subject {
            Subject::Source(row) => view.of_row(row).collect(),
            Subject::Ir(operand) => vec![operand],
            Subject::Output(row)
                if let Some(operand) = self.output_of_graph().and_then(|it| it.subject(row)) =>
            {
                vec![operand]
            }
            _ => self.sources(subject).into_iter().flat_map(|row| view.of_row(row)).collect(),
        };
        let values =
            own.iter().filter(|&&it| view.origin(it).is_some()).filter_map(|it| it.value());
        let mut found = Vec::new();
        for value in values {
            found.extend(module.operands(value).iter().map(|&operand| match operand {
                Operand::Block(_) if module[value].op == Op::Phi => ("comes from", operand),
                Operand::Block(_) => ("goes to", operand),
                Operand::Function(_) => ("calls", operand),
                _ => ("uses", operand),
            }));
            let heir = module.resolve(value);
            found.extend((heir != value).then_some(("became", heir.into())));
        }
        let own: FxHashSet<_> = own.into_iter().collect();
        let code = module.function_ids().flat_map(|function| module.body(function));
        let users = code.filter(|&user| module.operands(user).iter().any(|it| own.contains(it)));
        found.extend(users.take(MOST).map(|user| ("used by", user.into())));

        let mut seen = std::collections::BTreeSet::from([subject]);
        let here = |operand: Operand| match pane {
            Pane::Source => view.sources(operand).next().map(Subject::Source),
            Pane::Output => {
                let output = self.output()?;
                let by_source = || output.of_source(view.sources(operand).next()?).last();
                self.output_of_graph()
                    .and_then(|it| it.of_subject(operand).last())
                    .or_else(by_source)
                    .map(Subject::Output)
            }
            _ => Some(Subject::Ir(operand)),
        };
        let found = found.into_iter().filter_map(|(what, operand)| Some((what, here(operand)?)));
        let found = found.filter(|&(_, subject)| seen.insert(subject));
        found.filter_map(|(what, subject)| self.place(what, subject)).take(MOST).collect()
    }
}
