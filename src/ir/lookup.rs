//! Finds a module's annotations, names and notes by their target.

use rspirv::spirv::{BuiltIn, Decoration};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Annotation, Module, Note, Operand};

/// A value, type, function or block, or a member of a struct type.
type Target = (Operand, Option<u32>);

/// An index over one state of a module. It borrows nothing, so each query takes that module again.
#[derive(Clone, Debug, Default)]
pub struct Lookup {
    annotations: FxHashMap<Target, SmallVec<[u32; 4]>>,
    names: FxHashMap<Target, u32>,
    notes: FxHashMap<Operand, Note>,
}

impl Lookup {
    pub fn new(module: &Module) -> Self {
        let mut lookup = Self { notes: module.notes.iter().copied().collect(), ..Self::default() };
        for (index, annotation) in (0..).zip(&module.annotations) {
            let target = (annotation.target, annotation.member);
            lookup.annotations.entry(target).or_default().push(index);
        }
        let names = module.names.iter().map(|name| (name.target, name.member));
        lookup.names.extend(names.zip(0..));
        lookup
    }

    pub fn annotations<'m>(
        &self,
        module: &'m Module,
        target: impl Into<Operand>,
        member: Option<u32>,
    ) -> impl Iterator<Item = &'m Annotation> {
        let indexes = self.annotations.get(&(target.into(), member)).into_iter().flatten();
        indexes.map(|&index| &module.annotations[index as usize])
    }

    /// The first operand of a decoration, or 0 if it takes none.
    pub fn decoration(
        &self,
        module: &Module,
        target: impl Into<Operand>,
        member: Option<u32>,
        decoration: Decoration,
    ) -> Option<u32> {
        let found =
            self.annotations(module, target, member).find(|a| a.decoration == decoration)?;
        Some(found.operands.first().and_then(|operand| operand.literal()).unwrap_or(0))
    }

    pub fn built_in(
        &self,
        module: &Module,
        target: impl Into<Operand>,
        member: Option<u32>,
    ) -> Option<BuiltIn> {
        BuiltIn::from_u32(self.decoration(module, target, member, Decoration::BuiltIn)?)
    }

    pub fn name<'m>(
        &self,
        module: &'m Module,
        target: impl Into<Operand>,
        member: Option<u32>,
    ) -> Option<&'m str> {
        let index = *self.names.get(&(target.into(), member))?;
        Some(&module.names[index as usize].text)
    }

    pub fn note(&self, target: impl Into<Operand>) -> Option<Note> {
        self.notes.get(&target.into()).copied()
    }
}
