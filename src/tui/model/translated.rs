//! What one whole translation gave, and holds for all of its steps. It keeps no IR.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::multimap::Multimap;
use super::{Document, Emitted, Remark, StepView, Table};
use crate::error::{Error, Result};
use crate::ir::{Fate, Module, Value};
use crate::links::fate_of;
use crate::pipeline::Translation;
use crate::tui::task::{Progress, guarded, lock};
use crate::tui::widgets::Mark;

/// Held while translating, so that cancelled work does not pile up in memory beside the next.
pub fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    lock(&TURN)
}

/// Runs and times the next step. A step that panics has failed like any other.
pub(super) fn advance(translation: &mut Translation) -> (Duration, Result<()>) {
    let (start, mut time) = (Instant::now(), None);
    let result = guarded(|| translation.advance_then(|| time = Some(start.elapsed())).map(drop));
    (time.unwrap_or(start.elapsed()), result)
}

/// The values that were made for each source row, removed ones included.
pub(super) fn values_by_row(module: &Module) -> Multimap {
    let pair = |value: Value| Some((module[value].origin.row()?, value.index()));
    Multimap::new(|| module.values().filter_map(pair))
}

pub struct Translated {
    /// Of each step that was run. If there is a `failure`, the last one failed.
    pub times: Vec<Duration>,
    pub failure: Option<Error>,
    pub output: Option<Arc<Emitted>>,
    pub table: Table,
    /// The failure, the warnings and the assumptions, until a model takes them.
    pub(super) remarks: Vec<Remark>,
    /// For each source row, why nothing may be left of it.
    fates: Vec<Option<Fate>>,
}

impl Translated {
    /// What differs from an `earlier` translation of the same file is marked. If it reaches its
    /// end,
    /// it comes with the view of its last step, which saves translating again for that.
    pub fn new(
        document: &Document,
        earlier: Option<&Self>,
        progress: &Progress,
    ) -> Option<(Self, Option<StepView>)> {
        let _turn = turn();
        let (shader, options) = (&*document.shader, &document.options);
        let mut translation = Translation::new(shader, options);
        let (mut times, mut failure, mut table) = (Vec::new(), None, None);
        for step in document.steps() {
            progress.report(format!("translating: {}", step.name))?;
            let (time, result) = advance(&mut translation);
            times.push(time);
            failure = result.err();
            if table.is_none() && (failure.is_some() || translation.state.scan.is_some()) {
                table = guarded(|| Ok(Table::new(document, &translation.state))).ok();
            }
            if failure.is_some() {
                break;
            }
        }
        times[0] += document.decode_time;
        progress.report("linking")?;
        let (module, mut table) = (&translation.state.module, table.unwrap_or_default());
        table.add_variables(module);
        let mut output = match translation.state.output.as_ref().map(|it| Emitted::of(it, module)) {
            Some(Err(error)) => {
                failure = Some(Error::new(format_args!("the output cannot be listed: {error}")));
                None
            }
            output => output.and_then(Result::ok),
        };
        if let Some(earlier) = earlier {
            table.mark_changes(&earlier.table);
            if let (Some(output), Some(earlier)) = (&mut output, &earlier.output) {
                output.mark_changes(earlier);
            }
        }
        let values = values_by_row(module);
        let fate = |row| fate_of(module, values.get(row).map(Value::new));
        let translated = Self {
            remarks: remarks(document, module, &table, failure.as_ref()),
            fates: (0..shader.rows()).map(fate).collect(),
            output: output.map(Arc::new),
            times,
            failure,
            table,
        };
        let (step, module) = (translated.last_step(), translation.state.module);
        let view =
            translated.failure.is_none().then(|| StepView::of(document, step, module, None, None));
        Some((translated, view))
    }

    /// The index of the last step that there is anything to show of.
    pub fn last_step(&self) -> usize {
        self.times.len() - 1
    }

    pub fn fate(&self, row: usize) -> Option<Fate> {
        *self.fates.get(row)?
    }
}

fn remarks(
    document: &Document,
    module: &Module,
    table: &Table,
    failure: Option<&Error>,
) -> Vec<Remark> {
    let of_error =
        |mark, name, error: &Error| Remark::new(mark, name, error, document.row_of(error));
    let mut remarks = Vec::from_iter(failure.map(|error| of_error(Mark::Error, "error", error)));
    let warnings = document.shader.warnings();
    remarks.extend(warnings.iter().map(|error| of_error(Mark::Warning, "warning", error)));
    remarks.extend(module.assumptions.iter().map(|assumption| {
        Remark::new(Mark::Assumed, "assumed", &assumption.text, assumption.origin.row())
    }));
    remarks.extend(
        table.unreadable_root.iter().map(|error| of_error(Mark::Warning, "warning", error)),
    );
    remarks
}
