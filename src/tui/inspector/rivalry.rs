//! Another translator's module beside the source: comparing it, editing it, and its diff.

use std::path::PathBuf;
use std::sync::Arc;

use tempfile::TempDir;

use super::Inspector;
use super::commands::say;
use crate::error::{Result, error};
use crate::front::spirv;
use crate::pipeline::Options;
use crate::tui::app::Effect;
use crate::tui::command::{Command, Way};
use crate::tui::differ::{Differ, Version};
use crate::tui::model::{Document, Pane, Rival, Subject};
use crate::tui::task::{Task, Tasks, discard};
use crate::tui::watch::Watch;

/// A copy of a module as assembly, for the user to edit. It goes when this is dropped.
struct Draft {
    watch: Watch,
    path: PathBuf,
    name: String,
    /// Whether it was made of their module, and not of ours.
    is_theirs: bool,
    is_saved: bool,
    _folder: TempDir,
}

#[derive(Default)]
pub struct Rivalry {
    /// Their file, as last read.
    file: Option<Arc<Document>>,
    watch: Option<Watch>,
    draft: Option<Draft>,
    /// The module to compare: their file or the draft.
    other: Option<Arc<Document>>,
    /// The source and the module that were last given to `comparing`.
    requested: Option<[Arc<Document>; 2]>,
    /// Whether the first suspect may still take the selection.
    pub leads: bool,
    pub shows_graph: bool,
    opening: Task<Result<Arc<Document>>>,
    pub comparing: Task<Rival>,
}

impl Rivalry {
    pub fn path(&self) -> Option<PathBuf> {
        self.file.as_ref()?.path.clone()
    }

    pub fn watch(&mut self, tasks: &Tasks) {
        self.watch = self.path().map(|path| Watch::new(vec![path], tasks));
    }

    pub fn cancel(&mut self) -> bool {
        self.opening.cancel() | self.comparing.cancel()
    }

    /// Whether what is shown is of other files than those that are open.
    pub fn is_outdated(&self, rival: &Rival) -> bool {
        !self.has_requested([&rival.source, &rival.document])
    }

    fn has_requested(&self, pair: [&Arc<Document>; 2]) -> bool {
        let is_same = |asked: &[_; 2]| asked.iter().zip(pair).all(|(a, b)| Arc::ptr_eq(a, b));
        self.requested.as_ref().is_some_and(is_same)
    }

    fn is_edited(&self) -> bool {
        self.draft.as_ref().is_some_and(|draft| draft.is_saved)
    }
}

fn no_rival() -> Option<Effect> {
    say("there is no other module; open one with: shaderscope SOURCE OTHER.spv")
}

impl Inspector {
    /// Shows another translator's module in place of our output, and compares it with the source.
    #[must_use]
    pub fn against(mut self, other: Option<Document>) -> Self {
        if let Some(other) = other.map(Arc::new) {
            let unlinked = Rival::unlinked(self.model.document.clone(), other.clone());
            self.model.rival = Some(Arc::new(unlinked));
            (self.rivalry.file, self.rivalry.other) = (Some(other.clone()), Some(other));
            self.rivalry.leads = self.destination.is_none();
        }
        self
    }

    /// Reads their file again. Asked for by the user, that gives up an edit.
    pub(super) fn reload_rival(&mut self) {
        self.rivalry.requested = None;
        if let Some(file) = self.rivalry.file.clone() {
            self.rivalry.draft = None;
            self.rivalry.opening.start(&self.tasks, "decoding", move |_| Some(file.reopen()));
        }
    }

    fn notice_changes(&mut self) -> Option<Effect> {
        let rivalry = &mut self.rivalry;
        if let Some(draft) = rivalry.draft.as_mut().filter(|draft| draft.watch.take()) {
            let (path, name) = (draft.path.clone(), draft.name.clone());
            draft.is_saved = true;
            rivalry.opening.start(&self.tasks, "assembling", move |_| {
                Some(match Document::open(&path, Options::default()) {
                    Ok(document) => Ok(Arc::new(Document { name, ..document })),
                    Err(fault) => {
                        Err(error!("your edit ({} goes back to it): {fault}", Command::Edit.key()))
                    }
                })
            });
        }
        if !rivalry.watch.as_ref().is_some_and(Watch::take) {
            return None;
        }
        if rivalry.is_edited() {
            let key = Command::Reload.key();
            return say(format!("their file has changed; {key} reads it in place of your edit"));
        }
        self.reload_rival();
        None
    }

    pub(super) fn update_rivalry(&mut self) -> Option<Effect> {
        let mut effect = self.notice_changes();
        match self.rivalry.opening.take() {
            Some(Ok(other)) if self.rivalry.is_edited() => self.rivalry.other = Some(other),
            Some(Ok(other)) => {
                (self.rivalry.file, self.rivalry.other) = (Some(other.clone()), Some(other))
            }
            Some(Err(error)) => effect = say(error.to_string()),
            None => {}
        }
        if let Some(rival) = self.rivalry.comparing.take() {
            self.show_rival(rival);
        }
        self.request_comparison();
        effect
    }

    fn request_comparison(&mut self) {
        let Some(other) = self.rivalry.other.clone() else { return };
        let pair = [self.model.document.clone(), other];
        if self.rivalry.has_requested(pair.each_ref()) {
            return;
        }
        self.rivalry.requested = Some(pair.clone());
        let ([source, other], launch) = (pair, self.launch.clone());
        let earlier = self.model.rival.clone().filter(|it| !Arc::ptr_eq(&it.document, &other));
        self.rivalry.comparing.start(&self.tasks, "comparing", move |progress| {
            let mut rival = Rival::new(source, other, &launch, progress)?;
            if let Some(earlier) = earlier {
                rival.output.mark_changes(&earlier.output);
            }
            Some(rival)
        });
    }

    fn show_rival(&mut self, rival: Rival) {
        let first = rival.suspects.first().map(|suspect| Subject::Output(suspect.row));
        let mut model = self.model.clone();
        model.shows_ours &=
            model.rival.as_ref().is_some_and(|it| Arc::ptr_eq(&it.document, &rival.document));
        self.rivalry.shows_graph &= rival.view.is_some();
        model.rival = Some(Arc::new(rival));
        let kept = match self.selected {
            Subject::Ir(_) => self.selected,
            _ => self.kept_in(&model),
        };
        discard(std::mem::replace(&mut self.model, model));
        if self.model.view().is_some_and(|view| view.is_theirs) || self.rivalry.shows_graph {
            self.requested = None;
        }
        self.forget_output();
        let first = first.filter(|_| std::mem::take(&mut self.rivalry.leads));
        self.untouched &= first.is_none();
        self.select(first.unwrap_or(kept));
    }

    /// Drops all that names rows of an output that is no longer shown.
    fn forget_output(&mut self) {
        self.history.retain(|subject| subject.pane() != Pane::Output);
        (self.slice, self.search_start) = (None, None);
        self.finding.cancel();
    }

    /// Drops all that names ids of the graph, which mean nothing in another translator's.
    pub(super) fn forget_ids(&mut self) {
        self.history.retain(|subject| subject.pane() != Pane::Cfg);
        self.search_start = None;
        if let Subject::Ir(_) = self.selected {
            self.selected = Subject::Source(self.anchor.unwrap_or(0));
        }
    }

    pub(super) fn show_their_graph(&mut self, shown: bool) {
        if std::mem::replace(&mut self.rivalry.shows_graph, shown) != shown {
            self.requested = None;
        }
    }

    pub(super) fn toggle_their_graph(&mut self) -> Option<Effect> {
        let Some(rival) = &self.model.rival else { return no_rival() };
        if rival.view.is_none() {
            let is_running = self.rivalry.comparing.is_running();
            return say(if is_running {
                "it is still being compared"
            } else {
                "their module has no graph"
            });
        }
        self.show_their_graph(!self.rivalry.shows_graph);
        if self.areas.panes[Pane::Cfg as usize].is_empty() {
            self.set_focus(Pane::Cfg);
        }
        None
    }

    pub(super) fn toggle_their_output(&mut self) -> Option<Effect> {
        if self.model.rival.is_none() {
            return no_rival();
        }
        self.model.shows_ours ^= true;
        self.forget_output();
        self.select(match self.selected {
            Subject::Output(_) => Subject::Source(self.anchor.unwrap_or(0)),
            subject => subject,
        });
        None
    }

    /// `None` if there are no suspects to go to.
    pub(super) fn next_suspect(&mut self, way: Way) -> Option<()> {
        let rival = self.model.their_output()?;
        let rank = match self.selected {
            Subject::Output(row) => rival.rank(row),
            _ => None,
        };
        let next = rank.map_or(0, |rank| way.around(rank, rival.suspects.len()));
        let row = rival.suspects.get(next)?.row;
        self.jump(Subject::Output(row));
        Some(())
    }

    /// The file to hand to the editor: the draft, which is made of the shown module if there is
    /// none yet.
    pub(super) fn edit(&mut self) -> Result<PathBuf> {
        let theirs = self.model.their_output().map(|rival| rival.document.name.clone());
        let is_current = |draft: &&Draft| draft.is_saved || draft.is_theirs && theirs.is_some();
        if let Some(draft) = self.rivalry.draft.as_ref().filter(is_current) {
            return Ok(draft.path.clone());
        }
        let text = spirv::disassemble(&spirv::assembled(&self.shown_module()?.bytes)?)?;
        let failed = |fault| error!("cannot write a copy to edit: {fault}");
        let folder = tempfile::Builder::new().prefix("shaderscope").tempdir().map_err(failed)?;
        let path = folder.path().join("module.spvasm");
        std::fs::write(&path, text).map_err(failed)?;
        self.rivalry.draft = Some(Draft {
            watch: Watch::new(vec![path.clone()], &self.tasks),
            path: path.clone(),
            name: format!("{}, edited", theirs.as_deref().unwrap_or("our output")),
            is_theirs: theirs.is_some(),
            is_saved: false,
            _folder: folder,
        });
        Ok(path)
    }

    pub(super) fn diff_files(&self) -> Option<Effect> {
        let Some(other) = self.rivalry.other.clone() else { return no_rival() };
        self.open_diff(Differ::new([self.model.document.clone(), other], &self.tasks))
    }

    /// Shows the step beside the one before it. `lift` has none, and stands beside the next.
    pub(super) fn diff_steps(&self) -> Option<Effect> {
        let document = &self.model.document;
        let version = |step| Version { document: document.clone(), step };
        let steps = version("lift").steps();
        let after = self.step.saturating_sub(1).min(steps.len() - 1).max(1);
        let versions = [steps[after - 1], steps[after]].map(version);
        self.open_diff(Differ::of(versions, self.anchor, &self.tasks))
    }

    fn open_diff(&self, differ: Differ) -> Option<Effect> {
        Some(Effect::Open(Box::new(if self.watch.is_some() { differ.watching() } else { differ })))
    }
}
