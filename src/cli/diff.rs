//! `diff`: two shaders, two steps of one, or two folders.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::batch::{self, Tally, shown};
use super::{InFile, Input, Outcome, Status, TranslationArgs, files, message};
use crate::error::error;
use crate::folder::{self, File};
use crate::ir::Module;
use crate::pipeline::Options;
use crate::triage::diff::{self, Diff, Item, Row, Side};

#[derive(clap::Args)]
pub struct Args {
    /// A shader, a folder of them, or - for standard input
    left: PathBuf,
    /// The other shader or folder; leave it out to compare two steps
    right: Option<PathBuf>,
    /// The step to compare at; give it twice for one on each side [default: lift if both are
    /// SPIR-V, else the last before emit]
    #[arg(long, value_name = "NAME")]
    step: Vec<String>,
    /// The unchanged lines to show around each difference
    #[arg(short = 'U', long, default_value_t = 3, value_name = "LINES")]
    context: usize,
    /// Show two shaders side by side in the inspector
    #[arg(short = 'y', long, requires = "right", conflicts_with_all = ["step", "context"])]
    side_by_side: bool,
    #[command(flatten)]
    translation: TranslationArgs,
}

/// A shader at a step.
struct Version<'a> {
    input: &'a Input,
    step: &'a str,
    module: Module,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Outcome {
    let options = args.translation.options()?;
    let right = args.right.as_deref();
    if args.step.len() > 2 || right.is_none() && args.step.len() != 2 {
        return Err(error!("give two shaders, or one shader and --step twice").into());
    }
    if files::is_standard(&args.left) && right.is_some_and(files::is_standard) {
        return Err(error!("only one side can be standard input").into());
    }
    if let Some(right) = right.filter(|_| args.side_by_side) {
        return super::inspect::side_by_side([&args.left, right], &options);
    }
    match (args.left.is_dir(), right) {
        (true, Some(right)) if right.is_dir() => return diff_folders(args, right, &options, out),
        (false, right) if !right.is_some_and(Path::is_dir) => {}
        _ => return Err(error!("a folder can be compared only with another folder").into()),
    }
    let left = Input::open(&args.left, &options)?;
    let right = right.map(|path| Input::open(path, &options)).transpose()?;
    let [before, after] = versions(args, [&left, right.as_ref().unwrap_or(&left)], &options)?;
    let diff = match right {
        Some(_) => Diff::new(&before.module, &after.module),
        None => Diff::of_steps(&before.module, &after.module),
    };
    if !diff.differs() {
        return Ok(Status::Fine);
    }
    // The verdict stands even if whoever reads has seen enough.
    match print(&diff, [&before, &after], args.context, out) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(Status::Finding),
    }
}

fn versions<'a>(
    args: &'a Args,
    inputs: [&'a Input; 2],
    options: &Options,
) -> Outcome<[Version<'a>; 2]> {
    let usual = diff::usual_steps(inputs.map(|input| input.shader.format()), options.target);
    let version = |side: usize, asked: Option<&'a String>| -> Outcome<Version<'a>> {
        let (input, step) = (inputs[side], asked.map_or(usual[side], String::as_str));
        if step == "decode" {
            return Err(error!("there is no IR to compare before the step \"lift\"").into());
        }
        Ok(Version { input, step, module: input.snapshot(options, Some(step))?.module })
    };
    Ok([version(0, args.step.first())?, version(1, args.step.last())?])
}

fn print(
    diff: &Diff,
    versions: [&Version; 2],
    context: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    for (mark, version) in ["---", "+++"].into_iter().zip(versions) {
        writeln!(out, "{mark} {} at {}", shown(&version.input.path), version.step)?;
    }
    let [left, right] = versions.map(|version| Side::new(&version.module));
    let counterparts = diff.counterparts();
    for hunk in hunks(&diff.rows, context) {
        let changes = hunk.iter().filter(|row| row.differs());
        let from = place(versions[0], changes.clone().chain(hunk).filter_map(|row| row.left()));
        let to = place(versions[1], changes.chain(hunk).filter_map(|row| row.right()));
        writeln!(out, "@@ -{from} +{to} @@")?;
        for run in hunk.chunk_by(|one, other| one.differs() == other.differs()) {
            let mark = if run[0].differs() { '-' } else { ' ' };
            for item in run.iter().filter_map(|row| row.left()) {
                writeln!(out, "{mark}{}", left.text(item))?;
            }
            for item in run.iter().filter(|row| row.differs()).filter_map(|row| row.right()) {
                writeln!(out, "+{}", right.renumbered(item, &left, &counterparts))?;
            }
        }
    }
    writeln!(out, "{}", diff.summary())
}

/// The rows that differ with those around them.
fn hunks(rows: &[Row], context: usize) -> impl Iterator<Item = &[Row]> {
    let mut ranges: Vec<std::ops::Range<usize>> = Vec::new();
    for at in (0..rows.len()).filter(|&at| rows[at].differs()) {
        let around = at.saturating_sub(context)..rows.len().min(context.saturating_add(at + 1));
        match ranges.last_mut() {
            Some(last) if last.end >= around.start => last.end = around.end,
            _ => ranges.push(around),
        }
    }
    ranges.into_iter().map(|range| &rows[range])
}

/// Where in its file the first of these lines that has a place comes from.
fn place(version: &Version, mut items: impl Iterator<Item = Item>) -> String {
    let shader = &version.input.shader;
    match items
        .find_map(|item| item.origin(&version.module).row().filter(|&row| row < shader.rows()))
    {
        Some(row) if shader.format().is_text() => format!("line {}", row + 1),
        Some(row) => format!("{:#x}", shader.offset(row)),
        None => "0".into(),
    }
}

/// Pairs files by their path within the folders, and lists those that differ.
fn diff_folders(args: &Args, right: &Path, options: &Options, out: &mut dyn Write) -> Outcome {
    let roots = [args.left.as_path(), right];
    let mut files = BTreeMap::<PathBuf, [Option<File>; 2]>::new();
    for (side, root) in roots.into_iter().enumerate() {
        for file in folder::walk(root) {
            let relative = file.path.strip_prefix(root).unwrap_or(&file.path).to_owned();
            files.entry(relative).or_default()[side] = Some(file);
        }
    }
    let read = |file: &Option<File>| -> Outcome<Option<(PathBuf, Vec<u8>)>> {
        let Some(file) = file else { return Ok(None) };
        Ok(file.read(options).in_file(&file.path)?.map(|bytes| (file.path.clone(), bytes)))
    };
    // `None` for what is no shader, and an empty text for no difference.
    let compare = |(_, pair): &(PathBuf, [Option<File>; 2])| -> Outcome<Option<String>> {
        Ok(Some(match [read(&pair[0])?, read(&pair[1])?] {
            [None, None] => return Ok(None),
            [Some(_), None] => format!("only in {}", shown(roots[0])),
            [None, Some(_)] => format!("only in {}", shown(roots[1])),
            [Some(one), Some(other)] if one.1 == other.1 && args.step.len() < 2 => String::new(),
            [Some(one), Some(other)] => {
                let [one, other] =
                    [one, other].map(|(path, bytes)| Input::decode(&path, &bytes, options));
                let (one, other) = (one?, other?);
                let [before, after] = versions(args, [&one, &other], options)?;
                let diff = Diff::new(&before.module, &after.module);
                if diff.differs() { diff.summary() } else { String::new() }
            }
        }))
    };
    let mut tally = Tally::default();
    batch::run(&Vec::from_iter(files), out, compare, |(path, _), result, out| {
        match result {
            Ok(None) => tally.skipped += 1,
            Ok(Some(text)) if text.is_empty() => tally.fine += 1,
            Ok(Some(text)) => {
                writeln!(out, "{}: {text}", shown(path))?;
                tally.findings += 1;
            }
            Err(failure) => tally.fail(&failure),
        }
        Ok(())
    })?;
    message(tally.summary("the same", "different"));
    Ok(tally.status())
}
