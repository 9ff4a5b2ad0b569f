//! Samples, loads and queries.

use super::harness::{r0, r0_floats, run_with, spirv};

const TEXTURE_2D: &str = "dcl_resource{3} t0, 0x5555; dcl_sampler s0; dcl_sampler{1} s1";
/// Two by two texels whose components are all different, and a second level.
const TEXELS: &str = r#""t0": {"size": [2, 2], "levels": 2,
    "f32": [1, 2, 3, 4, 11, 12, 13, 14, 21, 22, 23, 24, 31, 32, 33, 34, 41, 42, 43, 44]},
    "s0": {"sampler": {"mag": "nearest", "min": "nearest", "mip": "nearest"}},
    "s1": {"sampler": {"mag": "nearest", "min": "nearest", "mip": "nearest", "compare": "less"}}"#;

#[track_caller]
fn texel(code: &str) -> [f32; 4] {
    r0_floats(&format!("{TEXTURE_2D}; {code}"), TEXELS)
}

#[test]
fn the_resource_swizzle_orders_the_result() {
    assert_eq!(
        texel("sample_l r0.xyw, l(0.75,0.25,0,0), t0.wzxy, s0, l(0.0)"),
        [14.0, 13.0, 0.0, 12.0]
    );
    assert_eq!(texel("ld r0.xyzw, l(0,1,0,0), t0.yxww"), [22.0, 21.0, 24.0, 24.0]);
    assert_eq!(texel("gather4 r0.xyzw, l(0.5,0.5,0,0), t0.wzxy, s0.y"), [2.0, 12.0, 22.0, 32.0]);
}

#[test]
fn levels_and_offsets_move_the_texel() {
    assert_eq!(texel("ld r0.x, l(0,0,7,1), t0.x")[0], 41.0);
    assert_eq!(texel("ld(-1,1,0) r0.x, l(1,0,0,0), t0.x")[0], 21.0);
    assert_eq!(texel("sample_l(1,0,0) r0.x, l(0.25,0.25,0,0), t0.x, s0, l(0.0)")[0], 11.0);
    assert_eq!(
        texel("sample_d r0.x, l(0.25,0.25,0,0), t0.x, s0, l(1.0,0,0,0), l(0,1.0,0,0)")[0],
        41.0
    );
    let wraps = "ld r1.x, l(0,0,0,0), t0.x; ftoi r1.x, r1.x; iadd r1.xy, r1.xxxx, l(62,-1,0,0)";
    let gathered =
        texel(&format!("{wraps}; gather4_po r0.xyzw, l(1.0,0.5,0,0), r1.xyxx, t0.xyzw, s0.x"));
    assert_eq!(gathered, [21.0, 31.0, 11.0, 1.0], "an offset of 63 is -1");
}

#[test]
fn a_comparison_tests_the_reference_against_the_texel() {
    assert_eq!(
        texel("sample_c_lz r0.yz, l(0.75,0.25,0,0), t0.x, s1, l(5.0)"),
        [0.0, 1.0, 1.0, 0.0]
    );
    assert_eq!(
        texel("gather4_c r0.xyzw, l(0.5,0.5,0,0), t0.xyzw, s1.x, l(15.0)"),
        [1.0, 1.0, 0.0, 0.0]
    );
}

#[test]
fn a_missing_level_or_an_unbound_image_has_size_zero() {
    let array = r#""t0": {"size": [4, 2], "layers": 3, "levels": 2, "zeros": 30}, "b0": {"u32": [1, 2, 0, 0]}"#;
    let size = |form: u32, level, resources| {
        r0(
            &format!(
                "dcl_constantbuffer cb0[1]; dcl_resource{{8}} t0, 0x5555; resinfo{{{form}}} r0.xyzw, {level}, t0.xyzw"
            ),
            resources,
        )
    };
    assert_eq!(size(2, "l(0)", array), [4, 2, 3, 2]);
    assert_eq!(size(2, "cb0[0].x", array), [2, 1, 3, 2]);
    assert_eq!(size(2, "cb0[0].y", array), [0, 0, 0, 2]);
    assert_eq!(size(2, "l(-1)", array), [0, 0, 0, 2]);
    assert_eq!(size(1, "l(0)", array).map(f32::from_bits), [0.25, 0.5, 3.0, 2.0]);
    assert_eq!(size(2, "l(0)", r#""t0": null"#), [0; 4]);
    assert_eq!(size(2, "l(3)", r#""t0": null"#), [0; 4]);
    let uav = "dcl_uav_typed{3} u1, 0x5555; resinfo{2} r0.xyzw, l(0), u1.xyzw";
    assert_eq!(r0(uav, r#""u1": {"size": [4, 2], "zeros": 8}"#), [4, 2, 0, 1]);
    assert_eq!(r0(uav, r#""u1": null"#), [0; 4]);
}

#[test]
fn a_multisampled_texture_has_a_count_and_standard_positions() {
    let samples = r#""t0": {"size": [1, 1], "samples": 4, "f32": [1, 2, 3, 4]}"#;
    let query = |code| r0_floats(&format!("dcl_resource{{4}} t0, 0x5555; {code}"), samples);
    assert_eq!(
        query("sampleinfo r0.xy, t0.yxxx; ldms r0.z, l(0,0,0,0), t0.x, l(2)"),
        [0.0, 4.0, 3.0, 0.0]
    );
    assert_eq!(query("samplepos r0.xyzw, t0.xyzw, l(1)"), [0.375, -0.125, 0.0, 0.0]);
    assert_eq!(query("samplepos r0.xyzw, t0.xyzw, l(4)"), [0.0; 4]);
}

#[test]
fn the_profile_gives_the_rasterizer_its_samples() {
    let shader = "ps_5_0; .out SV_Target 0 0.x uint; sampleinfo{1} o0.x, rasterizer.x";
    assert_eq!(run_with(shader, "direct3d.sample_count = 8", "{}").output("location0", 0)[0], 8);
}

#[test]
fn feedback_asks_for_residency_only_if_it_is_kept() {
    let shader = |status| {
        format!(
            "ps_5_0; .out SV_Target 0 0.xyzw float; {TEXTURE_2D}; mov r1.x, l(0)
             sample_b_cl_s o0.xyz, {status}, l(0.5), t0.xyzw, s0, l(1.0), l(2.0); check_access_fully_mapped o0.w, r1.x"
        )
    };
    assert!(spirv(&shader("r1.x"), "").contains("OpImageSparseTexelsResident"));
    let without = spirv(&shader("null"), "");
    assert!(!without.contains("Sparse") && without.contains("MinLod"), "{without}");
}
