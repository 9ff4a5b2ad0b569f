//! The one evaluator of scalar operations, for the interpreter and for constant folding.
//!
//! What is undefined follows the SPIR-V and GLSL.std.450 specifications, and what is inexact follows
//! "Precision and Operation of SPIR-V Instructions" in the Vulkan specification.

use std::f64::consts::{LN_2, PI};

use half::f16;

use super::{Op, Scalar, Typing};

/// The bits that an operation gives, zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// For an undefined result, what common hardware gives.
    pub bits: u64,
    pub undefined: bool,
}

/// Takes the function that computes an operation, so that a caller with many operands chooses the
/// operation once and not for each of them.
pub trait Apply {
    fn apply(&mut self, compute: impl Fn([u64; 4]) -> Outcome);
}

/// One component of an operation whose [`Typing`] is not `Other`. `operand` is the type of the
/// first of `args`, which are zero-extended and as many as the operation takes. A derivative has no
/// result, and neither has a float operation on another type.
pub fn scalar(op: Op, result: Scalar, operand: Scalar, args: [u64; 4]) -> Option<Outcome> {
    struct Once([u64; 4], Option<Outcome>);
    impl Apply for Once {
        #[inline]
        fn apply(&mut self, compute: impl Fn([u64; 4]) -> Outcome) {
            self.1 = Some(compute(self.0));
        }
    }
    let mut once = Once(args, None);
    dispatch(op, result, operand, &mut once);
    once.1
}

/// Hands `to` the function behind [`scalar`], if there is one.
pub fn dispatch(op: Op, result: Scalar, operand: Scalar, to: &mut impl Apply) {
    match op.typing() {
        Typing::Int | Typing::Shift | Typing::Logic => integer(op, result, to),
        Typing::IntTest => integer_test(op, operand, to),
        Typing::Float if result.is_float() => float(op, result, to),
        Typing::FloatTest if operand.is_float() => float_test(op, operand, to),
        Typing::Convert => convert(op, result, operand, to),
        Typing::Float | Typing::FloatTest | Typing::Other => {}
    }
}

/// The value of the low bits of an integer of this width, taken as signed.
#[inline]
pub fn signed(ty: Scalar, bits: u64) -> i64 {
    let unused = 64 - ty.bits();
    (bits << unused) as i64 >> unused
}

/// The value of a float's bits. Any other type is read as `F32`.
#[inline]
pub fn to_f64(ty: Scalar, bits: u64) -> f64 {
    match ty {
        Scalar::F64 => f64::from_bits(bits),
        Scalar::F16 => f16::from_bits(bits as u16).to_f64(),
        _ => f32::from_bits(bits as u32).into(),
    }
}

/// The bits of the nearest float, with ties to even. Any other type is taken as `F32`.
#[inline]
pub fn from_f64(ty: Scalar, value: f64) -> u64 {
    match ty {
        Scalar::F64 => value.to_bits(),
        Scalar::F16 => f16::from_f32(round_to_odd(value)).to_bits().into(),
        _ => (value as f32).to_bits().into(),
    }
}

/// Narrows so that a second rounding, to fewer bits, gives what one rounding would have.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if !nearest.is_finite() || f64::from(nearest) == value {
        return nearest;
    }
    let overshot = f64::from(nearest).abs() > value.abs();
    f32::from_bits((nearest.to_bits() - u32::from(overshot)) | 1)
}

/// The smallest normal number of a float type, and the gap between 1 and the next number.
fn float_limits(ty: Scalar) -> (f64, f64) {
    match ty {
        Scalar::F64 => (f64::MIN_POSITIVE, f64::EPSILON),
        Scalar::F16 => (f16::MIN_POSITIVE.to_f64(), f16::EPSILON.to_f64()),
        _ => (f32::MIN_POSITIVE.into(), f32::EPSILON.into()),
    }
}

/// The gap between the floats of this type around `value`.
pub fn ulp(ty: Scalar, value: f64) -> f64 {
    let (smallest, epsilon) = float_limits(ty);
    let power_of_two = f64::from_bits(value.to_bits() & f64::INFINITY.to_bits());
    power_of_two.max(smallest) * epsilon
}

/// A zero of the same sign in place of a denormal float.
#[inline]
pub fn flush(ty: Scalar, bits: u64) -> u64 {
    let denormal = to_f64(ty, bits).abs() < float_limits(ty).0;
    if denormal { bits & sign_bit(ty) } else { bits }
}

#[inline]
fn sign_bit(ty: Scalar) -> u64 {
    1 << (ty.bits() - 1)
}

/// One arm for each operation: its result from the operands, and after `=>` when that is undefined.
macro_rules! operations {
    ($op:expr, $to:expr, $read:expr, $write:expr;
     $($($name:ident)|+ ($($arg:ident),*) $value:expr $(=> $undefined:expr)?;)*) => {
        match $op {
            $($(Op::$name)|+ => $to.apply(|args| {
                let [$($arg,)* ..] = args;
                $(let $arg = $read($arg);)*
                Outcome { bits: $write($value), undefined: false $(|| $undefined)? }
            }),)*
            _ => {}
        }
    };
}

fn integer(op: Op, ty: Scalar, to: &mut impl Apply) {
    let (width, mask) = (u64::from(ty.bits()), ty.mask());
    let s = move |bits| signed(ty, bits);
    let no_quotient = move |a, b| b == 0 || (a == sign_bit(ty) && b == mask);
    let overhangs = move |offset: u64, count| offset.saturating_add(count) > width;
    // Hardware wraps a field's offset and count, then stops the field at the top bit.
    let field = move |offset: u64, count: u64| {
        let count = if overhangs(offset, count) { count & (width - 1) } else { count };
        let offset = offset & (width - 1);
        (offset, count.min(width - offset))
    };
    let ones = |count: u64| u64::MAX.checked_shr(64 - count as u32).unwrap_or(0);
    let msb = |bits: u64| bits.checked_ilog2().map_or(u64::MAX, u64::from);
    operations! { op, to, (|bits: u64| bits), (|bits: u64| bits & mask);
        SNegate(a) a.wrapping_neg();
        Not | LogicalNot(a) !a;
        BitReverse(a) a.reverse_bits() >> (64 - width);
        IAdd(a, b) a.wrapping_add(b);
        ISub(a, b) a.wrapping_sub(b);
        IMul(a, b) a.wrapping_mul(b);
        UDiv(a, b) a.checked_div(b).unwrap_or(mask) => b == 0;
        UMod(a, b) a.checked_rem(b).unwrap_or(mask) => b == 0;
        SDiv(a, b) if s(b) == 0 { mask } else { s(a).wrapping_div(s(b)) as u64 } => no_quotient(a, b);
        SRem(a, b) if s(b) == 0 { mask } else { s(a).wrapping_rem(s(b)) as u64 } => no_quotient(a, b);
        SMod(a, b) signed_modulo(s(a), s(b)) as u64 => no_quotient(a, b);
        BitwiseOr | LogicalOr(a, b) a | b;
        BitwiseXor | LogicalNotEqual(a, b) a ^ b;
        BitwiseAnd | LogicalAnd(a, b) a & b;
        LogicalEqual(a, b) !(a ^ b);
        ShiftLeftLogical(a, b) a << (b & (width - 1)) => b >= width;
        ShiftRightLogical(a, b) a >> (b & (width - 1)) => b >= width;
        ShiftRightArithmetic(a, b) (s(a) >> (b & (width - 1))) as u64 => b >= width;
        BitFieldUExtract(a, offset, count) {
            let (offset, count) = field(offset, count);
            (a >> offset) & ones(count)
        } => overhangs(offset, count);
        BitFieldSExtract(a, offset, count) match field(offset, count) {
            (_, 0) => 0,
            (offset, count) => ((a << (64 - offset - count)) as i64 >> (64 - count)) as u64,
        } => overhangs(offset, count);
        BitFieldInsert(a, insert, offset, count) {
            let (offset, count) = field(offset, count);
            (a & !(ones(count) << offset)) | ((insert & ones(count)) << offset)
        } => overhangs(offset, count);
        SAbs(a) s(a).unsigned_abs();
        SSign(a) s(a).signum() as u64;
        FindILsb(a) if a == 0 { mask } else { a.trailing_zeros().into() };
        FindUMsb(a) msb(a);
        FindSMsb(a) msb((s(a) ^ (s(a) >> 63)) as u64);
        UMin(a, b) a.min(b);
        UMax(a, b) a.max(b);
        SMin(a, b) s(a).min(s(b)) as u64;
        SMax(a, b) s(a).max(s(b)) as u64;
        UClamp(a, low, high) a.max(low).min(high) => low > high;
        SClamp(a, low, high) s(a).max(s(low)).min(s(high)) as u64 => s(low) > s(high);
    }
}

/// The remainder with the sign of `b`.
fn signed_modulo(a: i64, b: i64) -> i64 {
    if b == 0 {
        return -1;
    }
    let remainder = a.wrapping_rem(b);
    if remainder != 0 && (remainder < 0) != (b < 0) { remainder + b } else { remainder }
}

fn integer_test(op: Op, ty: Scalar, to: &mut impl Apply) {
    let s = move |bits| signed(ty, bits);
    operations! { op, to, (|bits: u64| bits), u64::from;
        IEqual(a, b) a == b;
        INotEqual(a, b) a != b;
        UGreaterThan(a, b) a > b;
        UGreaterThanEqual(a, b) a >= b;
        ULessThan(a, b) a < b;
        ULessThanEqual(a, b) a <= b;
        SGreaterThan(a, b) s(a) > s(b);
        SGreaterThanEqual(a, b) s(a) >= s(b);
        SLessThan(a, b) s(a) < s(b);
        SLessThanEqual(a, b) s(a) <= s(b);
    }
}

/// Narrower floats are computed as `f64`, which is wide enough for the second rounding to be harmless.
fn float(op: Op, ty: Scalar, to: &mut impl Apply) {
    // These choose or edit bits, which keeps the payload of a NaN.
    let x = move |bits| to_f64(ty, bits);
    let nan = move |bits| x(bits).is_nan();
    let below = move |a, b| x(a).total_cmp(&x(b)).is_lt();
    let min = move |a, b| if nan(a) || (!nan(b) && below(b, a)) { b } else { a };
    let max = move |a, b| if nan(a) || (!nan(b) && below(a, b)) { b } else { a };
    operations! { op, to, (|bits: u64| bits), (|bits: u64| bits & ty.mask());
        FNegate(a) a ^ sign_bit(ty);
        FAbs(a) a & !sign_bit(ty);
        NMin(a, b) min(a, b);
        NMax(a, b) max(a, b);
        FMin(a, b) min(a, b) => nan(a) || nan(b);
        FMax(a, b) max(a, b) => nan(a) || nan(b);
        NClamp(a, low, high) min(max(a, low), high) => x(low) > x(high);
        FClamp(a, low, high) min(max(a, low), high)
            => x(low) > x(high) || nan(a) || nan(low) || nan(high);
    }
    let round = move |value| x(from_f64(ty, value));
    operations! { op, to, x, (|value: f64| from_f64(ty, value));
        QuantizeToF16(a) to_f64(Scalar::F16, flush(Scalar::F16, from_f64(Scalar::F16, a)));
        FAdd(a, b) a + b;
        FSub(a, b) a - b;
        FMul(a, b) a * b;
        FDiv(a, b) a / b;
        FRem(a, b) a % b => b == 0.0;
        FMod(a, b) float_modulo(a, b) => b == 0.0;
        Round | RoundEven(a) a.round_ties_even();
        Trunc(a) a.trunc();
        Floor(a) a.floor();
        Ceil(a) a.ceil();
        Fract(a) a - a.floor();
        FSign(a) f64::from(i8::from(a > 0.0) - i8::from(a < 0.0)) => a.is_nan();
        Radians(a) a.to_radians();
        Degrees(a) a.to_degrees();
        Sin(a) a.sin();
        Cos(a) a.cos();
        Tan(a) a.tan();
        Asin(a) a.asin() => a.abs() > 1.0;
        Acos(a) a.acos() => a.abs() > 1.0;
        Atan(a) a.atan();
        Sinh(a) a.sinh();
        Cosh(a) a.cosh();
        Tanh(a) a.tanh();
        Asinh(a) a.asinh();
        Acosh(a) a.acosh() => a < 1.0;
        Atanh(a) a.atanh() => a.abs() >= 1.0;
        Exp(a) a.exp();
        Exp2(a) a.exp2();
        Log(a) a.ln() => a <= 0.0;
        Log2(a) a.log2() => a <= 0.0;
        Sqrt(a) a.sqrt() => a < 0.0;
        InverseSqrt(a) a.sqrt().recip() => a <= 0.0;
        Atan2(a, b) a.atan2(b) => a == 0.0 && b == 0.0;
        Pow(a, b) if a > 0.0 { a.powf(b) } else { (b * a.log2()).exp2() }
            => a < 0.0 || (a == 0.0 && b <= 0.0);
        Step(edge, a) if a < edge { 0.0 } else { 1.0 };
        FMix(a, b, t) round(a * round(1.0 - t)) + round(b * t);
        SmoothStep(low, high, a) {
            let t = (a - low) / (high - low);
            let t = if t.is_nan() { 0.0 } else { t.clamp(0.0, 1.0) };
            t * t * (3.0 - 2.0 * t)
        } => low >= high;
        Fma(a, b, c) match ty {
            Scalar::F32 => (a as f32).mul_add(b as f32, c as f32).into(),
            _ => a.mul_add(b, c),
        };
    }
}

/// The remainder with the sign of `b`.
fn float_modulo(a: f64, b: f64) -> f64 {
    let remainder = a % b;
    if remainder != 0.0 && (remainder < 0.0) != (b < 0.0) { remainder + b } else { remainder }
}

fn float_test(op: Op, ty: Scalar, to: &mut impl Apply) {
    let unordered = |a: f64, b: f64| a.is_nan() || b.is_nan();
    operations! { op, to, (|bits| to_f64(ty, bits)), u64::from;
        IsNan(a) a.is_nan();
        IsInf(a) a.is_infinite();
        FOrdEqual(a, b) a == b;
        FUnordEqual(a, b) a == b || unordered(a, b);
        FOrdNotEqual(a, b) a != b && !unordered(a, b);
        FUnordNotEqual(a, b) a != b;
        FOrdLessThan(a, b) a < b;
        FUnordLessThan(a, b) a < b || unordered(a, b);
        FOrdGreaterThan(a, b) a > b;
        FUnordGreaterThan(a, b) a > b || unordered(a, b);
        FOrdLessThanEqual(a, b) a <= b;
        FUnordLessThanEqual(a, b) a <= b || unordered(a, b);
        FOrdGreaterThanEqual(a, b) a >= b;
        FUnordGreaterThanEqual(a, b) a >= b || unordered(a, b);
    }
}

fn convert(op: Op, result: Scalar, operand: Scalar, to: &mut impl Apply) {
    let reads_float = matches!(op, Op::ConvertFToU | Op::ConvertFToS | Op::FConvert);
    let writes_float = matches!(op, Op::ConvertUToF | Op::ConvertSToF | Op::FConvert);
    if (reads_float && !operand.is_float()) || (writes_float && !result.is_float()) {
        return;
    }
    let mask = result.mask();
    let whole = move |bits| to_f64(operand, bits).trunc();
    let (half, largest) = (sign_bit(result) as f64, (mask >> 1) as i64);
    // Going through `f64` would round a 64-bit integer twice.
    let to_float = move |single: f32, double: f64| match result {
        Scalar::F32 => single.to_bits().into(),
        _ => from_f64(result, double),
    };
    operations! { op, to, (|bits: u64| bits), (|bits: u64| bits & mask);
        ConvertFToU(a) (whole(a) as u64).min(mask) => !(0.0..2.0 * half).contains(&whole(a));
        ConvertFToS(a) (whole(a) as i64).clamp(!largest, largest) as u64
            => !(-half..half).contains(&whole(a));
        ConvertUToF(a) to_float(a as f32, a as f64);
        ConvertSToF(a) to_float(signed(operand, a) as f32, signed(operand, a) as f64);
        UConvert(a) a;
        SConvert(a) signed(operand, a) as u64;
        FConvert(a) from_f64(result, to_f64(operand, a));
        BitCount(a) a.count_ones().into();
    }
}

/// Whether every driver gives the correctly rounded result of an operation that [`scalar`] computes,
/// which makes it safe to fold and to compare bit for bit. Denormals and the payload of a NaN aside.
pub fn is_exact(op: Op) -> bool {
    use Op::*;
    match op.typing() {
        Typing::Float => {
            matches!(op, FNegate | FAbs | FSign | FAdd | FSub | FMul | QuantizeToF16 | Step)
                || matches!(op, RoundEven | Trunc | Floor | Ceil | Fract)
                || matches!(op, FMin | FMax | NMin | NMax | FClamp | NClamp)
        }
        Typing::Other => false,
        _ => true,
    }
}

/// How far a driver's result may lie from `result`, the true one for `args`. Where Vulkan only says
/// that the precision is inherited from a formula, this is that formula's error to first order.
pub fn allowed_error(op: Op, ty: Scalar, args: [f64; 3], result: f64) -> f64 {
    let [a, b, c] = args;
    let half = ty == Scalar::F16;
    let ulps = |count: f64| count * ulp(ty, result);
    let exp = |x: f64| if half { 1.0 } else { 3.0 } + 2.0 * x.abs();
    let log = |x: f64, logarithm: f64| match (0.5..=2.0).contains(&x) {
        true => 0.5f64.powi(if half { 7 } else { 21 }),
        false => 3.0 * ulp(ty, logarithm),
    };
    // Vulkan promises nothing outside one turn, where reducing the angle costs its last bits.
    let sine =
        0.5f64.powi(if half { 7 } else { 11 }) + if a.abs() > PI { 2.0 * ulp(ty, a) } else { 0.0 };
    match op {
        Op::FDiv => ulps(2.5),
        Op::FRem | Op::FMod => 4.0 * ulp(ty, a),
        Op::Round if a.fract().abs() == 0.5 => 1.0,
        Op::Radians | Op::Degrees => ulps(1.5),
        Op::InverseSqrt => ulps(2.0),
        Op::Sqrt => ulps(4.5),
        Op::Exp | Op::Exp2 => ulps(exp(a)),
        Op::Log | Op::Log2 => log(a, result),
        Op::Pow => ulps(exp(b * a.log2())) + (result * b).abs() * LN_2 * log(a, a.log2()),
        Op::Sin | Op::Cos => sine,
        Op::Tan => sine * (1.0 + result.abs()) / a.cos().abs() + ulps(2.5),
        Op::Asin | Op::Acos | Op::Atan | Op::Atan2 => ulps(if half { 5.0 } else { 4096.0 }),
        Op::Sinh | Op::Cosh => exp(a) * ulp(ty, a.cosh()) + ulps(1.0),
        Op::Tanh => 2.0 * exp(a.abs().min(10.0)) * ulp(ty, 1.0) + ulps(2.5),
        Op::Asinh | Op::Acosh | Op::Atanh => log(1.0, result) + ulps(8.0),
        Op::FMix => 2.0 * ulp(ty, a.abs().max(b.abs()) * c.abs().max(1.0)),
        Op::SmoothStep => ulps(10.0),
        Op::Fma => 0.5 * ulp(ty, a * b) + ulps(0.5),
        _ => 0.0,
    }
}
