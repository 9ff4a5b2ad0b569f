//! Each arithmetic instruction against Direct3D's definition of it, on edge values.

use super::harness::{compute, r0, r0_floats, run, spirv};

const INTEGERS: &[u32] =
    &[0, 1, 2, 7, 16, 24, 31, 32, 33, 255, 0x00ff_8001, 0x7fff_ffff, 0x8000_0000, 0xdead_beef, !0];
const FLOATS: &[f32] = &[
    0.0,
    0.25,
    1.0,
    -1.5,
    2.5,
    3.5,
    -0.75,
    2147483520.0,
    2147483648.0,
    -3e9,
    4294967296.0,
    f32::INFINITY,
    f32::NEG_INFINITY,
    f32::NAN,
];

/// Runs `code`, which computes `r0.x` from the components of `r1`, on seeded choices of `values`.
/// It does so with operands from a buffer, and with immediates, which are folded.
#[track_caller]
fn check(code: &str, values: &[u32], expected: impl Fn([u32; 4]) -> u32) {
    let mut random = fastrand::Rng::with_seed(1);
    let pairs = values.iter().flat_map(|&x| values.iter().map(move |&y| (x, y)));
    let mut any = || values[random.usize(..values.len())];
    let rows: Vec<_> = pairs.map(|(x, y)| [x, y, any(), any()]).collect();
    let count = rows.len();
    let shader = format!(
        "cs_5_0; dcl_resource_structured t0, 16; dcl_uav_structured u0, 4; dcl_thread_group {count}, 1, 1
         ld_structured r1.xyzw, vThreadID.x, l(0), t0.xyzw; {code}
         store_structured u0.x, vThreadID.x, l(0), r0.x"
    );
    let words = rows.concat();
    let inputs =
        format!(r#"{{"resources": {{"t0": {{"u32": {words:?}}}, "u0": {{"zeros": {count}}}}}}}"#);
    let loaded = run(&shader, &inputs).words("u0");

    let few: Vec<_> = rows.iter().step_by(values.len() + 2).collect();
    let each = few.iter().enumerate().map(|(at, [x, y, z, w])| {
        format!("mov r1.xyzw, l({x},{y},{z},{w}); {code}; store_raw u0.x, l({}), r0.x;", at * 4)
    });
    let inputs = format!(r#"{{"resources": {{"u0": {{"zeros": {}}}}}}}"#, few.len());
    let folded = run(&compute(&each.collect::<String>()), &inputs).words("u0");
    for (row, found) in rows.iter().zip(loaded).chain(few.into_iter().zip(folded)) {
        assert_eq!(found, expected(*row), "{code} on {row:x?}");
    }
}

#[track_caller]
fn check_floats(code: &str, expected: impl Fn([f32; 4]) -> u32) {
    let values: Vec<_> = FLOATS.iter().map(|float| float.to_bits()).collect();
    check(code, &values, |row| expected(row.map(f32::from_bits)));
}

/// For a float result. Any NaN will do, and either zero.
#[track_caller]
fn check_float_result(code: &str, expected: impl Fn([f32; 4]) -> f32) {
    let canonical = "ne r2.x, r0.x, r0.x; eq r2.y, r0.x, l(0); movc r0.x, r2.y, l(0), r0.x; or r0.x, r0.x, r2.x";
    check_floats(&format!("{code}; {canonical}"), |row| match expected(row) {
        0.0 => 0,
        float if float.is_nan() => !0,
        float => float.to_bits(),
    });
}

fn all_ones(truth: bool) -> u32 {
    if truth { !0 } else { 0 }
}

#[test]
fn only_not_equal_is_true_of_nan() {
    check_floats("ne r0.x, r1.x, r1.y", |[x, y, ..]| all_ones(x != y));
    check_floats("eq r0.x, r1.x, r1.y", |[x, y, ..]| all_ones(x == y));
    check_floats("lt r0.x, r1.x, r1.y", |[x, y, ..]| all_ones(x < y));
    check_floats("ge r0.x, r1.x, r1.y", |[x, y, ..]| all_ones(x >= y));
    let branches = "lt r2.x, r1.x, r1.y; if_z r2.x; mov r0.x, l(1); else; mov r0.x, l(2); endif";
    check_floats(branches, |[x, y, ..]| if x < y { 2 } else { 1 });
}

#[test]
fn an_absolute_value_against_zero_minds_nan() {
    check_floats("lt r0.x, l(0.0), |r1.x|", |[x, ..]| all_ones(0.0 < x.abs()));
    check_floats("ge r0.x, |r1.x|, l(0.0)", |[x, ..]| all_ones(!x.is_nan()));
    check_floats("ge r0.x, l(0.0), -|r1.x|", |[x, ..]| all_ones(!x.is_nan()));
    check_floats("ne r0.x, |r1.x|, l(0.0)", |[x, ..]| all_ones(x != 0.0));
}

#[test]
fn min_max_and_saturate_flush_nan() {
    check_float_result("min r0.x, r1.x, r1.y", |[x, y, ..]| x.min(y));
    check_float_result("max r0.x, r1.x, r1.y", |[x, y, ..]| x.max(y));
    check_float_result(
        "mov_sat r0.x, r1.x",
        |[x, ..]| if x.is_nan() { 0.0 } else { x.clamp(0.0, 1.0) },
    );
}

#[test]
fn min_after_max_is_no_clamp_when_the_bounds_cross() {
    check_float_result("max r0.x, r1.x, r1.y; min r0.x, r0.x, r1.z", |[x, y, z, _]| {
        x.max(y).min(z)
    });
    check_float_result("max r0.x, r1.x, l(3.0); min r0.x, r0.x, l(1.0)", |_| 1.0);
    check("imin r0.x, r1.x, r1.y; imax r0.x, r0.x, r1.z", INTEGERS, |[x, y, z, _]| {
        (x as i32).min(y as i32).max(z as i32) as u32
    });
}

#[test]
fn mad_is_the_same_operation_in_every_shader() {
    let shader = |flags: u32, precise: u32| {
        let code = format!(
            "cs_5_0; dcl_globalFlags{{{flags}}}; dcl_uav_raw u0; dcl_thread_group 1, 1, 1
             ld_raw r0.xyz, l(0), u0.xyzx; mad{{{precise}}} r0.x, r0.x, r0.y, r0.z; store_raw u0.x, l(0), r0.x"
        );
        // The product is 1 - 2^-26, which is 1 as a float: only a fused operation keeps the rest.
        let inputs = r#"{"resources": {"u0": {"f32": [1.0001220703125, 0.9998779296875, -1]}}}"#;
        assert_eq!(run(&code, inputs).floats("u0")[0], -(2f32.powi(-26)));
        spirv(&code, "").contains("NoContraction")
    };
    assert!(!shader(1, 0));
    assert!(shader(1, 0x100), "its result is marked as precise");
    assert!(!shader(1, 0x200), "another component is marked as precise");
    assert!(shader(0, 0), "refactoring is not allowed");
}

#[test]
fn shift_counts_are_masked() {
    check("ishl r0.x, r1.x, r1.y", INTEGERS, |[x, y, ..]| x.wrapping_shl(y));
    check("ushr r0.x, r1.x, r1.y", INTEGERS, |[x, y, ..]| x.wrapping_shr(y));
    check("ishr r0.x, r1.x, r1.y", INTEGERS, |[x, y, ..]| (x as i32).wrapping_shr(y) as u32);
}

#[test]
fn bit_fields_stop_at_the_top_bit() {
    let shifts = |width: u32, offset: u32| match (width & 31, offset & 31) {
        (0, _) => None,
        (width, offset) if width + offset < 32 => Some((32 - width - offset, 32 - width)),
        (_, offset) => Some((0, offset)),
    };
    check("ubfe r0.x, r1.x, r1.y, r1.z", INTEGERS, |[width, offset, bits, _]| {
        shifts(width, offset).map_or(0, |(left, right)| bits << left >> right)
    });
    check("ibfe r0.x, r1.x, r1.y, r1.z", INTEGERS, |[width, offset, bits, _]| {
        shifts(width, offset).map_or(0, |(left, right)| ((bits as i32) << left >> right) as u32)
    });
    check("bfi r0.x, r1.x, r1.y, r1.z, r1.w", INTEGERS, |[width, offset, insert, base]| {
        let mask = ((1u32 << (width & 31)) - 1).wrapping_shl(offset);
        insert.wrapping_shl(offset) & mask | base & !mask
    });
}

#[test]
fn division_by_zero_gives_all_ones() {
    check("udiv r0.x, null, r1.x, r1.y", INTEGERS, |[x, y, ..]| x.checked_div(y).unwrap_or(!0));
    check("udiv null, r0.x, r1.x, r1.y", INTEGERS, |[x, y, ..]| x.checked_rem(y).unwrap_or(!0));
}

#[test]
fn conversions_to_integers_saturate() {
    check_floats("ftoi r0.x, r1.x", |[x, ..]| x as i32 as u32);
    check_floats("ftou r0.x, r1.x", |[x, ..]| x as u32);
    check_floats("ftod r2.zw, r1.x; dtoi r0.x, r2.zwzw", |[x, ..]| x as i32 as u32);
    check_floats("ftod r2.xy, r1.x; dtou r0.x, r2.xyxy", |[x, ..]| x as u32);
    check("itof r0.x, -r1.x", INTEGERS, |[x, ..]| ((x as i32).wrapping_neg() as f32).to_bits());
    check("utof r0.x, r1.x", INTEGERS, |[x, ..]| (x as f32).to_bits());
}

#[test]
fn rounding_goes_each_way() {
    check_float_result("round_ne r0.x, r1.x", |[x, ..]| x.round_ties_even());
    check_float_result("round_ni r0.x, r1.x", |[x, ..]| x.floor());
    check_float_result("round_pi r0.x, r1.x", |[x, ..]| x.ceil());
    check_float_result("round_z r0.x, r1.x", |[x, ..]| x.trunc());
}

#[test]
fn wide_results_come_in_two_halves() {
    let signed = |x: u32| i64::from(x as i32);
    check("imul r0.x, null, r1.x, r1.y", INTEGERS, |[x, y, ..]| {
        ((signed(x) * signed(y)) >> 32) as u32
    });
    check("umul r0.x, r2.x, r1.x, r1.y", INTEGERS, |[x, y, ..]| {
        ((u64::from(x) * u64::from(y)) >> 32) as u32
    });
    check("umul r2.x, r0.x, r1.x, r1.y", INTEGERS, |[x, y, ..]| x.wrapping_mul(y));
    check("uaddc null, r0.x, r1.x, r1.y", INTEGERS, |[x, y, ..]| x.overflowing_add(y).1.into());
    check("usubb r0.x, null, r1.x, r1.y", INTEGERS, |[x, y, ..]| x.wrapping_sub(y));
    check("usubb r2.x, r0.x, r1.x, r1.y", INTEGERS, |[x, y, ..]| (x < y).into());
}

#[test]
fn first_bits_count_from_their_own_end() {
    let found = |count: u32| if count == 32 { !0 } else { count };
    check("firstbit_lo r0.x, r1.x", INTEGERS, |[x, ..]| found(x.trailing_zeros()));
    check("firstbit_hi r0.x, r1.x", INTEGERS, |[x, ..]| found(x.leading_zeros()));
    check("firstbit_shi r0.x, r1.x", INTEGERS, |[x, ..]| {
        found(x.leading_zeros().max(x.leading_ones()))
    });
}

#[test]
fn msad_skips_reference_bytes_of_zero() {
    check("msad r0.x, r1.x, r1.y, r1.z", INTEGERS, |[reference, source, sum, _]| {
        let bytes =
            reference.to_le_bytes().into_iter().zip(source.to_le_bytes()).filter(|it| it.0 != 0);
        bytes.fold(sum, |sum, (left, right)| sum.saturating_add(left.abs_diff(right).into()))
    });
}

#[test]
fn halves_round_toward_zero() {
    let halves = r0("f32tof16 r0.xyzw, l(1.0009, -1.0009, 70000.0, 0x7f800000)", "");
    assert_eq!(halves, [0x3c00, 0xbc00, 0x7bff, 0x7c00]);
    let floats = r0_floats("f16tof32 r0.xyzw, l(0xffff3c00, 0xc000, 1, 0x7c00)", "");
    assert_eq!(floats, [1.0, -2.0, 2f32.powi(-24), f32::INFINITY]);
}

#[test]
fn swizzles_and_masks_pick_each_component() {
    assert_eq!(r0("mov r1.xyzw, l(1,2,3,4); mov r0.yw, r1.xwxz", ""), [0, 4, 0, 3]);
    assert_eq!(
        r0_floats("dp3 r0.yz, l(1.0,2.0,3.0,9.0), l(4.0,5.0,6.0,9.0)", ""),
        [0.0, 32.0, 32.0, 0.0]
    );
    assert_eq!(r0_floats("sincos r0.x, r0.w, l(0.0)", ""), [0.0, 0.0, 0.0, 1.0]);
    assert_eq!(r0_floats("movc r0.xy, l(1,0,0,0), -l(2.0), |l(-3.0)|", ""), [-2.0, 3.0, 0.0, 0.0]);
}

#[test]
fn sources_are_read_before_destinations_are_written() {
    let start = "mov r0.xyzw, l(17,5,3,4)";
    assert_eq!(r0(&format!("{start}; mov r0.xyzw, r0.wzyx"), ""), [4, 3, 5, 17]);
    assert_eq!(r0(&format!("{start}; udiv r0.x, r0.y, r0.x, r0.y"), ""), [3, 2, 3, 4]);
    assert_eq!(r0(&format!("{start}; swapc r0.z, r0.w, r0.x, r0.z, r0.w"), ""), [17, 5, 4, 3]);
}

#[test]
fn doubles_take_pairs_of_components() {
    let start = "ftod r1.xyzw, l(1.5, -4.0, 0, 0)";
    let floats = |code| r0_floats(&format!("{start}; {code}; dtof r0.yw, r1.xyzw"), "");
    assert_eq!(floats("dadd r1.zw, r1.xyxy, |r1.zwzw|"), [0.0, 1.5, 0.0, 5.5]);
    assert_eq!(floats("dfma r1.xyzw, r1.zwxy, r1.xyxy, -r1.zwzw"), [0.0, -2.0, 0.0, 6.25]);
    assert_eq!(floats("dmov_sat r1.xyzw, r1.xyzw"), [0.0, 1.0, 0.0, 0.0]);
    assert_eq!(floats("dmovc r1.xyzw, l(0,1,0,0), r1.xyxy, r1.zwzw"), [0.0, -4.0, 0.0, 1.5]);
    assert_eq!(floats("itod r1.zw, l(-7,9,9,9)"), [0.0, 1.5, 0.0, -7.0]);
    assert_eq!(r0(&format!("{start}; dlt r0.zw, r1.xyzw, r1.zwxy"), ""), [0, 0, 0, !0]);
}
