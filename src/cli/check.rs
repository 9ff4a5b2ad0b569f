//! `check`: the hazards of a shader, or of each in a folder.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::builder::ArgPredicate;
use serde::Serialize;

use super::batch::{self, Tally, shown};
use super::run::ExecutionArgs;
use super::site::Site;
use super::{InFile, Input, Outcome, Status, TranslationArgs, files, message, print_json};
use crate::exec::Inputs;
use crate::folder::{self, File};
use crate::front::Listing;
use crate::ir::Origin;
use crate::pipeline::Options;
use crate::text::plain;
use crate::triage::check::{self, Finding, Trial};

#[derive(clap::Args)]
pub struct Args {
    /// The shader, a folder of them, or - for standard input
    file: PathBuf,
    /// Also execute it, to find races on shared memory and results that depend on the wave width
    #[arg(long, default_value_if("inputs", ArgPredicate::IsPresent, "true"))]
    run: bool,
    /// Do not ask spirv-val about SPIR-V
    #[arg(long)]
    no_spirv_val: bool,
    /// Print one line of JSON for each shader
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    execution: ExecutionArgs,
    #[command(flatten)]
    translation: TranslationArgs,
}

/// The arguments, with the files that they name read.
struct Job<'a> {
    args: &'a Args,
    options: Options,
    inputs: Inputs,
}

#[derive(Serialize)]
struct Report {
    path: String,
    findings: Vec<Entry>,
    /// The checks that could not be made, and why.
    skipped: Vec<String>,
    #[serde(skip)]
    status: Status,
}

#[derive(Serialize)]
struct Entry {
    name: &'static str,
    #[serde(flatten)]
    site: Site,
    message: String,
    why: &'static str,
    related: Vec<Related>,
    values: Vec<String>,
    blocks: Vec<String>,
}

#[derive(Serialize)]
struct Related {
    role: &'static str,
    #[serde(flatten)]
    site: Site,
}

impl Entry {
    fn new(listing: &dyn Listing, finding: Finding) -> Self {
        let related = |&(origin, role): &(Origin, _)| Related {
            role,
            site: Site::of_row(listing, origin.row()),
        };
        Self {
            name: finding.hazard.name(),
            site: Site::of_row(listing, finding.origin.row()),
            why: finding.hazard.why(),
            related: finding.related.iter().map(related).collect(),
            values: finding.values.iter().map(ToString::to_string).collect(),
            blocks: finding.blocks.iter().map(ToString::to_string).collect(),
            message: finding.message,
        }
    }
}

pub fn run(args: &Args, out: &mut dyn Write) -> Outcome {
    let job =
        Job { args, options: args.translation.options()?, inputs: args.execution.read()?.inputs };
    if args.file.is_dir() {
        return check_folder(&job, out);
    }
    let report = report(&job, &args.file, &files::read(&args.file).in_file(&args.file)?)?;
    print(args, &report, out)?;
    if !args.json {
        report.skipped.iter().for_each(|why| message(format_args!("not checked: {why}")));
        if report.status == Status::Fine {
            writeln!(out, "No findings.")?;
        }
    }
    Ok(report.status)
}

fn check_folder(job: &Job, out: &mut dyn Write) -> Outcome {
    let Job { args, options, .. } = job;
    let found: Vec<File> = folder::walk(&args.file).collect();
    let work = |file: &File| {
        let bytes = file.read(options).in_file(&file.path)?;
        bytes.map(|bytes| report(job, &file.path, &bytes)).transpose()
    };
    let mut tally = Tally::default();
    batch::run(&found, out, work, |_, result, out| {
        match result {
            Ok(Some(report)) => {
                print(args, &report, out)?;
                if report.status == Status::Inconclusive && !args.json {
                    message(format_args!(
                        "not checked: {}: {}",
                        report.path,
                        report.skipped.join("; ")
                    ));
                }
                tally.count(report.status);
            }
            Ok(None) => tally.skipped += 1,
            Err(failure) => tally.fail(&failure),
        }
        Ok(())
    })?;
    message(tally.summary("without findings", "with findings"));
    Ok(tally.status())
}

fn report(job: &Job, path: &Path, bytes: &[u8]) -> Outcome<Report> {
    let Job { args, options, inputs } = job;
    let shader = Input::decode(path, bytes, options)?.shader;
    let (mut findings, mut skipped) = (Vec::new(), Vec::new());
    let mut status = Status::Fine;
    if !args.no_spirv_val {
        match check::validate(&*shader, bytes, options.profile.api) {
            Ok(finding) => findings.extend(finding),
            Err(error) => skipped.push(format!("validity: {error}")),
        }
    }
    match check::check(&*shader, options) {
        Ok(found) => findings.extend(found),
        // The validator has said what is wrong with a module that cannot be lifted.
        Err(error) if !findings.is_empty() => skipped.push(format!("hazards: {error}")),
        Err(error) => return Err(error).in_file(path),
    }
    if args.run {
        let aliases = args.execution.aliases();
        let trial = check::run(&*shader, options, inputs, &args.execution.settings(&aliases));
        let trial =
            trial.unwrap_or_else(|error| Trial { findings: Vec::new(), stopped: Some(error) });
        findings.extend(trial.findings);
        if let Some(error) = trial.stopped {
            skipped.push(format!("running: {error}"));
            status = Status::Inconclusive;
        }
    }
    check::sort(&mut findings);
    if !findings.is_empty() {
        status = Status::Finding;
    }
    let findings = findings.into_iter().map(|finding| Entry::new(&*shader, finding)).collect();
    Ok(Report { path: shown(path), findings, skipped, status })
}

fn print(args: &Args, report: &Report, out: &mut dyn Write) -> io::Result<()> {
    if args.json {
        return print_json(out, report);
    }
    for Entry { name, site, message, why, related, .. } in &report.findings {
        let separator = if site.label.is_empty() { "" } else { ": " };
        writeln!(out, "{}: {}{separator}{name}: {message}", report.path, site.label)?;
        if let Some(text) = &site.text {
            writeln!(out, "    {}", plain(text))?;
        }
        for Related { role, site } in related {
            let text = plain(site.text.as_deref().unwrap_or_default());
            writeln!(out, "  {}, {role}:\n    {text}", site.label)?;
        }
        writeln!(out, "  {why}\n")?;
    }
    Ok(())
}
