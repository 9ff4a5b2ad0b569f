//! One scalar of one lane, the mark that says why it is undefined, and sets of lanes.

use std::fmt;

use crate::ir::{Module, Scalar, Type, TypeDef, Value};

/// Why a value is undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// SPIR-V gives the operation no result for these operands.
    Operation = 1,
    /// A variable read before any write, or an `Undef`.
    Unwritten,
    /// An index outside an array, or an address outside every buffer.
    OutOfBounds,
    /// A derivative or wave operation that reads a lane which does not run it.
    InactiveLane,
    /// A descriptor outside its array, or a resource of the wrong kind.
    Descriptor,
}

impl Cause {
    pub fn text(self) -> &'static str {
        match self {
            Self::Operation => "the operation has no defined result for its operands",
            Self::Unwritten => "read before it is written",
            Self::OutOfBounds => "out of bounds",
            Self::InactiveLane => "reads an inactive lane",
            Self::Descriptor => "no descriptor of the right kind is there",
        }
    }
}

/// Nothing, or the instruction or variable that first made a value undefined, and how.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mark(u32);

impl Mark {
    pub const DEFINED: Self = Self(0);

    #[inline]
    pub fn new(cause: Cause, value: Value) -> Self {
        Self(value.0 << 3 | cause as u32)
    }

    #[inline]
    pub(super) fn when(undefined: bool, cause: Cause, value: Value) -> Self {
        if undefined { Self::new(cause, value) } else { Self::DEFINED }
    }

    #[inline]
    pub fn is_undefined(self) -> bool {
        self.0 != 0
    }

    pub fn source(self) -> Option<(Cause, Value)> {
        use Cause::*;
        let causes = [Operation, Unwritten, OutOfBounds, InactiveLane, Descriptor];
        let cause = causes.into_iter().find(|&cause| cause as u32 == self.0 & 7)?;
        Some((cause, Value(self.0 >> 3)))
    }

    /// This mark, or `other` if this one says nothing.
    #[inline]
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        if self.0 != 0 { self } else { other }
    }
}

/// A scalar, pointer or handle. A composite is its scalars in order, a matrix column by column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cell {
    /// Zero-extended. If undefined, what common hardware gives.
    pub bits: u64,
    pub mark: Mark,
    pub(super) writer: Writer,
}

impl Cell {
    #[inline]
    pub fn new(bits: u64, mark: Mark) -> Self {
        Self { bits, mark, writer: Writer::default() }
    }

    #[inline]
    pub fn defined(bits: u64) -> Self {
        Self::new(bits, Mark::DEFINED)
    }

    #[inline]
    pub(super) fn undefined(cause: Cause, value: Value) -> Self {
        Self::new(0, Mark::new(cause, value))
    }

    /// The same bits, undefined also if `mark` says so.
    #[inline]
    pub(super) fn marked(self, mark: Mark) -> Self {
        Self { mark: self.mark.or(mark), ..self }
    }
}

/// The instruction that stored something, if any, in four bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Writer(u32);

impl Writer {
    #[inline]
    pub fn new(value: Value) -> Self {
        Self(value.0 + 1)
    }

    pub fn value(self) -> Option<Value> {
        self.0.checked_sub(1).map(Value)
    }
}

/// The first few cells of a value of this type, with `?` after each that is undefined.
pub fn show(module: &Module, ty: Type, cells: &[Cell]) -> impl fmt::Display {
    const SHOWN: usize = 16;
    let mut element = ty;
    while let TypeDef::Matrix { column: part, .. } | TypeDef::Array { element: part, .. } =
        module.types[element]
    {
        element = part;
    }
    let scalar = element.scalar().unwrap_or(Scalar::U64);
    fmt::from_fn(move |f| {
        for (index, cell) in cells.iter().take(SHOWN).enumerate() {
            let separator = if index == 0 { "" } else { ", " };
            let doubt = if cell.mark.is_undefined() { "?" } else { "" };
            write!(f, "{separator}{}{doubt}", scalar.show(cell.bits))?;
        }
        f.write_str(if cells.len() > SHOWN { ", …" } else { "" })
    })
}

/// A set of a wave's lanes. It iterates from the lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Lanes(pub u128);

impl Lanes {
    pub const NONE: Self = Self(0);

    /// The lowest `count` lanes.
    pub fn first(count: usize) -> Self {
        Self(u128::MAX.checked_shr(128 - count.min(128) as u32).unwrap_or(0))
    }

    #[inline]
    pub fn contains(self, lane: usize) -> bool {
        lane < 128 && self.0 >> lane & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, lane: usize) {
        self.0 |= 1 << lane;
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    #[must_use]
    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    #[must_use]
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = usize> + Clone {
        let (mut low, mut high, mut base) = (self.0 as u64, (self.0 >> 64) as u64, 0);
        std::iter::from_fn(move || {
            if low == 0 {
                (low, high, base) = (high, 0, 64);
                if low == 0 {
                    return None;
                }
            }
            let lane = base + low.trailing_zeros() as usize;
            low &= low - 1;
            Some(lane)
        })
    }
}

impl FromIterator<usize> for Lanes {
    #[inline]
    fn from_iter<I: IntoIterator<Item = usize>>(lanes: I) -> Self {
        Self(lanes.into_iter().fold(0, |set, lane| set | 1 << lane))
    }
}
