//! `run`, through the command line.

use std::fs;

use serde_json::{Value, json};

use crate::support::shaderscope;

/// The exit status, the output and the messages.
fn run(name: &str, inputs: &str, options: &[&str]) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    let (shader, path) = (format!("tests/data/exec/{name}"), folder.path().join("inputs.json"));
    fs::write(&path, inputs).unwrap();
    fs::write(folder.path().join("given.bin"), [0u32, 33, 0, 0].map(u32::to_le_bytes).concat())
        .unwrap();
    let output =
        shaderscope(["run", &shader, "--inputs", path.to_str().unwrap()].iter().chain(options));
    let [out, messages] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, messages)
}

#[test]
fn resources_are_printed_under_the_names_that_the_inputs_used() {
    let inputs =
        r#"{"resources": {"u0": {"zeros": 3}, "0.1": {"file": "given.bin"}, "t9": {"u32": [4]}}}"#;
    let (status, out, messages) =
        run("undefined.comp.spv", inputs, &["--bind", "u0=0.0", "--step", "lift", "--json"]);
    let resources = &serde_json::from_str::<Value>(&out).unwrap()["resources"];
    assert_eq!((status, &resources["u0"]["u32"]), (0, &json!([2, 0, 7])));
    assert_eq!(resources["u0"]["undefined"][1]["at"], json!([1]));
    assert_eq!(resources["0.1"], json!({"u32": [0, 33, 0, 0]}));
    assert!(
        messages.lines().count() == 1 && messages.contains("does not use \"t9\""),
        "{messages}"
    );
}

#[test]
fn the_table_shows_what_was_written_and_what_is_undefined() {
    let inputs = r#"{"pixels": [4, 2], "stage": {"height": {"f32": [0, 1.5]}}, "resources": {"0.0": {"zeros": 2}}}"#;
    let (status, out, _) = run("quads.frag.spv", inputs, &[]);
    let lines: Vec<_> =
        out.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(status, 0);
    for line in [
        "slopes (location0)",
        "pixel 0,0 1.5 0.0 1.5 1.5",
        "pixel 1,0 discarded",
        "pixel 2,1 0.0?",
        "0x0000 7 -",
    ] {
        assert!(lines.iter().any(|seen| seen == line), "{line} in {out}");
    }
    assert!(out.contains("reads an inactive lane") && out.contains("OpDPdxFine"), "{out}");
}

#[test]
fn generated_inputs_are_the_same_at_every_step_and_can_be_saved() {
    let folder = tempfile::tempdir().unwrap();
    let saved = folder.path().join("saved.json");
    let written = |inputs: &str, options: &[&str]| run("mixed.dxbc", inputs, options).1;
    let first = written("{}", &["--seed", "3", "--save-inputs", saved.to_str().unwrap()]);
    assert_eq!(written(r#"{"seed": 3}"#, &["--step", "lift"]), first);
    assert_eq!(written(&fs::read_to_string(saved).unwrap(), &["--seed", "4"]), first);
    assert_ne!(written("{}", &["--seed", "4"]), first);
}

#[test]
fn what_cannot_finish_is_inconclusive_and_what_is_too_large_is_refused() {
    let spins = r#"{"resources": {"0.1": {"u32": [0, 0, 0, 1]}}}"#;
    for (name, inputs, status, wanted) in [
        ("rays.comp.spv", "{}", 3, "cannot run RayQueryInitializeKHR"),
        ("undefined.comp.spv", spins, 3, "still running after 5000 steps"),
        ("waves.comp.spv", r#"{"dispatch": [65535, 65535, 65535]}"#, 2, "passes the limit"),
        ("quads.frag.spv", r#"{"pixels": [3, 2]}"#, 2, "must be even"),
        ("waves.comp.spv", r#"{"dispatch": 1}"#, 2, "inputs.json: line 1, column 14: dispatch: "),
    ] {
        let (seen, out, messages) = run(name, inputs, &["--max-steps", "5000"]);
        assert!(seen == status && out.is_empty() && messages.contains(wanted), "{seen} {messages}");
    }
}
