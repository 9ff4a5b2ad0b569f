//! The back ends: IR to SPIR-V or TGSI.

pub mod spirv;
pub mod tgsi;

use std::borrow::Cow;

use crate::front::Format;
use crate::ir::{Operand, Origin};

/// Ties one emitted instruction to the IR and the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    /// Bytes from the start of the output.
    pub offset: usize,
    /// The value, block, function or type that it defines, performs, names or decorates.
    pub subject: Option<Operand>,
    pub origin: Origin,
}

/// What a translation gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Code {
    Spirv(Vec<u32>),
    Tgsi(String),
}

impl Code {
    pub fn format(&self) -> Format {
        match self {
            Self::Spirv(_) => Format::Spirv,
            Self::Tgsi(_) => Format::Tgsi,
        }
    }

    /// The module, if it is SPIR-V.
    pub fn words(&self) -> Option<&[u32]> {
        if let Self::Spirv(words) = self { Some(words) } else { None }
    }

    /// As written to a file.
    pub fn bytes(&self) -> Cow<'_, [u8]> {
        match self {
            Self::Spirv(words) => words
                .iter()
                .map(|word| word.to_le_bytes())
                .collect::<Vec<_>>()
                .into_flattened()
                .into(),
            Self::Tgsi(text) => text.as_bytes().into(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Output {
    pub code: Code,
    /// One for each instruction, in order, if [`Options::links`](crate::Options) asked for them.
    pub links: Vec<Link>,
}
