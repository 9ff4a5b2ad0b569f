//! Scalar arithmetic that Direct3D and the hardware define where SPIR-V does not.
//!
//! No guard computes an undefined result and then discards it: the operand is made safe first, so
//! the interpreter's marks mean a real fault. A guard that a constant operand makes needless is left
//! out, since most counts and divisors are constants.

use crate::ir::{Builder, Op, Type, Value};

/// A shift whose count is taken modulo the width of `value`.
pub fn masked_shift(b: &mut Builder, op: Op, value: Value, count: Value) -> Value {
    let count = masked(b, count, b.ty(value).bits());
    b.apply(op, [value, count])
}

fn masked(b: &mut Builder, count: Value, width: u32) -> Value {
    let (ty, mask) = (b.ty(count), u64::from(width - 1));
    match b.constant_bits(count) {
        Some(bits) => b.constant(ty, bits & mask),
        None => {
            let mask = b.constant(ty, mask);
            b.apply(Op::BitwiseAnd, [count, mask])
        }
    }
}

/// `UDiv`, `UMod`, `SDiv` or `SRem`. Vulkan leaves `SRem` undefined for negative operands, and NVIDIA's
/// driver does get it wrong, so that one is spelled out.
pub fn division(b: &mut Builder, op: Op, dividend: Value, divisor: Value) -> Value {
    if op != Op::SRem {
        return b.apply(op, [dividend, divisor]);
    }
    let quotient = b.apply(Op::SDiv, [dividend, divisor]);
    let whole = b.apply(Op::IMul, [quotient, divisor]);
    b.apply(Op::ISub, [dividend, whole])
}

/// A [`division`] that gives all ones for a divisor of zero. The most negative
/// number divided by -1 gives itself, with no remainder.
pub fn guarded_division(b: &mut Builder, op: Op, dividend: Value, divisor: Value) -> Value {
    let ty = b.ty(divisor);
    let signed = matches!(op, Op::SDiv | Op::SRem);
    let all_ones = u64::MAX >> (64 - ty.bits());
    if b.constant_bits(divisor).is_some_and(|bits| bits != 0 && !(signed && bits == all_ones)) {
        return division(b, op, dividend, divisor);
    }
    let [zero, one, ones] = [0, 1, all_ones].map(|bits| b.constant(ty, bits));
    let by_zero = b.test(Op::IEqual, divisor, zero);
    let mut unsafe_divisor = by_zero;
    if signed {
        let least = b.constant(ty, 1 << (ty.bits() - 1));
        let both = [b.test(Op::IEqual, dividend, least), b.test(Op::IEqual, divisor, ones)];
        let overflows = b.apply(Op::LogicalAnd, both);
        unsafe_divisor = b.apply(Op::LogicalOr, [by_zero, overflows]);
    }
    let divisor = b.select(unsafe_divisor, one, divisor);
    let result = division(b, op, dividend, divisor);
    b.select(by_zero, ones, result)
}

/// The offset and width of a field, each modulo `bits`, with the width cut off at the top bit.
fn field(b: &mut Builder, offset: Value, width: Value, bits: u32) -> [Value; 2] {
    let (offset, width) = (masked(b, offset, bits), masked(b, width, bits));
    let ty = b.ty(offset);
    if let (Some(start), Some(length)) = (b.constant_bits(offset), b.constant_bits(width)) {
        return [offset, b.constant(ty, length.min(u64::from(bits) - start))];
    }
    let bits = b.constant(ty, bits.into());
    let room = b.apply(Op::ISub, [bits, offset]);
    [offset, b.apply(Op::UMin, [width, room])]
}

/// `BitFieldUExtract` or `BitFieldSExtract` as Direct3D's `ubfe` and `ibfe` define them.
pub fn extract_field(b: &mut Builder, op: Op, value: Value, offset: Value, width: Value) -> Value {
    let [offset, width] = field(b, offset, width, b.ty(value).bits());
    b.apply(op, [value, offset, width])
}

/// Direct3D's `bfi`.
pub fn insert_field(
    b: &mut Builder,
    base: Value,
    insert: Value,
    offset: Value,
    width: Value,
) -> Value {
    let [offset, width] = field(b, offset, width, b.ty(base).bits());
    b.apply(Op::BitFieldInsert, [base, insert, offset, width])
}

pub fn reciprocal(b: &mut Builder, value: Value) -> Value {
    let one = b.float(b.ty(value), 1.0);
    b.apply(Op::FDiv, [one, value])
}

/// Clamps to [0, 1]; NaN gives 0.
pub fn saturate(b: &mut Builder, value: Value) -> Value {
    let ty = b.ty(value);
    let [zero, one] = [0.0, 1.0].map(|bound| b.float(ty, bound));
    b.apply(Op::NClamp, [value, zero, one])
}

/// Rounds toward zero and clamps to the range of a signed or unsigned integer as wide as `result`;
/// NaN gives 0. The value has the type `result`, whatever its own signedness.
pub fn float_to_int(b: &mut Builder, mut value: Value, result: Type, signed: bool) -> Value {
    if b.ty(value) == Type::F16 {
        // The bounds of the wider integers are not finite halves.
        value = b.op(Op::FConvert, Type::F32, [value]);
    }
    let float = b.ty(value);
    let magnitude = result.bits() - u32::from(signed);
    let limit = (1u128 << magnitude) as f64;
    let below_limit = match float {
        Type::F32 => f64::from((limit as f32).next_down()),
        _ => limit.next_down(),
    };
    let [zero, least, most] = [0.0, -limit, below_limit].map(|number| b.float(float, number));
    let converted = if signed {
        let is_nan = b.op(Op::IsNan, Type::BOOL, [value]);
        let clamped = b.apply(Op::NClamp, [value, least, most]);
        let clamped = b.select(is_nan, zero, clamped);
        b.op(Op::ConvertFToS, result, [clamped])
    } else {
        let clamped = b.apply(Op::NClamp, [value, zero, most]);
        b.op(Op::ConvertFToU, result, [clamped])
    };
    if below_limit >= limit - 1.0 && magnitude <= f64::MANTISSA_DIGITS {
        return converted;
    }
    // The largest integer is no float, so the clamp alone stops short of it.
    let limit = b.float(float, limit);
    let overflows = b.test(Op::FOrdGreaterThanEqual, value, limit);
    let largest = b.constant(result, u64::MAX >> (64 - magnitude));
    b.select(overflows, largest, converted)
}

/// All ones for true and zero for false, as register machines keep a comparison's result.
pub fn truth_mask(b: &mut Builder, condition: Value) -> Value {
    let [ones, zero] = [u32::MAX, 0].map(|bits| b.u32(bits));
    b.select(condition, ones, zero)
}

/// Whether an integer has any bit set.
pub fn is_nonzero(b: &mut Builder, value: Value) -> Value {
    let ty = b.ty(value);
    let zero = b.constant(ty, 0);
    b.test(Op::INotEqual, value, zero)
}

/// `index + offset`, or one of them alone where the other is absent or zero.
pub fn offset_index(b: &mut Builder, index: Option<Value>, offset: u32) -> Value {
    let Some(index) = index else { return b.u32(offset) };
    let ty = b.ty(index);
    match b.constant_bits(index) {
        _ if offset == 0 => index,
        Some(bits) => b.constant(ty, bits.wrapping_add(offset.into())),
        None => {
            let offset = b.constant(ty, offset.into());
            b.apply(Op::IAdd, [index, offset])
        }
    }
}
