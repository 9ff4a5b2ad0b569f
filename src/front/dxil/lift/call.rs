//! Calls: of the shader's own functions, and of `dx.op` operations, which are sorted out here.

use rspirv::spirv::{ExecutionModel, Scope, StorageClass};
use smallvec::SmallVec;

use super::super::llvm::{TypeDef, ValueId};
use super::super::opcode::Opcode;
use super::{Lifted, Lifter};
use crate::error::{Result, bail, ensure};
use crate::front::common::arithmetic::is_nonzero;
use crate::front::common::memory::{Barrier, barrier};
use crate::ir::{Builder, Op, Operand, Type};

impl<'a> Lifter<'a, '_> {
    #[inline]
    pub(super) fn call(&mut self, callee: u32, arguments: &'a [ValueId]) -> Result<Lifted> {
        let (source, function) = (self.source, &self.source.functions[callee as usize]);
        let name = || source.bytes(function.name);
        if !function.is_operation {
            let hints = [b"llvm.lifetime.".as_slice(), b"llvm.dbg.", b"llvm.donothing", b"dx.noop"];
            let is_hint = hints.iter().any(|hint| name().starts_with(hint));
            return if is_hint {
                Ok(Lifted::Nothing)
            } else {
                self.call_function(callee, arguments)
            };
        }
        let Some(code) = arguments.first().and_then(|&code| source.number(code)) else {
            bail!("the opcode of {} is not a constant", name().escape_ascii())
        };
        let Some(opcode) = Opcode::decode(code) else {
            bail!("unknown operation {code}, called as {}", name().escape_ascii())
        };
        self.arguments = &arguments[1..];
        self.dx_operation(opcode)
    }

    /// SPIR-V passes only whole variables, and HLSL copies an `inout` argument in and out anyway.
    #[inline(never)]
    fn call_function(&mut self, callee: u32, arguments: &[ValueId]) -> Result<Lifted> {
        let (source, function) = (self.source, self.callee(callee)?);
        let parameters = source.types.list(source.functions[callee as usize].parameters);
        ensure!(!self.stage.roots.contains(&function), "it calls an entry point");
        let mut operands = SmallVec::<[Operand; 8]>::from_slice(&[function.into()]);
        let mut copies = SmallVec::<[_; 4]>::new();
        for (&argument, &parameter) in arguments.iter().zip(parameters) {
            let TypeDef::Pointer { pointee, .. } = source.types[parameter] else {
                let ty = self.ty(parameter)?;
                operands.push(self.typed(argument, ty)?.into());
                continue;
            };
            let (pointer, ty) = (self.pointer(argument)?.value, self.variable_type(pointee)?);
            let (copy, value) =
                (self.b.variable(StorageClass::Function, ty, None), self.b.load(pointer));
            self.write(copy, value)?;
            operands.push(copy.into());
            copies.push((pointer, copy));
        }
        let result = self.b[function].result;
        let call = self.b.inst(Op::FunctionCall, result, &operands);
        for (pointer, copy) in copies {
            if self.is_writable(pointer) {
                let value = self.b.load(copy);
                self.write(pointer, value)?;
            }
        }
        Ok(call.into())
    }

    #[inline(never)]
    fn dx_operation(&mut self, opcode: Opcode) -> Result<Lifted> {
        use Opcode::*;
        let among = |first, last| (first..=last).contains(&opcode);
        match opcode {
            CBufferLoadLegacy => self.constant_row(),
            CBufferLoad => self.constant_scalar().map(Into::into),
            LoadInput | LoadOutputControlPoint | LoadPatchConstant | AttributeAtVertex => {
                self.load_element(opcode)
            }
            StoreOutput | StorePatchConstant | StoreVertexOutput | StorePrimitiveOutput => {
                self.store_element(opcode)
            }
            CreateHandle => self.create_handle(),
            CreateHandleForLib => self.create_handle_for_library(),
            CreateHandleFromBinding => self.create_handle_from_binding(),
            CreateHandleFromHeap => self.create_handle_from_heap(),
            AnnotateHandle => self.annotate_handle(),
            _ if among(FAbs, Dot4) || among(DerivCoarseX, DerivFineY) => self.arithmetic(opcode),
            _ if among(BitcastI16toF16, LegacyDoubleToUInt32) => self.conversion(opcode),
            MakeDouble | SplitDouble | Unpack4x8 | Pack4x8 => self.conversion(opcode),
            Dot2AddHalf | Dot4AddI8Packed | Dot4AddU8Packed => self.packed_dot(opcode),
            Sample | SampleBias | SampleLevel | SampleGrad | SampleCmp | SampleCmpLevelZero
            | SampleCmpLevel | SampleCmpGrad | SampleCmpBias => self.sample(opcode),
            TextureGather | TextureGatherCmp | TextureGatherRaw => self.gather(opcode),
            TextureLoad => self.texture_load(),
            TextureStore | TextureStoreSample => self.texture_store(opcode),
            CalculateLOD => self.level_of_detail(),
            GetDimensions => self.dimensions(),
            Texture2DMSGetSamplePosition | RenderTargetGetSamplePosition => {
                self.sample_position(opcode)
            }
            RenderTargetGetSampleCount => Ok(self.io.rasterizer_samples(&mut self.b).into()),
            CheckAccessFullyMapped => {
                let status = self.word(0)?;
                Ok(is_nonzero(&mut self.b, status).into())
            }
            BufferLoad | RawBufferLoad => self.buffer_load(),
            BufferStore | RawBufferStore => self.buffer_store(),
            BufferUpdateCounter => self.update_counter(),
            AtomicBinOp | AtomicCompareExchange => self.resource_atomic(opcode),
            Barrier | BarrierByMemoryType | BarrierByMemoryHandle => self.barrier(opcode),
            Discard => self.discard(),
            EvalSnapped | EvalSampleIndex | EvalCentroid => self.evaluate(opcode),
            EmitStream | CutStream | EmitThenCutStream => self.stream(opcode),
            _ if let Some(system) = super::io::system_value(opcode) => self.system_value(system),
            _ if among(WaveIsFirstLane, WavePrefixOp) => self.wave(opcode),
            WaveAllBitCount
            | WavePrefixBitCount
            | WaveMatch
            | WaveMultiPrefixOp
            | WaveMultiPrefixBitCount => self.wave(opcode),
            QuadReadLaneAt | QuadOp | QuadVote => self.quad(opcode).map(Into::into),
            IsHelperLane => Ok(self.is_helper().unwrap_or_else(|| self.b.bool(false)).into()),
            SetMeshOutputCounts | EmitIndices | GetMeshPayload | DispatchMesh => self.mesh(opcode),
            _ if among(WriteSamplerFeedback, WriteSamplerFeedbackGrad) => self.feedback(opcode),
            _ if among(InstanceID, RayTCurrent) => self.ray_value(opcode).map(Into::into),
            PrimitiveIndex | GeometryIndex => self.ray_value(opcode).map(Into::into),
            _ if among(IgnoreHit, CallShader) => self.ray_action(opcode),
            AllocateRayQuery => self.allocate_query().map(Into::into),
            _ if opcode.takes_query() => self.ray_query(opcode),
            _ if among(AllocateNodeOutputRecords, GetRemainingRecursionLevels) => {
                bail!("it belongs to work graphs, which Vulkan does not have")
            }
            CycleCounterLegacy => bail!("Vulkan has no cycle counter without an extension"),
            _ if opcode < LoadInput => bail!("it is internal to compilers, and not valid DXIL"),
            _ => bail!("it belongs to a shader model after 6.8"),
        }
    }

    fn barrier(&mut self, opcode: Opcode) -> Result<Lifted> {
        let has = |flags: u32, bits: u32| flags & bits != 0;
        let (waits, shared, device, group) = if opcode == Opcode::Barrier {
            let mode = self.literal(0)?;
            (has(mode, 1), has(mode, 8), has(mode, 2), has(mode, 4))
        } else {
            // A handle can only be a UAV's. Memory is ordered only if a scope is named.
            let memory = if opcode == Opcode::BarrierByMemoryType { self.literal(0)? } else { 1 };
            let (semantics, uavs) = (self.literal(1)?, has(memory, 1));
            let shared = has(memory, 2) && has(semantics, 2 | 4);
            (has(semantics, 1), shared, uavs && has(semantics, 4), uavs && has(semantics, 2))
        };
        let in_group = self.has_group();
        ensure!(in_group || !waits, "this stage has no thread group to wait for");
        let narrowest = if in_group && !device { Scope::Workgroup } else { Scope::Device };
        let resources = (device || group).then_some(narrowest);
        barrier(&mut self.b, Barrier { waits, shared: shared && in_group, resources });
        Ok(Lifted::Nothing)
    }

    /// A discarded pixel goes on as a helper, so that its neighbours keep their derivatives.
    fn discard(&mut self) -> Result<Lifted> {
        self.expect_stage(&[ExecutionModel::Fragment])?;
        let condition = self.truth(0)?;
        let demote = |b: &mut Builder| {
            b.op(Op::DemoteToHelperInvocation, Type::VOID, []);
        };
        match self.b.constant_bits(condition) {
            Some(0) => {}
            Some(_) => demote(&mut self.b),
            None => self.b.when(condition, demote),
        }
        Ok(Lifted::Nothing)
    }
}
