//! `completions` and `man`, both made from the command definitions.

use std::io::Write;

use clap::CommandFactory;

use super::{Cli, Outcome, Status};

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

pub fn completions(args: &Completions, out: &mut dyn Write) -> Outcome {
    // The generator panics if it cannot write, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "shaderscope", &mut script);
    out.write_all(&script)?;
    Ok(Status::Fine)
}

/// One page, with a section for each command.
pub fn man(out: &mut dyn Write) -> Outcome {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    let page = clap_mangen::Man::new(program.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    page.render_options_section(out)?;
    for command in program.get_subcommands() {
        let (page, mut text) = (clap_mangen::Man::new(command.clone()), Vec::new());
        page.render_synopsis_section(&mut text)?;
        page.render_description_section(&mut text)?;
        page.render_options_section(&mut text)?;
        writeln!(out, ".SH \"SHADERSCOPE {}\"", command.get_name().to_uppercase())?;
        out.write_all(String::from_utf8_lossy(&text).replace(".SH ", ".SS ").as_bytes())?;
    }
    page.render_extra_section(out)?;
    Ok(Status::Fine)
}
