//! Runs the user's own translator, without a shell.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::cli::files;
use crate::error::{Error, Result, ensure, error};

const IN: &str = "{in}";
const OUT: &str = "{out}";

/// What `command` makes of the shader at `path`. Without `{out}` that is what it prints.
pub fn run(command: &str, path: &Path, bytes: &[u8]) -> Result<Vec<u8>> {
    let words = shlex::split(command).ok_or_else(|| error!("--with has an unclosed quote"))?;
    ensure!(command.contains(IN), "--with needs {IN}, which stands for the source");
    let folder = tempfile::tempdir().map_err(Error::new)?;
    let output = folder.path().join("out.spv");
    // An absolute path cannot be taken for an option.
    let mut input = std::path::absolute(path).map_err(Error::new)?;
    if files::is_standard(path) {
        input = folder.path().join("in");
        std::fs::write(&input, bytes).map_err(Error::new)?;
    }
    let mut filled = words.iter().map(|word| fill(word, &input, &output));
    let mut program = Command::new(filled.next().unwrap_or_default());
    let name = words.first().map_or("", String::as_str);
    let ran = program.args(filled).stdin(Stdio::null()).output();
    let ran = ran.map_err(|fault| error!("cannot start {name}: {fault}"))?;
    let last_words = String::from_utf8_lossy(&ran.stderr);
    let last_words = last_words.trim().lines().next_back().map(|line| format!(": {line}"));
    ensure!(
        ran.status.success(),
        "{name} failed ({}){}",
        ran.status,
        last_words.unwrap_or_default()
    );
    if !command.contains(OUT) {
        return Ok(ran.stdout);
    }
    files::read(&output).map_err(|fault| error!("{name} did not write {OUT}: {fault}"))
}

fn fill(word: &str, input: &Path, output: &Path) -> OsString {
    let with_output = |part: &str| {
        part.split(OUT).map(OsString::from).collect::<Vec<_>>().join(output.as_os_str())
    };
    word.split(IN).map(with_output).collect::<Vec<_>>().join(input.as_os_str())
}
