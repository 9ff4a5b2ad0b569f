//! What lanes compute from each other's values: wave and quad operations, and derivatives.

use rspirv::spirv::GroupOperation;

use super::arithmetic::combine;
use super::wave::Wave;
use crate::exec::program::step::{Slot, Span, Step, Subgroup, SubgroupOp};
use crate::exec::{Cause, Cell, Lanes, Mark, Settings};
use crate::ir::{Op, Scalar, Value, eval};

/// The two lanes of a quad whose difference is a lane's derivative.
pub fn quad_pair(lane: usize, along_y: bool, fine: bool) -> [usize; 2] {
    let step = if along_y { 2 } else { 1 };
    let before = if fine { lane & !step } else { lane & !3 };
    [before, before + step]
}

pub fn derivative(wave: &mut Wave, from: Slot, ty: Scalar, along_y: bool, fine: bool, step: &Step) {
    wave.compute(step.out.start, |wave, lane| {
        let [before, after] =
            quad_pair(lane, along_y, fine).map(|lane| wave.neighbour(from, lane, step.value));
        combine(Op::FSub, ty, after, before, step.value)
    });
}

/// Extends an input linearly across its quad. Every lane holds its inputs, active or not.
pub fn interpolate(wave: &mut Wave, pointer: Slot, offset: Span, ty: Scalar, out: Span) {
    for (index, slot) in (0..).zip(out.slots()) {
        wave.compute(slot, |wave, lane| {
            let pointer = wave.get(pointer, lane);
            let input = (pointer.bits as u32).saturating_add(index);
            let at = |lane| {
                wave.locate(input, lane).map_or(0.0, |at| eval::to_f64(ty, wave.cells[at].bits))
            };
            let (mut result, mut mark) = (at(lane), pointer.mark);
            for (along_y, slot) in [false, true].into_iter().zip(offset.slots()) {
                let ([before, after], by) = (quad_pair(lane, along_y, true), wave.get(slot, lane));
                result += (at(after) - at(before)) * eval::to_f64(Scalar::F32, by.bits);
                mark = mark.or(by.mark);
            }
            Cell::new(eval::from_f64(ty, result), mark)
        });
    }
}

pub fn run(wave: &mut Wave, subgroup: &Subgroup, step: &Step, size: u32, settings: &Settings) {
    let (active, helpers) = (wave.state.active, wave.state.helpers);
    let takes_part = match active.without(helpers) {
        real if settings.helpers_in_waves || real.is_empty() => active,
        real => real,
    };
    for (component, slot) in (0..).zip(step.out.slots()) {
        wave.compute(slot, |wave, lane| {
            let (size, value) = (size as usize, step.value);
            Question { wave, subgroup, takes_part, size, lane, component, value }.answer()
        });
    }
}

/// One component of one lane's result.
struct Question<'a> {
    wave: &'a Wave,
    subgroup: &'a Subgroup,
    takes_part: Lanes,
    size: usize,
    lane: usize,
    component: u32,
    value: Value,
}

impl Question<'_> {
    fn answer(&self) -> Cell {
        use Op::*;
        let (lane, extra) = (self.lane, self.wave.get(self.subgroup.extra.at(0), self.lane));
        let number = usize::try_from(extra.bits).unwrap_or(usize::MAX);
        let first = self.takes_part.iter().next().unwrap_or(lane);
        let from = |source: Option<usize>| self.of(source.unwrap_or(usize::MAX)).marked(extra.mark);
        let quad = Lanes(self.wave.state.active.0 & 0xf << (lane & !3));
        let op = match self.subgroup.op {
            SubgroupOp::Listed(op) => op,
            SubgroupOp::Partition => return self.ballot(|other| self.equals(other)),
            SubgroupOp::Rotate { cluster } => {
                let within = cluster.map_or(self.size, |size| size as usize).wrapping_sub(1);
                return from(Some((lane & !within) | (lane.wrapping_add(number) & within)));
            }
        };
        match op {
            GroupNonUniformElect => Cell::defined((lane == first).into()),
            GroupNonUniformAll => self.fold(LogicalAnd, self.takes_part),
            GroupNonUniformAny => self.fold(LogicalOr, self.takes_part),
            GroupNonUniformQuadAllKHR => self.fold(LogicalAnd, quad),
            GroupNonUniformQuadAnyKHR => self.fold(LogicalOr, quad),
            GroupNonUniformAllEqual => {
                self.all(self.takes_part.iter().map(|other| self.equals(other)))
            }
            GroupNonUniformBallot => {
                self.ballot(|other| self.wave.get(self.subgroup.value.at(0), other))
            }
            GroupNonUniformBroadcastFirst => self.of(first),
            GroupNonUniformBroadcast | GroupNonUniformShuffle => from(Some(number)),
            GroupNonUniformShuffleXor => from(Some(lane ^ number)),
            GroupNonUniformShuffleUp => from(lane.checked_sub(number)),
            GroupNonUniformShuffleDown => from(lane.checked_add(number)),
            GroupNonUniformQuadBroadcast => from((number < 4).then(|| (lane & !3) + number)),
            GroupNonUniformQuadSwap => from((number < 3).then(|| lane ^ (number + 1))),
            GroupNonUniformInverseBallot
            | GroupNonUniformBallotBitExtract
            | GroupNonUniformBallotBitCount
            | GroupNonUniformBallotFindLSB
            | GroupNonUniformBallotFindMSB => self.of_ballot(op, number).marked(extra.mark),
            _ => {
                let (scope, mark) = self.scope(number);
                self.fold(arithmetic_of(op), Lanes(self.takes_part.0 & scope.0)).marked(mark)
            }
        }
    }

    fn of(&self, lane: usize) -> Cell {
        self.wave.neighbour(self.subgroup.value.at(self.component), lane, self.value)
    }

    fn all(&self, truths: impl Iterator<Item = Cell>) -> Cell {
        truths.fold(Cell::defined(1), |all, truth| {
            combine(Op::LogicalAnd, Scalar::Bool, all, truth, self.value)
        })
    }

    fn equals(&self, other: usize) -> Cell {
        let ty = self.subgroup.scalar;
        let op = if ty.is_float() { Op::FOrdEqual } else { Op::IEqual };
        let test = |slot| {
            combine(op, ty, self.wave.get(slot, self.lane), self.wave.get(slot, other), self.value)
        };
        self.all(self.subgroup.value.slots().map(test))
    }

    /// This component of the mask of the lanes for which `test` holds.
    fn ballot(&self, test: impl Fn(usize) -> Cell) -> Cell {
        let lanes = self.takes_part.iter().filter(|lane| lane / 32 == self.component as usize);
        lanes.fold(Cell::default(), |word, lane| {
            let truth = test(lane);
            Cell::new(
                word.bits | u64::from(truth.bits != 0) << (lane % 32),
                word.mark.or(truth.mark),
            )
        })
    }

    /// The lanes of this wave that a ballot operand names.
    fn mask(&self, operand: Span) -> (Lanes, Mark) {
        let words =
            operand.slots().take(self.size.div_ceil(32)).map(|slot| self.wave.get(slot, self.lane));
        let (bits, mark) = words.rev().fold((0, Mark::DEFINED), |(high, mark), word| {
            (high << 32 | u128::from(word.bits), mark.or(word.mark))
        });
        (Lanes(bits & Lanes::first(self.size).0), mark)
    }

    fn of_ballot(&self, op: Op, index: usize) -> Cell {
        let (lanes, mark) = self.mask(self.subgroup.value);
        let result = match op {
            Op::GroupNonUniformInverseBallot => Some(lanes.contains(self.lane).into()),
            Op::GroupNonUniformBallotBitExtract => {
                (index < self.size).then(|| lanes.contains(index).into())
            }
            Op::GroupNonUniformBallotBitCount => {
                Some((lanes.0 & self.scope(0).0.0).count_ones() as usize)
            }
            Op::GroupNonUniformBallotFindLSB => lanes.iter().next(),
            _ => lanes.iter().last(),
        };
        let undefined = Mark::when(result.is_none(), Cause::Operation, self.value);
        Cell::new(result.map_or(u32::MAX.into(), |result| result as u64), mark.or(undefined))
    }

    /// The lanes that the group operation covers for this lane.
    fn scope(&self, cluster: usize) -> (Lanes, Mark) {
        use GroupOperation::*;
        let operation = self.subgroup.operation;
        let (whole, mark) = match operation {
            ClusteredReduce if cluster.is_power_of_two() && cluster <= self.size => {
                (Lanes(Lanes::first(cluster).0 << (self.lane & !(cluster - 1))), Mark::DEFINED)
            }
            ClusteredReduce => (self.takes_part, Mark::new(Cause::Operation, self.value)),
            Reduce | InclusiveScan | ExclusiveScan => (Lanes::first(self.size), Mark::DEFINED),
            _ => self.mask(self.subgroup.extra),
        };
        let end = match operation {
            InclusiveScan | PartitionedInclusiveScanEXT => self.lane + 1,
            ExclusiveScan | PartitionedExclusiveScanEXT => self.lane,
            _ => self.size,
        };
        (Lanes(whole.0 & Lanes::first(end).0), mark)
    }

    fn fold(&self, op: Op, lanes: Lanes) -> Cell {
        let ty = self.subgroup.scalar;
        let result =
            lanes.iter().map(|lane| self.of(lane)).reduce(|a, b| combine(op, ty, a, b, self.value));
        result.unwrap_or(Cell::defined(identity(op, ty)))
    }
}

fn arithmetic_of(op: Op) -> Op {
    use Op::*;
    match op {
        GroupNonUniformIAdd => IAdd,
        GroupNonUniformFAdd => FAdd,
        GroupNonUniformIMul => IMul,
        GroupNonUniformFMul => FMul,
        GroupNonUniformSMin => SMin,
        GroupNonUniformUMin => UMin,
        GroupNonUniformFMin => NMin,
        GroupNonUniformSMax => SMax,
        GroupNonUniformUMax => UMax,
        GroupNonUniformFMax => NMax,
        GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => BitwiseAnd,
        GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => BitwiseOr,
        _ => BitwiseXor,
    }
}

fn identity(op: Op, ty: Scalar) -> u64 {
    match op {
        Op::IMul => 1,
        Op::UMin | Op::BitwiseAnd | Op::LogicalAnd => ty.mask(),
        Op::SMin => ty.mask() >> 1,
        Op::SMax => (ty.mask() >> 1) + 1,
        Op::FMul => eval::from_f64(ty, 1.0),
        Op::NMin => eval::from_f64(ty, f64::INFINITY),
        Op::NMax => eval::from_f64(ty, f64::NEG_INFINITY),
        _ => 0,
    }
}
