//! Numbers as spirv-dis prints them.

use rspirv::spirv::Op;

use super::binary::Parts;

/// The literal `words`, of the type that `ty` declares.
pub fn literal(ty: Option<Parts>, words: &[u32]) -> String {
    let bits = words.iter().take(2).rev().fold(0, |high, &word| high << 32 | u64::from(word));
    match ty.map(|ty| (ty.syntax.opcode, ty.operands)) {
        Some((Op::TypeInt, [64, 1])) => (bits as i64).to_string(),
        Some((Op::TypeInt, [_, 1])) => (bits as i32).to_string(),
        Some((Op::TypeFloat, [16])) => hexadecimal(bits, 5, 10),
        Some((Op::TypeFloat, [32])) => match f32::from_bits(bits as u32) {
            number if number.is_normal() || number == 0.0 => decimal(number.into(), 9),
            _ => hexadecimal(bits, 8, 23),
        },
        Some((Op::TypeFloat, [64])) => match f64::from_bits(bits) {
            number if number.is_normal() || number == 0.0 => decimal(number, 17),
            _ => hexadecimal(bits, 11, 52),
        },
        _ => bits.to_string(),
    }
}

/// As C's `%.*g`.
fn decimal(number: f64, digits: i32) -> String {
    let scientific = format!("{number:.*e}", digits as usize - 1);
    let (mantissa, exponent) = scientific.split_once('e').expect("the format has an exponent");
    let exponent: i32 = exponent.parse().expect("the exponent is a number");
    let trim = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    if (-4..digits).contains(&exponent) {
        trim(&format!("{number:.*}", (digits - 1 - exponent) as usize))
    } else {
        format!("{}e{exponent:+03}", trim(mantissa))
    }
}

/// As C's `%a`, with denormals normalised, and infinities and NaNs as if they were numbers.
fn hexadecimal(bits: u64, exponent_bits: u32, fraction_bits: u32) -> String {
    let sign = if bits >> (exponent_bits + fraction_bits) & 1 == 1 { "-" } else { "" };
    let fraction_mask = (1 << fraction_bits) - 1;
    let mut fraction = bits & fraction_mask;
    let mut exponent = (bits >> fraction_bits & ((1 << exponent_bits) - 1)) as i32;
    if exponent == 0 {
        let Some(top) = fraction.checked_ilog2() else { return format!("{sign}0x0p+0") };
        fraction = fraction << (fraction_bits - top) & fraction_mask;
        exponent = 1 - (fraction_bits - top) as i32;
    }
    exponent -= (1 << (exponent_bits - 1)) - 1;
    let nibbles = fraction_bits.div_ceil(4);
    let digits = format!(".{:01$x}", fraction << (nibbles * 4 - fraction_bits), nibbles as usize);
    format!("{sign}0x1{}p{exponent:+}", digits.trim_end_matches('0').trim_end_matches('.'))
}
