//! The lists that open over the panes.

use std::sync::Arc;

use super::Inspector;
use super::commands::say;
use crate::pipeline::Options;
use crate::profile::{Api, Buffers, FormatlessReads};
use crate::tui::app::Effect;
use crate::tui::command::Command;
use crate::tui::model::{Pane, Place, Subject};
use crate::tui::widgets::{Choice, Mark, Menu, wrap};

#[derive(Clone)]
pub enum Action {
    Nothing,
    Jump(Subject),
    /// Goes on to the next value of this entry of [`SETTINGS`].
    Change(usize),
    /// Translates this entry point alone, or all.
    Keep(Option<String>),
}

/// A choice of the profile, under its key in a profile file.
struct Setting {
    key: &'static str,
    value: fn(&Options) -> String,
    advance: fn(&mut Options),
}

fn lower(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

fn advance<T: Copy + PartialEq>(value: &mut T, values: &[T]) {
    let next = values.iter().position(|it| it == value).map_or(0, |at| at + 1);
    *value = values[next % values.len()];
}

const SETTINGS: &[Setting] = &[
    Setting {
        key: "api",
        value: |it| lower(it.profile.api),
        advance: |it| advance(&mut it.profile.api, &[Api::Vulkan, Api::OpenGl]),
    },
    Setting {
        key: "buffers",
        value: |it| lower(it.profile.buffers),
        advance: |it| advance(&mut it.profile.buffers, &[Buffers::Storage, Buffers::Texel]),
    },
    Setting {
        key: "combined_samplers",
        value: |it| lower(it.profile.combines_samplers()),
        advance: |it| it.profile.combined_samplers = Some(!it.profile.combines_samplers()),
    },
    Setting {
        key: "formatless_reads",
        value: |it| lower(it.profile.formatless_reads),
        advance: |it| {
            use FormatlessReads::{Always, Declared, Never};
            advance(&mut it.profile.formatless_reads, &[Declared, Always, Never]);
        },
    },
];

fn action(place: Place) -> Choice<Action> {
    Choice::new(place.label, place.text, Action::Jump(place.value))
}

impl Inspector {
    pub(super) fn offer(&mut self, title: &str, places: Vec<Place>) {
        self.menu = Some(Menu::new(title, places.into_iter().map(action).collect()));
    }

    pub(super) fn offer_functions(&mut self) -> Option<Effect> {
        let mut choices: Vec<_> = self.model.functions().into_iter().map(action).collect();
        let entries = self.model.view().map_or(&[][..], |view| &view.module.entry_points);
        if self.options.entry.is_some() {
            choices.push(Choice::new("translate", "all entry points", Action::Keep(None)));
        } else if entries.len() > 1 {
            choices.extend(entries.iter().map(|entry| {
                let keep = Action::Keep(Some(entry.name.to_string()));
                Choice::new("translate", format!("{} alone", entry.name), keep)
            }));
        }
        if choices.is_empty() {
            return say("there are no functions at this step");
        }
        self.menu = Some(Menu::new("Functions", choices));
        None
    }

    pub(super) fn offer_profile(&mut self, cursor: usize) {
        let choices = SETTINGS.iter().enumerate().map(|(index, setting)| {
            Choice::new(
                setting.key,
                format!("{:12}", (setting.value)(&self.options)),
                Action::Change(index),
            )
        });
        let mut menu =
            Menu::new(format!("Profile ({} changes)", Command::Follow.key()), choices.collect());
        menu.scroll.cursor = cursor;
        self.menu = Some(menu);
    }

    pub(super) fn offer_remarks(&mut self) -> Option<Effect> {
        let mut choices = Vec::new();
        let columns = self.text_columns().saturating_sub(28);
        let mut add = |mark: Option<Mark>, label: String, text: &str, value: Action| {
            let mut first = Some((mark, label));
            for line in wrap(text, columns) {
                let (mark, label) = first.take().unwrap_or_default();
                choices.push(Choice { mark, ..Choice::new(label, line, value.clone()) });
            }
        };
        if let Some(rival) = self.model.their_output() {
            for (rank, suspect) in (1..).zip(&rival.suspects) {
                let (row, label) = (suspect.row, self.model.label(Pane::Output, suspect.row));
                let text = format!("{} · {}", self.model.text(Pane::Output, row), suspect.why);
                add(
                    Some(Mark::Error),
                    format!("suspect {rank} {label}"),
                    &text,
                    Action::Jump(Subject::Output(row)),
                );
            }
            for (name, text) in &rival.notes {
                add(None, name.to_string(), text, Action::Nothing);
            }
        }
        for remark in self.model.remarks() {
            let place = remark.row.map_or(String::new(), |row| self.model.label(Pane::Source, row));
            let value =
                remark.row.map_or(Action::Nothing, |row| Action::Jump(Subject::Source(row)));
            add(Some(remark.mark), format!("{} {place}", remark.name), &remark.text, value);
        }
        if choices.is_empty() {
            return say("there are no errors, warnings, findings or assumptions");
        }
        self.menu = Some(Menu::new("Remarks", choices));
        None
    }

    pub(super) fn offer_explanation(&mut self) {
        let (pane, row) = (self.selected.pane(), self.model.row(self.selected));
        let own = row.filter(|_| pane != Pane::Cfg).map(|row| self.model.text(pane, row));
        let facts = own.into_iter().chain(self.facts().into_iter().map(|fact| fact.0));
        let mut choices = Vec::new();
        for fact in facts {
            let lines = wrap(&fact, self.text_columns()).enumerate();
            let bullet = |index| if index == 0 { "·" } else { "" };
            choices.extend(
                lines.map(|(index, line)| Choice::new(bullet(index), line, Action::Nothing)),
            );
        }
        self.menu = Some(Menu::new("Selection", choices));
    }

    fn text_columns(&self) -> usize {
        usize::from(self.areas.title.width).saturating_sub(10).clamp(40, 130)
    }

    pub(super) fn menu_command(
        &mut self,
        mut menu: Menu<Action>,
        command: Command,
    ) -> Option<Effect> {
        if !menu.takes(command) {
            return None;
        }
        match menu.handle(command).cloned() {
            None => self.menu = Some(menu),
            Some(Action::Nothing) => {}
            Some(Action::Jump(subject)) => self.jump(subject),
            Some(Action::Keep(entry)) => self.retranslate(|options| options.entry = entry),
            Some(Action::Change(index)) => {
                self.retranslate(SETTINGS[index].advance);
                self.offer_profile(index);
            }
        }
        None
    }

    pub(super) fn retranslate(&mut self, change: impl FnOnce(&mut Options)) {
        change(&mut self.options);
        let (document, options) = (self.model.document.clone(), self.options.clone());
        self.translate(move || document.with(options).map(Arc::new));
    }
}
