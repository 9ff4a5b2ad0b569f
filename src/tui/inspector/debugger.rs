//! The lane debugger: a place in a recorded run, and the ways to move it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Inspector;
use super::commands::say;
use crate::ir::{Block, Value};
use crate::tui::app::Effect;
use crate::tui::command::{Command, Way};
use crate::tui::model::{Moment, Pane, Recording, Subject};
use crate::tui::task::{Task, discard};

#[derive(Default)]
pub struct Debugger {
    /// Counts through all the waves of the run.
    pub lane: u32,
    entry: Option<String>,
    pub recording: Option<Recording>,
    position: usize,
    /// The edges that the lane has taken so far, and the last by which it entered each block.
    pub taken: FxHashSet<(Block, Block)>,
    pub came_from: FxHashMap<Block, Block>,
    pub running: Task<Recording>,
}

impl Debugger {
    /// `None` until the lane's wave has been recorded, and if it ran nothing.
    pub fn moment(&self) -> Option<Moment<'_>> {
        let recording =
            self.recording.as_ref().filter(|it| self.position < it.trace.events().len())?;
        let wave = recording.trace.wave()?;
        let lane = self.lane.checked_sub(wave.first_lane).filter(|&lane| lane < wave.lanes)?;
        Some(Moment { recording, position: self.position, lane: lane as usize })
    }

    fn go_to(&mut self, position: usize) {
        self.position = position;
        let path = self.moment().map(|now| now.recording.trace.path(position, now.lane).collect());
        let path: Vec<_> = path.unwrap_or_default();
        self.came_from = path.iter().map(|&(from, to)| (to, from)).collect();
        self.taken = path.into_iter().collect();
    }
}

impl Inspector {
    pub(super) fn moment(&self) -> Option<Moment<'_>> {
        self.debugger.as_ref()?.moment()
    }

    /// Runs the entry point that holds the cursor, or else the first; or leaves the debugger.
    pub(super) fn toggle_debugger(&mut self) {
        if let Some(debugger) = self.debugger.take() {
            return discard(debugger);
        }
        let entry =
            self.model.graph.as_ref().zip(self.cursor(Pane::Cfg)).and_then(|(graph, line)| {
                let entries = graph.view.module.entry_points.iter();
                let before =
                    entries.filter(|entry| graph.line_of(entry.function.into()) <= Some(line));
                before.max_by_key(|entry| entry.function).map(|entry| entry.name.to_string())
            });
        self.debugger = Some(Debugger { entry, ..Debugger::default() });
        self.record();
    }

    /// Runs the step that is shown. A recording of another step is dropped, since its ids mean
    /// other instructions.
    pub(super) fn record(&mut self) {
        let Some(debugger) = &mut self.debugger else { return };
        let view = self.model.graph.as_ref().map(|graph| graph.view.clone());
        let is_current = |it: &mut Recording| {
            view.as_ref().is_some_and(|view| std::sync::Arc::ptr_eq(view, &it.view))
        };
        discard(debugger.recording.take_if(|recording| !is_current(recording)));
        debugger.running.cancel();
        let Some(view) = view.filter(|_| debugger.moment().is_none()) else { return };
        let (entry, launch, lane) = (debugger.entry.clone(), self.launch.clone(), debugger.lane);
        debugger.running.start(&self.tasks, "running", move |progress| {
            Some(Recording::new(view, entry.as_deref(), &launch, lane, progress))
        });
    }

    /// Takes in a finished run, and shows its end.
    pub(super) fn update_debugger(&mut self) -> Option<Effect> {
        let debugger = self.debugger.as_mut()?;
        let recording = debugger.running.take()?;
        if let (None, Some(wave)) =
            (recording.trace.wave(), debugger.recording.as_ref().and_then(|it| it.trace.wave()))
        {
            debugger.lane = debugger.lane.clamp(wave.first_lane, wave.first_lane + wave.lanes - 1);
            return say("the run has no more lanes");
        }
        let end = recording.trace.events().len().saturating_sub(1);
        discard(debugger.recording.replace(recording));
        debugger.go_to(end);
        None
    }

    pub(super) fn choose_lane(&mut self, lane: u32) {
        if let Some(debugger) = &mut self.debugger {
            debugger.lane = lane;
            debugger.go_to(debugger.position);
            self.record();
        }
    }

    pub(super) fn debug(&mut self, command: Command) -> Option<Effect> {
        let Some(now) = self.moment() else {
            return say(format!("press {} to run the shader first", Command::Run.key()));
        };
        let (trace, module) = (&now.recording.trace, &now.recording.view.module);
        let next = now.position + 1;
        // Each search goes on from here, and then starts again at the beginning.
        let around = |find: &dyn Fn(usize) -> Option<usize>| find(next).or_else(|| find(0));
        let (found, otherwise) = match command {
            Command::Lane(way) => {
                self.choose_lane(
                    self.debugger.as_ref()?.lane.checked_add_signed(way.sign() as i32)?,
                );
                return None;
            }
            Command::Advance(way) => (self.neighbour(now, way), "this lane ran nothing"),
            Command::NextNan => {
                (around(&|at| trace.next_nan(module, at, now.lane)), "this lane has no NaN")
            }
            Command::NextUndefined => (
                around(&|at| trace.next_undefined(at, now.lane)),
                "this lane has no undefined value",
            ),
            _ => {
                let lines = self.related.rows(Pane::Cfg).iter();
                let values = match self.selected {
                    Subject::Source(row) => now.recording.view.code_of(row, usize::MAX),
                    _ => lines
                        .filter_map(|&it| self.model.graph.as_ref()?.subject(it).value())
                        .collect(),
                };
                let visits = || values.iter().flat_map(|&value| trace.positions(value, now.lane));
                let here = |at: usize| self.row_end(now, at);
                let first = around(&|from| visits().filter(|&at| at >= from).min());
                (first.map(here), "this lane never runs the selection")
            }
        };
        let Some(position) = found else { return say(otherwise) };
        let value = trace.events()[position].value;
        self.debugger.as_mut()?.go_to(position);
        self.select(self.subject_of(value));
        None
    }

    /// In the source pane a step is a whole source instruction: the last event of the one at
    /// `position`.
    fn row_end(&self, now: Moment, position: usize) -> usize {
        let (events, module) = (now.recording.trace.events(), &now.recording.view.module);
        let origin = |at: usize| module[events[at].value].origin;
        let same = |&at: &usize| {
            self.focus == Pane::Source
                && events[at].active.contains(now.lane)
                && origin(at) == origin(position)
        };
        (position + 1..events.len()).take_while(same).last().unwrap_or(position)
    }

    /// The lane's next or previous step. After the last comes the first.
    fn neighbour(&self, now: Moment, way: Way) -> Option<usize> {
        let events = now.recording.trace.events();
        let positions =
            std::iter::successors(Some(now.position), |&at| Some(way.around(at, events.len())));
        let origin = |at: usize| now.recording.view.module[events[at].value].origin;
        let ends_row = |at: usize| {
            let goes_on = events.get(at + 1).is_some_and(|next| next.active.contains(now.lane));
            self.focus != Pane::Source
                || origin(at).row().is_some() && !(goes_on && origin(at + 1) == origin(at))
        };
        positions
            .skip(1)
            .take(events.len())
            .find(|&at| events[at].active.contains(now.lane) && ends_row(at))
    }

    /// What stands for an instruction in the focused pane.
    fn subject_of(&self, value: Value) -> Subject {
        let own = Subject::Ir(value.into());
        let there = match self.focus {
            Pane::Source => self.model.sources(own).first().copied().map(Subject::Source),
            Pane::Output => {
                self.model.related(own).rows(Pane::Output).last().copied().map(Subject::Output)
            }
            Pane::Cfg | Pane::Table => None,
        };
        there.unwrap_or(own)
    }
}
