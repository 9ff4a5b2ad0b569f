//! Arithmetic on scalars, vectors and matrices in terms of what TGSI has.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};

use super::vector::Vector;
use crate::front::tgsi::opcode::Opcode;
use crate::front::tgsi::syntax::{channels, first_channels};
use crate::ir::Op;

/// An operation on scalars or vectors. `wide` tells of its result; `args` are not empty.
pub fn operation<'c>(op: Op, wide: bool, args: &[Vector<'c>]) -> Vector<'c> {
    let [x, y, z] = [0, 1, 2].map(|at| args[at.min(args.len() - 1)]);
    comparison(op, x, y)
        .or_else(|| integer(op, wide, args, [x, y, z]))
        .or_else(|| common(op, x, y, z))
        .or_else(|| transcendental(op, x, y))
        .or_else(|| geometric(op, x, y, z))
        .or_else(|| packing(op, x))
        .unwrap_or_else(|| x.convert(op, wide, &args[1..]))
}

/// TGSI has "less", "at least", "equal" and "not equal"; the rest swap or negate those.
fn comparison<'c>(op: Op, x: Vector<'c>, y: Vector<'c>) -> Option<Vector<'c>> {
    use Op::*;
    let not = |holds: Vector<'c>| holds.map(Not);
    let at_least = |left: Vector<'c>, right| left.with(FOrdGreaterThanEqual, right);
    Some(match op {
        UGreaterThan => y.with(ULessThan, x),
        SGreaterThan => y.with(SLessThan, x),
        ULessThanEqual => y.with(UGreaterThanEqual, x),
        SLessThanEqual => y.with(SGreaterThanEqual, x),
        FOrdGreaterThan => y.less(x),
        FOrdLessThanEqual => at_least(y, x),
        FUnordLessThan => not(at_least(x, y)),
        FUnordGreaterThan => not(at_least(y, x)),
        FUnordLessThanEqual => not(y.less(x)),
        FUnordGreaterThanEqual => not(x.less(y)),
        FOrdNotEqual => x.less(y).with(BitwiseOr, y.less(x)),
        FUnordEqual => not(x.less(y).with(BitwiseOr, y.less(x))),
        IsNan => x.with(FUnordNotEqual, x),
        IsInf => x.abs().with(FOrdEqual, x.float(f64::INFINITY)),
        LogicalNot => not(x),
        LogicalAnd => x.with(BitwiseAnd, y),
        LogicalOr => x.with(BitwiseOr, y),
        LogicalEqual => x.with(IEqual, y),
        LogicalNotEqual => x.with(BitwiseXor, y),
        Any => x.fold(BitwiseOr),
        All => x.fold(BitwiseAnd),
        _ => return None,
    })
}

fn integer<'c>(
    op: Op,
    wide: bool,
    args: &[Vector<'c>],
    [x, y, z]: [Vector<'c>; 3],
) -> Option<Vector<'c>> {
    use Op::*;
    Some(match op {
        ISub => subtract(x, y),
        Not | BitwiseAnd | BitwiseOr | BitwiseXor if x.wide => {
            let [low, high] =
                [0, 1].map(|half| x.half(half).apply(op, &[y.half(half)][..args.len() - 1]));
            low.join(high)
        }
        ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => x.with(op, y.half(0)),
        BitFieldSExtract | BitFieldUExtract => x.apply(op, &[y.half(0), z.half(0)]),
        UConvert | SConvert if !wide => x.half(0),
        SMod => {
            // The remainder has the sign of the dividend, and the modulus that of the divisor.
            let (remainder, zero) = (x.with(SRem, y), x.bits(0));
            let differs = operation(BitwiseXor, wide, &[remainder, y]).with(SLessThan, zero);
            differs
                .with(BitwiseAnd, remainder.with(INotEqual, zero))
                .select(remainder.with(IAdd, y), remainder)
        }
        UClamp => x.with(UMax, y).with(UMin, z),
        SClamp => x.with(SMax, y).with(SMin, z),
        _ => return None,
    })
}

fn subtract<'c>(x: Vector<'c>, y: Vector<'c>) -> Vector<'c> {
    let negated =
        y.constant().map_or_else(|| y.map(Op::SNegate), |bits| y.word(bits.wrapping_neg()));
    x.with(Op::IAdd, negated)
}

fn clamp<'c>(x: Vector<'c>, least: Vector<'c>, most: Vector<'c>) -> Vector<'c> {
    if least.is(0.0) && most.is(1.0) {
        x.saturate()
    } else {
        x.with(Op::NMax, least).with(Op::NMin, most)
    }
}

fn common<'c>(op: Op, x: Vector<'c>, y: Vector<'c>, z: Vector<'c>) -> Option<Vector<'c>> {
    use Op::*;
    Some(match op {
        FNegate => -x,
        FAbs => x.abs(),
        FSub => x - y,
        FDiv => x / y,
        VectorTimesScalar => x * y,
        FMod => x - y * (x / y).map(Floor),
        FRem => x - y * (x / y).map(Trunc),
        Round => x.map(RoundEven),
        FMin => x.with(NMin, y),
        FMax => x.with(NMax, y),
        FClamp | NClamp => clamp(x, y, z),
        FMix if x.wide => x * (1.0 - z) + y * z,
        FMix => z.run(Opcode::LRP, &[y, x]),
        Step => y.less(x).select(x.float(0.0), x.float(1.0)),
        SmoothStep => {
            let t = clamp((z - x) / (y - x), x.float(0.0), x.float(1.0));
            t * t * t.mad(t.float(-2.0), t.float(3.0))
        }
        Radians => x * (PI / 180.0),
        Degrees => x * (180.0 / PI),
        DPdxCoarse => x.map(DPdx),
        DPdyCoarse => x.map(DPdy),
        Fwidth | FwidthCoarse => x.map(DPdx).abs() + x.map(DPdy).abs(),
        FwidthFine => x.map(DPdxFine).abs() + x.map(DPdyFine).abs(),
        QuantizeToF16 => x.like(
            x.components()
                .map(|part| part.reduce(Opcode::PK2H, 1, &[]).reduce(Opcode::UP2H, 1, &[])),
        ),
        _ => return None,
    })
}

fn transcendental<'c>(op: Op, x: Vector<'c>, y: Vector<'c>) -> Option<Vector<'c>> {
    use Op::*;
    let exp = |x: Vector<'c>| (x * LOG2_E).map(Exp2);
    let log = |x: Vector<'c>| x.map(Log2) * LN_2;
    let cosine_of_sine = || ((1.0 - x) * (1.0 + x)).map(Sqrt);
    Some(match op {
        Exp => exp(x),
        Log => log(x),
        Tan => x.map(Sin) / x.map(Cos),
        Asin => arctangent(x, cosine_of_sine()),
        Acos => arctangent(cosine_of_sine(), x),
        Atan => arctangent(x, x.float(1.0)),
        Atan2 => arctangent(x, y),
        Sinh => (exp(x) - exp(-x)) * 0.5,
        Cosh => (exp(x) + exp(-x)) * 0.5,
        // This form stays finite where the exponential overflows.
        Tanh => 1.0 - 2.0 / (exp(x * 2.0) + 1.0),
        Asinh => log(x.abs() + x.mad(x, x.float(1.0)).map(Sqrt)) * x.map(FSign),
        Acosh => log(x + x.mad(x, x.float(-1.0)).map(Sqrt)),
        Atanh => log((1.0 + x) / (1.0 - x)) * 0.5,
        _ => return None,
    })
}

/// The angle of the point (x, y), from a polynomial for the first octant.
fn arctangent<'c>(y: Vector<'c>, x: Vector<'c>) -> Vector<'c> {
    /// Of atan(t) / t in t squared, from the highest power down.
    const COEFFICIENTS: [f64; 9] = [
        0.0028662257,
        -0.0161657367,
        0.0429096138,
        -0.075290964,
        0.1065626393,
        -0.1420889944,
        0.1999355085,
        -0.3333314528,
        1.0,
    ];
    let t = x.abs().with(Op::NMin, y.abs()) / x.abs().with(Op::NMax, y.abs());
    let (square, zero) = (t * t, t.float(0.0));
    let octant = t * COEFFICIENTS[1..]
        .iter()
        .fold(t.float(COEFFICIENTS[0]), |sum, &next| sum.mad(square, t.float(next)));
    let quadrant = x.abs().less(y.abs()).select(FRAC_PI_2 - octant, octant);
    let half = x.less(zero).select(PI - quadrant, quadrant);
    y.less(zero).select(-half, half)
}

fn geometric<'c>(op: Op, x: Vector<'c>, y: Vector<'c>, z: Vector<'c>) -> Option<Vector<'c>> {
    use Op::*;
    let length = |v: Vector<'c>| if v.count() == 1 { v.abs() } else { v.dot(v).map(Sqrt) };
    let turned = |v: Vector<'c>, by: usize| v.like((0..3).map(|at| v.at((at + by) % 3)));
    Some(match op {
        Dot => x.dot(y),
        Length => length(x),
        Distance => length(x - y),
        Normalize => x * x.dot(x).map(InverseSqrt),
        Cross => turned(x, 1) * turned(y, 2) - turned(x, 2) * turned(y, 1),
        Reflect => x - y * (y.dot(x) * 2.0),
        FaceForward => z.dot(y).less(x.float(0.0)).select(x, -x),
        Refract => {
            let ratio = if z.wide == x.wide { z } else { z.convert(FConvert, x.wide, &[]) };
            let (cosine, zero) = (y.dot(x), x.float(0.0));
            let k = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
            k.less(zero)
                .select(zero, x * ratio - y * ratio.mad(cosine, k.with(NMax, zero).map(Sqrt)))
        }
        _ => return None,
    })
}

/// Spelled out, as Mesa does: few drivers have TGSI's own opcodes for normalised numbers.
fn packing(op: Op, x: Vector<'_>) -> Option<Vector<'_>> {
    use Op::*;
    let (bits, signed): (u32, _) = match op {
        PackHalf2x16 => return Some(x.reduce(Opcode::PK2H, 1, &[])),
        UnpackHalf2x16 => return Some(x.reduce(Opcode::UP2H, 2, &[])),
        PackUnorm4x8 | UnpackUnorm4x8 => (8, false),
        PackSnorm4x8 | UnpackSnorm4x8 => (8, true),
        PackUnorm2x16 | UnpackUnorm2x16 => (16, false),
        PackSnorm2x16 | UnpackSnorm2x16 => (16, true),
        _ => return None,
    };
    let scale = f64::from((1 << (bits - u32::from(signed))) - 1);
    let least = x.float(if signed { -1.0 } else { 0.0 });
    let offsets = x.like((0..32 / bits).map(|at| x.word(at * bits)));
    if matches!(op, PackUnorm4x8 | PackSnorm4x8 | PackUnorm2x16 | PackSnorm2x16) {
        let fields = (clamp(x, least, x.float(1.0)) * scale).map(RoundEven).map(ConvertFToS);
        return Some(
            x.word(0).apply(BitFieldInsert, &[fields, offsets, x.word(bits)]).fold(BitwiseOr),
        );
    }
    let fields =
        x.apply(if signed { BitFieldSExtract } else { BitFieldUExtract }, &[offsets, x.word(bits)]);
    let scaled = fields.map(ConvertSToF) / scale;
    Some(if signed { scaled.with(NMax, least) } else { scaled })
}

/// An operation with two results; `None` for any other.
pub fn pair<'c>(op: Op, x: Vector<'c>, y: Vector<'c>) -> Option<[Vector<'c>; 2]> {
    use Op::*;
    Some(match op {
        IAddCarry => {
            let sum = x.with(IAdd, y);
            [sum, sum.with(ULessThan, x).select(x.bits(1), x.bits(0))]
        }
        ISubBorrow => [subtract(x, y), x.with(ULessThan, y).select(x.bits(1), x.bits(0))],
        UMulExtended if !x.wide => [x.with(IMul, y), x.run(Opcode::UMUL_HI, &[y])],
        SMulExtended if !x.wide => [x.with(IMul, y), x.run(Opcode::IMUL_HI, &[y])],
        Modf | ModfStruct => {
            let whole = x.map(Trunc);
            [x - whole, whole]
        }
        Frexp | FrexpStruct => split_exponent(x),
        _ => return None,
    })
}

/// Takes the exponent's bits from the top word, and puts those of one half in their place.
fn split_exponent(x: Vector<'_>) -> [Vector<'_>; 2] {
    let (offset, width, half) = if x.wide { (20, 11, 1022) } else { (23, 8, 126u32) };
    let (top, field) = (x.half(x.wide.into()), [x.word(offset), x.word(width)]);
    let nonzero = x.with(Op::FUnordNotEqual, x.float(0.0));
    let exponent = top.apply(Op::BitFieldUExtract, &field).by(Op::IAdd, half.wrapping_neg());
    let top =
        nonzero.select(top.apply(Op::BitFieldInsert, &[x.word(half), field[0], field[1]]), top);
    [if x.wide { x.half(0).join(top) } else { top }, exponent.with(Op::BitwiseAnd, nonzero)]
}

/// An operation on matrices, each as its columns; a vector or scalar is one column. `None` for any
/// other operation.
pub fn matrix<'c>(op: Op, left: &[Vector<'c>], right: &[Vector<'c>]) -> Option<Vec<Vector<'c>>> {
    let (first, other) = (*left.first()?, right.first().copied());
    let times = |v: Vector<'c>| {
        (1..left.len()).fold(first * v.at(0), |sum, at| left[at].mad(v.at(at), sum))
    };
    let all = first_channels(left.len().min(4));
    Some(match op {
        Op::Transpose => (0..first.count())
            .map(|row| first.like(left.iter().map(|column| column.at(row))))
            .collect(),
        Op::MatrixTimesScalar => {
            left.iter().map(|&column| Some(column * other?)).collect::<Option<_>>()?
        }
        Op::MatrixTimesVector | Op::MatrixTimesMatrix => right.iter().copied().map(times).collect(),
        Op::VectorTimesMatrix => vec![first.like(right.iter().map(|&column| first.dot(column)))],
        Op::OuterProduct => other?.components().map(|factor| first * factor).collect(),
        Op::Determinant => vec![minor(left, all, all)],
        Op::MatrixInverse => {
            let cofactor = |column: usize, row: usize| {
                let minor = minor(left, all & !(1 << column), all & !(1 << row));
                if (column + row).is_multiple_of(2) { minor } else { -minor }
            };
            let adjugate: Vec<_> = (0..left.len())
                .map(|row| first.like((0..left.len()).map(|column| cofactor(column, row))))
                .collect();
            let determinant = first.dot(first.like(adjugate.iter().map(|column| column.at(0))));
            adjugate.into_iter().map(|column| column / determinant).collect()
        }
        _ => return None,
    })
}

/// The determinant of the columns and rows in two masks, by Laplace's expansion.
fn minor<'c>(matrix: &[Vector<'c>], columns: u8, rows: u8) -> Vector<'c> {
    let column = matrix[channels(columns).next().unwrap_or(0)];
    let rest = columns & columns.wrapping_sub(1);
    let terms = channels(rows)
        .enumerate()
        .map(|(place, row)| (if place % 2 == 0 { column.at(row) } else { -column.at(row) }, row));
    let add = |sum: Option<Vector<'c>>, (element, row): (Vector<'c>, usize)| {
        if rest == 0 {
            return Some(element);
        }
        let minor = minor(matrix, rest, rows & !(1 << row));
        Some(sum.map_or_else(|| element * minor, |sum| element.mad(minor, sum)))
    };
    terms.fold(None, add).unwrap_or(column.float(1.0))
}
