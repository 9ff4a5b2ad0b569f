//! The command line of `compare`.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{path, read, shaderscope};

const SOURCE: &str = "samples/triage/tiles.dxbc";
const FAULTY: &str = "samples/triage/tiles.spv";
const PROGRAM: &str = env!("CARGO_BIN_EXE_shaderscope");

/// The exit status, and the lines of JSON.
fn compare(args: &[&str]) -> (i32, Vec<Value>) {
    let output = shaderscope(["compare", "--json"].iter().chain(args));
    let lines = str::from_utf8(&output.stdout).unwrap().lines();
    (output.status.code().unwrap(), lines.map(|line| serde_json::from_str(line).unwrap()).collect())
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

fn translate(to: &Path) {
    assert!(shaderscope(["translate", SOURCE, "-o", text(to)]).status.success());
}

#[test]
fn json_gives_offsets_in_both_files() {
    let (status, reports) = compare(&[SOURCE, FAULTY]);
    let (report, suspect) = (&reports[0], &reports[0]["suspects"][0]);
    assert_eq!(
        (status, &report["verdict"], &report["reason"]),
        (1, &"differs".into(), &"value".into())
    );
    let opcode = |file, offset: &Value| read(file)[offset.as_u64().unwrap() as usize];
    let (shift_right_arithmetic, ushr) = (195, 85);
    assert_eq!(opcode(FAULTY, &suspect["offset"]), shift_right_arithmetic);
    assert_eq!(opcode(SOURCE, &suspect["source_offset"]), ushr);
}

#[test]
fn a_lone_file_finds_its_partner_or_takes_our_steps() {
    for lone in [SOURCE, FAULTY] {
        assert_eq!(compare(&[lone]).1, compare(&[SOURCE, FAULTY]).1);
    }
    let (status, reports) = compare(&[SOURCE, "--steps"]);
    assert_eq!((status, &reports[0]["other"]), (0, &"our own translation".into()));
}

#[test]
fn the_first_of_several_that_differs_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let right = folder.path().join("right.spv");
    translate(&right);
    let (status, reports) = compare(&[SOURCE, text(&right), FAULTY, text(&right)]);
    assert_eq!((status, &reports[0]["other"]), (1, &FAULTY.into()));
    let verdicts = reports[0]["sequence"].as_array().unwrap().iter().map(|step| &step["verdict"]);
    assert_eq!(Vec::from_iter(verdicts), ["same", "differs"]);
}

#[test]
fn a_command_makes_the_translation() {
    let with = |source: &str, more: &[&str]| {
        let command =
            format!("{} translate {source} -o {{out}}", shlex::try_quote(PROGRAM).unwrap());
        compare(&[&[SOURCE, "--with", &command], more].concat()).0
    };
    assert_eq!(with("{in}", &["--bisect"]), 0);
    assert_eq!((with("{in}.missing", &[]), with("{in}.missing", &["--bisect"])), (2, 125));
    // Without a shell, these are further arguments.
    assert_eq!(with("{in} ; true", &[]), 2);
}

#[test]
fn a_report_repeats_the_comparison_by_itself() {
    for source in [SOURCE, "samples/triage/visible.dxbc"] {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(compare(&[source, "--seed", "3", "--report", text(folder.path())]).0, 1);
        let saved = |name| fs::read_to_string(folder.path().join(name)).unwrap();
        assert!(saved("summary.txt").contains("suspect 1") && saved("inputs.json").contains("t0"));
        let words = shlex::split(&saved("command.txt")).unwrap();
        let again = Command::new(PROGRAM).args(&words[1..]).current_dir(&folder).output().unwrap();
        assert_eq!(again.status.code(), Some(1), "{words:?}");
    }
}

#[test]
fn inputs_are_not_saved_over_a_shader() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("copy.spv");
    fs::copy(path(FAULTY), &copy).unwrap();
    assert_eq!(compare(&[SOURCE, text(&copy), "--save-inputs", text(&copy)]).0, 2);
    assert_eq!(fs::read(copy).unwrap(), read(FAULTY));
}

#[test]
fn folders_are_compared_pair_by_pair() {
    let folders = [(); 3].map(|()| tempfile::tempdir().unwrap());
    let [sources, old, new] = folders.each_ref().map(|folder| folder.path());
    for name in ["a", "b"] {
        fs::copy(path(SOURCE), sources.join(name).with_extension("dxbc")).unwrap();
        translate(&old.join(name).with_extension("spv"));
    }
    fs::copy(old.join("a.spv"), new.join("a.spv")).unwrap();
    fs::copy(path(FAULTY), new.join("b.spv")).unwrap();
    let verdicts = |args: &[&str]| {
        let (status, reports) = compare(args);
        (
            status,
            Vec::from_iter(reports.iter().map(|report| report["verdict"].as_str().unwrap()))
                .join(" "),
        )
    };
    assert_eq!(verdicts(&[text(sources), text(old)]), (0, "same same".into()));
    assert_eq!(verdicts(&[text(sources), text(new)]), (1, "same differs".into()));
    assert_eq!(verdicts(&[text(old), text(new)]), (1, "same differs".into()));
    assert_eq!(compare(&[text(old), text(new)]).1[0]["tried"], 0);
    assert_eq!(verdicts(&["samples/triage"]), (1, "differs differs".into()));
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_driver_agrees_with_the_interpreter() {
    let (status, reports) = compare(&["samples/dxbc/collatz.dxbc", "--steps", "--on", "vulkan"]);
    assert_eq!(status, 0, "{reports:?}");
}

#[test]
#[ignore = "needs glslangValidator and a Vulkan driver"]
fn what_a_driver_is_free_in_raises_no_alarm() {
    for name in ["barrier.comp", "derivative.frag", "texel.comp"] {
        let file = format!("tests/data/compare/freedom/{name}");
        let (_, reports) = compare(&[&file, "--steps", "--on", "vulkan"]);
        let report = &reports[0];
        assert!(report["verdict"] == "same" || report["reason"] == "unstable", "{name}: {report}");
    }
}
