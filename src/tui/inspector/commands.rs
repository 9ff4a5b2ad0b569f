//! What each command does to the inspector.

use ratatui::layout::Position;

use super::panes::{header, lanes};
use super::{Found, Inspector};
use crate::pipeline::Target;
use crate::tui::app::{Answer, Effect, Question};
use crate::tui::command::{Command, Way};
use crate::tui::graph::Zoom;
use crate::tui::model::{Pane, Subject, Tab};
use crate::tui::task::Task;

pub(super) fn say(text: impl Into<String>) -> Option<Effect> {
    Some(Effect::Say(text.into()))
}

impl Inspector {
    pub(super) fn perform(&mut self, command: Command) -> Option<Effect> {
        match command {
            Command::Move(motion) => self.move_cursor(motion),
            Command::Sideways(way) => self.scroll_sideways(self.focus, way),
            Command::Relative(way) => self.next_relative(way),
            Command::NextPane(way) => {
                self.set_focus(Pane::ALL[way.around(self.focus as usize, Pane::ALL.len())]);
            }
            Command::Focus(pane) => self.set_focus(pane),
            Command::Maximise => self.maximised ^= true,
            Command::Follow => self.follow(),
            Command::Return => match self.history.pop() {
                Some(subject) => self.visit(subject),
                None => return Some(Effect::Close),
            },
            Command::Search if self.focus == Pane::Table => {
                return Some(Effect::Ask(Question::Filter));
            }
            Command::Search => {
                self.select_cursor();
                self.search_start = Some(self.selected);
                return Some(Effect::Ask(Question::Search));
            }
            Command::SearchAgain(way) => {
                let from = way.around(self.cursor(self.focus)?, self.model.rows(self.focus));
                self.start_search(from, way);
            }
            Command::GoTo => return Some(Effect::Ask(Question::GoTo)),
            Command::Functions => return self.offer_functions(),
            Command::Step(_) if self.rivalry.shows_graph => return self.toggle_their_graph(),
            Command::Step(way) => self.go_to_step(self.step.checked_add_signed(way.sign())?),
            Command::Replay(way) => self.replay(way),
            Command::ShowRemoved => self.show_removed ^= true,
            Command::Zoom(way) => self.change_zoom(way),
            Command::Slice(way) => self.toggle_slice(way),
            Command::SwitchTable | Command::Sort | Command::Reverse => {
                self.rearrange_table(command)
            }
            Command::Divergence => self.show_divergence ^= true,
            Command::Run => self.toggle_debugger(),
            Command::Advance(_)
            | Command::RunToCursor
            | Command::NextNan
            | Command::NextUndefined
            | Command::Lane(_) => return self.debug(command),
            Command::Profile => self.offer_profile(0),
            Command::SwitchTarget => self.retranslate(|options| {
                let is_spirv = options.target == Target::Spirv;
                options.target = if is_spirv { Target::Tgsi } else { Target::Spirv };
            }),
            Command::Remarks => return self.offer_remarks(),
            Command::NextRemark(way) => return self.next_remark(way),
            Command::Explain => self.offer_explanation(),
            Command::Copy => return Some(Effect::Copy(self.model.excerpt(&self.related))),
            Command::Reload => {
                self.reload();
                self.reload_rival();
            }
            Command::DiffSteps => return self.diff_steps(),
            Command::DiffFiles => return self.diff_files(),
            Command::TheirGraph => return self.toggle_their_graph(),
            Command::TheirOutput => return self.toggle_their_output(),
            Command::Edit => {
                return Some(
                    self.edit().map_or_else(|it| Effect::Say(it.to_string()), Effect::Edit),
                );
            }
            Command::WriteOverride => {
                return self.write_override().err().and_then(|it| say(it.to_string()));
            }
            Command::Cancel => return self.cancel(),
            Command::Click(at) => self.click_anywhere(at),
            Command::Wheel(at, way) => self.wheel(self.areas.pane_at(at)?, way),
            Command::WheelSideways(at, way) => self.scroll_sideways(self.areas.pane_at(at)?, way),
            Command::Help | Command::Suspend | Command::Quit => {}
        }
        None
    }

    pub(super) fn take_answer(&mut self, question: Question, answer: Answer) {
        let text = answer.text();
        match (question, answer) {
            (Question::GoTo, Answer::Given(_)) => self.go_to(text.into(), usize::MAX),
            (Question::GoTo, _) => {}
            (Question::Filter, _) => {
                self.table.filter = text.into();
                self.refresh_table();
            }
            (Question::Search, Answer::Given(_)) => self.history.extend(self.search_start.take()),
            (Question::Search, _) => {
                self.search = text.into();
                let start = self.search_start.unwrap_or(self.selected);
                self.finding.cancel();
                match self.model.row(start) {
                    Some(row) if !text.is_empty() => self.start_search(row, Way::Forth),
                    _ => self.select(start),
                }
            }
        }
    }

    fn start_search(&mut self, from: usize, way: Way) {
        let (pane, pattern) = (self.focus, self.search.clone());
        self.find("searching", move |model, progress| {
            match model.search(pane, &pattern, from, way, progress) {
                Some(row) => Found::Row(pane, row),
                None if pattern.is_empty() => {
                    Found::Nothing(format!("search with {} first", Command::Search.key()))
                }
                None => Found::Nothing(format!("{} has no {pattern:?}", model.name(pane))),
            }
        });
    }

    /// Goes to what `text` names, or offers up to `most` meanings.
    pub(super) fn go_to(&mut self, text: String, most: usize) {
        let pane = self.focus;
        self.find("searching", move |model, _| {
            let mut places = model.named(&text, pane);
            places.truncate(most);
            match places.len() {
                0 => Found::Nothing(format!("nothing here is called {text:?}")),
                _ => Found::Places(format!("Go to {text}"), places),
            }
        });
    }

    fn follow(&mut self) {
        self.select_cursor();
        let subject = self.selected;
        self.find("following", move |model, _| match model.leads(subject) {
            places if places.is_empty() => Found::Nothing("this leads nowhere".into()),
            places => Found::Places("Follow".into(), places),
        });
    }

    fn go_to_step(&mut self, step: usize) {
        let count = self.model.document.steps().count();
        let count = self.model.translated.as_ref().map_or(count, |it| it.last_step() + 1);
        if step < count {
            self.step = step;
            self.show_their_graph(false);
        }
    }

    /// A replay starts at the selection, and ends when it passes the last row.
    fn replay(&mut self, way: Way) {
        let row = match self.replay {
            Some(row) => row.saturating_add_signed(way.sign()),
            None => self.anchor.unwrap_or(0),
        };
        self.replay = Some(row).filter(|&row| row < self.model.source().rows());
        self.select_row(Pane::Source, row);
    }

    fn change_zoom(&mut self, way: Way) {
        const LEVELS: [Zoom; 3] = [Zoom::Headers, Zoom::Blocks, Zoom::Listing];
        if let Some(zoom) = self.zoom.or(self.model.graph.as_ref().map(|graph| graph.zoom)) {
            self.zoom = Some(LEVELS[way.around(zoom as usize, LEVELS.len())]);
            self.scrolls[Pane::Cfg as usize].left = 0;
        }
    }

    fn toggle_slice(&mut self, way: Way) {
        if self.slice.take().is_some_and(|slice| slice.0 == way) {
            return;
        }
        let lines = self.related.rows(Pane::Cfg).to_vec();
        self.find("slicing", move |model, progress| match model.slice(&lines, way, progress) {
            Some(slice) if !slice.rows(Pane::Cfg).is_empty() => Found::Slice(way, slice),
            _ => Found::Nothing("the selection has no value at this step".into()),
        });
    }

    fn rearrange_table(&mut self, command: Command) {
        let table = &mut self.table;
        match command {
            Command::Reverse => table.reversed ^= true,
            Command::Sort => {
                let columns = self.model.table().map_or(&[][..], |it| it.columns(table.tab));
                let mut later = table.sort.map_or(0, |column| column + 1)..columns.len();
                table.sort = later.find(|&column| columns[column].width > 0);
            }
            _ => {
                let other =
                    if table.tab == Tab::Descriptors { Tab::Interface } else { Tab::Descriptors };
                (table.tab, table.sort, table.reversed) = (other, None, false);
            }
        }
        self.set_focus(Pane::Table);
        self.refresh_table();
    }

    fn refresh_table(&mut self) {
        self.table.refresh(self.model.table());
        self.scrolls[Pane::Table as usize].cursor = 0;
        self.revealing[Pane::Table as usize] = true;
        self.relink(false);
    }

    fn next_remark(&mut self, way: Way) -> Option<Effect> {
        if self.next_suspect(way).is_some() {
            return None;
        }
        let mut rows = self.model.remarks().iter().filter_map(|remark| remark.row);
        let row = match way {
            Way::Forth => rows.clone().find(|&row| Some(row) > self.anchor).or(rows.next()),
            Way::Back => rows.clone().rfind(|&row| Some(row) < self.anchor).or(rows.next_back()),
        };
        match row {
            Some(row) => self.jump(Subject::Source(row)),
            None => return self.offer_remarks(),
        }
        None
    }

    /// Ends one thing, the most recent kind first.
    fn cancel(&mut self) -> Option<Effect> {
        let running = self.debugger.take_if(|debugger| debugger.running.is_running());
        if running.is_some() || self.finding.cancel() || self.translating.cancel() {
            return say("cancelled");
        }
        if self.laying_out.cancel() {
            if let (Some(graph), Some((step, shape))) = (&self.model.graph, &mut self.requested) {
                self.rivalry.shows_graph = graph.view.is_theirs;
                self.step = if graph.view.is_theirs { self.step } else { graph.view.step };
                self.zoom = Some(graph.zoom);
                (*step, shape.zoom) = (self.step, self.zoom);
            }
            return say("cancelled");
        }
        if self.rivalry.cancel() {
            return say("cancelled the comparison");
        }
        if std::mem::take(&mut self.checking).iter().any(Task::is_running) {
            return say("cancelled the check");
        }
        if self.slice.take().is_none() && self.replay.take().is_none() {
            (self.search, self.table.filter, self.maximised) = Default::default();
            self.refresh_table();
        }
        None
    }

    fn click_anywhere(&mut self, at: Position) {
        if let Some(pane) = self.areas.pane_at(at) {
            self.click(pane, at);
        } else if let Some(lane) = lanes::lane_at(self, at) {
            self.choose_lane(lane);
        } else if let Some(step) = header::step_at(self, at) {
            self.go_to_step(step);
        } else if let Some(pane) = header::tab_at(self, at) {
            self.set_focus(pane);
        }
    }
}
