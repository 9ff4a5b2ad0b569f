//! The front ends: bytes to a listing, and a listing to IR.

mod c_array;
pub mod common;
pub mod compiled;
pub mod d3d;
pub mod dxbc;
pub mod dxil;
mod foreign;
mod format;
mod listing;
pub mod maxwell;
pub mod spirv;
pub mod tgsi;

use std::path::Path;

pub use format::Format;
pub use listing::{Listing, Shader, SourceLine};

use crate::error::{Result, bail, ensure};
use crate::pipeline::Options;
use crate::root_signature::RootSignature;

/// The largest file that is read.
pub const MAX_FILE_BYTES: usize = 256 << 20;

/// Decodes a shader of any format. `path` is where the bytes came from, if anywhere: it gives
/// headerless code its format and stage, and source text its includes.
///
/// It fails only if there is nothing to list; see [`Shader::fault`].
pub fn decode(bytes: &[u8], path: Option<&Path>, options: &Options) -> Result<Box<dyn Shader>> {
    ensure!(bytes.len() <= MAX_FILE_BYTES, "larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
    let mut arrays = c_array::shaders(bytes)?;
    if arrays.len() > 1 && options.format.is_some() {
        arrays.retain(|array| Format::detect(array, None).ok() == options.format);
    }
    let (bytes, path) = match &arrays[..] {
        [] => (bytes, path),
        [only] => (&only[..], None),
        several => bail!(
            "the header holds {} shaders; keep one, or choose it with --format",
            several.len()
        ),
    };
    let format = match options.format {
        Some(format) => format,
        None => Format::detect(bytes, path)?,
    };
    let profile = &options.profile;
    match format {
        Format::Dxbc => dxbc::decode(bytes, path, profile),
        Format::Dxil => dxil::decode(bytes, path, profile),
        Format::Spirv => spirv::decode(bytes, path, profile),
        Format::Maxwell => maxwell::decode(bytes, path, profile),
        Format::Tgsi => tgsi::decode(bytes, path, profile),
        Format::Glsl | Format::Hlsl => compiled::decode(format, bytes, path, options),
    }
}

/// Whether a file is a shader of any kind, read or not. Its start is enough to tell.
pub fn is_shader(bytes: &[u8], path: Option<&Path>) -> bool {
    Format::detect(bytes, path).is_ok() && !RootSignature::recognise(bytes)
        || foreign::shader(bytes).is_some()
        || !c_array::shaders(bytes).is_ok_and(|arrays| arrays.is_empty())
}
