//! The descriptor table, as `descriptors` prints it.

mod root_signatures;

use serde_json::{Value, json};

use crate::support::shaderscope;

const SHADER: &str = "tests/data/review/materials.dxil";

fn report(options: &[&str]) -> Value {
    let output = shaderscope(["descriptors", SHADER, "--json"].iter().chain(options));
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

/// Asserts some of the fields of the row of this name.
#[track_caller]
fn assert_row(rows: &Value, name: &str, fields: Value) {
    let row = rows
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["name"] == name)
        .unwrap_or_else(|| panic!("{name} in {rows}"));
    for (key, wanted) in fields.as_object().unwrap() {
        assert_eq!(&row[key], wanted, "{key} of {name}");
    }
}

#[test]
fn each_descriptor_says_how_it_is_used_and_what_follows() {
    let rows = &report(&[])["descriptors"];
    let bytes = json!([{"start": 4, "end": 8}, {"start": 28, "end": 32}, {"start": 48, "end": 52}]);
    assert_row(
        rows,
        "Frame",
        json!({"binding": 0, "bytes_read": bytes, "members_read": ["tint", "exposure", "material"]}),
    );
    assert_row(
        rows,
        "shadow",
        json!({"kind": "texture 2d", "paired_with": ["s2"], "indexing": null, "comparison": false}),
    );
    assert_row(rows, "layers", json!({"count": 2, "indexing": "uniform", "non_uniform": false}));
    let features = [
        "shaderSampledImageArrayDynamicIndexing",
        "shaderSampledImageArrayNonUniformIndexing",
        "runtimeDescriptorArray",
    ];
    assert_row(
        rows,
        "albedo",
        json!({"count": null, "indexing": "varying", "non_uniform": true, "features": features}),
    );
    assert_row(
        rows,
        "forgotten",
        json!({"slot": "t3.space7", "vulkan_type": "uniform_texel_buffer"}),
    );
    assert_row(
        rows,
        "hits",
        json!({"read": true, "atomic": true, "format": "R32ui", "decorations": []}),
    );
    assert_row(
        rows,
        "samples",
        json!({"read": false, "stride": 8, "binding": 5, "counter_binding": 6, "decorations": ["NonReadable"]}),
    );
    assert_row(rows, "nearer", json!({"comparison": true, "paired_with": ["t0"]}));
}

#[test]
fn stage_inputs_list_the_components_in_use() {
    let report = report(&[]);
    assert_row(&report["inputs"], "TEXCOORD", json!({"location": 1, "components": "xyw"}));
    assert_row(&report["inputs"], "ID", json!({"qualifiers": ["Flat"]}));
    assert_eq!(report["outputs"][0]["components"], "xyzw");
}

#[test]
fn a_root_signature_places_each_register_and_names_what_it_lacks() {
    let options = ["--root-signature", "tests/data/root/everything.rts"];
    let report = report(&options);
    assert_row(
        &report["descriptors"],
        "layers",
        json!({"root": {"kind": "table", "parameter": 2, "offset": 1}}),
    );
    assert_row(
        &report["descriptors"],
        "nearer",
        json!({"root": {"kind": "static_sampler", "index": 0}}),
    );
    let problems = [
        "t3.space7 is not covered by the root signature",
        "u5 is not covered by the root signature",
    ];
    assert_eq!(report["problems"], json!(problems));
    assert_eq!(shaderscope(["descriptors", SHADER].iter().chain(&options)).status.code(), Some(1));
}

#[test]
fn a_profile_file_sets_bindings_and_choices() {
    let folder = tempfile::tempdir().unwrap();
    let profile = folder.path().join("layer.toml");
    let text = "\u{feff}buffers = \"texel\"\r\ncombined_samplers = true\r\n[bindings]\r\nu5 = \"2.7\"\r\n\"u5.counter\" = \"0.0\"\r\n";
    std::fs::write(&profile, text).unwrap();
    let rows = &report(&["--profile", profile.to_str().unwrap()])["descriptors"];
    assert_row(
        rows,
        "samples",
        json!({"set": 2, "binding": 7, "counter_binding": 0, "vulkan_type": "storage_texel_buffer"}),
    );
    assert_row(rows, "Frame", json!({"set": 0, "binding": 1}));
    assert_row(
        rows,
        "shadow",
        json!({"vulkan_type": "combined_image_sampler", "combined_bindings": ["s2=0.2"]}),
    );
    assert_row(rows, "nearer", json!({"binding": null}));

    let options = shaderscope::Options {
        profile: shaderscope::profile::Profile::from_toml(text).unwrap(),
        ..Default::default()
    };
    crate::support::valid_spirv(&crate::support::read(SHADER), &options);
}

#[test]
fn an_error_in_a_profile_gives_the_line_and_the_key() {
    let error = |text| shaderscope::profile::Profile::from_toml(text).unwrap_err().to_string();
    assert!(
        error("api = \"vulkan\"\nbuffers = \"fast\"")
            .starts_with("line 2, column 11: buffers: unknown variant `fast`")
    );
    assert!(error("\n\nbufers = 1").starts_with("line 3, column 1: bufers: unknown field"));
    assert!(
        error("[bindings]\nt0 = \"7\"")
            .starts_with("line 2, column 6: t0: \"7\" is not SET.BINDING")
    );
}
