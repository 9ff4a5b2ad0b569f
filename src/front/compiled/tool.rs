//! Runs a compiler from `PATH` in a folder of its own, without a shell and with a time limit.
//!
//! The files in that folder have fixed names, so no name of the user's can be taken for an option.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::error::{Error, Result, bail, error};
use crate::front::MAX_FILE_BYTES;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(2);
const MAX_LOG_BYTES: usize = 1 << 20;

/// The file that the arguments must name as the output.
pub const OUTPUT: &str = "output";

pub struct Tool {
    /// The names that it is installed under, the usual one first.
    pub names: &'static [&'static str],
    /// Where to get it.
    pub source: &'static str,
}

pub struct Outcome {
    /// `None` if the tool failed.
    pub output: Option<Vec<u8>>,
    /// All that it printed.
    pub log: String,
}

impl Tool {
    /// Writes `text` to the file `input`, and runs the tool on it.
    pub fn run(&self, args: &[OsString], input: &str, text: impl AsRef<[u8]>) -> Result<Outcome> {
        let name = self.names[0];
        let failed = |fault: io::Error| error!("cannot run {name}: {fault}");
        let folder = tempfile::tempdir().map_err(failed)?;
        let (folder, log) = (folder.path(), folder.path().join("log"));
        fs::write(folder.join(input), text).map_err(failed)?;
        let Some(child) = self.start(folder, args, input, &log).map_err(failed)? else {
            bail!("{name} is not on PATH; install {}", self.source);
        };
        let Some(status) = wait(child).map_err(failed)? else {
            bail!("{name} did not finish in {} seconds", TIME_LIMIT.as_secs());
        };
        let log = String::from_utf8_lossy(&read(&log, MAX_LOG_BYTES).map_err(failed)?).into_owned();
        let output = status.success().then(|| read(&folder.join(OUTPUT), MAX_FILE_BYTES).ok());
        Ok(Outcome { output: output.flatten(), log })
    }

    /// For a failure whose log has no message that can be placed.
    pub fn failure(&self, log: &str) -> Error {
        let last = log.lines().map(str::trim).rfind(|line| !line.is_empty());
        error!("{} failed: {}", self.names[0], last.unwrap_or("it gave no reason"))
    }

    fn start(
        &self,
        folder: &Path,
        args: &[OsString],
        input: &str,
        log: &Path,
    ) -> io::Result<Option<Child>> {
        let log = File::create(log)?;
        for name in self.names {
            let mut command = Command::new(name);
            command.args(args).arg(input).current_dir(folder).stdin(Stdio::null());
            match command.stdout(log.try_clone()?).stderr(log.try_clone()?).spawn() {
                Err(fault) if fault.kind() == ErrorKind::NotFound => {}
                started => return started.map(Some),
            }
        }
        Ok(None)
    }
}

/// `None` if the time ran out.
fn wait(mut child: Child) -> io::Result<Option<ExitStatus>> {
    let deadline = Instant::now() + TIME_LIMIT;
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        std::thread::sleep(POLL);
    }
    child.kill()?;
    child.wait().map(|_| None)
}

fn read(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The option that lets a compiler find the files beside `path`.
pub fn include_option(path: Option<&Path>) -> Option<OsString> {
    let mut option = OsString::from("-I");
    option.push(std::path::absolute(path?).ok()?.parent()?);
    Some(option)
}
