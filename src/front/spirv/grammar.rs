//! Splits an instruction into its operands by rspirv's grammar tables.

use std::sync::LazyLock;

use rspirv::binary::Disassemble;
use rspirv::dr;
use rspirv::grammar::{
    ExtendedInstruction, INSTRUCTION_TABLE, Instruction, LogicalOperand, OperandKind as Kind,
    OperandQuantifier as Quantifier,
};
use rspirv::spirv;

use crate::error::{Result, bail, ensure};
use crate::ir::{Encoding, IMAGE_OPERANDS, Op};

/// What the grammar says of one opcode.
#[derive(Debug)]
pub struct Syntax {
    pub opcode: spirv::Op,
    /// Without the `Op` in front.
    pub name: &'static str,
    pub has_type: bool,
    pub has_result: bool,
    /// Those after the result type and the result id.
    pub operands: &'static [LogicalOperand],
    /// The IR's operation of the same meaning.
    pub op: Option<Op>,
}

struct Tables {
    core: Vec<Syntax>,
    /// Indexes into `core` by opcode.
    by_opcode: Vec<u16>,
    glsl: Vec<Option<Op>>,
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let syntax = |inst: &'static Instruction| {
        let has = |kind| inst.operands.iter().take(2).any(|operand| operand.kind == kind);
        let (has_type, has_result) = (has(Kind::IdResultType), has(Kind::IdResult));
        let operands = &inst.operands[usize::from(has_type) + usize::from(has_result)..];
        Syntax { opcode: inst.opcode, name: inst.opname, has_type, has_result, operands, op: None }
    };
    let mut core: Vec<_> = INSTRUCTION_TABLE.iter().map(syntax).collect();
    let last = core.iter().map(|syntax| syntax.opcode as usize).max().unwrap_or(0);
    let mut by_opcode = vec![u16::MAX; last + 1];
    for (index, syntax) in (0..).zip(&core) {
        by_opcode[syntax.opcode as usize] = index;
    }
    let mut glsl = Vec::new();
    for &op in Op::ALL {
        match op.info().encoding {
            Encoding::Core(opcode) => core[usize::from(by_opcode[opcode as usize])].op = Some(op),
            Encoding::Glsl(number) => {
                glsl.resize(glsl.len().max(number as usize + 1), None);
                glsl[number as usize] = Some(op);
            }
            Encoding::None => {}
        }
    }
    Tables { core, by_opcode, glsl }
});

#[inline]
pub fn syntax(opcode: u32) -> Option<&'static Syntax> {
    let tables = &*TABLES;
    tables.core.get(usize::from(*tables.by_opcode.get(opcode as usize)?))
}

/// The IR's operation for an instruction of GLSL.std.450.
pub fn glsl_op(number: u32) -> Option<Op> {
    *TABLES.glsl.get(number as usize)?
}

/// An instruction of the extended set of this name, if the grammar has it.
pub fn extended(set: &str, number: u32) -> Option<&'static ExtendedInstruction<'static>> {
    rspirv::grammar::ext_inst_table(set)?.lookup_opcode(number)
}

/// One operand. Only strings and wide numbers have more than one word.
#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub kind: Kind,
    pub words: &'a [u32],
    /// The image operand that it is an argument of.
    pub label: Option<&'static str>,
}

impl Field<'_> {
    #[inline]
    pub fn is_id(&self) -> bool {
        matches!(self.kind, Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics)
    }
}

/// The operands of one instruction that are still to be read.
pub struct Fields<'a, F> {
    words: &'a [u32],
    /// The words of a case of `OpSwitch`, which depend on the selector's type.
    case_words: usize,
    visit: F,
}

impl<'a, F: FnMut(Field<'a>) -> Result<()>> Fields<'a, F> {
    /// Visits `words` as `operands`, and fails where they are too few or too many.
    #[inline]
    pub fn walk(
        operands: &[LogicalOperand],
        words: &'a [u32],
        case_words: usize,
        visit: F,
    ) -> Result<()> {
        let mut fields = Self { words, case_words, visit };
        fields.list(operands)?;
        ensure!(fields.words.is_empty(), "has {} words too many", fields.words.len());
        Ok(())
    }

    #[inline]
    fn list(&mut self, operands: &[LogicalOperand]) -> Result<()> {
        for operand in operands {
            let mut wanted = operand.quantifier == Quantifier::One || !self.words.is_empty();
            while wanted {
                match operand.kind {
                    Kind::IdRef | Kind::LiteralInteger => self.take(operand.kind, 1, None)?,
                    kind => self.compound(kind)?,
                }
                wanted = operand.quantifier == Quantifier::ZeroOrMore && !self.words.is_empty();
            }
        }
        Ok(())
    }

    #[inline]
    fn take(&mut self, kind: Kind, count: usize, label: Option<&'static str>) -> Result<()> {
        let Some((words, rest)) = self.words.split_at_checked(count) else {
            match label {
                Some(name) => bail!("has too few words for the image operand {name}"),
                None => bail!("has too few words for its operands"),
            }
        };
        self.words = rest;
        (self.visit)(Field { kind, words, label })
    }

    fn compound(&mut self, kind: Kind) -> Result<()> {
        let first = self.words.first().copied().unwrap_or(0);
        let (head, count, tail) = match kind {
            Kind::LiteralString => {
                let end = self.words.iter().position(|word| word.to_le_bytes().contains(&0));
                (kind, end.unwrap_or(self.words.len()) + 1, None)
            }
            Kind::LiteralContextDependentNumber => (kind, self.words.len().max(1), None),
            Kind::PairLiteralIntegerIdRef => {
                (Kind::LiteralContextDependentNumber, self.case_words, Some(Kind::IdRef))
            }
            Kind::PairIdRefLiteralInteger => (Kind::IdRef, 1, Some(Kind::LiteralInteger)),
            Kind::PairIdRefIdRef => (Kind::IdRef, 1, Some(Kind::IdRef)),
            _ => (kind, 1, None),
        };
        self.take(head, count, None)?;
        match tail {
            Some(kind) => self.take(kind, 1, None),
            None => self.parameters(kind, first),
        }
    }

    /// Reads what an enumerant, or each bit of a mask, brings after itself.
    fn parameters(&mut self, kind: Kind, word: u32) -> Result<()> {
        match kind {
            Kind::ImageOperands => {
                let present = IMAGE_OPERANDS.iter().filter(|row| word & row.0.bits() != 0);
                for &(_, name, count) in present {
                    (0..count).try_for_each(|_| self.take(Kind::IdRef, 1, Some(name)))?;
                }
            }
            Kind::LiteralSpecConstantOpInteger => match syntax(word) {
                Some(inner) if inner.opcode != spirv::Op::SpecConstantOp => {
                    self.list(inner.operands)?;
                }
                _ => bail!("cannot specialise opcode {word}"),
            },
            Kind::ExecutionMode | Kind::Decoration => match enumerant(kind, word) {
                Some(known) => self.list(&known.additional_operands())?,
                None => bail!("has the unknown {kind:?} {word}"),
            },
            // Bit by bit, because rspirv does not list a whole mask's parameters in their order.
            Kind::MemoryAccess
            | Kind::LoopControl
            | Kind::TensorAddressingOperands
            | Kind::TensorOperands => {
                let bits = (0..u32::BITS - word.leading_zeros()).map(|bit| word & 1 << bit);
                for known in bits.filter_map(|bit| enumerant(kind, bit)) {
                    self.list(&known.additional_operands())?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

macro_rules! enumerants {
    (masks: $($mask:ident)*; values: $($value:ident)*;) => {
        fn enumerant(kind: Kind, word: u32) -> Option<dr::Operand> {
            match kind {
                $(Kind::$mask => spirv::$mask::from_bits(word).map(dr::Operand::$mask),)*
                $(Kind::$value => spirv::$value::from_u32(word).map(dr::Operand::$value),)*
                _ => None,
            }
        }

        /// The name of an enumerant, or those of a mask's bits.
        pub fn enumerant_name(kind: Kind, word: u32) -> Option<String> {
            match kind {
                $(Kind::$mask => Some(spirv::$mask::from_bits(word)?.disassemble()),)*
                _ => Some(enumerant(kind, word)?.to_string()),
            }
        }
    };
}

enumerants! {
    masks: ImageOperands FPFastMathMode SelectionControl LoopControl FunctionControl MemorySemantics
        MemoryAccess KernelProfilingInfo RayFlags FragmentShadingRate RawAccessChainOperands
        CooperativeMatrixOperands CooperativeMatrixReduce TensorAddressingOperands
        MatrixMultiplyAccumulateOperands TensorOperands;
    values: SourceLanguage ExecutionModel AddressingModel MemoryModel ExecutionMode StorageClass Dim
        SamplerAddressingMode SamplerFilterMode ImageFormat ImageChannelOrder ImageChannelDataType
        FPRoundingMode FPDenormMode QuantizationModes FPOperationMode OverflowModes LinkageType
        AccessQualifier HostAccessQualifier FunctionParameterAttribute Decoration BuiltIn Scope
        GroupOperation KernelEnqueueFlags Capability RayQueryIntersection
        RayQueryCommittedIntersectionType RayQueryCandidateIntersectionType PackedVectorFormat
        CooperativeMatrixLayout CooperativeMatrixUse TensorClampMode InitializationModeQualifier
        LoadCacheControl StoreCacheControl NamedMaximumNumberOfRegisters FPEncoding
        CooperativeVectorMatrixLayout ComponentType;
}
