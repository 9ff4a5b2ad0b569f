//! The inspector, which is what runs when no command is named.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;

use super::run::ExecutionArgs;
use super::{InFile, Outcome, Status, TranslationArgs};
use crate::error::{ensure, error};
use crate::pipeline::{Options, Target};
use crate::tui::{self, Document, Gallery, Inspector, Launch};

#[derive(clap::Args)]
pub struct Args {
    /// The shader to inspect, or - for standard input [default: the built-in samples]
    file: Option<PathBuf>,
    /// Open at an offset, line, id, block, register or name
    #[arg(long, value_name = "PLACE", requires = "file")]
    at: Option<String>,
    /// What the output pane shows at first
    #[arg(long, default_value = "spirv", value_name = "FORMAT")]
    to: Target,
    #[command(flatten)]
    translation: TranslationArgs,
    #[command(flatten)]
    execution: ExecutionArgs,
}

pub fn run(args: &Args, _out: &mut dyn Write) -> Outcome {
    let options = Options { target: args.to, ..args.translation.options()? };
    let open = |path: &PathBuf| Document::open(path, options.clone()).in_file(path);
    let document = args.file.as_ref().map(open).transpose()?;
    let execution = &args.execution;
    let launch = Arc::new(Launch {
        inputs: execution.read()?,
        aliases: execution.aliases(),
        wave_size: execution.wave_size,
        max_steps: Some(execution.max_steps),
    });
    ensure!(
        io::stdout().is_terminal(),
        "the inspector needs a terminal; use `shaderscope dump FILE` to print a pane, \
         or `shaderscope translate FILE -o OUT` to translate"
    );
    match document {
        Some(document) => {
            tui::run(|tasks| Inspector::new(document, tasks).launching(launch).at(args.at.clone()))
        }
        None => tui::run(|tasks| Gallery::new(options, launch, tasks)),
    }
    .map_err(|fault| error!("cannot use the terminal: {fault}"))?;
    Ok(Status::Fine)
}
