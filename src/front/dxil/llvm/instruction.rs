//! Instructions, and the enumerations that their records hold.

use super::{Run, Span, TypeId, ValueId};
use crate::error::{Result, bail};

macro_rules! enumerations {
    ($($(#[$doc:meta])* $name:ident $what:literal { $($variant:ident $code:literal $text:literal)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant,)* }

        impl $name {
            #[inline]
            pub(super) fn decode(code: u64) -> Result<Self> {
                match code {
                    $($code => Ok(Self::$variant),)*
                    _ => bail!(concat!("unknown ", $what, " {}"), code),
                }
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }
    )*};
}

enumerations! {
    /// On floats, `Add`, `Sub`, `Mul`, `SDiv` and `SRem` stand for `fadd` to `frem`.
    BinaryOp "binary operation" {
        Add 0 "add" Sub 1 "sub" Mul 2 "mul" UDiv 3 "udiv" SDiv 4 "sdiv" URem 5 "urem" SRem 6 "srem"
        Shl 7 "shl" LShr 8 "lshr" AShr 9 "ashr" And 10 "and" Or 11 "or" Xor 12 "xor"
    }
    CastOp "cast" {
        Trunc 0 "trunc" ZExt 1 "zext" SExt 2 "sext" FpToUi 3 "fptoui" FpToSi 4 "fptosi"
        UiToFp 5 "uitofp" SiToFp 6 "sitofp" FpTrunc 7 "fptrunc" FpExt 8 "fpext"
        PtrToInt 9 "ptrtoint" IntToPtr 10 "inttoptr" Bitcast 11 "bitcast"
        AddrSpace 12 "addrspacecast"
    }
    Predicate "comparison" {
        False 0 "fcmp false" Oeq 1 "fcmp oeq" Ogt 2 "fcmp ogt" Oge 3 "fcmp oge" Olt 4 "fcmp olt"
        Ole 5 "fcmp ole" One 6 "fcmp one" Ord 7 "fcmp ord" Uno 8 "fcmp uno" FUeq 9 "fcmp ueq"
        FUgt 10 "fcmp ugt" FUge 11 "fcmp uge" FUlt 12 "fcmp ult" FUle 13 "fcmp ule"
        FUne 14 "fcmp une" True 15 "fcmp true" Eq 32 "icmp eq" Ne 33 "icmp ne" Ugt 34 "icmp ugt"
        Uge 35 "icmp uge" Ult 36 "icmp ult" Ule 37 "icmp ule" Sgt 38 "icmp sgt" Sge 39 "icmp sge"
        Slt 40 "icmp slt" Sle 41 "icmp sle"
    }
    RmwOp "atomic operation" {
        Xchg 0 "xchg" Add 1 "add" Sub 2 "sub" And 3 "and" Nand 4 "nand" Or 5 "or" Xor 6 "xor"
        Max 7 "max" Min 8 "min" UMax 9 "umax" UMin 10 "umin"
    }
}

/// What an instruction does. Its operands are values, in the order of LLVM's text, except as noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Binary(BinaryOp),
    Cast(CastOp),
    Compare(Predicate),
    Select,
    /// The aggregate, then literal indexes.
    ExtractValue,
    /// The aggregate, the part, then literal indexes.
    InsertValue,
    ExtractElement,
    InsertElement,
    Shuffle,
    /// Pairs of a value and a block.
    Phi,
    /// The index of the function, then the arguments. One of metadata is a metadata id.
    Call,
    Alloca,
    Gep,
    Load,
    /// The pointer, then the value.
    Store,
    Rmw(RmwOp),
    CompareExchange,
    Return,
    /// One block; or a condition and two.
    Branch,
    /// The selector and the default block, then pairs of a constant and a block.
    Switch,
    Unreachable,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Marks: u8 {
        /// Float arithmetic that may be refactored.
        const FAST = 1;
        const PRECISE = 1 << 1;
        const NON_UNIFORM = 1 << 2;
        const VOLATILE = 1 << 3;
        const INBOUNDS = 1 << 4;
        const NO_UNSIGNED_WRAP = 1 << 5;
        const NO_SIGNED_WRAP = 1 << 6;
        const EXACT = 1 << 7;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub kind: Kind,
    pub marks: Marks,
    /// One more than the logarithm; 0 for none.
    pub alignment: u8,
    pub ty: TypeId,
    pub result: Option<ValueId>,
    pub operands: Run,
    pub span: Span,
}

impl Kind {
    pub fn is_terminator(self) -> bool {
        matches!(self, Self::Return | Self::Branch | Self::Switch | Self::Unreachable)
    }

    /// The blocks among the operands of an instruction of this kind, with their repeats.
    pub fn targets(self, operands: &[u32]) -> impl Iterator<Item = u32> {
        let (skip, step) = match self {
            Self::Branch => (operands.len() / 2, 1),
            Self::Switch => (1, 2),
            _ => (operands.len(), 1),
        };
        operands[skip..].iter().copied().step_by(step)
    }

    /// The name of its record.
    pub fn record(self) -> &'static str {
        match self {
            Self::Binary(_) => "BINOP",
            Self::Cast(_) => "CAST",
            Self::Compare(_) => "CMP2",
            Self::Select => "VSELECT",
            Self::ExtractValue => "EXTRACTVAL",
            Self::InsertValue => "INSERTVAL",
            Self::ExtractElement => "EXTRACTELT",
            Self::InsertElement => "INSERTELT",
            Self::Shuffle => "SHUFFLEVEC",
            Self::Phi => "PHI",
            Self::Call => "CALL",
            Self::Alloca => "ALLOCA",
            Self::Gep => "GEP",
            Self::Load => "LOAD",
            Self::Store => "STORE",
            Self::Rmw(_) => "ATOMICRMW",
            Self::CompareExchange => "CMPXCHG",
            Self::Return => "RET",
            Self::Branch => "BR",
            Self::Switch => "SWITCH",
            Self::Unreachable => "UNREACHABLE",
        }
    }
}
