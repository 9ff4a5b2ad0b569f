//! What the tests share.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use shaderscope::back::Code;
use shaderscope::pipeline::{Snapshot, Translation};
use shaderscope::{Options, front};
use spirv_tools::TargetEnv;
use spirv_tools::val::{Validator, ValidatorOptions};

/// A file of the project.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

pub fn read(relative: &str) -> Vec<u8> {
    std::fs::read(path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
}

/// Runs the program in the project's folder.
pub fn shaderscope(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Output {
    let program = env!("CARGO_BIN_EXE_shaderscope");
    Command::new(program).args(args).current_dir(path("")).output().expect("the program starts")
}

/// The state after the step of this name.
pub fn snapshot(bytes: &[u8], options: &Options, step: &str) -> shaderscope::Result<Snapshot> {
    let shader = front::decode(bytes, None, options)?;
    let mut translation = Translation::new(&*shader, options);
    translation.run_through(step)?;
    Ok(translation.state)
}

/// What spirv-val says against a module for Vulkan 1.3.
pub fn validate(words: &[u32]) -> Result<(), String> {
    let options = ValidatorOptions { scalar_block_layout: true, ..ValidatorOptions::default() };
    let validator = spirv_tools::val::create(Some(TargetEnv::Vulkan_1_3));
    validator.validate(words, Some(options)).map_err(|error| error.to_string())
}

/// Translates for Vulkan, and asserts that the result is valid.
#[track_caller]
pub fn valid_spirv(bytes: &[u8], options: &Options) -> Vec<u32> {
    let state = snapshot(bytes, options, "emit").unwrap_or_else(|error| panic!("{error}"));
    let Some(Code::Spirv(words)) = state.output.map(|output| output.code) else {
        panic!("the output is not SPIR-V");
    };
    validate(&words).unwrap_or_else(|error| panic!("{error}"));
    words
}

/// SPIR-V from its assembly text, valid or not.
#[track_caller]
pub fn assemble(text: &str) -> Vec<u32> {
    use spirv_tools::assembler::{Assembler, create};
    let binary = create(Some(TargetEnv::Vulkan_1_3)).assemble(text, Default::default());
    binary.unwrap_or_else(|error| panic!("{error}")).as_words().to_vec()
}
