//! The scalar evaluator, against Rust's own arithmetic and the specification's special cases.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use shaderscope::ir::eval::{self, Outcome};
use shaderscope::ir::{Effect, Op, Scalar, Typing};

fn on_words(op: Op, result: Scalar, operand: Scalar, given: &[u32]) -> (u32, bool) {
    let args = [0, 1, 2, 3].map(|index| given.get(index).map_or(0, |&word| word.into()));
    let Outcome { bits, undefined } = eval::scalar(op, result, operand, args).unwrap();
    (bits as u32, undefined)
}

fn integer(op: Op, args: &[u32]) -> (u32, bool) {
    on_words(op, Scalar::U32, Scalar::U32, args)
}

fn from_floats(op: Op, result: Scalar, args: &[f32]) -> (u32, bool) {
    on_words(op, result, Scalar::F32, &args.iter().map(|arg| arg.to_bits()).collect::<Vec<_>>())
}

fn word() -> impl Strategy<Value = u32> {
    prop_oneof![any::<u32>(), 0..40u32, Just(u32::MAX), Just(1 << 31), Just(f32::NAN.to_bits())]
}

fn config() -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases: 200, rng_seed, failure_persistence: None, ..Default::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_operands_of_any_type_give_bits_that_fit(
        args in prop::array::uniform4(prop_oneof![any::<u64>(), word().prop_map(u64::from)]),
        result in prop::sample::select(&Scalar::ALL[..]),
        operand in prop::sample::select(&Scalar::ALL[..]),
    ) {
        for &op in Op::ALL {
            let outcome = eval::scalar(op, result, operand, args);
            prop_assert!(outcome.is_none_or(|outcome| outcome.bits <= result.mask()), "{op:?}");
        }
    }

    #[test]
    fn integers_agree_with_rust(a in word(), b in word()) {
        let signed = |result: Option<i32>| result.map(i32::cast_unsigned);
        let (x, y) = (a.cast_signed(), b.cast_signed());
        for (op, expected) in [
            (Op::IMul, Some(a.wrapping_mul(b))),
            (Op::UDiv, a.checked_div(b)),
            (Op::UMod, a.checked_rem(b)),
            (Op::SDiv, signed(x.checked_div(y))),
            (Op::SRem, signed(x.checked_rem(y))),
            (Op::SMax, signed(Some(x.max(y)))),
            (Op::ShiftLeftLogical, a.checked_shl(b)),
            (Op::ShiftRightArithmetic, signed(x.checked_shr(b))),
            (Op::BitReverse, Some(a.reverse_bits())),
            (Op::SLessThan, Some((x < y).into())),
        ] {
            let (bits, undefined) = integer(op, &[a, b]);
            prop_assert_eq!((!undefined).then_some(bits), expected, "{:?}", op);
        }
    }

    #[test]
    fn floats_agree_with_rust(a in word(), b in word(), c in word()) {
        let args @ [a, b, c] = [a, b, c].map(f32::from_bits);
        for (op, expected) in [
            (Op::FAdd, a + b),
            (Op::FMul, a * b),
            (Op::FDiv, a / b),
            (Op::Sqrt, a.sqrt()),
            (Op::Fma, a.mul_add(b, c)),
            (Op::RoundEven, a.round_ties_even()),
        ] {
            let got = f32::from_bits(from_floats(op, Scalar::F32, &args).0);
            let same = got.to_bits() == expected.to_bits() || (got.is_nan() && expected.is_nan());
            prop_assert!(same, "{op:?}");
        }
    }

    #[test]
    fn an_inserted_field_is_extracted_again(
        base in word(), field in word(), offset in 0..40u32, count in 0..40u32,
    ) {
        let (whole, undefined) = integer(Op::BitFieldInsert, &[base, field, offset, count]);
        prop_assert_eq!(undefined, offset + count > 32);
        let kept = field & !u32::MAX.unbounded_shl(count);
        let extracted = integer(Op::BitFieldUExtract, &[whole, offset, count]);
        prop_assert!(undefined || extracted == (kept, false));
    }
}

#[test]
fn every_typed_operation_has_a_result() {
    for &op in
        Op::ALL.iter().filter(|op| op.effect() == Effect::Pure && op.typing() != Typing::Other)
    {
        assert!(eval::scalar(op, Scalar::F32, Scalar::F32, [0; 4]).is_some(), "{op:?}");
    }
}

#[test]
fn undefined_results_are_those_of_the_specification() {
    let (nan, one) = (f32::NAN, 1f32.to_bits());
    assert_eq!(integer(Op::UDiv, &[5, 0]), (u32::MAX, true));
    assert_eq!(integer(Op::ShiftRightLogical, &[8, 33]), (4, true));
    assert_eq!(integer(Op::SMod, &[-7i32 as u32, 3]), (2, false));
    assert_eq!(integer(Op::BitFieldSExtract, &[0xf0, 4, 4]), (u32::MAX, false));
    assert_eq!(integer(Op::FindSMsb, &[-2i32 as u32]), (0, false));
    assert_eq!(from_floats(Op::FMin, Scalar::F32, &[nan, 1.0]), (one, true));
    assert_eq!(from_floats(Op::NMin, Scalar::F32, &[nan, 1.0]), (one, false));
    assert_eq!(from_floats(Op::NClamp, Scalar::F32, &[nan, 0.0, 1.0]), (0, false));
    assert_eq!(from_floats(Op::ConvertFToU, Scalar::U32, &[-0.9]), (0, false));
    assert_eq!(from_floats(Op::ConvertFToU, Scalar::U32, &[4294967296.0]), (u32::MAX, true));
    assert_eq!(from_floats(Op::ConvertFToS, Scalar::I32, &[-2147483648.0]), (1 << 31, false));
    assert_eq!(from_floats(Op::ConvertFToS, Scalar::I16, &[nan]), (0, true));
    assert_eq!(from_floats(Op::QuantizeToF16, Scalar::F32, &[1e-5]), (0, false));
}

#[test]
fn a_double_is_rounded_to_a_half_once() {
    let just_past_a_tie = 1.0 + 0.5f64.powi(11) + 0.5f64.powi(40);
    assert_eq!(eval::from_f64(Scalar::F16, just_past_a_tie), 0x3c01);
}
