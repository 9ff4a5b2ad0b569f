//! One instruction, and what is left of it when a pass takes it out.

use super::{Op, Origin, Type, Value};

bitflags::bitflags! {
    /// The properties that are too common to be [`Annotation`](super::Annotation)s.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u8 {
        /// May not be fused or reassociated: SPIR-V's `NoContraction`.
        const PRECISE = 1;
        /// May be computed with 16 bits: SPIR-V's `RelaxedPrecision`.
        const RELAXED = 1 << 1;
        /// May differ between lanes although it selects a descriptor: SPIR-V's `NonUniform`. A
        /// lifter sets it on the `Handle`, and the `resources` step spreads it to what needs it.
        const NON_UNIFORM = 1 << 2;
        /// A load from memory that never changes, which makes it as good as pure.
        const INVARIANT = 1 << 3;
        /// Neither merged, folded nor removed: it is volatile, or has annotations of its own.
        const PINNED = 1 << 4;
    }
}

/// An instruction. Its operands are in the module's pool: see
/// [`Module::operands`](super::Module::operands).
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
    pub origin: Origin,
    pub(super) reason: Option<Reason>,
    /// Where the operands start; in a removed instruction, its replacement.
    pub(super) start: u32,
    pub(super) len: u32,
}

/// The `start` of a removed instruction that nothing replaces.
pub(super) const NO_REPLACEMENT: u32 = u32::MAX;

/// What became of a removed instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fate {
    pub reason: Reason,
    /// The value that its users got instead. That one may have been removed since.
    pub replacement: Option<Value>,
}

impl Inst {
    /// Why it was removed, if it was.
    pub fn fate(&self) -> Option<Fate> {
        let replacement = (self.start != NO_REPLACEMENT).then_some(Value(self.start));
        self.reason.map(|reason| Fate { reason, replacement })
    }
}

macro_rules! reasons {
    ($($name:ident $step:literal $text:literal;)*) => {
        /// Why a step removed an instruction.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Reason { $(#[doc = $text] $name,)* }

        impl Reason {
            /// The name of the step that gives this reason.
            pub fn step(self) -> &'static str {
                match self { $(Self::$name => $step,)* }
            }

            pub fn text(self) -> &'static str {
                match self { $(Self::$name => $text,)* }
            }
        }
    };
}

reasons! {
    Split "split" "the variable is now accessed whole";
    Inlined "inline" "the call was replaced by the function's body";
    Promoted "ssa" "the value goes straight to its users, without a variable";
    Recovered "recover" "the access now goes through a descriptor";
    Folded "simplify" "its result is a constant";
    Identity "simplify" "its result is a value that exists already";
    Merged "simplify" "an earlier instruction computes the same";
    Unused "simplify" "nothing uses its result";
    Lowered "resources" "the descriptor is reached through its variable";
    Restructured "structure" "the control flow that it served was rebuilt";
    Copied "unssa" "the phi became a copy in each predecessor";
}
