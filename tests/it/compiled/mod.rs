//! Tests of GLSL and HLSL input.

mod glsl;
mod hlsl;

use std::path::Path;
use std::process::Command;

use shaderscope::Options;
use shaderscope::front::{self, Format, Shader};
use shaderscope::ir::{Module, Op};
use shaderscope::pipeline::{Snapshot, Translation};

use crate::support::{path, read};

fn open(text: &str, name: &str, options: &Options) -> Box<dyn Shader> {
    front::decode(text.as_bytes(), Some(Path::new(name)), options).unwrap()
}

fn open_file(relative: &str, options: &Options) -> Box<dyn Shader> {
    front::decode(&read(relative), Some(&path(relative)), options).unwrap()
}

#[track_caller]
fn after(step: &str, shader: &dyn Shader, options: &Options) -> Snapshot {
    let mut translation = Translation::new(shader, options);
    translation.run_through(step).unwrap_or_else(|error| panic!("{error}"));
    translation.state
}

/// Each descriptor's name and slot, sorted by slot.
fn slots(module: &Module) -> Vec<String> {
    let slot = |it: &shaderscope::ir::Descriptor| format!("{} {}", it.slot(), it.name);
    let mut slots: Vec<_> = module.descriptors.iter().map(slot).collect();
    slots.sort();
    slots
}

/// The line that the first instruction of this kind links to.
fn line_of(op: Op, shader: &dyn Shader, module: &Module) -> String {
    let mut code = module.function_ids().flat_map(|function| module.body(function));
    let value = code.find(|&value| module[value].op == op).unwrap_or_else(|| panic!("no {op:?}"));
    shader.text(module[value].origin.index()).trim().into()
}

#[test]
fn languages_are_told_by_content_and_suffix() {
    let cases = [
        ("\u{feff}/* a */ // b\r\n # version 450\r\n", "notes.txt", Some(Format::Glsl)),
        ("void main() {}", "a.frag", Some(Format::Glsl)),
        ("void main() {}", "a.HLSL", Some(Format::Hlsl)),
        ("float4 main() : SV_Target { return 0; }", "a.frag", Some(Format::Hlsl)),
        ("[numthreads(1, 1, 1)] void main() {}", "a", Some(Format::Hlsl)),
        ("Write it as `main() : SV_Target`.", "README.md", None),
        ("// #version 450", "a", None),
    ];
    for (text, name, format) in cases {
        assert_eq!(Format::detect(text.as_bytes(), Some(Path::new(name))).ok(), format, "{text}");
    }
}

#[test]
fn a_missing_tool_says_what_to_install() {
    let empty = tempfile::tempdir().unwrap();
    for (file, advice, listed) in [
        ("samples/glsl/glow.frag", "glslangValidator is not on PATH; install glslang", true),
        ("tests/data/hlsl/quad.hlsl", "dxc is not on PATH; install the DirectX Shader", true),
        ("tests/data/spirv/unusual.spvasm", "spirv-as is not on PATH; install SPIRV-Tools", false),
    ] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shaderscope"));
        command.args(["dump", "--view", "source"]).arg(path(file)).env("PATH", empty.path());
        let output = command.output().unwrap();
        assert_eq!((output.status.code(), !output.stdout.is_empty()), (Some(2), listed));
        assert!(String::from_utf8_lossy(&output.stderr).contains(advice), "{output:?}");
    }
}

#[test]
fn rows_are_lines_at_their_offsets() {
    let shader = open("\u{feff}one\r\n\ttwo\r\n\r\nfour\0\0", "a.glsl", &Options::default());
    let rows: Vec<_> =
        (0..shader.rows()).map(|row| (shader.offset(row), shader.text(row))).collect();
    assert_eq!(
        rows,
        [(3, "one".into()), (8, "    two".into()), (14, "".into()), (16, "four".into())]
    );
    assert!(shader.fault().unwrap().message().contains("--stage"));
}

#[test]
fn an_entry_point_cannot_act_as_an_option() {
    let options = Options { entry: Some("-Fo".into()), ..Options::default() };
    let shader = open_file("tests/data/hlsl/quad.hlsl", &options);
    assert_eq!(shader.fault().unwrap().message(), "\"-Fo\" is not the name of a function");
}
