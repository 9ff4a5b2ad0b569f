//! Assembles, translates and runs the shaders of the tests.

use rspirv::binary::Disassemble;
use shaderscope::Options;
use shaderscope::exec::file::InputsFile;
use shaderscope::exec::{Inputs, Port, Program, Run, Settings, Setup, Varying};
use shaderscope::profile::Profile;

use super::assembler::assemble;
use crate::support::{snapshot, valid_spirv};

pub fn options(profile: &str) -> Options {
    Options { profile: Profile::from_toml(profile).unwrap(), ..Options::default() }
}

/// A compute shader of one thread, in which `u0` is a raw buffer.
pub fn compute(body: &str) -> String {
    format!("cs_5_0; dcl_globalFlags{{1}}; dcl_uav_raw u0; dcl_thread_group 1, 1, 1; {body}")
}

/// The valid SPIR-V of a shader, as text with single spaces.
#[track_caller]
pub fn spirv(shader: &str, profile: &str) -> String {
    disassemble(&valid_spirv(&assemble(shader), &options(profile)))
}

pub fn disassemble(words: &[u32]) -> String {
    rspirv::dr::load_words(words).unwrap().disassemble().replace("  ", " ")
}

/// The decorations of the variable with a name.
#[track_caller]
pub fn decorations(spirv: &str, name: &str) -> Vec<String> {
    let named = |line: &str| {
        Some(line.strip_prefix("OpName ")?.strip_suffix(&format!("\"{name}\""))?.to_owned())
    };
    let id = spirv.lines().find_map(named).unwrap_or_else(|| panic!("no {name} in\n{spirv}"));
    spirv
        .lines()
        .filter_map(|line| line.strip_prefix(&format!("OpDecorate {id}")))
        .map(str::to_owned)
        .collect()
}

#[track_caller]
pub fn refusal(bytes: &[u8], profile: &str) -> shaderscope::Error {
    snapshot(bytes, &options(profile), "emit").map(drop).expect_err("the shader is refused")
}

type Outputs = Vec<(Port, Vec<u32>)>;

pub struct Outcome {
    inputs: Inputs,
    pub run: Run,
}

impl Outcome {
    /// The words of a resource. None may be undefined.
    #[track_caller]
    pub fn words(&self, name: &str) -> Vec<u32> {
        let words = self.run.words(&self.inputs, self.inputs.resources.id(name).unwrap());
        assert!(words.clone().all(|word| !word.mark.is_undefined()), "{name} is partly undefined");
        words.map(|word| word.bits).collect()
    }

    #[track_caller]
    pub fn floats(&self, name: &str) -> Vec<f32> {
        self.words(name).into_iter().map(f32::from_bits).collect()
    }

    /// The rows of one component of an output that were written. None may be undefined.
    #[track_caller]
    pub fn output(&self, varying: &str, component: u32) -> Vec<u32> {
        let port = Port { varying: Varying::parse(varying).unwrap(), component };
        let words = self.run.outputs[&port].iter().flatten();
        assert!(words.clone().all(|word| !word.mark.is_undefined()), "{port} is partly undefined");
        words.map(|word| word.bits).collect()
    }

    #[track_caller]
    pub fn float_output(&self, varying: &str, component: u32) -> Vec<f32> {
        self.output(varying, component).into_iter().map(f32::from_bits).collect()
    }

    fn values(&self) -> (Vec<&[u8]>, Outputs) {
        let resources = self.inputs.resources.ids().map(|id| self.run.bytes(&self.inputs, id));
        let outputs = self.run.outputs.iter().map(|(&port, rows)| {
            (
                port,
                rows.iter()
                    .flatten()
                    .filter(|it| !it.mark.is_undefined())
                    .map(|it| it.bits)
                    .collect::<Vec<_>>(),
            )
        });
        (resources.collect(), outputs.filter(|output| !output.1.is_empty()).collect())
    }
}

#[track_caller]
pub fn run(shader: &str, inputs: &str) -> Outcome {
    run_with(shader, "", inputs)
}

/// Runs a shader as lifted and as emitted, and asserts that both agree. `inputs` is an inputs file.
#[track_caller]
pub fn run_with(shader: &str, profile: &str, inputs: &str) -> Outcome {
    let (bytes, options) = (assemble(shader), options(profile));
    if options.profile.api == shaderscope::profile::Api::Vulkan {
        valid_spirv(&bytes, &options);
    }
    let file = InputsFile::parse(inputs, &|_| Err(std::io::ErrorKind::NotFound.into())).unwrap();
    let mut shared = None;
    let [lifted, emitted] = ["lift", "emit"].map(|step| {
        let module =
            snapshot(&bytes, &options, step).unwrap_or_else(|error| panic!("{error}")).module;
        let program = Program::new(&module, Setup::default()).unwrap();
        let inputs = shared.get_or_insert_with(|| file.clone().for_program(&program).0);
        let run = program.run(inputs, &Settings::default());
        assert_eq!(run.stop, None, "at {step}");
        Outcome { inputs: inputs.clone(), run }
    });
    assert_eq!(lifted.values(), emitted.values(), "the steps change the results of\n{shader}");
    emitted
}

/// What a [`compute`] shader leaves in `r0`. `resources` are entries of an inputs file.
#[track_caller]
pub fn r0(body: &str, resources: &str) -> [u32; 4] {
    let shader =
        compute(&format!("mov r0.xyzw, l(0,0,0,0); {body}; store_raw u0.xyzw, l(0), r0.xyzw"));
    let comma = if resources.is_empty() { "" } else { "," };
    let inputs = format!(r#"{{"resources": {{"u0": {{"zeros": 4}}{comma} {resources}}}}}"#);
    run(&shader, &inputs).words("u0").try_into().unwrap()
}

#[track_caller]
pub fn r0_floats(body: &str, resources: &str) -> [f32; 4] {
    r0(body, resources).map(f32::from_bits)
}
