//! The opcode table, which the reader, the lifter and the writer share.
//!
//! It follows Mesa's `docs/gallium/tgsi.rst`, and keeps the opcodes that Mesa has dropped but
//! virglrenderer still reads.

use crate::ir::{Op, Stage, Type};

/// How an opcode takes the bits of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Float,
    Signed,
    Unsigned,
    /// An integer of either signedness.
    Int,
    /// The operand of a bitwise operation, which may well hold a float.
    Bits,
    /// Moved as it is. Its modifiers are those of a float.
    Any,
    Double,
    Long,
    /// A sampler, view, image, buffer or memory.
    Resource,
}

impl Kind {
    /// Whether one value takes two channels.
    pub fn is_wide(self) -> bool {
        matches!(self, Self::Double | Self::Long)
    }

    pub fn ty(self) -> Type {
        match self {
            Self::Float => Type::F32,
            Self::Double => Type::F64,
            Self::Long => Type::U64,
            _ => Type::U32,
        }
    }
}

/// What an opcode does, as far as a table can say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The operation on each channel.
    Each(Op),
    /// The operation on x, copied to each channel.
    Replicated(Op),
    /// A comparison of each channel, giving 1.0 if the result is a float and else all ones.
    Test(Op),
    /// A shift by a masked count.
    Shift(Op),
    /// A division that gives all ones for a divisor of zero.
    Divide(Op),
    /// Several operations on each channel.
    Compound,
    /// Arithmetic across channels.
    Vector,
    Vote(Op),
    Atomic(Op),
    Interpolate(Op),
    Memory,
    /// A texture access that names its target, through a sampler and the view of the same number.
    Texture,
    /// A texture access that names its view, as Direct3D's do.
    Sample,
    Control,
    /// It is read and listed, but has no translation, for this reason.
    Refused(&'static str),
}

impl Form {
    /// Whether a channel of the result depends on the same channel of the sources alone.
    pub fn works_by_channel(self) -> bool {
        matches!(
            self,
            Self::Each(_) | Self::Test(_) | Self::Shift(_) | Self::Divide(_) | Self::Compound
        )
    }
}

#[derive(Debug)]
pub struct Info {
    pub name: &'static str,
    pub results: &'static [Kind],
    pub sources: &'static [Kind],
    pub form: Form,
}

macro_rules! opcodes {
    (@kinds [$($kind:ident)*]) => { &[$(Kind::$kind),*] };
    ($($results:tt $sources:tt { $($name:ident $form:expr,)* })*) => {
        #[allow(non_camel_case_types, reason = "they are spelled as in TGSI")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opcode { $($($name,)*)* }

        impl Opcode {
            pub const ALL: &[Self] = &[$($(Self::$name,)*)*];

            pub fn parse(name: &str) -> Option<Self> {
                match name {
                    $($(stringify!($name) => Some(Self::$name),)*)*
                    _ => None,
                }
            }
        }

        static TABLE: [Info; Opcode::ALL.len()] = {
            use {Form::*, Op::*};
            [$($(Info {
                name: stringify!($name),
                results: opcodes!(@kinds $results),
                sources: opcodes!(@kinds $sources),
                form: $form,
            },)*)*]
        };
    };
}

const NO_WRAP: Form = Form::Refused("SPIR-V has no wrapping atomics");
const BINDLESS: Form = Form::Refused("bindless handles have no descriptor");

opcodes! {
    [Any] [Any] { MOV Compound, READ_FIRST Vector, }
    [Any] [Bits Any Any] { UCMP Compound, }
    [Float] [Float] {
        FRC Each(Fract), FLR Each(Floor), CEIL Each(Ceil), TRUNC Each(Trunc), ROUND Each(RoundEven),
        SSG Each(FSign), ABS Each(FAbs),
        DDX Each(DPdx), DDY Each(DPdy), DDX_FINE Each(DPdxFine), DDY_FINE Each(DPdyFine),
        RSQ Replicated(InverseSqrt), SQRT Replicated(Sqrt), EX2 Replicated(Exp2),
        LG2 Replicated(Log2), SIN Replicated(Sin), COS Replicated(Cos),
        RCP Vector, LIT Vector, EXP Vector, LOG Vector, SCS Vector,
        INTERP_CENTROID Interpolate(InterpolateAtCentroid),
    }
    [Float] [Float Float] {
        ADD Each(FAdd), SUB Each(FSub), MUL Each(FMul), DIV Each(FDiv), MIN Each(NMin), MAX Each(NMax),
        POW Replicated(Pow),
        SLT Test(FOrdLessThan), SGE Test(FOrdGreaterThanEqual), SGT Test(FOrdGreaterThan),
        SLE Test(FOrdLessThanEqual), SEQ Test(FOrdEqual), SNE Test(FUnordNotEqual),
        DP2 Vector, DP3 Vector, DP4 Vector, DPH Vector, DST Vector, XPD Vector,
        INTERP_OFFSET Interpolate(InterpolateAtOffset),
    }
    [Float] [Float Float Float] { FMA Each(Fma), MAD Compound, LRP Compound, CMP Compound, }
    [Float] [Float Signed] { LDEXP Each(Ldexp), INTERP_SAMPLE Interpolate(InterpolateAtSample), }
    [Bits] [Float Float] {
        FSLT Test(FOrdLessThan), FSGE Test(FOrdGreaterThanEqual), FSEQ Test(FOrdEqual),
        FSNE Test(FUnordNotEqual),
    }
    [Signed] [Float] { F2I Each(ConvertFToS), ARL Compound, ARR Compound, }
    [Unsigned] [Float] {
        F2U Each(ConvertFToU), PK2H Vector, PK2US Vector, PK4B Vector, PK4UB Vector,
    }
    [Float] [Signed] { I2F Each(ConvertSToF), }
    [Float] [Unsigned] {
        U2F Each(ConvertUToF), UP2H Vector, UP2US Vector, UP4B Vector, UP4UB Vector,
    }

    [Bits] [Bits] { NOT Each(Not), }
    [Bits] [Bits Bits] { AND Each(BitwiseAnd), OR Each(BitwiseOr), XOR Each(BitwiseXor), }
    [Int] [Int] { UARL Compound, BREV Each(BitReverse), POPC Each(BitCount), LSB Each(FindILsb), }
    [Int] [Int Int] { UADD Each(IAdd), UMUL Each(IMul), SHL Shift(ShiftLeftLogical), }
    [Int] [Int Int Int] { UMAD Compound, }
    [Int] [Int Int Int Int] { BFI Each(BitFieldInsert), }
    [Bits] [Int Int] { USEQ Test(IEqual), USNE Test(INotEqual), }
    [Signed] [Signed] { INEG Each(SNegate), IABS Each(SAbs), ISSG Each(SSign), IMSB Each(FindSMsb), }
    [Signed] [Signed Signed] {
        IDIV Each(SDiv), MOD Each(SRem), IMIN Each(SMin), IMAX Each(SMax), IMUL_HI Compound,
    }
    [Signed] [Signed Int] { ISHR Shift(ShiftRightArithmetic), }
    [Signed] [Signed Int Int] { IBFE Each(BitFieldSExtract), }
    [Bits] [Signed Signed] { ISLT Test(SLessThan), ISGE Test(SGreaterThanEqual), }
    [Signed] [Unsigned] { UMSB Each(FindUMsb), }
    [Unsigned] [Unsigned Unsigned] {
        UDIV Divide(UDiv), UMOD Divide(UMod), UMIN Each(UMin), UMAX Each(UMax), UMUL_HI Compound,
    }
    [Unsigned] [Unsigned Int] { USHR Shift(ShiftRightLogical), }
    [Unsigned] [Unsigned Int Int] { UBFE Each(BitFieldUExtract), }
    [Bits] [Unsigned Unsigned] { USLT Test(ULessThan), USGE Test(UGreaterThanEqual), }

    [Double] [Double] {
        DABS Each(FAbs), DNEG Each(FNegate), DFRAC Each(Fract), DTRUNC Each(Trunc), DCEIL Each(Ceil),
        DFLR Each(Floor), DROUND Each(RoundEven), DSSG Each(FSign), DSQRT Each(Sqrt),
        DRSQ Each(InverseSqrt), DRCP Compound,
    }
    [Double] [Double Double] {
        DADD Each(FAdd), DMUL Each(FMul), DDIV Each(FDiv), DMIN Each(NMin), DMAX Each(NMax),
    }
    [Double] [Double Double Double] { DFMA Each(Fma), DMAD Compound, }
    [Double] [Double Signed] { DLDEXP Each(Ldexp), }
    [Double Signed] [Double] { DFRACEXP Vector, }
    [Bits] [Double Double] {
        DSLT Test(FOrdLessThan), DSGE Test(FOrdGreaterThanEqual), DSEQ Test(FOrdEqual),
        DSNE Test(FUnordNotEqual),
    }
    [Double] [Float] { F2D Each(FConvert), }
    [Double] [Signed] { I2D Each(ConvertSToF), }
    [Double] [Unsigned] { U2D Each(ConvertUToF), }
    [Float] [Double] { D2F Each(FConvert), }
    [Signed] [Double] { D2I Each(ConvertFToS), }
    [Unsigned] [Double] { D2U Each(ConvertFToU), }

    [Long] [Long] { I64ABS Each(SAbs), I64NEG Each(SNegate), I64SSG Each(SSign), }
    [Long] [Long Long] {
        U64ADD Each(IAdd), U64MUL Each(IMul), I64DIV Each(SDiv), I64MOD Each(SRem),
        U64DIV Divide(UDiv), U64MOD Divide(UMod),
        I64MIN Each(SMin), I64MAX Each(SMax), U64MIN Each(UMin), U64MAX Each(UMax),
    }
    [Long] [Long Int] {
        U64SHL Shift(ShiftLeftLogical), U64SHR Shift(ShiftRightLogical),
        I64SHR Shift(ShiftRightArithmetic),
    }
    [Bits] [Long Long] {
        U64SEQ Test(IEqual), U64SNE Test(INotEqual), U64SLT Test(ULessThan),
        U64SGE Test(UGreaterThanEqual), I64SLT Test(SLessThan), I64SGE Test(SGreaterThanEqual),
    }
    [Long] [Float] { F2I64 Each(ConvertFToS), F2U64 Each(ConvertFToU), }
    [Long] [Double] { D2I64 Each(ConvertFToS), D2U64 Each(ConvertFToU), }
    [Long] [Signed] { I2I64 Each(SConvert), }
    [Long] [Unsigned] { U2I64 Each(UConvert), }
    [Float] [Long] { I642F Each(ConvertSToF), U642F Each(ConvertUToF), }
    [Double] [Long] { I642D Each(ConvertSToF), U642D Each(ConvertUToF), }

    [Bits] [Bits] {
        VOTE_ANY Vote(GroupNonUniformAny), VOTE_ALL Vote(GroupNonUniformAll),
        VOTE_EQ Vote(GroupNonUniformAllEqual), BALLOT Vector,
    }
    [Any] [Any Int] { READ_INVOC Vector, }

    [Any] [Float Resource] { TEX Texture, TEX_LZ Texture, TXP Texture, TXB Texture, TXL Texture, }
    [Any] [Float Float Resource] { TEX2 Texture, TXB2 Texture, TXL2 Texture, }
    [Any] [Float Float Float Resource] { TXD Texture, }
    [Any] [Float Any Resource] { TG4 Texture, }
    [Any] [Signed Resource] { TXF Texture, TXF_LZ Texture, }
    [Signed] [Signed Resource] { TXQ Texture, SVIEWINFO Sample, }
    [Signed] [Resource] { TXQS Texture, SAMPLE_INFO Sample, RESQ Memory, }
    [Float] [Float Resource] { LODQ Texture, }
    [Any] [Float Resource Resource] { SAMPLE Sample, GATHER4 Sample, }
    [Float] [Float Resource Resource] { LOD Sample, }
    [Any] [Float Resource Resource Float] {
        SAMPLE_B Sample, SAMPLE_L Sample, SAMPLE_C Sample, SAMPLE_C_LZ Sample,
    }
    [Any] [Float Resource Resource Float Float] { SAMPLE_D Sample, }
    [Any] [Signed Resource] { SAMPLE_I Sample, }
    [Any] [Signed Resource Signed] { SAMPLE_I_MS Sample, }

    [Any] [Resource Int] { LOAD Memory, }
    [Resource] [Int Any] { STORE Memory, }
    [Any] [Resource Int Any] {
        ATOMUADD Atomic(AtomicIAdd), ATOMFADD Atomic(AtomicFAddEXT), ATOMXCHG Atomic(AtomicExchange),
        ATOMAND Atomic(AtomicAnd), ATOMOR Atomic(AtomicOr), ATOMXOR Atomic(AtomicXor),
        ATOMUMIN Atomic(AtomicUMin), ATOMUMAX Atomic(AtomicUMax),
        ATOMIMIN Atomic(AtomicSMin), ATOMIMAX Atomic(AtomicSMax),
        ATOMINC_WRAP NO_WRAP, ATOMDEC_WRAP NO_WRAP,
    }
    [Any] [Resource Int Any Any] { ATOMCAS Atomic(AtomicCompareExchange), }

    [] [] {
        ELSE Control, ENDIF Control, BGNLOOP Control, ENDLOOP Control, BRK Control, CONT Control,
        DEFAULT Control, ENDSWITCH Control, CAL Control, RET Control, BGNSUB Control, ENDSUB Control,
        END Control, NOP Control, KILL Control, DEMOTE Control, BARRIER Control,
    }
    [] [Float] { IF Control, KILL_IF Control, }
    [] [Bits] { UIF Control, }
    [] [Int] { SWITCH Control, CASE Control, EMIT Control, ENDPRIM Control, MEMBAR Control, }
    [Bits] [] { READ_HELPER Vector, CLOCK Vector, }

    [Any] [Any] { FBFETCH Refused("it needs the render pass's attachments"), }
    [Float] [Resource Int] { SAMPLE_POS Refused("SPIR-V cannot query sample positions"), }
    [Bits] [Resource] { IMG2HND BINDLESS, SAMP2HND BINDLESS, }
}

impl Opcode {
    #[inline]
    pub fn info(self) -> &'static Info {
        &TABLE[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.info().name
    }

    /// Whether it ends a level of indentation, and whether it starts one.
    pub fn nesting(self) -> (bool, bool) {
        use Opcode::*;
        (
            matches!(self, ELSE | ENDIF | ENDLOOP | ENDSWITCH | ENDSUB),
            matches!(self, IF | UIF | ELSE | BGNLOOP | SWITCH | BGNSUB),
        )
    }

    /// The one stage that it may stand in, if it is tied to one.
    pub fn stage(self) -> Option<Stage> {
        use Opcode::*;
        match self {
            DDX | DDY | DDX_FINE | DDY_FINE | KILL | KILL_IF | DEMOTE | READ_HELPER | LODQ
            | LOD | INTERP_CENTROID | INTERP_SAMPLE | INTERP_OFFSET => Some(Stage::Pixel),
            EMIT | ENDPRIM => Some(Stage::Geometry),
            _ => None,
        }
    }
}
