//! The inspector, which is what runs when no command is named.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::run::ExecutionArgs;
use super::{InFile, Outcome, Status, TranslationArgs, files};
use crate::error::{ensure, error};
use crate::front::Format;
use crate::pipeline::{Options, Target};
use crate::tui::{self, Browser, Differ, Document, Gallery, Inspector, Launch, Screen, Tasks};

#[derive(clap::Args)]
pub struct Args {
    /// A shader, a folder of them, or - for standard input [default: the built-in samples]
    #[arg(value_name = "FILE|DIR")]
    file: Option<PathBuf>,
    /// Another translator's SPIR-V for that shader, to compare; any other shader is shown in a diff
    other: Option<PathBuf>,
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
    let execution = &args.execution;
    let launch = Arc::new(Launch {
        inputs: execution.read()?,
        has_inputs: execution.inputs.is_some(),
        aliases: execution.aliases(),
        binds: execution.bind.clone(),
        wave_size: execution.wave_size,
        max_steps: Some(execution.max_steps),
        override_folder: std::env::var_os("VKD3D_SHADER_OVERRIDE").unwrap_or_default().into(),
    });
    let Some(path) = &args.file else { return show(|tasks| Gallery::new(options, launch, tasks)) };
    if path.is_dir() {
        ensure!(
            args.other.is_none() && args.at.is_none(),
            "a folder opens alone; `shaderscope diff A B` compares two"
        );
        std::fs::read_dir(path).in_file(path)?;
        return show(|tasks| Browser::new(path.clone(), options, launch, tasks));
    }
    ensure!(
        !(files::is_standard(path) && args.other.as_deref().is_some_and(files::is_standard)),
        "only one side can be standard input"
    );
    let document = open(path, &options)?;
    // What is said of the source's format and entry point is not true of its translation.
    let theirs = args.other.as_ref().map(|other| match open(other, &Options::default()) {
        Ok(theirs) if theirs.shader.format() == Format::Spirv => Ok(theirs),
        _ => open(other, &options),
    });
    match theirs.transpose()? {
        Some(other) if other.shader.format() != Format::Spirv => {
            ensure!(args.at.is_none(), "a diff opens at its first difference, and takes no --at");
            show_diff([document, other])
        }
        other => show(|tasks| {
            let inspector = Inspector::new(document, tasks).launching(launch).at(args.at.clone());
            inspector.against(other).watching()
        }),
    }
}

pub fn side_by_side([left, right]: [&Path; 2], options: &Options) -> Outcome {
    show_diff([open(left, options)?, open(right, options)?])
}

fn open(path: &Path, options: &Options) -> Outcome<Document> {
    Document::open(path, options.clone()).in_file(path)
}

fn show_diff(documents: [Document; 2]) -> Outcome {
    show(|tasks| Differ::new(documents.map(Arc::new), tasks).watching())
}

fn show<S: Screen + 'static>(first: impl FnOnce(&Tasks) -> S) -> Outcome {
    ensure!(
        io::stdout().is_terminal(),
        "the inspector needs a terminal; `shaderscope dump FILE` prints a pane, \
         and `shaderscope --help` lists the other commands"
    );
    tui::run(first).map_err(|fault| error!("cannot use the terminal: {fault}"))?;
    Ok(Status::Fine)
}
