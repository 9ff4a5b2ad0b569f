//! Spells out vector, packing and wide arithmetic in scalar operations, which brings them the
//! evaluator's marks and a run's rounding choices.

use smallvec::{SmallVec, smallvec};

use super::compile::Compiler;
use super::step::{Action, Arithmetic, Slot, Span, Special, ZERO};
use crate::error::{Result, bail, ensure};
use crate::exec::{Cause, Cell};
use crate::ir::{Flags, Op, Scalar, eval};

pub type Slots = SmallVec<[Slot; 16]>;

impl Compiler<'_> {
    fn arithmetic(&self, op: Op, result: Scalar, operand: Scalar, given: &[Slot]) -> Action {
        let mut args = [ZERO; 4];
        args[..given.len()].copy_from_slice(given);
        let precise = self.module[self.value].flags.contains(Flags::PRECISE);
        Action::Arithmetic(Arithmetic { op, result, operand, args, precise, product: None })
    }

    pub fn componentwise(&mut self, op: Op, out: Span) -> Result<()> {
        let (result, operand) = (self.result_scalar()?, self.arg_scalar(0)?);
        ensure!(eval::scalar(op, result, operand, [0; 4]).is_some(), "its types do not suit it");
        let mut args = [Span::default(); 4];
        for (index, arg) in args.iter_mut().enumerate().take(op.info().operands.len()) {
            *arg = self.arg(index)?;
        }
        for (index, slot) in (0..).zip(out.slots()) {
            let action = self.arithmetic(op, result, operand, &args.map(|arg| arg.at(index)));
            self.emit(action, Span::one(slot));
        }
        Ok(())
    }

    /// One scalar operation on operands of `ty`, whose result is that too unless it is a test.
    pub fn calculate<const N: usize>(
        &mut self,
        op: Op,
        ty: Scalar,
        args: [Slot; N],
    ) -> Result<Slot> {
        self.temporary(self.arithmetic(op, ty, ty, &args))
    }

    pub fn convert(&mut self, op: Op, to: Scalar, from: Scalar, arg: Slot) -> Result<Slot> {
        self.temporary(self.arithmetic(op, to, from, &[arg]))
    }

    fn special(&mut self, op: Special, scalar: Scalar, args: [Slot; 2]) -> Result<Slot> {
        self.temporary(Action::Special { op, scalar, args })
    }

    pub fn choose(&mut self, condition: Slot, then: Slot, otherwise: Slot) -> Result<Slot> {
        self.temporary(Action::Select { condition, then, otherwise })
    }

    pub fn float(&mut self, ty: Scalar, number: f64) -> Result<Slot> {
        self.literal(eval::from_f64(ty, number))
    }

    pub fn undefined(&mut self, cause: Cause) -> Result<Slot> {
        Ok(self.constant(&[Cell::undefined(cause, self.value)])?.start)
    }

    /// Applies `each` to every item.
    pub fn map<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut each: impl FnMut(&mut Self, T) -> Result<Slot>,
    ) -> Result<Slots> {
        items.into_iter().map(|item| each(self, item)).collect()
    }

    pub fn fold(
        &mut self,
        op: Op,
        ty: Scalar,
        slots: impl IntoIterator<Item = Slot>,
    ) -> Result<Slot> {
        let mut slots = slots.into_iter();
        let first = slots.next().unwrap_or(ZERO);
        slots.try_fold(first, |so_far, next| self.calculate(op, ty, [so_far, next]))
    }

    pub fn derivative(&mut self, op: Op, out: Span) -> Result<()> {
        use Op::*;
        let (from, scalar) = (self.sized_arg(0, out.len)?, self.arg_scalar(0)?);
        // A plain derivative may be either kind, and Direct3D's compilers make it coarse.
        let fine = matches!(op, DPdxFine | DPdyFine | FwidthFine);
        let parts = self.map(from.slots(), |this, from| {
            let mut along =
                |along_y| this.temporary(Action::Derivative { from, scalar, along_y, fine });
            if !matches!(op, Fwidth | FwidthFine | FwidthCoarse) {
                return along(matches!(op, DPdy | DPdyFine | DPdyCoarse));
            }
            let both = [along(false)?, along(true)?];
            let sizes = this.map(both, |this, change| this.calculate(FAbs, scalar, [change]))?;
            this.fold(FAdd, scalar, sizes)
        })?;
        self.gather(parts, out)
    }

    /// An operation that is defined by a formula over its operands' components.
    pub fn formula(&mut self, op: Op, out: Span) -> Result<()> {
        use Op::*;
        let (ty, first) = (self.arg_scalar(0)?, self.arg(0)?);
        ensure!((1..=16).contains(&first.len), "it needs a scalar, vector or matrix");
        let parts = match op {
            Any => smallvec![self.fold(LogicalOr, ty, first.slots())?],
            All => smallvec![self.fold(LogicalAnd, ty, first.slots())?],
            PtrEqual | PtrNotEqual => {
                let (test, second) =
                    (if op == PtrEqual { IEqual } else { INotEqual }, self.single_arg(1)?);
                smallvec![self.calculate(test, ty, [first.start, second])?]
            }
            VectorExtractDynamic | VectorInsertDynamic => self.dynamic_component(op, first)?,
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => self.wide(op, ty, first)?,
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => {
                smallvec![self.integer_dot(op)?]
            }
            Modf | ModfStruct | Frexp | FrexpStruct => self.split_float(op, ty, first)?,
            Ldexp => {
                let (exponents, from) = (self.arg(1)?, self.arg_scalar(1)?);
                self.map(0..first.len, |this, index| {
                    let exponent =
                        this.convert(SConvert, Scalar::I64, from, exponents.at(index))?;
                    this.special(Special::Ldexp, ty, [first.at(index), exponent])
                })?
            }
            _ if (PackSnorm4x8..=PackHalf2x16).contains(&op) => self.pack(op, first)?,
            _ if (UnpackSnorm2x16..=UnpackUnorm4x8).contains(&op) => {
                self.unpack(op, first.start)?
            }
            _ if ty.is_float() => self.geometry(op, ty)?,
            _ => bail!("its types do not suit it"),
        };
        self.gather(parts, out)
    }

    fn dynamic_component(&mut self, op: Op, vector: Span) -> Result<Slots> {
        let operand = if op == Op::VectorInsertDynamic { 2 } else { 1 };
        let (index, ty) = (self.single_arg(operand)?, self.arg_scalar(operand)?);
        let undefined = self.undefined(Cause::OutOfBounds)?;
        let test = |this: &mut Self, op, number: u32| {
            let number = this.literal(number.into())?;
            this.calculate(op, ty, [index, number])
        };
        if op == Op::VectorInsertDynamic {
            let (new, inside) = (self.single_arg(1)?, test(self, Op::ULessThan, vector.len)?);
            return self.map(0..vector.len, |this, at| {
                let here = test(this, Op::IEqual, at)?;
                let kept = this.choose(inside, vector.at(at), undefined)?;
                this.choose(here, new, kept)
            });
        }
        let found = (0..vector.len).try_fold(undefined, |otherwise, at| {
            let here = test(self, Op::IEqual, at)?;
            self.choose(here, vector.at(at), otherwise)
        })?;
        Ok(smallvec![found])
    }

    /// The low halves of the results, then the high ones.
    fn wide(&mut self, op: Op, ty: Scalar, a: Span) -> Result<Slots> {
        let b = self.sized_arg(1, a.len)?;
        let low_op = match op {
            Op::IAddCarry => Op::IAdd,
            Op::ISubBorrow => Op::ISub,
            _ => Op::IMul,
        };
        let pairs = a.slots().zip(b.slots());
        let mut parts =
            self.map(pairs.clone(), |this, (a, b)| this.calculate(low_op, ty, [a, b]))?;
        let high = self.map(pairs.zip(parts.clone()), |this, ((a, b), low)| match op {
            Op::IAddCarry => this.calculate(Op::ULessThan, ty, [low, a]),
            Op::ISubBorrow => this.calculate(Op::ULessThan, ty, [a, b]),
            _ => this.special(Special::HighProduct { signed: op == Op::SMulExtended }, ty, [a, b]),
        })?;
        parts.extend(high);
        Ok(parts)
    }

    fn integer_dot(&mut self, op: Op) -> Result<Slot> {
        use Op::*;
        let ty = self.result_scalar()?;
        let signs = [!matches!(op, UDot | UDotAccSat), matches!(op, SDot | SDotAccSat)];
        let mut factors = [Slots::new(), Slots::new()];
        for (index, signed) in signs.into_iter().enumerate() {
            let (mut vector, mut from) = (self.arg(index)?, self.arg_scalar(index)?);
            if vector.len == 1 {
                (vector, from) = (self.repack(vector, 32, 8)?, Scalar::U8);
            }
            let extend = if signed { SConvert } else { UConvert };
            factors[index] =
                self.map(vector.slots(), |this, part| this.convert(extend, ty, from, part))?;
        }
        let [a, b] = factors;
        let products = self.pairwise(IMul, ty, &a, &b)?;
        let sum = self.fold(IAdd, ty, products)?;
        if matches!(op, SDot | UDot | SUDot) {
            return Ok(sum);
        }
        let accumulator = self.single_arg(2)?;
        self.special(Special::SaturatingSum { signed: signs[0] }, ty, [sum, accumulator])
    }

    /// Both parts of each float; the second goes through a pointer if the operation takes one.
    fn split_float(&mut self, op: Op, ty: Scalar, floats: Span) -> Result<Slots> {
        let is_modf = matches!(op, Op::Modf | Op::ModfStruct);
        let part = if is_modf { Special::Fraction } else { Special::Significand };
        let mut first =
            self.map(floats.slots(), |this, float| this.special(part, ty, [float, ZERO]))?;
        let second = self.map(floats.slots(), |this, float| match is_modf {
            true => this.calculate(Op::Trunc, ty, [float]),
            false => this.special(Special::Exponent, ty, [float, ZERO]),
        })?;
        if matches!(op, Op::Modf | Op::Frexp) {
            let stored = self.allocate(floats.len)?;
            self.gather(second, stored)?;
            self.store(1, stored)?;
        } else {
            first.extend(second);
        }
        Ok(first)
    }

    fn repack(&mut self, from: Span, from_bits: u32, to_bits: u32) -> Result<Span> {
        let out = self.allocate(from.len * from_bits / to_bits)?;
        self.emit(Action::Repack { from, from_bits, to_bits }, out);
        Ok(out)
    }

    /// The least normalised value of a packed field, and what 1 is stored as.
    fn normalised_range(&mut self, field: Scalar) -> Result<[Slot; 2]> {
        let signed = field.is_signed();
        let least = self.float(Scalar::F32, if signed { -1.0 } else { 0.0 })?;
        Ok([least, self.float(Scalar::F32, (field.mask() >> u32::from(signed)) as f64)?])
    }

    fn pack(&mut self, op: Op, floats: Span) -> Result<Slots> {
        let (field, float) = (packed_field(op), Scalar::F32);
        let fields = self.map(floats.slots(), |this, value| {
            if field.is_float() {
                return this.convert(Op::FConvert, field, float, value);
            }
            let ([least, scale], one) = (this.normalised_range(field)?, this.float(float, 1.0)?);
            let clamped = this.calculate(Op::FClamp, float, [value, least, one])?;
            let scaled = this.calculate(Op::FMul, float, [clamped, scale])?;
            let rounded = this.calculate(Op::Round, float, [scaled])?;
            let to_integer = if field.is_signed() { Op::ConvertFToS } else { Op::ConvertFToU };
            this.convert(to_integer, field, float, rounded)
        })?;
        let together = self.allocate(floats.len)?;
        self.gather(fields, together)?;
        Ok(self.repack(together, field.bits(), 32)?.slots().collect())
    }

    fn unpack(&mut self, op: Op, word: Slot) -> Result<Slots> {
        let (field, float) = (packed_field(op), Scalar::F32);
        let fields = self.repack(Span::one(word), 32, field.bits())?;
        self.map(fields.slots(), |this, value| {
            if field.is_float() {
                return this.convert(Op::FConvert, float, field, value);
            }
            let [least, scale] = this.normalised_range(field)?;
            let to_float = if field.is_signed() { Op::ConvertSToF } else { Op::ConvertUToF };
            let whole = this.convert(to_float, float, field, value)?;
            let scaled = this.calculate(Op::FDiv, float, [whole, scale])?;
            this.calculate(Op::FMax, float, [scaled, least])
        })
    }
}

fn packed_field(op: Op) -> Scalar {
    match op {
        Op::PackSnorm4x8 | Op::UnpackSnorm4x8 => Scalar::I8,
        Op::PackUnorm4x8 | Op::UnpackUnorm4x8 => Scalar::U8,
        Op::PackSnorm2x16 | Op::UnpackSnorm2x16 => Scalar::I16,
        Op::PackUnorm2x16 | Op::UnpackUnorm2x16 => Scalar::U16,
        _ => Scalar::F16,
    }
}
