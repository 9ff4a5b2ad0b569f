//! GLSL and HLSL, through their own compilers. The listing is the text, one row to a line.

mod glsl;
mod hlsl;
mod opengl;
mod origins;
mod source;
pub(crate) mod tool;

use std::path::Path;

use clap::ValueEnum;

use crate::error::{Error, Result};
use crate::front::{Format, Listing, Shader, SourceLine};
use crate::ir::{Module, Origin, Stage, Type};
use crate::pipeline::{Options, Target};
use crate::profile::{Api, Profile};
use source::Source;

/// How much of a file is searched for the signs of a language.
const SNIFFED_BYTES: usize = 1 << 16;

pub fn recognise(bytes: &[u8], path: Option<&Path>) -> Option<Format> {
    let suffix = path.and_then(Path::extension).and_then(|suffix| suffix.to_str());
    let suffix = suffix.unwrap_or_default().to_ascii_lowercase();
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(SNIFFED_BYTES)]);
    let words: Vec<_> = source::tokens(&text).map(|token| token.text).collect();
    let hlsl = |pair: &[&str]| match pair {
        [":", semantic] => semantic.starts_with("SV_"),
        _ => pair == ["[", "numthreads"],
    };
    match suffix.as_str() {
        _ if text.trim_end_matches('\0').contains('\0') => None,
        _ if words.starts_with(&["#", "version"]) => Some(Format::Glsl),
        "hlsl" | "fx" => Some(Format::Hlsl),
        suffix if suffix.is_empty() || glsl::SUFFIXES.contains(&suffix) => {
            let otherwise = (!suffix.is_empty()).then_some(Format::Glsl);
            words.windows(2).any(hlsl).then_some(Format::Hlsl).or(otherwise)
        }
        "glsl" => Some(Format::Glsl),
        _ => None,
    }
}

/// A text that does not compile is still listed, with the compiler's message for its fault.
pub fn decode(
    format: Format,
    bytes: &[u8],
    path: Option<&Path>,
    options: &Options,
) -> Result<Box<dyn Shader>> {
    let source = Source::new(bytes);
    let compiled = match format {
        Format::Glsl => glsl::compile(&source, path, options.profile.stage),
        _ => hlsl::compile(&source, path, options),
    };
    let name = path.and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned();
    let (target, entry) = (options.target, options.entry.clone());
    Ok(Box::new(Program { format, name, source, compiled, target, entry }))
}

/// The stage in a name such as `blur.cs.hlsl`, `sky_ps.hlsl` or `sky.fs`.
fn stage_in_name(path: Option<&Path>) -> Option<Stage> {
    let name = path?.file_name()?.to_str()?;
    let (_, rest) = name.split_once(['.', '_', '-'])?;
    // These are as likely to say what is drawn.
    let parts = rest.rsplit(['.', '_', '-']).take(2).filter(|&part| !matches!(part, "mesh" | "rt"));
    parts.into_iter().find_map(|part| Stage::from_str(part, true).ok())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dialect {
    OpenGl,
    Vulkan,
    Hlsl,
}

struct Compiled {
    shader: Box<dyn Shader>,
    /// What the compiler knew the text as.
    input: String,
    dialect: Dialect,
    warnings: Vec<Error>,
}

struct Program {
    format: Format,
    name: String,
    source: Source,
    compiled: Result<Compiled>,
    target: Target,
    entry: Option<String>,
}

impl Listing for Program {
    fn format(&self) -> Format {
        self.format
    }

    fn rows(&self) -> usize {
        self.source.rows()
    }

    fn offset(&self, row: usize) -> usize {
        self.source.offset(row)
    }

    fn text(&self, row: usize) -> String {
        const TAB: &str = "    ";
        self.source.row(row).replace('\t', TAB)
    }

    fn detail(&self, row: usize) -> String {
        let warnings = self.compiled.iter().flat_map(|compiled| &compiled.warnings);
        let messages = self.fault().into_iter().chain(warnings);
        let here = messages.filter(|message| message.origin() == Origin::new(row));
        here.fold(format!("line {}", row + 1), |text, message| text + " · " + message.message())
    }

    fn source_line(&self, row: usize) -> Option<SourceLine<'_>> {
        Some(SourceLine { file: &self.name, line: row as u32 + 1, text: None })
    }
}

impl Shader for Program {
    fn model(&self) -> String {
        let version = glsl::version(&self.source);
        let version =
            version.map(|(number, es)| format!("{number}{} ", if es { " es" } else { "" }));
        match self.compiled.as_ref().map(|compiled| (compiled.dialect, &compiled.shader)) {
            Ok((Dialect::Hlsl, shader)) => shader.model(),
            Ok((Dialect::OpenGl, _)) => version.unwrap_or_default() + "OpenGL",
            Ok((Dialect::Vulkan, _)) => version.unwrap_or_default() + "Vulkan",
            Err(_) => version.unwrap_or_default().trim_end().into(),
        }
    }

    fn stage(&self) -> Option<Stage> {
        self.compiled.as_ref().ok()?.shader.stage()
    }

    fn fault(&self) -> Option<&Error> {
        self.compiled.as_ref().err()
    }

    fn warnings(&self) -> Vec<Error> {
        self.compiled.iter().flat_map(|compiled| compiled.warnings.clone()).collect()
    }

    fn root_signature(&self) -> Option<(&[u8], usize)> {
        self.compiled.as_ref().ok()?.shader.root_signature()
    }

    fn lift(&self, profile: &Profile, module: &mut Module) -> Result<()> {
        let compiled = self.compiled.as_ref().map_err(Error::clone)?;
        let fault = compiled.shader.fault().cloned();
        let lifted = fault.map_or_else(|| compiled.shader.lift(profile, module), Err);
        origins::remap(&self.source, compiled, module);
        lifted.map_err(|fault| {
            let line = origins::line_of(&self.source, compiled, fault.origin());
            Error::new(fault.message()).in_row(line.unwrap_or(Origin::NONE))
        })?;
        drop_source(module);
        match (compiled.dialect, &mut module.entry_points[..], &self.entry) {
            (Dialect::Hlsl, [only], Some(name)) => only.name = name.into(),
            (Dialect::OpenGl, ..) => opengl::adopt(module, self.source.has("binding")),
            _ => {}
        }
        let for_vulkan = self.target == Target::Spirv && profile.api == Api::Vulkan;
        match compiled.dialect {
            Dialect::OpenGl if for_vulkan => opengl::lower_for_vulkan(module),
            Dialect::Vulkan if for_vulkan => opengl::lower_images(module),
            _ => Ok(()),
        }
    }
}

/// Leaves the compiler's copy of the text out of the output. A string that code uses still stays.
fn drop_source(module: &mut Module) {
    let mut kept = std::mem::take(&mut module.kept);
    kept.retain(|kept| kept.value().is_none_or(|value| module[value].ty != Type::VOID));
    module.kept = kept;
}
