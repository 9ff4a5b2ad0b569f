//! What there is to say about the selection.

use ratatui::style::Style;

use super::{Model, Pane, Related, Remark, StepView, Subject};
use crate::analysis::Spread;
use crate::ir::{Op, Operand};
use crate::text::plain;
use crate::tui::theme;
use crate::tui::widgets::Mark;

/// The most rows of one pane that are copied.
const COPIED: usize = 200;
/// The most remarks on one row that are spelled out.
const REMARKS: usize = 8;

pub type Fact = (String, Style);

fn fact(text: impl Into<String>) -> Fact {
    (text.into(), theme::PLAIN)
}

impl Model {
    /// Facts about a subject, the most pressing first.
    pub fn explain(&self, subject: Subject) -> Vec<Fact> {
        let source = self.sources(subject).first().copied();
        let remarks = source.map_or(&[][..], |row| Remark::at(self.remarks(), row));
        let mut facts = self.explain_theirs(subject);
        for remark in remarks.iter().take(REMARKS) {
            facts.push((format!("{}: {}", remark.name, remark.text), remark.mark.sign().1));
            facts.extend(remark.more.iter().map(fact));
        }
        let (pane, row) = (subject.pane(), self.row(subject));
        match (subject, self.view(), self.table()) {
            (Subject::Source(row), ..) => facts.extend(self.outcome(row)),
            (Subject::Ir(operand), Some(view), _) => self.explain_ir(view, operand, &mut facts),
            (Subject::Table(row), _, Some(table)) => {
                facts
                    .extend(table.rows.get(row).into_iter().flat_map(|row| &row.reasons).map(fact));
            }
            _ => {}
        }
        let source = source.filter(|_| pane != Pane::Table);
        facts.extend(
            self.table().zip(source).into_iter().flat_map(|(it, row)| it.effects(row)).map(fact),
        );
        facts.extend(self.listing(pane).zip(row).map(|(listing, row)| fact(listing.detail(row))));
        if let Some(source) = source.filter(|_| pane != Pane::Source) {
            let (label, text) = (self.label(Pane::Source, source), self.text(Pane::Source, source));
            facts.push((format!("from {label}  {}", text.trim()), theme::QUIET));
        }
        facts
    }

    /// Why a row of the other translator's module is suspected, and how it is linked.
    fn explain_theirs(&self, subject: Subject) -> Vec<Fact> {
        let Some(rival) = &self.rival else { return Vec::new() };
        let is_theirs = self.view().is_some_and(|view| view.is_theirs);
        let row = match subject {
            Subject::Output(row) if !self.shows_ours => Some(row),
            Subject::Ir(operand) if is_theirs => rival.output.of_subject(operand).next(),
            Subject::Source(row) => {
                rival.output.of_source(row).find(|&it| rival.rank(it).is_some())
            }
            _ => None,
        };
        row.map(|row| rival.explain(row)).unwrap_or_default()
    }

    /// What became of a source row, if it is not in the output.
    fn outcome(&self, row: usize) -> Option<Fact> {
        let fate = self.translated.as_ref()?.fate(row)?;
        let text =
            format!("no output: removed by {}, as {}", fate.reason.step(), fate.reason.text());
        (self.our_output()?.of_source(row).len() == 0 && self.their_output().is_none())
            .then_some((text, theme::REMOVED))
    }

    fn explain_ir(&self, view: &StepView, subject: Operand, facts: &mut Vec<Fact>) {
        if view.origin(subject).is_none() {
            return facts.push(fact("the selection is made by a later step"));
        }
        let (module, printer) = (&view.module, view.printer());
        let value = subject.value();
        if let Some((value, fate)) = value.and_then(|value| Some((value, module[value].fate()?))) {
            facts.push(fact(
                view.text_before(value)
                    .filter(|_| view.mark(subject).is_some())
                    .unwrap_or(value.to_string()),
            ));
            let (step, why) = (fate.reason.step(), fate.reason.text());
            facts.push((format!("removed by {step}, as {why}"), theme::REMOVED));
            let heir = fate.replacement.map(|_| printer.value(module.resolve(value)));
            return facts.extend(heir.map(|heir| fact(format!("its users take {heir}"))));
        }
        facts.push((view.text(subject), theme::STRONG));
        facts.extend(printer.note(subject).map(|note| fact(note.to_string())));
        if let Some(phi) = value.filter(|&value| module[value].op == Op::Phi) {
            let undefined =
                module.incoming(phi).filter(|&(input, _)| module[input].op == Op::Undef);
            facts.extend(
                undefined
                    .take(4)
                    .map(|(_, from)| (format!("undefined from {from}"), theme::WARNING)),
            );
        }
        facts.extend(self.divergence(subject));
        let step = self.document.steps().nth(view.step).map_or("", |step| step.name);
        if let Some(mark) = view.mark(subject) {
            let text = match (mark, value.and_then(|value| view.text_before(value))) {
                (Mark::Added, _) => format!("added by {step}"),
                (Mark::Removed, _) => format!("removed by {step}"),
                (_, Some(before)) => format!("before {step}: {before}"),
                _ => format!("changed by {step}"),
            };
            facts.push((text, mark.sign().1));
        }
    }

    /// Whether lanes may disagree on a value, or on running a block, while the graph shows that.
    fn divergence(&self, subject: Operand) -> Option<Fact> {
        let graph = self.graph.as_ref()?;
        let lanes = graph.uniformity.as_ref()?;
        let text = match subject {
            Operand::Block(block) if !lanes.is_divergent(block) => "a wave runs it together".into(),
            Operand::Block(block) => match lanes.cause(block) {
                Some(branch) => format!("divergent since {}", graph.view.text(branch.into())),
                None => "divergent, as a call of its function is".into(),
            },
            _ => match lanes.of(subject.value()?) {
                Spread::Constant | Spread::Uniform => "the same in all lanes",
                Spread::PerQuad => "the same within a quad",
                Spread::Varying => "may differ between lanes",
            }
            .into(),
        };
        Some((text, theme::DIVERGENT))
    }

    /// The related rows of each pane as text, for a bug report.
    pub fn excerpt(&self, related: &Related) -> String {
        let mut text = String::new();
        for pane in Pane::ALL.into_iter().filter(|&pane| !related.rows(pane).is_empty()) {
            text += &format!("{}:\n", self.name(pane));
            for &row in related.rows(pane).iter().take(COPIED) {
                text +=
                    &format!("{:>8}  {}\n", self.label(pane, row), plain(&self.text(pane, row)));
            }
            if let more @ 1.. = related.rows(pane).len().saturating_sub(COPIED) {
                text += &format!("{:8}  and {more} more\n", "");
            }
        }
        text
    }
}
