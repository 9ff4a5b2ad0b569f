//! The kinds of hazard, and one finding with its place.

use crate::ir::{Block, Module, Origin, Value};

macro_rules! hazards {
    ($($variant:ident $name:literal $why:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Hazard { $(#[doc = $why] $variant,)* }

        impl Hazard {
            /// As in reports and filters.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// Why it matters, in a sentence.
            pub fn why(self) -> &'static str {
                match self { $(Self::$variant => $why,)* }
            }
        }
    };
}

hazards! {
    DivergentDerivative "divergent-derivative"
        "A derivative reads the other pixels of its quad, and is undefined if they went another way.";
    DerivativeAfterDiscard "derivative-after-discard"
        "This discard ends the lane, so the rest of its quad has no neighbour to take a derivative from.";
    NonUniformIndex "non-uniform-index"
        "Without the mark, some GPUs use one lane's descriptor for the whole wave.";
    NonUniformLost "non-uniform-lost"
        "Vulkan wants NonUniform on the very operand that is accessed, and a driver may look nowhere else.";
    UnwrittenRead "unwritten-read"
        "The value is whatever the register or memory held before, which differs between drivers.";
    UndefPhi "undef-phi"
        "A compiler may put any value in place of undef, so the result differs between drivers.";
    IndexOutOfBounds "index-out-of-bounds"
        "Robust access covers descriptors only: past the end of this array a GPU may read garbage or fault.";
    SharedRace "shared-race"
        "Without a barrier it works only while both threads happen to run in step in one wave.";
    WaveWidth "wave-width"
        "GPUs choose the width of a wave, so the result differs from one to the next.";
    BrokenStructure "broken-structure"
        "Drivers rely on structured control flow, and may crash or miscompile without it.";
    InvalidSpirv "invalid-spirv"
        "A driver may do anything with a module that is not valid.";
    RootSignature "root-signature"
        "Direct3D 12 refuses a pipeline whose root signature does not bind each used register once.";
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub hazard: Hazard,
    /// The source instruction to blame, if there is one.
    pub origin: Origin,
    /// What was found. Text from the file in it is [`plain`](crate::text::plain) already.
    pub message: String,
    /// Other source instructions that take part, each with its role.
    pub related: Vec<(Origin, &'static str)>,
    /// The values and blocks to mark, the one at `origin` first.
    pub values: Vec<Value>,
    pub blocks: Vec<Block>,
}

/// Keeps the first finding of each cause, and adds the values of the others to it.
pub(super) fn once_per_cause<K: Ord>(mut all: Vec<(K, Finding)>, found: &mut Vec<Finding>) {
    all.sort_by(|one, other| (&one.0, one.1.origin).cmp(&(&other.0, other.1.origin)));
    for alike in all.chunk_by(|one, other| one.0 == other.0) {
        let mut first = alike[0].1.clone();
        first.values.extend(alike[1..].iter().map(|other| other.1.values[0]));
        let more = alike.chunk_by(|one, other| one.1.origin == other.1.origin).count() - 1;
        if more > 0 {
            first.message += &format!(" (and {more} more like it)");
        }
        found.push(first);
    }
}

impl Finding {
    pub(super) fn new(hazard: Hazard, origin: Origin, message: impl Into<String>) -> Self {
        let (related, values, blocks) = Default::default();
        Self { hazard, origin, message: message.into(), related, values, blocks }
    }

    pub(super) fn at(
        module: &Module,
        hazard: Hazard,
        value: Value,
        message: impl Into<String>,
    ) -> Self {
        Self { values: vec![value], ..Self::new(hazard, module[value].origin, message) }
    }

    /// Adds another instruction that takes part.
    pub(super) fn with(mut self, module: &Module, value: Value, role: &'static str) -> Self {
        self.values.push(value);
        let origin = module[value].origin;
        self.related
            .extend((origin != self.origin && origin != Origin::NONE).then_some((origin, role)));
        self
    }
}
