//! Chooses the steps for each instruction; composites, images and wave operations are here too.

use rspirv::spirv::{self, GroupOperation, ImageOperands, Scope};
use smallvec::SmallVec;

use super::compile::Compiler;
use super::step::{Action, Control, ImageStep, Span, Subgroup, SubgroupOp, Typed, ZERO};
use crate::error::{Result, bail, ensure, error};
use crate::exec::{Cause, Cell};
use crate::ir::{ImageArgs, ImageForm, Module, Op, Scalar, Typing, Value};

fn opaque_opcode(module: &Module, value: Value) -> Option<spirv::Op> {
    let is_opaque = matches!(module[value].op, Op::Opaque | Op::OpaqueTerminator);
    spirv::Op::from_u32(module.operands(value).first().filter(|_| is_opaque)?.literal()?)
}

/// The name of an instruction's operation, also if the opcode table lacks it.
pub fn name(module: &Module, value: Value) -> String {
    opaque_opcode(module, value).map_or(module[value].op.name().into(), |op| format!("{op:?}"))
}

const ABSENT: Typed = Typed { span: Span { start: ZERO, len: 0 }, scalar: Scalar::U32 };

impl Compiler<'_> {
    pub fn instruction(&mut self) -> Result<()> {
        use Op::*;
        let (op, out) = (self.module[self.value].op, self.span(self.value)?);
        let between = |first, last| (first..=last).contains(&op);
        match op {
            Phi
            | MemoryBarrier
            | BeginInvocationInterlockEXT
            | EndInvocationInterlockEXT
            | Undef => Ok(()),
            _ if between(DPdx, FwidthCoarse) => self.derivative(op, out),
            _ if op.typing() != Typing::Other => self.componentwise(op, out),
            Load | InterpolateAtCentroid | InterpolateAtSample => self.load(0, out),
            InterpolateAtOffset => self.interpolate_at_offset(out),
            Store => {
                let stored = self.arg(1)?;
                self.program.spans[self.value.index()] = Some(stored);
                self.store(0, stored)
            }
            CopyMemory => self.copy_memory(),
            Handle => self.handle(out),
            BufferElement | BufferSize | BufferCounter => self.buffer_part(op, out),
            AccessChain | InBoundsAccessChain | PtrAccessChain => self.access_chain(op, out),
            ArrayLength => self.array_length(out),
            _ if op.is_atomic() => self.atomic(op, out),
            FunctionCall => self.call(out),
            Bitcast | ConvertPtrToU | ConvertUToPtr | PackDouble2x32 | UnpackDouble2x32 => {
                self.bitcast(op, out)
            }
            Select => self.select(out),
            CopyObject | CopyLogical | CompositeConstruct | SampledImage | Image => {
                self.construct(op, out)
            }
            CompositeExtract | CompositeInsert | VectorShuffle => self.rearrange(op, out),
            ImageSparseTexelsResident => self.emit_one(Action::Fill(Cell::defined(1)), out),
            _ if between(ImageTexelPointer, ImageQueryLod) => self.image(op, out),
            _ if between(GroupNonUniformElect, GroupNonUniformQuadAnyKHR) => {
                self.subgroup(SubgroupOp::Listed(op), out)
            }
            IsHelperInvocationEXT => self.emit_one(Action::IsHelper, out),
            ControlBarrier | DemoteToHelperInvocation | SetMeshOutputsEXT => self.effect(op),
            EmitVertex | EmitStreamVertex | EndPrimitive | EndStreamPrimitive => self.effect(op),
            ExtInst => self.extended(),
            Opaque => self.opaque(out),
            _ if between(TraceRayKHR, RayQueryGetIntersectionWorldToObjectKHR) => {
                bail!("the interpreter traces no rays")
            }
            _ => self.formula(op, out),
        }
    }

    fn effect(&mut self, op: Op) -> Result<()> {
        let mut first_constant = || match self.optional(0) {
            Some(operand) => self.layout.constant(operand).map(|bits| bits as u32),
            None => Ok(0),
        };
        let action = match op {
            Op::ControlBarrier if first_constant()? == Scope::Subgroup as u32 => return Ok(()),
            Op::ControlBarrier => {
                self.program.has_barrier = true;
                Action::Control(Control::Barrier)
            }
            Op::DemoteToHelperInvocation => Action::Demote,
            Op::SetMeshOutputsEXT => {
                Action::Counts([self.single_arg(0)?, self.single_arg(1)?, ZERO])
            }
            Op::EmitVertex | Op::EmitStreamVertex => Action::Emit { stream: first_constant()? },
            _ => Action::EndStrip { stream: first_constant()? },
        };
        self.emit(action, Span::default());
        Ok(())
    }

    fn extended(&mut self) -> Result<()> {
        let words = self.module.operands(self.operand(0)?).iter().filter_map(|word| word.literal());
        let bytes: Vec<_> =
            words.flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0).collect();
        let set = String::from_utf8_lossy(&bytes);
        let inert = set.starts_with("NonSemantic.") || set.contains("DebugInfo");
        ensure!(inert, "the interpreter lacks the instruction set {set}");
        Ok(())
    }

    fn opaque(&mut self, out: Span) -> Result<()> {
        use SubgroupOp::Listed;
        use spirv::Op::*;
        match opaque_opcode(self.module, self.value) {
            Some(Nop | Line | NoLine | AssumeTrueKHR | ExtInstWithForwardRefsKHR) => Ok(()),
            Some(ExpectKHR) => self.arg(1).and_then(|from| self.copy(from, out)),
            Some(ReadClockKHR) => {
                self.emit(Action::Fill(Cell::undefined(Cause::Operation, self.value)), out);
                Ok(())
            }
            Some(SubgroupAllKHR) => self.subgroup(Listed(Op::GroupNonUniformAll), out),
            Some(SubgroupAnyKHR) => self.subgroup(Listed(Op::GroupNonUniformAny), out),
            Some(SubgroupAllEqualKHR) => self.subgroup(Listed(Op::GroupNonUniformAllEqual), out),
            Some(SubgroupBallotKHR) => self.subgroup(Listed(Op::GroupNonUniformBallot), out),
            Some(SubgroupFirstInvocationKHR) => {
                self.subgroup(Listed(Op::GroupNonUniformBroadcastFirst), out)
            }
            Some(SubgroupReadInvocationKHR) => {
                self.subgroup(Listed(Op::GroupNonUniformBroadcast), out)
            }
            Some(GroupNonUniformPartitionEXT) => self.subgroup(SubgroupOp::Partition, out),
            Some(GroupNonUniformRotateKHR) => {
                let cluster =
                    self.optional(4).map(|size| self.layout.constant(size)).transpose()?;
                self.subgroup(SubgroupOp::Rotate { cluster }, out)
            }
            _ => bail!("the interpreter lacks it"),
        }
    }

    fn bitcast(&mut self, op: Op, out: Span) -> Result<()> {
        let (from, from_bits) = (self.arg(0)?, self.arg_scalar(0)?.bits());
        let to_bits = self.result_scalar()?.bits();
        if from_bits == to_bits {
            return self.copy(from, out);
        }
        let converts = matches!(op, Op::ConvertPtrToU | Op::ConvertUToPtr);
        ensure!(converts || from.len * from_bits == out.len * to_bits, "the sizes differ");
        self.emit(Action::Repack { from, from_bits, to_bits }, out);
        Ok(())
    }

    fn select(&mut self, out: Span) -> Result<()> {
        let conditions = self.arg(0)?;
        let (then, otherwise) = (self.sized_arg(1, out.len)?, self.sized_arg(2, out.len)?);
        for (index, slot) in (0..).zip(out.slots()) {
            let [condition, then, otherwise] =
                [conditions, then, otherwise].map(|span| span.at(index));
            self.emit(Action::Select { condition, then, otherwise }, Span::one(slot));
        }
        Ok(())
    }

    fn construct(&mut self, op: Op, out: Span) -> Result<()> {
        let module = self.module;
        let parts: SmallVec<[Span; 4]> =
            module.args(self.value).map(|part| self.span(part)).collect::<Result<_>>()?;
        if op == Op::CopyObject
            && let Some(&matrix) = self.matrices.get(&self.operand(0)?)
        {
            self.matrices.insert(self.value, matrix);
        }
        // A handle may be that of a combined image and sampler, of which one half is wanted.
        match (op, &parts[..]) {
            (Op::Image, [both]) => self.gather([both.at(0)], out),
            (Op::SampledImage, [image, sampler]) => self.gather([image.at(0), sampler.at(1)], out),
            _ => self.gather(parts.iter().flat_map(|part| part.slots()), out),
        }
    }

    fn rearrange(&mut self, op: Op, out: Span) -> Result<()> {
        let literals: SmallVec<[u32; 4]> = self.literals().collect();
        if op == Op::VectorShuffle {
            let both = self.arg(0)?.slots().chain(self.arg(1)?.slots());
            let chosen =
                self.map(literals, |this, index| match both.clone().nth(index as usize) {
                    Some(slot) => Ok(slot),
                    None => this.undefined(Cause::Unwritten),
                })?;
            return self.gather(chosen, out);
        }
        let composite = usize::from(op == Op::CompositeInsert);
        let whole = self.arg(composite)?;
        let (ty, first) = self.layout.part(self.arg_type(composite)?, literals.into_iter())?;
        let len = self.layout.cells(ty)?;
        ensure!(first + len <= whole.len, "it needs a composite");
        if op == Op::CompositeExtract {
            return self.copy(Span { start: whole.start + first, len }, out);
        }
        let part = self.sized_arg(0, len)?;
        let (before, after) =
            (whole.slots().take(first as usize), whole.slots().skip((first + len) as usize));
        self.gather(before.chain(part.slots()).chain(after), out)
    }

    fn typed(&mut self, value: Option<Value>) -> Result<Typed> {
        let Some(value) = value else { return Ok(ABSENT) };
        let scalar = self.layout.scalar(self.layout.innermost(self.module[value].ty))?;
        let span = self.span(value)?;
        ensure!(span.len <= 8, "an operand is too large");
        Ok(Typed { span, scalar })
    }

    fn image(&mut self, op: Op, out: Span) -> Result<()> {
        use ImageOperands as Mask;
        let (module, form) = (self.module, ImageForm::of(op));
        let (mut handles, mut handle_type) = (self.arg(0)?, self.arg_type(0)?);
        if let Some((_, pointee)) = module.types.as_pointer(handle_type) {
            (handles, handle_type) = (self.allocate(1)?, pointee);
            self.load(0, handles)?;
        }
        let ty = module.types.as_image(handle_type).ok_or_else(|| error!("it needs an image"))?;
        let result = match (op, module[self.value].ty) {
            (Op::ImageWrite, _) => ty.texel,
            (_, both) if form.is_some_and(|form| form.sparse) => self.layout.member(both, 1)?.ty,
            (_, result) => result,
        };
        ensure!(out.len <= 5, "its result is too large");
        let args = ImageArgs::of(module, self.value);
        let masked = |mask, index: usize| args.get(mask).get(index).copied();
        let (second, third) = (self.optional(1), self.optional(2));
        let offsets = [Mask::CONST_OFFSET, Mask::OFFSET, Mask::CONST_OFFSETS, Mask::OFFSETS];
        let (coordinate, lod, sample) = match op {
            Op::ImageQuerySizeLod => (None, second, None),
            Op::ImageTexelPointer => (second, None, third),
            _ => (second, masked(Mask::LOD, 0), masked(Mask::SAMPLE, 0)),
        };
        let step = ImageStep {
            op,
            form,
            ty,
            result: self.layout.scalar(result)?,
            handles,
            coordinate: self.typed(coordinate)?,
            third: self.typed(third.filter(|_| form.is_some()))?,
            bias: self.typed(masked(Mask::BIAS, 0))?,
            lod: self.typed(lod)?,
            gradients: [self.typed(masked(Mask::GRAD, 0))?, self.typed(masked(Mask::GRAD, 1))?],
            offset: self.typed(offsets.into_iter().find_map(|mask| masked(mask, 0)))?,
            sample: self.typed(sample)?,
            min_lod: self.typed(masked(Mask::MIN_LOD, 0))?,
        };
        self.emit(Action::Image(Box::new(step)), out);
        Ok(())
    }

    fn subgroup(&mut self, op: SubgroupOp, out: Span) -> Result<()> {
        use Op::{GroupNonUniformQuadAllKHR, GroupNonUniformQuadAnyKHR};
        // The literal of an opaque instruction is its opcode.
        let own = self.module[self.value].op;
        let has_scope = match own {
            Op::Opaque => matches!(op, SubgroupOp::Rotate { .. }),
            _ => !matches!(own, GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR),
        };
        let number = self.literals().next().filter(|_| own != Op::Opaque);
        let operation = GroupOperation::from_u32(number.unwrap_or(0))
            .ok_or_else(|| error!("its group operation is not known"))?;
        let module = self.module;
        let mut args = module.args(self.value).skip(has_scope.into());
        let Typed { span: value, scalar } = self.typed(args.next())?;
        let extra = self.typed(args.next())?.span;
        ensure!(value.len <= 4 && out.len <= 4, "it needs a scalar or a vector");
        self.emit(
            Action::Subgroup(Box::new(Subgroup { op, operation, scalar, value, extra })),
            out,
        );
        Ok(())
    }
}
