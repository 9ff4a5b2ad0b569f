//! `translate`: a shader to SPIR-V or TGSI, with the map between them.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{InFile, Input, Outcome, Status, TranslationArgs, files, message};
use crate::back::Output;
use crate::error::error;
use crate::front::Listing;
use crate::ir::Module;
use crate::links::Links;
use crate::pipeline::{Options, Target, Translation};
use crate::text::plain;

/// Translate a shader to SPIR-V or TGSI
#[derive(clap::Args)]
pub struct Args {
    /// The shader, or - for standard input
    file: PathBuf,
    /// Where the translation goes, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[arg(long, default_value = "spirv", value_name = "FORMAT")]
    to: Target,
    /// Also write which source instructions each emitted one came from, as JSON
    #[arg(long, value_name = "MAP.json")]
    map: Option<PathBuf>,
    #[command(flatten)]
    translation: TranslationArgs,
}

#[derive(Serialize)]
struct Map {
    source: Vec<SourceRow>,
    output: Vec<OutputRow>,
}

#[derive(Serialize)]
struct SourceRow {
    offset: usize,
    text: String,
}

#[derive(Serialize)]
struct OutputRow {
    offset: usize,
    sources: Vec<usize>,
}

impl Map {
    fn new(source: &dyn Listing, module: &Module, output: &Output) -> Self {
        let links = Links::new(module);
        let source = (0..source.rows())
            .map(|row| SourceRow { offset: source.offset(row), text: source.text(row) });
        let output = output
            .links
            .iter()
            .map(|link| OutputRow { offset: link.offset, sources: links.sources(link).collect() });
        Self { source: source.collect(), output: output.collect() }
    }
}

pub fn run(args: &Args, out: &mut dyn Write) -> Outcome {
    if args.map.as_ref().is_some_and(|map| *map == args.output || files::is_same(map, &args.output))
    {
        return Err(error!("--output and --map name the same file").into());
    }
    let options =
        Options { target: args.to, links: args.map.is_some(), ..args.translation.options()? };
    let input = Input::open(&args.file, &options)?;
    let mut translation = Translation::new(&*input.shader, &options);
    let output = translation.finish().in_file(&args.file)?.clone();
    let module = &translation.state.module;
    for assumption in &module.assumptions {
        message(format_args!("assumed: {}", plain(&assumption.text)));
    }
    let mut save = |path: &Path, bytes: &[u8]| match files::is_standard(path) {
        true => Ok(out.write_all(bytes)?),
        false => files::write(path, bytes, &[&args.file]).in_file(path),
    };
    if let Some(path) = &args.map {
        let map = serde_json::to_vec(&Map::new(&*input.shader, module, &output));
        save(path, &map.map_err(std::io::Error::from)?)?;
    }
    save(&args.output, &output.code.bytes())?;
    Ok(Status::Fine)
}
