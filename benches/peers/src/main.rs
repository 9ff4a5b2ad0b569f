//! Measures shaderscope beside its peers and against its goals, and prints Markdown tables.

mod commands;
mod coverage;
mod growth;
mod measure;
mod peers;
mod screen;
mod shapes;
mod translation;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use clap::Parser;
use peers::Translator;

/// The program's own. naga gets it too; the peers in C and C++ keep the allocators that they ship with.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
pub struct Setup {
    /// The public shaders, as benches/corpus/lay_out.py lays them out
    #[arg(long)]
    corpus: PathBuf,
    /// Folders of known-answer cases, each with a shader.dxil and an inputs.json
    #[arg(long, default_value_os_t = Setup::project("tests/data/exec/cases"))]
    cases: PathBuf,
    /// The program to time [default: the project's release build, made first]
    #[arg(long)]
    program: Option<PathBuf>,
    /// Only the rows whose section and name contain all of these words
    only: Vec<String>,
    /// Take one file in this many
    #[arg(long, default_value = "1")]
    every: usize,
    /// Only tell, by the exit status, whether this translator takes the one file in --corpus
    #[arg(long, hide = true)]
    probe: Option<Translator>,
}

impl Setup {
    fn project(relative: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(relative)
    }

    /// Generated shaders of dense control flow.
    fn scale(size: &str, suffix: &str) -> PathBuf {
        Self::project(&format!("benches/scale/{size}.{suffix}"))
    }

    /// Without a search path, so that `check` leaves out spirv-val.
    fn program(&self) -> Command {
        let built = || Self::project("target/release/shaderscope");
        let mut command = Command::new(self.program.clone().unwrap_or_else(built));
        command.env("PATH", "");
        command
    }

    fn wants(&self, row: &str) -> bool {
        self.only.iter().all(|word| row.to_lowercase().contains(&word.to_lowercase()))
    }
}

fn main() -> ExitCode {
    // Printing its remarks would count against vkd3d.
    for name in ["VKD3D_DEBUG", "VKD3D_SHADER_DEBUG"] {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var(name, "none") };
    }
    let setup = Setup::parse();
    if let Some(translator) = setup.probe {
        std::thread::spawn(|| {
            std::thread::sleep(Duration::from_secs(10));
            std::process::exit(2);
        });
        return ExitCode::from(u8::from(
            translator.translate(&measure::read(&setup.corpus)).is_none(),
        ));
    }
    if setup.program.is_none() {
        let mut build = Command::new(env!("CARGO"));
        build.current_dir(Setup::project("")).args([
            "build",
            "--release",
            "--target-dir",
            "target",
        ]);
        assert!(build.status().is_ok_and(|status| status.success()), "the program builds");
    }
    let scratch = tempfile::tempdir().expect("a scratch folder");
    translation::run(&setup);
    commands::run(&setup, scratch.path());
    if setup.wants("inspector") {
        screen::inspector(&setup);
    }
    if setup.wants("folder") {
        screen::folder(&setup, scratch.path());
    }
    growth::run(&setup, scratch.path());
    if setup.wants("coverage") {
        coverage::run(&setup, scratch.path());
    }
    ExitCode::SUCCESS
}
