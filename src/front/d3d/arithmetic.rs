//! Direct3D's arithmetic beyond [`common::arithmetic`](crate::front::common::arithmetic).

use crate::ir::{Builder, Op, Type, TypeDef, Value};

/// `x * y + z`. Direct3D lets it be fused or not, but two shaders that compute a position alike must
/// get the same bits. So it is one operation everywhere, precise or not, and never written out.
pub fn mad(b: &mut Builder, operands: [Value; 3]) -> Value {
    b.apply(Op::Fma, operands)
}

/// The dot product of two to four floats.
pub fn dot(b: &mut Builder, left: &[Value], right: &[Value]) -> Value {
    let (ty, vectors) = (b.ty(left[0]), [b.vector(left), b.vector(right)]);
    b.op(Op::Dot, ty, vectors)
}

/// The half in the low 16 bits of a `U32`, as an `F32`.
pub fn half_to_float(b: &mut Builder, bits: Value) -> Value {
    let pair = b.op(Op::UnpackHalf2x16, Type::F32.vector(2), [bits]);
    b.extract(pair, 0)
}

/// An `F32` as a half in the low 16 bits of a `U32`. Direct3D rounds toward zero, so no finite number
/// becomes infinite. SPIR-V may round either way, so a result that grew is stepped back.
pub fn float_to_half(b: &mut Builder, value: Value) -> Value {
    let zero = b.f32(0.0);
    let pair = b.vector(&[value, zero]);
    let bits = b.op(Op::PackHalf2x16, Type::U32, [pair]);
    let rounded = half_to_float(b, bits);
    let [rounded, exact] = [rounded, value].map(|number| b.apply(Op::FAbs, [number]));
    let (grew, one) = (b.test(Op::FOrdGreaterThan, rounded, exact), b.u32(1));
    let smaller = b.apply(Op::ISub, [bits, one]);
    b.select(grew, smaller, bits)
}

/// `firstbit_hi`, or `firstbit_shi` if `signed`, of a 32-bit integer: the place of the first bit
/// that is set, or that differs from the sign, counted from the top. All ones if there is none.
pub fn first_bit_high(b: &mut Builder, value: Value, signed: bool) -> Value {
    let from_bottom = b.op(if signed { Op::FindSMsb } else { Op::FindUMsb }, Type::U32, [value]);
    let [top, none] = [31, u32::MAX].map(|number| b.u32(number));
    let from_top = b.apply(Op::ISub, [top, from_bottom]);
    let absent = b.test(Op::IEqual, from_bottom, none);
    b.select(absent, none, from_top)
}

/// `UMulExtended`, `SMulExtended`, `IAddCarry` or `ISubBorrow`: the low half, then the high half,
/// carry or borrow.
pub fn extended(b: &mut Builder, op: Op, left: Value, right: Value) -> [Value; 2] {
    let half = b.ty(left);
    let ty = b.types.intern(TypeDef::Struct(vec![half, half]));
    let both = b.op(op, ty, [left, right]);
    [0, 1].map(|index| b.extract(both, index))
}

/// `sum` plus the absolute differences of the bytes, except where the reference's byte is zero.
/// The total saturates.
pub fn masked_sad(b: &mut Builder, reference: Value, source: Value, sum: Value) -> Value {
    let (zero, width) = (b.u32(0), b.u32(8));
    let differences = [0, 8, 16, 24].map(|start| {
        let start = b.u32(start);
        let bytes =
            [reference, source].map(|word| b.apply(Op::BitFieldUExtract, [word, start, width]));
        let difference = b.apply(Op::ISub, bytes);
        let distance = b.apply(Op::SAbs, [difference]);
        let masked = b.test(Op::IEqual, bytes[0], zero);
        b.select(masked, zero, distance)
    });
    let added =
        differences[1..].iter().fold(differences[0], |all, &one| b.apply(Op::IAdd, [all, one]));
    let room = b.apply(Op::Not, [sum]);
    let added = b.apply(Op::UMin, [added, room]);
    b.apply(Op::IAdd, [sum, added])
}

/// The double whose low and high words these are.
pub fn make_double(b: &mut Builder, words: [Value; 2]) -> Value {
    let words = b.vector(&words);
    b.op(Op::Bitcast, Type::F64, [words])
}

/// The low and high words of a double.
pub fn split_double(b: &mut Builder, double: Value) -> [Value; 2] {
    let words = b.op(Op::Bitcast, Type::U32.vector(2), [double]);
    [0, 1].map(|index| b.extract(words, index))
}
