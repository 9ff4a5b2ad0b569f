//! Arithmetic on 32-bit components.

use super::operands::ANY;
use super::{Lanes, Lifter, UNSET};
use crate::error::{Result, bail};
use crate::front::common::arithmetic::{
    extract_field, float_to_int, guarded_division, insert_field, is_nonzero, masked_shift,
    reciprocal, truth_mask,
};
use crate::front::d3d::arithmetic::{
    extended, first_bit_high, float_to_half, half_to_float, mad, masked_sad,
};
use crate::front::dxbc::opcode::Opcode;
use crate::front::dxbc::operand::{File, Operand, lanes};
use crate::front::dxbc::program::Instruction;
use crate::ir::{Builder, Op, Stage, Type, Value};

impl Lifter<'_> {
    #[inline(never)]
    pub(super) fn arithmetic(&mut self, it: &Instruction) -> Result<()> {
        use Opcode::*;
        match it.opcode {
            Dp2 | Dp3 | Dp4 => return self.dot(it),
            Mov => return self.mov(it),
            SinCos | UDiv | SwapC | IMul | UMul | UAddC | USubB => return self.two_results(it),
            DerivRtx | DerivRty | DerivRtxCoarse | DerivRtxFine | DerivRtyCoarse | DerivRtyFine => {
                self.expect_stage(Stage::Pixel, it)?;
            }
            _ => {}
        }
        let [Operand { mask, .. }, ref operands @ ..] = *it.operands else {
            bail!("the instruction could not be decoded")
        };
        let mut sources = [[UNSET; 4]; 4];
        self.read_sources(it, operands, mask, &mut sources)?;
        let [x, y, z, w] = &sources;
        let values = match plain(it.opcode) {
            Some(op) if operands.len() == 1 => {
                self.each_lane(it, mask, |b, at| b.apply(op, [x[at]]))
            }
            Some(op) => self.each_lane(it, mask, |b, at| b.apply(op, [x[at], y[at]])),
            None => {
                self.each_lane(it, mask, |b, at| compound(b, it.opcode, x[at], y[at], z[at], w[at]))
            }
        };
        self.result(it, 0, values)
    }

    #[inline(never)]
    fn mov(&mut self, it: &Instruction) -> Result<()> {
        let (result, source) = (&it.operands[0], &it.operands[1]);
        if result.file == File::Output && self.move_to_output(it)? {
            return Ok(());
        }
        let ty = if moves_floats(it, std::slice::from_ref(source)) { Type::F32 } else { ANY };
        let values = self.source(source, result.mask, ty)?;
        self.set_precision(it, result.mask);
        self.result(it, 0, values)
    }

    #[inline(never)]
    fn two_results(&mut self, it: &Instruction) -> Result<()> {
        let masks = [it.operands[0].mask, it.operands[1].mask];
        let (mut sources, mut seconds) = ([[UNSET; 4]; 4], [UNSET; 4]);
        self.read_sources(it, &it.operands[2..], masks[0] | masks[1], &mut sources)?;
        let [x, y, z, _] = &sources;
        let firsts = self.each_lane(it, masks[0] | masks[1], |b, at| {
            let wanted = masks.map(|mask| mask >> at & 1 != 0);
            let both = pair(b, it.opcode, [x[at], y[at], z[at]], wanted);
            seconds[at] = both[1];
            both[0]
        });
        self.result(it, 0, firsts)?;
        self.result(it, 1, seconds)
    }

    #[inline(always)]
    fn read_sources(
        &mut self,
        it: &Instruction,
        operands: &[Operand],
        mask: u8,
        sources: &mut [Lanes; 4],
    ) -> Result<()> {
        let mut floats = match it.opcode {
            Opcode::MovC | Opcode::SwapC if moves_floats(it, &operands[1..]) => 0b110,
            opcode => opcode.float_sources(),
        };
        for (index, operand) in operands.iter().enumerate() {
            let ty = if floats & 1 != 0 { Type::F32 } else { Type::U32 };
            self.read_source(operand, mask, ty, &mut sources[index % 4])?;
            floats >>= 1;
        }
        self.set_precision(it, 0);
        Ok(())
    }

    /// Computes the lanes of `mask`, each as precise as it is marked.
    #[inline(always)]
    fn each_lane(
        &mut self,
        it: &Instruction,
        mask: u8,
        mut compute: impl FnMut(&mut Builder, usize) -> Value,
    ) -> Lanes {
        let mut values = [UNSET; 4];
        for lane in lanes(mask & 0xf).map(|lane| lane & 3) {
            if it.precise() != 0 {
                self.set_precision(it, 1 << lane);
            }
            values[lane] = compute(&mut self.b, lane);
        }
        values
    }
}

/// A move takes its data for floats only where a modifier or saturation must look at them.
#[inline]
fn moves_floats(it: &Instruction, data: &[Operand]) -> bool {
    it.saturates() || data.iter().any(Operand::has_modifier)
}

/// The operation that is all of an opcode, on operands and a result of one type.
#[inline(always)]
pub fn plain(opcode: Opcode) -> Option<Op> {
    use Opcode::*;
    Some(match opcode {
        Add | DAdd => Op::FAdd,
        Mul | DMul => Op::FMul,
        Div | DDiv => Op::FDiv,
        // Where one operand is NaN, Direct3D gives the other.
        Min | DMin => Op::NMin,
        Max | DMax => Op::NMax,
        Exp => Op::Exp2,
        Log => Op::Log2,
        Frc => Op::Fract,
        Sqrt => Op::Sqrt,
        Rsq => Op::InverseSqrt,
        RoundNe => Op::RoundEven,
        RoundNi => Op::Floor,
        RoundPi => Op::Ceil,
        RoundZ => Op::Trunc,
        DerivRtx => Op::DPdx,
        DerivRty => Op::DPdy,
        DerivRtxCoarse => Op::DPdxCoarse,
        DerivRtyCoarse => Op::DPdyCoarse,
        DerivRtxFine => Op::DPdxFine,
        DerivRtyFine => Op::DPdyFine,
        And => Op::BitwiseAnd,
        Or => Op::BitwiseOr,
        Xor => Op::BitwiseXor,
        Not => Op::Not,
        IAdd => Op::IAdd,
        INeg => Op::SNegate,
        IMin => Op::SMin,
        IMax => Op::SMax,
        UMin => Op::UMin,
        UMax => Op::UMax,
        CountBits => Op::BitCount,
        FirstBitLo => Op::FindILsb,
        BfRev => Op::BitReverse,
        _ => return None,
    })
}

pub fn comparison(opcode: Opcode) -> Option<Op> {
    use Opcode::*;
    Some(match opcode {
        Eq | DEq => Op::FOrdEqual,
        // The one comparison that NaN makes true.
        Ne | DNe => Op::FUnordNotEqual,
        Lt | DLt => Op::FOrdLessThan,
        Ge | DGe => Op::FOrdGreaterThanEqual,
        IEq => Op::IEqual,
        INe => Op::INotEqual,
        ILt => Op::SLessThan,
        IGe => Op::SGreaterThanEqual,
        ULt => Op::ULessThan,
        UGe => Op::UGreaterThanEqual,
        _ => return None,
    })
}

/// One lane of an instruction on doubles.
pub fn single(b: &mut Builder, opcode: Opcode, [x, y, z, w]: Lanes) -> Value {
    match plain(opcode) {
        Some(op) if y == UNSET => b.apply(op, [x]),
        Some(op) => b.apply(op, [x, y]),
        None => compound(b, opcode, x, y, z, w),
    }
}

fn compound(b: &mut Builder, opcode: Opcode, x: Value, y: Value, z: Value, w: Value) -> Value {
    use Opcode::*;
    if let Some(op) = comparison(opcode) {
        let holds = b.test(op, x, y);
        return truth_mask(b, holds);
    }
    match opcode {
        DMov => x,
        MovC | DMovC => {
            let condition = is_nonzero(b, x);
            b.select(condition, y, z)
        }
        Mad | DFma => mad(b, [x, y, z]),
        Rcp | DRcp => reciprocal(b, x),
        IMad | UMad => {
            let product = b.apply(Op::IMul, [x, y]);
            b.apply(Op::IAdd, [product, z])
        }
        IShl => masked_shift(b, Op::ShiftLeftLogical, x, y),
        IShr => masked_shift(b, Op::ShiftRightArithmetic, x, y),
        UShr => masked_shift(b, Op::ShiftRightLogical, x, y),
        UBfe => extract_field(b, Op::BitFieldUExtract, z, y, x),
        IBfe => extract_field(b, Op::BitFieldSExtract, z, y, x),
        Bfi => insert_field(b, w, z, y, x),
        FirstBitHi | FirstBitShi => first_bit_high(b, x, opcode == FirstBitShi),
        MSad => masked_sad(b, x, y, z),
        FToI | FToU | DToI | DToU => float_to_int(b, x, Type::U32, matches!(opcode, FToI | DToI)),
        IToF => b.op(Op::ConvertSToF, Type::F32, [x]),
        UToF => b.op(Op::ConvertUToF, Type::F32, [x]),
        IToD => b.op(Op::ConvertSToF, Type::F64, [x]),
        UToD => b.op(Op::ConvertUToF, Type::F64, [x]),
        DToF => b.op(Op::FConvert, Type::F32, [x]),
        FToD => b.op(Op::FConvert, Type::F64, [x]),
        F32ToF16 => float_to_half(b, x),
        F16ToF32 => half_to_float(b, x),
        CheckAccessFullyMapped => {
            let mapped = is_nonzero(b, x);
            truth_mask(b, mapped)
        }
        _ => unreachable!("{opcode:?} is not arithmetic with one result"),
    }
}

/// One lane of an instruction with two results, of which `wanted` are written.
#[inline(never)]
fn pair(b: &mut Builder, opcode: Opcode, [x, y, z]: [Value; 3], wanted: [bool; 2]) -> [Value; 2] {
    use Opcode::*;
    let each = |part: &mut dyn FnMut(usize) -> Value| {
        [0, 1].map(|at| if wanted[at] { part(at) } else { UNSET })
    };
    match opcode {
        SinCos => each(&mut |at| b.apply([Op::Sin, Op::Cos][at], [x])),
        UDiv => each(&mut |at| guarded_division(b, [Op::UDiv, Op::UMod][at], x, y)),
        SwapC => {
            let swaps = is_nonzero(b, x);
            each(&mut |at| b.select(swaps, [z, y][at], [y, z][at]))
        }
        IMul | UMul if !wanted[0] => [UNSET, b.apply(Op::IMul, [x, y])],
        IMul | UMul => {
            let [low, high] =
                extended(b, if opcode == IMul { Op::SMulExtended } else { Op::UMulExtended }, x, y);
            [high, low]
        }
        UAddC => extended(b, Op::IAddCarry, x, y),
        USubB => extended(b, Op::ISubBorrow, x, y),
        _ => unreachable!("{opcode:?} is not arithmetic with two results"),
    }
}
