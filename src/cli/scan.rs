//! `scan`: the index of a folder.

use std::io::{self, Write};
use std::path::PathBuf;

use super::batch::{self, Tally};
use super::{InFile, Outcome, Status, TranslationArgs, message, print_json};
use crate::folder::{self, Entry, FILTER_HELP, File, Filter, Pairs};

#[derive(clap::Args)]
#[command(after_help = FILTER_HELP)]
pub struct Args {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Terms that a shader must meet, such as `stage:cs uav:read`
    filter: Vec<String>,
    /// One line of JSON for each shader
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    translation: TranslationArgs,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Outcome {
    let (filter, options): (Filter, _) =
        (args.filter.join(" ").parse()?, args.translation.options()?);
    args.folder.metadata().in_file(&args.folder)?;
    let files: Vec<File> = folder::walk(&args.folder).collect();
    let pairs = Pairs::new(files.iter().map(|file| &*file.path));
    if !args.json {
        print_line(
            out,
            ["format", "stage", "model", "bytes", "descriptors", "path"].map(String::from),
        )?;
    }
    let (mut tally, mut listed) = (Tally::default(), 0);
    let index = |file: &File| Entry::new(file, pairs.partner(&file.path), &options);
    batch::run(&files, out, index, |_, entry, out| {
        let Some(entry) = entry else {
            tally.skipped += 1;
            return Ok(());
        };
        tally.count(match (&entry.error, entry.findings.is_empty()) {
            (Some(_), _) => Status::BadInput,
            (None, false) => Status::Finding,
            (None, true) => Status::Fine,
        });
        if filter.passes(&entry) {
            listed += 1;
            if args.json { print_json(out, &entry) } else { print_line(out, cells(&entry)) }?;
        }
        Ok(())
    })?;
    message(format_args!("{listed} listed; in all, {}", tally.summary("fine", "with findings")));
    Ok(Status::Fine)
}

/// Rows are printed as they come, so the columns have fixed widths and the path comes last.
fn print_line(
    out: &mut dyn Write,
    [format, stage, model, bytes, descriptors, rest]: [String; 6],
) -> io::Result<()> {
    writeln!(out, "{format:7}  {stage:5}  {model:7}  {bytes:>8}  {descriptors:>11}  {rest}")
}

fn cells(entry: &Entry) -> [String; 6] {
    let notes = [
        entry.partner.as_ref().map(|name| format!("  (with {})", crate::text::plain(name))),
        (!entry.findings.is_empty()).then(|| format!("  findings: {}", entry.findings.join(" "))),
        (entry.covered == Some(false)).then(|| "  not covered by the root signature".to_owned()),
        entry.error.as_ref().map(|error| format!("  error: {error}")),
    ];
    [
        entry.format.map_or("-", |format| format.name()).into(),
        entry.stage.map_or("-", |stage| stage.name()).into(),
        crate::text::plain(entry.model.as_deref().unwrap_or("-")).into(),
        entry.bytes.to_string(),
        entry.descriptors.to_string(),
        batch::shown(&entry.path) + &notes.into_iter().flatten().collect::<String>(),
    ]
}
