//! Known answers for quads and for each graphics stage.

use shaderscope::exec::{Cause, Port, Settings, Varying, Word};

use super::{Ran, at_every_step};

fn rows(ran: &Ran, varying: &str, component: u32) -> Vec<Option<Word>> {
    ran.run.outputs[&Port { varying: Varying::parse(varying).unwrap(), component }].clone()
}

/// The rows that were written.
fn words(ran: &Ran, varying: &str, component: u32) -> Vec<u32> {
    rows(ran, varying, component).into_iter().flatten().map(|word| word.bits).collect()
}

fn floats(ran: &Ran, varying: &str, component: u32) -> Vec<f32> {
    words(ran, varying, component).into_iter().map(f32::from_bits).collect()
}

fn check(name: &str, inputs: &str, check: impl Fn(&Ran)) {
    at_every_step(name, inputs, &Settings::default(), check);
}

#[test]
fn helper_lanes_feed_derivatives_and_write_nothing() {
    let inputs = r#"{"pixels": [4, 2], "helpers": [2],
        "stage": {"height": {"f32": [0, 1, 0, 5,  10, 13, 20, 27]}},
        "resources": {"0.0": {"zeros": 1}, "0.1": {"size": [4, 4], "levels": 3,
            "f32": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2]}}}"#;
    check("quads.frag", inputs, |ran| {
        // Pixel 1 is demoted, 2 is a helper and 7 terminates, which leaves 0, 3, 4, 5 and 6.
        assert_eq!(ran.run.discarded, [1, 7]);
        assert_eq!(ran.words("0.0"), [6]);
        assert_eq!(floats(ran, "location0", 0), [1.0, 5.0, 3.0, 3.0, 7.0]);
        assert_eq!(floats(ran, "location0", 1), [10.0, 22.0, 10.0, 12.0, 20.0]);
        assert_eq!(floats(ran, "location0", 2), [1.0, 5.0, 1.0, 1.0, 5.0]);
        assert_eq!(floats(ran, "location0", 3), [11.0, 25.0, 11.0, 11.0, 25.0]);
        for (component, expected) in (0..).zip([1.0, 2.0, 2.0]) {
            assert_eq!(floats(ran, "location1", component), [expected; 5]);
        }
        assert_eq!(floats(ran, "location1", 3), [1.0, -1.0, 0.0, 0.0, 0.0]);
        let late = rows(ran, "location2", 0).into_iter().flatten();
        let causes: Vec<_> = late.map(|word| word.mark.source().map(|source| source.0)).collect();
        assert_eq!(causes, [None, None, None, None, Some(Cause::InactiveLane)]);
    });
}

#[test]
fn a_vertex_index_includes_its_base() {
    let inputs = r#"{"vertices": 3, "stage": {"location0": {"f32": [[1, 2], [3, 4]]}, "weight": {"i32": [-7]},
        "BaseVertex": {"u32": [100]}, "BaseInstance": {"u32": [20]}, "InstanceId": {"u32": [2]}}}"#;
    check("stage.vert", inputs, |ran| {
        assert_eq!(floats(ran, "Position", 1), [2.0, 4.0, 2.0]);
        assert_eq!(floats(ran, "Position", 2), [-7.0; 3]);
        assert_eq!(
            [0, 1, 2].map(|component| words(ran, "location0", component)),
            [[100, 101, 102], [100; 3], [22; 3]]
        );
    });
}

#[test]
fn control_points_share_their_outputs() {
    check("stage.tesc", r#"{"stage": {"location0": {"f32": [1, 2, 4]}}}"#, |ran| {
        assert_eq!(floats(ran, "location0", 0), [2.0, 4.0, 8.0]);
        assert_eq!(floats(ran, "patch1", 0), [14.0]);
        assert_eq!(floats(ran, "TessLevelOuter", 2), [2.0]);
        assert_eq!(rows(ran, "TessLevelOuter", 3), [None]);
    });
}

#[test]
fn a_domain_shader_blends_its_patch() {
    let inputs = r#"{"vertices": 2, "stage": {"height": {"f32": [4, 8, 16]}, "patch1": {"f32": [100]},
        "TessCoord": {"f32": [[1, 0, 0], [0.25, 0.25, 0.5]]}}}"#;
    check("stage.tese", inputs, |ran| assert_eq!(floats(ran, "location0", 0), [104.0, 111.0]));
}

#[test]
fn emitted_vertices_come_by_invocation_and_stop_at_the_declared_count() {
    check("stage.geom", r#"{"stage": {"location0": {"f32": [1, 2]}}}"#, |ran| {
        assert_eq!(floats(ran, "location0", 0), [1.0, 2.0, 1.0, 11.0, 12.0, 11.0]);
        let starts: Vec<_> = ran.run.emitted.iter().map(|vertex| vertex.starts_strip).collect();
        assert_eq!(starts, [true, false, true, true, false, true]);
    });
}

#[test]
fn a_task_shader_gives_counts_and_a_payload() {
    check("stage.task", "{}", |ran| {
        assert_eq!([0, 1, 2].map(|component| words(ran, "counts", component)), [[4], [3], [2]]);
        assert_eq!([0, 1].map(|component| words(ran, "payload", component)), [[5], [6]]);
    });
}

#[test]
fn each_mesh_workgroup_adds_its_rows() {
    check(
        "stage.mesh",
        r#"{"dispatch": [2, 1, 1], "stage": {"payload": {"u32": [[5, 6]]}}}"#,
        |ran| {
            assert_eq!(words(ran, "location0", 0), [5, 6, 105, 106]);
            assert_eq!(words(ran, "PrimitiveLineIndicesEXT", 0), [1, 1]);
            assert_eq!(words(ran, "counts", 0), [2, 2]);
        },
    );
}
