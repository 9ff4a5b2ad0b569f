//! Wave and quad operations.
//!
//! In Direct3D helper lanes take no part in a wave operation unless the shader asks for it; in
//! Vulkan they may. So each of them contributes what changes nothing. Where helpers alone are left
//! they do count: Direct3D defines nothing then, and a loop over the distinct values of a wave
//! would otherwise never end.

use rspirv::spirv::{BuiltIn, Capability, ExecutionModel, GroupOperation, Scope};

use super::super::llvm::Attributes;
use super::super::opcode::Opcode;
use super::ray::RAY_STAGES;
use super::{Lifted, Lifter};
use crate::error::{Result, bail, ensure};
use crate::front::common::memory::scope;
use crate::front::d3d::texture::Texel;
use crate::ir::{Op, Scalar, Type, Value};

/// A bit for each lane.
const MASK: Type = Type::U32.vector(4);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fold {
    Sum,
    Product,
    Min,
    Max,
    And,
    Or,
    Xor,
}

/// The instruction that folds values of a type, and the value that changes nothing.
fn folding(fold: Fold, ty: Type, signed: bool) -> Result<(Op, Identity)> {
    use Identity::{Bits, Float};
    let (ones, sign) = (u64::MAX >> (64 - ty.bits()), 1 << (ty.bits() - 1));
    Ok(match fold {
        Fold::And if ty == Type::BOOL => (Op::GroupNonUniformLogicalAnd, Bits(1)),
        Fold::Or if ty == Type::BOOL => (Op::GroupNonUniformLogicalOr, Bits(0)),
        Fold::Xor if ty == Type::BOOL => (Op::GroupNonUniformLogicalXor, Bits(0)),
        Fold::Sum if ty.is_float() => (Op::GroupNonUniformFAdd, Float(-0.0)),
        Fold::Product if ty.is_float() => (Op::GroupNonUniformFMul, Float(1.0)),
        Fold::Min if ty.is_float() => (Op::GroupNonUniformFMin, Float(f64::INFINITY)),
        Fold::Max if ty.is_float() => (Op::GroupNonUniformFMax, Float(f64::NEG_INFINITY)),
        _ if !ty.is_int() => bail!("it cannot do that with values of this type"),
        Fold::Sum => (Op::GroupNonUniformIAdd, Bits(0)),
        Fold::Product => (Op::GroupNonUniformIMul, Bits(1)),
        Fold::Min if signed => (Op::GroupNonUniformSMin, Bits(sign - 1)),
        Fold::Max if signed => (Op::GroupNonUniformSMax, Bits(sign)),
        Fold::Min => (Op::GroupNonUniformUMin, Bits(ones)),
        Fold::Max => (Op::GroupNonUniformUMax, Bits(0)),
        Fold::And => (Op::GroupNonUniformBitwiseAnd, Bits(ones)),
        Fold::Or => (Op::GroupNonUniformBitwiseOr, Bits(0)),
        Fold::Xor => (Op::GroupNonUniformBitwiseXor, Bits(0)),
    })
}

#[derive(Clone, Copy)]
enum Identity {
    Bits(u64),
    Float(f64),
}

/// The instructions of a subgroup.
impl Lifter<'_, '_> {
    fn across(&mut self, op: Op, ty: Type, value: Value) -> Value {
        let subgroup = scope(&mut self.b, Scope::Subgroup);
        self.b.op(op, ty, [subgroup, value])
    }

    fn read_lane(&mut self, op: Op, value: Value, lane: Value) -> Value {
        let (subgroup, ty) = (scope(&mut self.b, Scope::Subgroup), self.b.ty(value));
        self.b.op(op, ty, [subgroup, value, lane])
    }

    fn grouped(&mut self, op: Op, ty: Type, how: GroupOperation, value: Value) -> Value {
        let subgroup = scope(&mut self.b, Scope::Subgroup);
        self.b.inst(op, ty, &[subgroup.into(), (how as u32).into(), value.into()])
    }

    fn ballot(&mut self, condition: Value) -> Value {
        self.across(Op::GroupNonUniformBallot, MASK, condition)
    }

    fn bit_count(&mut self, how: GroupOperation, mask: Value) -> Value {
        self.grouped(Op::GroupNonUniformBallotBitCount, Type::U32, how, mask)
    }

    /// A ray tracing shader may go on in another lane after it has called one.
    fn lane_value(&mut self, built_in: BuiltIn, opcode: Opcode) -> Value {
        self.b.require(Capability::GroupNonUniform);
        self.built_in(built_in, Type::U32, opcode.name(), RAY_STAGES.contains(&self.io.model()))
    }

    fn lane_index(&mut self) -> Value {
        self.lane_value(BuiltIn::SubgroupLocalInvocationId, Opcode::WaveGetLaneIndex)
    }

    /// Repeats `body` until every lane has had its turn. The lanes whose `key` is that of the first
    /// one left have theirs together; `body` is told which those are, and gives their result.
    fn for_each_distinct(
        &mut self,
        key: Value,
        body: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let (again, done, ty) = (self.b.new_block(), self.b.new_block(), self.b.ty(key));
        self.b.branch(again);
        self.b.enter(again);
        let first = self.across(Op::GroupNonUniformBroadcastFirst, ty, key);
        let equal = if ty == Type::BOOL { Op::LogicalEqual } else { Op::IEqual };
        let mut turn = self.b.op(equal, Type::BOOL.vector(ty.components()), [key, first]);
        if !ty.is_scalar() {
            turn = self.b.op(Op::All, Type::BOOL, [turn]);
        }
        let result = body(self, turn);
        self.b.branch_if(turn, done, again);
        self.b.enter(done);
        result
    }
}

/// Helper lanes.
impl Lifter<'_, '_> {
    /// `None` in a stage without helpers.
    pub(super) fn is_helper(&mut self) -> Option<Value> {
        let has_helpers = self.io.model() == ExecutionModel::Fragment;
        has_helpers.then(|| self.b.op(Op::IsHelperInvocationEXT, Type::BOOL, []))
    }

    /// Whether this lane takes part in a wave operation; `None` where every lane does.
    fn takes_part(&mut self) -> Option<Value> {
        if self.stage.attributes.contains(Attributes::WAVES_INCLUDE_HELPERS) {
            return None;
        }
        let helper = self.is_helper()?;
        let alone = self.across(Op::GroupNonUniformAll, Type::BOOL, helper);
        let real = self.b.apply(Op::LogicalNot, [helper]);
        Some(self.b.apply(Op::LogicalOr, [real, alone]))
    }

    /// `value`, or in a lane that takes no part, `identity`.
    fn contribution(&mut self, value: Value, identity: Identity) -> Value {
        let Some(takes_part) = self.takes_part() else { return value };
        let identity = self.identity(self.b.ty(value), identity);
        self.b.select(takes_part, value, identity)
    }

    fn identity(&mut self, ty: Type, identity: Identity) -> Value {
        match identity {
            Identity::Bits(bits) => self.b.constant(ty, bits),
            Identity::Float(number) => self.b.float(ty, number),
        }
    }

    /// The ballot of the first argument.
    fn counted_ballot(&mut self) -> Result<Value> {
        let condition = self.truth(0)?;
        let condition = self.contribution(condition, Identity::Bits(0));
        Ok(self.ballot(condition))
    }

    /// The first of the lanes that take part.
    fn first_lane(&mut self, takes_part: Value) -> Value {
        let lanes = self.ballot(takes_part);
        self.across(Op::GroupNonUniformBallotFindLSB, Type::U32, lanes)
    }

    fn read_first(&mut self, value: Value, takes_part: Option<Value>) -> Value {
        match takes_part.map(|takes_part| self.first_lane(takes_part)) {
            Some(lane) => self.read_lane(Op::GroupNonUniformBroadcast, value, lane),
            None => self.across(Op::GroupNonUniformBroadcastFirst, self.b.ty(value), value),
        }
    }
}

/// The operations.
impl Lifter<'_, '_> {
    pub(super) fn wave(&mut self, opcode: Opcode) -> Result<Lifted> {
        use GroupOperation::{ExclusiveScan, Reduce};
        use Opcode::*;
        let mask = |value| Ok(Lifted::Texel(Texel { value, status: None }));
        let value = match opcode {
            WaveGetLaneIndex => self.lane_index(),
            WaveGetLaneCount => self.lane_value(BuiltIn::SubgroupSize, opcode),
            WaveIsFirstLane => self.is_first_lane(),
            WaveAnyTrue | WaveAllTrue => {
                let (condition, all) = (self.truth(0)?, opcode == WaveAllTrue);
                let condition = self.contribution(condition, Identity::Bits(all.into()));
                let op = if all { Op::GroupNonUniformAll } else { Op::GroupNonUniformAny };
                self.across(op, Type::BOOL, condition)
            }
            WaveActiveAllEqual => {
                let mut value = self.scalar(0)?;
                if let Some(takes_part) = self.takes_part() {
                    let first = self.read_first(value, Some(takes_part));
                    value = self.b.select(takes_part, value, first);
                }
                self.across(Op::GroupNonUniformAllEqual, Type::BOOL, value)
            }
            WaveActiveBallot => return mask(self.counted_ballot()?),
            WaveAllBitCount | WavePrefixBitCount => {
                let lanes = self.counted_ballot()?;
                self.bit_count(
                    if opcode == WaveAllBitCount { Reduce } else { ExclusiveScan },
                    lanes,
                )
            }
            WaveReadLaneAt => {
                let (value, lane) = (self.scalar(0)?, self.word(1)?);
                let uniform = self.b.constant_bits(lane).is_some();
                let op =
                    if uniform { Op::GroupNonUniformBroadcast } else { Op::GroupNonUniformShuffle };
                self.read_lane(op, value, lane)
            }
            WaveReadLaneFirst => {
                let (value, takes_part) = (self.scalar(0)?, self.takes_part());
                self.read_first(value, takes_part)
            }
            WaveMatch => return mask(self.matching_lanes()?),
            WaveMultiPrefixOp => self.partitioned_prefix()?,
            WaveMultiPrefixBitCount => {
                let (lanes, partition) = (self.counted_ballot()?, self.partition()?);
                let lanes = self.b.apply(Op::BitwiseAnd, [lanes, partition]);
                self.bit_count(ExclusiveScan, lanes)
            }
            _ => self.fold(opcode)?,
        };
        Ok(value.into())
    }

    fn is_first_lane(&mut self) -> Value {
        let Some(takes_part) = self.takes_part() else {
            let subgroup = scope(&mut self.b, Scope::Subgroup);
            return self.b.op(Op::GroupNonUniformElect, Type::BOOL, [subgroup]);
        };
        let (first, own) = (self.first_lane(takes_part), self.lane_index());
        self.b.test(Op::IEqual, first, own)
    }

    fn fold(&mut self, opcode: Opcode) -> Result<Value> {
        let (fold, signed) = match opcode {
            Opcode::WaveActiveBit => (self.choice(1, &[Fold::And, Fold::Or, Fold::Xor])?, false),
            _ => (
                self.choice(1, &[Fold::Sum, Fold::Product, Fold::Min, Fold::Max])?,
                self.literal(2)? == 0,
            ),
        };
        let value = self.scalar(0)?;
        let (op, identity) = folding(fold, self.b.ty(value), signed)?;
        let value = self.contribution(value, identity);
        let is_prefix = opcode == Opcode::WavePrefixOp;
        let how = if is_prefix { GroupOperation::ExclusiveScan } else { GroupOperation::Reduce };
        Ok(self.grouped(op, self.b.ty(value), how, value))
    }

    /// The lanes that take part and have the same bits as this one.
    fn matching_lanes(&mut self) -> Result<Value> {
        let value = self.scalar(0)?;
        let bits = Scalar::int(self.b.ty(value).bits(), false).map_or(Type::BOOL, Scalar::ty);
        let (key, takes_part) = (self.b.bitcast(value, bits), self.takes_part());
        Ok(self.for_each_distinct(key, |this, turn| {
            let counted = takes_part.map_or(turn, |it| this.b.apply(Op::LogicalAnd, [turn, it]));
            this.ballot(counted)
        }))
    }

    /// The mask that follows the first argument.
    fn partition(&mut self) -> Result<Value> {
        let words = self.several::<4>(1, Type::U32)?;
        Ok(self.b.vector(&words))
    }

    fn partitioned_prefix(&mut self) -> Result<Value> {
        let fold = self.choice(5, &[Fold::Sum, Fold::And, Fold::Or, Fold::Xor, Fold::Product])?;
        let (value, partition) = (self.scalar(0)?, self.partition()?);
        let ty = self.b.ty(value);
        let (op, identity) = folding(fold, ty, false)?;
        let (value, identity) = (self.contribution(value, identity), self.identity(ty, identity));
        // Masks may differ in the bits of lanes that take no part.
        let takes_part = self.takes_part().unwrap_or_else(|| self.b.bool(true));
        let active = self.ballot(takes_part);
        let key = self.b.apply(Op::BitwiseAnd, [partition, active]);
        Ok(self.for_each_distinct(key, |this, turn| {
            let own = this.b.select(turn, value, identity);
            this.grouped(op, ty, GroupOperation::ExclusiveScan, own)
        }))
    }

    /// Helper lanes always take part in these.
    pub(super) fn quad(&mut self, opcode: Opcode) -> Result<Value> {
        self.need_quads(false)?;
        let value = self.scalar(0)?;
        if opcode == Opcode::QuadOp {
            let direction = self.choice(1, &[0, 1, 2])?;
            let direction = self.b.u32(direction);
            return Ok(self.read_lane(Op::GroupNonUniformQuadSwap, value, direction));
        }
        if opcode == Opcode::QuadVote {
            ensure!(self.b.ty(value) == Type::BOOL, "it takes a boolean");
            let op = self.choice(1, &[Op::LogicalOr, Op::LogicalAnd])?;
            return Ok([0, 1].into_iter().fold(value, |vote, direction| {
                let direction = self.b.u32(direction);
                let other = self.read_lane(Op::GroupNonUniformQuadSwap, vote, direction);
                self.b.apply(op, [vote, other])
            }));
        }
        let lane = self.word(1)?;
        if self.b.constant_bits(lane).is_some_and(|lane| lane < 4) {
            return Ok(self.read_lane(Op::GroupNonUniformQuadBroadcast, value, lane));
        }
        // A broadcast would need the same lane in the whole quad.
        let (own, [start, width]) = (self.lane_index(), [0, 2].map(|number| self.b.u32(number)));
        let lane = self.b.apply(Op::BitFieldInsert, [own, lane, start, width]);
        Ok(self.read_lane(Op::GroupNonUniformShuffle, value, lane))
    }
}
