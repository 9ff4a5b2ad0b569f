//! The places where a stage meets its neighbours, named alike for every format.

use std::fmt;

use rspirv::spirv::BuiltIn;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Varying {
    BuiltIn(BuiltIn),
    Location(u32),
    /// A location that has one value for the whole patch.
    Patch(u32),
    /// The second colour of a location, for dual-source blending.
    SecondSource(u32),
    /// What a task shader hands to its mesh shaders, scalar by scalar.
    Payload,
    /// A task shader's three group counts, or a mesh shader's vertex and primitive counts.
    Counts,
}

/// One 32-bit component of a varying. A 64-bit scalar takes two, low half first. A narrower one is
/// widened, so that it meets its like whatever width the other side declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Port {
    pub varying: Varying,
    /// In a built-in array, it counts on through the elements.
    pub component: u32,
}

impl Port {
    pub fn location(location: u32, component: u32) -> Self {
        Self { varying: Varying::Location(location), component }
    }

    pub fn built_in(built_in: BuiltIn, component: u32) -> Self {
        Self { varying: Varying::BuiltIn(built_in), component }
    }
}

impl Varying {
    /// The inverse of `Display`.
    pub fn parse(text: &str) -> Option<Self> {
        let numbered = |prefix| text.strip_prefix(prefix)?.parse().ok();
        /// Past the number of every built-in.
        const BUILT_IN_BOUND: u32 = 8192;
        let built_ins = (0..BUILT_IN_BOUND).filter_map(BuiltIn::from_u32).map(Self::BuiltIn);
        let mut named = [Self::Payload, Self::Counts].into_iter().chain(built_ins);
        (numbered("location").map(Self::Location))
            .or_else(|| numbered("patch").map(Self::Patch))
            .or_else(|| numbered("second").map(Self::SecondSource))
            .or_else(|| named.find(|varying| varying.to_string() == text))
    }
}

impl fmt::Display for Varying {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn(built_in) => write!(f, "{built_in:?}"),
            Self::Location(location) => write!(f, "location{location}"),
            Self::Patch(location) => write!(f, "patch{location}"),
            Self::SecondSource(location) => write!(f, "second{location}"),
            Self::Payload => f.write_str("payload"),
            Self::Counts => f.write_str("counts"),
        }
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]", self.varying, self.component)
    }
}
