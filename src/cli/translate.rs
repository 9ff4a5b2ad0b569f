//! `translate`: a shader to SPIR-V or TGSI, with the map between them.

use std::io::Write;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::batch::{self, Tally};
use super::{InFile, Input, Outcome, Status, TranslationArgs, files, message};
use crate::back::Output;
use crate::error::error;
use crate::folder::{self, File};
use crate::front::Listing;
use crate::ir::Module;
use crate::links::Links;
use crate::pipeline::{Options, Target, Translation};
use crate::text::plain;

#[derive(clap::Args)]
pub struct Args {
    /// The shader, a folder of them, or - for standard input
    file: PathBuf,
    /// Where the translation goes: a file, a folder for a folder, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The output's format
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
    if args.file.is_dir() {
        return translate_folder(args, &options, out);
    }
    let input = Input::open(&args.file, &options)?;
    // The process is about to end, and freeing a large module block by block takes a while.
    let state = ManuallyDrop::new(input.snapshot(&options, None)?);
    let (module, output) = (&state.module, state.output.as_ref().expect("the last step emits"));
    for assumption in &module.assumptions {
        let row = assumption.origin.row().filter(|_| !input.shader.format().is_text());
        let place = row.map(|row| format!("offset {:#x}: ", input.shader.offset(row)));
        message(format_args!("assumed: {}{}", place.unwrap_or_default(), plain(&assumption.text)));
    }
    let mut save = |path: &Path, bytes: &[u8]| match files::is_standard(path) {
        true => Ok(out.write_all(bytes)?),
        false => files::write(path, bytes, &[&args.file]).in_file(path),
    };
    if let Some(path) = &args.map {
        let map = serde_json::to_vec(&Map::new(&*input.shader, module, output));
        save(path, &map.map_err(std::io::Error::from)?)?;
    }
    save(&args.output, &output.code.bytes())?;
    Ok(Status::Fine)
}

/// Mirrors the folder's tree. `a.dxbc` becomes `a.spv`, or `a.dxbc.spv` if another file is `a` too.
fn translate_folder(args: &Args, options: &Options, out: &mut dyn Write) -> Outcome {
    if args.map.is_some() || files::is_standard(&args.output) {
        return Err(error!("a folder is translated into a folder, and without --map").into());
    }
    std::fs::create_dir_all(&args.output).in_file(&args.output)?;
    let source = args.file.canonicalize().in_file(&args.file)?;
    let target = args.output.canonicalize().in_file(&args.output)?;
    if source.starts_with(&target) {
        return Err(error!("the output folder must not be the input folder or hold it"))
            .in_file(&args.output);
    }
    let relative =
        |file: &File| file.path.strip_prefix(&args.file).unwrap_or(&file.path).to_owned();
    let is_input = |file: &File| !source.join(relative(file)).starts_with(&target);
    let found: Vec<File> = folder::walk(&args.file).filter(is_input).collect();
    let suffix = if args.to == Target::Tgsi { "tgsi" } else { "spv" };
    let mut claims = FxHashMap::<PathBuf, usize>::default();
    for path in found.iter().map(relative) {
        *claims.entry(path.with_extension(suffix)).or_default() += 1;
        *claims.entry(path.with_added_extension(suffix)).or_default() +=
            usize::from(path.extension().is_some());
    }
    let translate = |file: &File| -> Outcome<bool> {
        let Some(bytes) = file.read(options).in_file(&file.path)? else { return Ok(false) };
        let input = Input::decode(&file.path, &bytes, options)?;
        let mut translation = Translation::new(&*input.shader, options);
        let code = translation.finish().in_file(&file.path)?.code.bytes();
        let (own, short) = (relative(file), relative(file).with_extension(suffix));
        let path = args.output.join(if claims[&short] == 1 {
            short
        } else {
            own.with_added_extension(suffix)
        });
        let saved = path
            .parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| files::write(&path, &code, &[&file.path]));
        saved.in_file(&path).map(|()| true)
    };
    let mut tally = Tally::default();
    batch::run(&found, out, translate, |_, result, _| {
        match result {
            Ok(true) => tally.fine += 1,
            Ok(false) => tally.skipped += 1,
            Err(failure) => tally.fail(&failure),
        }
        Ok(())
    })?;
    message(tally.summary("translated", ""));
    Ok(tally.status())
}
