//! The Maxwell front end and the `recover` step.

mod attributes;
mod bad_input;
mod files;
mod images;
mod instructions;
mod kernels;
mod listing;
mod recover;

use std::path::Path;

use shaderscope::exec::file::InputsFile;
use shaderscope::exec::{Inputs, Program, Resource, Run, Settings, Setup};
use shaderscope::front::{self, Format, Shader};
use shaderscope::ir::{Module, Stage};
use shaderscope::profile::Driver;
use shaderscope::{Options, Result};

use crate::support;

const EXIT: u64 = 0xe300_0000_0007_000f;
/// STG.E.128 [R22], R4
const STORE: u64 = 0xeede_2000_0007_1604;

fn data(name: &str) -> Vec<u8> {
    support::read(&format!("tests/data/maxwell/{name}"))
}

/// The names of the files with one of these extensions.
fn names(extensions: &[&str]) -> Vec<String> {
    let entries = std::fs::read_dir(support::path("tests/data/maxwell")).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let wanted = |name: &String| extensions.iter().any(|end| name.ends_with(end));
    let mut names: Vec<_> = names.filter(wanted).filter(|name| !name.contains("bad")).collect();
    names.sort();
    assert!(!names.is_empty());
    names
}

fn open(name: &str, options: &Options) -> Result<Box<dyn Shader>> {
    front::decode(&data(name), Some(Path::new(name)), options)
}

fn maxwell() -> Options {
    Options { format: Some(Format::Maxwell), ..Options::default() }
}

/// For bare code of a stage, in deko3d's layout.
fn bare(stage: Stage) -> Options {
    let mut options = maxwell();
    options.profile.stage = Some(stage);
    options.profile.maxwell.driver = Some(Driver::Deko3d);
    options
}

/// Instructions with a scheduling word before each three.
fn code(words: &[u64]) -> Vec<u8> {
    let groups = words.chunks(3).flat_map(|group| [&[0x001f_bc00_fde0_07ef][..], group].concat());
    groups.flat_map(u64::to_le_bytes).collect()
}

/// Code that loads the first four words of `ssbo0` into both R0 and R4 on, and stores R4 to R7
/// there after `body`, which starts at 0x28.
fn one_lane(body: &[u64]) -> Vec<u8> {
    let before = [
        0xef95_0000_1407_ff16, // LDC.64 R22, c[0x0][0x140]
        0xeed6_2000_0007_1600, // LDG.E.128 R0, [R22]
        0xeed6_2000_0007_1604, // LDG.E.128 R4, [R22]
    ];
    code(&[&before, body, &[STORE, EXIT]].concat())
}

fn given(json: &str) -> Inputs {
    InputsFile::parse(json, &|name| std::fs::read(name)).unwrap().inputs
}

fn module(bytes: &[u8], options: &Options, step: &str) -> Module {
    support::snapshot(bytes, options, step).unwrap_or_else(|error| panic!("{error}")).module
}

fn run(module: &Module, inputs: &mut Inputs) -> Run {
    let run = Program::new(module, Setup::default()).unwrap().run(inputs, &Settings::default());
    assert_eq!(run.stop, None);
    run
}

/// Runs a compute shader straight after lifting and at the last step, which must agree and be
/// valid, and gives the words of `ssbo0`.
fn compute(bytes: &[u8], options: &Options, buffers: &[(&str, &[u32])]) -> Vec<u32> {
    support::valid_spirv(bytes, options);
    let [lifted, last] = ["lift", "emit"].map(|step| {
        let mut inputs = Inputs { dispatch: [1, 1, 1], ..Inputs::default() };
        for &(name, words) in buffers {
            inputs.resources.insert(name, Resource::buffer(words.iter().copied()));
        }
        let run = run(&module(bytes, options, step), &mut inputs);
        let words = run.words(&inputs, inputs.resources.id("ssbo0").unwrap());
        let defined = words.inspect(|word| assert_eq!(word.mark, Default::default(), "at {step}"));
        defined.map(|word| word.bits).collect::<Vec<_>>()
    });
    assert_eq!(lifted, last);
    last
}

/// Integers that are often at an edge.
fn awkward(random: &mut fastrand::Rng) -> u32 {
    const EDGES: [u32; 10] = [0, 1, 31, 32, 0x8000, 0xffff, 0xffff_0000, 0x7fff_ffff, 1 << 31, !0];
    match random.u8(..4) {
        0 => EDGES[random.usize(..EDGES.len())],
        1 => random.u32(..70),
        _ => random.u32(..),
    }
}
