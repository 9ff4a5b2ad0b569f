//! The opcode table: each operation's name, operands, typing, effect and SPIR-V form.
//!
//! An operation named after a SPIR-V or GLSL.std.450 instruction has that instruction's operands
//! and exact meaning, undefined results included. A lifter whose source defines more spells it out.

use rspirv::spirv::{self, Capability, GlslStd450Op};

use super::Operand;

/// What a pass may do with an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Stands in no block: constants, variables, parameters.
    Declares,
    /// Depends on its operands alone, so it may be merged with its twin or removed.
    Pure,
    /// Depends on memory or on its place, so it may only be removed.
    Reads,
    /// Depends on which other lanes run it too. It may be removed, but never moved or copied.
    Convergent,
    /// Must stay where it is.
    Writes,
    /// Ends its block.
    Terminates,
}

/// The rule that relates an instruction's result type to its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typing {
    /// Integers of the result's width and length, of either signedness.
    Int,
    /// An integer like the result, then integers of any width.
    Shift,
    /// Floats of the result's type.
    Float,
    /// Booleans of the result's type.
    Logic,
    /// Integers of one width, giving booleans.
    IntTest,
    /// Floats of one type, giving booleans.
    FloatTest,
    /// A number, giving a number of the same length.
    Convert,
    /// Particular to the operation.
    Other,
}

/// How an operation is written in SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Core(spirv::Op),
    Glsl(GlslStd450Op),
    /// It exists in the IR alone.
    None,
}

#[derive(Debug)]
pub struct OpInfo {
    pub name: &'static str,
    /// One letter for each operand: `v`alue, `l`iteral, `b`lock or `f`unction. What follows a
    /// `*` repeats any number of times, and a last `*` allows any further operands.
    pub operands: &'static str,
    effect: Effect,
    typing: Typing,
    pub encoding: Encoding,
    /// What a shader must declare to use it, whatever its operands.
    pub capability: Option<Capability>,
}

/// An array with an entry for each [`Op`], computed when the program is compiled.
macro_rules! by_op {
    (|$op:ident| $entry:expr) => {{
        let $op = $crate::ir::Op::ALL[0];
        let (mut table, mut index) = ([$entry; $crate::ir::Op::ALL.len()], 1);
        while index < table.len() {
            let $op = $crate::ir::Op::ALL[index];
            table[index] = $entry;
            index += 1;
        }
        table
    }};
}

pub(crate) use by_op;

macro_rules! encoding {
    (core $name:ident) => {
        Encoding::Core(spirv::Op::$name)
    };
    (glsl $name:ident) => {
        Encoding::Glsl(GlslStd450Op::$name)
    };
    (own $name:ident) => {
        Encoding::None
    };
}

macro_rules! capability {
    ([]) => {
        None
    };
    ([$name:ident]) => {
        Some(Capability::$name)
    };
}

macro_rules! operations {
    ($($set:ident $effect:ident $typing:ident $operands:literal $capability:tt {
        $($(#[$doc:meta])* $name:ident)*
    })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        pub enum Op { $($($(#[$doc])* $name,)*)* }

        impl Op {
            pub const ALL: &[Op] = &[$($(Op::$name,)*)*];
        }

        static TABLE: [OpInfo; Op::ALL.len()] = [$($(OpInfo {
            name: stringify!($name),
            operands: $operands,
            effect: Effect::$effect,
            typing: Typing::$typing,
            encoding: encoding!($set $name),
            capability: capability!($capability),
        },)*)*];

        // Every pass asks for these of every instruction, and a table of bytes stays in the cache.
        static EFFECTS: [Effect; Op::ALL.len()] = by_op!(|op| TABLE[op as usize].effect);
        static TYPINGS: [Typing; Op::ALL.len()] = by_op!(|op| TABLE[op as usize].typing);
    };
}

operations! {
    own Declares Other "" [] {
        /// What is left of an instruction that a pass took out; see [`Inst::fate`](super::Inst::fate).
        Removed
    }
    own Declares Other "lll" [] {
        /// A variable of raw bits, which `Load` and `Store` may access as any type of its width and
        /// whose address is never taken. Its operands name it: a letter, a number and a component
        /// (4 for none). The `ssa` step removes it.
        Register
    }
    own Pure Other "l*v" [] {
        /// The image, sampler, buffer or acceleration structure of the descriptor with this id. For
        /// an array, the value is the index from its first element; see [`Flags::NON_UNIFORM`](super::Flags).
        Handle
    }
    own Pure Other "vv" [] {
        /// A pointer to an element of a buffer handle that is seen as an array of the pointee type.
        /// The index counts elements of that type, not bytes.
        BufferElement
    }
    own Pure Other "v" [] {
        /// The size of a buffer handle in bytes.
        BufferSize
        /// A pointer to the 32-bit counter of a buffer handle.
        BufferCounter
    }
    own Writes Other "l*" [] {
        /// A SPIR-V instruction that the table lacks: its opcode, then its operands without the
        /// result type and id. It is assumed to have every effect.
        Opaque
    }
    own Terminates Other "l*" [] {
        /// Like `Opaque`, for one that ends a block.
        OpaqueTerminator
    }

    core Declares Other "" [] { Undef ConstantNull FunctionParameter }
    core Declares Other "l*l" [] {
        /// One word, or two for 64 bits, low first. Booleans are constants of 0 and 1.
        Constant
        /// As `Constant`, with the default value.
        SpecConstant
        String ExtInstImport
    }
    core Declares Other "*v" [] { ConstantComposite SpecConstantComposite }
    core Declares Other "l*" [] { SpecConstantOp }
    core Declares Other "l*v" [] { Variable }

    core Pure Int "v" [] { SNegate Not BitReverse }
    core Pure Int "vv" [] { IAdd ISub IMul UDiv SDiv UMod SRem SMod BitwiseOr BitwiseXor BitwiseAnd }
    core Pure Shift "vv" [] { ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical }
    core Pure Shift "vvv" [] { BitFieldSExtract BitFieldUExtract }
    core Pure Shift "vvvv" [] { BitFieldInsert }
    core Pure Float "v" [] { FNegate QuantizeToF16 }
    core Pure Float "vv" [] { FAdd FSub FMul FDiv FRem FMod }
    core Pure Logic "v" [] { LogicalNot }
    core Pure Logic "vv" [] { LogicalEqual LogicalNotEqual LogicalOr LogicalAnd }
    core Pure IntTest "vv" [] {
        IEqual INotEqual UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual
        ULessThan SLessThan ULessThanEqual SLessThanEqual
    }
    core Pure FloatTest "v" [] { IsNan IsInf }
    core Pure FloatTest "vv" [] {
        FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan FUnordLessThan
        FOrdGreaterThan FUnordGreaterThan FOrdLessThanEqual FUnordLessThanEqual
        FOrdGreaterThanEqual FUnordGreaterThanEqual
    }
    core Pure Convert "v" [] {
        ConvertFToU ConvertFToS ConvertSToF ConvertUToF UConvert SConvert FConvert BitCount
    }
    core Pure Other "v" [] {
        Bitcast CopyObject CopyLogical Transpose Any All ConvertPtrToU ConvertUToPtr
    }
    core Pure Other "vv" [] {
        Dot VectorTimesScalar MatrixTimesScalar VectorTimesMatrix MatrixTimesVector
        MatrixTimesMatrix OuterProduct IAddCarry ISubBorrow UMulExtended SMulExtended
        VectorExtractDynamic PtrEqual PtrNotEqual
    }
    core Pure Other "vvv" [] { Select VectorInsertDynamic }
    core Pure Other "*v" [] { CompositeConstruct }
    core Pure Other "v*l" [] { CompositeExtract }
    core Pure Other "vv*l" [] { CompositeInsert VectorShuffle }
    core Pure Other "vv*l" [DotProduct] { SDot UDot SUDot }
    core Pure Other "vvv*l" [DotProduct] { SDotAccSat UDotAccSat SUDotAccSat }

    glsl Pure Int "v" [] { SAbs SSign FindILsb FindSMsb FindUMsb }
    glsl Pure Int "vv" [] { UMin SMin UMax SMax }
    glsl Pure Int "vvv" [] { UClamp SClamp }
    glsl Pure Float "v" [] {
        Round RoundEven Trunc FAbs FSign Floor Ceil Fract Radians Degrees Sin Cos Tan Asin Acos Atan
        Sinh Cosh Tanh Asinh Acosh Atanh Exp Log Exp2 Log2 Sqrt InverseSqrt
    }
    glsl Pure Float "vv" [] { Atan2 Pow FMin FMax NMin NMax Step }
    glsl Pure Float "vvv" [] { FClamp NClamp FMix SmoothStep Fma }
    glsl Pure Other "v" [] {
        Determinant MatrixInverse ModfStruct FrexpStruct Length Normalize
        PackSnorm4x8 PackUnorm4x8 PackSnorm2x16 PackUnorm2x16 PackHalf2x16 PackDouble2x32
        UnpackSnorm2x16 UnpackUnorm2x16 UnpackHalf2x16 UnpackSnorm4x8 UnpackUnorm4x8 UnpackDouble2x32
    }
    glsl Pure Other "vv" [] { Ldexp Distance Cross Reflect }
    glsl Pure Other "vvv" [] { FaceForward Refract }
    glsl Writes Other "vv" [] { Modf Frexp }
    glsl Reads Other "v" [InterpolationFunction] { InterpolateAtCentroid }
    glsl Reads Other "vv" [InterpolationFunction] { InterpolateAtSample InterpolateAtOffset }
    core Writes Other "vl*" [] {
        /// An instruction of any set but GLSL.std.450.
        ExtInst
    }

    core Pure Other "v*v" [] { AccessChain InBoundsAccessChain }
    core Pure Other "vv*v" [] { PtrAccessChain }
    core Pure Other "vl" [] { ArrayLength }
    core Reads Other "v*" [] { Load }
    core Writes Other "vv*" [] { Store CopyMemory }
    core Writes Other "vvv" [] { AtomicLoad AtomicIIncrement AtomicIDecrement }
    core Writes Other "vvvv" [] {
        AtomicStore AtomicExchange AtomicIAdd AtomicISub AtomicSMin AtomicUMin AtomicSMax AtomicUMax
        AtomicAnd AtomicOr AtomicXor AtomicFAddEXT AtomicFMinEXT AtomicFMaxEXT
    }
    core Writes Other "vvvvvv" [] { AtomicCompareExchange }
    core Writes Other "vvv" [] { ControlBarrier }
    core Writes Other "vv" [] { MemoryBarrier }

    core Reads Other "vv" [] {
        /// Not `Pure`, because SPIR-V wants it in the block that uses it.
        SampledImage
    }
    core Pure Other "v" [] { Image }
    core Pure Other "vvv" [] { ImageTexelPointer }
    core Convergent Other "vv*" [] { ImageSampleImplicitLod ImageSampleProjImplicitLod }
    core Convergent Other "vvv*" [] { ImageSampleDrefImplicitLod ImageSampleProjDrefImplicitLod }
    core Reads Other "vv*" [] { ImageSampleExplicitLod ImageSampleProjExplicitLod ImageFetch ImageRead }
    core Reads Other "vvv*" [] {
        ImageSampleDrefExplicitLod ImageSampleProjDrefExplicitLod ImageGather ImageDrefGather
    }
    core Writes Other "vvv*" [] { ImageWrite }
    core Convergent Other "vv*" [SparseResidency] { ImageSparseSampleImplicitLod }
    core Convergent Other "vvv*" [SparseResidency] { ImageSparseSampleDrefImplicitLod }
    core Reads Other "vv*" [SparseResidency] {
        ImageSparseSampleExplicitLod ImageSparseFetch ImageSparseRead
    }
    core Reads Other "vvv*" [SparseResidency] {
        ImageSparseSampleDrefExplicitLod ImageSparseGather ImageSparseDrefGather
    }
    core Pure Other "v" [SparseResidency] { ImageSparseTexelsResident }
    core Pure Other "v" [ImageQuery] { ImageQuerySize ImageQueryLevels ImageQuerySamples }
    core Pure Other "vv" [ImageQuery] { ImageQuerySizeLod }
    core Convergent Other "vv" [ImageQuery] { ImageQueryLod }

    core Convergent Float "v" [] { DPdx DPdy Fwidth }
    core Convergent Float "v" [DerivativeControl] {
        DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse
    }
    core Writes Other "" [DemoteToHelperInvocation] { DemoteToHelperInvocation }
    core Reads Other "" [DemoteToHelperInvocation] { IsHelperInvocationEXT }
    core Writes Other "" [] {
        EmitVertex EndPrimitive BeginInvocationInterlockEXT EndInvocationInterlockEXT
    }
    core Writes Other "v" [GeometryStreams] { EmitStreamVertex EndStreamPrimitive }
    core Writes Other "vv" [] { SetMeshOutputsEXT }

    core Convergent Other "v" [GroupNonUniform] { GroupNonUniformElect }
    core Convergent Other "vv" [GroupNonUniformVote] {
        GroupNonUniformAll GroupNonUniformAny GroupNonUniformAllEqual
    }
    core Convergent Other "vv" [GroupNonUniformBallot] {
        GroupNonUniformBroadcastFirst GroupNonUniformBallot GroupNonUniformInverseBallot
        GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB
    }
    core Convergent Other "vvv" [GroupNonUniformBallot] {
        GroupNonUniformBroadcast GroupNonUniformBallotBitExtract
    }
    core Convergent Other "vlv" [GroupNonUniformBallot] { GroupNonUniformBallotBitCount }
    core Convergent Other "vvv" [GroupNonUniformShuffle] {
        GroupNonUniformShuffle GroupNonUniformShuffleXor
    }
    core Convergent Other "vvv" [GroupNonUniformShuffleRelative] {
        GroupNonUniformShuffleUp GroupNonUniformShuffleDown
    }
    core Convergent Other "vlv*v" [GroupNonUniformArithmetic] {
        GroupNonUniformIAdd GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul
        GroupNonUniformSMin GroupNonUniformUMin GroupNonUniformFMin
        GroupNonUniformSMax GroupNonUniformUMax GroupNonUniformFMax
        GroupNonUniformBitwiseAnd GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor
        GroupNonUniformLogicalAnd GroupNonUniformLogicalOr GroupNonUniformLogicalXor
    }
    core Convergent Other "vvv" [GroupNonUniformQuad] {
        GroupNonUniformQuadBroadcast GroupNonUniformQuadSwap
    }
    core Convergent Other "v" [QuadControlKHR] { GroupNonUniformQuadAllKHR GroupNonUniformQuadAnyKHR }

    core Writes Other "vvvvvvvvvvv" [RayTracingKHR] { TraceRayKHR }
    core Writes Other "vv" [RayTracingKHR] { ExecuteCallableKHR ReportIntersectionKHR }
    core Pure Other "v" [] { ConvertUToAccelerationStructureKHR }
    core Writes Other "vvvvvvvv" [RayQueryKHR] { RayQueryInitializeKHR }
    core Writes Other "v" [RayQueryKHR] {
        RayQueryTerminateKHR RayQueryConfirmIntersectionKHR RayQueryProceedKHR
    }
    core Writes Other "vv" [RayQueryKHR] { RayQueryGenerateIntersectionKHR }
    core Reads Other "v" [RayQueryKHR] {
        RayQueryGetRayTMinKHR RayQueryGetRayFlagsKHR RayQueryGetWorldRayDirectionKHR
        RayQueryGetWorldRayOriginKHR RayQueryGetIntersectionCandidateAABBOpaqueKHR
    }
    core Reads Other "vv" [RayQueryKHR] {
        RayQueryGetIntersectionTypeKHR RayQueryGetIntersectionTKHR
        RayQueryGetIntersectionInstanceCustomIndexKHR RayQueryGetIntersectionInstanceIdKHR
        RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR
        RayQueryGetIntersectionGeometryIndexKHR RayQueryGetIntersectionPrimitiveIndexKHR
        RayQueryGetIntersectionBarycentricsKHR RayQueryGetIntersectionFrontFaceKHR
        RayQueryGetIntersectionObjectRayDirectionKHR RayQueryGetIntersectionObjectRayOriginKHR
        RayQueryGetIntersectionObjectToWorldKHR RayQueryGetIntersectionWorldToObjectKHR
    }

    core Reads Other "*vb" [] {
        /// One value for each distinct predecessor, reachable or not.
        Phi
    }
    core Writes Other "f*v" [] { FunctionCall }
    core Terminates Other "b" [] { Branch }
    core Terminates Other "vbb*l" [] { BranchConditional }
    core Terminates Other "vb*" [] { Switch }
    core Terminates Other "v" [] { ReturnValue }
    core Terminates Other "vvv*v" [] { EmitMeshTasksEXT }
    core Terminates Other "" [] {
        Return Kill TerminateInvocation Unreachable IgnoreIntersectionKHR TerminateRayKHR
    }
}

impl Op {
    #[inline]
    pub const fn info(self) -> &'static OpInfo {
        &TABLE[self as usize]
    }

    #[inline]
    pub const fn effect(self) -> Effect {
        EFFECTS[self as usize]
    }

    #[inline]
    pub const fn typing(self) -> Typing {
        TYPINGS[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.info().name
    }

    pub fn is_atomic(self) -> bool {
        (Self::AtomicLoad..=Self::AtomicCompareExchange).contains(&self)
    }

    /// Whether `operands` are of the number and kinds that the table lists. Passes rely on it, so a
    /// lifter that takes its operands straight from a file must ask.
    pub fn accepts(self, operands: &[Operand]) -> bool {
        let fits = |(letter, operand): (u8, &Operand)| match operand {
            Operand::Value(_) => letter == b'v',
            Operand::Literal(_) => letter == b'l',
            Operand::Block(_) => letter == b'b',
            Operand::Function(_) => letter == b'f',
            Operand::Type(_) => false,
        };
        let pattern = self.info().operands.as_bytes();
        let star = pattern.iter().position(|&letter| letter == b'*');
        let (fixed, tail) = pattern.split_at(star.unwrap_or(pattern.len()));
        let Some((first, rest)) = operands.split_at_checked(fixed.len()) else { return false };
        fixed.iter().copied().zip(first).all(fits)
            && match tail {
                [] => rest.is_empty(),
                [_] => true,
                [_, repeated @ ..] => {
                    rest.len().is_multiple_of(repeated.len())
                        && repeated.iter().copied().cycle().zip(rest).all(fits)
                }
            }
    }
}
