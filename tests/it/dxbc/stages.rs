//! Inputs, outputs and what is particular to each stage.

use super::harness::{decorations, run, run_with, spirv};

#[test]
fn vertex_and_instance_ids_leave_out_the_bases() {
    let shader =
        "vs_4_0; .in SV_VertexID 0 0.x uint 6; .in SV_InstanceID 0 1.x uint 8; .out ID 0 0.xy uint
        mov o0.x, v0.x; mov o0.y, v1.x";
    let inputs = r#"{"vertices": 3, "stage": {"BaseVertex": {"u32": [100]}, "BaseInstance": {"u32": [20]},
        "InstanceId": {"u32": [2]}}}"#;
    for profile in ["api = 'vulkan'", "api = 'opengl'"] {
        let outcome = run_with(shader, profile, inputs);
        assert_eq!(
            (outcome.output("location0", 0), outcome.output("location0", 1)),
            (vec![0, 1, 2], vec![2; 3])
        );
    }
    assert!(
        decorations(&spirv(shader, ""), "gl_BaseInstance").contains(&"BuiltIn BaseInstance".into())
    );
}

#[test]
fn a_move_or_dot_product_takes_a_vector_whole_only_where_it_is_whole() {
    let inputs = r#"{"vertices": 1, "resources": {"b0": {"f32": [1, 10, 100, 1000]}},
        "stage": {"location0": {"f32": [[1, 2, 3, 4]]}, "location1": {"f32": [[5, 6, 7, 0]]}}}"#;
    let cases: [(&str, [f32; 4]); 9] = [
        ("mov o0.xyzw, v0.xyzw", [1.0, 2.0, 3.0, 4.0]),
        ("mov o0.xyzw, v0.xywz", [1.0, 2.0, 4.0, 3.0]),
        ("mov o0.xyzw, -v0.xyzw", [-1.0, -2.0, -3.0, -4.0]),
        ("mov_sat o0.xyzw, cb0[0].xyzw", [1.0; 4]),
        ("mov o0.xyzw, cb0[0].xyzw; mov o0.yz, v1.xxyx", [1.0, 5.0, 6.0, 1000.0]),
        ("mov o0.xyzw, v1.xyzw", [5.0, 6.0, 7.0, 0.0]),
        ("mov o0.xyzw, l(0.5, 1.5, 2.5, 3.5)", [0.5, 1.5, 2.5, 3.5]),
        (
            "dp4 o0.xy, v0.xyzw, cb0[0].xyzw; dp3 o0.zw, v0.xyzw, cb0[0].xyzw",
            [4321.0, 4321.0, 321.0, 321.0],
        ),
        (
            "dp3 o0.xy, v1.xyzx, -cb0[0].xyzw; dp2 o0.zw, v1.yxxx, v0.xyxx",
            [-765.0, -765.0, 16.0, 16.0],
        ),
    ];
    for (code, expected) in cases {
        let shader = format!(
            "vs_4_0; .in A 0 0.xyzw float; .in B 0 1.xyz float; .out C 0 0.xyzw float
            dcl_constantbuffer cb0[1]; {code}"
        );
        let outcome = run(&shader, inputs);
        assert_eq!(
            [0, 1, 2, 3].map(|at| outcome.float_output("location0", at)[0]),
            expected,
            "{code}"
        );
    }
}

#[test]
fn derivatives_survive_a_neighbour_that_discards() {
    let shader = "ps_5_0; .in SV_Position 0 0.xyzw float 1; .out SV_Target 0 0.x float
        lt r0.x, v0.x, l(1.0); discard_nz r0.x; mul r0.x, v0.x, l(3.0); deriv_rtx_fine o0.x, r0.x";
    let outcome = run(shader, r#"{"pixels": [2, 2]}"#);
    assert_eq!(
        (outcome.float_output("location0", 0), &outcome.run.discarded),
        (vec![3.0; 2], &vec![0, 2])
    );
}

#[test]
fn a_pixel_shader_sees_direct3d_system_values() {
    let shader = "ps_5_0; .in SV_Position 0 0.xyzw float 1; .in SV_IsFrontFace 0 1.x uint 9
        .out SV_Target 0 0.xyz float; mov o0.x, v0.w; mov o0.y, v1.x; mov o0.z, vCoverage
        mov oDepthLE, l(0.5); mov oMask, l(5)";
    let inputs = r#"{"pixels": [2, 2], "stage": {"FragCoord": {"f32": [[0.5, 0.5, 0, 0.25]]},
        "FrontFacing": {"u32": [1]}, "SampleMask": {"u32": [3]}}}"#;
    let outcome = run(shader, inputs);
    assert_eq!(
        [0, 1, 2].map(|component| outcome.output("location0", component)[0]),
        [4f32.to_bits(), !0, 3]
    );
    assert_eq!(
        (outcome.float_output("FragDepth", 0)[0], outcome.output("SampleMask", 0)[0]),
        (0.5, 5)
    );
    assert!(spirv(shader, "").contains("DepthLess"));
}

#[test]
fn inputs_are_declared_by_use_unless_they_force_sample_rate() {
    let text = spirv(
        "ps_5_0; .in A 0 0.xy float; .in B 2 0.zw float; .in UNUSED 0 1.x float; .in RATE 0 2.x float
         .in SV_SampleIndex 0 3.x uint 10; .in N 0 4.x int; .out SV_Target 0 0.xyzw float
         dcl_input_ps{5} v0.xyzw; dcl_input_ps{2} v1.x; dcl_input_ps{6} v2.x; dcl_input_ps_sgv{1} v3.x, 10
         mov o0.xyz, v0.xzwx; itof o0.w, v4.x",
        "",
    );
    assert_eq!(
        decorations(&text, "B2"),
        ["Location 0", "Component 2", "NoPerspective", "Centroid"]
    );
    assert_eq!(decorations(&text, "RATE"), ["Location 2", "Sample"]);
    assert_eq!(decorations(&text, "N"), ["Location 4", "Flat"]);
    assert!(text.contains("BuiltIn SampleId") && !text.contains("UNUSED"), "{text}");
}

#[test]
fn the_profile_makes_the_second_target_a_blend_source() {
    let shader = "ps_4_0; .out SV_Target 0 0.x float; .out SV_Target 1 1.x float; mov o0.x, l(0); mov o1.x, l(0)";
    assert_eq!(decorations(&spirv(shader, ""), "SV_Target1"), ["Location 1"]);
    let dual = spirv(shader, "direct3d.dual_source_blending = true");
    assert_eq!(decorations(&dual, "SV_Target1"), ["Location 0", "Index 1"]);
}

#[test]
fn a_layer_is_a_plain_value_for_a_later_stage() {
    let shader = "vs_5_0; .out L 0 2.x uint 4; mov o2.x, l(1)";
    assert_eq!(run(shader, "{}").output("Layer", 0)[0], 1);
    assert_eq!(
        run_with(shader, "direct3d.feeds_rasterizer = false", "{}").output("location2", 0)[0],
        1
    );
}

#[test]
fn clip_distances_are_packed_in_the_order_of_their_semantics() {
    let shader = "vs_4_0; .out SV_ClipDistance 1 0.x float 2; .out SV_CullDistance 0 0.y float 3
        .out SV_ClipDistance 0 1.yz float 2; mov o0.xy, l(1.0,2.0,0,0); mov o1.yz, l(0,3.0,4.0,0)";
    let outcome = run(shader, "{}");
    assert_eq!(
        [0, 1, 2].map(|index| outcome.float_output("ClipDistance", index)[0]),
        [3.0, 4.0, 1.0]
    );
    assert_eq!(outcome.float_output("CullDistance", 0)[0], 2.0);
}

#[test]
fn an_indexed_register_may_be_any_of_its_range() {
    let shader = "vs_4_0; .in I 0 0.x uint 6; .in A 0 1.x uint; .in B 0 2.xy int; .out C 0 0.x uint; .out D 0 1.xy uint
        dcl_indexrange v1.x, 2; dcl_indexrange o0.x, 2; mov r0.x, v0.x; mov o[r0.x + 0].x, v[r0.x + 1].x";
    let outcome =
        run(shader, r#"{"vertices": 2, "stage": {"A": {"u32": [7]}, "B": {"i32": [[8, 9]]}}}"#);
    assert_eq!(
        (outcome.output("location0", 0), outcome.output("location1", 0)),
        (vec![7], vec![8])
    );
}

const HULL: &str = "hs_5_0; .in P 0 0.x float; .out P 0 0.x float
    .patch SV_TessFactor 0 0.x float 13; .patch SV_TessFactor 1 1.x float 13; .patch SV_TessFactor 2 2.x float 13
    .patch SV_InsideTessFactor 0 3.x float 14; .patch SUM 0 0.y float
    hs_decls; dcl_input_control_point_count{3}; dcl_output_control_point_count{3}; dcl_tessellator_domain{2}
    dcl_tessellator_partitioning{3}; dcl_tessellator_output_primitive{3}";
const PATCH_PHASES: &str =
    "hs_fork_phase; dcl_hs_fork_phase_instance_count 3; dcl_indexrange o0.x, 3
    mov r0.x, vForkInstanceID; mov o[r0.x + 0].x, vocp[r0.x + 0][0].x; ret
    hs_join_phase; add o3.x, vpc0.x, vpc2.x; add o0.y, vicp[1][0].x, vpc1.x; ret";
const CONTROL_POINTS: &str = r#"{"stage": {"P": {"f32": [1, 2, 4]}}}"#;

#[test]
fn patch_phases_run_after_all_control_points() {
    let doubles = "hs_control_point_phase; mov r0.x, vOutputControlPointID; mul o0.x, v[r0.x + 0][0].x, l(2.0); ret";
    let outcome = run(&format!("{HULL}; {doubles}; {PATCH_PHASES}"), CONTROL_POINTS);
    assert_eq!(outcome.float_output("location0", 0), [2.0, 4.0, 8.0]);
    assert_eq!(
        [0, 1, 2].map(|edge| outcome.float_output("TessLevelOuter", edge)[0]),
        [2.0, 4.0, 8.0]
    );
    assert_eq!(
        (outcome.float_output("TessLevelInner", 0), outcome.float_output("patch1", 1)),
        (vec![10.0], vec![6.0])
    );
}

#[test]
fn without_a_control_point_phase_the_points_pass_through() {
    let outcome = run(&format!("{HULL}; {PATCH_PHASES}"), CONTROL_POINTS);
    assert_eq!(
        (outcome.float_output("location0", 0), outcome.float_output("TessLevelInner", 0)),
        (vec![1.0, 2.0, 4.0], vec![5.0])
    );
}

#[test]
fn hull_and_domain_shaders_agree_on_a_patch_constant() {
    let domain = "ds_5_0; .in P 0 0.x float; .patch SV_TessFactor 0 0.x float 13; .patch SUM 0 0.y float; .out Q 0 0.x float
        dcl_input_control_point_count{3}; dcl_tessellator_domain{2}; mad o0.x, vicp[2][0].x, vDomain.z, vpc0.y";
    let hull = spirv(&format!("{HULL}; {PATCH_PHASES}"), "");
    assert_eq!(decorations(&spirv(domain, ""), "SUM"), decorations(&hull, "SUM"));
    assert!(
        ["Triangles", "SpacingFractionalOdd", "VertexOrderCw", "OutputVertices 3"]
            .iter()
            .all(|mode| hull.contains(mode))
    );
}

const STREAMS: &str = "gs_5_0; .in A 0 0.x uint; .out B 0 0.xy uint 0 0; .out C 0 0.x uint 0 1
    dcl_inputprimitive{2}; dcl_outputtopology{1}; dcl_maxout 3
    mov o0.x, v[1][0].x; mov o0.y, l(3); emit_stream m0; mov o0.x, v[0][0].x; emit_stream m1";

#[test]
fn an_output_register_belongs_to_the_stream_that_emits_it() {
    let outcome = run(STREAMS, r#"{"stage": {"A": {"u32": [7, 8]}}}"#);
    assert!(outcome.run.emitted.iter().map(|vertex| vertex.stream).eq([0, 1]));
    assert_eq!(
        (outcome.output("location0", 0), outcome.output("location1", 0)),
        (vec![8], vec![7])
    );
}

#[test]
fn stream_output_takes_the_components_that_the_profile_lists() {
    let profile = "direct3d.stream_output = [{ semantic = 'b', first_component = 1, buffer = 2, offset = 4, stride = 8 }]";
    let text = spirv(STREAMS, profile);
    assert_eq!(
        decorations(&text, "b0_captured"),
        ["Location 2", "XfbBuffer 2", "XfbStride 8", "Offset 4"]
    );
    assert_eq!(run_with(STREAMS, profile, "{}").output("location2", 0), [3]);
}

#[test]
fn a_geometry_shader_needs_no_stream() {
    assert!(spirv("gs_5_0; dcl_inputprimitive{1}; dcl_maxout 1", "").contains("OutputPoints"));
}
