//! Buffers, shared memory, local arrays and atomics.

use super::harness::{compute, r0, run};

const WORDS: &str = r#"{"u32": [10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21]}"#;

#[test]
fn a_buffer_load_swizzles_the_words_after_its_address() {
    let t0 = &format!(r#""t0": {WORDS}"#);
    assert_eq!(r0("dcl_resource_raw t0; ld_raw r0.xzw, l(8), t0.wxyx", t0), [15, 0, 13, 12]);
    let structured = "dcl_resource_structured t0, 12; ld_structured r0.yz, l(2), l(4), t0.xyxx; bufinfo r0.w, t0.x";
    assert_eq!(r0(structured, t0), [0, 18, 17, 4]);
    assert_eq!(
        r0("dcl_resource_raw t0; bufinfo r0.x, t0.x; ld_raw r0.y, r0.x, t0.x", t0),
        [48, 0, 0, 0]
    );
}

#[test]
fn a_constant_buffer_is_indexed_by_row() {
    let code = "dcl_constantbuffer{1} cb2[3]; mov r1.x, l(-1); mov r0.xy, cb2[r1.x + 3].wxxx; mov r0.z, cb2[1].y";
    assert_eq!(r0(code, &format!(r#""b2": {WORDS}"#)), [21, 18, 15, 0]);
}

#[test]
fn ranges_count_from_their_first_register() {
    let shader = "cs_5_1; dcl_uav_raw u0[0][0], 0; dcl_thread_group 1, 1, 1
        dcl_resource_raw t0[4][-1], 2; dcl_constantbuffer cb0[3][4], 1, 0
        mov r1.x, cb0[4][0].x; ld_raw r0.x, l(0), t0[r1.x + 4].x {nonuniform}; store_raw u0[0].x, l(0), r0.x";
    let inputs = r#"{"resources": {"u0": {"zeros": 1}, "b3[1]": {"u32": [5, 0, 0, 0]}, "t4.space2[5]": {"u32": [99]}}}"#;
    assert_eq!(run(shader, inputs).words("u0"), [99]);
    assert!(super::harness::spirv(shader, "").contains("NonUniform"));
}

#[test]
fn an_index_past_a_local_array_spoils_nothing() {
    let code = "dcl_constantbuffer cb0[1]; dcl_indexableTemp 0, 2, 2; customdata{3} 1, 2, 3, 4, 5, 6, 7, 8
        mov r1.xy, cb0[0].xyxx; mov x0[0].xy, l(1,2,0,0); mov x0[1].y, l(3); mov x0[r1.y + 0].xy, l(9,9,0,0)
        mov r0.x, x0[0].y; mov r0.y, x0[r1.x + 0].y; mov r0.z, icb[r1.x + 0].z; mov r0.w, icb[r1.y + 0].x";
    assert_eq!(r0(code, r#""b0": {"u32": [1, 70, 0, 0]}"#), [2, 3, 7, 0]);
}

#[test]
fn shared_memory_carries_values_across_a_barrier() {
    let shader =
        "cs_5_0; dcl_uav_structured u0, 4; dcl_tgsm_structured g0, 8, 64; dcl_thread_group 64, 1, 1
        store_structured g0.x, vThreadIDInGroupFlattened, l(4), vThreadIDInGroupFlattened; sync{3}
        xor r0.x, vThreadIDInGroupFlattened, l(63); ld_structured r0.x, r0.x, l(0), g0.y
        store_structured u0.x, vThreadID.x, l(0), r0.x";
    let found = run(shader, r#"{"resources": {"u0": {"zeros": 64}}}"#).words("u0");
    assert_eq!(found, (0..64).rev().collect::<Vec<_>>());
}

#[test]
fn atomics_give_the_value_before_them() {
    let minus_two = -2i32 as u32;
    let cases = [
        ("iadd", "l(-2)", 3),
        ("imax", "l(-2)", 5),
        ("imin", "l(-2)", minus_two),
        ("umax", "l(-2)", minus_two),
        ("umin", "l(-2)", 5),
        ("and", "l(6)", 4),
        ("or", "l(6)", 7),
        ("xor", "l(6)", 3),
        ("exch", "l(6)", 6),
        ("cmp_exch", "l(5), l(9)", 9),
        ("cmp_exch", "l(9), l(6)", 5),
    ];
    for (name, operands, after) in cases {
        let code = format!(
            "dcl_uav_structured u1, 8; imm_atomic_{name} r0.y, u1, l(1,4,0,0), {operands}; store_raw u0.x, l(0), r0.y"
        );
        let outcome = run(
            &compute(&code),
            r#"{"resources": {"u0": {"zeros": 1}, "u1": {"u32": [0, 0, 0, 5]}}}"#,
        );
        assert_eq!(
            (outcome.words("u0"), outcome.words("u1")),
            (vec![5], vec![0, 0, 0, after]),
            "{name}"
        );
    }
}

#[test]
fn a_counter_gives_the_slot_that_is_taken_or_freed() {
    let code = "dcl_uav_structured u1, 4; imm_atomic_alloc r0.x, u1; imm_atomic_alloc r0.y, u1
        imm_atomic_consume r0.z, u1; imm_atomic_consume r0.w, u1";
    assert_eq!(r0(code, r#""u1.counter": {"u32": [7]}"#), [7, 8, 8, 7]);
}
