//! Atomics on any memory. What SPIR-V has no instruction for is a loop around a compare-and-swap.

use super::Lifter;
use super::memory::{Place, Width};
use crate::error::{Result, ensure};
use crate::front::common::memory::atomic;
use crate::front::maxwell::isa::{Field, Instruction, Opcode, RZ};
use crate::ir::{Op, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Add,
    Min,
    Max,
    /// Counts up to the operand, then starts again at zero.
    Increment,
    /// Counts down to zero, then starts again at the operand.
    Decrement,
    And,
    Or,
    Xor,
    Exchange,
    CompareSwap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Number {
    Integer { wide: bool, signed: bool },
    Float,
    Halves,
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Atomic {
    action: Action,
    pub number: Number,
}

impl Atomic {
    pub fn of(instruction: Instruction) -> Self {
        use Action::*;
        let integer = |wide, signed| Number::Integer { wide, signed };
        let number = match (instruction.opcode, instruction.get(Field::Size)) {
            (Opcode::AtomCas | Opcode::AtomsCas, size) => integer(size == 1, false),
            (_, size @ 0..3) => integer(size == 2, size == 1),
            (Opcode::Atoms, _) | (_, 5) => integer(true, true),
            (_, 3) => Number::Float,
            (_, 4) => Number::Halves,
            _ => Number::Unknown,
        };
        let action = match instruction.opcode {
            Opcode::AtomCas | Opcode::AtomsCas | Opcode::SuatomCas => CompareSwap,
            _ => [Add, Min, Max, Increment, Decrement, And, Or, Xor, Exchange]
                [instruction.get(Field::Mode) as usize],
        };
        Self { action, number }
    }

    pub fn ty(self) -> Type {
        if matches!(self.number, Number::Integer { wide: true, .. }) {
            Type::U64
        } else {
            Type::U32
        }
    }

    /// The atomic that does it, and the operation that gives the new value.
    fn ops(self) -> (Option<Op>, Option<Op>) {
        let (atomic, plain) = match (self.action, self.number) {
            (Action::Exchange, _) => return (Some(Op::AtomicExchange), None),
            (Action::CompareSwap, _) => return (Some(Op::AtomicCompareExchange), None),
            (Action::Add, Number::Float | Number::Halves) => return (None, Some(Op::FAdd)),
            (Action::Min, Number::Float | Number::Halves) => return (None, Some(Op::NMin)),
            (Action::Max, Number::Float | Number::Halves) => return (None, Some(Op::NMax)),
            (Action::Increment | Action::Decrement, _) => return (None, None),
            (Action::Add, _) => (Op::AtomicIAdd, Op::IAdd),
            (Action::Min, Number::Integer { signed: true, .. }) => (Op::AtomicSMin, Op::SMin),
            (Action::Max, Number::Integer { signed: true, .. }) => (Op::AtomicSMax, Op::SMax),
            (Action::Min, _) => (Op::AtomicUMin, Op::UMin),
            (Action::Max, _) => (Op::AtomicUMax, Op::UMax),
            (Action::And, _) => (Op::AtomicAnd, Op::BitwiseAnd),
            (Action::Or, _) => (Op::AtomicOr, Op::BitwiseOr),
            (Action::Xor, _) => (Op::AtomicXor, Op::BitwiseXor),
        };
        (Some(atomic), Some(plain))
    }
}

impl Lifter<'_> {
    pub(super) fn atomic(&mut self, place: Place, what: Atomic) -> Result<()> {
        const PLAIN_SWAP: u32 = 2;
        let ty = what.ty();
        let tests_swap = self.i.opcode == Opcode::AtomsCas && self.i.get(Field::Mode) != PLAIN_SWAP;
        ensure!(!tests_swap || ty == Type::U32, "ATOMS.CAST.64 is not supported");
        let [expected, value] = match what.action {
            Action::CompareSwap => self.i.swap_registers(ty.bits() / 32),
            _ => [RZ, self.i.get(Field::B)],
        }
        .map(|register| self.read(register, ty));
        let mut old = match (what.ops().0, place.at) {
            (Some(op @ Op::AtomicCompareExchange), None) => {
                atomic(&mut self.b, op, place.pointer, &[value, expected])
            }
            (Some(op), None) => atomic(&mut self.b, op, place.pointer, &[value]),
            _ => self.retry(place, |this, old| this.updated(what, old, value, expected)),
        };
        if tests_swap {
            let swapped = self.test(Op::IEqual, old, expected);
            old = self.count(swapped);
        }
        self.write(self.i.get_or(Field::Dest, RZ), old);
        Ok(())
    }

    /// Replaces a value by `update` of it, until no other lane came between. Gives the old value.
    fn retry(&mut self, place: Place, update: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        let (again, done) = (self.b.new_block(), self.b.new_block());
        self.b.branch(again);
        self.b.enter(again);
        let cell = atomic(&mut self.b, Op::AtomicLoad, place.pointer, &[]);
        let word = Width { bytes: 4, signed: false };
        let old = place.at.map_or(cell, |at| self.part_of_cell(cell, at, word));
        let mut new = update(self, old);
        if let Some(at) = place.at {
            let [part, others] = self.placed(new, 32, at, Type::U64);
            let kept = self.op(Op::BitwiseAnd, cell, others);
            new = self.op(Op::BitwiseOr, kept, part);
        }
        let found = atomic(&mut self.b, Op::AtomicCompareExchange, place.pointer, &[new, cell]);
        let swapped = self.test(Op::IEqual, found, cell);
        self.b.branch_if(swapped, done, again);
        self.b.enter(done);
        old
    }

    fn updated(&mut self, what: Atomic, old: Value, value: Value, expected: Value) -> Value {
        let ty = what.ty();
        match (what.action, what.ops().1) {
            (_, Some(op)) => {
                let as_type = match (op, what.number) {
                    (Op::FAdd | Op::NMin | Op::NMax, Number::Float) => Type::F32,
                    (Op::FAdd | Op::NMin | Op::NMax, _) => Type::F16.vector(2),
                    _ => ty,
                };
                let operands = [old, value].map(|operand| self.b.bitcast(operand, as_type));
                let new = self.b.apply(op, operands);
                self.b.bitcast(new, ty)
            }
            (Action::Increment, _) => {
                let (wraps, next) =
                    (self.test(Op::UGreaterThanEqual, old, value), self.op(Op::IAdd, old, 1));
                self.pick(ty, wraps, 0, next)
            }
            (Action::Decrement, _) => {
                // Below zero is above every operand.
                let next = self.op(Op::ISub, old, 1);
                self.op(Op::UMin, next, value)
            }
            (Action::CompareSwap, _) => {
                let matches = self.test(Op::IEqual, old, expected);
                self.b.select(matches, value, old)
            }
            _ => value,
        }
    }
}
