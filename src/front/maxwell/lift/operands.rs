//! Registers, predicates and condition codes, and shorthands for the arithmetic on them.

use super::Lifter;
use crate::front::maxwell::isa::{Field, PT, RZ, Source};
use crate::ir::{Builder, Op, Type, Value};

/// The condition codes, in the order of P2R's bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Zero,
    Sign,
    Carry,
    Overflow,
    /// A sum of three terms carried twice.
    DoubleCarry,
}

pub const FLAGS: [Flag; 4] = [Flag::Zero, Flag::Sign, Flag::Carry, Flag::Overflow];

const FIRST_PREDICATE: usize = RZ as usize;
const FIRST_FLAG: usize = FIRST_PREDICATE + PT as usize;
const BARRIER_RESULT: usize = FIRST_FLAG + Flag::DoubleCarry as usize + 1;

/// Stands for one guard for as long as its predicate is not written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GuardId(u32);

/// The arms of the selection that a guarded write left in a register. Taking the one that applies
/// spares a chain of selections, and keeps addresses apart from what their registers held before.
#[derive(Clone, Copy)]
struct Selected {
    guard: GuardId,
    then: Value,
    otherwise: Value,
}

impl Selected {
    /// What the register holds where a guard holds and where it fails, if it is the same guard or
    /// its opposite.
    fn under(self, guard: Option<GuardId>) -> Option<[Value; 2]> {
        match self.guard.0 ^ guard?.0 {
            0 => Some([self.then, self.otherwise]),
            8 => Some([self.otherwise, self.then]),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
struct Place {
    register: Value,
    selected: Option<Selected>,
}

pub struct Registers {
    places: [Option<Place>; BARRIER_RESULT + 1],
    versions: [u32; PT as usize],
    clock: u32,
    guard: Option<GuardId>,
    /// The condition that selects between what is written and what was there.
    selects: Option<Value>,
}

impl Default for Registers {
    fn default() -> Self {
        Self { places: [None; _], versions: [0; _], clock: 0, guard: None, selects: None }
    }
}

impl Registers {
    /// Values from another node need not dominate this one.
    pub fn forget_guards(&mut self) {
        self.clock += 1;
        self.versions.fill(self.clock);
    }

    pub fn guard_id(&self, code: u32) -> Option<GuardId> {
        self.versions.get(code as usize & 7).map(|version| GuardId(version << 4 | code))
    }

    pub fn set_guard(&mut self, guard: Option<GuardId>, selects: Option<Value>) {
        (self.guard, self.selects) = (guard, selects);
    }
}

/// A value, or a number that becomes a constant of the type that its place calls for.
pub trait Arg: Copy {
    fn value(self, b: &mut Builder, ty: Type) -> Value;
}

impl Arg for Value {
    fn value(self, _: &mut Builder, _: Type) -> Value {
        self
    }
}

impl Arg for u32 {
    fn value(self, b: &mut Builder, ty: Type) -> Value {
        b.constant(ty, self.into())
    }
}

impl Arg for f64 {
    fn value(self, b: &mut Builder, ty: Type) -> Value {
        b.float(ty, self)
    }
}

/// Reading and writing.
impl Lifter<'_> {
    fn place(&mut self, at: usize) -> Place {
        *self.registers.places[at].get_or_insert_with(|| {
            let (ty, file, number) = match at {
                ..FIRST_PREDICATE => (Type::U32, 'R', at),
                FIRST_PREDICATE..FIRST_FLAG => (Type::BOOL, 'P', at - FIRST_PREDICATE),
                BARRIER_RESULT => (Type::U32, 'B', 0),
                _ => (Type::BOOL, ['Z', 'S', 'C', 'O', 'K'][at - FIRST_FLAG], 0),
            };
            Place { register: self.b.register(ty, file, number as u32, None), selected: None }
        })
    }

    #[inline]
    fn read_place(&mut self, at: usize, ty: Type) -> Value {
        let Place { register, selected } = self.place(at);
        match selected.and_then(|arms| arms.under(self.registers.guard)) {
            Some([holds, _]) => self.b.bitcast(holds, ty),
            None => self.b.read(register, ty),
        }
    }

    #[inline]
    fn write_place(&mut self, at: usize, mut value: Value) {
        let Place { register, selected: before } = self.place(at);
        let otherwise =
            before.and_then(|arms| arms.under(self.registers.guard)).map(|[_, fails]| fails);
        let mut selected = None;
        if let Some(condition) = self.registers.selects {
            let ty = self.b.ty(value);
            let otherwise = match otherwise {
                Some(otherwise) => self.b.bitcast(otherwise, ty),
                None => self.b.read(register, ty),
            };
            selected = self.registers.guard.map(|guard| Selected { guard, then: value, otherwise });
            value = self.b.select(condition, value, otherwise);
        } else if let (Some(otherwise), Some(branch)) = (otherwise, self.guarded) {
            // The path around the branch needs no selection either.
            let store = self.b.declare(Op::Store, Type::VOID, &[register.into(), otherwise.into()]);
            let header = &mut self.b[branch.header].insts;
            header.insert(header.len() - 1, store);
        }
        self.registers.places[at] = Some(Place { register, selected });
        self.b.write(register, value);
    }

    /// A 64-bit type takes the register and the next.
    pub(super) fn read(&mut self, register: u32, ty: Type) -> Value {
        if register >= RZ {
            self.b.constant(ty, 0)
        } else if ty.bits() == 64 {
            let [low, high] = [register, register + 1].map(|half| self.read(half, Type::U32));
            self.join(low, high, ty)
        } else {
            self.read_place(register as usize, ty)
        }
    }

    pub(super) fn write(&mut self, register: u32, value: Value) {
        if register >= RZ {
        } else if self.b.ty(value).bits() == 64 {
            let [low, high] = self.split(value);
            self.write(register, low);
            self.write(register + 1, high);
        } else {
            self.write_place(register as usize, value);
        }
    }

    /// Writes the destination register, and the condition codes if the instruction asks for that.
    pub(super) fn result(&mut self, value: Value) {
        self.write(self.i.get(Field::Dest), value);
        if self.i.is(Field::WritesCc) {
            self.set_plain_flags(value);
        }
    }

    /// Writes consecutive registers from the destination on.
    pub(super) fn results(&mut self, values: &[Value]) {
        let first = self.i.get(Field::Dest);
        (first..).zip(values).for_each(|(register, &value)| self.write(register, value));
    }

    /// `code` has the negation in bit 3.
    pub(super) fn predicate(&mut self, code: u32) -> Value {
        if code & 7 == PT {
            return self.b.bool(code == PT);
        }
        let value = self.read_place(FIRST_PREDICATE + (code as usize & 7), Type::BOOL);
        if code & 8 == 0 { value } else { self.not(value) }
    }

    pub(super) fn set_predicate(&mut self, number: u32, value: Value) {
        if number != PT {
            self.write_place(FIRST_PREDICATE + number as usize, value);
            self.registers.clock += 1;
            self.registers.versions[number as usize] = self.registers.clock;
        }
    }

    pub(super) fn flag(&mut self, flag: Flag) -> Value {
        self.read_place(FIRST_FLAG + flag as usize, Type::BOOL)
    }

    pub(super) fn set_flag(&mut self, flag: Flag, value: Value) {
        self.write_place(FIRST_FLAG + flag as usize, value);
        if flag == Flag::Carry && self.has_double_carry {
            let clear = self.b.bool(false);
            self.set_flag(Flag::DoubleCarry, clear);
        }
    }

    /// Where BAR.RED leaves its result for B2R.
    pub(super) fn barrier_register(&mut self) -> Value {
        self.place(BARRIER_RESULT).register
    }

    pub(super) fn source(&mut self, source: Source, ty: Type) -> Value {
        match source {
            Source::Register(register) => self.read(register, ty),
            Source::Constant { bank, offset } => self.constant(bank, offset, ty),
            Source::Immediate(bits) => {
                let bits = match ty {
                    Type::F64 => u64::from(bits) << 32,
                    _ => i64::from(bits as i32) as u64,
                };
                self.b.constant(ty, bits)
            }
        }
    }

    pub(super) fn a(&mut self, ty: Type) -> Value {
        self.read(self.i.base(), ty)
    }

    pub(super) fn second(&mut self, ty: Type) -> Value {
        self.source(self.i.source_b(), ty)
    }

    pub(super) fn third(&mut self, ty: Type) -> Value {
        self.source(self.i.source_c(), ty)
    }

    /// Operands A and B as integers.
    pub(super) fn pair(&mut self) -> [Value; 2] {
        [self.a(Type::U32), self.second(Type::U32)]
    }
}

/// Arithmetic.
impl Lifter<'_> {
    #[inline]
    pub(super) fn op(&mut self, op: Op, left: Value, right: impl Arg) -> Value {
        let ty = self.b.ty(left);
        let right = right.value(&mut self.b, ty);
        self.b.op(op, ty, [left, right])
    }

    #[inline]
    pub(super) fn test(&mut self, op: Op, left: Value, right: impl Arg) -> Value {
        let ty = self.b.ty(left);
        let right = right.value(&mut self.b, ty);
        self.b.test(op, left, right)
    }

    /// Applies a unary operation if a field is set.
    #[inline]
    pub(super) fn modify(&mut self, field: Field, op: Op, value: Value) -> Value {
        if self.i.is(field) { self.b.apply(op, [value]) } else { value }
    }

    pub(super) fn pick(
        &mut self,
        ty: Type,
        condition: Value,
        then: impl Arg,
        otherwise: impl Arg,
    ) -> Value {
        let (then, otherwise) = (then.value(&mut self.b, ty), otherwise.value(&mut self.b, ty));
        self.b.select(condition, then, otherwise)
    }

    /// 1 or 0.
    pub(super) fn count(&mut self, condition: Value) -> Value {
        self.pick(Type::U32, condition, 1, 0)
    }

    pub(super) fn not(&mut self, value: Value) -> Value {
        self.b.apply(Op::LogicalNot, [value])
    }

    pub(super) fn and(&mut self, left: Value, right: Value) -> Value {
        self.b.apply(Op::LogicalAnd, [left, right])
    }

    pub(super) fn or(&mut self, left: Value, right: Value) -> Value {
        self.b.apply(Op::LogicalOr, [left, right])
    }

    pub(super) fn is_negative(&mut self, value: Value) -> Value {
        self.test(Op::SLessThan, value, 0)
    }

    /// A shift by a count that is less than the width.
    pub(super) fn shifted(&mut self, op: Op, value: Value, count: u32) -> Value {
        if count == 0 {
            return value;
        }
        let count = self.b.u32(count);
        self.b.apply(op, [value, count])
    }

    /// Bits of a 32-bit integer.
    pub(super) fn field(&mut self, value: Value, at: u32, width: u32, signed: bool) -> Value {
        match (at, signed) {
            _ if at + width == 32 => {
                let op = if signed { Op::ShiftRightArithmetic } else { Op::ShiftRightLogical };
                self.shifted(op, value, at)
            }
            (0, false) => self.op(Op::BitwiseAnd, value, (1 << width) - 1),
            _ => {
                let op = if signed { Op::BitFieldSExtract } else { Op::BitFieldUExtract };
                let [at, width] = [at, width].map(|number| self.b.u32(number));
                self.b.apply(op, [value, at, width])
            }
        }
    }

    pub(super) fn with_field(&mut self, base: Value, insert: Value, at: u32, width: u32) -> Value {
        let [at, width] = [at, width].map(|number| self.b.u32(number));
        self.b.apply(Op::BitFieldInsert, [base, insert, at, width])
    }

    /// An integer of another width.
    pub(super) fn resize(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        if self.b.ty(value) == ty {
            return value;
        }
        self.b.op(if signed { Op::SConvert } else { Op::UConvert }, ty, [value])
    }

    pub(super) fn join(&mut self, low: Value, high: Value, ty: Type) -> Value {
        let halves = self.b.vector(&[low, high]);
        self.b.bitcast(halves, ty)
    }

    pub(super) fn split(&mut self, value: Value) -> [Value; 2] {
        let halves = self.b.bitcast(value, Type::U32.vector(2));
        [0, 1].map(|index| self.b.extract(halves, index))
    }
}
