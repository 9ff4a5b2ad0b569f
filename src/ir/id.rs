//! The 32-bit ids that key the vectors of a [`Module`](super::Module).
//!
//! An id is never reused, so it names the same thing in every step of a translation.

use std::fmt;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )*};
}

ids! {
    /// An instruction and its result. Constants, variables and parameters are values too.
    Value "v";
    /// A basic block.
    Block "b";
    /// A function.
    Function "f";
    /// A type. Equal types have equal ids, except structs.
    Type "type";
    /// An index into [`Module::descriptors`](super::Module::descriptors).
    DescriptorId "d";
    /// The row of the source listing that something came from.
    Origin "row";
}

impl Origin {
    /// For what belongs to no one source instruction, such as a constant.
    pub const NONE: Self = Self(u32::MAX);

    pub fn row(self) -> Option<usize> {
        (self != Self::NONE).then_some(self.index())
    }
}

/// One operand of an instruction. Operands stand in the order that SPIR-V gives them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operand {
    Value(Value),
    /// One raw word: a number, an enumerant, a mask or four bytes of a string.
    Literal(u32),
    Block(Block),
    Function(Function),
    Type(Type),
}

impl Operand {
    /// Its id or literal, whatever its kind.
    #[inline(always)]
    pub fn word(self) -> u32 {
        match self {
            Self::Value(Value(word))
            | Self::Literal(word)
            | Self::Block(Block(word))
            | Self::Function(Function(word))
            | Self::Type(Type(word)) => word,
        }
    }
}

macro_rules! operand_kinds {
    ($($variant:ident($inner:ty) $getter:ident;)*) => {$(
        impl From<$inner> for Operand {
            #[inline]
            fn from(inner: $inner) -> Self {
                Self::$variant(inner)
            }
        }

        impl Operand {
            #[inline]
            pub fn $getter(self) -> Option<$inner> {
                match self {
                    Self::$variant(inner) => Some(inner),
                    _ => None,
                }
            }
        }
    )*};
}

operand_kinds! {
    Value(Value) value;
    Literal(u32) literal;
    Block(Block) block;
    Function(Function) function;
    Type(Type) ty;
}
