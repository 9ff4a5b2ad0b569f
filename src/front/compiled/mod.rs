//! GLSL and HLSL, through their own compilers.

use std::path::Path;

use crate::error::{Result, bail};
use crate::front::{Format, Shader};
use crate::pipeline::Options;

pub fn recognise(_bytes: &[u8], _path: Option<&Path>) -> Option<Format> {
    None
}

pub fn decode(
    format: Format,
    _bytes: &[u8],
    _path: Option<&Path>,
    _options: &Options,
) -> Result<Box<dyn Shader>> {
    bail!("{format} is not supported")
}
