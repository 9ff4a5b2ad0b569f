//! The folder browser: every shader under a folder, with a filter and a preview.

mod columns;
mod draw;
mod index;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ratatui::layout::Rect;

use self::columns::Order;
use self::index::{Arrangement, Index};
use super::app::{Answer, Effect, Question, Screen};
use super::command::{Command, Motion};
use super::inspector::Inspector;
use super::model::{Document, Launch};
use super::task::{Task, Tasks, discard};
use super::widgets::{Canvas, Scroll};
use crate::error::{Error, Result};
use crate::folder::Filter;
use crate::pipeline::Options;

/// While files are being read, the list is filtered and sorted again this often.
const REARRANGE: Duration = Duration::from_millis(200);

/// A file, and its listing if it has one.
type Preview = (usize, Option<Document>);

pub struct Browser {
    tasks: Tasks,
    root: PathBuf,
    options: Options,
    launch: Arc<Launch>,

    index: Arc<Index>,
    list: Arrangement,
    scroll: Scroll,
    /// Where the rows were last drawn.
    rows: Rect,
    /// The file that the cursor keeps to while the list changes. Without one it keeps its place.
    chosen: Option<usize>,
    order: Order,
    /// The last filter that made sense, and its text.
    filter: (Filter, String),
    /// What is wrong with the one typed since.
    filter_fault: Option<Error>,
    shows_filter_help: bool,
    maximised: bool,
    preview: Option<Preview>,
    /// Reading rests while a shader is open over the list.
    covered: bool,
    cancelled: bool,
    /// When the list was last arranged; `None` if it no longer follows the filter and the order.
    arranged: Option<Instant>,

    listing: Task<Index>,
    reading: Task<()>,
    arranging: Task<Arrangement>,
    previewing: Task<Preview>,
    opening: Task<Result<(Document, Option<Document>)>>,
}

impl Browser {
    /// Shows the files as soon as they are listed, and their details as they are read.
    pub fn new(root: PathBuf, options: Options, launch: Arc<Launch>, tasks: &Tasks) -> Self {
        let mut browser = Self {
            tasks: tasks.clone(),
            root,
            options,
            launch,
            index: Arc::default(),
            list: Arrangement::default(),
            scroll: Scroll::default(),
            rows: Rect::default(),
            chosen: None,
            order: Order::default(),
            filter: Default::default(),
            filter_fault: None,
            shows_filter_help: false,
            maximised: false,
            preview: None,
            covered: false,
            cancelled: false,
            arranged: None,
            listing: Task::default(),
            reading: Task::default(),
            arranging: Task::default(),
            previewing: Task::default(),
            opening: Task::default(),
        };
        browser.list_files();
        browser
    }

    fn list_files(&mut self) {
        let root = self.root.clone();
        self.listing.start(&self.tasks, "listing", move |progress| Index::new(&root, progress));
    }

    fn show_files(&mut self, index: Index) {
        let path = self.chosen.map(|file| self.index.files[file].path.as_os_str());
        let chosen =
            path.and_then(|path| index.files.iter().position(|it| it.path.as_os_str() == path));
        let unread = index.files.len();
        discard((std::mem::replace(&mut self.index, Arc::new(index)), self.preview.take()));
        self.reading.cancel();
        self.arranging.cancel();
        self.previewing.cancel();
        (self.chosen, self.cancelled, self.arranged) = (chosen, false, None);
        self.show(Arrangement { shown: (0..unread).collect(), unread, ..Arrangement::default() });
    }

    /// The chosen file stays on its line of the screen.
    fn show(&mut self, list: Arrangement) {
        let scroll = &mut self.scroll;
        let place = self.chosen.and_then(|file| list.shown.iter().position(|&it| it == file));
        let place = place.unwrap_or(scroll.cursor).min(list.shown.len().saturating_sub(1));
        scroll.top = (scroll.top + place).saturating_sub(scroll.cursor);
        (scroll.cursor, self.list) = (place, list);
    }

    fn current(&self) -> Option<usize> {
        self.list.shown.get(self.scroll.cursor).copied()
    }

    fn move_to(&mut self, place: usize) {
        self.scroll.cursor = place;
        self.chosen = self.current();
    }

    /// Follows a change of the filter or the order.
    fn start_over(&mut self) {
        (self.scroll, self.chosen, self.arranged) = Default::default();
        self.arranging.cancel();
    }

    fn set_filter(&mut self, text: &str) {
        self.filter_fault = None;
        match text.parse() {
            Ok(_) if text.trim() == self.filter.1 => {}
            Ok(filter) => {
                self.filter = (filter, text.trim().into());
                self.start_over();
            }
            Err(fault) => self.filter_fault = Some(fault),
        }
    }

    fn request_reading(&mut self) {
        if self.index.unread() > 0 && !(self.reading.is_running() || self.covered || self.cancelled)
        {
            let (index, options, tasks) =
                (self.index.clone(), self.options.clone(), self.tasks.clone());
            self.reading.start(&self.tasks, "reading the files", move |progress| {
                index.fill(&options, &tasks, progress);
                Some(())
            });
        }
    }

    fn request_arrangement(&mut self) {
        let is_due = self.arranged.is_none_or(|time| {
            self.list.unread != self.index.unread()
                && (!self.reading.is_running() || time.elapsed() > REARRANGE)
        });
        if is_due && !self.arranging.is_running() {
            let (index, filter, order) = (self.index.clone(), self.filter.0.clone(), self.order);
            self.arranged = Some(Instant::now());
            self.arranging
                .start(&self.tasks, "sorting", move |_| Some(index.arrange(&filter, order)));
        }
    }

    /// One at a time, since decoding may run a compiler, which cannot be cancelled.
    fn request_preview(&mut self) {
        let shown = self.preview.as_ref().map(|preview| preview.0);
        let Some(file) = self.current().filter(|&file| shown != Some(file)) else { return };
        if self.previewing.is_running() || self.maximised {
            return;
        }
        let (index, options) = (self.index.clone(), self.options.clone());
        self.previewing.start(&self.tasks, "decoding", move |_| {
            let decode = || {
                let file = &index.files[file];
                let bytes = file.read(&options).ok()??.into();
                super::task::guarded(|| Document::new("", Some(&file.path), bytes, options)).ok()
            };
            Some((file, decode()))
        });
    }

    fn open(&mut self) -> Option<()> {
        let (file, index, options) = (self.current()?, self.index.clone(), self.options.clone());
        self.chosen = Some(file);
        self.opening.start(&self.tasks, "decoding", move |_| {
            let path = &index.files[file].path;
            let both = index.pairs().of(path).and_then(|pair| {
                let entry = pair.entry.clone().or(options.entry.clone());
                let source = Document::open(&pair.source, Options { entry, ..options.clone() });
                Some((source.ok()?, Some(Document::open(&pair.spirv, Options::default()).ok()?)))
            });
            Some(both.map_or_else(|| Ok((Document::open(path, options)?, None)), Ok))
        });
        Some(())
    }

    fn cancel(&mut self) -> Option<Effect> {
        let stops_reading = !self.opening.is_running() && self.reading.cancel();
        self.cancelled |= stops_reading;
        if stops_reading || self.opening.cancel() || self.listing.cancel() {
            let key = Command::Reload.key();
            return Some(Effect::Say(format!("cancelled; {key} reads the folder again")));
        }
        self.maximised = false;
        self.set_filter("");
        None
    }
}

impl Screen for Browser {
    fn update(&mut self, _area: Rect) -> Option<Effect> {
        if let Some(index) = self.listing.take() {
            self.show_files(index);
        }
        if let Some(list) = self.arranging.take() {
            self.show(list);
        }
        if let Some(preview) = self.previewing.take() {
            discard(self.preview.replace(preview));
        }
        self.reading.take();
        self.request_reading();
        self.request_arrangement();
        self.request_preview();
        Some(match self.opening.take()? {
            Ok((document, other)) => {
                self.covered = true;
                self.reading.cancel();
                let inspector = Inspector::new(document, &self.tasks).against(other).watching();
                Effect::Open(Box::new(inspector.launching(self.launch.clone())))
            }
            Err(error) => Effect::Say(error.to_string()),
        })
    }

    fn command(&mut self, command: Command) -> Option<Effect> {
        let (cursor, count) = (self.scroll.cursor, self.list.shown.len());
        match command {
            Command::Move(motion) => {
                self.move_to(motion.apply(cursor, count, self.rows.height.into()));
            }
            Command::Wheel(_, way) => self.move_to(Motion::Page(way).apply(cursor, count, 4)),
            Command::Click(at) if self.rows.contains(at) => {
                match self.scroll.top + usize::from(at.y - self.rows.y) {
                    place if place == cursor => self.open()?,
                    place if place < count => self.move_to(place),
                    _ => {}
                }
            }
            Command::Follow => self.open()?,
            Command::Search => {
                self.shows_filter_help = true;
                return Some(Effect::Ask(Question::Filter));
            }
            Command::Sort => {
                self.order = self.order.next_column();
                self.start_over();
            }
            Command::Reverse => {
                self.order.reversed ^= true;
                self.start_over();
            }
            Command::Maximise => self.maximised ^= true,
            Command::Copy => {
                let path = self.index.files[self.current()?].path.to_string_lossy();
                return Some(Effect::Copy(crate::text::plain(&path).into()));
            }
            Command::Reload => self.list_files(),
            Command::Cancel => return self.cancel(),
            _ => {}
        }
        None
    }

    fn answer(&mut self, _question: Question, answer: Answer) {
        self.shows_filter_help = answer == Answer::Typing("");
        self.set_filter(answer.text());
    }

    fn draw(&mut self, canvas: &mut Canvas) {
        self.covered = false;
        self.request_reading();
        draw::draw(self, canvas);
    }
}
