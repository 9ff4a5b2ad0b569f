//! `dump`: one pane as text.

use std::io::{self, Write};
use std::path::PathBuf;

use super::{InFile, Input, Outcome, Status, TranslationArgs};
use crate::error::error;
use crate::front::{self, Listing};
use crate::ir::{Block, Lookup, Module, Printer};
use crate::pipeline::{Options, Target, Translation};
use crate::text::plain;

#[derive(clap::Args)]
pub struct Args {
    /// The shader, or - for standard input
    file: PathBuf,
    /// The step to show [default: the last]
    #[arg(long, value_name = "NAME")]
    step: Option<String>,
    /// The pane
    #[arg(long, default_value = "ir")]
    view: View,
    /// The output's format
    #[arg(long, default_value = "spirv", value_name = "FORMAT")]
    to: Target,
    #[command(flatten)]
    translation: TranslationArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum View {
    /// The source's listing
    Source,
    /// The intermediate representation
    Ir,
    /// The control-flow graph, for Graphviz
    Cfg,
    /// The translation's listing
    Output,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Outcome {
    let options = Options { target: args.to, ..args.translation.options()? };
    let input = Input::open(&args.file, &options)?;
    let mut translation = Translation::new(&*input.shader, &options);
    // What could be read or lifted is printed before the error that stopped the rest.
    let result = match (&args.step, args.view) {
        (Some(name), _) => translation.run_through(name),
        (None, View::Source) => translation.run_through("decode"),
        (None, _) => translation.finish().map(drop),
    };
    let module = &translation.state.module;
    match (args.view, &translation.state.output) {
        (View::Source, _) => print_listing(&*input.shader, out)?,
        (View::Ir, _) => write!(out, "{}", Printer::new(module, &Lookup::new(module)))?,
        (View::Cfg, _) => print_graph(module, out)?,
        (View::Output, Some(output)) => {
            let options = Options { format: Some(output.code.format()), ..Options::default() };
            print_listing(&*front::decode(&output.code.bytes(), None, &options)?, out)?;
        }
        (View::Output, None) if result.is_ok() => {
            return Err(error!("there is no output before the step \"emit\"").into());
        }
        (View::Output, None) => {}
    }
    result.in_file(&args.file)?;
    Ok(Status::Fine)
}

fn print_listing(listing: &dyn Listing, out: &mut dyn Write) -> io::Result<()> {
    /// Past this, indentation would make the text grow with the square of the nesting.
    const DEEPEST: usize = 40;
    for row in 0..listing.rows() {
        if !listing.format().is_text() {
            write!(out, "{:6x}  ", listing.offset(row))?;
        }
        let indent = 2 * listing.depth(row).min(DEEPEST);
        writeln!(out, "{:indent$}{}", "", plain(&listing.text(row)))?;
    }
    Ok(())
}

/// Text for a quoted Graphviz label, where backslashes and entities would otherwise act.
fn label(text: impl std::fmt::Display) -> String {
    text.to_string().replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

fn print_graph(module: &Module, out: &mut dyn Write) -> io::Result<()> {
    let lookup = Lookup::new(module);
    let printer = Printer::new(module, &lookup);
    writeln!(out, "digraph shader {{\n  node [shape=box, fontname=monospace];")?;
    for function in module.function_ids() {
        let name = label(printer.function(function));
        writeln!(out, "  subgraph cluster_{function} {{\n    label=\"{name}\";")?;
        for &block in &module[function].blocks {
            print_node(module, printer, block, out)?;
        }
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}

fn print_node(
    module: &Module,
    printer: Printer,
    block: Block,
    out: &mut dyn Write,
) -> io::Result<()> {
    let data = &module[block];
    write!(out, "    {block} [label=\"{}\\l", label(printer.block_header(block)))?;
    if let Some(note) = printer.note(block) {
        write!(out, "; {}\\l", label(note))?;
    }
    for &value in data.phis.iter().chain(&data.insts) {
        write!(out, "  {}\\l", label(printer.inst(value)))?;
    }
    writeln!(out, "\"];")?;
    for target in module.successors(block) {
        writeln!(out, "    {block} -> {target};")?;
    }
    for target in data.merge.merge_block().into_iter().chain(data.merge.continue_target()) {
        writeln!(out, "    {block} -> {target} [style=dotted, arrowhead=none];")?;
    }
    Ok(())
}
