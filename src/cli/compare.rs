//! `compare`: runs a shader beside a translation of it, and says where the two part.

mod folders;
mod job;
mod keep;
mod report;
mod translator;

use std::io::Write;
use std::path::{Path, PathBuf};

use self::job::{Job, Loaded, Worker};
use self::report::Report;
use super::run::{ExecutionArgs, Runner};
use super::{Failure, InFile, Outcome, Status, TranslationArgs, files, message};
use crate::error::{Error, error};
use crate::folder::Pairs;
use crate::triage::compare::Verdict;

#[derive(clap::Args)]
pub struct Args {
    /// The source shader, or a folder of dumps
    file: PathBuf,
    /// SPIR-V made from it; several, to find the first that differs; or a second folder
    /// [default: the dump beside FILE, or else our own translation]
    others: Vec<PathBuf>,
    /// Make the SPIR-V with this command, in which {in} and {out} stand for the two files
    #[arg(long, value_name = "COMMAND", conflicts_with = "others")]
    with: Option<String>,
    /// Compare with the steps of our own translation, even if a dump lies beside FILE
    #[arg(long, conflicts_with_all = ["others", "with"])]
    steps: bool,
    /// Exit with 125, which `git bisect run` takes as "skip", if the command fails or there is no verdict
    #[arg(long, requires = "with")]
    bisect: bool,
    /// How many generated inputs to try [default: as many as a fixed amount of work allows]
    #[arg(long, value_name = "N", conflicts_with = "inputs", value_parser = clap::value_parser!(u32).range(1..))]
    tries: Option<u32>,
    /// Where to run the SPIR-V; it always runs on the CPU first
    #[arg(long, default_value = "cpu")]
    on: Runner,
    /// The Vulkan device, by its index or a part of its name [default: the first]
    #[arg(long, value_name = "INDEX|NAME")]
    device: Option<String>,
    /// Write the smallest inputs that show the difference
    #[arg(long, value_name = "FILE")]
    save_inputs: Option<PathBuf>,
    /// Save both files, the inputs, the command and the result in a folder, to attach to a bug
    #[arg(long, value_name = "DIR")]
    report: Option<PathBuf>,
    /// Print one line of JSON for each pair
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    execution: ExecutionArgs,
    #[command(flatten)]
    translation: TranslationArgs,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Outcome {
    let job = Job::new(args)?;
    if args.file.is_dir() {
        return folders::compare(&job, out);
    }
    let device = job.open_device()?;
    let worker = Worker { job: &job, device: device.as_ref() };
    let pairs = (args.others.is_empty() && args.with.is_none() && !args.steps)
        .then(|| Pairs::beside(&args.file));
    let pair = pairs.as_ref().and_then(|pairs| pairs.of(&args.file));
    let source = worker.source(
        pair.map_or(&args.file, |pair| &pair.source),
        pair.and_then(|pair| pair.entry.as_deref()),
    )?;
    let report = match (&args.with, pair) {
        (Some(command), _) => match worker.with_translator(&source, command) {
            Err(failure) if args.bisect => return Ok(skip(&failure)),
            report => report?,
        },
        (_, Some(pair)) => worker.with_file(&source, &pair.spirv)?,
        _ if args.others.is_empty() => worker.with_own_steps(&source)?,
        _ => first_that_differs(worker, &source)?,
    };
    report.print(args, out)?;
    keep::save(args, &source, &report, args.report.as_deref())?;
    Ok(match report.status() {
        Status::Inconclusive if args.bisect => Status::Skip,
        status => status,
    })
}

fn skip(failure: &Failure) -> Status {
    message(format_args!("skipped: {failure}"));
    Status::Skip
}

/// If none differs, the first without a verdict, or else the last.
fn first_that_differs(worker: Worker, source: &Loaded) -> Outcome<Report> {
    let (mut chosen, mut sequence) = (None::<Report>, Vec::new());
    for path in &worker.job.args.others {
        let report = worker.with_file(source, path)?;
        let verdict = report.verdict();
        sequence.push((report.other_name().into(), verdict));
        let is_same = |known: &Report| known.verdict() == Verdict::Same;
        if verdict == Verdict::Differs || chosen.as_ref().is_none_or(is_same) {
            chosen = Some(report);
        }
        if verdict == Verdict::Differs {
            break;
        }
    }
    let report = chosen.ok_or_else(|| error!("there is nothing to compare with"))?;
    Ok(if worker.job.args.others.len() > 1 { report.in_sequence(sequence) } else { report })
}

fn read(path: &Path) -> Outcome<Vec<u8>> {
    files::read(path).in_file(path)
}

fn usage<T>(text: &str) -> Outcome<T> {
    Err(Error::new(text).into())
}
