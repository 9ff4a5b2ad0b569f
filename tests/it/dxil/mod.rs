//! Tests of the DXIL front end. The shaders in `tests/data/dxil` were compiled as their first lines
//! say; what a compiler does not make comes from [`writer`].

mod compiled;
mod damage;
mod listing;
mod operations;
mod phi;
mod writer;

use shaderscope::Options;
use shaderscope::exec::file::InputsFile;
use shaderscope::exec::{Inputs, Port, Program, Run, Settings, Setup};

use crate::support;

fn data(name: &str) -> Vec<u8> {
    support::read(&format!("tests/data/dxil/{name}.dxil"))
}

fn sample(name: &str) -> Vec<u8> {
    support::read(&format!("samples/dxil/{name}.dxil"))
}

/// What stops a translation, with its place.
#[track_caller]
fn refusal(bytes: &[u8]) -> String {
    shaderscope::translate(bytes, &Options::default()).expect_err("it is refused").to_string()
}

struct Outcome {
    inputs: Inputs,
    run: Run,
}

impl Outcome {
    /// The words of a resource, none of which may be undefined.
    #[track_caller]
    fn words(&self, name: &str) -> Vec<u32> {
        let id = self.inputs.resources.id(name).expect("a resource of the run");
        let words = self.run.words(&self.inputs, id);
        assert_eq!(words.clone().position(|word| word.mark.is_undefined()), None, "{name}");
        words.map(|word| word.bits).collect()
    }

    #[track_caller]
    fn floats(&self, name: &str) -> Vec<f32> {
        self.words(name).into_iter().map(f32::from_bits).collect()
    }

    /// One component of an output, for each row that has it.
    fn output(&self, port: Port) -> Vec<u32> {
        self.run.outputs[&port].iter().flatten().map(|word| word.bits).collect()
    }
}

/// Checks that a shader becomes valid SPIR-V, and runs it as it is lifted and as it is emitted.
#[track_caller]
fn outcomes(bytes: &[u8], inputs: serde_json::Value, settings: &Settings) -> [Outcome; 2] {
    let options = Options::default();
    support::valid_spirv(bytes, &options);
    ["lift", "emit"].map(|step| {
        let module = support::snapshot(bytes, &options, step).unwrap().module;
        let program = Program::new(&module, Setup::default()).unwrap();
        let file = InputsFile::parse(&inputs.to_string(), &|name| std::fs::read(name)).unwrap();
        let (mut inputs, unused) = file.for_program(&program);
        let run = program.run(&mut inputs, settings);
        assert_eq!((&run.stop, unused), (&None, Vec::new()), "at {step}");
        Outcome { inputs, run }
    })
}
