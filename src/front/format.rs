//! The formats, and how each is recognised.

use std::fmt;
use std::path::Path;

use super::{compiled, dxbc, dxil, foreign, maxwell, spirv, tgsi};
use crate::error::{Result, bail};

/// A format that is read.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, clap::ValueEnum, serde::Serialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Dxbc,
    Dxil,
    Spirv,
    Maxwell,
    Tgsi,
    Glsl,
    Hlsl,
}

impl Format {
    /// By content, or by name for what has no signature. The error says what the file is instead.
    pub fn detect(bytes: &[u8], path: Option<&Path>) -> Result<Self> {
        match bytes {
            [] => bail!("the file is empty"),
            // DXIL first: it shares its container with DXBC, which takes a damaged one.
            _ if dxil::recognise(bytes, path) => Ok(Self::Dxil),
            _ if dxbc::recognise(bytes, path) => Ok(Self::Dxbc),
            _ if spirv::recognise(bytes, path) => Ok(Self::Spirv),
            _ if maxwell::recognise(bytes, path) => Ok(Self::Maxwell),
            _ if let Some(what) = foreign::other(bytes) => bail!("this is {what}"),
            _ if tgsi::recognise(bytes, path) => Ok(Self::Tgsi),
            _ if let Some(format) = compiled::recognise(bytes, path) => Ok(format),
            _ if let Some(what) = foreign::shader(bytes) => bail!("this is {what}"),
            _ => bail!(
                "not a shader in a known format; for Maxwell code without a header, give --format maxwell"
            ),
        }
    }

    /// As on the command line and in JSON.
    pub fn name(self) -> &'static str {
        ["dxbc", "dxil", "spirv", "maxwell", "tgsi", "glsl", "hlsl"][self as usize]
    }

    /// Whether people place its rows by line number rather than by offset.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Tgsi | Self::Glsl | Self::Hlsl)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["DXBC", "DXIL", "SPIR-V", "Maxwell", "TGSI", "GLSL", "HLSL"][*self as usize])
    }
}
