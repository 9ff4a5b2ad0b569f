//! The arithmetic operations and conversions among `dx.op`.

use rspirv::spirv::PackedVectorFormat;

use super::super::opcode::Opcode;
use super::{Lifted, Lifter};
use crate::error::{Result, bail, ensure};
use crate::front::common::arithmetic::{
    extract_field, float_to_int, guarded_division, insert_field, saturate,
};
use crate::front::d3d::arithmetic as d3d;
use crate::ir::{Builder, Flags, Op, Type, Value};

/// The operations that are one instruction on one float, and whether that takes a double.
fn float_function(opcode: Opcode) -> Option<(Op, bool)> {
    use Opcode::*;
    Some(match opcode {
        FAbs => (Op::FAbs, true),
        Frc => (Op::Fract, true),
        Sqrt => (Op::Sqrt, true),
        Rsqrt => (Op::InverseSqrt, true),
        Round_ne => (Op::RoundEven, true),
        Round_ni => (Op::Floor, true),
        Round_pi => (Op::Ceil, true),
        Round_z => (Op::Trunc, true),
        Cos => (Op::Cos, false),
        Sin => (Op::Sin, false),
        Tan => (Op::Tan, false),
        Acos => (Op::Acos, false),
        Asin => (Op::Asin, false),
        Atan => (Op::Atan, false),
        Hcos => (Op::Cosh, false),
        Hsin => (Op::Sinh, false),
        Htan => (Op::Tanh, false),
        Exp => (Op::Exp2, false),
        Log => (Op::Log2, false),
        _ => return None,
    })
}

impl Lifter<'_, '_> {
    pub(super) fn arithmetic(&mut self, opcode: Opcode) -> Result<Lifted> {
        let first = self.scalar(0)?;
        match self.b.ty(first) {
            ty if ty.is_float() => self.float_arithmetic(opcode, first, ty).map(Into::into),
            Type::U32 if (Opcode::IMul..=Opcode::USubb).contains(&opcode) => {
                self.two_results(opcode)
            }
            ty if ty.is_int() => self.integer_arithmetic(opcode, first, ty).map(Into::into),
            _ => bail!("it does not take booleans"),
        }
    }

    fn float_arithmetic(&mut self, opcode: Opcode, first: Value, ty: Type) -> Result<Value> {
        use Opcode::*;
        Ok(match opcode {
            _ if let Some((op, doubles)) = float_function(opcode) => {
                ensure!(doubles || ty != Type::F64, "it does not take doubles");
                self.b.apply(op, [first])
            }
            Saturate => saturate(&mut self.b, first),
            IsNaN => self.b.op(Op::IsNan, Type::BOOL, [first]),
            IsInf => self.b.op(Op::IsInf, Type::BOOL, [first]),
            IsFinite | IsNormal => self.classify(first, opcode == IsNormal),
            FMax | FMin => {
                let both = self.several::<2>(0, ty)?;
                self.b.apply(if opcode == FMax { Op::NMax } else { Op::NMin }, both)
            }
            // Unlike DXBC, DXIL says that a precise one is not fused.
            FMad if self.b.flags.contains(Flags::PRECISE) => {
                let [x, y, z] = self.several(0, ty)?;
                let product = self.b.apply(Op::FMul, [x, y]);
                self.b.apply(Op::FAdd, [product, z])
            }
            FMad => {
                let all = self.several(0, ty)?;
                d3d::mad(&mut self.b, all)
            }
            Fma => {
                let all = self.several::<3>(0, ty)?;
                let fused = self.b.apply(Op::Fma, all);
                // Only so is it certain to be one operation.
                self.b[fused].flags |= Flags::PRECISE;
                fused
            }
            Dot2 => self.dot::<2>(ty)?,
            Dot3 => self.dot::<3>(ty)?,
            Dot4 => self.dot::<4>(ty)?,
            DerivCoarseX => self.derivative(Op::DPdxCoarse, first)?,
            DerivCoarseY => self.derivative(Op::DPdyCoarse, first)?,
            DerivFineX => self.derivative(Op::DPdxFine, first)?,
            DerivFineY => self.derivative(Op::DPdyFine, first)?,
            _ => bail!("it does not take floats"),
        })
    }

    /// Whether a number is finite, and with `normal` also neither zero nor denormal.
    fn classify(&mut self, value: Value, normal: bool) -> Value {
        let (ty, b) = (self.b.ty(value), &mut self.b);
        let (size, infinity) = (b.apply(Op::FAbs, [value]), b.float(ty, f64::INFINITY));
        let finite = b.test(Op::FOrdLessThan, size, infinity);
        if !normal {
            return finite;
        }
        let least = match ty {
            Type::F16 => half::f16::MIN_POSITIVE.into(),
            Type::F32 => f32::MIN_POSITIVE.into(),
            _ => f64::MIN_POSITIVE,
        };
        let least = b.float(ty, least);
        let large = b.test(Op::FOrdGreaterThanEqual, size, least);
        b.apply(Op::LogicalAnd, [finite, large])
    }

    fn dot<const N: usize>(&mut self, ty: Type) -> Result<Value> {
        let (left, right) = (self.several::<N>(0, ty)?, self.several::<N>(N, ty)?);
        Ok(d3d::dot(&mut self.b, &left, &right))
    }

    /// Vulkan differentiates 32-bit floats only.
    fn derivative(&mut self, op: Op, value: Value) -> Result<Value> {
        self.need_quads(true)?;
        let (ty, wide) = (self.b.ty(value), self.convert(value, Type::F32)?);
        let slope = self.b.apply(op, [wide]);
        self.convert(slope, ty)
    }

    fn integer_arithmetic(&mut self, opcode: Opcode, first: Value, ty: Type) -> Result<Value> {
        use Opcode::*;
        let op = match opcode {
            IMax => Op::SMax,
            IMin => Op::SMin,
            UMax => Op::UMax,
            UMin => Op::UMin,
            IMad | UMad => {
                let [x, y, z] = self.several(0, ty)?;
                let product = self.b.apply(Op::IMul, [x, y]);
                return Ok(self.b.apply(Op::IAdd, [product, z]));
            }
            Msad => {
                let [reference, source, sum] = self.several(0, Type::U32)?;
                return Ok(d3d::masked_sad(&mut self.b, reference, source, sum));
            }
            Ibfe | Ubfe => {
                let [width, offset, value] = self.several(0, Type::U32)?;
                let op = if opcode == Ibfe { Op::BitFieldSExtract } else { Op::BitFieldUExtract };
                return Ok(extract_field(&mut self.b, op, value, offset, width));
            }
            Bfi => {
                let [width, offset, insert, base] = self.several(0, Type::U32)?;
                return Ok(insert_field(&mut self.b, base, insert, offset, width));
            }
            _ => return self.bit_function(opcode, first),
        };
        let both = self.several::<2>(0, ty)?;
        Ok(self.b.apply(op, both))
    }

    /// Vulkan has these for 32 bits only, so other widths are made of that.
    fn bit_function(&mut self, opcode: Opcode, mut value: Value) -> Result<Value> {
        use Opcode::*;
        let ty = self.b.ty(value);
        ensure!((Bfrev..=FirstbitSHi).contains(&opcode), "it does not take these integers");
        let signed = opcode == FirstbitSHi && ty == Type::U32;
        let b = &mut self.b;
        if opcode == FirstbitSHi && !signed {
            let top = b.u32(ty.bits() - 1);
            let sign = b.apply(Op::ShiftRightArithmetic, [value, top]);
            value = b.apply(Op::BitwiseXor, [value, sign]);
        }
        let of_word = |b: &mut Builder, word| match opcode {
            Bfrev => b.apply(Op::BitReverse, [word]),
            Countbits => b.apply(Op::BitCount, [word]),
            FirstbitLo => b.apply(Op::FindILsb, [word]),
            _ => d3d::first_bit_high(b, word, signed),
        };
        if ty != Type::U64 {
            let mut word = self.convert(value, Type::U32)?;
            if ty == Type::U16 && matches!(opcode, Bfrev | FirstbitHi | FirstbitSHi) {
                let half = self.b.u32(16);
                word = self.b.apply(Op::ShiftLeftLogical, [word, half]);
            }
            let result = of_word(&mut self.b, word);
            return if opcode == Bfrev { self.convert(result, ty) } else { Ok(result) };
        }
        let [low, high] = d3d::split_double(b, value).map(|word| of_word(b, word));
        let (near, far) = match opcode {
            Bfrev => return Ok(self.join_words([high, low], ty)),
            Countbits => return Ok(b.apply(Op::IAdd, [low, high])),
            FirstbitLo => (low, high),
            _ => (high, low),
        };
        // All ones, for no such bit, is the largest and stays as it is.
        let word = b.u32(32);
        let far = b.apply(Op::BitwiseOr, [far, word]);
        Ok(b.apply(Op::UMin, [near, far]))
    }

    /// The 64-bit number with these low and high words.
    pub(super) fn join_words(&mut self, words: [Value; 2], ty: Type) -> Value {
        let words = self.b.vector(&words);
        self.b.op(Op::Bitcast, ty, [words])
    }

    /// What gives a struct of two words: the high half first for a product, and else the result.
    fn two_results(&mut self, opcode: Opcode) -> Result<Lifted> {
        let [left, right] = self.several(0, Type::U32)?;
        let op = match opcode {
            Opcode::IMul => Op::SMulExtended,
            Opcode::UMul => Op::UMulExtended,
            Opcode::UAddc => Op::IAddCarry,
            Opcode::USubb => Op::ISubBorrow,
            _ => {
                let both =
                    [Op::UDiv, Op::UMod].map(|op| guarded_division(&mut self.b, op, left, right));
                return Ok(self.members(&both));
            }
        };
        let mut both = d3d::extended(&mut self.b, op, left, right);
        if opcode <= Opcode::UMul {
            both.reverse();
        }
        Ok(self.members(&both))
    }

    pub(super) fn packed_dot(&mut self, opcode: Opcode) -> Result<Lifted> {
        if opcode == Opcode::Dot2AddHalf {
            let (sum, mut parts) = (self.float(0)?, [Value(0); 4]);
            for (index, part) in (1..).zip(&mut parts) {
                let half = self.scalar(index)?;
                *part = self.convert(half, Type::F32)?;
            }
            let dot = d3d::dot(&mut self.b, &parts[..2], &parts[2..]);
            return Ok(self.b.apply(Op::FAdd, [sum, dot]).into());
        }
        let [sum, left, right] = self.several(0, Type::U32)?;
        let op = if opcode == Opcode::Dot4AddI8Packed { Op::SDot } else { Op::UDot };
        let format = PackedVectorFormat::PackedVectorFormat4x8Bit as u32;
        let dot = self.b.inst(op, Type::U32, &[left.into(), right.into(), format.into()]);
        Ok(self.b.apply(Op::IAdd, [sum, dot]).into())
    }

    pub(super) fn conversion(&mut self, opcode: Opcode) -> Result<Lifted> {
        use Opcode::*;
        let value = match opcode {
            LegacyF32ToF16 => {
                let float = self.float(0)?;
                d3d::float_to_half(&mut self.b, float)
            }
            LegacyF16ToF32 => {
                let bits = self.word(0)?;
                d3d::half_to_float(&mut self.b, bits)
            }
            MakeDouble => {
                let words = self.several(0, Type::U32)?;
                d3d::make_double(&mut self.b, words)
            }
            SplitDouble | LegacyDoubleToFloat | LegacyDoubleToSInt32 | LegacyDoubleToUInt32 => {
                let [double] = self.several(0, Type::F64)?;
                match opcode {
                    SplitDouble => {
                        let words = d3d::split_double(&mut self.b, double);
                        return Ok(self.members(&words));
                    }
                    LegacyDoubleToFloat => self.convert(double, Type::F32)?,
                    _ => {
                        float_to_int(&mut self.b, double, Type::U32, opcode == LegacyDoubleToSInt32)
                    }
                }
            }
            Unpack4x8 => return self.unpack(),
            Pack4x8 => self.pack()?,
            _ => {
                let (value, ty) = (self.scalar(0)?, self.overload()?);
                self.reinterpret(value, ty)?
            }
        };
        Ok(value.into())
    }

    fn unpack(&mut self) -> Result<Lifted> {
        let op = self.choice(0, &[Op::BitFieldUExtract, Op::BitFieldSExtract])?;
        let (packed, width) = (self.word(1)?, self.b.u32(8));
        // Extracting a member cuts it to 16 bits where those are wanted.
        let bytes = [0, 8, 16, 24].map(|start| {
            let start = self.b.u32(start);
            self.b.apply(op, [packed, start, width])
        });
        Ok(self.members(&bytes))
    }

    /// Both kinds of clamping take their input as signed.
    fn pack(&mut self) -> Result<Value> {
        let bounds = self.choice(0, &[None, Some([0, 255]), Some([-128, 127i32])])?;
        let (mut packed, width) = (self.b.u32(0), self.b.u32(8));
        for index in 0..4 {
            let mut part = self.scalar(1 + index)?;
            let (ty, b) = (self.b.ty(part), &mut self.b);
            ensure!(ty.is_int(), "it takes integers");
            if let Some(bounds) = bounds {
                let [least, most] = bounds.map(|bound| b.constant(ty, bound as u64));
                part = b.apply(Op::SClamp, [part, least, most]);
            }
            let (part, start) = (self.convert(part, Type::U32)?, self.b.u32(8 * index as u32));
            packed = self.b.apply(Op::BitFieldInsert, [packed, part, start, width]);
        }
        Ok(packed)
    }
}
