//! The command line: a file for each command.

mod batch;
mod check;
mod compare;
mod descriptors;
mod diff;
mod dump;
pub mod files;
mod input;
mod inspect;
mod manual;
mod maxwell;
mod run;
mod scan;
mod site;
mod table;
mod translate;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

pub use input::{Input, TranslationArgs};

use crate::error::Error;
use crate::text::plain;

/// Inspect shader translation step by step: DXBC, DXIL, SPIR-V, Maxwell, TGSI and GLSL to SPIR-V.
#[derive(Parser)]
#[command(name = "shaderscope", version, after_help = EXIT_STATUS, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    inspect: inspect::Args,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Translate a shader to SPIR-V or TGSI
    Translate(translate::Args),
    /// Print one of the inspector's panes
    Dump(dump::Args),
    /// List a shader's descriptors, inputs and outputs, or the contents of a root signature
    Descriptors(descriptors::Args),
    /// Run a shader on the CPU, at any step of its translation, or on a Vulkan driver
    Run(run::Args),
    /// Run a shader and another translator's SPIR-V on the same inputs, and find where they differ
    Compare(compare::Args),
    /// Look for hazards: code that is undefined or differs between GPUs
    Check(check::Args),
    /// Show how two shaders, or two steps of one, differ, whatever their ids and declaration order
    Diff(diff::Args),
    /// List every shader under a folder, with its stage, descriptors, findings and errors
    Scan(scan::Args),
    /// Print a completion script for a shell
    Completions(manual::Completions),
    /// Print the manual page
    Man,
}

const EXIT_STATUS: &str = "Exit status: 0 fine, 1 a finding (results differ, a check failed), 2 bad input or usage, 3 inconclusive.";

/// How a command that could do its work ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Fine = 0,
    /// Results differ, or a check failed.
    Finding = 1,
    BadInput = 2,
    Inconclusive = 3,
    /// What `git bisect run` takes to mean that a commit cannot be tested.
    Skip = 125,
}

/// Why a command could not do its work.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{}: {error}", plain(&path.to_string_lossy()))]
    File { path: PathBuf, error: Error },
    #[error(transparent)]
    Usage(#[from] Error),
    #[error("cannot write the result: {0}")]
    Output(#[from] io::Error),
}

pub type Outcome<T = Status> = Result<T, Failure>;

/// Names the file that an error is about.
pub trait InFile<T> {
    fn in_file(self, path: &Path) -> Outcome<T>;
}

impl<T> InFile<T> for crate::Result<T> {
    fn in_file(self, path: &Path) -> Outcome<T> {
        self.map_err(|error| Failure::File { path: path.into(), error })
    }
}

impl<T> InFile<T> for io::Result<T> {
    fn in_file(self, path: &Path) -> Outcome<T> {
        self.map_err(Error::new).in_file(path)
    }
}

/// Writes a line to standard error. There is nowhere to report it if that fails.
pub fn message(text: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn warn(path: &Path, text: impl std::fmt::Display) {
    message(format_args!(
        "warning: {}: {}",
        plain(&path.to_string_lossy()),
        plain(&text.to_string())
    ));
}

/// Prints a value as one line of JSON.
pub fn print_json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

pub fn main() -> ExitCode {
    let out = &mut BufWriter::new(io::stdout());
    let cli = Cli::parse();
    let outcome = match cli.command {
        None => inspect::run(&cli.inspect, out),
        Some(Command::Translate(args)) => translate::run(&args, out),
        Some(Command::Dump(args)) => dump::run(&args, out),
        Some(Command::Descriptors(args)) => descriptors::run(&args, out),
        Some(Command::Run(args)) => run::run(&args, out),
        Some(Command::Compare(args)) => compare::run(&args, out),
        Some(Command::Check(args)) => check::run(&args, out),
        Some(Command::Diff(args)) => diff::run(&args, out),
        Some(Command::Scan(args)) => scan::run(&args, out),
        Some(Command::Completions(args)) => manual::completions(&args, out),
        Some(Command::Man) => manual::man(out),
    };
    let flushed = out.flush();
    let status = match outcome.and_then(|status| Ok(flushed.map(|()| status)?)) {
        Ok(status) => status,
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => Status::Fine,
        Err(failure) => {
            message(format_args!("error: {failure}"));
            Status::BadInput
        }
    };
    ExitCode::from(status as u8)
}
