//! Special registers, and what the lanes of a warp and the warps of a workgroup do together.
//!
//! A host's subgroup may be wider than a warp. Each 32 of its lanes are then one warp.

use rspirv::spirv::{BuiltIn, Capability, Scope, StorageClass};

use super::Lifter;
use crate::error::{Result, bail, ensure};
use crate::front::common::arithmetic::truth_mask;
use crate::front::common::memory::{Barrier, atomic, barrier, scope};
use crate::front::maxwell::isa::{Field, PT, RZ};
use crate::ir::{Op, Stage, Type, Value};

/// The segment mask and clamp with which a shuffle stays in its quad.
const QUAD: u64 = 0x1c03;

impl Lifter<'_> {
    pub(super) fn axis(&mut self, built_in: BuiltIn, name: &str, axis: u32) -> Value {
        let all = self.interface.input(&mut self.b, built_in, Type::U32.vector(3), name);
        self.b.extract(all, axis)
    }

    pub(super) fn invocation_id(&mut self) -> Value {
        self.interface.input(&mut self.b, BuiltIn::InvocationId, Type::U32, "gl_InvocationID")
    }

    fn subgroup_lane(&mut self) -> Value {
        self.b.require(Capability::GroupNonUniform);
        let built_in = BuiltIn::SubgroupLocalInvocationId;
        self.interface.input(&mut self.b, built_in, Type::U32, "gl_SubgroupInvocationID")
    }

    fn lane(&mut self) -> Value {
        let lane = self.subgroup_lane();
        self.field(lane, 0, 5, false)
    }

    /// Whether this lane is one of those of its quad that a mask names.
    pub(super) fn in_quad_lanes(&mut self, mask: u32) -> Value {
        let (lane, mask) = (self.subgroup_lane(), self.b.u32(mask));
        let lane = self.field(lane, 0, 2, false);
        let lowered = self.op(Op::ShiftRightLogical, mask, lane);
        let bit = self.field(lowered, 0, 1, false);
        self.test(Op::INotEqual, bit, 0)
    }

    fn assume_warps(&mut self) {
        self.assume("subgroups have at least the 32 lanes of a warp");
    }

    /// How many vertices the primitive or patch has.
    fn input_vertices(&mut self) -> Value {
        match self.shader.stage {
            Stage::Geometry => {
                let (_, count) = self.input_primitive();
                self.b.u32(count)
            }
            _ => self.interface.input(
                &mut self.b,
                BuiltIn::PatchVertices,
                Type::U32,
                "gl_PatchVerticesIn",
            ),
        }
    }

    pub(super) fn special_register(&mut self) -> Result<()> {
        use Stage::*;
        let thread = |this: &mut Self, axis| {
            this.axis(BuiltIn::LocalInvocationId, "gl_LocalInvocationID", axis)
        };
        let value = match (self.i.get(Field::Source), self.shader.stage) {
            // Tessellation code finds its vertices by lane, as if its patch were the warp's first.
            (0 | 17, Hull) | (17, Geometry) => self.invocation_id(),
            (0, Domain) => self.b.u32(0),
            (0, _) => self.lane(),
            (number @ (16 | 29), Hull | Domain | Geometry) => {
                let count = self.input_vertices();
                self.shifted(Op::ShiftLeftLogical, count, if number == 16 { 8 } else { 16 })
            }
            (18, _) => {
                self.assume("the y axis is not flipped");
                self.b.f32(1.0)
            }
            (19, Pixel) => {
                let helper = self.b.op(Op::IsHelperInvocationEXT, Type::BOOL, []);
                truth_mask(&mut self.b, helper)
            }
            (17 | 19 | 28 | 29, _) => self.b.u32(0),
            (30 | 31, _) => self.b.f32(1.0),
            (32, Compute) => {
                let [x, y, z] = [0, 1, 2].map(|axis| thread(self, axis));
                let xy = self.with_field(x, y, 16, 10);
                self.with_field(xy, z, 26, 6)
            }
            (number @ 33..=35, Compute) => thread(self, number - 33),
            (number @ 37..40, Compute) => {
                self.axis(BuiltIn::WorkgroupId, "gl_WorkGroupID", number - 37)
            }
            (number @ 56..61, _) => {
                // The masks of the lanes equal to, below, up to, above and from this one.
                let (first, inverted) =
                    [(1, false), (!0, true), (!1, true), (!1, false), (!0, false)]
                        [number as usize - 56];
                let (first, lane) = (self.b.u32(first), self.lane());
                let mask = self.op(Op::ShiftLeftLogical, first, lane);
                if inverted { self.b.apply(Op::Not, [mask]) } else { mask }
            }
            (1 | 80..84, _) => {
                self.assume("clocks stand still at zero");
                self.b.u32(0)
            }
            (_, stage) => bail!("this special register is not supported in a {stage} shader"),
        };
        self.result(value);
        Ok(())
    }

    /// A bit for each active lane of the warp in which a condition holds.
    fn ballot(&mut self, condition: Value) -> Value {
        let subgroup = scope(&mut self.b, Scope::Subgroup);
        let all = self.b.op(Op::GroupNonUniformBallot, Type::U32.vector(4), [subgroup, condition]);
        let lane = self.subgroup_lane();
        let warp = self.shifted(Op::ShiftRightLogical, lane, 5);
        self.b.op(Op::VectorExtractDynamic, Type::U32, [all, warp])
    }

    pub(super) fn vote(&mut self) {
        self.assume_warps();
        let condition = self.predicate(self.i.get(Field::Pred));
        let ayes = self.ballot(condition);
        if self.i.get(Field::PredDest) != PT {
            let outcome = if self.i.get(Field::Mode) == 1 {
                self.test(Op::INotEqual, ayes, 0)
            } else {
                let against = self.not(condition);
                let noes = self.ballot(against);
                let fewer =
                    if self.i.is(Field::Mode) { self.op(Op::UMin, ayes, noes) } else { noes };
                self.test(Op::IEqual, fewer, 0)
            };
            self.set_predicate(self.i.get(Field::PredDest), outcome);
        }
        self.result(ayes);
    }

    pub(super) fn shuffle(&mut self) {
        const INDEX: u32 = 0;
        const UP: u32 = 1;
        const DOWN: u32 = 2;
        const BUTTERFLY: u32 = 3;
        let [amount, bounds] =
            self.i.shuffle_sources().map(|source| self.source(source, Type::U32));
        let (value, mode, subgroup) =
            (self.a(Type::U32), self.i.get(Field::Mode), scope(&mut self.b, Scope::Subgroup));
        let in_quad = match (mode, self.b.constant_bits(amount), self.b.constant_bits(bounds)) {
            (INDEX, Some(lane @ 0..4), Some(QUAD)) => {
                Some((Op::GroupNonUniformQuadBroadcast, lane))
            }
            (BUTTERFLY, Some(mask @ 1..4), Some(QUAD)) => {
                Some((Op::GroupNonUniformQuadSwap, mask - 1))
            }
            _ => None,
        };
        let (found, within) = if let Some((op, which)) = in_quad {
            let which = self.b.u32(which as u32);
            (self.b.op(op, Type::U32, [subgroup, value, which]), self.b.bool(true))
        } else {
            self.assume_warps();
            let (lane, amount) = (self.lane(), self.field(amount, 0, 5, false));
            let [clamp, segments] = [0, 8].map(|at| self.field(bounds, at, 5, false));
            let (first, inner) =
                (self.op(Op::BitwiseAnd, lane, segments), self.b.apply(Op::Not, [segments]));
            let in_segment = |this: &mut Self, number| {
                let number = this.op(Op::BitwiseAnd, number, inner);
                this.op(Op::BitwiseOr, first, number)
            };
            let source = match mode {
                INDEX => in_segment(self, amount),
                UP => self.op(Op::ISub, lane, amount),
                DOWN => self.op(Op::IAdd, lane, amount),
                _ => self.op(Op::BitwiseXor, lane, amount),
            };
            let bound = in_segment(self, clamp);
            let within = self.test(
                if mode == UP { Op::SGreaterThanEqual } else { Op::SLessThanEqual },
                source,
                bound,
            );
            let (source, own) = (self.b.select(within, source, lane), self.subgroup_lane());
            let source = self.with_field(own, source, 0, 5);
            (self.b.op(Op::GroupNonUniformShuffle, Type::U32, [subgroup, value, source]), within)
        };
        self.set_predicate(self.i.get(Field::PredDest), within);
        self.result(found);
    }

    fn wait(&mut self) {
        barrier(
            &mut self.b,
            Barrier { waits: true, shared: true, resources: Some(Scope::Workgroup) },
        );
    }

    pub(super) fn barrier(&mut self) -> Result<()> {
        let (mode, none) =
            (self.i.get(Field::Mode), if self.i.is(Field::ConstantB) { 0 } else { RZ });
        let count = if self.i.is(Field::ConstantB) {
            self.i.get(Field::Immediate)
        } else {
            self.i.get(Field::Immediate) & 255
        };
        ensure!(
            mode & 1 == 0 && count == none,
            "only barriers that the whole workgroup waits at are supported"
        );
        if (self.shader.stage, mode) == (Stage::Hull, 0) {
            self.patch_barrier();
            return Ok(());
        }
        self.expect_stage(&[Stage::Compute])?;
        self.wait();
        if mode != 0 {
            self.reduce();
        }
        Ok(())
    }

    /// Counts the workgroup's threads in which the predicate holds, or for AND those where it fails.
    fn reduce(&mut self) {
        const AND: u32 = 1;
        let counter = *self.memories.barrier_count.get_or_insert_with(|| {
            let counter = self.b.variable(StorageClass::Workgroup, Type::U32, None);
            self.b.name(counter, "votes");
            counter
        });
        let (how, zero) = (self.i.get(Field::Combine), self.b.u32(0));
        let vote = self.predicate(self.i.get(Field::Pred) ^ if how == AND { 8 } else { 0 });
        let vote = self.count(vote);
        atomic(&mut self.b, Op::AtomicStore, counter, &[zero]);
        self.wait();
        atomic(&mut self.b, Op::AtomicIAdd, counter, &[vote]);
        self.wait();
        let mut total = self.b.load(counter);
        if how != 0 {
            let holds = self.test(if how == AND { Op::IEqual } else { Op::INotEqual }, total, 0);
            total = self.count(holds);
        }
        let register = self.barrier_register();
        self.b.write(register, total);
    }

    pub(super) fn barrier_result(&mut self) -> Result<()> {
        ensure!(self.i.get(Field::Mode) == 1, "only B2R.RESULT is supported");
        let register = self.barrier_register();
        let total = self.b.read(register, Type::U32);
        let holds = self.test(Op::INotEqual, total, 0);
        self.set_predicate(self.i.get(Field::PredDest), holds);
        self.result(total);
        Ok(())
    }
}
