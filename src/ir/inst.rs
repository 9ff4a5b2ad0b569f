//! One instruction, and what is left of it when a pass takes it out.

use std::ops::Range;

use super::{Op, Operand, Origin, Type, Value};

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

/// How many operands an instruction holds itself. Few have more, and those are in the module's pool.
pub(super) const INLINE: usize = 3;
/// The `count` of an instruction whose `inline` holds the start and length of its operands.
pub(super) const POOLED: u8 = u8::MAX;
const VACANT: Operand = Operand::Literal(0);

/// An instruction. For its operands, see [`Module::operands`](super::Module::operands).
#[derive(Clone, Copy, Debug)]
// In this order, one load gives the first four fields.
#[repr(C)]
pub struct Inst {
    pub op: Op,
    pub flags: Flags,
    pub(super) count: u8,
    pub ty: Type,
    pub origin: Origin,
    /// Places past `count` hold a literal 0, so a search for values need not look at the count. A
    /// removed instruction keeps its replacement here, and then its reason.
    pub(super) inline: [Operand; INLINE],
}

/// What became of a removed instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fate {
    pub reason: Reason,
    /// The value that its users got instead. That one may have been removed since.
    pub replacement: Option<Value>,
}

impl Inst {
    /// One without operands.
    #[inline]
    pub(super) fn new(op: Op, ty: Type, origin: Origin) -> Self {
        Self { op, flags: Flags::empty(), count: 0, ty, origin, inline: [VACANT; INLINE] }
    }

    /// One with three operands at most.
    #[inline(always)]
    pub(super) fn short(op: Op, ty: Type, operands: &[Operand], origin: Origin) -> Self {
        debug_assert!(operands.len() <= INLINE);
        let inline = std::array::from_fn(|at| operands.get(at).copied().unwrap_or(VACANT));
        Self { op, flags: Flags::empty(), count: operands.len() as u8, ty, origin, inline }
    }

    /// Its operation, flags, number of operands and type, to be compared at once.
    #[inline(always)]
    pub(super) fn head(&self) -> u64 {
        let [flags, count] = [self.flags.bits(), self.count].map(u64::from);
        self.op as u64 | flags << 16 | count << 24 | u64::from(self.ty.0) << 32
    }

    #[inline]
    pub(super) fn set_operands(&mut self, operands: &[Operand], pool: &mut Vec<Operand>) {
        if operands.len() <= INLINE {
            self.count = operands.len() as u8;
            self.inline = std::array::from_fn(|at| operands.get(at).copied().unwrap_or(VACANT));
        } else {
            self.count = POOLED;
            self.inline = [pool.len(), operands.len(), 0].map(|word| Operand::Literal(word as u32));
            pool.extend_from_slice(operands);
        }
    }

    /// Where its operands are in the pool, if they are there.
    #[inline]
    pub(super) fn pooled(&self) -> Option<Range<usize>> {
        (self.count == POOLED).then(|| {
            let [start, length, _] = self.inline.map(|word| word.literal().unwrap_or(0) as usize);
            start..start + length
        })
    }

    /// Its operands, padded with literal zeros, if it has three at most.
    #[inline]
    pub fn short_operands(&self) -> Option<&[Operand; INLINE]> {
        (self.count != POOLED).then_some(&self.inline)
    }

    /// How many of its [`short_operands`](Self::short_operands) are not padding.
    #[inline]
    pub fn short_count(&self) -> usize {
        usize::from(self.count) & INLINE
    }

    /// Its first operand, if that is a value and it has three at most.
    #[inline(always)]
    pub fn first_arg(&self) -> Option<Value> {
        self.inline[0].value()
    }

    #[inline]
    pub(super) fn remove(&mut self, replacement: Option<Value>, reason: Reason) {
        (self.op, self.count) = (Op::Removed, 0);
        self.inline = [replacement.map_or(VACANT, Operand::Value), (reason as u32).into(), VACANT];
    }

    /// The value that stands in for it, if it was removed for one.
    #[inline]
    pub(super) fn replacement(&self) -> Option<Value> {
        if self.op == Op::Removed { self.inline[0].value() } else { None }
    }

    /// Why it was removed, if it was.
    pub fn fate(&self) -> Option<Fate> {
        let reason = self.inline[1].literal().filter(|_| self.op == Op::Removed)?;
        Some(Fate { reason: Reason::ALL[reason as usize], replacement: self.replacement() })
    }
}

macro_rules! reasons {
    ($($name:ident $step:literal $text:literal;)*) => {
        /// Why a step removed an instruction.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Reason { $(#[doc = $text] $name,)* }

        impl Reason {
            const ALL: &[Self] = &[$(Self::$name,)*];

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
