//! LLVM 3.7 bitcode, as much of it as DXIL allows, read into flat pools.
//!
//! Values have one numbering across the module: a function's own follow those of the function
//! before it, where the file would start again after the globals.

mod bits;
pub mod codes;
mod constants;
mod function;
mod instruction;
mod metadata;
mod module;
mod phi;
mod record;
mod stream;
mod text;
mod types;

use std::borrow::Cow;
use std::ops::Range;

pub use instruction::{BinaryOp, CastOp, Instruction, Kind, Marks, Predicate, RmwOp};
pub use metadata::{Metadata, Node};
pub use module::{Extent, read};
pub use record::Span;
pub use text::{Line, Numbering};
pub use types::{TypeDef, TypeId, Types};

use crate::error::{Error, Place};
use crate::spare::{self, SpareVec};

spare::items!(Value, Function, Body, Run, Instruction);

pub const MAGIC: &[u8] = b"BC\xc0\xde";

/// An index into [`Module::values`].
pub type ValueId = u32;

/// A stretch of one of the pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Run {
    pub start: u32,
    pub len: u32,
}

impl Run {
    fn append<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len();
        pool.extend(items);
        Self::since(start, pool)
    }

    fn since<T>(start: usize, pool: &[T]) -> Self {
        Self { start: start as u32, len: (pool.len() - start) as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Global(u32),
    Function(u32),
    Argument,
    Instruction(u32),
    /// An integer or a float: its bits, zero-extended.
    Number(u64),
    /// All zeros, of a type that is not a number.
    Null,
    Undef,
    /// Values in [`Module::operands`].
    Aggregate(Run),
    /// Bits in [`Module::data`].
    Data(Run),
    /// The pointer and its indexes, in [`Module::operands`].
    Gep {
        operands: Run,
        inbounds: bool,
    },
    Cast(CastOp, ValueId),
    /// A constant expression with this record code, which DXIL does not allow.
    Expression(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub ty: TypeId,
    pub kind: ValueKind,
}

#[derive(Clone, Debug)]
pub struct Global {
    pub name: Run,
    pub value: ValueId,
    /// Of what it holds.
    pub ty: TypeId,
    pub space: u32,
    pub constant: bool,
    pub internal: bool,
    pub unnamed_address: bool,
    pub initial: Option<ValueId>,
    /// One more than the logarithm; 0 for none.
    pub alignment: u8,
    pub span: Span,
}

bitflags::bitflags! {
    /// The function attributes that change what code means.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Attributes: u8 {
        const FLUSH_DENORMALS = 1;
        const PRESERVE_DENORMALS = 1 << 1;
        const WAVES_INCLUDE_HELPERS = 1 << 2;
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Run,
    pub result: TypeId,
    /// Types in [`Types::list`].
    pub parameters: Run,
    pub internal: bool,
    pub defined: bool,
    /// Whether its name is that of a `dx.op` operation.
    pub is_operation: bool,
    pub attributes: Attributes,
    pub span: Span,
    /// Its index in [`Module::bodies`], once that has been read.
    pub body: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub function: u32,
    /// Its arguments come first.
    pub values: Run,
    pub instructions: Run,
    pub blocks: Run,
    /// Of the record that says how many blocks there are.
    pub span: Span,
}

/// Where in the source an instruction came from.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub instruction: u32,
    pub line: u32,
    /// A metadata id plus one.
    pub scope: u32,
}

#[derive(Debug, Default)]
pub struct Module {
    /// Bytes from the start of the file to the bitcode.
    pub offset: usize,
    pub types: Types,
    pub values: SpareVec<Value>,
    pub globals: Vec<Global>,
    pub functions: SpareVec<Function>,
    pub bodies: SpareVec<Body>,
    /// The instructions of each block. A terminator names blocks by their place in its function.
    pub blocks: SpareVec<Run>,
    pub instructions: SpareVec<Instruction>,
    pub operands: SpareVec<u32>,
    pub data: Vec<u64>,
    text: SpareVec<u8>,
    pub metadata: Metadata,
    /// In the order of the instructions.
    pub locations: Vec<Location>,
    pub value_names: Vec<(ValueId, Run)>,
    pub block_names: Vec<(u32, Run)>,
    pub abbreviations: record::Abbreviations,
    pub warnings: Vec<Error>,
}

impl Module {
    #[inline]
    pub fn bytes(&self, text: Run) -> &[u8] {
        &self.text[text.range()]
    }

    pub fn text(&self, text: Run) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(text))
    }

    /// The size of all names and strings together.
    pub fn text_bytes(&self) -> usize {
        self.text.len()
    }

    #[inline]
    pub fn operands(&self, operands: Run) -> &[u32] {
        &self.operands[operands.range()]
    }

    #[inline]
    pub fn value(&self, id: ValueId) -> Option<Value> {
        self.values.get(id as usize).copied()
    }

    /// The bits of an integer or float constant.
    #[inline]
    pub fn number(&self, id: ValueId) -> Option<u64> {
        match self.value(id)?.kind {
            ValueKind::Number(bits) => Some(bits),
            _ => None,
        }
    }

    /// The bits of member `index` of a constant struct or array.
    pub fn member(&self, id: ValueId, index: usize) -> Option<u64> {
        match self.value(id)?.kind {
            ValueKind::Null => Some(0),
            ValueKind::Aggregate(members) => self.number(*self.operands(members).get(index)?),
            ValueKind::Data(members) => self.data[members.range()].get(index).copied(),
            _ => None,
        }
    }

    pub fn place(&self, span: Span) -> Place {
        Place::Bit(self.offset as u64 * 8 + u64::from(span.start))
    }
}
