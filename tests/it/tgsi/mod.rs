//! Tests of the TGSI front end and back end.

mod images;
mod opcodes;
mod reading;
mod stages;
mod writing;

use shaderscope::Options;
use shaderscope::back::Code;
use shaderscope::exec::{Inputs, Program, Resource, Run, Settings, Setup};
use shaderscope::pipeline::Target;

use crate::support;

fn to_tgsi() -> Options {
    Options { target: Target::Tgsi, links: true, ..Options::default() }
}

#[track_caller]
fn tgsi_of(bytes: impl AsRef<[u8]>) -> String {
    let state = support::snapshot(bytes.as_ref(), &to_tgsi(), "emit")
        .unwrap_or_else(|error| panic!("{error}"));
    let Some(Code::Tgsi(text)) = state.output.map(|output| output.code) else {
        panic!("the output is not TGSI")
    };
    text
}

#[track_caller]
fn refusal(bytes: impl AsRef<[u8]>, options: &Options) -> String {
    support::snapshot(bytes.as_ref(), options, "emit").expect_err("it is refused").to_string()
}

#[track_caller]
fn run_at(bytes: impl AsRef<[u8]>, options: &Options, step: &str, inputs: &mut Inputs) -> Run {
    let state =
        support::snapshot(bytes.as_ref(), options, step).unwrap_or_else(|error| panic!("{error}"));
    let program =
        Program::new(&state.module, Setup::default()).unwrap_or_else(|stop| panic!("{stop}"));
    let run = program.run(inputs, &Settings::default());
    assert_eq!(run.stop, None);
    run
}

/// The words of the resource `result` after a run straight after lifting.
#[track_caller]
fn words_after(bytes: impl AsRef<[u8]>, inputs: &Inputs, result: &str) -> Vec<u32> {
    let mut inputs = inputs.clone();
    let run = run_at(bytes, &Options::default(), "lift", &mut inputs);
    run.words(&inputs, inputs.resources.id(result).expect("the resource"))
        .map(|word| word.bits)
        .collect()
}

fn buffers<const N: usize>(buffers: [(&str, Vec<u32>); N]) -> Inputs {
    let mut inputs = Inputs::default();
    for (name, words) in buffers {
        inputs.resources.insert(name, Resource::buffer(words));
    }
    inputs
}

/// A compute shader with BUFFER[0] and eight temporaries. A `;` ends a line.
fn compute(width: u32, body: &str) -> String {
    let size = format!(
        "PROPERTY CS_FIXED_BLOCK_WIDTH {width};PROPERTY CS_FIXED_BLOCK_HEIGHT 1;PROPERTY CS_FIXED_BLOCK_DEPTH 1"
    );
    lines(&format!("COMP;{size};DCL BUFFER[0];DCL TEMP[0..7];{body}"))
}

fn lines(text: &str) -> String {
    text.replace(';', "\n") + "\n"
}

/// What a shader leaves in `ssbo0`. It must leave the same once it is written as TGSI again, and
/// translate to valid SPIR-V.
#[track_caller]
fn result_of(text: &str, inputs: &Inputs) -> Vec<u32> {
    support::valid_spirv(text.as_bytes(), &Options::default());
    let (words, written) = (words_after(text, inputs, "ssbo0"), tgsi_of(text));
    assert_eq!(words_after(&written, inputs, "ssbo0"), words, "{text}\nwas written as\n{written}");
    words
}
