//! The steps that a module is compiled to. Every value has fixed slots, each a cell for every lane.

use rspirv::spirv::GroupOperation;

use crate::exec::Cell;
use crate::ir::{Block, Function, ImageForm, ImageType, Op, Scalar, Value};

pub type Slot = u32;

/// The slot that always holds a defined zero.
pub const ZERO: Slot = 0;

/// The low half of a logical pointer that has left what it pointed into.
pub const STRAYED: u64 = u32::MAX as u64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: Slot,
    pub len: u32,
}

impl Span {
    pub fn one(start: Slot) -> Self {
        Self { start, len: 1 }
    }

    pub fn slots(self) -> std::ops::Range<Slot> {
        self.start..self.start + self.len
    }

    /// Slot `index`, or the last if there are fewer: a scalar stands for each component.
    pub fn at(self, index: u32) -> Slot {
        if self.len == 0 { ZERO } else { self.start + index.min(self.len - 1) }
    }

    /// Slot `index`, or zero if there are fewer.
    pub fn or_zero(self, index: usize) -> Slot {
        self.slots().nth(index).unwrap_or(ZERO)
    }
}

#[derive(Clone, Debug)]
pub struct Step {
    pub action: Action,
    pub out: Span,
    /// The instruction that it is a part of.
    pub value: Value,
    /// Whether that instruction is complete after it.
    pub completes: bool,
}

#[derive(Clone, Debug)]
pub enum Action {
    Nothing,
    Arithmetic(Arithmetic),
    Special {
        op: Special,
        scalar: Scalar,
        args: [Slot; 2],
    },
    Copy(Slot),
    /// A copy into a variable, which remembers its writer.
    Assign(Slot),
    Gather(Box<[Slot]>),
    Fill(Cell),
    Select {
        condition: Slot,
        then: Slot,
        otherwise: Slot,
    },
    /// The same bits in cells of another width.
    Repack {
        from: Span,
        from_bits: u32,
        to_bits: u32,
    },
    Chain(Box<Chain>),
    /// The address of the buffer, or of the counter, behind a handle.
    Resolve {
        handle: Slot,
        counter: bool,
    },
    /// How many elements fit between an address and the end of its buffer.
    Length {
        pointer: Slot,
        offset: u64,
        stride: u64,
    },
    Load {
        pointer: Slot,
        memory: Memory,
    },
    Store {
        pointer: Slot,
        from: Span,
        memory: Memory,
    },
    Atomic(Box<Atomic>),
    /// An input at an offset from the pixel's centre.
    Interpolate {
        pointer: Slot,
        offset: Span,
        scalar: Scalar,
    },
    Derivative {
        from: Slot,
        scalar: Scalar,
        along_y: bool,
        fine: bool,
    },
    Subgroup(Box<Subgroup>),
    Image(Box<ImageStep>),
    IsHelper,
    Demote,
    Emit {
        stream: u32,
    },
    EndStrip {
        stream: u32,
    },
    Counts([Slot; 3]),
    Control(Control),
    Refuse(Box<str>),
}

#[derive(Clone, Debug)]
pub enum Control {
    Jump(Box<Edge>),
    /// Goes by the first case that equals the selector, or else by edge 0.
    Switch(Box<Switch>),
    Call(Function),
    Return,
    Kill,
    Unreachable,
    Barrier,
}

/// The scalar parts of operations that the evaluator does not have.
#[derive(Clone, Copy, Debug)]
pub enum Special {
    HighProduct {
        signed: bool,
    },
    SaturatingSum {
        signed: bool,
    },
    /// By a 64-bit exponent.
    Ldexp,
    Significand,
    Exponent,
    Fraction,
}

#[derive(Clone, Copy, Debug)]
pub struct Arithmetic {
    pub op: Op,
    pub result: Scalar,
    pub operand: Scalar,
    pub args: [Slot; 4],
    pub precise: bool,
    /// In a sum or difference, which operand is a product that may be fused. Its factors are the
    /// last two `args`.
    pub product: Option<u8>,
}

/// Pointer arithmetic. A logical pointer's high half says what it points into and never changes.
#[derive(Clone, Debug)]
pub struct Chain {
    pub base: Slot,
    pub offset: u64,
    pub terms: Vec<Term>,
    pub physical: bool,
}

impl Chain {
    pub fn logical(base: Slot, terms: Vec<Term>) -> Self {
        Self { base, offset: 0, terms, physical: false }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub index: Slot,
    pub scalar: Scalar,
    pub stride: u64,
    /// An index from here up is undefined.
    pub bound: Option<u32>,
}

#[derive(Clone, Debug)]
pub enum Memory {
    /// The lane's own slots.
    Private,
    /// The workgroup's cells.
    Shared,
    /// Bytes, with a field for each cell of the value. Going out of bounds is defined unless the
    /// pointer is physical.
    Buffer { fields: Box<[Field]>, physical: bool },
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub offset: u64,
    pub scalar: Scalar,
}

#[derive(Clone, Debug)]
pub struct Atomic {
    pub op: Op,
    pub scalar: Scalar,
    pub pointer: Slot,
    pub memory: Memory,
    pub operand: Slot,
    pub comparator: Slot,
}

#[derive(Clone, Debug)]
pub struct Subgroup {
    pub op: SubgroupOp,
    pub operation: GroupOperation,
    pub scalar: Scalar,
    pub value: Span,
    /// A lane, a distance, a cluster's size or a partition's ballot.
    pub extra: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubgroupOp {
    Listed(Op),
    Partition,
    Rotate { cluster: Option<u64> },
}

/// An operand of an image instruction; empty if it is absent.
#[derive(Clone, Copy, Debug)]
pub struct Typed {
    pub span: Span,
    pub scalar: Scalar,
}

#[derive(Clone, Debug)]
pub struct ImageStep {
    pub op: Op,
    /// `None` for a query or a texel pointer.
    pub form: Option<ImageForm>,
    pub ty: ImageType,
    /// The type of the components that it gives.
    pub result: Scalar,
    /// The image's handle, and the sampler's if there is one.
    pub handles: Span,
    pub coordinate: Typed,
    /// The depth reference, the component to gather, or the texel to write.
    pub third: Typed,
    pub bias: Typed,
    pub lod: Typed,
    pub gradients: [Typed; 2],
    /// One offset, or the four of a gather.
    pub offset: Typed,
    pub sample: Typed,
    pub min_lod: Typed,
}

impl ImageStep {
    pub fn operands(&self) -> [Typed; 9] {
        let Self { coordinate, third, bias, lod, gradients, offset, sample, min_lod, .. } = *self;
        [coordinate, third, bias, lod, gradients[0], gradients[1], offset, sample, min_lod]
    }
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub to: Block,
    /// Of all the lanes that wait at some block, those with the lowest turn go first.
    pub turn: u64,
    /// The copies, to and from, that give the target's phis their values. They happen at once.
    pub moves: Box<[(Slot, Slot)]>,
}

#[derive(Clone, Debug)]
pub struct Switch {
    pub selector: Slot,
    /// Sorted values, each with its edge.
    pub cases: Vec<(u64, usize)>,
    pub edges: Vec<Edge>,
}
