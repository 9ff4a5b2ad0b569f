//! Translates shaders to SPIR-V one visible step at a time.

pub mod analysis;
pub mod back;
pub mod cli;
pub mod error;
pub mod exec;
pub mod folder;
pub mod front;
pub mod ir;
pub mod links;
pub mod passes;
pub mod pipeline;
pub mod profile;
pub mod review;
pub mod root_signature;
pub mod samples;
pub mod scan;
pub mod text;
pub mod triage;
pub mod tui;
pub mod vulkan;

pub use error::{Error, Result};
pub use pipeline::Options;

/// A translated shader.
#[derive(Clone, Debug)]
pub struct Translated {
    pub code: back::Code,
    /// What is amiss in the file but did not stop the translation, such as a wrong checksum.
    pub warnings: Vec<Error>,
    /// What the translation needed and the file does not say. The profile sets these.
    pub assumptions: Vec<String>,
}

/// Translates a shader of any format, which is recognised by its content.
pub fn translate(bytes: &[u8], options: &Options) -> Result<Translated> {
    let shader = front::decode(bytes, None, options)?;
    let mut translation = pipeline::Translation::new(&*shader, options);
    let code = std::mem::replace(&mut translation.finish()?.code, back::Code::Spirv(Vec::new()));
    let assumptions = translation.state.module.assumptions.into_iter().map(|assumed| assumed.text);
    Ok(Translated { code, warnings: shader.warnings(), assumptions: assumptions.collect() })
}
