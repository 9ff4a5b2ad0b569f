//! The evaluator, the interpreter and `run`.

mod cases;
mod command;
mod compute;
mod evaluator;
mod graphics;
mod inputs;
mod observers;

use shaderscope::exec::file::InputsFile;
use shaderscope::exec::{Inputs, Program, Run, Settings, Setup};
use shaderscope::ir::Module;
use shaderscope::pipeline::Translation;
use shaderscope::{Options, front};

use crate::support;

fn shader(name: &str) -> Vec<u8> {
    support::read(&format!("tests/data/exec/{name}.spv"))
}

fn lifted(name: &str) -> Module {
    support::snapshot(&shader(name), &Options::default(), "lift").unwrap().module
}

/// The module after each step from `lift` on.
fn steps(bytes: &[u8], path: Option<&std::path::Path>) -> Vec<(&'static str, Module)> {
    let options = Options::default();
    let shader = front::decode(bytes, path, &options).unwrap();
    let mut translation = Translation::new(&*shader, &options);
    let next =
        || translation.advance().unwrap().map(|step| (step.name, translation.state.module.clone()));
    std::iter::from_fn(next).skip(1).collect()
}

fn parse(json: &str) -> shaderscope::Result<InputsFile> {
    InputsFile::parse(json, &|_| Err(std::io::ErrorKind::NotFound.into()))
}

fn prepare(module: &Module, json: &str) -> (Program, Inputs) {
    let file = parse(json).unwrap();
    let setup = Setup { entry: None, specialization: Some(&file.inputs.specialization) };
    let program = Program::new(module, setup).unwrap();
    let (inputs, unused) = file.for_program(&program);
    assert_eq!(unused, [""; 0]);
    (program, inputs)
}

struct Ran {
    inputs: Inputs,
    run: Run,
}

impl Ran {
    fn new(module: &Module, json: &str, settings: &Settings) -> Self {
        let (program, mut inputs) = prepare(module, json);
        let run = program.run(&mut inputs, settings);
        Self { inputs, run }
    }

    fn words(&self, name: &str) -> Vec<u32> {
        let id = self.inputs.resources.id(name).expect("a resource of that name");
        self.run.words(&self.inputs, id).map(|word| word.bits).collect()
    }

    fn floats(&self, name: &str) -> Vec<f32> {
        self.words(name).into_iter().map(f32::from_bits).collect()
    }
}

/// Hands `check` the finished run of a shader at each step.
fn at_every_step(name: &str, json: &str, settings: &Settings, check: impl Fn(&Ran)) {
    for (step, module) in steps(&shader(name), None) {
        println!("{name} after {step}");
        let ran = Ran::new(&module, json, settings);
        assert_eq!(ran.run.stop, None);
        check(&ran);
    }
}
