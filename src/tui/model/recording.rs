//! One wave's run of one step, and the values that it gives each row.

use std::sync::Arc;

use super::{Model, Pane, StepView};
use crate::exec::file::InputsFile;
use crate::exec::{
    self, Aliases, Cell, Lanes, Observer, Program, Results, Settings, Setup, Stop, Trace, WaveState,
};
use crate::ir::{Block, Op, Text, TypeDef, Value};
use crate::profile::Binding;
use crate::tui::graph::Line;
use crate::tui::task::Progress;

/// The memory that a wave's results may take.
const TRACE_BYTES: usize = 48 << 20;
/// The most values that are shown for one source row, and that are looked at for it.
const SHOWN: usize = 4;
const CONSIDERED: usize = 96;

/// What a shader is run on, and how. Whatever the inputs leave out is generated.
#[derive(Default)]
pub struct Launch {
    pub inputs: InputsFile,
    /// Whether the inputs were given, so that a comparison does not search for any.
    pub has_inputs: bool,
    pub aliases: Aliases,
    pub binds: Vec<(Text, Binding)>,
    pub wave_size: Option<u32>,
    pub max_steps: Option<u64>,
    /// Where a module is written for a game to run; the current folder if it is empty.
    pub override_folder: std::path::PathBuf,
}

/// Traces a wave, and ends the run when the rest of it can show nothing more.
struct Recorder<'a> {
    trace: Trace,
    progress: &'a Progress,
}

impl Observer for Recorder<'_> {
    fn stops(&self, wave: &WaveState) -> bool {
        let is_past = self.trace.wave().is_some_and(|traced| wave.group > traced.group);
        is_past || self.trace.is_truncated() || self.progress.proceed().is_none()
    }

    fn edge(&mut self, wave: &WaveState, from: Block, to: Block, lanes: Lanes) {
        self.trace.edge(wave, from, to, lanes);
    }

    fn result(&mut self, wave: &WaveState, value: Value, results: Results) {
        Observer::result(&mut self.trace, wave, value, results);
    }
}

pub struct Recording {
    pub view: Arc<StepView>,
    pub trace: Trace,
    /// Why the run did not reach its end.
    pub stop: Option<Stop>,
}

/// A lane of the recorded wave, just after one of its events.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub recording: &'a Recording,
    pub position: usize,
    pub lane: usize,
}

impl Recording {
    /// Runs an entry point, and keeps what the wave with this lane of the run did.
    pub fn new(
        view: Arc<StepView>,
        entry: Option<&str>,
        launch: &Launch,
        lane: u32,
        progress: &Progress,
    ) -> Self {
        let mut recorder = Recorder { trace: Trace::new(lane, TRACE_BYTES), progress };
        let setup = Setup { entry, specialization: Some(&launch.inputs.inputs.specialization) };
        let mut settings = Settings {
            wave_size: launch.wave_size,
            binder: &launch.aliases,
            ..Settings::default()
        };
        settings.max_steps = launch.max_steps.unwrap_or(settings.max_steps);
        let stop = Program::new(&view.module, setup).map_or_else(Some, |program| {
            let mut inputs = launch.inputs.clone().for_program(&program).0;
            program.observe(&mut inputs, &settings, &mut recorder).stop
        });
        Self {
            view,
            trace: recorder.trace,
            stop: stop.filter(|stop| stop.kind != exec::StopKind::Cancelled),
        }
    }
}

impl Moment<'_> {
    /// What the wave has just run.
    pub fn value(&self) -> Value {
        self.recording.trace.events()[self.position].value
    }

    /// The latest result of an instruction, if it is a number or is made of numbers.
    pub fn cells(&self, value: Value) -> Option<&[Cell]> {
        let module = &self.recording.view.module;
        let cells = self.recording.trace.value_at(self.position, value, self.lane)?;
        let is_opaque = module.pointer_type(value).is_some() || module[value].op == Op::Handle;
        let is_image = matches!(
            module.types[module[value].ty],
            TypeDef::Image(_) | TypeDef::Sampler | TypeDef::SampledImage(_)
        );
        Some(cells).filter(|cells| !cells.is_empty() && !is_opaque && !is_image)
    }

    /// Values side by side, and whether any is undefined.
    pub fn show(&self, values: &[Value]) -> Option<(String, bool)> {
        let module = &self.recording.view.module;
        let known = values.iter().filter_map(|&value| Some((value, self.cells(value)?)));
        let shown = known.take(SHOWN).map(|(value, cells)| {
            let typed = if module[value].op == Op::Store { module.arg(value, 1) } else { value };
            let undefined = cells.iter().any(|cell| cell.mark.is_undefined());
            (exec::show(module, module[typed].ty, cells).to_string(), undefined)
        });
        shown.reduce(|all, next| (format!("{}, {}", all.0, next.0), all.1 || next.1))
    }

    /// The results of a source row: what it stores, or else what it computes for other rows.
    fn results_of(&self, row: usize) -> Vec<Value> {
        let (view, module) = (&self.recording.view, &self.recording.view.module);
        let mut values = view.code_of(row, CONSIDERED);
        values.retain(|&value| self.cells(value).is_some());
        if values.iter().any(|&value| module[value].op == Op::Store) {
            values.retain(|&value| module[value].op == Op::Store);
            return values;
        }
        let used: Vec<_> = values
            .iter()
            .filter(|&&it| module[it].op != Op::Phi)
            .flat_map(|&it| module.args(it))
            .collect();
        let has_phi = values.iter().any(|&value| module[value].op == Op::Phi);
        values.retain(
            |value| if has_phi { module[*value].op == Op::Phi } else { !used.contains(value) },
        );
        values.dedup();
        values
    }

    /// The values whose results stand beside a row.
    pub fn results(&self, model: &Model, pane: Pane, row: usize) -> Vec<Value> {
        let subject = match (pane, &model.graph) {
            (Pane::Source, _) => return self.results_of(row),
            (Pane::Cfg, Some(graph)) if let Line::Inst(it) | Line::Phi(it) = graph.lines[row] => {
                Some(it)
            }
            (Pane::Output, _) => {
                model.output_of_graph().and_then(|output| output.subject(row)?.value())
            }
            _ => None,
        };
        Vec::from_iter(subject)
    }
}
