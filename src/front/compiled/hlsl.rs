//! Compiles HLSL to DXIL with dxc, so that registers keep their Direct3D names.

use std::ffi::OsString;
use std::path::Path;

use super::source::{Source, Token};
use super::tool::{OUTPUT, Outcome, Tool, include_option};
use super::{Compiled, Dialect};
use crate::error::{Error, Result, ensure, error};
use crate::front::dxil;
use crate::ir::Stage;
use crate::pipeline::Options;

const DXC: Tool = Tool {
    names: &["dxc"],
    source: "the DirectX Shader Compiler (part of the Vulkan SDK and of the Windows SDK)",
};
const INPUT: &str = "shader.hlsl";
const SHADER_MODEL: &str = "6_6";

/// Words before an entry point's body that give its stage away, the most telling first.
const STAGE_WORDS: [(Stage, &[&str]); 8] = [
    (Stage::Hull, &["patchconstantfunc"]),
    (Stage::Domain, &["domain"]),
    (Stage::Geometry, &["maxvertexcount"]),
    (Stage::Mesh, &["outputtopology"]),
    (Stage::Compute, &["numthreads"]),
    (Stage::Library, &["shader"]),
    (Stage::Pixel, &["sv_target", "sv_depth", "earlydepthstencil"]),
    (Stage::Vertex, &["sv_position", "sv_vertexid"]),
];

/// A function or a struct outside all braces.
struct Definition<'a> {
    /// From the end of the one before to its opening brace.
    head: &'a [Token<'a>],
    body: &'a [Token<'a>],
}

impl<'a> Definition<'a> {
    /// The index in `head` of a function's name. Attributes are in brackets.
    fn name_index(&self) -> Option<usize> {
        let mut brackets = 0i32;
        let opens = self.head.iter().position(|token| {
            brackets += i32::from(token.text == "[") - i32::from(token.text == "]");
            token.text == "(" && brackets == 0
        });
        let is_block = self.head.iter().any(|token| matches!(token.text, "cbuffer" | "tbuffer"));
        opens.filter(|_| !is_block)?.checked_sub(1)
    }

    fn name(&self) -> Option<&'a str> {
        Some(self.head[self.name_index()?].text)
    }
}

fn definitions<'a>(tokens: &'a [Token<'a>]) -> Vec<Definition<'a>> {
    let (mut found, mut depth, mut start, mut brace) = (Vec::new(), 0usize, 0, 0);
    let mut directive_row = None;
    for (at, token) in tokens.iter().enumerate() {
        match (token.text, depth) {
            ("#", 0) => directive_row = Some(token.row),
            _ if directive_row == Some(token.row) => start = at + 1,
            (";", 0) => start = at + 1,
            ("{", 0) => (depth, brace) = (1, at),
            ("{", _) => depth += 1,
            ("}", 1) => {
                found.push(Definition { head: &tokens[start..brace], body: &tokens[brace..at] });
                (depth, start) = (0, at + 1);
            }
            ("}", 2..) => depth -= 1,
            _ => {}
        }
    }
    found
}

fn stage_among<'a>(tokens: impl Iterator<Item = &'a Token<'a>> + Clone) -> Option<Stage> {
    let has = |word: &&str| {
        let bare = |token: &'a Token| token.text.trim_end_matches(|c: char| c.is_ascii_digit());
        tokens.clone().any(|token| bare(token).eq_ignore_ascii_case(word))
    };
    STAGE_WORDS.iter().find(|row| row.1.iter().any(has)).map(|row| row.0)
}

/// The stage of a function, by its attributes and semantics and those of the structs that it names.
fn stage_of(function: &Definition, all: &[Definition]) -> Option<Stage> {
    let name = function.name_index()?;
    let in_head = |name: &str| function.head.iter().any(|token| token.text == name);
    let structs = all.iter().filter(|other| matches!(other.head, [.., kind, name] if kind.text == "struct" && in_head(name.text)));
    let semantics = function.head[name..].iter().chain(structs.flat_map(|other| other.body));
    let semantics = semantics.filter(|token| token.text.to_ascii_lowercase().starts_with("sv_"));
    match stage_among(function.head[..name].iter().chain(semantics))? {
        Stage::Compute if function.body.iter().any(|token| token.text == "DispatchMesh") => {
            Some(Stage::Amplification)
        }
        stage => Some(stage),
    }
}

/// The entry point and its stage. Unless `main` or the options say, it is the last function that
/// looks like one.
fn entry_point(
    source: &Source,
    entry: Option<&str>,
    stage: Option<Stage>,
) -> Result<(String, Stage)> {
    /// Each candidate is compared with every struct.
    const CANDIDATES: usize = 256;
    let tokens = source.tokens();
    let all = definitions(&tokens);
    let named = |name| all.iter().find(|function| function.name() == Some(name));
    let fits = |function: &&Definition| {
        stage_of(function, &all).is_some_and(|own| stage.is_none_or(|wanted| own == wanted))
    };
    let function = match entry {
        Some(name) => named(name),
        None => named("main").or_else(|| all.iter().rev().take(CANDIDATES).find(fits)),
    };
    let name = entry.or(function.and_then(Definition::name)).unwrap_or("main");
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    ensure!(is_name && !name.is_empty(), "{name:?} is not the name of a function");
    // A macro may define it, and then the compiler is the judge.
    ensure!(
        function.is_some() || stage.is_some(),
        "there is no function {name}; name the entry point with --entry, and its stage with --stage"
    );
    let stage = stage.or_else(|| stage_of(function?, &all));
    Ok((name.into(), stage.ok_or_else(|| error!("the stage is not known; give it with --stage"))?))
}

pub fn compile(source: &Source, path: Option<&Path>, options: &Options) -> Result<Compiled> {
    let stage = options.profile.stage.or_else(|| super::stage_in_name(path));
    let (entry, stage) = entry_point(source, options.entry.as_deref(), stage)?;
    let library = matches!(stage, Stage::Library | Stage::RayTracing);
    let target = format!("{}_{SHADER_MODEL}", if library { Stage::Library } else { stage });
    let mut args = vec!["-T", &target, "-Zi", "-Qembed_debug", "-Fo", OUTPUT];
    if !library {
        args.extend(["-E", &entry]);
    }
    if source.has_any(&[
        "float16_t",
        "int16_t",
        "uint16_t",
        "float16_t2",
        "float16_t3",
        "float16_t4",
    ]) {
        args.push("-enable-16bit-types");
    }
    let args: Vec<_> = args.into_iter().map(OsString::from).chain(include_option(path)).collect();
    let Outcome { output, log } = DXC.run(&args, INPUT, source.for_compiler())?;
    let messages = |kind| log.lines().filter_map(move |line| diagnostic(source, line, kind));
    let Some(bytes) = output else {
        let unplaced = || log.lines().find_map(|line| line.strip_prefix("error: ")).map(Error::new);
        let placed = messages(" error: ").next();
        return Err(placed.or_else(unplaced).unwrap_or_else(|| DXC.failure(&log)));
    };
    let shader = dxil::decode(&bytes, None, &options.profile)?;
    let warnings = messages(" warning: ").collect();
    Ok(Compiled { shader, input: INPUT.into(), dialect: Dialect::Hlsl, warnings })
}

/// Places a message of the form `file:line:column: kind: text`.
fn diagnostic(source: &Source, message: &str, kind: &str) -> Option<Error> {
    let (place, text) = message.split_once(kind)?;
    let mut parts = place.trim_end_matches(" fatal").strip_suffix(':')?.rsplitn(3, ':');
    let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some(source.diagnostic(INPUT, (parts.next()?, line, column), text))
}
