//! Turns each instruction of the IR into TGSI on virtual registers.

use rspirv::spirv::{self, MemorySemantics, Scope};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::code::{Code, Word, Words};
use super::layout::{Layouts, Offset, Packing, Shape};
use super::math;
use super::memory::Pointer;
use super::resources::Resources;
use super::varyings::Varyings;
use super::vector::Vector;
use crate::error::{Result, bail, ensure, error};
use crate::front::tgsi::names::{Fence, Semantic};
use crate::front::tgsi::opcode::{Kind, Opcode};
use crate::ir::{Effect, EntryPoint, Flags, Module, Op, Stage, Type, TypeDef, Typing, Value};

/// The most words that all values together may have, since each value lists its own.
const MAX_WORDS: usize = 1 << 24;

pub struct Lowering<'a> {
    pub module: &'a Module,
    pub code: &'a Code,
    pub layouts: Layouts<'a>,
    pub stage: Stage,
    pub block_size: [u32; 3],
    pub resources: Resources,
    pub varyings: Varyings,
    /// Also the images and samplers that were loaded, which stay their variables.
    pub pointers: FxHashMap<Value, Pointer>,
    values: Vec<Option<Words>>,
    word_total: usize,
    uses: Vec<u32>,
}

impl<'a> Lowering<'a> {
    pub fn new(module: &'a Module, entry: &EntryPoint, stage: Stage, code: &'a Code) -> Self {
        let mut uses = vec![0; module.value_bound()];
        module
            .body(entry.function)
            .flat_map(|value| module.args(value))
            .for_each(|arg| uses[arg.index()] += 1);
        Self {
            module,
            code,
            layouts: Layouts::new(module),
            stage,
            block_size: [1; 3],
            resources: Resources::new(module),
            varyings: Varyings::default(),
            pointers: FxHashMap::default(),
            values: vec![None; module.value_bound()],
            word_total: 0,
            uses,
        }
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.uses[value.index()] != 0
    }

    /// Stamps what is emitted from now on as coming from `value`.
    pub fn attribute_to(&self, value: Value) {
        self.code.origin.set(self.module[value].origin);
        self.code.subject.set(Some(value.into()));
        self.code.precise.set(self.module[value].flags.contains(Flags::PRECISE));
    }

    pub fn instruction(&mut self, value: Value) -> Result<()> {
        self.attribute_to(value);
        let lowered = self.lower(value).and_then(|words| self.define(value, words));
        lowered.map_err(|error| error.in_row(self.module[value].origin))
    }

    fn define(&mut self, value: Value, words: Option<Words>) -> Result<()> {
        let count =
            words.as_ref().map(|_| self.layouts.word_count(self.module[value].ty)).transpose()?;
        if self.code.missing.take().is_some() {
            let wide = self.module.args(value).any(|arg| self.module[arg].ty.bits() == 64);
            bail!(
                "TGSI has no {}{}",
                if wide { "64-bit " } else { "" },
                self.module[value].op.name()
            );
        }
        if let Some(words) = &words {
            let fits = Some(words.len()) == count;
            ensure!(fits, "the operands of {} do not fit its type", self.module[value].op.name());
            self.word_total += words.len();
            ensure!(
                self.word_total <= MAX_WORDS,
                "the values have more than the limit of {MAX_WORDS} words"
            );
        }
        self.values[value.index()] = words;
        Ok(())
    }

    /// The words of an earlier instruction or of a constant.
    pub fn words(&self, value: Value) -> Result<Words> {
        if let Some(words) = &self.values[value.index()] {
            return Ok(words.clone());
        }
        let (module, count) = (self.module, self.layouts.word_count(self.module[value].ty)?);
        Ok(match module[value].op {
            Op::Undef => smallvec![Word::UNDEFINED; count],
            Op::ConstantNull => smallvec![Word::number(0); count],
            Op::Constant | Op::SpecConstant | Op::SpecConstantOp => {
                let bits = self.layouts.defaults.bits(module, value)?;
                let bits = if module[value].ty == Type::BOOL { bits.wrapping_neg() } else { bits };
                [bits as u32, (bits >> 32) as u32]
                    .into_iter()
                    .take(count)
                    .map(Word::number)
                    .collect()
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                // This also bounds the recursion by the depth of the type.
                let fits = |(at, part): (u32, Value)| {
                    module.types.part(module[value].ty, at) == Some(module[part].ty)
                };
                let whole = self.layouts.count(module[value].ty)?
                    == Some(module.args(value).count() as u32);
                ensure!(
                    whole && (0..).zip(module.args(value)).all(fits),
                    "a constant does not fit its type"
                );
                self.concatenated(value)?
            }
            op => bail!("TGSI has no {}", op.name()),
        })
    }

    fn concatenated(&self, value: Value) -> Result<Words> {
        self.module.args(value).try_fold(Words::new(), |mut words, part| {
            words.extend(self.words(part)?);
            Ok(words)
        })
    }

    pub fn vector(&self, value: Value) -> Result<Vector<'a>> {
        let (ty, words) = (self.module[value].ty, self.words(value)?);
        ensure!(ty.scalar().is_some(), "an operand is neither a scalar nor a vector");
        Ok(Vector::new(self.code, words, ty.bits() == 64))
    }

    /// Operand `index` of an instruction.
    pub fn arg(&self, value: Value, index: usize) -> Result<Vector<'a>> {
        let operand = self.module.operands(value).get(index).and_then(|operand| operand.value());
        self.vector(operand.ok_or_else(|| error!("an operand is missing"))?)
    }

    pub fn scalar(&self, word: Word) -> Vector<'a> {
        Vector::new(self.code, [word], false)
    }

    fn lower(&mut self, value: Value) -> Result<Option<Words>> {
        use Op::*;
        let op = self.module[value].op;
        let words = match op {
            AccessChain | InBoundsAccessChain | ImageTexelPointer | SampledImage | Image => {
                return self.derive_pointer(value).map(|()| None);
            }
            CopyObject
                if self.module.pointer_type(value).is_some()
                    || self.is_handle(self.module[value].ty) =>
            {
                return self.derive_pointer(value).map(|()| None);
            }
            Load | Store | CopyMemory | ArrayLength => return self.access(value),
            _ if op.is_atomic() => return self.atomic(value),
            _ if (ImageSampleImplicitLod..=ImageQueryLod).contains(&op) => {
                return self.image_access(value);
            }
            InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset => {
                self.interpolate(value)?
            }
            Bitcast | CopyObject | CopyLogical | PackDouble2x32 | UnpackDouble2x32 => {
                self.words(self.module.arg(value, 0))?
            }
            CompositeConstruct => self.concatenated(value)?,
            CompositeExtract | CompositeInsert | VectorShuffle => self.rearrange(value)?,
            VectorExtractDynamic | VectorInsertDynamic => self.index_vector(value)?.words().into(),
            Select => self.select(value)?,
            IsHelperInvocationEXT => self.code.compute(self.code.head(Opcode::READ_HELPER), 1, &[]),
            // Only debug information and printing have no result.
            ExtInst if self.module[value].ty == Type::VOID => return Ok(None),
            Opaque => self.opaque(value)?,
            _ if (GroupNonUniformElect..=GroupNonUniformQuadAnyKHR).contains(&op) => {
                self.subgroup(op, value)?
            }
            _ if self.module[value].ty == Type::VOID => return self.effect(value).map(|()| None),
            _ => self.arithmetic(value)?,
        };
        Ok(Some(words))
    }

    fn rearrange(&self, value: Value) -> Result<Words> {
        let module = self.module;
        let indexes = module.operands(value).iter().filter_map(|operand| operand.literal());
        if module[value].op == Op::VectorShuffle {
            let (both, width) =
                (self.concatenated(value)?, self.layouts.word_count(module[value].ty.component())?);
            let words =
                indexes.flat_map(|index| (0..width).map(move |word| index as usize * width + word));
            return Ok(words.map(|at| both.get(at).copied().unwrap_or(Word::UNDEFINED)).collect());
        }
        let inserts = module[value].op == Op::CompositeInsert;
        let composite = module.arg(value, inserts.into());
        let (mut words, mut offset) = (self.words(composite)?, Offset::default());
        let mut shape = Shape::new(module[composite].ty, Packing::Tight);
        for index in indexes {
            shape = self.layouts.step(shape, Word::number(index), &mut offset)?;
        }
        let start = offset.constant as usize / 4;
        let part = start..start + self.layouts.word_count(shape.ty)?;
        ensure!(part.end <= words.len(), "an index is past the end of its composite");
        if !inserts {
            return Ok(words[part].into());
        }
        words.drain(part);
        words.insert_many(start, self.words(module.arg(value, 0))?);
        Ok(words)
    }

    fn index_vector(&self, value: Value) -> Result<Vector<'a>> {
        let (vector, second) = (self.arg(value, 0)?, self.arg(value, 1)?);
        let index = self.arg(value, self.module.operands(value).len() - 1)?.half(0);
        let chosen =
            index.with(Op::IEqual, index.like((0..vector.count() as u32).map(|at| index.word(at))));
        Ok(match self.module[value].op {
            Op::VectorInsertDynamic => chosen.select(second, vector),
            _ => (1..vector.count())
                .fold(vector.at(0), |other, at| chosen.at(at).select(vector.at(at), other)),
        })
    }

    fn select(&self, value: Value) -> Result<Words> {
        let condition = self.arg(value, 0)?;
        if self.module[value].ty.scalar().is_none() {
            let [then, otherwise] = [1, 2].map(|at| self.words(self.module.arg(value, at)));
            return Ok(self.select_words(condition, &then?, &otherwise?));
        }
        let (then, otherwise) = (self.arg(value, 1)?, self.arg(value, 2)?);
        let is_mask = then.constant() == Some(u32::MAX)
            && otherwise.constant() == Some(0)
            && then.count() == condition.count();
        Ok(if is_mask { condition } else { condition.select(then, otherwise) }.words().into())
    }

    pub fn select_words(&self, condition: Vector<'a>, then: &[Word], otherwise: &[Word]) -> Words {
        let vector = |words: &[Word]| Vector::new(self.code, words.iter().copied(), false);
        let chosen = then
            .chunks(4)
            .zip(otherwise.chunks(4))
            .map(|(then, otherwise)| condition.select(vector(then), vector(otherwise)));
        chosen.flat_map(|part| Words::from(part.words())).collect()
    }

    /// A matrix as its columns; anything else as one.
    fn columns(&self, value: Option<Value>) -> Result<SmallVec<[Vector<'a>; 4]>> {
        let Some(value) = value else { return Ok(SmallVec::new()) };
        let TypeDef::Matrix { column, .. } = self.module.types[self.module[value].ty] else {
            return Ok(smallvec![self.vector(value)?]);
        };
        let (words, length) = (self.words(value)?, self.layouts.word_count(column)?);
        Ok(words
            .chunks(length)
            .take(4)
            .map(|words| Vector::new(self.code, words.iter().copied(), column.bits() == 64))
            .collect())
    }

    fn arithmetic(&mut self, value: Value) -> Result<Words> {
        let (module, op) = (self.module, self.module[value].op);
        let joined =
            |parts: &[Vector]| parts.iter().flat_map(|part| part.words().iter().copied()).collect();
        let computes = op.typing() != Typing::Other
            || op.effect() == Effect::Pure
            || matches!(op, Op::Modf | Op::Frexp);
        let numbers = |arg: Value| {
            module[arg].ty.scalar().is_some()
                || matches!(module.types[module[arg].ty], TypeDef::Matrix { .. })
        };
        ensure!(
            computes && module.args(value).next().is_some_and(numbers),
            "TGSI has no {}",
            op.name()
        );
        if let Op::Modf | Op::Frexp = op {
            let x = self.arg(value, 0)?;
            let [first, second] = math::pair(op, x, x).unwrap_or([x; 2]);
            let pointer = self.pointer(module.arg(value, 1))?;
            self.store(&pointer, second.words())?;
            return Ok(first.words().into());
        }
        let (left, right) =
            (self.columns(module.args(value).next())?, self.columns(module.args(value).nth(1))?);
        if let Some(columns) = math::matrix(op, &left, &right) {
            return Ok(joined(&columns));
        }
        if let Some(fused) = self.fused(value)? {
            return Ok(fused.words().into());
        }
        let args: SmallVec<[_; 4]> = module
            .args(value)
            .map(|arg| self.vector(self.unmasked(op, value, arg)))
            .collect::<Result<_>>()?;
        if let Some(pair) = math::pair(op, args[0], args[args.len() - 1]) {
            return Ok(joined(&pair));
        }
        Ok(math::operation(op, module[value].ty.bits() == 64, &args).words().into())
    }

    /// TGSI masks the count of a shift itself.
    fn unmasked(&self, op: Op, shift: Value, arg: Value) -> Value {
        let module = self.module;
        let shifts =
            matches!(op, Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic);
        let is_count = shifts && module.arg(shift, 0) != arg && module[arg].op == Op::BitwiseAnd;
        let masks = is_count
            && module.constant_bits(module.arg(arg, 1))
                == Some(u64::from(module[shift].ty.bits()).wrapping_sub(1));
        if masks { module.arg(arg, 0) } else { arg }
    }

    /// A sum with a product that nothing else uses, as one instruction. The product's own is
    /// removed later.
    fn fused(&self, sum: Value) -> Result<Option<Vector<'a>>> {
        let module = self.module;
        let products: &[Op] = match module[sum].op {
            Op::FAdd => &[Op::FMul, Op::VectorTimesScalar],
            Op::IAdd if module[sum].ty.bits() == 32 => &[Op::IMul],
            _ => return Ok(None),
        };
        let free = |value: Value| !module[value].flags.contains(Flags::PRECISE);
        let fuses = |&at: &usize| {
            let product = module.arg(sum, at);
            products.contains(&module[product].op)
                && self.uses[product.index()] == 1
                && free(product)
                && module[product].origin == module[sum].origin
        };
        let Some(at) = (0..2).find(fuses).filter(|_| free(sum)) else { return Ok(None) };
        let product = module.arg(sum, at);
        let (x, y, z) = (self.arg(product, 0)?, self.arg(product, 1)?, self.arg(sum, 1 - at)?);
        Ok(Some(if module[sum].op == Op::FAdd {
            x.mad(y, z)
        } else {
            x.run(Opcode::UMAD, &[y, z])
        }))
    }

    /// What GLSL's ARB extensions compile to: the older subgroup instructions, and the clock.
    fn opaque(&mut self, value: Value) -> Result<Words> {
        let opcode = self.module.literal(value, 0);
        let op = match spirv::Op::from_u32(opcode) {
            Some(spirv::Op::SubgroupAnyKHR) => Op::GroupNonUniformAny,
            Some(spirv::Op::SubgroupAllKHR) => Op::GroupNonUniformAll,
            Some(spirv::Op::SubgroupAllEqualKHR) => Op::GroupNonUniformAllEqual,
            Some(spirv::Op::SubgroupBallotKHR) => Op::GroupNonUniformBallot,
            Some(spirv::Op::SubgroupFirstInvocationKHR) => Op::GroupNonUniformBroadcastFirst,
            Some(spirv::Op::SubgroupReadInvocationKHR) => Op::GroupNonUniformBroadcast,
            Some(spirv::Op::ReadClockKHR) => {
                return Ok(self.code.compute(self.code.head(Opcode::CLOCK), 0b11, &[]));
            }
            Some(other) => bail!("TGSI has no {other:?}"),
            None => bail!("TGSI has no SPIR-V opcode {opcode}"),
        };
        self.subgroup(op, value)
    }

    /// Operand 0 is the scope, or the opcode of an older instruction.
    fn subgroup(&mut self, op: Op, value: Value) -> Result<Words> {
        use Op::*;
        // Those with a group operation, which TGSI has none of, have a literal there.
        let missing = || error!("TGSI has no {}", op.name());
        let x = if op == GroupNonUniformElect {
            self.system_value(Semantic::SubgroupInvocation, 1)
        } else {
            let operand = self.module.operands(value).get(1).and_then(|operand| operand.value());
            self.vector(operand.ok_or_else(missing)?)?
        };
        let read = |opcode, lane: &[Vector<'a>]| {
            let parts = x
                .words()
                .chunks(4)
                .map(|words| Vector::new(self.code, words.iter().copied(), false));
            x.like(parts.map(|part| part.reduce(opcode, part.count(), lane)))
        };
        let result = match op {
            GroupNonUniformAny => x.reduce(Opcode::VOTE_ANY, 1, &[]),
            GroupNonUniformAll => x.reduce(Opcode::VOTE_ALL, 1, &[]),
            GroupNonUniformAllEqual => {
                match self.module.args(value).last().map(|arg| self.module[arg].ty) {
                    Some(Type::BOOL) => x.reduce(Opcode::VOTE_EQ, 1, &[]),
                    ty => {
                        let equal = if ty.is_some_and(Type::is_float) { FOrdEqual } else { IEqual };
                        x.with(equal, read(Opcode::READ_FIRST, &[])).fold(BitwiseAnd).reduce(
                            Opcode::VOTE_ALL,
                            1,
                            &[],
                        )
                    }
                }
            }
            GroupNonUniformBallot => {
                x.like([x.reduce(Opcode::BALLOT, 2, &[]), x.word(0), x.word(0)])
            }
            GroupNonUniformElect => x.with(IEqual, read(Opcode::READ_FIRST, &[])),
            GroupNonUniformBroadcastFirst => read(Opcode::READ_FIRST, &[]),
            GroupNonUniformBroadcast | GroupNonUniformShuffle => {
                read(Opcode::READ_INVOC, &[self.arg(value, 2)?])
            }
            _ => return Err(missing()),
        };
        Ok(result.words().into())
    }

    fn effect(&mut self, value: Value) -> Result<()> {
        let number = |bits| self.scalar(Word::number(bits)).source(Kind::Int);
        let constant = |at| {
            self.arg(value, at)?.constant().ok_or_else(|| error!("an operand must be a constant"))
        };
        match self.module[value].op {
            Op::DemoteToHelperInvocation => self.code.emit(Opcode::DEMOTE, &[]),
            Op::EmitVertex => self.code.emit(Opcode::EMIT, &[number(0)]),
            Op::EndPrimitive => self.code.emit(Opcode::ENDPRIM, &[number(0)]),
            Op::EmitStreamVertex => self.code.emit(Opcode::EMIT, &[number(constant(0)?)]),
            Op::EndStreamPrimitive => self.code.emit(Opcode::ENDPRIM, &[number(constant(0)?)]),
            op @ (Op::MemoryBarrier | Op::ControlBarrier) => {
                let waits = op == Op::ControlBarrier;
                ensure!(
                    !waits || constant(0)? == Scope::Workgroup as u32,
                    "TGSI has no barrier but that of a workgroup"
                );
                let mut fence = fence(constant(usize::from(waits) + 1)?);
                // BARRIER orders shared memory by itself.
                fence.set(Fence::SHARED, fence.contains(Fence::SHARED) && !waits);
                if !fence.is_empty() {
                    fence.set(Fence::GROUP, constant(waits.into())? == Scope::Workgroup as u32);
                    self.code.emit(Opcode::MEMBAR, &[number(fence.bits())]);
                }
                if waits {
                    self.code.emit(Opcode::BARRIER, &[]);
                }
            }
            op => bail!("TGSI has no {}", op.name()),
        }
        Ok(())
    }
}

fn fence(semantics: u32) -> Fence {
    let kinds = [
        (MemorySemantics::UNIFORM_MEMORY, Fence::BUFFERS),
        (MemorySemantics::ATOMIC_COUNTER_MEMORY, Fence::COUNTERS),
        (MemorySemantics::IMAGE_MEMORY, Fence::IMAGES),
        (MemorySemantics::WORKGROUP_MEMORY, Fence::SHARED),
    ];
    kinds.into_iter().filter(|kind| semantics & kind.0.bits() != 0).map(|kind| kind.1).collect()
}
