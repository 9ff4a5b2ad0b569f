//! Another translator's module, linked to the source by a comparison of the two.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::explain::Fact;
use super::{Document, Emitted, Launch, StepView, label};
use crate::error::Error;
use crate::ir::{Block, Module, Operand, Origin, Value};
use crate::triage::compare::{self, Comparison, Reason, Request, Side, Verdict, compare};
use crate::triage::pairing::Hints;
use crate::tui::command::Command;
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
        launch: &Launch,
        progress: &Progress,
    ) -> Option<Self> {
        let mut rival = Self::unlinked(source, document);
        let (ours, theirs) = (rival.source.module_at("lift"), rival.document.module_at("lift"));
        progress.proceed()?;
        let entry = ours.as_ref().ok().and_then(|module| match &module.entry_points[..] {
            [first, _, ..] => Some(format!(
                "{} alone was compared; {} chooses another",
                first.name,
                Command::Functions.key()
            )),
            _ => None,
        });
        let comparison = ours.and_then(|ours| {
            let theirs = theirs.as_ref().map_err(Error::clone)?;
            guarded(|| Ok(rival.compare([&ours, theirs], launch, progress)))
        });
        progress.report("linking")?;
        let comparison = comparison
            .unwrap_or_else(|fault| Comparison::inconclusive(Reason::CannotRun, fault.to_string()));
        rival.describe(&comparison, entry.as_deref());
        rival.link(&comparison, theirs.ok());
        Some(rival)
    }

    fn compare(&self, modules: [&Module; 2], launch: &Launch, progress: &Progress) -> Comparison {
        let options = &self.source.options;
        let profile = options.target_profile();
        let usual = Request::new(Hints {
            binds: &launch.binds,
            root_signature: options.root_signature.as_ref(),
            source_path: self.source.path.as_deref(),
            other_path: self.document.path.as_deref(),
            profile: &profile,
        });
        let request = Request {
            inputs: launch.has_inputs.then_some(&launch.inputs),
            seed: launch.inputs.inputs.seed,
            wave_size: launch.wave_size,
            max_steps: launch.max_steps.unwrap_or(usual.max_steps),
            links: true,
            cancel: Some(progress.cancel_flag()),
            ..usual
        };
        let source = Side { shader: &*self.source.shader, module: modules[0] };
        compare(source, Side { shader: &*self.document.shader, module: modules[1] }, &request)
    }

    fn describe(&mut self, comparison: &Comparison, entry: Option<&str>) {
        let style = match comparison.verdict() {
            Verdict::Same => theme::ADDED,
            Verdict::Differs => theme::ERROR,
            Verdict::Inconclusive => theme::WARNING,
        };
        let Comparison { tried, compared, blocks: [ours, theirs], .. } = comparison;
        let coverage = (*tried > 0).then(|| {
            let [ours, theirs] = [ours, theirs].map(|(reached, all)| format!("{reached} of {all}"));
            format!(
                "{compared} of {tried} inputs compared; \
                 blocks reached: {ours} in the source, {theirs} in theirs"
            )
        });
        let more = comparison.difference.as_ref().map(ToString::to_string).or(coverage.clone());
        let summary = comparison.summary();
        let verdict: Vec<_> =
            summary.lines().map(str::trim).chain(entry).chain(more.as_deref()).collect();
        self.verdict = Some((verdict.join(" · "), style));

        let pairing = comparison.pairing.as_ref().map(ToString::to_string);
        self.note("verdict", verdict.iter().copied().filter(|&it| Some(it) != coverage.as_deref()));
        self.note("coverage", coverage.as_deref());
        self.note("pairing", pairing.iter().flat_map(|text| text.lines()));
        self.note("unused input", comparison.unused.iter().map(String::as_str));
        let listing = self.document.shader.clone();
        for one in &comparison.undefined {
            let place = one.row.map(|row| label(&*listing, row)).unwrap_or_default();
            let text = format!("at {place}, {}; it reaches {}", one.cause.text(), one.place);
            self.note("undefined", [&*text]);
        }
        let suspect = |it: &compare::Suspect| {
            let why = it.values().map_or(it.why.into(), |values| format!("{}; {values}", it.why));
            Some(Suspect { row: it.row?, why })
        };
        let mut seen = BTreeSet::new();
        let suspects = comparison.suspects.iter().filter_map(suspect);
        self.suspects = suspects.filter(|suspect| seen.insert(suspect.row)).collect();
    }

    fn note<'a>(&mut self, kind: &'static str, lines: impl IntoIterator<Item = &'a str>) {
        let kinds = std::iter::once(kind).chain(std::iter::repeat(""));
        self.notes.extend(kinds.zip(lines.into_iter().map(|line| line.trim().into())));
    }

    fn link(&mut self, comparison: &Comparison, module: Option<Module>) {
        let (shader, bytes) = (self.document.shader.clone(), self.document.bytes.clone());
        // A suspect has the wrong values, so its link is the row that it should have matched.
        let suspects = comparison.suspects.iter().rev().filter_map(|it| it.row.zip(it.source_row));
        let links = comparison.links.iter().map(|link| (link.row, link.source_row));
        let links: BTreeMap<_, _> = links.chain(suspects).collect();
        self.inferred = (0..shader.rows()).map(|row| links.contains_key(&row)).collect();
        for link in comparison.links.iter().filter(|link| links[&link.row] == link.source_row) {
            self.inferred[link.row] = link.inferred;
        }
        let subjects = module.as_ref().map_or(Vec::new(), |it| subjects(it, shader.rows()));
        self.output = Emitted::new(shader, bytes, &Vec::from_iter(links), subjects);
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
