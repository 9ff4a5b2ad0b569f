//! Tests of `run --on vulkan`.

use std::process::Command;

use shaderscope::Options;
use shaderscope::exec::{Inputs, Program, Resource, Run, Settings, Setup, Word};
use shaderscope::vulkan::{Device, Job};

use crate::support::{path, read, shaderscope, snapshot};

const COLLATZ: &str = "samples/spirv/collatz.spv";

/// The driver's run, and the interpreter's.
fn both(file: &str, inputs: &mut Inputs) -> (Run, Run) {
    let state = snapshot(&read(file), &Options::default(), "emit").unwrap();
    let specialization = inputs.specialization.clone();
    let setup = Setup { specialization: Some(&specialization), ..Setup::default() };
    let program = &Program::new(&state.module, setup).unwrap();
    let job = Job { module: &state.module, scan: state.scan.as_ref().unwrap(), program };
    let driver = Device::open(None).unwrap().run(job, inputs, &Settings::default());
    assert_eq!(driver.stop, None, "{file}");
    (driver, program.run(inputs, &Settings::default()))
}

/// Filtering may have as few as eight bits of precision.
fn close(one: Option<Word>, other: Option<Word>) -> bool {
    let near = |(a, b): (f32, f32)| a.is_normal() && (a - b).abs() < 0.02;
    let [one, other] = [one, other].map(|word| word.map(|word| word.bits));
    one == other || one.map(f32::from_bits).zip(other.map(f32::from_bits)).is_some_and(near)
}

#[track_caller]
fn assert_agree(file: &str, inputs: &mut Inputs) -> Run {
    let (driver, cpu) = both(file, inputs);
    assert!(driver.written().eq(cpu.written()), "{file}");
    for id in cpu.written() {
        let mut pairs = driver.words(inputs, id).zip(cpu.words(inputs, id));
        assert!(pairs.all(|(a, b)| close(Some(a), Some(b))), "{}", inputs.resources.name(id));
    }
    assert!(driver.outputs.keys().eq(cpu.outputs.keys()));
    for (port, rows) in &cpu.outputs {
        let agree = driver.outputs[port].iter().zip(rows).all(|(&a, &b)| close(a, b));
        assert!(agree, "{port}: {:?} against {rows:?}", driver.outputs[port]);
    }
    assert_eq!(driver.discarded, cpu.discarded);
    driver
}

fn message(args: &[&str]) -> (Option<i32>, String) {
    let output = shaderscope(["run"].iter().chain(args));
    (output.status.code(), String::from_utf8_lossy(&output.stderr).into())
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_compute_shader_gets_the_known_answer() {
    let mut inputs = Inputs::default();
    inputs.resources.insert("0.0", Resource::buffer([1, 2, 3, 6, 7, 27]));
    let steps = inputs.resources.insert("0.1", Resource::buffer([99; 7]));
    let (run, _) = both(COLLATZ, &mut inputs);
    // The seventh lane reads past its buffer and gets 0, and the eighth writes past its own.
    let words: Vec<_> = run.words(&inputs, steps).map(|word| word.bits).collect();
    assert_eq!(words, [0, 1, 7, 8, 16, 111, 0]);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn every_kind_of_descriptor_reaches_the_shader() {
    let mut inputs = Inputs { specialization: [(7, 4)].into(), ..Inputs::default() };
    inputs.resources.insert("push", Resource::buffer([3]));
    let total = inputs.resources.insert("2.2", Resource::buffer([1]));
    let run = assert_agree("tests/data/spirv/images.spv", &mut inputs);
    assert_eq!(run.written().count(), 3);
    assert_eq!(run.words(&inputs, total).next().unwrap().bits, 1 + 8 * (3 << 4));
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn pixels_get_their_inputs_and_give_their_outputs() {
    let mut inputs = Inputs { helpers: vec![5], ..Inputs::default() };
    let run = assert_agree("tests/data/spirv/varyings.spv", &mut inputs);
    assert_eq!(run.discarded, [3, 7, 11, 15]);
    assert!(run.outputs.values().all(|rows| rows[5].is_none()));
    assert_eq!(run.outputs.values().filter(|rows| rows[4].is_some()).count(), 7);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn other_formats_run_as_their_translation() {
    assert_eq!(
        assert_agree("samples/dxbc/collatz.dxbc", &mut Inputs::default()).written().count(),
        1
    );
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn what_a_driver_cannot_take_is_named() {
    for (args, status, text) in [
        (&["samples/dxbc/terrain_hull.dxbc"][..], 3, "only compute and pixel shaders"),
        (&["tests/data/spirv/broken-structure.spv"], 3, "no driver takes this module"),
        (&[COLLATZ, "--max-steps", "5"], 3, "--max-steps"),
        (&[COLLATZ, "--device", "no such"], 2, "this machine has 0: "),
    ] {
        let (code, message) = message(&[args, &["--on", "vulkan"]].concat());
        assert!(code == Some(status) && message.contains(text), "{code:?} {message}");
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_resource_of_the_wrong_kind_never_reaches_the_driver() {
    let folder = tempfile::tempdir().unwrap();
    let inputs = folder.path().join("inputs.json");
    std::fs::write(&inputs, r#"{"resources": {"0.1": {"u32": [0]}}}"#).unwrap();
    let file = "tests/data/spirv/images.spv";
    let (code, message) = message(&[file, "--on", "vulkan", "--inputs", inputs.to_str().unwrap()]);
    assert!(code == Some(3) && message.contains("no descriptor of the right kind"), "{message}");
}

#[test]
fn without_a_driver_it_says_how_to_get_one() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_shaderscope"));
    command.args(["run", "--on", "vulkan"]).arg(path(COLLATZ));
    let nothing = path("tests/data/no-driver.json");
    let output =
        command.env("VK_DRIVER_FILES", &nothing).env("VK_ICD_FILENAMES", &nothing).output();
    let output = output.unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("lavapipe"), "{output:?}");
}

#[test]
fn options_of_the_other_runner_are_refused() {
    for (args, text) in [
        (&["--device", "0"][..], "--device needs --on vulkan"),
        (&["--on", "vulkan", "--step", "lift"], "--step needs --on cpu"),
        (&["--on", "vulkan", "--wave-size", "8"], "--wave-size needs --on cpu"),
        (&["--on", "vulkan", "--profile", "opengl"], "a profile for Vulkan"),
    ] {
        let (code, message) = message(&[&[COLLATZ], args].concat());
        assert!(code == Some(2) && message.contains(text), "{message}");
    }
}
