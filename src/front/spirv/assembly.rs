//! Assembly text, which spirv-as turns into a module.

use std::borrow::Cow;
use std::ffi::OsString;

use super::Binary;
use crate::error::{Error, Place, Result};
use crate::front::compiled::tool::{OUTPUT, Tool};

const SPIRV_AS: Tool = Tool {
    names: &["spirv-as"],
    source: "SPIRV-Tools (the package spirv-tools, or the Vulkan SDK) to open SPIR-V assembly",
};

const SPIRV_DIS: Tool = Tool { names: &["spirv-dis"], ..SPIRV_AS };

/// How much of a file is searched for its first instruction.
const SNIFFED_BYTES: usize = 1 << 12;

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}').trim_end_matches('\0').lines()
}

/// Every module begins with a capability.
pub fn recognise(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(SNIFFED_BYTES)]);
    let mut code =
        lines(&text).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(';'));
    code.next().is_some_and(|line| line.starts_with("OpCapability "))
}

/// The module that a file holds, as words or as text.
pub fn assembled(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    let is_text = !Binary::has_magic(bytes) && recognise(bytes);
    Ok(if is_text { assemble(bytes)?.into() } else { bytes.into() })
}

/// Text that assembles to the same instructions with the same ids.
pub fn disassemble(module: &[u8]) -> Result<Vec<u8>> {
    let args = ["--raw-id", "--comment", "-o", OUTPUT].map(OsString::from);
    let outcome = SPIRV_DIS.run(&args, "input.spv", module)?;
    outcome.output.ok_or_else(|| SPIRV_DIS.failure(&outcome.log))
}

/// Ids that are numbers stay as they are. The version is the one in spirv-dis's header comment.
fn assemble(bytes: &[u8]) -> Result<Vec<u8>> {
    let text: String =
        lines(&String::from_utf8_lossy(bytes)).flat_map(|line| [line, "\n"]).collect();
    let minor =
        text.lines().find_map(|line| line.strip_prefix("; Version: 1.")?.trim().parse().ok());
    let version = format!("spv1.{}", minor.unwrap_or(6u8));
    let args = ["--preserve-numeric-ids", "--target-env", &version, "-o", OUTPUT];
    let outcome = SPIRV_AS.run(&args.map(OsString::from), "input.spvasm", &text)?;
    let fault = || {
        outcome.log.lines().find_map(diagnostic).unwrap_or_else(|| SPIRV_AS.failure(&outcome.log))
    };
    outcome.output.ok_or_else(fault)
}

/// Places a message of the form `error: line: column: text`.
fn diagnostic(message: &str) -> Option<Error> {
    let mut parts = message.strip_prefix("error: ")?.splitn(3, ": ");
    let (line, column) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some(Error::new(parts.next()?).at(Place::Line { line, column }))
}
