//! What `ssa`, `types` and `simplify` make of register code.

use super::harness::{compute, r0, spirv};

/// Operands that the rewrite rules look for, and floats that they must not mistreat.
const LITERALS: [&str; 10] =
    ["0", "1", "-1", "32", "0x80000000", "1.0", "-2.5", "0x7fc00000", "0x7f800000", "0x00000003"];
#[rustfmt::skip]
const OPERATIONS: [(&str, usize); 24] = [
    ("mov", 1), ("not", 1), ("ineg", 1), ("utof", 1), ("ftoi", 1), ("and", 2), ("and", 2), ("or", 2), ("xor", 2), ("iadd", 2),
    ("ishl", 2), ("ushr", 2), ("ieq", 2), ("ine", 2), ("ult", 2), ("add", 2), ("mul", 2), ("max", 2), ("lt", 2), ("ne", 2),
    ("movc", 3), ("movc", 3), ("imad", 3), ("ubfe", 3),
];

fn source(random: &mut fastrand::Rng, floats: bool) -> String {
    let swizzle: String = (0..4).map(|_| ['x', 'y', 'z', 'w'][random.usize(..4)]).collect();
    match random.u8(..8) {
        0 | 1 => {
            format!("l({})", [(); 4].map(|()| LITERALS[random.usize(..LITERALS.len())]).join(","))
        }
        2 if floats => format!("-r{}.{swizzle}", random.u8(..3)),
        _ => format!("r{}.{swizzle}", random.u8(..3)),
    }
}

fn statements(random: &mut fastrand::Rng, depth: u32) -> String {
    let statement = |random: &mut fastrand::Rng| match random.u8(..if depth == 0 { 6 } else { 8 }) {
        0..6 => {
            let (name, count) = OPERATIONS[random.usize(..OPERATIONS.len())];
            let mut sources: Vec<_> = (0..count).map(|_| source(random, name == "add")).collect();
            sources.insert(
                0,
                format!("r{}.{}", random.u8(..3), ["xy", "yz", "zw", "xyzw"][random.usize(..4)]),
            );
            // Which NaN an operation gives is not defined, so none may be seen.
            let settle = if matches!(name, "add" | "mul" | "max") {
                format!("; max {0}, r{1}.xyzw, l(-8.0)", sources[0], &sources[0][1..2])
            } else {
                String::new()
            };
            format!("{name} {}{settle}", sources.join(", "))
        }
        6 => {
            let (then, otherwise) = (statements(random, depth - 1), statements(random, depth - 1));
            format!(
                "if{{{}}} r{}.y; {then}; else; {otherwise}; endif",
                128 * random.u8(..2),
                random.u8(..3)
            )
        }
        _ => {
            let (counter, body) = (format!("r{}", 3 + depth), statements(random, depth - 1));
            format!(
                "mov {counter}.xy, l(3); loop; {body}; iadd {counter}.xy, {counter}.xxxx, l(-1); breakc {counter}.x; endloop"
            )
        }
    };
    (0..random.u8(2..7)).map(|_| statement(random)).collect::<Vec<_>>().join("; ")
}

/// The harness validates each module, and compares its results before and after the passes.
#[test]
fn random_register_code_keeps_its_results() {
    let mut results = std::collections::BTreeSet::new();
    for seed in 0..150 {
        let code = statements(&mut fastrand::Rng::with_seed(seed), 2);
        let start = "dcl_resource_raw t0; ld_raw r0.xyzw, l(0), t0.xyzw; ld_raw r1.xyzw, l(16), t0.xyzw; mov r2.xyzw, r1.wzyx";
        let body = format!(
            "{start}; {code}; imad r0.xyzw, r0.xyzw, l(31), r1.xyzw; imad r0.xyzw, r0.xyzw, l(31), r2.xyzw"
        );
        results.insert(r0(
            &body,
            r#""t0": {"u32": [0, 1065353216, 4294967295, 7, 3221225472, 0, 40, 1078530011]}"#,
        ));
    }
    assert!(results.len() > 100, "the programs hardly differ");
}

fn count(code: &str, op: &str) -> usize {
    spirv(&compute(&format!("dcl_constantbuffer cb0[1]; {code}")), "").matches(op).count()
}

#[test]
fn a_float_that_goes_round_a_loop_is_a_float_phi() {
    let code = "mov r0.x, l(1.0); loop; mul r0.x, r0.x, cb0[0].x; lt r0.y, cb0[0].y, r0.x; \
        movc r0.x, r0.y, cb0[0].z, r0.x; breakc{128} r0.y; endloop; ftou r0.x, r0.x; store_raw u0.x, l(0), r0.x";
    assert_eq!((count(code, "OpPhi"), count(code, "OpBitcast")), (1, 0));
}

#[test]
fn comparisons_stay_booleans_through_masks_and_joins() {
    let code = "lt r0.xy, cb0[0].xyxx, cb0[0].zwzz; if{128} r0.x; lt r0.z, cb0[0].x, l(2.0); or r0.y, r0.y, r0.z; endif; \
        if{128} r0.y; store_raw u0.x, l(0), l(1); endif";
    assert_eq!(
        ["OpPhi", "OpLogicalOr", "OpSelect ", "OpINotEqual"].map(|op| count(code, op)),
        [1, 1, 0, 0]
    );
}

#[test]
fn twins_merge_and_what_only_feeds_itself_is_removed() {
    let code = "mov r1.x, l(0); loop; imad r1.x, r1.x, l(3), l(1); mul r0.x, cb0[0].x, cb0[0].y; breakc{128} r0.x; endloop; \
        mul r0.y, cb0[0].x, cb0[0].y; store_raw u0.x, l(0), r0.y";
    assert_eq!(["OpLoad", "OpFMul", "OpPhi", "OpIMul"].map(|op| count(code, op)), [1, 1, 0, 0]);
}
