//! Measures shaderscope beside its peers and against its goals, and prints Markdown tables.

mod measure;
mod peers;
mod translation;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use peers::Translator;

#[derive(Parser)]
pub struct Setup {
    /// The public shaders, as benches/corpus/lay_out.py lays them out
    #[arg(long)]
    corpus: PathBuf,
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
    fn wants(&self, row: &str) -> bool {
        self.only.iter().all(|word| row.to_lowercase().contains(&word.to_lowercase()))
    }
}

fn main() -> ExitCode {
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
    translation::run(&setup);
    ExitCode::SUCCESS
}
