//! The IR after one step, indexed for the panes. It is made by translating again up to that step,
//! which costs less than keeping a copy of each.

use rustc_hash::FxHashMap;

use super::changes::{Changes, Digest};
use super::multimap::Multimap;
use super::translated::{advance, turn, values_by_row};
use super::{Document, Translated};
use crate::ir::{Block, Lookup, Merge, Module, Op, Operand, Origin, Printer, Reason, Value};
use crate::links::Links;
use crate::pipeline::Translation;
use crate::tui::task::Progress;
use crate::tui::widgets::Mark;

/// Of a module with more values, the state before the step is not kept, and what the step removed
/// is counted but not listed.
const KEPT_BEFORE: usize = 250_000;

pub struct StepView {
    pub step: usize,
    /// Whether it is the other translator's module, with the origins that it was linked to.
    pub is_theirs: bool,
    pub module: Module,
    pub lookup: Lookup,
    pub changes: Changes,
    pub instructions: usize,
    before: Option<(Lookup, Module)>,
    links: Links,
    values: Multimap,
    blocks: Multimap,
    /// The header that names each block as its merge block, and as its continue target.
    merges: FxHashMap<Block, Block>,
    continues: FxHashMap<Block, Block>,
}

impl StepView {
    pub fn new(
        document: &Document,
        translated: &Translated,
        step: usize,
        progress: &Progress,
    ) -> Option<Self> {
        let _turn = turn();
        let options = crate::Options { links: false, verify: false, ..document.options.clone() };
        let mut translation = Translation::new(&*document.shader, &options);
        let steps: Vec<_> = document.steps().take(step + 1).map(|step| step.name).collect();
        let run = |translation: &mut Translation, name| {
            progress.report(format!("going to {}: {name}", steps[step]))?;
            // The error is known from the whole translation, and what there is so far is shown.
            let _ = advance(translation);
            Some(())
        };
        steps[..step].iter().try_for_each(|name| run(&mut translation, name))?;
        let module = &translation.state.module;
        let digest = Digest::new(module);
        let before = (module.value_bound() <= KEPT_BEFORE).then(|| module.clone());
        // A pass that fails may leave the IR in any state, while a lifter leaves what it has made.
        let failed = translated.failure.is_some() && step == translated.last_step();
        if steps[step] == "lift" || !failed && steps[step] != "emit" {
            run(&mut translation, &steps[step])?;
        }
        progress.proceed()?;
        Some(Self::of(document, step, translation.state.module, Some(&digest), before))
    }

    /// Without the `digest` of the state before it, the step has changed nothing.
    pub(super) fn of(
        document: &Document,
        step: usize,
        module: Module,
        digest: Option<&Digest>,
        before: Option<Module>,
    ) -> Self {
        let after = Digest::new(&module);
        let blocks = || module.functions.iter().flat_map(|function| &function.blocks).copied();
        let by_row = |block: Block| Some((module[block].origin.row()?, block.index()));
        let named = |target: fn(&Merge) -> Option<Block>| {
            blocks().filter_map(|header| Some((target(&module[header].merge)?, header))).collect()
        };
        Self {
            step,
            is_theirs: false,
            changes: Changes::new(
                digest.unwrap_or(&after),
                &after,
                &module,
                document.shader.rows(),
            ),
            instructions: after.instructions(),
            before: before.map(|module| (Lookup::new(&module), module)),
            lookup: Lookup::new(&module),
            links: Links::new(&module),
            values: values_by_row(&module),
            blocks: Multimap::new(|| blocks().filter_map(by_row)),
            merges: named(Merge::merge_block),
            continues: named(Merge::continue_target),
            module,
        }
    }

    pub fn printer(&self) -> Printer<'_> {
        Printer::new(&self.module, &self.lookup)
    }

    pub fn mark(&self, subject: Operand) -> Option<Mark> {
        self.changes.of(subject)
    }

    /// `None` for what a later step makes.
    pub fn origin(&self, subject: Operand) -> Option<Origin> {
        let module = &self.module;
        match subject {
            Operand::Value(value) if value.index() < module.value_bound() => {
                Some(module[value].origin)
            }
            Operand::Block(block) => Some(module.blocks.get(block.index())?.origin),
            Operand::Function(function) => Some(module.functions.get(function.index())?.origin),
            _ => None,
        }
    }

    /// The source rows that something stands for, its own first.
    pub fn sources(&self, subject: Operand) -> impl Iterator<Item = usize> {
        let inherited = subject.value().into_iter().flat_map(|value| self.links.inherited(value));
        self.origin(subject).into_iter().chain(inherited).filter_map(Origin::row)
    }

    /// The values that were made for a source row, removed ones included.
    pub fn values_of(&self, row: usize) -> impl Iterator<Item = Value> + Clone {
        self.values.get(row).map(Value::new)
    }

    /// All that stands for a source row: what was made for it, and what that was merged into.
    pub fn of_row(&self, row: usize) -> impl Iterator<Item = Operand> {
        let heir = |value: Value| {
            let merged = self.module[value].fate().is_some_and(|it| it.reason == Reason::Merged);
            merged.then(|| self.module.resolve(value))
        };
        let values = self.values_of(row).chain(self.values_of(row).filter_map(heir));
        values.map(Operand::from).chain(self.blocks.get(row).map(|block| Block::new(block).into()))
    }

    /// Up to `most` instructions that perform a source row: its own, or if none are left, their
    /// heirs.
    pub fn code_of(&self, row: usize, most: usize) -> Vec<Value> {
        let alive = |value: &Value| self.module[*value].op != Op::Removed;
        let mut code: Vec<_> = self.values_of(row).filter(alive).take(most).collect();
        if code.is_empty() {
            code.extend(self.of_row(row).filter_map(Operand::value).filter(alive).take(most));
        }
        code
    }

    /// A block's phis and instructions; with `removed`, also those that this step took out of it.
    pub fn body(&self, block: Block, removed: bool) -> Vec<Value> {
        let of = |module: &Module| {
            let data = module.blocks.get(block.index());
            data.map_or(Vec::new(), |data| [&data.phis[..], &data.insts[..]].concat())
        };
        let Some((_, before)) = self.before.as_ref().filter(|_| removed) else {
            return of(&self.module);
        };
        let is = |value: Value, mark| self.mark(value.into()) == Some(mark);
        let (mut old, mut body) = (of(before).into_iter().peekable(), Vec::new());
        for value in of(&self.module) {
            if !is(value, Mark::Added) {
                let passed = old.by_ref().take_while(|&old| old != value);
                body.extend(passed.filter(|&old| is(old, Mark::Removed)));
            } else if self.module[value].op != Op::Phi {
                // What was put in a removed instruction's place comes right after it.
                let origin = self.module[value].origin;
                let replaced =
                    |old: &Value| is(*old, Mark::Removed) && before[*old].origin <= origin;
                body.extend(std::iter::from_fn(|| old.next_if(replaced)));
            }
            body.push(value);
        }
        body.extend(old.filter(|&old| is(old, Mark::Removed)));
        body
    }

    /// The headers that name a block as their merge block and as their continue target.
    pub fn headers(&self, block: Block) -> [(&'static str, Option<Block>); 2] {
        [
            ("merge", self.merges.get(&block).copied()),
            ("continue", self.continues.get(&block).copied()),
        ]
    }

    /// The line for something that exists at this step.
    pub fn text(&self, subject: Operand) -> String {
        let (module, printer) = (&self.module, self.printer());
        match subject {
            Operand::Value(value) if module[value].op == Op::Variable => {
                printer.variable(value).to_string()
            }
            Operand::Value(value) => printer.inst(value).to_string(),
            Operand::Block(block) => {
                let role = |(role, header): (&str, Option<Block>)| {
                    Some(format!(" · {role} of {}", header?))
                };
                let roles: String = self.headers(block).into_iter().filter_map(role).collect();
                format!("{}{roles}", printer.block_header(block))
            }
            Operand::Function(function) => {
                let typed = |&value: &Value| format!("{value}: {}", printer.ty(module[value].ty));
                let parameters: Vec<_> = module[function].parameters.iter().map(typed).collect();
                let (name, parameters) =
                    (printer.function(function).to_string(), parameters.join(", "));
                match module
                    .entry_points
                    .iter()
                    .find(|it| it.function == function && it.name != name)
                {
                    Some(entry) => {
                        format!("function {name}({parameters}) ; entry point {}", entry.name)
                    }
                    None => format!("function {name}({parameters})"),
                }
            }
            _ => printer.operand(subject).to_string(),
        }
    }

    /// An instruction as it was before this step, if that state is kept.
    pub fn text_before(&self, value: Value) -> Option<String> {
        let (lookup, module) =
            self.before.as_ref().filter(|it| value.index() < it.1.value_bound())?;
        Some(Printer::new(module, lookup).inst(value).to_string())
    }
}
