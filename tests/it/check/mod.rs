//! `check`. The sources of the shaders are in `tests/data/check`.

use serde_json::Value as Json;
use shaderscope::exec::{Inputs, Settings};
use shaderscope::profile::Api;
use shaderscope::triage::check::{self, Finding, Hazard};
use shaderscope::{Options, front};

use crate::support::{assemble, read, shaderscope, validate};

fn data(name: &str) -> String {
    format!("tests/data/check/{name}")
}

/// Each finding, with the text of its source instruction.
fn examine(bytes: &[u8], run: bool) -> Vec<(Finding, String)> {
    let options = Options::default();
    let shader = front::decode(bytes, None, &options).unwrap();
    let mut findings = check::check(&*shader, &options).unwrap();
    if run {
        let trial =
            check::run(&*shader, &options, &Inputs::default(), &Settings::default()).unwrap();
        assert_eq!(trial.stopped, None);
        findings.extend(trial.findings);
    }
    let text = |finding: &Finding| shader.text(finding.origin.row().expect("it has a place"));
    findings.into_iter().map(|finding| (finding.clone(), text(&finding))).collect()
}

#[test]
fn each_hazard_is_found_at_its_instruction() {
    use Hazard::*;
    let cases = [
        ("derivative.dxil", DivergentDerivative, "dx.op.sample", "implicit level of detail"),
        ("march.dxil", DivergentDerivative, "dx.op.sample", "implicit level of detail"),
        ("kill.spv", DerivativeAfterDiscard, "OpImageSampleImplicitLod", "after a discard"),
        ("index.dxil", NonUniformIndex, "dx.op.sample", "t0.space1"),
        ("lost.spv", NonUniformLost, "OpImageSampleImplicitLod", "images"),
        ("component.spv", UnwrittenRead, "OpStore", "reaches an output"),
        ("unwritten.dxil", UnwrittenRead, "load", "tile is read before"),
        ("undef.dxil", UndefPhi, "phi float", "enters this loop"),
        ("sum.spv", UndefPhi, "OpLabel", "enters this loop"),
        ("bounds.dxil", IndexOutOfBounds, "getelementptr", "6 elements, and nothing limits"),
        ("bounds_mask.dxil", IndexOutOfBounds, "getelementptr", "can be 7"),
        ("bounds_mask.dxbc", IndexOutOfBounds, "icb[", "6 elements, and the index can be 7"),
        ("neighbour.dxil", IndexOutOfBounds, "getelementptr", "can be 64"),
        ("neighbour.dxbc", IndexOutOfBounds, "ld_structured", "can be 64"),
        (
            "one_too_many.spv",
            IndexOutOfBounds,
            "OpAccessChain",
            "4 elements, and the index can be 4",
        ),
    ];
    for (name, hazard, instruction, message) in cases {
        let found = examine(&read(&data(name)), false);
        let [(finding, text)] = &found[..] else { panic!("{name}: {found:?}") };
        assert_eq!(finding.hazard, hazard, "{name}");
        assert!(
            text.contains(instruction) && finding.message.contains(message),
            "{name}: {found:?}"
        );
        assert!(!finding.values.is_empty() && !finding.blocks.is_empty(), "{name}");
    }
}

#[test]
fn some_hazards_show_only_in_a_run() {
    let cases = [
        ("race.dxil", Hazard::SharedRace, "thread 0 uses shared memory that thread 1 writes"),
        ("race.dxbc", Hazard::SharedRace, "thread 0 uses shared memory that thread 1 writes"),
        ("half_written.dxil", Hazard::UnwrittenRead, "word 0 of u0"),
        ("width.dxil", Hazard::WaveWidth, "0x1f0 in waves of 32 lanes, and 0x78 in waves of 16"),
    ];
    for (name, hazard, message) in cases {
        let bytes = read(&data(name));
        assert_eq!(examine(&bytes, false), [], "{name}");
        let found = examine(&bytes, true);
        let [(finding, _)] = &found[..] else { panic!("{name}: {found:?}") };
        assert!(finding.hazard == hazard && finding.message.contains(message), "{name}: {found:?}");
    }
}

#[test]
fn near_misses_are_not_reported() {
    let names = [
        "derivative_fine.dxil",
        "derivative_fine.dxbc",
        "march_fine.dxil",
        "kill_fine.spv",
        "index_fine.dxil",
        "lost_fine.spv",
        "component_fine.spv",
        "undef_fine.dxil",
        "sum_fine.spv",
        "bounds_fine.dxil",
        "bounds_fine.dxbc",
        "one_too_many_fine.spv",
        "race_fine.dxil",
        "race_fine.dxbc",
        "width_fine.dxil",
    ];
    for name in names {
        assert_eq!(examine(&read(&data(name)), true), [], "{name}");
    }
}

#[test]
fn real_faults_of_structure_name_their_blocks() {
    let cases = [
        ("exits-1158.spv", "%611 branches to %612"),
        ("loops-1052.spv", "%1233 is the merge block of %1206 and the merge block of %1184"),
    ];
    for (name, message) in cases {
        let found = examine(&read(&data(name)), false);
        let [(finding, _)] = &found[..] else { panic!("{name}: {found:?}") };
        assert_eq!((finding.hazard, finding.blocks.len()), (Hazard::BrokenStructure, 3));
        assert!(finding.message.contains(message), "{}", finding.message);
    }
}

/// A compute shader of these blocks, with the condition `%c`.
fn with_blocks(blocks: &str) -> Vec<u32> {
    assemble(&format!(
        "OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main \"main\"
         OpExecutionMode %main LocalSize 1 1 1
         %void = OpTypeVoid %fn = OpTypeFunction %void %bool = OpTypeBool %c = OpConstantTrue %bool
         %uint = OpTypeInt 32 0 %n = OpConstant %uint 0
         %main = OpFunction %void None %fn {blocks} OpFunctionEnd"
    ))
}

/// Structured code with a loop, a switch and selections. `redirect` may change any target.
fn structured_blocks(mut redirect: impl FnMut(usize) -> usize) -> String {
    let blocks: [(&str, &[usize]); 12] = [
        ("OpSelectionMerge %b11 None", &[1, 11]),
        ("OpLoopMerge %b10 %b9 None", &[2, 10]),
        ("OpSelectionMerge %b4 None", &[3, 4]),
        ("", &[9]),
        ("OpSelectionMerge %b8 None OpSwitch %n", &[5]),
        ("OpSelectionMerge %b7 None", &[6, 7]),
        ("", &[8, 10]),
        ("", &[8]),
        ("", &[9]),
        ("", &[1, 10]),
        ("", &[11]),
        ("", &[]),
    ];
    let block = |(index, (merge, targets)): (usize, (&str, &[usize]))| {
        let branch = ["OpReturn", "OpBranch", "OpBranchConditional %c"][targets.len()];
        let branch = if merge.contains("OpSwitch") { "" } else { branch };
        let targets: String = targets.iter().map(|&to| format!(" %b{}", redirect(to))).collect();
        format!("%b{index} = OpLabel {merge} {branch}{targets}\n")
    };
    blocks.into_iter().enumerate().map(block).collect()
}

#[test]
fn structure_is_called_broken_only_where_the_validator_agrees() {
    let (mut broken, mut invalid) = (0, 0);
    for (edge, target) in (0..17).flat_map(|edge| (1..12).map(move |target| (edge, target))) {
        let mut edges = 0..;
        let blocks = structured_blocks(|to| if edges.next() == Some(edge) { target } else { to });
        let words = with_blocks(&blocks);
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let shader = front::decode(&bytes, None, &Options::default()).unwrap();
        // A block that comes to stand before its dominator is refused at once.
        let Ok(found) = check::check(&*shader, &Options::default()) else { continue };
        let verdict = validate(&words);
        assert!(found.is_empty() || verdict.is_err(), "{found:?} in\n{blocks}");
        broken += found.len();
        invalid += usize::from(verdict.is_err());
    }
    assert!(invalid > 50 && broken * 100 >= invalid * 85, "{broken} of {invalid}");
}

#[test]
fn a_register_that_the_root_signature_lacks_is_a_finding() {
    let shader = data("index_fine.dxil");
    let output = shaderscope(["check", &shader, "--root-signature", "tests/data/root/oldest.rts"]);
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stdout).unwrap().contains("root-signature: t0.space1"));
}

#[test]
fn the_command_prints_the_place_the_cause_and_the_reason() {
    let output = shaderscope(["check", &data("derivative.dxil")]);
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    for part in [
        ": offset 0x",
        "divergent-derivative",
        "part here:\n    br i1",
        Hazard::DivergentDerivative.why(),
    ] {
        assert!(text.contains(part), "{text}");
    }

    let output = shaderscope(["check", "--run", "--json", &data("race.dxbc")]);
    let report: Json = serde_json::from_slice(&output.stdout).unwrap();
    let finding = &report["findings"][0];
    assert_eq!(finding["name"], "shared-race");
    assert!(
        finding["related"][0]["offset"].as_u64().unwrap() < finding["offset"].as_u64().unwrap()
    );

    let output = shaderscope(["check", &data("race.dxbc")]);
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b"No findings.\n"[..]));
    let output = shaderscope(["check", "--run", "--max-steps", "2", &data("race_fine.dxbc")]);
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(3), &b""[..]));
    assert_eq!(shaderscope(["check", "Cargo.toml"]).status.code(), Some(2));
}

#[test]
fn a_folder_gets_a_line_for_each_shader_and_a_summary() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["index.dxil", "index_fine.dxil", "build"] {
        std::fs::write(folder.path().join(name), read(&data(name))).unwrap();
    }
    let output = shaderscope(["check", "--json", folder.path().to_str().unwrap()]);
    assert_eq!(output.status.code(), Some(1));
    let count =
        |line| serde_json::from_str::<Json>(line).unwrap()["findings"].as_array().unwrap().len();
    assert!(std::str::from_utf8(&output.stdout).unwrap().lines().map(count).eq([1, 0]));
    let summary = "1 without findings, 1 with findings, 1 skipped as not shaders\n";
    assert_eq!(String::from_utf8(output.stderr).unwrap(), summary);

    let output = shaderscope(["scan", "--json", folder.path().to_str().unwrap()]);
    assert!(
        String::from_utf8(output.stdout).unwrap().contains(r#""findings":["non-uniform-index"]"#)
    );
}

#[test]
#[ignore = "needs spirv-val"]
fn the_message_of_the_validator_is_placed_at_its_instruction() {
    let verdict = |name| {
        let bytes = read(&data(name));
        let shader = front::decode(&bytes, None, &Options::default()).unwrap();
        let finding = check::validate(&*shader, &bytes, Api::Vulkan).unwrap()?;
        Some(shader.text(finding.origin.row().unwrap()))
    };
    assert_eq!(verdict("exits-1158.spv").unwrap(), "%612 = OpLabel");
    assert_eq!(verdict("sum_fine.spv"), None);
}
