//! The side-by-side diff of two shaders, or of two steps of one.

mod aligned;
mod draw;

use std::sync::Arc;

use ratatui::layout::Rect;

pub use self::aligned::Version;
use self::aligned::{Aligned, are_steps};
use super::app::{Answer, Effect, Question, Screen};
use super::command::{Command, Motion, Way};
use super::inspector::Inspector;
use super::model::Document;
use super::task::{Task, Tasks, discard};
use super::watch::Watch;
use super::widgets::{Canvas, Scroll, matches};
use crate::error::Result;
use crate::triage::diff;

const SIDEWAYS_COLUMNS: usize = 12;

pub struct Differ {
    tasks: Tasks,
    /// What is shown, or being aligned.
    versions: [Version; 2],
    aligned: Option<Arc<Aligned>>,
    failure: Option<String>,
    /// The side that stepping and opening are about. Without one, both step together.
    focus: Option<usize>,
    scroll: Scroll,
    /// Where the rows of each side were last drawn.
    insides: [Rect; 2],
    search: String,
    /// Where the typing of a search began.
    search_start: usize,
    /// The source row of the left side to open at.
    start: Option<usize>,
    watch: Option<Watch>,

    /// It comes with the row to go to.
    aligning: Task<Result<(Aligned, Option<usize>)>>,
    searching: Task<Option<usize>>,
}

impl Differ {
    /// Two shaders, at the steps that `diff` compares.
    pub fn new(documents: [Arc<Document>; 2], tasks: &Tasks) -> Self {
        let formats = documents.each_ref().map(|document| document.shader.format());
        let version = |side: usize| Version {
            step: diff::usual_steps(formats, documents[side].options.target)[side],
            document: documents[side].clone(),
        };
        Self::of([0, 1].map(version), None, tasks)
    }

    /// It opens at what the left side made of the source row `start`, or at the first difference.
    pub(super) fn of(versions: [Version; 2], start: Option<usize>, tasks: &Tasks) -> Self {
        let mut differ = Self {
            tasks: tasks.clone(),
            versions,
            aligned: None,
            failure: None,
            focus: None,
            scroll: Scroll::default(),
            insides: Default::default(),
            search: String::new(),
            search_start: 0,
            start,
            watch: None,
            aligning: Task::default(),
            searching: Task::default(),
        };
        differ.align(Ok);
        differ
    }

    /// Reads the files again when they change.
    #[must_use]
    pub fn watching(mut self) -> Self {
        let paths = self.versions.iter().filter_map(|version| version.document.path.clone());
        self.watch = Some(Watch::new(paths.collect(), &self.tasks));
        self
    }

    /// Aligns what `prepare` makes of the versions, and keeps the cursor at its source row.
    fn align(&mut self, prepare: fn([Version; 2]) -> Result<[Version; 2]>) {
        let source = |aligned: &Arc<Aligned>| {
            let mut rows = (0..=self.scroll.cursor).rev().take(64);
            rows.find_map(|row| aligned.source(0, row))
        };
        let (versions, start) =
            (self.versions.clone(), self.aligned.as_ref().map_or(self.start, source));
        self.aligning.start(&self.tasks, "translating", move |progress| {
            let aligned = match prepare(versions) {
                Ok(versions) => Aligned::new(versions, progress)?,
                Err(error) => Err(error),
            };
            Some(aligned.map(|aligned| {
                let row = start.and_then(|source| aligned.row_of(0, source));
                (aligned, row)
            }))
        });
    }

    fn reload(&mut self) {
        self.align(|versions| {
            let left = versions[0].document.reopen()?;
            let right =
                if are_steps(&versions) { left.clone() } else { versions[1].document.reopen()? };
            let [one, other] = versions;
            Ok([Version { document: left, ..one }, Version { document: right, ..other }])
        });
    }

    fn step(&mut self, way: Way) -> Option<()> {
        let beyond = |side: usize| {
            let mut steps = self.versions[side].steps();
            if way == Way::Back {
                steps.reverse();
            }
            let step = self.versions[side].step;
            steps.into_iter().skip_while(move |&name| name != step).skip(1)
        };
        let mut steps = self.versions.each_ref().map(|version| version.step);
        match self.focus {
            Some(side) => steps[side] = beyond(side).next()?,
            None if are_steps(&self.versions) => steps = [beyond(0).next()?, beyond(1).next()?],
            None => steps = [beyond(0).find(|name| self.versions[1].steps().contains(name))?; 2],
        }
        [self.versions[0].step, self.versions[1].step] = steps;
        self.align(Ok);
        Some(())
    }

    fn next_difference(&mut self, way: Way) -> Option<Effect> {
        let (rows, cursor) = (&self.aligned.as_ref()?.differences, self.scroll.cursor);
        match way.beyond(rows, cursor) {
            Some(row) => self.scroll.cursor = row,
            None => return Some(Effect::Say("there are no differences".into())),
        }
        None
    }

    fn start_search(&mut self, from: usize, way: Way) -> Option<()> {
        let (aligned, pattern) = (self.aligned.clone()?, self.search.clone());
        self.searching.start(&self.tasks, "searching", move |progress| {
            let count = aligned.diff.rows.len();
            let rows = std::iter::successors(Some(from), |&row| Some(way.around(row, count)));
            let mut rows = rows.take(count).take_while(|_| progress.proceed().is_some());
            let texts = |row| [0, 1].map(|side| aligned.text(side, row).unwrap_or_default());
            Some(rows.find(|&row| texts(row).iter().any(|it| !matches(it, &pattern).is_empty())))
        });
        Some(())
    }

    /// Opens the inspector at the cursor's instruction.
    fn open(&self) -> Option<Effect> {
        let (aligned, row) = (self.aligned.as_ref()?, self.scroll.cursor);
        let side = self.focus.unwrap_or(usize::from(aligned.text(1, row).is_some()));
        let Version { document, step } = aligned.versions[side].clone();
        let inspector =
            Inspector::shared(document, &self.tasks).showing(step, aligned.source(side, row));
        Some(Effect::Open(Box::new(if self.watch.is_some() {
            inspector.watching()
        } else {
            inspector
        })))
    }

    fn excerpt(&self) -> Option<Effect> {
        let aligned = self.aligned.as_ref()?;
        let line = |(side, sign)| {
            Some(format!(
                "{sign}{}\n",
                crate::text::plain(&aligned.text(side, self.scroll.cursor)?)
            ))
        };
        Some(Effect::Copy([(0, '-'), (1, '+')].into_iter().filter_map(line).collect()))
    }

    fn cancel(&mut self) -> Option<Effect> {
        if self.searching.cancel() || self.aligning.cancel() {
            if let Some(aligned) = &self.aligned {
                self.versions = aligned.versions.clone();
            }
            return Some(Effect::Say("cancelled".into()));
        }
        (self.search, self.focus) = Default::default();
        None
    }

    fn count(&self) -> usize {
        self.aligned.as_ref().map_or(0, |aligned| aligned.diff.rows.len())
    }
}

impl Drop for Differ {
    fn drop(&mut self) {
        discard(self.aligned.take());
    }
}

impl Screen for Differ {
    fn update(&mut self, _area: Rect) -> Option<Effect> {
        if self.watch.as_ref().is_some_and(Watch::take) {
            self.reload();
        }
        match self.aligning.take() {
            Some(Ok((aligned, row))) => {
                self.scroll.cursor = row.or(aligned.differences.first().copied()).unwrap_or(0);
                self.versions = aligned.versions.clone();
                self.searching.cancel();
                discard(self.aligned.replace(Arc::new(aligned)));
            }
            Some(Err(error)) => match &self.aligned {
                Some(aligned) => {
                    self.versions = aligned.versions.clone();
                    return Some(Effect::Say(error.to_string()));
                }
                None => self.failure = Some(error.to_string()),
            },
            None => {}
        }
        match self.searching.take()? {
            Some(row) => self.scroll.cursor = row,
            None => return Some(Effect::Say(format!("neither side has {:?}", self.search))),
        }
        None
    }

    fn command(&mut self, command: Command) -> Option<Effect> {
        let (count, page) = (self.count(), usize::from(self.insides[0].height));
        let scroll = &mut self.scroll;
        match command {
            Command::Move(motion) => scroll.cursor = motion.apply(scroll.cursor, count, page),
            Command::Wheel(_, way) => {
                scroll.cursor = Motion::Page(way).apply(scroll.cursor, count, 4);
            }
            Command::Sideways(way) | Command::WheelSideways(_, way) => {
                let aligned = self.aligned.as_ref()?;
                let rows = scroll.visible(page as i64, count);
                let texts = rows.flat_map(|(_, row)| [0, 1].map(|side| aligned.text(side, row)));
                let widest = texts.flatten().map(|text| text.len()).max()?;
                scroll.left = Motion::Page(way).apply(scroll.left, widest, SIDEWAYS_COLUMNS + 1);
            }
            Command::Click(at) => {
                let inside = self.insides.iter().find(|inside| inside.contains(at))?;
                scroll.cursor =
                    (scroll.top + usize::from(at.y - inside.y)).min(count.checked_sub(1)?);
            }
            Command::SearchAgain(way) if !self.search.is_empty() => {
                let from = way.around(scroll.cursor, count);
                self.start_search(from, way)?;
            }
            Command::SearchAgain(way) | Command::NextRemark(way) | Command::Relative(way) => {
                return self.next_difference(way);
            }
            Command::Search => {
                self.search_start = scroll.cursor;
                return Some(Effect::Ask(Question::Search));
            }
            Command::NextPane(way) => {
                self.focus = way.around(self.focus.map_or(0, |side| side + 1), 3).checked_sub(1);
            }
            Command::Step(way) => self.step(way)?,
            Command::Follow => return self.open(),
            Command::Return => return Some(Effect::Close),
            Command::Copy => return self.excerpt(),
            Command::Reload => self.reload(),
            Command::Cancel => return self.cancel(),
            _ => {}
        }
        None
    }

    fn answer(&mut self, _question: Question, answer: Answer) {
        self.search = answer.text().into();
        self.searching.cancel();
        if self.search.is_empty() {
            self.scroll.cursor = self.search_start.min(self.count().saturating_sub(1));
        } else {
            self.start_search(self.search_start, Way::Forth);
        }
    }

    fn draw(&mut self, canvas: &mut Canvas) {
        draw::draw(self, canvas);
    }
}
