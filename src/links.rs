//! Which source instructions each value stands for, derived from origins and fates.

use crate::back::Link;
use crate::ir::{Fate, Module, Op, Operand, Origin, Reason, Value};

/// The links of one state of a module.
#[derive(Clone, Debug, Default)]
pub struct Links {
    /// Values that stand in for others, with the origins of those, sorted.
    inherited: Vec<(Value, Origin)>,
}

impl Links {
    pub fn new(module: &Module) -> Self {
        let merged =
            |&value: &Value| module[value].fate().is_some_and(|fate| fate.reason == Reason::Merged);
        let heirs = module
            .values()
            .filter(merged)
            .map(|value| (module.resolve(value), module[value].origin));
        let new = |&(heir, origin): &(Value, Origin)| {
            origin != Origin::NONE && origin != module[heir].origin
        };
        let mut inherited: Vec<_> = heirs.filter(new).collect();
        inherited.sort_unstable();
        inherited.dedup();
        Self { inherited }
    }

    /// The origins of the instructions that were merged into `value`, which come on top of its own.
    pub fn inherited(&self, value: Value) -> impl Iterator<Item = Origin> {
        let first = self.inherited.partition_point(|&(heir, _)| heir < value);
        self.inherited[first..].iter().take_while(move |pair| pair.0 == value).map(|pair| pair.1)
    }

    /// The source rows of an emitted instruction, its own first.
    pub fn sources(&self, link: &Link) -> impl Iterator<Item = usize> {
        let inherited = link.subject.and_then(Operand::value).map(|value| self.inherited(value));
        std::iter::once(link.origin).chain(inherited.into_iter().flatten()).filter_map(Origin::row)
    }
}

/// Why nothing is left of a source instruction, given the values lifted from it. What happened to
/// its operation says more than what happened to its register accesses, so that ranks first.
pub fn fate_of(module: &Module, values: impl IntoIterator<Item = Value>) -> Option<Fate> {
    let removed = values.into_iter().filter(|&value| module[value].op == Op::Removed);
    removed.filter_map(|value| module[value].fate()).max_by_key(|fate| match fate.reason {
        Reason::Promoted => u8::from(fate.replacement.is_some()),
        Reason::Identity => 2,
        _ => 3,
    })
}
