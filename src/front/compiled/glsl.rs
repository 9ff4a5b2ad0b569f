//! Compiles GLSL with glslang, for OpenGL or for Vulkan as the text demands.

use std::ffi::OsString;
use std::path::Path;

use clap::ValueEnum;

use super::source::Source;
use super::tool::{OUTPUT, Outcome, Tool, include_option};
use super::{Compiled, Dialect};
use crate::error::{Error, Place, Result, error};
use crate::front::spirv::Spirv;
use crate::ir::Stage;

const GLSLANG: Tool = Tool {
    names: &["glslangValidator", "glslang"],
    source: "glslang (the package glslang-tools on Debian and Ubuntu, or the Vulkan SDK)",
};

/// The suffixes that glslang takes stages from.
pub const SUFFIXES: [&str; 14] = [
    "vert", "tesc", "tese", "geom", "frag", "comp", "task", "mesh", "rgen", "rint", "rahit",
    "rchit", "rmiss", "rcall",
];

/// Words that give a stage away, the most telling first.
const STAGE_WORDS: [(&str, &[&str]); 10] = [
    ("task", &["EmitMeshTasksEXT"]),
    ("mesh", &["SetMeshOutputsEXT", "max_primitives"]),
    ("comp", &["local_size_x", "local_size_x_id", "local_size_y", "gl_GlobalInvocationID"]),
    ("rint", &["reportIntersectionEXT"]),
    ("rahit", &["ignoreIntersectionEXT"]),
    ("geom", &["EmitVertex", "EmitStreamVertex", "max_vertices"]),
    ("tese", &["gl_TessCoord"]),
    ("tesc", &["gl_TessLevelOuter", "gl_out"]),
    ("vert", &["gl_Position", "gl_VertexID", "gl_VertexIndex"]),
    ("frag", &["gl_FragCoord", "gl_FragDepth", "gl_FragColor", "discard", "out"]),
];

const VULKAN_WORDS: [&str; 6] = [
    "push_constant",
    "gl_VertexIndex",
    "gl_InstanceIndex",
    "subpassInput",
    "GL_EXT_ray_tracing",
    "GL_EXT_mesh_shader",
];

/// The suffix of the stage: by the option, else by the file's name, else by the text.
fn stage_suffix(
    source: &Source,
    path: Option<&Path>,
    stage: Option<Stage>,
) -> Result<&'static str> {
    let of = |stage| SUFFIXES.into_iter().find(|suffix| Stage::from_str(suffix, true) == Ok(stage));
    let named = || {
        let name = path?.file_name()?.to_str()?;
        name.rsplit('.').take(2).find_map(|part| SUFFIXES.into_iter().find(|&known| known == part))
    };
    let written = || STAGE_WORDS.iter().find(|row| source.has_any(row.1)).map(|row| row.0);
    let found = stage.and_then(of).or_else(named).or_else(|| of(super::stage_in_name(path)?));
    found.or_else(written).ok_or_else(|| error!("the stage is not known; give it with --stage"))
}

/// Whether the text uses what only Vulkan's GLSL has.
fn is_for_vulkan(source: &Source) -> bool {
    let tokens = source.tokens();
    let names_a_set = tokens.windows(3).any(|three| {
        matches!([three[0].text, three[1].text, three[2].text], ["(" | ",", "set", "="])
    });
    names_a_set || source.has_any(&VULKAN_WORDS)
}

/// The `#version` as a number, and whether it is one of OpenGL ES.
pub fn version(source: &Source) -> Option<(u32, bool)> {
    match source.tokens()[..] {
        [hash, word, number, ref rest @ ..] if [hash.text, word.text] == ["#", "version"] => {
            let embedded = rest.first().is_some_and(|profile| profile.text == "es");
            Some((number.text.parse().ok()?, embedded))
        }
        _ => None,
    }
}

pub fn compile(source: &Source, path: Option<&Path>, stage: Option<Stage>) -> Result<Compiled> {
    let input = format!("shader.{}", stage_suffix(source, path, stage)?);
    let run = |dialect| {
        let mut args = arguments(source, dialect);
        args.extend(include_option(path));
        GLSLANG.run(&args, &input, source.for_compiler())
    };
    let dialects = match is_for_vulkan(source) {
        true => &[Dialect::Vulkan][..],
        false => &[Dialect::OpenGl, Dialect::Vulkan],
    };
    let mut faults = Vec::new();
    for &dialect in dialects {
        let Outcome { output, log } = run(dialect)?;
        let messages = |prefix| log.lines().filter_map(move |line| line.strip_prefix(prefix));
        let place = |message| diagnostic(source, &input, message);
        if let Some(bytes) = output {
            let warnings = messages("WARNING: ").map(place).collect();
            return Ok(Compiled {
                shader: Box::new(Spirv::new(&bytes)?),
                input,
                dialect,
                warnings,
            });
        }
        faults.push(messages("ERROR: ").next().map_or_else(|| GLSLANG.failure(&log), place));
    }
    // The dialect in which more of the text compiles is the one that it was written in.
    let line = |fault: &Error| match fault.place() {
        Place::Line { line, .. } => line,
        _ => 0,
    };
    Err(faults.into_iter().rev().max_by_key(line).expect("some dialect was tried"))
}

fn arguments(source: &Source, dialect: Dialect) -> Vec<OsString> {
    let mut args = vec!["-g", "--auto-map-bindings", "--auto-map-locations", "-o", OUTPUT];
    // From SPIR-V 1.3 on, storage buffers have a class of their own, as later versions demand.
    args.extend(match dialect {
        Dialect::OpenGl => &["-G", "--target-env", "spirv1.3"],
        _ => &["-V", "--target-env", "vulkan1.2"],
    });
    // glslang makes no SPIR-V of older versions, but most of what they say is still legal.
    match version(source) {
        Some((..310, true)) => args.extend(["--glsl-version", "310es"]),
        Some((..330, false)) | None => args.extend(["--glsl-version", "330"]),
        _ => {}
    }
    args.into_iter().map(OsString::from).collect()
}

/// Places a message of the form `file:line: text`.
fn diagnostic(source: &Source, input: &str, message: &str) -> Error {
    let placed = || {
        let (place, text) = message.split_once(": ")?;
        let (file, line) = place.rsplit_once(':')?;
        let text = text.trim().trim_start_matches("'' :").trim_start();
        Some(source.diagnostic(input, (file, line.parse().ok()?, 1), text))
    };
    placed().unwrap_or_else(|| Error::new(message.trim()))
}
