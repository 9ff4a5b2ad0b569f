//! The operations that DXIL calls as `dx.op` functions, with the names that DXC lists them by.

use super::llvm::{Instruction, Kind, Module};

macro_rules! opcodes {
    ($($code:literal $name:ident $parameters:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[expect(non_camel_case_types, reason = "the names are the specification's")]
        pub enum Opcode { $($name = $code,)* }

        impl Opcode {
            #[inline]
            pub fn decode(code: u64) -> Option<Self> {
                const BOUND: usize = *[$($code,)*].last().unwrap() + 1;
                static NUMBERED: [Option<Opcode>; BOUND] = {
                    let mut table = [None; BOUND];
                    $(table[$code] = Some(Opcode::$name);)*
                    table
                };
                *NUMBERED.get(usize::try_from(code).ok()?)?
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name),)* }
            }

            /// The names of the arguments after the opcode; empty past shader model 6.8.
            pub fn parameters(self) -> &'static str {
                match self { $(Self::$name => $parameters,)* }
            }
        }
    };
}

impl Opcode {
    /// Whether its first argument is a ray query.
    pub fn takes_query(self) -> bool {
        let last = Self::RayQuery_CommittedInstanceContributionToHitGroupIndex;
        (Self::RayQuery_TraceRayInline..=last).contains(&self) && self != Self::GeometryIndex
    }

    /// The operation that an instruction calls, if it calls a known one.
    #[inline]
    pub fn of(module: &Module, instruction: &Instruction) -> Option<Self> {
        let (Kind::Call, &[callee, code, ..]) =
            (instruction.kind, module.operands(instruction.operands))
        else {
            return None;
        };
        Self::decode(
            module.number(code).filter(|_| module.functions[callee as usize].is_operation)?,
        )
    }
}

opcodes! {
    0 TempRegLoad "index" 1 TempRegStore "index,value" 2 MinPrecXRegLoad "regIndex,index,component"
    3 MinPrecXRegStore "regIndex,index,component,value"
    4 LoadInput "inputSigId,rowIndex,colIndex,gsVertexAxis"
    5 StoreOutput "outputSigId,rowIndex,colIndex,value" 6 FAbs "value" 7 Saturate "value"
    8 IsNaN "value" 9 IsInf "value" 10 IsFinite "value" 11 IsNormal "value" 12 Cos "value"
    13 Sin "value" 14 Tan "value" 15 Acos "value" 16 Asin "value" 17 Atan "value" 18 Hcos "value"
    19 Hsin "value" 20 Htan "value" 21 Exp "value" 22 Frc "value" 23 Log "value" 24 Sqrt "value"
    25 Rsqrt "value" 26 Round_ne "value" 27 Round_ni "value" 28 Round_pi "value" 29 Round_z "value"
    30 Bfrev "value" 31 Countbits "value" 32 FirstbitLo "value" 33 FirstbitHi "value"
    34 FirstbitSHi "value" 35 FMax "a,b" 36 FMin "a,b" 37 IMax "a,b" 38 IMin "a,b" 39 UMax "a,b"
    40 UMin "a,b" 41 IMul "a,b" 42 UMul "a,b" 43 UDiv "a,b" 44 UAddc "a,b" 45 USubb "a,b"
    46 FMad "a,b,c" 47 Fma "a,b,c" 48 IMad "a,b,c" 49 UMad "a,b,c" 50 Msad "a,b,c" 51 Ibfe "a,b,c"
    52 Ubfe "a,b,c" 53 Bfi "width,offset,value,replacedValue" 54 Dot2 "ax,ay,bx,by"
    55 Dot3 "ax,ay,az,bx,by,bz" 56 Dot4 "ax,ay,az,aw,bx,by,bz,bw"
    57 CreateHandle "resourceClass,rangeId,index,nonUniformIndex"
    58 CBufferLoad "handle,byteOffset,alignment" 59 CBufferLoadLegacy "handle,regIndex"
    60 Sample "srv,sampler,coord0,coord1,coord2,coord3,offset0,offset1,offset2,clamp"
    61 SampleBias "srv,sampler,coord0,coord1,coord2,coord3,offset0,offset1,offset2,bias,clamp"
    62 SampleLevel "srv,sampler,coord0,coord1,coord2,coord3,offset0,offset1,offset2,LOD"
    63 SampleGrad "srv,sampler,coord0,coord1,coord2,coord3,offset0,offset1,offset2,ddx0,ddx1,ddx2,ddy0,ddy1,ddy2,clamp"
    64 SampleCmp "srv,sampler,coord0,coord1,coord2,coord3,offset0,offset1,offset2,compareValue,clamp"
    65 SampleCmpLevelZero "srv,sampler,coord0,coord1,coord2,coord3,offset0,offset1,offset2,compareValue"
    66 TextureLoad "srv,mipLevelOrSampleCount,coord0,coord1,coord2,offset0,offset1,offset2"
    67 TextureStore "srv,coord0,coord1,coord2,value0,value1,value2,value3,mask"
    68 BufferLoad "srv,index,wot"
    69 BufferStore "uav,coord0,coord1,value0,value1,value2,value3,mask"
    70 BufferUpdateCounter "uav,inc" 71 CheckAccessFullyMapped "status"
    72 GetDimensions "handle,mipLevel"
    73 TextureGather "srv,sampler,coord0,coord1,coord2,coord3,offset0,offset1,channel"
    74 TextureGatherCmp "srv,sampler,coord0,coord1,coord2,coord3,offset0,offset1,channel,compareValue"
    75 Texture2DMSGetSamplePosition "srv,index" 76 RenderTargetGetSamplePosition "index"
    77 RenderTargetGetSampleCount ""
    78 AtomicBinOp "handle,atomicOp,offset0,offset1,offset2,newValue"
    79 AtomicCompareExchange "handle,offset0,offset1,offset2,compareValue,newValue"
    80 Barrier "barrierMode" 81 CalculateLOD "handle,sampler,coord0,coord1,coord2,clamped"
    82 Discard "condition" 83 DerivCoarseX "value" 84 DerivCoarseY "value" 85 DerivFineX "value"
    86 DerivFineY "value" 87 EvalSnapped "inputSigId,inputRowIndex,inputColIndex,offsetX,offsetY"
    88 EvalSampleIndex "inputSigId,inputRowIndex,inputColIndex,sampleIndex"
    89 EvalCentroid "inputSigId,inputRowIndex,inputColIndex" 90 SampleIndex "" 91 Coverage ""
    92 InnerCoverage "" 93 ThreadId "component" 94 GroupId "component"
    95 ThreadIdInGroup "component" 96 FlattenedThreadIdInGroup "" 97 EmitStream "streamId"
    98 CutStream "streamId" 99 EmitThenCutStream "streamId" 100 GSInstanceID ""
    101 MakeDouble "lo,hi" 102 SplitDouble "value"
    103 LoadOutputControlPoint "inputSigId,row,col,index" 104 LoadPatchConstant "inputSigId,row,col"
    105 DomainLocation "component" 106 StorePatchConstant "outputSigID,row,col,value"
    107 OutputControlPointID "" 108 PrimitiveID "" 109 CycleCounterLegacy "" 110 WaveIsFirstLane ""
    111 WaveGetLaneIndex "" 112 WaveGetLaneCount "" 113 WaveAnyTrue "cond" 114 WaveAllTrue "cond"
    115 WaveActiveAllEqual "value" 116 WaveActiveBallot "cond" 117 WaveReadLaneAt "value,lane"
    118 WaveReadLaneFirst "value" 119 WaveActiveOp "value,op,sop" 120 WaveActiveBit "value,op"
    121 WavePrefixOp "value,op,sop" 122 QuadReadLaneAt "value,quadLane" 123 QuadOp "value,op"
    124 BitcastI16toF16 "value" 125 BitcastF16toI16 "value" 126 BitcastI32toF32 "value"
    127 BitcastF32toI32 "value" 128 BitcastI64toF64 "value" 129 BitcastF64toI64 "value"
    130 LegacyF32ToF16 "value" 131 LegacyF16ToF32 "value" 132 LegacyDoubleToFloat "value"
    133 LegacyDoubleToSInt32 "value" 134 LegacyDoubleToUInt32 "value" 135 WaveAllBitCount "value"
    136 WavePrefixBitCount "value"
    137 AttributeAtVertex "inputSigId,inputRowIndex,inputColIndex,VertexID" 138 ViewID ""
    139 RawBufferLoad "srv,index,elementOffset,mask,alignment"
    140 RawBufferStore "uav,index,elementOffset,value0,value1,value2,value3,mask,alignment"
    141 InstanceID "" 142 InstanceIndex "" 143 HitKind "" 144 RayFlags ""
    145 DispatchRaysIndex "col" 146 DispatchRaysDimensions "col" 147 WorldRayOrigin "col"
    148 WorldRayDirection "col" 149 ObjectRayOrigin "col" 150 ObjectRayDirection "col"
    151 ObjectToWorld "row,col" 152 WorldToObject "row,col" 153 RayTMin "" 154 RayTCurrent ""
    155 IgnoreHit "" 156 AcceptHitAndEndSearch ""
    157 TraceRay "AccelerationStructure,RayFlags,InstanceInclusionMask,RayContributionToHitGroupIndex,MultiplierForGeometryContributionToShaderIndex,MissShaderIndex,Origin_X,Origin_Y,Origin_Z,TMin,Direction_X,Direction_Y,Direction_Z,TMax,payload"
    158 ReportHit "THit,HitKind,Attributes" 159 CallShader "ShaderIndex,Parameter"
    160 CreateHandleForLib "Resource" 161 PrimitiveIndex "" 162 Dot2AddHalf "acc,ax,ay,bx,by"
    163 Dot4AddI8Packed "acc,a,b" 164 Dot4AddU8Packed "acc,a,b" 165 WaveMatch "value"
    166 WaveMultiPrefixOp "value,mask0,mask1,mask2,mask3,op,sop"
    167 WaveMultiPrefixBitCount "value,mask0,mask1,mask2,mask3"
    168 SetMeshOutputCounts "numVertices,numPrimitives"
    169 EmitIndices "PrimitiveIndex,VertexIndex0,VertexIndex1,VertexIndex2" 170 GetMeshPayload ""
    171 StoreVertexOutput "outputSigId,rowIndex,colIndex,value,vertexIndex"
    172 StorePrimitiveOutput "outputSigId,rowIndex,colIndex,value,primitiveIndex"
    173 DispatchMesh "threadGroupCountX,threadGroupCountY,threadGroupCountZ,payload"
    174 WriteSamplerFeedback "feedbackTex,sampledTex,sampler,c0,c1,c2,c3,clamp"
    175 WriteSamplerFeedbackBias "feedbackTex,sampledTex,sampler,c0,c1,c2,c3,bias,clamp"
    176 WriteSamplerFeedbackLevel "feedbackTex,sampledTex,sampler,c0,c1,c2,c3,lod"
    177 WriteSamplerFeedbackGrad "feedbackTex,sampledTex,sampler,c0,c1,c2,c3,ddx0,ddx1,ddx2,ddy0,ddy1,ddy2,clamp"
    178 AllocateRayQuery "constRayFlags"
    179 RayQuery_TraceRayInline "rayQueryHandle,accelerationStructure,rayFlags,instanceInclusionMask,origin_X,origin_Y,origin_Z,tMin,direction_X,direction_Y,direction_Z,tMax"
    180 RayQuery_Proceed "rayQueryHandle" 181 RayQuery_Abort "rayQueryHandle"
    182 RayQuery_CommitNonOpaqueTriangleHit "rayQueryHandle"
    183 RayQuery_CommitProceduralPrimitiveHit "rayQueryHandle,t"
    184 RayQuery_CommittedStatus "rayQueryHandle" 185 RayQuery_CandidateType "rayQueryHandle"
    186 RayQuery_CandidateObjectToWorld3x4 "rayQueryHandle,row,col"
    187 RayQuery_CandidateWorldToObject3x4 "rayQueryHandle,row,col"
    188 RayQuery_CommittedObjectToWorld3x4 "rayQueryHandle,row,col"
    189 RayQuery_CommittedWorldToObject3x4 "rayQueryHandle,row,col"
    190 RayQuery_CandidateProceduralPrimitiveNonOpaque "rayQueryHandle"
    191 RayQuery_CandidateTriangleFrontFace "rayQueryHandle"
    192 RayQuery_CommittedTriangleFrontFace "rayQueryHandle"
    193 RayQuery_CandidateTriangleBarycentrics "rayQueryHandle,component"
    194 RayQuery_CommittedTriangleBarycentrics "rayQueryHandle,component"
    195 RayQuery_RayFlags "rayQueryHandle" 196 RayQuery_WorldRayOrigin "rayQueryHandle,component"
    197 RayQuery_WorldRayDirection "rayQueryHandle,component" 198 RayQuery_RayTMin "rayQueryHandle"
    199 RayQuery_CandidateTriangleRayT "rayQueryHandle" 200 RayQuery_CommittedRayT "rayQueryHandle"
    201 RayQuery_CandidateInstanceIndex "rayQueryHandle"
    202 RayQuery_CandidateInstanceID "rayQueryHandle"
    203 RayQuery_CandidateGeometryIndex "rayQueryHandle"
    204 RayQuery_CandidatePrimitiveIndex "rayQueryHandle"
    205 RayQuery_CandidateObjectRayOrigin "rayQueryHandle,component"
    206 RayQuery_CandidateObjectRayDirection "rayQueryHandle,component"
    207 RayQuery_CommittedInstanceIndex "rayQueryHandle"
    208 RayQuery_CommittedInstanceID "rayQueryHandle"
    209 RayQuery_CommittedGeometryIndex "rayQueryHandle"
    210 RayQuery_CommittedPrimitiveIndex "rayQueryHandle"
    211 RayQuery_CommittedObjectRayOrigin "rayQueryHandle,component"
    212 RayQuery_CommittedObjectRayDirection "rayQueryHandle,component" 213 GeometryIndex ""
    214 RayQuery_CandidateInstanceContributionToHitGroupIndex "rayQueryHandle"
    215 RayQuery_CommittedInstanceContributionToHitGroupIndex "rayQueryHandle"
    216 AnnotateHandle "res,props" 217 CreateHandleFromBinding "bind,index,nonUniformIndex"
    218 CreateHandleFromHeap "index,samplerHeap,nonUniformIndex" 219 Unpack4x8 "unpackMode,pk"
    220 Pack4x8 "packMode,x,y,z,w" 221 IsHelperLane "" 222 QuadVote "cond,op"
    223 TextureGatherRaw "srv,sampler,coord0,coord1,coord2,coord3,offset0,offset1"
    224 SampleCmpLevel "srv,sampler,coord0,coord1,coord2,coord3,offset0,offset1,offset2,compareValue,lod"
    225 TextureStoreSample "srv,coord0,coord1,coord2,value0,value1,value2,value3,mask,sampleIdx"
    238 AllocateNodeOutputRecords "output,numRecords,perThread"
    239 GetNodeRecordPtr "recordhandle,arrayIndex" 240 IncrementOutputCount "output,count,perThread"
    241 OutputComplete "output" 242 GetInputRecordCount "input"
    243 FinishedCrossGroupSharing "input" 244 BarrierByMemoryType "MemoryTypeFlags,SemanticFlags"
    245 BarrierByMemoryHandle "object,SemanticFlags"
    246 BarrierByNodeRecordHandle "object,SemanticFlags" 247 CreateNodeOutputHandle "MetadataIdx"
    248 IndexNodeHandle "NodeOutputHandle,ArrayIndex" 249 AnnotateNodeHandle "node,props"
    250 CreateNodeInputRecordHandle "MetadataIdx" 251 AnnotateNodeRecordHandle "noderecord,props"
    252 NodeOutputIsValid "output" 253 GetRemainingRecursionLevels ""
    254 SampleCmpGrad "srv,sampler,coord0,coord1,coord2,coord3,offset0,offset1,offset2,compareValue,ddx0,ddx1,ddx2,ddy0,ddy1,ddy2,clamp"
    255 SampleCmpBias "srv,sampler,coord0,coord1,coord2,coord3,offset0,offset1,offset2,compareValue,bias,clamp"
    256 StartVertexLocation "" 257 StartInstanceLocation "" 258 AllocateRayQuery2 ""
    262 HitObject_TraceRay "" 263 HitObject_FromRayQuery "" 264 HitObject_FromRayQueryWithAttrs ""
    265 HitObject_MakeMiss "" 266 HitObject_MakeNop "" 267 HitObject_Invoke ""
    268 MaybeReorderThread "" 269 HitObject_IsMiss "" 270 HitObject_IsHit "" 271 HitObject_IsNop ""
    272 HitObject_RayFlags "" 273 HitObject_RayTMin "" 274 HitObject_RayTCurrent ""
    275 HitObject_WorldRayOrigin "" 276 HitObject_WorldRayDirection ""
    277 HitObject_ObjectRayOrigin "" 278 HitObject_ObjectRayDirection ""
    279 HitObject_ObjectToWorld3x4 "" 280 HitObject_WorldToObject3x4 ""
    281 HitObject_GeometryIndex "" 282 HitObject_InstanceIndex "" 283 HitObject_InstanceID ""
    284 HitObject_PrimitiveIndex "" 285 HitObject_HitKind "" 286 HitObject_ShaderTableIndex ""
    287 HitObject_SetShaderTableIndex "" 288 HitObject_LoadLocalRootTableConstant ""
    289 HitObject_Attributes "" 303 RawBufferVectorLoad "" 304 RawBufferVectorStore ""
    309 VectorReduceAnd "" 310 VectorReduceOr "" 311 FDot ""
}
