//! Translates DXBC, DXIL, SPIR-V, Maxwell, TGSI and GLSL shaders to SPIR-V or TGSI.
//!
//! This is the translator of the `shaderscope` inspector. [`translate`] takes a file's bytes and
//! [`Options`], and gives the code or an [`Error`] that says where the file is at fault.
//!
//! ```
//! use shaderscope::{Binding, Options};
//!
//! let mut options = Options::default();
//! options.profile.bindings.insert("u0".into(), Binding { set: 1, binding: 4 });
//!
//! let dxbc = std::fs::read("samples/dxbc/collatz.dxbc")?;
//! let translated = shaderscope::translate(&dxbc, &options)?;
//! let words = translated.code.words().expect("SPIR-V is the default target");
//! assert_eq!(words[0], 0x0723_0203);
//!
//! let error = shaderscope::translate(&dxbc[..100], &options).unwrap_err();
//! assert_eq!(error.to_string(), "offset 0x18: the container claims 1204 bytes, but the file has 100");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Only what is documented here is stable. The hidden modules are public for the program, its tests
//! and its benchmark, and change freely.

#[doc(hidden)]
pub mod analysis;
#[doc(hidden)]
pub mod back;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod exec;
#[doc(hidden)]
pub mod folder;
#[doc(hidden)]
pub mod front;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod links;
#[doc(hidden)]
pub mod passes;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod profile;
#[doc(hidden)]
pub mod review;
#[doc(hidden)]
pub mod root_signature;
#[doc(hidden)]
pub mod samples;
#[doc(hidden)]
pub mod scan;
mod spare;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod triage;
#[doc(hidden)]
pub mod tui;
#[doc(hidden)]
pub mod vulkan;

pub use back::Code;
pub use error::{Error, Place, Result};
pub use front::Format;
pub use ir::Stage;
pub use pipeline::{Options, Target};
pub use profile::{Api, Binding, Buffers, FormatlessReads, Profile};

/// A translated shader.
#[derive(Clone, Debug)]
pub struct Translated {
    /// The module or the text.
    pub code: Code,
    /// What is amiss in the file but did not stop the translation, such as a wrong checksum.
    pub warnings: Vec<Error>,
    /// What the translation needed and the file does not say. The profile sets these.
    pub assumptions: Vec<String>,
}

/// Translates a shader of any format, which is recognised by its content.
pub fn translate(bytes: &[u8], options: &Options) -> Result<Translated> {
    let shader = front::decode(bytes, None, options)?;
    let (code, assumptions) = pipeline::output(&*shader, options)?;
    Ok(Translated { code, warnings: shader.warnings(), assumptions })
}
