//! The listing, and the links from the output back to it.

use shaderscope::Options;
use shaderscope::front::{self, Shader};
use shaderscope::ir::Op;

use super::assembler::assemble;
use crate::support::{read, snapshot};

fn decode(bytes: &[u8]) -> Box<dyn Shader> {
    front::decode(bytes, None, &Options::default()).unwrap()
}

fn rows(bytes: &[u8]) -> Vec<String> {
    let shader = decode(bytes);
    (0..shader.rows()).map(|row| shader.text(row)).collect()
}

#[test]
fn instructions_read_as_they_were_written() {
    let lines = [
        "ps_5_0",
        "mad_sat r0.xz, -|v[r1.y + 2].wzyx|, cb3[r0.x + 1].yyyy, l(0.500000, -1.000000, 0.000000, 2.000000)",
        "mov x1[2].w, icb[r0.z + 0].x",
        "movc o0.xy, r0.xxxx, l(1.000000,0,-1,0), vicp[1][2].xyxx",
        "and r0.x, r0.x, l(0x3f800000)",
        "udiv null, r0.y, vPrim, l(12)",
        "mov r0.x, v[r1.x + 1][r2.y + 2].x",
        "breakc_nz r2.w",
        "emit_stream m1",
    ];
    assert_eq!(rows(&assemble(&lines.join("\n"))), lines);
}

#[test]
fn controls_and_ranges_are_spelled_out() {
    let cases = [
        (
            "dcl_uav_typed{0x68} u2[3][-1], 0x4444, 7",
            "dcl_uav_typed_texture2darray_glc_rov (uint,uint,uint,uint) U2[3:*], space=7",
        ),
        (
            "dcl_constantbuffer{1} cb0[1][2], 16, 3",
            "dcl_constantbuffer CB0[1:2][16], dynamicIndexed, space=3",
        ),
        (
            "dcl_input_ps_siv{5} v1.xy, 1",
            "dcl_input_ps_siv linear noperspective centroid v1.xy, position",
        ),
        ("dcl_globalFlags{5}", "dcl_globalFlags refactoringAllowed | forceEarlyDepthStencil"),
        ("customdata{3} 1.0, 0, 2, 3", "dcl_immediateConstantBuffer { { 1.000000, 0, 2, 3} }"),
        ("sync{11}", "sync_uglobal_g_t"),
        ("add{0x500} r0.xz, r0.x, r0.y", "add [precise(xz)] r0.xz, r0.x, r0.y"),
        ("ld(-8,7,0) r0.x, r0.x, t0[4].x", "ld_aoffimmi(-8,7,0) r0.x, r0.x, T0[4].x"),
    ];
    for (source, listed) in cases {
        assert_eq!(rows(&assemble(&format!("ps_5_1; {source}")))[1], listed);
    }
}

#[test]
fn a_row_has_its_offset_its_depth_and_its_tokens_beside_its_fields() {
    let bytes = assemble("vs_4_0; if_nz r0.x; mov r1.yw, -r2.wzyx; endif");
    let shader = decode(&bytes);
    assert_eq!([1, 2, 3].map(|row| shader.depth(row)), [0, 1, 0]);
    assert_eq!(bytes[shader.offset(2)..][..4], 0x0600_0036u32.to_le_bytes());
    assert_eq!(
        shader.detail(2),
        "06000036 001000a2 00000001 801001b6 00000041 00000002 · opcode 54, controls 0x0, length 6 · \
         Temp[1] mask 1010 · Temp[2] swizzle 3,2,1,0 neg"
    );
}

#[test]
fn hull_glue_links_to_its_phase() {
    let bytes = read("samples/dxbc/terrain_hull.dxbc");
    let (rows, module) =
        (rows(&bytes), snapshot(&bytes, &Options::default(), "lift").unwrap().module);
    let calls = module
        .body(module.entry_points[0].function)
        .filter(|&value| module[value].op == Op::FunctionCall);
    let sources = calls.map(|call| &*rows[module[call].origin.index()]);
    assert!(sources.eq([
        "hs_control_point_phase",
        "hs_fork_phase",
        "hs_fork_phase",
        "hs_fork_phase",
        "hs_join_phase"
    ]));
}
