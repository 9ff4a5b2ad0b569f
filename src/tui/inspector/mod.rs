//! The inspector's state, and the background work that keeps it filled.

mod commands;
mod debugger;
mod export;
mod layout;
mod menus;
mod panes;
mod rivalry;
mod selection;
mod table_view;

use std::path::PathBuf;
use std::sync::Arc;

use ratatui::layout::Rect;

use self::debugger::Debugger;
use self::layout::Areas;
use self::menus::Action;
use self::rivalry::Rivalry;
use self::table_view::TableView;
use super::app::{Answer, Effect, Question, Screen};
use super::command::{Command, Way};
use super::graph::{Graph, Shape, Zoom};
use super::model::{
    Document, Launch, Model, Pane, Place, Related, Remark, StepView, Subject, Translated,
};
use super::task::{Task, Tasks, discard};
use super::watch::Watch;
use super::widgets::{Canvas, Mark, Menu, Scroll};
use crate::error::Result;

use crate::pipeline::Options;

/// The room that boxes leave for the debugger's values.
const VALUE_COLUMNS: u16 = 18;

/// What a look through the model came back with.
enum Found {
    Row(Pane, usize),
    Places(String, Vec<Place>),
    Slice(Way, Related),
    Nothing(String),
}

pub struct Inspector {
    tasks: Tasks,
    model: Model,
    /// The document's options, or those that it is being translated with.
    options: Options,
    /// The step to show. The graph is that of the step shown before, until this one's is ready.
    step: usize,
    zoom: Option<Zoom>,
    show_removed: bool,
    show_divergence: bool,
    /// During a replay, the last source row that the step has dealt with.
    replay: Option<usize>,

    selected: Subject,
    /// The selection's source row, which stands in for it where it does not exist.
    anchor: Option<usize>,
    related: Related,
    history: Vec<Subject>,
    slice: Option<(Way, Related)>,
    search: String,
    /// What was selected when the typing of a search began.
    search_start: Option<Subject>,
    /// Where to go once there is a graph.
    destination: Option<String>,
    /// Whether nothing has been chosen yet, so that the inspector may choose where to start.
    untouched: bool,

    focus: Pane,
    /// The pane that is shown beside the source when there is room for only two.
    partner: Pane,
    maximised: bool,
    areas: Areas,
    scrolls: [Scroll; 4],
    /// Whether each pane is to scroll to its cursor when it is next drawn.
    revealing: [bool; 4],
    table: TableView,
    menu: Option<Menu<Action>>,
    debugger: Option<Debugger>,
    launch: Arc<Launch>,
    rivalry: Rivalry,
    watch: Option<Watch>,
    writing: Task<Result<PathBuf>>,
    /// The override that was last written.
    written: Option<PathBuf>,

    translating: Task<Result<(Model, Option<StepView>)>>,
    /// The view that came with the translation, until a graph is made of it.
    last_view: Option<StepView>,
    laying_out: Task<Graph>,
    /// The step and shape that were last asked of `laying_out`.
    requested: Option<(usize, Shape)>,
    finding: Task<Found>,
    /// Our own checks, and the validator.
    checking: [Task<Vec<Remark>>; 2],
}

impl Inspector {
    /// Shows the listing at once, and the last step that works when it has been reached.
    pub fn new(document: Document, tasks: &Tasks) -> Self {
        Self::shared(Arc::new(document), tasks)
    }

    pub(super) fn shared(document: Arc<Document>, tasks: &Tasks) -> Self {
        let mut inspector = Self {
            tasks: tasks.clone(),
            step: document.steps().count() - 1,
            model: Model::new(document.clone(), None),
            options: document.options.clone(),
            zoom: None,
            show_removed: true,
            show_divergence: false,
            replay: None,
            selected: Subject::Source(0),
            anchor: None,
            related: Related::default(),
            history: Vec::new(),
            slice: None,
            search: String::new(),
            search_start: None,
            destination: None,
            untouched: true,
            focus: Pane::Source,
            partner: Pane::Output,
            maximised: false,
            areas: Areas::default(),
            scrolls: Default::default(),
            revealing: [true; 4],
            table: TableView::default(),
            menu: None,
            debugger: None,
            launch: Arc::default(),
            rivalry: Rivalry::default(),
            watch: None,
            writing: Task::default(),
            written: None,
            translating: Task::default(),
            last_view: None,
            laying_out: Task::default(),
            requested: None,
            finding: Task::default(),
            checking: Default::default(),
        };
        inspector.select(Subject::Source(0));
        inspector.translate(|| Ok(document));
        inspector
    }

    /// Opens at an offset, line, id, block, register or name.
    #[must_use]
    pub fn at(mut self, place: Option<String>) -> Self {
        self.destination = place;
        self
    }

    /// Opens at a step, and at a row of the source.
    #[must_use]
    pub(super) fn showing(mut self, step: &str, row: Option<usize>) -> Self {
        self.step = self.model.document.step_index(step).unwrap_or(self.step);
        if let Some(row) = row {
            self.untouched = false;
            self.select(Subject::Source(row));
        }
        self
    }

    /// Reads the files again when they change.
    #[must_use]
    pub fn watching(mut self) -> Self {
        self.watch =
            Some(Watch::new(Vec::from_iter(self.model.document.path.clone()), &self.tasks));
        self.rivalry.watch(&self.tasks);
        self
    }

    /// Says how the debugger runs the shader.
    #[must_use]
    pub fn launching(mut self, launch: Arc<Launch>) -> Self {
        self.launch = launch;
        self
    }

    /// Translates another document in the background, and then shows it in place of this one with
    /// the differences marked.
    fn translate(&mut self, open: impl FnOnce() -> Result<Arc<Document>> + Send + 'static) {
        let earlier = self.model.translated.clone();
        self.translating.start(&self.tasks, "translating", move |progress| {
            Some(match open() {
                Ok(document) => {
                    let (translated, view) =
                        Translated::new(&document, earlier.as_deref(), progress)?;
                    Ok((Model::new(document, Some(translated)), view))
                }
                Err(error) => Err(error),
            })
        });
    }

    /// Reads the file again, and keeps the step and the selection.
    pub fn reload(&mut self) {
        let document = self.model.document.clone();
        self.translate(move || document.reopen());
    }

    fn show_translation(&mut self, mut model: Model) -> Option<Effect> {
        (model.rival, model.shows_ours) = (self.model.rival.clone(), self.model.shows_ours);
        let kept = self.kept_in(&model);
        let (document, translated) = (&model.document, model.translated.as_ref()?);
        let name = self.model.document.steps().nth(self.step).map(|step| step.name);
        let step = name.and_then(|name| document.step_index(name)).unwrap_or(usize::MAX);
        let was_last = self.model.translated.as_ref().is_some_and(|it| it.last_step() == self.step);
        self.step = if was_last { usize::MAX } else { step }.min(translated.last_step());
        let fault = translated.failure.as_ref().and_then(|error| document.row_of(error));

        let earlier = std::mem::replace(&mut self.model, model);
        let summary = earlier.translated.as_ref().map(|_| self.differences());
        discard(earlier);
        (self.requested, self.slice, self.replay) = (None, None, None);
        self.laying_out.cancel();
        self.checking = Default::default();
        self.finding.cancel();
        self.table.refresh(self.model.table());
        self.untouched &= fault.is_none();
        self.select(fault.map_or(kept, Subject::Source));
        self.record();
        summary.map(Effect::Say)
    }

    /// Says how much differs from the translation before.
    fn differences(&self) -> String {
        let Some(output) = self.model.our_output() else {
            return "translated again, without output".into();
        };
        let count = |mark| output.marked().filter(|&it| it == mark).count();
        let rows = self
            .model
            .table()
            .map_or(0, |it| it.rows.iter().filter(|row| row.mark.is_some()).count());
        match (count(Mark::Added), count(Mark::Changed), output.lost, rows) {
            (0, 0, 0, 0) => "translated again".into(),
            (added, changed, lost, rows) => {
                format!("translated again: output +{added} ~{changed} -{lost}, table ~{rows}")
            }
        }
    }

    /// Starts on the graph that the state calls for, unless that has been asked for already.
    fn request_graph(&mut self) {
        let Some(translated) = self.model.translated.clone() else { return };
        let shown = self.model.graph.as_ref();
        let is_listing = self.zoom.or(shown.map(|graph| graph.zoom)) == Some(Zoom::Listing);
        let width = match self.requested {
            Some((_, shape)) if is_listing => shape.width,
            _ => self.areas.graph_width,
        };
        let shape = Shape {
            zoom: self.zoom,
            removed: self.show_removed,
            width,
            aside: if self.debugger.is_some() { VALUE_COLUMNS } else { 0 },
            divergence: self.show_divergence,
        };
        let (step, document) = (self.step, self.model.document.clone());
        if self.requested.replace((step, shape)) == Some((step, shape)) {
            return;
        }
        let theirs = self.model.rival.as_ref().and_then(|rival| rival.view.clone());
        if let Some(view) = theirs.filter(|_| self.rivalry.shows_graph) {
            let lay_out = move |progress: &_| Graph::new(view, shape, progress);
            return self.laying_out.start(&self.tasks, "laying out the graph", lay_out);
        }
        let shown = shown.filter(|graph| !graph.view.is_theirs);
        let view = self.last_view.take().map(Arc::new).or(shown.map(|graph| graph.view.clone()));
        self.laying_out.start(&self.tasks, "waiting to translate", move |progress| {
            let made = || StepView::new(&document, &translated, step, progress).map(Arc::new);
            Graph::new(view.filter(|view| view.step == step).or_else(made)?, shape, progress)
        });
    }

    fn start_checks(&mut self) {
        let (document, other) = (self.model.document.clone(), self.model.document.clone());
        let [own, validator] = &mut self.checking;
        own.start(&self.tasks, "checking", move |progress| Remark::findings(&document, progress));
        validator.start(&self.tasks, "validating", move |_| Some(Remark::verdict(&other)));
    }

    fn show_graph(&mut self, graph: Graph) {
        // The selection stays on its line of the screen, so that the graph seems to change
        // around it.
        let scroll = self.scrolls[Pane::Cfg as usize];
        if self.model.graph.as_ref().is_some_and(|shown| {
            (shown.view.is_theirs || graph.view.is_theirs) && !Arc::ptr_eq(&shown.view, &graph.view)
        }) {
            self.forget_ids();
        }
        let earlier = self.model.graph.replace(Arc::new(graph));
        let offset = earlier.as_ref().filter(|it| scroll.cursor < it.lines.len());
        let offset = offset.and_then(|graph| graph.y_of(scroll.cursor).checked_sub(scroll.top));
        if earlier.is_none() {
            self.start_checks();
        }
        discard(earlier);
        self.slice = None;
        self.finding.cancel();
        self.relink(true);
        let scroll = &mut self.scrolls[Pane::Cfg as usize];
        if let (Some(graph), Some(offset)) = (&self.model.graph, offset)
            && scroll.cursor < graph.lines.len()
        {
            scroll.top = graph.y_of(scroll.cursor).saturating_sub(offset);
        }
        if std::mem::take(&mut self.untouched)
            && let Some(row) = self.model.first_code()
        {
            self.select(Subject::Source(row));
        }
        if let Some(text) = self.destination.take() {
            self.go_to(text, 1);
        }
        self.record();
    }

    /// Looks through the model in the background.
    fn find(
        &mut self,
        status: &str,
        look: impl FnOnce(&Model, &super::Progress) -> Found + Send + 'static,
    ) {
        let model = self.model.clone();
        self.finding.start(&self.tasks, status, move |progress| Some(look(&model, progress)));
    }

    fn show_found(&mut self, found: Found) -> Option<Effect> {
        match found {
            Found::Row(pane, row) => self.select_row(pane, row),
            Found::Places(_, places) if places.len() == 1 => self.jump(places[0].value),
            Found::Places(title, places) => self.offer(&title, places),
            Found::Slice(way, rows) => self.slice = Some((way, rows)),
            Found::Nothing(text) => return Some(Effect::Say(text)),
        }
        None
    }
}

impl Drop for Inspector {
    fn drop(&mut self) {
        let model = &mut self.model;
        discard((model.graph.take(), model.translated.take(), model.rival.take()));
    }
}

impl Screen for Inspector {
    fn update(&mut self, area: Rect) -> Option<Effect> {
        if self.watch.as_ref().is_some_and(Watch::take) {
            self.reload();
        }
        let mut effect = match self.translating.take() {
            Some(Ok((model, view))) => {
                self.last_view = view;
                self.show_translation(model)
            }
            Some(Err(error)) => Some(Effect::Say(error.to_string())),
            None => None,
        };
        if let Some(graph) = self.laying_out.take() {
            self.show_graph(graph);
        }
        if let Some(found) = self.finding.take() {
            effect = self.show_found(found).or(effect);
        }
        for findings in self.checking.iter_mut().filter_map(Task::take) {
            self.model.add_remarks(findings);
        }
        effect = self.update_debugger().or(effect);
        effect = self.update_rivalry().or(effect);
        effect = self.update_writing().or(effect);
        if !self.translating.is_running() && self.options != self.model.document.options {
            self.options = self.model.document.options.clone();
        }
        let areas = self.arrange(area);
        if areas != self.areas {
            (self.areas, self.revealing) = (areas, [true; 4]);
        }
        self.request_graph();
        effect
    }

    fn command(&mut self, command: Command) -> Option<Effect> {
        (self.untouched, self.rivalry.leads) = (false, false);
        match self.menu.take() {
            Some(menu) => self.menu_command(menu, command),
            None => self.perform(command),
        }
    }

    fn answer(&mut self, question: Question, answer: Answer) {
        self.take_answer(question, answer);
    }

    fn draw(&mut self, canvas: &mut Canvas) {
        self.scroll_panes();
        panes::draw(self, canvas);
        if let Some(menu) = &mut self.menu {
            menu.draw(canvas);
        }
    }
}
