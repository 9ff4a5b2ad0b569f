//! The stages of a ray tracing pipeline, and what ray queries share with them.

use rspirv::spirv::{BuiltIn, Capability, ExecutionModel, RayFlags, StorageClass};

use super::super::llvm::TypeId;
use super::super::opcode::Opcode;
use super::memory::Pointer;
use super::{Lifted, Lifter};
use crate::error::{Result, bail, ensure};
use crate::ir::{Op, Type, TypeDef, Value};

use ExecutionModel::{
    AnyHitKHR, CallableKHR, ClosestHitKHR, IntersectionKHR, MissKHR, RayGenerationKHR,
};

/// Each list of stages that can ask about something is a prefix of this.
pub const RAY_STAGES: [ExecutionModel; 6] =
    [AnyHitKHR, ClosestHitKHR, IntersectionKHR, MissKHR, RayGenerationKHR, CallableKHR];
const WITH_HIT: usize = 2;
const WITH_OBJECT: usize = 3;
const WITH_RAY: usize = 4;

/// What a value of a ray is made of.
#[derive(Clone, Copy)]
pub enum Form {
    Plain(Type),
    /// Four columns of three rows.
    Transform,
}

pub const WORD: Form = Form::Plain(Type::U32);
pub const FLOAT: Form = Form::Plain(Type::F32);
pub const POINT: Form = Form::Plain(Type::F32.vector(3));

/// What pipelines and queries share.
impl Lifter<'_, '_> {
    pub(super) fn form_type(&mut self, form: Form) -> Type {
        match form {
            Form::Plain(ty) => ty,
            Form::Transform => {
                self.b.types.intern(TypeDef::Matrix { column: Type::F32.vector(3), columns: 4 })
            }
        }
    }

    /// The part of a value that the arguments from `first` on choose: a row, and then a column.
    pub(super) fn chosen_part(
        &mut self,
        mut value: Value,
        form: Form,
        first: usize,
    ) -> Result<Value> {
        if let Form::Transform = form {
            let column = self.word(first + 1)?;
            value = match self.b.constant_bits(column) {
                Some(column @ ..4) => self.b.extract(value, column as u32),
                _ => {
                    let row = self.word(first)?;
                    let parts = [0, 1, 2, 3].map(|column| {
                        let column = self.b.extract(value, column);
                        self.component(column, row)
                    });
                    let parts = self.b.vector(&parts);
                    return Ok(self.component(parts, column));
                }
            };
        }
        if self.b.ty(value).is_scalar() {
            return Ok(value);
        }
        let index = self.word(first)?;
        Ok(self.component(value, index))
    }

    fn component(&mut self, vector: Value, index: Value) -> Value {
        let ty = self.b.ty(vector);
        match self.b.constant_bits(index) {
            Some(index) if index < ty.components() as u64 => self.b.extract(vector, index as u32),
            _ => self.b.op(Op::VectorExtractDynamic, ty.component(), [vector, index]),
        }
    }

    pub(super) fn scene(&mut self, index: usize) -> Result<Value> {
        let scene = self.resource(index)?.value;
        let fits = self.b.ty(scene) == Type::ACCELERATION_STRUCTURE;
        ensure!(fits, "the resource is not an acceleration structure");
        Ok(scene)
    }

    /// The origin, the least distance, the direction and the greatest distance.
    pub(super) fn ray(&mut self, first: usize) -> Result<[Value; 4]> {
        let parts = self.several::<8>(first, Type::F32)?;
        Ok([self.b.vector(&parts[..3]), parts[3], self.b.vector(&parts[4..7]), parts[7]])
    }

    /// Both APIs number the flags alike, but Vulkan wants some of them announced.
    pub(super) fn announce_flags(&mut self, flags: Value) {
        let known = self.b.constant_bits(flags).map(|bits| RayFlags::from_bits_retain(bits as u32));
        if known.is_none_or(|it| {
            it.intersects(RayFlags::SKIP_TRIANGLES_KHR | RayFlags::SKIP_AAB_BS_KHR)
        }) {
            self.b.require(Capability::RayTraversalPrimitiveCullingKHR);
        }
        if known.is_some_and(|it| it.contains(RayFlags::FORCE_OPACITY_MICROMAP2_STATE_EXT)) {
            self.b.require(Capability::RayTracingOpacityMicromapEXT);
        }
    }
}

/// Pipelines.
impl Lifter<'_, '_> {
    /// The variable through which this entry point passes a payload or attributes of a type.
    pub(super) fn carrier(&mut self, class: StorageClass, ty: Type) -> Result<Value> {
        const MAX_CARRIERS: usize = 256;
        let outgoing = matches!(class, StorageClass::RayPayloadKHR | StorageClass::CallableDataKHR);
        for &known in &self.stage.carriers {
            match self.b.pointee(known) {
                same if same == (class, ty) => return Ok(known),
                (other, _) => {
                    ensure!(
                        outgoing || other != class,
                        "one shader has two types of payload or attributes"
                    );
                }
            }
        }
        let few = self.stage.carriers.len() < MAX_CARRIERS;
        ensure!(few, "one shader has more than the limit of {MAX_CARRIERS} types of payload");
        let variable = self.b.variable(class, ty, None);
        let is_attributes = class == StorageClass::HitAttributeKHR;
        self.b.name(variable, if is_attributes { "attributes" } else { "payload" });
        self.stage.carriers.push(variable);
        Ok(variable)
    }

    /// What a parameter of an entry point's function stands for.
    pub(super) fn incoming_variable(&mut self, index: usize, pointer: TypeId) -> Result<Lifted> {
        let class = match (self.io.model(), index) {
            (AnyHitKHR | ClosestHitKHR | MissKHR, 0) => StorageClass::IncomingRayPayloadKHR,
            (AnyHitKHR | ClosestHitKHR, 1) => StorageClass::HitAttributeKHR,
            (CallableKHR, 0) => StorageClass::IncomingCallableDataKHR,
            _ => bail!("the entry point has more parameters than its stage"),
        };
        let ty = self.variable_type(self.source.types.pointee(pointer)?.0)?;
        let variable = self.carrier(class, ty)?;
        self.io.interface.declare_always(variable);
        Ok(Lifted::Pointer(Pointer::whole(variable)))
    }

    pub(super) fn ray_value(&mut self, opcode: Opcode) -> Result<Value> {
        use Opcode::*;
        let launch = Form::Plain(Type::U32.vector(3));
        let (built_in, form, stages) = match opcode {
            DispatchRaysIndex => (BuiltIn::LaunchIdKHR, launch, RAY_STAGES.len()),
            DispatchRaysDimensions => (BuiltIn::LaunchSizeKHR, launch, RAY_STAGES.len()),
            Opcode::RayFlags => (BuiltIn::IncomingRayFlagsKHR, WORD, WITH_RAY),
            WorldRayOrigin => (BuiltIn::WorldRayOriginKHR, POINT, WITH_RAY),
            WorldRayDirection => (BuiltIn::WorldRayDirectionKHR, POINT, WITH_RAY),
            RayTMin => (BuiltIn::RayTminKHR, FLOAT, WITH_RAY),
            RayTCurrent => (BuiltIn::RayTmaxKHR, FLOAT, WITH_RAY),
            InstanceID => (BuiltIn::InstanceCustomIndexKHR, WORD, WITH_OBJECT),
            InstanceIndex => (BuiltIn::InstanceId, WORD, WITH_OBJECT),
            PrimitiveIndex => (BuiltIn::PrimitiveId, WORD, WITH_OBJECT),
            GeometryIndex => (BuiltIn::RayGeometryIndexKHR, WORD, WITH_OBJECT),
            ObjectRayOrigin => (BuiltIn::ObjectRayOriginKHR, POINT, WITH_OBJECT),
            ObjectRayDirection => (BuiltIn::ObjectRayDirectionKHR, POINT, WITH_OBJECT),
            ObjectToWorld => (BuiltIn::ObjectToWorldKHR, Form::Transform, WITH_OBJECT),
            WorldToObject => (BuiltIn::WorldToObjectKHR, Form::Transform, WITH_OBJECT),
            _ => (BuiltIn::HitKindKHR, WORD, WITH_HIT),
        };
        self.expect_stage(&RAY_STAGES[..stages])?;
        // A reported hit shortens the ray.
        let changes = opcode == RayTCurrent && self.io.model() == IntersectionKHR;
        let ty = self.form_type(form);
        let value = self.built_in(built_in, ty, opcode.name(), changes);
        self.chosen_part(value, form, 0)
    }

    /// Copies what an argument points to into a carrier, and gives both pointers.
    fn hand_over(&mut self, index: usize, class: StorageClass) -> Result<[Value; 2]> {
        let own = self.pointer(self.argument(index)?)?.value;
        let (carrier, value) = (self.carrier(class, self.b.pointee(own).1)?, self.b.load(own));
        self.b.store(carrier, value);
        Ok([own, carrier])
    }

    pub(super) fn ray_action(&mut self, opcode: Opcode) -> Result<Lifted> {
        let [own, carrier] = match opcode {
            Opcode::TraceRay => {
                self.expect_stage(&[RayGenerationKHR, ClosestHitKHR, MissKHR])?;
                let (scene, [flags, mask, offset, stride, miss]) =
                    (self.scene(0)?, self.several(1, Type::U32)?);
                self.announce_flags(flags);
                let [origin, near, direction, far] = self.ray(6)?;
                let both @ [_, payload] = self.hand_over(14, StorageClass::RayPayloadKHR)?;
                let all = [
                    scene, flags, mask, offset, stride, miss, origin, near, direction, far, payload,
                ];
                self.b.op(Op::TraceRayKHR, Type::VOID, all);
                both
            }
            Opcode::CallShader => {
                self.expect_stage(&[RayGenerationKHR, ClosestHitKHR, MissKHR, CallableKHR])?;
                let (shader, both) =
                    (self.word(0)?, self.hand_over(1, StorageClass::CallableDataKHR)?);
                self.b.op(Op::ExecuteCallableKHR, Type::VOID, [shader, both[1]]);
                both
            }
            Opcode::ReportHit => {
                self.expect_stage(&[IntersectionKHR])?;
                let hit = [self.float(0)?, self.word(1)?];
                self.hand_over(2, StorageClass::HitAttributeKHR)?;
                return Ok(self.b.op(Op::ReportIntersectionKHR, Type::BOOL, hit).into());
            }
            Opcode::IgnoreHit => return self.end_hit(Op::IgnoreIntersectionKHR),
            _ => return self.end_hit(Op::TerminateRayKHR),
        };
        let value = self.b.load(carrier);
        self.write(own, value)?;
        Ok(Lifted::Nothing)
    }

    /// These are calls in DXIL, and end their block in SPIR-V.
    fn end_hit(&mut self, op: Op) -> Result<Lifted> {
        self.expect_stage(&[AnyHitKHR])?;
        if self.frame.last_before_leaving == Some(self.b.origin) {
            self.frame.ending = Some((op, self.b.origin));
            return Ok(Lifted::Nothing);
        }
        // What follows never runs, but other blocks may name it in their phis.
        let b = &mut self.b;
        let (always, end, rest) = (b.bool(true), b.new_block(), b.new_block());
        b.branch_if(always, end, rest);
        b.enter(end);
        b.op(op, Type::VOID, []);
        b.enter(rest);
        Ok(Lifted::Nothing)
    }
}
