//! Saves what it takes to see a difference again.

use std::path::{Path, PathBuf};

use super::Args;
use super::job::Loaded;
use super::report::Report;
use crate::cli::batch::shown;
use crate::cli::{InFile, Outcome, files, message};
use crate::exec::file;
use crate::triage::compare::Reason;

/// Does what `--save-inputs` asks, and what `--report` asks in `folder`.
pub fn save(args: &Args, source: &Loaded, report: &Report, folder: Option<&Path>) -> Outcome<()> {
    let read = [&source.input.path].into_iter().chain(&report.other_path).chain(&args.others);
    let read: Vec<_> = read.chain(&args.execution.inputs).map(PathBuf::as_path).collect();
    let write = |path: &Path, bytes: &[u8]| files::write(path, bytes, &read).in_file(path);
    let mut inputs = Vec::new();
    report.comparison.inputs.iter().try_for_each(|found| file::write(found, &mut inputs))?;
    match &args.save_inputs {
        Some(path) if inputs.is_empty() => {
            message(format_args!("no inputs could be compared, so {} is not written", shown(path)));
        }
        Some(path) => write(path, &inputs)?,
        None => {}
    }
    let Some(folder) = folder else { return Ok(()) };
    std::fs::create_dir_all(folder).in_file(folder)?;
    // A file's name may say what it holds, so the source keeps its own.
    let own = source.input.path.file_name().map(Path::new).filter(|name| !files::is_standard(name));
    let name = own.filter(|name| *name != Path::new(TRANSLATION)).unwrap_or(Path::new("source"));
    let mut summary = Vec::new();
    report.print_text(&mut summary)?;
    let command = command(args, &name.to_string_lossy(), report);
    let parts = [
        (name, &source.bytes[..]),
        (Path::new(TRANSLATION), &report.other_bytes),
        (Path::new(INPUTS), &inputs),
        (Path::new("command.txt"), command.as_bytes()),
        (Path::new("summary.txt"), &summary),
    ];
    let mut parts = parts.into_iter().filter(|part| !part.1.is_empty());
    parts.try_for_each(|(name, bytes)| write(&folder.join(name), bytes))?;
    message(format_args!("saved in {}", shown(folder)));
    Ok(())
}

const TRANSLATION: &str = "translation.spv";
const INPUTS: &str = "inputs.json";

/// The options that do not bear on the result, or that the folder's own files replace.
const REPLACED: [&str; 4] = ["--with", "--report", "--save-inputs", "--inputs"];
const REPLACED_FLAGS: [&str; 3] = ["--json", "--steps", "--bisect"];

/// The command that repeats the comparison in the report's folder, after the one that made it.
fn command(args: &Args, source: &str, report: &Report) -> String {
    let given: Vec<_> =
        std::env::args_os().skip(2).map(|word| word.to_string_lossy().into_owned()).collect();
    // Given inputs on which an undefined result happens to be right compare as the same.
    let comparison = &report.comparison;
    let is_lucky = comparison.reason == Some(Reason::Undefined) && args.execution.inputs.is_none();
    let has_inputs = comparison.inputs.is_some() && !is_lucky;
    let mut words =
        vec![source, if report.other_bytes.is_empty() { "--steps" } else { TRANSLATION }];
    words.extend(has_inputs.then_some(["--inputs", INPUTS]).into_iter().flatten());
    let mut rest = given.iter().map(String::as_str);
    while let Some(word) = rest.next() {
        let (name, is_joined) = word.split_once('=').map_or((word, false), |parts| (parts.0, true));
        if name.starts_with("--") && !REPLACED_FLAGS.contains(&name) {
            let value = (!is_joined).then(|| rest.next()).flatten();
            let is_replaced = REPLACED.contains(&name) || has_inputs && name == "--tries";
            words.extend([word].into_iter().chain(value).filter(|_| !is_replaced));
        }
    }
    let line = |words: Vec<&str>| shlex::try_join(words).unwrap_or_default();
    format!(
        "# Made by shaderscope {} with: compare {}\nshaderscope compare {}\n",
        env!("CARGO_PKG_VERSION"),
        line(given.iter().map(String::as_str).collect()).replace('\n', " "),
        line(words)
    )
}
