//! Another translator's module, linked to the source by a comparison of the two.

use std::sync::Arc;

use super::explain::Fact;
use super::{Document, Emitted, Launch, StepView};
use crate::ir::{Block, Module, Operand, Origin, Value};
use crate::pipeline::Translation;
use crate::tui::task::{Progress, guarded};
use crate::tui::theme;
use crate::tui::widgets::Mark;

pub struct Suspect {
    /// A row of their module.
    pub row: usize,
    /// Both values, or what else speaks against it.
    pub why: String,
}

pub struct Rival {
    pub source: Arc<Document>,
    pub document: Arc<Document>,
    pub output: Emitted,
    /// Their module at `lift`, if it gets that far.
    pub view: Option<Arc<StepView>>,
    /// `None` until the two have been compared.
    pub verdict: Option<Fact>,
    /// The likeliest first.
    pub suspects: Vec<Suspect>,
    /// All else that the comparison has to say, each under a word for its kind.
    pub notes: Vec<(&'static str, String)>,
    /// For each row, whether its link rests on matching values.
    inferred: Vec<bool>,
}

impl Rival {
    /// Their listing alone, which is there at once.
    pub fn unlinked(source: Arc<Document>, document: Arc<Document>) -> Self {
        let output = Emitted::new(document.shader.clone(), document.bytes.clone(), &[], Vec::new());
        let (suspects, notes, inferred) = Default::default();
        Self { source, document, output, view: None, verdict: None, suspects, notes, inferred }
    }

    pub fn new(
        source: Arc<Document>,
        document: Arc<Document>,
        _launch: &Launch,
        progress: &Progress,
    ) -> Option<Self> {
        let mut rival = Self::unlinked(source, document);
        progress.report("linking")?;
        rival.link(&[]);
        Some(rival)
    }

    /// `links` pairs rows of their module with rows of the source.
    fn link(&mut self, links: &[(usize, usize)]) {
        let (shader, bytes) = (self.document.shader.clone(), self.document.bytes.clone());
        let mut translation = Translation::new(&*shader, &self.document.options);
        let lifted = guarded(|| translation.run_through("lift"));
        let module = lifted.ok().map(|()| translation.state.module);
        let subjects = module.as_ref().map_or(Vec::new(), |it| subjects(it, shader.rows()));
        self.output = Emitted::new(shader, bytes, links, subjects);
        self.view = module.map(|mut module| {
            redirect(&mut module, |row| self.output.sources(row).next());
            let step = self.source.step_index("lift").unwrap_or(0);
            let mut view = StepView::of(&self.source, step, module, None, None);
            view.is_theirs = true;
            Arc::new(view)
        });
    }

    /// A row's place among the suspects.
    pub fn rank(&self, row: usize) -> Option<usize> {
        self.suspects.iter().position(|suspect| suspect.row == row)
    }

    fn is_inferred(&self, row: usize) -> bool {
        self.inferred.get(row) == Some(&true)
    }

    pub fn mark(&self, row: usize) -> Option<Mark> {
        self.rank(row).map(|_| Mark::Error).or(self.is_inferred(row).then_some(Mark::Inferred))
    }

    pub(super) fn explain(&self, row: usize) -> Vec<Fact> {
        let suspect = self.rank(row).map(|rank| {
            let (count, why) = (self.suspects.len(), &self.suspects[rank].why);
            (format!("suspect {} of {count}: {why}", rank + 1), theme::ERROR)
        });
        let link =
            self.is_inferred(row).then(|| ("link inferred from values".into(), theme::QUIET));
        suspect.into_iter().chain(link).collect()
    }
}

/// What each row of a listing became. SPIR-V is lifted one to one.
fn subjects(module: &Module, rows: usize) -> Vec<Option<Operand>> {
    let values = module.values().map(|value| (module[value].origin, value.into()));
    let blocks = (0..module.blocks.len()).map(Block::new).map(|it| (module[it].origin, it.into()));
    let functions = module.function_ids().map(|it| (module[it].origin, it.into()));
    let mut subjects = vec![None; rows];
    for (origin, subject) in values.chain(blocks).chain(functions) {
        if let Some(slot) = subjects.get_mut(origin.index()) {
            *slot = Some(subject);
        }
    }
    subjects
}

/// Gives a module origins in another file, so that its graph is linked as our own is.
fn redirect(module: &mut Module, source_of: impl Fn(usize) -> Option<usize>) {
    let redirect = |origin: &mut Origin| {
        *origin = origin.row().and_then(&source_of).map_or(Origin::NONE, Origin::new);
    };
    (0..module.value_bound()).for_each(|value| redirect(&mut module[Value::new(value)].origin));
    module.blocks.iter_mut().for_each(|block| redirect(&mut block.origin));
    module.functions.iter_mut().for_each(|function| redirect(&mut function.origin));
}
