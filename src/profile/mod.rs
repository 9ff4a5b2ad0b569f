//! Every choice that a translation makes, as data: the target's, and the state that files lack.

mod direct3d;
mod maxwell;
mod tgsi;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

pub use direct3d::*;
pub use maxwell::*;
pub use tgsi::*;

use crate::error::{Error, Place, Result};
use crate::ir::Stage;

/// Whose rules the SPIR-V follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    #[default]
    Vulkan,
    OpenGl,
}

/// What raw and structured buffers become.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Buffers {
    #[default]
    Storage,
    /// Texel buffers of 32-bit words.
    Texel,
}

/// When a storage image is read without a format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FormatlessReads {
    /// Where the shader says that it loads other formats than the 32-bit single-channel ones.
    #[default]
    Declared,
    Always,
    Never,
}

/// A place in a pipeline layout, written `SET.BINDING`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
}

impl FromStr for Binding {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('.').map(|(set, binding)| (set.parse(), binding.parse()));
        match numbers {
            Some((Ok(set), Ok(binding))) => Ok(Self { set, binding }),
            _ => Err(format!("{text:?} is not SET.BINDING, such as \"0.3\"")),
        }
    }
}

impl TryFrom<String> for Binding {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.set, self.binding)
    }
}

/// The default is the Vulkan profile. A profile file is this type in TOML.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub api: Api,
    pub buffers: Buffers,
    /// Whether each texture is combined with its samplers. Unset, it is so for OpenGL.
    pub combined_samplers: Option<bool>,
    pub formatless_reads: FormatlessReads,
    /// Bindings by slot, such as `t3.space1` or `u0.counter`. The rest count up in set 0.
    pub bindings: BTreeMap<String, Binding>,
    /// The stage of a file that does not say.
    pub stage: Option<Stage>,
    pub direct3d: Direct3D,
    pub maxwell: Maxwell,
    pub tgsi: Tgsi,
}

impl Profile {
    pub fn opengl() -> Self {
        Self { api: Api::OpenGl, ..Self::default() }
    }

    /// Reads a profile file.
    pub fn from_toml(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        toml::from_str(text).map_err(|fault| {
            let Some(before) = fault.span().and_then(|span| text.get(..span.start)) else {
                return Error::new(fault.message());
            };
            let start = before.rfind('\n').map_or(0, |end| end + 1);
            let key = text[start..].split(['=', '\n']).next().unwrap_or_default().trim();
            Error::new(format_args!("{key}: {}", fault.message()))
                .at(Place::in_text(text.as_bytes(), before.len()))
        })
    }

    pub fn combines_samplers(&self) -> bool {
        self.combined_samplers.unwrap_or(self.api == Api::OpenGl)
    }
}
