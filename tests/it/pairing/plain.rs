//! Modules with a binding for each descriptor.

use rspirv::spirv::{Decoration, Op};

use super::{assert_refused, assert_same, compare, data, edited, text};
use crate::support::shaderscope;

/// vkd3d's output without names, and with each binding changed.
fn rebound(change: impl Fn(u32) -> u32) -> tempfile::NamedTempFile {
    edited("material.stripped.spv", |opcode, operands| {
        if opcode == Op::Decorate as u32 && operands[1] == Decoration::Binding as u32 {
            operands[2] = change(operands[2]);
        }
    })
}

#[test]
fn each_translator_is_paired_by_its_own_convention() {
    for (source, other, by) in [
        ("material.dxbc", "material.vkd3d.spv", "register names"),
        ("material.dxbc", "material.stripped.spv", "kind and order"),
        ("material.dxil", "material.plain.spv", "set and binding"),
        ("gather.dxil", "gather.plain.spv", "set and binding"),
        ("material.dxil", "material.dxc.spv", "names"),
        ("material.vkd3d.spv", "material.stripped.spv", "set and binding"),
    ] {
        assert_same(&data(source), &data(other), &[], by);
    }
}

#[test]
fn our_own_output_is_paired_in_every_profile() {
    let folder = tempfile::tempdir().unwrap();
    let (texel, out) = (folder.path().join("texel.toml"), folder.path().join("out.spv"));
    std::fs::write(&texel, "buffers = \"texel\"").unwrap();
    for source in [
        &data("material.dxbc"),
        &data("gather.dxil"),
        "samples/maxwell/histogram.dksh",
        "samples/maxwell/textured.dksh",
        "tests/data/tgsi/instanced_sprites.tgsi",
    ] {
        for profile in ["vulkan", "opengl", text(&texel)] {
            let made = shaderscope(["translate", source, "-o", text(&out), "--profile", profile]);
            assert!(made.status.success(), "{source} for {profile}");
            assert_same(source, text(&out), &[], "names");
        }
    }
}

#[test]
fn uneven_bindings_are_not_guessed_and_bind_settles_them() {
    let (source, other) = (
        data("material.dxbc"),
        rebound(|binding| [7, 3, 9].get(binding as usize).map_or(binding + 20, |&it| it)),
    );
    let other = text(other.path());
    assert_refused(&source, other, &[], "?=0.7");
    let binds = ["--bind=b0=0.7", "--bind=b1=0.3", "--bind=Object=0.9"];
    assert_same(&source, other, &binds, "--bind and kind and order");
    let swapped = ["--bind=b0=0.3", "--bind=b1=0.7", "--bind=b2=0.9"];
    assert_eq!(compare(&source, other, &swapped)["verdict"], "differs");
    assert_refused(&source, other, &["--bind=s0=0.7"], "another kind");
}

#[test]
fn stage_ports_follow_their_semantics() {
    let report = assert_same(&data("material.dxil"), &data("material.dxc.spv"), &[], "names");
    let moved = report["pairing"]["moved"].as_array().unwrap();
    let packed = moved.iter().find(|it| it["other"].as_str().unwrap().contains("TEXCOORD1"));
    assert_eq!(packed.unwrap()["source"], "input location0[2]");
    for (source, other) in [("patch.dxil", "patch.plain.spv"), ("patch.dxbc", "patch.vkd3d.spv")] {
        assert_same(&data(source), &data(other), &[], "");
    }
}

#[test]
fn another_buffer_layout_is_no_miscompile() {
    let other = edited("material.dxc.spv", |opcode, operands| {
        if opcode == Op::MemberDecorate as u32 && operands[2..] == [Decoration::Offset as u32, 8] {
            operands[3] = 16;
        }
    });
    assert_refused(&data("material.dxil"), text(other.path()), &[], "-fvk-use-dx-layout");
}

#[test]
fn another_stage_is_refused() {
    assert_refused(&data("gather.dxil"), &data("material.plain.spv"), &[], "stage");
}

#[test]
fn a_module_without_views_is_compared_on_the_first() {
    let report = assert_same(&data("views.dxil"), &data("views.plain.spv"), &[], "");
    assert_eq!(report["pairing"]["moved"][0]["other"], "always 0");
}

#[test]
fn a_mesh_without_primitives_shows_no_vertices() {
    let inputs = tempfile::NamedTempFile::new().unwrap();
    let positions = |primitives: u32| {
        std::fs::write(&inputs, format!(r#"{{"resources": {{"b0": {{"u32": [{primitives}]}}}}}}"#))
            .unwrap();
        let run =
            shaderscope(["run", &data("culled.dxil"), "--inputs", text(inputs.path()), "--json"]);
        serde_json::from_slice::<serde_json::Value>(&run.stdout).unwrap()["outputs"]["Position"]
            .clone()
    };
    assert!(positions(0).is_null() && positions(1).is_object());
    assert_same(&data("culled.dxil"), &data("culled.plain.spv"), &[], "");
}

#[test]
fn a_write_past_the_end_of_the_heap_is_undefined() {
    let inputs = tempfile::NamedTempFile::new().unwrap();
    let is_steered = |index: u32| {
        std::fs::write(&inputs, format!(r#"{{"resources": {{"b0": {{"u32": [{index}]}}}}}}"#))
            .unwrap();
        let run =
            shaderscope(["run", &data("scatter.dxil"), "--inputs", text(inputs.path()), "--json"]);
        !serde_json::from_slice::<serde_json::Value>(&run.stdout).unwrap()["steered"].is_null()
    };
    assert_eq!([999_999, 1 << 20].map(is_steered), [false, true]);
}

#[test]
fn feedback_maps_of_another_format_are_refused() {
    assert_refused(&data("feedback.dxil"), &data("feedback.plain.spv"), &[], "feedback maps");
}
